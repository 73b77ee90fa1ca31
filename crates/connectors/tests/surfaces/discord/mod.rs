mod commands;
mod gateway;
mod interactions;
mod messages;
mod strictness;

use antiphon::prelude::*;
use antiphon_connectors::{Site, discord};
use antiphon_runtime::Builder;
use antiphon_testbed::discord::Discord;

use crate::rig::{Surface, eventually};

type Rig = crate::rig::Rig<Discord>;

impl Surface for Discord {
    fn install(builder: Builder, site: Site) -> Builder {
        builder.plugin(discord::Discord::new(site)).agent(commands::agent())
    }
}

crate::suite::surface_suite!(Discord);

fn yes_or_no() -> Question {
    Question::new(Choice::new("c").option("y", "Yes").option("n", "No"))
}

async fn card_says(rig: &Rig, words: &str) -> String {
    eventually(words, async || Some(rig.status().await).filter(|status| status.contains(words))).await
}

/// What the agent has been sent.
fn sources(rig: &Rig) -> Vec<String> {
    rig.lab.inputs.lock().iter().map(|input| input["source"].as_str().unwrap().to_owned()).collect()
}

/// Stops the store's writes until it is dropped.
fn stall_store(rig: &Rig) -> rusqlite::Connection {
    let connection = rusqlite::Connection::open(rig.data.path().join("antiphon.db")).unwrap();
    connection.execute_batch("BEGIN IMMEDIATE").unwrap();
    connection
}
