//! The names in a workspace. They are read at the first `@`, refreshed only while it is used, and then dropped.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use antiphon_runtime::Outcome;
use ignore::WalkState;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::names::Names;
use super::symbols::{self, Symbol};
use super::{blocking, files, git};

/// A workspace of up to this many files is read again for every query, so its answers are never stale.
const SMALL: usize = 1000;
/// A larger one is read again in the background, after this long or ten times what reading took.
const FRESH_FOR: Duration = Duration::from_secs(2);
const KEPT_FOR: Duration = Duration::from_secs(30 * 60);

const MAX_FILES: usize = 500_000;
const MAX_SYMBOLS: usize = 500_000;
const MAX_SOURCE_BYTES: u64 = 512 << 10;

/// Things of one kind, in the order of their names.
pub(super) struct Listed<T> {
    pub(super) items: Vec<T>,
    pub(super) names: Names,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { items: Vec::new(), names: Names::default() }
    }
}

impl<T> Listed<T> {
    fn new(items: Vec<T>, name: impl Fn(&T) -> &str) -> Arc<Self> {
        Arc::new(Self { names: items.iter().map(name).collect(), items })
    }
}

/// A source file's symbols, and the size and time that it had.
struct Scanned {
    stamp: (u64, Option<SystemTime>),
    symbols: Vec<Arc<Symbol>>,
}

#[derive(Clone, Default)]
pub(super) struct Snapshot {
    pub(super) branches: Arc<Listed<String>>,
    pub(super) files: Arc<Listed<Arc<str>>>,
    /// Each with its file.
    pub(super) symbols: Arc<Listed<(Arc<Symbol>, Arc<str>)>>,
    /// When the reading of the files began.
    as_of: Option<Instant>,
}

/// A workspace's names, kept by a task that ends when they have long been unused.
pub(super) struct Index {
    root: Arc<Path>,
    keeper: Mutex<Option<Keeper>>,
}

struct Keeper {
    asked: watch::Sender<()>,
    snapshot: watch::Receiver<Snapshot>,
}

impl Index {
    pub(super) fn new(root: Arc<Path>) -> Self {
        Self { root, keeper: Mutex::default() }
    }

    /// The first call waits for the files. A large workspace's symbols follow.
    pub(super) async fn snapshot(&self) -> Outcome<Snapshot> {
        let now = Instant::now();
        let mut snapshot = {
            let mut keeper = self.keeper.lock();
            let keeper = match &mut *keeper {
                Some(keeper) if keeper.asked.send(()).is_ok() => keeper,
                none => {
                    let ((asked, asks), (publish, snapshot)) =
                        (watch::channel(()), watch::channel(Snapshot::default()));
                    tokio::spawn(keep(self.root.clone(), asks, publish));
                    none.insert(Keeper { asked, snapshot })
                }
            };
            keeper.snapshot.clone()
        };
        Ok(snapshot.wait_for(|it| it.files.items.len() > SMALL || it.as_of >= Some(now)).await?.clone())
    }
}

async fn keep(root: Arc<Path>, mut asks: watch::Receiver<()>, publish: watch::Sender<Snapshot>) -> Outcome {
    let mut scanned = HashMap::new();
    loop {
        let (began, folder) = (Instant::now(), root.clone());
        let (files, branches) = tokio::join!(blocking(move || Ok(list_files(&folder))), git::branches(&root));
        let (files, branches) = (files?, Listed::new(branches.unwrap_or_default(), String::as_str));
        let is_small = files.items.len() <= SMALL;
        let mut next = Snapshot { files: files.clone(), branches, as_of: Some(began), ..publish.borrow().clone() };
        if !is_small {
            publish.send_replace(next.clone());
        }
        let folder = root.clone();
        (scanned, next.symbols) = blocking(move || Ok(list_symbols(&folder, &files.items, scanned))).await?;
        publish.send_replace(next);

        let stale_at = Instant::now() + FRESH_FOR.max(began.elapsed() * 10);
        loop {
            tokio::time::timeout(KEPT_FOR, asks.changed()).await??;
            if is_small || Instant::now() >= stale_at {
                break;
            }
        }
    }
}

fn list_files(root: &Path) -> Arc<Listed<Arc<str>>> {
    let Ok(root) = &root.canonicalize() else { return Arc::default() };
    let found = Mutex::new(Vec::<Arc<str>>::new());
    files::walk(root, |_| true).build_parallel().run(|| {
        Box::new(|entry| {
            let file = entry.as_ref().ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
            let path = file.and_then(|file| file.path().strip_prefix(root).ok()?.to_str());
            let path = path.map(|path| path.replace(std::path::MAIN_SEPARATOR, "/").into());
            let mut found = found.lock();
            found.extend(path);
            if found.len() < MAX_FILES { WalkState::Continue } else { WalkState::Quit }
        })
    });
    let mut found = found.into_inner();
    found.sort_unstable();
    Listed::new(found, |path| path)
}

type Scans = HashMap<Arc<str>, Scanned>;
type Symbols = Arc<Listed<(Arc<Symbol>, Arc<str>)>>;

/// Reads only the files that have changed since `before`.
fn list_symbols(root: &Path, paths: &[Arc<str>], mut before: Scans) -> (Scans, Symbols) {
    let (mut scans, mut all) = (Scans::new(), Vec::new());
    for path in paths.iter().filter(|path| symbols::is_source(path)) {
        let file = root.join(&**path);
        let about = file.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES);
        let Some(stamp) = about.map(|about| (about.len(), about.modified().ok())) else { continue };
        let scan = before.remove(path).filter(|scan| scan.stamp == stamp).unwrap_or_else(|| {
            let found = symbols::find(&files::read_text(&file).unwrap_or_default());
            Scanned { stamp, symbols: found.into_iter().map(Arc::new).collect() }
        });
        all.extend(scan.symbols.iter().map(|symbol| (symbol.clone(), path.clone())));
        scans.insert(path.clone(), scan);
        if all.len() >= MAX_SYMBOLS {
            break;
        }
    }
    (scans, Listed::new(all, |(symbol, _)| &symbol.name))
}
