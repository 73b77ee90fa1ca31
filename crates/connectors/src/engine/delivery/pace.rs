//! Rate limits, for each chat and for all together.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use antiphon_runtime::Clock;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::window::Window;
use crate::{Chat, Fault, Limits, Rate};

/// The windows of one chat, or of all of them together.
struct Lane {
    windows: Vec<Window>,
    held_until: Mutex<Timestamp>,
}

impl Lane {
    fn new(rates: &[Rate]) -> Self {
        Self { windows: rates.iter().copied().map(Window::new).collect(), held_until: Mutex::new(Timestamp::MIN) }
    }

    /// Whether nothing holds it, and `enough` says so of each window's free places and its size.
    fn is_free(&self, now: Timestamp, enough: fn(usize, usize) -> bool) -> bool {
        *self.held_until.lock() <= now
            && self.windows.iter().all(|window| enough(window.free_places(now), window.rate.count))
    }
}

pub(in crate::engine) struct Pacer {
    limits: Limits,
    clock: Arc<dyn Clock>,
    overall: Lane,
    lanes: Mutex<HashMap<(bool, String), Arc<Lane>>>,
}

impl Pacer {
    pub(in crate::engine) fn new(limits: Limits, clock: Arc<dyn Clock>) -> Self {
        Self { limits, clock, overall: Lane::new(&[limits.overall]), lanes: Mutex::default() }
    }

    pub(in crate::engine) fn after(&self, time: Duration) -> Timestamp {
        self.clock.now().checked_add(time).unwrap_or(Timestamp::MAX)
    }

    pub(in crate::engine) async fn sleep(&self, time: Duration) {
        self.clock.sleep_until(self.after(time)).await;
    }

    fn rates(&self, chat: &Chat) -> &'static [Rate] {
        if chat.room { self.limits.room } else { self.limits.private }
    }

    fn lane(&self, chat: &Chat) -> Arc<Lane> {
        let new = || Arc::new(Lane::new(self.rates(chat)));
        self.lanes.lock().entry((chat.room, chat.id.clone())).or_insert_with(new).clone()
    }

    /// Makes a call that counts against the limits, once it may be made.
    pub(super) async fn pace<T>(&self, chat: &Chat, call: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let (lane, mut places) = (self.lane(chat), Vec::new());
        self.ready(chat).await;
        for window in lane.windows.iter().chain(&self.overall.windows) {
            places.push(window.enter(&*self.clock).await);
        }
        self.ready(chat).await;
        let result = call.await;
        let outcome = match &result {
            Ok(_) => "ok",
            Err(Fault::Throttled { .. }) => "throttled",
            Err(Fault::Unavailable(_)) => "unavailable",
            Err(_) => "refused",
        };
        antiphon_runtime::metrics::connector_send(&chat.platform, outcome);
        result.inspect_err(|fault| self.heed(chat, fault))
    }

    /// Holds the chat, or all of them, if the platform has asked for that.
    pub(in crate::engine) fn heed(&self, chat: &Chat, fault: &Fault) {
        if let Fault::Throttled { wait, overall } = fault {
            let lane = self.lane(chat);
            let mut held_until = if *overall { self.overall.held_until.lock() } else { lane.held_until.lock() };
            *held_until = self.after(*wait).max(*held_until);
        }
    }

    /// Returns once the platform no longer asks this chat to wait.
    pub(super) async fn ready(&self, chat: &Chat) {
        while let Some(until) = self.held_until(chat) {
            self.clock.sleep_until(until).await;
        }
    }

    pub(in crate::engine) fn held_until(&self, chat: &Chat) -> Option<Timestamp> {
        let own = *self.lane(chat).held_until.lock();
        Some(own.max(*self.overall.held_until.lock())).filter(|until| *until > self.clock.now())
    }

    /// Whether a draft would leave a third of every window to finished messages.
    pub(super) fn has_spare(&self, chat: &Chat) -> bool {
        [&*self.lane(chat), &self.overall].iter().all(|lane| lane.is_free(self.clock.now(), |free, all| free > all / 3))
    }

    /// The time between two edits of a draft, at which they use two thirds of what the chat may send.
    pub(super) fn draft_interval(&self, chat: &Chat) -> Duration {
        let each = self.rates(chat).iter().map(|rate| rate.per.div_f64(rate.count as f64));
        each.max().unwrap_or_default().mul_f64(1.5).max(Duration::from_secs(1))
    }

    /// Forgets the chats that have nothing counted against them.
    pub(super) fn tidy(&self) {
        let now = self.clock.now();
        self.lanes.lock().retain(|_, lane| Arc::strong_count(lane) > 1 || !lane.is_free(now, |free, all| free == all));
    }
}
