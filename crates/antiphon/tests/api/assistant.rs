//! The assistant in process, because a check-in needs days to pass and a grant needs a tool.

use antiphon::runtime::{Address, ManualClock, Page, Runtime, TypedTool};
use antiphon_store::Sqlite;
use serde_json::{Value, json};

use crate::harness::{eventually, text};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

struct Diary {
    runtime: Runtime,
    clock: ManualClock,
    _folder: tempfile::TempDir,
}

impl Diary {
    /// It is noon on Thursday 7 January 2027, in UTC.
    async fn open() -> Self {
        let (clock, folder) = (ManualClock::new("2027-01-07T12:00:00Z".parse().unwrap()), tempfile::tempdir().unwrap());
        let assistant = antiphon::assistant()
            .tool(TypedTool::new("wave", async |_, _: Nothing| Ok(())))
            .command("wave", async |ctx, _: Nothing| ctx.call_tool("wave", json!({})).await.map(drop));
        let builder = Runtime::builder().agent(assistant).clock(clock.clone());
        let diary = Self {
            runtime: builder.start(Sqlite::open(folder.path()).unwrap()).await.unwrap(),
            clock,
            _folder: folder,
        };
        for id in ["a", "b"] {
            diary.runtime.spawn(&diary.runtime.owner().await.unwrap(), &address(id), Value::Null).await.unwrap();
        }
        diary.say("b", "/timezone UTC").await;
        diary
    }

    async fn rows(&self, id: &str, collection: &str) -> Vec<Value> {
        let owner = self.runtime.owner().await.unwrap();
        self.runtime.collection(&owner, &address(id), collection, &Page::default()).await.unwrap().rows
    }

    async fn reply_to(&self, id: &str, key: String) -> Value {
        eventually("a reply", async || self.rows(id, "messages").await.into_iter().find(|it| it["replyTo"] == key))
            .await
    }

    async fn say(&self, id: &str, source: &str) -> Value {
        let request = serde_json::from_value(json!({ "type": "composer_input", "payload": { "source": source } }));
        let sent = self.runtime.send(&self.runtime.owner().await.unwrap(), &address(id), request.unwrap()).await;
        self.reply_to(id, sent.unwrap().key).await
    }

    async fn answer(&self, id: &str, form: &Value, values: Value) -> Value {
        let (owner, key) = (self.runtime.owner().await.unwrap(), form["key"].as_str().unwrap());
        let submission = serde_json::from_value(json!({ "values": values })).unwrap();
        self.reply_to(id, self.runtime.answer(&owner, &address(id), key, submission).await.unwrap().key).await
    }

    /// Moves to the moment, and gives the form that it brings.
    async fn form_at(&self, moment: &str) -> Value {
        let before = self.rows("a", "interactions").await.len();
        self.clock.set(moment.parse().unwrap());
        eventually("the form", async || self.rows("a", "interactions").await.into_iter().nth(before)).await
    }

    async fn statuses(&self) -> Vec<Value> {
        self.rows("a", "interactions").await.iter().map(|row| row["status"].clone()).collect()
    }
}

fn address(id: &str) -> Address {
    Address::new("assistant", id)
}

#[tokio::test]
async fn a_check_in_asks_keeps_its_answers_and_stops_from_anywhere() {
    let diary = Diary::open().await;
    let set = diary.say("a", "/checkin How was *your* day? 9pm days=weekdays").await;
    assert_eq!(text(&set), "I will ask you on weekdays at 21:00 (UTC): How was *your* day?");
    assert_eq!(text(&diary.say("b", "/reminders").await), "You have no reminders.");

    let thursday = diary.form_at("2027-01-07T21:00:00Z").await;
    assert_eq!(thursday["block"]["fields"][0]["label"], "How was *your* day?");
    diary.answer("a", &thursday, json!({ "answer": "Long,\nbut [good]" })).await;
    diary.form_at("2027-01-08T21:00:00Z").await;
    let monday: jiff::Timestamp = "2027-01-11T21:00:00Z".parse().unwrap();
    assert_eq!(diary.rows("a", "schedules").await[0]["dueAt"], monday.as_millisecond());
    diary.form_at("2027-01-11T21:00:00Z").await;
    assert_eq!(diary.statuses().await, ["answered", "cancelled", "open"]);

    let history = text(&diary.say("b", "/checkins").await);
    assert!(history.ends_with(r"- Thu 7 Jan 2027, 21:00: Long, but \[good\]"), "{history}");
    let which = &diary.say("b", "/checkins stop").await["segments"][0];
    diary.answer("b", which, json!({ "checkins": [which["fields"][0]["options"][0]["value"]] })).await;
    eventually("the timer to go", async || diary.rows("a", "schedules").await.is_empty().then_some(())).await;
    assert_eq!(diary.statuses().await, ["answered", "cancelled", "cancelled"]);
}

#[tokio::test]
async fn a_check_in_is_set_as_people_type_it() {
    let diary = Diary::open().await;
    for (typed, when, cron) in [
        ("Mood 8:30", "every day at 08:30", "30 8 * * 1,2,3,4,5,6,0"),
        ("Mood at 5pm days=Sunday", "on Sundays at 17:00", "0 17 * * 0"),
        ("Mood time=07:00 days=monday,weekends", "on Mondays, Saturdays and Sundays at 07:00", "0 7 * * 1,6,0"),
    ] {
        assert_eq!(
            text(&diary.say("a", &format!("/checkin {typed}")).await),
            format!("I will ask you {when} (UTC): Mood")
        );
        assert_eq!(diary.rows("a", "schedules").await.pop().unwrap()["cron"], cron);
    }
    assert_eq!(diary.say("a", "/checkin").await["segments"][0]["fields"][2]["type"], "multiselect");
}

#[tokio::test]
async fn a_standing_grant_is_revoked_from_the_chat() {
    let diary = Diary::open().await;
    let (owner, card) = (diary.runtime.owner().await.unwrap(), diary.say("a", "/wave").await);
    let (key, always) =
        (card["segments"][0]["key"].as_str().unwrap(), serde_json::from_value(json!({ "value": "always" })));
    diary.runtime.answer(&owner, &address("a"), key, always.unwrap()).await.unwrap();
    let form = &diary.say("a", "/permissions").await["segments"][0];
    let revoked = diary.answer("a", form, json!({ "grants": [form["fields"][0]["options"][0]["value"]] })).await;
    assert_eq!(text(&revoked), "Revoked: wave (assistant)");
    assert!(text(&diary.say("a", "/permissions").await).starts_with("You have no standing permissions."));
}

#[tokio::test]
async fn removing_a_check_ins_timer_withdraws_its_form() {
    let diary = Diary::open().await;
    diary.say("a", "/checkin Mood 9pm").await;
    diary.form_at("2027-01-07T21:00:00Z").await;
    let (owner, timers) = (diary.runtime.owner().await.unwrap(), diary.rows("a", "schedules").await);
    diary.runtime.unschedule(&owner, &address("a"), timers[0]["key"].as_str().unwrap()).await.unwrap();
    eventually("the form to close", async || (diary.statuses().await == ["cancelled"]).then_some(())).await;
}

#[tokio::test]
async fn a_conversation_is_named_after_its_first_subject_unless_it_was_renamed() {
    let diary = Diary::open().await;
    let owner = diary.runtime.owner().await.unwrap();
    diary.runtime.rename(&owner, &address("b"), "Mine").await.unwrap();
    diary.runtime.spawn(&owner, &address("c"), Value::Null).await.unwrap();
    for (id, said, title) in [
        ("a", "/help", "Help"),
        ("a", "/reminders", "Help"),
        ("a", "/remind call mum tomorrow 9am", "Call mum"),
        ("a", "something else", "Call mum"),
        ("b", "something else", "Mine"),
        ("c", "/help /remind iPhone repair tomorrow 9am", "iPhone repair"),
    ] {
        diary.say(id, said).await;
        assert_eq!(diary.rows(id, "title").await[0]["text"], title, "{said}");
    }
}

#[tokio::test]
async fn a_zone_of_whole_hours_is_named_as_it_was_typed() {
    let diary = Diary::open().await;
    let changed = diary.say("a", "/timezone UTC+2").await;
    assert_eq!(text(&changed), "Your time zone is now UTC+2, where it is Thu 7 Jan 2027, 14:00.");
}

#[tokio::test]
async fn one_message_runs_at_most_a_hundred_commands() {
    let diary = Diary::open().await;
    let refusal = diary.say("a", &"/remind stretch in 2 hours ".repeat(101)).await;
    assert!(text(&refusal).contains("at most 100 commands") && diary.rows("a", "schedules").await.is_empty());
    diary.say("b", &"/reminders ".repeat(100)).await;
    assert_eq!(diary.rows("b", "messages").await.len(), 100);
}
