//! Copies what a data folder holds beside its store.

use std::path::{Path, PathBuf};

use antiphon::Config;

use super::{Outcome, config_in};

/// Refuses a folder that was moved away from, or whose key could not open the secrets.
pub(super) fn check_destination(from: &Config, to: &Config, copies_key: bool) -> Outcome {
    if to.database.is_none() && to.moved_file().exists() {
        let folder = to.data.display();
        return Err(format!("{folder} still holds the data as it was before a move. Name an empty folder").into());
    }
    match [from, to].map(|it| std::fs::read(it.secret_key_file())) {
        [Ok(ours), Ok(theirs)] if ours != theirs && copies_key => {
            let file = to.secret_key_file();
            Err(format!("{} is another key, which could not open the secrets. Move it away first", file.display())
                .into())
        }
        _ => Ok(()),
    }
}

pub(super) fn copy_all(from: &Config, to: &Config, copies_key: bool) -> Outcome {
    let had_settings = to.settings_file().exists();
    for name in Config::FILES {
        if copies_key || from.data.join(name) != from.secret_key_file() {
            copy_files(&from.data.join(name), &to.data.join(name), &[])?;
        }
    }
    let agents = copy_agents(from, to)?;
    if !had_settings && to.settings_file().exists() {
        forget_places(&to.settings_file(), agents)?;
    }
    Ok(())
}

/// Copies the agent folders if they are in the data folder, and says where in it.
fn copy_agents(from: &Config, to: &Config) -> Outcome<Option<PathBuf>> {
    let Some(agents) = config_in(Some(from.data.clone()))?.agents else { return Ok(None) };
    let real = agents.canonicalize().ok().zip(from.data.canonicalize().ok());
    let inside = real.and_then(|(agents, data)| Some(agents.strip_prefix(data).ok()?.to_owned()));
    let inside = inside.filter(|inside| !inside.as_os_str().is_empty());
    match &inside {
        Some(inside) => copy_files(&agents, &to.data.join(inside), &[])?,
        None => eprintln!("The agents in {} are outside the data folder, so they were not copied.", agents.display()),
    }
    Ok(inside)
}

/// Otherwise a server that is started on the copy would work on the original.
fn forget_places(file: &Path, agents: Option<PathBuf>) -> Outcome {
    let before: toml::Table = std::fs::read_to_string(file)?.parse()?;
    let mut settings = before.clone();
    if ["data", "database"].map(|key| settings.remove(key)).iter().any(Option::is_some) {
        eprintln!("`data` and `database` were left out of {}.", file.display());
    }
    if let Some((named, inside)) = settings.get_mut("agents").zip(agents) {
        *named = inside.to_string_lossy().as_ref().into();
    }
    if settings != before {
        std::fs::write(file, settings.to_string())?;
    }
    Ok(())
}

/// Copies a file or a folder if there is one, and what its links lead to. It replaces nothing.
fn copy_files(from: &Path, to: &Path, ancestors: &[PathBuf]) -> Outcome {
    let named = |cause: std::io::Error| format!("cannot copy {}: {cause}", from.display());
    let real = match from.canonicalize() {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        real => real.map_err(named)?,
    };
    if real.is_dir() && !ancestors.contains(&real) {
        let ancestors = [ancestors, std::slice::from_ref(&real)].concat();
        for entry in real.read_dir().map_err(named)? {
            let name = entry.map_err(named)?.file_name();
            copy_files(&real.join(&name), &to.join(name), &ancestors)?;
        }
    } else if real.is_file() && !to.exists() {
        to.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(named)?;
        std::fs::copy(real, to).and_then(|_| std::fs::File::open(to)?.sync_all()).map_err(named)?;
    }
    Ok(())
}
