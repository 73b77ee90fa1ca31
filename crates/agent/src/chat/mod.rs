//! Replying with a model.

use antiphon_protocol::answer::Answer;
use antiphon_protocol::marker;
use antiphon_protocol::people::Role;
use antiphon_protocol::rows::Row;
use antiphon_protocol::widgets::{Config, Segment};
use antiphon_runtime::{Ctx, Outcome, Reply};
use serde::Deserialize;

use crate::MODEL_PLUGIN;
use crate::provider::{Delta, Message, Request};
use crate::settings::models_for;

const TURNS: usize = 20;

/// A conversation with the model that the settings give this agent.
#[derive(Default)]
pub struct Chat {
    instructions: String,
}

impl Chat {
    /// A chat with no instructions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tells the model what it is for.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Whether a model is set.
    pub fn is_available(ctx: &Ctx) -> bool {
        ctx.runtime().settings(MODEL_PLUGIN).is_working()
    }

    /// Streams the model's reply to the conversation so far.
    pub async fn reply(self, ctx: &Ctx) -> Outcome {
        let models = models_for(&ctx.runtime().settings(MODEL_PLUGIN), &ctx.address().kind, None);
        let mut trouble = "I need a model to answer that, and none is set.".to_owned();
        let request = Request { system: self.instructions, messages: history(ctx).await?, ..Request::default() };
        for model in models.map_err(|problem| problem.message)? {
            let (model, mut stream) = (model.named().await, ctx.stream_with_markers());
            let show = |delta: Delta<'_>| {
                if let Delta::Text(text) = delta {
                    stream.push(text);
                }
            };
            match model.send(&model.body(&request), show).await {
                Ok(_) => {
                    stream.finish();
                    return Ok(());
                }
                Err(error) if error.needs_settings() => trouble = error.to_string(),
                Err(error) => return Err(error.into()),
            }
        }
        match ctx.principal().role {
            Role::Owner => ctx.reply(Reply::new(Segment::plain(trouble)).with(Config::new(MODEL_PLUGIN))),
            _ => ctx.reply(Segment::note("The model is not working. The owner can fix that in the settings.")),
        }
        Ok(())
    }
}

async fn history(ctx: &Ctx) -> Outcome<Vec<Message>> {
    let said = |payload: &serde_json::Value| match Answer::deserialize(payload) {
        Ok(answer) => Some(Message::user(answer.model_line())),
        Err(_) => payload["source"].as_str().map(Message::user),
    };
    let current = ctx.message();
    let mut messages = Vec::new();
    for event in ctx.history(TURNS).await? {
        match event.row {
            Row::Inbox(row) if row.started && current.is_none_or(|it| it.key != event.key) => {
                messages.extend(said(&row.payload));
            }
            Row::Message(row)
                if row.error.is_none() && !row.segments.iter().any(|it| matches!(it, Segment::Config(_))) =>
            {
                messages.push(Message::assistant(
                    row.segments.iter().map(marker::serialize).collect::<Vec<_>>().join("\n"),
                ));
            }
            _ => {}
        }
    }
    messages.extend(current.and_then(|message| said(&message.payload)));
    messages.dedup_by(|next, last| match (last, next) {
        (Message::User(parts), Message::User(more)) => {
            parts.append(more);
            true
        }
        _ => false,
    });
    Ok(messages)
}
