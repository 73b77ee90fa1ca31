//! OAuth for servers over HTTP: discovery, client registration, PKCE and refresh, with all state in the vault.

use std::sync::Arc;
use std::time::Duration;

use antiphon_runtime::{Error, ExposeSecret, Holder, Runtime, SecretChanges};
use async_trait::async_trait;
use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, CredentialRefreshGuard, CredentialStore,
    InMemoryStateStore, OAuthClientConfig, StateStore, StoredAuthorizationState, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::config::Place;
use super::connection::Trouble;
use super::mask::Mask;
use super::renewal::RenewalTurn;
use super::server::{Server, State};
use antiphon_http::{client_for, root_cause};

/// How long the owner has at the provider.
const SIGN_IN_TIME: Duration = Duration::from_secs(30 * 60);

/// A sign-in, as one secret.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SignIn {
    /// The server's address. A token is for that one resource.
    url: String,
    challenge: Option<String>,
    client_id: String,
    client_secret: Option<String>,
    redirect_uri: String,
    /// Set while the browser is at the provider.
    pending: Option<StoredAuthorizationState>,
    /// Set once it has come back.
    credentials: Option<StoredCredentials>,
}

pub(super) fn session_name(server_key: &str) -> String {
    format!("{server_key}/oauth/session")
}

pub(super) fn pending_name(server_key: &str) -> String {
    format!("{server_key}/oauth/pending")
}

impl SignIn {
    async fn read(runtime: &Runtime, name: &str, url: &str) -> Result<Option<Self>, Error> {
        let secret = runtime.reveal(&Holder::Installation, name).await?;
        let stored = secret.and_then(|secret| serde_json::from_str::<Self>(secret.value.expose_secret()).ok());
        Ok(stored.filter(|sign_in| sign_in.url == url))
    }

    async fn write(runtime: &Runtime, name: &str, sign_in: Option<&Self>) -> Result<(), Error> {
        let change = |(): &mut (), secrets: &mut SecretChanges| {
            match sign_in {
                Some(it) => secrets.store(name.to_owned(), json!(it).to_string().into(), Some(&it.url)),
                None => secrets.erase(name.to_owned()),
            }
            Ok(())
        };
        runtime.change_plugin_data(&*runtime.owner().await?, name, change).await
    }

    fn client(&self) -> OAuthClientConfig {
        let mut client = OAuthClientConfig::new(&self.client_id, &self.redirect_uri);
        client.client_secret.clone_from(&self.client_secret);
        client
    }
}

/// Where the OAuth client keeps its tokens.
struct Vaulted {
    runtime: Runtime,
    name: String,
    sign_in: SignIn,
    mask: Arc<Mask>,
    renewing: Arc<tokio::sync::Mutex<()>>,
}

impl Vaulted {
    fn mask(&self, credentials: &StoredCredentials) {
        let tokens = json!(credentials.token_response);
        for key in ["access_token", "refresh_token"] {
            self.mask.add(key, tokens[key].as_str().unwrap_or_default());
        }
    }
}

fn store_error(error: Error) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait]
impl CredentialStore for Vaulted {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let stored = SignIn::read(&self.runtime, &self.name, &self.sign_in.url).await.map_err(store_error)?;
        Ok(stored.and_then(|sign_in| sign_in.credentials).inspect(|credentials| self.mask(credentials)))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.mask(&credentials);
        let sign_in = SignIn { credentials: Some(credentials), pending: None, ..self.sign_in.clone() };
        SignIn::write(&self.runtime, &self.name, Some(&sign_in)).await.map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        SignIn::write(&self.runtime, &self.name, None).await.map_err(store_error)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let turn = RenewalTurn::take(&self.runtime, format!("{}/renewal", self.name), self.renewing.clone()).await;
        Ok(Some(CredentialRefreshGuard::new(turn.map_err(store_error)?)))
    }

    async fn on_refresh_token_rejected(&self, rejected: &StoredCredentials) -> Result<(), AuthError> {
        let current = self.load().await?.map(|it| json!(it.token_response));
        if current == Some(json!(rejected.token_response)) { self.clear().await } else { Ok(()) }
    }
}

impl Server {
    /// The OAuth client for the stored sign-in, if there is one.
    pub(super) async fn signed_in(&self, runtime: &Runtime) -> Result<Option<AuthorizationManager>, String> {
        match self.stored(runtime, &session_name(&self.key)).await? {
            Some(sign_in) => self.manager_for(runtime, sign_in).await.map(Some),
            None => Ok(None),
        }
    }

    pub(super) async fn has_sign_in(&self, runtime: &Runtime) -> bool {
        self.stored(runtime, &session_name(&self.key)).await.is_ok_and(|it| it.is_some())
    }

    /// Gives the provider's page, which sends the browser back to `redirect`.
    pub(super) async fn begin_sign_in(&self, runtime: &Runtime, redirect: &Url) -> Result<String, String> {
        let Place::Http { url, client_id, scopes } = &self.launch.target.place else {
            return Err("Only a server with an address has a sign-in.".to_owned());
        };
        let challenge = match &*self.state.borrow() {
            State::Down(Trouble::SignIn(challenge)) => challenge.clone(),
            _ => self.challenge.lock().clone(),
        };
        let mut manager = self.discover(url, challenge.as_deref()).await?;
        let mut scopes = if scopes.is_empty() { manager.select_scopes(None, &[]) } else { scopes.clone() };
        // Signing in for more rights must not lose those that were given before.
        let earlier = self.stored(runtime, &session_name(&self.key)).await?.and_then(|it| it.credentials);
        scopes.extend(earlier.into_iter().flat_map(|it| it.granted_scopes));
        scopes.sort();
        scopes.dedup();
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();

        let kind = if redirect.scheme() == "https" { "web" } else { "native" };
        let mut client = OAuthClientConfig::new(client_id.as_deref().unwrap_or_default(), redirect.as_str());
        client.client_secret.clone_from(&self.launch.client_secret);
        manager.configure_client(client.clone().with_application_type(kind)).map_err(|it| self.explain_oauth(it))?;
        if client_id.is_none() {
            client = manager.register_client("Antiphon", redirect.as_str(), &scopes).await.map_err(|error| {
                let advice = format!(
                    "Register a client there with the redirect address {redirect}, and enter its ID under Edit."
                );
                format!("{} {advice}", self.explain_oauth(error))
            })?;
            manager.configure_client(client.clone()).map_err(|it| self.explain_oauth(it))?;
        }
        let states = InMemoryStateStore::new();
        manager.set_state_store(states.clone());
        let page = manager.get_authorization_url(&scopes).await.map_err(|it| self.explain_oauth(it))?;
        // The browser is sent there, so it must not be a script.
        let parsed = Url::parse(&page).ok().filter(|page| matches!(page.scheme(), "http" | "https"));
        let state = parsed.and_then(|page| Some(page.query_pairs().find(|(key, _)| key == "state")?.1.into_owned()));
        let pending = states.load(&state.ok_or("Its sign-in page is not a web address.")?).await.ok().flatten();
        let OAuthClientConfig { client_id, client_secret, redirect_uri, .. } = client;
        let begun =
            SignIn { url: url.clone(), challenge, client_id, client_secret, redirect_uri, pending, credentials: None };
        SignIn::write(runtime, &pending_name(&self.key), Some(&begun)).await.map_err(|error| error.to_string())?;
        Ok(page)
    }

    /// Trades the code in the address that the browser came back to. `false` means that it was not this server's.
    pub(super) async fn finish_sign_in(&self, runtime: &Runtime, returned: &Url) -> Result<bool, String> {
        let said = |name: &str| returned.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
        let Some(begun) = self.stored(runtime, &pending_name(&self.key)).await? else { return Ok(false) };
        let Some(pending) =
            begun.pending.clone().filter(|it| said("state").is_some_and(|state| state == it.csrf_token))
        else {
            return Ok(false);
        };
        // It is used up first, since a provider that sees a code twice withdraws its tokens.
        SignIn::write(runtime, &pending_name(&self.key), None).await.map_err(|error| error.to_string())?;
        if let Some(refusal) = said("error") {
            return Err(format!("The sign-in was refused ({refusal:.60})."));
        } else if jiff::Timestamp::now().as_second().unsigned_abs() > pending.created_at + SIGN_IN_TIME.as_secs() {
            return Err("The sign-in took too long. Try again.".to_owned());
        }
        let (mut manager, states) = (self.manager_for(runtime, begun).await?, InMemoryStateStore::new());
        let trade = async {
            let back = AuthorizationCallback::from_redirect_url(returned.as_str())?;
            states.save(&back.csrf_token, pending).await?;
            manager.set_state_store(states);
            manager.exchange_code_for_token_with_issuer(&back.code, &back.csrf_token, back.issuer.as_deref()).await
        };
        trade.await.map(|_| true).map_err(|error| self.explain_oauth(error))
    }

    async fn stored(&self, runtime: &Runtime, name: &str) -> Result<Option<SignIn>, String> {
        let Some(url) = self.launch.target.place.url() else { return Ok(None) };
        SignIn::read(runtime, name, url).await.map_err(|error| error.to_string())
    }

    async fn manager_for(&self, runtime: &Runtime, sign_in: SignIn) -> Result<AuthorizationManager, String> {
        sign_in.client_secret.iter().for_each(|secret| self.mask.add("client_secret", secret));
        let mut manager = self.discover(&sign_in.url, sign_in.challenge.as_deref()).await?;
        manager.configure_client(sign_in.client()).map_err(|error| self.explain_oauth(error))?;
        let (runtime, name, mask) = (runtime.clone(), session_name(&self.key), self.mask.clone());
        manager.set_credential_store(Vaulted { runtime, name, sign_in, mask, renewing: self.renewing.clone() });
        Ok(manager)
    }

    async fn discover(&self, url: &str, challenge: Option<&str>) -> Result<AuthorizationManager, String> {
        let url = Url::parse(url).map_err(|error| error.to_string())?;
        // This also chooses the TLS provider, which the OAuth client's own connections need.
        client_for(&url)?;
        let found = async {
            let mut manager = AuthorizationManager::new(url).await?;
            manager.set_metadata(manager.resolve_metadata_from_challenge(challenge).await?.metadata);
            Ok(manager)
        };
        found.await.map_err(|error| self.explain_oauth(error))
    }

    fn explain_oauth(&self, error: AuthError) -> String {
        self.presentable(&format!("The sign-in failed: {}.", root_cause(&error).trim_end_matches('.')))
    }
}
