//! Builds the web app in `OUT_DIR`, so that `cargo run` is the only command and the checkout stays clean.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What the build reads in `web/`.
const SOURCES: &[&str] = &[
    ".npmrc",
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    "vite.config.ts",
    "index.html",
    "overlay.html",
    "public",
    "src",
];

fn main() -> Result<(), String> {
    let web = PathBuf::from(env::var("CARGO_MANIFEST_DIR").map_err(|error| error.to_string())?).join("../../web");
    let out = PathBuf::from(env::var("OUT_DIR").map_err(|error| error.to_string())?);
    let work = out.join("web");
    for name in SOURCES {
        let (from, to) = (web.join(name), work.join(name));
        println!("cargo::rerun-if-changed={}", from.display());
        if to.is_dir() {
            fs::remove_dir_all(&to).map_err(|error| format!("cannot clear {}: {error}", to.display()))?;
        }
        copy(&from, &to).map_err(|error| format!("cannot copy {}: {error}", from.display()))?;
    }

    let lock = fs::read(work.join("package-lock.json")).map_err(|error| error.to_string())?;
    let installed = work.join("node_modules/.installed-lock");
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&work, &["ci", "--include=dev", "--no-audit", "--no-fund", "--prefer-offline"])?;
        fs::write(&installed, lock).map_err(|error| error.to_string())?;
    }
    npm(&work, &["run", "build", "--", "--outDir", "../dist", "--emptyOutDir"])
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(to, fs::read(from)?)
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<(), String> {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let output = Command::new(program).args(arguments).current_dir(folder).output().map_err(|error| {
        format!("cannot run npm ({error}). Building Antiphon needs Node.js 20.19 or later: https://nodejs.org")
    })?;
    if output.status.success() {
        return Ok(());
    }
    eprintln!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    Err(format!("`npm {}` failed", arguments.join(" ")))
}
