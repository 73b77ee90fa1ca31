//! The store on PostgreSQL, which any number of processes can share.
//!
//! - Each process is a *node* with one writer. A batch of commits costs it two round trips: one locks and reads what
//!   the batch touches, and the other writes the result, sends one notification and commits.
//! - The writer's transactions are the node's heartbeat. A node that stops writing is dead, and the others take over its
//!   leases. If it was only frozen, the leases' epochs keep it from committing.
//! - Notifications only save time. After a gap in them the listener hears [`Missed`](crate::Notice::Missed), and reads afresh.

mod batch;
mod connect;
mod flush;
mod notices;
mod queries;
mod readers;
mod sql;
mod transfer;
mod writer;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use deadpool_postgres::Pool;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::connect::Connector;
pub use self::readers::waiting_out_outages;
use self::sql::{Statement, alive, values};
use self::writer::{Job, Writer};
use crate::transfer::{Chunk, Loading};
use crate::{
    Aged, Collection, Commit, Entity, EntityFilter, EntityId, Error, Listener, LogPage, Millis, Query, Record,
    RecordFilter, Row, Snapshot, Store,
};

/// A holder that cannot renew in this long gives up, well before another node may take its place.
const HOLD_PATIENCE: Duration = Duration::from_secs(2);

/// Shorter than the 30 seconds after which a proxy may give up without a word.
const CALLER_PATIENCE: Duration = Duration::from_secs(25);

/// A store in the `antiphon` schema of a PostgreSQL database.
pub struct Postgres {
    node: i64,
    connector: Connector,
    readers: Pool,
    writer: Writer,
    listener: Arc<OnceLock<Listener>>,
    _tasks: JoinSet<()>,
}

impl Postgres {
    /// Connects to `postgres://…`, creating or migrating the schema as needed.
    ///
    /// A server on another machine must prove itself with TLS, unless the URL has `sslmode=disable`.
    pub async fn open(url: &str) -> Result<Self, Error> {
        let connector = Connector::new(url)?;
        let node = connector.join().await?;
        let (listener, mut tasks) = (Arc::new(OnceLock::new()), JoinSet::new());
        let writer = Writer::start(&mut tasks, connector.clone(), node, listener.clone());
        notices::follow(&mut tasks, connector.clone(), node, listener.clone()).await?;
        Ok(Self { node, readers: connector.pool()?, connector, writer, listener, _tasks: tasks })
    }

    async fn run(&self, statement: Statement) -> Result<Vec<tokio_postgres::Row>, Error> {
        Ok(readers::run(&self.readers, vec![statement]).await?.pop().unwrap_or_default())
    }
}

#[async_trait]
impl Store for Postgres {
    fn listen(&self, listener: Listener) {
        self.listener.get_or_init(|| listener);
    }

    async fn commit(&self, commit: Commit) -> Result<(), Error> {
        // A wake has to know what became of its commit, however long that takes.
        let patience = if commit.lease.is_some() { Duration::MAX } else { CALLER_PATIENCE };
        tokio::time::timeout(patience, self.writer.run(Job::Commit(commit))).await.map_err(|_| Error::Unanswered)?
    }

    async fn take_over(&self) -> Result<(), Error> {
        self.writer.run(Job::TakeOver).await
    }

    async fn hold(&self, name: &str) -> Result<bool, Error> {
        let sql = concat!(
            "insert into holds values ($1, $2) on conflict (name) do update set node = $2
             where holds.node = $2 or holds.node not in (",
            alive!(),
            ") returning $2 in (",
            alive!(),
            ")"
        );
        let held = tokio::time::timeout(HOLD_PATIENCE, self.run(Statement::new(sql, values![name, self.node]))).await;
        Ok(held.map_err(Error::backend)??.first().is_some_and(|row| row.get(0)))
    }

    fn process(&self) -> i64 {
        self.node
    }

    async fn is_live_peer(&self, process: i64) -> Result<bool, Error> {
        let sql = concat!(alive!(), " and id = $1");
        Ok(process != self.node && !self.run(Statement::new(sql, values![process])).await?.is_empty())
    }

    async fn peers(&self) -> Result<usize, Error> {
        Ok(self.run(Statement::new(concat!(alive!(), " and id <> $1"), values![self.node])).await?.len())
    }

    async fn mark_moved(&self, to: Option<&str>) -> Result<(), Error> {
        transfer::mark_moved(&self.connector, self.node, to).await
    }

    async fn set_label(&self, label: &str) -> Result<(), Error> {
        self.run(Statement::new("update nodes set label = $2 where id = $1", values![self.node, label])).await.map(drop)
    }

    async fn peer_labels(&self) -> Result<Vec<String>, Error> {
        let sql = concat!("select label from nodes where label is not null and id <> $1 and id in (", alive!(), ")");
        self.run(Statement::new(sql, values![self.node])).await?.iter().map(|found| sql::text(found, "label")).collect()
    }

    async fn close(&self) -> Result<(), Error> {
        self.writer.run(Job::Leave).await
    }

    async fn sweep(&self, now: Millis) -> Result<(), Error> {
        self.run(Statement::new("delete from nodes where seen_at < now() - interval '30 days'", values![])).await?;
        self.run(Statement::new("delete from records where expires < $1", values![now])).await.map(drop)
    }

    async fn entity(&self, kind: &str, name: &str) -> Result<Option<Entity>, Error> {
        self.run(queries::entity_named(kind, name)).await?.first().map(sql::entity).transpose()
    }

    async fn others_have(&self, kind: &str, owner: &str) -> Result<bool, Error> {
        Ok(!self.run(queries::of_another(kind, owner)).await?.is_empty())
    }

    async fn entities(
        &self,
        filter: EntityFilter,
        with: (Collection, &str),
    ) -> Result<Vec<(Entity, Option<Row>)>, Error> {
        let found = self.run(queries::entities(filter, with)).await?;
        found.iter().map(|found| Ok((sql::entity(found)?, sql::joined_row(found)?))).collect()
    }

    async fn aged(&self, after: EntityId, limit: usize) -> Result<Vec<Aged>, Error> {
        let found = self.run(queries::aged(after, limit)).await?;
        found.iter().map(|it| Ok(Aged { entity: sql::entity(it)?, untrimmed_since: it.try_get("since")? })).collect()
    }

    async fn backlog(&self) -> Result<u64, Error> {
        let sql = "select coalesce(sum(queued), 0)::bigint as queued from entities where holder is not null";
        self.run(Statement::new(sql, values![])).await?.first().map_or(Ok(0), |found| sql::number(found, "queued"))
    }

    async fn read(&self, entity: EntityId, asked: Vec<Query>) -> Result<Snapshot, Error> {
        let statements = asked.iter().map(|query| queries::find(entity, query)).chain([queries::entity(entity)]);
        let mut results = readers::run(&self.readers, statements.collect()).await?;
        let entity = sql::entity(results.pop().unwrap_or_default().first().ok_or(Error::Gone)?)?;
        let found = asked.iter().zip(results).map(|(query, rows)| queries::found(query, &rows));
        Ok(Snapshot { entity, found: found.collect::<Result<_, _>>()? })
    }

    async fn log(&self, entity: EntityId, after: u64, limit: usize) -> Result<LogPage, Error> {
        let ends = Statement::new("select floor, tail from entities where id = $1", values![entity]);
        let results = readers::run(&self.readers, vec![ends, queries::log(entity, after, limit)]).await?;
        let ends = results[0].first().ok_or(Error::Gone)?;
        let ends = (sql::number(ends, "floor")?, sql::number(ends, "tail")?);
        LogPage::take(results[1].iter().map(sql::change), after, ends, limit)
    }

    async fn due(&self, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
        queries::located(&self.run(queries::due(limit)).await?)
    }

    async fn tagged(&self, tag: &str, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
        queries::located(&self.run(queries::tagged(tag, limit)).await?)
    }

    async fn record(&self, space: &'static str, key: &str) -> Result<Option<Record>, Error> {
        self.run(queries::record(space, key)).await?.first().map(sql::record).transpose()
    }

    async fn records(&self, space: &'static str, filter: RecordFilter) -> Result<Vec<Record>, Error> {
        self.run(queries::records(space, filter)).await?.iter().rev().map(sql::record).collect()
    }

    async fn dump(&self, sink: mpsc::Sender<Chunk>) -> Result<(), Error> {
        transfer::dump(&self.connector, sink).await
    }

    async fn load(&self, chunks: Loading) -> Result<(), Error> {
        transfer::load(&self.connector, chunks).await
    }
}
