//! The reads.

use std::sync::Arc;

use super::sql::{self, Statement, entity_columns, row_columns, values};
use crate::read::take_page;
use crate::{Collection, Entity, EntityFilter, EntityId, Error, Found, PAGE_BYTES, Query, RecordFilter, Row};

/// Selects at most `$1 + 1` items, and only one past `$2` bytes, which is enough to know whether there are more.
macro_rules! page {
    ($columns:expr, $from:literal, $order:literal) => {
        concat!(
            "select * from (select *, coalesce(sum(octet_length(body)) over (order by ",
            $order,
            " rows between unbounded preceding and 2 preceding), 0) as earlier from (select ",
            $columns,
            " from ",
            $from,
            " order by ",
            $order,
            " limit least($1::bigint, 1e18) + 1) items) sized where earlier < $2::bigint order by ",
            $order
        )
    };
}

pub(super) fn entity(id: EntityId) -> Statement {
    Statement::new(concat!("select ", entity_columns!(), " from entities e where id = $1"), values![id])
}

pub(super) fn of_another(kind: &str, owner: &str) -> Statement {
    Statement::new("select 1 from entities where kind = $1 and owner != $2 limit 1", values![kind, owner])
}

pub(super) fn entity_named(kind: &str, name: &str) -> Statement {
    Statement::new(
        concat!("select ", entity_columns!(), " from entities e where kind = $1 and name = $2"),
        values![kind, name],
    )
}

pub(super) fn entities(filter: EntityFilter, (collection, key): (Collection, &str)) -> Statement {
    let sql = concat!(
        "select ",
        entity_columns!(),
        ", ",
        row_columns!(),
        " from entities e left join whole_rows r on r.entity = e.id and r.collection = $1 and r.key = $2
         where e.owner = $3 and coalesce(e.parent, '') = $4 and (e.updated_at, e.id) < ($5, $6)
         order by e.updated_at desc, e.id desc limit $7"
    );
    let (updated_at, id) = filter.before.unwrap_or((i64::MAX, 0));
    Statement::new(
        sql,
        values![collection, key, &filter.owner, &filter.parent.unwrap_or_default(), updated_at, id, filter.limit],
    )
}

pub(super) fn aged(after: EntityId, limit: usize) -> Statement {
    let sql = concat!(
        "select ",
        entity_columns!(),
        ", (select at from log l where l.entity = e.id and l.seq > e.floor order by l.seq limit 1) as since
         from entities e where id > $1 order by id limit $2"
    );
    Statement::new(sql, values![after, limit])
}

pub(super) fn find(entity: EntityId, query: &Query) -> Statement {
    let (limit, bytes) = query.bounds();
    let newest = |collection: Collection, before: Option<u64>| {
        let sql = page!(row_columns!(), "whole_rows r where entity = $3 and collection = $4 and ord < $5", "ord desc");
        Statement::new(sql, values![limit, bytes, entity, collection, before.unwrap_or(u64::MAX)])
    };
    match query {
        Query::Key(collection, key) => Statement::new(
            concat!("select ", row_columns!(), " from whole_rows r where entity = $1 and collection = $2 and key = $3"),
            values![entity, *collection, key],
        ),
        Query::Page { collection, before, .. } => newest(*collection, *before),
        Query::All(collection) => newest(*collection, None),
        Query::QueueFront(_) => Statement::new(
            page!(
                concat!("rank, ", row_columns!()),
                "whole_rows r where entity = $3 and rank is not null",
                "rank, ord"
            ),
            values![limit, bytes, entity],
        ),
        Query::QueueBack => Statement::new(
            page!(
                concat!("rank, ", row_columns!()),
                "whole_rows r where entity = $3 and rank is not null",
                "rank desc, ord desc"
            ),
            values![limit, bytes, entity],
        ),
    }
}

pub(super) fn found(query: &Query, rows: &[tokio_postgres::Row]) -> Result<Found, Error> {
    let (limit, bytes) = query.bounds();
    let (mut rows, more) = take_page(rows.iter().map(sql::row), limit, bytes, |row| row.body.len())?;
    if matches!(query, Query::Page { .. } | Query::All(_)) {
        rows.reverse();
    }
    Ok(Found { rows, more })
}

pub(super) fn log(entity: EntityId, after: u64, limit: usize) -> Statement {
    let sql = page!("seq, collection, key, operation, ord, body, at", "log where entity = $3 and seq > $4", "seq");
    Statement::new(sql, values![limit, PAGE_BYTES, entity, after])
}

/// Selects rows with their entities.
macro_rules! located {
    ($rest:literal) => {
        concat!(
            "select ",
            entity_columns!(),
            ", ",
            row_columns!(),
            " from whole_rows r join entities e on e.id = r.entity ",
            $rest
        )
    };
}

pub(super) fn due(limit: usize) -> Statement {
    Statement::new(located!("where due is not null order by due limit $1"), values![limit])
}

pub(super) fn tagged(tag: &str, limit: usize) -> Statement {
    let sql = located!("join tags t using (entity, collection, key) where tag = $1 order by t.id desc limit $2");
    Statement::new(sql, values![tag, limit])
}

pub(super) fn located(found: &[tokio_postgres::Row]) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
    found.iter().map(|found| Ok((Arc::new(sql::entity(found)?), sql::row(found)?))).collect()
}

pub(super) fn record(space: &str, key: &str) -> Statement {
    Statement::new("select key, version, expires, body from records where space = $1 and key = $2", values![space, key])
}

/// Gives them last first.
pub(super) fn records(space: &str, filter: RecordFilter) -> Statement {
    match &filter.tag {
        Some(tag) => Statement::new(
            "select key, version, expires, body from records where space = $1 and tag = $3 order by key desc limit $2",
            values![space, filter.last, tag],
        ),
        None => Statement::new(
            "select key, version, expires, body from records where space = $1 order by key desc limit $2",
            values![space, filter.last],
        ),
    }
}
