use antiphon::protocol::remote::{self, SigningKey};
use antiphon_testbed::Cluster;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Puppet, SECRET, assert_fails, register};
use crate::harness::{Api, DATABASE, Server, antiphon, eventually, text};
use crate::people::join;

#[test]
fn signatures_match_the_test_vector_of_standard_webhooks() {
    let key: SigningKey = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw".parse().unwrap();
    let signature = key.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, br#"{"test": 2432232314}"#);
    assert_eq!(signature, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
}

#[test]
fn the_published_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/remote-handlers.schema.json");
    if std::env::var_os("ANTIPHON_BLESS").is_some() {
        std::fs::write(path, format!("{:#}\n", remote::schema())).unwrap();
    }
    let published: Value = std::fs::read_to_string(path).unwrap().parse().unwrap();
    assert!(published == remote::schema(), "run `ANTIPHON_BLESS=1 cargo test --workspace --test api published_schema`");
    let manual = include_str!("../../../../../docs/remote-handlers.md");
    for variant in
        ["Effect", "Request", "Read"].iter().flat_map(|it| published["$defs"][it]["oneOf"].as_array().unwrap())
    {
        let name = variant["properties"]["type"]["const"].as_str().unwrap();
        assert!(manual.contains(&format!("`{name}`")), "the manual leaves out {name}");
    }
}

#[tokio::test]
async fn a_registration_is_checked_repeatable_and_lasting() {
    let (mut server, puppet) = (Server::start(), Puppet::start().await);
    let (admin, url) = (join(&server.owner, "Cy", "admin").await.0, &puppet.url);
    let command = |argument| json!({ "url": url, "commands": [{ "name": "a", "arguments": [argument] }] });
    for (body, path) in [
        (json!({ "url": "ftp://127.0.0.1/" }), "/url"),
        (json!({ "url": "http://me:pass@127.0.0.1/" }), "/url"),
        (json!({ "url": url, "secret": "whsec_c2hvcnQ=" }), "/secret"),
        (json!({ "url": url, "attempts": 0 }), "/attempts"),
        (json!({ "url": url, "comands": [{ "name": "a" }] }), "/comands"),
        (command(json!({ "name": "n", "type": "number", "requried": true })), "/commands/0/arguments/0/requried"),
        (command(json!({ "name": "n", "type": "select" })), "/commands/0/arguments/0/options"),
        (json!({ "url": url, "messages": ["interaction_answer"] }), ""),
    ] {
        let refused = register(&admin, "desk", body).await;
        assert_eq!((refused.status, &refused.json["error"]["details"][0]["path"]), (422, &json!(path)), "{refused:?}");
    }
    assert_eq!(register(&admin, "assistant", json!({ "url": url })).await.status, 409);
    for owners_alone in ["plugins", "skills"] {
        assert_eq!(register(&admin, "desk", json!({ "url": url, owners_alone: true })).await.status, 403);
    }
    assert_eq!(admin.get("/api/entity-types/desk").await.status, 404);

    let made = register(&admin, "desk", json!({ "url": url })).await.ok()["secret"].take();
    assert!(made.as_str().unwrap().parse::<SigningKey>().is_ok());
    assert_eq!(register(&admin, "desk", json!({ "url": url })).await.ok(), json!({ "changed": false }));
    let same_origin = json!({ "url": format!("{url}/v2"), "description": "New" });
    assert_eq!(register(&admin, "desk", same_origin).await.ok(), json!({ "changed": true }));
    let elsewhere = register(&admin, "desk", json!({ "url": Puppet::start().await.url })).await.ok();
    assert!(elsewhere["secret"].is_string() && elsewhere["secret"] != made);

    let chat = puppet.serve(&admin, "desk", json!({ "commands": [{ "name": "ping" }] })).await;
    let mut stored = admin.get("/api/entity-types/desk").await.ok();
    assert_eq!((&stored["url"], &stored["secret"]), (&json!(url), &Value::Null));
    stored["secret"] = SECRET.into();
    assert_eq!(register(&admin, "desk", stored).await.ok(), json!({ "changed": false }));
    assert_eq!(chat.rows("slashCommands").await[0]["name"], "ping");
    assert_eq!(admin.with_token(None).get("/api/remote-handlers.schema.json").await.ok(), remote::schema());

    server.restart();
    let chat = server.owner.chat("desk/b").await;
    assert_eq!(text(&puppet.play(&chat, json!([{ "type": "reply", "text": "Still here" }])).await), "Still here");
    assert_eq!([SECRET, made.as_str().unwrap()].map(|it| server.files_holding(&it[6..]).len()), [0, 0]);

    server.owner.call(Method::DELETE, "/api/secrets?name=entity-type/desk&installation=true", json!({})).await.ok();
    assert_fails(&chat.say("go").await, "Register it again");
    let status = antiphon(&server.home).args(["unregister", "desk", "--data", "data"]).output().unwrap().status;
    assert!(status.success());
    assert_eq!((chat.send("go").await.status, chat.rows("messages").await.len()), (404, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_that_has_not_heard_serves_requests_reads_and_wakes() {
    let (cluster, puppet, key) = (Cluster::shared(), Puppet::start().await, "ab".repeat(32));
    let database = cluster.new_database();
    let variables = [(DATABASE, database.as_str()), ("ANTIPHON_SECRET_KEY", &key)];
    let mut first = Server::with(&variables);
    let (one, two) =
        (puppet.serve(&first.owner, "one", json!({})).await, puppet.serve(&first.owner, "two", json!({})).await);
    puppet
        .play(&one, json!([{ "type": "set_state", "key": "n", "value": 1 }, { "type": "reply", "text": "Set" }]))
        .await;
    puppet.play(&two, json!([{ "type": "reply", "text": "Ready" }])).await;
    // The second starts while the records are out of sight, and no notice tells it that they are back.
    let rename = |from, to| {
        cluster.sql(&database, &format!("update antiphon.records set space = '{to}' where space = '{from}'"))
    };
    rename("remote_types", "hidden");
    let second = Server::with(&variables);
    assert_eq!(second.owner.get("/api/entity-types/one").await.status, 404);
    rename("hidden", "remote_types");

    let there = second.owner.chat("one/b").await;
    assert_eq!(text(&puppet.play(&there, json!([{ "type": "reply", "text": "Served" }])).await), "Served");

    one.send("go").await.ok();
    let call = puppet.next("input").await;
    let balanced = Api::new(&second.owner.base, call.json["callback"]["token"].as_str());
    let read = async || balanced.post("/api/wake/read", json!({ "type": "state", "key": "n" })).await;
    assert_eq!(read().await.ok()["value"], 1);
    call.say("Read");
    one.reply_saying("Read").await;
    assert_eq!(read().await.status, 401);

    two.send("go").await.ok();
    let cut_off = puppet.next("input").await;
    first.kill();
    let again = puppet.next("input").await;
    assert_eq!(again.header("webhook-id"), cut_off.header("webhook-id"));
    again.say("Taken over");
    second.owner.chat("two/a").await.reply_saying("Taken over").await;

    // A notice alone updates a conversation that is open on another process.
    let third = Server::with(&variables);
    let offset = there.get("/timeline").await.ok()["offset"].take();
    let follow = format!("/events?live=long-poll&offset={}", offset.as_str().unwrap());
    let change = register(&third.owner, "one", json!({ "url": puppet.url, "commands": [{ "name": "fresh" }] }));
    let (events, changed) = tokio::join!(there.get(&follow), change);
    assert!(changed.ok()["changed"] == true && events.text.contains("fresh"), "{events:?}");
    third.owner.call(Method::DELETE, "/api/entity-types/one", json!({})).await.ok();
    eventually("the type to go", async || (there.send("go").await.status == 404).then_some(())).await;
}
