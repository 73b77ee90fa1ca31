//! What goes to a model and what comes back, whichever the provider.

use antiphon_protocol::model::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One call to a model.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The system prompt.
    pub system: String,
    /// The conversation. Each tool call must be followed by its result.
    pub messages: Vec<Message>,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// A JSON Schema that the reply's text must match.
    pub schema: Option<Value>,
    /// The longest reply, in tokens.
    pub max_tokens: Option<usize>,
    /// How freely to sample. `None` leaves it to the provider.
    pub temperature: Option<f64>,
}

/// A tool as a model sees it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// One message of a conversation with a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// From the person, or from the app on their side of the conversation.
    User(Vec<Part>),
    /// From the model.
    Assistant(Turn),
    /// What a tool call gave.
    Result {
        /// The call's id.
        call: String,
        /// The output, or why there is none.
        text: String,
        /// Whether the call failed.
        failed: bool,
    },
}

impl Message {
    /// A user message of plain text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Part::Text(text.into())])
    }

    /// An assistant message of plain text.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(Turn { text: text.into(), ..Turn::default() })
    }
}

/// A piece of a user message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Words.
    Text(String),
    /// A picture. A model that takes none is told that there was one.
    Image {
        /// Such as `image/png`.
        mime_type: String,
        /// Its bytes, in base64.
        data: String,
    },
}

/// What a model said in one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// Its words.
    pub text: String,
    /// The tools that it called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// What its provider wants back unchanged, such as signed reasoning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

/// A provider's own fields. They go back only to the model that made them, since any other would refuse them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Native {
    pub(super) model: String,
    pub(super) fields: Value,
}

impl Turn {
    pub(super) fn native_for(&self, model: &super::Model) -> Option<&Value> {
        self.native.as_ref().filter(|native| native.model == model.identity()).map(|native| &native.fields)
    }
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Ties it to its result.
    pub id: String,
    /// Which tool.
    pub name: String,
    /// An object, or the model's own text where that was not JSON.
    pub arguments: Value,
}

impl ToolCall {
    /// Providers refuse a history whose arguments are not an object.
    pub(super) fn sendable_arguments(&self) -> Value {
        if self.arguments.is_object() { self.arguments.clone() } else { serde_json::json!({}) }
    }
}

/// A finished call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// What the model said.
    pub turn: Turn,
    /// What it showed of its reasoning.
    pub reasoning: String,
    /// The tokens used, if the provider said.
    pub usage: Option<Usage>,
    /// Whether it was ended before the model had finished. Its tool calls are then left out.
    pub truncated: bool,
    /// Whether the provider's content filter did that, and not the length limit.
    pub filtered: bool,
}

impl Completion {
    /// Why it is not complete, in words for the person.
    pub(crate) fn shortfall(&self) -> Option<&'static str> {
        self.truncated.then_some(match self.filtered {
            true => "The provider's content filter stopped the model, so this reply is not complete.",
            false => "The model reached its length limit, so this reply is not complete.",
        })
    }
}

/// A piece of a call that is still running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delta<'a> {
    /// More of the reply.
    Text(&'a str),
    /// More of the reasoning.
    Reasoning(&'a str),
}
