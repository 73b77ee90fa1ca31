//! What `@` can point to.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Something that `@` can point to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct Reference {
    /// The node kind that it is sent as: `file`, `symbol`, `branch` or one of a resolver's own.
    pub kind: String,
    /// The pill reads `@label`.
    pub label: String,
    /// Tells it from others with the same label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The node's own fields: `path` for a file, `name` for a symbol or a branch.
    #[ts(type = "Record<string, string>")]
    pub fields: BTreeMap<String, String>,
}

impl Reference {
    /// A reference whose label is also its node's field `field`.
    pub fn new(kind: impl Into<String>, field: impl Into<String>, label: impl Into<String>) -> Self {
        let label = label.into();
        Self { kind: kind.into(), fields: BTreeMap::from([(field.into(), label.clone())]), label, detail: None }
    }
}

/// What matches the text after an `@`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
pub struct ReferenceList {
    /// Best first.
    pub references: Vec<Reference>,
}
