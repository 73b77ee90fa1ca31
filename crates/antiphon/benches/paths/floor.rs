//! The floor: a server that does only what no durable turn can avoid.
//!
//! It syncs the message before it answers the send, and syncs the reply before it tells the readers. Rows that wait
//! share a transaction. It checks nothing, orders nothing and recovers nothing.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{self, State};
use axum::response::IntoResponse;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use futures_util::stream;
use parking_lot::RwLock;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

/// With a data folder in this variable, the benchmark's own program is the floor.
pub(crate) const VARIABLE: &str = "ANTIPHON_BENCH_FLOOR";

/// A conversation, an event, and who waits for the row's number.
type Unwritten = (Arc<str>, Arc<str>, oneshot::Sender<i64>);

struct Floor {
    unwritten: mpsc::UnboundedSender<Unwritten>,
    readers: RwLock<HashMap<Arc<str>, Vec<mpsc::UnboundedSender<Bytes>>>>,
}

impl Floor {
    async fn publish(&self, chat: &Arc<str>, event: Value) -> i64 {
        let (event, (written, row)) = (Arc::<str>::from(event.to_string()), oneshot::channel());
        self.unwritten.send((chat.clone(), event.clone(), written)).unwrap();
        let (row, frame) = (row.await.unwrap(), Bytes::from(format!("event: data\ndata: [{event}]\n\n")));
        for reader in self.readers.read().get(chat).into_iter().flatten() {
            let _ = reader.send(frame.clone());
        }
        row
    }
}

fn write_all(mut database: rusqlite::Connection, mut unwritten: mpsc::UnboundedReceiver<Unwritten>) {
    let mut waiting = Vec::new();
    while unwritten.blocking_recv_many(&mut waiting, usize::MAX) > 0 {
        let transaction = database.transaction().unwrap();
        let rows: Vec<i64> = {
            let mut insert = transaction.prepare_cached("insert into log (chat, event) values (?1, ?2)").unwrap();
            waiting.iter().map(|(chat, event, _)| insert.insert([chat, event]).unwrap()).collect()
        };
        transaction.commit().unwrap();
        for ((.., written), row) in waiting.drain(..).zip(rows) {
            let _ = written.send(row);
        }
    }
}

async fn send(floor: State<Arc<Floor>>, chat: extract::Path<Arc<str>>, Json(message): Json<Value>) -> Json<Value> {
    let segments = json!([{ "kind": "text", "text": message["payload"]["source"] }]);
    let key = floor.publish(&chat, json!({ "type": "inbox", "value": message })).await.to_string();
    let mut reply = json!({ "type": "message", "value": { "replyTo": key, "status": "completed" } });
    reply["value"]["segments"] = segments;
    tokio::spawn(async move { floor.publish(&chat, reply).await });
    Json(json!({ "key": key }))
}

async fn follow(floor: State<Arc<Floor>>, chat: extract::Path<Arc<str>>) -> impl IntoResponse {
    let (reader, mut frames) = mpsc::unbounded_channel();
    floor.readers.write().entry(chat.0).or_default().push(reader);
    let frames = stream::poll_fn(move |task| frames.poll_recv(task).map(|frame| frame.map(Ok::<_, Infallible>)));
    ([("content-type", "text/event-stream")], Body::from_stream(frames))
}

/// Serves the playground's routes until it is killed.
pub(crate) fn serve(folder: &Path) -> ! {
    let database = rusqlite::Connection::open(folder.join("floor.sqlite")).unwrap();
    let schema = "pragma journal_mode = wal; pragma synchronous = full;
        create table if not exists log (number integer primary key, chat text, event text);
        create index if not exists log_by_chat on log (chat)";
    database.execute_batch(schema).unwrap();
    let (unwritten, queue) = mpsc::unbounded_channel();
    std::thread::spawn(|| write_all(database, queue));
    let routes = Router::new()
        .route("/health", get(async || ()))
        .route("/api/entities/playground/{chat}", put(async || ()))
        .route("/api/entities/playground/{chat}/send", post(send))
        .route("/api/entities/playground/{chat}/events", get(follow))
        .with_state(Arc::new(Floor { unwritten, readers: RwLock::default() }));
    let threads = tokio::runtime::Runtime::new().unwrap();
    threads.block_on(crate::http::host(routes, std::env::var("ANTIPHON_PORT").unwrap().parse().unwrap()));
    loop {
        std::thread::park();
    }
}
