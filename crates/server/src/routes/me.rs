//! Signing in and out, and what belongs to the caller across all conversations.

use antiphon_protocol::api::{LiveFrame, ProfilePatch, QuestionList, ScheduleList, SignInRequest};
use antiphon_protocol::people::{Principal, Role};
use antiphon_runtime::{ErrorKind, Feed};
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, NoContent, Response};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use futures_util::FutureExt;

use crate::auth::{Caller, session_token};
use crate::error::{ApiError, ApiResult};
use crate::extract::{Body, Query};
use crate::openapi::or_event_stream;
use crate::routing::{ApiRouter, get_with, post_with};
use crate::{App, sse};

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            "/api/session",
            post_with(sign_in, |op| {
                op.id("signIn")
                    .summary("Trade a sign-in link or an invite for a session cookie")
                    .response::<200, Json<Principal>>()
            })
            .delete_with(sign_out, |op| op.id("signOut").summary("End the session").response::<204, NoContent>()),
        )
        .api_route(
            "/api/me",
            get_with(me, |op| op.id("getMe").summary("Say who the caller is"))
                .patch_with(update, |op| op.id("updateMe").summary("Change the caller's name or time zone")),
        )
        .api_route(
            "/api/questions",
            get_with(questions, |op| op.id("listQuestions").summary("List the caller's open questions")),
        )
        .api_route(
            "/api/schedules",
            get_with(schedules, |op| op.id("listSchedules").summary("List the caller's timers")),
        )
        .api_route(
            "/api/live",
            get_with(live, |op| {
                op.id("live")
                    .summary("Follow all of the caller's entities")
                    .response_with::<200, Json<LiveFrame>, _>(or_event_stream)
            }),
        )
}

async fn sign_in(
    State(app): State<App>,
    headers: HeaderMap,
    Body(request): Body<SignInRequest>,
) -> ApiResult<Response> {
    let token = request.token.trim();
    let (principal, session, life) = match (app.runtime.invited_role(token).await?, request.name) {
        (None, _) => app.runtime.sign_in(token).await?,
        (Some(_), Some(name)) => app.runtime.accept_invite(token, &name).await?,
        (Some(role), None) => {
            let role = if role == Role::Admin { "an admin" } else { "a member" };
            let message = format!("You are invited as {role}. Give your name to join.");
            return Err(ApiError::new(ErrorKind::Invalid, "name_required", message));
        }
    };
    Ok(with_cookie(&app, &headers, session, Duration::milliseconds(life), Json(principal)))
}

async fn sign_out(State(app): State<App>, headers: HeaderMap) -> ApiResult<Response> {
    if let Some(session) = session_token(&app, &headers) {
        app.runtime.sign_out(&session).await?;
    }
    Ok(with_cookie(&app, &headers, String::new(), Duration::ZERO, NoContent))
}

pub(super) fn with_cookie(
    app: &App,
    request: &HeaderMap,
    session: String,
    life: Duration,
    body: impl IntoResponse,
) -> Response {
    // The same server can be reached both through TLS and on loopback, so the page's own origin decides.
    let secure = match request.get(header::ORIGIN) {
        Some(origin) => origin.as_bytes().starts_with(b"https:"),
        None => app.options.public_url.as_ref().is_some_and(|url| url.scheme() == "https"),
    };
    let cookie = Cookie::build((&app.cookie_name, session)).path("/").http_only(true).same_site(SameSite::Strict);
    ([(header::SET_COOKIE, cookie.secure(secure).max_age(life).to_string())], body).into_response()
}

async fn me(caller: Caller) -> ApiResult<Json<Principal>> {
    Ok(as_seen_by_them(caller.clone()))
}

/// A site's claims are for its agents, and may say things that it does not tell its customer.
fn as_seen_by_them(mut person: Principal) -> Json<Principal> {
    if let Some(customer) = &mut person.customer {
        customer.claims.clear();
    }
    Json(person)
}

async fn update(State(app): State<App>, caller: Caller, Body(patch): Body<ProfilePatch>) -> ApiResult<Json<Principal>> {
    let updated = app.runtime.update_profile(&caller, &patch).await?;
    Ok(as_seen_by_them(Principal { customer: caller.customer.clone(), ..updated }))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Newest {
    /// At most this many: 200 by default, and up to 10,000.
    limit: Option<usize>,
}

async fn questions(
    State(app): State<App>,
    caller: Caller,
    Query(Newest { limit }): Query<Newest>,
) -> ApiResult<Json<QuestionList>> {
    Ok(Json(app.runtime.questions(&caller, limit).await?))
}

async fn schedules(State(app): State<App>, caller: Caller) -> ApiResult<Json<ScheduleList>> {
    Ok(Json(app.runtime.schedules(&caller).await?))
}

async fn live(State(app): State<App>, caller: Caller) -> ApiResult<Response> {
    let feed = app.runtime.feed(&caller);
    sse::respond(&app.runtime, caller, frame(&serde_json::json!(LiveFrame::Sync).to_string()), feed).await
}

const CHUNK_BYTES: usize = 64 << 10;

impl sse::Source for Feed {
    async fn frames(&mut self) -> Option<String> {
        // What is already waiting goes in the same chunk, since a browser pays for each.
        let mut frames = frame(&self.next().await);
        while frames.len() < CHUNK_BYTES
            && let Some(json) = self.next().now_or_never()
        {
            frames.push_str(&frame(&json));
        }
        Some(frames)
    }
}

fn frame(json: &str) -> String {
    format!("data: {json}\n\n")
}
