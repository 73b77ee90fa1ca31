//! PostgreSQL's side of a transfer.

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio::sync::mpsc;

use super::connect::{Connector, PATIENT};
use super::sql::{self, Statement, Value};
use crate::Error;
use crate::transfer::{Cell, Chunk, Loading, Part};

/// The select that dumps a part, and the statement that loads an array for each of its columns.
fn statements(part: Part) -> (&'static str, &'static str) {
    match part {
        Part::Entities => (
            "select id, kind, name, owner, parent, depth, created_at, updated_at, seq, tail, queued,
             (holder is not null)::int::bigint, epoch, turn, work_collection, work_key, crashes, interrupted::int::bigint,
             floor from entities order by id",
            // No node has the id 0, so work that was under way is taken over.
            "insert into entities select a, b, c, d, e, f, g, h, i, j, k, case when held = 1 then 0 end, m, n, o, p, q, r = 1,
             s from unnest($1::bigint[], $2::bytea[], $3::bytea[], $4::bytea[], $5::bytea[], $6::bigint[], $7::bigint[],
             $8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[], $14::bigint[],
             $15::bigint[], $16::bytea[], $17::bigint[], $18::bigint[], $19::bigint[])
             it (a, b, c, d, e, f, g, h, i, j, k, held, m, n, o, p, q, r, s)",
        ),
        Part::LastId => (
            "select case when is_called then last_value else 0 end from entity_ids",
            "select setval('entity_ids', greatest(id, 1), id > 0) from unnest($1::bigint[]) id",
        ),
        Part::Log => ("select * from log order by entity, seq", super::flush::APPEND),
        Part::Rows => (
            "select entity, collection, key, ord, version, body, tagged::int::bigint, rank, held::int::bigint, due
             from rows order by entity, key, collection",
            "insert into rows select a, b, c, d, e, f, tagged = 1, h, held = 1, j from unnest($1::bigint[], $2::bigint[],
             $3::bytea[], $4::bigint[], $5::bigint[], $6::bytea[], $7::bigint[], $8::bytea[], $9::bigint[], $10::bigint[])
             it (a, b, c, d, e, f, tagged, h, held, j)",
        ),
        Part::Tags => ("select tag, entity, collection, key from tags order by id", super::flush::TAG),
        Part::Records => (
            "select * from records order by space, key",
            "insert into records select * from unnest($1::bytea[], $2::bytea[], $3::bigint[], $4::bytea[], $5::bigint[],
             $6::bigint[], $7::bytea[])",
        ),
    }
}

const UNMARK: &str = "drop function if exists antiphon.moved cascade";

/// Joining and every commit begin by writing to `nodes`, so a trigger there also stops a process that was frozen.
pub(super) async fn mark_moved(connector: &Connector, node: i64, to: Option<&str>) -> Result<(), Error> {
    let client = connector.connect().await?;
    let Some(to) = to else { return Ok(client.batch_execute(UNMARK).await?) };
    let refusal = format!(
        "this database's data was moved to {to}. Name that with ANTIPHON_DATABASE or ANTIPHON_DATA, \
         or run `{UNMARK}` in the database to go back to the data as it was then"
    );
    let refusal: String = client.query_one("select quote_literal($1::text)", &[&refusal]).await?.get(0);
    let mark = format!(
        "create function moved() returns trigger language plpgsql as $$ begin raise exception '%', tg_argv[0]; end $$;
         create trigger moved before insert on nodes for each row when (new.id <> {node}) execute function moved({refusal})"
    );
    Ok(client.batch_execute(&mark).await?)
}

pub(super) async fn dump(connector: &Connector, sink: mpsc::Sender<Chunk>) -> Result<(), Error> {
    let client = connector.connect().await?;
    client.batch_execute(PATIENT).await?;
    client.batch_execute("begin isolation level repeatable read read only").await?;
    for part in Part::ALL {
        let (mut rows, mut chunk) = (pin!(client.query_raw(statements(part).0, [0_i64; 0]).await?), Chunk::new(part));
        while let Some(row) = rows.try_next().await? {
            let cell = |(index, kind): (usize, char)| match kind {
                'i' => row.try_get(index).map(Cell::Int),
                _ => row.try_get(index).map(Cell::Bytes),
            };
            if let Some(full) = chunk.push(part.columns().char_indices().map(cell).collect::<Result<_, _>>()?) {
                sink.send(full).await.map_err(|_| Error::Incomplete)?;
            }
        }
        sink.send(chunk).await.map_err(|_| Error::Incomplete)?;
    }
    Ok(client.batch_execute("commit").await?)
}

pub(super) async fn load(connector: &Connector, mut chunks: Loading) -> Result<(), Error> {
    let client = connector.connect().await?;
    client.batch_execute(&format!("{PATIENT}; begin; lock entities, records in share row exclusive mode")).await?;
    if client.query_one("select exists (select from entities) or exists (select from records)", &[]).await?.get(0) {
        return Err(Error::NotEmpty);
    }
    while let Some(Chunk { part, rows, .. }) = chunks.recv().await.ok_or(Error::Incomplete)? {
        let mut columns: Vec<(Vec<_>, Vec<_>)> = vec![Default::default(); part.columns().len()];
        for (index, cell) in rows.into_iter().flat_map(|row| row.into_iter().enumerate()) {
            match cell {
                Cell::Int(number) => columns[index].0.push(number),
                Cell::Bytes(bytes) => columns[index].1.push(bytes),
            }
        }
        let arrays =
            columns.into_iter().map(|(numbers, bytes)| -> (Value, Value) { (Box::new(numbers), Box::new(bytes)) });
        let values =
            part.columns().chars().zip(arrays).map(|(kind, it)| if kind == 'i' { it.0 } else { it.1 }).collect();
        sql::pipeline(&client, vec![Statement::new(statements(part).1, values)]).await?;
    }
    Ok(client.batch_execute("commit; analyze entities, log, rows, tags, records").await?)
}
