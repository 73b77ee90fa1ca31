//! Keeps other websites out. A page elsewhere can make a browser call this server, by its address or by pointing a
//! name of its own at it, so both the `Host` and the `Origin` of each request are checked.

use std::net::IpAddr;

use antiphon_runtime::ErrorKind;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::error::{ApiError, ApiResult};
use crate::{App, Options};

/// Set on every reply that has not set its own.
const DEFAULT_HEADERS: [(HeaderName, HeaderValue); 3] = [
    (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'")),
    (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
];

pub(crate) async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    let mut response = match check(&app.options, request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(value);
    }
    response
}

fn check(options: &Options, headers: &HeaderMap) -> ApiResult<()> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !host.parse::<Authority>().is_ok_and(|authority| is_ours(options, authority.host())) {
        let message = format!(
            "This server does not answer to the host {host:.100?}. To allow it, start Antiphon with --public-url."
        );
        return Err(ApiError::new(ErrorKind::Forbidden, "forbidden_host", message));
    }
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let origin = origin.to_str().unwrap_or_default();
    let same = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
    if same || options.outside_urls().any(|url| url.origin().ascii_serialization() == origin) {
        return Ok(());
    }
    let message = format!("Pages from the origin {origin:.100?} may not call this server.");
    Err(ApiError::new(ErrorKind::Forbidden, "forbidden_origin", message))
}

/// Ports are not compared, so that port forwards work. An IP address is safe, because nobody can rebind one.
fn is_ours(options: &Options, name: &str) -> bool {
    let names = ["localhost", &options.host].into_iter().chain(options.outside_urls().filter_map(url::Url::host_str));
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || !name.is_empty() && names.into_iter().any(|ours| ours.eq_ignore_ascii_case(name))
}
