//! Skills that belong to one agent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use antiphon_protocol::command::SlashCommand;

use super::catalog::Catalog;
use super::front_matter::Fault;
use super::library::{Library, Place, Root, skill_file};

/// The skills under one `skills` folder, as they were when it was read. See [`Skills::load_from`](super::Skills::load_from).
#[derive(Clone, Default)]
pub struct SkillFolder {
    pub(super) library: Arc<Library>,
}

/// Why a skill did not load.
#[derive(Clone, Debug)]
pub struct SkillFault {
    /// Its `SKILL.md`.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// What is wrong.
    pub why: String,
}

impl SkillFolder {
    /// The `SKILL.md` files in `base/skills`, which need not exist.
    pub fn files(base: &Path) -> Vec<PathBuf> {
        root(base).skill_folders().iter().filter_map(|folder| skill_file(folder)).collect()
    }

    /// The skills in `base/skills` that load, and why the others do not.
    pub fn read(base: &Path) -> (Self, Vec<SkillFault>) {
        let (mut library, mut faults) = (Library::default(), Vec::new());
        for file in Self::files(base) {
            match root(base).read(&file, &HashMap::new()) {
                Err(Fault { line, why }) => faults.push(SkillFault { file, line, why }),
                Ok(skill) if library.skills.contains_key(skill.name()) => {
                    let why = format!("Another skill is called {}. Give this one another `name`.", skill.name());
                    faults.push(SkillFault { file, line: 1, why });
                }
                Ok(skill) => drop(library.skills.insert(skill.name().to_owned(), skill)),
            }
        }
        library.catalog = Catalog::new(library.skills.values().filter(|it| it.model_invocable).cloned().collect());
        (Self { library: Arc::new(library) }, faults)
    }

    /// The commands of those that people can invoke. The agent declares them, with handlers that do nothing.
    pub fn commands(&self) -> impl Iterator<Item = &SlashCommand> {
        self.library.skills.values().filter(|skill| skill.user_invocable).map(|skill| &skill.command)
    }
}

fn root(base: &Path) -> Root {
    Root { place: Place::Data, base: base.to_owned() }
}
