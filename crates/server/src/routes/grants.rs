//! The tools that the caller has allowed for good.

use antiphon_protocol::widgets::ToolGrantList;
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::Path;
use crate::routing::{ApiRouter, delete_with, get_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route("/api/grants", get_with(list, |op| op.id("listGrants").summary("List the caller's standing grants")))
        .api_route("/api/grants/{id}", delete_with(revoke, |op| op.id("revokeGrant").summary("Make a tool ask again")))
}

#[derive(Deserialize, JsonSchema)]
struct GrantPath {
    /// The grant's id.
    id: String,
}

async fn list(State(app): State<App>, caller: Caller) -> ApiResult<Json<ToolGrantList>> {
    Ok(Json(app.runtime.tool_grants(&caller).await?))
}

async fn revoke(State(app): State<App>, caller: Caller, Path(path): Path<GrantPath>) -> ApiResult<NoContent> {
    app.runtime.revoke_tool_grant(&caller, &path.id).await?;
    Ok(NoContent)
}
