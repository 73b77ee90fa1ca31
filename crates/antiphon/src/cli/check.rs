//! `antiphon check`.

use std::collections::HashSet;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use antiphon::folder::{self, Mistake};
use serde_json::json;

use super::Outcome;
use super::transcript::printable;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// An agent folder, or a folder of them [default: the one that is served, or else this one]
    #[arg(value_name = "DIR")]
    place: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the JSON Schema of agent.toml instead, for editors
    #[arg(long, conflicts_with_all = ["place", "json"])]
    schema: bool,
}

/// The names that no folder can have.
pub(super) fn built_in_names() -> HashSet<String> {
    [antiphon::assistant(), antiphon::playground()].iter().map(|agent| agent.name().to_owned()).collect()
}

pub(super) fn run(Arguments { place, json, schema }: Arguments) -> Outcome<ExitCode> {
    if schema {
        writeln!(stdout(), "{:#}", folder::schema())?;
        return Ok(ExitCode::SUCCESS);
    }
    let config = super::config_in(None)?;
    let mut place = place.or(config.agents).unwrap_or_else(|| ".".into());
    if place.is_file() {
        place = place.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned();
    }
    let (mut taken, mut agents, mut mistakes) = (built_in_names(), Vec::new(), Vec::new());
    let folders = folder::find(&place)
        .map_err(|cause| format!("It cannot be read: {cause}."))
        .and_then(|all| if all.is_empty() { Err(folder::NO_AGENTS.to_owned()) } else { Ok(all) });
    let folders =
        folders.map_err(|why| mistakes.push(Mistake { file: place, line: 1, message: why })).unwrap_or_default();
    for path in &folders {
        match folder::load(path, &config.limits).map(|agent| agent.name().to_owned()) {
            Ok(name) if taken.insert(name.clone()) => agents.push(name),
            Ok(name) => mistakes.push(folder::name_clash(path, &name)),
            Err(found) => mistakes.extend(found),
        }
    }
    if json {
        writeln!(stdout(), "{}", json!({ "ok": mistakes.is_empty(), "agents": agents, "mistakes": mistakes }))?;
    } else {
        agents.iter().try_for_each(|name| writeln!(stdout(), "ok  {name}"))?;
        mistakes.iter().try_for_each(|mistake| writeln!(stdout(), "{}", printable(&mistake.to_string())))?;
    }
    Ok(if mistakes.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
