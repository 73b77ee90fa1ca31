//! The usual key variables, and the defaults that follow from them.

use std::collections::HashMap;
use std::fmt;

use antiphon_runtime::Fallback;
use serde_json::{Map, Value};
use url::Url;

use crate::provider::FIRST_LISTED;

const MODEL: &str = "ANTIPHON_MODEL";

/// A hosted provider.
pub(super) struct Host {
    pub(super) label: &'static str,
    pub(super) provider: &'static str,
    pub(super) url: &'static str,
    pub(super) model: &'static str,
    key_variable: &'static str,
    url_variable: &'static str,
}

pub(super) static HOSTS: [Host; 3] = [
    Host {
        label: "OpenAI",
        provider: "openai",
        url: "https://api.openai.com/v1",
        model: "gpt-5-mini",
        key_variable: "OPENAI_API_KEY",
        url_variable: "OPENAI_BASE_URL",
    },
    Host {
        label: "Anthropic",
        provider: "anthropic",
        url: "https://api.anthropic.com/v1",
        model: "claude-sonnet-4-5",
        key_variable: "ANTHROPIC_API_KEY",
        url_variable: "ANTHROPIC_BASE_URL",
    },
    Host {
        label: "OpenRouter",
        provider: "openai",
        url: "https://openrouter.ai/api/v1",
        model: "openrouter/auto",
        key_variable: "OPENROUTER_API_KEY",
        url_variable: "OPENROUTER_BASE_URL",
    },
];

/// The environment variables that choose a model, such as `OPENAI_API_KEY`. The default has none.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ModelVariables(HashMap<&'static str, String>);

impl fmt::Debug for ModelVariables {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

impl ModelVariables {
    /// Reads this process's environment.
    pub fn from_environment() -> Self {
        Self::from_lookup(|name| std::env::var(name).ok())
    }

    /// Reads each from `lookup`. A blank one counts as unset.
    pub fn from_lookup(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let names = HOSTS.iter().flat_map(|host| [host.key_variable, host.url_variable]).chain([MODEL]);
        let set = names.filter_map(|name| Some((name, lookup(name)?.trim().to_owned())));
        Self(set.filter(|(_, value)| !value.is_empty()).collect())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn url_of(&self, host: &Host) -> &str {
        self.get(host.url_variable).unwrap_or(host.url)
    }

    fn names(&self, host: &Host) -> bool {
        self.get(host.key_variable).or(self.get(host.url_variable)).is_some()
    }

    /// The defaults of the model whose parameters start with `prefix`.
    pub(super) fn fallbacks(&self, prefix: &str, saved: &Map<String, Value>) -> Vec<Fallback> {
        let named = |parameter: &str| format!("{prefix}{parameter}");
        let text = |parameter: &str| saved.get(&named(parameter)).and_then(Value::as_str);
        let wished = self.get(MODEL).filter(|_| prefix.is_empty());
        let host = self.host(text("provider"), text("baseUrl"), text("model").or(wished));
        let url = text("baseUrl").unwrap_or(self.url_of(host));

        let mut fallbacks = vec![Fallback::default_value(named("provider"), host.provider)];
        fallbacks.push(match self.get(host.url_variable) {
            Some(url) => Fallback::outside(named("baseUrl"), host.url_variable, url),
            None => Fallback::default_value(named("baseUrl"), host.url),
        });
        fallbacks.extend(wished.map(|model| Fallback::outside(named("model"), MODEL, model)));
        // With nothing chosen there is no model, so that no message goes to a provider that nobody asked for.
        if self.names(host) || text("baseUrl").or(text("provider")).is_some() {
            let model = if same_origin(url, host.url) { host.model } else { FIRST_LISTED };
            fallbacks.push(Fallback::default_value(named("model"), model));
        }
        fallbacks.extend(HOSTS.iter().filter_map(|host| {
            let key = Fallback::outside(named("apiKey"), host.key_variable, self.get(host.key_variable)?);
            Some(key.for_url(self.url_of(host)))
        }));
        fallbacks
    }

    /// The provider that best fits what has been chosen so far.
    fn host(&self, provider: Option<&str>, url: Option<&str>, model: Option<&str>) -> &'static Host {
        let [openai, anthropic, router] = &HOSTS;
        let fits = |host: &&Host| provider.is_none_or(|provider| provider == host.provider);
        let model = model.unwrap_or_default();
        let by_name = match model {
            _ if model.starts_with("claude") => anthropic,
            _ if model.contains('/') => router,
            _ => openai,
        };
        let found = match url {
            Some(url) => {
                HOSTS.iter().filter(fits).find(|it| same_origin(url, it.url) || same_origin(url, self.url_of(it)))
            }
            None => [by_name, openai, anthropic, router].into_iter().filter(fits).find(|host| self.names(host)),
        };
        let guessed = Some(by_name).filter(fits).filter(|_| url.is_none());
        found.or(guessed).or_else(|| HOSTS.iter().find(fits)).unwrap_or(openai)
    }
}

fn same_origin(one: &str, other: &str) -> bool {
    Url::parse(one).is_ok_and(|one| Url::parse(other).is_ok_and(|other| one.origin() == other.origin()))
}
