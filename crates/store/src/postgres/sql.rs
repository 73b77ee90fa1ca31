//! Statements as values, so that many can be sent in one round trip, and the reading of their results.

use std::sync::Arc;

use deadpool_postgres::ClientWrapper;
use futures_util::future::join_all;
use tokio_postgres::Row as Found;
use tokio_postgres::types::ToSql;

use crate::engine::State;
use crate::{Change, Collection, Entity, Error, Operation, Record, Row};

/// Selects the ids of the live nodes.
macro_rules! alive {
    () => {
        "select id from nodes where seen_at > clock_timestamp() - interval '6 seconds'"
    };
}
pub(super) use alive;

/// What [`entity`] reads, from `entities e`.
macro_rules! entity_columns {
    () => {
        "e.id, e.kind, e.name, e.owner, e.parent, e.depth, e.created_at, e.updated_at, e.tail, e.holder is not null as busy"
    };
}
pub(super) use entity_columns;

/// What [`state`] reads besides.
macro_rules! counter_columns {
    () => {
        ", e.seq, e.queued, e.epoch, e.turn, e.work_collection, e.work_key, e.crashes, e.interrupted"
    };
}
pub(super) use counter_columns;

/// What [`row`] reads, from `whole_rows r`.
macro_rules! row_columns {
    () => {
        "r.collection, r.key, r.ord, r.version, r.due, r.body"
    };
}
pub(super) use row_columns;

/// The values of a statement.
macro_rules! values {
    ($($value:expr),* $(,)?) => {
        vec![$(Box::new($crate::postgres::sql::Bind::bind($value)) as $crate::postgres::sql::Value),*]
    };
}
pub(super) use values;

/// One array for each listed expression over the items, for a statement to `unnest`.
macro_rules! columns {
    ($items:expr, |$item:pat_param| [$($value:expr),* $(,)?]) => {
        vec![$({
            #[allow(unused_variables, reason = "each column uses only a part of the item")]
            let column: Vec<_> = $items.iter().map(|$item| $crate::postgres::sql::Bind::bind($value)).collect();
            Box::new(column) as $crate::postgres::sql::Value
        }),*]
    };
}
pub(super) use columns;

pub(super) type Value = Box<dyn ToSql + Send + Sync>;

/// How one of our values is sent: every number as a `bigint`, and all text as `bytea`.
pub(super) trait Bind {
    type Sent: ToSql + Send + Sync + 'static;
    fn bind(self) -> Self::Sent;
}

macro_rules! bind {
    ($($ours:ty => $sent:ty = |$value:ident| $convert:expr;)*) => {$(
        impl Bind for $ours {
            type Sent = $sent;
            fn bind(self) -> $sent {
                let $value = self;
                $convert
            }
        }
    )*};
}
bind! {
    i64 => i64 = |number| number;
    u64 => i64 = |number| number.try_into().unwrap_or(i64::MAX);
    usize => i64 = |number| number.try_into().unwrap_or(i64::MAX);
    u32 => i64 = |number| number.into();
    Collection => i64 = |collection| collection.0.into();
    bool => bool = |flag| flag;
    &str => Vec<u8> = |text| text.into();
    &String => Vec<u8> = |text| text.as_str().into();
    Vec<u8> => Vec<u8> = |bytes| bytes;
}

impl<T: Bind> Bind for Option<T> {
    type Sent = Option<T::Sent>;
    fn bind(self) -> Self::Sent {
        self.map(T::bind)
    }
}

pub(super) struct Statement {
    sql: &'static str,
    values: Vec<Value>,
}

impl Statement {
    pub(super) fn new(sql: &'static str, values: Vec<Value>) -> Self {
        Self { sql, values }
    }
}

/// Sends all the statements before it waits for any, so that dropping the future cannot leave a transaction half sent.
pub(super) async fn pipeline(
    client: &ClientWrapper,
    statements: impl AsRef<[Statement]>,
) -> Result<Vec<Vec<Found>>, Error> {
    let statements = statements.as_ref();
    let mut prepared = Vec::with_capacity(statements.len());
    for statement in statements {
        prepared.push(client.prepare_cached(statement.sql).await?);
    }
    let sent = statements.iter().zip(&prepared).map(async |(statement, prepared)| {
        let values: Vec<&(dyn ToSql + Sync)> = statement.values.iter().map(|value| &**value as _).collect();
        client.query(prepared, &values).await
    });
    let sent: Vec<_> = sent.collect();
    Ok(tokio::task::coop::unconstrained(join_all(sent)).await.into_iter().collect::<Result<_, _>>()?)
}

/// The driver's own text says only what sort of error it is, and keeps the cause in its source.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        // A server's detail can quote stored values.
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::backend(describe(&error))
    }
}

pub(super) fn optional_text(found: &Found, column: &str) -> Result<Option<String>, Error> {
    found.try_get::<_, Option<Vec<u8>>>(column)?.map(String::from_utf8).transpose().map_err(Error::backend)
}

pub(super) fn text(found: &Found, column: &str) -> Result<String, Error> {
    optional_text(found, column)?.ok_or_else(|| Error::backend(format!("a stored {column} is missing")))
}

pub(super) fn number<T: TryFrom<i64>>(found: &Found, column: &str) -> Result<T, Error> {
    found
        .try_get::<_, i64>(column)?
        .try_into()
        .map_err(|_| Error::backend(format!("a stored {column} is out of range")))
}

pub(super) fn entity(found: &Found) -> Result<Entity, Error> {
    Ok(Entity {
        id: number(found, "id")?,
        kind: text(found, "kind")?,
        name: text(found, "name")?,
        owner: text(found, "owner")?,
        parent: optional_text(found, "parent")?,
        depth: number(found, "depth")?,
        created_at: number(found, "created_at")?,
        updated_at: number(found, "updated_at")?,
        tail: number(found, "tail")?,
        busy: found.try_get("busy")?,
    })
}

pub(super) fn state(found: &Found) -> Result<State, Error> {
    let work =
        optional_text(found, "work_key")?.map(|key| number(found, "work_collection").map(|it| (Collection(it), key)));
    Ok(State {
        entity: entity(found)?,
        seq: number(found, "seq")?,
        queued: number(found, "queued")?,
        epoch: number(found, "epoch")?,
        turn: number(found, "turn")?,
        work: work.transpose()?,
        crashes: number(found, "crashes")?,
        interrupted: found.try_get("interrupted")?,
    })
}

pub(super) fn row(found: &Found) -> Result<Row, Error> {
    Ok(Row {
        collection: Collection(number(found, "collection")?),
        key: text(found, "key")?,
        order: number(found, "ord")?,
        version: number(found, "version")?,
        due: found.try_get("due")?,
        body: Arc::from(text(found, "body")?),
    })
}

/// The row of an outer join.
pub(super) fn joined_row(found: &Found) -> Result<Option<Row>, Error> {
    found.try_get::<_, Option<i64>>("version")?.map(|_| row(found)).transpose()
}

pub(super) fn change(found: &Found) -> Result<Change, Error> {
    Ok(Change {
        seq: number(found, "seq")?,
        collection: Collection(number(found, "collection")?),
        key: text(found, "key")?,
        operation: Operation::stored_as(number(found, "operation")?)?,
        order: number(found, "ord")?,
        at: number(found, "at")?,
        body: Arc::from(text(found, "body")?),
    })
}

pub(super) fn record(found: &Found) -> Result<Record, Error> {
    let (version, expires, body) = (found.try_get("version")?, found.try_get("expires")?, found.try_get("body")?);
    Ok(Record { key: text(found, "key")?, version, expires, body })
}
