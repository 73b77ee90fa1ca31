//! Reads bodies, paths and queries, and refuses bad ones in the API's own error shape.

use std::sync::Arc;
use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use antiphon_protocol::Problem;
use antiphon_protocol::limits::ValueCount;
use antiphon_runtime::{Address, Error, ErrorKind, Seat};
use axum::body::{BodyDataStream, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use crate::App;
use crate::error::{ApiError, ApiResult};

/// How long the rest of an oversize body is read and thrown away.
const DISCARD_FOR: Duration = Duration::from_secs(5);

/// The time that each byte earns its sender, so that a drip of under 1 KB a second counts as stalled.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);

/// About what one value takes once it is read, with its copies. In `[{"":0},…]` that is 70 times its text.
const MEMORY_PER_VALUE: usize = 256;

/// A JSON body. An empty one reads as `{}`.
pub(crate) struct Body<T>(pub(crate) T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> ApiResult<Self> {
        let (seat, limits) = (request.extensions().get::<Arc<Seat>>().cloned(), app.runtime.limits());
        let bytes = read_body(app, request, limits.body_bytes, "limits.body_bytes").await?;
        let values = ValueCount::new(limits)
            .add(&bytes)
            .map_err(|over| ApiError::new(ErrorKind::TooLarge, "body_too_large", format!("The body holds {over}.")))?;
        seat.map_or(Ok(()), |seat| seat.hold(values * MEMORY_PER_VALUE))?;
        // Windows tools save a JSON file with a byte order mark.
        let json = if bytes.is_empty() { b"{}" } else { bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes) };
        serde_json::from_slice(json).map(Self).map_err(|error| explain::<T>(json, &error))
    }
}

/// Tracking the path slows every read, so it is done only after one has failed.
fn explain<T: DeserializeOwned>(json: &[u8], error: &serde_json::Error) -> ApiError {
    if let Err(syntax) = serde_json::from_slice::<serde_json::Value>(json) {
        let hint = match syntax.to_string() {
            text if text.contains("hex escape") => " Text may not hold a lone surrogate.",
            text if text.contains("recursion limit") => " JSON nesting is limited to 128 levels.",
            _ => "",
        };
        return ApiError::new(
            ErrorKind::Malformed,
            "malformed_json",
            format!("The body is not valid JSON: {syntax}.{hint}"),
        );
    }
    if !json.trim_ascii_start().starts_with(b"{") {
        return Error::invalid("invalid_body", vec![Problem::new("", "The body must be a JSON object.")]).into();
    }
    let located = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json)).err();
    let path = located.map(|located| antiphon_protocol::pointer_of(located.path())).unwrap_or_default();
    Error::invalid("invalid_body", vec![Problem::new(path, format!("{:.300}", error.to_string()))]).into()
}

/// The whole body, unless it is over `limit` bytes or stalls. `setting` names the limit in the refusal.
pub(crate) async fn read_body(app: &App, request: Request, limit: usize, setting: &str) -> ApiResult<Vec<u8>> {
    let (seat, body) = (request.extensions().get::<Arc<Seat>>().cloned(), request.into_body());
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(declared.min(limit)));
    let patience = app.runtime.limits().client_patience();
    let mut deadline = Instant::now() + patience;
    let refusal = loop {
        if declared.max(bytes.len()) > limit {
            let message = format!("The body is over the limit of {limit} bytes ({setting}).");
            break ApiError::new(ErrorKind::TooLarge, "body_too_large", message);
        }
        let chunk = match timeout_at(deadline, chunks.next()).await {
            Ok(None) => return Ok(bytes),
            Ok(Some(Ok(chunk))) => chunk,
            Ok(Some(Err(cause))) => {
                return Err(ApiError::new(
                    ErrorKind::Malformed,
                    "broken_body",
                    format!("The body was cut off: {cause}"),
                ));
            }
            Err(_) => {
                let message = "The body came too slowly (limits.client_seconds).";
                return Err(ApiError::new(ErrorKind::TooSlow, "body_too_slow", message));
            }
        };
        if let Some(Err(refusal)) = seat.as_ref().map(|seat| seat.hold(chunk.len())) {
            break refusal.into();
        }
        bytes.extend_from_slice(&chunk);
        deadline = (deadline + TIME_PER_BYTE.mul_f64(chunk.len() as f64)).min(Instant::now() + patience);
    };
    tokio::spawn(tokio::time::timeout(DISCARD_FOR, discard(chunks)));
    Err(refusal)
}

/// Closing on a client that is still sending resets the connection, and it would never see the refusal.
async fn discard(mut chunks: BodyDataStream) {
    while let Some(Ok(_)) = chunks.next().await {}
}

impl<T: JsonSchema> OperationInput for Body<T> {
    fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
        axum::Json::<T>::operation_input(ctx, operation);
    }
}

/// Wraps one of axum's extractors, to give its refusal our shape.
macro_rules! extractor {
    ($name:ident, $code:literal) => {
        pub(crate) struct $name<T>(pub(crate) T);

        impl<T: DeserializeOwned + Send> FromRequestParts<App> for $name<T> {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> ApiResult<Self> {
                let found = axum::extract::$name::<T>::from_request_parts(parts, app).await;
                found
                    .map(|found| Self(found.0))
                    .map_err(|why| ApiError::new(ErrorKind::Malformed, $code, why.body_text()))
            }
        }

        impl<T: JsonSchema> OperationInput for $name<T> {
            fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
                axum::extract::$name::<T>::operation_input(ctx, operation);
            }
        }
    };
}
extractor!(Path, "malformed_path");
extractor!(Query, "malformed_query");

#[derive(Deserialize, JsonSchema)]
pub(crate) struct EntityPath {
    /// The entity type.
    #[serde(rename = "type")]
    kind: String,
    /// The entity's id.
    id: String,
}

impl EntityPath {
    pub(crate) fn address(self) -> Address {
        Address::new(self.kind, self.id)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct RowPath {
    #[serde(flatten)]
    pub(crate) entity: EntityPath,
    /// The row's key.
    pub(crate) key: String,
}
