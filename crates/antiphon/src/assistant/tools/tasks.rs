//! Background tasks. A task is a child conversation of the assistant's, which reports to its parent once.

use antiphon_agent::Shown;
use antiphon_protocol::widgets::MAX_TASK_TITLE;
use serde_json::Value;

use super::{offer, tool};
use crate::prelude::*;

/// The message with which a task reports.
pub(in crate::assistant) const FINISHED: &str = "task_finished";

/// Tasks use the model with this name, if the settings have one.
pub(super) const MODEL: &str = "task";

pub(super) const BRIEF: &str = "You are working on a task in the background. Ask only if you cannot go on otherwise. \
Your last message is given to the user as the result, so make it complete.";

/// The state key of the title of a task that has not reported yet.
const TITLE: &str = "task";

/// Start longer work in the background, while the conversation goes on. Its result is posted here.
#[derive(Serialize, Deserialize, JsonSchema)]
struct StartTask {
    /// A few words
    title: String,
    /// What to do, in full: the task cannot see this conversation
    instructions: String,
}

#[derive(Serialize, Deserialize)]
pub(in crate::assistant) struct Finished {
    title: String,
    result: String,
}

pub(super) fn equip(chat: Chat) -> Chat {
    offer(chat, tool("start_task", start), &["background", "a task"])
}

async fn start(ctx: Ctx, StartTask { title, instructions }: StartTask) -> Outcome<Shown> {
    let title: String = title.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_TASK_TITLE).collect();
    if title.is_empty() || instructions.trim().is_empty() {
        return Err("A task needs a title and instructions.".into());
    }
    let child = ctx.spawn(&ctx.address().kind, StartTask { title: title.clone(), instructions });
    ctx.reply(Task::new(child.id, title));
    Ok(Shown::Receipt("The task has started, and will post its result here.".into()))
}

/// The task's instructions, if these arguments make this entity a task.
pub(in crate::assistant) fn begin(ctx: &Ctx, args: &Value) -> Option<String> {
    let StartTask { title, instructions } = StartTask::deserialize(args).ok().filter(|_| ctx.parent().is_some())?;
    ctx.suggest_title(&title);
    Some(instructions).inspect(|_| ctx.set_state(TITLE, title))
}

/// Sends a task's result to the conversation that started it.
pub(in crate::assistant) async fn report(ctx: &Ctx, result: String) -> Outcome {
    if let Some(parent) = ctx.parent()
        && let Some(title) = ctx.state(TITLE).await?
    {
        ctx.send(&parent, FINISHED, Finished { title, result });
        ctx.remove_state(TITLE);
    }
    Ok(())
}

pub(in crate::assistant) async fn finished(ctx: Ctx, Finished { title, result }: Finished) -> Outcome {
    ctx.reply_with_markers(&format!("**{}**\n\n{result}", escape_markdown(&title)));
    Ok(())
}
