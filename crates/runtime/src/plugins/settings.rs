//! Works out the values in force from what is saved, the environment and the defaults.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use antiphon_protocol::plugins::{ParameterInfo, ValueSource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::{Fallback, Parameter, Plugin};
use crate::Outcome;
use crate::records::Space;

pub(super) const SAVED: Space<Saved> = Space::new("plugins");

/// The origin of each of a secret's URL parameters, or `None` for one that has no value.
pub(super) type Origins = Vec<Option<String>>;

/// What the owner has set for one plugin.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Saved {
    pub(super) enabled: Option<bool>,
    pub(super) values: Map<String, Value>,
    /// The secrets that are in the vault, each with the origins that it was entered for.
    pub(super) secrets: BTreeMap<String, Origins>,
    pub(super) tools_off: BTreeSet<String>,
}

/// A plugin's settings at one moment.
#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    enabled: bool,
    values: Map<String, Value>,
    secrets: BTreeMap<String, String>,
    pub(super) parameters: Vec<ParameterInfo>,
}

impl Settings {
    /// `revealed` has the plain text of the saved secrets.
    pub(super) fn resolve(plugin: &dyn Plugin, saved: &Saved, revealed: &BTreeMap<String, String>) -> Self {
        let (parameters, fallbacks) = (plugin.parameters(&saved.values), plugin.fallbacks(&saved.values));
        let values = plain_values(&parameters, &saved.values, &fallbacks);
        let untouched = plain_values(&parameters, &Map::new(), &plugin.fallbacks(&Map::new()));
        let mut settings = Self { enabled: saved.enabled.unwrap_or(plugin.enabled_by_default()), ..Self::default() };
        for parameter in &parameters {
            let name = parameter.name();
            let mut offered = fallbacks.iter().filter(|fallback| fallback.parameter == name);
            let (mut field, mut withheld) = (parameter.field.clone(), false);
            let (is_saved, fallback) = if parameter.is_secret() {
                let origins = origins(parameter, &values);
                let own = revealed.get(name).filter(|_| saved.secrets.get(name) == Some(&origins));
                withheld = own.is_none() && revealed.contains_key(name);
                let fallback = offered.find(|fallback| match fallback.urls.as_slice() {
                    [] => origins == self::origins(parameter, &untouched),
                    urls => urls.iter().map(|url| origin(url)).eq(origins.iter().cloned()),
                });
                let secret = own.map(String::as_str).or_else(|| fallback?.value.as_str());
                settings.secrets.extend(secret.map(|secret| (name.to_owned(), secret.to_owned())));
                (own.is_some(), fallback)
            } else {
                let fallback = offered.next();
                if let Some(fallback) = fallback {
                    field.default = fallback.variable.is_none().then(|| fallback.value.clone());
                }
                (saved.values.contains_key(name), fallback)
            };
            let variable = fallback.and_then(|fallback| fallback.variable.clone()).filter(|_| !is_saved);
            let source = match (is_saved, &variable) {
                (true, _) => Some(ValueSource::Saved),
                (false, Some(_)) => Some(ValueSource::Environment),
                (false, None) => (fallback.is_some() || field.default.is_some()).then_some(ValueSource::Default),
            };
            let (advanced, bound_to) = (parameter.advanced, parameter.bound_to.clone());
            settings.parameters.push(ParameterInfo { field, advanced, bound_to, source, variable, withheld });
        }
        Self { values, ..settings }
    }

    /// Whether the plugin is switched on.
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Whether every required parameter has a value.
    pub fn is_configured(&self) -> bool {
        self.missing().next().is_none()
    }

    /// Whether the plugin is both enabled and configured.
    pub fn is_working(&self) -> bool {
        self.enabled && self.is_configured()
    }

    /// The value of a parameter that is not a secret.
    pub fn get(&self, parameter: &str) -> Option<&Value> {
        self.values.get(parameter)
    }

    /// The value of a text, URL or select parameter.
    pub fn text(&self, parameter: &str) -> Option<&str> {
        self.get(parameter)?.as_str()
    }

    /// The plain text of a secret, if one is in force for the URLs in these same settings.
    ///
    /// Send it only to those URLs, and follow no redirect with it.
    pub fn secret(&self, parameter: &str) -> Option<&str> {
        self.secrets.get(parameter).map(String::as_str)
    }

    /// The values, less the secrets, as a struct.
    pub fn parse<T: DeserializeOwned>(&self) -> Outcome<T> {
        Ok(T::deserialize(&self.values)?)
    }

    /// `text` without these settings' secrets, which errors from HTTP clients tend to quote.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.values().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }

    pub(super) fn missing(&self) -> impl Iterator<Item = &ParameterInfo> {
        self.parameters.iter().filter(|parameter| parameter.field.required && parameter.source.is_none())
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set: Vec<&String> = self.values.keys().chain(self.secrets.keys()).collect();
        f.debug_struct("Settings").field("enabled", &self.enabled).field("set", &set).finish()
    }
}

/// The value in force for each parameter that is not a secret.
pub(super) fn plain_values(
    parameters: &[Parameter],
    saved: &Map<String, Value>,
    fallbacks: &[Fallback],
) -> Map<String, Value> {
    let value = |Parameter { field, .. }: &Parameter| {
        let fallback = || fallbacks.iter().find(|fallback| fallback.parameter == field.name).map(|it| &it.value);
        Some((field.name.clone(), saved.get(&field.name).or_else(fallback).or(field.default.as_ref())?.clone()))
    };
    parameters.iter().filter(|parameter| !parameter.is_secret()).filter_map(value).collect()
}

pub(super) fn origins(secret: &Parameter, values: &Map<String, Value>) -> Origins {
    secret.bound_to.iter().map(|name| origin(values.get(name)?.as_str()?)).collect()
}

/// A value that has no origin stands for itself, so that no two of them share a secret.
fn origin(url: &str) -> Option<String> {
    let origin = Url::parse(url).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
    Some(origin.map_or_else(|| url.to_owned(), |origin| origin.ascii_serialization()))
}
