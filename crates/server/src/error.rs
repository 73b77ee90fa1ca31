//! Refusals as HTTP replies.

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, Operation};
use antiphon_protocol::Problem;
use antiphon_protocol::api::{ErrorBody, ErrorInfo};
use antiphon_protocol::layout::shorten;
use antiphon_runtime::{Error, ErrorKind};
use axum::Json;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

/// A refusal may quote a name that the caller sent, which can be as long as the body.
const LONGEST_TEXT: usize = 2000;

pub(crate) type ApiResult<T> = Result<T, ApiError>;

pub(crate) struct ApiError(Error);

impl ApiError {
    pub(crate) fn new(kind: ErrorKind, code: &'static str, message: impl Into<String>) -> Self {
        Self(Error::new(kind, code, message))
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self(error) = self;
        let retry = || Some((header::RETRY_AFTER, HeaderValue::from(error.retry_seconds())));
        let (status, extra) = match error.kind() {
            ErrorKind::Malformed => (StatusCode::BAD_REQUEST, None),
            ErrorKind::Unauthenticated => {
                (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))))
            }
            ErrorKind::Forbidden => (StatusCode::FORBIDDEN, None),
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, None),
            ErrorKind::Conflict => (StatusCode::CONFLICT, None),
            ErrorKind::Gone => (StatusCode::GONE, None),
            ErrorKind::TooSlow => (StatusCode::REQUEST_TIMEOUT, None),
            ErrorKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            ErrorKind::Invalid => (StatusCode::UNPROCESSABLE_ENTITY, None),
            ErrorKind::Full => (StatusCode::TOO_MANY_REQUESTS, retry()),
            ErrorKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, retry()),
            ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        if status.is_server_error() {
            tracing::error!(%error, "a request failed");
        }
        let short = |text: &str| shorten(text, LONGEST_TEXT).into_owned();
        let details = error.details().iter().map(|it| Problem::new(short(&it.path), short(&it.message))).collect();
        // A database's own words can name its host, its user and its files.
        let message = match error.code() {
            "storage_unavailable" => "The server cannot use its storage just now. Its log says why.".to_owned(),
            _ => short(&error.to_string()),
        };
        let info = ErrorInfo { code: error.code().into(), message, details };
        let mut response = (status, Json(ErrorBody { error: info })).into_response();
        response.headers_mut().extend(extra);
        response
    }
}

impl OperationOutput for ApiError {
    type Inner = ErrorBody;

    fn inferred_responses(
        ctx: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        Json::<ErrorBody>::operation_response(ctx, operation).map(|response| (None, response)).into_iter().collect()
    }
}

pub(crate) async fn method_not_allowed(method: Method) -> Response {
    let error = ApiError::new(ErrorKind::Malformed, "method_not_allowed", format!("This path does not take {method}."));
    (StatusCode::METHOD_NOT_ALLOWED, error).into_response()
}
