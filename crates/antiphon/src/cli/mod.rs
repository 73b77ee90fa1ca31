//! The commands of the `antiphon` binary.

mod migrate;
mod progress;
mod scenario;
mod serve;

use std::process::ExitCode;

use antiphon::{Antiphon, Overrides, ServeError};
use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

/// Hosts chat agents with slash commands, forms and durable questions.
///
/// With no command, it serves and opens the sign-in link in your browser.
#[derive(Parser)]
#[command(name = "antiphon", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Action>,
    #[command(flatten)]
    settings: Overrides,
    /// How much to log: error, warn, info, debug or trace
    #[arg(long, env = "ANTIPHON_LOG", value_name = "LEVEL", default_value = "info", global = true)]
    pub(crate) log: LevelFilter,
}

#[derive(Subcommand)]
enum Action {
    /// Serve without opening a browser
    Serve(Box<Overrides>),
    /// Move all data to another store, and check the copy
    Migrate(migrate::Arguments),
    /// Play scripted conversations against a model
    #[command(subcommand)]
    Scenario(scenario::Action),
}

impl Cli {
    pub(crate) async fn run(self) -> Result<ExitCode, ServeError> {
        match self.command {
            None => serve::run(self.settings, serve::can_open_browser()).await?,
            Some(Action::Serve(settings)) => serve::run(*settings, false).await?,
            Some(Action::Migrate(arguments)) => migrate::run(arguments).await?,
            Some(Action::Scenario(action)) => return scenario::run(action).await,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A server with the built-in agents.
fn built_in() -> Antiphon {
    Antiphon::new().agent(antiphon::assistant()).agent(antiphon::playground())
}
