//! Single-use links to the entry page. Only a token's hash is stored, and only a valid answer spends it.

use std::sync::Arc;

use antiphon_protocol::Millis;
use antiphon_protocol::answer::Submission;
use antiphon_protocol::api::Accepted;
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{AuditAction, EntryPage, EntrySubmission, LinkPolicy, SecretLink, SecretRequest};
use antiphon_protocol::widgets::Segment;
use antiphon_store::{Commit, EntityId, PutRecord, Write};
use serde::{Deserialize, Serialize};
use url::Url;

use super::oauth::SignIn;
use super::vault::{all_of, holder, holder_tag};
use crate::error::retry_races;
use crate::interactions::OpenQuestion;
use crate::records::{Space, Stored, digest, random_hex};
use crate::surfaces::{HELD_VALUES, held_key};
use crate::{Address, Error, ErrorKind, Runtime};

/// Where the server shows the entry page.
pub const ENTRY_PATH: &str = "/secret";
/// Where OAuth providers send the browser back to.
pub const SIGN_IN_RETURN_PATH: &str = "/oauth/callback";

const LINK_LIFE: Millis = 30 * 60 * 1000;

pub(super) const LINKS: Space<Link> = Space::new("secret_links");

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Link {
    pub(super) address: Address,
    question: String,
    person: String,
    expires_at: Millis,
    /// The OAuth sign-in that was last begun with it.
    pub(super) sign_in: Option<SignIn>,
}

/// A link that works, with what it is for.
pub(super) struct Entry {
    pub(super) link: Stored<Link>,
    pub(super) person: Arc<Principal>,
    pub(super) question: OpenQuestion,
    pub(super) request: SecretRequest,
}

impl Link {
    pub(super) fn put(&self, hash: &str, entity: EntityId) -> Result<Write, Error> {
        let (tag, expires) = (Some(holder_tag(&holder(false, &self.person))), Some(self.expires_at));
        Ok(Write::PutRecord(PutRecord { tag, expires, entity: Some(entity), ..LINKS.put(hash, self)? }))
    }
}

impl Entry {
    /// Makes the commit that answers the request spend the link too.
    pub(super) fn spend(link: &Stored<Link>, commit: &mut Commit) {
        commit.checks.push(LINKS.check(&link.key, Some(link.version)));
        commit.writes.push(LINKS.delete(&link.key));
    }
}

fn spent() -> Error {
    let message = "This link has expired or has already been used. Ask for a new one in the chat.";
    Error::new(ErrorKind::Gone, "link_expired", message)
}

impl Runtime {
    /// A link on `base` with which the caller can answer a sensitive request. It ends their earlier links to it.
    pub async fn secret_link(
        &self,
        who: &Principal,
        address: &Address,
        key: &str,
        base: &Url,
    ) -> Result<SecretLink, Error> {
        let (question, request) = self.open_request(who, address, key).await?;
        let address = &self.asker(&question).await?;
        let (token, expires_at) = (random_hex::<32>(), self.millis() + LINK_LIFE);
        let expires_at = question.row.expires_at.map_or(expires_at, |deadline| deadline.min(expires_at));
        let link =
            Link { address: address.clone(), question: key.into(), person: who.id.clone(), expires_at, sign_in: None };

        let earlier = LINKS.list(self.store(), all_of(&holder(false, &who.id))).await?;
        let earlier = earlier.into_iter().filter(|it| it.value.question == key && it.value.address == *address);
        let mut writes: Vec<Write> = earlier.map(|it| LINKS.delete(it.key)).collect();
        writes.push(link.put(&digest(&token), question.entity)?);
        for wanted in request.wanted() {
            let subject = (&holder(request.installation, &who.id), wanted.name.as_str());
            writes.push(self.plan_audit(
                AuditAction::LinkIssued,
                subject,
                Some(who.into()),
                Some(address.to_string()),
            )?);
        }
        self.commit(Commit { writes, ..self.commit_to(question.entity) }).await?;
        Ok(SecretLink { url: format!("{}{ENTRY_PATH}#{token}", base.origin().ascii_serialization()), expires_at })
    }

    /// What a link's page shows. `visitor` is whoever the browser is signed in as. Nothing is spent.
    pub async fn entry_page(&self, token: &str, visitor: Option<&Principal>) -> Result<EntryPage, Error> {
        let Entry { link, person, question, request } = self.entry(token, visitor).await?;
        Ok(EntryPage {
            agent: link.value.address.kind,
            asked_by: question.row.asked_by.name,
            person: person.name.clone(),
            signed_in: visitor.is_some_and(|visitor| visitor.id == person.id),
            request,
            expires_at: link.value.expires_at,
        })
    }

    /// Answers a request through its link, and spends the link.
    pub async fn enter_secrets(
        &self,
        entered: EntrySubmission,
        visitor: Option<&Principal>,
    ) -> Result<Accepted, Error> {
        retry_races!({
            let Entry { link, person, question, .. } = self.entry(&entered.token, visitor).await?;
            let held = held_key(question.entity, &question.key, &person.id);
            let mut values = HELD_VALUES.get(self.store(), &held).await?.map(|it| it.value).unwrap_or_default();
            values.extend(entered.values.clone());
            let submission = Submission { values: Some(values), ..Submission::default() };
            let copied = question.copied();
            let (accepted, mut commit) = self.plan_answer(&person, question, submission).await?;
            Entry::spend(&link, &mut commit);
            commit.writes.push(HELD_VALUES.delete(held));
            self.commit_closing(commit, copied).await.map(|()| accepted)
        })
    }

    pub(super) async fn entry(&self, token: &str, visitor: Option<&Principal>) -> Result<Entry, Error> {
        let link = LINKS.get(self.store(), &digest(token.trim())).await?;
        let link = link.filter(|link| link.value.expires_at > self.millis()).ok_or_else(spent)?;
        let person = self.principal(&link.value.person).await?.ok_or_else(spent)?;
        let (question, request) = self.open_request(&person, &link.value.address, &link.value.question).await?;
        match visitor {
            _ if request.link == LinkPolicy::Token => {}
            Some(visitor) if visitor.id == person.id => {}
            Some(_) => return Err(Error::forbidden("This link is for someone else.")),
            None => {
                let message = "Sign in to Antiphon in this browser, then open this link again.";
                return Err(Error::new(ErrorKind::Unauthenticated, "unauthenticated", message));
            }
        }
        Ok(Entry { link, person, question, request })
    }

    pub(super) async fn open_request(
        &self,
        who: &Principal,
        address: &Address,
        key: &str,
    ) -> Result<(OpenQuestion, SecretRequest), Error> {
        let question = self.open_question(who, address, key).await?;
        let request = match &question.row.block {
            Segment::Secret(request) => Some(request.clone()),
            Segment::Form(form) => form.secret_request(),
            _ => None,
        };
        Ok((question, request.ok_or_else(|| Error::not_found("such sensitive request"))?))
    }
}
