//! What comes out of the store.

use std::sync::Arc;

use crate::{Collection, EntityId, Error, Millis, PAGE_BYTES};

/// An entity as it stood when it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entity {
    /// Its incarnation.
    pub id: EntityId,
    /// Its type.
    pub kind: String,
    /// Its name within the type.
    pub name: String,
    /// Whose it is.
    pub owner: String,
    /// The address of the entity that spawned it.
    pub parent: Option<String>,
    /// How many ancestors it has.
    pub depth: usize,
    /// When it was created.
    pub created_at: Millis,
    /// When its log last grew, to within a second.
    pub updated_at: Millis,
    /// The sequence of its last logged change.
    pub tail: u64,
    /// Whether some process holds its lease.
    pub busy: bool,
}

impl Entity {
    /// `type/name`.
    pub fn address(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }
}

/// Which entities to list.
#[derive(Clone, Debug, Default)]
pub struct EntityFilter {
    /// Only this owner's.
    pub owner: String,
    /// Only the children of this address, or with `None` only entities without a parent.
    pub parent: Option<String>,
    /// Only those that sort after this `(updated_at, id)`.
    pub before: Option<(Millis, EntityId)>,
    /// At most this many.
    pub limit: usize,
}

/// A current row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Where it is.
    pub collection: Collection,
    /// Its key there.
    pub key: String,
    /// Its place among all rows of its entity.
    pub order: u64,
    /// Grows with each write.
    pub version: u64,
    /// When it is due.
    pub due: Option<Millis>,
    /// Its content.
    pub body: Arc<str>,
}

/// A question about one entity's rows.
#[derive(Clone, Debug)]
pub enum Query {
    /// One row.
    Key(Collection, String),
    /// The newest rows whose order is below `before`, oldest first.
    Page {
        /// Of which collection.
        collection: Collection,
        /// The order to stay below.
        before: Option<u64>,
        /// At most this many, and fewer past [`PAGE_BYTES`].
        limit: usize,
    },
    /// Every row of a collection, oldest first.
    All(Collection),
    /// At most this many rows from the front of the queue, held ones included.
    QueueFront(usize),
    /// The row with the last rank in the queue.
    QueueBack,
}

impl Query {
    /// The most rows, and the bytes past which no more are added.
    pub(crate) fn bounds(&self) -> (usize, usize) {
        match self {
            Self::Page { limit, .. } | Self::QueueFront(limit) => (*limit, PAGE_BYTES),
            Self::Key(..) | Self::QueueBack => (1, PAGE_BYTES),
            Self::All(_) => (usize::MAX, usize::MAX),
        }
    }
}

/// Takes items until either bound is reached, and says whether any were left.
pub(crate) fn take_page<T>(
    items: impl Iterator<Item = Result<T, Error>>,
    limit: usize,
    max_bytes: usize,
    size: impl Fn(&T) -> usize,
) -> Result<(Vec<T>, bool), Error> {
    let (mut taken, mut bytes) = (Vec::new(), 0);
    for item in items {
        if taken.len() >= limit || bytes >= max_bytes {
            return Ok((taken, true));
        }
        let item = item?;
        bytes += size(&item);
        taken.push(item);
    }
    Ok((taken, false))
}

/// The answer to one [`Query`].
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The rows.
    pub rows: Vec<Row>,
    /// Whether a limit left some out.
    pub more: bool,
}

/// Answers from one moment.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The entity at that moment.
    pub entity: Entity,
    /// One answer for each query.
    pub found: Vec<Found>,
}

/// What happened to a row. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It is new.
    Insert = 0,
    /// It was replaced.
    Update = 1,
    /// It was removed.
    Delete = 2,
}

impl Operation {
    pub(crate) fn stored_as(number: u8) -> Result<Self, Error> {
        let known = [Self::Insert, Self::Update, Self::Delete].into_iter().find(|known| *known as u8 == number);
        known.ok_or_else(|| Error::backend("a log entry has an unknown operation"))
    }
}

/// An entry of an event log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Its place in the log. Sequences grow, with gaps.
    pub seq: u64,
    /// The row's collection.
    pub collection: Collection,
    /// The row's key.
    pub key: String,
    /// What happened.
    pub operation: Operation,
    /// The row's order.
    pub order: u64,
    /// The row's content, or for a removal its last.
    pub body: Arc<str>,
    /// When it was written.
    pub at: Millis,
}

/// A stretch of an event log.
#[derive(Clone, Debug)]
pub struct LogPage {
    /// The entries.
    pub changes: Vec<Change>,
    /// The sequence to read on from.
    pub next: u64,
    /// The sequence of the log's end.
    pub tail: u64,
    /// The sequence up to which the log has been [trimmed](crate::trim()).
    pub floor: u64,
}

impl LogPage {
    /// The first page of the entries that follow `after`.
    pub(crate) fn take(
        entries: impl Iterator<Item = Result<Change, Error>>,
        after: u64,
        (floor, tail): (u64, u64),
        limit: usize,
    ) -> Result<Self, Error> {
        let (changes, more) = take_page(entries, limit, PAGE_BYTES, |change| change.body.len())?;
        let next = if more { changes.last().map_or(after, |last| last.seq) } else { tail };
        Ok(Self { changes, next, tail, floor })
    }
}

/// The right to run an entity's work and commit its effects.
#[derive(Clone, Debug)]
pub struct Lease {
    /// The entity.
    pub entity: Arc<Entity>,
    /// The fence: each commit under this lease carries it.
    pub epoch: u64,
    /// Counts the rows that this entity has taken. It is the same when a crash makes the work run again.
    pub turn: u64,
    /// The row to work on. `None` means that the last holder died between two rows.
    pub work: Option<Row>,
    /// How many holders died on this work since it last made progress. Above 0, there may be things to tidy.
    pub crashes: u32,
    /// Whether the work has been asked to stop.
    pub interrupted: bool,
}

/// A stored value that belongs to no entity's log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its key in its space.
    pub key: String,
    /// Differs after each write.
    pub version: i64,
    /// When it may be erased.
    pub expires: Option<Millis>,
    /// Its content.
    pub body: Vec<u8>,
}

/// Which records to list.
#[derive(Clone, Debug, Default)]
pub struct RecordFilter {
    /// Only those with this tag.
    pub tag: Option<String>,
    /// Only this many, from the end of the key order.
    pub last: Option<usize>,
}

/// Something that is now on disk.
#[derive(Clone, Debug)]
pub enum Notice {
    /// An entity was created.
    Created(Arc<Entity>),
    /// An entity's log grew from the sequence `after` to its `tail`.
    ///
    /// When another process wrote it, `after` is the tail and the entries have to be read.
    Appended {
        /// The entity after the commit.
        entity: Arc<Entity>,
        /// Its tail before the commit.
        after: u64,
        /// The new entries.
        changes: Vec<Change>,
    },
    /// An entity was erased.
    Erased(Arc<Entity>),
    /// This process now holds an entity, and must run its work.
    Leased(Lease),
    /// The work of this turn of this entity was asked to stop.
    Interrupted(EntityId, u64),
    /// A row with this due time was written.
    Due(Millis),
    /// A row with this tag was written or removed.
    Tagged(String),
    /// A record was written or removed.
    Record(&'static str, String),
    /// Notices from other processes may have been lost, so nothing that was read before can be trusted.
    Missed,
}
