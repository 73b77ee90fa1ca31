//! Reaches the token endpoints of OAuth providers.

use antiphon_http::{client_for, root_cause};
use antiphon_runtime::{ExposeSecret, TokenCall, TokenClient};
use async_trait::async_trait;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use serde_json::Value;
use url::Url;

const MAX_REPLY_BYTES: usize = 256 << 10;

pub(crate) struct Http;

#[async_trait]
impl TokenClient for Http {
    async fn post(&self, call: TokenCall) -> Result<Value, String> {
        let url = Url::parse(&call.url).map_err(|cause| cause.to_string())?;
        let client = client_for(&url)?;
        let mut request = client.post(url).header(ACCEPT, "application/json");
        if let Some(authorization) = &call.authorization {
            request = request.header(AUTHORIZATION, authorization.expose_secret());
        }
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let response =
            request.body(call.form.expose_secret().to_owned()).send().await.map_err(|error| root_cause(&error))?;
        let status = response.status();
        let body = antiphon_http::body(response, MAX_REPLY_BYTES).await.map_err(|error| root_cause(&error))?;
        let body = body.ok_or_else(|| format!("its reply is over {MAX_REPLY_BYTES} bytes"))?;
        serde_json::from_slice(&body).map_err(|_| format!("it sent status {status} and no JSON"))
    }
}
