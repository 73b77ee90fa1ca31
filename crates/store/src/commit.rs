//! What can be asked of the store in one transaction. It is plain data, so that many can share one sync.

use std::sync::Arc;

use crate::{Collection, EntityId, Millis};

/// Preconditions and writes that are applied together.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// The one entity whose rows it touches.
    pub target: Target,
    /// The caller's clock.
    pub now: Millis,
    /// The epoch of the lease under which a wake writes.
    pub lease: Option<u64>,
    /// What must hold beforehand.
    pub checks: Vec<Check>,
    /// What to change, in order.
    pub writes: Vec<Write>,
    /// What then happens to the entity's work queue.
    pub queue: Queue,
}

impl Commit {
    /// The size of the bodies that it writes.
    pub(crate) fn bytes(&self) -> usize {
        let size = |write: &Write| match write {
            Write::Put(put) => put.body.len(),
            Write::PutRecord(record) => record.body.len(),
            _ => 0,
        };
        self.writes.iter().map(size).sum()
    }
}

/// The entity of a commit.
#[derive(Clone, Debug, Default)]
pub enum Target {
    /// None: the commit touches only records.
    #[default]
    Records,
    /// An existing one.
    Entity(EntityId),
    /// A new one.
    Create(NewEntity),
}

/// What never changes about an entity.
#[derive(Clone, Debug)]
pub struct NewEntity {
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
}

/// A precondition.
#[derive(Clone, Debug)]
pub enum Check {
    /// The row has this version, or with `None` does not exist.
    Row(Collection, String, Option<u64>),
    /// The row is in the queue and has not been taken.
    Waiting(Collection, String),
    /// The queue has fewer rows than this.
    QueueBelow(usize),
    /// Nothing is running or queued, and the log ends at this sequence.
    IdleAt(u64),
    /// The record has this version, or with `None` does not exist.
    Record(&'static str, String, Option<i64>),
}

/// A change.
#[derive(Clone, Debug)]
pub enum Write {
    /// Inserts or replaces a row.
    Put(Put),
    /// Removes a row if it exists. The removal is logged if the row was.
    Delete(Collection, String),
    /// Removes a row that was written once, along with its log entry, and logs nothing.
    Forget(Collection, String),
    /// Asks the running wake, if there is one, to stop.
    Interrupt,
    /// One step of a [`trim`](crate::trim()).
    Trim(crate::Trim),
    /// Erases the entity with its log, its rows and the records tied to it.
    Erase,
    /// Inserts or replaces a record.
    PutRecord(PutRecord),
    /// Ties a record to the commit's entity and ends its expiry, without sending its body again.
    AdoptRecord(&'static str, String),
    /// Removes a record if it exists.
    DeleteRecord(&'static str, String),
}

impl Write {
    /// The space and key of the record that it changes.
    pub(crate) fn record(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::PutRecord(PutRecord { space, key, .. })
            | Self::DeleteRecord(space, key)
            | Self::AdoptRecord(space, key) => Some((space, key)),
            _ => None,
        }
    }

    /// The length of the longest text that it puts in an index.
    pub(crate) fn longest_key(&self) -> usize {
        let longest = |longest: usize, text: &String| longest.max(text.len());
        match self {
            Self::Put(put) => {
                put.tags.iter().chain(put.slot.as_ref().map(|slot| &slot.rank)).fold(put.key.len(), longest)
            }
            Self::PutRecord(record) => record.tag.iter().fold(record.key.len(), longest),
            _ => 0,
        }
    }
}

/// A row to write. Its slot, due time and tags replace those of the row before.
#[derive(Clone, Debug)]
pub struct Put {
    /// Where it goes.
    pub collection: Collection,
    /// Its key there.
    pub key: String,
    /// Its content.
    pub body: Arc<str>,
    /// Whether the change goes in the event log. A collection's rows must all agree on this.
    pub logged: bool,
    /// Its place in the entity's work queue.
    pub slot: Option<Slot>,
    /// When [`Store::due`](crate::Store::due) should offer it.
    pub due: Option<Millis>,
    /// The names under which [`Store::tagged`](crate::Store::tagged) finds it.
    pub tags: Vec<String>,
    /// Whether an existing row moves to the end of its collection.
    pub move_to_end: bool,
    /// Whether an existing row is left as it is.
    pub only_if_absent: bool,
}

impl Put {
    /// A row with no slot, due time or tags.
    pub fn new(collection: Collection, key: impl Into<String>, body: impl Into<Arc<str>>, logged: bool) -> Self {
        Self {
            collection,
            key: key.into(),
            body: body.into(),
            logged,
            slot: None,
            due: None,
            tags: Vec::new(),
            move_to_end: false,
            only_if_absent: false,
        }
    }
}

/// A place in a work queue. Rows are taken by rank, and then in the order that they were inserted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Compared as bytes.
    pub rank: String,
    /// Whether the row is passed over.
    pub held: bool,
}

/// A record to write.
#[derive(Clone, Debug, Default)]
pub struct PutRecord {
    /// What sort of record it is.
    pub space: &'static str,
    /// Its key there.
    pub key: String,
    /// Its content.
    pub body: Vec<u8>,
    /// A name to filter by, such as whose it is.
    pub tag: Option<String>,
    /// When [`Store::sweep`](crate::Store::sweep) may erase it.
    pub expires: Option<Millis>,
    /// The entity with which it is erased.
    pub entity: Option<EntityId>,
}

/// What a commit does to its entity's work queue. A taken row is announced as a [`Lease`](crate::Lease).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Queue {
    /// Nothing.
    #[default]
    Leave,
    /// Takes the first row, if nobody holds the entity.
    Claim,
    /// Notes that the running work made progress, so earlier crashes no longer count against it.
    Progress,
    /// Ends the running work and keeps the lease. The writes must take its row out of the queue.
    Finish,
    /// The same, and then takes the next row or gives up the lease.
    Next,
}
