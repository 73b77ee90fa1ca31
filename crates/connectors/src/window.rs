//! One rate limit. A call holds its place until a whole period after it has returned, so the platform never counts
//! more than is allowed, however long requests take to reach it. Callers are served in order.

use std::collections::VecDeque;

use antiphon_runtime::Clock;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Rate;

pub(crate) struct Window {
    pub(crate) rate: Rate,
    turns: Semaphore,
    /// When each place that is not taken comes free, soonest first.
    free: Mutex<VecDeque<Timestamp>>,
}

/// A place in a window.
pub(crate) struct Place<'a> {
    window: &'a Window,
    clock: &'a dyn Clock,
    _turn: Option<SemaphorePermit<'a>>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.window.free.lock().push_back(self.clock.now() + self.window.rate.per);
    }
}

impl Window {
    pub(crate) fn new(rate: Rate) -> Self {
        Self { rate, turns: Semaphore::new(rate.count), free: Mutex::new(vec![Timestamp::MIN; rate.count].into()) }
    }

    /// Waits for a place.
    pub(crate) async fn enter<'a>(&'a self, clock: &'a dyn Clock) -> Place<'a> {
        let place = Place { window: self, clock, _turn: self.turns.acquire().await.ok() };
        let (free, now) = (self.free.lock().pop_front().unwrap_or(Timestamp::MIN), clock.now());
        if free > now {
            // The clock may have been set back.
            clock.sleep_until(free.min(now + self.rate.per)).await;
        }
        place
    }

    pub(crate) fn free_places(&self, now: Timestamp) -> usize {
        self.free.lock().iter().take_while(|at| **at <= now).count()
    }
}
