//! Declaring a plugin's parameters, and their values from outside the store.

use antiphon_protocol::widgets::{Field, FieldType};
use serde_json::Value;

/// Something that the owner can set. A plain [`Field`] converts to one.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub(super) field: Field,
    pub(super) advanced: bool,
    pub(super) is_url: bool,
    pub(super) bound_to: Vec<String>,
}

impl From<Field> for Parameter {
    fn from(field: Field) -> Self {
        Self { field, advanced: false, is_url: false, bound_to: Vec::new() }
    }
}

impl Parameter {
    /// A text field that takes an `http`, `https`, `ws` or `wss` address.
    pub fn url(field: Field) -> Self {
        Self { is_url: true, ..field.into() }
    }

    /// A secret that may be sent only to the origins that these URL parameters had when it was entered.
    pub fn secret(field: Field, bound_to: &[&str]) -> Self {
        let bound_to = bound_to.iter().map(|&name| name.to_owned()).collect();
        Self { bound_to, ..Field { kind: FieldType::Secret, ..field }.into() }
    }

    /// Folds it away on the card.
    #[must_use]
    pub fn advanced(self) -> Self {
        Self { advanced: true, ..self }
    }

    pub(super) fn name(&self) -> &str {
        &self.field.name
    }

    pub(super) fn is_secret(&self) -> bool {
        self.field.kind == FieldType::Secret
    }
}

/// A value for a parameter that has no saved one.
#[derive(Clone)]
pub struct Fallback {
    pub(super) parameter: String,
    pub(super) value: Value,
    pub(super) variable: Option<String>,
    pub(super) urls: Vec<String>,
}

impl Fallback {
    /// A default that the card may show.
    pub fn default_value(parameter: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { parameter: parameter.into(), value: value.into(), variable: None, urls: Vec::new() }
    }

    /// A value from outside. The card names `variable`, and never shows the value.
    ///
    /// A secret is bound to the origins that its URL parameters have while nothing is saved, unless
    /// [`for_url`](Self::for_url) names others.
    pub fn outside(parameter: impl Into<String>, variable: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { variable: Some(variable.into()), ..Self::default_value(parameter, value) }
    }

    /// The value of this environment variable, unless it is unset or blank. See [`outside`](Self::outside).
    pub fn environment(parameter: impl Into<String>, variable: &str) -> Option<Self> {
        let value = std::env::var(variable).ok().filter(|value| !value.trim().is_empty())?;
        Some(Self::outside(parameter, variable, value.trim()))
    }

    /// Binds a secret to this URL's origin. Call it once for each of the secret's URL parameters, in their order.
    #[must_use]
    pub fn for_url(mut self, url: impl Into<String>) -> Self {
        self.urls.push(url.into());
        self
    }
}
