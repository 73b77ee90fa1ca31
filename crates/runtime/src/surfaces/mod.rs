//! What a connector needs from the runtime.
//!
//! - Each chat is bound to one conversation at a time, whose id names that chat for good. So a wake knows where it
//!   speaks without a read, and a timer still reaches its chat after `/new`.
//! - A room's conversation belongs to no person. Nothing personal reaches its wakes, or those of its children.
//! - Whatever a chat should see leaves a post in its outbox, in the commit that causes it.
//! - Whatever comes from a chat lands in one commit with the mark that it was seen, so a repeat changes nothing.

mod bookmarks;
mod chats;
mod outbox;
mod pairing;
mod presence;
mod route;

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::Millis;
use antiphon_protocol::chat::Chat;
use antiphon_store::{Check, Commit, EntityId, PutRecord, Write};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub use self::bookmarks::Bookmark;
pub(crate) use self::chats::{BINDINGS, CHAT_PREFIX, ROOMS, chat_of, owner_of};
pub use self::outbox::{Doorbell, Post, Posted};
pub(crate) use self::pairing::IDENTITIES;
pub use self::pairing::{Decided, Standing};
pub(crate) use self::presence::LATEST;
pub(crate) use self::route::Route;
use crate::cache::ReadCache;
use crate::records::{Space, random_hex};
use crate::{Clock, Error, Runtime};

/// A connector's own values, under its platform's id.
const NOTES: Space<Box<RawValue>> = Space::new("surface_notes");
const SEEN: Space<()> = Space::new("surface_events");

/// The other values of a form whose secrets are entered on the secure page.
pub(crate) const HELD_VALUES: Space<Map<String, Value>> = Space::new("surface_held_values");

pub(crate) fn held_key(entity: EntityId, question: &str, person: &str) -> String {
    format!("{entity} {question} {person}")
}

/// No platform repeats an event after this long.
const SEEN_LIFE: Millis = 2 * crate::credentials::DAY;

/// What this process remembers of the surfaces.
pub(crate) struct Surfaces {
    bindings: ReadCache<String, chats::Binding>,
    identities: ReadCache<String, pairing::Identity>,
    latest: ReadCache<String, Chat>,
    outbox: outbox::Outbox,
}

impl Default for Surfaces {
    fn default() -> Self {
        let (bindings, identities, latest) = (ReadCache::new(), ReadCache::new(), ReadCache::new());
        Self { bindings, identities, latest, outbox: outbox::Outbox::default() }
    }
}

impl Surfaces {
    /// Drops what is remembered, because notices were missed.
    pub(crate) fn resync(&self) {
        self.bindings.clear();
        self.identities.clear();
        self.latest.clear();
        self.outbox.resync();
    }
}

/// One platform's way into the runtime. Its connector vouches for the accounts that it names. Clones are cheap.
#[derive(Clone)]
pub struct Bridge {
    runtime: Runtime,
    platform: Arc<str>,
}

/// One incarnation of a conversation, with which notes can be erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Anchor(EntityId);

/// A note as it was read.
pub struct Note<T> {
    /// Its value, if it has one.
    pub value: Option<T>,
    key: String,
    version: Option<i64>,
}

/// Changes that land together, alone or with a message or an answer.
#[derive(Clone)]
pub struct Changes {
    bridge: Bridge,
    checks: Vec<Check>,
    writes: Vec<Write>,
}

/// What a message or an answer from a chat brings with it.
pub(crate) struct Arrival {
    pub(crate) chat: Chat,
    pub(crate) changes: Changes,
}

impl Runtime {
    /// The way in for the connector whose plugin has this id.
    pub fn bridge(&self, platform: &str) -> Bridge {
        Bridge { runtime: self.clone(), platform: platform.into() }
    }

    pub(crate) fn surfaces_hear(&self, space: &str, key: &String) {
        let surfaces = &self.0.surfaces;
        match space {
            _ if space == outbox::POSTS.name => surfaces.outbox.ring(key),
            _ if space == BINDINGS.name => surfaces.bindings.forget(key),
            _ if space == LATEST.name => surfaces.latest.forget(key),
            _ if pairing::SPACES.contains(&space) => {
                surfaces.identities.forget(key);
                self.0.hub.changed(None, "pairing");
            }
            _ => {}
        }
    }
}

impl Bridge {
    /// The runtime.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The id of the connector's plugin.
    pub fn platform(&self) -> &str {
        &self.platform
    }

    /// The runtime's clock.
    pub fn clock(&self) -> Arc<dyn Clock> {
        self.runtime.0.clock.clone()
    }

    /// No changes yet.
    pub fn changes(&self) -> Changes {
        Changes { bridge: self.clone(), checks: Vec::new(), writes: Vec::new() }
    }

    /// Changes that also mark the platform's event with this id as seen. They lose a race if it already is.
    pub fn changes_for(&self, event: &str) -> Result<Changes, Error> {
        let key = self.key(event);
        let mark = PutRecord { expires: Some(self.runtime.millis() + SEEN_LIFE), ..SEEN.put(&key, &())? };
        Ok(Changes { checks: vec![SEEN.check(key, None)], writes: vec![Write::PutRecord(mark)], ..self.changes() })
    }

    /// Whether the changes for this event have landed.
    pub async fn has_seen(&self, event: &str) -> Result<bool, Error> {
        Ok(SEEN.get(self.runtime.store(), &self.key(event)).await?.is_some())
    }

    /// One of the connector's own values.
    pub async fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Note<T>, Error> {
        let key = self.key(key);
        let stored = NOTES.get(self.runtime.store(), &key).await?;
        let value = stored.as_ref().map(|stored| serde_json::from_str(stored.value.get())).transpose()?;
        Ok(Note { value, key, version: stored.map(|stored| stored.version) })
    }

    fn key(&self, name: &str) -> String {
        format!("{}:{name}", self.platform)
    }
}

impl Changes {
    /// Sets a note. It is erased with the conversation, or after the time, if either is given.
    pub fn keep(
        &mut self,
        key: &str,
        value: &impl Serialize,
        with: Option<Anchor>,
        time: Option<Duration>,
    ) -> Result<(), Error> {
        let record = NOTES.put(self.bridge.key(key), &serde_json::value::to_raw_value(value)?)?;
        let expires = time.map(|time| self.bridge.runtime.millis().saturating_add_unsigned(time.as_secs() * 1000));
        self.writes.push(Write::PutRecord(PutRecord { entity: with.map(|anchor| anchor.0), expires, ..record }));
        Ok(())
    }

    /// Removes a note.
    pub fn forget(&mut self, key: &str) {
        self.writes.push(NOTES.delete(self.bridge.key(key)));
    }

    /// Makes these changes lose a race if the note has changed since it was read.
    pub fn rely_on<T>(&mut self, note: &Note<T>) {
        self.checks.push(NOTES.check(&note.key, note.version));
    }

    /// Leaves a post of the connector's own. It replaces one of the same `name` that still waits.
    pub fn post(&mut self, chat: &Chat, name: Option<&str>, value: &impl Serialize) -> Result<(), Error> {
        let name = name.map_or_else(random_hex::<8>, str::to_owned);
        let subject = outbox::Subject::Own(name, serde_json::to_value(value)?);
        self.writes.push(self.bridge.runtime.post(chat, subject)?);
        Ok(())
    }

    /// Keeps what a person has given for a form's other fields, until they enter its secrets on the secure page.
    pub fn hold_values(
        &mut self,
        with: Anchor,
        key: &str,
        person: &str,
        values: &Map<String, Value>,
    ) -> Result<(), Error> {
        let record = HELD_VALUES.put(held_key(with.0, key, person), values)?;
        self.writes.push(Write::PutRecord(PutRecord { entity: Some(with.0), ..record }));
        Ok(())
    }

    /// Stores them. [`Error::raced`] says that something which they rely on has changed.
    pub async fn commit(self) -> Result<(), Error> {
        if self.writes.is_empty() {
            return Ok(());
        }
        self.bridge.runtime.commit_records(self.checks, self.writes).await
    }

    pub(crate) fn joined_to(self, mut commit: Commit) -> Commit {
        commit.checks.extend(self.checks);
        commit.writes.extend(self.writes);
        commit
    }
}
