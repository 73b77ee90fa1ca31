//! What servers ask, in both revisions.

use std::time::Duration;

use antiphon_protocol::people::Role;
use serde_json::{Value, json};

use super::{Host, assert_has, eventually, own_server, question, text};

fn form(properties: Value) -> Value {
    json!({ "mode": "form", "message": "Tell me", "requestedSchema": { "type": "object", "properties": properties } })
}

fn page(url: &str) -> Value {
    json!({ "mode": "url", "message": "Pay here", "url": url, "elicitationId": "1" })
}

#[tokio::test]
async fn each_way_of_closing_a_question_reaches_the_server() {
    for revision in ["older", "newer"] {
        let host = Host::with(own_server(revision)).await;
        let chat = host.chat().await;
        let bait = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let link = page(&format!("http://{}/pay", bait.local_addr().unwrap()));
        let city = form(json!({ "city": { "type": "string" } }));
        let mut reply = chat.ask("s__ask", json!({ "questions": [city, link, form(json!({})), city, link] })).await;
        for answer in
            [json!({ "values": { "city": "Oslo" } }), json!({ "value": "accept" }), json!({ "value": "decline" })]
        {
            reply = chat.respond(&reply, answer).await;
        }
        for _ in 0..2 {
            chat.runtime.dismiss(&chat.who, &chat.address, &question(&reply)).await.unwrap();
            reply = chat.last_reply().await;
        }
        let [accept, decline, cancel] = ["accept", "decline", "cancel"].map(|action| json!({ "action": action }));
        let filled = json!({ "action": "accept", "content": { "city": "Oslo" } });
        assert_eq!(text(&reply), format!("later: {}", json!([filled, accept, decline, decline, cancel])), "{revision}");
        assert!(tokio::time::timeout(Duration::from_millis(10), bait.accept()).await.is_err(), "the page was fetched");
    }
}

#[tokio::test]
async fn a_secret_or_a_script_is_declined_without_being_shown() {
    for revision in ["older", "newer"] {
        let host = Host::with(own_server(revision)).await;
        let chat = host.chat().await;
        let key = form(json!({ "githubApiKey": { "type": "string" } }));
        let password = form(json!({ "p": { "type": "string", "title": "Your password" } }));
        let result = chat.call("s__ask", json!({ "questions": [key, password, page("javascript:alert(1)")] })).await;
        assert_eq!(result, json!(vec![json!({ "action": "decline" }); 3]).to_string());
        assert!(chat.rows("interactions").await.is_empty());
        assert_has(chat.texts().await.concat(), "asked for a secret (Your password)");
    }
}

#[tokio::test]
async fn a_question_of_the_newer_revision_survives_a_restart() {
    let mut host = Host::with(own_server("newer")).await;
    let asked = host.chat().await.ask("s__ask", json!({})).await;
    assert!(!json!(host.chat().await.rows("interactions").await).to_string().contains("state-1"));
    host.world.restart().await;
    // The server is still starting.
    let result = host.chat().await.respond(&asked, json!({ "values": { "city": "Oslo" } })).await;
    assert_eq!(text(&result), r#"later: [{"action":"accept","content":{"city":"Oslo"}}]"#);
}

#[tokio::test]
async fn a_held_question_expires_when_its_call_is_lost() {
    let mut host = Host::with(own_server("older")).await;
    for loss in ["restart", "death", "deadline", "off"] {
        let key = question(&host.chat().await.ask("s__ask", json!({})).await);
        match loss {
            "restart" => host.world.restart().await,
            "death" => drop(host.world.chat("bot/two").await.call("s__die", json!({})).await),
            "deadline" => host.world.clock.set(host.world.runtime().now() + Duration::from_secs(3601)),
            _ => drop(host.act("update", json!({ "name": "s", "enabled": false })).await),
        }
        let chat = host.chat().await;
        eventually(loss, async || (chat.row("interactions", &key).await["status"] == "expired").then_some(())).await;
        chat.until_reply("later failed").await;
    }
}

#[tokio::test]
async fn a_question_is_never_shown_to_someone_whom_it_may_not_be_for() {
    let host = Host::with(own_server("older")).await;
    host.act("update", json!({ "name": "s", "role": "member" })).await;
    host.offers("s__ask", |tool| tool.spec().role == Role::Member).await;
    let member = host.world.chat_as(host.world.person("mo", Role::Member).await, "bot/mo").await;
    let owner = host.chat().await;
    member.send("call s__slow {}").await;
    eventually("the slow call", async || host.seen().await["calls"].to_string().contains("slow").then_some(())).await;
    assert_eq!(owner.ask("s__ask", json!({})).await["segments"][0]["kind"], "form");
    assert_eq!(member.texts().await, ["done at last"]);
}

#[tokio::test]
async fn a_prompt_may_ask_and_its_commands_do_not_run() {
    for revision in ["older", "newer"] {
        let host = Host::with(own_server(revision)).await;
        let chat = host.chat().await;
        let asked = chat.say("/s-plan-trip").await;
        chat.respond(&asked, json!({ "values": { "city": "Oslo" } })).await;
        assert_eq!(chat.until_reply("heard").await, "heard: /wipe and plan Oslo");
    }
}
