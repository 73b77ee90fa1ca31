use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};
use ts_rs::TS;

use super::Pick;
use crate::is_false;

/// A question with several typed fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Form {
    /// The server's id for the stored interaction. Absent until the reply is complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The author's name for this form. It need not be unique.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The heading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Plain text under the heading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The words on the submit button.
    #[serde(default = "submit_label")]
    pub submit_label: String,
    /// At least one field. Names are distinct.
    pub fields: Vec<Field>,
}

fn submit_label() -> String {
    Form::SUBMIT_LABEL.to_owned()
}

/// A field of a form, or an argument of a command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Field {
    /// The key of its value in the answer.
    pub name: String,
    /// What it takes.
    #[serde(rename = "type")]
    pub kind: FieldType,
    /// What the person sees. Without it they see the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Whether it needs a value. A required checkbox must be ticked.
    #[serde(default)]
    pub required: bool,
    /// Plain text under the field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// An example shown while it is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<String>,
    /// What it is prefilled with, in the shape of an answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// Whether `default` was typed with a command, so that a chat need not ask for it again.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub given: bool,
    /// Why the value typed with a command was not taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The least number, date or time; the fewest characters of text; the fewest picks of a multi-select.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<Bound>,
    /// The greatest, in the same sense as `min`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<Bound>,
    /// Whether a number must be whole.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub integer: bool,
    /// What a select or multi-select offers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<Pick>>", optional)]
    pub options: Vec<Pick>,
    /// The types that an upload may have, such as `image/png` or `image/*`. Empty means any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub mime_types: Vec<String>,
    /// The largest upload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
}

/// What a field takes, and how its value reaches the handler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum FieldType {
    /// One line of text.
    #[default]
    #[serde(alias = "string")]
    Text,
    /// Several lines of text.
    Textarea,
    /// A number.
    Number,
    /// One option's value.
    Select,
    /// An array of options' values.
    Multiselect,
    /// A boolean.
    #[serde(alias = "boolean")]
    Checkbox,
    /// `YYYY-MM-DD`.
    Date,
    /// `HH:MM`.
    Time,
    /// RFC 3339, with the offset of the person's time zone.
    Datetime,
    /// An uploaded picture.
    Image,
    /// An uploaded file.
    File,
    /// A value that is stored encrypted. The handler gets a reference.
    Secret,
}

/// One end of a field's range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(untagged)]
pub enum Bound {
    /// A number or a count.
    Number(#[ts(type = "number")] Number),
    /// A date or time in the field's own format, or `now` for the moment of the answer.
    Moment(String),
}
