//! An entity type whose handler is at a URL.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::Problem;
use crate::command::SlashCommand;
use crate::limits::Limits;
use crate::people::Role;

/// What an admin sends to register an entity type, or to replace its registration.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    /// Where each wake is POSTed. It is stored in the open, so it must hold no secret.
    pub url: String,
    /// The signing secret. Without it the earlier one stays, unless there is none for the URL's origin: then one is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// The least role that may use it.
    #[serde(default = "guest")]
    pub role: Role,
    /// Whether only a handler can spawn it.
    #[serde(default)]
    pub worker: bool,
    /// Its slash commands. Each arrives as a `command` request, once its arguments are complete.
    #[serde(default)]
    pub commands: Vec<SlashCommand>,
    /// The types of inbox message that it takes, besides what people type.
    #[serde(default)]
    pub messages: Vec<String>,
    /// Tools for the model and for `call_tool`. Each call arrives as a `tool` request.
    #[serde(default)]
    pub tools: Vec<RemoteTool>,
    /// Whether it also has the commands and tools of every plugin. Only the owner can ask for this.
    #[serde(default)]
    pub plugins: bool,
    /// Whether the installation's skills are its commands, and `model` loads them. Only the owner can ask for this.
    #[serde(default)]
    pub skills: bool,
    /// The kinds of reference that it completes after an `@`, and reads for the model.
    #[serde(default)]
    pub references: Vec<String>,
    /// Whether commands arrive as plain `input`, for the handler to `dispatch` or not.
    #[serde(default)]
    pub without_dispatcher: bool,
    /// How many of the latest messages, and as many replies, each request carries.
    #[serde(default)]
    #[schemars(range(max = 1000))]
    pub history: usize,
    /// How often a request is tried.
    #[serde(default = "number::<6>")]
    #[schemars(range(min = 1, max = 12))]
    pub attempts: u32,
    /// How long the handler may be silent, before its response or within it.
    #[serde(default = "number::<30>")]
    #[schemars(range(min = 1, max = 600))]
    pub timeout_seconds: u32,
}

/// A tool that the handler runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemoteTool {
    /// Up to 64 ASCII letters, digits, `_` and `-`.
    pub name: String,
    /// What it does, for a model and for the permission card.
    pub description: String,
    /// The JSON Schema of its arguments, for the model. The handler must check what it gets.
    #[serde(default = "no_parameters")]
    pub parameters: Value,
    /// The least role that may use it.
    #[serde(default = "owner")]
    pub role: Role,
    /// Whether it runs without asking, because it changes nothing outside the conversation.
    #[serde(default)]
    pub without_permission: bool,
}

/// A registered entity type.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemoteType {
    /// The `{type}` of its entities' addresses.
    pub name: String,
    /// The id of whoever last registered it. That decides how far its handler is trusted.
    pub registered_by: String,
    /// What was registered, without the secret.
    #[serde(flatten)]
    pub registration: Registration,
}

/// What came of registering.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Registered {
    /// Whether anything is different now.
    pub changed: bool,
    /// The signing secret, if one was made. It is never shown again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

impl Registration {
    /// Finds the first thing that is wrong with it.
    pub fn check(&self, limits: &Limits) -> Result<(), Problem> {
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Problem::new("/url", "Give a URL that starts with http:// or https://."))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Problem::new("/url", "Leave out the name and password. The signature proves who is calling."));
        }
        let numbers = [
            ("/history", self.history, 0..=1000),
            ("/attempts", self.attempts as usize, 1..=12),
            ("/timeoutSeconds", self.timeout_seconds as usize, 1..=600),
        ];
        if let Some((path, _, range)) = numbers.into_iter().find(|(_, number, range)| !range.contains(number)) {
            return Err(Problem::new(path, format!("This must be from {} to {}.", range.start(), range.end())));
        }
        if let Some(index) = self.tools.iter().position(|tool| tool.parameters["type"] != "object") {
            return Err(Problem::new(
                format!("/tools/{index}/parameters"),
                "This must be a schema of type \"object\".",
            ));
        }
        super::check::check_commands(&self.commands, limits)
    }
}

fn guest() -> Role {
    Role::Guest
}

fn owner() -> Role {
    Role::Owner
}

fn number<const N: u32>() -> u32 {
    N
}

fn no_parameters() -> Value {
    json!({ "type": "object", "properties": {} })
}
