//! The effects that are only noted, each as its call on [`Ctx`].

use std::fmt::Display;
use std::time::Duration;

use antiphon_agent::estimate_tokens;
use antiphon_protocol::Problem;
use antiphon_protocol::model::ContextEntry;
use antiphon_protocol::remote::{Ask, Effect, SAVED_PREFIX};
use antiphon_protocol::time::DateTime;
use antiphon_protocol::widgets::{Segment, Task};
use antiphon_runtime::{Address, Ctx, Question, Reply, Timer};
use jiff::Timestamp;

use super::Handler;
use super::response::{Entry, open_stream};

impl Handler {
    pub(super) async fn note(&self, ctx: &Ctx, Entry { effect, stream, .. }: Entry) -> Result<(), Problem> {
        let (commands, owner) = (ctx.slash_commands(), &*self.name);
        match effect {
            Effect::Reply { text: Some(text), markers: true, .. } => ctx.reply_with_markers(&text),
            Effect::Reply { text, segments, .. } => ctx.reply(Reply(joined(text, segments).collect())),
            Effect::Delta(delta) => {
                let stream = stream.map_or_else(|| open_stream(ctx, &delta), |stream| stream.moved_to(ctx));
                stream.finish_with(delta.ending.unwrap_or_default());
            }
            Effect::Ask(mut ask) => {
                let (save_as, key) = (ask.save_as.take(), ctx.ask(self.question(ctx, *ask).await?));
                save_as.into_iter().for_each(|name| ctx.set_state(name, &key));
            }
            Effect::CancelQuestion { key } => ctx.cancel_question(resolve(ctx, "/key", key).await?),
            Effect::SetState { key, value } => ctx.set_state(key, value),
            Effect::RemoveState { key } => ctx.remove_state(key),
            Effect::Schedule { key, at, in_seconds, cron, label, payload, acting_as } => {
                let mut timer =
                    moment(ctx, at, in_seconds).map_or_else(|| Timer::cron(cron.unwrap_or_default()), Timer::at);
                if let Some(person) = acting_as {
                    ctx.check_acting_as(&person).await.map_err(self::at("/actingAs"))?;
                    timer = timer.acting_as(person);
                }
                ctx.schedule(key, label.into_iter().fold(timer, Timer::label).payload(payload));
            }
            Effect::Unschedule { key } => ctx.unschedule(key),
            Effect::Send { to, message, payload } => ctx.send(&address(ctx, "/to", to).await?, &message, payload),
            Effect::Spawn { entity_type, args, title, save_as } => {
                check_reach(ctx, "/entityType", &entity_type)?;
                let child = ctx.spawn(&entity_type, args);
                save_as.into_iter().for_each(|name| ctx.set_state(name, &child));
                title.into_iter().for_each(|title| ctx.reply(Task::new(&child.id, title)));
            }
            Effect::Observe { entity } => ctx.observe(&address(ctx, "/entity", entity).await?),
            Effect::Unobserve { entity } => ctx.unobserve(&address(ctx, "/entity", entity).await?),
            Effect::Title { text, placeholder: false } => ctx.suggest_title(text),
            Effect::Title { text, placeholder: true } => ctx.placeholder_title(text),
            Effect::UpdateProfile(patch) => {
                // Any agent may ask for a time zone that is still unknown.
                if patch.name.is_some() || ctx.principal().time_zone.is_some() {
                    ctx.check_trust("change other people's profiles").map_err(at(""))?;
                }
                ctx.update_profile(patch);
            }
            Effect::RegisterCommand { command, version } => commands.register(owner, version.as_deref(), command),
            Effect::UnregisterCommand { name } => commands.unregister(owner, &name),
            Effect::ReplaceCommands { commands: all, version } => {
                commands.replace_owned(owner, version.as_deref(), all)
            }
            Effect::NameSecret { secret, to } => ctx.name_secret(secret, to),
            Effect::GrantSecret { secret, child, seconds } => {
                ctx.grant_secret(secret, &address(ctx, "/child", child).await?, Duration::from_secs(seconds.into()));
            }
            Effect::PinContext { id, title, summary, text, removable } => {
                ctx.pin_context(&ContextEntry { id, title, summary, tokens: estimate_tokens(&text), text, removable });
            }
            Effect::UnpinContext { id } => ctx.unpin_context(&id),
            Effect::Transcribe { key, entry } => ctx.transcribe(key, &entry),
            Effect::Untranscribe { key } => ctx.untranscribe(key),
            Effect::DescribeStep { detail } => ctx.describe_step(detail),
            other => unreachable!("{other:?} is an action, or was dealt with as it was read"),
        }
        Ok(())
    }

    pub(super) async fn question(&self, ctx: &Ctx, ask: Ask) -> Result<Question, Problem> {
        let mut question = joined(ask.text, ask.segments).fold(Question::new(ask.widget), Question::text);
        question = ask.of.into_iter().fold(question.context(ask.context), Question::of);
        question = ask.files.into_iter().fold(question, Question::file);
        question = ask.of_role.into_iter().fold(question, Question::of_role);
        question = moment(ctx, ask.deadline, ask.expires_in_seconds).into_iter().fold(question, Question::deadline);
        if ask.of_room {
            question = question.of_room();
        }
        if ask.excluding_requester {
            question = question.excluding_requester();
        }
        if let Some(name) = &ask.expires_with {
            question = question.expires_with(&self.expiry_name(name));
        }
        for (index, conversation) in ask.shown_in.into_iter().enumerate() {
            question = question.shown_in(&address(ctx, &format!("/shownIn/{index}"), conversation).await?);
        }
        Ok(question)
    }

    /// These names are shared by the whole installation, and a handler may expire only its own questions.
    pub(super) fn expiry_name(&self, name: &str) -> String {
        format!("entity-type/{}/{name}", self.name)
    }
}

fn joined(text: Option<String>, segments: Vec<Segment>) -> impl Iterator<Item = Segment> {
    text.map(Segment::text).into_iter().chain(segments)
}

fn moment(ctx: &Ctx, at: Option<DateTime>, in_seconds: Option<u32>) -> Option<Timestamp> {
    let later = |seconds: u32| ctx.runtime().now() + Duration::from_secs(seconds.into());
    at.map(|at| at.timestamp()).or(in_seconds.map(later))
}

async fn resolve(ctx: &Ctx, path: &str, given: String) -> Result<String, Problem> {
    let Some(name) = given.strip_prefix(SAVED_PREFIX) else { return Ok(given) };
    let saved = ctx.state(name).await.map_err(at(path))?;
    saved.ok_or_else(|| Problem::new(path, format!("Nothing has been saved as {name:.80?}.")))
}

/// An entity that the handler may reach.
pub(super) async fn address(ctx: &Ctx, path: &str, given: String) -> Result<Address, Problem> {
    let address: Address = resolve(ctx, path, given).await?.parse().map_err(at(path))?;
    check_reach(ctx, path, &address.kind).map(|()| address)
}

fn check_reach(ctx: &Ctx, path: &str, kind: &str) -> Result<(), Problem> {
    if kind == ctx.address().kind {
        return Ok(());
    }
    ctx.check_trust("reach other agents for other people").map_err(at(path))
}

pub(super) fn at<E: Display>(path: &str) -> impl Fn(E) -> Problem {
    move |error| Problem::new(path, error.to_string())
}
