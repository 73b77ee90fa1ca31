//! Schedules, as the timers that they set.

use std::sync::Arc;

use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::ScheduleRow;
use antiphon_protocol::time;
use antiphon_runtime::{Ctx, Error, Fired, Outcome, Revision, Runtime, Timer};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::flow::{Flow, Turn};
use super::format::{ScheduleSpec, Timing};
use super::read::Version;
use super::variables::Graph;
use super::{desk, model, template};

/// What a timer carries.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Alarm {
    Schedule(Box<Started>),
    Prompt(String),
    Tell(desk::Note),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Started {
    name: String,
    timing: Timing,
    since: Timestamp,
    /// `None` for a schedule that runs by itself.
    flow: Option<Flow>,
}

/// The moment that is `delay` after `from`, if that is a length of time.
pub(super) fn later(from: Timestamp, delay: &str) -> Option<Timestamp> {
    let span = delay.trim().to_lowercase().parse::<Span>().ok().filter(Span::is_positive)?;
    Some(from.to_zoned_datetime(TimeZone::UTC).checked_add(span).ok()?.timestamp())
}

impl Started {
    /// `None` if its moment was never answered.
    fn timer(&self) -> Option<Timer> {
        let Timing { cron, time_zone, after, at, label } = &self.timing;
        let zone = time_zone.as_deref().and_then(|name| time::zone(name).ok());
        let timer = match (cron, zone.as_ref().and_then(TimeZone::iana_name), after) {
            (Some(pattern), Some(zone), _) => Timer::cron_in(zone, pattern),
            (Some(pattern), None, _) => Timer::cron(pattern),
            (None, _, Some(delay)) => Timer::at(later(self.since, delay)?),
            (None, _, None) => Timer::at(*self.flow.as_ref()?.moments.get(at.as_ref()?)?),
        };
        let timer = timer.payload(json!({ "schedule": self }));
        Some(match label.as_ref().zip(self.flow.as_ref()) {
            Some((label, flow)) => timer.label(template::plain(label, |name| flow.value(name))),
            None => timer,
        })
    }

    /// What `version` makes of it.
    fn revise(&mut self, version: &Version, standing: &[&str]) -> Revision {
        match version.manifest.schedules.get(&self.name) {
            Some(_) if self.flow.is_none() && !standing.contains(&self.name.as_str()) => Revision::Remove,
            Some(schedule) if schedule.timing == self.timing => Revision::Keep,
            Some(schedule) => {
                self.timing = schedule.timing.clone();
                self.timer().map_or(Revision::Remove, Revision::Replace)
            }
            None => Revision::Remove,
        }
    }

    fn of(row: &ScheduleRow) -> Option<Box<Self>> {
        if let Ok(Alarm::Schedule(started)) = Alarm::deserialize(&row.payload) { Some(started) } else { None }
    }
}

/// The schedules that nothing starts, and so run by themselves.
fn standing(version: &Version) -> Vec<&str> {
    let graph = Graph::of(&version.manifest, &version.questions);
    graph.schedules.iter().filter(|(_, index)| !graph.is_led_to(**index)).map(|(name, _)| *name).collect()
}

/// A person has one recurring timer of each name in a conversation, and one of the others for each flow.
pub(super) fn start(Turn { ctx, version, flow, .. }: &mut Turn<'_>, name: &str) {
    let Some(ScheduleSpec { timing, .. }) = version.manifest.schedules.get(name) else { return };
    let key = format!("{name}:{}", if timing.cron.is_some() { flow.person.clone() } else { flow.value("reference") });
    flow.timers.insert(name.to_owned(), key.clone());
    let started = Started {
        name: name.to_owned(),
        timing: timing.clone(),
        since: ctx.now().timestamp(),
        flow: Some(flow.clone()),
    };
    if let Some(timer) = started.timer() {
        ctx.schedule(key, timer.acting_as(&flow.person));
    }
}

/// Stops the flow's own timer of this name, or else all of the person's in this conversation.
pub(super) async fn stop(Turn { ctx, flow, .. }: &Turn<'_>, person: &Principal, name: &str) -> Outcome {
    if let Some(key) = flow.timers.get(name) {
        ctx.unschedule(key);
        return Ok(());
    }
    let here = ctx.address().to_string();
    for timer in ctx.runtime().schedules(person).await?.schedules {
        if timer.entity == here && Started::of(&timer.value).is_some_and(|it| it.name == name) {
            ctx.unschedule(timer.key);
        }
    }
    Ok(())
}

pub(super) async fn fired(ctx: &Ctx, version: &Arc<Version>, fired: &Fired) -> Outcome {
    let mut started = match Alarm::deserialize(&fired.payload)? {
        Alarm::Prompt(prompt) => return model::converse(ctx, version, Some(prompt)).await,
        Alarm::Tell(note) => return desk::show(ctx, &fired.key, note).await,
        Alarm::Schedule(started) => started,
    };
    // It may have fired just before its schedule changed.
    match started.revise(version, &standing(version)) {
        Revision::Remove => ctx.unschedule(&fired.key),
        Revision::Replace(timer) => ctx.schedule(&fired.key, timer),
        Revision::Keep => {
            let flow = started.flow.unwrap_or_else(|| Flow::begin(ctx));
            Turn::new(ctx, version, flow).react(&version.manifest.schedules[&started.name].then).await?;
        }
    }
    Ok(())
}

/// Brings the timers of the agent's conversations in line with this version.
pub(super) async fn revise(runtime: &Runtime, version: &Version) -> Result<(), Error> {
    let standing = standing(version);
    let revise = |row: &ScheduleRow| Started::of(row).map_or(Revision::Keep, |mut it| it.revise(version, &standing));
    runtime.revise_timers(&version.name, revise).await
}

/// Sets the timers that run by themselves, unless they are set.
pub(super) async fn set_standing(runtime: &Runtime, version: &Version) -> Result<(), Error> {
    for name in standing(version) {
        let timing = version.manifest.schedules[name].timing.clone();
        if let Some(timer) = (Started { name: name.to_owned(), timing, since: runtime.now(), flow: None }).timer() {
            desk::add_timer(runtime, &version.name, name, &timer).await?;
        }
    }
    Ok(())
}
