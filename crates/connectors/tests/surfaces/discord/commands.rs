use antiphon::prelude::*;
use antiphon_protocol::command::SlashCommand;
use antiphon_protocol::time::DateTime;
use antiphon_protocol::widgets::Pick;
use antiphon_testbed::platform::{Place, Platform};
use serde_json::{Value, json};

use super::Rig;
use crate::rig::{HOME, OWNER, eventually};

/// Book a table
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Book {
    #[schemars(range(min = 1, max = 8))]
    guests: u8,
    tip: Option<f64>,
    outside: bool,
    start_time: DateTime,
    waiter: Option<String>,
}

fn select(name: &str, kind: FieldType, count: usize, padding: usize) -> Field {
    (0..count)
        .fold(Field::new(name, kind), |it, n| it.option(format!("v{n}{}", "v".repeat(padding)), format!("Town {n}")))
}

pub(super) fn agent() -> Agent {
    let book = Command::new("book", async |ctx: Ctx, Book { guests, tip, outside, start_time, waiter }| {
        ctx.reply(Segment::plain(format!("Booked {guests} {tip:?} {outside} {} {waiter:?}", start_time.timestamp())));
        Ok(())
    });
    let book = book.complete("waiter", async |asked| match asked.prefix.as_str() {
        "slow" => std::future::pending().await,
        prefix => Ok(vec![Pick::new(format!("{prefix}a"), "Anna")]),
    });
    let travel = (SlashCommand::new("travel", "").argument(select("near", FieldType::Select, 3, 0)))
        .argument(select("far", FieldType::Select, 60, 0))
        .argument(select("via", FieldType::Multiselect, 3, 0))
        .argument(Field::new("passport", FieldType::Secret))
        .argument(Field::new("photo", FieldType::Image));
    let names = ["日本".to_owned(), "??".to_owned(), "É".repeat(40), "a.b".to_owned(), "a-b".to_owned()];
    let huge = (names.into_iter().chain((0..30).map(|n| format!("n{n}"))))
        .fold(SlashCommand::new("huge", "word\n".repeat(90)), |it, name| {
            it.argument(select(&name, FieldType::Select, 25, 90))
        });
    let many = (0..120).map(|n| SlashCommand::new(format!("zone-{n}"), "One of many"));
    let long = SlashCommand::new("a-name-that-is-too-long-for-discord", "Long");
    [travel, huge, long].into_iter().chain(many).fold(Agent::new("host").with_command(book), |agent, declaration| {
        agent.with_command(Command::declared(declaration, async |ctx, _| {
            ctx.reply(Segment::plain(format!("host: {}", ctx.input().ok_or("no input")?.source)));
            Ok(())
        }))
    })
}

async fn options(rig: &Rig, name: &str) -> Vec<Value> {
    let command = eventually(name, async || rig.platform.commands().into_iter().find(|it| it["name"] == name)).await;
    command["options"].as_array().unwrap().clone()
}

async fn offers(rig: &Rig, person: u32, name: &str, option: (&str, &str)) -> Vec<(String, String)> {
    rig.platform.complete(person, Place::Private(person), name, &[option]).await.choices
}

fn pair(name: &str, value: &str) -> (String, String) {
    (name.to_owned(), value.to_owned())
}

#[tokio::test]
async fn options_are_typed_and_completed() {
    let rig = Rig::with("host", None).await;
    let book = options(&rig, "book").await;
    let kinds: Value = book.iter().map(|it| json!([it["name"], it["type"], it["autocomplete"] == true])).collect();
    let expected = json!([
        ["guests", 4, false],
        ["tip", 10, false],
        ["outside", 5, false],
        ["start-time", 3, true],
        ["waiter", 3, true]
    ]);
    assert_eq!((kinds, &book[0]["min_value"], &book[0]["max_value"]), (expected, &json!(1), &json!(8)));
    let travel = options(&rig, "travel").await;
    assert_eq!((travel.len(), &travel[0]["choices"][2]), (3, &json!({ "name": "Town 2", "value": "v2" })));

    assert_eq!(offers(&rig, OWNER, "book", ("waiter", "Ann")).await, [pair("Anna", "Anna")]);
    assert_eq!(offers(&rig, OWNER, "book", ("waiter", "slow")).await, []);
    let (read, typed) = offers(&rig, OWNER, "book", ("start-time", "tomorrow 7pm")).await.remove(0);
    assert!(read.starts_with("Tue 5 Mar 2030, 19:00") && typed == "tomorrow 7pm", "{read}");
    assert_eq!(offers(&rig, OWNER, "travel", ("far", "")).await.len(), 25);
    assert_eq!(offers(&rig, OWNER, "travel", ("far", "n 57")).await, [pair("Town 57", "v57")]);
    let lists = ["Town 1, Town 0", "Town 1, Town 2"].map(|list| pair(list, list));
    assert_eq!(offers(&rig, OWNER, "travel", ("via", "Town 1, to")).await, lists);
    assert_eq!(offers(&rig, 2, "book", ("waiter", "Ann")).await, []);

    let waiter = r#"Al "the" /travel x=1"#;
    let given =
        [("guests", "2"), ("tip", "1.125"), ("outside", "true"), ("start-time", "tomorrow 7pm"), ("waiter", waiter)];
    assert_eq!(rig.platform.command(OWNER, HOME, "book", &given).await, None);
    assert_eq!(
        rig.sees(HOME, "Booked").await.text,
        format!("Booked 2 Some(1.125) true 2030-03-05T19:00:00Z Some({waiter:?})")
    );
}

#[tokio::test]
async fn the_list_follows_the_agent_and_run_reaches_the_rest() {
    let rig = Rig::with("host", None).await;
    let names: Vec<Value> = options(&rig, "huge").await.iter().map(|it| it["name"].clone()).collect();
    assert_eq!((names.len(), json!(names[..5])), (25, json!(["option", "option-2", "é".repeat(32), "a-b", "a-b-2"])));
    let menu = rig.platform.menu(OWNER);
    assert_eq!(menu.len(), 100);
    let unlisted = (0..120).map(|n| format!("zone-{n}")).find(|name| !menu.contains(name)).unwrap();
    for name in [unlisted.as_str(), "a-name-that-is-too-long-for-discord"] {
        assert!(offers(&rig, OWNER, "run", ("command", name)).await.contains(&pair(&format!("/{name}"), name)));
        rig.platform.invoke(OWNER, HOME, "run", &[("command", &format!("/{name} one")), ("text", "two")]).await;
        rig.sees(HOME, &format!("host: /{name} one two")).await;
    }

    rig.configure(json!({ "agent": "lab" })).await;
    options(&rig, "pr-review").await;
    assert!(!rig.platform.menu(OWNER).contains(&"book".to_owned()));
}
