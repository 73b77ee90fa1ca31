//! The first turn after a restart, in a long conversation and in an empty one.

use std::time::Instant;

use crate::Bench;
use crate::chat::{Chat, create};
use crate::inputs::Inputs;
use crate::model::{Model, OPENING};
use crate::report::{Figure, medians, since};
use crate::server::Installation;

const WINDOW_TOKENS: usize = 32_000;
/// A model is told of at most this many turns that it missed.
const MISSED_TURNS: usize = 200;
/// Enough to fill the window, and to have it summarised.
const MODEL_TURNS: usize = 200;

/// Starts the server, and times a turn there from the opening of its live stream.
async fn first_turn(installation: &Installation, address: &str, text: &str, expected: &str) -> f64 {
    let server = installation.start().await;
    let began = Instant::now();
    let mut chat = Chat::join(&server, &server, address).await;
    let (reply, ms) = (chat.turn(text).await, since(began));
    reply.assert_says(expected);
    chat.settle().await;
    ms
}

pub(super) async fn run(bench: &Bench) {
    let (messages, restarts, installation) = (bench.size(100_000), bench.repeats(21), Installation::product(bench));
    let (turns, missed, modelled) = (messages / 2, bench.repeats(MISSED_TURNS), bench.repeats(MODEL_TURNS));
    let server = installation.start().await;
    let fill = async |address: &str, turns: usize, seed: u64| {
        let mut inputs = Inputs::new(seed);
        Chat::join(&server, &server, address).await.fill(turns, || inputs.message()).await;
    };
    let mut connection = server.connect().await;
    let empty =
        (0..restarts).flat_map(|number| ["playground", "assistant"].map(|kind| format!("{kind}/empty-{number}")));
    for address in empty.chain(["playground/long", "assistant/long", "assistant/recent"].map(String::from)) {
        create(&mut connection, &address).await;
    }

    // Most of the assistant's history is written with no model, which would take minutes. The two conversations then end
    // with the same turns, so the model is sent the same in both, and they differ only in what came before.
    tokio::join!(fill("playground/long", turns, 1), fill("assistant/long", turns.saturating_sub(missed + modelled), 2));
    tokio::join!(fill("assistant/long", missed, 3), fill("assistant/recent", missed, 3));
    let model = Model::serve(&server, WINDOW_TOKENS).await;
    for address in ["assistant/long", "assistant/recent"] {
        model.rewind();
        fill(address, modelled, 4).await;
    }
    drop(server);

    let (mut rounds, mut inputs) = (Vec::new(), Inputs::new(5));
    for number in 0..restarts {
        let (text, empty) = (inputs.message(), format!("empty-{number}"));
        let playground = async |id: &str| first_turn(&installation, &format!("playground/{id}"), &text, &text).await;
        let assistant = async |id: &str| {
            model.rewind();
            first_turn(&installation, &format!("assistant/{id}"), &text, OPENING).await
        };
        let (long, new) = (playground("long").await, playground(&empty).await);
        rounds.push([long, new, assistant("long").await, assistant("recent").await, assistant(&empty).await]);
    }
    let [playground, empty_playground, assistant, recent, empty_assistant] = medians(&rounds);
    let first = |agent: &str, ms| Figure::ms(format!("First turn, {agent} with {messages} messages"), ms);
    bench.show(first("playground", playground).against("empty", empty_playground).ratio_at_most(1.2));
    bench.show(first("assistant", assistant).against("empty", empty_assistant).ratio_at_most(1.2));
    let last = format!("its last {}", 2 * (missed + modelled));
    bench.show(Figure::ms("The same, against one that sends the model as much", assistant).against(&last, recent));
}
