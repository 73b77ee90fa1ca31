//! Reading a conversation: its log, its collections and its timeline.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Chat, Reply, Server, eventually, text};

/// Every event after `offset`, read a page at a time, and the number of pages.
async fn read_log(chat: &Chat, offset: &str) -> (Vec<Value>, usize) {
    let (mut events, mut offset) = (Vec::new(), offset.to_owned());
    for pages in 1.. {
        let page = chat.get(&format!("/events?offset={offset}")).await;
        events.extend(page.json.as_array().unwrap().iter().cloned());
        assert!(page.header("stream-next-offset") >= offset.as_str());
        offset = page.header("stream-next-offset").to_owned();
        if page.header("stream-up-to-date") == "true" {
            return (events, pages);
        }
    }
    unreachable!()
}

fn fold(events: &[Value], kind: &str) -> BTreeMap<String, Value> {
    events
        .iter()
        .filter(|event| event["type"] == kind)
        .map(|event| (event["key"].to_string(), event["value"].clone()))
        .collect()
}

async fn settled(chat: &Chat) {
    eventually("the queue to empty", async || (chat.get("").await.ok()["busy"] == false).then_some(())).await;
}

#[tokio::test]
async fn the_log_collections_and_timeline_page_to_the_same_rows() {
    let server = Server::start();
    let chat = server.owner.chat("playground/a").await;
    join_all((0..10).map(async |lane| {
        for number in 0..40 {
            chat.send(&format!("{lane}.{number}")).await.ok();
        }
    }))
    .await;
    settled(&chat).await;
    let (log, pages) = read_log(&chat, "-1").await;
    assert!(pages > 1);
    assert_eq!(fold(&log, "message").len(), 400);

    for (rest, list) in [("/collections/messages", "rows"), ("/timeline", "events")] {
        let (mut found, mut before) = (Vec::new(), String::new());
        loop {
            let page = chat.get(&format!("{rest}?limit=70{before}")).await.ok();
            found.splice(0..0, page[list].as_array().unwrap().iter().cloned());
            let Some(next) = page["next"].as_str() else { break };
            before = format!("&before={next}");
        }
        if list == "rows" {
            let in_log = log.iter().filter(|event| event["type"] == "message").map(|event| &event["key"]);
            assert!(found.iter().map(|row| &row["key"]).eq(in_log));
        } else {
            assert_eq!((found.len(), fold(&found, "inbox")), (800, fold(&log, "inbox")));
            assert!(found.chunks(2).all(|turn| turn[1]["value"]["replyTo"] == turn[0]["key"]));
        }
    }
}

#[tokio::test]
async fn plain_and_long_poll_reads_carry_the_stream_headers() {
    let server = Server::start();
    let chat = server.owner.chat("playground/a").await;
    chat.say("first").await;
    let events = format!("{}/events", chat.path);
    let all = chat.get("/events").await;
    let tail = all.header("stream-next-offset");
    assert_eq!(Reply::of(chat.api.request(Method::HEAD, &events)).await.header("stream-next-offset"), tail);
    assert_eq!(chat.get("/collections/inbox").await.ok()["offset"], tail);
    assert_eq!(chat.get("/events?offset=now").await.text, "[]");
    assert_eq!(
        Reply::of(chat.api.request(Method::GET, &events).header("if-none-match", all.header("etag"))).await.status,
        304
    );

    let poll = format!("/events?offset={tail}&live=long-poll&cursor=99999999999");
    let (polled, _) = tokio::join!(chat.get(&poll), chat.send("second"));
    assert_eq!(polled.json[0]["value"]["payload"]["source"], "second");
    assert_eq!(polled.header("stream-cursor"), "100000000000");
}

#[tokio::test]
async fn a_live_reader_that_lags_or_meets_a_large_commit_misses_nothing() {
    let server = Server::start();
    let chat = server.owner.chat("playground/a").await;
    let mut live =
        chat.api.request(Method::GET, &format!("{}/events?offset=now&live=sse", chat.path)).send().await.unwrap();
    let mut received = live.chunk().await.unwrap().unwrap().to_vec();
    assert!(received.starts_with(b"event: control\n"));
    // Together these overfill the socket's buffers, so the server has to wait for the reader.
    for number in 0..60 {
        chat.send(&format!("{number} {}", "x".repeat(if number % 2 == 0 { 200_000 } else { 10 }))).await.ok();
    }
    settled(&chat).await;
    let tail = chat.get("/events?offset=now").await.header("stream-next-offset").to_owned();
    while !String::from_utf8_lossy(&received[received.len().saturating_sub(200)..]).contains(&tail) {
        received.extend(live.chunk().await.unwrap().unwrap());
    }
    let received = String::from_utf8(received).unwrap();
    let batches =
        received.lines().filter_map(|line| serde_json::from_str::<Vec<Value>>(line.strip_prefix("data: ")?).ok());
    assert!(batches.flatten().eq(read_log(&chat, "-1").await.0));
}

#[tokio::test]
async fn deleting_erases_the_text_frees_the_id_and_retires_its_offsets() {
    let server = Server::start();
    let chat = server.owner.chat("playground/a").await;
    chat.say("a private thought").await;
    chat.api.call(Method::PATCH, &chat.path, json!({ "title": "a private thought" })).await.ok();
    assert_eq!(server.owner.get("/api/entities").await.ok()["entities"][0]["title"], "a private thought");
    let offset = chat.get("/events").await.header("stream-next-offset").to_owned();
    assert!(!server.files_holding("a private thought").is_empty());

    chat.api.call(Method::DELETE, &chat.path, json!({})).await.ok();
    assert_eq!(server.files_holding("a private thought"), [""; 0]);
    assert_eq!(chat.get("").await.status, 404);
    let reborn = server.owner.chat("playground/a").await;
    reborn.say("again").await;
    assert_eq!(reborn.get(&format!("/events?offset={offset}")).await.status, 410);
    assert_eq!(reborn.rows("messages").await.len(), 1);
}

#[tokio::test]
async fn every_acknowledged_message_gets_exactly_one_reply_across_kills() {
    let mut server = Server::start();
    let mut acknowledged = Vec::new();
    for round in 0..8_u64 {
        let chats = join_all((0..4).map(async |lane| server.owner.chat(&format!("playground/{lane}")).await)).await;
        let senders: Vec<_> = chats
            .into_iter()
            .map(|chat| {
                tokio::spawn(async move {
                    let mut sent = Vec::new();
                    loop {
                        let source = format!("{round}.{}", sent.len());
                        let body = json!({ "type": "composer_input", "payload": { "source": source } });
                        match chat.api.request(Method::POST, &format!("{}/send", chat.path)).json(&body).send().await {
                            Ok(response) if response.status() == 200 => sent.push(source),
                            _ => return sent,
                        }
                    }
                })
            })
            .collect();
        tokio::time::sleep(std::time::Duration::from_millis(60 + round * 7)).await;
        server.kill();
        acknowledged.push(join_all(senders).await.into_iter().map(Result::unwrap).collect::<Vec<_>>());
        server.restart();
    }
    assert!(acknowledged.iter().flatten().any(|sent| !sent.is_empty()));
    for lane in 0..4 {
        let chat = server.owner.chat(&format!("playground/{lane}")).await;
        settled(&chat).await;
        let inbox: Vec<Value> = chat.rows("inbox").await.iter().map(|row| row["payload"]["source"].clone()).collect();
        let replies: Vec<String> = chat.rows("messages").await.iter().map(text).collect();
        assert_eq!(inbox, replies);
        let mut in_order = replies.iter();
        assert!(acknowledged.iter().flat_map(|round| &round[lane]).all(|sent| in_order.any(|reply| reply == sent)));
    }
}

#[tokio::test]
async fn the_openapi_document_describes_the_entity_routes_and_its_references_resolve() {
    let server = Server::start();
    let reply = server.owner.get("/api/openapi.json").await;
    let send = &reply.json["paths"]["/api/entities/{type}/{id}/send"]["post"];
    assert_eq!(
        send["requestBody"]["content"]["application/json"]["schema"]["$ref"],
        "#/components/schemas/SendRequest"
    );
    assert_eq!(send["parameters"].as_array().unwrap().len(), 2);
    for reference in reply.text.split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(reply.json.pointer(pointer).is_some(), "{pointer}");
    }
}
