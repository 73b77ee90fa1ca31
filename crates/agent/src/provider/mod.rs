//! Talks to models: one neutral request, and an adapter for each of the two wire formats.
//!
//! - A stream that ends without its closing marker has failed, and a half-received tool call is never handed out.
//! - A key goes only to its model's own address. Redirects are not followed, and no error holds the key.

mod anthropic;
mod error;
pub(crate) mod http;
mod message;
mod model;
mod openai;
mod probe;
mod stream;
mod think;

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

pub use self::error::{ModelError, ModelErrorKind};
pub use self::message::{Completion, Delta, Message, Native, Part, Request, ToolCall, ToolSpec, Turn};
pub use self::model::{Asking, Model, Provider};
pub use self::probe::Abilities;
pub(crate) use self::probe::FIRST_LISTED;
pub use self::stream::{Decoder, Progress};

/// Tries of one call, when the provider is busy and has not begun to answer.
const ATTEMPTS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);

/// Someone is waiting, so past this it is better to say so.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Model {
    /// The JSON that [`send`](Self::send) posts for this request.
    pub fn body(&self, request: &Request) -> Value {
        let mut body = match self.provider {
            Provider::OpenAi => openai::body(self, request),
            Provider::Anthropic => anthropic::body(self, request),
        };
        for (name, value) in &self.extra {
            body[name] = value.clone();
        }
        body
    }

    /// Makes one call, and passes on its text and reasoning as they arrive.
    pub async fn send(&self, body: &Value, mut emit: impl FnMut(Delta<'_>) + Send) -> Result<Completion, ModelError> {
        let mut attempt = 1;
        loop {
            let mut spoke = false;
            let mut watched = |delta: Delta<'_>| {
                spoke |= matches!(delta, Delta::Text(_));
                emit(delta);
            };
            let error = match self.stream(body, &mut watched).await {
                Ok(completion) => return Ok(completion),
                Err(error) => error,
            };
            let wait = error.retry_after.unwrap_or(FIRST_BACKOFF * attempt);
            if spoke || !error.is_passing() || attempt == ATTEMPTS || wait > LONGEST_WAIT {
                return Err(error.about(self));
            }
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    /// Checks the address, the key and the model's name with one very short call.
    pub async fn test(&self) -> Result<(), ModelError> {
        // A hosted model may refuse a limit that leaves it no room to reason.
        let (messages, max_tokens) = (vec![Message::user("Say OK.")], self.is_self_hosted().then_some(16));
        self.send(&self.body(&Request { messages, max_tokens, ..Request::default() }), |_| {}).await.map(drop)
    }

    async fn stream(&self, body: &Value, emit: &mut (dyn FnMut(Delta<'_>) + Send)) -> Result<Completion, ModelError> {
        let path = match self.provider {
            Provider::OpenAi => "chat/completions",
            Provider::Anthropic => "messages",
        };
        let (mut response, mut decoder) = (http::post(self, self.endpoint(path), body).await?, Decoder::new(self));
        let mut heard = Instant::now();
        loop {
            let chunk = tokio::time::timeout(self.patience().saturating_sub(heard.elapsed()), response.chunk()).await;
            let Some(chunk) = chunk.map_err(|_| ModelErrorKind::TimedOut)?.map_err(|_| ModelErrorKind::CutOff)? else {
                break;
            };
            match decoder.push(&chunk, emit)? {
                Progress::Waiting => {}
                Progress::Heard => heard = Instant::now(),
                Progress::Closed => break,
            }
        }
        decoder.finish(emit)
    }
}
