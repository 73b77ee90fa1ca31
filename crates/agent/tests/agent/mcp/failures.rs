//! Servers that hang, flood and die.

use serde_json::json;

use super::{CANARY, Host, assert_has, ended, eventually, own_server, text};

#[tokio::test]
async fn a_silent_call_is_cancelled_and_a_frozen_server_replaced() {
    let mut server = own_server("older");
    server["timeout"] = json!(2);
    let host = Host::with(server).await;
    let (chat, busy) = (host.chat().await, host.world.chat("bot/two").await);
    busy.send("call s__slow {}").await;
    assert_has(chat.call("s__hang", json!({})).await, "no result within 2 seconds");
    assert_eq!(busy.texts().await, ["done at last"]);
    let before = host.seen().await;
    assert_eq!(before["cancelled"], 1);

    assert_has(chat.call("s__freeze", json!({})).await, "no result within 2 seconds");
    assert_eq!(text(&chat.say("hello").await), "heard: hello");
    ended(&before["pid"]).await;
    assert_ne!(host.seen().await["pid"], before["pid"]);
}

#[tokio::test]
async fn stop_cancels_the_call() {
    for revision in ["older", "newer"] {
        let host = Host::with(own_server(revision)).await;
        let chat = host.chat().await;
        chat.send("call s__hang {}").await;
        eventually("the call", async || host.seen().await["calls"].to_string().contains("hang").then_some(())).await;
        chat.runtime.interrupt(&chat.who, &chat.address).await.unwrap();
        eventually("the cancellation", async || (host.seen().await["cancelled"] == 1).then_some(())).await;
    }
}

#[tokio::test]
async fn a_server_that_dies_says_why_without_its_key_and_comes_back() {
    let host = Host::with(own_server("older")).await;
    let chat = host.chat().await;
    chat.send("call s__die {}").await;
    let why = host.failure("s").await;
    assert_has(&why, "exit status: 3");
    assert_has(&why, "fatal: [secret] was refused");
    assert_has(text(&chat.last_reply().await), "closed the connection");
    host.connected("s").await;
    assert_eq!(chat.call("s__echo", json!({ "text": "back" })).await, "back");
    host.assert_not_stored(CANARY);
}

#[tokio::test]
async fn floods_and_huge_results_are_contained() {
    let host = Host::with(own_server("older")).await;
    let chat = host.chat().await;
    assert_eq!(chat.call("s__flood", json!({})).await, "flooded");
    let cut = chat.call("s__big", json!({ "bytes": 1_000_000 })).await;
    assert!(cut.len() < 100_100 && cut.ends_with("[Cut here. The whole had 1000000 bytes.]"));
    assert_has(chat.call("s__big", json!({ "bytes": 9 << 20 })).await, "more than 8 MiB");
    assert_eq!(chat.call("s__fail", json!({})).await, "failed: No such file");
    assert_has(chat.call("s__dense", json!({})).await, "more than 262144 JSON values");
}

#[tokio::test]
async fn servers_that_never_start_hold_nothing_up() {
    let mut host = Host::new().await;
    host.import("mute", json!({ "command": "node", "args": ["-e", "process.stdin.resume()"] })).await;
    host.import("absent", json!({ "command": "no-such-mcp-server" })).await;
    let mut picky = own_server("older");
    picky["env"]["PICKY"] = json!(1);
    host.import("s", picky).await;
    host.world.restart().await;
    assert_eq!(text(&host.chat().await.say("hello").await), "heard: hello");
    host.connected("s").await;
    assert_has(host.failure("absent").await, "no program called no-such-mcp-server");
    host.once("mute", |it| it["status"]["message"] == "Starting…").await;
}

#[tokio::test]
async fn a_server_ends_with_all_that_it_started() {
    let mut host = Host::with(own_server("older")).await;
    for ending in ["shutdown", "plugin off"] {
        let (server, child) = (host.seen().await["pid"].clone(), host.chat().await.call("s__child", json!({})).await);
        if ending == "shutdown" {
            host.world.restart().await;
        } else {
            let off = serde_json::from_value(json!({ "enabled": false })).unwrap();
            host.world.runtime().update_plugin(&*host.world.owner().await, "mcp", off).await.unwrap();
        }
        ended(server).await;
        ended(child.parse::<u32>().unwrap()).await;
    }
}
