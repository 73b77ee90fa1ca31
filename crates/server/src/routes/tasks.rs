//! What a task card reads and does.

use antiphon_protocol::task::TaskView;
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;

use super::entity_path;
use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Path, RowPath};
use crate::routing::{ApiRouter, get_with, post_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            entity_path!("/tasks/{key}"),
            get_with(view, |op| op.id("getTask").summary("Say where a child entity stands")),
        )
        .api_route(
            entity_path!("/tasks/{key}/stop"),
            post_with(stop, |op| op.id("stopTask").summary("Stop a child entity and its descendants")),
        )
}

async fn view(State(app): State<App>, caller: Caller, Path(path): Path<RowPath>) -> ApiResult<Json<TaskView>> {
    Ok(Json(app.runtime.task(&caller, &path.entity.address(), &path.key).await?))
}

async fn stop(State(app): State<App>, caller: Caller, Path(path): Path<RowPath>) -> ApiResult<NoContent> {
    app.runtime.stop_task(&caller, &path.entity.address(), &path.key).await?;
    Ok(NoContent)
}
