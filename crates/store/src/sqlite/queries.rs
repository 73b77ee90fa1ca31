//! The reads.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params};

use crate::read::take_page;
use crate::{
    Aged, Change, Collection, Entity, EntityFilter, EntityId, Error, Found, LogPage, Operation, Query, Record,
    RecordFilter, Row,
};

macro_rules! entity_columns {
    () => {
        "id, kind, name, owner, parent, depth, created_at, updated_at, tail, held"
    };
}
pub(super) use entity_columns;

/// A select of what [`read_row`] reads, and then the entity's id.
macro_rules! select_rows {
    ($from:literal, $rest:literal) => {
        concat!(
            "select r.collection, r.key, r.ord, r.version, r.due, b.body, r.entity from ",
            $from,
            " cross join bodies b on b.id = r.body ",
            $rest
        )
    };
}

pub(super) fn read_entity(row: &rusqlite::Row) -> rusqlite::Result<Entity> {
    let (id, kind, name, owner, parent, depth, created_at, updated_at, tail, busy) = row.try_into()?;
    Ok(Entity { id, kind, name, owner, parent, depth, created_at, updated_at, tail, busy })
}

fn read_row(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    let (collection, key, order, version, due, body) = row.try_into()?;
    Ok(Row { collection: Collection(collection), key, order, version, due, body })
}

fn read_record(row: &rusqlite::Row) -> rusqlite::Result<Record> {
    let (key, version, expires, body) = row.try_into()?;
    Ok(Record { key, version, expires, body })
}

pub(super) fn entity(db: &Connection, id: EntityId) -> Result<Entity, Error> {
    let mut select = db.prepare_cached(concat!("select ", entity_columns!(), " from entities where id = ?"))?;
    select.query_row([id], read_entity).optional()?.ok_or(Error::Gone)
}

pub(super) fn entity_named(db: &Connection, kind: &str, name: &str) -> Result<Option<Entity>, Error> {
    let sql = concat!("select ", entity_columns!(), " from entities where kind = ? and name = ?");
    Ok(db.prepare_cached(sql)?.query_row((kind, name), read_entity).optional()?)
}

pub(super) fn entities(db: &Connection, filter: &EntityFilter) -> Result<Vec<Entity>, Error> {
    let mut select = db.prepare_cached(concat!(
        "select ",
        entity_columns!(),
        " from entities where owner = ? and parent is ? and (updated_at, id) < (?, ?)
         order by updated_at desc, id desc"
    ))?;
    let (updated_at, id) = filter.before.unwrap_or((i64::MAX, 0));
    let found = select.query_map((&filter.owner, &filter.parent, updated_at, id), read_entity)?;
    Ok(found.take(filter.limit).collect::<Result<_, _>>()?)
}

pub(super) fn aged(db: &Connection, after: EntityId, limit: usize) -> Result<Vec<Aged>, Error> {
    let mut select = db.prepare_cached(concat!(
        "select ",
        entity_columns!(),
        ", (select at from log l where l.entity = e.id and l.seq > e.floor order by l.seq limit 1)
         from entities e where id > ? order by id"
    ))?;
    let found =
        select.query_map([after], |row| Ok(Aged { entity: read_entity(row)?, untrimmed_since: row.get(10)? }))?;
    Ok(found.take(limit).collect::<Result<_, _>>()?)
}

pub(super) fn backlog(db: &Connection) -> Result<u64, Error> {
    Ok(db
        .prepare_cached("select coalesce(sum(queued), 0) from entities where held")?
        .query_row((), |row| row.get(0))?)
}

pub(super) fn row(db: &Connection, entity: EntityId, collection: Collection, key: &str) -> Result<Option<Row>, Error> {
    let sql = select_rows!("rows r", "where r.entity = ? and r.collection = ? and r.key = ?");
    Ok(db.prepare_cached(sql)?.query_row((entity, collection.0, key), read_row).optional()?)
}

pub(super) fn first_runnable(db: &Connection, entity: EntityId) -> Result<Option<Row>, Error> {
    let sql = select_rows!(
        "rows r indexed by rows_queued",
        "where r.entity = ? and r.rank is not null and not r.held order by r.rank, r.ord limit 1"
    );
    Ok(db.prepare_cached(sql)?.query_row([entity], read_row).optional()?)
}

pub(super) fn find(db: &Connection, entity: EntityId, query: &Query) -> Result<Found, Error> {
    let newest = |collection: Collection, before: Option<u64>| {
        let sql = match collection {
            // A row's order is the sequence of the entry that inserted or last moved it.
            Collection(..=2) => select_rows!(
                "log l cross join rows r using (entity, key, collection, ord)",
                "where l.entity = ? and l.collection = ? and l.seq < ? and l.seq = l.ord order by l.seq desc"
            ),
            _ => select_rows!(
                "rows r indexed by rows_in_order",
                "where r.entity = ? and r.collection = ? and r.collection > 2 and r.ord < ? order by r.ord desc"
            ),
        };
        let before = before.and_then(|before| i64::try_from(before).ok()).unwrap_or(i64::MAX);
        let mut found = page(db, sql, (entity, collection.0, before), query)?;
        found.rows.reverse();
        Ok(found)
    };
    match query {
        Query::Key(collection, key) => {
            Ok(Found { rows: row(db, entity, *collection, key)?.into_iter().collect(), more: false })
        }
        Query::Page { collection, before, .. } => newest(*collection, *before),
        Query::All(collection) => newest(*collection, None),
        Query::QueueFront(_) => {
            let sql = select_rows!(
                "rows r indexed by rows_queued",
                "where r.entity = ? and r.rank is not null order by r.rank, r.ord"
            );
            page(db, sql, [entity], query)
        }
        Query::QueueBack => {
            let sql = select_rows!(
                "rows r indexed by rows_queued",
                "where r.entity = ? and r.rank is not null order by r.rank desc, r.ord desc"
            );
            page(db, sql, [entity], query)
        }
    }
}

fn page(db: &Connection, sql: &str, values: impl Params, query: &Query) -> Result<Found, Error> {
    let (mut select, (limit, bytes)) = (db.prepare_cached(sql)?, query.bounds());
    let (rows, more) =
        take_page(select.query_and_then(values, |row| Ok(read_row(row)?))?, limit, bytes, |row| row.body.len())?;
    Ok(Found { rows, more })
}

pub(super) fn log(db: &Connection, id: EntityId, after: u64, limit: usize) -> Result<LogPage, Error> {
    let mut ends = db.prepare_cached("select floor, tail from entities where id = ?")?;
    let (floor, tail): (u64, u64) = ends.query_row([id], |row| row.try_into()).optional()?.ok_or(Error::Gone)?;
    let mut select = db.prepare_cached(
        "select l.seq, l.collection, l.key, l.operation, l.ord, b.body, l.at from log l
         cross join bodies b on b.id = l.body where l.entity = ? and l.seq > ? order by l.seq",
    )?;
    let read = |row: &rusqlite::Row| {
        let (seq, collection, key, operation, order, body, at): (_, _, _, u8, _, _, _) = row.try_into()?;
        Ok(Change {
            seq,
            collection: Collection(collection),
            key,
            operation: Operation::stored_as(operation)?,
            order,
            body,
            at,
        })
    };
    LogPage::take(select.query_and_then((id, after.min(tail)), read)?, after, (floor, tail), limit)
}

pub(super) fn due(db: &Connection, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
    across_entities(db, select_rows!("rows r indexed by rows_due", "where r.due is not null order by r.due"), (), limit)
}

pub(super) fn tagged(db: &Connection, tag: &str, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
    let sql =
        select_rows!("tags t cross join rows r using (entity, collection, key)", "where t.tag = ? order by t.id desc");
    across_entities(db, sql, [tag], limit)
}

fn across_entities(
    db: &Connection,
    sql: &str,
    values: impl Params,
    limit: usize,
) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
    let mut select = db.prepare_cached(sql)?;
    let with_entity = |row: &rusqlite::Row| Ok((Arc::new(entity(db, row.get(6)?)?), read_row(row)?));
    select.query_and_then(values, with_entity)?.take(limit).collect()
}

pub(super) fn record(db: &Connection, space: &str, key: &str) -> Result<Option<Record>, Error> {
    let mut select =
        db.prepare_cached("select key, version, expires, body from records where space = ? and key = ?")?;
    Ok(select.query_row((space, key), read_record).optional()?)
}

pub(super) fn records(db: &Connection, space: &str, filter: &RecordFilter) -> Result<Vec<Record>, Error> {
    let mut select = db.prepare_cached(match filter.tag {
        Some(_) => "select key, version, expires, body from records where space = ? and tag = ? order by key desc",
        None => "select key, version, expires, body from records where space = ? and ? is null order by key desc",
    })?;
    let found = select.query_map((space, &filter.tag), read_record)?;
    let mut records = found.take(filter.last.unwrap_or(usize::MAX)).collect::<Result<Vec<_>, _>>()?;
    records.reverse();
    Ok(records)
}
