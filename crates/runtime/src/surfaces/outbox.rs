//! Each chat's outbox.
//!
//! A post only points at a row, and a later change to that row replaces it. So a connector always shows the newest
//! state, and a chat that is up to date costs no record, no task and no memory.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};

use antiphon_protocol::Millis;
use antiphon_protocol::chat::Chat;
use antiphon_protocol::rows::{InteractionRow, MessageDelta, MessageRow, MessageStatus};
use antiphon_protocol::widgets::apply_pieces;
use antiphon_store::{EntityId, PutRecord, Query, RecordFilter, Row, Snapshot, Write};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;

use super::{Anchor, Bridge, Changes, ROOMS};
use crate::collections::{ACTIVITY, DELTAS, INTERACTIONS, MESSAGES, ONLY, decode};
use crate::records::{Space, Stored};
use crate::{Address, Error, Runtime};

/// Keyed by chat and subject, and tagged with the chat.
pub(super) const POSTS: Space<Stamped> = Space::new("surface_posts");

/// How long a post waits for a chat that refuses it, or for a bot that is switched off.
const POST_LIFE: Millis = 30 * crate::credentials::DAY;

#[derive(Serialize, Deserialize)]
pub(super) struct Stamped {
    /// Microseconds, and never the same twice in one process.
    at: i64,
    subject: Subject,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    Reply(EntityId, String),
    Question(EntityId, String),
    Task(EntityId, String),
    Working(EntityId),
    Commands,
    Request(String),
    Welcome,
    Own(String, Value),
}

impl Subject {
    fn name(&self) -> String {
        match self {
            Self::Reply(entity, key) => format!("reply {entity} {key}"),
            Self::Question(entity, key) => format!("question {entity} {key}"),
            Self::Task(entity, id) => format!("task {entity} {id}"),
            Self::Working(entity) => format!("working {entity}"),
            Self::Commands => "commands".to_owned(),
            Self::Request(account) => format!("request {account}"),
            Self::Welcome => "welcome".to_owned(),
            Self::Own(name, _) => format!("own {name}"),
        }
    }

    fn entity(&self) -> Option<EntityId> {
        match self {
            Self::Reply(entity, _) | Self::Question(entity, _) | Self::Task(entity, _) | Self::Working(entity) => {
                Some(*entity)
            }
            _ => None,
        }
    }

    fn query(&self) -> Option<Query> {
        match self {
            Self::Reply(_, key) => Some(Query::Key(MESSAGES, key.clone())),
            Self::Question(_, key) => Some(Query::Key(INTERACTIONS, key.clone())),
            Self::Working(_) => Some(Query::Key(ACTIVITY, ONLY.into())),
            _ => None,
        }
    }
}

/// Something that a chat has yet to be shown.
pub struct Post {
    /// What it is, as it stands now.
    pub content: Posted,
    key: String,
    version: i64,
}

impl Post {
    /// The same each time that this post is read, until it changes.
    pub fn id(&self) -> String {
        format!("{} {}", self.key, self.version)
    }
}

/// What a post is about.
#[expect(clippy::large_enum_variant, reason = "posts are read a few at a time and matched on")]
pub enum Posted {
    /// A reply. While it streams, its segments are those so far, and its post changes only when it ends.
    Reply {
        /// Its conversation.
        address: Address,
        /// That conversation's incarnation.
        anchor: Anchor,
        /// The person whose it is, or `None` for a room's.
        person: Option<String>,
        /// Its key.
        key: String,
        /// The reply.
        row: MessageRow,
    },
    /// A question has closed, or is to be shown on its own.
    Question {
        /// Its conversation.
        address: Address,
        /// That conversation's incarnation.
        anchor: Anchor,
        /// Its key.
        key: String,
        /// The question.
        row: InteractionRow,
    },
    /// The task with this id may have changed.
    Task(Anchor, String),
    /// A wake is running. The post does not change when it ends.
    Working,
    /// The chat's commands may have changed.
    Commands,
    /// The pairing request of the account with this id was made or decided.
    Request(String),
    /// The owner has let someone here in.
    Welcome,
    /// One of the connector's own.
    Own(Value),
    /// What it pointed at is gone.
    Nothing,
}

/// Says which of a platform's chats have new posts, whichever process left them.
pub struct Doorbell {
    prefix: String,
    rung: Mutex<HashSet<String>>,
    /// Whether the store must be asked, because notices were not heard.
    deaf: Mutex<bool>,
    bell: Notify,
}

#[derive(Default)]
pub(super) struct Outbox {
    last_stamp: AtomicI64,
    doorbells: Mutex<Vec<Weak<Doorbell>>>,
}

impl Outbox {
    pub(super) fn resync(&self) {
        for doorbell in self.doorbells.lock().iter().filter_map(Weak::upgrade) {
            *doorbell.deaf.lock() = true;
            doorbell.bell.notify_one();
        }
    }

    pub(super) fn ring(&self, key: &str) {
        let (chat, _) = key.split_once('\n').unwrap_or_default();
        self.doorbells.lock().retain(|doorbell| {
            let Some(doorbell) = doorbell.upgrade() else { return false };
            if chat.starts_with(&doorbell.prefix) {
                doorbell.rung.lock().insert(chat.to_owned());
                doorbell.bell.notify_one();
            }
            true
        });
    }
}

impl Runtime {
    pub(crate) fn post(&self, chat: &Chat, subject: Subject) -> Result<Write, Error> {
        let (now, last) = (self.now().as_microsecond(), &self.0.surfaces.outbox.last_stamp);
        last.fetch_max(now, Ordering::SeqCst);
        let (key, entity) = (format!("{chat}\n{}", subject.name()), subject.entity());
        let record = POSTS.put(key, &Stamped { at: last.fetch_add(1, Ordering::SeqCst), subject })?;
        let (tag, expires) = (Some(chat.to_string()), Some(self.millis() + POST_LIFE));
        Ok(Write::PutRecord(PutRecord { tag, expires, entity, ..record }))
    }

    /// Tells a chat of a reply that no wake of its conversation wrote.
    pub(crate) fn post_reply(&self, chat: &Chat, entity: EntityId, key: &str) -> Result<Write, Error> {
        self.post(chat, Subject::Reply(entity, key.to_owned()))
    }
}

impl Bridge {
    /// Starts listening for posts. Its first ring is for every chat that is behind.
    pub fn doorbell(&self) -> Arc<Doorbell> {
        let doorbell =
            Arc::new(Doorbell { prefix: self.key(""), rung: Mutex::default(), deaf: true.into(), bell: Notify::new() });
        self.runtime.0.surfaces.outbox.doorbells.lock().push(Arc::downgrade(&doorbell));
        doorbell
    }

    /// The chats whose posts have changed since the last call, as soon as there are some.
    ///
    /// Dropping the future can lose a ring.
    pub async fn rung(&self, doorbell: &Doorbell) -> Result<Vec<Chat>, Error> {
        loop {
            if std::mem::take(&mut *doorbell.deaf.lock()) {
                let all = self.runtime.store().records(POSTS.name, RecordFilter::default()).await;
                for record in all.inspect_err(|_| *doorbell.deaf.lock() = true)? {
                    self.runtime.0.surfaces.outbox.ring(&record.key);
                }
            }
            let chats: Vec<Chat> = doorbell.rung.lock().drain().filter_map(|chat| chat.parse().ok()).collect();
            if !chats.is_empty() {
                return Ok(chats);
            }
            doorbell.bell.notified().await;
        }
    }

    /// A chat's posts, in the order in which to show them.
    pub async fn posts(&self, chat: &Chat) -> Result<Vec<Post>, Error> {
        let mut stored = POSTS.tagged(self.runtime.store(), &chat.to_string()).await?;
        stored.sort_by_key(|post| post.value.at);
        let mut queries: HashMap<EntityId, Vec<Query>> = HashMap::new();
        for Stamped { subject, .. } in stored.iter().map(|post| &post.value) {
            if let Some((entity, query)) = subject.entity().zip(subject.query()) {
                queries.entry(entity).or_insert_with(|| vec![Query::All(DELTAS)]).push(query);
            }
        }
        let mut snapshots: HashMap<EntityId, Snapshot> = HashMap::new();
        for (entity, queries) in queries {
            match self.runtime.store().read(entity, queries).await.map_err(Error::from) {
                Err(error) if error.erased() => {}
                snapshot => drop(snapshots.insert(entity, snapshot?)),
            }
        }
        let mut places: HashMap<EntityId, usize> = HashMap::new();
        let mut found: Vec<(Stored<Stamped>, Option<&Row>)> = Vec::new();
        for post in stored {
            let subject = &post.value.subject;
            let row = subject.entity().filter(|_| subject.query().is_some()).and_then(|entity| {
                let place = places.entry(entity).or_default();
                *place += 1;
                snapshots.get(&entity)?.found.get(*place)?.rows.first()
            });
            found.push((post, row));
        }
        put_replies_in_order(&mut found);
        let resolve = |(Stored { key, version, value }, row): (Stored<Stamped>, Option<&Row>)| {
            let snapshot = value.subject.entity().and_then(|entity| snapshots.get(&entity));
            Ok(Post { content: resolve(value.subject, snapshot.zip(row))?, key, version })
        };
        found.into_iter().map(resolve).collect()
    }
}

/// A conversation's replies keep the order of its log, whatever the clocks of the processes that wrote them.
fn put_replies_in_order(posts: &mut Vec<(Stored<Stamped>, Option<&Row>)>) {
    let mut replies: HashMap<EntityId, Vec<usize>> = HashMap::new();
    for (index, (post, _)) in posts.iter().enumerate() {
        if let Subject::Reply(entity, _) = post.value.subject {
            replies.entry(entity).or_default().push(index);
        }
    }
    for mut indices in replies.into_values() {
        let stamps: Vec<i64> = indices.iter().map(|index| posts[*index].0.value.at).collect();
        indices.sort_by_key(|index| posts[*index].1.map(|row| row.order));
        indices.into_iter().zip(stamps).for_each(|(index, at)| posts[index].0.value.at = at);
    }
    posts.sort_by_key(|(post, _)| post.value.at);
}

fn resolve(subject: Subject, found: Option<(&Snapshot, &Row)>) -> Result<Posted, Error> {
    Ok(match (subject, found) {
        (Subject::Reply(entity, key), Some((snapshot, stored))) => {
            let mut row: MessageRow = decode(stored)?;
            for delta in snapshot.found[0].rows.iter().filter(|_| row.status == MessageStatus::Streaming) {
                let delta: MessageDelta = decode(delta)?;
                if delta.message == key {
                    apply_pieces(&mut row.segments, delta.pieces);
                }
            }
            let person = Some(snapshot.entity.owner.clone()).filter(|owner| owner != ROOMS);
            Posted::Reply { address: Address::of(&snapshot.entity), anchor: Anchor(entity), person, key, row }
        }
        (Subject::Question(entity, key), Some((snapshot, stored))) => Posted::Question {
            address: Address::of(&snapshot.entity),
            anchor: Anchor(entity),
            key,
            row: decode(stored)?,
        },
        (Subject::Working(_), Some(_)) => Posted::Working,
        (Subject::Reply(..) | Subject::Question(..) | Subject::Working(_), None) => Posted::Nothing,
        (Subject::Task(entity, id), _) => Posted::Task(Anchor(entity), id),
        (Subject::Commands, _) => Posted::Commands,
        (Subject::Request(account), _) => Posted::Request(account),
        (Subject::Welcome, _) => Posted::Welcome,
        (Subject::Own(_, value), _) => Posted::Own(value),
    })
}

impl Changes {
    /// Takes a post out of the outbox. The changes lose a race if it has changed since it was read.
    pub fn settle(&mut self, post: &Post) {
        self.checks.push(POSTS.check(&post.key, Some(post.version)));
        self.writes.push(POSTS.delete(&post.key));
    }

    /// Has a chat show a question on its own, or show it again as it now stands.
    pub fn post_question(&mut self, chat: &Chat, Anchor(entity): Anchor, key: &str) -> Result<(), Error> {
        self.writes.push(self.bridge.runtime.post(chat, Subject::Question(entity, key.to_owned()))?);
        Ok(())
    }

    /// Has a chat's command menu looked at again.
    pub fn post_commands(&mut self, chat: &Chat) -> Result<(), Error> {
        self.writes.push(self.bridge.runtime.post(chat, Subject::Commands)?);
        Ok(())
    }
}
