//! Who is acting.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

/// What a person may do. Each role includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A customer of a site that embeds the chat.
    Guest,
    /// Has their own conversations and secrets.
    Member,
    /// Can also use the playground and generated UI.
    Admin,
    /// Runs the installation.
    Owner,
}

/// A person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Principal {
    /// Never changes and is never reused.
    pub id: String,
    /// What they are called.
    pub name: String,
    /// What they may do.
    pub role: Role,
    /// An IANA name such as `Europe/Lisbon`. Absent until their browser reports one or they set it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// What the embedding site says about them, if they are its customer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub customer: Option<Customer>,
}

impl Principal {
    /// Someone with no time zone yet.
    pub fn new(id: impl Into<String>, name: impl Into<String>, role: Role) -> Self {
        Self { id: id.into(), name: name.into(), role, time_zone: None, customer: None }
    }
}

/// What an embedding site says about one of its customers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Customer {
    /// The site's own id for them.
    pub external_id: String,
    /// What the site sent with their newest token. Handlers see it, and the customer does not.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[ts(as = "Option<Map<String, Value>>", optional)]
    pub claims: Map<String, Value>,
    /// The agents that the token in use is limited to. A wake has no token, so there it is absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agents: Option<Vec<String>>,
}

/// A person as others see them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Person {
    /// The principal's id.
    pub id: String,
    /// Their name at the time.
    pub name: String,
}

impl From<&Principal> for Person {
    fn from(principal: &Principal) -> Self {
        Self { id: principal.id.clone(), name: principal.name.clone() }
    }
}
