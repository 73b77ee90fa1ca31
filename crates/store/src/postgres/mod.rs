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
use self::sql::{Statement, alive, values};
use self::writer::{Job, Writer};
use crate::transfer::{Chunk, Loading};
use crate::{
    Collection, Commit, Entity, EntityFilter, EntityId, Error, Listener, LogPage, Millis, Query, Record, RecordFilter,
    Row, Snapshot, Store,
};

/// A holder that cannot renew in this long gives up, well before another node may take its place.
const HOLD_PATIENCE: Duration = Duration::from_secs(2);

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
        Ok(sql::pooled(&self.readers, vec![statement]).await?.pop().unwrap_or_default())
    }
}

#[async_trait]
impl Store for Postgres {
    fn listen(&self, listener: Listener) {
        self.listener.get_or_init(|| listener);
    }

    async fn commit(&self, commit: Commit) -> Result<(), Error> {
        self.writer.run(Job::Commit(commit)).await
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

    async fn peers(&self) -> Result<usize, Error> {
        Ok(self.run(Statement::new(concat!(alive!(), " and id <> $1"), values![self.node])).await?.len())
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

    async fn entities(
        &self,
        filter: EntityFilter,
        with: (Collection, &str),
    ) -> Result<Vec<(Entity, Option<Row>)>, Error> {
        let found = self.run(queries::entities(filter, with)).await?;
        found.iter().map(|found| Ok((sql::entity(found)?, sql::joined_row(found)?))).collect()
    }

    async fn read(&self, entity: EntityId, asked: Vec<Query>) -> Result<Snapshot, Error> {
        let statements = asked.iter().map(|query| queries::find(entity, query)).chain([queries::entity(entity)]);
        let mut results = sql::pooled(&self.readers, statements.collect()).await?;
        let entity = sql::entity(results.pop().unwrap_or_default().first().ok_or(Error::Gone)?)?;
        let found = asked.iter().zip(results).map(|(query, rows)| queries::found(query, &rows));
        Ok(Snapshot { entity, found: found.collect::<Result<_, _>>()? })
    }

    async fn log(&self, entity: EntityId, after: u64, limit: usize) -> Result<LogPage, Error> {
        let results =
            sql::pooled(&self.readers, vec![queries::entity(entity), queries::log(entity, after, limit)]).await?;
        let tail = sql::entity(results[0].first().ok_or(Error::Gone)?)?.tail;
        LogPage::take(results[1].iter().map(sql::change), after, tail, limit)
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
