//! Tokens with which a program acts as a person.

use antiphon_protocol::Millis;
use antiphon_protocol::people::{ApiToken, ApiTokenList, ApiTokenRequest, IssuedApiToken, Principal};
use antiphon_store::{PutRecord, Write};

use crate::credentials::{CREDENTIALS, Credential, DAY, Kind, new_token};
use crate::people::checked_name;
use crate::records::{Space, digest};
use crate::{Access, Error, ErrorKind, Runtime};

/// Lets people and secret scanners recognise one.
const PREFIX: &str = "antiphon_";
const MAX_TOKENS: usize = 100;

/// Keyed by `person:id`, so that a notice says whose list changed. The id is the key of the credential.
pub(crate) const API_TOKENS: Space<ApiToken> = Space::new("api_tokens");

impl Runtime {
    /// Makes a token that acts as the caller, with whatever role they have when it is used.
    pub async fn create_api_token(&self, by: &Access, request: &ApiTokenRequest) -> Result<IssuedApiToken, Error> {
        by.require_in_person("make an API token")?;
        let (person, name) = (&by.principal().id, checked_name(&request.name)?);
        if request.expires_in_days == Some(0) {
            return Err(Error::invalid_at("/expiresInDays", "Give at least 1, or leave it out for no expiry."));
        }
        if self.api_tokens(by.principal()).await?.tokens.len() >= MAX_TOKENS {
            let message = format!("You have {MAX_TOKENS} API tokens, which is the limit. Revoke one first.");
            return Err(Error::new(ErrorKind::Conflict, "too_many_tokens", message));
        }
        let (token, created_at) = (format!("{PREFIX}{}", new_token()), self.millis());
        let expires_at = request.expires_in_days.map(|days| created_at + Millis::from(days) * DAY);
        let listed = ApiToken { id: digest(&token), name, created_at, expires_at };
        let record = API_TOKENS.put(format!("{person}:{}", listed.id), &listed)?;
        let writes = vec![
            Write::PutRecord(PutRecord { tag: Some(person.clone()), expires: expires_at, ..record }),
            Credential::new(person, Kind::Api, expires_at).put(&token)?,
        ];
        self.commit_records(Vec::new(), writes).await?;
        Ok(IssuedApiToken { listed, token })
    }

    /// The caller's API tokens.
    pub async fn api_tokens(&self, who: &Principal) -> Result<ApiTokenList, Error> {
        let all = API_TOKENS.tagged(self.store(), &who.id).await?.into_iter().map(|stored| stored.value);
        let mut tokens: Vec<ApiToken> = all.filter(|token| self.is_current(token.expires_at)).collect();
        tokens.sort_by_key(|token| std::cmp::Reverse(token.created_at));
        Ok(ApiTokenList { tokens })
    }

    /// Revokes one of the caller's API tokens, and with it the embed tokens that it made.
    pub async fn revoke_api_token(&self, who: &Principal, id: &str) -> Result<(), Error> {
        let stored = API_TOKENS.get(self.store(), &format!("{}:{id}", who.id)).await?;
        let stored = stored.ok_or_else(|| Error::not_found("such token"))?;
        self.commit_records(Vec::new(), vec![API_TOKENS.delete(stored.key), CREDENTIALS.delete(stored.value.id)]).await
    }
}
