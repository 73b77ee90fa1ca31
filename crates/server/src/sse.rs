//! Server-sent event streams that end when their caller loses access, or the process stops.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use antiphon_runtime::{AccessWatch, Runtime, Seat};
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::auth::Caller;
use crate::error::ApiResult;

/// Shorter than the idle timeouts of common proxies.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// Gives the frames of a stream.
pub(crate) trait Source: Send + 'static {
    /// The next frames, or `None` at the end. It must lose nothing when its future is dropped.
    fn frames(&mut self) -> impl Future<Output = Option<String>> + Send;
}

struct Connection<S> {
    source: S,
    access: AccessWatch,
    keep_alive: Interval,
    _seat: Arc<Seat>,
}

impl<S: Source> Connection<S> {
    async fn next(&mut self) -> Option<String> {
        loop {
            let idle = tokio::select! {
                biased;
                () = self.access.doubted() => false,
                _ = self.keep_alive.tick() => true,
                frames = self.source.frames() => return frames,
            };
            // The client reconnects, and is checked as on any request.
            if !Box::pin(self.access.stands()).await {
                return None;
            }
            if idle {
                return Some(":\n\n".to_owned());
            }
        }
    }
}

/// A reply that sends `first` at once, and then whatever the source gives.
pub(crate) async fn respond(
    runtime: &Runtime,
    caller: Caller,
    first: String,
    source: impl Source,
) -> ApiResult<Response> {
    let mut keep_alive = tokio::time::interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
    keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let access = runtime.watch_access(&caller.access, caller.token).await?;
    let connection = Connection { source, access, keep_alive, _seat: caller.seat };
    let rest = stream::unfold(connection, |mut connection| async { Some((connection.next().await?, connection)) });
    let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
    // The second header stops nginx from holding frames back.
    Ok(([(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")], body).into_response())
}
