//! Generated UI: a tree of elements from a closed catalogue. `docs/generated-ui.md` has the reference.
//!
//! A spec is data and nothing more. No element runs code, links or loads anything, and a button only sends a message.
//!
//! ```
//! use antiphon_protocol::limits::Limits;
//! use antiphon_protocol::ui::Spec;
//! use serde_json::json;
//!
//! let spec = Spec::from_value(json!({
//!     "root": "today",
//!     "elements": {
//!         "today": {"type": "card", "props": {"title": "Today"}, "children": ["steps"]},
//!         "steps": {"type": "metric", "props": {"label": "Steps", "value": 8200}},
//!     },
//! }))?;
//! spec.check(&Limits::default())?;
//! assert_eq!(spec.plain_text(), "Today\nSteps: 8200");
//! # Ok::<(), antiphon_protocol::Problem>(())
//! ```

mod catalogue;
mod check;
mod describe;
mod document;
mod props;
mod text;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

pub(crate) use self::check::max_bytes;
pub use self::describe::guide;
pub(crate) use self::describe::typescript;
pub(crate) use self::document::Document;
use crate::people::Role;
use crate::widgets::Segment;
use crate::{Problem, is_false};

/// The least role whose replies may hold generated UI. Everyone else gets code.
pub const LEAST_ROLE: Role = Role::Admin;

/// A generated UI in a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Ui {
    /// What to draw.
    pub spec: Spec,
    /// Whether it came from marker text. A message of its buttons that holds a command then only fills the composer.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub proposed: bool,
}

/// A tree of elements, and the values that its inputs start with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "UiSpec")]
#[ts(rename = "UiSpec")]
pub struct Spec {
    /// The id of the outermost element.
    pub root: String,
    /// Every element, by id. Each but the root is the child of exactly one other.
    pub elements: BTreeMap<String, Element>,
    /// Strings, numbers and booleans by name, for inputs to edit and messages to quote.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    #[ts(as = "Option<Map<String, Value>>", optional)]
    pub state: Map<String, Value>,
}

/// One part of a generated UI.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "UiElement")]
#[ts(rename = "UiElement")]
pub struct Element {
    /// Its name in the catalogue.
    #[serde(rename = "type", deserialize_with = "catalogue_name")]
    #[ts(rename = "type")]
    pub kind: String,
    /// The props that the catalogue gives that type. One that is null counts as absent.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    #[ts(as = "Option<Map<String, Value>>", optional)]
    pub props: Map<String, Value>,
    /// The ids of the elements in it, in order.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub children: Vec<String>,
}

impl Spec {
    /// Reads the outline of a spec. Whether it can be drawn is for [`check`](Self::check) to say.
    pub fn from_value(json: Value) -> Result<Self, Problem> {
        serde_json::from_value(json).map_err(|error| Problem::new("", error.to_string()))
    }

    /// Its JSON as a block of code, for someone who may not see it drawn.
    pub fn to_code(&self) -> Segment {
        Segment::code(format!("{:#}", serde_json::json!(self)), Some("json"))
    }
}

impl Element {
    fn prop(&self, name: &str) -> &Value {
        self.props.get(name).unwrap_or(&Value::Null)
    }

    fn list(&self, name: &str) -> &[Value] {
        items(self.prop(name))
    }
}

impl From<Spec> for Segment {
    fn from(spec: Spec) -> Self {
        Self::Ui(Ui { spec, proposed: false })
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(json: D) -> Result<T, D::Error> {
    Option::deserialize(json).map(Option::unwrap_or_default)
}

/// `BarChart` and `bar-chart` can only mean `bar_chart`.
fn catalogue_name<'de, D: Deserializer<'de>>(json: D) -> Result<String, D::Error> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    let written = String::deserialize(json)?;
    let known = catalogue::KINDS.iter().find(|kind| letters(kind.name).eq(letters(&written)));
    Ok(known.map_or(written, |kind| kind.name.into()))
}
