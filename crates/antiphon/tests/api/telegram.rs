use antiphon_agent::scripted::Script;
use antiphon_testbed::platform::{Fill, Place, Platform, Seen};
use antiphon_testbed::telegram::{TOKEN, Telegram, USERNAME};
use antiphon_testbed::{Cluster, FastClock};
use reqwest::Method;
use serde_json::json;

use crate::harness::{Chat, DATABASE, Server, eventually, text};
use crate::modelled::Modelled;

const PHONE: Place = Place::Private(1);

async fn sees(telegram: &Telegram, place: Place, words: &str) -> Seen {
    telegram.until(words, || telegram.messages(place).into_iter().rfind(|seen| seen.text.contains(words))).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reminder_is_set_from_a_phone_across_a_crash() {
    let (telegram, mut server) = (Telegram::start(FastClock::new(1)).await, Server::start());
    let card = server.owner.chat("assistant/setup").await.say("/config telegram").await;
    assert_eq!(card["segments"][0], json!({ "kind": "config", "pluginId": "telegram" }));
    assert_eq!(server.owner.post("/api/pairing/telegram/codes", json!({})).await.status, 404);
    let settings = json!({ "enabled": true, "config": telegram.config() });
    assert!(!server.owner.call(Method::PUT, "/api/plugins/telegram", settings).await.ok().to_string().contains(TOKEN));
    let issued =
        async || Some(server.owner.post("/api/pairing/telegram/codes", json!({})).await).filter(|it| it.status == 201);
    let code = eventually("a code", issued).await.json;
    let start = code["link"].as_str().unwrap().strip_prefix(&format!("https://t.me/{USERNAME}?start=")).unwrap();
    telegram.say(1, PHONE, &format!("/start {start}")).await;
    sees(&telegram, PHONE, "now paired with Owner").await;

    telegram.say(1, PHONE, "/timezone UTC").await;
    telegram.say(1, PHONE, "/remind").await;
    sees(&telegram, PHONE, "What (1 of 2)").await;
    telegram.say(1, PHONE, "Call mum").await;
    sees(&telegram, PHONE, "When (2 of 2)").await;
    server.kill();
    telegram.say(1, PHONE, "tomorrow 9am").await;
    // The limits count across a restart, of which the new process knows nothing.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    server.restart();
    let review = sees(&telegram, PHONE, "What: Call mum\nWhen: ").await;
    assert_eq!(telegram.tap(1, &review, "Submit").await, None);
    assert!(sees(&telegram, PHONE, "I will remind you").await.text.contains("09:00 (UTC): Call mum"));
    assert!(sees(&telegram, PHONE, "✓ Set a reminder").await.controls.is_empty());

    let listed = server.owner.get("/api/entities").await.ok();
    let same = listed["entities"].as_array().unwrap().iter().find(|it| it["title"] == "Telegram").unwrap();
    let chat =
        Chat { api: server.owner.clone(), path: format!("/api/entities/assistant/{}", same["id"].as_str().unwrap()) };
    let form = &chat.rows("interactions").await[0];
    assert_eq!((&form["status"], &form["answer"]["values"]["what"]), (&json!("answered"), &json!("Call mum")));
    assert!(text(chat.rows("messages").await.last().unwrap()).contains("I will remind you"));
    let sends = r#"antiphon_connector_sends_total{outcome="ok",platform="telegram"}"#;
    assert!(server.owner.get("/api/metrics").await.text.contains(sends));
    assert_eq!((server.files_holding(TOKEN), telegram.violations()), (vec![], vec![]));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_model_sets_no_reminder_before_the_time_zone_is_known() {
    let (telegram, it) = (Telegram::start(FastClock::new(1)).await, Modelled::assistant(json!({})).await);
    let settings = json!({ "enabled": true, "config": telegram.config() });
    it.owner.call(Method::PUT, "/api/plugins/telegram", settings).await.ok();
    let issued =
        async || it.owner.post("/api/pairing/telegram/codes", json!({})).await.json["code"].as_str().map(str::to_owned);
    telegram.say(1, PHONE, &eventually("a code", issued).await).await;

    it.model
        .then(Script::call("set_reminder", json!({ "what": "Tea", "when": "2099-03-05 09:00" })))
        .then(Script::text(""));
    telegram.say(1, PHONE, "remind me").await;
    let form = sees(&telegram, PHONE, "Type your answer").await;
    telegram.fill(1, &form, &[("Time zone", Fill::Type("Tokyo"))]).await;
    sees(&telegram, PHONE, "09:00 (Asia/Tokyo): Tea").await;
    let timers = it.owner.get("/api/schedules").await.ok();
    let due = "2099-03-05T00:00:00Z".parse::<jiff::Timestamp>().unwrap().as_millisecond();
    assert_eq!(timers["schedules"][0]["value"]["dueAt"], due);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_owner_in_person_lets_people_in() {
    let (telegram, server) = (Telegram::start(FastClock::new(1)).await, Server::start());
    let settings = json!({ "enabled": true, "config": telegram.config() });
    server.owner.call(Method::PUT, "/api/plugins/telegram", settings).await.ok();
    telegram.say(2, Place::Room(1), "hello").await;
    sees(&telegram, Place::Room(1), "not paired yet").await;
    let pairings = async || server.owner.get("/api/pairing").await.ok()["platforms"][0].take();
    let request = pairings().await["requests"][0].take();
    let (account, group) = (Telegram::account(2), request["groups"][0]["id"].as_str().unwrap());
    let (path, admit) =
        (format!("/api/pairing/telegram/requests/{account}"), json!({ "decision": "admit", "group": group }));

    let token = server.owner.post("/api/tokens", json!({ "name": "script" })).await.ok();
    let script = server.owner.with_token(token["token"].as_str());
    assert_eq!(script.post(&path, admit.clone()).await.status, 403);
    assert_eq!(script.post("/api/pairing/telegram/codes", json!({})).await.status, 403);
    assert_eq!(server.owner.post(&path, json!({ "decision": "admit", "group": "other" })).await.status, 422);
    assert_eq!(server.owner.post(&path, admit.clone()).await.status, 204);
    assert_eq!(server.owner.post(&path, admit).await.status, 404);

    telegram.command(2, Place::Room(1), "reminders", &[]).await;
    sees(&telegram, Place::Room(1), "You have no reminders").await;
    assert_eq!(pairings().await["accounts"][0]["through"]["name"], "Room 1");
    for path in [format!("groups/{group}"), format!("accounts/{account}")] {
        server.owner.call(Method::DELETE, &format!("/api/pairing/telegram/{path}"), json!({})).await.ok();
    }
    assert_eq!(
        pairings().await,
        json!({ "id": "telegram", "name": "Telegram", "accounts": [], "groups": [], "requests": [] })
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_from_another_process_is_delivered_and_a_dead_poller_is_replaced() {
    let (telegram, database, key) =
        (Telegram::start(FastClock::new(1)).await, Cluster::shared().new_database(), "ab".repeat(32));
    let start = || Server::with(&[(DATABASE, &database), ("ANTIPHON_SECRET_KEY", &key)]);
    let mut polling = start();
    polling.owner.call(Method::PATCH, "/api/me", json!({ "timeZone": "UTC" })).await.ok();
    let settings = json!({ "enabled": true, "config": telegram.config() });
    polling.owner.call(Method::PUT, "/api/plugins/telegram", settings).await.ok();
    let issued =
        async || Some(polling.owner.post("/api/pairing/telegram/codes", json!({})).await).filter(|it| it.status == 201);
    telegram.say(1, PHONE, eventually("a code", issued).await.json["code"].as_str().unwrap()).await;
    telegram.say(1, PHONE, "/remind tea").await;
    let form = sees(&telegram, PHONE, "When (2 of 2)").await;

    let other = start();
    let question = other.owner.get("/api/questions").await.ok()["questions"][0].take();
    let [entity, key] = ["entity", "key"].map(|field| question[field].as_str().unwrap());
    let values = json!({ "values": { "what": "tea", "when": "2099-01-01T09:00" } });
    other.owner.post(&format!("/api/entities/{entity}/interactions/{key}/answer"), values).await.ok();
    assert_eq!(sees(&telegram, PHONE, "✓ Set a reminder").await.id, form.id);

    polling.kill();
    telegram.say(1, PHONE, "/reminders").await;
    assert!(sees(&telegram, PHONE, "Your reminders").await.text.contains("tea"));
}
