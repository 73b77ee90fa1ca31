//! `antiphon migrate`, `backup` and `restore`: each copies one store into an empty one, and checks the copy.

use std::path::PathBuf;

use antiphon::runtime::holds_key;
use antiphon::{Config, Opening};
use antiphon_store::Store;
use antiphon_store::transfer::{Progress, Tally, copy, transfer};
use serde_json::json;

use super::progress::ProgressLine;
use super::{Outcome, beside, config_in};

#[derive(clap::Args)]
pub(super) struct Migrate {
    /// Where the data is: a data folder or a postgres:// URL [default: where `serve` would keep it]
    #[arg(long, value_name = "PLACE")]
    from: Option<String>,
    /// Where it goes: an empty data folder or database
    #[arg(long, value_name = "PLACE")]
    to: String,
    /// The installation's data folder [default: where `serve` would keep it]
    #[arg(long, env = "ANTIPHON_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct Backup {
    /// The backup's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The installation's data folder [default: where `serve` would keep it]
    #[arg(long, env = "ANTIPHON_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

pub(super) async fn migrate(Migrate { from, to, data, json }: Migrate) -> Outcome {
    let usual = config_in(data)?;
    let at = |place: String| {
        if Config::is_database_url(&place) {
            Ok(Config { database: Some(place), ..usual.clone() })
        } else if ["://", "host=", "dbname="].iter().any(|sign| place.contains(sign)) {
            // It is not quoted, since it may hold a password.
            Err("a database must be named by a URL that starts with postgres://")
        } else {
            Ok(in_folder(place.into(), &usual))
        }
    };
    let (from, to) = (from.map_or_else(|| Ok(usual.clone()), at)?, at(to)?);
    run(&*from.open_store(Opening::Existing).await?, &from, &to, false, json).await?;
    if from.database.is_none() {
        std::fs::write(from.moved_file(), to.place())?;
    }
    Ok(())
}

pub(super) async fn backup(Backup { folder, data, json }: Backup) -> Outcome {
    let from = config_in(data)?;
    run(&*from.open_store(Opening::ToRead).await?, &from, &in_folder(folder, &from), true, json).await
}

pub(super) async fn restore(Backup { folder, data, json }: Backup) -> Outcome {
    let to = config_in(data)?;
    let from = in_folder(folder, &to);
    run(&*from.open_store(Opening::ToRead).await?, &from, &to, true, json).await
}

fn in_folder(data: PathBuf, like: &Config) -> Config {
    Config { data, database: None, ..like.clone() }
}

async fn run(source: &dyn Store, from: &Config, to: &Config, while_in_use: bool, json: bool) -> Outcome {
    let copied: Outcome<_> = async {
        let has_key = holds_key(source, &from.key_source()).await?;
        // A key file that is not in use may hold a key that has been retired.
        let copies_key = has_key && from.secret_key.is_none();
        beside::check_destination(from, to, copies_key)?;
        Ok((copy_data(source, to, while_in_use).await?, has_key, copies_key))
    }
    .await;
    source.close().await?;
    let (tally, has_key, copies_key) = copied?;
    beside::copy_all(from, to, copies_key)?;
    if !has_key {
        eprintln!(
            "The key that opens this data's secrets is not here, so it was not copied. \
             Keep it yourself: a server needs it as ANTIPHON_SECRET_KEY."
        );
    }
    if json {
        println!(
            "{}",
            json!({ "entities": tally.entities, "events": tally.events, "rows": tally.rows, "records": tally.records })
        );
        return Ok(());
    }
    println!("Copied and checked {}, from {} to {}.", describe(tally), from.place(), to.place());
    let key = to.secret_key_file();
    if !has_key {
        return Ok(());
    } else if !copies_key {
        println!("Secrets are encrypted with the key in ANTIPHON_SECRET_KEY. It was not copied, so keep it yourself.");
    } else if to.database.is_some() {
        println!(
            "Secrets are encrypted with the key in {}. Give it to every process as ANTIPHON_SECRET_KEY.",
            key.display()
        );
    } else if key.exists() {
        println!("Secrets are encrypted with the key in {}. Keep that folder private.", key.display());
    }
    Ok(())
}

async fn copy_data(source: &dyn Store, to: &Config, while_in_use: bool) -> Outcome<Tally> {
    let (destination, line) = (to.open_store(Opening::OrCreate).await?, ProgressLine::new());
    let show = |progress: Progress| match progress {
        Progress::Copied(tally) => line.show(format_args!("Copying: {}", describe(tally))),
        Progress::Checked(tally) => line.show(format_args!("Checking: {}", describe(tally))),
    };
    let copied = match while_in_use {
        true => copy(source, &*destination, show).await,
        false => transfer(source, &*destination, &to.place(), show).await,
    };
    destination.close().await?;
    Ok(copied?)
}

fn describe(Tally { entities, events, rows, records }: Tally) -> String {
    let entities = if entities == 1 { "1 entity".to_owned() } else { format!("{entities} entities") };
    format!("{entities}, {events} events, {rows} rows and {records} records")
}
