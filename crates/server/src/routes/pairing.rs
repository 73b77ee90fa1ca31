//! Accounts on chat platforms, and who the owner lets in.

use antiphon_protocol::pairing::{PairingCode, PairingDecision, PairingList};
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Body, Path};
use crate::routing::{ApiRouter, delete_with, get_with, post_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route("/api/pairing", get_with(list, |op| op.id("listPairings").summary("List who can use each bot")))
        .api_route(
            "/api/pairing/{platform}/codes",
            post_with(code, |op| {
                op.id("createPairingCode")
                    .summary("Make a code that pairs an account with the caller")
                    .response::<201, Json<PairingCode>>()
            }),
        )
        .api_route(
            "/api/pairing/{platform}/requests/{id}",
            post_with(decide, |op| op.id("decidePairing").summary("Let a stranger or their group in, or not")),
        )
        .api_route(
            "/api/pairing/{platform}/accounts/{id}",
            delete_with(unpair, |op| op.id("unpairAccount").summary("Make an account a stranger again")),
        )
        .api_route(
            "/api/pairing/{platform}/groups/{id}",
            delete_with(expel, |op| op.id("expelGroup").summary("Take back a group's admission")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct PlatformPath {
    /// The id of the platform's plugin.
    platform: String,
}

#[derive(Deserialize, JsonSchema)]
struct ItemPath {
    /// The id of the platform's plugin.
    platform: String,
    /// The id of the account or the group.
    id: String,
}

async fn list(State(app): State<App>, caller: Caller) -> ApiResult<Json<PairingList>> {
    Ok(Json(app.runtime.pairings(&caller).await?))
}

async fn code(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<PlatformPath>,
) -> ApiResult<(StatusCode, Json<PairingCode>)> {
    Ok((StatusCode::CREATED, Json(app.runtime.pairing_code(&caller.access, &path.platform).await?)))
}

async fn decide(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<ItemPath>,
    Body(decision): Body<PairingDecision>,
) -> ApiResult<NoContent> {
    app.runtime.decide_pairing(&caller.access, &path.platform, &path.id, &decision).await?;
    Ok(NoContent)
}

async fn unpair(State(app): State<App>, caller: Caller, Path(path): Path<ItemPath>) -> ApiResult<NoContent> {
    app.runtime.unpair(&caller, &path.platform, &path.id).await?;
    Ok(NoContent)
}

async fn expel(State(app): State<App>, caller: Caller, Path(path): Path<ItemPath>) -> ApiResult<NoContent> {
    app.runtime.expel_group(&caller, &path.platform, &path.id).await?;
    Ok(NoContent)
}
