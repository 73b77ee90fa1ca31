//! The few calls that the app makes itself. Replies are read loosely, because a remote server may be newer.

use std::time::Duration;

use reqwest::header::{COOKIE, SET_COOKIE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tauri::webview::Cookie;

use crate::address::Origin;

const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// The live stream has a comment every 15 seconds, so a longer silence means that the link is dead.
const SILENCE: Duration = Duration::from_secs(40);
const NOT_ANTIPHON: &str = "What answers there is not an Antiphon server.";

/// The server's cookie. Its token is also a bearer token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Session {
    pub(crate) cookie: String,
    pub(crate) token: String,
}

pub(crate) enum Failure {
    /// Antiphon said no.
    Refused { status: StatusCode, code: String, message: String },
    /// It did not answer.
    Unreachable(String),
}

impl Failure {
    pub(crate) fn is_signed_out(&self) -> bool {
        matches!(self, Self::Refused { status: StatusCode::UNAUTHORIZED, .. })
    }

    pub(crate) fn into_message(self) -> String {
        let (Self::Refused { message, .. } | Self::Unreachable(message)) = self;
        message
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let root = std::iter::successors(std::error::Error::source(&error), |cause| cause.source()).last();
        Self::Unreachable(match root {
            _ if error.is_timeout() => "It took too long to answer.".to_owned(),
            Some(cause) if cause.is::<serde_json::Error>() => NOT_ANTIPHON.to_owned(),
            Some(cause) => format!("The connection failed: {cause}."),
            None => "The connection failed.".to_owned(),
        })
    }
}

#[derive(Clone)]
pub(crate) struct Api {
    http: Client,
    pub(crate) origin: Origin,
}

impl Api {
    pub(crate) fn new(origin: Origin) -> Result<Self, Failure> {
        #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far faster")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A token would travel with a redirect.
        let mut http = Client::builder().redirect(reqwest::redirect::Policy::none()).read_timeout(SILENCE);
        if origin.is_loopback() {
            http = http.no_proxy();
        }
        if origin.url().scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        let http = http.user_agent(concat!("antiphon-desktop/", env!("CARGO_PKG_VERSION"))).build()?;
        Ok(Self { http, origin })
    }

    /// Spends a sign-in link's token. An invite needs a name as well.
    pub(crate) async fn sign_in(&self, token: &str, name: Option<&str>) -> Result<Session, Failure> {
        let request = self.request(Method::POST, "/api/session").json(&json!({ "token": token, "name": name }));
        let response = send(request).await?;
        let lines = response.headers().get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok());
        // A proxy may add cookies of its own.
        let cookie = lines.flat_map(Cookie::parse).find(|cookie| cookie.name().starts_with("antiphon-"));
        let cookie = cookie.ok_or_else(|| Failure::Unreachable(NOT_ANTIPHON.to_owned()))?;
        Ok(Session { cookie: cookie.name().to_owned(), token: cookie.value().to_owned() })
    }

    pub(crate) async fn sign_out(&self, Session { cookie, token }: &Session) -> Result<(), Failure> {
        send(self.request(Method::DELETE, "/api/session").header(COOKIE, format!("{cookie}={token}"))).await.map(drop)
    }

    /// The id of the token's person.
    pub(crate) async fn me(&self, token: &str) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Person {
            id: String,
        }
        Ok(self.get::<Person>(token, "/api/me").await?.id)
    }

    /// The token of a link that signs the same person in, once.
    pub(crate) async fn link_token(&self, token: &str) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Link {
            token: String,
        }
        let path = format!("/api/people/{}/sign-in-link", self.me(token).await?);
        Ok(send(self.request(Method::POST, &path).bearer_auth(token)).await?.json::<Link>().await?.token)
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, token: &str, path: &str) -> Result<T, Failure> {
        Ok(send(self.request(Method::GET, path).bearer_auth(token)).await?.json().await?)
    }

    pub(crate) async fn live(&self, token: &str) -> Result<Response, Failure> {
        send(self.http.get(self.origin.at("/api/live")).bearer_auth(token)).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, self.origin.at(path)).timeout(CALL_TIMEOUT)
    }
}

async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body: Value = response.json().await.unwrap_or_default();
    Err(match (body["error"]["code"].as_str(), body["error"]["message"].as_str()) {
        (Some(code), Some(message)) => Failure::Refused { status, code: code.to_owned(), message: message.to_owned() },
        _ if status.is_redirection() => Failure::Unreachable("It redirects. Use the address it leads to.".to_owned()),
        _ if status.is_server_error() => Failure::Unreachable(format!("It answers {status}.")),
        _ => Failure::Unreachable(format!("{NOT_ANTIPHON} It says {status}.")),
    })
}
