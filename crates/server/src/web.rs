//! The web app, embedded at build time.

use antiphon_runtime::Error;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, Method, Uri, header};
use axum::response::{IntoResponse, Response};
use rust_embed::Embed;
use serde::Deserialize;

use crate::error::ApiResult;
use crate::extract::Query;
use crate::{App, sites};

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; \
    font-src 'self'; connect-src 'self'; worker-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'none'";

/// The build puts a hash in the name of each file here, so none of them ever changes.
const HASHED_FOLDER: &str = "assets/";

#[derive(Embed)]
#[folder = "$OUT_DIR/dist"]
struct Files;

/// A file of the app. Any other path outside the API is one of the app's own pages.
pub(crate) async fn serve(method: Method, uri: Uri, headers: HeaderMap) -> ApiResult<Response> {
    let path = uri.path().trim_start_matches('/');
    let missing = || Error::not_found(format_args!("route {method} /{path:.200}"));
    if ![Method::GET, Method::HEAD].contains(&method) || path.split('/').next() == Some("api") {
        return Err(missing().into());
    }
    let name = if Files::get(path).is_some() || path.starts_with(HASHED_FOLDER) { path } else { "index.html" };
    Ok(file(name, &headers).ok_or_else(missing)?)
}

#[derive(Deserialize)]
pub(crate) struct Framing {
    /// The origin of the page that shows the overlay in a frame.
    site: Option<String>,
}

/// The overlay's page. Only the site that it is asked for can frame it, so that is whom it takes messages from.
pub(crate) async fn overlay(
    State(app): State<App>,
    Query(Framing { site }): Query<Framing>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let mut page = file("overlay.html", &headers).ok_or_else(|| Error::not_found("overlay in this build"))?;
    if let Some(site) = site {
        let policy = PAGE_POLICY.replace("frame-ancestors 'none'", &format!("frame-ancestors {site}"));
        let policy = HeaderValue::try_from(policy).ok().filter(|_| sites::is_allowed(&app.runtime, &site));
        let refusal = || Error::forbidden(format!("{site:.100?} may not embed the chat. Allow it with /config embed."));
        page.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy.ok_or_else(refusal)?);
    }
    Ok(page)
}

/// The file, precompressed if the client takes that.
pub(crate) fn file(name: &str, request: &HeaderMap) -> Option<Response> {
    let plain = Files::get(name)?;
    let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let compressed = [("br", "br"), ("gzip", "gz")]
        .into_iter()
        .filter(|(encoding, _)| accepted.split(',').any(|offer| offer.trim() == *encoding))
        .find_map(|(encoding, ending)| Some((encoding, Files::get(&format!("{name}.{ending}"))?.data)));
    let (encoding, data) = compressed.unzip();
    let cache = if name.starts_with(HASHED_FOLDER) { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers = [
        (header::CONTENT_TYPE, plain.metadata.mimetype()),
        (header::CACHE_CONTROL, cache),
        (header::VARY, "accept-encoding"),
        (header::CONTENT_SECURITY_POLICY, PAGE_POLICY),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    let mut response = (headers, data.unwrap_or_else(|| plain.data.clone())).into_response();
    response
        .headers_mut()
        .extend(encoding.map(|encoding| (header::CONTENT_ENCODING, HeaderValue::from_static(encoding))));
    Some(response)
}
