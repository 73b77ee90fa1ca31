//! The skills that come with Antiphon. Code makes their tool calls, so they work with any model, and with none.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use antiphon_protocol::command::{Reading, read_arguments};
use antiphon_protocol::composer::ComposerInput;
use antiphon_protocol::widgets::{Config, Field, FieldType, Segment};
use antiphon_runtime::{Called, Ctx, Decision, Outcome, Question, Reply, Verdict};
use serde_json::{Map, Value, json};

use super::library::Place;
use super::skill::Skill;
use crate::workspace::{REVIEW_TOOL, WORKTREE_TOOL};
use crate::{Chat, WORKSPACE_PLUGIN};

/// The key, in a form's context, of the example whose arguments it asks for.
const ASKED_FOR: &str = "builtInSkill";

/// Each with its tool, whose arguments are the command's.
static EXAMPLES: LazyLock<[(Arc<Skill>, &str); 2]> = LazyLock::new(|| {
    let example = |text: &str, argument: Field| {
        let mut skill = Skill::parse(text.into(), Path::new(""), Place::BuiltIn).expect("a valid SKILL.md");
        skill.command.arguments = vec![argument.into()];
        Arc::new(skill)
    };
    let branch = Field::new("branch", FieldType::Text).label("Branch").help("A new or existing branch").required();
    let target =
        Field::new("target", FieldType::Text).help("A pull request’s number, or a branch. By default the current one");
    [
        (example(include_str!("examples/worktree.md"), branch), WORKTREE_TOOL),
        (example(include_str!("examples/pr-review.md"), target), REVIEW_TOOL),
    ]
});

pub(super) fn skills() -> impl Iterator<Item = &'static Arc<Skill>> {
    EXAMPLES.iter().map(|(skill, _)| skill)
}

fn tool_of(name: &str) -> Option<&'static str> {
    EXAMPLES.iter().find(|(skill, _)| skill.name() == name).map(|(_, tool)| *tool)
}

/// What the examples did in one wake.
#[derive(Default)]
pub(super) struct Examples {
    pub(super) has_replied: bool,
    /// What the model is told of it.
    pub(super) notes: Vec<String>,
    /// Whether a tool gave something that the model should speak about.
    has_result: bool,
}

impl Examples {
    pub(super) async fn run(ctx: &Ctx, input: &ComposerInput, uses: &[(&Arc<Skill>, Vec<String>)]) -> Outcome<Self> {
        let (mut done, has_model) = (Self::default(), Chat::is_available(ctx));
        if let Some(Decision { tool, verdict, .. }) = ctx.decision()
            && EXAMPLES.iter().any(|(_, own)| own == tool)
            && !has_model
        {
            show(ctx, tool, verdict);
            return Ok(Self { has_replied: true, ..done });
        }
        let asked_for = ctx.message().and_then(|message| message.context[ASKED_FOR].as_str());
        if let Some((name, values)) = asked_for.zip(ctx.answer().and_then(|answer| answer.values)) {
            done.call(ctx, name, values).await?;
        }
        let mut says_more = false;
        for (skill, texts) in uses {
            for text in texts {
                if skill.place != Place::BuiltIn || !is_addressed(input, skill.name()) {
                    says_more = true;
                } else {
                    says_more |= done.start(ctx, skill, text).await?;
                }
            }
        }
        says_more |= !input.source.is_empty() && !input.source.trim_start().starts_with('/');
        done.has_replied = !done.notes.is_empty() && !(has_model && (says_more || done.has_result));
        Ok(done)
    }

    /// Says whether the text holds more than the arguments.
    async fn start(&mut self, ctx: &Ctx, skill: &Skill, text: &str) -> Outcome<bool> {
        let name = skill.name();
        if !ctx.runtime().settings(WORKSPACE_PLUGIN).is_working() {
            if self.notes.is_empty() {
                let why =
                    Segment::plain(format!("/{name} needs a git repository. Choose its folder, and send that again."));
                show_now(ctx, Reply::new(why).with(Config::new(WORKSPACE_PLUGIN))).await?;
            }
            self.notes.push(format!("[/{name} did not run. The user has been asked to choose a workspace.]"));
            return Ok(text.contains(char::is_whitespace));
        }
        match read_arguments(&skill.command, text, &ctx.now()) {
            Reading::Complete { values, surplus } => self.call(ctx, name, values).await.map(|()| !surplus.is_empty()),
            Reading::Incomplete(form) => {
                ctx.ask(Question::new(form).context(json!({ ASKED_FOR: name })));
                self.notes.push(format!("[/{name} waits for the user to fill in a form.]"));
                Ok(false)
            }
        }
    }

    async fn call(&mut self, ctx: &Ctx, name: &str, mut values: Map<String, Value>) -> Outcome {
        let tool = tool_of(name).ok_or("There is no such built-in skill.")?;
        // A branch can be a pill, and can end a clause.
        if let Some(Value::String(branch)) = values.get_mut("branch") {
            *branch = branch.trim().trim_start_matches('@').trim_end_matches(['.', ',', ';', ':', '!', '?']).to_owned();
        }
        let note = match ctx.call_tool(tool, values).await {
            Ok(Called::Asked(_)) => "waits for the user's permission. Its result comes in a later message.".to_owned(),
            Ok(Called::Done(output)) => {
                if !Chat::is_available(ctx) {
                    show(ctx, tool, &Verdict::Done(output.clone()));
                }
                self.has_result = true;
                format!("gave:\n{}", output.as_str().unwrap_or_default())
            }
            Err(failure) => {
                show_now(ctx, Segment::plain(format!("/{name} did not work. {failure}")).into()).await?;
                format!("failed, and the user has been told why: {failure}")
            }
        };
        self.notes.push(format!("[/{name} {note}]"));
        Ok(())
    }

    /// Tells the model what was done, so that it does not do it again.
    pub(super) fn equip(self, mut chat: Chat) -> Chat {
        if self.notes.is_empty() {
            return chat;
        }
        for (_, tool) in EXAMPLES.iter() {
            chat = chat.on_demand(*tool).keywords(*tool, [*tool]);
        }
        chat.prompt(self.notes.join(
            "
",
        ))
    }
}

/// Whether the command would run like any other. `What does /worktree do?` loads the skill and proposes nothing.
fn is_addressed(input: &ComposerInput, name: &str) -> bool {
    let leads = input.first_slash_command().is_some_and(|first| input.source.trim_start().starts_with(&first.raw));
    leads || input.nodes().iter().any(|node| node.picked() && node.command_name() == Some(name))
}

/// A reply that comes before the model's, and not at the end of the wake.
async fn show_now(ctx: &Ctx, reply: Reply) -> Outcome {
    let show = async |ctx: Ctx| {
        ctx.reply(reply);
        Ok(())
    };
    ctx.remember("example", show).await
}

/// Shows a result as it is, where there is no model to speak about it.
fn show(ctx: &Ctx, tool: &str, verdict: &Verdict) {
    match verdict {
        Verdict::Done(Value::String(diff)) if tool == REVIEW_TOOL => {
            let note = Segment::note("Set a model with /config model to have this reviewed.");
            ctx.reply(Reply::new(Segment::code(diff, Some("diff"))).with(note));
        }
        Verdict::Done(output) => ctx.reply(Segment::plain(output.as_str().unwrap_or_default())),
        Verdict::Failed(why) => ctx.reply(Segment::plain(format!("That did not work. {why}"))),
        Verdict::Denied => {}
    }
}
