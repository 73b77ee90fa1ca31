//! A clock that runs fast, so that real rate limits and long waits cost a test little time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// Time since a start, running at a multiple of real time. Clones share it.
#[derive(Clone, Debug)]
pub struct FastClock {
    start: Instant,
    speed: u32,
    skipped: Arc<watch::Sender<Duration>>,
}

impl FastClock {
    /// A clock at zero. A `speed` of 1 is real time.
    pub fn new(speed: u32) -> Self {
        Self { start: Instant::now(), speed, skipped: Arc::default() }
    }

    /// How long it has run.
    pub fn elapsed(&self) -> Duration {
        self.start.elapsed() * self.speed + *self.skipped.borrow()
    }

    /// Jumps ahead.
    pub fn skip(&self, time: Duration) {
        self.skipped.send_modify(|skipped| *skipped += time);
    }

    /// Returns once [`elapsed`](Self::elapsed) has reached `moment`.
    pub async fn sleep_until(&self, moment: Duration) {
        let mut skips = self.skipped.subscribe();
        while let Some(left) = moment.checked_sub(self.elapsed()) {
            // Whether it timed out or the clock jumped, the time is read again.
            let _ = tokio::time::timeout(left / self.speed, skips.changed()).await;
        }
    }
}
