//! Server-sent event streams that end when their caller loses access.

use std::convert::Infallible;
use std::time::Duration;

use antiphon_runtime::Runtime;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::auth::Caller;

/// Shorter than the idle timeouts of common proxies.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// Gives the frames of a stream.
pub(crate) trait Source: Send + 'static {
    /// The next frames, or `None` at the end. It must lose nothing when its future is dropped.
    fn frames(&mut self) -> impl Future<Output = Option<String>> + Send;
}

struct Connection<S> {
    source: S,
    runtime: Runtime,
    caller: Caller,
    access_changes: watch::Receiver<()>,
    keep_alive: Interval,
}

impl<S: Source> Connection<S> {
    async fn next(&mut self) -> Option<String> {
        loop {
            let idle = tokio::select! {
                biased;
                _ = self.access_changes.changed() => false,
                _ = self.keep_alive.tick() => true,
                frames = self.source.frames() => return frames,
            };
            // A changed role ends the stream too. The client reconnects, and is checked as on any request.
            let current = Box::pin(self.runtime.authenticate(&self.caller.token)).await.ok()?;
            if current.role != self.caller.role {
                return None;
            }
            if idle {
                return Some(":\n\n".to_owned());
            }
        }
    }
}

/// A reply that sends `first` at once, and then whatever the source gives.
pub(crate) fn respond(runtime: &Runtime, caller: Caller, first: String, source: impl Source) -> Response {
    let mut keep_alive = tokio::time::interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
    keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut access_changes = runtime.access_changes();
    // Access may have been lost between the request's own check and now.
    access_changes.mark_changed();
    let connection = Connection { source, runtime: runtime.clone(), caller, access_changes, keep_alive };
    let rest = stream::unfold(connection, |mut connection| async { Some((connection.next().await?, connection)) });
    let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
    // The second header stops nginx from holding frames back.
    ([(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")], body).into_response()
}
