//! Agents that are not written in Rust, against ones that are, on the same server.

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::turns::{CONVERSATIONS, LOAD};
use crate::Bench;
use crate::chat::{Chat, crowd, plain_turn, saturate};
use crate::http::host;
use crate::inputs::Inputs;
use crate::model::{Model, OPENING};
use crate::report::{Figure, medians, timed};
use crate::server::{Installation, write_file};

const AGENT: &str = r#"
description = "Takes notes"

[commands.note]
description = "Take a note"
arguments = [{ name = "what" }]
reply = "Noted: {what}"
"#;

/// Does what the playground does with a message.
async fn echo(Json(wake): Json<Value>) -> Json<Value> {
    let reply = wake["data"]["source"].as_str().map(|text| json!({ "type": "reply", "text": text, "markers": true }));
    Json(json!({ "effects": reply.as_slice() }))
}

async fn remote(bench: &Bench) {
    let (server, url) =
        (Installation::product(bench).start().await, host(Router::new().route("/", post(echo)), 0).await);
    server.connect().await.call("PUT", "/api/entity-types/remote", &json!({ "url": url })).await;
    let (mut remote, mut rust) = (Chat::create(&server, "remote/a").await, Chat::create(&server, "playground/a").await);
    let (mut inputs, mut rounds) = (Inputs::new(1), Vec::new());
    for text in (0..bench.repeats(500)).map(|_| inputs.message()) {
        rounds.push([remote.echo(&text).await, rust.echo(&text).await]);
    }
    let [remote, rust] = medians(&rounds);
    bench.show(Figure::ms("Median turn of a remote handler", remote).against("in Rust", rust));

    let (size, span, mut chats) = (bench.size(CONVERSATIONS), bench.span(LOAD), Vec::new());
    for number in 0..size {
        chats.push(Chat::create(&server, &format!("remote/{number}")).await);
    }
    let remote = saturate(&mut chats, span, plain_turn).await.per_second;
    let rust = saturate(&mut crowd(&server, "plain", size).await, span, plain_turn).await.per_second;
    bench.show(Figure::new(format!("Its turns in {size} conversations"), remote, "/s").against("in Rust", rust));
}

/// Its command against the playground's reply, and its model's reply against the assistant's.
async fn folder(bench: &Bench) {
    let agents = tempfile::tempdir().unwrap();
    write_file(&agents.path().join("notes/agent.toml"), AGENT);
    write_file(&agents.path().join("notes/instructions.md"), "You help people to keep notes. Be brief.");
    let server = Installation::product(bench).with("ANTIPHON_AGENTS", agents.path().to_str().unwrap()).start().await;
    let (model, mut chats) = (Model::serve(&server, 32_000).await, Vec::new());
    for address in ["notes/commands", "playground/a", "notes/prose", "assistant/a"] {
        chats.push(Chat::create(&server, address).await);
    }
    let (mut inputs, mut rounds) = (Inputs::new(1), Vec::new());
    for _ in 0..bench.repeats(200) {
        let (text, mut round) = (inputs.message(), [0.0; 4]);
        let command = format!("/note {text}");
        let turns = [(&command, "Noted: The"), (&text, &*text), (&text, OPENING), (&text, OPENING)];
        for (place, (source, expected)) in turns.into_iter().enumerate() {
            model.rewind();
            let (reply, ms) = timed(chats[place].turn(source)).await;
            reply.assert_says(expected);
            round[place] = ms;
            chats[place].settle().await;
        }
        rounds.push(round);
    }
    let [command, playground, prose, assistant] = medians(&rounds);
    bench.show(Figure::ms("Median turn of an agent folder: a command", command).against("in Rust", playground));
    bench.show(Figure::ms("A model's reply", prose).against("the assistant", assistant));
}

pub(super) async fn run(bench: &Bench) {
    remote(bench).await;
    folder(bench).await;
}
