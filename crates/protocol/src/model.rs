//! What clients can see of an agent's work with a model: its steps, its prompts and its memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::Millis;

/// Characters in one memory.
pub const MAX_MEMORY_CHARS: usize = 500;

/// Memories of one person.
pub const MAX_MEMORIES: usize = 500;

/// The tokens of one call to a model, as its provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Usage {
    /// The whole prompt.
    pub input: u64,
    /// The reply, with any reasoning.
    pub output: u64,
    /// The part of the prompt that was read from the provider's cache.
    pub cached: u64,
}

/// What the timeline shows of a step. Long texts are cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum StepDetail {
    /// A call to a model.
    Model {
        /// Its name at its provider.
        model: String,
        /// The tokens used, if the provider said.
        usage: Option<Usage>,
        /// What it showed of its reasoning. While the step runs, only the latest words.
        reasoning: String,
    },
    /// A call of a tool.
    Tool {
        /// What it was called with, as JSON.
        arguments: String,
        /// What it gave, or why it failed.
        output: String,
    },
    /// Something that was read for the model, such as a skill or a file.
    Context {
        /// A few words on what came of it.
        summary: String,
        /// What the model was given.
        text: String,
    },
}

/// Text that stays in a conversation's prompt, such as a loaded skill.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ContextEntry {
    /// Its name within the conversation, such as `skill:pr-review`.
    pub id: String,
    /// Its name for people.
    pub title: String,
    /// A line on where it came from.
    pub summary: String,
    /// What the model is given. A manifest row has only its start, or for a guest or a group none of it.
    pub text: String,
    /// An estimate of the whole text's size.
    pub tokens: usize,
    /// Whether the person may take it out.
    pub removable: bool,
}

/// One call to a model: exactly what was sent and received.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ModelCall {
    /// The key of its step.
    pub step: String,
    /// The model's name at its provider.
    pub model: String,
    /// The server's origin.
    pub server: String,
    /// When it began.
    pub created_at: Millis,
    /// How long it took.
    pub duration: Millis,
    /// The prompt, by where each part came from.
    pub sections: Vec<PromptSection>,
    /// The request's body. Only the bytes of pictures are left out.
    pub request: Value,
    /// The reply: `text`, `calls`, `reasoning` and `truncated`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<Value>,
    /// The tokens used, if the provider said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One part of a prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct PromptSection {
    /// A context source's id, or `instructions`, `tools` or `conversation`.
    pub source: String,
    /// What it said. It is empty for `tools` and `conversation`, which are in the request.
    pub text: String,
    /// An estimate of its size.
    pub tokens: usize,
}

/// A conversation's latest calls to a model.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct ModelCallList {
    /// Oldest first.
    pub calls: Vec<ModelCall>,
}

/// Something that agents know about a person in all of their private conversations.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    /// Its number among that person's memories. It is never reused.
    pub id: u32,
    /// One line of plain text.
    pub text: String,
    /// When it was last written.
    pub updated_at: Millis,
}

/// The caller's memories.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct MemoryList {
    /// Oldest first.
    pub memories: Vec<Memory>,
}

/// The words of a new or changed memory.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct MemoryText {
    /// Up to 500 characters.
    pub text: String,
}

/// The first `chars` characters of `text`, with a note of how many more there were.
pub fn clip(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((cut, _)) => format!("{}\n[… {} more characters]", &text[..cut], text[cut..].chars().count()),
        None => text.to_owned(),
    }
}
