//! Sensitive requests, and the references that a handler gets in place of values.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use url::Url;

use crate::host::is_loopback;
use crate::limits::Limits;
use crate::widgets::{Field, FieldType, Form, Segment};
use crate::{Problem, is_false};

const MAX_NAME_BYTES: usize = 200;

/// Antiphon sets these parameters of an authorization URL itself.
const OWN_PARAMETERS: [&str; 7] =
    ["response_type", "client_id", "redirect_uri", "scope", "state", "code_challenge", "code_challenge_method"];

/// Names a stored secret. As an argument of a command, it is asked for in a secure field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-field" = "secret"))]
pub struct SecretRef {
    /// Its name.
    #[serde(rename = "secret")]
    pub name: String,
    /// Whether it is the installation's, and not that of the wake's principal.
    #[serde(default, skip_serializing_if = "is_false")]
    pub installation: bool,
}

impl SecretRef {
    /// The installation's secret of this name.
    pub fn installation(name: impl Into<String>) -> Self {
        Self { name: name.into(), installation: true }
    }
}

impl From<&str> for SecretRef {
    /// The principal's own secret of this name.
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), installation: false }
    }
}

impl From<&SecretRef> for SecretRef {
    fn from(reference: &SecretRef) -> Self {
        reference.clone()
    }
}

/// A question whose answer goes to the vault: one or more secrets, or an OAuth sign-in. It has no marker.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct SecretRequest {
    /// The server's id for the stored interaction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The author's name for this request. It need not be unique.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Why it is asked, as plain text.
    pub reason: String,
    /// The secrets to enter. Empty for a sign-in.
    #[serde(default)]
    pub secrets: Vec<WantedSecret>,
    /// The sign-in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth: Option<Box<OAuth>>,
    /// Whether it is stored for the installation, and not for the person who answers.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub installation: bool,
    /// What the entry page needs.
    #[serde(default)]
    pub link: LinkPolicy,
    /// Whether anyone in a room may complete the sign-in.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub anyone: bool,
}

/// What the entry page needs before it shows or takes anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum LinkPolicy {
    /// The link's single-use token.
    #[default]
    Token,
    /// The token, in a browser that is signed in as the person asked.
    SignIn,
}

/// One secret of a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct WantedSecret {
    /// The name that it is stored under.
    pub name: String,
    /// What the person sees. Without it they see the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Plain text under the field, such as where to get the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The only origin that it may be sent to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

/// An OAuth 2 client that uses the authorization code flow with PKCE. Nothing here is secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct OAuth {
    /// The access token: its name, the provider's label and the origin of the API.
    pub token: WantedSecret,
    /// The provider's authorization endpoint.
    pub authorize_url: String,
    /// Its token endpoint.
    pub token_url: String,
    /// The client's id.
    pub client_id: String,
    /// The name of the installation's secret that holds the client's secret. A public client has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<String>,
    /// The scopes to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// More parameters for the authorization URL, such as `prompt`. A `resource` also goes to the token endpoint.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
    /// The `iss` that the provider must send back, if it sends one (RFC 9207).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
}

impl WantedSecret {
    /// The secret that is stored under `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Sets what the person sees.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Sets the text under the field.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Binds it to this URL's origin.
    pub fn origin(self, url: impl Into<String>) -> Self {
        let url = url.into();
        Self { origin: Some(origin_of(&url).unwrap_or(url)), ..self }
    }

    /// Its label, or else its name.
    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    fn check(&self) -> Result<(), Problem> {
        check_name(&self.name)?;
        self.origin.as_deref().map(origin_of).transpose().map(drop)
    }
}

impl From<&str> for WantedSecret {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl OAuth {
    /// A public client whose access token is stored as `token`.
    pub fn new(token: impl Into<WantedSecret>, client_id: &str, authorize_url: &str, token_url: &str) -> Self {
        let (client_id, authorize_url, token_url) = (client_id.into(), authorize_url.into(), token_url.into());
        Self { token: token.into(), client_id, authorize_url, token_url, ..Self::default() }
    }

    /// Asks for a scope.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scopes.push(scope.into());
        self
    }

    /// Adds a parameter to the authorization URL.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// Authenticates the client with the installation's secret of this name.
    pub fn client_secret(self, name: impl Into<String>) -> Self {
        Self { client_secret: Some(name.into()), ..self }
    }

    /// Takes a code only from this issuer.
    pub fn issuer(self, issuer: impl Into<String>) -> Self {
        Self { issuer: Some(issuer.into()), ..self }
    }

    fn check(&self) -> Result<(), Problem> {
        let is_local = |url: &Url| url.scheme() == "http" && url.host_str().is_some_and(is_loopback);
        for (path, url) in [("/oauth/authorizeUrl", &self.authorize_url), ("/oauth/tokenUrl", &self.token_url)] {
            if !Url::parse(url).is_ok_and(|url| url.scheme() == "https" || is_local(&url)) {
                return Err(Problem::new(path, "must be an https URL, or an http one on this machine"));
            }
        }
        match OWN_PARAMETERS.into_iter().find(|name| self.parameters.contains_key(*name)) {
            Some(name) => Err(Problem::new(format!("/oauth/parameters/{name}"), "is set by Antiphon")),
            None => Ok(()),
        }
    }
}

impl SecretRequest {
    /// A request that tells the person why it is made. Add [`secret`](Self::secret)s, or one [`oauth`](Self::oauth).
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    /// Sets the author's name for it.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Asks for a secret, which replaces any of the same name.
    pub fn secret(mut self, secret: impl Into<WantedSecret>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Asks for a sign-in.
    pub fn oauth(self, client: OAuth) -> Self {
        Self { oauth: Some(Box::new(client)), ..self }
    }

    /// Stores the answer for the installation. Only the owner can be asked this.
    pub fn for_installation(self) -> Self {
        Self { installation: true, ..self }
    }

    /// Makes its links work only in a browser that is signed in as the person asked.
    pub fn needing_sign_in(self) -> Self {
        Self { link: LinkPolicy::SignIn, ..self }
    }

    /// Lets anyone in a room complete the sign-in. The tokens are still stored for the person asked.
    pub fn open_to_anyone(self) -> Self {
        Self { anyone: true, ..self }
    }

    /// Everything that an answer stores.
    pub fn wanted(&self) -> impl Iterator<Item = &WantedSecret> {
        self.secrets.iter().chain(self.oauth.as_ref().map(|oauth| &oauth.token))
    }

    /// What is asked for, in a few words.
    pub fn title(&self) -> String {
        self.wanted().map(WantedSecret::title).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn fields(&self) -> Vec<Field> {
        self.secrets.iter().map(|it| Field::new(&it.name, FieldType::Secret).label(it.title()).required()).collect()
    }

    pub(crate) fn plain_text(&self) -> String {
        let what = if self.oauth.is_some() { "Sign-in" } else { "Secure" };
        format!("{what} request for {}: {}", self.title(), self.reason)
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<(), Problem> {
        let names: Vec<&str> = self.wanted().map(|secret| secret.name.as_str()).collect();
        let (path, fault) = if self.reason.trim().is_empty() {
            ("/reason", "must not be empty")
        } else if self.secrets.is_empty() == self.oauth.is_none() {
            ("/secrets", "must hold one or more secrets, unless the request is for a sign-in alone")
        } else if names.len() > limits.form_fields {
            ("/secrets", "holds more than a form can (limits.form_fields)")
        } else if (1..names.len()).any(|index| names[..index].contains(&names[index])) {
            ("/secrets", "must have distinct names")
        } else if self.anyone && (self.oauth.is_none() || self.link == LinkPolicy::SignIn) {
            ("/anyone", "is only for an OAuth sign-in whose link needs no sign-in to Antiphon")
        } else {
            self.wanted().try_for_each(WantedSecret::check)?;
            return self.oauth.as_deref().map_or(Ok(()), OAuth::check);
        };
        Err(Problem::new(path, fault))
    }
}

impl Form {
    /// Its secret fields as a request, for a surface that has no secure field of its own.
    pub fn secret_request(&self) -> Option<SecretRequest> {
        let wanted = |field: &Field| WantedSecret {
            help: field.help.clone(),
            ..WantedSecret::new(&field.name).label(field.display_label())
        };
        let secrets: Vec<WantedSecret> =
            self.fields.iter().filter(|it| it.kind == FieldType::Secret).map(wanted).collect();
        let reason = self.description.as_deref().or(self.title.as_deref()).unwrap_or("It is part of a form.");
        (!secrets.is_empty()).then(|| SecretRequest { secrets, ..SecretRequest::new(reason) })
    }
}

impl From<SecretRequest> for Segment {
    fn from(request: SecretRequest) -> Self {
        Self::Secret(request)
    }
}

/// Whether a secret may be called `name`.
pub fn check_name(name: &str) -> Result<(), Problem> {
    if name.trim().is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(Problem::new("/name", format!("A secret's name is one line of 1 to {MAX_NAME_BYTES} bytes.")));
    }
    Ok(())
}

/// The origin of a URL. A bare host, as people type it, means `https`.
pub fn origin_of(url: &str) -> Result<String, Problem> {
    let url = url.trim();
    let parsed = if url.contains("://") { Url::parse(url) } else { Url::parse(&format!("https://{url}")) };
    let origin = parsed.ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
    let unclear = || Problem::new("/origin", "Give a site such as https://api.example.com.");
    Ok(origin.ok_or_else(unclear)?.ascii_serialization())
}
