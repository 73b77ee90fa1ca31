//! What a model can do. People's own servers are asked, since their models range from tiny to huge.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{Asking, Model, ModelError, ModelErrorKind, Provider, http};

/// What hosted models take at least, give or take a few.
const HOSTED_CONTEXT: usize = 100_000;

/// Ollama drops the start of a longer prompt without a word, unless it was set up for more.
const OLLAMA_CONTEXT: usize = 4096;

/// Below this many parameters a model picks tools badly, even if its template has them.
const SMALL: u64 = 4_000_000_000;

/// How Ollama, OpenRouter, llama.cpp and vLLM refuse tools.
const NO_TOOLS: &[&str] = &["not support tools", "support tool use", "tools param requires", "tool choice requires"];

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// A server can be restarted with another model under the same name.
const REMEMBERED_FOR: Duration = Duration::from_mins(10);

static KNOWN: LazyLock<Mutex<HashMap<String, (Instant, Abilities)>>> = LazyLock::new(Mutex::default);

/// What a model can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// How it asks questions and calls tools.
    pub asking: Asking,
    /// Whether it has tool calls of its own.
    pub tools: bool,
    /// Its context window, in tokens.
    pub context_tokens: usize,
    /// Whether it takes pictures.
    pub images: bool,
}

const ASSUMED: Abilities =
    Abilities { asking: Asking::Tool, tools: true, context_tokens: HOSTED_CONTEXT, images: true };

/// Stands for the first model that the server lists.
pub(crate) const FIRST_LISTED: &str = "auto";

impl Model {
    /// The same model, with a real name in place of `auto` if its server gives one.
    pub(crate) async fn named(mut self) -> Self {
        if self.name == FIRST_LISTED
            && let Some(list) = self.fetch(self.endpoint("models"), None).await
        {
            let names = || list["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
            let name = names().find(|name| *name == FIRST_LISTED).or_else(|| names().find(|it| !it.contains("embed")));
            self.name = name.unwrap_or(FIRST_LISTED).to_owned();
        }
        self
    }

    /// What it can do: as it was set up, or else as its server says.
    pub async fn abilities(&self) -> Abilities {
        let found = self.found().await;
        let context_tokens = self.context_tokens.unwrap_or(found.context_tokens);
        let tools = found.tools || self.asking == Some(Asking::Tool);
        Abilities { asking: self.asking.unwrap_or(found.asking), tools, context_tokens, ..found }
    }

    /// Takes note of a refusal that shows what it cannot do, and says whether another try would differ.
    pub(crate) async fn learn(&self, error: &ModelError, had_images: bool) -> bool {
        let (before, mut found) = (self.abilities().await, self.found().await);
        if !matches!(error.kind(), ModelErrorKind::Rejected | ModelErrorKind::NotFound | ModelErrorKind::Unavailable) {
            return false;
        } else if had_images && error.mentions(&["image", "vision", "multimodal"]) {
            found.images = false;
        } else if error.mentions(NO_TOOLS) {
            (found.asking, found.tools) = (Asking::Schema, false);
        } else {
            return false;
        }
        self.remember(found);
        self.abilities().await != before
    }

    fn remember(&self, abilities: Abilities) {
        KNOWN.lock().insert(self.identity(), (Instant::now(), abilities));
    }

    async fn found(&self) -> Abilities {
        let known = KNOWN.lock().get(&self.identity()).copied();
        if let Some((_, abilities)) = known.filter(|(since, _)| since.elapsed() < REMEMBERED_FOR) {
            return abilities;
        }
        if !self.is_self_hosted() || self.provider != Provider::OpenAi {
            return ASSUMED;
        }
        // A server that is down or still loading is asked again next time.
        self.probe().await.inspect(|abilities| self.remember(*abilities)).unwrap_or(ASSUMED)
    }

    async fn probe(&self) -> Option<Abilities> {
        let list = self.fetch(self.endpoint("models"), None).await?;
        let models = list["data"].as_array().map(Vec::as_slice).unwrap_or_default();
        let Some(entry) = models.iter().find(|it| it["id"] == self.name.as_str()).or(models.first()) else {
            return Some(ASSUMED);
        };
        let size = |value: &Value| value.as_u64().and_then(|size| usize::try_from(size).ok()).filter(|size| *size > 0);
        let asking = |tools: bool, parameters: &Value| match parameters.as_u64() {
            Some(..SMALL) => Asking::Schema,
            _ if tools => Asking::Tool,
            _ => Asking::Schema,
        };
        Some(match entry["owned_by"].as_str() {
            Some("llamacpp") => {
                let props = self.fetch(self.endpoint("../props"), None).await?;
                let context = size(&props["default_generation_settings"]["n_ctx"]).or(size(&entry["meta"]["n_ctx"]));
                let tools = props["chat_template_caps"]["supports_tools"] != false;
                Abilities {
                    asking: asking(tools, &entry["meta"]["n_params"]),
                    tools,
                    context_tokens: context.unwrap_or(HOSTED_CONTEXT),
                    images: props["modalities"]["vision"] == true,
                }
            }
            owner if owner == Some("library") || self.base_url.port() == Some(11434) => {
                let shown = self.fetch(self.endpoint("../api/show"), Some(json!({"model": self.name}))).await?;
                let can = |what: &str| shown["capabilities"].as_array().is_some_and(|all| all.contains(&what.into()));
                let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
                let context = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
                Abilities {
                    asking: asking(can("tools"), &shown["model_info"]["general.parameter_count"]),
                    tools: can("tools"),
                    context_tokens: context.unwrap_or(OLLAMA_CONTEXT),
                    images: can("vision"),
                }
            }
            _ => Abilities { context_tokens: size(&entry["max_model_len"]).unwrap_or(HOSTED_CONTEXT), ..ASSUMED },
        })
    }

    async fn fetch(&self, url: Url, body: Option<Value>) -> Option<Value> {
        let request = match body {
            Some(body) => http::request(self, Method::POST, url).ok()?.json(&body),
            None => http::request(self, Method::GET, url).ok()?,
        };
        let response = request.timeout(PROBE_TIMEOUT).send().await.ok()?;
        if response.status().is_server_error() { None } else { Some(http::json(response).await) }
    }
}
