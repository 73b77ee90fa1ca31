//! What a model can do in the workspace. Whatever runs git asks first.

use std::path::Path;
use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_runtime::{Ctx, Outcome, Tool, ToolSpec, TypedTool};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::resolver::FILE_BYTES;
use super::review::{self, Target};
use super::{blocking, files, git};

pub(crate) const WORKTREE_TOOL: &str = "git_worktree";
pub(crate) const REVIEW_TOOL: &str = "git_changes";

/// Read a file of the user's workspace.
#[derive(Deserialize, JsonSchema)]
struct ReadFile {
    path: String,
    from_line: Option<usize>,
}

/// Check out a new or existing branch in its own folder, under .worktrees in the workspace.
#[derive(Deserialize, JsonSchema)]
struct Worktree {
    branch: String,
}

/// Read the commits and the diff of a branch or a pull request, which is fetched from the remote.
#[derive(Deserialize, JsonSchema)]
struct Changes {
    /// A request's number, or a branch. By default the current one
    target: Option<String>,
    /// Only this file or folder
    path: Option<String>,
}

pub(super) fn all(folders: files::Folders) -> Vec<Arc<dyn Tool>> {
    let [for_worktrees, for_changes] = [(); 2].map(|()| folders.root.clone());
    let read = TypedTool::new("read_workspace_file", move |_, ReadFile { path, from_line }| {
        let folders = folders.clone();
        // A model is told whole paths, by a stack trace for example.
        let path = Path::new(&path).strip_prefix(&folders.root).ok().and_then(Path::to_str).unwrap_or(&path).to_owned();
        blocking(move || Ok(files::excerpt(&files::read_unasked(&folders, &path)?, from_line.unwrap_or(1), FILE_BYTES)))
    });
    let worktree = TypedTool::new(WORKTREE_TOOL, move |_, Worktree { branch }| {
        let root = for_worktrees.clone();
        async move { git::add_worktree(&root, &branch).await }
    });
    let changes = TypedTool::new(REVIEW_TOOL, move |_, Changes { target, path }| {
        let root = for_changes.clone();
        async move { review::changes(&root, Target::read(target.as_deref())?, path.as_deref()).await }
    });
    vec![
        Arc::new(Guarded(read.without_permission(), |_| Ok(()))),
        Arc::new(Guarded(worktree, |given| git::check_name(given["branch"].as_str().unwrap_or_default()))),
        Arc::new(Guarded(changes, |given| Target::read(given["target"].as_str()).map(drop))),
    ]
}

/// A tool that refuses in a group, and whose names are checked before any card is shown.
struct Guarded(TypedTool, fn(&Value) -> Result<(), String>);

#[async_trait]
impl Tool for Guarded {
    fn spec(&self) -> &ToolSpec {
        self.0.spec()
    }

    fn check(&self, arguments: &Value) -> Result<(), Problem> {
        self.0.check(arguments)?;
        self.1(arguments).map_err(|why| Problem::new("", why))
    }

    async fn call(&self, ctx: Ctx, arguments: Value) -> Outcome<Value> {
        if ctx.is_shared() {
            return Err("The workspace is only for the owner's own conversations.".into());
        }
        self.0.call(ctx, arguments).await
    }
}
