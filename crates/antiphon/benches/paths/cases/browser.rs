//! Sets the stage for the scripts in `web/bench`, which drive Chromium, and shows their figures.

use std::process::Stdio;

use serde::Deserialize;
use serde_json::{Value, json};

use super::tokens::{self, REPLIES};
use crate::Bench;
use crate::chat::{Chat, create};
use crate::http::TOKEN;
use crate::inputs::Inputs;
use crate::model::{self, Model};
use crate::report::Figure;
use crate::server::Installation;

/// A small window keeps the model's turns quick, so that a long conversation of them takes seconds to write.
const WINDOW_TOKENS: usize = 8192;

/// A line that a script prints.
#[derive(Deserialize)]
struct Printed {
    name: String,
    value: f64,
    unit: String,
    against: Option<(String, f64)>,
    most: Option<f64>,
}

async fn script(bench: &Bench, name: &str, settings: Value) {
    let mut node = tokio::process::Command::new("node");
    node.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../web")).arg(format!("bench/{name}"));
    let running = node.arg(settings.to_string()).stdout(Stdio::piped()).kill_on_drop(true).spawn().expect("Node");
    let output = running.wait_with_output().await.unwrap();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let Printed { name, value, unit, against, most } = serde_json::from_str(line).expect(line);
        let mut figure = Figure::new(name, value, &unit);
        if let Some((reference, value)) = against {
            figure = figure.against(&reference, value);
        }
        bench.show(if let Some(most) = most { figure.at_most(most) } else { figure });
    }
    assert!(output.status.success(), "web/bench/{name} failed");
}

pub(super) async fn app(bench: &Bench) {
    let (server, mut inputs, messages) =
        (Installation::product(bench).start().await, Inputs::new(1), bench.size(10_000));
    Model::serve(&server, WINDOW_TOKENS).await;
    let (mut chat, last) = (Chat::create(&server, "assistant/long").await, "That is all for today.");
    chat.fill(messages / 2 - 1, || inputs.message()).await;
    chat.turn(last).await;
    let (replies, tokens) = (bench.size(REPLIES), tokens::length(bench));
    let others: Vec<String> = (1..replies).map(|number| format!("assistant/other-{number}")).collect();
    for address in &others {
        create(&mut chat.connection, address).await;
    }
    let settings = json!({
        "url": format!("http://{}", server.address),
        "token": TOKEN,
        "conversation": { "address": "assistant/long", "messages": messages, "last": last },
        "openings": bench.repeats(5),
        "scrolledRows": bench.repeats(600).max(20).min(messages / 2),
        "stream": { "tokens": tokens, "alone": model::paced(1, tokens), "together": model::paced(replies, tokens), "others": others },
    });
    script(bench, "app.mjs", settings).await;
}

pub(super) async fn typing(bench: &Bench) {
    script(bench, "composer.mjs", json!({ "scale": bench.scale, "rounds": bench.repeats(2) })).await;
}
