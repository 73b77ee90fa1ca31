//! An entity's event log, as the read side of the Durable Streams protocol.

use std::time::Duration;

use antiphon_protocol::rows::Event;
use antiphon_runtime::{Batch, Error, Follower, Runtime, Start};
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, NoContent, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entity_path;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{EntityPath, Path, Query};
use crate::openapi::or_event_stream;
use crate::routing::{ApiRouter, get_with};
use crate::{App, sse};

const LONG_POLL: Duration = Duration::from_secs(20);
const CURSOR_SECONDS: u64 = 20;

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new().api_route(
        entity_path!("/events"),
        get_with(read, |op| {
            op.id("readEvents")
                .summary("Read or follow the event log")
                .response_with::<200, Json<Vec<Event>>, _>(or_event_stream)
                .response_with::<204, NoContent, _>(|response| response.description("A long poll timed out."))
        })
        .head_with(tail, |op| op.id("readTail").summary("Get the offset of the log's end").response::<200, ()>()),
    )
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    /// `-1` for the start (the default), `now` for the end, or an earlier `Stream-Next-Offset`.
    offset: Option<String>,
    /// How to wait at the end of the log.
    live: Option<Live>,
    /// The last `Stream-Cursor`.
    cursor: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Live {
    LongPoll,
    Sse,
}

async fn tail(State(app): State<App>, caller: Caller, Path(path): Path<EntityPath>) -> ApiResult<Response> {
    let offset = app.runtime.follow(&caller, &path.address(), Start::Now).await?.offset().to_string();
    Ok([("content-type", "application/json"), ("stream-next-offset", &offset)].into_response())
}

async fn read(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<EntityPath>,
    Query(reading): Query<Reading>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let start = reading.offset.as_deref().map(str::parse).transpose()?.unwrap_or_default();
    let mut follower = app.runtime.follow(&caller, &path.address(), start).await?;
    let mut batch = follower.read().await?;
    let cursor = Cursor { runtime: app.runtime.clone(), asked: reading.cursor.and_then(|text| text.parse().ok()) };
    match reading.live {
        Some(Live::Sse) => {
            sse::respond(&app.runtime, caller, frames(&batch, &cursor), Following { follower, cursor }).await
        }
        Some(Live::LongPoll) => {
            if batch.is_empty()
                && let Some(next) = wait(&app.runtime, &mut follower).await
            {
                // Access may have been lost during the wait.
                app.runtime.authenticate(&caller.token).await?;
                batch = next?;
            }
            let status = if batch.is_empty() { StatusCode::NO_CONTENT } else { StatusCode::OK };
            Ok(([("stream-cursor", cursor.next().to_string())], respond(status, &batch)).into_response())
        }
        None => {
            let unchanged = headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == etag(&batch));
            Ok(respond(if unchanged { StatusCode::NOT_MODIFIED } else { StatusCode::OK }, &batch))
        }
    }
}

async fn wait(runtime: &Runtime, follower: &mut Follower) -> Option<Result<Batch, Error>> {
    tokio::select! {
        next = tokio::time::timeout(LONG_POLL, follower.next()) => next.ok(),
        () = runtime.until_drained() => None,
    }
}

fn etag(batch: &Batch) -> String {
    format!("\"{}:{}:{}\"", batch.after, batch.offset, u8::from(batch.up_to_date))
}

fn respond(status: StatusCode, batch: &Batch) -> Response {
    let headers = [
        ("content-type", "application/json"),
        ("stream-next-offset", &batch.offset.to_string()),
        ("etag", &etag(batch)),
    ];
    let up_to_date = AppendHeaders(batch.up_to_date.then_some(("stream-up-to-date", "true")));
    let body = if status == StatusCode::OK { batch.events_json.to_string() } else { String::new() };
    (status, headers, up_to_date, body).into_response()
}

/// Clients put the cursor in their next URL, so that no cache can answer a live read with an old reply.
struct Cursor {
    runtime: Runtime,
    asked: Option<u64>,
}

impl Cursor {
    fn next(&self) -> u64 {
        let interval = self.runtime.now().as_second().unsigned_abs() / CURSOR_SECONDS;
        interval.max(self.asked.map_or(0, |asked| asked.saturating_add(1)))
    }
}

struct Following {
    follower: Follower,
    cursor: Cursor,
}

impl sse::Source for Following {
    async fn frames(&mut self) -> Option<String> {
        Some(frames(&self.follower.next().await.ok()?, &self.cursor))
    }
}

fn frames(batch: &Batch, cursor: &Cursor) -> String {
    let Batch { events_json, offset, up_to_date, .. } = batch;
    let control =
        format_args!(r#"{{"streamNextOffset":"{offset}","streamCursor":"{}","upToDate":{up_to_date}}}"#, cursor.next());
    if batch.is_empty() {
        format!("event: control\ndata: {control}\n\n")
    } else {
        format!("event: data\ndata: {events_json}\n\nevent: control\ndata: {control}\n\n")
    }
}
