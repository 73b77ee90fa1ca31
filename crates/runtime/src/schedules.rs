//! Durable timers. Firing one queues its wake and moves or removes the timer in a single commit.

use antiphon_protocol::Millis;
use antiphon_protocol::api::{Located, ScheduleList};
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::ScheduleRow;
use antiphon_store::{Check, Commit, EntityId, Put, Queue, Row, Write};
use croner::Cron;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::{Value, json};

use crate::collections::{SCHEDULES, decode, put};
use crate::inbox::inbox_put;
use crate::live::topic_tag;
use crate::wake::QueuedWake;
use crate::{Error, Fired, Runtime, Wake, system_messages};

pub(crate) const TOPIC: &str = "schedules";

/// When to wake an entity, and with what.
#[derive(Clone, Debug)]
pub struct Timer {
    when: When,
    label: Option<String>,
    payload: Value,
}

#[derive(Clone, Debug)]
enum When {
    At(Timestamp),
    Cron(String),
}

impl Timer {
    /// Fires once, at this moment or as soon after it as the server is up.
    pub fn at(moment: Timestamp) -> Self {
        Self { when: When::At(moment), label: None, payload: Value::Null }
    }

    /// Fires whenever the cron pattern matches the person's local time.
    ///
    /// A time that daylight saving skips fires when the clocks have changed, and one that it repeats fires once.
    /// However many were missed while the server was down, one fires.
    pub fn cron(pattern: impl Into<String>) -> Self {
        Self { when: When::Cron(pattern.into()), label: None, payload: Value::Null }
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
        crate::inbox::check_nesting(&self.payload)?;
        let (due_at, cron) = match &self.when {
            When::At(moment) => (moment.as_millisecond(), None),
            When::Cron(pattern) => (next_match(pattern, now)?, Some(pattern.clone())),
        };
        Ok(ScheduleRow {
            label: self.label.clone(),
            due_at,
            cron,
            principal: principal.into(),
            payload: self.payload.clone(),
        })
    }
}

fn next_match(pattern: &str, after: &ZonedDateTime) -> Result<Millis, Error> {
    let next = pattern.parse::<Cron>().and_then(|cron| cron.find_next_occurrence(after, false));
    let next =
        next.map_err(|cause| Error::invalid_at("", format!("The cron pattern {pattern:?} cannot be used: {cause}")))?;
    Ok(next.timestamp().as_second() * 1000)
}

pub(crate) fn schedule_put(key: &str, row: &ScheduleRow) -> Result<Put, Error> {
    let tags = vec![topic_tag(TOPIC, Some(&row.principal))];
    Ok(Put { due: Some(row.due_at), tags, ..put(SCHEDULES, key, row)? })
}

impl Runtime {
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

    pub(crate) async fn fire(&self, entity: EntityId, stored: &Row) -> Result<(), Error> {
        let row: ScheduleRow = decode(stored)?;
        let key = &stored.key;
        let person = self.principal(&row.principal).await?;
        let next =
            row.cron.as_ref().zip(person).and_then(|(cron, person)| next_match(cron, &self.now_for(&person)).ok());
        let timer = match next {
            Some(due_at) => Write::Put(schedule_put(key, &ScheduleRow { due_at, ..row.clone() })?),
            None => Write::Delete(SCHEDULES, key.clone()),
        };
        // A recurring timer reuses its wake's key, so a slow handler does not pile them up.
        let wake_key = if row.cron.is_some() { format!("cron:{key}") } else { format!("once:{}", stored.version) };
        let ScheduleRow { label, due_at, cron, principal, payload } = row;
        let wake = Wake::Schedule(Fired { key: key.clone(), label, due_at, recurring: cron.is_some(), payload });
        let wake = Put { only_if_absent: true, ..QueuedWake { principal, wake }.put(wake_key)? };
        let checks = vec![Check::Row(SCHEDULES, key.clone(), Some(stored.version))];
        let writes = vec![timer, Write::Put(wake)];
        self.commit(Commit { checks, writes, queue: Queue::Claim, ..self.commit_to(entity) }).await
    }

    /// Moves a person's recurring timers to their current time zone.
    pub(crate) async fn rearm_schedules(&self, principal: &str) -> Result<(), Error> {
        let Some(person) = self.principal(principal).await? else { return Ok(()) };
        for (entity, stored) in self.store().tagged(&topic_tag(TOPIC, Some(principal)), usize::MAX).await? {
            let row: ScheduleRow = decode(&stored)?;
            let Some(cron) = row.cron.as_ref().filter(|_| row.due_at > self.millis()) else { continue };
            let Some(due_at) = next_match(cron, &self.now_for(&person)).ok().filter(|at| *at != row.due_at) else {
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
