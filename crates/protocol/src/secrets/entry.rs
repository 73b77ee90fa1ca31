//! The bodies of the calls that take a secret in. Those that hold a value or a token have no `Debug`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use super::SecretRequest;
use crate::Millis;

/// A secret that a person stores for themselves, outside any conversation.
#[derive(Clone, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct NewSecret {
    /// What to call it.
    pub name: String,
    /// The value. It is not typed as a string, because the error for another type would quote it.
    #[schemars(with = "String")]
    #[ts(type = "string")]
    pub value: Value,
    /// The only origin that it may be sent to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// Whether it may replace a secret of the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replace: Option<bool>,
}

/// A link to the entry page.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct SecretLink {
    /// Its fragment is the single-use token.
    pub url: String,
    /// When it stops working.
    pub expires_at: Millis,
}

/// The token of an entry link.
#[derive(Clone, Serialize, Deserialize, JsonSchema, TS)]
pub struct EntryToken {
    /// The link's fragment.
    pub token: String,
}

/// What the entry page shows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct EntryPage {
    /// The agent that is asking.
    pub agent: String,
    /// The name of the person on whose behalf it asks.
    pub asked_by: String,
    /// The name of the person whose secret it will be.
    pub person: String,
    /// Whether this browser is signed in as that person.
    pub signed_in: bool,
    /// What is asked for, and why.
    pub request: SecretRequest,
    /// When the link stops working.
    pub expires_at: Millis,
}

/// What the entry page posts.
#[derive(Clone, Serialize, Deserialize, JsonSchema, TS)]
pub struct EntrySubmission {
    /// The link's fragment.
    pub token: String,
    /// Each secret's value, by name.
    pub values: Map<String, Value>,
}

/// Where a browser goes to sign in with an OAuth provider.
#[derive(Clone, Serialize, Deserialize, JsonSchema, TS)]
pub struct SignInStart {
    /// The provider's authorization URL, with its parameters.
    pub url: String,
}

/// What an OAuth provider sent the browser back with.
#[derive(Clone, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct SignInReturn {
    /// The token of the link that began the sign-in. Only the browser that began it has this.
    pub token: String,
    /// The `state` parameter.
    pub state: String,
    /// The `code` parameter.
    pub code: String,
    /// The `iss` parameter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iss: Option<String>,
}
