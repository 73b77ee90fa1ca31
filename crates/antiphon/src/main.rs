//! The `antiphon` command.

mod cli;

use std::process::ExitCode;

use clap::Parser;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    // The MCP library logs whole messages and OAuth codes, unmasked.
    let targets = Targets::new().with_default(cli.log).with_target("rmcp", LevelFilter::OFF);
    let log = tracing_subscriber::fmt().with_max_level(cli.log).with_target(false).with_writer(std::io::stderr);
    log.finish().with(targets).init();
    cli.run().await.unwrap_or_else(|error| {
        // A reader that has had enough, such as `head`, is no failure.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("antiphon: {error}");
        ExitCode::FAILURE
    })
}
