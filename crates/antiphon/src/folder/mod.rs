//! Agents with no code. Each is a folder with an `agent.toml`, and [`Config::agents`](crate::Config::agents) serves them.
//!
//! - A version is served only if it has no mistake. The last one that had none is stored, and so outlives a restart.
//! - An open question carries what its answer leads to, so no later version can strand it.
//! - A timer carries only its schedule's name and timing, so the current version decides what it does.
//! - Whatever a person typed reaches a template as a value, and is never read again as anything else.

mod desk;
mod flow;
mod format;
mod model;
mod read;
mod rules;
mod serving;
mod shape;
mod source;
mod template;
mod timers;
mod variables;
mod wake;

use std::fmt;
use std::path::{Path, PathBuf};

use antiphon_protocol::limits::Limits;
use antiphon_runtime::Agent;
use serde::Serialize;

pub use self::format::schema;
pub use self::read::{MANIFEST, NO_AGENTS, find};
pub(crate) use self::serving::Folders;

/// A mistake in an agent folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Mistake {
    /// Where it is.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// What is wrong, and how to put it right.
    pub message: String,
}

impl Mistake {
    fn new(file: impl Into<PathBuf>, line: usize, message: impl Into<String>) -> Self {
        Self { file: file.into(), line, message: message.into() }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file.display(), self.line, self.message)
    }
}

impl std::error::Error for Mistake {}

/// The agent in a folder as it is now, such as for a test, or all of its mistakes. Its MCP servers are not started.
pub fn load(folder: &Path, limits: &Limits) -> Result<Agent, Vec<Mistake>> {
    read::read(folder, limits).map(|version| wake::agent(version, None, None))
}

/// The mistake of a folder whose agent has the name of another.
pub fn name_clash(folder: &Path, name: &str) -> Mistake {
    let fix = "Rename the folder, or put `name = \"…\"` at the top of this file.";
    Mistake::new(folder.join(MANIFEST), 1, format!("Another agent is already called {name}. {fix}"))
}
