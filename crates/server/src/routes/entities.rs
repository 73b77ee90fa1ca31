//! Entities and their current rows.

use antiphon_protocol::api::{
    CollectionPage, EntityInfo, EntityList, EntityTypeList, RenameRequest, SpawnRequest, TimelinePage,
};
use antiphon_runtime::{Address, Page};
use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, NoContent, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entity_path;
use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Body, EntityPath, Path, Query};
use crate::routing::{ApiRouter, get_with, put_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route("/api/entity-types", get_with(types, |op| op.id("listEntityTypes").summary("List the entity types")))
        .api_route("/api/entities", get_with(list, |op| op.id("listEntities").summary("List the caller's entities")))
        .api_route(
            entity_path!(""),
            put_with(spawn, |op| op.id("spawnEntity").summary("Create an entity").response::<201, Json<EntityInfo>>())
                .get_with(read, |op| op.id("getEntity").summary("Read an entity"))
                .patch_with(rename, |op| op.id("renameEntity").summary("Give an entity a title"))
                .delete_with(delete, |op| op.id("deleteEntity").summary("Erase an entity and its children")),
        )
        .api_route(
            entity_path!("/collections/{name}"),
            get_with(collection, |op| op.id("readCollection").summary("Read the newest rows of a collection")),
        )
        .api_route(
            entity_path!("/timeline"),
            get_with(timeline, |op| {
                op.id("readTimeline").summary("Read what a chat view needs").response::<200, Json<TimelinePage>>()
            }),
        )
}

async fn types(State(app): State<App>, caller: Caller) -> ApiResult<Json<EntityTypeList>> {
    app.runtime.catch_up_with_all().await?;
    Ok(Json(app.runtime.entity_types(&caller)))
}

#[derive(Deserialize, JsonSchema)]
struct Family {
    /// Lists the children of this entity, `type/id`, instead of the caller's conversations.
    #[schemars(with = "Option<String>")]
    parent: Option<Address>,
}

async fn list(
    State(app): State<App>,
    caller: Caller,
    Query(family): Query<Family>,
    Query(page): Query<Page>,
) -> ApiResult<Json<EntityList>> {
    Ok(Json(app.runtime.entities(&caller, family.parent.as_ref(), &page).await?))
}

async fn spawn(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<EntityPath>,
    Body(request): Body<SpawnRequest>,
) -> ApiResult<(StatusCode, Json<EntityInfo>)> {
    let created = app.runtime.spawn(&caller, &path.address(), request.args.unwrap_or_default()).await?;
    Ok((StatusCode::CREATED, Json(created)))
}

async fn read(State(app): State<App>, caller: Caller, Path(path): Path<EntityPath>) -> ApiResult<Json<EntityInfo>> {
    Ok(Json(app.runtime.entity(&caller, &path.address()).await?))
}

async fn rename(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<EntityPath>,
    Body(request): Body<RenameRequest>,
) -> ApiResult<Json<EntityInfo>> {
    Ok(Json(app.runtime.rename(&caller, &path.address(), &request.title).await?))
}

async fn delete(State(app): State<App>, caller: Caller, Path(path): Path<EntityPath>) -> ApiResult<NoContent> {
    app.runtime.delete(&caller, &path.address()).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
struct CollectionPath {
    #[serde(flatten)]
    entity: EntityPath,
    /// The collection, such as `inbox`, `messages`, `interactions`, `slashCommands` or `manifests`.
    name: String,
}

async fn collection(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    Query(page): Query<Page>,
) -> ApiResult<Json<CollectionPage>> {
    Ok(Json(app.runtime.collection(&caller, &path.entity.address(), &path.name, &page).await?))
}

async fn timeline(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<EntityPath>,
    Query(page): Query<Page>,
) -> ApiResult<Response> {
    let timeline = app.runtime.timeline(&caller, &path.address(), &page).await?;
    // The events are JSON already, and the offset and cursor are digits.
    let next = timeline.next.map(|next| format!(r#","next":"{next}""#)).unwrap_or_default();
    let json = format!(r#"{{"events":{},"offset":"{}"{next}}}"#, timeline.events_json, timeline.offset);
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}
