//! Carries out a response in the order that it lists.
//!
//! - With no action in it, its effects are only noted, and land with the wake or the step.
//! - An action lands on its own, so what is listed before it lands first. Such a response is tried out whole before any
//!   of it lands, and is then kept: a rerun goes on with it, and does not ask a handler that might now say otherwise.

use std::collections::VecDeque;

use antiphon_protocol::Problem;
use antiphon_protocol::remote::{Cause, Effect};
use antiphon_runtime::{Ctx, Outcome, Pause};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::Handler;
use super::delivery::Repeat;
use super::response::{Answered, Entry, path_of};

/// What a response needs to know of those around it.
#[derive(Clone, Copy)]
struct Setting {
    repeat: Repeat,
    /// A command that dispatched would run itself again.
    may_dispatch: bool,
    may_pause: bool,
    actions_follow: bool,
}

impl Handler {
    /// Calls the handler, does what it says, and gives its `result`.
    ///
    /// It runs as a task of its own, which ends if this is dropped. Steps and tools nest, and on one stack a few
    /// levels of them would take the process down.
    pub(super) fn run(&self, ctx: &Ctx, cause: Cause, repeat: Repeat) -> BoxFuture<'static, Outcome<Value>> {
        let (handler, ctx, mut task) = (self.clone(), ctx.clone(), JoinSet::new());
        task.spawn(async move { handler.converse(&ctx, cause, repeat).await }.boxed());
        async move { task.join_next().await.ok_or("The task was lost.")?? }.boxed()
    }

    async fn converse(&self, ctx: &Ctx, cause: Cause, repeat: Repeat) -> Outcome<Value> {
        let is_wake =
            !matches!(cause, Cause::Command { .. } | Cause::Tool { .. } | Cause::Step { .. } | Cause::Reference { .. });
        let may_dispatch = is_wake && self.registration.without_dispatcher;
        let state = self.state_to_resume(&cause);
        let setting = Setting { repeat, may_dispatch, may_pause: state.is_some(), actions_follow: false };
        let Some(Answered { entries, mut result, mut pause }) = self.ask(ctx, cause, setting).boxed().await? else {
            return if is_wake { ctx.reply_by_default().await.map(|()| Value::Null) } else { Ok(Value::Null) };
        };
        let mut queue = VecDeque::from(entries);
        while let Some(at) = queue.iter().position(|entry| entry.effect.is_action()) {
            let mut before: Vec<Entry> = queue.drain(..=at).collect();
            let action = before.remove(at).effect;
            if !before.is_empty() {
                ctx.remember("effects", |ctx| async move { self.note_all(&ctx, before).await }).boxed().await?;
            }
            let Some(cause) = self.perform(ctx, &action).boxed().await? else { continue };
            let actions_follow = queue.iter().any(|entry| entry.effect.is_action());
            let setting = Setting {
                repeat: Repeat::Safe,
                may_pause: setting.may_pause && pause.is_none(),
                actions_follow,
                ..setting
            };
            let next = self.ask(ctx, cause, setting).boxed().await?.unwrap_or_default();
            next.entries.into_iter().rev().for_each(|entry| queue.push_front(entry));
            result = if next.result.is_null() { result } else { next.result };
            pause = pause.or(next.pause);
        }
        self.note_all(ctx, queue.into()).boxed().await?;
        match pause.zip(state) {
            Some(((_, ask), state)) => Err(Pause { question: self.question(ctx, *ask).await?, state }.into()),
            None => Ok(result),
        }
    }

    /// What a request goes on from, if it can pause. The arguments are wrapped, since a stored null reads as no pause.
    fn state_to_resume(&self, cause: &Cause) -> Option<Value> {
        match cause {
            Cause::Tool { arguments, .. } => Some(json!({ "arguments": arguments })),
            Cause::Command { name, values, .. } => {
                let mut declared = self.registration.commands.iter().map(super::name_of);
                declared.any(|it| it == *name).then(|| json!(values))
            }
            _ => None,
        }
    }

    async fn ask(&self, ctx: &Ctx, cause: Cause, setting: Setting) -> Outcome<Option<Answered>> {
        let (exchange, kept) = ctx.exchange()?;
        if let Some(kept) = kept {
            return Ok(kept);
        }
        let answered = self.deliver(ctx, &exchange.id, &self.request(ctx, cause).await?, setting.repeat).await?;
        let nothing = Answered::default();
        let response @ Answered { entries, pause, .. } = answered.as_ref().unwrap_or(&nothing);
        let lands_in_parts = setting.actions_follow || entries.iter().any(|entry| entry.effect.is_action());
        if lands_in_parts || pause.is_some() {
            self.try_out(&ctx.scratch(), response, setting).await?;
        }
        if lands_in_parts {
            ctx.keep_response(&exchange, &answered).await?;
        }
        Ok(answered)
    }

    async fn try_out(&self, scratch: &Ctx, Answered { entries, pause, .. }: &Answered, setting: Setting) -> Outcome {
        let mut noted = Vec::new();
        for entry @ Entry { index, effect, .. } in entries {
            let effect = match effect {
                Effect::Delta(delta) => {
                    Effect::Reply { text: None, markers: false, segments: delta.ending.clone().unwrap_or_default() }
                }
                action if action.is_action() => {
                    let checked = self.check_action(scratch, action, setting.may_dispatch).await;
                    checked.map_err(|problem| self.refusal(&problem.under(&entry.path())))?;
                    continue;
                }
                other => other.clone(),
            };
            noted.push(Entry { index: *index, effect, stream: None });
        }
        if let Some((index, ask)) = pause {
            if !setting.may_pause {
                let rule = "Only a tool or a command of the registration can pause, and once. Elsewhere, use `ask`.";
                return Err(self.refusal(&Problem::new(path_of(*index), rule)).into());
            }
            noted.push(Entry { index: *index, effect: Effect::Ask(ask.clone()), stream: None });
        }
        self.note_all(scratch, noted).await
    }

    async fn note_all(&self, ctx: &Ctx, entries: Vec<Entry>) -> Outcome {
        let mut rehearsal = ctx.rehearsal();
        for entry in entries {
            let path = entry.path();
            let noted = async {
                self.note(ctx, entry).await?;
                rehearsal.check().await.map_err(super::notes::at(""))
            };
            noted.await.map_err(|problem| self.refusal(&problem.under(&path)))?;
        }
        Ok(())
    }

    /// Does an action once, and gives what the handler is to be told of it, if it asked to be.
    async fn perform(&self, ctx: &Ctx, action: &Effect) -> Outcome<Option<Cause>> {
        let work = |ctx: Ctx| async move {
            match self.act(&ctx, action).boxed().await {
                Err(failure) if action.then().is_some() => {
                    Ok((Value::Null, Some(ctx.mask(&failure.to_string()).await?)))
                }
                outcome => outcome.map(|value| (value, None)),
            }
        };
        let (value, error) = ctx.remember("action", work).await?;
        Ok(action.then().map(|then| Cause::Result { then: then.clone(), value, error }))
    }
}
