//! Naming the commands puts them under `tauri.conf.json`'s capability, which only the setup window has.

use tauri_build::{AppManifest, Attributes};

fn main() {
    let commands = &["view", "use_this_computer", "use_remote", "set_shortcut", "retry"];
    let attributes = Attributes::new().app_manifest(AppManifest::new().commands(commands));
    tauri_build::try_build(attributes).expect("tauri.conf.json is valid");
}
