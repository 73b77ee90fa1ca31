//! What was sent to a model, and what agents remember about the caller.

use antiphon_protocol::model::{Memory, MemoryList, MemoryText, ModelCallList};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::entity_path;
use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Body, EntityPath, Path};
use crate::routing::{ApiRouter, get_with, put_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            entity_path!("/model-calls"),
            get_with(calls, |op| op.id("listModelCalls").summary("Show what was last sent to the model")),
        )
        .api_route(
            "/api/memories",
            get_with(list, |op| op.id("listMemories").summary("List what agents remember about the caller"))
                .post_with(add, |op| op.id("addMemory").summary("Add a memory")),
        )
        .api_route(
            "/api/memories/{id}",
            put_with(change, |op| op.id("changeMemory").summary("Rewrite a memory"))
                .delete_with(forget, |op| op.id("forgetMemory").summary("Remove a memory")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct MemoryPath {
    /// The memory's id.
    id: u32,
}

async fn calls(State(app): State<App>, caller: Caller, Path(path): Path<EntityPath>) -> ApiResult<Json<ModelCallList>> {
    Ok(Json(app.runtime.model_calls(&caller, &path.address()).await?))
}

async fn list(State(app): State<App>, caller: Caller) -> ApiResult<Json<MemoryList>> {
    Ok(Json(app.runtime.memories(&caller).await?))
}

async fn add(State(app): State<App>, caller: Caller, Body(new): Body<MemoryText>) -> ApiResult<Json<Memory>> {
    Ok(Json(app.runtime.save_memory(&caller, None, &new.text).await?))
}

async fn change(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<MemoryPath>,
    Body(new): Body<MemoryText>,
) -> ApiResult<Json<Memory>> {
    Ok(Json(app.runtime.save_memory(&caller, Some(path.id), &new.text).await?))
}

async fn forget(State(app): State<App>, caller: Caller, Path(path): Path<MemoryPath>) -> ApiResult<NoContent> {
    app.runtime.forget_memory(&caller, path.id).await?;
    Ok(NoContent)
}
