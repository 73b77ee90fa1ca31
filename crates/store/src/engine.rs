//! What a commit means, written once for every store. Every refusal comes before the first write.

use std::sync::Arc;

use crate::{
    Change, Check, Collection, Commit, Entity, EntityId, Error, Lease, MAX_KEY_BYTES, Millis, NewEntity, Notice,
    Operation, Put, PutRecord, Queue, Row, Target, Trim, Write,
};

/// `updated_at` is indexed, so a busy entity writes it at most this often.
const TOUCH_INTERVAL: u64 = 1000;

/// An entity with its counters.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) entity: Entity,
    pub(crate) seq: u64,
    pub(crate) queued: usize,
    pub(crate) epoch: u64,
    pub(crate) turn: u64,
    pub(crate) work: Option<(Collection, String)>,
    pub(crate) crashes: u32,
    pub(crate) interrupted: bool,
}

impl State {
    pub(crate) fn new(id: EntityId, new: NewEntity, now: Millis) -> Self {
        let NewEntity { kind, name, owner, parent, depth } = new;
        let entity =
            Entity { id, kind, name, owner, parent, depth, created_at: now, updated_at: now, tail: 0, busy: false };
        Self { entity, seq: 0, queued: 0, epoch: 0, turn: 0, work: None, crashes: 0, interrupted: false }
    }

    pub(crate) fn lease(&self, entity: Arc<Entity>, work: Option<Row>) -> Lease {
        Lease { entity, epoch: self.epoch, turn: self.turn, work, crashes: self.crashes, interrupted: self.interrupted }
    }
}

/// What a write needs to know about the row that it replaces. `body` is the store's own way to find the content.
#[derive(Clone, Debug)]
pub(crate) struct Head<B> {
    pub(crate) order: u64,
    pub(crate) version: u64,
    pub(crate) body: B,
    pub(crate) logged: bool,
    pub(crate) tagged: bool,
    pub(crate) queued: bool,
}

/// Which row.
pub(crate) type RowId<'a> = (EntityId, Collection, &'a str);

/// A store's tables, inside an open transaction. Reads see earlier writes.
pub(crate) trait Tables {
    type Body;

    fn state(&mut self, id: EntityId) -> Result<State, Error>;
    fn is_taken(&mut self, kind: &str, name: &str) -> Result<bool, Error>;
    fn create(&mut self, new: NewEntity, now: Millis) -> Result<State, Error>;
    /// `touched` says whether `updated_at` changed.
    fn save(&mut self, state: State, touched: bool) -> Result<(), Error>;
    /// Gives the tags that its rows had.
    fn erase(&mut self, entity: &Entity) -> Result<Vec<String>, Error>;

    fn head(&mut self, row: RowId) -> Result<Option<Head<Self::Body>>, Error>;
    fn text(&mut self, body: &Self::Body) -> Result<Arc<str>, Error>;
    fn first_runnable(&mut self, entity: EntityId) -> Result<Option<Row>, Error>;
    /// Writes the row and its tags.
    fn put(&mut self, entity: EntityId, put: &Put, order: u64, version: u64) -> Result<Self::Body, Error>;
    fn remove(&mut self, row: RowId) -> Result<(), Error>;
    /// Gives the tags that the row had.
    fn untag(&mut self, row: RowId) -> Result<Vec<String>, Error>;
    /// Frees a body that nothing points at any more.
    fn free(&mut self, body: &Self::Body) -> Result<(), Error>;
    fn append(&mut self, entity: EntityId, change: &Change, body: &Self::Body) -> Result<(), Error>;
    fn unlog(&mut self, entity: EntityId, seq: u64) -> Result<(), Error>;
    fn trim(&mut self, entity: EntityId, step: Trim) -> Result<(), Error>;

    fn record_version(&mut self, space: &'static str, key: &str) -> Result<Option<i64>, Error>;
    fn put_record(&mut self, record: PutRecord) -> Result<(), Error>;
    fn adopt_record(&mut self, space: &'static str, key: &str, entity: EntityId) -> Result<(), Error>;
    fn delete_record(&mut self, space: &'static str, key: &str) -> Result<(), Error>;
}

pub(crate) fn apply<T: Tables>(tables: &mut T, commit: Commit, notices: &mut Vec<Notice>) -> Result<(), Error> {
    if commit.writes.iter().any(|write| write.longest_key() > MAX_KEY_BYTES) {
        return Err(Error::KeyTooLong);
    }
    let existing = match &commit.target {
        Target::Entity(id) => Some(tables.state(*id)?),
        Target::Create(new) if tables.is_taken(&new.kind, &new.name)? => return Err(Error::Exists),
        Target::Create(_) | Target::Records => None,
    };
    if commit.lease.is_some_and(|epoch| existing.as_ref().is_none_or(|it| !it.entity.busy || it.epoch != epoch)) {
        return Err(Error::StaleLease);
    }
    for (index, check) in commit.checks.iter().enumerate() {
        if !holds(tables, existing.as_ref(), check)? {
            return Err(Error::Conflict(index));
        }
    }

    let state = match commit.target {
        Target::Create(new) => {
            let state = tables.create(new, commit.now)?;
            notices.push(Notice::Created(Arc::new(state.entity.clone())));
            Some(state)
        }
        Target::Entity(_) | Target::Records => existing,
    };
    let mut open = state.map(|state| Open { state, changes: Vec::new(), now: commit.now });
    for write in commit.writes {
        notices.extend(write.record().map(|(space, key)| Notice::Record(space, key.to_owned())));
        match (write, &mut open) {
            (Write::PutRecord(record), _) => tables.put_record(record)?,
            (Write::DeleteRecord(space, key), _) => tables.delete_record(space, &key)?,
            (Write::AdoptRecord(space, key), Some(open)) => tables.adopt_record(space, &key, open.state.entity.id)?,
            (Write::Put(put), Some(open)) => open.put(tables, put, notices)?,
            (Write::Delete(collection, key), Some(open)) => open.delete(tables, (collection, key), true, notices)?,
            (Write::Forget(collection, key), Some(open)) => open.delete(tables, (collection, key), false, notices)?,
            (Write::Interrupt, Some(open)) => open.interrupt(notices),
            (Write::Trim(step), Some(open)) => tables.trim(open.state.entity.id, step)?,
            (Write::Erase, Some(erased)) => {
                notices.extend(tag_notices(tables.erase(&erased.state.entity)?));
                notices.extend(open.take().map(|erased| Notice::Erased(Arc::new(erased.state.entity))));
            }
            (_, None) => return Err(Error::backend("a commit with no entity wrote to one")),
        }
    }
    open.map_or(Ok(()), |open| open.close(tables, commit.queue, notices))
}

fn holds<T: Tables>(tables: &mut T, state: Option<&State>, check: &Check) -> Result<bool, Error> {
    let mut head =
        |collection: Collection, key: &str| state.map_or(Ok(None), |it| tables.head((it.entity.id, collection, key)));
    Ok(match check {
        Check::Row(collection, key, version) => head(*collection, key)?.map(|head| head.version) == *version,
        Check::Waiting(collection, key) => {
            let taken = state.and_then(|it| it.work.as_ref()).is_some_and(|(c, k)| (c, k) == (collection, key));
            !taken && head(*collection, key)?.is_some_and(|head| head.queued)
        }
        Check::QueueBelow(limit) => state.map_or(0, |it| it.queued) < *limit,
        Check::IdleAt(tail) => state.is_some_and(|it| !it.entity.busy && it.queued == 0 && it.entity.tail == *tail),
        Check::Record(space, key, version) => tables.record_version(space, key)? == *version,
    })
}

fn tag_notices(mut tags: Vec<String>) -> impl Iterator<Item = Notice> {
    tags.sort_unstable();
    tags.dedup();
    tags.into_iter().map(Notice::Tagged)
}

/// An entity while a commit changes it.
struct Open {
    state: State,
    changes: Vec<Change>,
    now: Millis,
}

impl Open {
    fn put<T: Tables>(&mut self, tables: &mut T, put: Put, notices: &mut Vec<Notice>) -> Result<(), Error> {
        let row = (self.state.entity.id, put.collection, put.key.as_str());
        let old = tables.head(row)?;
        if let Some(old) = &old {
            if put.only_if_absent {
                return Ok(());
            }
            self.release(tables, row, old, notices)?;
        }
        self.state.seq += 1;
        self.state.queued += usize::from(put.slot.is_some());
        let seq = self.state.seq;
        let order = old.as_ref().filter(|_| !put.move_to_end).map_or(seq, |old| old.order);
        let body = tables.put(row.0, &put, order, seq)?;
        notices.extend(put.tags.into_iter().map(Notice::Tagged).chain(put.due.map(Notice::Due)));
        if !put.logged {
            return Ok(());
        }
        let operation = if old.is_some() { Operation::Update } else { Operation::Insert };
        self.append(
            tables,
            Change { seq, collection: put.collection, key: put.key, operation, order, body: put.body, at: self.now },
            &body,
        )
    }

    fn delete<T: Tables>(
        &mut self,
        tables: &mut T,
        (collection, key): (Collection, String),
        log: bool,
        notices: &mut Vec<Notice>,
    ) -> Result<(), Error> {
        let row = (self.state.entity.id, collection, key.as_str());
        let Some(old) = tables.head(row)? else { return Ok(()) };
        self.release(tables, row, &old, notices)?;
        tables.remove(row)?;
        if !old.logged {
            return Ok(());
        }
        if !log {
            tables.unlog(row.0, old.version)?;
            return tables.free(&old.body);
        }
        self.state.seq += 1;
        let (seq, body) = (self.state.seq, tables.text(&old.body)?);
        self.append(
            tables,
            Change { seq, collection, key, operation: Operation::Delete, order: old.order, body, at: self.now },
            &old.body,
        )
    }

    /// Undoes what a row holds outside its own table, before it is replaced or removed.
    fn release<T: Tables>(
        &mut self,
        tables: &mut T,
        row: RowId,
        old: &Head<T::Body>,
        notices: &mut Vec<Notice>,
    ) -> Result<(), Error> {
        self.state.queued -= usize::from(old.queued);
        if !old.logged {
            tables.free(&old.body)?;
        }
        if old.tagged {
            notices.extend(tag_notices(tables.untag(row)?));
        }
        Ok(())
    }

    fn append<T: Tables>(&mut self, tables: &mut T, change: Change, body: &T::Body) -> Result<(), Error> {
        tables.append(self.state.entity.id, &change, body)?;
        self.changes.push(change);
        Ok(())
    }

    fn interrupt(&mut self, notices: &mut Vec<Notice>) {
        if self.state.work.is_some() {
            self.state.interrupted = true;
            notices.push(Notice::Interrupted(self.state.entity.id, self.state.turn));
        }
    }

    /// Moves the queue on, saves the entity's counters and says what happened.
    fn close<T: Tables>(self, tables: &mut T, queue: Queue, notices: &mut Vec<Notice>) -> Result<(), Error> {
        let Self { mut state, changes, now } = self;
        if matches!(queue, Queue::Progress | Queue::Finish | Queue::Next) {
            state.crashes = 0;
        }
        if matches!(queue, Queue::Finish | Queue::Next) {
            (state.work, state.interrupted) = (None, false);
        }
        let mut taken = None;
        if queue == Queue::Next || (queue == Queue::Claim && !state.entity.busy) {
            taken = if state.queued > 0 { tables.first_runnable(state.entity.id)? } else { None };
            state.entity.busy = taken.is_some();
        }
        if let Some(row) = &taken {
            state.work = Some((row.collection, row.key.clone()));
            state.epoch += 1;
            state.turn += 1;
        }

        let after = state.entity.tail;
        state.entity.tail = changes.last().map_or(after, |last| last.seq);
        let touched = !changes.is_empty() && now.abs_diff(state.entity.updated_at) >= TOUCH_INTERVAL;
        if touched {
            state.entity.updated_at = now;
        }
        let entity = Arc::new(state.entity.clone());
        let lease = taken.map(|row| state.lease(entity.clone(), Some(row)));
        if !changes.is_empty() {
            notices.push(Notice::Appended { entity, after, changes });
        }
        notices.extend(lease.map(Notice::Leased));
        tables.save(state, touched)
    }
}
