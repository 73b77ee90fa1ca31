//! Plugins as their settings cards and the web app see them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::is_false;
use crate::ui::Spec;
use crate::widgets::{Field, Pick};

/// The id of the settings card that switches plugins and their tools on and off. No plugin may have it.
pub const CAPABILITIES_CARD: &str = "capabilities";

/// The id of the settings card with the display name and the time zone. No plugin may have it.
pub const PROFILE_CARD: &str = "profile";

/// Every plugin of the installation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct PluginList {
    /// In the order that they were added.
    pub plugins: Vec<PluginInfo>,
}

/// What a plugin's card shows. It never holds a secret, or a value from the environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct PluginInfo {
    /// Its name in paths and markers.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Whether it is switched on.
    pub enabled: bool,
    /// Whether every required parameter has a value. It works only while it is enabled and configured.
    pub configured: bool,
    /// What can be set.
    pub parameters: Vec<ParameterInfo>,
    /// The saved values, less the secrets.
    pub config: Map<String, Value>,
    /// Sets of values to start from.
    pub presets: Vec<Preset>,
    /// Whether it has a connection test.
    pub testable: bool,
    /// How it is doing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<PluginStatus>,
    /// The names of the commands that it offers now.
    pub commands: Vec<String>,
    /// The tools that it offers now.
    pub tools: Vec<ToolSwitch>,
}

/// A parameter, and where its value comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ParameterInfo {
    /// Its name, type and bounds. Its `default` is what applies while nothing is saved.
    #[serde(flatten)]
    pub field: Field,
    /// Whether most people can leave it alone.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub advanced: bool,
    /// For a secret: the URL parameters whose origins it is bound to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub bound_to: Vec<String>,
    /// Where the value in force comes from. Absent when it has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<ValueSource>,
    /// The name of the variable, when the source is the environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// Whether a secret is saved that is not in force, because it was entered for another origin.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub withheld: bool,
}

/// Where a parameter's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum ValueSource {
    /// The owner saved it.
    Saved,
    /// The server's environment.
    Environment,
    /// The plugin's own default.
    Default,
}

/// Values that a card fills in with one tap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Preset {
    /// What the button says.
    pub label: String,
    /// By parameter. Null empties a field.
    pub values: Map<String, Value>,
}

impl Preset {
    /// A preset with no values yet.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), values: Map::new() }
    }

    /// Adds a value.
    #[must_use]
    pub fn value(mut self, parameter: impl Into<String>, value: impl Into<Value>) -> Self {
        self.values.insert(parameter.into(), value.into());
        self
    }
}

/// The status line of a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct PluginStatus {
    /// How it is shown.
    pub level: StatusLevel,
    /// Plain text. A problem says what to do about it.
    pub message: String,
    /// Something to copy, such as a pairing code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

/// The sort of status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum StatusLevel {
    /// It works.
    Ok,
    /// It is starting, or waits for the owner.
    Info,
    /// It does not work.
    Error,
}

impl PluginStatus {
    /// It works.
    pub fn ok(message: impl Into<String>) -> Self {
        Self { level: StatusLevel::Ok, message: message.into(), code: None }
    }

    /// It is starting, or waits for the owner.
    pub fn info(message: impl Into<String>) -> Self {
        Self { level: StatusLevel::Info, ..Self::ok(message) }
    }

    /// It does not work.
    pub fn error(message: impl Into<String>) -> Self {
        Self { level: StatusLevel::Error, ..Self::ok(message) }
    }

    /// Adds something to copy.
    #[must_use]
    pub fn code(self, code: impl Into<String>) -> Self {
        Self { code: Some(code.into()), ..self }
    }
}

/// One of a plugin's tools.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ToolSwitch {
    /// What a model calls it.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Whether models are offered it.
    pub enabled: bool,
}

/// A change to a plugin's settings. What it leaves out stays as it is.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct PluginPatch {
    /// Switches it on or off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// Values by parameter. Null or blank text clears one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<Map<String, Value>>,
    /// Switches tools on or off, by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<BTreeMap<String, bool>>,
}

/// Asks for a connection test.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct PluginTest {
    /// Values to try in place of the saved ones. They are not saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<Map<String, Value>>,
}

/// How a connection test went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TestResult {
    /// Whether it passed.
    pub ok: bool,
    /// Plain text.
    pub message: String,
}

/// What working plugins add to the caller's web app.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Extensions {
    /// The path of each inline widget kind's ES module.
    pub widgets: BTreeMap<String, String>,
    /// The widgets of every slot.
    pub slots: Vec<SlotWidgetInfo>,
}

/// A place in the web app that plugins can fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SlotName {
    /// A card on the Home page.
    Home,
    /// A card beside every conversation.
    ChatSidebar,
    /// A card on the page that describes the agents.
    Character,
    /// A page of its own, with a link in the navigation.
    NavPage,
}

/// A plugin's widget in a slot. It has either a `module` or a `spec`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct SlotWidgetInfo {
    /// The plugin's id.
    pub plugin: String,
    /// Its name within the plugin.
    pub id: String,
    /// Where it goes.
    pub slot: SlotName,
    /// Its heading.
    pub title: String,
    /// The path of the ES module that draws it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// What to draw, when it has no module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<Spec>,
    /// What the module gets.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[ts(as = "Option<Value>", optional)]
    pub data: Value,
}

/// Values for a command's argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Completions {
    /// Best first.
    pub options: Vec<Pick>,
}
