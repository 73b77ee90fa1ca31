//! References to a workspace's files, symbols and branches.

use std::sync::Arc;

use antiphon_protocol::composer::{ComposerNode, KnownNode};
use antiphon_protocol::references::Reference;
use antiphon_runtime::{Completing, Ctx, Outcome, Resolver};
use async_trait::async_trait;

use super::files::Folders;
use super::index::{Index, Snapshot};
use super::names::Fit;
use super::{blocking, files, git, symbols};

const FILES: usize = 30;
const SYMBOLS: usize = 12;
const BRANCHES: usize = 8;

/// What a model is given of a file at once.
pub(super) const FILE_BYTES: usize = 32_000;
/// Of a name that is defined many times.
const DEFINITIONS: usize = 3;

pub(super) struct Workspace {
    folders: Folders,
    index: Index,
}

impl Workspace {
    pub(super) fn new(folders: Folders) -> Self {
        Self { index: Index::new(folders.root.clone()), folders }
    }

    async fn read_symbol(&self, name: &str, path: Option<&str>) -> Outcome<String> {
        let mut paths = Vec::from_iter(path.map(Arc::from));
        if paths.is_empty() {
            let symbols = self.index.snapshot().await?.symbols;
            paths.extend(symbols.items.iter().filter(|(it, _)| *it.name == *name).map(|(_, path)| path.clone()));
            paths.dedup();
        }
        let (folders, name) = (self.folders.clone(), name.to_owned());
        blocking(move || {
            let mut found = Vec::new();
            for path in paths.iter().take(DEFINITIONS) {
                let text = files::read(&folders, path)?;
                let lines = symbols::find(&text).into_iter().filter(|it| *it.name == name).map(|it| it.line);
                let shown = |line| format!("{path}:{line}\n{}", symbols::definition(&text, line));
                found.extend(lines.take(DEFINITIONS - found.len()).map(shown));
            }
            if found.is_empty() {
                return Err("No definition of it was found.".into());
            }
            Ok(files::excerpt(&found.join("\n\n"), 1, FILE_BYTES))
        })
        .await
    }
}

#[async_trait]
impl Resolver for Workspace {
    async fn search(&self, asked: &Completing) -> Outcome<Vec<Reference>> {
        let (snapshot, query) = (self.index.snapshot().await?, asked.prefix.clone());
        blocking(move || Ok(matches(&snapshot, query.strip_prefix("./").unwrap_or(&query)))).await
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(kind, "file" | "symbol" | "branch")
    }

    async fn read(&self, _: &Ctx, node: &ComposerNode) -> Outcome<String> {
        match node.known() {
            Some(KnownNode::File { path }) => {
                let (folders, path) = (self.folders.clone(), path.to_owned());
                blocking(move || Ok(files::excerpt(&files::read(&folders, &path)?, 1, FILE_BYTES))).await
            }
            Some(KnownNode::Symbol { name }) => {
                self.read_symbol(name, node.extra.get("path").and_then(|path| path.as_str())).await
            }
            Some(KnownNode::Branch { name }) => git::describe_branch(&self.folders.root, name).await,
            _ => Err("It is not a file, a symbol or a branch.".into()),
        }
    }
}

/// Of equal fits, branches come first, then files, and the shorter before the longer.
fn matches(Snapshot { branches, files, symbols, .. }: &Snapshot, query: &str) -> Vec<Reference> {
    let mut found = Vec::new();
    for (fit, _, place) in branches.names.search(query, BRANCHES, Fit::Inside) {
        found.push((fit, Reference::new("branch", "name", &branches.items[place])));
    }
    for (fit, _, place) in files.names.search(query, FILES, Fit::Scattered) {
        found.push((fit, Reference::new("file", "path", &*files.items[place])));
    }
    let named = (query.len() > 1).then(|| symbols.names.search(query, SYMBOLS, Fit::ScatteredInStem));
    for (fit, _, place) in named.unwrap_or_default() {
        let (symbol, path) = &symbols.items[place];
        let mut reference = Reference::new("symbol", "name", &*symbol.name);
        reference.fields.insert("path".to_owned(), path.to_string());
        found.push((fit, Reference { detail: Some(format!("{path}:{}", symbol.line)), ..reference }));
    }
    found.sort_by_key(|(fit, reference)| (reference.label != query, *fit));
    found.into_iter().map(|(_, reference)| reference).collect()
}
