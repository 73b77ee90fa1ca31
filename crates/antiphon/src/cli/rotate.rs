//! `antiphon rotate-key`.

use std::io::{self, Write};
use std::path::PathBuf;

use antiphon::Opening;
use antiphon::runtime::{KeySource, Rotated, rotate_key};
use serde_json::json;

use super::{Outcome, config_in};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The installation's data folder [default: where `serve` would keep it]
    #[arg(long, env = "ANTIPHON_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Its postgres:// URL, if it has one
    #[arg(long, env = "ANTIPHON_DATABASE", value_name = "URL", hide_env_values = true)]
    database: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(Arguments { data, database, json }: Arguments) -> Outcome {
    let mut config = config_in(data)?;
    config.database = database.filter(|url| !url.trim().is_empty()).or(config.database);
    let source = config.key_source();
    let store = config.open_store(Opening::Existing).await?;
    let rotated = rotate_key(&*store, &source).await;
    store.close().await?;
    let Rotated { moved, place } = rotated?;
    let next = match source {
        KeySource::File(path) => format!("{} now holds only that key. Back it up.", path.display()),
        KeySource::Given(_) => format!("It is key number {} in ANTIPHON_SECRET_KEY. Remove the rest there.", place + 1),
    };
    let report = match json {
        true => json!({ "moved": moved }).to_string(),
        false => format!(
            "Every secret is under the new key. This run moved {moved}.\n{next}\nOnly earlier backups still need the old key."
        ),
    };
    Ok(writeln!(io::stdout(), "{report}")?)
}
