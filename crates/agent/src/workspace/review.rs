//! Gathers the changes of a pull request or a branch.

use std::path::Path;

use antiphon_runtime::Outcome;

use super::{excerpt, git};

/// A model is shown no more of a call that it had to ask for.
const DIFF_BYTES: usize = 14_000;

/// Where a fetched default branch is kept.
const FETCHED_BASE: &str = "refs/antiphon/base";

pub(super) enum Target<'a> {
    Current,
    Request(u64),
    Branch(&'a str),
}

impl<'a> Target<'a> {
    /// Takes `123`, `#123`, a link to a pull request, `fix-login` and `@fix-login`.
    pub(super) fn read(typed: Option<&'a str>) -> Result<Self, String> {
        let typed = typed.unwrap_or_default().trim().trim_end_matches(['.', ',', ';', ':', '!', '?']);
        let linked = ["/pull/", "/pulls/", "/merge_requests/"].iter().find_map(|part| typed.split_once(part));
        let linked =
            linked.filter(|(site, _)| site.contains("://")).and_then(|(_, rest)| rest.split(['/', '#', '?']).next());
        let branch = typed.strip_prefix('@').unwrap_or(typed);
        match linked.unwrap_or(typed.trim_start_matches(['#', '!'])).parse() {
            _ if typed.is_empty() => Ok(Self::Current),
            Ok(number) => Ok(Self::Request(number)),
            Err(_) => git::check_name(branch).map(|()| Self::Branch(branch)),
        }
    }
}

/// The commits and the diff, since the target left the default branch. `path` narrows the diff to part of the folder.
pub(super) async fn changes(root: &Path, target: Target<'_>, path: Option<&str>) -> Outcome<String> {
    let current = git::run(root, &["rev-parse", "--verify", "HEAD"]).await?;
    let defaults =
        ["remotes/origin/HEAD", "remotes/origin/main", "remotes/origin/master", "heads/main", "heads/master"];
    let mut bases = defaults.map(|name| format!("refs/{name}")).to_vec();
    let (title, head) = match target {
        Target::Current => ("The checked-out branch, with uncommitted changes".to_owned(), None),
        Target::Branch(name) => (format!("The branch {name}"), Some(git::branch_commit(root, name).await?)),
        Target::Request(number) => {
            bases.insert(0, FETCHED_BASE.to_owned());
            (format!("Pull request {number}"), Some(fetch_request(root, number).await?))
        }
    };
    let default = git::first_commit(root, &bases).await.ok_or("There is no main or master branch to compare with.")?;
    let tip = head.as_ref().unwrap_or(&current);
    let base = git::run(root, &["merge-base", &default, tip]).await;
    let base = base.map_err(|_| "It has no history in common with the default branch.")?;
    let commits: Vec<&str> = [Some(&*base), head.as_deref()].into_iter().flatten().collect();

    let path = path.unwrap_or(".");
    if !super::files::is_inward(path) {
        return Err(format!("{path:.200} is outside the workspace.").into());
    }
    let diff = git::run(root, &[&git::DIFF[..], &commits, &["--", path]].concat()).await?;
    if diff.is_empty() {
        return Ok(format!("{title}: nothing differs from the default branch."));
    }
    let (log, stat) = (git::log(root, &format!("{base}..{tip}")).await?, git::stat(root, &commits).await?);
    Ok(format!("{title}\n\n{log}\n\n{stat}\n\n{}", excerpt(&diff, 1, DIFF_BYTES)))
}

/// Fetches a request's head and the default branch from the repository's own remote. No branch is moved.
async fn fetch_request(root: &Path, number: u64) -> Outcome<String> {
    let (github, gitlab) = (format!("refs/pull/{number}/head"), format!("refs/merge-requests/{number}/head"));
    let remotes = git::run(root, &["remote"]).await?;
    // In a fork, requests are made to the upstream.
    let remote = ["upstream", "origin"].into_iter().find(|name| remotes.lines().any(|remote| remote == *name));
    let Some(remote) = remote.or(remotes.lines().next()) else {
        let local = git::first_commit(root, &[github, gitlab]).await;
        return local.ok_or_else(|| format!("The repository has no remote to fetch request {number} from.").into());
    };
    let listed = git::run(root, &["ls-remote", "--", remote, &github, &gitlab]).await?;
    let found =
        [&github, &gitlab].into_iter().find(|name| listed.lines().any(|line| line.ends_with(&format!("\t{name}"))));
    let found = found.ok_or_else(|| format!("{remote} has no pull request {number}."))?;
    let kept = format!("refs/antiphon/pull/{number}");
    let (head, base) = (format!("+{found}:{kept}"), format!("+HEAD:{FETCHED_BASE}"));
    git::run(root, &["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, &head, &base]).await?;
    git::run(root, &["rev-parse", "--verify", &kept]).await
}
