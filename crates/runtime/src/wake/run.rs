//! One attempt at a wake, and the commits that it makes under its lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::{ActivityRow, InboxRow, InboxStatus, MessageRow, MessageStatus};
use antiphon_store::{Commit, Entity, Lease, Put, Queue, Write};

use super::effects::Plan;
use super::steps::Steps;
use super::stream::Streams;
use super::{Resume, Wake};
use crate::collections::{ACTIVITY, ONLY, put};
use crate::inbox::{inbox_put, key_prefix};
use crate::{Error, ErrorKind, Runtime};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

/// Repeats an attempt through races and storage failures. A wake that gave up would hold its entity for good.
pub(super) async fn persist<T, F: Future<Output = Result<T, Error>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T, Error> {
    let mut backoff = FIRST_BACKOFF;
    loop {
        match attempt().await {
            Err(error) if error.raced() => {}
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                tracing::warn!(%error, "a wake is waiting for the store");
                tokio::time::sleep(backoff).await;
                backoff = (backoff * 2).min(LONGEST_BACKOFF);
            }
            result => return result,
        }
    }
}

/// The lease on an entity, as something to commit with.
#[derive(Clone)]
pub(super) struct Holder {
    pub(super) runtime: Runtime,
    pub(super) lease: Lease,
    /// The chat that hears of what it commits.
    pub(super) route: Option<crate::surfaces::Route>,
}

impl Holder {
    pub(super) async fn commit(&self, mut plan: Plan, queue: Queue) -> Result<(), Error> {
        if let Some(route) = &self.route {
            plan.writes.extend(route.posts(&self.runtime, self.lease.entity.id, &plan.writes)?);
        }
        let (lease, base) = (Some(self.lease.epoch), self.runtime.commit_to(self.lease.entity.id));
        self.runtime.commit(Commit { lease, checks: plan.checks, writes: plan.writes, queue, ..base }).await
    }
}

pub(super) struct Run {
    pub(super) holder: Holder,
    pub(super) wake: Wake,
    pub(super) principal: Arc<Principal>,
    /// The turn that keys and steps are named after. A retry keeps that of the wake which failed.
    pub(super) turn: u64,
    pub(super) resume: Option<Resume>,
    /// The inbox row that caused the wake, with its key.
    pub(super) inbox: Option<(String, InboxRow)>,
    /// How the permission card that this wake closes ended.
    pub(super) decision: std::sync::OnceLock<crate::Decision>,
    pub(super) streams: Streams,
    pub(super) steps: Steps,
    /// Held from planning a commit until it lands, since parallel steps and streams plan from shared state.
    pub(super) gate: tokio::sync::Mutex<()>,
    /// Whether the store may hold something of this wake, from this attempt or an earlier one.
    pub(super) wrote_early: AtomicBool,
    /// Whether the wake is shown as running.
    pub(super) announced: AtomicBool,
    /// Whether to read who observes the entity, rather than assume that nobody does.
    pub(super) observers_doubted: AtomicBool,
    /// Whether to read if the title is a placeholder, rather than assume that it is not.
    pub(super) title_doubted: AtomicBool,
    /// Whether the handler has read a secret, which its replies might then hold.
    pub(super) read_secret: AtomicBool,
    pub(super) messages_made: AtomicU32,
    /// When it last committed something.
    pub(super) last_progress: parking_lot::Mutex<tokio::time::Instant>,
}

impl Run {
    pub(super) fn new(holder: Holder, wake: Wake, principal: Arc<Principal>) -> Self {
        Self {
            turn: holder.lease.turn,
            holder,
            wake,
            principal,
            resume: None,
            inbox: None,
            decision: Default::default(),
            streams: Default::default(),
            steps: Default::default(),
            gate: Default::default(),
            wrote_early: false.into(),
            announced: false.into(),
            observers_doubted: false.into(),
            title_doubted: false.into(),
            read_secret: false.into(),
            messages_made: 0.into(),
            last_progress: tokio::time::Instant::now().into(),
        }
    }

    pub(super) fn runtime(&self) -> &Runtime {
        &self.holder.runtime
    }

    pub(super) fn entity(&self) -> &Entity {
        &self.holder.lease.entity
    }

    /// It differs between attempts, so that a rerun's reply stands beside the one that was cut off.
    pub(super) fn message_key(&self) -> String {
        let count = self.messages_made.fetch_add(1, Ordering::Relaxed);
        format!("{}m{}-{count}", key_prefix(self.runtime().millis()), self.holder.lease.epoch)
    }

    pub(super) fn empty_reply(&self, status: MessageStatus) -> MessageRow {
        let reply_to = self.inbox.as_ref().map(|(key, _)| key.clone());
        MessageRow { reply_to, status, segments: Vec::new(), error: None, created_at: self.runtime().millis() }
    }

    /// The wake's inbox row with this status. When it first starts it moves to the end, just before its replies.
    pub(super) fn inbox_update(&self, status: InboxStatus) -> Result<Option<Write>, Error> {
        let Some((key, row)) = &self.inbox else { return Ok(None) };
        let move_to_end = !row.started && !self.announced.load(Ordering::SeqCst);
        Ok(Some(Write::Put(Put { move_to_end, ..inbox_put(key, &InboxRow { status, started: true, ..row.clone() })? })))
    }

    /// Commits before the wake ends. The first such commit also shows the wake as running. Needs the gate.
    pub(super) async fn commit_early(&self, mut plan: Plan, queue: Queue) -> Result<(), Error> {
        if !self.announced.load(Ordering::SeqCst) {
            let activity = Write::Put(put(ACTIVITY, ONLY, &ActivityRow { since: self.runtime().millis() })?);
            plan.writes.splice(0..0, self.inbox_update(InboxStatus::Pending)?.into_iter().chain([activity]));
        }
        let completed = std::mem::take(&mut plan.completed_streams);
        // Set first, because a stop can drop this future while its commit still goes through.
        self.wrote_early.store(true, Ordering::SeqCst);
        let was_announced = self.announced.swap(true, Ordering::SeqCst);
        let streams = self.streams.retire(&completed);
        let result = self.holder.commit(plan, queue).await;
        *self.last_progress.lock() = tokio::time::Instant::now();
        if result.is_err() {
            self.announced.store(was_announced, Ordering::SeqCst);
            self.streams.restore(streams);
        }
        result
    }
}
