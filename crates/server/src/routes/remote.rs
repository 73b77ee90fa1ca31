//! Registering handlers in other processes, and what those read while a wake lasts.

use antiphon_protocol::remote::{self, Read, ReadResult, Registered, Registration, RemoteType};
use antiphon_runtime::Error;
use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{NoContent, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::uploads::{UploadPath, serve_file};
use crate::App;
use crate::auth::{Caller, bearer_token};
use crate::error::ApiResult;
use crate::extract::{Body, Path};
use crate::openapi::gives_file;
use crate::routing::{ApiRouter, get_with, post_with, put_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            "/api/entity-types/{name}",
            put_with(register, |op| {
                op.id("registerEntityType").summary("Register an entity type whose handler is at a URL")
            })
            .get_with(registration, |op| op.id("getEntityType").summary("Read a registration"))
            .delete_with(unregister, |op| op.id("unregisterEntityType").summary("Erase a registration")),
        )
        .api_route(
            "/api/remote-handlers.schema.json",
            get_with(
                async || Json(remote::schema()),
                |op| op.id("getRemoteSchema").summary("The JSON Schema of a remote handler's requests and effects"),
            ),
        )
        .api_route("/api/wake/read", post_with(read, |op| op.id("readForWake").summary("Read with a wake's token")))
        .api_route(
            "/api/wake/files/{id}",
            get_with(file, |op| op.id("downloadForWake").summary("Fetch a file with a wake's token").with(gives_file)),
        )
}

#[derive(Deserialize, JsonSchema)]
struct TypePath {
    /// The entity type.
    name: String,
}

/// A registration that has not been read yet, so that a misspelt field can be refused.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Unread(#[schemars(with = "Registration")] Map<String, Value>);

async fn register(
    State(app): State<App>,
    caller: Caller,
    Path(TypePath { name }): Path<TypePath>,
    Body(Unread(mut body)): Body<Unread>,
) -> ApiResult<Json<Registered>> {
    // An editor adds the first, and a GET the others.
    body.retain(|field, _| !["$schema", "name", "registeredBy"].contains(&field.as_str()));
    let registration = remote::read_strictly(&body.into()).map_err(|it| Error::invalid("invalid_body", vec![it]))?;
    Ok(Json(app.runtime.register_type(&caller, &name, registration).await?))
}

async fn registration(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<TypePath>,
) -> ApiResult<Json<RemoteType>> {
    Ok(Json(app.runtime.registered_type(&caller, &path.name).await?))
}

async fn unregister(State(app): State<App>, caller: Caller, Path(path): Path<TypePath>) -> ApiResult<NoContent> {
    app.runtime.unregister_type(&caller, &path.name).await?;
    Ok(NoContent)
}

async fn read(State(app): State<App>, headers: HeaderMap, Body(read): Body<Read>) -> ApiResult<Json<ReadResult>> {
    Ok(Json(app.runtime.read_for_wake(&bearer_token(&headers).unwrap_or_default(), read).await?))
}

async fn file(State(app): State<App>, headers: HeaderMap, Path(path): Path<UploadPath>) -> ApiResult<Response> {
    let file = app.runtime.file_for_wake(&bearer_token(&headers).unwrap_or_default(), &path.id).await?;
    Ok(serve_file(&file.info, file.bytes.into()))
}
