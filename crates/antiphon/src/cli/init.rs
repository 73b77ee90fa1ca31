//! `antiphon init`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use antiphon::folder::{self, MANIFEST};
use antiphon::protocol::command::legal_name;

use super::Outcome;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder to write, whose name is the agent's. No file in it is overwritten
    #[arg(value_name = "DIR")]
    place: PathBuf,
}

pub(super) fn run(Arguments { place }: Arguments) -> Outcome {
    let shown = place.to_string_lossy();
    let typed = if cfg!(windows) { format!("\"{shown}\"") } else { shlex::try_quote(&shown)?.into_owned() };
    if place.join(MANIFEST).exists() {
        return Err(format!("{shown} is an agent already. Serve it with: antiphon --agents {typed}").into());
    }
    let whole = std::path::absolute(&place)?;
    let name = legal_name(&whole.file_name().unwrap_or_default().to_string_lossy());
    let name = name.ok_or("the folder's name is the agent's, so it needs a Latin letter or digit")?;
    if super::check::built_in_names().contains(&name) {
        return Err(format!("{name} is the name of a built-in agent. Choose another").into());
    }
    // The manifest is last, so that a server which is watching finds the folder whole.
    let files = [
        ("agent.schema.json", &*format!("{:#}\n", folder::schema())),
        ("skills/plain-words/SKILL.md", include_str!("starter/SKILL.md")),
        ("mcp.json", include_str!("starter/mcp.json")),
        ("instructions.md", include_str!("starter/instructions.md")),
        (MANIFEST, include_str!("starter/agent.toml")),
    ];
    for (file, text) in files {
        let path = place.join(file);
        let is_new = write_new(&path, text).map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
        println!("{}  {}", if is_new { "wrote" } else { "kept " }, path.display());
    }
    println!("\nNow run this, and open its link to chat with {name}. Edits take effect as you save them.\n");
    println!("    antiphon --agents {typed}");
    Ok(())
}

/// Says whether there was no such file yet.
fn write_new(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map(fs::create_dir_all).transpose()?;
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(text.as_bytes()).map(|()| true),
    }
}
