//! The `antiphon` command.

mod cli;

use std::process::ExitCode;

use antiphon::LogFormat;
use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    let logging = cli.logging;
    logging.install();
    cli.run().await.unwrap_or_else(|error| {
        // A reader that has had enough, such as `head`, is no failure.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        match logging.format {
            LogFormat::Json => tracing::error!(%error, "antiphon failed"),
            LogFormat::Text => eprintln!("antiphon: {error}"),
        }
        ExitCode::FAILURE
    })
}
