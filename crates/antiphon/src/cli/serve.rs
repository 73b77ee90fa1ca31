//! `antiphon` and `antiphon serve`.

use std::io::IsTerminal;

use antiphon::{Config, Overrides, ServeError};

pub(super) async fn run(settings: Overrides, open_browser: bool) -> Result<(), ServeError> {
    let listening = super::built_in().config(Config::load(settings)?).listen().await?;
    println!("{}", listening.greeting());
    if open_browser {
        let link = listening.sign_in_link().to_owned();
        // The link is printed, so nothing is lost if no browser opens.
        std::thread::spawn(move || webbrowser::open(&link));
    }
    let runtime = listening.runtime().clone();
    tokio::select! {
        result = listening.run() => result?,
        result = told_to_stop() => result?,
    }
    Ok(runtime.close().await?)
}

/// Without a display, the only browser to open would be a text one, which takes over the terminal.
pub(super) fn can_open_browser() -> bool {
    let has_display = cfg!(any(windows, target_os = "macos"))
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    has_display && std::io::stdout().is_terminal()
}

/// A container's first process gets no default handling of signals, so both are handled here.
async fn told_to_stop() -> std::io::Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::select! {
        result = tokio::signal::ctrl_c() => result,
        _ = terminate.recv() => Ok(()),
    }
}
