//! The OpenAPI document, made from the routes' own types.

use std::sync::{Arc, LazyLock};

use aide::axum::ApiRouter;
use aide::openapi::{MediaType, OpenApi, SecurityScheme};
use aide::transform::{TransformOpenApi, TransformResponse};
use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::App;
use crate::auth::Caller;

pub(crate) const BEARER_SCHEME: &str = "bearer";

/// The routes, and one more that describes them.
pub(crate) fn documented(routes: ApiRouter<App>) -> Router<App> {
    let mut api = OpenApi::default();
    let router = routes.finish_api_with(&mut api, describe);
    let document = Arc::new(LazyLock::new(move || serde_json::json!(api).to_string()));
    let serve =
        move |_: Caller| async move { ([(header::CONTENT_TYPE, "application/json")], String::clone(&document)) };
    router.route("/api/openapi.json", get(serve))
}

fn describe(api: TransformOpenApi) -> TransformOpenApi {
    let bearer = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: Some("A token. A browser sends its session cookie instead.".into()),
        extensions: Default::default(),
    };
    api.title("Antiphon").version(env!("CARGO_PKG_VERSION")).security_scheme(BEARER_SCHEME, bearer)
}

/// Adds server-sent events to the types that a reply may have.
pub(crate) fn or_event_stream<T>(mut response: TransformResponse<T>) -> TransformResponse<T> {
    response.inner().content.insert("text/event-stream".into(), MediaType::default());
    response
}
