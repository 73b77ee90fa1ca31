//! Calls to an OAuth provider's token endpoint, and the renewal of access tokens.
//!
//! Providers withdraw a sign-in whose refresh token is used twice. So a renewal first claims the secret's record, and
//! runs in a task of its own, where a stopped wake cannot drop the new tokens.

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::Millis;
use antiphon_protocol::secrets::{AuditAction, Holder, OAuth};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::form_urlencoded;

use super::key::Sealed;
use super::vault::{Kept, SECRETS};
use crate::records::{Stored, random_hex};
use crate::{Builder, Error, ErrorKind, Runtime};

/// A token is renewed this long before it expires, or halfway through a shorter life.
const MARGIN: Millis = 60_000;
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
/// A claim whose process died is taken over after this long.
const CLAIM_LIFE: Millis = 30_000;
const CLAIM_POLL: Duration = Duration::from_millis(50);

/// The code of an error after which only a new sign-in helps.
const INVALID_GRANT: &str = "invalid_grant";

/// A POST to a token endpoint.
pub struct TokenCall {
    /// The endpoint.
    pub url: String,
    /// The `Authorization` header, for a client that has a secret.
    pub authorization: Option<SecretString>,
    /// The body, as `application/x-www-form-urlencoded`.
    pub form: SecretString,
}

/// Carries calls to token endpoints, since the runtime itself speaks no HTTP.
#[async_trait]
pub trait TokenClient: Send + Sync + 'static {
    /// The reply's JSON body, whatever its status. It must follow no redirect, and its errors must quote no content.
    async fn post(&self, call: TokenCall) -> Result<Value, String>;
}

impl Builder {
    /// Reaches OAuth providers with this client. Without one, no sign-in can finish.
    pub fn token_client(mut self, client: impl TokenClient) -> Self {
        self.secrets.token_client = Some(Arc::new(client));
        self
    }
}

/// What is kept beside an access token.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Renewal {
    client: OAuth,
    refresh_token: Option<Sealed>,
    renew_at: Option<Millis>,
    expires_at: Option<Millis>,
    /// Who is renewing it, and when they are given up on.
    claim: Option<(String, Millis)>,
}

pub(super) struct Tokens {
    access: SecretString,
    refresh: Option<SecretString>,
    life: Option<Millis>,
}

impl Tokens {
    /// Some providers send errors with status 200, or `expires_in` as a string, so only the fields count.
    fn read(reply: &Value) -> Option<Self> {
        let seconds = reply["expires_in"].as_i64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        Some(Self {
            access: reply["access_token"].as_str()?.into(),
            refresh: reply["refresh_token"].as_str().map(SecretString::from),
            life: seconds.filter(|seconds| (1..i64::from(u32::MAX)).contains(seconds)).map(|seconds| seconds * 1000),
        })
    }
}

/// A refresh token opens only for the endpoint that issued it.
fn refresh_context(secret_context: &str, client: &OAuth) -> String {
    json!([secret_context, client.token_url]).to_string()
}

impl Renewal {
    /// Its refresh token, with its context.
    pub(super) fn sealed(&mut self, secret_context: &str) -> Option<(String, &mut Sealed)> {
        Some((refresh_context(secret_context, &self.client), self.refresh_token.as_mut()?))
    }

    pub(super) fn is_claimed(&self, now: Millis) -> bool {
        self.claim.as_ref().is_some_and(|(_, until)| *until > now)
    }
}

impl Runtime {
    pub(super) async fn call_token_endpoint(&self, oauth: &OAuth, grant: &[(&str, &str)]) -> Result<Tokens, Error> {
        let failure = |kind, code, why: &str| Error::new(kind, code, format!("{} {why}.", oauth.token.title()));
        let unreachable =
            |why: &str| failure(ErrorKind::Unavailable, "provider_unavailable", &format!("did not answer: {why}"));
        let authorization = self.client_authorization(oauth).await?;
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(grant)
            .extend_pairs(authorization.is_none().then_some(("client_id", &oauth.client_id)))
            .extend_pairs(oauth.parameters.get_key_value("resource"))
            .finish();
        let client =
            self.0.vault.token_client.as_ref().ok_or_else(|| unreachable("this server has no token client"))?;
        let call = client.post(TokenCall { url: oauth.token_url.clone(), authorization, form: form.into() });
        let reply = tokio::time::timeout(CALL_TIMEOUT, call).await.map_err(|_| unreachable("the call timed out"))?;
        let reply = reply.map_err(|why| unreachable(&why))?;
        Tokens::read(&reply).ok_or_else(|| {
            // Only a plain error code is repeated, since a description can quote what was sent.
            let is_code = |code: &&str| code.len() <= 40 && code.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
            let said = reply["error"].as_str().filter(is_code).unwrap_or("no access token");
            let code = if said == INVALID_GRANT { INVALID_GRANT } else { "provider_refused" };
            failure(ErrorKind::Conflict, code, &format!("refused the sign-in ({said})"))
        })
    }

    async fn client_authorization(&self, oauth: &OAuth) -> Result<Option<SecretString>, Error> {
        let Some(name) = &oauth.client_secret else { return Ok(None) };
        let missing = || Error::not_found(format_args!("client secret {name}. The owner has to enter it first"));
        let secret = self.0.vault.reveal(&self.kept(&Holder::Installation, name).await?.ok_or_else(missing)?.value)?;
        // Whoever wrote the request chose the endpoint, and could name any of the installation's secrets.
        if secret.origin.is_none() {
            let fix = "The owner has to enter it again, with the provider's origin";
            return Err(Error::forbidden(format!("The client secret {name} is bound to no origin. {fix}.")));
        }
        let encode = |part: &str| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
        let pair = format!("{}:{}", encode(&oauth.client_id), encode(secret.expose_to(&oauth.token_url)?));
        Ok(Some(format!("Basic {}", BASE64_STANDARD.encode(pair)).into()))
    }

    pub(super) fn keep_tokens(&self, holder: &Holder, client: &OAuth, tokens: &Tokens) -> Result<Kept, Error> {
        let kept = self.keep(holder, &client.token.name, &tokens.access, client.token.origin.as_deref())?;
        let (key, now) = (self.0.vault.key()?, self.millis());
        let renewal = Renewal {
            client: client.clone(),
            refresh_token: tokens
                .refresh
                .as_ref()
                .map(|token| key.seal(&refresh_context(&kept.sealing_context(), client), token)),
            renew_at: tokens.life.map(|life| now + life - MARGIN.min(life / 2)),
            expires_at: tokens.life.map(|life| now + life),
            claim: None,
        };
        Ok(Kept { renewal: Some(renewal), ..kept })
    }

    /// A secret that is fit to use. A sign-in that can no longer be renewed is erased.
    pub(super) async fn current(&self, holder: &Holder, name: &str) -> Result<Option<Kept>, Error> {
        loop {
            let Some(stored) = self.kept(holder, name).await? else { return Ok(None) };
            let has_come = |moment: Option<Millis>| moment.is_some_and(|moment| moment <= self.millis());
            let Some(renewal) = stored.value.renewal.clone() else { return Ok(Some(stored.value)) };
            if !has_come(if renewal.refresh_token.is_some() { renewal.renew_at } else { renewal.expires_at }) {
                return Ok(Some(stored.value));
            }
            if renewal.is_claimed(self.millis()) {
                tokio::time::sleep(CLAIM_POLL).await;
                continue;
            }
            let (runtime, old, expires_at) = (self.clone(), stored.value.clone(), renewal.expires_at);
            let renewing = self.0.tasks.spawn(async move { runtime.renew(stored, renewal).await });
            match renewing.await.map_err(|cause| Error::new(ErrorKind::Internal, "internal", cause.to_string()))? {
                Err(error) if error.raced() => {}
                Err(_) if !has_come(expires_at) => return Ok(Some(old)),
                outcome => return outcome,
            }
        }
    }

    async fn renew(&self, stored: Stored<Kept>, renewal: Renewal) -> Result<Option<Kept>, Error> {
        let (old, claim) = (stored.value, Some((random_hex::<8>(), self.millis() + CLAIM_LIFE)));
        let with_claim = |claim| Kept { renewal: Some(Renewal { claim, ..renewal.clone() }), ..old.clone() };
        let unchanged = |version| vec![SECRETS.check(old.key(), Some(version))];
        self.commit_records(unchanged(stored.version), vec![with_claim(claim.clone()).put()?]).await?;

        let renewed = self.refresh(&old, &renewal).await;
        // A secret that was revoked or entered again meanwhile must stay so. The old version makes that a race.
        let is_ours = |now: &Stored<Kept>| now.value.renewal.as_ref().is_some_and(|it| it.claim == claim);
        let version = self.kept(&old.holder, &old.name).await?.filter(is_ours).map_or(stored.version, |it| it.version);
        let audit = |action| self.plan_audit(action, (&old.holder, &old.name), None, None);
        let writes = match &renewed {
            Ok(Some(kept)) => vec![kept.put()?, audit(AuditAction::Refreshed)?],
            Ok(None) => vec![SECRETS.delete(old.key()), audit(AuditAction::Expired)?],
            Err(_) => vec![with_claim(None).put()?],
        };
        self.commit_records(unchanged(version), writes).await?;
        renewed
    }

    async fn refresh(&self, old: &Kept, renewal: &Renewal) -> Result<Option<Kept>, Error> {
        let Some(sealed) = &renewal.refresh_token else { return Ok(None) };
        let token = self.0.vault.unseal(&refresh_context(&old.sealing_context(), &renewal.client), sealed)?;
        let grant = [("grant_type", "refresh_token"), ("refresh_token", token.expose_secret())];
        let mut tokens = match self.call_token_endpoint(&renewal.client, &grant).await {
            Err(error) if error.code() == INVALID_GRANT => return Ok(None),
            result => result?,
        };
        tokens.refresh.get_or_insert(token);
        let Kept { value, renewal, .. } = self.keep_tokens(&old.holder, &renewal.client, &tokens)?;
        Ok(Some(Kept { value, renewal, ..old.clone() }))
    }
}
