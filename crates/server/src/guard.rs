//! Keeps other websites out. A page elsewhere can make a browser call this server, by its address or by pointing a
//! name of its own at it, so both the `Host` and the `Origin` of each request are checked.
//!
//! A site that the owner has allowed may call with a bearer token. It never gets to use or set the session cookie.

use std::net::IpAddr;

use antiphon_runtime::ErrorKind;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::error::{ApiError, ApiResult};
use crate::{App, Options, sites};

/// Set on every reply that has not set its own.
const DEFAULT_HEADERS: [(HeaderName, HeaderValue); 3] = [
    (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'")),
    (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
];

/// Set on every reply to an allowed site.
const CROSS_ORIGIN_HEADERS: [(HeaderName, HeaderValue); 4] = [
    (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, HEAD, POST, PUT, PATCH, DELETE")),
    (header::ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static("authorization, content-type, if-none-match")),
    (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*")),
    (header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600")),
];

/// Closed even to allowed sites: the first sets the cookie, and the second needs a token that no page should have.
const NOT_FROM_OTHER_SITES: [&str; 2] = ["/api/session", "/api/embed-tokens"];

pub(crate) async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    let mut response = match check(&app, &request) {
        Ok(None) => next.run(request).await,
        Ok(Some(site)) => answer_site(site, request, next).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(value);
    }
    response
}

async fn answer_site(site: HeaderValue, mut request: Request, next: Next) -> Response {
    request.headers_mut().remove(header::COOKIE);
    let mut response = match *request.method() {
        Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        _ => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.extend(CROSS_ORIGIN_HEADERS);
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, site);
    headers.append(header::VARY, HeaderValue::from_static("origin"));
    response
}

/// Gives the request's origin if that is another site, which the owner has allowed.
fn check(app: &App, request: &Request) -> ApiResult<Option<HeaderValue>> {
    // Load balancers probe with any host, or none, and the answer gives nothing away.
    if request.uri().path() == "/ready" {
        return Ok(None);
    }
    let (options, headers) = (&app.options, request.headers());
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !host.parse::<Authority>().is_ok_and(|authority| is_ours(options, authority.host())) {
        let message = format!(
            "This server does not answer to the host {host:.100?}. To allow it, start Antiphon with --public-url."
        );
        return Err(ApiError::new(ErrorKind::Forbidden, "forbidden_host", message));
    }
    let Some(site) = headers.get(header::ORIGIN) else { return Ok(None) };
    let origin = site.to_str().unwrap_or_default();
    let same = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
    if same || options.outside_urls().any(|url| url.origin().ascii_serialization() == origin) {
        return Ok(None);
    }
    let path = request.uri().path();
    let message = match sites::is_allowed(&app.runtime, origin) {
        true if !NOT_FROM_OTHER_SITES.contains(&path) => return Ok(Some(site.clone())),
        true => format!("Another site's pages may not call {path}. Its server can."),
        false => format!("Pages from the origin {origin:.100?} may not call this server."),
    };
    Err(ApiError::new(ErrorKind::Forbidden, "forbidden_origin", message))
}

/// Ports are not compared, so that port forwards work. An IP address is safe, because nobody can rebind one.
fn is_ours(options: &Options, name: &str) -> bool {
    let names = ["localhost", &options.host].into_iter().chain(options.outside_urls().filter_map(url::Url::host_str));
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || !name.is_empty() && names.into_iter().any(|ours| ours.eq_ignore_ascii_case(name))
}
