//! The fault harness: real processes under load and under faults, and then a check of everything that happened.
//!
//! `docs/faults.md` says how to run it for longer. The seed fixes the inputs and the faults, but not their timing.

mod bot;
mod client;
mod faults;
mod fleet;
mod history;
mod ledger;
mod load;
mod readers;
mod report;

use std::collections::HashMap;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::bot::Bot;
use crate::client::Client;
use crate::fleet::{Fleet, Store};
use crate::load::Phase;
use crate::report::Report;

/// How long anything may take that must happen. It is generous, for machines that are busy with other work.
const PATIENCE: Duration = Duration::from_secs(60);

fn setting<T: FromStr>(name: &str) -> Option<T> {
    Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} has a value that cannot be used")))
}

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == [ledger::SERVE] {
        return ledger::serve().await;
    }
    // `cargo test NAME` gives its filter to every test binary.
    if arguments.iter().any(|word| word == "--list" || !(word.starts_with('-') || "faults".contains(word))) {
        println!("faults: filtered out");
        return ExitCode::SUCCESS;
    }
    let seed = setting("FAULTS_SEED").unwrap_or(1);
    let stores = setting("FAULTS_STORE").map_or(vec![Store::Sqlite, Store::Postgres], |store| vec![store]);
    let runs = stores.into_iter().map(|store| run(store, seed, setting("FAULTS_KILLS")));
    let passed = JoinSet::from_iter(runs).join_all().await;
    if passed.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

async fn run(store: Store, seed: u64, kills: Option<usize>) -> bool {
    let (mut rng, report) = (Rng::with_seed(seed), Arc::new(Report::new(store, seed)));
    let mut fleet = Fleet::start(store, report.clone()).await;
    let client = Client::new(fleet.doors(), rng.fork(), report.clone());
    let (phase, phases) = watch::channel(Phase::Faults);
    let bot = Bot::pair(&client).await;
    let (load_rng, plan) = (rng.fork(), faults::plan(store, kills, &mut rng));

    let trouble = async {
        let probes = faults::apply(&plan, &mut fleet, &client, &mut rng, &phases).await;
        report.log("The faults are over");
        phase.send_replace(Phase::Settling);
        tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            phase.send_replace(Phase::Over);
        });
        probes.join_all().await
    };
    let (probes, chats, phone) = tokio::join!(trouble, load::run(&client, load_rng, &phases), bot.talk(&phases));

    report.log("Everything has settled");
    let mut logs = HashMap::new();
    let owners = probes.iter().chain(&chats).map(|conversation| (&client, conversation));
    for (reader, conversation) in owners.chain([(&bot.client, &phone)]) {
        let log = readers::check(reader, conversation, &mut rng).await;
        history::check(conversation, &log, &report);
        logs.insert(conversation.address.as_str(), log);
    }
    history::check_relays(&logs, &report);
    bot.check(&phone, &fleet.freezes, &report).await;
    fleet.check();
    report.print()
}
