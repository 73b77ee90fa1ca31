//! The folder that the owner works in: references to it, and tools on it.
//!
//! - It serves only the owner, in their own conversations.
//! - Nothing outside the folder is read, and nothing that git ignores.
//! - Nothing is read, and nothing runs, until the first `@`.

mod files;
mod git;
mod index;
mod names;
mod resolver;
mod review;
mod symbols;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_protocol::plugins::PluginStatus;
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{Fallback, Outcome, Parameter, Plugin, Resolver, Settings, Tool};
use serde_json::{Map, Value};

pub(crate) use self::files::{confine, excerpt, read_text};
pub(crate) use self::tools::{REVIEW_TOOL, WORKTREE_TOOL};

/// The id of the plugin that holds the workspace folder.
pub const WORKSPACE_PLUGIN: &str = "workspace";

const FOLDER: &str = "folder";

/// Lets the owner choose a folder whose files, symbols and branches `@` completes.
pub struct WorkspacePlugin {
    data: Arc<Path>,
    home: Option<PathBuf>,
}

impl WorkspacePlugin {
    /// Nothing in the data folder is ever read. `home` is what a leading `~` means.
    pub fn new(data: PathBuf, home: Option<PathBuf>) -> Self {
        Self { data: data.into(), home }
    }

    fn folders(&self, settings: &Settings) -> Option<files::Folders> {
        Some(files::Folders { root: self.folder(settings)?.into(), data: self.data.clone() })
    }

    fn folder(&self, settings: &Settings) -> Option<PathBuf> {
        chosen_folder(settings, self.home.as_deref())
    }

    fn fault(&self, settings: &Settings) -> Option<String> {
        match self.folder(settings)? {
            folder if !folder.is_absolute() => Some("Give the folder's whole path, such as ~/code/shop.".to_owned()),
            folder if !folder.is_dir() => Some(format!("There is no folder {} on the server.", folder.display())),
            _ => None,
        }
    }
}

/// The folder in the plugin's settings. File managers copy a path with quotes around it.
pub(crate) fn chosen_folder(settings: &Settings, home: Option<&Path>) -> Option<PathBuf> {
    let typed = Path::new(settings.text(FOLDER)?.trim().trim_matches(['"', '\'']));
    Some(typed.strip_prefix("~").ok().zip(home).map_or_else(|| typed.to_owned(), |(rest, home)| home.join(rest)))
}

impl Plugin for WorkspacePlugin {
    fn id(&self) -> &str {
        WORKSPACE_PLUGIN
    }

    fn name(&self) -> &str {
        "Workspace"
    }

    fn description(&self) -> &str {
        "A folder whose files, symbols and branches you can point to with @. Only you can, and never in a group."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn parameters(&self, _: &Map<String, Value>) -> Vec<Parameter> {
        let folder = Field::new(FOLDER, FieldType::Text).label("Folder").placeholder("~/code/shop").required();
        vec![
            folder
                .help("On the machine that runs Antiphon. Its .agents/skills are loaded, so choose one you trust.")
                .into(),
        ]
    }

    fn fallbacks(&self, _: &Map<String, Value>) -> Vec<Fallback> {
        Fallback::environment(FOLDER, "ANTIPHON_WORKSPACE").into_iter().collect()
    }

    fn check(&self, settings: &Settings) -> Vec<Problem> {
        let fault = self.fault(settings).filter(|_| settings.is_enabled());
        fault.map(|why| Problem::new(format!("/{FOLDER}"), why)).into_iter().collect()
    }

    fn status(&self, settings: &Settings) -> Option<PluginStatus> {
        let ready = PluginStatus::ok(format!("Type @ in a message to search {}.", self.folder(settings)?.display()));
        Some(self.fault(settings).map_or(ready, PluginStatus::error))
    }

    fn resolvers(&self, settings: &Settings) -> Vec<Arc<dyn Resolver>> {
        self.folders(settings).into_iter().map(|folder| Arc::new(resolver::Workspace::new(folder)) as _).collect()
    }

    fn tools(&self, settings: &Settings) -> Vec<Arc<dyn Tool>> {
        self.folders(settings).map(tools::all).unwrap_or_default()
    }
}

/// Runs work on files without holding up other tasks.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Outcome<T> + Send + 'static) -> Outcome<T> {
    tokio::task::spawn_blocking(work).await?
}
