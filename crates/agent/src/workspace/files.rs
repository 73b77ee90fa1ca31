//! Which files of a folder may be read, and reading them.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use antiphon_runtime::Outcome;
use ignore::{DirEntry, WalkBuilder};

/// A file is read this far and no further.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// The workspace, and the data folder, whose keys must stay out of reach if the workspace holds it.
#[derive(Clone)]
pub(super) struct Folders {
    pub(super) root: Arc<Path>,
    pub(super) data: Arc<Path>,
}

/// What git would not ignore under `root`, of the entries that `wanted` takes. It follows no symlink.
pub(super) fn walk(root: &Path, wanted: impl Fn(&DirEntry) -> bool + Send + Sync + 'static) -> WalkBuilder {
    // In a repository the rules above the folder count, as far as its root. Outside one, only the folder's own do.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).ignore(false).current_dir(root).require_git(in_repository).parents(in_repository);
    walk.filter_entry(move |entry| entry.file_name() != ".git" && wanted(entry));
    walk
}

/// Whether a path is relative and has no `..`.
pub(super) fn is_inward(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// The real place of a file that `path` names inside `root`.
pub(crate) fn confine(root: &Path, path: &str) -> Outcome<PathBuf> {
    let outside = || "It is outside the folder.".into();
    if !is_inward(path) {
        return Err(outside());
    }
    let root = root.canonicalize().map_err(|error| format!("The folder cannot be read: {error}."))?;
    match root.join(path).canonicalize() {
        Err(_) => Err("There is no such file.".into()),
        Ok(real) if !real.starts_with(&root) => Err(outside()),
        Ok(real) if !real.is_file() => Err("It is not a plain file.".into()),
        Ok(real) => Ok(real),
    }
}

/// The text of a workspace file. The walk that lists files also decides here, so the two cannot disagree.
pub(super) fn read(Folders { root, data }: &Folders, path: &str) -> Outcome<String> {
    let real = confine(root, path)?;
    // A workspace within the data folder holds none of Antiphon's own files.
    if data
        .canonicalize()
        .is_ok_and(|data| real.starts_with(&data) && root.canonicalize().is_ok_and(|root| data.starts_with(root)))
    {
        return Err("It is in Antiphon's data folder, so it is not read.".into());
    }
    let target = real.clone();
    let on_the_way = walk(&root.canonicalize()?, move |entry| target.starts_with(entry.path()));
    if !on_the_way.build().flatten().any(|entry| entry.path() == real) {
        return Err("Git ignores it, so it is not read.".into());
    }
    read_text(&real)
}

/// [`read`], for a file that nobody pointed to. Hidden files are where credentials are kept.
pub(super) fn read_unasked(folders: &Folders, path: &str) -> Outcome<String> {
    let real = confine(&folders.root, path)?;
    let mut names = real.strip_prefix(folders.root.canonicalize()?)?.iter();
    if names.any(|name| name.as_encoded_bytes().starts_with(b".") && name != ".github") {
        return Err("A hidden file is read only when the user points to it with @.".into());
    }
    read(folders, path)
}

/// A file as text, in UTF-8 or whatever its byte order mark says.
pub(crate) fn read_text(path: &Path) -> Outcome<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("It cannot be read: {error}."))? as u64 > MAX_FILE_BYTES {
        return Err(format!("It is larger than {} MiB.", MAX_FILE_BYTES >> 20).into());
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') { Err("It is not a text file.".into()) } else { Ok(text.into_owned()) }
}

/// The lines from `first`, counted from 1, as far as fits in `bytes`, and where the rest begins.
pub(crate) fn excerpt(text: &str, first: usize, bytes: usize) -> String {
    let skipped: usize = text.split_inclusive('\n').take(first.saturating_sub(1)).map(str::len).sum();
    let rest = &text[skipped..];
    if rest.len() <= bytes {
        return rest.to_owned();
    }
    let fitting = &rest[..rest.floor_char_boundary(bytes)];
    let shown = fitting.rsplit_once('\n').map_or(fitting, |(lines, _)| lines);
    let last = first.max(1) + shown.matches('\n').count();
    format!("{shown}\n[Cut at line {last} of {}.]", text.lines().count())
}
