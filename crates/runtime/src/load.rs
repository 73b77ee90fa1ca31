//! What one person may ask of a process, so that nobody crowds out the rest. The owner has no such limits.
//!
//! These counts protect this process, so they live in its memory and each process has its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use antiphon_protocol::people::{Principal, Role};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Error, ErrorKind, Runtime};

const MINUTE_MICROS: i64 = 60_000_000;
const FEWEST_BEFORE_PRUNING: usize = 1024;

/// An allowance for each minute, which can be spent at once and comes back evenly.
#[derive(Default)]
struct Rate {
    /// When all of it will be back, in microseconds.
    full_at: i64,
}

impl Rate {
    /// Spends one, or says how long until that can be done.
    fn spend(&mut self, per_minute: usize, now: i64) -> Result<(), Duration> {
        let cost = MINUTE_MICROS / i64::try_from(per_minute).unwrap_or(i64::MAX).max(1);
        // The upper bound keeps a clock that was set back from locking anyone out.
        let full_at = self.full_at.clamp(now, now + MINUTE_MICROS) + cost;
        match u64::try_from(full_at - now - MINUTE_MICROS) {
            Ok(wait @ 1..) => {
                self.full_at = full_at - cost;
                Err(Duration::from_micros(wait))
            }
            _ => {
                self.full_at = full_at;
                Ok(())
            }
        }
    }
}

struct Share {
    requests: Mutex<Rate>,
    messages: Mutex<Rate>,
    open_requests: AtomicUsize,
    open_bytes: AtomicUsize,
    wakes: Arc<Semaphore>,
}

impl Share {
    fn is_unused(self: &Arc<Self>, now: i64) -> bool {
        let unheld = Arc::strong_count(self) == 1 && Arc::strong_count(&self.wakes) == 1;
        unheld && self.requests.lock().full_at <= now && self.messages.lock().full_at <= now
    }
}

/// The shares of the people who have been active lately.
#[derive(Default)]
pub(crate) struct Load {
    shares: Mutex<HashMap<String, Arc<Share>>>,
    prune_at: AtomicUsize,
}

/// An open request or live read. It counts against its person until it is dropped.
pub struct Seat {
    share: Option<Arc<Share>>,
    bytes: AtomicUsize,
    most_bytes: usize,
}

impl Seat {
    /// Counts bytes that the request keeps in memory. A person's only request may keep any number.
    pub fn hold(&self, bytes: usize) -> Result<(), Error> {
        let Some(share) = &self.share else { return Ok(()) };
        let own = self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if share.open_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > self.most_bytes.max(own) {
            let limit = self.most_bytes;
            return Err(too_many(format!("Your open requests hold over {limit} bytes (limits.open_bytes).")));
        }
        Ok(())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Some(share) = &self.share {
            share.open_requests.fetch_sub(1, Ordering::Relaxed);
            share.open_bytes.fetch_sub(*self.bytes.get_mut(), Ordering::Relaxed);
        }
    }
}

fn too_many(message: String) -> Error {
    Error::new(ErrorKind::Full, "rate_limited", message)
}

impl Runtime {
    /// Admits a request of this person's, unless they make too many or have too many open.
    pub fn seat(&self, who: &Principal) -> Result<Seat, Error> {
        let limits = self.limits();
        let seat = Seat { share: self.share_of(who), bytes: AtomicUsize::new(0), most_bytes: limits.open_bytes };
        let Some(share) = &seat.share else { return Ok(seat) };
        let limit = limits.open_requests;
        if share.open_requests.fetch_add(1, Ordering::Relaxed) >= limit {
            return Err(too_many(format!("You have {limit} requests open already (limits.open_requests).")));
        }
        self.spend(&share.requests, limits.requests_per_minute, "requests")?;
        Ok(seat)
    }

    /// Counts a message, an answer or a new conversation, from any surface.
    pub(crate) fn count_message(&self, who: &Principal) -> Result<(), Error> {
        let limit = self.limits().messages_per_minute;
        self.share_of(who).map_or(Ok(()), |share| self.spend(&share.messages, limit, "messages"))
    }

    /// Waits until one more wake may run as this person.
    pub(crate) async fn turn_to_wake(&self, who: &Principal) -> Option<OwnedSemaphorePermit> {
        self.share_of(who)?.wakes.clone().acquire_owned().await.ok()
    }

    fn spend(&self, rate: &Mutex<Rate>, limit: usize, what: &str) -> Result<(), Error> {
        rate.lock().spend(limit, self.now().as_microsecond()).map_err(|wait| {
            let message =
                format!("That is over {limit} {what} a minute (limits.{what}_per_minute). Try again shortly.");
            too_many(message).with_retry_after(wait)
        })
    }

    fn share_of(&self, who: &Principal) -> Option<Arc<Share>> {
        if who.role == Role::Owner {
            return None;
        }
        let Load { shares, prune_at } = &self.0.load;
        let mut shares = shares.lock();
        if let Some(share) = shares.get(&who.id) {
            return Some(share.clone());
        }
        if shares.len() >= prune_at.load(Ordering::Relaxed) {
            let now = self.now().as_microsecond();
            shares.retain(|_, share| !share.is_unused(now));
            prune_at.store((shares.len() * 2).max(FEWEST_BEFORE_PRUNING), Ordering::Relaxed);
        }
        let wakes = Arc::new(Semaphore::new(self.limits().running_wakes.clamp(1, Semaphore::MAX_PERMITS)));
        let (requests, messages, open_requests, open_bytes) = Default::default();
        let share = Arc::new(Share { requests, messages, open_requests, open_bytes, wakes });
        shares.insert(who.id.clone(), share.clone());
        Some(share)
    }
}
