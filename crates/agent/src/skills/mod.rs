//! Skills: folders with a `SKILL.md`, which people invoke as commands and models load by name.
//!
//! - Each process reads the folders when it starts and whenever they change. A wake only looks into that library.
//! - The plugin offers the library's commands, and the runtime keeps conversations up to date with them.
//! - A loaded skill is pinned context, so it outlives compaction, restarts and its own folder.

mod catalog;
mod examples;
mod folder;
mod front_matter;
mod library;
mod loader;
mod skill;
mod tools;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

use antiphon_protocol::command::SlashCommand;
use antiphon_protocol::people::Role;
use antiphon_protocol::plugins::PluginStatus;
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{Error, Outcome, Parameter, Plugin, Runtime, Service, ServiceHost, Settings};
use async_trait::async_trait;
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::folder::{SkillFault, SkillFolder};
use self::library::{Library, Place, Root};
pub use self::loader::Skills;
use crate::WORKSPACE_PLUGIN;
use crate::workspace::{blocking, chosen_folder};

/// The id of the skills plugin, and the owner of skills' commands.
pub const SKILLS_PLUGIN: &str = "skills";

const ROLE: &str = "role";
const SHOWN_PROBLEMS: usize = 20;

/// Reads and watches the folders that hold skills. An agent uses them through [`Skills`].
#[derive(Clone)]
pub struct SkillsPlugin {
    data: PathBuf,
    home: Option<PathBuf>,
    library: Arc<RwLock<Arc<Library>>>,
}

impl SkillsPlugin {
    /// Skills from `.agents/skills` in the workspace and in `home`, and from `skills` in `data`.
    pub fn new(data: PathBuf, home: Option<PathBuf>) -> Self {
        Self { data: std::path::absolute(&data).unwrap_or(data), home, library: Arc::default() }
    }

    fn library(&self) -> Arc<Library> {
        self.library.read().clone()
    }

    /// In the order in which they win a name.
    fn roots(&self, workspace: &Settings) -> Vec<Root> {
        let workspace = chosen_folder(workspace, self.home.as_deref()).filter(|_| workspace.is_working());
        let bases =
            [(Place::Workspace, workspace), (Place::Home, self.home.clone()), (Place::Data, Some(self.data.clone()))];
        bases.into_iter().filter_map(|(place, base)| Some(Root { place, base: base? })).collect()
    }

    /// Reads the folders again, and says whether anything had changed.
    async fn scan(&self, runtime: &Runtime, roots: Vec<Root>) -> Outcome<bool> {
        let (before, runtime) = (self.library(), runtime.clone());
        let changed = blocking(move || Ok(Library::read(&roots, &before, &runtime))).await?;
        Ok(changed.map(|library| *self.library.write() = Arc::new(library)).is_some())
    }
}

/// The least role that may use the data folder's skills.
fn shared_with(settings: &Settings) -> Role {
    settings.get(ROLE).and_then(|role| Role::deserialize(role).ok()).unwrap_or(Role::Owner)
}

#[async_trait]
impl Plugin for SkillsPlugin {
    fn id(&self) -> &str {
        SKILLS_PLUGIN
    }

    fn name(&self) -> &str {
        "Skills"
    }

    fn description(&self) -> &str {
        "Folders with a SKILL.md. Each becomes a command, and the model can load one by itself."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn parameters(&self, _: &Map<String, Value>) -> Vec<Parameter> {
        let role =
            Field::new(ROLE, FieldType::Select).label("Who can use the data folder’s skills").default_value("owner");
        let role = role.option("owner", "Only me").option("admin", "Admins").option("member", "Members");
        vec![
            role.option("guest", "Everyone")
                .help("Those in your home folder and your workspace are only for you.")
                .into(),
        ]
    }

    fn status(&self, _: &Settings) -> Option<PluginStatus> {
        let library = self.library();
        let count = library.skills.values().filter(|skill| skill.place != Place::BuiltIn).count();
        let folders: Vec<String> = library.folders.iter().map(|folder| folder.display().to_string()).collect();
        let plural = if count == 1 { "" } else { "s" };
        let mut lines = vec![format!("{count} skill{plural} of your own. Watching {}", folders.join(", "))];
        lines.extend(library.problems.iter().chain(&library.clashes).take(SHOWN_PROBLEMS).cloned());
        let more = (library.problems.len() + library.clashes.len()).saturating_sub(SHOWN_PROBLEMS);
        lines.extend((more > 0).then(|| format!("The server's log has {more} more.")));
        let status = if library.problems.is_empty() { PluginStatus::ok } else { PluginStatus::error };
        Some(status(lines.join("\n")))
    }

    fn registered_commands(&self, settings: &Settings) -> Option<Vec<SlashCommand>> {
        let (library, shared_with) = (self.library(), shared_with(settings));
        let invocable = library.skills.values().filter(|skill| skill.user_invocable);
        Some(
            invocable
                .map(|it| it.command.clone().role(if it.is_shared() { shared_with } else { Role::Owner }))
                .collect(),
        )
    }

    /// Otherwise a conversation that is read just after a restart would lose its commands for a moment.
    async fn prepare(&self, runtime: &Runtime) -> Result<(), Error> {
        if runtime.stored_settings(SKILLS_PLUGIN).await?.is_working()
            && let Err(failure) =
                self.scan(runtime, self.roots(&runtime.stored_settings(WORKSPACE_PLUGIN).await?)).await
        {
            tracing::error!(error = %failure, "could not read the skills");
        }
        Ok(())
    }

    fn service(&self) -> Option<Arc<dyn Service>> {
        Some(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Service for SkillsPlugin {
    fn is_exclusive(&self) -> bool {
        false
    }

    async fn run(&self, host: ServiceHost) -> Outcome {
        let runtime = host.runtime();
        loop {
            let workspace = runtime.settings(WORKSPACE_PLUGIN);
            let roots = self.roots(&workspace);
            // Watching begins before reading, so that no change falls between the two.
            let watched = roots.clone();
            let watch = blocking(move || Ok(watch::Watch::start(&watched))).await?;
            if self.scan(runtime, roots).await? {
                host.refresh();
            }
            tokio::select! {
                () = watch.changed() => {}
                () = runtime.until_settings_change(WORKSPACE_PLUGIN, &workspace) => {}
            }
        }
    }
}
