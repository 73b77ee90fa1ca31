//! What the assistant's model can do. Each tool shows its own receipt, so the person sees what really happened.

pub(super) mod schedules;
mod secrets;
pub(super) mod settings;
pub(super) mod tasks;

use antiphon_runtime::{Tool, TypedTool};
use serde::de::DeserializeOwned;

use crate::prelude::*;

/// Adds the tools that suit this wake. A background task has only those of plugins.
pub(super) async fn equip(ctx: &Ctx, chat: Chat) -> Outcome<Chat> {
    if ctx.parent().is_some() {
        return Ok(chat.context("task", tasks::BRIEF).prefer(tasks::MODEL));
    }
    settings::equip(ctx, tasks::equip(secrets::equip(schedules::equip(chat)))).await
}

/// A tool for members and above, which acts only for the person and within Antiphon.
pub(super) fn tool<T, R, F>(name: &str, handler: impl Fn(Ctx, T) -> F + Send + Sync + 'static) -> TypedTool
where
    T: DeserializeOwned + JsonSchema,
    R: Serialize,
    F: Future<Output = Outcome<R>> + Send + 'static,
{
    TypedTool::new(name, handler).role(Role::Member).without_permission()
}

/// Adds a tool that costs no tokens until a message has one of the keywords, or the model looks for it.
pub(super) fn offer(chat: Chat, tool: impl Tool, keywords: &[&str]) -> Chat {
    let name = tool.spec().name.clone();
    chat.tool(tool).on_demand(&name).keywords(name, keywords.iter().copied())
}
