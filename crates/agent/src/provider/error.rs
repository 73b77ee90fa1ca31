//! Why a call to a model failed, in words for the person who is waiting.

use std::time::Duration;

use serde_json::Value;

use super::Model;

const DETAIL_CHARS: usize = 300;

/// What providers say when a prompt does not fit.
const TOO_LONG: &[&str] =
    &["context_length", "context length", "context size", "context window", "prompt is too long", "too many tokens"];

/// A failed call. Its text never holds the key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    kind: ModelErrorKind,
    /// The provider's own words, until [`about`](Self::about) makes a sentence of them.
    message: String,
    pub(super) retry_after: Option<Duration>,
}

/// The sort of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelErrorKind {
    /// The key is wrong or missing.
    Unauthorized,
    /// Nothing answers at the address.
    Unreachable,
    /// The address redirects.
    Redirected,
    /// The address answers, but not with a model's stream.
    NotAModel,
    /// The server has no such path or model.
    NotFound,
    /// The account is out of credit.
    OutOfCredit,
    /// The prompt does not fit the model.
    TooLong,
    /// The server refused the request for another reason.
    Rejected,
    /// Too many calls.
    RateLimited,
    /// The server is overloaded or broken.
    Unavailable,
    /// The server stayed silent.
    TimedOut,
    /// The stream ended early.
    CutOff,
    /// The stream ran past the most that is read.
    Endless,
}

impl From<ModelErrorKind> for ModelError {
    fn from(kind: ModelErrorKind) -> Self {
        Self::new(kind, "")
    }
}

impl ModelError {
    pub(super) fn new(kind: ModelErrorKind, detail: impl Into<String>) -> Self {
        Self { kind, message: detail.into(), retry_after: None }
    }

    /// Reads a refusal. One that came inside a stream has no status.
    pub(super) fn refusal(status: Option<u16>, body: &Value) -> Self {
        use ModelErrorKind as Kind;
        // Gemini wraps its errors in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let detail = [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
        let said = error.to_string().to_lowercase();
        let code = status.map(u64::from).or_else(|| error["code"].as_u64());
        let kind = match code {
            Some(300..400) => Kind::Redirected,
            Some(401) => Kind::Unauthorized,
            Some(400 | 403) if said.contains("api key") => Kind::Unauthorized,
            Some(402) => Kind::OutOfCredit,
            _ if said.contains("insufficient_quota") || said.contains("credit balance") => Kind::OutOfCredit,
            Some(429) => Kind::RateLimited,
            Some(413) => Kind::TooLong,
            _ if TOO_LONG.iter().any(|phrase| said.contains(phrase)) => Kind::TooLong,
            Some(404 | 405) => Kind::NotFound,
            Some(408 | 500..) | None => Kind::Unavailable,
            Some(_) => Kind::Rejected,
        };
        Self::new(kind, detail.unwrap_or_default())
    }

    /// The sort of failure.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// Whether the cure is more likely in the settings than in trying again.
    pub fn needs_settings(&self) -> bool {
        !self.is_passing()
            && !matches!(self.kind, ModelErrorKind::TimedOut | ModelErrorKind::Endless | ModelErrorKind::Rejected)
    }

    pub(super) fn is_passing(&self) -> bool {
        matches!(self.kind, ModelErrorKind::RateLimited | ModelErrorKind::Unavailable | ModelErrorKind::CutOff)
    }

    /// Whether the server refused the request in words that include these.
    pub(crate) fn mentions(&self, words: &[&str]) -> bool {
        let said = self.message.split_once(" It said: ").map(|(_, said)| said.to_lowercase()).unwrap_or_default();
        words.iter().any(|word| said.contains(word))
    }

    pub(super) fn about(self, model: &Model) -> Self {
        use ModelErrorKind as Kind;
        let (server, name) = (model.origin(), &model.name);
        let mut message = match self.kind {
            Kind::Unauthorized if model.key.is_none() => format!("{server} needs an API key."),
            Kind::Unauthorized => format!("{server} did not accept the API key."),
            Kind::Unreachable => format!("The model's server at {server} cannot be reached ({}).", self.message),
            Kind::Redirected => format!("{server} redirects elsewhere. Set the base URL to the final address."),
            Kind::NotAModel => format!("{server} did not answer as a model's server does. Check the base URL."),
            Kind::NotFound => format!("{server} has no model \"{name}\", or the base URL is wrong."),
            Kind::OutOfCredit => format!("The account at {server} is out of credit."),
            Kind::TooLong => format!("This is too long for {name}."),
            Kind::Rejected => format!("{server} refused the request."),
            Kind::RateLimited => match self.retry_after {
                Some(wait) => format!("{server} is limiting requests. Try again in {} s.", wait.as_secs().max(1)),
                None => format!("{server} is limiting requests. Try again shortly."),
            },
            Kind::Unavailable => format!("{server} is overloaded or has a fault."),
            Kind::TimedOut => format!("{name} sent nothing for {} s.", model.patience().as_secs()),
            Kind::CutOff => format!("The reply from {name} broke off."),
            Kind::Endless => format!("The reply from {name} ran past the limit of {}.", self.message),
        };
        // A refusal of a key tends to quote part of it.
        if !matches!(self.kind, Kind::Unauthorized | Kind::Unreachable | Kind::Endless) && !self.message.is_empty() {
            let detail = model.key.as_ref().map_or(self.message.clone(), |key| self.message.replace(key, "[key]"));
            message.push_str(" It said: ");
            message.extend(detail.trim().chars().take(DETAIL_CHARS));
        }
        Self { message, ..self }
    }
}
