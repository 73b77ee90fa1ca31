//! Short-lived tokens that hold their own meaning, so that nothing is stored for them.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Runtime};

impl Runtime {
    /// A token that only this installation can have made, and that opens only for the same purpose.
    pub(crate) async fn seal_token(&self, purpose: &str, claim: impl Serialize) -> Result<String, Error> {
        let sealed =
            self.shared_key().await?.seal(&self.token_context(purpose), &serde_json::to_string(&claim)?.into());
        Ok(BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&sealed)?))
    }

    pub(crate) fn open_token<T: DeserializeOwned>(&self, purpose: &str, token: &str) -> Option<T> {
        let sealed = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        serde_json::from_str(self.0.vault.unseal(&self.token_context(purpose), &sealed).ok()?.expose_secret()).ok()
    }

    /// Two installations may have been given one key.
    fn token_context(&self, purpose: &str) -> String {
        format!("{purpose} of {}", self.installation())
    }
}
