//! Builds the web app in `OUT_DIR`, so that `cargo run` is the only command and the checkout stays clean.
//! A packaged crate carries the app ready built, and needs no Node.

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

/// Where `scripts/package` puts the built app.
const PACKAGED: &str = "web-dist";

fn main() -> Result<(), String> {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR").map_err(|error| error.to_string())?);
    let out = PathBuf::from(env::var("OUT_DIR").map_err(|error| error.to_string())?);
    let (packaged, web) = (here.join(PACKAGED), here.join("../../web"));
    if packaged.is_dir() {
        println!("cargo::rerun-if-changed={PACKAGED}");
        return replace(&out.join("dist"), &packaged);
    }
    // Cargo adds this file to a packaged crate, whose neighbours are not ours to run.
    if here.join("Cargo.toml.orig").exists() {
        return Err("this crate was packaged without the web app. Package it with scripts/package".into());
    }
    build(&web, &out)
}

fn build(web: &Path, out: &Path) -> Result<(), String> {
    let work = out.join("web");
    for name in SOURCES {
        println!("cargo::rerun-if-changed={}", web.join(name).display());
        replace(&work.join(name), &web.join(name))?;
    }

    let lock = fs::read(work.join("package-lock.json")).map_err(|error| error.to_string())?;
    let installed = work.join("node_modules/.installed-lock");
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&work, &["ci", "--include=dev", "--no-audit", "--no-fund", "--prefer-offline"])?;
        fs::write(&installed, lock).map_err(|error| error.to_string())?;
    }
    npm(&work, &["run", "build", "--", "--outDir", "../dist", "--emptyOutDir"])
}

fn replace(old: &Path, new: &Path) -> Result<(), String> {
    if old.is_dir() {
        fs::remove_dir_all(old).map_err(|error| format!("cannot clear {}: {error}", old.display()))?;
    }
    copy(new, old).map_err(|error| format!("cannot copy {}: {error}", new.display()))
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
