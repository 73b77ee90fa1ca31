//! Managing secrets, and the entry page. No route gives a value back.

use antiphon_protocol::api::Accepted;
use antiphon_protocol::secrets::{
    AuditTrail, EntryPage, EntrySubmission, EntryToken, NewSecret, SecretLink, SecretList, SecretRef, SignInReturn,
    SignInStart,
};
use antiphon_runtime::{ENTRY_PATH, Error, SIGN_IN_RETURN_PATH};
use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{NoContent, Response};
use axum::routing::get;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::entity_path;
use crate::auth::Caller;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Body, Path, Query, RowPath};
use crate::routing::{ApiRouter, delete_with, get_with, post_with};
use crate::{App, web};

const PAGE_FILE: &str = "src/secrets/entry.html";
const DEFAULT_AUDIT_ENTRIES: usize = 100;

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            "/api/secrets",
            get_with(list, |op| op.id("listSecrets").summary("List the caller's secrets, without their values"))
                .post_with(save, |op| op.id("saveSecret").summary("Store a secret of the caller's"))
                .delete_with(revoke, |op| op.id("revokeSecret").summary("Erase a secret")),
        )
        .api_route(
            "/api/secrets/grants",
            delete_with(revoke_grant, |op| op.id("revokeSecretGrant").summary("End a child's leave to read a secret")),
        )
        .api_route(
            "/api/secrets/audit",
            get_with(audit, |op| op.id("secretAudit").summary("List what was done with the caller's secrets")),
        )
        .api_route(
            entity_path!("/interactions/{key}/link"),
            post_with(link, |op| op.id("secretLink").summary("Make or renew a sensitive request's single-use link")),
        )
        .api_route(
            "/api/secret-entry/open",
            post_with(open, |op| op.id("openSecretEntry").summary("Say what a link asks for, without spending it")),
        )
        .api_route(
            "/api/secret-entry",
            post_with(enter, |op| op.id("enterSecrets").summary("Answer a sensitive request through its link")),
        )
        .api_route(
            "/api/secret-entry/oauth",
            post_with(begin_oauth, |op| op.id("beginOauth").summary("Begin the sign-in that a link is for")),
        )
        .api_route(
            "/api/secret-entry/oauth/finish",
            post_with(finish_oauth, |op| op.id("finishOauth").summary("Finish a sign-in with the provider's code")),
        )
        .route(ENTRY_PATH, get(page))
        .route(SIGN_IN_RETURN_PATH, get(page))
}

/// Whoever the browser is signed in as. On the entry page that may be nobody.
struct Visitor(Option<Caller>);

impl FromRequestParts<App> for Visitor {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> ApiResult<Self> {
        Ok(Self(Caller::from_request_parts(parts, app).await.ok()))
    }
}

impl aide::OperationInput for Visitor {}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The secret's name.
    name: String,
    /// Whether it is the installation's.
    #[serde(default)]
    installation: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Grantee {
    /// The child's address, `type/id`.
    entity: String,
}

#[derive(Deserialize, JsonSchema)]
struct Newest {
    /// How many entries, up to 1,000.
    limit: Option<usize>,
}

impl From<Named> for SecretRef {
    fn from(Named { name, installation }: Named) -> Self {
        Self { name, installation }
    }
}

async fn list(State(app): State<App>, caller: Caller) -> ApiResult<Json<SecretList>> {
    Ok(Json(app.runtime.secrets(&caller).await?))
}

async fn save(State(app): State<App>, caller: Caller, Body(secret): Body<NewSecret>) -> ApiResult<NoContent> {
    app.runtime.save_secret(&caller, secret).await?;
    Ok(NoContent)
}

async fn revoke(State(app): State<App>, caller: Caller, Query(named): Query<Named>) -> ApiResult<NoContent> {
    app.runtime.revoke_secret(&caller, &named.into()).await?;
    Ok(NoContent)
}

async fn revoke_grant(
    State(app): State<App>,
    caller: Caller,
    Query(named): Query<Named>,
    Query(grantee): Query<Grantee>,
) -> ApiResult<NoContent> {
    app.runtime.revoke_secret_grant(&caller, &named.into(), &grantee.entity.parse()?).await?;
    Ok(NoContent)
}

async fn audit(State(app): State<App>, caller: Caller, Query(newest): Query<Newest>) -> ApiResult<Json<AuditTrail>> {
    Ok(Json(app.runtime.secret_audit(&caller, newest.limit.unwrap_or(DEFAULT_AUDIT_ENTRIES)).await?))
}

async fn link(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Path(path): Path<RowPath>,
) -> ApiResult<Json<SecretLink>> {
    // The public URL comes first, because it is the one that is registered with OAuth providers.
    let base = app.options.public_url.clone().map_or_else(|| reached_at(&app, &headers), Ok)?;
    Ok(Json(app.runtime.secret_link(&caller, &path.entity.address(), &path.key, &base).await?))
}

async fn open(State(app): State<App>, visitor: Visitor, Body(link): Body<EntryToken>) -> ApiResult<Json<EntryPage>> {
    Ok(Json(app.runtime.entry_page(&link.token, visitor.0.as_deref()).await?))
}

async fn enter(
    State(app): State<App>,
    visitor: Visitor,
    Body(body): Body<EntrySubmission>,
) -> ApiResult<Json<Accepted>> {
    Ok(Json(app.runtime.enter_secrets(body, visitor.0.as_deref()).await?))
}

async fn begin_oauth(
    State(app): State<App>,
    visitor: Visitor,
    headers: HeaderMap,
    Body(link): Body<EntryToken>,
) -> ApiResult<Json<SignInStart>> {
    Ok(Json(app.runtime.begin_oauth(&link.token, visitor.0.as_deref(), &reached_at(&app, &headers)?).await?))
}

async fn finish_oauth(
    State(app): State<App>,
    visitor: Visitor,
    Body(back): Body<SignInReturn>,
) -> ApiResult<Json<Accepted>> {
    Ok(Json(app.runtime.finish_oauth(back, visitor.0.as_deref()).await?))
}

/// The same static file for everyone, so a link preview learns nothing and spends nothing.
async fn page(headers: HeaderMap) -> ApiResult<Response> {
    let mut response = web::file(PAGE_FILE, &headers).ok_or_else(|| Error::not_found("entry page"))?;
    // The URL that a provider returns to holds its code.
    response.headers_mut().insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// This server's URL as the caller's browser knows it. The guard has checked both headers.
fn reached_at(app: &App, headers: &HeaderMap) -> Result<Url, Error> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (origin, host) = (text(header::ORIGIN), text(header::HOST));
    let is_used = |url: &&Url| url.origin().ascii_serialization() == origin || url.authority() == host;
    if let Some(declared) = app.options.outside_urls().find(is_used) {
        return Ok(declared.clone());
    }
    let scheme = if origin.strip_prefix("https://") == Some(host) { "https" } else { "http" };
    Url::parse(&format!("{scheme}://{host}")).map_err(|_| Error::invalid_at("", "The request has no usable host."))
}
