//! A list of servers, and what they offer together.

use std::collections::HashSet;
use std::sync::Arc;

use antiphon_protocol::limits::Limits;
use antiphon_protocol::mcp::McpServerInfo;
use antiphon_protocol::plugins::PluginStatus;
use antiphon_runtime::{Command, Runtime, Tool};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use super::config::{Place, ServerConfig};
use super::connection::Trouble;
use super::offer::Offer;
use super::server::{Server, State};

/// Servers that run while [`run`](Self::run) does. Clones share them.
///
/// ```no_run
/// # use antiphon_agent::mcp::{McpServers, read_servers};
/// # use antiphon_runtime::{Agent, Outcome, Runtime};
/// # async fn example(start: impl AsyncFn(Agent) -> Runtime) -> Outcome {
/// let servers = McpServers::new("support");
/// let source = servers.clone();
/// let runtime = start(Agent::new("support").tools_from(move || source.tools())).await;
/// servers.set(&runtime, read_servers(&std::fs::read("support/mcp.json")?)?).await;
/// servers.run(&runtime).await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct McpServers(Arc<Shared>);

struct Shared {
    scope: String,
    entries: Mutex<Vec<Entry>>,
    /// What the entries offer, until anything changes.
    offers: Mutex<(watch::Receiver<()>, Arc<Vec<Offer>>)>,
    limits: Mutex<Limits>,
    changes: watch::Sender<()>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) config: ServerConfig,
    pub(super) server: Arc<Server>,
}

impl McpServers {
    /// An empty list. `scope` keeps its stored data apart from other lists', so it must not change.
    pub fn new(scope: &str) -> Self {
        let (changes, seen) = watch::channel(());
        let (entries, limits, offers) = (Mutex::default(), Mutex::default(), Mutex::new((seen, Arc::default())));
        Self(Arc::new(Shared { scope: scope.to_owned(), entries, offers, limits, changes }))
    }

    /// Replaces the list. A server that has not changed keeps its connection. This waits for none of them.
    pub async fn set(&self, runtime: &Runtime, configs: Vec<ServerConfig>) {
        let before = self.entries();
        if before.iter().map(|entry| &entry.config).eq(&configs) {
            return;
        }
        let mut entries = Vec::new();
        for config in configs {
            let ServerConfig { name, launch, enabled, .. } = &config;
            let same =
                |it: &&Entry| (&it.config.name, &it.config.launch, &it.config.enabled) == (name, launch, enabled);
            let server = match before.iter().find(same) {
                Some(entry) => entry.server.clone(),
                None => Arc::new(Server::new(runtime, name, self.key(name), launch, self.0.changes.clone()).await),
            };
            entries.push(Entry { config, server });
        }
        *self.0.limits.lock() = runtime.limits().clone();
        *self.0.entries.lock() = entries;
        self.0.changes.send_replace(());
    }

    /// Keeps the enabled servers connected. It never returns, and dropping it ends their processes.
    pub async fn run(&self, runtime: &Runtime) {
        let (mut changes, mut tasks) = (self.changes(), JoinSet::new());
        let mut running: Vec<(Arc<Server>, AbortHandle)> = Vec::new();
        loop {
            let wanted: Vec<_> =
                self.entries().into_iter().filter(|it| it.config.enabled).map(|it| it.server).collect();
            for (_, task) in running.extract_if(.., |(server, _)| !wanted.iter().any(|it| Arc::ptr_eq(it, server))) {
                task.abort();
            }
            for server in wanted {
                if !running.iter().any(|(it, _)| Arc::ptr_eq(it, &server)) {
                    running.push((server.clone(), tasks.spawn(server.keep_running(runtime.clone()))));
                }
            }
            while tasks.try_join_next().is_some() {}
            // `self` holds the sender, so this cannot fail.
            let _ = changes.changed().await;
        }
    }

    /// Changes whenever the list, a server's status or what it offers does.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// The enabled servers' tools.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        self.offers().iter().flat_map(|offer| &offer.tools).cloned().collect()
    }

    /// The enabled servers' prompts, as commands.
    pub fn commands(&self) -> Vec<Command> {
        self.offers().iter().flat_map(|offer| &offer.commands).map(|(_, command)| command.clone()).collect()
    }

    /// Each server with its status, as a card shows it.
    pub fn describe(&self) -> Vec<McpServerInfo> {
        let describe = |Entry { config, server }: Entry| {
            // The state is read first, so that a server which shows as connected shows its tools too.
            let (place, state) = (&config.launch.target.place, server.state.borrow().clone());
            let offer = self.offers().iter().find(|offer| offer.server == config.name).cloned().unwrap_or_default();
            let needs_sign_in = matches!(state, State::Down(Trouble::SignIn(_))) || server.challenge.lock().is_some();
            let status = match state {
                State::Down(Trouble::Failed(reason)) => PluginStatus::error(reason),
                _ if needs_sign_in => PluginStatus::info("It needs you to sign in."),
                State::Ready(_) => PluginStatus::ok("Connected."),
                _ => PluginStatus::info("Starting…"),
            };
            McpServerInfo {
                target: place.line(),
                remote: !server.is_child(),
                secrets: config.launch.secrets.keys().cloned().collect(),
                client_id: if let Place::Http { client_id, .. } = place { client_id.clone() } else { None },
                from_file: false,
                enabled: config.enabled,
                role: config.role,
                status: config.enabled.then_some(status),
                needs_sign_in: needs_sign_in && config.enabled,
                signed_in: false,
                tools: offer.tools.iter().map(|tool| tool.spec().name.clone()).collect(),
                commands: offer.commands.into_iter().map(|(name, _)| name).collect(),
                notes: offer.notes,
                name: config.name,
                agents: config.agents,
            }
        };
        self.entries().into_iter().map(describe).collect()
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        self.0.entries.lock().clone()
    }

    /// Starts the keys of a server's records and secrets. No two names share one, or have one start another's.
    pub(super) fn key(&self, name: &str) -> String {
        let name = match name.contains(['/', '#']) {
            true => format!("{}#{}", name.replace('/', "-"), super::fingerprint(&name.into())),
            false => name.to_owned(),
        };
        format!("mcp{}{}/{name}", if self.0.scope.is_empty() { "" } else { ":" }, self.0.scope)
    }

    fn offers(&self) -> Arc<Vec<Offer>> {
        let (seen, offers) = &mut *self.0.offers.lock();
        if seen.has_changed().unwrap_or(true) {
            seen.mark_unchanged();
            let (limits, mut taken) = (self.0.limits.lock().clone(), HashSet::new());
            let enabled = self.entries().into_iter().filter(|entry| entry.config.enabled);
            *offers = Arc::new(enabled.map(|entry| Offer::of(&entry, &mut taken, &limits)).collect());
        }
        offers.clone()
    }
}
