//! `antiphon migrate`, `backup` and `restore`: each copies one store into an empty one, and checks the copy.

use std::path::PathBuf;

use antiphon::Config;
use antiphon_store::Store;
use antiphon_store::transfer::{Progress, Tally, copy, transfer};
use serde_json::json;

use super::progress::ProgressLine;
use super::{Outcome, config_in};

#[derive(clap::Args)]
pub(super) struct Migrate {
    /// Where the data is: a data folder or a postgres:// URL [default: where `serve` would keep it]
    #[arg(long, value_name = "PLACE")]
    from: Option<String>,
    /// Where it goes: an empty data folder or database
    #[arg(long, value_name = "PLACE")]
    to: String,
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

pub(super) async fn migrate(Migrate { from, to, json }: Migrate) -> Outcome {
    let usual = config_in(None)?;
    let at = |place: String| match Config::is_database_url(&place) {
        true => Config { database: Some(place), ..usual.clone() },
        false => in_folder(place.into(), &usual),
    };
    let (from, to) = (from.map_or_else(|| usual.clone(), at), at(to));
    run(&*from.open_existing_store().await?, &from, &to, false, json).await
}

pub(super) async fn backup(Backup { folder, data, json }: Backup) -> Outcome {
    let from = config_in(data)?;
    run(&*from.open_store_beside_server().await?, &from, &in_folder(folder, &from), true, json).await
}

pub(super) async fn restore(Backup { folder, data, json }: Backup) -> Outcome {
    let to = config_in(data)?;
    let from = in_folder(folder, &to);
    run(&*from.open_store_beside_server().await?, &from, &to, true, json).await
}

fn in_folder(data: PathBuf, like: &Config) -> Config {
    Config { data, database: None, ..like.clone() }
}

async fn run(source: &dyn Store, from: &Config, to: &Config, while_in_use: bool, json: bool) -> Outcome {
    let copied = copy_data(source, to, while_in_use).await;
    source.close().await?;
    let tally = copied?;
    for name in Config::FILES {
        copy_files(&from.data.join(name), &to.data.join(name))?;
    }
    if json {
        println!(
            "{}",
            json!({ "entities": tally.entities, "events": tally.events, "rows": tally.rows, "records": tally.records })
        );
        return Ok(());
    }
    println!("Copied and checked {}. The original is unchanged.", describe(tally));
    let key = to.secret_key_file();
    if key.exists() {
        let advice = if to.database.is_some() {
            "Give it to every process as ANTIPHON_SECRET_KEY"
        } else {
            "Keep that folder private"
        };
        println!("Secrets are encrypted with the key in {}. {advice}.", key.display());
    }
    Ok(())
}

async fn copy_data(source: &dyn Store, to: &Config, while_in_use: bool) -> Outcome<Tally> {
    let (destination, line) = (to.open_store().await?, ProgressLine::new());
    let show = |progress: Progress| match progress {
        Progress::Copied(tally) => line.show(format_args!("Copying: {}", describe(tally))),
        Progress::Checked(tally) => line.show(format_args!("Checking: {}", describe(tally))),
    };
    let copied = match while_in_use {
        true => copy(source, &*destination, show).await,
        false => transfer(source, &*destination, show).await,
    };
    destination.close().await?;
    Ok(copied?)
}

/// Copies a file or a folder if there is one. It replaces nothing, and leaves links out.
fn copy_files(from: &std::path::Path, to: &std::path::Path) -> std::io::Result<()> {
    let Ok(kind) = from.symlink_metadata() else { return Ok(()) };
    if kind.is_dir() {
        return from
            .read_dir()?
            .try_for_each(|entry| entry.and_then(|it| copy_files(&it.path(), &to.join(it.file_name()))));
    }
    if kind.is_file() && !to.exists() {
        to.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::copy(from, to)?;
        std::fs::File::open(to)?.sync_all()?;
    }
    Ok(())
}

fn describe(Tally { entities, events, rows, records }: Tally) -> String {
    format!("{entities} entities, {events} events, {rows} rows and {records} records")
}
