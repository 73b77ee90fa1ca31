//! The payload of a `composer_input` message: the text as typed, and the tokens found in it.

mod code;
mod helpers;
pub mod patterns;
mod tokens;
mod utf16;
mod validate;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

pub use self::helpers::KnownNode;
pub(crate) use self::tokens::{CLOSING_PUNCTUATION, is_name, is_space};
pub use self::tokens::{Trigger, parse_commands, trigger};
pub(crate) use self::utf16::Utf16Cursor;
pub use self::validate::validate;
use crate::answer::FileRef;

/// The `type` of an inbox message whose payload is a [`ComposerInput`].
pub const MESSAGE_TYPE: &str = "composer_input";

/// The payload's field for files. It is sent as upload ids, and stored as [`FileRef`]s.
pub const ATTACHMENTS: &str = "attachments";

const SLASH_COMMAND: &str = "slash_command";

/// What a composer sends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct ComposerInput {
    /// The text as the person saw it, with `\n` between lines.
    pub source: String,
    /// Its tokens, in order. When absent, the server derives the slash commands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<ComposerNode>>,
    /// Any other fields, which are kept.
    #[serde(flatten)]
    #[ts(skip)]
    pub extra: Map<String, Value>,
}

impl ComposerInput {
    /// The files that were sent with it.
    pub fn attachments(&self) -> Vec<FileRef> {
        self.extra.get(ATTACHMENTS).and_then(|files| Vec::deserialize(files).ok()).unwrap_or_default()
    }
}

/// One token of a composer's text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(
    type = "{ kind: string, start: number, end: number, raw: string, name?: string, path?: string, picked?: boolean }"
)]
pub struct ComposerNode {
    /// `slash_command`, `text`, `file`, `symbol`, `branch`, or a kind of the sender's own.
    pub kind: String,
    /// Where it starts in `source`, in UTF-16 units.
    pub start: usize,
    /// Where it ends.
    pub end: usize,
    /// The text between the two.
    pub raw: String,
    /// The kind's own fields: `name`, `path`, and `picked: true` on a command chosen from the popover.
    #[serde(flatten)]
    #[ts(skip)]
    pub extra: Map<String, Value>,
}
