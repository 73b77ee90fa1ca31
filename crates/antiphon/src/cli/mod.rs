//! The commands of the `antiphon` binary.

mod answer;
mod beside;
mod check;
mod client;
mod doctor;
mod init;
mod progress;
mod register;
mod rotate;
mod scenario;
mod serve;
mod talk;
mod transcript;
mod transfer;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use antiphon::runtime::{Failure, Outcome};
use antiphon::{Antiphon, Config, Overrides};
use clap::{CommandFactory, Parser, Subcommand};

/// Hosts chat agents with slash commands, forms and durable questions.
///
/// With no command, it serves and opens the sign-in link in your browser.
/// It exits with 0 on success, 1 on a failure, 2 if the arguments are wrong, and 3 if a reply asks a question.
#[derive(Parser)]
#[command(name = "antiphon", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Action>,
    #[command(flatten)]
    settings: Overrides,
    #[command(flatten)]
    pub(crate) logging: antiphon::Logging,
}

#[derive(Subcommand)]
enum Action {
    /// Serve without opening a browser
    Serve(Box<Overrides>),
    /// Write a new agent folder, which works at once
    Init(init::Arguments),
    /// Find the mistakes in agent folders
    Check(check::Arguments),
    /// Print a fresh link that signs the owner in, once
    Link(doctor::Arguments),
    /// Send a message, and print the replies
    Send(talk::Send),
    /// Answer a conversation's latest open question, and print the replies
    Answer(answer::Answer),
    /// Print a conversation as it goes on
    Tail(talk::Tail),
    /// Print a whole conversation, as Markdown or JSON
    Export(transcript::Export),
    /// Register an entity type whose handler is at a URL, or update its registration
    Register(register::Register),
    /// Erase such a registration
    Unregister(register::Unregister),
    /// Copy all data to a new folder, also while the server runs
    Backup(transfer::Backup),
    /// Fill an empty installation from a backup
    Restore(transfer::Backup),
    /// Move all data between SQLite and PostgreSQL, and check the copy
    Migrate(transfer::Migrate),
    /// Encrypt every secret with a new key, or finish doing so
    RotateKey(rotate::Arguments),
    /// Check the data, the server and each plugin's connection
    Doctor(doctor::Arguments),
    /// Play scripted conversations against a model
    #[command(subcommand)]
    Scenario(scenario::Action),
    /// Print a script that completes these commands in a shell
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

impl Cli {
    pub(crate) async fn run(self) -> Outcome<ExitCode> {
        match self.command {
            None => serve::run(self.settings, serve::can_open_browser()).await?,
            Some(Action::Serve(settings)) => serve::run(*settings, false).await?,
            Some(Action::Init(arguments)) => init::run(arguments)?,
            Some(Action::Check(arguments)) => return check::run(arguments),
            Some(Action::Link(arguments)) => doctor::link(arguments).await?,
            Some(Action::Send(arguments)) => return talk::send(arguments).await,
            Some(Action::Answer(arguments)) => return answer::run(arguments).await,
            Some(Action::Tail(arguments)) => talk::tail(arguments).await?,
            Some(Action::Export(arguments)) => transcript::export(arguments).await?,
            Some(Action::Register(arguments)) => register::register(arguments).await?,
            Some(Action::Unregister(arguments)) => register::unregister(arguments).await?,
            Some(Action::Backup(arguments)) => transfer::backup(arguments).await?,
            Some(Action::Restore(arguments)) => transfer::restore(arguments).await?,
            Some(Action::Migrate(arguments)) => transfer::migrate(arguments).await?,
            Some(Action::RotateKey(arguments)) => rotate::run(arguments).await?,
            Some(Action::Doctor(arguments)) => return doctor::doctor(arguments).await,
            Some(Action::Scenario(action)) => return Ok(scenario::run(action).await?),
            Some(Action::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "antiphon", &mut script);
                std::io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A server with the built-in agents.
fn built_in() -> Antiphon {
    Antiphon::new().agent(antiphon::assistant()).agent(antiphon::playground())
}

/// The set-up that `serve` would have, with this data folder.
fn config_in(data: Option<PathBuf>) -> Outcome<Config> {
    let variables = Overrides::from_environment()?;
    Ok(Config::load(Overrides { data: data.or(variables.data), ..variables })?)
}
