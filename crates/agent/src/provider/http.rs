//! The HTTP side of a call.

use std::time::Duration;

use antiphon_http::{client_for, root_cause};
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use super::{Model, ModelError, ModelErrorKind, Provider};

const ANTHROPIC_VERSION: &str = "2023-06-01";

/// The most that is read of a response that is not a stream.
const JSON_BYTES: usize = 4 << 20;

pub(super) fn request(model: &Model, method: Method, url: Url) -> Result<RequestBuilder, ModelError> {
    let client = client_for(&url).map_err(|cause| ModelError::new(ModelErrorKind::Unreachable, cause))?;
    let request = client.request(method, url);
    Ok(match (model.provider, &model.key) {
        (Provider::OpenAi, Some(key)) => request.bearer_auth(key),
        (Provider::OpenAi, None) => request,
        (Provider::Anthropic, Some(key)) => {
            request.header("anthropic-version", ANTHROPIC_VERSION).header("x-api-key", key)
        }
        (Provider::Anthropic, None) => request.header("anthropic-version", ANTHROPIC_VERSION),
    })
}

/// Posts `body`, and gives the response if it is a stream.
pub(super) async fn post(model: &Model, url: Url, body: &Value) -> Result<Response, ModelError> {
    let opened = tokio::time::timeout(model.patience(), open(request(model, Method::POST, url)?.json(body))).await;
    opened.map_err(|_| ModelErrorKind::TimedOut)?
}

async fn open(request: RequestBuilder) -> Result<Response, ModelError> {
    let response = request.send().await.map_err(|error| match error {
        // The key is the only header that can be malformed.
        _ if error.is_builder() => ModelErrorKind::Unauthorized.into(),
        _ if error.is_connect() => ModelError::new(ModelErrorKind::Unreachable, root_cause(&error)),
        _ => ModelErrorKind::CutOff.into(),
    })?;
    let (status, retry_after) = (response.status(), retry_after(response.headers()));
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    if status.is_success() && !kind.starts_with("text/html") && !kind.starts_with("application/json") {
        return Ok(response);
    }
    let body = json(response).await;
    let mut error = match status.is_success() {
        true if body.get("error").is_none() => ModelErrorKind::NotAModel.into(),
        true => ModelError::refusal(None, &body),
        false => ModelError::refusal(Some(status.as_u16()), &body),
    };
    error.retry_after = retry_after;
    Err(error)
}

/// The response's JSON, or null.
pub(super) async fn json(response: Response) -> Value {
    let body = antiphon_http::body(response, JSON_BYTES).await.ok().flatten().unwrap_or_default();
    serde_json::from_slice(&body).unwrap_or_default()
}

/// Either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let moment = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(moment.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}
