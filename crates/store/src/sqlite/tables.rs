//! The writes, inside the writer's open transaction.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params, params};

use super::queries::{self, entity_columns};
use crate::engine::{Head, RowId, State, Tables};
use crate::{Change, Collection, Entity, EntityId, Error, Millis, NewEntity, Notice, Put, PutRecord, Row, Trim};

pub(super) fn run(db: &Connection, sql: &str, values: impl Params) -> Result<(), Error> {
    db.prepare_cached(sql)?.execute(values)?;
    Ok(())
}

fn column<T: rusqlite::types::FromSql>(db: &Connection, sql: &str, values: impl Params) -> Result<Vec<T>, Error> {
    Ok(db.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Only one process opens a SQLite store, so at its start every holder is dead.
pub(super) fn take_over(mut db: &Connection, notices: &mut Vec<Notice>) -> Result<(), Error> {
    for id in column(db, "update entities set epoch = epoch + 1, crashes = crashes + 1 where held returning id", ())? {
        let state = db.state(id)?;
        let work = state.work.as_ref().map(|(collection, key)| queries::row(db, id, *collection, key)).transpose()?;
        notices.push(Notice::Leased(state.lease(Arc::new(state.entity.clone()), work.flatten())));
    }
    Ok(())
}

impl Tables for &Connection {
    /// A row of `bodies`.
    type Body = i64;

    fn state(&mut self, id: EntityId) -> Result<State, Error> {
        let mut select = self.prepare_cached(concat!(
            "select ",
            entity_columns!(),
            ", seq, queued, epoch, turn, work_collection, work_key, crashes, interrupted from entities where id = ?"
        ))?;
        let read = |row: &rusqlite::Row| {
            Ok(State {
                entity: queries::read_entity(row)?,
                seq: row.get(10)?,
                queued: row.get(11)?,
                epoch: row.get(12)?,
                turn: row.get(13)?,
                work: row.get::<_, Option<u16>>(14)?.map(Collection).zip(row.get(15)?),
                crashes: row.get(16)?,
                interrupted: row.get(17)?,
            })
        };
        select.query_row([id], read).optional()?.ok_or(Error::Gone)
    }

    fn is_taken(&mut self, kind: &str, name: &str) -> Result<bool, Error> {
        Ok(queries::entity_named(self, kind, name)?.is_some())
    }

    fn create(&mut self, new: NewEntity, now: Millis) -> Result<State, Error> {
        run(
            self,
            "insert into entities (kind, name, owner, parent, depth, created_at, updated_at)
             values (?1, ?2, ?3, ?4, ?5, ?6, ?6)",
            (&new.kind, &new.name, &new.owner, &new.parent, new.depth, now),
        )?;
        Ok(State::new(self.last_insert_rowid(), new, now))
    }

    fn save(&mut self, state: State, touched: bool) -> Result<(), Error> {
        let State { entity, seq, queued, epoch, turn, work, crashes, interrupted } = state;
        if touched {
            run(self, "update entities set updated_at = ? where id = ?", (entity.updated_at, entity.id))?;
        }
        let (collection, key) = work.map(|(collection, key)| (collection.0, key)).unzip();
        run(
            self,
            "update entities set seq = ?, tail = ?, queued = ?, held = ?, epoch = ?, turn = ?, work_collection = ?,
             work_key = ?, crashes = ?, interrupted = ? where id = ?",
            (seq, entity.tail, queued, entity.busy, epoch, turn, collection, key, crashes, interrupted, entity.id),
        )
    }

    fn erase(&mut self, entity: &Entity) -> Result<Vec<String>, Error> {
        let untag = "delete from tags where body in (select body from rows where entity = ? and tagged) returning tag";
        let tags = column(self, untag, [entity.id])?;
        for sql in [
            "delete from bodies where id in (select body from log where entity = ?)",
            "delete from bodies where id in (select body from rows where entity = ? and not logged)",
            "delete from log where entity = ?",
            "delete from rows where entity = ?",
            "delete from records where entity = ?",
            "delete from entities where id = ?",
        ] {
            run(self, sql, [entity.id])?;
        }
        Ok(tags)
    }

    fn head(&mut self, (entity, collection, key): RowId) -> Result<Option<Head<i64>>, Error> {
        let mut select = self.prepare_cached(
            "select ord, version, body, logged, tagged, rank is not null from rows
             where entity = ? and collection = ? and key = ?",
        )?;
        let read = |row: &rusqlite::Row| {
            let (order, version, body, logged, tagged, queued) = row.try_into()?;
            Ok(Head { order, version, body, logged, tagged, queued })
        };
        Ok(select.query_row((entity, collection.0, key), read).optional()?)
    }

    fn text(&mut self, body: &i64) -> Result<Arc<str>, Error> {
        Ok(self.prepare_cached("select body from bodies where id = ?")?.query_row([body], |row| row.get(0))?)
    }

    fn first_runnable(&mut self, entity: EntityId) -> Result<Option<Row>, Error> {
        queries::first_runnable(self, entity)
    }

    fn put(&mut self, entity: EntityId, put: &Put, order: u64, version: u64) -> Result<i64, Error> {
        run(self, "insert into bodies (body) values (?)", [&*put.body])?;
        let body = self.last_insert_rowid();
        let (rank, held) = put.slot.as_ref().map_or((None, false), |slot| (Some(&slot.rank), slot.held));
        let (collection, tagged) = (put.collection.0, !put.tags.is_empty());
        run(
            self,
            "insert or replace into rows (entity, collection, key, ord, version, body, logged, tagged, rank, held, due)
             values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![entity, collection, put.key, order, version, body, put.logged, tagged, rank, held, put.due],
        )?;
        for tag in &put.tags {
            let sql = "insert into tags (tag, entity, collection, key, body) values (?, ?, ?, ?, ?)";
            run(self, sql, (tag, entity, collection, &put.key, body))?;
        }
        Ok(body)
    }

    fn remove(&mut self, (entity, collection, key): RowId) -> Result<(), Error> {
        run(self, "delete from rows where entity = ? and collection = ? and key = ?", (entity, collection.0, key))
    }

    fn untag(&mut self, (entity, collection, key): RowId) -> Result<Vec<String>, Error> {
        let sql =
            "delete from tags where body = (select body from rows where entity = ? and collection = ? and key = ?)
                   returning tag";
        column(self, sql, (entity, collection.0, key))
    }

    fn free(&mut self, body: &i64) -> Result<(), Error> {
        run(self, "delete from bodies where id = ?", [body])
    }

    fn append(&mut self, entity: EntityId, change: &Change, body: &i64) -> Result<(), Error> {
        run(
            self,
            "insert into log (entity, seq, collection, key, operation, ord, body, at) values (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                entity,
                change.seq,
                change.collection.0,
                &change.key,
                change.operation as u8,
                change.order,
                body,
                change.at,
            ),
        )
    }

    fn unlog(&mut self, entity: EntityId, seq: u64) -> Result<(), Error> {
        run(self, "delete from log where entity = ? and seq = ?", (entity, seq))
    }

    /// A removal shares its body with the entry before it, and the two go in the same step.
    fn trim(&mut self, entity: EntityId, step: Trim) -> Result<(), Error> {
        for seq in step.promoted {
            run(self, "update log set operation = 0 where entity = ? and seq = ?", (entity, seq))?;
        }
        for seq in step.removed {
            run(
                self,
                "delete from bodies where id = (select body from log where entity = ? and seq = ?)",
                (entity, seq),
            )?;
            self.unlog(entity, seq)?;
        }
        run(self, "update entities set floor = max(floor, ?) where id = ?", (step.floor, entity))
    }

    fn record_version(&mut self, space: &'static str, key: &str) -> Result<Option<i64>, Error> {
        Ok(column(self, "select version from records where space = ? and key = ?", (space, key))?.pop())
    }

    /// A random version cannot come round again after a delete, as a counter would.
    fn put_record(&mut self, record: PutRecord) -> Result<(), Error> {
        run(
            self,
            "insert or replace into records (space, key, version, tag, expires, entity, body)
             values (?, ?, random(), ?, ?, ?, ?)",
            (record.space, record.key, record.tag, record.expires, record.entity, record.body),
        )
    }

    fn adopt_record(&mut self, space: &'static str, key: &str, entity: EntityId) -> Result<(), Error> {
        let sql = "update records set entity = ?, expires = null, version = random() where space = ? and key = ?";
        run(self, sql, (entity, space, key))
    }

    fn delete_record(&mut self, space: &'static str, key: &str) -> Result<(), Error> {
        run(self, "delete from records where space = ? and key = ?", (space, key))
    }
}
