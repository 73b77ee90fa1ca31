//! Finds agent folders, and reads one version of one.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use antiphon_agent::mcp::{ServerConfig, read_servers};
use antiphon_agent::{SkillFolder, decode_text};
use antiphon_protocol::command::legal_name;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use serde::{Deserialize, Serialize};

use super::format::{Manifest, QuestionSpec};
use super::source::{Fault, Source};
use super::{Mistake, rules, shape, variables};

/// The file that makes a folder an agent.
pub const MANIFEST: &str = "agent.toml";
/// What is said of a place in which [`find`] finds nothing.
pub const NO_AGENTS: &str = "There is no agent.toml in it or its folders. `antiphon init DIR` writes one.";
const INSTRUCTIONS: &str = "instructions.md";
const SERVERS: &str = "mcp.json";
const MAX_FILE_BYTES: u64 = 256 << 10;

/// What is stored of a version. Servers are left out, in case one holds a secret after all.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Texts {
    manifest: String,
    instructions: String,
}

/// An agent folder that has no mistake.
pub(super) struct Version {
    pub(super) name: String,
    pub(super) manifest: Manifest,
    pub(super) questions: BTreeMap<String, QuestionSpec>,
    /// In the order of the file.
    pub(super) command_names: Vec<String>,
    /// The questions that a model may ask.
    pub(super) open_questions: Vec<String>,
    pub(super) skills: SkillFolder,
    pub(super) servers: Vec<ServerConfig>,
    pub(super) texts: Texts,
}

impl Version {
    /// Without instructions, no model answers free text.
    pub(super) fn instructions(&self) -> Option<&str> {
        Some(self.texts.instructions.trim()).filter(|text| !text.is_empty())
    }
}

/// `place` itself if it is an agent folder, or else those in it, by name.
pub fn find(place: &Path) -> io::Result<Vec<PathBuf>> {
    let is_agent = |folder: &Path| [MANIFEST, INSTRUCTIONS].iter().any(|name| file(folder, name).is_file());
    if file(place, MANIFEST).is_file() {
        return Ok(vec![place.to_owned()]);
    }
    let mut folders = Vec::new();
    for entry in std::fs::read_dir(place)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") && is_agent(&entry.path()) {
            folders.push(entry.path());
        }
    }
    folders.sort();
    folders.extend((folders.is_empty() && is_agent(place)).then(|| place.to_owned()));
    Ok(folders)
}

/// Its name may be in any case, as it can be on Windows and macOS, and have the `.txt` that Notepad adds.
fn file(folder: &Path, name: &str) -> PathBuf {
    let entries = || std::fs::read_dir(folder).into_iter().flatten().flatten();
    let in_any_case = |name: &str| Some(entries().find(|it| it.file_name().eq_ignore_ascii_case(name))?.path());
    let otherwise = || in_any_case(name).or_else(|| in_any_case(&format!("{name}.txt")));
    Some(folder.join(name)).filter(|it| it.exists()).or_else(otherwise).unwrap_or_else(|| folder.join(name))
}

/// Differs once any of the files that are read has changed. Editors' swap files are not among them.
pub(super) type Stamp = Vec<(PathBuf, Option<(u64, SystemTime)>)>;

pub(super) fn stamp(folder: &Path) -> Stamp {
    let files = [MANIFEST, INSTRUCTIONS, SERVERS].map(|name| file(folder, name));
    let stamp = |path: PathBuf| {
        let seen = path.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok();
        (path, seen)
    };
    files.into_iter().chain(SkillFolder::files(folder)).map(stamp).collect()
}

/// `None` if there is no such file.
fn read_text(path: &Path) -> Result<Option<String>, Mistake> {
    let bytes = match path.metadata().map(|it| it.len()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(length) if length > MAX_FILE_BYTES => {
            return Err(Mistake::new(path, 1, format!("It is larger than {} KiB.", MAX_FILE_BYTES >> 10)));
        }
        _ => std::fs::read(path).map_err(|error| Mistake::new(path, 1, format!("It cannot be read: {error}.")))?,
    };
    decode_text(&bytes).map(Some).map_err(|line| Mistake::new(path, line, "This is not UTF-8. Save the file as UTF-8."))
}

pub(super) fn read(folder: &Path, limits: &Limits) -> Result<Version, Vec<Mistake>> {
    let (path, mut mistakes) = (file(folder, MANIFEST), Vec::new());
    let missing = || Mistake::new(&path, 1, "This file is missing. `antiphon init` writes one.");
    let manifest = read_text(&path).and_then(|text| text.ok_or_else(missing)).map_err(|it| mistakes.push(it)).ok();
    let instructions = read_text(&file(folder, INSTRUCTIONS)).map_err(|it| mistakes.push(it)).ok().flatten();
    let texts = manifest.map(|manifest| Texts { manifest, instructions: instructions.unwrap_or_default() });
    let version = assemble(folder, texts, limits, &mut mistakes);
    mistakes.sort();
    version.filter(|_| mistakes.is_empty()).ok_or(mistakes)
}

/// A stored version, with whichever of the folder's skills and servers can be read.
pub(super) fn restore(folder: &Path, texts: Texts, limits: &Limits) -> Option<Version> {
    assemble(folder, Some(texts), limits, &mut Vec::new())
}

fn assemble(folder: &Path, texts: Option<Texts>, limits: &Limits, mistakes: &mut Vec<Mistake>) -> Option<Version> {
    let (skills, faults) = SkillFolder::read(folder);
    mistakes.extend(faults.into_iter().map(|fault| Mistake::new(fault.file, fault.line, fault.why)));
    let mut servers = read_mcp(folder).map_err(|found| mistakes.extend(found)).unwrap_or_default();
    let (texts, path) = (texts?, file(folder, MANIFEST));
    let note =
        |faults: Vec<Fault>| mistakes.extend(faults.into_iter().map(|(line, why)| Mistake::new(&path, line, why)));
    let (name, manifest, command_names) = parse(&texts.manifest, folder, &skills, limits).map_err(note).ok()?;
    servers.iter_mut().for_each(|server| server.role = manifest.mcp_role.unwrap_or(Role::Owner));
    let questions = manifest.questions();
    let open_questions = variables::open_questions(&manifest, &questions);
    Some(Version { name, manifest, questions, command_names, open_questions, skills, servers, texts })
}

/// The agent's name, its manifest, and the names of its commands in order.
fn parse(
    text: &str,
    folder: &Path,
    skills: &SkillFolder,
    limits: &Limits,
) -> Result<(String, Manifest, Vec<String>), Vec<Fault>> {
    let (mut source, mut value) = Source::parse(text)?;
    shape::conform(&mut value, &mut source);
    let manifest = Manifest::deserialize(&value).map_err(|error| vec![(1, error.to_string())])?;
    rules::check(&manifest, skills, limits, &mut source);
    let name = manifest.name.clone().or_else(|| legal_name(&folder_name(folder))).unwrap_or_else(|| {
        source.fault("", "The folder's name has no Latin letter or digit. Add `name = \"help-desk\"` here.");
        String::new()
    });
    if !source.faults.is_empty() {
        return Err(source.faults.into_iter().collect());
    }
    Ok((name, manifest, value["commands"].as_object().into_iter().flat_map(|it| it.keys().cloned()).collect()))
}

/// Also for a path such as `.`.
pub(super) fn folder_name(folder: &Path) -> String {
    let real = || Some(folder.canonicalize().ok()?.file_name()?.to_owned());
    folder.file_name().map(ToOwned::to_owned).or_else(real).unwrap_or_default().to_string_lossy().into_owned()
}

fn read_mcp(folder: &Path) -> Result<Vec<ServerConfig>, Vec<Mistake>> {
    let path = file(folder, SERVERS);
    let text = read_text(&path).map_err(|mistake| vec![mistake])?.unwrap_or_default();
    let line_of = |name: &str, from: usize| {
        let quoted = format!("\"{name}\"");
        text.lines().zip(1..).skip(from - 1).find(|(line, _)| line.contains(&quoted)).map(|(_, number)| number)
    };
    let mut servers = read_servers(text.as_bytes()).map_err(|why| {
        // The reason names a line, or starts with a server's name.
        let lower = why.to_lowercase();
        let named = lower.split_once("line ").and_then(|(_, rest)| rest.split([',', ' ']).next()?.parse().ok());
        let line = why.split_once(": ").and_then(|(server, _)| line_of(server, 1)).or(named);
        vec![Mistake::new(&path, line.unwrap_or(1), why)]
    })?;
    let mut mistakes = Vec::new();
    for server in &mut servers {
        server.start_in(&std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()));
        let start = line_of(&server.name, 1).unwrap_or(1);
        for name in server.written_credentials() {
            let fix = "Keep it in an environment variable and write ${NAME}. If it is no secret, write ${NAME:-value}.";
            let message = format!("The value of {name} looks like a secret. {fix}");
            mistakes.push(Mistake::new(&path, line_of(name, start).unwrap_or(start), message));
        }
    }
    if mistakes.is_empty() { Ok(servers) } else { Err(mistakes) }
}
