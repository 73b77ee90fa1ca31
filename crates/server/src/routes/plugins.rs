//! Plugins' settings, what they add to the web app, and completions for commands' arguments.

use antiphon_protocol::plugins::{
    Completions, Extensions, PluginInfo, PluginList, PluginPatch, PluginTest, TestResult,
};
use antiphon_runtime::{CompletionQuery, Error};
use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::entity_path;
use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Body, EntityPath, Path, Query};
use crate::routing::{ApiRouter, get_with, post_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route("/api/plugins", get_with(list, |op| op.id("listPlugins").summary("List the plugins")))
        .api_route(
            "/api/plugins/{id}",
            get_with(get, |op| op.id("getPlugin").summary("Read a plugin's settings"))
                .put_with(update, |op| op.id("updatePlugin").summary("Change a plugin's settings")),
        )
        .api_route(
            "/api/plugins/{id}/test",
            post_with(test, |op| op.id("testPlugin").summary("Run a plugin's connection test")),
        )
        .api_route(
            "/api/plugins/{id}/actions/{action}",
            post_with(act, |op| op.id("runPluginAction").summary("Run an action of a plugin's own card")),
        )
        .api_route(
            "/api/extensions",
            get_with(extensions, |op| op.id("getExtensions").summary("List what plugins add to the web app")),
        )
        .api_route(
            "/api/plugin-modules/{name}",
            get_with(module, |op| {
                op.id("getPluginModule").summary("Load a plugin's renderer").response::<200, String>()
            }),
        )
        .api_route(
            entity_path!("/completions"),
            get_with(complete, |op| op.id("completeArgument").summary("Offer values for a command's argument")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct PluginPath {
    /// The plugin's id.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct ActionPath {
    /// The plugin's id.
    id: String,
    /// One of the actions that the plugin documents.
    action: String,
}

#[derive(Deserialize, JsonSchema)]
struct ModulePath {
    /// The module's file name.
    name: String,
}

async fn list(State(app): State<App>, caller: Caller) -> ApiResult<Json<PluginList>> {
    Ok(Json(app.runtime.plugins(&caller).await?))
}

async fn get(State(app): State<App>, caller: Caller, Path(path): Path<PluginPath>) -> ApiResult<Json<PluginInfo>> {
    Ok(Json(app.runtime.plugin(&caller, &path.id).await?))
}

async fn update(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<PluginPath>,
    Body(patch): Body<PluginPatch>,
) -> ApiResult<Json<PluginInfo>> {
    Ok(Json(app.runtime.update_plugin(&caller, &path.id, patch).await?))
}

async fn test(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<PluginPath>,
    Body(request): Body<PluginTest>,
) -> ApiResult<Json<TestResult>> {
    Ok(Json(app.runtime.test_plugin(&caller, &path.id, request).await?))
}

async fn act(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<ActionPath>,
    Body(input): Body<Value>,
) -> ApiResult<Json<Value>> {
    Ok(Json(app.runtime.plugin_action(&caller, &path.id, &path.action, input).await?))
}

async fn extensions(State(app): State<App>, caller: Caller) -> ApiResult<Json<Extensions>> {
    Ok(Json(app.runtime.extensions(&caller)))
}

/// Open to anyone, like the app's own scripts: `import()` cannot send a bearer token.
async fn module(State(app): State<App>, Path(path): Path<ModulePath>) -> ApiResult<Response> {
    let source = app.runtime.plugin_module(&path.name).ok_or_else(|| Error::not_found("such module"))?;
    let headers = [
        (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        // Another site's page can use only the copy that was sent with its CORS headers.
        (header::VARY, "origin"),
    ];
    Ok((headers, source.to_string()).into_response())
}

async fn complete(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<EntityPath>,
    Query(query): Query<CompletionQuery>,
) -> ApiResult<Json<Completions>> {
    Ok(Json(app.runtime.complete_argument(&caller, &path.address(), query).await?))
}
