//! What the server of an embedding site calls.

use antiphon_protocol::people::{EmbedToken, EmbedTokenRequest, Principal};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Body, Path};
use crate::routing::{ApiRouter, get_with, post_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            "/api/embed-tokens",
            post_with(token, |op| op.id("createEmbedToken").summary("Get a short-lived token for a customer")),
        )
        .api_route(
            "/api/customers/{externalId}",
            get_with(read, |op| op.id("getCustomer").summary("Read a customer"))
                .delete_with(delete, |op| op.id("deleteCustomer").summary("Erase a customer and all their data")),
        )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CustomerPath {
    /// The site's own id for them.
    external_id: String,
}

async fn token(
    State(app): State<App>,
    caller: Caller,
    Body(request): Body<EmbedTokenRequest>,
) -> ApiResult<Json<EmbedToken>> {
    Ok(Json(app.runtime.embed_token(&caller.access, &request).await?))
}

async fn read(State(app): State<App>, caller: Caller, Path(path): Path<CustomerPath>) -> ApiResult<Json<Principal>> {
    Ok(Json(Principal::clone(&*app.runtime.customer(&caller, &path.external_id).await?)))
}

async fn delete(State(app): State<App>, caller: Caller, Path(path): Path<CustomerPath>) -> ApiResult<NoContent> {
    app.runtime.delete_customer(&caller, &path.external_id).await?;
    Ok(NoContent)
}
