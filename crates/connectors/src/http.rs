//! The HTTP that adapters share. Nothing here quotes an address, since one may hold a bot's token.

use std::time::Duration;

use antiphon_protocol::secrets::is_loopback;
use reqwest::{Client, Response};
use url::Url;

use crate::Fault;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A client for the API at `url`. It follows no redirect, so a token goes nowhere else.
pub fn client(url: &Url) -> Result<Client, Fault> {
    // Fails only if the program has chosen a provider already, which serves as well.
    #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far faster")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    // A WebSocket can start only from HTTP/1.
    let builder = builder.http1_only();
    let is_plain_and_local = url.scheme() == "http" && is_loopback(url);
    if is_plain_and_local { builder.no_proxy().tls_certs_only([]) } else { builder }.build().map_err(unavailable)
}

/// A failed request as a fault.
pub fn unavailable(error: reqwest::Error) -> Fault {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    Fault::Unavailable(causes.last().map(ToString::to_string).unwrap_or_default())
}

/// A response's body, unless it passes `max_bytes`.
pub async fn body(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unavailable)? {
        if bytes.len() + chunk.len() > max_bytes {
            return Err(Fault::Refused(format!("it is over the limit of {max_bytes} bytes")));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
