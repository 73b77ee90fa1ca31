//! Tokens that stand for a principal. Only their hashes are stored.

use std::sync::Arc;

use antiphon_protocol::Millis;
use antiphon_protocol::people::Principal;
use antiphon_store::{PutRecord, RecordFilter, Write};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::records::{Space, digest, random_hex};
use crate::{Error, ErrorKind, OWNER, Runtime};

const DAY: Millis = 24 * 60 * 60 * 1000;
const SESSION_LIFE: Millis = 90 * DAY;
const LINK_LIFE: Millis = DAY;

pub(crate) const CREDENTIALS: Space<Credential> = Space::new("credentials");

/// What a token stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    /// Whose it is.
    pub principal: String,
    /// How it is used.
    pub kind: CredentialKind,
    /// When it stops working. `None` means never.
    pub expires_at: Option<Millis>,
}

/// How a token is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CredentialKind {
    /// In a browser's cookie.
    Session,
    /// In a sign-in link.
    Link,
}

impl Runtime {
    /// The principal that `token` stands for.
    pub async fn authenticate(&self, token: &str) -> Result<Arc<Principal>, Error> {
        // Hashes are compared, so the time taken says nothing about the token.
        let hash = digest(token);
        if self.0.owner_token_hash.as_ref() == Some(&hash) {
            return self.owner().await;
        }
        let read = async { Ok(CREDENTIALS.get(self.store(), &hash).await?.map(|stored| stored.value)) };
        let credential = self.0.credentials.get(&hash, read).await?;
        let principal = match credential.filter(|found| found.expires_at.is_none_or(|end| end > self.millis())) {
            Some(credential) => self.principal(&credential.principal).await?,
            None => None,
        };
        let message = "That token is unknown, expired or revoked. Sign in with a fresh link.";
        principal.ok_or_else(|| Error::new(ErrorKind::Unauthenticated, "unauthenticated", message))
    }

    /// Trades the token of a sign-in link for a session's token, which lasts for the milliseconds returned.
    pub async fn sign_in(&self, token: &str) -> Result<(Arc<Principal>, String, Millis), Error> {
        let principal = self.authenticate(token).await?;
        let (session, write) = self.plan_token(&principal.id, CredentialKind::Session, SESSION_LIFE)?;
        self.commit_records(Vec::new(), vec![write]).await?;
        Ok((principal, session, SESSION_LIFE))
    }

    /// Ends the session that has this token.
    pub async fn sign_out(&self, token: &str) -> Result<(), Error> {
        self.commit_records(Vec::new(), vec![CREDENTIALS.delete(digest(token))]).await
    }

    /// The token for a sign-in link of the owner. It works for a day, or until the next one is made.
    pub async fn owner_link_token(&self) -> Result<String, Error> {
        let owners = CREDENTIALS.list(self.store(), RecordFilter { tag: Some(OWNER.into()), last: None }).await?;
        let links = owners.into_iter().filter(|stored| stored.value.kind == CredentialKind::Link);
        let (token, write) = self.plan_token(OWNER, CredentialKind::Link, LINK_LIFE)?;
        self.commit_records(Vec::new(), links.map(|link| CREDENTIALS.delete(link.key)).chain([write]).collect())
            .await?;
        Ok(token)
    }

    /// Changes whenever a token or a principal does, so that an open connection knows to authenticate again.
    pub fn access_changes(&self) -> watch::Receiver<()> {
        self.0.access_changes.subscribe()
    }

    fn plan_token(&self, principal: &str, kind: CredentialKind, life: Millis) -> Result<(String, Write), Error> {
        let token = random_hex::<24>();
        let expires = Some(self.millis() + life);
        let credential = Credential { principal: principal.into(), kind, expires_at: expires };
        let record =
            PutRecord { tag: Some(principal.into()), expires, ..CREDENTIALS.put(digest(&token), &credential)? };
        Ok((token, Write::PutRecord(record)))
    }
}
