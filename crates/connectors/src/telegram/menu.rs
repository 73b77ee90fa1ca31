//! Commands under the names that Telegram allows: 1 to 32 letters, digits and underscores.

use antiphon_protocol::command::SlashCommand;
use serde_json::{Value, json};

use crate::engine::fingerprint;
use crate::layout::shorten;

pub(super) const LONGEST_NAME: usize = 32;
const MAX_COMMANDS: usize = 100;
const LONGEST_DESCRIPTION: usize = 256;
/// Menus with more characters than about this are refused.
const TOTAL_LENGTH: usize = 5700;

/// No real name has an underscore, so an alias can be read back. One that had to be cut is looked up.
pub(super) fn alias(name: &str) -> String {
    let alias = name.replace('-', "_");
    if alias.len() <= LONGEST_NAME { alias } else { format!("{:.27}_{:.4}", alias, fingerprint(name)) }
}

/// The first hundred, with descriptions that are as long as the total allows.
pub(super) fn entries(commands: &[SlashCommand]) -> Vec<Value> {
    let commands = &commands[..commands.len().min(MAX_COMMANDS)];
    let names: usize = commands.iter().map(|command| alias(&command.name).len()).sum();
    let each = (TOTAL_LENGTH.saturating_sub(names) / commands.len().max(1)).clamp(2, LONGEST_DESCRIPTION);
    let entry = |SlashCommand { name, description, .. }: &SlashCommand| {
        let description = Some(description.trim()).filter(|it| !it.is_empty()).unwrap_or(name);
        json!({ "command": alias(name), "description": shorten(description, each) })
    };
    commands.iter().map(entry).collect()
}
