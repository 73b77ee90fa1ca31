//! What a handler is told of its wake.

use antiphon_protocol::remote::{self, Callback, Cause, Ending, Place, Request};
use antiphon_runtime::{Channel, Ctx, Decision, Ended, Fired, InboxMessage, Outcome, Verdict, Wake, system_messages};

use super::Handler;

impl Handler {
    pub(super) async fn request(&self, ctx: &Ctx, cause: Cause) -> Outcome<Request> {
        let (state, more_state) = ctx.states().await?;
        let turns = self.registration.history;
        Ok(Request {
            cause,
            timestamp: (&ctx.now()).into(),
            entity: Place {
                address: ctx.address().into(),
                parent: ctx.parent().map(String::from),
                room: ctx.in_room(),
                private: ctx.channel() == Channel::Private,
            },
            principal: ctx.principal().clone(),
            state,
            more_state,
            history: if turns == 0 { Vec::new() } else { ctx.history(turns).await? },
            callback: Callback { url: self.callback_url.to_string(), token: ctx.wake_token().await? },
        })
    }
}

pub(super) fn cause(ctx: &Ctx) -> Cause {
    if let Some(Decision { key, tool, arguments, verdict }) = ctx.decision().cloned() {
        let verdict = match verdict {
            Verdict::Done(output) => remote::Verdict::Done(output),
            Verdict::Failed(reason) => remote::Verdict::Failed(reason),
            Verdict::Denied => remote::Verdict::Denied,
        };
        return Cause::Decision { interaction: key, tool, arguments, verdict };
    }
    match ctx.wake().clone() {
        Wake::Inbox(message) => of_message(message),
        Wake::Spawn { args } => Cause::Spawn { args },
        Wake::Schedule(Fired { key, label, due_at, recurring, payload }) => {
            Cause::Schedule { key, label, due_at, recurring, payload }
        }
        Wake::Observation(seen) => {
            let (ended, error) = match seen.ended {
                None => (None, None),
                Some(Ended::Done) => (Some(Ending::Done), None),
                Some(Ended::Stopped) => (Some(Ending::Stopped), None),
                Some(Ended::Failed(reason)) => (Some(Ending::Failed), Some(reason)),
            };
            Cause::Observation { entity: seen.entity.into(), ended, error, changed: seen.changed }
        }
    }
}

/// What closed the question of a `pause`.
pub(super) fn closing(ctx: &Ctx) -> Option<Box<Cause>> {
    ctx.message().cloned().map(|message| Box::new(of_message(message)))
}

pub(super) fn of_message(message: InboxMessage) -> Cause {
    if let Some(input) = message.input() {
        return Cause::Input(input);
    }
    let (answer, question) = (message.answer(), message.question().map(str::to_owned));
    let InboxMessage { kind, payload, via, context, .. } = message;
    match (answer, question) {
        (Some(answer), _) => Cause::Answer { answer, context },
        (None, Some(interaction)) if kind == system_messages::EXPIRED => Cause::Expired { interaction, context },
        (None, Some(interaction)) => Cause::Dismissed { interaction, context },
        (None, None) => Cause::Message { kind, payload, via: via.map(String::from) },
    }
}
