//! Answers to questions: what a person submits, and what the handler gets once it is checked.

mod check;
pub(crate) mod moment;
pub(crate) mod value;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

pub use self::check::{AnswerContext, Checked, check, check_fields, field_path, upload_ids};
use crate::people::Person;

/// The `type` of an inbox message whose payload is an [`Answer`].
pub const MESSAGE_TYPE: &str = "interaction_answer";

/// What a person submits.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct Submission {
    /// For a choice: an option's value, or the person's own words where that is allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// For a form: each field's value by name. An upload is given by its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Map<String, Value>>,
    /// Stores it even if it holds something shaped like a key. A stored secret is refused all the same.
    #[serde(default, rename = "allowKey", skip_serializing_if = "Option::is_none")]
    pub allow_key: Option<bool>,
}

/// A checked answer. It is the payload of an `interaction_answer` inbox message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Answer {
    /// The key of the interaction.
    pub interaction: String,
    /// The author's `id` for the widget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// A choice's scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// A choice's value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// A form's typed values. Empty optional fields are left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Map<String, Value>>,
    /// Who answered.
    pub by: Person,
    /// Their time zone, in which dates and times were read.
    pub time_zone: String,
    /// The answer as a person reads it.
    pub receipt: Vec<ReceiptLine>,
}

impl Answer {
    /// What a model is shown: a choice's value, or `[form:submit ID] {json}`.
    pub fn model_line(&self) -> String {
        match &self.values {
            Some(values) => {
                format!(
                    "[form:submit {}] {}",
                    self.id.as_ref().unwrap_or(&self.interaction),
                    Value::from(values.clone())
                )
            }
            None => self.value.clone().unwrap_or_default(),
        }
    }
}

/// One line of an answer as a person reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct ReceiptLine {
    /// The field's label. A choice has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The value in words: an option's label, a date spelled out, a file's name.
    pub text: String,
}

/// An uploaded file, as a handler gets it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct FileRef {
    /// The upload's id.
    pub id: String,
    /// Its file name.
    pub name: String,
    /// Its media type.
    pub mime_type: String,
    /// Its length in bytes.
    pub size: u64,
}
