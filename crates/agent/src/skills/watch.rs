//! Waits for the folders of skills to change, including those that do not exist yet.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Config, ErrorKind, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher};
use tokio::sync::Notify;

use super::library::{Root, is_skill_file};

/// Lets a copy or a save finish.
const SETTLE: Duration = Duration::from_millis(60);
/// How often the folders are read where the system refuses to watch them.
const POLL: Duration = Duration::from_millis(700);

/// Reports one change. Folders come and go, so each change is followed by a new watch.
pub(super) struct Watch {
    changed: Arc<Notify>,
    watchers: Option<Vec<RecommendedWatcher>>,
}

impl Watch {
    pub(super) fn start(roots: &[Root]) -> Self {
        let changed = Arc::new(Notify::new());
        let watchers = watch(roots, &changed).inspect_err(|error| tracing::debug!(%error, "skills are polled")).ok();
        Self { changed, watchers }
    }

    pub(super) async fn changed(&self) {
        if self.watchers.is_some() {
            self.changed.notified().await;
        }
        tokio::time::sleep(if self.watchers.is_some() { SETTLE } else { POLL }).await;
    }
}

fn watch(roots: &[Root], changed: &Arc<Notify>) -> notify::Result<Vec<RecommendedWatcher>> {
    let folders: Vec<PathBuf> = roots.iter().map(Root::folder).collect();
    // The data folder is among the parents, and is written to at every commit. So only names are watched there.
    let names = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
    let wanted = folders.clone();
    let mut outer = watcher(names, changed, move |path| {
        wanted.iter().any(|folder| folder.starts_with(path) || path.parent() == Some(folder))
    })?;
    // From the outside in, so that a folder which is missing now is noticed by the watch on its parent.
    for (root, folder) in roots.iter().zip(&folders) {
        let mut chain: Vec<&Path> = folder.ancestors().take_while(|it| it.starts_with(&root.base)).collect();
        chain.reverse();
        add(&mut outer, chain)?;
    }
    let skills: Vec<PathBuf> = roots.iter().flat_map(Root::skill_folders).collect();
    if skills.is_empty() {
        return Ok(vec![outer]);
    }
    // A skill's file can be a symlink, whose target is what gets edited.
    let linked = skills.iter().map(|folder| folder.join("SKILL.md")).filter(|file| file.is_symlink());
    let targets: Vec<PathBuf> = linked.filter_map(|file| file.canonicalize().ok()).collect();
    let edited = targets.clone();
    let mut inner =
        watcher(EventKindMask::CORE, changed, move |path| is_skill_file(path) || edited.iter().any(|it| it == path))?;
    add(&mut inner, skills.iter().map(PathBuf::as_path).chain(targets.iter().filter_map(|file| file.parent())))?;
    Ok(vec![outer, inner])
}

fn watcher(
    kinds: EventKindMask,
    changed: &Arc<Notify>,
    matters: impl Fn(&Path) -> bool + Send + 'static,
) -> notify::Result<RecommendedWatcher> {
    let changed = changed.clone();
    let hear = move |event: notify::Result<Event>| {
        if event.ok().is_none_or(|event| event.need_rescan() || event.paths.iter().any(|path| matters(path))) {
            changed.notify_one();
        }
    };
    RecommendedWatcher::new(hear, Config::default().with_event_kinds(kinds))
}

/// Watches the folders that exist, in one batch because macOS starts its stream again for each call.
fn add<'a>(watcher: &mut RecommendedWatcher, folders: impl IntoIterator<Item = &'a Path>) -> notify::Result<()> {
    let mut left: Vec<PathOp> = folders.into_iter().map(PathOp::watch_non_recursive).collect();
    while let Err(stopped) = watcher.update_paths(left) {
        if !matches!(stopped.source.kind, ErrorKind::PathNotFound) {
            return Err(stopped.source);
        }
        left = stopped.remaining;
    }
    Ok(())
}
