//! SQLite's side of a transfer.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use tokio::sync::mpsc;

use crate::Error;
use crate::transfer::{Cell, Chunk, Loading, Part};

/// The select that dumps a part, and the statements that load one row of it.
fn statements(part: Part) -> (&'static str, &'static [&'static str]) {
    match part {
        Part::Entities => (
            "select id, kind, name, owner, parent, depth, created_at, updated_at, seq, tail, queued, held, epoch, turn,
             work_collection, work_key, crashes, interrupted, floor from entities order by id",
            &["insert into entities values (?, cast(? as text), cast(? as text), cast(? as text), cast(? as text),
               ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, cast(? as text), ?, ?, ?)"],
        ),
        Part::LastId => (
            "select coalesce(max(seq), 0) from sqlite_sequence where name = 'entities'",
            &["delete from sqlite_sequence where name = 'entities'", "insert into sqlite_sequence values ('entities', ?)"],
        ),
        Part::Log => (
            "select entity, seq, collection, key, operation, ord, b.body, at from log l
             cross join bodies b on b.id = l.body order by entity, seq",
            &[
                "insert into bodies (body) values (cast(?7 as text))",
                "insert into log values (?1, ?2, ?3, cast(?4 as text), ?5, ?6, last_insert_rowid(), ?8)",
            ],
        ),
        Part::Rows => (
            "select entity, collection, key, ord, version, (select body from bodies where id = r.body and not r.logged),
             tagged, rank, held, due from rows r order by entity, key, collection",
            &[
                "insert into bodies (body) select cast(?6 as text) where ?6 is not null",
                "insert into rows values (?1, ?2, cast(?3 as text), ?4, ?5,
                 iif(?6 is null, (select body from log where entity = ?1 and seq = ?5), last_insert_rowid()),
                 ?6 is null, ?7, cast(?8 as text), ?9, ?10)",
            ],
        ),
        Part::Tags => (
            "select tag, entity, collection, key from tags order by id",
            &["insert into tags (tag, entity, collection, key, body) select cast(?1 as text), entity, collection, key, body
               from rows where entity = ?2 and collection = ?3 and key = cast(?4 as text)"],
        ),
        Part::Records => (
            "select space, key, version, tag, expires, entity, body from records order by space, key",
            &["insert into records values (cast(? as text), cast(? as text), ?, cast(? as text), ?, ?, ?)"],
        ),
    }
}

pub(super) fn dump(db: &Connection, sink: &mpsc::Sender<Chunk>) -> Result<(), Error> {
    let send = |chunk: Chunk| sink.blocking_send(chunk).map_err(|_| Error::Incomplete);
    for part in Part::ALL {
        let (mut select, mut chunk) = (db.prepare(statements(part).0)?, Chunk::new(part));
        let mut rows = select.query(())?;
        while let Some(row) = rows.next()? {
            let cell = |(index, kind): (usize, char)| match kind {
                'i' => row.get(index).map(Cell::Int),
                _ => Ok(Cell::Bytes(row.get_ref(index)?.as_bytes_or_null()?.map(<[u8]>::to_vec))),
            };
            let cells = part.columns().char_indices().map(cell).collect::<Result<_, _>>()?;
            chunk.push(cells).map_or(Ok(()), send)?;
        }
        send(chunk)?;
    }
    Ok(())
}

pub(super) fn load(db: &Connection, mut chunks: Loading) -> Result<(), Error> {
    if db.query_row("select exists (select 1 from entities) or exists (select 1 from records)", (), |row| row.get(0))? {
        return Err(Error::NotEmpty);
    }
    // The savepoint undoes a load that is cut short, without failing the rest of the writer's batch.
    db.execute_batch("savepoint load")?;
    let loaded = (|| {
        while let Some(chunk) = chunks.blocking_recv().ok_or(Error::Incomplete)? {
            for (row, sql) in
                chunk.rows.iter().flat_map(|row| statements(chunk.part).1.iter().map(move |sql| (row, sql)))
            {
                let mut insert = db.prepare_cached(sql)?;
                let values = row.iter().take(insert.parameter_count()).map(|cell| match cell {
                    Cell::Int(Some(number)) => ValueRef::Integer(*number),
                    Cell::Bytes(Some(bytes)) => ValueRef::Blob(bytes),
                    Cell::Int(None) | Cell::Bytes(None) => ValueRef::Null,
                });
                insert.execute(rusqlite::params_from_iter(values))?;
            }
        }
        Ok(())
    })();
    db.execute_batch(if loaded.is_ok() { "release load" } else { "rollback to load; release load" })?;
    loaded
}
