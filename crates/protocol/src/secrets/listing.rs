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
    /// The request's deadline passed.
    Expired,
    /// A value was stored.
    Stored,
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
