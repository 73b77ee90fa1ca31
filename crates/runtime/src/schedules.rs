//! Durable timers. Firing one queues its wake and moves or removes the timer in a single commit.

use antiphon_protocol::Millis;
use antiphon_protocol::api::{Located, ScheduleList};
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::ScheduleRow;
use antiphon_store::{Check, Commit, Entity, Put, Queue, Row, Write};
use croner::Cron;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::{Value, json};

use crate::collections::{SCHEDULES, decode, put};
use crate::inbox::inbox_put;
use crate::live::topic_tag;
use crate::wake::QueuedWake;
use crate::{Error, Fired, Runtime, Wake, system_messages};

pub(crate) const TOPIC: &str = "schedules";

/// The tag of a timer that came due while its agent was not served.
const PARKED: &str = "parked";
/// Another process may have the agent, so a parked timer is offered again this often.
const PARKED_FOR: Millis = 60 * 60 * 1000;

const ZONE_PREFIX: &str = "CRON_TZ=";

/// When to wake an entity, and with what.
#[derive(Clone, Debug)]
pub struct Timer {
    when: When,
    label: Option<String>,
    payload: Value,
    principal: Option<String>,
    starts_at: Option<Millis>,
}

#[derive(Clone, Debug)]
enum When {
    At(Timestamp),
    Cron(String),
}

impl Timer {
    fn new(when: When) -> Self {
        Self { when, label: None, payload: Value::Null, principal: None, starts_at: None }
    }

    /// Fires once, at this moment or as soon after it as the server is up.
    pub fn at(moment: Timestamp) -> Self {
        Self::new(When::At(moment))
    }

    /// Fires whenever the cron pattern matches the person's local time. Several patterns can be joined with `;`.
    ///
    /// A time that daylight saving skips fires when the clocks have changed, and one that it repeats fires once.
    /// However many were missed while the server was down, one fires.
    pub fn cron(pattern: impl Into<String>) -> Self {
        Self::new(When::Cron(pattern.into()))
    }

    /// The same, on the clock of the time zone with this IANA name. As in a crontab, `CRON_TZ=ZONE` starts its pattern.
    pub fn cron_in(zone: &str, pattern: &str) -> Self {
        Self::cron(format!("{ZONE_PREFIX}{zone} {pattern}"))
    }

    /// Skips the matches of a recurring timer that come before this moment.
    pub fn starting(self, moment: Timestamp) -> Self {
        Self { starts_at: Some(moment.as_millisecond()), ..self }
    }

    /// Makes it this person's timer, whose wake acts as them, and not as whoever set it.
    pub fn acting_as(mut self, person: impl Into<String>) -> Self {
        self.principal = Some(person.into());
        self
    }

    /// When it would first fire, for someone whose time is `now`.
    pub fn first_due(&self, now: &ZonedDateTime) -> Result<Millis, Error> {
        match &self.when {
            When::At(moment) => Ok(moment.as_millisecond()),
            When::Cron(pattern) => next_match(pattern, self.starts_at, now),
        }
    }

    /// Says what it is for. Timers with a label are shown to the person.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Sets what the wake carries.
    pub fn payload(mut self, payload: impl Into<Value>) -> Self {
        self.payload = payload.into();
        self
    }

    pub(crate) fn to_row(&self, principal: &str, now: &ZonedDateTime) -> Result<ScheduleRow, Error> {
        crate::nesting::check_nesting(&self.payload)?;
        Ok(ScheduleRow {
            label: self.label.clone(),
            due_at: self.first_due(now)?,
            cron: if let When::Cron(pattern) = &self.when { Some(pattern.clone()) } else { None },
            starts_at: self.starts_at,
            principal: self.principal.as_deref().unwrap_or(principal).into(),
            chat: None,
            payload: self.payload.clone(),
        })
    }
}

fn next_match(pattern: &str, starts_at: Option<Millis>, now: &ZonedDateTime) -> Result<Millis, Error> {
    let before_start = starts_at.and_then(|start| Timestamp::from_millisecond(start.saturating_sub(1000)).ok());
    let after = now.timestamp().max(before_start.unwrap_or(Timestamp::MIN)).to_zoned_datetime(now.time_zone().clone());
    let (pattern, after) = match pattern.strip_prefix(ZONE_PREFIX).and_then(|rest| rest.split_once(' ')) {
        Some((zone, pattern)) => {
            let zone = antiphon_protocol::time::zone(zone).map_err(|problem| Error::invalid_at("", problem.message))?;
            (pattern, after.timestamp().to_zoned_datetime(zone))
        }
        None => (pattern, after),
    };
    pattern.split(';').map(str::trim).try_fold(Millis::MAX, |soonest, pattern| {
        match pattern.parse::<Cron>().and_then(|cron| cron.find_next_occurrence(&after, false)) {
            Ok(next) => Ok(soonest.min(next.timestamp().as_second() * 1000)),
            Err(cause) => Err(Error::invalid_at("", format!("The cron pattern {pattern:?} cannot be used: {cause}"))),
        }
    })
}

pub(crate) fn schedule_put(key: &str, row: &ScheduleRow) -> Result<Put, Error> {
    let tags = vec![topic_tag(TOPIC, Some(&row.principal))];
    Ok(Put { due: Some(row.due_at), tags, ..put(SCHEDULES, key, row)? })
}

impl Runtime {
    /// The timer as a row, on the clock of whoever it acts as. By default that is `setter`.
    pub(crate) async fn timer_row(&self, timer: &Timer, setter: &Principal) -> Result<ScheduleRow, Error> {
        let other = match &timer.principal {
            Some(id) => self.principal(id).await?,
            None => None,
        };
        timer.to_row(&setter.id, &self.now_for(other.as_deref().unwrap_or(setter)))
    }

    /// The caller's timers, in every conversation.
    pub async fn schedules(&self, who: &Principal) -> Result<ScheduleList, Error> {
        let mut schedules: Vec<Located<ScheduleRow>> = Vec::new();
        for (entity, row) in self.store().tagged(&topic_tag(TOPIC, Some(&who.id)), usize::MAX).await? {
            if self.token_covers(who, &crate::Address::of(&entity)).await? {
                schedules.push(Located { entity: entity.address(), value: decode(&row)?, key: row.key });
            }
        }
        schedules.reverse();
        schedules.sort_by_key(|schedule| schedule.value.due_at);
        Ok(ScheduleList { schedules })
    }

    /// Removes one of the caller's timers. The handler is told.
    pub async fn unschedule(&self, who: &Principal, address: &crate::Address, key: &str) -> Result<(), Error> {
        let missing = || Error::not_found("such schedule");
        let known = self.locate_for(who, address).await?.ok_or_else(missing)?;
        let row: ScheduleRow = decode(&self.row(known.entity.id, SCHEDULES, key).await?.ok_or_else(missing)?)?;
        if row.principal != who.id && !crate::entities::may_reach(who, &known.entity) {
            return Err(missing());
        }
        let news = self.inbox_row(system_messages::UNSCHEDULED, json!({ "schedule": key }), &row.principal);
        let writes = vec![Write::Delete(SCHEDULES, key.into()), Write::Put(inbox_put(&self.new_key(), &news)?)];
        self.commit(Commit { writes, queue: Queue::Claim, ..self.commit_to(known.entity.id) }).await
    }

    pub(crate) async fn fire(&self, entity: &Entity, stored: &Row) -> Result<(), Error> {
        let row: ScheduleRow = decode(stored)?;
        let key = &stored.key;
        let checks = vec![Check::Row(SCHEDULES, key.clone(), Some(stored.version))];
        if row.cron.is_none() && !self.has_agent(&entity.kind) {
            let mut parked = Put { due: Some(self.millis() + PARKED_FOR), ..schedule_put(key, &row)? };
            parked.tags.push(PARKED.to_owned());
            return self.commit(Commit { checks, writes: vec![Write::Put(parked)], ..self.commit_to(entity.id) }).await;
        }
        let person = self.principal(&row.principal).await?;
        let next = row
            .cron
            .as_ref()
            .zip(person)
            .and_then(|(cron, person)| next_match(cron, None, &self.now_for(&person)).ok());
        let timer = match next {
            Some(due_at) => Write::Put(schedule_put(key, &ScheduleRow { due_at, ..row.clone() })?),
            None => Write::Delete(SCHEDULES, key.clone()),
        };
        // A recurring timer reuses its wake's key, so a slow handler does not pile them up.
        let wake_key = if row.cron.is_some() { format!("cron:{key}") } else { format!("once:{}", stored.version) };
        let ScheduleRow { label, due_at, cron, principal, chat, payload, .. } = row;
        let is_recurring = cron.is_some();
        let wake = Wake::Schedule(Fired { key: key.clone(), label, due_at, recurring: is_recurring, payload });
        let wake = Put { only_if_absent: true, ..QueuedWake { principal, wake, chat }.put(wake_key)? };
        // It would fail anew each time, so a recurring timer only keeps time while its agent is away.
        let is_idle = is_recurring && !self.has_agent(&entity.kind);
        let writes = if is_idle { vec![timer] } else { vec![timer, Write::Put(wake)] };
        self.commit(Commit { checks, writes, queue: Queue::Claim, ..self.commit_to(entity.id) }).await
    }

    /// Fires the timers that came due while their agent was away, if it is back.
    pub(crate) async fn fire_parked(&self) -> Result<(), Error> {
        for (entity, row) in self.store().tagged(PARKED, usize::MAX).await? {
            if self.has_agent(&entity.kind)
                && let Err(error) = self.fire(&entity, &row).await
                && !(error.raced() || error.erased())
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Moves a person's recurring timers to their current time zone.
    pub(crate) async fn rearm_schedules(&self, principal: &str) -> Result<(), Error> {
        let Some(person) = self.principal(principal).await? else { return Ok(()) };
        for (entity, stored) in self.store().tagged(&topic_tag(TOPIC, Some(principal)), usize::MAX).await? {
            let row: ScheduleRow = decode(&stored)?;
            let Some(cron) = row.cron.as_ref().filter(|_| row.due_at > self.millis()) else { continue };
            let Some(due_at) =
                next_match(cron, row.starts_at, &self.now_for(&person)).ok().filter(|at| *at != row.due_at)
            else {
                continue;
            };
            let writes = vec![Write::Put(schedule_put(&stored.key, &ScheduleRow { due_at, ..row })?)];
            let checks = vec![Check::Row(SCHEDULES, stored.key, Some(stored.version))];
            match self.commit(Commit { checks, writes, ..self.commit_to(entity.id) }).await {
                // Whatever wrote the timer first has read the new zone too.
                Err(error) if !error.raced() && !error.erased() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
