//! The log, on standard error.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::ServeError;

/// How each line of the log is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    /// A sentence, and then `field=value` pairs
    Text,
    /// One JSON object
    Json,
}

/// How much is logged, and how. A program that has a `tracing` subscriber of its own gets the same events there.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Logging {
    /// How much to log: error, warn, info, debug or trace
    #[arg(long = "log", env = "ANTIPHON_LOG", value_name = "LEVEL", default_value = "info", global = true)]
    pub level: LevelFilter,
    /// How to write the log
    #[arg(long = "log-format", env = "ANTIPHON_LOG_FORMAT", default_value = "text", ignore_case = true, global = true)]
    pub format: LogFormat,
}

impl Logging {
    /// What `ANTIPHON_LOG` and `ANTIPHON_LOG_FORMAT` say.
    pub fn from_environment() -> Result<Self, ServeError> {
        crate::config::from_variables()
    }

    /// Makes this the process's log, unless it has one already.
    pub fn install(self) {
        // The MCP library logs whole messages and OAuth codes, unmasked.
        let targets = Targets::new().with_default(self.level).with_target("rmcp", LevelFilter::OFF);
        let lines = tracing_subscriber::fmt().with_max_level(self.level).with_writer(std::io::stderr);
        let installed = match self.format {
            LogFormat::Text => lines.with_target(false).finish().with(targets).try_init(),
            LogFormat::Json => lines.json().flatten_event(true).finish().with(targets).try_init(),
        };
        // The usual report of a panic would be lines that are not JSON.
        if installed.is_ok() && self.format == LogFormat::Json {
            std::panic::set_hook(Box::new(|panic| {
                let location = panic.location().map(ToString::to_string);
                tracing::error!(error = panic.payload_as_str(), location, "a task panicked");
            }));
        }
    }
}
