//! The `antiphon` command.

use std::io::IsTerminal;
use std::process::ExitCode;

use antiphon::{Antiphon, Config, Overrides, ServeError};
use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Hosts chat agents with slash commands, forms and durable questions.
///
/// With no command, it serves and opens the sign-in link in your browser.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Action>,
    #[command(flatten)]
    settings: Overrides,
    /// How much to log: error, warn, info, debug or trace
    #[arg(long, env = "ANTIPHON_LOG", value_name = "LEVEL", default_value = "info", global = true)]
    log: LevelFilter,
}

#[derive(Subcommand)]
enum Action {
    /// Serve without opening a browser
    Serve(Overrides),
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    tracing_subscriber::fmt().with_max_level(cli.log).with_target(false).with_writer(std::io::stderr).init();
    let result = match cli.command {
        Some(Action::Serve(settings)) => serve(settings, false).await,
        None => serve(cli.settings, std::io::stdout().is_terminal() && has_display()).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("antiphon: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(settings: Overrides, open_browser: bool) -> Result<(), ServeError> {
    let server =
        Antiphon::new().config(Config::load(settings)?).agent(antiphon::assistant()).agent(antiphon::playground());
    let listening = server.listen().await?;
    println!("{}", listening.greeting());
    if open_browser {
        let link = listening.sign_in_link().to_owned();
        // The link is printed, so nothing is lost if no browser opens.
        std::thread::spawn(move || webbrowser::open(&link));
    }
    tokio::select! {
        result = listening.run() => result,
        result = told_to_stop() => Ok(result?),
    }
}

/// Without a display, the only browser to open would be a text one, which takes over the terminal.
fn has_display() -> bool {
    cfg!(any(windows, target_os = "macos"))
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some())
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
