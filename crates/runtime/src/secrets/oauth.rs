//! OAuth sign-in: the authorization code flow with PKCE (RFC 6749, RFC 7636).
//!
//! It always runs through the entry page. The page keeps its link's token in the tab and sends it back with the code,
//! so only the browser that began a sign-in can finish it, and no cookie is needed.

use antiphon_protocol::answer::{Checked, ReceiptLine};
use antiphon_protocol::api::Accepted;
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{OAuth, SecretRef, SignInReturn, SignInStart};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::key::Sealed;
use super::links::{Entry, LINKS, Link, SIGN_IN_RETURN_PATH};
use super::vault::holder;
use crate::error::retry_races;
use crate::records::{digest, random_hex};
use crate::{Error, ErrorKind, Runtime};

/// A sign-in whose browser is at the provider.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SignIn {
    state_hash: String,
    /// Sealed with the link's hash as its context.
    verifier: Sealed,
    redirect_uri: String,
}

impl Link {
    /// Its sealed value if it has one, with its context.
    pub(super) fn sealed(&mut self, hash: &str) -> Vec<(String, &mut Sealed)> {
        self.sign_in.iter_mut().map(|begun| (hash.to_owned(), &mut begun.verifier)).collect()
    }
}

impl Entry {
    fn oauth(&self) -> Result<&OAuth, Error> {
        self.request.oauth.as_deref().ok_or_else(|| Error::invalid_at("", "This request is not for a sign-in."))
    }
}

impl Runtime {
    /// Begins the sign-in that a link is for. The provider sends the browser back to the server at `base`.
    pub async fn begin_oauth(
        &self,
        token: &str,
        visitor: Option<&Principal>,
        base: &Url,
    ) -> Result<SignInStart, Error> {
        let (state, verifier) = (random_hex::<24>(), random_hex::<32>());
        let redirect_uri = format!("{}{SIGN_IN_RETURN_PATH}", base.origin().ascii_serialization());
        let oauth = retry_races!({
            let entry = self.entry(token, visitor).await?;
            let oauth = entry.oauth()?.clone();
            let verifier = self.0.vault.key()?.seal(&entry.link.key, &verifier.as_str().into());
            let begun = SignIn { state_hash: digest(&state), verifier, redirect_uri: redirect_uri.clone() };
            self.set_sign_in(&entry, Some(begun)).await.map(|()| oauth)
        })?;

        let mut url = Url::parse(&oauth.authorize_url).map_err(|why| Error::invalid_at("", why.to_string()))?;
        url.query_pairs_mut()
            .extend_pairs(&oauth.parameters)
            .extend_pairs([("response_type", "code"), ("client_id", &oauth.client_id), ("redirect_uri", &redirect_uri)])
            .extend_pairs((!oauth.scopes.is_empty()).then(|| ("scope", oauth.scopes.join(" "))))
            .append_pair("state", &state)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256");
        Ok(SignInStart { url: url.into() })
    }

    /// Trades the provider's code for tokens, stores them, and answers the request.
    pub async fn finish_oauth(&self, back: SignInReturn, visitor: Option<&Principal>) -> Result<Accepted, Error> {
        // The state is used up first, since a provider that sees a code twice withdraws its tokens.
        let (entry, begun) = retry_races!({
            let entry = self.entry(&back.token, visitor).await?;
            let issuer = &entry.oauth()?.issuer;
            let begun = entry.link.value.sign_in.clone().filter(|begun| begun.state_hash == digest(&back.state));
            let Some(begun) = begun.filter(|_| issuer.is_none() || *issuer == back.iss) else {
                let message = "This is not the sign-in that was begun here. Try again.";
                return Err(Error::new(ErrorKind::Conflict, "wrong_sign_in", message));
            };
            self.set_sign_in(&entry, None).await.map(|()| (entry, begun))
        })?;
        let (oauth, installation) = (entry.oauth()?, entry.request.installation);
        let (holder, name) = (holder(installation, &entry.person.id), &oauth.token.name);
        self.check_room(&holder, usize::from(self.kept(&holder, name).await?.is_none())).await?;
        let verifier = self.0.vault.unseal(&entry.link.key, &begun.verifier)?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &back.code),
            ("redirect_uri", &begun.redirect_uri),
            ("code_verifier", verifier.expose_secret()),
        ];
        let kept = self.keep_tokens(&holder, oauth, &self.call_token_endpoint(oauth, &grant).await?)?;

        let checked = Checked {
            values: Some(Map::from_iter([(name.clone(), json!(SecretRef { name: name.clone(), installation }))])),
            receipt: vec![ReceiptLine { label: Some(oauth.token.title().to_owned()), text: "Connected".to_owned() }],
            ..Checked::default()
        };
        retry_races!({
            let Entry { link, person, question, .. } = self.entry(&back.token, visitor).await?;
            let copied = question.copied();
            let (accepted, mut commit) = self.plan_checked_answer(&person, question, checked.clone())?;
            commit.writes.extend(self.plan_asked_secret(&person, &link.value.address, kept.clone())?);
            Entry::spend(&link, &mut commit);
            self.commit_closing(commit, copied).await.map(|()| accepted)
        })
    }

    async fn set_sign_in(&self, Entry { link, question, .. }: &Entry, sign_in: Option<SignIn>) -> Result<(), Error> {
        let mut changed: Link = link.value.clone();
        changed.sign_in = sign_in;
        let unchanged = LINKS.check(&link.key, Some(link.version));
        self.commit_records(vec![unchanged], vec![changed.put(&link.key, question.entity)?]).await
    }
}
