//! Starting, idling and listing, with few conversations and with many.

use std::time::Duration;

use futures_util::future::join_all;

use crate::Bench;
use crate::chat::{create, send};
use crate::http::{Connection, patiently};
use crate::inputs::Inputs;
use crate::report::{Figure, median, medians, timed};
use crate::server::Installation;

const WRITERS: usize = 64;
/// Enough to fill the first page of each list, so that both sides send as much.
const FEW: usize = 1000;
/// Work that follows the start counts towards idle memory too.
const IDLE: Duration = Duration::from_secs(1);

/// Makes conversations that each have an open question.
async fn populate(bench: &Bench, entities: usize) -> Installation {
    let installation = Installation::product(bench);
    let server = installation.start().await;
    let writer = async |first: usize| {
        let (mut connection, mut inputs) = (server.connect().await, Inputs::new(first as u64));
        for number in (first..entities).step_by(WRITERS) {
            let address = format!("playground/{number}");
            create(&mut connection, &address).await;
            send(&mut connection, &address, &if number % 2 == 0 { inputs.choice() } else { inputs.form().0 }).await;
        }
    };
    join_all((0..WRITERS).map(writer)).await;

    let (mut connection, mut inputs) = (server.connect().await, Inputs::new(0));
    patiently("every wake to end", async { while count_idle(&mut connection).await != entities {} }).await;
    for number in (0..100).map(|_| inputs.below(entities)) {
        let asked = connection.get(&format!("/api/entities/playground/{number}/collections/interactions")).await;
        assert_eq!(asked["rows"][0]["status"], "open", "conversation {number} has no open question");
    }
    installation
}

async fn count_idle(connection: &mut Connection) -> usize {
    let (mut idle, mut before) = (0, String::new());
    loop {
        let page = connection.get(&format!("/api/entities?limit=1000{before}")).await;
        idle += page["entities"].as_array().unwrap().iter().filter(|entity| entity["busy"] == false).count();
        let Some(next) = page["next"].as_str() else { return idle };
        before = format!("&before={}", url::form_urlencoded::byte_serialize(next.as_bytes()).collect::<String>());
    }
}

/// The first page of conversations and of questions, as the app asks for them: just after a start, and then the median.
async fn listing(bench: &Bench, installation: &Installation) -> [f64; 4] {
    let server = installation.start().await;
    let (mut connection, mut figures) = (server.connect().await, Vec::new());
    for list in ["entities", "questions"] {
        let mut times = Vec::new();
        for _ in 0..=bench.repeats(10) {
            let (page, ms) = timed(connection.fetch(&format!("/api/{list}"))).await;
            assert!(serde_json::from_slice::<serde_json::Value>(&page).unwrap()[list][0].is_object(), "no {list}");
            times.push(ms);
        }
        figures.extend([times.remove(0), median(times)]);
    }
    figures.try_into().unwrap()
}

pub(super) async fn run(bench: &Bench) {
    let entities = bench.size(100_000);
    let few = FEW.min(entities.div_ceil(5));
    let (crowded, seeding) = timed(populate(bench, entities)).await;
    let (sparse, used, floor) = (populate(bench, few).await, Installation::product(bench), Installation::floor());
    drop((used.start().await, floor.start().await));

    let (mut ready, mut memory, mut lists) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    for _ in 0..bench.repeats(5) {
        let (new, new_floor) = (Installation::product(bench), Installation::floor());
        let mut servers = Vec::new();
        for installation in [&new, &new_floor, &used, &crowded, &floor] {
            servers.push(installation.start().await);
            // What one does after it is ready must not slow the next.
            tokio::time::sleep(IDLE / 10).await;
        }
        tokio::time::sleep(IDLE).await;
        ready.push(std::array::from_fn(|place| servers[place].ready_ms));
        memory.push(std::array::from_fn(|place| servers[place].resident_mib()));
        drop(servers);
        lists[0].push(listing(bench, &crowded).await);
        lists[1].push(listing(bench, &sparse).await);
    }

    let [new, new_floor, used, crowded, floor] = medians(&ready);
    let with_many = format!("with {entities} open questions");
    bench.show(Figure::ms("Ready, on a new data folder", new).against("floor", new_floor).ratio_at_most(10.0));
    bench.show(Figure::ms("Ready, after a kill", used).against("floor", floor).ratio_at_most(10.0));
    bench.show(Figure::ms(format!("Ready, {with_many}"), crowded).against("floor", floor).ratio_at_most(10.0));
    let [new, new_floor, _, crowded, floor] = medians(&memory);
    bench.show(Figure::new("Idle memory", new, "MiB").against("floor", new_floor).at_most(25.0));
    bench.show(Figure::new(format!("Idle memory, {with_many}"), crowded, "MiB").against("floor", floor).at_most(25.0));

    let [many, fewer] = lists.map(|rounds| medians(&rounds));
    let names = ["conversations, first", "conversations, again", "questions, first", "questions, again"];
    for (place, name) in names.into_iter().enumerate() {
        let figure = Figure::ms(format!("Listing {entities} {name}"), many[place]);
        bench.show(figure.against(&format!("with {few}"), fewer[place]));
    }
    bench.show(Figure::new("Conversations made, each with its question", entities as f64 / seeding * 1e3, "/s"));
}
