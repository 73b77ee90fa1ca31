//! Who is calling: a bearer token, or the browser's session cookie.

use std::ops::Deref;
use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use antiphon_protocol::people::{Principal, Role};
use antiphon_runtime::{Access, Error, ErrorKind, Seat};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use cookie::Cookie;

use crate::App;
use crate::error::{ApiError, ApiResult};
use crate::openapi::BEARER_SCHEME;

/// The parts of `/api` that a chat needs. Guests are other sites' customers, so every other route is closed to them.
const FOR_GUESTS: &[&str] =
    &["entities", "entity-types", "extensions", "grants", "live", "me", "questions", "schedules", "secrets", "uploads"];

/// The signed-in principal. A route that takes one refuses everyone else.
pub(crate) struct Caller {
    pub(crate) access: Access,
    /// Kept so that a long-lived reply can check it again.
    pub(crate) token: String,
    pub(crate) seat: Arc<Seat>,
}

impl Deref for Caller {
    type Target = Principal;

    fn deref(&self) -> &Principal {
        self.access.principal()
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> ApiResult<Self> {
        let token = bearer_token(&parts.headers).or_else(|| session_token(app, &parts.headers)).ok_or_else(|| {
            let message = "Sign in with the link that Antiphon printed, or send `Authorization: Bearer TOKEN`.";
            ApiError::new(ErrorKind::Unauthenticated, "unauthenticated", message)
        })?;
        let access = app.runtime.access(&token).await?;
        let part = parts.uri.path().split('/').nth(2).unwrap_or_default();
        if access.principal().role == Role::Guest && !FOR_GUESTS.contains(&part) {
            return Err(Error::forbidden("An embed token reaches only its own conversations.").into());
        }
        let seat = Arc::new(app.runtime.seat(access.principal())?);
        // The body is read later, and counts against the same person.
        parts.extensions.insert(seat.clone());
        Ok(Self { access, token, seat })
    }
}

impl OperationInput for Caller {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        operation.security.push([(BEARER_SCHEME.to_owned(), Vec::new())].into_iter().collect());
    }
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}

pub(crate) fn session_token(app: &App, headers: &HeaderMap) -> Option<String> {
    // Other sites on this host set cookies too, and not always in ASCII.
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == app.cookie_name).map(|cookie| cookie.value().to_owned())
}
