//! Tokens that stand for a principal. Only their hashes are stored.
//!
//! No token can be traded for more than it is. Only a person who is signed in can make a credential that stands on
//! its own, and what a program's token makes stops working when that token does.

use std::sync::Arc;

use antiphon_protocol::Millis;
use antiphon_protocol::people::{Principal, Role};
use antiphon_store::{PutRecord, Write};
use serde::{Deserialize, Serialize};

use crate::error::retry_races;
use crate::people::require_owner;
use crate::records::{Space, digest, random_hex};
use crate::{Error, ErrorKind, OWNER, Runtime};

pub(crate) const DAY: Millis = 24 * 60 * 60 * 1000;
pub(crate) const SESSION_LIFE: Millis = 90 * DAY;
const LINK_LIFE: Millis = DAY;

/// Keyed by the token's hash, and tagged with whose it is.
pub(crate) const CREDENTIALS: Space<Credential> = Space::new("credentials");

/// What a token stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Credential {
    pub(crate) principal: String,
    pub(crate) kind: Kind,
    pub(crate) expires_at: Option<Millis>,
    /// What it stops working with.
    pub(crate) parent: Option<Parent>,
    /// The process that printed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) printed_by: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// In a browser's cookie.
    Session,
    /// In the link that the server prints when it starts.
    PrintedLink,
    /// In a sign-in link that works once.
    SingleLink,
    /// A program's.
    Api,
    /// A customer's, for these agents.
    Embed(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Parent {
    /// The key of an admin's credential.
    Stored(String),
    /// The configured owner token. People choose it, so it may be guessable from a plain hash. This one is salted
    /// with the child's own token, which is not stored.
    OwnerToken(String),
}

/// A token that has just been made. This is the only time that it is known.
pub struct Issued {
    /// Names it, and is no secret.
    pub id: String,
    /// The token.
    pub token: String,
    /// When it stops working.
    pub expires_at: Millis,
}

/// A principal, and the token that proved who they are.
#[derive(Clone)]
pub struct Access {
    principal: Arc<Principal>,
    /// The stored credential's key, or `None` for the configured owner token.
    key: Option<String>,
    in_person: bool,
}

impl Access {
    /// Who it is.
    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Refuses a program's token the right to `act`, which would give it something that outlasts it.
    pub(crate) fn require_in_person(&self, act: &str) -> Result<(), Error> {
        let message = || format!("An API token or an embed token cannot {act}. Sign in to the app to do that.");
        self.in_person.then_some(()).ok_or_else(|| Error::new(ErrorKind::Forbidden, "sign_in_required", message()))
    }
}

impl Credential {
    pub(crate) fn new(principal: &str, kind: Kind, expires_at: Option<Millis>) -> Self {
        Self { principal: principal.into(), kind, expires_at, parent: None, printed_by: None }
    }

    pub(crate) fn put(&self, token: &str) -> Result<Write, Error> {
        let (tag, expires) = (Some(self.principal.clone()), self.expires_at);
        Ok(Write::PutRecord(PutRecord { tag, expires, ..CREDENTIALS.put(digest(token), self)? }))
    }
}

pub(crate) fn new_token() -> String {
    random_hex::<24>()
}

pub(crate) fn unknown_token() -> Error {
    let message = "That link or token is unknown, used, expired or revoked. Ask for a fresh one.";
    Error::new(ErrorKind::Unauthenticated, "unauthenticated", message)
}

impl Runtime {
    /// The principal that a bearer token or a session stands for.
    pub async fn authenticate(&self, token: &str) -> Result<Arc<Principal>, Error> {
        Ok(self.access(token).await?.principal)
    }

    /// The same, as proof for the calls that make other tokens.
    pub async fn access(&self, token: &str) -> Result<Access, Error> {
        // Hashes are compared, so the time taken says nothing about the token.
        let hash = digest(token);
        if self.0.owner_token_hash.as_ref() == Some(&hash) || self.0.local_token.0 == hash {
            return Ok(Access { principal: self.owner().await?, key: None, in_person: true });
        }
        let (credential, mut principal) = self.credential(&hash).await?.ok_or_else(unknown_token)?;
        let parent_stands = match &credential.parent {
            None => true,
            Some(Parent::Stored(key)) => self.credential(key).await?.is_some_and(|(_, who)| who.role >= Role::Admin),
            Some(Parent::OwnerToken(proof)) => self.owner_token_proof(token).as_ref() == Some(proof),
        };
        if !parent_stands || credential.kind == Kind::SingleLink {
            return Err(unknown_token());
        }
        if let Kind::Embed(agents) = &credential.kind {
            Arc::make_mut(&mut principal).customer.as_mut().ok_or_else(unknown_token)?.agents = Some(agents.clone());
        }
        let in_person = matches!(credential.kind, Kind::Session | Kind::PrintedLink);
        Ok(Access { principal, key: Some(hash), in_person })
    }

    /// The credential with this key and its principal, unless it has expired or they have been removed.
    async fn credential(&self, key: &String) -> Result<Option<(Arc<Credential>, Arc<Principal>)>, Error> {
        let read = async { Ok(CREDENTIALS.get(self.store(), key).await?.map(|stored| stored.value)) };
        let found = self.0.credentials.get(key, read).await?;
        let Some(credential) = found.filter(|found| self.is_current(found.expires_at)) else { return Ok(None) };
        Ok(self.principal(&credential.principal).await?.map(|principal| (credential, principal)))
    }

    pub(crate) fn is_current(&self, expires_at: Option<Millis>) -> bool {
        expires_at.is_none_or(|end| end > self.millis())
    }

    fn owner_token_proof(&self, child: &str) -> Option<String> {
        self.0.owner_token_hash.as_ref().map(|hash| digest(&format!("{child}:{hash}")))
    }

    /// What ties the token `child` to the one that `by` came with.
    pub(crate) fn parent(&self, by: &Access, child: &str) -> Option<Parent> {
        by.key.clone().map(Parent::Stored).or_else(|| self.owner_token_proof(child).map(Parent::OwnerToken))
    }

    /// Trades the token of a sign-in link for a session's token, which lasts for the milliseconds returned.
    pub async fn sign_in(&self, token: &str) -> Result<(Arc<Principal>, String, Millis), Error> {
        retry_races!(self.try_sign_in(token).await)
    }

    async fn try_sign_in(&self, token: &str) -> Result<(Arc<Principal>, String, Millis), Error> {
        let (hash, session) = (digest(token), new_token());
        let (mut checks, mut writes, mut parent) = (Vec::new(), Vec::new(), None);
        let principal = if self.0.owner_token_hash.as_ref() == Some(&hash) {
            parent = self.owner_token_proof(&session).map(Parent::OwnerToken);
            self.owner().await?
        } else {
            let stored = CREDENTIALS.get(self.store(), &hash).await?;
            let stored = stored.filter(|it| self.is_current(it.value.expires_at)).ok_or_else(unknown_token)?;
            match stored.value.kind {
                Kind::PrintedLink => {}
                Kind::SingleLink => writes.push(CREDENTIALS.delete(&hash)),
                Kind::Session | Kind::Api | Kind::Embed(_) => {
                    let message = "Only a sign-in link can sign a browser in. Send this token as a bearer token.";
                    return Err(Error::new(ErrorKind::Forbidden, "not_a_link", message));
                }
            }
            checks.push(CREDENTIALS.check(hash, Some(stored.version)));
            self.principal(&stored.value.principal).await?.ok_or_else(unknown_token)?
        };
        writes.push(Credential { parent, ..self.new_session(&principal.id) }.put(&session)?);
        self.commit_records(checks, writes).await?;
        Ok((principal, session, SESSION_LIFE))
    }

    pub(crate) fn new_session(&self, principal: &str) -> Credential {
        Credential::new(principal, Kind::Session, Some(self.millis() + SESSION_LIFE))
    }

    /// A bearer token of the owner's that only this process knows, for commands run on the same machine.
    pub fn local_token(&self) -> &str {
        &self.0.local_token.1
    }

    /// Ends the session that has this token.
    pub async fn sign_out(&self, token: &str) -> Result<(), Error> {
        self.commit_records(Vec::new(), vec![CREDENTIALS.delete(digest(token))]).await
    }

    /// The token for a sign-in link of the owner. It works for a day, or until the next one is made.
    /// Those of other processes go on working for as long as those are alive.
    pub async fn owner_link_token(&self) -> Result<String, Error> {
        Ok(self.replace_link(OWNER, Kind::PrintedLink).await?.token)
    }

    /// A sign-in link's token that works once, within a day, in place of the person's earlier one.
    /// People can make their own, and the owner can make anyone's.
    pub async fn sign_in_link(&self, by: &Access, person: &str) -> Result<Issued, Error> {
        if by.principal.id != person {
            require_owner(&by.principal, "make someone else's sign-in link")?;
        }
        by.require_in_person("make a sign-in link")?;
        self.member(person).await?;
        self.replace_link(person, Kind::SingleLink).await
    }

    pub(crate) async fn replace_link(&self, person: &str, kind: Kind) -> Result<Issued, Error> {
        let mut writes = Vec::new();
        for earlier in CREDENTIALS.tagged(self.store(), person).await?.into_iter().filter(|it| it.value.kind == kind) {
            if !self.is_live_peer(earlier.value.printed_by.unwrap_or(self.process())).await? {
                writes.push(CREDENTIALS.delete(earlier.key));
            }
        }
        let (token, expires_at) = (new_token(), self.millis() + LINK_LIFE);
        let printed_by = (kind == Kind::PrintedLink).then(|| self.process());
        writes.push(Credential { printed_by, ..Credential::new(person, kind, Some(expires_at)) }.put(&token)?);
        self.commit_records(Vec::new(), writes).await?;
        Ok(Issued { id: digest(&token), token, expires_at })
    }

    /// The keys of the people and the credentials whose change could end this access.
    pub(crate) async fn grounds_of(&self, access: &Access) -> Result<Vec<String>, Error> {
        let (mut keys, mut next) = (vec![access.principal.id.clone()], access.key.clone());
        while let Some(key) = next.take() {
            let (credential, _) = self.credential(&key).await?.ok_or_else(unknown_token)?;
            keys.extend([key, credential.principal.clone()]);
            if let Some(Parent::Stored(parent)) = &credential.parent {
                next = Some(parent.clone());
            }
        }
        keys.dedup();
        Ok(keys)
    }
}
