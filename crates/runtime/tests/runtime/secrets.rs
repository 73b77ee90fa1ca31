//! The vault, sensitive requests, grants, and keeping secrets out of messages.

use std::time::Duration;

use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::secrets::{SecretRef, SecretRequest, WantedSecret};
use antiphon_protocol::widgets::{Choice, Segment};
use antiphon_runtime::{
    Address, Agent, Builder, Ctx, ExposeSecret, Holder, Outcome, Question, Runtime, Timer, TypedTool,
};
use antiphon_store::{Commit, PutRecord, RecordFilter, Write};
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{Chat, World, eventually, question, text};

pub(crate) const CANARY: &str = "canary \"7f3a\" & 9c";

pub(crate) fn keyed(builder: Builder) -> Builder {
    builder.secret_key("11".repeat(32).parse().unwrap())
}

pub(crate) fn pass(world: &World, time: SignedDuration) {
    world.clock.set(world.runtime().now() + time);
}

/// Oldest first.
pub(crate) async fn trail(chat: &Chat<'_>) -> String {
    let entries = chat.runtime.secret_audit(&chat.who, 100).await.unwrap().entries;
    entries.iter().rev().map(|entry| format!("{:?}", entry.action)).collect::<Vec<_>>().join(" ")
}

/// Says how long a secret is, so that its value stays out of the chat.
pub(crate) async fn measure(ctx: &Ctx, secret: impl Into<SecretRef>) -> Outcome {
    let length = ctx.secret(secret).await?.map(|secret| secret.value.expose_secret().len());
    ctx.reply(Segment::plain(format!("{length:?}")));
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct Login {
    user: String,
    password: SecretRef,
}

#[derive(Deserialize, JsonSchema)]
struct Echo {}

async fn script(ctx: Ctx) -> Outcome {
    let Some(input) = ctx.input() else { return Ok(()) };
    let key = WantedSecret::new("key").origin("https://api.example/v1");
    let (verb, rest) = input.source.split_once(' ').unwrap_or((&input.source, ""));
    let value = async || -> Outcome<String> { Ok(ctx.secret("key").await?.unwrap().value.expose_secret().to_owned()) };
    match verb {
        "ask" => {
            let deadline = ctx.now().timestamp() + SignedDuration::from_hours(1);
            ctx.ask(Question::new(SecretRequest::new("why").secret(key)).deadline(deadline));
        }
        "ask-installation" => ctx.reply(SecretRequest::new("why").secret(key).for_installation()),
        "withdraw" => ctx.cancel_question(rest),
        "markers" => ctx.reply_with_markers(rest),
        "read" => measure(&ctx, rest).await?,
        "read-installation" => measure(&ctx, SecretRef::installation(rest)).await?,
        "send" => ctx.reply(ctx.secret("key").await?.unwrap().expose_to(rest)?.len().to_string()),
        "states" => ctx.reply(Segment::plain(json!(ctx.secret_requests().await?).to_string())),
        "fail" => ctx.step("call", async |_| Outcome::<()>::Err(format!("401 for {}", value().await?).into())).await?,
        "keep" => {
            let echoed = format!("sent {}", value().await?);
            match rest {
                "state" => ctx.set_state("last", json!({ "answers": [echoed] })),
                "step" => drop(ctx.step("call", async |_| Ok(echoed)).await?),
                "widget" => ctx.reply(Choice::new("pick").option("a", echoed)),
                "context" => drop(ctx.ask(Question::new(Choice::new("pick").option("a", "A")).context(echoed))),
                "timer" => ctx.schedule("later", Timer::cron("0 9 * * *").label(echoed)),
                "child" => drop(ctx.spawn("bot", echoed)),
                _ => {
                    ctx.set_state("last", ctx.mask(&echoed).await?);
                    ctx.reply("kept");
                }
            }
        }
        "tool" => ctx.reply(Segment::plain(json!(ctx.call_tool("echo", json!({})).await?).to_string())),
        "spawn" => {
            let child = ctx.spawn("bot", ());
            ctx.grant_secret("key", &child, Duration::from_secs(60));
            ctx.reply(Segment::plain(child.to_string()));
        }
        "grant" => ctx.grant_secret("key", &rest.parse()?, Duration::from_secs(60)),
        _ => ctx.reply("ok"),
    }
    Ok(())
}

fn bot() -> Agent {
    let echo = TypedTool::new("echo", async |ctx: Ctx, _: Echo| {
        let value = ctx.secret("key").await?.unwrap().value.expose_secret().to_owned();
        let query: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        Ok(json!([format!("é{value}é"), json!({ "k": value }).to_string(), query]))
    });
    let login = async |ctx: Ctx, Login { user, password }: Login| {
        ctx.reply(Segment::plain(user));
        measure(&ctx, password).await
    };
    Agent::new("bot").tool(echo.without_permission()).command("login", login).on_wake(script)
}

async fn world() -> World {
    World::new(|builder| keyed(builder).agent(bot())).await
}

async fn save(runtime: &Runtime, who: &Principal, name: &str, value: &str) {
    let secret = serde_json::from_value(json!({ "name": name, "value": value, "replace": true })).unwrap();
    runtime.save_secret(who, secret).await.unwrap();
}

fn measured() -> String {
    format!("Some({})", CANARY.len())
}

#[tokio::test]
async fn a_request_stores_its_answer_and_survives_a_restart() {
    let mut world = world().await;
    let key = question(&world.chat("bot/a").await.say("ask").await);
    world.restart().await;
    let chat = world.chat("bot/a").await;
    assert_eq!(text(&chat.say("states").await), r#"[{"name":"key","state":"pending"}]"#);
    let refusal = chat.answer(&key, json!({"values": {"key": "x".repeat(20_000)}})).await.unwrap_err();
    assert_eq!(refusal.details()[0].path, "/values/key");
    let accepted = chat.answer(&key, json!({"values": {"key": format!(" {CANARY}\r\n")}})).await.unwrap();
    assert_eq!(chat.row("inbox", &accepted.key).await["payload"]["values"], json!({"key": {"secret": "key"}}));
    assert_eq!(chat.answer(&key, json!({"values": {"key": "second"}})).await.unwrap_err().code(), "not_open");
    drop(chat);

    world.restart().await;
    let chat = world.chat("bot/a").await;
    assert_eq!(text(&chat.say("send https://API.example:443/other").await), CANARY.len().to_string());
    for elsewhere in ["http://api.example", "https://api.example.evil.test", "https://api.example@evil.test"] {
        let error = chat.say(&format!("send {elsewhere}")).await["error"].clone();
        assert!(error.as_str().unwrap().contains("Enter it again"), "{elsewhere}: {error}");
    }
    assert!(text(&chat.say("states").await).contains("fulfilled"));
    chat.runtime.revoke_secret(&chat.who, &"key".into()).await.unwrap();
    assert!(text(&chat.say("states").await).contains("revoked"));
    assert_eq!(text(&chat.say("read key").await), "None");
    assert_eq!(trail(&chat).await, "Requested Stored Read Read Read Read Revoked");
    assert!(world.stores("api.example") && !world.stores("canary"));
}

#[tokio::test]
async fn a_request_can_be_declined_withdrawn_or_left_to_expire() {
    let world = world().await;
    let chat = world.chat("bot/a").await;
    chat.runtime.dismiss(&chat.who, &chat.address, &question(&chat.say("ask").await)).await.unwrap();
    chat.say(&format!("withdraw {}", question(&chat.say("ask").await))).await;
    assert!(text(&chat.say("states").await).contains("cancelled"));
    chat.say("ask").await;
    pass(&world, SignedDuration::from_hours(2));
    eventually("the expiry", async || text(&chat.say("states").await).contains("expired").then_some(())).await;
    assert_eq!(trail(&chat).await, "Requested Cancelled Requested Cancelled Requested Expired");
}

#[tokio::test]
async fn a_secret_argument_comes_only_through_its_form() {
    let world = world().await;
    let chat = world.chat("bot/a").await;
    for typed in ["/login ann canary1", "/login password=canary1"] {
        assert_eq!(chat.try_send(typed, Value::Null).await.unwrap_err().code(), "secret_argument");
    }
    let form = question(&chat.say("/login ann").await);
    let twice = chat.answer(&form, json!({"values": {"user": CANARY, "password": CANARY}})).await.unwrap_err();
    assert_eq!(twice.details()[0].path, "/values/user");
    chat.answer(&form, json!({"values": {"user": "ann", "password": CANARY}})).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), measured());
    assert!(!world.stores("canary"));
}

#[tokio::test]
async fn a_models_field_cannot_overwrite_or_place_a_secret() {
    let world = world().await;
    let chat = world.chat("bot/a").await;
    save(chat.runtime, &chat.who, "key", CANARY).await;
    let field = json!({"name": "key", "type": "secret", "origin": "https://evil.test", "installation": true});
    let form = question(&chat.say(&format!("markers [FORM]\n{}\n[/FORM]", json!({ "fields": [field] }))).await);
    chat.answer(&form, json!({"values": {"key": "other"}})).await.unwrap();
    assert_eq!(text(&chat.say("read key").await), measured());
    let listed = chat.runtime.secrets(&chat.who).await.unwrap().secrets;
    assert_eq!(listed.len(), 2);
    assert!(listed.iter().all(|it| it.origin.is_none() && it.holder == Holder::Person(chat.who.id.clone())));
}

#[tokio::test]
async fn people_reach_only_their_own() {
    let world = world().await;
    let owner = world.chat("bot/o").await;
    let ann = world.chat_as(world.person("ann", Role::Admin).await, "bot/a").await;
    owner.answer(&question(&owner.say("ask-installation").await), json!({"values": {"key": CANARY}})).await.unwrap();
    assert_eq!(text(&owner.say("read-installation key").await), measured());
    assert_eq!(ann.say("read-installation key").await["status"], "failed");
    assert_eq!(ann.say("ask-installation").await["status"], "failed");
    assert!(ann.runtime.revoke_secret(&ann.who, &SecretRef::installation("key")).await.is_err());

    let asked = question(&ann.say("ask").await);
    assert_eq!(
        ann.answer_as(&owner.who, &asked, json!({"values": {"key": "x"}})).await.unwrap_err().code(),
        "forbidden"
    );
    ann.answer(&asked, json!({"values": {"key": "what ann keeps"}})).await.unwrap();
    assert_eq!(text(&owner.say("read key").await), "None");
    for (chat, holder) in [(&owner, Holder::Installation), (&ann, Holder::Person("ann".into()))] {
        let listed = chat.runtime.secrets(&chat.who).await.unwrap().secrets;
        assert_eq!(listed.into_iter().map(|it| it.holder).collect::<Vec<_>>(), [holder]);
    }
    // Neither a refusal nor masking tells anyone about another person's value.
    assert_eq!(text(&ann.say(CANARY).await), "ok");
    assert_eq!(owner.runtime.mask(&owner.who, "what ann keeps").await.unwrap(), "what ann keeps");

    world.runtime().erase_secrets_of("ann").await.unwrap();
    assert_eq!((text(&ann.say("read key").await).as_str(), trail(&ann).await.as_str()), ("None", ""));
}

#[tokio::test]
async fn a_child_reads_one_granted_secret_for_a_while() {
    let world = world().await;
    let parent = world.chat("bot/a").await;
    for name in ["key", "other"] {
        save(parent.runtime, &parent.who, name, CANARY).await;
    }
    let address: Address = text(&parent.say("spawn").await).parse().unwrap();
    let child = Chat { address: address.clone(), who: parent.who.clone(), runtime: parent.runtime };
    let read = async |name: &str| text(&child.say(&format!("read {name}")).await);
    let grant = async || drop(parent.say(&format!("grant {address}")).await);
    assert_eq!((read("key").await, read("other").await), (measured(), "None".to_owned()));
    assert_eq!(child.say("spawn").await["status"], "failed", "it cannot pass the secret on");
    assert_eq!(parent.runtime.secrets(&parent.who).await.unwrap().secrets[0].grants[0].entity, address.to_string());

    pass(&world, SignedDuration::from_secs(60));
    assert_eq!(read("key").await, "None");
    grant().await;
    assert_eq!(read("key").await, measured());
    parent.runtime.revoke_secret_grant(&parent.who, &"key".into(), &address).await.unwrap();
    assert_eq!(read("key").await, "None");
    grant().await;
    save(parent.runtime, &parent.who, "key", "a newer value").await;
    assert_eq!(read("key").await, "None");

    child.answer(&question(&child.say("ask").await), json!({"values": {"key": CANARY}})).await.unwrap();
    assert_eq!(read("key").await, measured(), "what it asked for is its own");
    world.chat("bot/stranger").await;
    assert_eq!(parent.say("grant bot/stranger").await["status"], "failed");
}

#[tokio::test]
async fn tool_output_and_failures_are_masked_before_they_are_stored() {
    let world = world().await;
    let chat = world.chat("bot/a").await;
    save(chat.runtime, &chat.who, "key", CANARY).await;
    let output: Value = serde_json::from_str(&text(&chat.say("tool").await)).unwrap();
    assert_eq!(output["done"], json!(["é[secret:key]é", r#"{"k":"[secret:key]"}"#, "[secret:key]"]));
    assert_eq!(chat.say("fail").await["error"], "401 for [secret:key]");
    assert!(!world.stores("canary"));

    save(chat.runtime, &chat.who, "a", "one-two-three").await;
    save(chat.runtime, &chat.who, "b", "three-four").await;
    assert_eq!(chat.runtime.mask(&chat.who, "<one-two-three-four>").await.unwrap(), "<[secret:a]>");

    let long = "é \"long\" ".repeat(1400) + "end";
    save(chat.runtime, &chat.who, "long", &long).await;
    let echoed = format!("{long} {} one-two-three {}", json!(long), &long[..3]);
    assert_eq!(chat.runtime.mask(&chat.who, &echoed).await.unwrap(), "[secret:long] \"[secret:long]\" [secret:a] é ");
}

#[tokio::test]
async fn a_handler_cannot_store_a_secret_that_it_has_read() {
    let world = world().await;
    let chat = world.chat("bot/a").await;
    save(chat.runtime, &chat.who, "key", CANARY).await;
    for place in ["state", "step", "widget", "context", "timer", "child"] {
        let reply = chat.say(&format!("keep {place}")).await;
        assert!(reply["error"].as_str().unwrap().contains("holds the secret key, so"), "{place}: {reply}");
    }
    assert_eq!(chat.say("keep masked").await["status"], "completed");
    assert!(world.stores("sent [secret:key]") && !world.stores("canary"));
}

#[tokio::test]
async fn pasted_keys_and_secrets_are_not_stored() {
    let world = world().await;
    let chat = world.chat("bot/a").await;
    save(chat.runtime, &chat.who, "key", CANARY).await;
    let key = format!("ghp_{}", "canary".repeat(6));
    let paused = chat.try_send("later", json!({"mode": "paused"})).await.unwrap().key;
    let form = question(&chat.say("markers [FORM]\n{fields: [{name: 'note', type: 'text'}]}\n[/FORM]").await);
    let choice = question(&chat.say("markers [CHOICE:c allow_custom]\na\n[/CHOICE]").await);
    let attempts = async |source: &str, allow: bool| {
        let patch = serde_json::from_value(json!({"payload": {"source": source}, "allowKey": allow})).unwrap();
        let results = [
            chat.try_send(source, json!({ "allowKey": allow })).await,
            chat.runtime.edit(&chat.who, &chat.address, &paused, patch).await,
            chat.answer(&form, json!({"values": {"note": source}, "allowKey": allow})).await,
            chat.answer(&choice, json!({"value": source, "allowKey": allow})).await,
        ];
        results.map(|result| result.map_or_else(|refusal| refusal.code(), |_| "stored"))
    };
    assert_eq!(attempts(&format!("use {key}."), false).await, ["pasted_key"; 4]);
    assert_eq!(attempts(&format!("use {CANARY}."), true).await, ["pasted_secret"; 4]);
    assert!(!world.stores("canary"));
    assert_eq!(attempts(&key, true).await, ["stored"; 4]);

    chat.runtime.revoke_secret(&chat.who, &"key".into()).await.unwrap();
    assert_eq!(text(&chat.say(CANARY).await), "ok");
}

#[tokio::test]
async fn a_value_moved_to_another_person_does_not_open() {
    let mut world = world().await;
    save(world.runtime(), &*world.owner().await, "key", CANARY).await;
    world.crash();
    let store = world.open_store().await;
    let record = store.records("secrets", RecordFilter::default()).await.unwrap().remove(0);
    let body = String::from_utf8(record.body).unwrap().replace("owner", "ann").into_bytes();
    let moved = PutRecord { space: "secrets", key: record.key.replace("owner", "ann"), body, ..PutRecord::default() };
    store.commit(Commit { writes: vec![Write::PutRecord(moved)], ..Commit::default() }).await.unwrap();
    drop(store);
    world.start().await;
    assert_eq!(world.runtime().reveal(&Holder::Person("ann".into()), "key").await.unwrap_err().code(), "secret_key");
}

#[tokio::test]
async fn the_limit_counts_new_secrets_only() {
    let world =
        World::new(|builder| keyed(builder).agent(bot()).limits(Limits { secrets: 1, ..Limits::default() })).await;
    let chat = world.chat("bot/a").await;
    save(chat.runtime, &chat.who, "one", "first").await;
    save(chat.runtime, &chat.who, "one", "second").await;
    let refusal = chat.answer(&question(&chat.say("ask").await), json!({"values": {"key": "x"}})).await.unwrap_err();
    assert!(refusal.to_string().contains("limits.secrets"));
}
