//! Every skill that the folders hold at one moment.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use antiphon_runtime::Runtime;

use super::catalog::Catalog;
use super::front_matter::Fault;
use super::skill::Skill;
use super::{SKILLS_PLUGIN, examples};

const FILE_NAME: &str = "SKILL.md";
const MAX_FILE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Workspace,
    Home,
    Data,
    BuiltIn,
}

/// A folder of skills, which need not exist.
#[derive(Clone)]
pub(super) struct Root {
    pub(super) place: Place,
    /// The workspace, home or data folder that holds it.
    pub(super) base: PathBuf,
}

impl Root {
    pub(super) fn folder(&self) -> PathBuf {
        if self.place == Place::Data { self.base.join("skills") } else { self.base.join(".agents").join("skills") }
    }

    pub(super) fn skill_folders(&self) -> Vec<PathBuf> {
        let mut folders = subfolders(&self.folder());
        // People group skills, and an archive unpacks into a folder of its own.
        let groups = folders.iter().filter(|folder| skill_file(folder).is_none());
        let grouped: Vec<PathBuf> = groups.flat_map(|group| subfolders(group)).collect();
        folders.extend(grouped);
        folders.sort();
        folders
    }

    pub(super) fn read(&self, file: &Path, known: &HashMap<&Path, &Arc<Skill>>) -> Result<Arc<Skill>, Fault> {
        let unread = |error: std::io::Error| Fault::at(1, format!("It cannot be read: {error}."));
        let is_inside = |path: &Path| {
            path.canonicalize().is_ok_and(|real| self.base.canonicalize().is_ok_and(|base| real.starts_with(base)))
        };
        // A workspace may be somebody else's repository, whose symlinks could lead anywhere.
        if self.place == Place::Workspace && !file.ancestors().take(2).all(is_inside) {
            return Err(Fault::at(1, "It is a symlink that leads out of the workspace."));
        } else if file.metadata().map_err(unread)?.len() > MAX_FILE_BYTES {
            return Err(Fault::at(1, format!("It is larger than {} KiB.", MAX_FILE_BYTES >> 10)));
        }
        let bytes = std::fs::read(file).map_err(unread)?;
        match known.get(file).filter(|skill| skill.place == self.place && skill.bytes == bytes) {
            Some(&skill) => Ok(skill.clone()),
            None => Skill::parse(bytes, file, self.place).map(Arc::new),
        }
    }
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    visible.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}

pub(super) fn is_skill_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE_NAME))
}

pub(super) fn skill_file(folder: &Path) -> Option<PathBuf> {
    let in_any_case = || std::fs::read_dir(folder).ok()?.flatten().map(|it| it.path()).find(|it| is_skill_file(it));
    Some(folder.join(FILE_NAME)).filter(|file| file.exists()).or_else(in_any_case).filter(|file| file.is_file())
}

#[derive(Default)]
pub(super) struct Library {
    /// By the name of their command.
    pub(super) skills: BTreeMap<String, Arc<Skill>>,
    pub(super) folders: Vec<PathBuf>,
    /// The skills that did not load, each with its line.
    pub(super) problems: Vec<String>,
    /// The names that more than one thing has.
    pub(super) clashes: Vec<String>,
    pub(super) catalog: Catalog,
    /// For everyone but the owner.
    pub(super) shared_catalog: Catalog,
}

impl Library {
    /// What the folders hold, unless that is what `before` has.
    pub(super) fn read(roots: &[Root], before: &Self, runtime: &Runtime) -> Option<Self> {
        let known = before.skills.values().map(|skill| (&*skill.file, skill)).collect();
        let mut library = Self { folders: roots.iter().map(Root::folder).collect(), ..Self::default() };
        // The workspace can be the home folder.
        let mut seen = HashSet::new();
        for root in roots.iter().filter(|root| seen.insert(root.folder())) {
            for file in root.skill_folders().iter().filter_map(|folder| skill_file(folder)) {
                match root.read(&file, &known) {
                    Ok(skill) => library.add(skill, runtime),
                    Err(Fault { line, why }) => library.problems.push(format!("{}:{line}: {why}", file.display())),
                }
            }
        }
        for skill in examples::skills() {
            library.skills.entry(skill.name().to_owned()).or_insert_with(|| skill.clone());
        }
        let is_same = (&library.folders, &library.problems, &library.clashes)
            == (&before.folders, &before.problems, &before.clashes)
            && library.skills.values().map(Arc::as_ptr).eq(before.skills.values().map(Arc::as_ptr));
        if is_same {
            return None;
        }
        let told: HashSet<&String> = before.problems.iter().chain(&before.clashes).collect();
        for news in library.problems.iter().chain(&library.clashes).filter(|line| !told.contains(line)) {
            tracing::warn!("{news}");
        }
        let for_models = || library.skills.values().filter(|skill| skill.model_invocable).cloned();
        let shared_catalog = Catalog::new(for_models().filter(|skill| skill.is_shared()).collect());
        Some(Self { catalog: Catalog::new(for_models().collect()), shared_catalog, ..library })
    }

    fn add(&mut self, skill: Arc<Skill>, runtime: &Runtime) {
        // The other half is left for an entity's other commands.
        let (name, file, limit) = (skill.name(), skill.file.display(), runtime.limits().commands / 2);
        let hidden = runtime.hidden_command(SKILLS_PLUGIN, name).filter(|_| skill.user_invocable);
        if let Some(winner) = self.skills.get(name) {
            self.clashes.push(format!("{file} is hidden by {}, which is also /{name}.", winner.file.display()));
        } else if self.skills.len() >= limit {
            self.problems.push(format!("{file}:1: There are {limit} skills already (half of limits.commands)."));
        } else if let Err(problem) = skill.command.clone().checked(runtime.limits()) {
            self.problems.push(format!("{file}:1: {}", problem.message));
        } else if hidden.as_ref().is_some_and(|command| command.private) {
            // What is typed to such a command, a key for one, is not meant for a model.
            self.problems.push(format!("{file}:1: The built-in /{name} cannot be replaced. Rename the skill."));
        } else {
            if hidden.is_some() {
                self.clashes.push(format!("{file} hides the built-in /{name}."));
            }
            self.skills.insert(name.to_owned(), skill);
        }
    }
}
