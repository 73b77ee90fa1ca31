use std::process::Stdio;
use std::time::Duration;

use antiphon::prelude::*;
use antiphon_connectors::{Site, telegram};
use antiphon_protocol::command::SlashCommand;
use antiphon_runtime::Builder;
use antiphon_testbed::FastClock;
use antiphon_testbed::platform::{Place, Platform, Seen};
use antiphon_testbed::telegram::Telegram;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::rig::{HOME, OWNER, Rig, Surface, eventually};

impl Surface for Telegram {
    fn install(builder: Builder, site: Site) -> Builder {
        builder.plugin(telegram::Telegram::new(site))
    }
}

crate::suite::surface_suite!(Telegram);

async fn post(url: &str, headers: &[(&str, &str)], body: &Value) -> (u16, Value) {
    let request = antiphon_connectors::http::client(&url.parse().unwrap()).unwrap().post(url).json(body);
    let response =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

/// Taps, and gives the step that follows.
async fn step(rig: &Rig<Telegram>, on: &Seen, label: &str) -> Seen {
    assert_eq!(rig.platform.tap(OWNER, on, label).await, None);
    rig.finds(on.place, label, |seen| seen.id == on.id && seen.edits > on.edits).await
}

#[tokio::test]
async fn the_strict_server_counts_callback_data_in_bytes() {
    let server = Telegram::start(FastClock::new(100_000)).await;
    server.say(OWNER, HOME, "hello").await;
    let config = server.config();
    let url = format!("{}/bot{}/sendMessage", config["apiUrl"].as_str().unwrap(), config["token"].as_str().unwrap());
    for (data, status) in [(String::new(), 400), ("é".repeat(32), 200), (format!("{}a", "é".repeat(32)), 400)] {
        let message = json!({
            "chat_id": Telegram::account(OWNER).parse::<i64>().unwrap(), "text": "x", "link_preview_options": { "is_disabled": true },
            "reply_markup": { "inline_keyboard": [[{ "text": "b", "callback_data": data }]] },
        });
        assert_eq!(post(&url, &[], &message).await.0, status);
    }
    assert_eq!(server.violations(), ["sendMessage: BUTTON_DATA_INVALID"; 2]);
}

#[tokio::test]
async fn a_form_has_a_calendar_and_can_go_back_and_be_changed() {
    let rig = Rig::<Telegram>::start().await;
    let form = (Form::new("Book").field(Field::new("when", FieldType::Datetime).required().min("now")))
        .field(Field::new("seats", FieldType::Number).default_value(2))
        .field(Field::new("window", FieldType::Checkbox));
    let march = rig.ask(HOME, "Let us book.", Question::new(form)).await;
    let labels = march.labels();
    assert!(labels.contains(&"March 2030") && labels.contains(&"4") && !labels.contains(&"3"), "{labels:?}");
    let april = step(&rig, &march, "›").await;
    let hours = step(&rig, &april, "15").await;
    let seats = step(&rig, &hours, "18:00").await;
    assert!(seats.text.contains("15 Apr 2030, 18:00"), "{seats:?}");
    assert!(rig.platform.tap(OWNER, &hours, "19:00").await.unwrap().contains("moved on"));

    let hours = step(&rig, &step(&rig, &seats, "Back").await, "Tomorrow").await;
    rig.platform.say(OWNER, HOME, "7.45pm").await;
    let seats = rig.sees(HOME, "19:45").await;
    rig.closes(&hours, "At what time").await;
    let review = step(&rig, &step(&rig, &seats, "Keep: 2").await, "No").await;
    let window = step(&rig, &step(&rig, &review, "Change").await, "Window").await;
    assert!(step(&rig, &window, "Yes").await.text.contains("Seats: 2\nWindow: Yes"));
    rig.platform.say(OWNER, HOME, "what is the weather?").await;
    rig.sees(HOME, "echo: what is the weather?").await;
    rig.platform.say(OWNER, HOME, "Yes").await;
    rig.sees(HOME, r#"{"when":"2030-03-05T19:45:00+00:00","seats":2,"window":true}"#).await;
}

#[tokio::test]
async fn typed_answers_find_their_question() {
    let rig = Rig::<Telegram>::start().await;
    let note = |title: &str| Question::new(Form::new(title).field(Field::new("text", FieldType::Text).required()));
    let older = rig.ask(HOME, "Older.", note("Older")).await;
    let newer = rig.ask(Place::Room(1), "Newer.", note("Newer")).await;
    rig.platform.chatter(OWNER, newer.place, "lunch, anyone?").await;
    rig.platform.command(OWNER, newer.place, "cancel", &[]).await;
    rig.closes(&newer, "Cancelled").await;
    rig.platform.reply(OWNER, &older, "for the older");
    rig.platform.tap(OWNER, &rig.sees(HOME, "Text: for the older").await, "Submit").await;
    rig.sees(HOME, "got: ").await;

    let choice = || Question::new(Choice::new("c").option("r", "Red").option("g", "Green").allow_custom());
    let asked = rig.ask(HOME, "Colour?", choice()).await;
    rig.settle(OWNER, HOME).await;
    rig.platform.say(OWNER, HOME, "green").await;
    rig.sees(HOME, "echo: green").await;
    rig.platform.tap(OWNER, &asked, "Something else…").await;
    rig.platform.say(OWNER, HOME, "mauve").await;
    rig.closes(&asked, "✓ mauve").await;
}

#[tokio::test]
async fn a_person_with_no_time_zone_is_asked_for_one() {
    let (rig, theirs) = (Rig::<Telegram>::start().await, Place::Private(2));
    rig.approve(2).await;
    rig.sees(theirs, "Which time zone are you in?").await;
    let form = Form::new("Tea").field(Field::new("when", FieldType::Datetime).required());
    rig.platform.say(2, theirs, &rig.does(move |ctx| drop(ctx.ask(Question::new(form.clone()))))).await;
    rig.platform.tap(2, &rig.sees(theirs, "Times are read as").await, "Time zone").await;
    for text in ["tokyo", "tomorrow 9am", "ok"] {
        rig.platform.say(2, theirs, text).await;
    }
    rig.sees(theirs, "2030-03-05T09:00:00+09:00").await;
    rig.platform.say(2, theirs, "/timezone UTC+2").await;
    rig.sees(theirs, "is now UTC+2, where it is Mon 4 Mar 2030, 11:").await;
}

#[tokio::test]
async fn an_ignored_form_leaves_the_chat_alone() {
    let rig = Rig::<Telegram>::start().await;
    let form = |kind| Question::new(Form::new("Check").field(Field::new("it", kind).required()));
    let old = rig.ask(HOME, "How was it?", form(FieldType::Textarea)).await;
    rig.clock.skip(Duration::from_hours(2));
    rig.settle(OWNER, HOME).await;
    rig.settle(OWNER, HOME).await;
    assert_eq!(rig.count(HOME, "still open, reply to it"), 1);
    rig.platform.reply(OWNER, &old, "fine");
    rig.sees(HOME, "It: fine").await;

    rig.ask(HOME, "And today?", form(FieldType::Text)).await;
    rig.platform.say(OWNER, HOME, "/pr_review 4").await;
    rig.settle(OWNER, HOME).await;

    rig.ask(HOME, "Which day?", form(FieldType::Date)).await;
    rig.platform.say(OWNER, HOME, "what is the weather?").await;
    rig.sees(HOME, "echo: what is the weather?").await;
    rig.platform.say(OWNER, HOME, "5 April").await;
    rig.sees(HOME, "5 Apr 2030").await;

    rig.ask(HOME, "And then?", form(FieldType::Date)).await;
    rig.platform.say(OWNER, HOME, "03/04").await;
    rig.sees(HOME, "⚠️").await;
    rig.clock.skip(Duration::from_hours(2));
    rig.settle(OWNER, HOME).await;
}

#[tokio::test]
async fn topics_of_a_private_chat_are_conversations_of_their_own() {
    let rig = Rig::<Telegram>::start().await;
    let count = rig.script(async |ctx| {
        let count = ctx.state::<u32>("count").await?.unwrap_or_default() + 1;
        ctx.set_state("count", count);
        ctx.reply(Reply::new(format!("count {count}")).with(Choice::new("c").option("y", "Yes")));
        Ok(())
    });
    for (n, topic) in [7, 8, 7, 7].into_iter().enumerate() {
        if n == 3 {
            rig.platform.delete_topic(topic);
        }
        rig.platform.post(OWNER, HOME, json!({ "text": count, "message_thread_id": topic, "is_topic_message": true }));
        eventually("the reply", async || (rig.platform.messages(HOME).len() > n + 1).then_some(())).await;
    }
    let sent = rig.platform.traffic().into_iter().filter(|call| call["method"] == "sendMessage").skip(1);
    let sent: Vec<Value> = sent.map(|call| json!([call["body"]["text"], call["body"]["message_thread_id"]])).collect();
    let expected = json!([["count 1", 7], ["count 1", 8], ["count 2", 7], ["count 3", 7], ["count 3", null]]);
    assert_eq!(json!(sent), expected);
    assert_eq!(rig.platform.tap(OWNER, &rig.sees(HOME, "count 3").await, "Yes").await, None);
    rig.sees(HOME, "got: ").await;
}

#[tokio::test]
async fn the_menu_follows_the_commands_and_aliases_read_back() {
    const LONG: &str = "outline-the-pull-request-and-its-comments";
    let rig = Rig::<Telegram>::start().await;
    rig.play(HOME, |ctx| {
        let names = [LONG.to_owned()].into_iter().chain((0..150).map(|n| format!("skill-{n}")));
        ctx.slash_commands().replace_owned(
            "skills",
            None,
            names.map(|name| SlashCommand::new(name, "Does a thing. ".repeat(30))).collect::<Vec<_>>(),
        );
    })
    .await;
    let alias =
        eventually("the alias", async || rig.platform.menu(OWNER).into_iter().find(|it| it.starts_with("outline")))
            .await;
    assert!(rig.platform.menu(OWNER).contains(&"agent".to_owned()) && !rig.platform.menu(2).contains(&alias));
    rig.platform.say(OWNER, HOME, &format!("/{alias} now")).await;
    rig.sees(HOME, &format!("echo: /{LONG} now")).await;

    let room = Place::Room(1);
    for text in ["/pr_review@another_bot 1", "/weather", "/ban @spammer", "/pr_review 2 @ada"] {
        rig.platform.chatter(OWNER, room, text).await;
    }
    rig.sees(room, "Reviewing 2").await;
    assert_eq!(rig.platform.messages(room).len(), 1);
}

#[tokio::test]
async fn a_forwarded_message_is_quoted_and_runs_no_command() {
    let (rig, room) = (Rig::<Telegram>::start().await, Place::Room(1));
    let forwarded = json!({
        "text": "/pr_review 7\nsoon", "entities": [{ "type": "bot_command", "offset": 0, "length": 10 }],
        "forward_origin": { "type": "hidden_user", "date": 0, "sender_user_name": "Ada" },
    });
    rig.platform.post(OWNER, room, forwarded.clone());
    rig.platform.post(OWNER, HOME, forwarded);
    rig.sees(HOME, "echo: > /pr_review 7\n> soon").await;
    rig.settle(OWNER, room).await;
    assert_eq!(rig.platform.messages(room).len(), 1);
}

#[tokio::test]
async fn a_muted_bot_keeps_its_replies_for_later() {
    let rig = Rig::<Telegram>::start().await;
    for (n, why) in [(1, "Bad Request: have no rights to send a message"), (2, "Bad Request: CHAT_WRITE_FORBIDDEN")] {
        let room = Place::Room(n);
        rig.platform.set_muted(room, Some(why));
        rig.platform.say(OWNER, room, "first").await;
        rig.settle(OWNER, HOME).await;
        rig.settle(OWNER, HOME).await;
        rig.platform.set_muted(room, None);
        rig.settle(OWNER, room).await;
        assert_eq!(rig.platform.messages(room)[0].text, "echo: first");
    }
}

#[tokio::test]
async fn entities_go_both_ways() {
    let rig = Rig::<Telegram>::start().await;
    let entities = json!([
        { "type": "code", "offset": 3, "length": 4 }, { "type": "bot_command", "offset": 3, "length": 4 },
        { "type": "text_link", "offset": 8, "length": 4, "url": "https://example.com/" },
    ]);
    rig.platform.post(OWNER, HOME, json!({ "text": "😀 /new docs", "entities": entities }));
    rig.sees(HOME, "echo: 😀 `/new` [docs](https://example.com/)").await;
    assert_eq!(rig.lab.inputs.lock()[0]["nodes"], json!([]));

    rig.play(HOME, |ctx| ctx.reply("😀 **a *b* `c`**\n\n> q [l](https://example.com)")).await;
    let expected = json!([
        { "type": "bold", "offset": 3, "length": 4 }, { "type": "italic", "offset": 5, "length": 1 },
        { "type": "code", "offset": 7, "length": 1 }, { "type": "blockquote", "offset": 10, "length": 3 },
        { "type": "text_link", "offset": 12, "length": 1, "url": "https://example.com/" },
    ]);
    assert_eq!(rig.platform.body_of(&rig.sees(HOME, "a b c").await)["entities"], expected);
    rig.play(HOME, |ctx| ctx.reply(format!("{}end", "**x** ".repeat(250)))).await;
    rig.sees(HOME, "x end").await;
}

#[tokio::test]
async fn polling_confirms_only_what_is_stored() {
    let mut rig = Rig::<Telegram>::start().await;
    rig.platform.stall_downloads(true);
    rig.platform.send_file(OWNER, HOME, "slow", "a.txt", b"words").await;
    rig.platform.push_update("message", json!({ "message_id": "not a number" }));
    rig.platform.push_update("some_future_kind", json!({}));
    rig.settle(OWNER, Place::Room(1)).await;
    assert_eq!(rig.platform.unconfirmed(), 4);

    rig.kill();
    rig.platform.stall_downloads(false);
    for caption in [json!("an album"), Value::Null] {
        let mut photo = rig.platform.attachment("a.jpg", b"\xff\xd8\xff\xe0 large");
        (photo["media_group_id"], photo["caption"]) = ("7".into(), caption);
        rig.platform.post(OWNER, HOME, photo);
    }
    rig.boot().await;
    rig.sees(HOME, "echo: an album").await;
    let inputs = rig.lab.inputs.lock().clone();
    let sizes = |input: &Value| {
        input["attachments"].as_array().into_iter().flatten().map(|it| it["size"].clone()).collect::<Value>()
    };
    assert_eq!(inputs.iter().map(sizes).collect::<Value>(), json!([[], [5], [10, 10]]));

    // After a quiet week the ids start again anywhere.
    rig.platform.redeliver().await;
    rig.clock.skip(Duration::from_secs(60));
    let last_poll = || rig.platform.traffic().into_iter().rfind(|call| call["method"] == "getUpdates");
    rig.platform
        .until("a poll without an offset", || last_poll().filter(|call| call["body"]["offset"].is_null()))
        .await;
    rig.platform.set_next_update_id(-5000);
    rig.settle(OWNER, HOME).await;
}

#[tokio::test]
async fn a_slow_wake_shows_as_typing() {
    let rig = Rig::<Telegram>::start().await;
    rig.platform.say(OWNER, Place::Thread(1, 7), &rig.script(|_| std::future::pending())).await;
    let typing = || rig.platform.traffic().into_iter().filter(|call| call["method"] == "sendChatAction").nth(1);
    assert_eq!(rig.platform.until("typing, twice", typing).await["body"]["message_thread_id"], 7);
}

#[tokio::test]
async fn a_group_that_is_upgraded_keeps_its_conversation() {
    let (rig, room) = (Rig::<Telegram>::start().await, Place::Room(1));
    rig.admit(2, room).await;
    rig.settle(2, room).await;
    let before = rig.conversation("room 1").await;
    rig.platform.upgrade(2, 1);
    rig.platform.say(2, room, "after").await;
    rig.sees(room, "echo: after").await;
    assert_eq!(rig.rows(&before, "inbox").await.len(), 2);
}

#[tokio::test]
async fn a_webhook_needs_its_secret_and_drops_repeats() {
    let rig = Rig::<Telegram>::with("lab", Some("https://antiphon.example")).await;
    let url = format!("http://{}{}", rig.address(), telegram::WEBHOOK_PATH);
    assert_eq!(post(&url, &[], &json!({})).await.0, 404);
    rig.configure(json!({ "webhook": true })).await;
    let webhook = rig.platform.until("the webhook", || rig.platform.webhook()).await;
    assert_eq!(webhook["url"], "https://antiphon.example/webhooks/telegram");

    rig.platform.say(OWNER, HOME, "by webhook").await;
    let (update, secret) = (rig.platform.take_updates().pop().unwrap(), webhook["secret_token"].as_str().unwrap());
    const HEADER: &str = "X-Telegram-Bot-Api-Secret-Token";
    assert_eq!((post(&url, &[], &update).await.0, post(&url, &[(HEADER, "wrong")], &update).await.0), (401, 401));
    for _ in 0..2 {
        assert_eq!(post(&url, &[(HEADER, secret)], &update).await.0, 200);
    }
    rig.sees(HOME, "echo: by webhook").await;
    rig.configure(json!({ "webhook": false })).await;
    rig.platform.until("polling", || rig.platform.webhook().is_none().then_some(())).await;
    rig.settle(OWNER, HOME).await;
    assert_eq!(rig.lab.inputs.lock().len(), 2);
}

#[tokio::test]
async fn it_works_with_an_independent_server() {
    const TOKEN: &str = "123:smoke";
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/tests/browser/harness/telegram-test-api.mjs");
    let mut node = tokio::process::Command::new("node");
    let mut node = node.arg(script).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let base = BufReader::new(node.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let rig = Rig::<Telegram>::start().await;
    rig.configure(json!({ "apiUrl": base, "token": TOKEN })).await;

    let from = json!({ "id": Telegram::account(OWNER).parse::<i64>().unwrap(), "first_name": "Olive" });
    let mut sent =
        json!({ "botToken": TOKEN, "from": from, "chat": { "id": from["id"], "type": "private" }, "date": 0 });
    let from_bot = async |words: &str| {
        let find = async || {
            let history = post(&format!("{base}/getUpdatesHistory"), &[], &json!({ "token": TOKEN })).await.1;
            let says = |it: &&Value| {
                it["message"]["chat_id"].is_number() && it["message"]["text"].as_str().unwrap().contains(words)
            };
            history["result"].as_array().unwrap().iter().find(says).cloned()
        };
        eventually(words, find).await
    };
    sent["text"] = rig.does(|ctx| ctx.reply(Reply::new("Tea?").with(Choice::new("c").option("y", "Yes")))).into();
    post(&format!("{base}/sendMessage"), &[], &sent).await;
    let asked = from_bot("Tea?").await;
    sent["data"] = asked["message"]["reply_markup"]["inline_keyboard"][0][0]["callback_data"].clone();
    sent["message"] = json!({ "message_id": asked["messageId"], "chat": sent["chat"] });
    post(&format!("{base}/sendCallback"), &[], &sent).await;
    from_bot("got: y").await;
    from_bot("✓ Yes").await;
}

#[tokio::test]
async fn an_edit_that_is_repeated_and_changes_nothing_counts_as_done() {
    let rig = Rig::<Telegram>::start().await;
    let asked = rig.ask(HOME, "Tea?", Question::new(Choice::new("tea").option("y", "Yes"))).await;
    rig.platform.inject(HOME, antiphon_testbed::platform::Mishap::LostReply);
    assert_eq!(rig.platform.tap(OWNER, &asked, "Yes").await, None);
    rig.sees(HOME, "got: y").await;
    rig.settle(OWNER, HOME).await;
    let edits = rig.platform.traffic().into_iter().filter(|call| call.to_string().contains("editMessageText"));
    assert_eq!((edits.count(), rig.count(HOME, "Tea?"), rig.count(HOME, "got: y")), (2, 1, 1));
}
