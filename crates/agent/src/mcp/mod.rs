//! The MCP client: servers' tools become tools, their prompts commands, and their questions forms.
//!
//! [`McpPlugin`] holds the owner's servers. [`McpServers`] is the same list without the plugin, for one agent.
//!
//! - Nothing waits for a server except a call to it. What it offered last is stored, and is on offer while it starts.
//! - A server's text is masked before it is stored, shown or logged.
//! - No wake waits for a person. A question [pauses](antiphon_runtime::Pause) its call.

mod catalog;
mod config;
mod connection;
mod content;
mod elicitation;
mod errand;
mod exchange;
mod flood;
mod held;
mod json;
mod mask;
mod oauth;
mod offer;
mod plugin;
mod process;
mod renewal;
mod saved;
mod server;
mod servers;

use antiphon_runtime::{Error, Runtime};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::config::ServerConfig;
pub use self::json::read_servers;
pub use self::plugin::{MCP_PLUGIN, McpPlugin};
pub use self::servers::McpServers;

/// The largest message that is read from a server.
const MAX_MESSAGE_BYTES: usize = 8 << 20;

/// Eight hex digits that stand for `value`.
fn fingerprint(value: &serde_json::Value) -> String {
    hex::encode(&<sha2::Sha256 as sha2::Digest>::digest(value.to_string())[..4])
}

/// Changes a value that is stored for the plugin, and no secret.
async fn change_stored<T>(runtime: &Runtime, key: &str, edit: impl Fn(&mut T)) -> Result<(), Error>
where
    T: Serialize + DeserializeOwned + Default + PartialEq,
{
    let edit = |value: &mut T, _: &mut _| {
        edit(value);
        Ok(())
    };
    runtime.change_plugin_data(&*runtime.owner().await?, key, edit).await
}
