//! What a person does in a conversation: send, answer, change their mind.

use antiphon_protocol::answer::Submission;
use antiphon_protocol::api::{Accepted, InboxPatch, SendRequest};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;

use super::entity_path;
use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Body, EntityPath, Path, RowPath};
use crate::routing::{ApiRouter, delete_with, patch_with, post_with};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(entity_path!("/send"), post_with(send, |op| op.id("send").summary("Put a message in the inbox")))
        .api_route(
            entity_path!("/inbox/{key}"),
            patch_with(edit, |op| op.id("editMessage").summary("Change a message that has not started"))
                .delete_with(withdraw, |op| {
                    op.id("withdrawMessage").summary("Withdraw a message that has not started")
                }),
        )
        .api_route(
            entity_path!("/interrupt"),
            post_with(interrupt, |op| op.id("interrupt").summary("Stop the running wake")),
        )
        .api_route(
            entity_path!("/interactions/{key}/answer"),
            post_with(answer, |op| op.id("answer").summary("Answer a question")),
        )
        .api_route(
            entity_path!("/interactions/{key}/cancel"),
            post_with(dismiss, |op| op.id("dismiss").summary("Dismiss a question without answering it")),
        )
        .api_route(
            entity_path!("/schedules/{key}"),
            delete_with(unschedule, |op| op.id("unschedule").summary("Remove a timer")),
        )
}

async fn send(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<EntityPath>,
    Body(request): Body<SendRequest>,
) -> ApiResult<Json<Accepted>> {
    Ok(Json(app.runtime.send(&caller, &path.address(), request).await?))
}

async fn edit(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<RowPath>,
    Body(patch): Body<InboxPatch>,
) -> ApiResult<Json<Accepted>> {
    Ok(Json(app.runtime.edit(&caller, &path.entity.address(), &path.key, patch).await?))
}

async fn withdraw(State(app): State<App>, caller: Caller, Path(path): Path<RowPath>) -> ApiResult<Json<Accepted>> {
    Ok(Json(app.runtime.withdraw(&caller, &path.entity.address(), &path.key).await?))
}

async fn interrupt(State(app): State<App>, caller: Caller, Path(path): Path<EntityPath>) -> ApiResult<NoContent> {
    app.runtime.interrupt(&caller, &path.address()).await?;
    Ok(NoContent)
}

async fn answer(
    State(app): State<App>,
    caller: Caller,
    Path(path): Path<RowPath>,
    Body(submission): Body<Submission>,
) -> ApiResult<Json<Accepted>> {
    Ok(Json(app.runtime.answer(&caller, &path.entity.address(), &path.key, submission).await?))
}

async fn dismiss(State(app): State<App>, caller: Caller, Path(path): Path<RowPath>) -> ApiResult<Json<Accepted>> {
    Ok(Json(app.runtime.dismiss(&caller, &path.entity.address(), &path.key).await?))
}

async fn unschedule(State(app): State<App>, caller: Caller, Path(path): Path<RowPath>) -> ApiResult<NoContent> {
    app.runtime.unschedule(&caller, &path.entity.address(), &path.key).await?;
    Ok(NoContent)
}
