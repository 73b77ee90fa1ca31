//! What load balancers and monitoring read.

use antiphon_runtime::metrics::CONTENT_TYPE;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::routing::{ApiRouter, get_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            "/ready",
            get_with(ready, |op| {
                op.id("ready")
                    .summary("Say whether this process should be sent requests")
                    .response::<200, String>()
                    .response::<503, String>()
            }),
        )
        .api_route(
            "/api/metrics",
            get_with(metrics, |op| {
                op.id("readMetrics").summary("Read this process's Prometheus metrics").response::<200, String>()
            }),
        )
}

/// The runtime logs a change of readiness once, so a refusal is not logged here as other failures are.
async fn ready(State(app): State<App>) -> Response {
    match app.runtime.ready().await {
        Ok(()) => "ok".into_response(),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, why.to_string()).into_response(),
    }
}

async fn metrics(State(app): State<App>, caller: Caller) -> ApiResult<Response> {
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], app.runtime.metrics(&caller).await?).into_response())
}
