//! Gets a signed request to the handler, and tries again while that may help.

use std::time::Duration;

use antiphon_http::{client_for, root_cause};
use antiphon_protocol::limits::ValueCount;
use antiphon_protocol::remote::{Request, SigningKey};
use antiphon_runtime::{Ctx, ErrorKind, Outcome, Runtime};
use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::Url;

use super::Handler;
use super::response::{Answered, Reader};

const FIRST_WAIT: Duration = Duration::from_millis(500);
/// The conversation waits meanwhile, so not even `Retry-After` gets longer.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_RESPONSE_MINUTES: u64 = 15;

const LINE_TYPES: [&str; 4] =
    ["application/jsonl", "application/x-ndjson", "application/ndjson", "application/x-jsonlines"];

/// Whether a request may be sent again when the handler may have acted on it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    Safe,
    Unsafe,
}

/// Why an attempt failed. The chat shows it, so it quotes neither the URL nor the body.
#[derive(Debug, thiserror::Error)]
#[error("{what}")]
pub(super) struct Miss {
    what: String,
    sort: Sort,
    retry_after: Duration,
}

#[derive(Clone, Copy, Debug)]
enum Sort {
    /// The handler did not get the request, or said that it did not take it.
    Untouched,
    /// It may have acted.
    Unknown,
    /// Another attempt would end the same way.
    Lasting,
}

impl Miss {
    fn new(sort: Sort, what: impl Into<String>) -> Self {
        Self { what: what.into(), sort, retry_after: Duration::ZERO }
    }

    pub(super) fn lasting(what: impl ToString) -> Self {
        Self::new(Sort::Lasting, what.to_string())
    }
}

/// A successful response, whose body is still to be read.
pub(super) struct Body<'a> {
    from: &'a Handler,
    response: reqwest::Response,
    limit: usize,
    received: usize,
    values: ValueCount,
    deadline: Instant,
}

impl Handler {
    /// The handler's response, or `None` if that has no body.
    pub(super) async fn deliver(
        &self,
        ctx: &Ctx,
        id: &str,
        request: &Request,
        repeat: Repeat,
    ) -> Outcome<Option<Answered>> {
        let (body, mut attempts) = (serde_json::to_vec(request)?, 0);
        loop {
            let mut reader = Reader::new(self, ctx);
            let read = async { reader.read(self.post(ctx.runtime(), id, body.clone()).await?).await };
            let miss = match read.await {
                Ok(answered) => return Ok(answered),
                Err(miss) => miss,
            };
            attempts += 1;
            let may_retry = match miss.sort {
                Sort::Untouched => true,
                // Each attempt would leave its own half of the reply in the chat.
                Sort::Unknown => repeat == Repeat::Safe && !reader.has_shown_text(),
                Sort::Lasting => false,
            };
            if !may_retry || attempts == self.registration.attempts {
                return Err(if attempts == 1 {
                    miss.into()
                } else {
                    format!("{miss} It was tried {attempts} times.").into()
                });
            }
            // Up to a quarter more, so that wakes which failed together do not come back together.
            let jitter = 1.0 + f64::from(getrandom::u32().unwrap_or_default()) / f64::from(u32::MAX) / 4.0;
            let wait = (FIRST_WAIT * (1 << (attempts - 1))).mul_f64(jitter).max(miss.retry_after).min(LONGEST_WAIT);
            tracing::info!("{miss} Trying {id} again in {:.1} s.", wait.as_secs_f64());
            sleep(wait).await;
        }
    }

    /// One attempt. It reads the URL and the secret afresh, since a handler that restarts may register others.
    pub(super) async fn post(&self, runtime: &Runtime, id: &str, body: Vec<u8>) -> Result<Body<'_>, Miss> {
        let (url, secret) = runtime.handler_of(&self.name).await.map_err(|error| {
            Miss::new(
                if error.kind() == ErrorKind::Unavailable { Sort::Untouched } else { Sort::Lasting },
                error.to_string(),
            )
        })?;
        let key: SigningKey = secret.expose_to(&url).map_err(Miss::lasting)?.parse().map_err(Miss::lasting)?;
        let url = Url::parse(&url).map_err(Miss::lasting)?;
        // The receiver compares it with its own clock, so a test's clock must not move it.
        let timestamp = Timestamp::now().as_second();
        let request = (client_for(&url).map_err(Miss::lasting)?.post(url))
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", key.sign(id, timestamp, &body))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, application/jsonl");
        let deadline = Instant::now() + Duration::from_mins(LONGEST_RESPONSE_MINUTES);
        let sent = timeout(self.patience(), request.body(body).send()).await.map_err(|_| self.silent())?;
        let response = sent.map_err(|error| {
            let sort = if error.is_connect() { Sort::Untouched } else { Sort::Unknown };
            self.miss(sort, &format!("could not be reached: {}.", root_cause(&error)))
        })?;
        if !response.status().is_success() {
            return Err(self.refused(&response));
        }
        let (limit, values) = (runtime.limits().body_bytes, ValueCount::new(runtime.limits()));
        Ok(Body { from: self, response, limit, received: 0, values, deadline })
    }

    fn refused(&self, response: &reqwest::Response) -> Miss {
        let (sort, advice) = match response.status() {
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                (Sort::Untouched, "")
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                (Sort::Lasting, " Check that it has the signing secret that was registered.")
            }
            status if status.is_redirection() => {
                (Sort::Lasting, " Redirects are not followed, so register the final URL.")
            }
            status if status.is_server_error() => (Sort::Unknown, ""),
            _ => (Sort::Lasting, ""),
        };
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let miss = self.miss(sort, &format!("answered {}.{advice}", response.status()));
        Miss { retry_after: Duration::from_secs(seconds.unwrap_or_default()), ..miss }
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.registration.timeout_seconds.into())
    }

    fn silent(&self) -> Miss {
        self.miss(Sort::Unknown, &format!("was silent for {} s (timeoutSeconds).", self.registration.timeout_seconds))
    }

    fn miss(&self, sort: Sort, what: &str) -> Miss {
        Miss::new(sort, format!("The handler of {} {what}", self.name))
    }
}

impl Body<'_> {
    pub(super) fn is_lines(&self) -> bool {
        let header = self.response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let essence = header.and_then(|value| value.split(';').next()).unwrap_or_default().trim();
        LINE_TYPES.iter().any(|known| known.eq_ignore_ascii_case(essence))
    }

    /// Adds the next bytes to `buffer`, and says whether there were any.
    pub(super) async fn more(&mut self, buffer: &mut Vec<u8>) -> Result<bool, Miss> {
        let Self { from, limit, .. } = *self;
        let too_long = |_| from.miss(Sort::Lasting, &format!("took over {LONGEST_RESPONSE_MINUTES} minutes."));
        let waited = timeout_at(self.deadline, timeout(from.patience(), self.response.chunk())).await;
        let broken = |error| from.miss(Sort::Unknown, &format!("broke off its response: {}.", root_cause(&error)));
        let Some(chunk) = waited.map_err(too_long)?.map_err(|_| from.silent())?.map_err(broken)? else {
            return Ok(false);
        };
        self.received += chunk.len();
        if self.received > limit {
            return Err(from.miss(Sort::Lasting, &format!("sent over {limit} bytes (limits.body_bytes).")));
        }
        self.values.add(&chunk).map_err(|over| from.miss(Sort::Lasting, &format!("sent {over}.")))?;
        buffer.extend_from_slice(&chunk);
        Ok(true)
    }

    pub(super) async fn whole(mut self) -> Result<Vec<u8>, Miss> {
        let mut bytes = Vec::new();
        while self.more(&mut bytes).await? {}
        Ok(bytes)
    }
}
