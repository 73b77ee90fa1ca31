//! The agent's model, with its instructions and skills, and with its commands and questions as tools.

use std::sync::Arc;

use antiphon_agent::provider::{Model, Provider};
use antiphon_agent::{Chat, Shown, Skills};
use antiphon_protocol::people::Role;
use antiphon_protocol::typed;
use antiphon_protocol::widgets::{Field, Form};
use antiphon_runtime::{Ctx, Outcome, Tool, ToolSpec};
use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::flow::{Turn, as_text};
use super::format::{FieldSpec, ModelChoice, OwnModel, QuestionSpec, WireFormat};
use super::read::Version;

const ASKED: &str = "It is shown. The user checks it and answers, and the rest then happens without you.";

/// Whether a model answers free text.
pub(super) fn is_available(ctx: &Ctx, version: &Version) -> bool {
    let has_own = matches!(version.manifest.model, Some(ModelChoice::Own(_)));
    version.instructions().is_some() && (has_own || Chat::is_available(ctx))
}

/// Replies to the wake's message or answer, or to `prompt`.
pub(super) async fn converse(ctx: &Ctx, version: &Arc<Version>, prompt: Option<String>) -> Outcome {
    let skills = Skills::load_from(ctx, &version.skills).await?;
    let mut chat =
        Chat::new().instructions(version.instructions().unwrap_or_default()).prohibitions(Chat::USUAL_PROHIBITIONS);
    match &version.manifest.model {
        Some(ModelChoice::Named(name)) => chat = chat.named_model(name),
        Some(ModelChoice::Own(model)) => chat = chat.model(own_model(model)?),
        None => {}
    }
    for (name, command) in &version.manifest.commands {
        // One that only prompts would have the model call itself.
        let is_prompt = command.then.prompt.is_some() && command.arguments.is_empty();
        if !(is_prompt || command.private && ctx.is_shared()) {
            let spec = spec(format!("{name}_command"), &command.description, &command.arguments, command.role);
            chat = chat.tool(Opener { spec, version: version.clone(), name: name.clone(), is_command: true });
        }
    }
    for name in &version.open_questions {
        let question = &version.questions[name];
        let (kind, title) = match question {
            QuestionSpec::Form(form) => ("form", form.title.clone()),
            QuestionSpec::Choice(choice) => {
                ("choice", Some(choice.options.iter().map(|it| it.label()).collect::<Vec<_>>().join(" / ")))
            }
        };
        let about: Vec<&str> = question.terms().text.iter().chain(&title).map(String::as_str).collect();
        let about = format!("Shows the user this {kind}: {:.300}", about.join(" "));
        let spec = spec(format!("{name}_{kind}"), &about, question.fields(), None);
        chat = chat.tool(Opener { spec, version: version.clone(), name: name.clone(), is_command: false });
    }
    if let Some(prompt) = prompt {
        chat = chat.prompt(prompt);
    }
    skills.equip(ctx, chat).await?.reply(ctx).await
}

fn own_model(OwnModel { url, name, provider, key_variable }: &OwnModel) -> Outcome<Model> {
    let provider = if *provider == Some(WireFormat::Anthropic) { Provider::Anthropic } else { Provider::OpenAi };
    let key =
        |variable| std::env::var(variable).map_err(|_| format!("The model needs the variable {variable} to be set."));
    Ok(Model::new(provider, url.parse()?, name).key(key_variable.as_ref().map(key).transpose()?.unwrap_or_default()))
}

/// Every argument is optional text, since the person completes the form.
fn spec(name: String, description: &str, fields: &[FieldSpec], role: Option<Role>) -> ToolSpec {
    let property = |field: Field| {
        let options: Vec<&str> = field.options.iter().map(|it| it.label.as_str()).collect();
        let about = format!("{} ({}) {}", field.display_label(), as_text(&json!(field.kind)), options.join(", "));
        (field.name.clone(), json!({ "type": "string", "description": about.trim_end() }))
    };
    let properties: Map<_, _> =
        fields.iter().filter(|it| !it.kind.is_upload()).map(|it| property(it.field())).collect();
    let hint = if fields.is_empty() { "" } else { " (Opens a form. Give only what the user has already said.)" };
    let spec =
        ToolSpec::new(name, format!("{description}{hint}"), json!({ "type": "object", "properties": properties }));
    ToolSpec { needs_permission: false, role: role.unwrap_or(Role::Guest), ..spec }
}

/// Puts in those of a model's values that suit their fields.
pub(super) fn prefill(ctx: &Ctx, form: &mut Form, given: &Map<String, Value>) {
    for field in form.fields.iter_mut().filter(|field| !field.kind.is_upload()) {
        let read = given.get(&field.name).and_then(|it| typed::read(field, &as_text(it), &ctx.now()).ok());
        if let Some(value) = read.filter(|value| !value.is_null()) {
            field.default = Some(value);
        }
    }
}

/// A command or a question as a tool. A model only proposes values: the person sees them in a form, and submits it.
struct Opener {
    spec: ToolSpec,
    version: Arc<Version>,
    name: String,
    is_command: bool,
}

#[async_trait]
impl Tool for Opener {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, ctx: Ctx, arguments: Value) -> Outcome<Value> {
        let (turn, given) = (Turn::begin(&ctx, &self.version), arguments.as_object().cloned().unwrap_or_default());
        match self.version.manifest.commands.get(&self.name).filter(|_| self.is_command) {
            None => turn.ask(&self.name, &given),
            Some(command) if command.arguments.is_empty() => {
                turn.run(command, &Map::new()).await?;
                if command.then.ask.is_none() {
                    return Ok(json!(Shown::Receipt("It ran, and the user has seen its reply.".to_owned())));
                }
            }
            Some(command) => {
                let mut form = Form::new(&command.description).id(&self.name);
                form.fields = command.arguments.iter().map(FieldSpec::field).collect();
                prefill(&ctx, &mut form, &given);
                turn.ask_arguments(&self.name, command, form);
            }
        }
        Ok(json!(Shown::Question(ASKED.to_owned())))
    }
}
