//! What a conversation's model is given: references to pick from, and pinned context.

use antiphon_protocol::references::ReferenceList;
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::entity_path;
use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{EntityPath, Path, Query, RowPath};
use crate::routing::{ApiRouter, delete_with, get_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            entity_path!("/references"),
            get_with(references, |op| op.id("findReferences").summary("Offer what an @ could point to")),
        )
        .api_route(
            entity_path!("/context/{key}"),
            delete_with(unpin, |op| op.id("removeContext").summary("Take an entry out of the model's context")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct ReferenceQuery {
    /// What has been typed after the `@`.
    #[serde(default)]
    query: String,
}

async fn references(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<EntityPath>,
    Query(ReferenceQuery { query }): Query<ReferenceQuery>,
) -> ApiResult<Json<ReferenceList>> {
    Ok(Json(app.runtime.references(&caller, &path.address(), query).await?))
}

async fn unpin(State(app): State<App>, caller: Caller, Path(path): Path<RowPath>) -> ApiResult<NoContent> {
    app.runtime.unpin_context(&caller, &path.entity.address(), &path.key).await?;
    Ok(NoContent)
}
