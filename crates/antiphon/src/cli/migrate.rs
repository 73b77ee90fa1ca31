//! `antiphon migrate`.

use antiphon::{Config, ServeError};
use antiphon_store::transfer::{Progress, Tally, transfer};

use super::progress::ProgressLine;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where the data is: a data folder or a postgres:// URL [default: where `serve` would keep it]
    #[arg(long, value_name = "PLACE")]
    from: Option<String>,
    /// Where it goes: an empty data folder or database
    #[arg(long, value_name = "PLACE")]
    to: String,
}

pub(super) async fn run(Arguments { from, to }: Arguments) -> Result<(), ServeError> {
    let usual = Config::from_environment()?;
    let at = |place: String| match Config::is_database_url(&place) {
        true => Config { database: Some(place), ..usual.clone() },
        false => Config { data: place.into(), database: None, ..usual.clone() },
    };
    let (from, to) = (from.map_or_else(|| usual.clone(), at), at(to));
    let (source, destination) = (from.open_existing_store().await?, to.open_store().await?);
    let line = ProgressLine::new();
    let moved = transfer(&*source, &*destination, |progress| match progress {
        Progress::Copied(tally) => line.show(format_args!("Copying: {}", describe(tally))),
        Progress::Checked(tally) => line.show(format_args!("Checking: {}", describe(tally))),
    });
    let moved = moved.await;
    drop(line);
    source.close().await.and(destination.close().await)?;
    println!("Copied and checked {}. The original is unchanged.", describe(moved?));

    let key = from.secret_key_file();
    if to.database.is_none() && key.exists() && !to.secret_key_file().exists() {
        std::fs::copy(&key, to.secret_key_file())?;
    } else if key.exists() {
        println!(
            "Secrets are still encrypted with the key in {}. Give it to every process as ANTIPHON_SECRET_KEY.",
            key.display()
        );
    }
    Ok(())
}

pub(super) fn describe(Tally { entities, events, rows, records }: Tally) -> String {
    format!("{entities} entities, {events} events, {rows} rows and {records} records")
}
