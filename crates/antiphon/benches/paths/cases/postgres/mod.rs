//! Turns on PostgreSQL: one against the same SQL from pgbench, and a crowd against the floor, on one to three processes.

mod replay;

use std::collections::HashMap;

use antiphon_testbed::Cluster;

use self::replay::Replay;
use super::turns::{CONVERSATIONS, LOAD};
use crate::Bench;
use crate::chat::{Chat, create, crowd, plain_turn, saturate};
use crate::inputs::Inputs;
use crate::report::{Figure, median, medians};
use crate::server::{Installation, processor_ms};

/// A send and its wake.
const COMMITS_A_TURN: f64 = 2.0;

/// How many processes, and whether each conversation is read from another than it is sent to.
const LAYOUTS: [(usize, bool); 4] = [(1, false), (2, false), (3, false), (3, true)];

fn installation(bench: &Bench, url: &str) -> Installation {
    Installation::product(bench).with("ANTIPHON_DATABASE", url).with("ANTIPHON_SECRET_KEY", &"5e".repeat(32))
}

fn number(cluster: &Cluster, url: &str, sql: &str) -> f64 {
    cluster.sql(url, sql).trim().parse().unwrap()
}

async fn alone(bench: &Bench, cluster: &Cluster) {
    let (mut replay, turns) = (Replay::record(bench, cluster).await, bench.repeats(300));
    let server = installation(bench, &cluster.new_database()).start().await;
    let (mut chat, mut inputs, mut rounds) =
        (Chat::create(&server, "playground/alone").await, Inputs::new(1), Vec::new());
    for _ in 0..bench.repeats(3) {
        let ours = median(chat.echoes(turns, || inputs.message()).await);
        rounds.push([ours, replay.median_ms(turns, false), replay.median_ms(turns, true)]);
    }
    let [ours, stepwise, pipelined] = medians(&rounds);
    let name = format!("Median turn, against its {} statements", replay.statements());
    bench.show(Figure::ms(name, ours).against("pgbench", stepwise).ratio_at_most(3.0));
    bench.show(Figure::ms("The same, with pgbench pipelining each transaction", ours).against("pgbench", pipelined));
}

/// The processor time so far of each process of the cluster.
fn database_time(cluster: &Cluster, url: &str) -> HashMap<u32, f64> {
    let processes = cluster.sql(url, "select pid from pg_stat_activity where pid <> pg_backend_pid()");
    processes.lines().map(|id| id.parse().unwrap()).filter_map(|id| Some((id, processor_ms(id)?))).collect()
}

async fn together(bench: &Bench, cluster: &Cluster, (processes, crossed): (usize, bool)) -> [f64; 7] {
    let (url, mut servers, mut chats) = (cluster.new_database(), Vec::new(), Vec::new());
    for _ in 0..processes {
        servers.push(installation(bench, &url).start().await);
    }
    for place in 0..bench.size(CONVERSATIONS) {
        let (address, home) = (format!("playground/{place}"), &servers[place % processes]);
        create(&mut home.connect().await, &address).await;
        chats.push(Chat::join(home, &servers[(place + usize::from(crossed)) % processes], &address).await);
    }
    // Connections are opened and statements prepared on first use.
    saturate(&mut chats, bench.span(LOAD) / 10, plain_turn).await;

    let counters = || {
        let ours: f64 = servers.iter().map(|server| processor_ms(server.process()).unwrap()).sum();
        let asked = ["select txid_current()", "select pg_current_wal_lsn() - '0/0'"];
        let [transactions, journal] = asked.map(|sql| number(cluster, &url, sql));
        [transactions, journal, ours, processor_ms(std::process::id()).unwrap()]
    };
    let (database_before, before) = (database_time(cluster, &url), counters());
    let load = saturate(&mut chats, bench.span(LOAD), plain_turn).await;
    let (after, database_after) = (counters(), database_time(cluster, &url));
    let [transactions, journal, ours, client] =
        std::array::from_fn(|place| (after[place] - before[place]) / load.turns);
    let database: f64 = database_after.iter().map(|(id, ms)| ms - database_before.get(id).unwrap_or(&0.0)).sum();
    let open =
        "select count(*) from pg_stat_activity where application_name = 'antiphon' and datname = current_database()";
    let connections = number(cluster, &url, open) / processes as f64;
    let replies = "select count(*) from antiphon.log where position('\"replyTo\"' in body) > 0";
    assert!(number(cluster, &url, replies) >= load.turns, "the replies are not in PostgreSQL");
    let [ours, database, client] = [ours, database / load.turns, client].map(|ms| ms * 1e3);
    [load.per_second, COMMITS_A_TURN / transactions, ours, database, client, connections, journal]
}

pub(super) async fn run(bench: &Bench) {
    let cluster = Cluster::start();
    cluster.crash();
    cluster.resume(replay::LOGGING);
    let url = cluster.new_database();
    assert_eq!(cluster.sql(&url, "select current_setting('fsync'), current_setting('synchronous_commit')"), "on|on\n");
    alone(bench, &cluster).await;

    let (size, mut floors, mut rounds) = (bench.size(CONVERSATIONS), Vec::new(), LAYOUTS.map(|_| Vec::new()));
    for _ in 0..bench.repeats(3) {
        let floor = Installation::floor().start().await;
        floors.push(saturate(&mut crowd(&floor, "plain", size).await, bench.span(LOAD), plain_turn).await.per_second);
        for (layout, rounds) in LAYOUTS.into_iter().zip(&mut rounds) {
            rounds.push(together(bench, &cluster, layout).await);
        }
    }
    for ((processes, crossed), rounds) in LAYOUTS.into_iter().zip(rounds) {
        let [per_second, batch, ours, database, client, connections, journal] = medians(&rounds);
        let reading = if crossed { ", read from another" } else { "" };
        let name = format!("Turns in {size} conversations, {processes}-process cluster{reading}");
        bench.show(Figure::new(name, per_second, "/s").against("floor", median(floors.clone())).ratio_at_least(0.25));
        bench.show(Figure::new("  Commits in a transaction", batch, ""));
        bench.show(Figure::new("  Antiphon's processor time for a turn", ours, "µs").against("PostgreSQL's", database));
        bench.show(Figure::new("  The load generator's", client, "µs"));
        bench.show(Figure::new("  Connections of a process", connections, ""));
        bench.show(Figure::new("  Write-ahead log for a turn", journal, "bytes"));
    }
}
