//! Permission cards, and the standing grants that they can leave behind.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::Choice;
use crate::Millis;
use crate::answer::ReceiptLine;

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
    /// The arguments as a person reads them, with invisible characters spelled out and no number rounded.
    pub shown: Vec<ReceiptLine>,
}

impl Permission {
    /// The answer that runs this call.
    pub const ONCE: &str = "once";
    /// The answer that runs this call, and later ones without asking.
    pub const ALWAYS: &str = "always";
    /// The answer that runs nothing.
    pub const DENY: &str = "deny";

    /// The card for this call.
    pub fn new(tool: impl Into<String>, description: impl Into<String>, arguments: Value) -> Self {
        let line = |label: Option<&str>, value: &Value| ReceiptLine {
            label: label.map(visible),
            text: match value {
                Value::String(text) if !text.trim().is_empty() => visible(text),
                other => visible(&format!("{other:#}")),
            },
        };
        let shown = match &arguments {
            Value::Object(fields) => fields.iter().map(|(name, value)| line(Some(name), value)).collect(),
            other => vec![line(None, other)],
        };
        Self { key: None, tool: tool.into(), description: description.into(), arguments, shown }
    }

    /// Its three answers, for checking one and for surfaces that draw it as buttons.
    pub fn choice(&self) -> Choice {
        let choice = Choice { key: self.key.clone(), ..Choice::new("permission") };
        choice.option(Self::ONCE, "Allow once").option(Self::ALWAYS, "Always allow").option(Self::DENY, "Deny")
    }

    pub(super) fn plain_text(&self) -> String {
        let line = |ReceiptLine { label, text }: &ReceiptLine| {
            format!("\n{}: {text}", label.as_deref().unwrap_or("arguments"))
        };
        format!("Allow {}?{}", self.tool, self.shown.iter().map(line).collect::<String>())
    }
}

/// Spells out the characters that could hide or reorder part of what is being allowed.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let unseen = matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}');
        if unseen || c.is_control() && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_unicode());
        } else {
            shown.push(c);
        }
    }
    shown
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
