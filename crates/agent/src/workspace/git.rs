//! Runs git in the workspace. No shell is involved, and a name that someone typed is checked before git sees it.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use antiphon_runtime::Outcome;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
const WORKTREES: &str = ".worktrees";

/// Keeps a diff to the folder, and keeps the repository's own diff programs out of it.
pub(super) const DIFF: [&str; 5] = ["diff", "--relative", "--no-ext-diff", "--no-textconv", "--no-color"];

/// Variables that are Antiphon's keys, which a hook must not see, or that would lead git to another repository.
fn is_withheld(variable: &str) -> bool {
    variable.starts_with("ANTIPHON_")
        || variable.ends_with("_API_KEY")
        || matches!(variable, "GIT_DIR" | "GIT_WORK_TREE" | "GIT_INDEX_FILE" | "GIT_COMMON_DIR")
}

/// Git's output, or its complaint as the error.
pub(super) async fn run(root: &Path, arguments: &[&str]) -> Outcome<String> {
    let mut git = Command::new("git");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_withheld)) {
        git.env_remove(name);
    }
    git.args([
        "--no-optional-locks",
        "--literal-pathspecs",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "core.quotePath=false",
    ]);
    git.args(arguments).current_dir(root).env("GIT_TERMINAL_PROMPT", "0").kill_on_drop(true);
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = git.spawn().map_err(|error| format!("git could not be run in {}: {error}", root.display()))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let finished = async { tokio::try_join!(read(stdout), read(stderr), child.wait()) };
    let late = |_| format!("git took more than {} seconds.", TIMEOUT.as_secs());
    let (output, complaint, status) = tokio::time::timeout(TIMEOUT, finished).await.map_err(late)??;
    // Git ends with an error when its reader has had enough.
    if status.success() || output.len() as u64 >= MAX_OUTPUT_BYTES {
        return Ok(String::from_utf8_lossy(&output).trim_end().to_owned());
    }
    Err(format!("git: {:.2000}", String::from_utf8_lossy(&complaint).trim()).into())
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// Refuses what git could read as an option, a range or an expression, and whatever is no branch's name.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    let is_plain = |c: char| !c.is_whitespace() && !c.is_control() && !r"~^:?*[\{".contains(c);
    let is_part = |part: &str| !part.is_empty() && !part.starts_with(['.', '-']) && !part.ends_with('.');
    if name.len() <= 200 && name.chars().all(is_plain) && name.split('/').all(is_part) && !name.contains("..") {
        return Ok(());
    }
    Err(format!("{name:.80?} cannot be the name of a branch."))
}

/// The commit at the first of these full names that exists.
pub(super) async fn first_commit(root: &Path, names: &[impl AsRef<str>]) -> Option<String> {
    for name in names {
        if let Ok(commit) = run(root, &["show-ref", "--verify", "--hash", name.as_ref()]).await {
            return Some(commit);
        }
    }
    None
}

/// The commit at a local or remote branch.
pub(super) async fn branch_commit(root: &Path, name: &str) -> Outcome<String> {
    check_name(name)?;
    let names = ["heads", "remotes", "remotes/origin"].map(|place| format!("refs/{place}/{name}"));
    first_commit(root, &names).await.ok_or_else(|| format!("There is no branch called {name}.").into())
}

/// Local branches and then remote ones.
pub(super) async fn branches(root: &Path) -> Outcome<Vec<String>> {
    let listed = run(root, &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"]).await?;
    Ok(listed.lines().filter(|name| !name.ends_with("/HEAD")).map(str::to_owned).collect())
}

/// The latest commits in `range` that touch the folder.
pub(super) async fn log(root: &Path, range: &str) -> Outcome<String> {
    run(root, &["log", "-20", "--no-show-signature", "--format=%h %as %an: %<(120,trunc)%s", range, "--", "."])
        .await
        .map(|log| log.lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
}

/// The files that a diff between these commits touches.
pub(super) async fn stat(root: &Path, commits: &[&str]) -> Outcome<String> {
    run(root, &[&DIFF, &["--stat=160", "--stat-count=100"][..], commits, &["--", "."]].concat()).await
}

pub(super) async fn describe_branch(root: &Path, name: &str) -> Outcome<String> {
    let commit = branch_commit(root, name).await?;
    let mut text = format!("Latest commits:\n{}", log(root, &commit).await?);
    // A branch with no history in common has no such changes.
    if let Ok(changed) = stat(root, &[&format!("HEAD...{commit}")]).await
        && !changed.is_empty()
    {
        text.push_str(&format!("\n\nWhat it changes that the checked-out branch does not have:\n{changed}"));
    }
    Ok(text)
}

/// Checks a branch out in a folder of its own inside the workspace, and makes the branch if it is new.
pub(super) async fn add_worktree(root: &Path, branch: &str) -> Outcome<String> {
    check_name(branch)?;
    run(root, &["rev-parse", "--verify", "HEAD"]).await?;
    let parent = root.canonicalize()?.join(WORKTREES);
    std::fs::create_dir_all(&parent)?;
    let folder = parent.join(branch.replace('/', "-"));
    if parent.is_symlink() {
        return Err(format!("{WORKTREES} is a symlink, which could lead out of the workspace.").into());
    } else if folder.symlink_metadata().is_ok() {
        return Err(format!("{} exists already.", folder.display()).into());
    }
    let rules = parent.join(".gitignore");
    if rules.symlink_metadata().is_err() {
        std::fs::write(rules, "*\n")?;
    }
    let place = format!("{WORKTREES}/{}", branch.replace('/', "-"));
    let known = first_commit(root, &[format!("refs/heads/{branch}"), format!("refs/remotes/origin/{branch}")]).await;
    let (arguments, which) = match known {
        Some(_) => (vec!["--", &place, branch], "branch"),
        None => (vec!["-b", branch, "--", &place], "new branch"),
    };
    run(root, &[&["worktree", "add", "--quiet"], &arguments[..]].concat()).await?;
    Ok(format!("The {which} {branch} is checked out in {}", folder.display()))
}
