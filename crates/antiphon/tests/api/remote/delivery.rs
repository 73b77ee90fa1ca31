use std::time::{Duration, Instant};

use axum::response::Redirect;
use reqwest::StatusCode;
use serde_json::json;

use super::{Puppet, assert_fails, register, yes_or_no};
use crate::harness::{Server, eventually, text};

#[tokio::test(flavor = "multi_thread")]
async fn one_id_lasts_through_retries_a_crash_and_the_retry_button() {
    let (mut server, puppet) = (Server::start(), Puppet::start().await);
    puppet.serve(&server.owner, "desk", json!({ "attempts": 3 })).await.send("go").await.ok();
    let cut_off = puppet.next("input").await;
    let id = cut_off.header("webhook-id").to_owned();
    server.restart();
    let chat = server.owner.chat("desk/a").await;
    let next = async || {
        let call = puppet.next("input").await;
        assert_eq!(call.header("webhook-id"), id);
        call
    };

    let call = next().await;
    let stale = server.owner.with_token(cut_off.json["callback"]["token"].as_str());
    assert_eq!(stale.post("/api/wake/read", json!({ "type": "commands" })).await.status, 401);
    let started = Instant::now();
    call.respond((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]));
    next().await.respond(StatusCode::BAD_GATEWAY);
    next().await.respond((StatusCode::INTERNAL_SERVER_ERROR, "a private trace"));
    assert!(started.elapsed() >= Duration::from_secs(2), "it waits as it is told, and then twice its first wait");
    let failed = eventually("the failure", async || chat.rows("messages").await.pop()).await;
    assert_eq!(failed["error"], "The handler of desk answered 500 Internal Server Error. It was tried 3 times.");

    let retried = chat.answer(&failed, json!({ "value": "retry" })).await;
    next().await.say("At last");
    assert_eq!(text(&chat.reply_to(retried).await), "At last");
    chat.send("go").await.ok();
    assert_ne!(puppet.next("input").await.header("webhook-id"), id);
}

#[tokio::test(flavor = "multi_thread")]
async fn redirects_silence_and_size_end_in_a_plain_failure() {
    let (server, puppet, other) = (Server::start(), Puppet::start().await, Puppet::start().await);
    let chat = puppet.serve(&server.owner, "desk", json!({ "timeoutSeconds": 2, "attempts": 1 })).await;

    let sent = chat.send("go").await;
    puppet.next("input").await.respond(Redirect::temporary(&other.url));
    assert_fails(&chat.reply_to(sent).await, "Redirects are not followed");
    assert!(other.is_idle().await);

    let sent = chat.send("go").await;
    puppet.next("input").await.respond(" ".repeat(5 << 20));
    assert_fails(&chat.reply_to(sent).await, "limits.body_bytes");

    let sent = chat.send("go").await;
    puppet.next("input").await.respond(format!(r#"{{"result":[{}0]}}"#, "0,".repeat(1 << 18)));
    assert_fails(&chat.reply_to(sent).await, "over 262144 JSON values");

    let sent = chat.send("go").await;
    let _silent = puppet.next("input").await.lines();
    assert_fails(&chat.reply_to(sent).await, "silent for 2 s");

    // The port stays taken, so that nobody else can be listening there.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/private-path", closed.local_addr().unwrap());
    register(&server.owner, "desk", json!({ "url": url, "attempts": 2 })).await.ok();
    let failed = chat.say("go").await;
    assert_fails(&failed, "tried 2 times");
    assert!(!failed.to_string().contains("private-path"));
}

#[tokio::test(flavor = "multi_thread")]
async fn lines_are_shown_as_they_come_and_stop_hangs_up() {
    let (server, puppet) = (Server::start(), Puppet::start().await);
    let chat = puppet.serve(&server.owner, "desk", json!({})).await;
    let shown = async |words: &str| {
        eventually(words, async || json!(chat.rows("messageDeltas").await).to_string().contains(words).then_some(()))
            .await;
    };

    let sent = chat.send("go").await;
    let lines = puppet.next("input").await.lines();
    lines
        .send(
            b"\xef\xbb\xbf{\"type\":\"delta\",\"text\":\"One \"}\r\n\r\n{\"type\":\"delta\",\"text\":\"caf\xc3".into(),
        )
        .unwrap();
    shown("One ").await;
    lines.send(b"\xa9\"}\n{\"type\":\"set_state\",\"key\":\"k\",\"value\":1}\n".into()).unwrap();
    shown("café").await;
    let ending = json!({ "type": "delta", "text": ".", "ending": [yes_or_no()] });
    lines.send(format!("{ending}\n{{\"type\":\"end\"}}").into()).unwrap();
    drop(lines);
    let reply = chat.reply_to(sent).await;
    assert_eq!((text(&reply).as_str(), &reply["status"]), ("One café.", &json!("completed")));
    assert!(reply["segments"][1]["key"].is_string());

    let unfinished = "{\"type\":\"remove_state\",\"key\":\"k\"}\n{\"type\":\"delta\",\"text\":\"Half\"}\n";
    let sent = chat.send("go").await;
    puppet.next("input").await.lines().send(unfinished.into()).unwrap();
    assert_fails(&chat.reply_to(sent).await, "cut off");

    let sent = chat.send("go").await;
    let call = puppet.next("input").await;
    let (callback, lines) = (call.callback(), call.lines());
    lines.send(unfinished.into()).unwrap();
    shown("Half").await;
    chat.post("/interrupt", json!({})).await.ok();
    tokio::time::timeout(Duration::from_secs(10), lines.closed()).await.expect("the connection is closed");
    assert_eq!(chat.reply_to(sent).await["status"], "interrupted");
    assert_eq!(callback.post("/read", json!({ "type": "commands" })).await.status, 401);

    chat.send("go").await.ok();
    assert_eq!(puppet.next("input").await.json["state"], json!({ "k": 1 }));
}

#[tokio::test(flavor = "multi_thread")]
async fn invalid_effects_are_refused_whole_with_their_path() {
    let (server, puppet) = (Server::start(), Puppet::start().await);
    let chat = puppet.serve(&server.owner, "desk", json!({})).await;
    let form = |field| json!({ "type": "ask", "widget": { "kind": "form", "fields": [field] } });
    let faults = [
        (json!("reply"), ": An effect must be"),
        (json!({ "type": "repyl" }), "/type: unknown variant"),
        (json!({ "type": "reply", "text": 7 }), "/text: invalid type"),
        (json!({ "type": "reply", "text": "a", "marker": true }), "/marker: There is no field"),
        (json!({ "type": "reply", "segments": [{ "kind": "choice", "options": [] }] }), "/segments/0/options:"),
        (form(json!({ "name": "n", "type": "colour" })), "/widget/fields/0/type: unknown variant"),
        (form(json!({ "name": "n", "type": "file", "max_bytes": 9 })), "/widget/fields/0/max_bytes:"),
        (json!({ "type": "ask", "widget": { "kind": "text", "text": "?" } }), "/widget/kind:"),
        (json!({ "type": "ask", "widget": yes_or_no(), "of": ["nobody"] }), ": There is no person"),
        (json!({ "type": "schedule", "key": "k", "at": "tomorrow" }), "/at:"),
        (json!({ "type": "schedule", "key": "k", "cron": "often" }), ": The cron pattern"),
        (json!({ "type": "send", "to": "$child", "message": "m" }), "/to: Nothing has been saved"),
        (json!({ "type": "register_command", "command": { "name": "no way!" } }), "/command"),
        (json!({ "type": "call_tool", "name": "none" }), "/name:"),
        (json!({ "type": "dispatch" }), ": Only a wake"),
    ];
    for (index, (fault, path)) in faults.into_iter().enumerate() {
        // Every other one comes after an action, before which effects would land early.
        let between = [json!({ "type": "title", "text": "T" }), json!({ "type": "save_memory", "text": "M" })];
        let effects = json!([{ "type": "set_state", "key": "k", "value": 1 }, between[index % 2], fault]);
        assert_fails(&puppet.play(&chat, effects).await, &format!("/effects/2{path}"));
    }
    let effects = json!([{ "type": "reply", "text": "Unseen" }, { "type": "fail", "message": "Out of soup." }]);
    assert_eq!(puppet.play(&chat, effects).await["error"], "Out of soup.");
    for (body, words) in [("<html>", "not JSON"), ("[]", "must be {\"effects\""), ("{\"efects\": []}", "efects")] {
        let sent = chat.send("go").await;
        puppet.next("input").await.respond(body);
        assert_fails(&chat.reply_to(sent).await, words);
    }

    chat.send("go").await.ok();
    let call = puppet.next("input").await;
    assert_eq!((&call.json["state"], call.read(json!({ "type": "memories" })).await), (&json!({}), json!([])));
    assert!(chat.rows("messages").await.iter().all(|reply| reply["status"] == "failed"));
    assert!(server.files_holding("/effects/2/widget/fields/0/type").iter().any(|file| file.ends_with("log")));
}
