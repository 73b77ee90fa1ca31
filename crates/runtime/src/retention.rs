//! Erasing idle conversations and trimming old events, if the installation asks for that.

use std::num::NonZeroU32;
use std::sync::Arc;

use antiphon_protocol::Millis;
use antiphon_protocol::rows::{InteractionRow, InteractionStatus};
use antiphon_store::{Aged, Check, Commit, Entity, EntityFilter, Query, Write};
use jiff::SignedDuration;

use crate::collections::{INTERACTIONS, ONLY, SCHEDULES, TITLE, decode};
use crate::{Builder, Error, Runtime, metrics};

const DAY: Millis = 24 * 60 * 60 * 1000;
const AFTER_START: SignedDuration = SignedDuration::from_mins(1);
/// A trim reads the whole of a log, so a busy one is not trimmed every hour.
const INTERVAL: SignedDuration = SignedDuration::from_hours(6);
const PAGE: usize = 200;

/// How long things are kept. By default, everything is kept for good.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    /// Erases a conversation, with its children, once none of them has changed for this many days and none has an open
    /// question, a waiting message or a schedule.
    pub erase_idle_days: Option<NonZeroU32>,
    /// Removes the events older than this many days that no current row needs.
    pub trim_events_days: Option<NonZeroU32>,
}

impl Retention {
    fn is_on(self) -> bool {
        self.erase_idle_days.or(self.trim_events_days).is_some()
    }
}

impl Builder {
    /// Erases old data by these rules.
    pub fn retention(mut self, retention: Retention) -> Self {
        self.retention = retention;
        self
    }
}

/// The task holds the runtime only while it works, so dropping the runtime closes the store.
pub(crate) fn start(runtime: &Runtime, retention: Retention) {
    if !retention.is_on() {
        return;
    }
    let (weak, clock) = (Arc::downgrade(&runtime.0), runtime.0.clock.clone());
    let mut next = clock.now() + AFTER_START;
    runtime.0.tasks.spawn(async move {
        loop {
            clock.sleep_until(next).await;
            next = clock.now() + INTERVAL;
            let Some(runtime) = weak.upgrade().map(Runtime) else { return };
            if let Err(error) = runtime.apply_retention(retention).await {
                tracing::error!(%error, "could not apply retention");
            }
        }
    });
}

impl Runtime {
    /// Applies these rules once, an entity at a time. It does nothing if another live process has taken on that work.
    pub async fn apply_retention(&self, retention: Retention) -> Result<(), Error> {
        let cutoff = |days: Option<NonZeroU32>| days.map(|days| self.millis() - Millis::from(days.get()) * DAY);
        let (idle_since, trim_before) = (cutoff(retention.erase_idle_days), cutoff(retention.trim_events_days));
        let (mut after, mut conversations, mut events) = (0, 0, 0);
        while !self.is_closing() && self.store().hold("retention").await? {
            let page = self.store().aged(after, PAGE).await?;
            let Some(last) = page.last() else { break };
            after = last.entity.id;
            for aged in &page {
                match self.retire(aged, idle_since, trim_before).await {
                    Ok((erased, trimmed)) => (conversations, events) = (conversations + erased, events + trimmed),
                    // Someone has just used it, or deleted it.
                    Err(error) if error.raced() || error.erased() => {}
                    Err(error) if error.kind() == crate::ErrorKind::Unavailable => return Err(error),
                    Err(error) => tracing::warn!(entity = aged.entity.address(), %error, "retention passed over it"),
                }
            }
        }
        metrics::retired("conversations", conversations);
        metrics::retired("events", events);
        if conversations + events > 0 {
            tracing::info!(conversations, events, "retention removed old data");
        }
        Ok(())
    }

    /// Says how many conversations it erased, and how many events it trimmed.
    async fn retire(
        &self,
        Aged { entity, untrimmed_since }: &Aged,
        idle_since: Option<Millis>,
        trim_before: Option<Millis>,
    ) -> Result<(usize, usize), Error> {
        if let Some(since) = idle_since.filter(|since| entity.parent.is_none() && entity.updated_at < *since)
            && let Some(family) = self.idle_family(entity, since).await?
        {
            // Children go first, as in any erase. The check keeps whatever has been written to since it was read.
            for member in family.iter().rev() {
                let checks = vec![Check::IdleAt(member.tail)];
                self.commit(Commit { checks, writes: vec![Write::Erase], ..self.commit_to(member.id) }).await?;
            }
            return Ok((1, 0));
        }
        match trim_before.filter(|before| untrimmed_since.is_some_and(|since| since < *before)) {
            Some(before) => Ok((0, antiphon_store::trim(self.store(), entity.id, before).await?)),
            None => Ok((0, 0)),
        }
    }

    /// An entity and its descendants, parents first, if all are idle and wait for nothing.
    async fn idle_family(&self, root: &Entity, since: Millis) -> Result<Option<Vec<Entity>>, Error> {
        let (mut family, mut unread) = (Vec::new(), vec![root.id]);
        while let Some(id) = unread.pop() {
            let one_schedule = Query::Page { collection: SCHEDULES, before: None, limit: 1 };
            let read =
                self.store().read(id, vec![Query::QueueFront(1), one_schedule, Query::All(INTERACTIONS)]).await?;
            let (entity, mut found) = (read.entity, read.found);
            let questions = found.pop().unwrap_or_default().rows;
            let questions: Vec<InteractionRow> = questions.iter().map(decode).collect::<Result<_, _>>()?;
            let waits = found.iter().any(|it| !it.rows.is_empty())
                || questions.iter().any(|question| question.status == InteractionStatus::Open);
            if waits || entity.busy || entity.updated_at >= since {
                return Ok(None);
            }
            let (owner, parent) = (entity.owner.clone(), Some(entity.address()));
            let children = EntityFilter { owner, parent, before: None, limit: usize::MAX };
            unread.extend(self.store().entities(children, (TITLE, ONLY)).await?.iter().map(|(child, _)| child.id));
            family.push(entity);
        }
        Ok(Some(family))
    }
}
