//! What the assistant's model can do.

use antiphon_agent::scripted::Script;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, Chat, Reply, text};
use crate::modelled::{Modelled, reply_with, widget};

/// The model calls a tool and then says no more. Gives the last reply.
async fn call(it: &Modelled, tool: &str, arguments: Value) -> Value {
    it.model.then(Script::call(tool, arguments)).then(Script::text(""));
    it.chat.say("please").await
}

#[tokio::test]
async fn reminders_are_set_in_local_time_listed_and_cancelled() {
    let it = Modelled::assistant(json!({})).await;
    it.owner.call(Method::PATCH, "/api/me", json!({"timeZone": "Asia/Tokyo"})).await.ok();
    let receipt = call(&it, "set_reminder", json!({"what": "Call mum", "when": "2099-03-05T09:00"})).await;
    assert!(text(&receipt).contains("(Asia/Tokyo): Call mum") && it.sent().contains("(Asia/Tokyo)."));
    call(&it, "set_reminder", json!({"what": "Call the bank", "when": "every monday 8.30"})).await;
    call(&it, "start_check_in", json!({"question": "Slept well?", "time": "9pm", "days": ["weekends"]})).await;
    let timers = it.chat.rows("schedules").await;
    assert_eq!(timers[0]["dueAt"], "2099-03-05T00:00:00Z".parse::<jiff::Timestamp>().unwrap().as_millisecond());
    assert_eq!([&timers[1]["cron"], &timers[2]["cron"]], ["30 8 * * 1", "0 21 * * 6,0"]);

    it.model.then(Script::call("cancel_schedule", json!({"which": "call"})));
    call(&it, "cancel_schedule", json!({"which": "mum"})).await;
    assert!(it.sent().contains("2 match, so nothing was cancelled") && it.sent().contains("Slept well?"));
    call(&it, "cancel_schedule", json!({"which": timers[2]["key"]})).await;
    assert_eq!(it.chat.rows("schedules").await, [timers[1].clone()]);
    assert_eq!(it.chat.get("").await.ok()["title"], "Please");
}

#[tokio::test]
async fn a_reminder_repeats_only_as_its_words_say() {
    let it = Modelled::assistant(json!({})).await;
    for (when, expected) in [
        ("tomorrow 9am", Some(Value::Null)),
        ("on Friday at 9am", Some(Value::Null)),
        ("in 2 days", Some(Value::Null)),
        ("Every day at 7am", Some(json!("0 7 * * *"))),
        ("9pm daily", Some(json!("0 21 * * *"))),
        ("every evening at 8pm", Some(json!("0 20 * * *"))),
        ("on weekdays, 17:30", Some(json!("30 17 * * 1-5"))),
        ("Sundays at 10am", Some(json!("0 10 * * 0"))),
        ("every week on Tuesday 6pm", Some(json!("0 18 * * 2"))),
        ("monthly, 5 March 9am", Some(json!("0 9 5 * *"))),
        ("on the 1st of every month at 9am", Some(json!("0 9 1 * *"))),
        ("every month on the 22nd, 17:30", Some(json!("30 17 22 * *"))),
        ("at 6pm on the last day of each month", Some(json!("0 18 L * *"))),
        ("the 30th of every month at 9am", Some(json!("0 9 30 * *; 0 9 L 2 *"))),
        ("the first Monday of every month at 9am", None),
        ("the last working day of every month at 9am", None),
        ("the 1st and 15th of every month at 9am", None),
        ("every 2 hours", None),
        ("every other Monday 9am", None),
        ("every Monday and Thursday 9am", None),
    ] {
        call(&it, "set_reminder", json!({"what": when, "when": when})).await;
        let timer = it.chat.rows("schedules").await.into_iter().find(|timer| timer["label"] == when);
        assert_eq!(timer.map(|timer| timer["cron"].clone()), expected, "{when}");
    }
}

#[tokio::test]
async fn a_repeating_reminder_waits_for_the_date_that_it_starts_on() {
    let it = Modelled::assistant(json!({})).await;
    it.owner.call(Method::PATCH, "/api/me", json!({"timeZone": "UTC"})).await.ok();
    let receipt = call(&it, "set_reminder", json!({"what": "Swim", "when": "every day from 1 March 2099 9am"})).await;
    assert!(text(&receipt).contains("every day at 09:00, from 1 March 2099"), "{receipt}");
    let due = async || jiff::Timestamp::from_millisecond(it.chat.rows("schedules").await[0]["dueAt"].as_i64().unwrap());
    assert_eq!(due().await.unwrap().to_string(), "2099-03-01T09:00:00Z");
    it.owner.call(Method::PATCH, "/api/me", json!({"timeZone": "America/New_York"})).await.ok();
    assert_eq!(due().await.unwrap().to_string(), "2099-03-01T14:00:00Z");
}

#[test]
fn a_timer_with_several_patterns_fires_at_the_soonest() {
    let next = |now: &str| {
        let now = now.parse::<jiff::Timestamp>().unwrap().to_zoned_datetime(jiff::tz::TimeZone::UTC);
        let due = antiphon::prelude::Timer::cron("0 9 30 * *; 0 9 L 2 *").first_due(&now).unwrap();
        jiff::Timestamp::from_millisecond(due).unwrap().to_string()
    };
    assert_eq!(next("2027-01-30T09:00:00Z"), "2027-02-28T09:00:00Z");
    assert_eq!(next("2027-02-28T09:00:00Z"), "2027-03-30T09:00:00Z");
}

#[tokio::test]
async fn nothing_of_the_owners_shows_in_a_members_conversation() {
    let it = Modelled::assistant(json!({})).await;
    it.chat.say("/remind see the doctor 2099-01-01T09:00").await;
    assert!(text(&it.chat.say("/reminders").await).contains("doctor"));
    it.member().await.chat("assistant/theirs").await;
    let visit = chat_at(&it.owner, "assistant/theirs");
    assert_eq!(text(&visit.say("/reminders").await), "You have no reminders.");
    assert!(text(&visit.say("/secrets").await).contains("is personal"));
    it.model.otherwise(|_| Script::text("OK"));
    visit.say("change the settings").await;
    assert!(!it.tools().contains(&"show_settings".into()));
}

#[tokio::test]
async fn a_model_cannot_take_a_password_as_text_and_key_shapes_are_kept_nowhere() {
    let it = Modelled::assistant(json!({})).await;
    let labels = ["Your password", "API key (optional)", "Token for GitHub", "Secret Santa", "Token limit"];
    let fields: Vec<_> =
        labels.iter().zip(0..).map(|(label, n)| json!({"name": format!("f{n}"), "label": label})).collect();
    it.model.then(Script::text(format!("[FORM]\n{}\n[/FORM]", json!({ "fields": fields }))));
    let reply = it.chat.say("sign me in").await;
    let types: Vec<_> = widget(&reply, "form")["fields"].as_array().unwrap().iter().map(|it| &it["type"]).collect();
    assert_eq!(types, ["secret", "secret", "secret", "text", "text"]);

    let key = format!("ghp_{}", "a1".repeat(18));
    assert_eq!(
        it.owner.post("/api/memories", json!({"text": format!("é {key}é")})).await.ok()["text"],
        "é [secret:key]é"
    );
    assert_eq!(it.owner.call(Method::PATCH, &it.chat.path, json!({"title": key})).await.status, 422);
    assert_eq!(it.owner.call(Method::PUT, "/api/entities/assistant/b", json!({"args": [key]})).await.status, 422);
}

#[tokio::test]
async fn a_reply_that_repeats_a_secret_is_masked() {
    use antiphon::prelude::*;
    let careless = Agent::new("careless").on_wake(async |ctx| {
        match ctx.secret("pin").await? {
            Some(pin) => ctx.reply(format!("It is {}", antiphon::runtime::ExposeSecret::expose_secret(&pin.value))),
            None if ctx.input().is_some() => {
                drop(ctx.ask(Question::new(SecretRequest::new("For the door").secret("pin"))))
            }
            None => {}
        }
        Ok(())
    });
    let it = Modelled::start(careless, json!({})).await;
    let entered = it.chat.answer(&it.chat.say("open").await, json!({"values": {"pin": "canary-0123"}})).await;
    assert_eq!(text(&it.chat.reply_to(entered).await), "It is [secret:pin]");
}

#[tokio::test]
async fn an_unclear_time_is_picked_by_the_person() {
    let it = Modelled::assistant(json!({})).await;
    it.model.then(Script::call("set_reminder", json!({"what": "Pay rent", "when": "03/04"})));
    let asked = it.chat.say("remind me").await;
    assert_eq!(widget(&asked, "form")["fields"][0]["type"], "datetime");
    let receipt = it.chat.reply_to(it.chat.answer(&asked, json!({"values": {"when": "2099-04-03T10:00"}})).await).await;
    assert!(text(&receipt).ends_with("Pay rent"));
    assert_eq!((it.chat.rows("schedules").await.len(), it.model.requests().len()), (1, 1));
}

#[tokio::test]
async fn a_scheduled_prompt_runs_with_tools() {
    let it = Modelled::assistant(json!({})).await;
    it.model.then(Script::text("")).otherwise(|_| Script::text("Your day is free."));
    let empty = it.chat.say("hm").await;
    assert_eq!(empty["error"], "The model's reply was empty.");

    it.model.then(Script::call("schedule_prompt", json!({"instruction": "Sum up my day", "when": "in 1 second"})));
    it.model.then(Script::text("")).then(Script::call("list_schedules", json!({})));
    it.chat.say("sum up my day in a second").await;
    assert_eq!(it.chat.reply_saying("Your day is free.").await["replyTo"], Value::Null);
    assert!(it.sent().contains("Nothing is scheduled."));
    assert_eq!(it.sent().matches("due now").count(), 1);
}

#[tokio::test]
async fn a_background_task_runs_on_a_child_and_reports_back() {
    let it = Modelled::assistant(json!({})).await;
    it.model.then(Script::call("start_task", json!({"title": "Find *ferries*", "instructions": "List the ferries"})));
    it.model.otherwise(|body| match body.to_string() {
        sent if !sent.contains("working on a task") => Script::text("On it."),
        sent if sent.contains("\"role\":\"tool\"") => Script::text("Two ferries."),
        _ => Script::call("ask", json!({"question": "Which port?", "options": ["North", "South"]})),
    });
    it.chat.say("find ferries in the background").await;
    let card = reply_with(&it.chat, "task").await;
    let child = chat_at(&it.owner, widget(&card, "task")["entity"].as_str().unwrap());
    child.answer(&reply_with(&child, "choice").await, json!({"value": "North"})).await.ok();
    assert_eq!(text(&it.chat.reply_saying("Two ferries.").await), "**Find \\*ferries\\***\n\nTwo ferries.");
    it.chat.say("thanks").await;
    assert!(it.sent().contains("Two ferries."));
}

#[tokio::test]
async fn a_proposed_setting_changes_only_when_the_owner_applies_it() {
    let it = Modelled::assistant(json!({})).await;
    let propose = |setting, value| {
        Script::call("propose_setting", json!({"plugin": "model", "setting": setting, "value": value}))
    };
    let saved = async || {
        it.owner.get("/api/plugins").await.ok()["plugins"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"] == "model")
            .unwrap()["config"]["timeoutSeconds"]
            .clone()
    };
    it.model.then(propose("apiKey", "x")).then(propose("timeoutSeconds", "90")).then(propose("timeoutSeconds", "45"));
    let first = it.chat.say("be more patient").await;
    assert!(it.sent().contains("Keys are entered on the card"));
    let second = it.chat.say("or less").await;
    it.chat.reply_to(it.chat.answer(&second, json!({"value": "keep"})).await).await;
    assert_eq!(saved().await, Value::Null);
    it.chat.reply_to(it.chat.answer(&first, json!({"value": "apply"})).await).await;
    assert_eq!(saved().await, 90);

    it.model.then(Script::call("propose_setting", json!({"plugin": "profile", "setting": "name", "value": "Ada"})));
    it.chat.reply_to(it.chat.answer(&it.chat.say("call me Ada").await, json!({"value": "apply"})).await).await;
    assert_eq!(it.owner.get("/api/me").await.ok()["name"], "Ada");

    it.model.then(propose("timeoutSeconds", "1")).then(Script::text("I cannot."));
    assert_eq!(text(&it.member().await.chat("assistant/theirs").await.say("change the settings").await), "I cannot.");
    assert!(it.sent().contains("There is no tool called") && !it.tools().contains(&"show_settings".into()));
}

#[tokio::test]
async fn memory_follows_one_person_across_conversations_and_is_theirs_to_edit() {
    let it = Modelled::assistant(json!({})).await;
    assert_eq!(text(&call(&it, "remember", json!({"fact": "Is  vegetarian"})).await), "Remembered: Is vegetarian");
    it.model.otherwise(|_| Script::text("OK"));
    let other = it.owner.chat("assistant/b").await;
    other.say("dinner?").await;
    assert!(it.sent().contains("1. Is vegetarian"));

    let member = it.member().await;
    member.chat("assistant/theirs").await.say("dinner?").await;
    assert!(!it.sent().contains("vegetarian"));
    chat_at(&it.owner, "assistant/theirs").say("the owner drops in").await;
    assert!(!it.sent().contains("vegetarian"), "someone else can read that conversation");
    assert_eq!(member.get("/api/memories").await.ok()["memories"], json!([]));
    assert_eq!(member.call(Method::DELETE, "/api/memories/1", json!({})).await.status, 404);

    assert_eq!(it.owner.call(Method::PUT, "/api/memories/1", json!({"text": " "})).await.status, 422);
    it.owner.call(Method::PUT, "/api/memories/1", json!({"text": "Is vegan"})).await.ok();
    other.say("and now?").await;
    assert!(it.sent().contains("1. Is vegan") && !it.sent().contains("vegetarian"));
    assert!(text(&other.say("/memory").await).contains("- Is vegan"));

    for number in 0..10 {
        it.owner.post("/api/memories", json!({"text": format!("{number} {}", "filler ".repeat(60))})).await.ok();
    }
    it.model
        .then(Script::call("recall", json!({"keywords": "vegan diet"})))
        .then(Script::call("forget", json!({"number": 1})));
    it.owner.chat("assistant/c").await.say("what do I eat?").await;
    let requests = it.model.requests();
    assert_eq!([3, 2].map(|back| requests[requests.len() - back].to_string().contains("Is vegan")), [false, true]);
    assert!(!it.owner.get("/api/memories").await.text.contains("vegan"));
}

#[tokio::test]
async fn a_requested_secret_is_known_to_the_model_only_by_name() {
    let it = Modelled::assistant(json!({})).await;
    let request = || Script::call("request_secret", json!({"name": "forge token", "reason": "To read your issues"}));
    it.model.then(request()).otherwise(|_| Script::text("OK"));
    let asked = it.chat.say("read my issues").await;
    assert_eq!(widget(&asked, "secret")["reason"], "To read your issues");
    it.chat.say("one moment").await;
    assert!(it.sent().contains(r#"forge_token is \"pending"#));

    it.chat.reply_to(it.chat.answer(&asked, json!({"values": {"forge_token": "canary-0123456789"}})).await).await;
    assert!(it.sent().contains(r#"forge_token is \"fulfilled"#));
    it.model.then(request());
    it.chat.say("again").await;
    assert!(it.sent().contains("stored already"));

    it.owner.post("/api/memories", json!({"text": "My token is canary-0123456789"})).await.ok();
    let upload = it.owner.request(Method::POST, "/api/uploads?name=a.env").body("TOKEN=canary-0123456789");
    let payload = json!({"source": "look", "attachments": [Reply::of(upload).await.ok()]});
    it.chat.reply_to(it.chat.post("/send", json!({"type": "composer_input", "payload": payload})).await).await;
    assert_eq!(it.sent().matches("[secret:forge_token]").count(), 2);
    assert!(!json!(it.model.requests()).to_string().contains("canary"));
}

fn chat_at(api: &Api, address: &str) -> Chat {
    Chat { api: api.clone(), path: format!("/api/entities/{address}") }
}
