//! What the gateway keeps across restarts: its session, and how often it has started one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use url::Url;

/// Discord takes one identify in this time.
const SPACING: Duration = Duration::from_secs(5);
/// It resets the token after 1,000 in a day. One for each stretch of this time makes 720.
const COST: Duration = Duration::from_secs(120);
/// This many may be made ahead of that pace.
const BURST: u32 = 10;

/// A session that can be resumed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Session {
    pub(super) id: String,
    pub(super) url: Url,
    pub(super) sequence: u64,
    /// Whether it has the Message Content intent.
    pub(super) reads_content: bool,
}

/// A session, and which of its events are not on disk yet. Clones share them.
#[derive(Clone)]
pub(super) struct Progress(Arc<Mutex<(Session, BTreeSet<u64>)>>);

/// Holds the stored session back until its event has been dealt with.
pub(super) struct Receipt(Progress, u64);

impl Receipt {
    pub(super) fn done(self) {
        self.0.0.lock().1.remove(&self.1);
    }
}

impl Progress {
    pub(super) fn new(session: Session) -> Self {
        Self(Arc::new(Mutex::new((session, BTreeSet::new()))))
    }

    pub(super) fn receive(&self, sequence: u64) -> Receipt {
        let (session, open) = &mut *self.0.lock();
        session.sequence = session.sequence.max(sequence);
        open.insert(sequence);
        Receipt(self.clone(), sequence)
    }

    /// Where this process would resume.
    pub(super) fn received(&self) -> Session {
        self.0.lock().0.clone()
    }

    /// Where a new process should: before the first event that is not dealt with.
    pub(super) fn settled(&self) -> Session {
        let (session, open) = &*self.0.lock();
        Session { sequence: open.first().map_or(session.sequence, |first| first.saturating_sub(1)), ..session.clone() }
    }
}

/// The identifies so far. It is stored before each, so that a process that keeps crashing cannot cost the token.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Starts {
    pub(super) last: Timestamp,
    /// When the steady pace will have caught up with them.
    paid_off: Timestamp,
}

impl Starts {
    /// When the next may be made. A clock that was set back adds no wait.
    pub(super) fn next(&self, now: Timestamp) -> Timestamp {
        (self.last + SPACING).max(self.paid_off - COST * (BURST - 1)).min(now + COST)
    }

    pub(super) fn add(&mut self, now: Timestamp) {
        (self.last, self.paid_off) = (now, self.paid_off.clamp(now, now + COST * BURST) + COST);
    }
}
