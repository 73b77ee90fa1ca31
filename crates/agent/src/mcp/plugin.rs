//! The `mcp` plugin: the owner's servers, from the card and from a file.

mod actions;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::people::Principal;
use antiphon_protocol::plugins::{PluginStatus, StatusLevel};
use antiphon_runtime::{Command, Error, Outcome, Plugin, Runtime, Service, ServiceHost, Settings, Tool};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;

use super::saved::{SAVED_KEY, Saved};
use super::{McpServers, ServerConfig, read_servers};

/// The plugin's id.
pub const MCP_PLUGIN: &str = "mcp";

const FILE_POLL: Duration = Duration::from_secs(1);

/// The MCP servers that the owner sets up with `/config mcp`, and those in a file.
#[derive(Clone)]
pub struct McpPlugin(Arc<Shared>);

struct Shared {
    servers: McpServers,
    path: Option<PathBuf>,
    file: Mutex<File>,
    /// Held from reading the settings until they are in force, so that older ones never replace newer.
    loading: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct File {
    /// What was last read.
    bytes: Option<Result<Vec<u8>, String>>,
    /// The last version that had no mistake.
    servers: Vec<ServerConfig>,
    error: Option<String>,
}

impl McpPlugin {
    /// `file` is an `mcpServers` document, which is read again whenever it changes. It need not exist.
    pub fn new(file: Option<PathBuf>) -> Self {
        Self(Arc::new(Shared {
            servers: McpServers::new(""),
            path: file,
            file: Mutex::default(),
            loading: Default::default(),
        }))
    }

    /// Says whether the file has changed.
    fn read_file(&self) -> bool {
        let Some(path) = &self.0.path else { return false };
        let mut file = self.0.file.lock();
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(|error| format!("It cannot be read: {error}.")),
        };
        if file.bytes.as_ref() == Some(&bytes) {
            return false;
        }
        match bytes.as_ref().map_err(String::clone).and_then(|bytes| read_servers(bytes)) {
            Ok(servers) => (file.servers, file.error) = (servers, None),
            Err(why) => {
                tracing::warn!(error = %why, "{} is not used", path.display());
                file.error = Some(why);
            }
        }
        file.bytes = Some(bytes);
        true
    }

    /// Brings the servers in line with the store and the file. A saved server hides the file's of that name.
    async fn load(&self, runtime: &Runtime) -> Result<Saved, Error> {
        let _loading = self.0.loading.lock().await;
        let saved: Saved = runtime.plugin_data(SAVED_KEY).await?;
        let mut configs = self.0.file.lock().servers.clone();
        configs.retain(|config| !saved.servers.contains_key(&config.name));
        for (name, server) in &saved.servers {
            configs.extend(ServerConfig::new(name, server.launch(runtime, &self.0.servers.key(name)).await?));
        }
        for config in &mut configs {
            saved.choices.get(&config.name).inspect(|choices| choices.apply(config));
        }
        configs.sort_by(|a, b| a.name.cmp(&b.name));
        self.0.servers.set(runtime, configs).await;
        Ok(saved)
    }

    async fn follow_settings(&self, host: &ServiceHost) {
        let (mut stored, mut is_stale) = (host.runtime().plugin_data_changes(), true);
        loop {
            if self.read_file() {
                host.refresh();
                is_stale = true;
            }
            if is_stale {
                // A store that is away for a moment must not stop the servers.
                let loaded = self.load(host.runtime()).await;
                is_stale =
                    loaded.inspect_err(|error| tracing::warn!(%error, "could not read the MCP servers")).is_err();
            }
            is_stale |= timeout(FILE_POLL, stored.changed()).await.is_ok();
        }
    }
}

#[async_trait]
impl Plugin for McpPlugin {
    fn id(&self) -> &str {
        MCP_PLUGIN
    }

    fn name(&self) -> &str {
        "MCP servers"
    }

    fn description(&self) -> &str {
        "Gives the assistant the tools of MCP servers, and you their prompts as commands."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn status(&self, _: &Settings) -> Option<PluginStatus> {
        let is_failing = |status: &PluginStatus| status.level == StatusLevel::Error;
        let servers = self.0.servers.describe().into_iter();
        let failing: Vec<_> =
            servers.filter(|it| it.status.as_ref().is_some_and(is_failing)).map(|it| it.name).collect();
        (!failing.is_empty()).then(|| PluginStatus::error(format!("Not working: {}.", failing.join(", "))))
    }

    fn commands(&self, _: &Settings) -> Vec<Command> {
        self.0.servers.commands()
    }

    fn tools(&self, _: &Settings) -> Vec<Arc<dyn Tool>> {
        self.0.servers.tools()
    }

    async fn prepare(&self, runtime: &Runtime) -> Result<(), Error> {
        self.read_file();
        self.load(runtime).await.map(drop)
    }

    async fn act(&self, runtime: &Runtime, owner: &Principal, action: &str, input: Value) -> Result<Value, Error> {
        actions::Card { plugin: self, runtime, owner }.act(action, input).await
    }

    fn service(&self) -> Option<Arc<dyn Service>> {
        Some(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Service for McpPlugin {
    /// Any process may run a wake, so each has connections of its own.
    fn is_exclusive(&self) -> bool {
        false
    }

    async fn run(&self, host: ServiceHost) -> Outcome {
        let mut changes = self.0.servers.changes();
        let pass_on = async {
            while changes.changed().await.is_ok() {
                host.refresh();
            }
        };
        tokio::join!(pass_on, self.follow_settings(&host), self.0.servers.run(host.runtime()));
        Ok(())
    }
}
