//! The assistant's replies in plain words.

use antiphon_agent::{Replied, Skills};

use super::{guide, memory, title, tools};
use crate::prelude::*;

const INSTRUCTIONS: &str = "You are Antiphon, a helpful personal assistant. Be brief and concrete.";
const FOLLOWUPS: &str =
    "Only rarely suggest what the user could say next, by ending with:\n[FOLLOWUPS]\nShow me an example\n[/FOLLOWUPS]";

/// Replies to the wake's message or answer, or to `prompt`.
pub(super) async fn converse(ctx: &Ctx, prompt: Option<String>) -> Outcome {
    let typed = ctx.input().map(|input| input.source).unwrap_or_default();
    let skills = Skills::load(ctx).await?;
    if skills.has_replied() {
        title(ctx, &typed);
        return Ok(());
    }
    if !Chat::is_available(ctx) {
        title(ctx, &typed);
        guide::no_model(ctx);
        return Ok(());
    }
    if !typed.is_empty() {
        // It lands now, so that the conversation has a name while the reply is written, and if that is stopped.
        let name = async |ctx: Ctx| {
            title(&ctx, &typed);
            Ok(())
        };
        ctx.remember("title", name).await?;
    }
    let prohibitions = format!("{} {FOLLOWUPS}", Chat::USUAL_PROHIBITIONS);
    let mut chat = memory::equip(ctx, Chat::new().instructions(INSTRUCTIONS).prohibitions(prohibitions)).await?;
    chat = skills.equip(ctx, tools::equip(ctx, chat).await?).await?;
    if let Some(prompt) = prompt {
        chat = chat.prompt(prompt);
    }
    match chat.run(ctx).await? {
        Replied::Answered(result) | Replied::Unable(result) => tools::tasks::report(ctx, result).await,
        Replied::Asked | Replied::Nothing => Ok(()),
    }
}
