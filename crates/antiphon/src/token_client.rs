//! Reaches the token endpoints of OAuth providers.

use antiphon_protocol::secrets::is_loopback;
use antiphon_runtime::{ExposeSecret, TokenCall, TokenClient};
use async_trait::async_trait;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use reqwest::redirect::Policy;
use serde_json::Value;
use url::Url;

const MAX_REPLY_BYTES: usize = 256 << 10;

pub(crate) struct Http;

#[async_trait]
impl TokenClient for Http {
    async fn post(&self, call: TokenCall) -> Result<Value, String> {
        let url = Url::parse(&call.url).map_err(|cause| cause.to_string())?;
        // Fails only if the program has chosen a provider already, which serves as well.
        #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far faster")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would carry the code or the refresh token to wherever it led.
        let client = reqwest::Client::builder().redirect(Policy::none());
        let client = if is_loopback(&url) { client.no_proxy() } else { client };
        let client = client.user_agent(concat!("antiphon/", env!("CARGO_PKG_VERSION"))).build().map_err(root_cause)?;

        let mut request = client.post(url).header(ACCEPT, "application/json");
        if let Some(authorization) = &call.authorization {
            request = request.header(AUTHORIZATION, authorization.expose_secret());
        }
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut response = request.body(call.form.expose_secret().to_owned()).send().await.map_err(root_cause)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(format!("its reply is over {MAX_REPLY_BYTES} bytes"));
            }
        }
        serde_json::from_slice(&body).map_err(|_| format!("it sent status {} and no JSON", response.status()))
    }
}

/// The outer errors quote the address, which may hold a password.
fn root_cause(error: reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    causes.last().map_or_else(|| "no connection".to_owned(), ToString::to_string)
}
