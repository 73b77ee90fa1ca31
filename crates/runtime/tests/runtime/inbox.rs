use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use antiphon_runtime::{Agent, Ctx, Error, ErrorKind, Outcome};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::harness::{Chat, Gate, World, scripted};

async fn echo(ctx: Ctx, source: String, gate: Gate) -> Outcome {
    let mut said = source.clone();
    if source.starts_with("hold") {
        gate.wait().await;
    }
    if source == "hold and listen" {
        for message in ctx.take_steering().await? {
            said = format!("{said} + {}", message.input().unwrap().source);
        }
        gate.wait().await;
    }
    ctx.reply(said);
    Ok(())
}

async fn send(chat: &Chat<'_>, source: &str, mode: &str) -> String {
    chat.try_send(source, json!({ "mode": mode })).await.unwrap().key
}

async fn edit(chat: &Chat<'_>, key: &str, patch: Value) -> Result<(), Error> {
    chat.runtime.edit(&chat.who, &chat.address, key, serde_json::from_value(patch).unwrap()).await.map(drop)
}

#[tokio::test]
async fn a_busy_entity_runs_steering_then_immediate_then_queued_messages() {
    let (world, gate) = scripted(echo).await;
    let chat = world.chat("bot/a").await;
    chat.send("hold").await;
    gate.reached().await;
    for (source, mode) in
        [("q1", "queued"), ("i1", "immediate"), ("p", "paused"), ("q2", "queued"), ("s", "steer"), ("i2", "immediate")]
    {
        send(&chat, source, mode).await;
    }
    gate.open();
    assert_eq!(chat.texts().await, ["hold", "s", "i1", "i2", "q1", "q2"]);
}

#[tokio::test]
async fn an_idle_entity_runs_every_mode_but_paused_which_runs_once_when_released() {
    let (world, _) = scripted(echo).await;
    let chat = world.chat("bot/a").await;
    let paused = send(&chat, "paused", "paused").await;
    for mode in ["immediate", "queued", "steer"] {
        send(&chat, mode, mode).await;
        chat.idle().await;
    }
    assert_eq!(chat.texts().await, ["immediate", "queued", "steer"]);
    edit(&chat, &paused, json!({ "mode": "queued" })).await.unwrap();
    assert_eq!(chat.texts().await, ["immediate", "queued", "steer", "paused"]);
}

#[tokio::test]
async fn waiting_messages_can_be_edited_moved_paused_and_withdrawn() {
    let (world, gate) = scripted(echo).await;
    let chat = world.chat("bot/a").await;
    let running = chat.send("hold").await;
    gate.reached().await;
    let mut keys = Vec::new();
    for source in ["a", "b", "c", "d"] {
        keys.push(send(&chat, source, "queued").await);
    }
    edit(&chat, &keys[0], json!({ "mode": "paused" })).await.unwrap();
    edit(&chat, &keys[0], json!({ "mode": "queued", "payload": { "source": "a, edited" } })).await.unwrap();
    edit(&chat, &keys[3], json!({ "position": "0" })).await.unwrap();
    edit(&chat, &keys[1], json!({ "position": "z" })).await.unwrap();
    send(&chat, "e", "queued").await;
    send(&chat, "f", "queued").await;
    chat.runtime.withdraw(&chat.who, &chat.address, &keys[2]).await.unwrap();

    let refusal = edit(&chat, &keys[1], json!({ "payload": { "source": 7 } })).await.unwrap_err();
    assert_eq!(refusal.details()[0].path, "/source");
    assert_eq!(edit(&chat, &running, json!({ "mode": "paused" })).await.unwrap_err().code(), "already_started");
    assert_eq!(edit(&chat, &keys[2], json!({ "mode": "queued" })).await.unwrap_err().code(), "already_started");
    assert_eq!(edit(&chat, "nothing", json!({})).await.unwrap_err().kind(), ErrorKind::NotFound);

    gate.open();
    assert_eq!(chat.texts().await, ["hold", "d", "a, edited", "b", "e", "f"]);
    assert_eq!(chat.row("inbox", &keys[2]).await["status"], "cancelled");
}

#[tokio::test]
async fn a_running_wake_takes_only_its_own_principals_steering_and_keeps_it_through_a_crash() {
    let (mut world, gate) = scripted(echo).await;
    let member = world.person("mia", Role::Member).await;
    let chat = world.chat_as(member.clone(), "bot/a").await;
    chat.send("hold and listen").await;
    gate.reached().await;
    send(&chat, "left", "steer").await;
    send(&world.chat("bot/a").await, "the owner's", "steer").await;
    gate.open();
    gate.reached().await;

    world.restart().await;
    gate.open();
    gate.open();
    assert_eq!(world.chat_as(member, "bot/a").await.texts().await, ["hold and listen + left", "the owner's"]);
    assert_eq!(world.chat("bot/a").await.column("inbox", "fromName").await, [json!(null), json!(null), json!("Owner")]);
}

#[tokio::test]
async fn repeating_a_key_runs_nothing_again() {
    let (mut world, _) = scripted(echo).await;
    let chat = world.chat("bot/a").await;
    for accepted in join_all((0..8).map(|_| chat.try_send("once", json!({ "key": "k" })))).await {
        assert_eq!(accepted.unwrap().key, "k");
    }
    chat.idle().await;
    world.restart().await;
    let chat = world.chat("bot/a").await;
    assert_eq!(chat.try_send("changed", json!({ "key": "k" })).await.unwrap().key, "k");
    assert_eq!(chat.texts().await, ["once"]);
}

#[tokio::test]
async fn a_full_inbox_names_its_limit_and_still_takes_a_repeat() {
    let limits = Limits { pending_inbox: 2, ..Limits::default() };
    let world = World::new(move |builder| builder.agent(Agent::new("bot")).limits(limits.clone())).await;
    let chat = world.chat("bot/a").await;
    let paused = async |key: &str| chat.try_send("x", json!({ "mode": "paused", "key": key })).await;
    paused("a").await.unwrap();
    paused("b").await.unwrap();
    assert!(paused("c").await.unwrap_err().to_string().contains("limits.pending_inbox"));
    paused("b").await.unwrap();
    chat.runtime.withdraw(&chat.who, &chat.address, "a").await.unwrap();
    paused("c").await.unwrap();
}

#[tokio::test]
async fn only_declared_message_types_with_fitting_payloads_get_in() {
    #[derive(serde::Deserialize)]
    struct Order {
        items: Vec<u8>,
    }
    let world = World::with(|| {
        Agent::new("bot").message("order", async |ctx, order: Order| {
            ctx.reply(format!("{:?}", order.items));
            Ok(())
        })
    })
    .await;
    let chat = world.chat("bot/a").await;
    let send = async |kind: &str, payload: Value| chat.try_send("", json!({ "type": kind, "payload": payload })).await;
    assert_eq!(send("order", json!({ "items": [1, "two"] })).await.unwrap_err().details()[0].path, "/items/1");
    for forged in ["refund", "interaction_answer", "interaction_expired"] {
        assert_eq!(send(forged, json!({})).await.unwrap_err().code(), "unknown_message_type");
    }
    let deep = (0..120).fold(json!(1), |inner, _| json!([inner]));
    assert!(send("order", json!({ "items": [], "deep": deep })).await.unwrap_err().to_string().contains("nested"));
    assert_eq!(chat.try_send("hi", json!({ "from": "mia" })).await.unwrap_err().kind(), ErrorKind::Forbidden);
    assert_eq!(chat.rows("inbox").await.len(), 0);

    send("order", json!({ "items": [1, 2] })).await.unwrap();
    assert_eq!(chat.texts().await, ["[1, 2]"]);
}
