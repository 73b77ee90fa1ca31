//! Tells when a field that someone else wrote, such as a model or an MCP server, asks for a secret.

use super::{Field, FieldType};
use crate::command::legal_name;

const CREDENTIALS: &str = "password passwd passphrase passcode secret token credential credentials apikey api-key \
    access-key secret-key private-key card-number cvv cvc";

/// A credential followed by one of these is still the thing asked for. `Secret Santa` and `token limit` are not.
const QUALIFIERS: [&str; 9] = ["for", "of", "from", "to", "on", "value", "here", "again", "please"];

fn names_credential(text: &str) -> bool {
    text.split(['(', ',', ':']).filter_map(legal_name).any(|words| {
        let words = format!("-{words}-");
        CREDENTIALS
            .split(' ')
            .filter_map(|word| words.rsplit_once(&format!("-{word}-")))
            .any(|(_, rest)| rest.split('-').next().is_none_or(|next| next.is_empty() || QUALIFIERS.contains(&next)))
    })
}

impl Field {
    /// Whether it is a secret field, or a text field whose name or label asks for a password, a key or the like.
    pub fn asks_for_secret(&self) -> bool {
        match self.kind {
            FieldType::Text | FieldType::Textarea => {
                [&self.name].into_iter().chain(&self.label).any(|text| names_credential(text))
            }
            kind => kind == FieldType::Secret,
        }
    }

    /// Makes it a secret field if it [asks for a secret](Self::asks_for_secret), so that its value stays out of the chat.
    pub fn protect(&mut self) {
        if self.kind != FieldType::Secret && self.asks_for_secret() {
            (self.kind, self.default, self.min, self.max) = (FieldType::Secret, None, None, None);
        }
    }
}
