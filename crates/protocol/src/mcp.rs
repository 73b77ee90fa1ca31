//! MCP servers as their card sees them. No value of a variable or a header is ever sent to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::people::Role;
use crate::plugins::PluginStatus;

/// What every action of the `mcp` plugin gives, apart from `sign-in`.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct McpServerList {
    /// By name.
    pub servers: Vec<McpServerInfo>,
    /// The file that servers are also read from.
    pub file: Option<String>,
    /// Why that file's latest contents are not in use.
    pub file_error: Option<String>,
}

/// One server.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct McpServerInfo {
    /// The owner's name for it.
    pub name: String,
    /// Its address, or its command with the arguments.
    pub target: String,
    /// Whether it is reached over HTTP.
    pub remote: bool,
    /// The names of its headers or environment variables.
    pub secrets: Vec<String>,
    /// The OAuth client that the owner registered with it, if any.
    pub client_id: Option<String>,
    /// Whether it comes from the file, so that it can be changed or removed only there.
    pub from_file: bool,
    /// Whether it is switched on.
    pub enabled: bool,
    /// The least role that may use it.
    pub role: Role,
    /// The agents in which anyone may use its tools.
    pub agents: Vec<String>,
    /// How it is doing, while it is on.
    pub status: Option<PluginStatus>,
    /// Whether it has asked for a sign-in.
    pub needs_sign_in: bool,
    /// Whether a sign-in is stored.
    pub signed_in: bool,
    /// What a model calls its tools.
    pub tools: Vec<String>,
    /// Its prompts' commands, without the slash.
    pub commands: Vec<String>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

/// The input of `save`, which adds a server or changes one.
#[derive(Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(optional_fields)]
pub struct McpServerDraft {
    /// The owner's name for it.
    pub name: String,
    /// An `http` or `https` address, or a command line.
    pub target: String,
    /// All its headers or environment variables. An empty value keeps the saved one.
    #[serde(default)]
    pub secrets: BTreeMap<String, String>,
    /// An OAuth client, for a server that does not register clients by itself.
    pub client_id: Option<String>,
    /// That client's secret. An empty one keeps the saved one.
    pub client_secret: Option<String>,
    /// Whether it changes the server of that name. Otherwise the name must be free.
    pub replace: Option<bool>,
}

/// The input of `update`. What is left out stays as it is.
#[derive(Clone, Debug, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct McpServerPatch {
    /// Which server.
    pub name: String,
    /// Whether it is switched on.
    pub enabled: Option<bool>,
    /// The least role that may use it.
    pub role: Option<Role>,
    /// The agents in which anyone may use its tools.
    pub agents: Option<Vec<String>>,
}
