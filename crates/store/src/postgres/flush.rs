//! Turns what a batch changed into one statement for each table.

use super::batch::{Batch, Key};
use super::sql::{Statement, columns, values};

/// A new epoch means that this node took the lease.
const SAVE_ENTITIES: &str = "
    insert into entities as e select id, kind, name, owner, parent, depth, created_at, updated_at, seq, tail, queued,
        case when busy then $19::bigint end, epoch, turn, work_collection, work_key, crashes, interrupted
    from unnest($1::bigint[], $2::bytea[], $3::bytea[], $4::bytea[], $5::bytea[], $6::bigint[], $7::bigint[],
        $8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[], $12::boolean[], $13::bigint[], $14::bigint[],
        $15::bigint[], $16::bytea[], $17::bigint[], $18::boolean[])
    it (id, kind, name, owner, parent, depth, created_at, updated_at, seq, tail, queued, busy, epoch, turn,
        work_collection, work_key, crashes, interrupted)
    on conflict (id) do update set updated_at = excluded.updated_at, seq = excluded.seq, tail = excluded.tail,
        queued = excluded.queued, epoch = excluded.epoch, turn = excluded.turn,
        work_collection = excluded.work_collection, work_key = excluded.work_key, crashes = excluded.crashes,
        interrupted = excluded.interrupted,
        holder = case when excluded.holder is null or excluded.epoch <> e.epoch then excluded.holder else e.holder end";

pub(super) const APPEND: &str =
    "insert into log select * from unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bytea[],
    $5::bigint[], $6::bigint[], $7::bytea[], $8::bigint[])";

const UNLOG: &str = "delete from log where (entity, seq) in (select * from unnest($1::bigint[], $2::bigint[]))";

const PUT_ROWS: &str = "
    insert into rows select * from unnest($1::bigint[], $2::bigint[], $3::bytea[], $4::bigint[], $5::bigint[],
        $6::bytea[], $7::boolean[], $8::bytea[], $9::boolean[], $10::bigint[])
    on conflict (entity, key, collection) do update set ord = excluded.ord, version = excluded.version,
        body = excluded.body, tagged = excluded.tagged, rank = excluded.rank, held = excluded.held, due = excluded.due";

const REMOVE_ROWS: &str = "delete from rows where (entity, collection, key) in
    (select * from unnest($1::bigint[], $2::bigint[], $3::bytea[]))";

const UNTAG: &str = "delete from tags where (entity, collection, key) in
    (select * from unnest($1::bigint[], $2::bigint[], $3::bytea[]))";

pub(super) const TAG: &str = "insert into tags (tag, entity, collection, key)
    select * from unnest($1::bytea[], $2::bigint[], $3::bigint[], $4::bytea[])";

impl Batch {
    pub(super) fn into_statements(self, node: i64) -> Vec<Statement> {
        let mut written: Vec<&Key> = self.written.keys().collect();
        written.sort_unstable_by_key(|key| self.written[*key]);
        let put: Vec<_> = written.iter().filter_map(|key| Some((key.0, self.rows.get(*key)?))).collect();
        let removed: Vec<&Key> = written.iter().copied().filter(|key| !self.rows.contains_key(*key)).collect();
        let tags: Vec<_> =
            put.iter().flat_map(|&(entity, it)| it.tags.iter().map(move |tag| (tag, entity, &it.row))).collect();
        let saved: Vec<_> =
            self.saved.iter().filter_map(|id| self.entities.get(id)).map(|it| (&it.entity, it)).collect();

        let mut states = columns!(saved, |&(entity, it)| [
            entity.id,
            &entity.kind,
            &entity.name,
            &entity.owner,
            entity.parent.as_ref(),
            entity.depth,
            entity.created_at,
            entity.updated_at,
            it.seq,
            entity.tail,
            it.queued,
            entity.busy,
            it.epoch,
            it.turn,
            it.work.as_ref().map(|work| work.0),
            it.work.as_ref().map(|work| &work.1),
            it.crashes,
            it.interrupted,
        ]);
        states.extend(values![node]);
        let changes = columns!(self.appended, |(entity, it)| [
            *entity,
            it.seq,
            it.collection,
            &it.key,
            it.operation as i64,
            it.order,
            &*it.body,
            it.at,
        ]);
        let rows = columns!(put, |&(entity, it)| [
            entity,
            it.row.collection,
            &it.row.key,
            it.row.order,
            it.row.version,
            (!it.logged).then_some(&*it.row.body),
            !it.tags.is_empty(),
            it.slot.as_ref().map(|slot| &slot.rank),
            it.slot.as_ref().is_some_and(|slot| slot.held),
            it.row.due,
        ]);
        let bulk = [
            (saved.len(), SAVE_ENTITIES, states),
            (self.appended.len(), APPEND, changes),
            (self.unlogged.len(), UNLOG, columns!(self.unlogged, |&(entity, seq)| [entity, seq])),
            (put.len(), PUT_ROWS, rows),
            (removed.len(), REMOVE_ROWS, columns!(removed, |key| [key.0, key.1, &key.2])),
            (self.untagged.len(), UNTAG, columns!(self.untagged, |key| [key.0, key.1, &key.2])),
            (tags.len(), TAG, columns!(tags, |&(tag, entity, row)| [tag, entity, row.collection, &row.key])),
        ];
        let needed = bulk.into_iter().filter(|(count, ..)| *count > 0);
        needed.map(|(_, sql, values)| Statement::new(sql, values)).chain(self.statements).collect()
    }
}
