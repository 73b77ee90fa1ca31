//! The effects that are done at once: the model's turn, steps, tool calls, and writes beyond the entity.

use antiphon_agent::{Chat, Replied, Skills};
use antiphon_protocol::Problem;
use antiphon_protocol::remote::{Cause, Effect, ModelTurn};
use antiphon_runtime::{Ctx, Outcome};
use serde_json::{Value, json};

use super::Handler;
use super::delivery::Repeat;
use super::notes::{address, at};
use super::request::of_message;

impl Handler {
    /// Refuses an action that could only fail, unless the handler has asked to hear how it went.
    pub(super) async fn check_action(&self, ctx: &Ctx, action: &Effect, may_dispatch: bool) -> Result<(), Problem> {
        match action {
            Effect::Dispatch { .. } if !may_dispatch => {
                Err(Problem::new("", "Only a wake of a type registered `withoutDispatcher` can dispatch."))
            }
            Effect::SaveMemory { .. } | Effect::ForgetMemory { .. } => ctx.check_memory_access().map_err(at("")),
            Effect::StopTask { child } => address(ctx, "/child", child.clone()).await.map(drop),
            Effect::CallTool { name, then: None, .. } => {
                let known = ctx.tools().await.map_err(at(""))?.iter().any(|tool| tool.spec().name == *name);
                known
                    .then_some(())
                    .ok_or_else(|| Problem::new("/name", "There is no such tool that this person can use."))
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn act(&self, ctx: &Ctx, action: &Effect) -> Outcome<Value> {
        let (runtime, who) = (ctx.runtime(), ctx.principal());
        Ok(match action {
            Effect::Model(turn) => Box::pin(hand_to_model(ctx, turn, self.registration.skills)).await?,
            Effect::Step { name, input, repeatable, .. } => {
                let cause = Cause::Step { name: name.clone(), input: input.clone() };
                let repeat = if *repeatable { Repeat::Safe } else { Repeat::Unsafe };
                let work = |ctx: Ctx| async move { self.run(&ctx, cause, repeat).await };
                match repeat {
                    Repeat::Safe => Box::pin(ctx.repeatable_step(name, work)).await?,
                    Repeat::Unsafe => Box::pin(ctx.step(name, work)).await?,
                }
            }
            Effect::CallTool { name, arguments, .. } => json!(Box::pin(ctx.call_tool(name, arguments)).await?),
            Effect::TakeSteering { .. } => {
                ctx.take_steering().await?.into_iter().map(|it| json!(of_message(it))).collect()
            }
            Effect::Dispatch { .. } => Box::pin(ctx.dispatch()).await?.into(),
            Effect::SaveMemory { text, id, .. } => json!(runtime.save_memory(who, *id, text).await?),
            Effect::ForgetMemory { id } => json!(runtime.forget_memory(who, *id).await?),
            Effect::StopTask { child } => {
                let child = address(ctx, "/child", child.clone()).await?;
                json!(Box::pin(ctx.stop_task(&child.id)).await?)
            }
            Effect::ExpireQuestions { name } => json!(runtime.expire_questions(&self.expiry_name(name)).await?),
            Effect::RecordModelCall { call } => json!(ctx.record_model_call(*call.clone()).await?),
            other => unreachable!("{other:?} is no action"),
        })
    }
}

async fn hand_to_model(ctx: &Ctx, turn: &ModelTurn, with_skills: bool) -> Outcome<Value> {
    let mut chat = Chat::new().instructions(&turn.instructions).prohibitions(&turn.prohibitions);
    chat = turn.context.iter().fold(chat, |chat, (id, text)| chat.context(id, text));
    chat = turn.prompt.iter().fold(chat, Chat::prompt);
    chat = turn.prefer.iter().fold(chat, Chat::prefer);
    for (tool, words) in &turn.on_demand {
        chat = chat.on_demand(tool);
        if !words.is_empty() {
            chat = chat.keywords(tool, words);
        }
    }
    if with_skills {
        let skills = Skills::load(ctx).await?;
        if skills.has_replied() {
            return Ok(json!({ "outcome": "answered", "text": "" }));
        }
        chat = skills.equip(ctx, chat).await?;
    }
    let (outcome, text) = match chat.run(ctx).await? {
        Replied::Answered(text) => ("answered", Some(text)),
        Replied::Unable(reason) => ("unable", Some(reason)),
        Replied::Asked => ("asked", None),
        Replied::Nothing => ("nothing", None),
    };
    Ok(json!({ "outcome": outcome, "text": text }))
}
