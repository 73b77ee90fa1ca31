//! Who is acting.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::Millis;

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

/// The owner, the admins and the members. Customers are not listed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct PeopleList {
    /// The highest role first, and then by name.
    pub people: Vec<Principal>,
}

/// Changes what someone may do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct RoleChange {
    /// `member` or `admin`.
    pub role: Role,
}

/// A link that works once. It is not stored, so it cannot be read again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct IssuedLink {
    /// Names it, and is no secret.
    pub id: String,
    /// What to give the person.
    pub url: String,
    /// The token in the link's fragment, for `POST /api/session`.
    pub token: String,
    /// When it stops working.
    pub expires_at: Millis,
}

/// Invites one person.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct InviteRequest {
    /// `member`, the default, or `admin`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Reminds the owner whom it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// An invite that nobody has accepted yet.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Invite {
    /// Names it, and is no secret.
    pub id: String,
    /// The role that it gives.
    pub role: Role,
    /// Whom it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When it stops working.
    pub expires_at: Millis,
}

/// The open invites, newest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct InviteList {
    /// All of them.
    pub invites: Vec<Invite>,
}

/// Makes an API token.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ApiTokenRequest {
    /// What will use it.
    pub name: String,
    /// How many days it works for. Without this, it works until it is revoked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_in_days: Option<u16>,
}

/// An API token, without its value.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ApiToken {
    /// Names it, and is no secret.
    pub id: String,
    /// What uses it.
    pub name: String,
    /// When it was made.
    pub created_at: Millis,
    /// When it stops working.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Millis>,
}

/// A new API token. Its value is not stored, so it cannot be read again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct IssuedApiToken {
    /// How it is listed.
    #[serde(flatten)]
    pub listed: ApiToken,
    /// The bearer token.
    pub token: String,
}

/// The caller's API tokens, newest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct ApiTokenList {
    /// All of them.
    pub tokens: Vec<ApiToken>,
}

/// Finds or creates a customer of the embedding site, and asks for a token of theirs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EmbedTokenRequest {
    /// The site's own id for them. A whole number means the same as its digits.
    #[serde(deserialize_with = "text_or_whole_number")]
    pub external_id: String,
    /// What they are called.
    pub name: String,
    /// An IANA time zone. Without it they keep the one they have, or get their browser's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// The agents that the token may talk to. The overlay opens the first.
    pub agents: Vec<String>,
    /// What handlers should know about them. It replaces the claims of earlier tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Map<String, Value>>,
    /// How many seconds the token works for: 900 by default, and at most 3,600.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_in: Option<u32>,
}

fn text_or_whole_number<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    match Value::deserialize(input)? {
        Value::String(text) => Ok(text),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(serde::de::Error::custom("expected text or a whole number")),
    }
}

/// A customer's token. The site's server can pass this to the overlay as it is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct EmbedToken {
    /// The bearer token.
    pub token: String,
    /// How many seconds it works for.
    pub expires_in: u32,
    /// When it stops working.
    pub expires_at: Millis,
    /// Whose it is.
    pub person: Person,
}
