//! The cases, in the order that they run.

mod browser;
mod commands;
mod composer;
mod connectors;
mod files;
mod handlers;
mod history;
mod library;
mod markers;
mod postgres;
mod readers;
mod start;
mod tokens;
mod turns;

use crate::Bench;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Case {
    /// Turns and answers over HTTP, alone and in a crowd, against the floor
    Turns,
    /// Time until ready and idle memory, also with 100,000 open questions, and listing them
    Start,
    /// The first turn after a restart, with 100,000 messages of history
    History,
    /// The memory of 10,000 live readers, and one reply to them all
    Readers,
    /// From a model's token to the browser's feed, with 200 replies at once
    Tokens,
    /// Turns on PostgreSQL against pgbench, and with one to three processes
    Postgres,
    /// Turns and answers through a `Runtime` in this process
    Library,
    /// Remote handlers and agent folders, against agents in Rust
    Handlers,
    /// Uploads and downloads
    Files,
    /// Telegram's messages and taps, and its rate limit
    Telegram,
    /// The same on Discord
    Discord,
    /// `antiphon send`, `export` and `backup`
    Commands,
    /// Parsing markers, in ordinary and hostile text
    Markers,
    /// `@` in 100,000 files
    References,
    /// Turns with 1,000 skills
    Skills,
    /// The web app's first load, and a conversation of 10,000 messages, in Chromium
    Browser,
    /// Keystrokes in the composer, in Chromium
    Typing,
}

impl Case {
    pub(crate) async fn run(self, bench: &Bench) {
        match self {
            Self::Turns => turns::run(bench).await,
            Self::Start => start::run(bench).await,
            Self::History => history::run(bench).await,
            Self::Readers => readers::run(bench).await,
            Self::Tokens => tokens::run(bench).await,
            Self::Postgres => postgres::run(bench).await,
            Self::Library => library::run(bench).await,
            Self::Handlers => handlers::run(bench).await,
            Self::Files => files::run(bench).await,
            Self::Telegram => connectors::run::<antiphon_testbed::telegram::Telegram>(bench).await,
            Self::Discord => connectors::run::<antiphon_testbed::discord::Discord>(bench).await,
            Self::Commands => commands::run(bench).await,
            Self::Markers => markers::run(bench),
            Self::References => composer::references(bench).await,
            Self::Skills => composer::skills(bench).await,
            Self::Browser => browser::app(bench).await,
            Self::Typing => browser::typing(bench).await,
        }
    }
}
