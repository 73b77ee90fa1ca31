//! Permission cards, and the standing grants that they can leave behind.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::Choice;
use crate::Millis;

/// Asks whether a tool may run. Only the runtime makes one: it has no marker, and a handler cannot reply with one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields, rename = "PermissionCard")]
pub struct Permission {
    /// The server's id for the stored interaction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// What the tool does, as plain text.
    pub description: String,
    /// Exactly what it will be called with.
    pub arguments: Value,
}

impl Permission {
    /// The answer that runs this call.
    pub const ONCE: &str = "once";
    /// The answer that runs this call, and later ones without asking.
    pub const ALWAYS: &str = "always";
    /// The answer that runs nothing.
    pub const DENY: &str = "deny";

    /// Its three answers, for checking one and for surfaces that draw it as buttons.
    pub fn choice(&self) -> Choice {
        let choice = Choice { key: self.key.clone(), ..Choice::new("permission") };
        choice.option(Self::ONCE, "Allow once").option(Self::ALWAYS, "Always allow").option(Self::DENY, "Deny")
    }

    pub(super) fn plain_text(&self) -> String {
        format!("Allow {} to run with these arguments?\n{:#}", self.tool, self.arguments)
    }
}

/// A person's standing permission for one agent to use one tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolGrant {
    /// What to revoke it by.
    pub id: String,
    /// The entity type.
    pub agent: String,
    /// The tool's name.
    pub tool: String,
    /// When it was given.
    pub created_at: Millis,
}

/// The caller's standing grants, by agent and then by tool.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct ToolGrantList {
    /// All of them.
    pub grants: Vec<ToolGrant>,
}
