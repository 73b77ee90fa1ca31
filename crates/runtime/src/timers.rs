//! The one task that fires whatever is due: schedules and the deadlines of questions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use antiphon_protocol::Millis;
use antiphon_store::{Check, Commit, Entity, Put, Row, Write};
use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::sync::Notify;

use crate::collections::SCHEDULES;
use crate::{Error, ErrorKind, Runtime};

/// This many are fired together, so that they share a sync.
const BATCH: usize = 256;
const AFTER_FAILURE: Millis = 1000;
const SWEEP_INTERVAL: Millis = 60 * 60 * 1000;

/// When the task next looks at the store.
#[derive(Default)]
pub(crate) struct Alarm {
    next: AtomicI64,
    moved: Notify,
    /// Whether parked timers have been looked at since the agents last changed.
    knows_agents: AtomicBool,
}

impl Alarm {
    pub(crate) fn agents_changed(&self) {
        self.knows_agents.store(false, Ordering::SeqCst);
        self.no_later_than(0);
    }

    pub(crate) fn no_later_than(&self, moment: Millis) {
        if self.next.fetch_min(moment, Ordering::SeqCst) > moment {
            self.moved.notify_one();
        }
    }
}

/// The task holds the runtime only while it works, so dropping the runtime closes the store.
pub(crate) fn start(runtime: &Runtime) {
    let (weak, alarm, clock) = (Arc::downgrade(&runtime.0), runtime.0.alarm.clone(), runtime.0.clock.clone());
    runtime.0.tasks.spawn(async move {
        let mut next_sweep = 0;
        while let Some(runtime) = weak.upgrade().map(Runtime).filter(|runtime| !runtime.is_closing()) {
            // Cleared before the read, so that a timer written during it is not missed.
            alarm.next.store(Millis::MAX, Ordering::SeqCst);
            let next = tick(&runtime, &mut next_sweep).await.unwrap_or_else(|error| {
                tracing::error!(%error, "could not fire timers");
                runtime.millis() + AFTER_FAILURE
            });
            drop(runtime);
            alarm.next.fetch_min(next, Ordering::SeqCst);
            loop {
                let next = Timestamp::from_millisecond(alarm.next.load(Ordering::SeqCst)).unwrap_or(Timestamp::MIN);
                tokio::select! {
                    () = clock.sleep_until(next) => break,
                    () = alarm.moved.notified() => {}
                }
            }
        }
    });
}

impl Runtime {
    /// Returns once whatever is due now has fired. It happens anyway; a test that has moved the clock waits on this.
    pub async fn fire_due(&self) -> Result<(), Error> {
        let mut never_sweep = Millis::MAX;
        while tick(self, &mut never_sweep).await? <= self.millis() {}
        Ok(())
    }
}

/// Fires one batch, and says when to look again.
async fn tick(runtime: &Runtime, next_sweep: &mut Millis) -> Result<Millis, Error> {
    if !runtime.0.alarm.knows_agents.swap(true, Ordering::SeqCst) {
        runtime.fire_parked().await.inspect_err(|_| runtime.0.alarm.knows_agents.store(false, Ordering::SeqCst))?;
    }
    let now = runtime.millis();
    let rows = runtime.store().due(BATCH).await?;
    let (due, later) = rows.split_at(rows.partition_point(|(_, row)| row.due <= Some(now)));
    let fired = due.iter().map(|(entity, row)| async move {
        let fired = match row.collection {
            SCHEDULES => runtime.fire(entity, row).await,
            _ => runtime.expire(entity.id, row).await,
        };
        match fired {
            Err(error) if error.kind() == ErrorKind::Internal => set_aside(runtime, entity, row, &error).await,
            fired => fired,
        }
    });
    let mut failures = join_all(fired).await.into_iter().filter_map(Result::err);
    if let Some(error) = failures.find(|error| !error.raced() && !error.erased()) {
        return Err(error);
    }
    if now >= *next_sweep {
        runtime.finish_removals().await?;
        runtime.store().sweep(now).await?;
        *next_sweep = now + SWEEP_INTERVAL;
    }
    let unread = (due.len() == BATCH).then_some(now);
    Ok(later.first().and_then(|(_, row)| row.due).or(unread).unwrap_or(Millis::MAX).min(*next_sweep))
}

/// Keeps a row that cannot be read, without its due time. Otherwise it would stand in front of all the others for good.
async fn set_aside(runtime: &Runtime, entity: &Entity, row: &Row, error: &Error) -> Result<(), Error> {
    tracing::error!(entity = entity.address(), key = row.key, %error, "a timer was set aside");
    let checks = vec![Check::Row(row.collection, row.key.clone(), Some(row.version))];
    let writes = vec![Write::Put(Put::new(row.collection, &row.key, row.body.clone(), true))];
    runtime.commit(Commit { checks, writes, ..runtime.commit_to(entity.id) }).await
}
