//! A batch's own copy of all that its commits touch: locked and read in one round trip, then changed in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use deadpool_postgres::ClientWrapper;

use super::sql::{self, Statement, columns, counter_columns, entity_columns, row_columns, values};
use crate::engine::{Head, RowId, State, Tables};
use crate::{
    Change, Check, Collection, Commit, Entity, EntityId, Error, Millis, NewEntity, Put, PutRecord, Queue, Row, Slot,
    Target, Trim, Write,
};

pub(super) type Key = (EntityId, Collection, String);

fn key((entity, collection, key): RowId) -> Key {
    (entity, collection, key.to_owned())
}

/// A row as the batch has it.
pub(super) struct Current {
    pub(super) row: Row,
    pub(super) logged: bool,
    pub(super) slot: Option<Slot>,
    pub(super) tags: Vec<String>,
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) entities: BTreeMap<EntityId, State>,
    /// Every row that a commit names, and of the others the first in each queue.
    pub(super) rows: BTreeMap<Key, Current>,
    names: HashSet<(String, String)>,
    fresh_ids: Vec<EntityId>,
    erased_tags: Vec<String>,
    /// `None` stands for the version of a record that this batch wrote, which no check can name yet.
    record_versions: HashMap<(&'static str, String), Option<i64>>,

    pub(super) saved: BTreeSet<EntityId>,
    /// The rows that changed, each with its place among the batch's writes.
    pub(super) written: HashMap<Key, usize>,
    pub(super) untagged: Vec<Key>,
    pub(super) appended: Vec<(EntityId, Change)>,
    pub(super) unlogged: Vec<(EntityId, u64)>,
    /// Writes that are sent as they are, in order, after the rest.
    pub(super) statements: Vec<Statement>,
    writes: usize,
}

/// What a batch has to lock and read.
#[derive(Default)]
struct Touched<'a> {
    entities: BTreeSet<EntityId>,
    claimed: BTreeSet<EntityId>,
    erased: BTreeSet<EntityId>,
    rows: BTreeSet<RowId<'a>>,
    names: Vec<(&'a str, &'a str)>,
    records: BTreeSet<(&'static str, &'a str)>,
}

impl<'a> Touched<'a> {
    fn add(&mut self, commit: &'a Commit) {
        let checked = commit.checks.iter().filter_map(|check| match check {
            Check::Record(space, key, _) => Some((*space, key.as_str())),
            _ => None,
        });
        self.records.extend(checked.chain(commit.writes.iter().filter_map(Write::record)));
        let id = match &commit.target {
            Target::Entity(id) => *id,
            Target::Create(new) => return self.names.push((&new.kind, &new.name)),
            Target::Records => return,
        };
        self.entities.insert(id);
        self.claimed.extend(matches!(commit.queue, Queue::Claim | Queue::Next).then_some(id));
        for check in &commit.checks {
            if let Check::Row(collection, key, _) | Check::Waiting(collection, key) = check {
                self.rows.insert((id, *collection, key));
            }
        }
        for write in &commit.writes {
            match write {
                Write::Put(Put { collection, key, .. })
                | Write::Delete(collection, key)
                | Write::Forget(collection, key) => {
                    self.rows.insert((id, *collection, key));
                }
                Write::Erase => self.erased.extend([id]),
                _ => {}
            }
        }
    }
}

/// What [`current`] reads, from `whole_rows r`.
macro_rules! current_columns {
    () => {
        concat!(
            row_columns!(),
            ", r.entity, r.logged, r.rank, r.held, case when r.tagged then array(select tag from tags t
             where (t.entity, t.collection, t.key) = (r.entity, r.collection, r.key)) else '{}' end as tags"
        )
    };
}

fn current(found: &tokio_postgres::Row) -> Result<(Key, Current), Error> {
    let (row, held) = (sql::row(found)?, found.try_get("held")?);
    let tags = found.try_get::<_, Vec<Vec<u8>>>("tags")?.into_iter().map(String::from_utf8);
    let tags = tags.collect::<Result<_, _>>().map_err(Error::backend)?;
    let slot = sql::optional_text(found, "rank")?.map(|rank| Slot { rank, held });
    let key = (sql::number(found, "entity")?, row.collection, row.key.clone());
    Ok((key, Current { row, logged: found.try_get("logged")?, slot, tags }))
}

impl Batch {
    /// Runs `opening`, then locks and reads for these commits. Every node locks in the same order, so none deadlock.
    pub(super) async fn fetch(
        client: &ClientWrapper,
        opening: Vec<Statement>,
        commits: &[Commit],
    ) -> Result<Self, Error> {
        let mut touched = Touched::default();
        commits.iter().for_each(|commit| touched.add(commit));
        let Touched { entities, claimed, erased, rows, names, records } = touched;

        // A name or a record that does not exist yet has no row to lock.
        let absent: Vec<(&str, &str)> = names.iter().copied().chain(records.iter().copied()).collect();
        let lock_absent = "select pg_advisory_xact_lock(hash) from (select distinct
            hashtextextended(encode(a || b, 'hex'), 0) as hash from unnest($1::bytea[], $2::bytea[]) it (a, b) order by 1) hashes";
        let lock_entities = concat!(
            "select ",
            entity_columns!(),
            counter_columns!(),
            " from entities e where id = any($1) order by id for update"
        );
        let read_rows = concat!(
            "select ",
            current_columns!(),
            " from unnest($1::bigint[], $2::bigint[], $3::bytea[]) it (entity, collection, key), lateral (select * from whole_rows
             where (entity, key, collection) = (it.entity, it.key, it.collection) limit 1) r"
        );
        // A row that no commit names stays in its queue throughout the batch, so one of those is enough.
        let read_fronts = concat!(
            "select ",
            current_columns!(),
            " from unnest($4::bigint[]) it (entity), lateral (select * from whole_rows
             where entity = it.entity and rank is not null and not held and (entity, collection, key) not in
             (select * from unnest($1::bigint[], $2::bigint[], $3::bytea[])) order by rank, ord limit 1) r"
        );
        let read_names = "select it.kind, it.name, nextval('entity_ids') as fresh, exists (select from entities e
            where (e.kind, e.name) = (it.kind, it.name)) as taken from unnest($1::bytea[], $2::bytea[]) it (kind, name)";
        let read_records = "select (select version from records r where (r.space, r.key) = (it.space, it.key))
            from unnest($1::bytea[], $2::bytea[]) with ordinality it (space, key, place) order by place";
        let row_ids = || columns!(rows, |&(entity, collection, key)| [entity, collection, key]);
        let ids = |ids: &BTreeSet<EntityId>| columns!(ids, |&id| [id]);
        let asked = [
            (absent.is_empty(), Statement::new(lock_absent, columns!(absent, |&(a, b)| [a, b]))),
            (entities.is_empty(), Statement::new(lock_entities, ids(&entities))),
            (rows.is_empty(), Statement::new(read_rows, row_ids())),
            (claimed.is_empty(), Statement::new(read_fronts, row_ids().into_iter().chain(ids(&claimed)).collect())),
            (names.is_empty(), Statement::new(read_names, columns!(names, |&(kind, name)| [kind, name]))),
            (records.is_empty(), Statement::new(read_records, columns!(records, |&(space, key)| [space, key]))),
            (erased.is_empty(), Statement::new("select distinct tag from tags where entity = any($1)", ids(&erased))),
        ];

        let (skipped, opened) = (asked.each_ref().map(|(skipped, _)| *skipped), opening.len());
        let needed = asked.into_iter().filter(|(skipped, _)| !skipped).map(|(_, statement)| statement);
        let mut results = sql::pipeline(client, opening.into_iter().chain(needed).collect::<Vec<_>>())
            .await?
            .into_iter()
            .skip(opened);
        let [_, states, named, fronts, names, versions, tags] =
            skipped.map(|skipped| if skipped { Vec::new() } else { results.next().unwrap_or_default() });

        let mut batch = Self {
            entities: states
                .iter()
                .map(|found| sql::state(found).map(|it| (it.entity.id, it)))
                .collect::<Result<_, _>>()?,
            rows: named.iter().chain(&fronts).map(current).collect::<Result<_, _>>()?,
            erased_tags: tags.iter().map(|found| sql::text(found, "tag")).collect::<Result<_, _>>()?,
            ..Self::default()
        };
        for found in names.iter().rev() {
            batch.fresh_ids.push(found.try_get("fresh")?);
            if found.try_get("taken")? {
                batch.names.insert((sql::text(found, "kind")?, sql::text(found, "name")?));
            }
        }
        for ((space, key), found) in records.into_iter().zip(versions) {
            if let Some(version) = found.try_get(0)? {
                batch.record_versions.insert((space, key.to_owned()), Some(version));
            }
        }
        Ok(batch)
    }

    fn note_write(&mut self, key: Key) {
        self.writes += 1;
        self.written.insert(key, self.writes);
    }
}

impl Tables for Batch {
    type Body = Arc<str>;

    fn state(&mut self, id: EntityId) -> Result<State, Error> {
        self.entities.get(&id).cloned().ok_or(Error::Gone)
    }

    fn is_taken(&mut self, kind: &str, name: &str) -> Result<bool, Error> {
        Ok(self.names.contains(&(kind.to_owned(), name.to_owned())))
    }

    fn create(&mut self, new: NewEntity, now: Millis) -> Result<State, Error> {
        self.names.insert((new.kind.clone(), new.name.clone()));
        Ok(State::new(
            self.fresh_ids.pop().ok_or_else(|| Error::backend("no id was drawn for a new entity"))?,
            new,
            now,
        ))
    }

    fn save(&mut self, state: State, _: bool) -> Result<(), Error> {
        self.saved.insert(state.entity.id);
        self.entities.insert(state.entity.id, state);
        Ok(())
    }

    /// The writer ends a batch with an erase, so nothing reads after it.
    fn erase(&mut self, entity: &Entity) -> Result<Vec<String>, Error> {
        let sql = "with a as (delete from log where entity = $1), b as (delete from rows where entity = $1),
            c as (delete from tags where entity = $1), d as (delete from records where entity = $1)
            delete from entities where id = $1";
        self.statements.push(Statement::new(sql, values![entity.id]));
        Ok(std::mem::take(&mut self.erased_tags))
    }

    fn head(&mut self, row: RowId) -> Result<Option<Head<Arc<str>>>, Error> {
        Ok(self.rows.get(&key(row)).map(|Current { row, logged, slot, tags }| Head {
            order: row.order,
            version: row.version,
            body: row.body.clone(),
            logged: *logged,
            tagged: !tags.is_empty(),
            queued: slot.is_some(),
        }))
    }

    fn text(&mut self, body: &Arc<str>) -> Result<Arc<str>, Error> {
        Ok(body.clone())
    }

    fn first_runnable(&mut self, entity: EntityId) -> Result<Option<Row>, Error> {
        let own = self.rows.range(key((entity, Collection(0), ""))..key((entity + 1, Collection(0), "")));
        let runnable =
            own.filter_map(|(_, it)| it.slot.as_ref().filter(|slot| !slot.held).map(|slot| (&slot.rank, &it.row)));
        Ok(runnable.min_by_key(|(rank, row)| (*rank, row.order)).map(|(_, row)| row.clone()))
    }

    fn put(&mut self, entity: EntityId, put: &Put, order: u64, version: u64) -> Result<Arc<str>, Error> {
        let Put { collection, key, body, logged, slot, due, tags, .. } = put.clone();
        let id = (entity, collection, key.clone());
        self.note_write(id.clone());
        self.rows.insert(id, Current { row: Row { collection, key, order, version, due, body }, logged, slot, tags });
        Ok(put.body.clone())
    }

    fn remove(&mut self, row: RowId) -> Result<(), Error> {
        self.rows.remove(&key(row));
        self.note_write(key(row));
        Ok(())
    }

    fn untag(&mut self, row: RowId) -> Result<Vec<String>, Error> {
        self.untagged.push(key(row));
        Ok(self.rows.get(&key(row)).map(|it| it.tags.clone()).unwrap_or_default())
    }

    /// A body goes with its row or its log entry.
    fn free(&mut self, _: &Arc<str>) -> Result<(), Error> {
        Ok(())
    }

    fn append(&mut self, entity: EntityId, change: &Change, _: &Arc<str>) -> Result<(), Error> {
        self.appended.push((entity, change.clone()));
        Ok(())
    }

    fn unlog(&mut self, entity: EntityId, seq: u64) -> Result<(), Error> {
        self.unlogged.push((entity, seq));
        Ok(())
    }

    fn trim(&mut self, entity: EntityId, step: Trim) -> Result<(), Error> {
        self.unlogged.extend(step.removed.into_iter().map(|seq| (entity, seq)));
        let sql = "with promoted as (update log set operation = 0 where entity = $1 and seq = any($3))
            update entities set floor = greatest(floor, $2) where id = $1";
        let values = values![entity, step.floor].into_iter().chain(columns!(step.promoted, |&seq| [seq]));
        self.statements.push(Statement::new(sql, values.collect()));
        Ok(())
    }

    fn record_version(&mut self, space: &'static str, key: &str) -> Result<Option<i64>, Error> {
        // No stored version is 0.
        Ok(self.record_versions.get(&(space, key.to_owned())).map(|version| version.unwrap_or(0)))
    }

    fn put_record(&mut self, record: PutRecord) -> Result<(), Error> {
        let sql = "insert into records values ($1, $2, default, $3, $4, $5, $6) on conflict (space, key)
            do update set version = excluded.version, tag = $3, expires = $4, entity = $5, body = $6";
        let PutRecord { space, key, body, tag, expires, entity } = record;
        self.statements.push(Statement::new(sql, values![space, &key, tag.as_ref(), expires, entity, body]));
        self.record_versions.insert((space, key), None);
        Ok(())
    }

    fn adopt_record(&mut self, space: &'static str, key: &str, entity: EntityId) -> Result<(), Error> {
        let sql = "update records set entity = $3, expires = null, version = default
            where space = $1 and key = $2";
        self.statements.push(Statement::new(sql, values![space, key, entity]));
        self.record_versions.entry((space, key.to_owned())).and_modify(|version| *version = None);
        Ok(())
    }

    fn delete_record(&mut self, space: &'static str, key: &str) -> Result<(), Error> {
        self.statements.push(Statement::new("delete from records where space = $1 and key = $2", values![space, key]));
        self.record_versions.remove(&(space, key.to_owned()));
        Ok(())
    }
}
