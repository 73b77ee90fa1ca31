//! Where a model is, and how to treat it.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

const HOSTED_PATIENCE: Duration = Duration::from_mins(3);

/// A laptop can take minutes to load a model and read a long prompt.
const LOCAL_PATIENCE: Duration = Duration::from_mins(10);

/// A wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// Chat completions, as OpenAI and most other servers speak them.
    #[default]
    OpenAi,
    /// Anthropic's messages.
    Anthropic,
}

/// How a model asks the person a question. All three end in the same widgets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Asking {
    /// It calls a typed tool.
    Tool,
    /// Its whole reply is held to a JSON Schema, which suits small local models.
    Schema,
    /// It writes markers in its text, and gets a guide to them.
    Markers,
}

/// One model on one server.
#[derive(Clone)]
pub struct Model {
    /// The server's wire format.
    pub provider: Provider,
    /// The address that `chat/completions` or `messages` is under.
    pub base_url: Url,
    /// The server's name for the model.
    pub name: String,
    /// How it asks questions. `None` chooses by what it can do.
    pub asking: Option<Asking>,
    /// Its context window in tokens. `None` asks the server, or assumes a large one.
    pub context_tokens: Option<usize>,
    /// How long it may stay silent.
    pub timeout: Option<Duration>,
    /// Fields to set in every request, such as `reasoning_effort`.
    pub extra: Map<String, Value>,
    pub(super) key: Option<String>,
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.identity())
    }
}

impl Model {
    /// A model that needs no key. The address may be a bare host, or a whole endpoint as copied from a provider's docs.
    pub fn new(provider: Provider, mut base_url: Url, name: impl Into<String>) -> Self {
        let path = base_url.path().trim_end_matches('/');
        let path = path.strip_suffix("/chat/completions").or_else(|| path.strip_suffix("/messages")).unwrap_or(path);
        // Anthropic's own clients take an address without the version.
        let unversioned = path.is_empty() || (provider == Provider::Anthropic && !path.ends_with("/v1"));
        let path = if unversioned { format!("{path}/v1") } else { path.to_owned() };
        base_url.set_path(&path);
        let (name, extra) = (name.into(), Map::new());
        Self { provider, base_url, name, asking: None, context_tokens: None, timeout: None, extra, key: None }
    }

    /// Sends this key with each call.
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        self.key = Some(key.as_ref().trim().to_owned()).filter(|key| !key.is_empty());
        self
    }

    /// The server, without anything in its address that could be secret.
    pub fn origin(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }

    pub(super) fn identity(&self) -> String {
        format!("{} at {}", self.name, self.origin())
    }

    pub(super) fn endpoint(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path()));
        url
    }

    /// Hosted providers all use TLS, and people's own servers rarely do.
    pub(crate) fn is_self_hosted(&self) -> bool {
        self.base_url.scheme() == "http"
    }

    pub(super) fn patience(&self) -> Duration {
        self.timeout.unwrap_or(if self.is_self_hosted() { LOCAL_PATIENCE } else { HOSTED_PATIENCE })
    }
}
