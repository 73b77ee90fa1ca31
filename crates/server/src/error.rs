//! Refusals as HTTP replies.

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, Operation};
use antiphon_protocol::api::{ErrorBody, ErrorInfo};
use antiphon_runtime::{Error, ErrorKind};
use axum::Json;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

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
        let (status, extra) = match error.kind() {
            ErrorKind::Malformed => (StatusCode::BAD_REQUEST, None),
            ErrorKind::Unauthenticated => (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer"))),
            ErrorKind::Forbidden => (StatusCode::FORBIDDEN, None),
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, None),
            ErrorKind::Conflict => (StatusCode::CONFLICT, None),
            ErrorKind::Gone => (StatusCode::GONE, None),
            ErrorKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            ErrorKind::Invalid => (StatusCode::UNPROCESSABLE_ENTITY, None),
            ErrorKind::Full => (StatusCode::TOO_MANY_REQUESTS, Some((header::RETRY_AFTER, "1"))),
            ErrorKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, Some((header::RETRY_AFTER, "1"))),
            ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        if status.is_server_error() {
            tracing::error!("a request failed: {error}");
        }
        let info = ErrorInfo { code: error.code().into(), message: error.to_string(), details: error.details().into() };
        let mut response = (status, Json(ErrorBody { error: info })).into_response();
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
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
