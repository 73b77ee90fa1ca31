//! Calls to Discord's REST API, and what its refusals mean.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use antiphon_runtime::Clock;
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderMap, HeaderValue, USER_AGENT};
use reqwest::multipart::Form;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::limiter::{Limiter, Scope};
use crate::{Fault, http};

pub(super) const AGENT: &str = concat!("DiscordBot (antiphon, ", env!("CARGO_PKG_VERSION"), ")");
pub(super) const BAD_TOKEN: &str = "Discord refused the bot token. In the Developer Portal, open your application's \
    Bot page, choose Reset Token, and enter the new token here.";

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_ANSWER: usize = 16 << 20;
const FILE_HOSTS: [&str; 2] = ["cdn.discordapp.com", "media.discordapp.net"];

pub(super) struct Rest {
    client: Client,
    /// For Discord's own file hosts.
    files: OnceLock<Result<Client, Fault>>,
    base: Url,
    authorization: HeaderValue,
    limiter: Limiter,
}

pub(super) struct Call<'a> {
    pub(super) method: Method,
    /// Its first two parts name the resource whose limits it counts against.
    pub(super) path: &'a [&'a str],
    /// Calls to one resource under one name share a bucket.
    pub(super) route: &'static str,
    pub(super) body: Option<&'a Value>,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Value,
}

impl Rest {
    /// `api` may end with `/api/v10`, with `/api` or with neither.
    pub(super) fn new(api: &Url, token: &str, clock: Arc<dyn Clock>) -> Result<Self, Fault> {
        let mut base = api.clone();
        let path = api.path().trim_end_matches('/');
        base.set_path(&match path.rsplit('/').next() {
            Some("v10") => path.to_owned(),
            Some("api") => format!("{path}/v10"),
            _ => format!("{path}/api/v10"),
        });
        let mut authorization =
            HeaderValue::try_from(format!("Bot {token}")).map_err(|_| Fault::Unauthorized(BAD_TOKEN.into()))?;
        authorization.set_sensitive(true);
        Ok(Self {
            client: http::client(api)?,
            files: OnceLock::new(),
            base,
            authorization,
            limiter: Limiter::new(clock),
        })
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Fault> {
        self.call(Call { method: Method::GET, path, route: "get", body: None }).await
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, Fault> {
        self.call_with(call, None).await
    }

    pub(super) async fn call_with<T: DeserializeOwned>(
        &self,
        Call { method, path, route, body }: Call<'_>,
        query: Option<&str>,
    ) -> Result<T, Fault> {
        self.as_bot(path, route, with_json(self.request(method, path, query), body)).await
    }

    pub(super) async fn post_form(&self, path: &[&str], route: &'static str, form: Form) -> Result<Value, Fault> {
        self.as_bot(path, route, self.request(Method::POST, path, None).multipart(form).timeout(http::FILE_TIMEOUT))
            .await
    }

    /// Makes a call as the bot, within its rate limits.
    async fn as_bot<T: DeserializeOwned>(
        &self,
        path: &[&str],
        route: &'static str,
        request: RequestBuilder,
    ) -> Result<T, Fault> {
        let resource = path[..2].join("/");
        let _place = self.limiter.admit(&resource, route).await?;
        let answer = send(request.header(AUTHORIZATION, &self.authorization)).await?;
        let number = |name: &str| answer.headers.get(name)?.to_str().ok()?.parse::<f64>().ok();
        if answer.status == StatusCode::TOO_MANY_REQUESTS {
            let overall = answer.body["global"] == true || answer.headers.contains_key("x-ratelimit-global");
            let seconds = answer.body["retry_after"].as_f64().or_else(|| number("retry-after")).unwrap_or(5.0);
            let wait = self.limiter.pause(if overall { Scope::Everything } else { Scope::Resource(resource) }, seconds);
            return Err(Fault::Throttled { wait, overall });
        }
        if let Some(seconds) =
            number("x-ratelimit-reset-after").filter(|_| number("x-ratelimit-remaining") == Some(0.0))
        {
            self.limiter.pause(Scope::Bucket(resource, route), seconds);
        }
        let unreadable = |_| Fault::Unavailable("the answer is not one of Discord's".into());
        serde_json::from_value(answer.into_body()?).map_err(unreadable)
    }

    /// Answers an interaction, whose own token is in the path. These calls count against none of the bot's limits.
    pub(super) async fn respond(&self, method: Method, path: &[&str], body: Option<&Value>) -> Result<(), Fault> {
        const ALREADY_ACKNOWLEDGED: u64 = 40060;
        let mut tries = 0;
        loop {
            let outcome = match send(with_json(self.request(method.clone(), path, None), body)).await {
                // The earlier try got through, and only its answer was lost.
                Ok(answer) if tries > 0 && answer.body["code"] == ALREADY_ACKNOWLEDGED => return Ok(()),
                answer => answer.and_then(Answer::into_body),
            };
            tries += 1;
            if tries == 3 || !matches!(outcome, Err(Fault::Unavailable(_))) {
                return outcome.map(drop);
            }
        }
    }

    /// Fetches an attachment, without the token, and only from Discord's file hosts or the API's own origin.
    pub(super) async fn download(&self, url: &str, max_bytes: usize) -> Result<Vec<u8>, Fault> {
        let foreign = || Fault::Refused("it is not on Discord's servers".into());
        let url = Url::parse(url).map_err(|_| foreign())?;
        let client = match url.origin().ascii_serialization().strip_prefix("https://") {
            _ if url.origin() == self.base.origin() => self.client.clone(),
            Some(host) if FILE_HOSTS.contains(&host) => self.files.get_or_init(|| http::client(&url)).clone()?,
            _ => return Err(foreign()),
        };
        let request = client.get(url).header(USER_AGENT, AGENT).timeout(http::FILE_TIMEOUT);
        let response = request.send().await.map_err(http::unavailable)?;
        match response.status() {
            status if status.is_success() => http::body(response, max_bytes).await,
            status if is_passing(status) => Err(Fault::Unavailable(format!("Discord answered {status}"))),
            status => Err(Fault::Refused(format!("Discord answered {status}"))),
        }
    }

    fn request(&self, method: Method, path: &[&str], query: Option<&str>) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("a web address has a path").extend(path);
        url.set_query(query);
        self.client.request(method, url).header(USER_AGENT, AGENT).timeout(TIMEOUT)
    }
}

fn with_json(request: RequestBuilder, body: Option<&Value>) -> RequestBuilder {
    match body {
        Some(body) => request.json(body),
        None => request.header(CONTENT_LENGTH, 0),
    }
}

fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

async fn send(request: RequestBuilder) -> Result<Answer, Fault> {
    let mut response = request.send().await.map_err(http::unavailable)?;
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    let body = serde_json::from_slice(&http::json_body(response, LARGEST_ANSWER).await?).unwrap_or_default();
    Ok(Answer { status, headers, body })
}

impl Answer {
    fn into_body(self) -> Result<Value, Fault> {
        let Self { status, body, .. } = self;
        if status.is_success() {
            return Ok(body);
        }
        let (code, message) = (body["code"].as_u64(), body["message"].as_str().unwrap_or_default());
        let why = format!("Discord answered {status}: {message:.200} ({})", code.unwrap_or_default());
        Err(match code {
            // An unknown message, or one in an archived thread. A new message opens the thread again.
            Some(10008 | 50083) => Fault::Gone,
            // An unknown channel, no access, closed private messages, no permission, no shared server, a locked thread.
            Some(10003 | 50001 | 50007 | 50013 | 50278 | 160005) => Fault::Blocked(why),
            // Private chats are being opened too fast. It is a rate limit, but comes as a 400 or a 403.
            Some(40003) => Fault::Unavailable(why),
            Some(0) | None if status == StatusCode::UNAUTHORIZED => Fault::Unauthorized(BAD_TOKEN.into()),
            _ if status == StatusCode::PAYLOAD_TOO_LARGE => Fault::Refused(why),
            // With no code it comes from something in between, and says nothing of the message.
            None => Fault::Unavailable(format!("the API answered {status}")),
            Some(_) if is_passing(status) => Fault::Unavailable(why),
            Some(_) => Fault::Refused(why),
        })
    }
}
