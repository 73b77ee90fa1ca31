//! Applies one commit inside the writer's open transaction. Every refusal comes before the first write.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params, params};

use super::queries::{self, entity_columns};
use crate::{
    Change, Check, Collection, Commit, Entity, EntityId, Error, Lease, Millis, NewEntity, Notice, Operation, Put,
    PutRecord, Queue, Row, Target, Write,
};

/// `updated_at` is indexed, so a busy entity writes it at most this often.
const TOUCH_INTERVAL: Millis = 1000;

pub(super) fn run(db: &Connection, sql: &str, values: impl Params) -> Result<(), Error> {
    db.prepare_cached(sql)?.execute(values)?;
    Ok(())
}

pub(super) fn commit(db: &Connection, commit: Commit, notices: &mut Vec<Notice>) -> Result<(), Error> {
    let existing = match &commit.target {
        Target::Entity(id) => Some(Open::load(db, *id)?),
        Target::Create(new) if queries::entity_named(db, &new.kind, &new.name)?.is_some() => return Err(Error::Exists),
        Target::Create(_) | Target::Records => None,
    };
    if commit.lease.is_some_and(|epoch| existing.as_ref().is_none_or(|open| !open.entity.busy || open.epoch != epoch)) {
        return Err(Error::StaleLease);
    }
    for (index, check) in commit.checks.iter().enumerate() {
        if !holds(db, existing.as_ref(), check)? {
            return Err(Error::Conflict(index));
        }
    }

    let mut open = match commit.target {
        Target::Create(new) => Some(Open::create(db, new, commit.now, notices)?),
        Target::Entity(_) | Target::Records => existing,
    };
    for write in commit.writes {
        match (write, &mut open) {
            (Write::PutRecord(record), _) => put_record(db, record, notices)?,
            (Write::DeleteRecord(space, key), _) => {
                run(db, "delete from records where space = ? and key = ?", (space, &key))?;
                notices.push(Notice::Record(space, key));
            }
            (Write::AdoptRecord(space, key), Some(open)) => {
                let sql =
                    "update records set entity = ?, expires = null, version = random() where space = ? and key = ?";
                run(db, sql, (open.entity.id, space, &key))?;
                notices.push(Notice::Record(space, key));
            }
            (Write::Put(put), Some(open)) => open.put(put, notices)?,
            (Write::Delete(collection, key), Some(open)) => open.delete(collection, key, true, notices)?,
            (Write::Forget(collection, key), Some(open)) => open.delete(collection, key, false, notices)?,
            (Write::Interrupt, Some(open)) => open.interrupt(notices),
            (Write::Erase, Some(_)) => open.take().map_or(Ok(()), |open| open.erase(notices))?,
            (write, None) => return Err(Error::backend(format!("no entity to take {write:?}"))),
        }
    }
    open.map_or(Ok(()), |open| open.close(commit.queue, commit.now, notices))
}

/// Only one process opens a SQLite store, so at its start every holder is dead.
pub(super) fn take_over(db: &Connection, notices: &mut Vec<Notice>) -> Result<(), Error> {
    let mut held =
        db.prepare("update entities set epoch = epoch + 1, crashes = crashes + 1 where held returning id")?;
    for id in held.query_map((), |row| row.get(0))?.collect::<Result<Vec<EntityId>, _>>()? {
        let open = Open::load(db, id)?;
        let work = open.work.as_ref().map(|(collection, key)| queries::row(db, id, *collection, key)).transpose()?;
        notices.push(Notice::Leased(open.lease(Arc::new(open.entity.clone()), work.flatten())));
    }
    Ok(())
}

fn holds(db: &Connection, open: Option<&Open>, check: &Check) -> Result<bool, Error> {
    let head = |collection: Collection, key: &str| open.map_or(Ok(None), |open| open.head(collection, key));
    Ok(match check {
        Check::Row(collection, key, version) => head(*collection, key)?.map(|head| head.version) == *version,
        Check::Waiting(collection, key) => {
            let taken = open.and_then(|open| open.work.as_ref()).is_some_and(|(c, k)| (c, k) == (collection, key));
            !taken && head(*collection, key)?.is_some_and(|head| head.queued)
        }
        Check::QueueBelow(limit) => open.map_or(0, |open| open.queued) < *limit,
        Check::Record(space, key, version) => {
            let mut select = db.prepare_cached("select version from records where space = ? and key = ?")?;
            select.query_row((space, key), |row| row.get(0)).optional()? == *version
        }
    })
}

fn put_record(db: &Connection, record: PutRecord, notices: &mut Vec<Notice>) -> Result<(), Error> {
    // A random version cannot come round again after a delete, as a counter would.
    run(
        db,
        "insert or replace into records (space, key, version, tag, expires, entity, body)
         values (?, ?, random(), ?, ?, ?, ?)",
        (record.space, &record.key, record.tag, record.expires, record.entity, record.body),
    )?;
    notices.push(Notice::Record(record.space, record.key));
    Ok(())
}

/// What a write needs to know about the row that it replaces.
struct Head {
    order: u64,
    version: u64,
    body: i64,
    logged: bool,
    tagged: bool,
    queued: bool,
}

/// An entity while a commit changes it.
struct Open<'a> {
    db: &'a Connection,
    entity: Entity,
    seq: u64,
    queued: usize,
    epoch: u64,
    turn: u64,
    work: Option<(Collection, String)>,
    crashes: u32,
    interrupted: bool,
    changes: Vec<Change>,
}

impl<'a> Open<'a> {
    fn load(db: &'a Connection, id: EntityId) -> Result<Self, Error> {
        let mut select = db.prepare_cached(concat!(
            "select ",
            entity_columns!(),
            ", seq, queued, epoch, turn, work_collection, work_key, crashes, interrupted from entities where id = ?"
        ))?;
        let read = |row: &rusqlite::Row| {
            Ok(Self {
                db,
                entity: queries::read_entity(row)?,
                seq: row.get(10)?,
                queued: row.get(11)?,
                epoch: row.get(12)?,
                turn: row.get(13)?,
                work: row.get::<_, Option<u16>>(14)?.map(Collection).zip(row.get(15)?),
                crashes: row.get(16)?,
                interrupted: row.get(17)?,
                changes: Vec::new(),
            })
        };
        select.query_row([id], read).optional()?.ok_or(Error::Gone)
    }

    fn create(db: &'a Connection, new: NewEntity, now: Millis, notices: &mut Vec<Notice>) -> Result<Self, Error> {
        run(
            db,
            "insert into entities (kind, name, owner, parent, depth, created_at, updated_at)
             values (?1, ?2, ?3, ?4, ?5, ?6, ?6)",
            (new.kind, new.name, new.owner, new.parent, new.depth, now),
        )?;
        let open = Self::load(db, db.last_insert_rowid())?;
        notices.push(Notice::Created(Arc::new(open.entity.clone())));
        Ok(open)
    }

    fn head(&self, collection: Collection, key: &str) -> Result<Option<Head>, Error> {
        let mut select = self.db.prepare_cached(
            "select ord, version, body, logged, tagged, rank is not null from rows
             where entity = ? and collection = ? and key = ?",
        )?;
        let read = |row: &rusqlite::Row| {
            let (order, version, body, logged, tagged, queued) = row.try_into()?;
            Ok(Head { order, version, body, logged, tagged, queued })
        };
        Ok(select.query_row((self.entity.id, collection.0, key), read).optional()?)
    }

    fn put(&mut self, put: Put, notices: &mut Vec<Notice>) -> Result<(), Error> {
        let old = self.head(put.collection, &put.key)?;
        if let Some(old) = &old {
            if put.only_if_absent {
                return Ok(());
            }
            self.release(put.collection, &put.key, old, notices)?;
        }
        self.seq += 1;
        self.queued += usize::from(put.slot.is_some());
        let order = old.as_ref().filter(|_| !put.move_to_end).map_or(self.seq, |old| old.order);
        run(self.db, "insert into bodies (body) values (?)", [&*put.body])?;
        let body = self.db.last_insert_rowid();
        let (rank, held) = put.slot.map_or((None, false), |slot| (Some(slot.rank), slot.held));
        let (id, collection, tagged) = (self.entity.id, put.collection.0, !put.tags.is_empty());
        run(
            self.db,
            "insert or replace into rows (entity, collection, key, ord, version, body, logged, tagged, rank, held, due)
             values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![id, collection, put.key, order, self.seq, body, put.logged, tagged, rank, held, put.due],
        )?;
        for tag in put.tags {
            let sql = "insert into tags (tag, entity, collection, key) values (?, ?, ?, ?)";
            run(self.db, sql, (&tag, id, collection, &put.key))?;
            notices.push(Notice::Tagged(tag));
        }
        notices.extend(put.due.map(Notice::Due));
        if !put.logged {
            return Ok(());
        }
        let operation = if old.is_some() { Operation::Update } else { Operation::Insert };
        let change =
            Change { seq: self.seq, collection: put.collection, key: put.key, operation, order, body: put.body };
        self.append(change, body)
    }

    fn delete(
        &mut self,
        collection: Collection,
        key: String,
        log: bool,
        notices: &mut Vec<Notice>,
    ) -> Result<(), Error> {
        let Some(old) = self.head(collection, &key)? else { return Ok(()) };
        let id = self.entity.id;
        self.release(collection, &key, &old, notices)?;
        run(self.db, "delete from rows where entity = ? and collection = ? and key = ?", (id, collection.0, &key))?;
        if !old.logged {
            return Ok(());
        }
        if !log {
            run(self.db, "delete from log where entity = ? and seq = ?", (id, old.version))?;
            return run(self.db, "delete from bodies where id = ?", [old.body]);
        }
        let mut select = self.db.prepare_cached("select body from bodies where id = ?")?;
        let body = select.query_row([old.body], |row| row.get(0))?;
        self.seq += 1;
        let change = Change { seq: self.seq, collection, key, operation: Operation::Delete, order: old.order, body };
        self.append(change, old.body)
    }

    /// Undoes what a row holds outside the `rows` table, before it is replaced or removed.
    fn release(
        &mut self,
        collection: Collection,
        key: &str,
        old: &Head,
        notices: &mut Vec<Notice>,
    ) -> Result<(), Error> {
        self.queued -= usize::from(old.queued);
        if !old.logged {
            run(self.db, "delete from bodies where id = ?", [old.body])?;
        }
        if old.tagged {
            let sql = "delete from tags where entity = ? and collection = ? and key = ? returning tag";
            untag(self.db, sql, (self.entity.id, collection.0, key), notices)?;
        }
        Ok(())
    }

    fn append(&mut self, change: Change, body: i64) -> Result<(), Error> {
        let operation = queries::OPERATIONS.iter().position(|known| *known == change.operation);
        run(
            self.db,
            "insert into log (entity, seq, collection, key, operation, ord, body) values (?, ?, ?, ?, ?, ?, ?)",
            (self.entity.id, change.seq, change.collection.0, &change.key, operation, change.order, body),
        )?;
        self.changes.push(change);
        Ok(())
    }

    fn interrupt(&mut self, notices: &mut Vec<Notice>) {
        if self.work.is_some() {
            self.interrupted = true;
            notices.push(Notice::Interrupted(self.entity.id, self.turn));
        }
    }

    fn erase(self, notices: &mut Vec<Notice>) -> Result<(), Error> {
        let id = [self.entity.id];
        untag(self.db, "delete from tags where entity = ? returning tag", id, notices)?;
        for sql in [
            "delete from bodies where id in (select body from log where entity = ?)",
            "delete from bodies where id in (select body from rows where entity = ? and not logged)",
            "delete from log where entity = ?",
            "delete from rows where entity = ?",
            "delete from records where entity = ?",
            "delete from entities where id = ?",
        ] {
            run(self.db, sql, id)?;
        }
        notices.push(Notice::Erased(Arc::new(self.entity)));
        Ok(())
    }

    /// Moves the queue on, saves the entity's counters and says what happened.
    fn close(mut self, queue: Queue, now: Millis, notices: &mut Vec<Notice>) -> Result<(), Error> {
        let (id, was_busy) = (self.entity.id, self.entity.busy);
        if matches!(queue, Queue::Progress | Queue::Finish | Queue::Next) {
            self.crashes = 0;
        }
        if matches!(queue, Queue::Finish | Queue::Next) {
            (self.work, self.interrupted) = (None, false);
        }
        let mut taken = None;
        if queue == Queue::Next || (queue == Queue::Claim && !was_busy) {
            taken = if self.queued > 0 { queries::first_runnable(self.db, id)? } else { None };
            self.entity.busy = taken.is_some();
        }
        if let Some(row) = &taken {
            self.work = Some((row.collection, row.key.clone()));
            self.epoch += 1;
            self.turn += 1;
        }

        let after = self.entity.tail;
        if let Some(last) = self.changes.last() {
            self.entity.tail = last.seq;
            if now.abs_diff(self.entity.updated_at) >= TOUCH_INTERVAL.unsigned_abs() {
                self.entity.updated_at = now;
                run(self.db, "update entities set updated_at = ? where id = ?", (now, id))?;
            }
        }
        let (collection, key) = self.work.as_ref().map(|(collection, key)| (collection.0, key)).unzip();
        let (tail, busy, interrupted) = (self.entity.tail, self.entity.busy, self.interrupted);
        run(
            self.db,
            "update entities set seq = ?, tail = ?, queued = ?, held = ?, epoch = ?, turn = ?, work_collection = ?,
             work_key = ?, crashes = ?, interrupted = ? where id = ?",
            (self.seq, tail, self.queued, busy, self.epoch, self.turn, collection, key, self.crashes, interrupted, id),
        )?;

        let entity = Arc::new(self.entity.clone());
        let lease = taken.map(|row| self.lease(entity.clone(), Some(row)));
        if !self.changes.is_empty() {
            notices.push(Notice::Appended { entity, after, changes: self.changes });
        }
        notices.extend(lease.map(Notice::Leased));
        Ok(())
    }

    fn lease(&self, entity: Arc<Entity>, work: Option<Row>) -> Lease {
        Lease { entity, epoch: self.epoch, turn: self.turn, work, crashes: self.crashes, interrupted: self.interrupted }
    }
}

fn untag(db: &Connection, sql: &str, values: impl Params, notices: &mut Vec<Notice>) -> Result<(), Error> {
    let mut tags = db.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
    tags.sort_unstable();
    tags.dedup();
    notices.extend(tags.into_iter().map(Notice::Tagged));
    Ok(())
}
