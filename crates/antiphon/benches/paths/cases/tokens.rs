//! What Antiphon adds between a model's token and the feed that the browser reads.

use std::collections::HashMap;
use std::time::Duration;

use crate::Bench;
use crate::chat::{create, send};
use crate::model::{self, Model, TOKENS_A_SECOND};
use crate::report::{Figure, median, quantile};
use crate::server::{Installation, Server};

pub(super) const REPLIES: usize = 200;
/// Less than the time between a feed's keep-alives.
const SILENCE: Duration = Duration::from_secs(10);

/// How many tokens each reply has.
pub(super) fn length(bench: &Bench) -> usize {
    (bench.span(Duration::from_secs(6)).as_secs_f64() * TOKENS_A_SECOND as f64) as usize
}

/// The milliseconds from each token's stamp until it was first in the feed, and how often the feed dropped events.
async fn delays(server: &Server, replies: usize, tokens: usize) -> (Vec<f64>, u32) {
    let mut connection = server.connect().await;
    let addresses: Vec<String> = (0..replies).map(|number| format!("assistant/{number}-of-{replies}")).collect();
    for address in &addresses {
        create(&mut connection, address).await;
    }
    let mut feed = server.connect().await.follow("/api/live").await;
    feed.next().await;
    let ask = async {
        for address in &addresses {
            send(&mut connection, address, &model::paced(replies, tokens)).await;
        }
    };
    let (mut delays, mut gaps) = (HashMap::new(), 0);
    let read = async {
        while delays.len() < replies * tokens {
            let Ok(event) = tokio::time::timeout(SILENCE, feed.next()).await else {
                assert!(gaps > 0, "only {} of {} tokens came", delays.len(), replies * tokens);
                return;
            };
            let now = model::now();
            gaps += u32::from(event.contains(r#"{"kind":"sync"}"#));
            assert!(!event.contains(r#""status":"failed""#), "a reply failed: {event}");
            for stamp in model::stamps(&event) {
                delays.entry(stamp).or_insert(now.saturating_sub(stamp) as f64 / 1e3);
            }
        }
    };
    tokio::join!(ask, read);
    (delays.into_values().collect(), gaps)
}

pub(super) async fn run(bench: &Bench) {
    let (server, replies) = (Installation::product(bench).start().await, bench.size(REPLIES));
    Model::serve(&server, 100_000).await;
    let (alone, _) = delays(&server, 1, length(bench) / 2).await;
    let (crowd, gaps) = delays(&server, replies, length(bench)).await;
    let name = format!("Token to feed, {replies} replies of {TOKENS_A_SECOND} tokens a second: median");
    bench.show(Figure::ms(name, median(crowd.clone())).against("one reply", median(alone.clone())));
    let slow = Figure::ms("99th percentile", quantile(crowd, 0.99));
    bench.show(slow.against("one reply", quantile(alone, 0.99)).at_most(50.0));
    bench.show(Figure::new("The feed fell behind and dropped events", gaps.into(), "times").at_most(0.0));
    bench.show(Figure::new("Most memory meanwhile", server.peak_mib(), "MiB"));
}
