//! Slash commands and their arguments.

mod arguments;
mod declare;
mod layers;
mod names;
mod plan;
mod words;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::arguments::{Reading, read_arguments};
pub use self::layers::Layers;
pub(crate) use self::names::NAME_RULE;
pub use self::names::{legal_name, normalize_name, suggest};
pub use self::plan::{Invocation, Plan, plan};
pub use self::words::split_words;
use crate::is_false;
use crate::people::Role;
use crate::widgets::Field;

/// A command that an entity takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct SlashCommand {
    /// Lower-case words joined by hyphens, without the slash.
    pub name: String,
    /// One line on what it does.
    #[serde(default)]
    pub description: String,
    /// What it takes, in positional order.
    #[serde(default)]
    pub arguments: Vec<Argument>,
    /// Whether it was declared with the entity type or registered by a handler.
    #[serde(default)]
    pub source: CommandSource,
    /// Who provides it: the entity type's name for a static command.
    #[serde(default)]
    pub owner: String,
    /// The least role that may run it. Absent means anyone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Whether it shows or changes something personal, and so does not run in a room.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub private: bool,
}

/// Where a command comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum CommandSource {
    /// Declared with the entity type.
    #[default]
    Static,
    /// Registered by a handler.
    Dynamic,
}

/// An argument of a command. It is also the field that asks for it when it is missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Argument {
    /// Its name, type and bounds.
    #[serde(flatten)]
    pub field: Field,
    /// Whether it takes the rest of the text, less a trailing date phrase where a date argument follows.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub rest: bool,
    /// Whether the server offers values for it while it is typed.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub completes: bool,
}
