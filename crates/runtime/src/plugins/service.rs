//! Plugins' background work: started, stopped and restarted as their settings change.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::plugins::PluginStatus;
use antiphon_store::Write;
use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::Settings;
use super::registry::State;
use crate::records::Space;
use crate::{Error, Outcome, Runtime};

/// What each service last reported. It is stored, because the card may be served by another process.
pub(super) const STATUSES: Space<PluginStatus> = Space::new("plugin_statuses");

const RENEW_EVERY: Duration = Duration::from_secs(2);
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// What a plugin runs in the background while it works.
#[async_trait]
pub trait Service: Send + Sync + 'static {
    /// Whether only one process of the installation may run it, as with a bot's poller. Otherwise each does.
    fn is_exclusive(&self) -> bool {
        true
    }

    /// Does the work. The future is dropped when the settings change or the lease is lost, so it should own its tasks.
    ///
    /// An error or a panic is shown on the card, and the service starts again after a pause that grows to a minute.
    /// After `Ok` it stays stopped until the settings change.
    async fn run(&self, host: ServiceHost) -> Outcome;
}

/// What a running service is given.
#[derive(Clone)]
pub struct ServiceHost {
    runtime: Runtime,
    plugin: String,
    settings: Arc<Settings>,
}

impl ServiceHost {
    /// The runtime.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The settings that it was started with. It is restarted when they change.
    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// Says that the plugin's commands, tools, context sources or slot widgets have changed.
    pub fn refresh(&self) {
        self.runtime.refresh_plugin(&self.plugin);
    }

    /// Sets the status line of the plugin's card, in every open tab. The plugin's secrets are masked in it.
    pub async fn report(&self, status: PluginStatus) {
        self.set_status(Some(PluginStatus { message: self.settings.mask(&status.message), ..status })).await;
    }

    async fn set_status(&self, status: Option<PluginStatus>) {
        let write = async {
            if STATUSES.get(self.runtime.store(), &self.plugin).await?.map(|stored| stored.value) == status {
                return Ok::<_, Error>(());
            }
            let write = match &status {
                Some(status) => Write::PutRecord(STATUSES.put(&self.plugin, status)?),
                None => STATUSES.delete(&self.plugin),
            };
            self.runtime.commit_records(Vec::new(), vec![write]).await
        };
        if let Err(error) = write.await {
            tracing::warn!(%error, "could not store the status of the plugin {}", self.plugin);
        }
    }

    /// Returns once whether this process holds the service's lease is `wanted`.
    async fn until_held_is(&self, wanted: bool) {
        while self.runtime.store().hold(&format!("service:{}", self.plugin)).await.unwrap_or(false) != wanted {
            sleep(RENEW_EVERY).await;
        }
    }

    async fn run_leased(self, service: Arc<dyn Service>) {
        if !service.is_exclusive() {
            return self.keep_running(&*service).await;
        }
        loop {
            self.until_held_is(true).await;
            tokio::select! {
                () = self.keep_running(&*service) => return,
                () = self.until_held_is(false) => {}
            }
        }
    }

    async fn keep_running(&self, service: &dyn Service) {
        self.set_status(None).await;
        let mut backoff = FIRST_BACKOFF;
        loop {
            let started = Instant::now();
            let reason = match AssertUnwindSafe(service.run(self.clone())).catch_unwind().await {
                Ok(Ok(())) => return,
                Ok(Err(failure)) => self.settings.mask(&failure.to_string()),
                Err(_) => "The plugin hit a bug. The server's log has the details.".to_owned(),
            };
            tracing::warn!(plugin = self.plugin, error = reason, "a service failed");
            let failure = PluginStatus::error(reason);
            self.set_status(Some(failure)).await;
            if started.elapsed() > LONGEST_BACKOFF {
                backoff = FIRST_BACKOFF;
            }
            sleep(backoff).await;
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
            self.set_status(None).await;
        }
    }
}

/// The services that this process has started, by plugin.
#[derive(Default)]
pub(crate) struct Services {
    running: HashMap<String, (Arc<Settings>, JoinHandle<()>)>,
    stopped: bool,
}

impl Services {
    /// Brings them in line with the settings. An old run has ended before its successor starts.
    pub(super) async fn follow(&mut self, runtime: &Runtime, states: &[Arc<State>]) {
        for state in states {
            let Some(service) = &state.entry.service else { continue };
            let (plugin, settings) = (state.id().to_owned(), state.settings.clone());
            let wanted = settings.is_working() && !self.stopped;
            if wanted && self.running.get(&plugin).is_some_and(|(current, _)| Arc::ptr_eq(current, &settings)) {
                continue;
            }
            if let Some((_, task)) = self.running.get_mut(&plugin) {
                task.abort();
                // It only says whether the task had ended by itself.
                let _ = task.await;
                self.running.remove(&plugin);
            }
            if wanted {
                let host = ServiceHost { runtime: runtime.clone(), plugin: plugin.clone(), settings: settings.clone() };
                self.running.insert(plugin, (settings, runtime.0.tasks.spawn(host.run_leased(service.clone()))));
            }
        }
    }
}

impl Runtime {
    /// Stops this process's services for good. A running service keeps the runtime, and so the store, open.
    pub async fn stop_services(&self) {
        let mut services = self.0.plugins.services.lock().await;
        services.stopped = true;
        services.follow(self, &self.0.plugins.snapshot().states).await;
    }
}
