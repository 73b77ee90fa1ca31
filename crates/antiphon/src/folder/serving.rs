//! Serves the agent folders in one place, and follows their changes.
//!
//! The files are polled. That takes a few `stat` calls, and works alike through atomic saves, symlinks that are swapped,
//! and the mounts of containers and networks, where no event comes.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use antiphon_agent::mcp::McpServers;
use antiphon_protocol::plugins::{PluginStatus, StatusLevel};
use antiphon_runtime::{Error, Outcome, Plugin, Runtime, Service, ServiceHost, Settings};
use async_trait::async_trait;
use tokio::sync::Mutex;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;

use super::read::{self, Stamp, Texts, Version};
use super::{Mistake, name_clash, timers, wake};

const PLUGIN: &str = "agents";
const POLL: Duration = Duration::from_millis(400);
/// A change is read once the files have stood still for this long, so that a save or a copy can finish.
const SETTLE: Duration = Duration::from_millis(100);
const SHOWN_MISTAKES: usize = 5;

/// Each folder's stamp, or why the place cannot be listed.
type Survey = Result<BTreeMap<PathBuf, Stamp>, String>;

/// The plugin that serves agent folders. Its card shows the owner what is wrong with them.
#[derive(Clone)]
pub(crate) struct Folders(Arc<Shared>);

struct Shared {
    place: PathBuf,
    state: Mutex<State>,
    status: parking_lot::Mutex<Option<PluginStatus>>,
}

#[derive(Default)]
struct State {
    /// What was last acted on.
    survey: Option<Survey>,
    folders: BTreeMap<PathBuf, Folder>,
    /// The MCP servers of each agent that is served.
    servers: BTreeMap<String, McpServers>,
}

#[derive(Default)]
struct Folder {
    /// What `version` and `mistakes` were read from. It is empty until all that follows from them is done.
    stamp: Stamp,
    version: Option<Arc<Version>>,
    mistakes: Vec<Mistake>,
}

impl Folders {
    pub(crate) fn new(place: &Path) -> std::io::Result<Self> {
        if read::find(place)?.is_empty() {
            tracing::warn!("{} is watched for agents. {}", place.display(), read::NO_AGENTS);
        }
        Ok(Self(Arc::new(Shared { place: place.to_owned(), state: Mutex::default(), status: Default::default() })))
    }

    /// Serves what is there now. A broken folder is no error.
    pub(crate) async fn start(self, runtime: Runtime) -> Result<(), Error> {
        let mut state = self.0.state.lock().await;
        let survey = self.survey(&state).await;
        state.follow(&runtime, survey).await;
        self.report(&runtime, &state);
        Ok(())
    }

    async fn survey(&self, state: &State) -> Survey {
        let (place, known) = (self.0.place.clone(), state.folders.keys().cloned().collect::<Vec<_>>());
        let stamped = |folder: PathBuf| (folder.clone(), read::stamp(&folder));
        // A folder that has lost its manifest, as it may in the middle of a save, is broken and not gone.
        let known = known.into_iter().filter(|folder| folder.is_dir());
        let survey =
            spawn_blocking(move || read::find(&place).map(|all| all.into_iter().chain(known).map(stamped).collect()));
        let survey = survey.await.unwrap_or_else(|error| Err(error.into()));
        survey.map_err(|error| format!("{} cannot be read, so nothing is reloaded: {error}", self.0.place.display()))
    }

    fn report(&self, runtime: &Runtime, state: &State) {
        let mut lines: Vec<String> = state.survey.iter().filter_map(|it| it.as_ref().err()).cloned().collect();
        lines.extend(state.folders.iter().filter_map(|(path, folder)| folder.warning(path)));
        for (agent, servers) in &state.servers {
            for server in servers.describe() {
                let failure = server.status.filter(|it| it.level == StatusLevel::Error || server.needs_sign_in);
                lines.extend(failure.map(|it| format!("The MCP server {} of {agent}: {}", server.name, it.message)));
            }
        }
        let names: Vec<&str> = state.servers.keys().map(String::as_str).collect();
        let names = if names.is_empty() { "no agent".to_owned() } else { names.join(", ") };
        let level = if lines.is_empty() { PluginStatus::ok } else { PluginStatus::error };
        lines.push(format!("Serving {names} from {}", self.0.place.display()));
        let status = Some(level(lines.join("\n")));
        if std::mem::replace(&mut *self.0.status.lock(), status.clone()) != status {
            runtime.refresh_plugin(PLUGIN);
        }
    }
}

impl Folder {
    fn warning(&self, path: &Path) -> Option<String> {
        let fate = if self.version.is_some() { "its last good version is served" } else { "it is not served" };
        let mut lines = vec![format!("{} has a mistake, so {fate}.", path.display())];
        lines.extend(self.mistakes.iter().take(SHOWN_MISTAKES).map(Mistake::to_string));
        lines.extend((self.mistakes.len() > SHOWN_MISTAKES).then(|| "`antiphon check` lists the rest.".to_owned()));
        (!self.mistakes.is_empty()).then(|| lines.join("\n"))
    }
}

/// Where a folder's last good version is stored.
fn record_key(folder: &Path) -> String {
    format!("{PLUGIN}/{}", read::folder_name(folder))
}

async fn store(runtime: &Runtime, folder: &Path, texts: &Texts) -> Result<(), Error> {
    let (owner, key) = (runtime.owner().await?, record_key(folder));
    let change = |stored: &mut Texts, _: &mut _| {
        stored.clone_from(texts);
        Ok(())
    };
    runtime.change_plugin_data(&owner, &key, change).await
}

impl State {
    async fn follow(&mut self, runtime: &Runtime, survey: Survey) {
        let mut stamps = match survey {
            Ok(stamps) => stamps,
            Err(why) => {
                tracing::warn!("{why}");
                self.survey = Some(Err(why));
                return;
            }
        };
        // These go first, so that a renamed folder can keep its agent's name.
        for (path, _) in self.folders.extract_if(.., |path, _| !stamps.contains_key(path)).collect::<Vec<_>>() {
            if let Err(error) = store(runtime, &path, &Texts::default()).await {
                tracing::warn!("could not erase the stored version of {}: {error}", path.display());
            }
        }
        for (path, stamp) in &mut stamps {
            // A name that was taken may be free now.
            if self.folders.get(path).is_none_or(|known| known.stamp != *stamp || !known.mistakes.is_empty())
                && let Err(error) = self.load(runtime, path, stamp).await
            {
                tracing::warn!("could not finish loading {}, and will try again: {error}", path.display());
                stamp.clear();
            }
        }
        let served: HashSet<&str> = self.folders.values().filter_map(|it| Some(&*it.version.as_ref()?.name)).collect();
        for (name, _) in self.servers.extract_if(.., |name, _| !served.contains(name.as_str())) {
            // With no agent in it, there is nothing to refuse.
            let _ = runtime.set_agents(&source(&name), Vec::new());
            tracing::info!("the agent {name} is no longer served");
        }
        self.survey = Some(Ok(stamps));
    }

    async fn load(&mut self, runtime: &Runtime, path: &Path, stamp: &Stamp) -> Result<(), Error> {
        let stored: Texts = runtime.plugin_data(&record_key(path)).await?;
        let (folder, limits) = (path.to_owned(), runtime.limits().clone());
        let read = spawn_blocking(move || read::read(&folder, &limits)).await;
        let read = read.unwrap_or_else(|error| Err(vec![Mistake::new(path, 1, error.to_string())]));
        let read = read.and_then(|version| match self.is_taken(runtime, path, &version.name) {
            true => Err(vec![name_clash(path, &version.name)]),
            false => Ok(Arc::new(version)),
        });
        let before = self.folders.get(path);
        let last_good = || {
            let restored = || read::restore(path, stored.clone(), runtime.limits()).map(Arc::new);
            let version = before.and_then(|it| it.version.clone()).or_else(restored);
            version.filter(|it| !self.is_taken(runtime, path, &it.name))
        };
        let (version, mistakes) = read.map_or_else(|found| (last_good(), found), |version| (Some(version), Vec::new()));
        let mut folder = Folder { stamp: Stamp::new(), version, mistakes };
        if let Some(version) = folder.version.clone()
            && let Err(refusal) = self.serve(runtime, &version, folder.warning(path)).await
        {
            folder.mistakes.push(Mistake::new(path.join(read::MANIFEST), 1, refusal.to_string()));
            folder.version = self.folders.get(path).and_then(|before| before.version.clone());
        }
        let is_news = self.folders.get(path).is_none_or(|before| before.mistakes != folder.mistakes);
        match (folder.warning(path), &folder.version) {
            (Some(warning), _) if is_news => tracing::warn!("{warning}"),
            (None, Some(version)) => tracing::info!("serving the agent {} from {}", version.name, path.display()),
            _ => {}
        }
        let folder = self.folders.entry(path.to_owned()).insert_entry(folder).into_mut();
        if let Some(version) = &folder.version {
            // It is stored last, so that a crash before then has the timers revised again.
            if version.texts != stored {
                timers::revise(runtime, version).await?;
                store(runtime, path, &version.texts).await?;
            }
            timers::set_standing(runtime, version).await?;
        }
        folder.stamp.clone_from(stamp);
        Ok(())
    }

    /// Whether another folder's agent has this name, or one that is not from a folder.
    fn is_taken(&self, runtime: &Runtime, path: &Path, name: &str) -> bool {
        let mut others =
            self.folders.iter().filter(|(other, _)| *other != path).filter_map(|(_, it)| it.version.as_ref());
        others.any(|it| it.name == name) || runtime.has_agent(name) && !self.servers.contains_key(name)
    }

    async fn serve(&mut self, runtime: &Runtime, version: &Arc<Version>, warning: Option<String>) -> Result<(), Error> {
        let name = &version.name;
        let servers = self.servers.get(name).cloned().unwrap_or_else(|| McpServers::new(name));
        runtime.set_agents(&source(name), vec![wake::agent(version.clone(), Some(servers.clone()), warning)])?;
        self.servers.insert(name.clone(), servers.clone());
        servers.set(runtime, version.servers.clone()).await;
        Ok(())
    }
}

fn source(agent: &str) -> String {
    format!("folder:{agent}")
}

#[async_trait]
impl Plugin for Folders {
    fn id(&self) -> &str {
        PLUGIN
    }

    fn name(&self) -> &str {
        "Agent folders"
    }

    fn description(&self) -> &str {
        "Reloads your agents when their files change, and runs their MCP servers."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn status(&self, _: &Settings) -> Option<PluginStatus> {
        self.0.status.lock().clone()
    }

    fn service(&self) -> Option<Arc<dyn Service>> {
        Some(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Service for Folders {
    /// Any process may run a wake, so each reads the folders itself.
    fn is_exclusive(&self) -> bool {
        false
    }

    async fn run(&self, host: ServiceHost) -> Outcome {
        // The service owns these tasks, so that stopping it ends the servers' processes.
        let (runtime, mut running) = (host.runtime(), BTreeMap::<String, JoinSet<()>>::new());
        loop {
            let mut state = self.0.state.lock().await;
            let survey = self.survey(&state).await;
            if state.survey.as_ref().is_some_and(|known| *known != survey) {
                sleep(SETTLE).await;
                if self.survey(&state).await == survey {
                    state.follow(runtime, survey).await;
                }
            }
            running.retain(|name, _| state.servers.contains_key(name));
            for (name, servers) in &state.servers {
                running.entry(name.clone()).or_insert_with(|| {
                    let (servers, runtime) = (servers.clone(), runtime.clone());
                    JoinSet::from_iter([async move { servers.run(&runtime).await }])
                });
            }
            self.report(runtime, &state);
            // Until the first reading, there is nothing to poll.
            let pause = if state.survey.is_some() { POLL } else { SETTLE };
            drop(state);
            sleep(pause).await;
        }
    }
}
