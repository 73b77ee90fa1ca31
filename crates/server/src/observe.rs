//! Counts and logs each request, by its route's template. A path or a query can hold what must not be logged.

use std::time::Instant;

use antiphon_runtime::metrics;
use axum::Router;
use axum::extract::{MatchedPath, Request};
use axum::middleware::{self, Next};
use axum::response::Response;

/// A client can make up a method, and each would be a series of its own.
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// These routes, with their requests in the metrics and the log.
pub fn observed<S: Clone + Send + Sync + 'static>(router: Router<S>) -> Router<S> {
    router.layer(middleware::from_fn(observe))
}

async fn observe(request: Request, next: Next) -> Response {
    let (began, matched) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let method = METHODS.into_iter().find(|known| *known == request.method().as_str()).unwrap_or("other");
    let response = next.run(request).await;
    let (route, status, took) =
        (matched.as_ref().map_or("other", MatchedPath::as_str), response.status(), began.elapsed());
    metrics::request(method, route, status.as_str(), took);
    tracing::debug!(method, route, status = status.as_u16(), duration_ms = took.as_micros() as f64 / 1000.0, "request");
    response
}
