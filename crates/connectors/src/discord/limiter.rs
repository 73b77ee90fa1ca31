//! Discord's rate limits, kept for every call and not only for the sends that the engine paces.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use antiphon_runtime::Clock;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::window::{Place, Window};
use crate::{Fault, Rate};

pub(super) const GLOBAL: Rate = Rate { count: 50, per: Duration::from_secs(1) };

/// No wait that Discord asks for is honoured for longer.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// What a pause applies to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Everything,
    /// A channel, a server or the like.
    Resource(String),
    /// One route of a resource.
    Bucket(String, &'static str),
}

pub(super) struct Limiter {
    clock: Arc<dyn Clock>,
    global: Window,
    pauses: Mutex<HashMap<Scope, Timestamp>>,
}

impl Limiter {
    pub(super) fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, global: Window::new(GLOBAL), pauses: Mutex::default() }
    }

    /// Waits for a place under the global limit. A pause is not waited for, so that the engine can merge edits meanwhile.
    pub(super) async fn admit(&self, resource: &str, route: &'static str) -> Result<Place<'_>, Fault> {
        self.check(resource, route)?;
        let place = self.global.enter(&*self.clock).await;
        self.check(resource, route).map(|()| place)
    }

    fn check(&self, resource: &str, route: &'static str) -> Result<(), Fault> {
        let (now, pauses) = (self.clock.now(), self.pauses.lock());
        for scope in [Scope::Everything, Scope::Resource(resource.into()), Scope::Bucket(resource.into(), route)] {
            if let Some(until) = pauses.get(&scope).filter(|until| **until > now) {
                let wait = until.duration_since(now).unsigned_abs();
                return Err(Fault::Throttled { wait, overall: scope == Scope::Everything });
            }
        }
        Ok(())
    }

    /// Refuses calls for this many seconds, and gives that time.
    pub(super) fn pause(&self, scope: Scope, seconds: f64) -> Duration {
        let wait = Duration::try_from_secs_f64(seconds).unwrap_or(GLOBAL.per).min(LONGEST_PAUSE);
        let (now, mut pauses) = (self.clock.now(), self.pauses.lock());
        pauses.retain(|_, until| *until > now);
        let until = pauses.entry(scope).or_insert(now);
        *until = (now + wait).max(*until);
        wait
    }
}
