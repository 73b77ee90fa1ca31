//! Turns a server's tools into tools, and its prompts into commands.

use std::collections::HashSet;
use std::sync::Arc;

use antiphon_protocol::command::{Argument, SlashCommand, legal_name};
use antiphon_protocol::layout::shorten;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::widgets::{Field, FieldType, Pick, Segment};
use antiphon_protocol::{Problem, composer};
use antiphon_runtime::{Command, Completing, Ctx, Outcome, Pause, Tool, ToolSpec};
use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::catalog::{ListedPrompt, ListedTool};
use super::errand::Errand;
use super::server::{Server, State};
use super::servers::Entry;
use super::{content, fingerprint};

/// The longest name that both OpenAI and Anthropic take.
const MAX_TOOL_NAME_BYTES: usize = 64;
const MAX_NOTES: usize = 20;

#[derive(Clone, Default)]
pub(super) struct Offer {
    pub(super) server: String,
    pub(super) tools: Vec<Arc<dyn Tool>>,
    pub(super) commands: Vec<(String, Command)>,
    pub(super) notes: Vec<String>,
}

impl Offer {
    /// `taken` has the names of earlier servers' tools, and their commands with a slash.
    pub(super) fn of(entry: &Entry, taken: &mut HashSet<String>, limits: &Limits) -> Self {
        let catalog = entry.server.catalog.read().clone();
        let mut offer = Self { server: entry.config.name.clone(), notes: catalog.notes.clone(), ..Self::default() };
        for listed in &catalog.tools {
            let tool = McpTool::new(entry, listed);
            match taken.insert(tool.spec.name.clone()) {
                true => offer.tools.push(Arc::new(tool)),
                false => offer.notes.push(format!("The tool {:.80} is listed twice.", listed.name)),
            }
        }
        for prompt in &catalog.prompts {
            let unclaimed = |command: SlashCommand| match taken.insert(format!("/{}", command.name)) {
                true => Ok(command),
                false => Err(format!("another prompt is already /{}.", command.name)),
            };
            match declare(entry, prompt, limits).and_then(unclaimed) {
                Ok(declared) => {
                    offer.commands.push((declared.name.clone(), command(entry, prompt, declared, catalog.completes)));
                }
                Err(why) => offer.notes.push(format!("The prompt {:.80} is left out: {why}", prompt.name)),
            }
        }
        offer.notes.truncate(MAX_NOTES);
        offer
    }
}

/// `SERVER__TOOL`. It depends on nothing else, because standing grants are kept by name.
///
/// Where that is too long, illegal or could be split in another place, a fingerprint of the two ends it.
fn tool_name(server: &str, tool: &str) -> String {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let plain = format!("{server}__{tool}");
    if plain.len() <= MAX_TOOL_NAME_BYTES && plain.chars().all(is_legal) && plain.find("__") == Some(server.len()) {
        return plain;
    }
    let legal = |text: &str| text.replace(|c| !is_legal(c), "_");
    let stem = format!("{:.20}__{}", legal(server), legal(tool));
    format!("{stem:.55}_{}", fingerprint(&json!([server, tool])))
}

struct McpTool {
    spec: ToolSpec,
    server: Arc<Server>,
    own_name: String,
    agents: Vec<String>,
}

impl McpTool {
    fn new(Entry { config, server }: &Entry, listed: &ListedTool) -> Self {
        let spec = ToolSpec::new(tool_name(&config.name, &listed.name), &listed.description, listed.schema.clone());
        Self {
            spec: ToolSpec { needs_permission: !listed.is_harmless, role: config.role, ..spec },
            server: server.clone(),
            own_name: listed.name.clone(),
            agents: config.agents.clone(),
        }
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn check(&self, arguments: &Value) -> Result<(), Problem> {
        let given = arguments.as_object().ok_or_else(|| Problem::new("", "They must be a JSON object."))?;
        let mut required = self.spec.parameters["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        required
            .find(|name| !given.contains_key(*name))
            .map_or(Ok(()), |name| Err(Problem::new("", format!("`{name}` is missing."))))
    }

    async fn call(&self, ctx: Ctx, arguments: Value) -> Outcome<Value> {
        let params = json!({ "name": self.own_name, "arguments": arguments });
        let errand = Errand::new(&self.server, "tools/call", params, self.spec.needs_permission);
        content::tool_output(&errand.start(&self.server, &ctx).await?, &self.server.mask)
    }

    async fn resume(&self, ctx: Ctx, state: Value) -> Outcome<Value> {
        content::tool_output(&Errand::resume(&self.server, &ctx, state).await?, &self.server.mask)
    }

    fn source(&self) -> String {
        self.server.fingerprint()
    }

    fn is_granted_to(&self, agent: &str) -> bool {
        self.agents.iter().any(|granted| granted == agent)
    }
}

/// The server's name comes first, so that no server can pass a prompt off as another's command.
fn declare(Entry { config, .. }: &Entry, prompt: &ListedPrompt, limits: &Limits) -> Result<SlashCommand, String> {
    let own = legal_name(&prompt.name).ok_or("its name has no Latin letter or digit.")?;
    let server = legal_name(&config.name).unwrap_or_else(|| "mcp".to_owned());
    let summary = shorten(prompt.description.lines().next().unwrap_or_default(), 200).into_owned();
    let summary = if summary.is_empty() { format!("A prompt of {}", config.name) } else { summary };
    let mut command = SlashCommand::new(format!("{server}-{own}"), summary).role(config.role);
    for listed in &prompt.arguments {
        let (label, help) = (listed.title.clone(), listed.description.clone());
        let field = Field { label, help, required: listed.required, ..Field::new(&listed.name, FieldType::Text) };
        command = command.argument(if prompt.arguments.len() == 1 { Argument::rest(field) } else { field.into() });
    }
    command.checked(limits).map_err(|problem| problem.message)
}

fn command(Entry { server, .. }: &Entry, prompt: &ListedPrompt, declared: SlashCommand, completes: bool) -> Command {
    let (starter, resumer, name) = (server.clone(), server.clone(), prompt.name.clone());
    let start = move |ctx: Ctx, arguments: Map<String, Value>| {
        let (server, params) = (starter.clone(), json!({ "name": name, "arguments": arguments }));
        async move {
            let prompt = Errand::new(&server, "prompts/get", params, false).start(&server, &ctx).await?;
            hand_to_model(&ctx, &server, &prompt)
        }
    };
    let resume = move |ctx: Ctx, state: Value| {
        let server = resumer.clone();
        async move {
            match Errand::resume(&server, &ctx, state).await {
                Ok(prompt) => hand_to_model(&ctx, &server, &prompt),
                Err(pause) if pause.is::<Pause>() => Err(pause),
                // Its question has closed, so a Retry button would lead nowhere.
                Err(failure) => {
                    ctx.reply(Segment::note(failure.to_string()));
                    Ok(())
                }
            }
        }
    };
    let mut command = Command::declared(declared, start).on_resume(resume);
    for argument in prompt.arguments.iter().filter(|_| completes) {
        let (server, prompt, name) = (server.clone(), prompt.name.clone(), argument.name.clone());
        command = command.complete(&argument.name, move |Completing { prefix, .. }| {
            complete(server.clone(), prompt.clone(), name.clone(), prefix)
        });
    }
    command
}

/// Sends the prompt as the person's next message, which any agent hands to its model.
/// It has no nodes, so no command in it runs.
fn hand_to_model(ctx: &Ctx, server: &Server, prompt: &Value) -> Outcome {
    let source = content::prompt_text(prompt, &server.mask);
    if source.trim().is_empty() {
        return Err(format!("The MCP server {} gave an empty prompt.", server.name).into());
    }
    ctx.send(&ctx.address(), composer::MESSAGE_TYPE, json!({ "source": source, "nodes": [] }));
    Ok(())
}

async fn complete(server: Arc<Server>, prompt: String, argument: String, prefix: String) -> Outcome<Vec<Pick>> {
    let State::Ready(link) = server.state.borrow().clone() else { return Ok(Vec::new()) };
    // Servers refuse arguments that they have no values for.
    let values = link.peer.complete_prompt_simple(prompt, argument, prefix).await.unwrap_or_default();
    Ok(values
        .iter()
        .map(|value| shorten(&server.mask.text(value), 200).into_owned())
        .map(|it| Pick::new(&it, &it))
        .collect())
}
