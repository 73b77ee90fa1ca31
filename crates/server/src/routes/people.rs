//! The people of the installation, their invites and their API tokens.

use antiphon_protocol::people::{
    ApiTokenList, ApiTokenRequest, InviteList, InviteRequest, IssuedApiToken, IssuedLink, PeopleList, Principal,
    RoleChange,
};
use antiphon_runtime::Issued;
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Body, Path};
use crate::routing::{ApiRouter, delete_with, get_with, patch_with, post_with};

type Created<T> = ApiResult<(StatusCode, Json<T>)>;

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route("/api/people", get_with(people, |op| op.id("listPeople").summary("List the admins and members")))
        .api_route(
            "/api/people/{id}",
            patch_with(set_role, |op| op.id("setRole").summary("Change someone's role"))
                .delete_with(remove, |op| op.id("removePerson").summary("Remove someone and erase their data")),
        )
        .api_route(
            "/api/people/{id}/sign-in-link",
            post_with(sign_in_link, |op| {
                op.id("createSignInLink").summary("Make a single-use sign-in link").response::<201, Json<IssuedLink>>()
            }),
        )
        .api_route(
            "/api/invites",
            get_with(invites, |op| op.id("listInvites").summary("List the open invites")).post_with(invite, |op| {
                op.id("createInvite").summary("Make a link that lets one person in").response::<201, Json<IssuedLink>>()
            }),
        )
        .api_route("/api/invites/{id}", delete_with(uninvite, |op| op.id("revokeInvite").summary("Revoke an invite")))
        .api_route(
            "/api/tokens",
            get_with(tokens, |op| op.id("listTokens").summary("List the caller's API tokens")).post_with(mint, |op| {
                op.id("createToken").summary("Make an API token").response::<201, Json<IssuedApiToken>>()
            }),
        )
        .api_route("/api/tokens/{id}", delete_with(revoke, |op| op.id("revokeToken").summary("Revoke an API token")))
}

#[derive(Deserialize, JsonSchema)]
struct Listed {
    /// The `id` that it is listed with.
    id: String,
}

async fn people(State(app): State<App>, caller: Caller) -> ApiResult<Json<PeopleList>> {
    Ok(Json(app.runtime.people(&caller).await?))
}

async fn set_role(
    State(app): State<App>,
    caller: Caller,
    Path(person): Path<Listed>,
    Body(change): Body<RoleChange>,
) -> ApiResult<Json<Principal>> {
    Ok(Json(app.runtime.set_role(&caller, &person.id, change.role).await?))
}

async fn remove(State(app): State<App>, caller: Caller, Path(person): Path<Listed>) -> ApiResult<NoContent> {
    app.runtime.remove_person(&caller, &person.id).await?;
    Ok(NoContent)
}

async fn sign_in_link(
    State(app): State<App>,
    caller: Caller,
    Path(person): Path<Listed>,
    headers: HeaderMap,
) -> Created<IssuedLink> {
    link(&app, &headers, app.runtime.sign_in_link(&caller.access, &person.id).await?)
}

async fn invites(State(app): State<App>, caller: Caller) -> ApiResult<Json<InviteList>> {
    Ok(Json(app.runtime.invites(&caller).await?))
}

async fn invite(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Body(request): Body<InviteRequest>,
) -> Created<IssuedLink> {
    link(&app, &headers, app.runtime.invite(&caller.access, &request).await?)
}

async fn uninvite(State(app): State<App>, caller: Caller, Path(invite): Path<Listed>) -> ApiResult<NoContent> {
    app.runtime.revoke_invite(&caller, &invite.id).await?;
    Ok(NoContent)
}

/// The link leads to the public URL, or else to wherever the caller reached this server.
fn link(app: &App, request: &HeaderMap, Issued { id, token, expires_at }: Issued) -> Created<IssuedLink> {
    let text = |name| request.get(name).and_then(|value| value.to_str().ok());
    let base = match (&app.options.public_url, text(header::HOST)) {
        (Some(public), _) => public.to_string(),
        (None, host) => format!("http://{}/", host.unwrap_or_default()),
    };
    Ok((StatusCode::CREATED, Json(IssuedLink { id, url: format!("{base}#token={token}"), token, expires_at })))
}

async fn tokens(State(app): State<App>, caller: Caller) -> ApiResult<Json<ApiTokenList>> {
    Ok(Json(app.runtime.api_tokens(&caller).await?))
}

async fn mint(State(app): State<App>, caller: Caller, Body(request): Body<ApiTokenRequest>) -> Created<IssuedApiToken> {
    Ok((StatusCode::CREATED, Json(app.runtime.create_api_token(&caller.access, &request).await?)))
}

async fn revoke(State(app): State<App>, caller: Caller, Path(token): Path<Listed>) -> ApiResult<NoContent> {
    app.runtime.revoke_api_token(&caller, &token.id).await?;
    Ok(NoContent)
}
