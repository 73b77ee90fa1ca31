//! The one HTTP client with which Antiphon calls other servers.
//!
//! It follows no redirect, because a key would travel with it, and it never sends loopback traffic to a proxy.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use antiphon_protocol::host::is_loopback;
use reqwest::{Client, ClientBuilder, Response};
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

type Lazy = LazyLock<Result<Client, String>>;

// Built on first use, because reading the system's certificates would slow every start.
static REMOTE: Lazy = LazyLock::new(|| build(Client::builder()));
static LOOPBACK: Lazy = LazyLock::new(|| build(Client::builder().no_proxy().tls_certs_only([])));
static LOOPBACK_TLS: Lazy = LazyLock::new(|| build(Client::builder().no_proxy()));

fn build(builder: ClientBuilder) -> Result<Client, String> {
    // Fails only if the program has chosen a provider already, which serves as well.
    #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far faster")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A WebSocket can start only from HTTP/1.
    let builder = builder.http1_only().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    builder.user_agent(concat!("antiphon/", env!("CARGO_PKG_VERSION"))).build().map_err(|error| root_cause(&error))
}

/// The shared client that suits this address.
pub fn client_for(url: &Url) -> Result<Client, String> {
    Result::clone(match (url.host_str().is_some_and(is_loopback), url.scheme()) {
        (false, _) => &REMOTE,
        (true, "http") => &LOOPBACK,
        (true, _) => &LOOPBACK_TLS,
    })
}

/// What went wrong, without the outer errors: they quote the address, which may hold a token.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    if root.is::<reqwest::Error>() { "no connection".to_owned() } else { root.to_string() }
}

/// A response's body, or `None` if it passes `max_bytes`.
pub async fn body(mut response: Response, max_bytes: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Some(bytes))
}
