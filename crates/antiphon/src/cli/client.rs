//! Calls a running server.

use std::path::PathBuf;

use antiphon::protocol::api::ErrorBody;
use antiphon::protocol::rows::Event;
use antiphon::runtime::Address;
use antiphon::{Config, Doorbell};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use super::{Failure, Outcome};

/// Which server to call.
#[derive(clap::Args)]
pub(super) struct Target {
    /// The data folder of a server on this machine [default: where `serve` would keep it]
    #[arg(long, env = "ANTIPHON_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// A server elsewhere. Put a token for it in ANTIPHON_TOKEN
    #[arg(long, env = "ANTIPHON_URL", value_name = "URL")]
    url: Option<Url>,
}

pub(super) struct Client {
    http: reqwest::Client,
    token: String,
    pub(super) url: Url,
}

impl Target {
    pub(super) fn is_local(&self) -> bool {
        self.url.is_none()
    }

    pub(super) fn config(&self) -> Outcome<Config> {
        super::config_in(self.data.clone())
    }

    /// The token in the data folder is sent only to the address that stands beside it.
    pub(super) fn connect(&self) -> Outcome<Client> {
        let given = std::env::var("ANTIPHON_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let (url, token) = match &self.url {
            Some(url) => (url.clone(), given.ok_or("with --url, put a token in ANTIPHON_TOKEN. `/tokens` makes one")?),
            None => {
                let data = self.config()?.data;
                let missing = || {
                    format!("no server has run on {}. Start one, or name another with --data or --url", data.display())
                };
                let Doorbell { url, token } = Doorbell::read(&data).ok_or_else(missing)?;
                (url, given.unwrap_or(token))
            }
        };
        Ok(Client { http: antiphon_http::client_for(&url)?, token, url })
    }
}

impl Client {
    /// A request to the path under `/api` that has these segments.
    pub(super) fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("api").extend(path);
        }
        self.http.request(method, url).bearer_auth(self.token.trim())
    }

    pub(super) fn to_entity(&self, method: Method, address: &Address, rest: &[&str]) -> RequestBuilder {
        self.request(method, &[&["entities", &address.kind, &address.id], rest].concat())
    }

    /// A `GET` under an entity.
    pub(super) fn read(
        &self,
        address: &Address,
        what: &[&str],
        query: &[(&str, Option<&str>)],
    ) -> Outcome<RequestBuilder> {
        with_query(self.to_entity(Method::GET, address, what), query)
    }

    /// The reply, unless it is a refusal other than `allowed`.
    pub(super) async fn send(&self, request: RequestBuilder, allowed: Option<StatusCode>) -> Outcome<Response> {
        let unreachable = |error| {
            Unreachable(format!(
                "cannot reach {}: {}. Is the server running?",
                self.url,
                antiphon_http::root_cause(&error)
            ))
        };
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        if status.is_success() || Some(status) == allowed {
            return Ok(response);
        }
        let said = response
            .json::<ErrorBody>()
            .await
            .map_or_else(|_| format!("{} answered {status}", self.url), |it| it.error.message);
        Err(if status.is_server_error() { Unreachable(said).into() } else { Failure::from(said) })
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Outcome<T> {
        Ok(self.send(request, None).await?.json().await?)
    }

    /// The events after `offset`, which it moves on, and whether they reach the end. With `wait`, it waits for some.
    pub(super) async fn events(
        &self,
        address: &Address,
        offset: &mut String,
        wait: bool,
    ) -> Outcome<(Vec<Event>, bool)> {
        let query = [("offset", Some(offset.as_str())), ("live", wait.then_some("long-poll"))];
        let response = self.send(self.read(address, &["events"], &query)?, None).await?;
        let next =
            response.headers().get("stream-next-offset").ok_or("that is not an Antiphon server")?.to_str()?.to_owned();
        let at_end = response.headers().contains_key("stream-up-to-date");
        let events = if response.status() == StatusCode::NO_CONTENT { Vec::new() } else { response.json().await? };
        *offset = next;
        Ok((events, at_end))
    }
}

/// Adds the parameters that have a value.
pub(super) fn with_query(request: RequestBuilder, query: &[(&str, Option<&str>)]) -> Outcome<RequestBuilder> {
    let (http, request) = request.build_split();
    let (mut request, given) = (request?, query.iter().filter_map(|(name, value)| Some((name, (*value)?))));
    request.url_mut().query_pairs_mut().extend_pairs(given);
    Ok(RequestBuilder::from_parts(http, request))
}

/// A failure that may pass, such as while the server restarts.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unreachable(String);
