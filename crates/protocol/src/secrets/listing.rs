//! Stored secrets as their holder sees them. No type here can hold a value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Millis;
use crate::people::{Person, Principal, Role};

/// Whose a secret is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    /// The installation's, such as a model provider's key.
    Installation,
    /// That of the principal with this id.
    Person(String),
}

impl Holder {
    /// Whether `who` may list, replace and revoke these secrets. Not even the owner manages another person's.
    pub fn managed_by(&self, who: &Principal) -> bool {
        match self {
            Self::Installation => who.role == Role::Owner,
            Self::Person(id) => *id == who.id,
        }
    }
}

/// The secrets that someone manages, by holder and name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct SecretList {
    /// The secrets.
    pub secrets: Vec<SecretInfo>,
}

/// A stored secret, without its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct SecretInfo {
    /// Whose it is.
    pub holder: Holder,
    /// Its name.
    pub name: String,
    /// The only origin that it may be sent to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// Whether it came from an OAuth sign-in.
    pub oauth: bool,
    /// When it was entered.
    pub updated_at: Millis,
    /// The child entities that can read it now.
    pub grants: Vec<SecretGrant>,
}

/// Leave for a child entity to read one secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct SecretGrant {
    /// The child's address.
    pub entity: String,
    /// When the leave ends.
    pub expires_at: Millis,
}

/// What was done with the secrets that someone manages.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct AuditTrail {
    /// The newest first.
    pub entries: Vec<AuditEntry>,
}

/// One thing that was done with a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct AuditEntry {
    /// When.
    pub at: Millis,
    /// What.
    pub action: AuditAction,
    /// Whose secret.
    pub holder: Holder,
    /// Its name.
    pub name: String,
    /// Who did it, or on whose behalf it was done. Absent when time did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Person>,
    /// The address of the entity that asked for it, read it or was granted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entity: Option<String>,
}

/// What can happen to a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum AuditAction {
    /// A handler asked for it.
    Requested,
    /// A single-use link to enter it was made.
    LinkIssued,
    /// The request was withdrawn or declined.
    Cancelled,
    /// The request's deadline passed, or the OAuth sign-in could no longer be renewed.
    Expired,
    /// A value was stored.
    Stored,
    /// A value from a form was given this name.
    Named,
    /// A handler read it.
    Read,
    /// Its OAuth access token was renewed.
    Refreshed,
    /// A child entity was let read it.
    Granted,
    /// That leave was taken back.
    GrantRevoked,
    /// It was erased.
    Revoked,
}
