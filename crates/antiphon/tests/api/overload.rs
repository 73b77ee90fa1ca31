//! Rates, shares, stalled clients and stopping.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use antiphon::prelude::*;
use antiphon::protocol::limits::Limits;
use antiphon_agent::scripted::{Gate, Script, ScriptedModel};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use crate::harness::{Api, OWNER_TOKEN, Reply, Server, eventually, text};
use crate::modelled::Modelled;

fn echo() -> Agent {
    Agent::new("echo").on_wake(async |ctx| {
        if let Some(input) = ctx.input() {
            ctx.reply(input.source);
        }
        Ok(())
    })
}

async fn serve(agent: Agent, limits: Limits) -> Modelled {
    Modelled::limited(Antiphon::new().agent(agent), json!({ "provider": "openai" }), limits).await
}

async fn connect(api: &Api, head: &str) -> TcpStream {
    let mut socket = TcpStream::connect(api.base.trim_start_matches("http://")).await.unwrap();
    socket.write_all(head.as_bytes()).await.unwrap();
    socket
}

fn head(request: &str, token: &str, more: &str) -> String {
    format!("{request} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n{more}\r\n")
}

async fn until_closed(mut socket: TcpStream) -> String {
    let mut bytes = Vec::new();
    let read = tokio::time::timeout(Duration::from_secs(30), socket.read_to_end(&mut bytes)).await;
    drop(read.expect("the server to hang up"));
    String::from_utf8_lossy(&bytes).into_owned()
}

#[track_caller]
fn assert_limited(reply: &Reply, setting: &str) {
    assert_eq!((reply.status, reply.json["error"]["code"].as_str()), (429, Some("rate_limited")), "{reply:?}");
    assert!(reply.text.contains(setting), "{reply:?}");
    assert!((1..=60).contains(&reply.header("retry-after").parse::<u32>().unwrap()));
}

#[tokio::test]
async fn a_person_who_sends_too_much_is_told_to_wait_and_nobody_else_is() {
    let it = serve(echo(), Limits { messages_per_minute: 2, ..Limits::default() }).await;
    let chat = it.member().await.chat("echo/mia").await;
    chat.say("one").await;
    let refused = chat.send("two").await;
    assert_limited(&refused, "limits.messages_per_minute");
    assert_eq!(chat.rows("inbox").await.len(), 1);

    assert_eq!(text(&it.guest("echo").await.chat("echo/gus").await.say("mine").await), "mine");
    for _ in 0..5 {
        it.chat.send("the owner").await.ok();
    }
}

#[tokio::test]
async fn requests_come_back_after_the_wait_that_was_named() {
    let it = serve(echo(), Limits { requests_per_minute: 30, ..Limits::default() }).await;
    let mia = it.member().await;
    let mut allowed = 0;
    let refused = loop {
        match mia.get("/api/me").await {
            reply if reply.status == 200 => allowed += 1,
            reply => break reply,
        }
        assert!(allowed < 1000);
    };
    assert!(allowed >= 30);
    assert_limited(&refused, "limits.requests_per_minute");
    tokio::time::sleep(Duration::from_secs(refused.header("retry-after").parse().unwrap())).await;
    mia.get("/api/me").await.ok();
}

#[tokio::test]
async fn open_streams_and_bodies_count_until_they_close() {
    let it = serve(echo(), Limits { open_requests: 2, open_bytes: 1000, ..Limits::default() }).await;
    let mia = it.member().await;
    let open = async || mia.request(Method::GET, "/api/live").send().await.unwrap().error_for_status().unwrap();
    let streams = (open().await, open().await);
    assert_limited(&mia.get("/api/me").await, "limits.open_requests");
    drop(streams);
    eventually("the streams to be let go", async || (mia.get("/api/me").await.status == 200).then_some(())).await;

    let upload = async || Reply::of(mia.request(Method::POST, "/api/uploads").body(vec![b'a'; 2000])).await;
    eventually("a lone upload to be taken", async || (upload().await.status == 200).then_some(())).await;
    let stalled = head("POST /api/uploads", mia.token().unwrap(), "content-length: 9000\r\n") + &"a".repeat(900);
    let stalled = connect(&mia, &stalled).await;
    let refused = eventually("a refusal", async || Some(upload().await).filter(|it| it.status != 200)).await;
    assert_limited(&refused, "limits.open_bytes");
    // Its text would fit, but not what is made of it.
    assert_limited(&mia.post("/api/memories", json!({"text": "Tea", "more": [0, 0]})).await, "limits.open_bytes");
    drop(stalled);
    eventually("the bytes to be let go", async || (upload().await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn one_persons_slow_wakes_wait_for_each_other_and_hold_up_nobody_else() {
    let (started, gate) = (Arc::new(AtomicUsize::new(0)), Arc::new(Semaphore::new(0)));
    let shared = (started.clone(), gate.clone());
    let agent = echo().message("slow", move |ctx: Ctx, _: Value| {
        let (started, gate) = shared.clone();
        async move {
            started.fetch_add(1, Ordering::SeqCst);
            gate.acquire().await?.forget();
            ctx.reply("done");
            Ok(())
        }
    });
    let it = serve(agent, Limits { running_wakes: 2, ..Limits::default() }).await;
    let (mia, mut chats) = (it.member().await, Vec::new());
    for id in 0..5 {
        chats.push(mia.chat(&format!("echo/m{id}")).await);
        chats[id].post("/send", json!({ "type": "slow", "payload": {} })).await.ok();
    }
    eventually("two to start", async || (started.load(Ordering::SeqCst) >= 2).then_some(())).await;
    assert_eq!(text(&it.guest("echo").await.chat("echo/gus").await.say("mine").await), "mine");
    assert_eq!(started.load(Ordering::SeqCst), 2);
    gate.add_permits(5);
    for chat in chats {
        chat.reply_saying("done").await;
    }
}

#[tokio::test]
async fn a_handler_that_hangs_fails_and_the_queue_goes_on() {
    let agent = echo().message("hang", async |_, _: Value| std::future::pending().await);
    let it = serve(agent, Limits { wake_seconds: 1, ..Limits::default() }).await;
    let hung = it.chat.post("/send", json!({ "type": "hang", "payload": {} })).await;
    assert_eq!(text(&it.chat.say("next").await), "next");
    let failed = it.chat.reply_to(hung).await;
    assert!(failed["error"].as_str().unwrap().contains("limits.wake_seconds"), "{failed}");
}

#[tokio::test]
async fn the_model_stops_for_a_person_who_has_used_their_share_even_in_stopped_calls() {
    let limits = Limits { model_tokens_per_day: 150, guest_model_tokens_per_day: 1, ..Limits::default() };
    let it =
        Modelled::limited(Antiphon::new().agent(antiphon::assistant()), json!({"provider": "openai"}), limits).await;
    let guest = it.guest("assistant").await.chat("assistant/gus").await;
    it.model.then(Script::text("Once upon").held(&Gate::default()));
    guest.send("A story, please").await.ok();
    it.called(1).await;
    guest.post("/interrupt", json!({})).await.ok();
    assert!(guest.say("Another").await["error"].as_str().unwrap().contains("limits.guest_model_tokens_per_day"));

    // The provider's count, of about 110 a call, replaces the much larger estimate.
    it.model.otherwise(|_| Script::text("Hello."));
    let mia = it.member().await;
    for id in ["one", "two"] {
        assert_eq!(text(&mia.chat(&format!("assistant/{id}")).await.say("Hi").await), "Hello.");
    }
    let refused = mia.chat("assistant/three").await.say("Hi").await;
    assert!(refused["error"].as_str().unwrap().contains("limits.model_tokens_per_day"), "{refused}");
    assert_eq!(it.model.requests().len(), 3);
    for _ in 0..3 {
        assert_eq!(text(&it.chat.say("Hi").await), "Hello.");
    }
}

#[tokio::test]
async fn clients_that_stall_are_let_go() {
    let it = serve(echo(), Limits { client_seconds: 1, ..Limits::default() }).await;
    let silent = connect(&it.owner, "GET /health HTTP/1.1\r\nhost: loc").await;
    let half = head("POST /api/entities/echo/a/send", OWNER_TOKEN, "content-length: 100\r\n") + "{";
    let half = connect(&it.owner, &half).await;

    // More than the sockets' buffers hold. The stream never ends by itself, so only a timeout can close it.
    let mut deaf = connect(&it.owner, &head("GET /api/entities/echo/a/events?live=sse", OWNER_TOKEN, "")).await;
    for _ in 0..6 {
        it.chat.send(&"word ".repeat(200_000)).await.ok();
    }
    eventually("the deaf reader to be cut off", async || deaf.write_all(b" ").await.err()).await;

    assert_eq!(until_closed(silent).await, "");
    assert!(until_closed(half).await.starts_with("HTTP/1.1 408"));
}

#[tokio::test]
async fn a_server_that_is_told_to_stop_finishes_its_reply_first() {
    let (mut server, model, gate) = (Server::start(), ScriptedModel::start().await, Gate::default());
    let config = json!({ "provider": "openai", "baseUrl": model.url(), "model": "stopping" });
    server.owner.call(Method::PUT, "/api/plugins/model", json!({ "config": config })).await.ok();
    model.then(Script::text("All of it.").held(&gate));
    let chat = server.owner.chat("assistant/a").await;
    let stream = server.owner.request(Method::GET, &format!("{}/events?live=sse", chat.path)).send().await.unwrap();
    chat.send("Go on").await.ok();
    eventually("the model to be called", async || model.requests().pop()).await;

    server.signal("TERM");
    let log = server.home.path().join("log");
    eventually("it to wait", async || std::fs::read_to_string(&log).unwrap().find("waiting for the replies")).await;
    gate.open();
    assert!(stream.text().await.unwrap().contains(r#""status":"completed""#));
    assert!(server.exit().await.success());

    server.restart();
    let replies = server.owner.chat("assistant/a").await.rows("messages").await;
    assert_eq!(text(replies.last().unwrap()), "All of it.");
    assert!(replies.iter().all(|reply| reply["status"] == "completed"));
    assert_eq!(model.requests().len(), 1);
}
