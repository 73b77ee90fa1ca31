//! The loop: call the model, run its tools, and go on until it has answered or asked.

use antiphon_protocol::model::clip;
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{Config, Followups, Segment};
use antiphon_runtime::{Called, Ctx, Outcome, Reply};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Chat;
use super::call::{Round, Session};
use super::history::result_entry;
use super::toolbox::Toolbox;
use crate::MODEL_PLUGIN;
use crate::provider::ToolCall;
use crate::settings::{lacks_model, models_for};

/// The name of a model call's step.
const MODEL_STEP: &str = "model";

/// No model could be shown more of one result.
const KEPT_RESULT_CHARS: usize = 200_000;

/// How a chat's wake ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replied {
    /// The model answered. These are its last words.
    Answered(String),
    /// A question or a permission card is open, and its answer will be another wake.
    Asked,
    /// It could not go on, for this reason, which it has shown.
    Unable(String),
    /// The wake had nothing to reply to.
    Nothing,
}

/// The result of a tool that has itself shown the person something, with words that tell the model what.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shown {
    /// A receipt or a card. A small model is not called again, since it would only repeat or contradict it.
    #[serde(rename = "shownToUser")]
    Receipt(String),
    /// A question. The turn ends, and the answer is a later one.
    #[serde(rename = "askedUser")]
    Question(String),
}

/// What a tool call leaves for the loop to do, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Next {
    Wait,
    Explain,
    Nothing,
}

impl Chat {
    /// [`reply`](Self::reply), which also says how the wake ended.
    pub async fn run(self, ctx: &Ctx) -> Outcome<Replied> {
        if self.prompt.is_none() && ctx.input().is_none() && ctx.answer().is_none() && ctx.decision().is_none() {
            return Ok(Replied::Nothing);
        }
        let settings = ctx.runtime().settings(MODEL_PLUGIN);
        if let Some(name) = self.model_name.as_deref().filter(|_| self.insists_on_name)
            && lacks_model(&settings, &ctx.address().kind, name)
        {
            return Ok(self.unable(ctx, format!("I use the model called {name:.60}, and the settings have none.")));
        }
        let models = match self.own_models.as_slice() {
            [] => models_for(&settings, &ctx.address().kind, self.model_name.as_deref()),
            own => Ok(own.to_vec()),
        };
        let models = match models {
            Ok(models) if !models.is_empty() => models,
            Ok(_) => return Ok(self.unable(ctx, "I need a model to answer that, and none is set.".into())),
            Err(problem) => return Ok(self.unable(ctx, problem.message)),
        };
        let toolbox = Toolbox::gather(&self, ctx).await?;
        let mut session = Session { chat: &self, toolbox, models, opening: ctx.new_key(), has_shown: false };

        let limit = ctx.runtime().limits().model_steps;
        for _ in 0..limit {
            let said = match ctx.repeatable_step(MODEL_STEP, |ctx| session.round(ctx)).await? {
                Round::Summarised => continue,
                Round::Unable(reason) => return Ok(self.unable(ctx, reason)),
                Round::Said(said) => said,
            };
            // A model that has failed once in this wake is not waited for again.
            session.models.drain(..said.model.min(session.models.len() - 1));
            let calls = said.calls.iter().map(|call| session.toolbox.run(ctx, call));
            let next = try_join_all(calls).await?.into_iter().min();
            session.has_shown |= !said.text.is_empty() || next == Some(Next::Nothing);
            match next {
                _ if said.asked || next == Some(Next::Wait) => return Ok(Replied::Asked),
                None if !said.must_retry => return Ok(Replied::Answered(said.text)),
                Some(Next::Nothing) if said.constrained => return Ok(Replied::Answered(said.text)),
                // They are then in the timeline, where the next call finds them.
                _ => drop(ctx.take_steering().await?),
            }
        }
        let reason = format!("I stopped after {limit} model calls, which is the limit for one message (model_steps).");
        ctx.reply(Reply::new(Segment::note(&reason)).with(Followups::new().reply("Continue", "Continue")));
        Ok(Replied::Unable(reason))
    }

    fn unable(&self, ctx: &Ctx, reason: String) -> Replied {
        let role = ctx.principal().role;
        if role == Role::Owner && self.own_models.is_empty() {
            ctx.reply(Reply::new(Segment::plain(&reason)).with(Config::new(MODEL_PLUGIN)));
        } else {
            ctx.reply(Segment::note(&reason));
        }
        Replied::Unable(reason)
    }
}

impl Toolbox<'_> {
    /// Runs one call, and adds its result to the history. A tool's failure is a result too.
    async fn run(&self, ctx: &Ctx, call: &ToolCall) -> Outcome<Next> {
        let work = async |ctx: Ctx| {
            let (text, failed, next) = match self.call(&ctx, call).await {
                Err(failure) => (failure.to_string(), true, Next::Explain),
                Ok(Called::Asked(_)) => {
                    ("Not done yet. The user was asked first, and may answer later.".into(), false, Next::Wait)
                }
                Ok(Called::Done(value)) => match Shown::deserialize(&value) {
                    Ok(Shown::Question(text)) => (text, false, Next::Wait),
                    Ok(Shown::Receipt(text)) => {
                        (format!("{text}\nThe user has been shown this, so do not repeat it."), false, Next::Nothing)
                    }
                    Err(_) => (output_text(&value), false, Next::Explain),
                },
            };
            let (key, entry) = result_entry(&call.id, clip(&text, KEPT_RESULT_CHARS), failed);
            ctx.transcribe(key, &entry);
            Ok(next)
        };
        ctx.remember(&call.id, work).await
    }
}

/// A tool's output as a model reads it.
pub(super) fn output_text(value: &Value) -> String {
    match value {
        Value::String(text) if !text.trim().is_empty() => text.clone(),
        Value::String(_) | Value::Null => "Done.".to_owned(),
        other => other.to_string(),
    }
}
