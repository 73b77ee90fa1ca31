//! The segments that a reply is made of: text, code and widgets.

mod build;
mod check;
mod credentials;
mod field_check;
mod form;
mod permission;
mod pieces;
mod text;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

pub(crate) use self::check::{KIND_NAME_RULE, is_kind_name};
pub(crate) use self::field_check::is_mime_type;
pub use self::form::{Bound, Field, FieldType, Form};
pub use self::permission::{Permission, ToolGrant, ToolGrantList};
pub use self::pieces::apply_pieces;
pub use self::text::escape_markdown;
use crate::is_false;

/// Suggestions in one set of follow-ups.
pub const MAX_FOLLOWUPS: usize = 4;

/// Characters in a task's title.
pub const MAX_TASK_TITLE: usize = 200;

/// One part of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Segment {
    /// Prose.
    Text(Text),
    /// A block of code.
    Code(Code),
    /// A question with one answer out of several.
    Choice(Choice),
    /// Suggestions for what to do next.
    Followups(Followups),
    /// A question with several typed fields.
    Form(Form),
    /// A card that follows a child entity.
    Task(Task),
    /// Asks whether a tool may run.
    Permission(Permission),
    /// Asks for secrets or a sign-in, which go to the vault.
    Secret(crate::secrets::SecretRequest),
    /// A plugin's settings card.
    Config(Config),
    /// What is shown in place of a widget that would not work here.
    Note(Note),
    /// A generated UI.
    Ui(crate::ui::Ui),
    /// A kind that a plugin registered.
    Plugin(PluginWidget),
}

impl Segment {
    /// The key of its stored interaction, if it is a question that has one yet.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Choice(Choice { key, .. }) | Self::Form(Form { key, .. }) => key.as_deref(),
            Self::Permission(card) => card.key.as_deref(),
            Self::Secret(request) => request.key.as_deref(),
            _ => None,
        }
    }

    /// Where its key goes, if it can be answered.
    pub fn key_slot(&mut self) -> Option<&mut Option<String>> {
        match self {
            Self::Choice(Choice { key, .. }) | Self::Form(Form { key, .. }) => Some(key),
            Self::Permission(card) => Some(&mut card.key),
            Self::Secret(request) => Some(&mut request.key),
            _ => None,
        }
    }
}

/// Prose, as Markdown unless `plain`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Text {
    /// The words.
    pub text: String,
    /// Shown exactly as written, with no Markdown.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub plain: bool,
}

/// A fenced block of code, without its fences.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct Code {
    /// The code.
    pub text: String,
    /// What followed the opening fence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
}

/// A question with one answer out of several.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Choice {
    /// The server's id for the stored interaction. Absent until the reply is complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The author's name for this question. It need not be unique.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The author's name for what the question is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// What can be picked. Values are distinct.
    pub options: Vec<Pick>,
    /// Whether the person may type an answer of their own.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub allow_custom: bool,
}

/// One option of a choice or a select field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(rename = "ChoiceOption")]
pub struct Pick {
    /// What the handler gets.
    pub value: String,
    /// What the person sees.
    pub label: String,
}

/// Suggestions for what to do next. They are not questions, so nothing is stored when one is used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct Followups {
    /// The author's name for the set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// One to four suggestions.
    pub options: Vec<Followup>,
}

/// One suggestion.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Followup {
    /// What using it does.
    pub kind: FollowupKind,
    /// The message, or the in-app path or view id.
    pub payload: String,
    /// What the person sees.
    pub label: String,
}

/// What using a follow-up does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum FollowupKind {
    /// Sends the payload as a message.
    Reply,
    /// Opens an in-app path or view.
    Navigate,
    /// Puts the payload in the composer.
    Prompt,
}

/// A card that follows a child entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Task {
    /// The child's id.
    pub thread_id: String,
    /// What the task is.
    pub title: String,
    /// The child's address, `type/id`. The server fills it in once it has checked that the child is this entity's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entity: Option<String>,
}

/// A plugin's settings card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// Which plugin.
    pub plugin_id: String,
}

/// What is shown in place of a widget that would not work here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Note {
    /// Plain text that says what was left out, and why.
    pub text: String,
}

/// A widget of a kind that a plugin registered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct PluginWidget {
    /// The registered kind, in lower case.
    pub widget: String,
    /// What its renderer gets.
    pub data: Value,
    /// Plain text for surfaces that have no renderer for it.
    pub fallback: String,
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}
