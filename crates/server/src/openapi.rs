//! The OpenAPI document, made from the routes' own types.

use std::sync::LazyLock;

use aide::openapi::{MediaType, OpenApi, SecurityScheme};
use aide::transform::{TransformOpenApi, TransformOperation, TransformResponse};
use axum::http::header;
use axum::response::IntoResponse;

use crate::auth::Caller;
use crate::routes;

pub(crate) const BEARER_SCHEME: &str = "bearer";

static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut api = OpenApi::default();
    drop(routes::all().described().finish_api_with(&mut api, describe));
    serde_json::json!(api).to_string()
});

pub(crate) async fn serve(_: Caller) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], DOCUMENT.as_str())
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

/// Says that the reply is a file, whose type is its own.
pub(crate) fn gives_file(operation: TransformOperation) -> TransformOperation {
    operation.response_with::<200, Vec<u8>, _>(|mut response| {
        response.inner().content = [("*/*".into(), MediaType::default())].into();
        response
    })
}

/// Adds server-sent events to the types that a reply may have.
pub(crate) fn or_event_stream<T>(mut response: TransformResponse<T>) -> TransformResponse<T> {
    response.inner().content.insert("text/event-stream".into(), MediaType::default());
    response
}
