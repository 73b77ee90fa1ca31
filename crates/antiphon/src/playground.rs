//! An agent for trying markers and clients.

use crate::prelude::*;

/// Replies to a message with that message read as marker text, and to an answer with the line that a model would see.
pub fn playground() -> Agent {
    Agent::new("playground")
        .description("Shows what you type as a model's reply, so you can try Markdown and widget markers")
        .role(Role::Admin)
        .without_dispatcher()
        .on_wake(async |ctx| {
            if let Some(input) = ctx.input() {
                ctx.reply_with_markers(&input.source);
            } else if let Some(answer) = ctx.answer() {
                ctx.reply(Segment::plain(answer.model_line()));
            }
            Ok(())
        })
}
