//! Live reads.
//!
//! The store is the truth, and the hub only saves readers a trip to it. A reader takes a commit from the hub if that
//! commit starts at the reader's own offset, and reads the store otherwise. So a slow reader costs a few slots of
//! memory and misses nothing.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use antiphon_protocol::api::LiveFrame;
use antiphon_protocol::people::Principal;
use antiphon_store::{Change, Entity, EntityId};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::broadcast::{self, error::RecvError};

use crate::collections::events_json;
use crate::customers::token_agents;
use crate::{Address, Error, ErrorKind, Offset, Runtime, Start};

/// The most events in one read.
const BATCH_EVENTS: usize = 1000;
const ENTITY_BACKLOG: usize = 16;
const FEED_BACKLOG: usize = 256;
/// The owner's conversations have no limit on running at once, and one batch of commits can touch a thousand.
const OWNER_FEED_BACKLOG: usize = 2048;
/// A commit larger than this is left out of the hub, so that a full backlog stays small.
const LARGEST_RELAYED: usize = 64 << 10;

/// A row's tag that, when written, tells this person (or with `None` everyone) to read `/api/{topic}` again.
pub(crate) fn topic_tag(topic: &str, person: Option<&str>) -> String {
    person.map_or_else(|| topic.to_owned(), |person| format!("{topic}:{person}"))
}

/// One commit's events.
struct Appended {
    entity: Arc<Entity>,
    after: u64,
    changes: Vec<Change>,
    json: OnceLock<Arc<str>>,
}

impl Appended {
    /// Written by the first reader that needs it, off the store's thread.
    fn json(&self) -> Arc<str> {
        self.json.get_or_init(|| events_json(&self.changes).into()).clone()
    }
}

#[derive(Clone)]
enum Signal {
    Appended(Arc<Appended>),
    Frame(Arc<LiveFrame>),
}

impl Signal {
    /// The entity that it is about.
    fn address(&self) -> Option<Address> {
        match self {
            Self::Appended(commit) => Some(Address::of(&commit.entity)),
            Self::Frame(frame) => match &**frame {
                LiveFrame::Created { entity } | LiveFrame::Deleted { entity } => entity.parse().ok(),
                _ => None,
            },
        }
    }
}

/// Broadcast channels that exist only while someone listens.
struct Channels<K>(Mutex<HashMap<K, broadcast::Sender<Signal>>>);

impl<K> Default for Channels<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash> Channels<K> {
    fn join(&self, key: K, backlog: usize) -> broadcast::Receiver<Signal> {
        self.0.lock().entry(key).or_insert_with(|| broadcast::Sender::new(backlog)).subscribe()
    }

    /// The receiver is dropped under the lock, so that of two who leave together, one sees that it is the last.
    fn leave(&self, key: &K, receiver: Option<broadcast::Receiver<Signal>>) {
        let mut channels = self.0.lock();
        drop(receiver);
        if channels.get(key).is_some_and(|channel| channel.receiver_count() == 0) {
            channels.remove(key);
        }
    }

    fn send(&self, key: &K, signal: &Signal) {
        if let Some(channel) = self.0.lock().get(key) {
            // It fails only when nobody listens.
            let _ = channel.send(signal.clone());
        }
    }
}

#[derive(Default)]
pub(crate) struct Hub {
    entities: Channels<EntityId>,
    people: Channels<String>,
}

impl Hub {
    pub(crate) fn appended(&self, entity: Arc<Entity>, after: u64, changes: Vec<Change>) {
        let signal = if changes.iter().map(|change| change.body.len()).sum::<usize>() > LARGEST_RELAYED {
            // No reader stands at the new tail yet, so an empty commit there sends each of them to the store.
            Appended { entity: entity.clone(), after: entity.tail, changes: Vec::new(), json: OnceLock::new() }
        } else {
            Appended { entity: entity.clone(), after, changes, json: OnceLock::new() }
        };
        self.announce(&entity, &Signal::Appended(Arc::new(signal)));
    }

    pub(crate) fn created(&self, entity: &Entity) {
        self.announce(entity, &Signal::Frame(Arc::new(LiveFrame::Created { entity: entity.address() })));
    }

    pub(crate) fn erased(&self, entity: &Entity) {
        self.announce(entity, &Signal::Frame(Arc::new(LiveFrame::Deleted { entity: entity.address() })));
    }

    fn announce(&self, entity: &Entity, signal: &Signal) {
        self.entities.send(&entity.id, signal);
        match entity.owner.as_str() {
            crate::surfaces::ROOMS => self.people.send(&crate::OWNER.to_owned(), signal),
            _ => self.people.send(&entity.owner, signal),
        }
    }

    /// The entities that have a follower, and the people who have a feed.
    pub(crate) fn audience(&self) -> (Vec<EntityId>, std::collections::HashSet<String>) {
        (self.entities.0.lock().keys().copied().collect(), self.people.0.lock().keys().cloned().collect())
    }

    /// How many followers and feeds there are.
    pub(crate) fn readers(&self) -> usize {
        let followers: usize = self.entities.0.lock().values().map(broadcast::Sender::receiver_count).sum();
        followers + self.people.0.lock().values().map(broadcast::Sender::receiver_count).sum::<usize>()
    }

    /// Sends every reader to the store.
    pub(crate) fn resync(&self) {
        let signal = Signal::Frame(Arc::new(LiveFrame::Sync));
        self.entities
            .0
            .lock()
            .values()
            .chain(self.people.0.lock().values())
            .for_each(|channel| drop(channel.send(signal.clone())));
    }

    pub(crate) fn tagged(&self, tag: &str) {
        match tag.split_once(':') {
            Some((topic, person)) => self.changed(Some(person), topic),
            None => self.changed(None, tag),
        }
    }

    /// Tells this person, or with `None` everyone, to read `/api/{topic}` again.
    pub(crate) fn changed(&self, person: Option<&str>, topic: &str) {
        let signal = || Signal::Frame(Arc::new(LiveFrame::Changed { topic: topic.to_owned() }));
        let channels = self.people.0.lock();
        match person {
            Some(person) => drop(channels.get(person).map(|channel| channel.send(signal()))),
            None => channels.values().for_each(|channel| drop(channel.send(signal()))),
        }
    }
}

/// A stretch of an event log.
#[derive(Clone, Debug)]
pub struct Batch {
    /// A JSON array of events.
    pub events_json: Arc<str>,
    /// Where the stretch began.
    pub after: Offset,
    /// Where to read on from.
    pub offset: Offset,
    /// Whether it reached the end of the log.
    pub up_to_date: bool,
}

impl Batch {
    /// Whether it has no events.
    pub fn is_empty(&self) -> bool {
        &*self.events_json == "[]"
    }
}

/// Reads one entity's log in order, and waits at its end.
pub struct Follower {
    runtime: Runtime,
    offset: Offset,
    behind: bool,
    signals: Option<broadcast::Receiver<Signal>>,
}

impl Follower {
    /// Where it stands.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// What is in the log now, which may be nothing.
    pub async fn read(&mut self) -> Result<Batch, Error> {
        let page = self.runtime.store().log(self.offset.entity, self.offset.seq, BATCH_EVENTS).await?;
        if self.offset.seq > page.tail {
            return Err(gone("The offset is past the end of the log. Read the conversation afresh."));
        }
        if (1..page.floor).contains(&self.offset.seq) && self.offset.floor != page.floor {
            return Err(gone("The events after this offset have been trimmed. Read the conversation afresh."));
        }
        self.behind = page.next < page.tail;
        Ok(self.advance(page.next, page.floor, events_json(&page.changes).into()))
    }

    /// The next events, as soon as there are some. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Batch, Error> {
        loop {
            if self.behind {
                let batch = self.read().await?;
                if !batch.is_empty() {
                    return Ok(batch);
                }
            }
            match receive(&mut self.signals).await {
                Ok(Signal::Appended(commit)) if commit.entity.tail <= self.offset.seq => {}
                Ok(Signal::Appended(commit)) if commit.after == self.offset.seq => {
                    return Ok(self.advance(commit.entity.tail, 0, commit.json()));
                }
                _ => self.behind = true,
            }
        }
    }

    fn advance(&mut self, seq: u64, floor: u64, events_json: Arc<str>) -> Batch {
        let after = self.offset;
        (self.offset.seq, self.offset.floor) = (seq, if seq < floor { floor } else { 0 });
        Batch { events_json, after, offset: self.offset, up_to_date: !self.behind }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.runtime.0.hub.entities.leave(&self.offset.entity, self.signals.take());
    }
}

/// Everything that happens to one person's entities.
pub struct Feed {
    runtime: Runtime,
    person: Principal,
    /// A signal that has been received, and not yet checked against the person's token.
    held: Option<Result<Signal, RecvError>>,
    signals: Option<broadcast::Receiver<Signal>>,
}

impl Feed {
    /// The next [`LiveFrame`], as JSON. Dropping the future loses nothing.
    pub async fn next(&mut self) -> String {
        match self.next_covered().await {
            Ok(Signal::Appended(commit)) => {
                let offset = Offset::tail_of(&commit.entity);
                let (entity, after) = (Value::from(commit.entity.address()), Offset { seq: commit.after, ..offset });
                let events = commit.json();
                format!(
                    r#"{{"kind":"events","entity":{entity},"after":"{after}","offset":"{offset}","events":{events}}}"#
                )
            }
            Ok(Signal::Frame(frame)) => json!(frame).to_string(),
            Err(_) => json!(LiveFrame::Sync).to_string(),
        }
    }

    /// The next signal that the person's token may hear of.
    async fn next_covered(&mut self) -> Result<Signal, RecvError> {
        if token_agents(&self.person).is_none() {
            return receive(&mut self.signals).await;
        }
        loop {
            let signal = match self.held.clone() {
                Some(signal) => signal,
                None => self.held.insert(receive(&mut self.signals).await).clone(),
            };
            let covered = match signal.as_ref().ok().and_then(Signal::address) {
                Some(address) => self.runtime.token_covers(&self.person, &address).await,
                None => Ok(true),
            };
            self.held = None;
            match covered {
                Ok(true) => return signal,
                Ok(false) => {}
                Err(_) => return Err(RecvError::Lagged(1)),
            }
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.runtime.0.hub.people.leave(&self.person.id, self.signals.take());
    }
}

async fn receive(signals: &mut Option<broadcast::Receiver<Signal>>) -> Result<Signal, RecvError> {
    signals.as_mut().ok_or(RecvError::Closed)?.recv().await
}

fn gone(message: &str) -> Error {
    Error::new(ErrorKind::Gone, "offset_gone", message)
}

impl Runtime {
    /// Starts reading an entity's log.
    pub async fn follow(&self, who: &Principal, address: &Address, start: Start) -> Result<Follower, Error> {
        let deleted = || gone("The offset belongs to a conversation that was deleted.");
        let entity = match (self.reach(who, address).await, start) {
            (Err(error), Start::After(_)) if error.kind() == ErrorKind::NotFound => return Err(deleted()),
            (known, _) => known?.entity.id,
        };
        let offset = match start {
            Start::Beginning => Offset { entity, seq: 0, floor: 0 },
            Start::Now => Offset::tail_of(&self.store().read(entity, Vec::new()).await?.entity),
            Start::After(offset) if offset.entity == entity => offset,
            Start::After(_) => return Err(deleted()),
        };
        let signals = Some(self.0.hub.entities.join(entity, ENTITY_BACKLOG));
        Ok(Follower { runtime: self.clone(), offset, behind: true, signals })
    }

    /// Starts following all of the caller's entities.
    pub fn feed(&self, who: &Principal) -> Feed {
        let backlog = if who.id == crate::OWNER { OWNER_FEED_BACKLOG } else { FEED_BACKLOG };
        let signals = Some(self.0.hub.people.join(who.id.clone(), backlog));
        Feed { runtime: self.clone(), person: who.clone(), held: None, signals }
    }
}
