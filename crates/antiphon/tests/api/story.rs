//! The assistant with no model.

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::json;

use crate::harness::{Server, text};

#[tokio::test]
async fn a_form_and_its_reminder_each_survive_a_kill() {
    let mut server = Server::start();
    let form = server.owner.chat("assistant/a").await.say("/remind").await;
    let fields = &form["segments"][0]["fields"];
    assert_eq!(
        [&fields[0]["name"], &fields[0]["type"], &fields[1]["name"], &fields[1]["type"]],
        ["what", "text", "when", "datetime"]
    );

    server.restart();
    let chat = server.owner.chat("assistant/a").await;
    let when = Timestamp::from_second(Timestamp::now().as_second() + 3).unwrap();
    let values = json!({ "values": { "what": "water the *plants*", "when": when.to_string() } });
    assert!(text(&chat.reply_to(chat.answer(&form, values.clone()).await).await).contains("water the *plants*"));
    assert_eq!(chat.answer(&form, values).await.status, 409);

    server.restart();
    let chat = server.owner.chat("assistant/a").await;
    let reminder = chat.reply_saying("Reminder: water the *plants*").await;
    assert!(reminder["createdAt"].as_i64().unwrap() >= when.as_millisecond());
    assert!(text(&chat.reply_to(chat.answer(&reminder, json!({ "value": "snooze" })).await).await).contains("Snoozed"));
    let snoozed = &chat.rows("schedules").await[0];
    let wait = Timestamp::from_millisecond(snoozed["dueAt"].as_i64().unwrap()).unwrap().duration_since(when);
    assert!(wait >= SignedDuration::from_mins(10) && wait < SignedDuration::from_mins(11));
    assert_eq!(snoozed["label"], "water the *plants*");
}

#[tokio::test]
async fn a_bad_answer_is_refused_by_field_and_leaves_the_form_open() {
    let server = Server::start();
    let chat = server.owner.chat("assistant/a").await;
    let form = chat.say("/remind call mum").await;
    assert_eq!(form["segments"][0]["fields"][0]["default"], "call mum");
    for (values, path) in [
        (json!({ "when": "2099-01-01T09:00" }), "/values/what"),
        (json!({ "what": "x", "when": "2001-01-01T09:00" }), "/values/when"),
        (json!({ "what": "x", "when": "2099-02-30T09:00" }), "/values/when"),
    ] {
        let refused = chat.answer(&form, json!({ "values": values })).await;
        assert_eq!((refused.status, &refused.json["error"]["details"][0]["path"]), (422, &json!(path)));
    }
    assert_eq!(chat.rows("interactions").await[0]["status"], "open");
    assert_eq!(chat.rows("inbox").await.len(), 1);
}

#[tokio::test]
async fn reminders_are_set_in_the_persons_zone_and_listed_and_cancelled_from_any_conversation() {
    let server = Server::start();
    let (first, second) = (server.owner.chat("assistant/a").await, server.owner.chat("assistant/b").await);
    let listed = first.say("/timezone tokyo /remind me to pay rent 2099-03-05 09:00 /reminders").await;
    assert!(text(&listed).contains("pay rent"), "{listed}");
    assert_eq!(server.owner.get("/api/me").await.ok()["timeZone"], "Asia/Tokyo");
    let due: Timestamp = "2099-03-05T09:00+09:00".parse().unwrap();
    assert_eq!(first.rows("schedules").await[0]["dueAt"], due.as_millisecond());

    let form = second.say("/reminders cancel").await;
    let reminder = &form["segments"][0]["fields"][0]["options"][0]["value"];
    second.reply_to(second.answer(&form, json!({ "values": { "reminders": [reminder] } })).await).await;
    crate::harness::eventually("the timer to go", async || first.rows("schedules").await.is_empty().then_some(()))
        .await;
    assert_eq!(text(&second.say("/reminders").await), "You have no reminders.");
}

#[tokio::test]
async fn an_unknown_zone_is_asked_again_and_changes_nothing() {
    let server = Server::start();
    server.owner.call(Method::PATCH, "/api/me", json!({ "timeZone": "Europe/Lisbon" })).await.ok();
    let chat = server.owner.chat("assistant/a").await;
    let form = chat.say("/timezone Atlantis").await;
    assert!(form["segments"][0]["fields"][0]["error"].is_string());
    assert_eq!(server.owner.get("/api/me").await.ok()["timeZone"], "Europe/Lisbon");
    chat.reply_to(chat.answer(&form, json!({ "values": { "zone": "new york" } })).await).await;
    assert_eq!(server.owner.get("/api/me").await.ok()["timeZone"], "America/New_York");
}

#[tokio::test]
async fn help_typos_and_prose_all_get_an_honest_reply() {
    let server = Server::start();
    let chat = server.owner.chat("assistant/a").await;
    let help = text(&chat.say("/help").await);
    assert!(
        ["/help", "/quickstart", "/remind ", "/reminders", "/timezone"].iter().all(|name| help.contains(name)),
        "{help}"
    );
    assert!(text(&chat.say("/quickstart").await).contains("/remind"));
    assert_eq!(chat.say("/remnd tea").await["segments"][1]["options"][0]["payload"], "/remind");
    assert!(text(&chat.say("what does /remind do?").await).contains("model"));
    assert!(chat.rows("interactions").await.is_empty());
}

#[tokio::test]
async fn a_server_in_etc_utc_calls_its_zone_utc() {
    let server = Server::with(&[("TZ", "Etc/UTC")]);
    let chat = server.owner.chat("playground/a").await;
    let asked = chat.say("[CHOICE:go]\nyes=Yes\n[/CHOICE]").await;
    chat.answer(&asked, json!({ "value": "yes" })).await.ok();
    assert_eq!(chat.rows("interactions").await[0]["answer"]["timeZone"], "UTC");
}
