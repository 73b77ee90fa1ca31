//! `antiphon` and `antiphon serve`.

use std::io::IsTerminal;

use antiphon::{Config, Overrides, ServeError};

pub(super) async fn run(settings: Overrides, open_browser: bool) -> Result<(), ServeError> {
    let (names_file, config) = (settings.config.is_some(), Config::load(settings)?);
    let here = std::fs::canonicalize("antiphon.toml").ok();
    if !names_file && here.is_some() && here != config.settings_file().canonicalize().ok() {
        tracing::warn!("antiphon.toml in this folder is not read. If you trust it, add --config antiphon.toml");
    }
    let listening = super::built_in().config(config).listen().await?;
    if open_browser {
        let link = listening.sign_in_link().to_owned();
        // The link is printed, so nothing is lost if no browser opens.
        std::thread::spawn(move || webbrowser::open(&link));
    }
    listening.greet_and_run().await
}

/// Without a display, the only browser to open would be a text one, which takes over the terminal.
pub(super) fn can_open_browser() -> bool {
    let has_display = cfg!(any(windows, target_os = "macos"))
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    has_display && std::io::stdout().is_terminal()
}
