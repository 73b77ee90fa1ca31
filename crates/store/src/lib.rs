//! Antiphon's durable store: one narrow trait, on SQLite and on PostgreSQL.
//!
//! The store keeps *entities* (an event log, current rows and a work queue each) and *records* (everything else). It
//! does not know what any body means. Its invariants:
//!
//! - A [`Commit`] is applied whole or not at all, and is on disk before anyone hears of it.
//! - An entity's sequence comes from its own counter, so its log has one order and nothing is renumbered.
//! - An entity with runnable work always has a lease holder, because the commit that queues the work also claims it.
//!   Recovery is therefore just [`Store::take_over`].

mod commit;
mod engine;
mod error;
mod metrics;
mod postgres;
mod read;
mod sqlite;
pub mod transfer;
mod trim;

use std::sync::Arc;

use async_trait::async_trait;

pub use crate::commit::{Check, Commit, NewEntity, Put, PutRecord, Queue, Slot, Target, Write};
pub use crate::error::Error;
pub use crate::postgres::{Postgres, waiting_out_outages};
pub use crate::read::{
    Change, Entity, EntityFilter, Found, Lease, LogPage, Notice, Operation, Query, Record, RecordFilter, Row, Snapshot,
};
pub use crate::sqlite::Sqlite;
pub use crate::trim::{Aged, Trim, trim};

/// One incarnation of an entity. It is never reused.
pub type EntityId = i64;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// A set of rows within each entity. The caller assigns the numbers, and they are stored.
///
/// Numbers 1 and 2 are for the logged rows that make up most of a log, since those may be found by walking it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Collection(pub u16);

/// Hears of each change once it is on disk, in commit order. It must not block.
pub type Listener = Box<dyn Fn(Notice) + Send + Sync>;

/// A page stops growing once its bodies pass this many bytes, so that no read takes unbounded memory.
pub const PAGE_BYTES: usize = 4 << 20;

/// The longest key, rank or tag. An index entry has to fit in a page.
pub const MAX_KEY_BYTES: usize = 1024;

/// Durable storage for one installation.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Sets the listener. Only the first call counts.
    fn listen(&self, listener: Listener);

    /// Applies a commit and syncs it.
    ///
    /// An entity's commits apply in the order of their first polls. Each goes through even if its future is then dropped.
    async fn commit(&self, commit: Commit) -> Result<(), Error>;

    /// Leases to this process every entity whose holder is dead. Each is announced as [`Notice::Leased`].
    ///
    /// A store that processes share goes on doing so, as others die.
    async fn take_over(&self) -> Result<(), Error>;

    /// Whether this process holds `name`, which it takes if no live process does. A holder asks again every two seconds.
    ///
    /// The default suits a store that only one process can have open.
    async fn hold(&self, _name: &str) -> Result<bool, Error> {
        Ok(true)
    }

    /// Tells this process from the others that have the store open.
    fn process(&self) -> i64 {
        0
    }

    /// Whether this is the [`process`](Self::process) of another that is alive.
    async fn is_live_peer(&self, _process: i64) -> Result<bool, Error> {
        Ok(false)
    }

    /// How many other live processes have the store open.
    async fn peers(&self) -> Result<usize, Error> {
        Ok(0)
    }

    /// Keeps every other process from writing or joining, since the data is going to this place. `None` undoes that.
    async fn mark_moved(&self, _to: Option<&str>) -> Result<(), Error> {
        Ok(())
    }

    /// Says something of this process to the others, for as long as it lives.
    async fn set_label(&self, _label: &str) -> Result<(), Error> {
        Ok(())
    }

    /// The labels of the other live processes that have set one.
    async fn peer_labels(&self) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    /// Lets other processes take over this one's work at once. It may commit nothing afterwards.
    async fn close(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Erases the records that expired before `now`, and any copy that the store still has of a deleted one.
    async fn sweep(&self, now: Millis) -> Result<(), Error>;

    /// The entity with this type and name.
    async fn entity(&self, kind: &str, name: &str) -> Result<Option<Entity>, Error>;

    /// Whether anyone but `owner` has an entity of this type.
    async fn others_have(&self, kind: &str, owner: &str) -> Result<bool, Error>;

    /// Entities, the most recently changed first, each with its row `with` if it has one.
    async fn entities(
        &self,
        filter: EntityFilter,
        with: (Collection, &str),
    ) -> Result<Vec<(Entity, Option<Row>)>, Error>;

    /// At most `limit` entities whose ids are above `after`, by id.
    async fn aged(&self, after: EntityId, limit: usize) -> Result<Vec<Aged>, Error>;

    /// How many rows are in the queues of the entities that some process holds, running ones included.
    async fn backlog(&self) -> Result<u64, Error>;

    /// Answers the queries from one moment of the entity.
    async fn read(&self, entity: EntityId, queries: Vec<Query>) -> Result<Snapshot, Error>;

    /// At most `limit` logged changes after the sequence `after`.
    async fn log(&self, entity: EntityId, after: u64, limit: usize) -> Result<LogPage, Error>;

    /// The rows of any entity that have a due time, soonest first.
    async fn due(&self, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error>;

    /// The rows of any entity that carry this tag, newest first.
    async fn tagged(&self, tag: &str, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error>;

    /// One record.
    async fn record(&self, space: &'static str, key: &str) -> Result<Option<Record>, Error>;

    /// The records of a space, in key order.
    async fn records(&self, space: &'static str, filter: RecordFilter) -> Result<Vec<Record>, Error>;

    /// Sends everything that the store holds at one moment.
    async fn dump(&self, sink: tokio::sync::mpsc::Sender<transfer::Chunk>) -> Result<(), Error>;

    /// Fills an empty store from a dump, whole or not at all.
    async fn load(&self, chunks: transfer::Loading) -> Result<(), Error>;
}

impl<S: Store> From<S> for Box<dyn Store> {
    fn from(store: S) -> Self {
        Box::new(store)
    }
}
