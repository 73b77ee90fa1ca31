use std::sync::Arc;
use std::time::Duration;

use antiphon::prelude::*;
use antiphon_testbed::platform::{Mishap, Place};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::rig::{HOME, LOG, OWNER, Rig, Surface, eventually};

fn yes_or_no() -> Choice {
    Choice::new("c").option("y", "Yes").option("n", "No")
}

pub(crate) async fn long_replies_are_split_with_controls_on_the_last_part<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let words: Vec<String> = (0..900).map(|n| format!("w{n}😀")).collect();
    let code: Vec<String> = (0..500).map(|n| format!("    line({n});")).collect();
    let markdown = format!("**{}**\n\n```rust\n{}\n```\n\nThe end.", words.join(" "), code.join("\n"));
    rig.play(HOME, move |ctx| ctx.reply(Reply::new(markdown.clone()).with(yes_or_no()))).await;
    rig.finds(HOME, "controls", |seen| !seen.controls.is_empty()).await;

    let parts = rig.platform.messages(HOME).split_off(1);
    assert!(parts.len() >= 4);
    let with_controls: Vec<bool> = parts.iter().map(|part| !part.controls.is_empty()).collect();
    assert_eq!(with_controls.iter().position(|has| *has), Some(parts.len() - 1));
    let shown = parts.iter().flat_map(|part| part.text.split_whitespace()).filter(|word| word.starts_with('w'));
    assert_eq!(shown.collect::<Vec<_>>(), words);
    assert_eq!(parts.iter().flat_map(|part| &part.code).flat_map(|block| block.lines()).collect::<Vec<_>>(), code);
}

pub(crate) async fn markup_characters_arrive_as_written<P: Surface>() {
    const ALL: &str = r"_*[]()~`>#+-=|{}.!\ <a@b.c> &amp; <b>x</b> @everyone <@1> ||s|| __u__";
    let rig = Rig::<P>::start().await;
    rig.play(HOME, |ctx| {
        let markdown =
            format!("[link](https://example.com/a_(b)*c) [local](http://localhost:1/) {}", escape_markdown(ALL));
        ctx.reply(Reply::new(Segment::plain(ALL)).with(Segment::code(ALL, Some("c++"))).with(markdown));
    })
    .await;
    let seen = rig.sees(HOME, "local").await;
    assert_eq!((seen.text.matches(ALL).count(), seen.code), (3, vec![ALL.to_owned()]));

    rig.platform.inject(HOME, Mishap::BadMarkup);
    rig.play(HOME, |ctx| ctx.reply(Reply::new("**a < b & c**").with(yes_or_no()))).await;
    assert_eq!(rig.sees(HOME, "a < b & c").await.labels(), ["Yes", "No"]);
}

pub(crate) async fn a_stream_is_edited_in_place_and_keeps_its_controls<P: Surface>() {
    let rig = Rig::<P>::start().await;
    for place in [HOME, Place::Room(1)] {
        let gate = Arc::new(Semaphore::new(0));
        let held = gate.clone();
        let script = rig.script(move |ctx| {
            let gate = held.clone();
            async move {
                let mut stream = ctx.stream_with_markers();
                for text in ["Here is the **first part", "** and the second.\n[CHOICE:c]\ny=Y"] {
                    stream.push(text);
                    gate.acquire().await?.forget();
                }
                for _ in 0..300 {
                    stream.push(" ");
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                stream.push("\nn=N\n[/CHOICE]");
                stream.finish();
                Ok(())
            }
        });
        rig.platform.say(OWNER, place, &script).await;
        let draft = rig.sees(place, "first part").await;
        gate.add_permits(1);
        let longer = rig.sees(place, "the second").await;
        assert_eq!((&longer.id, longer.text.as_str()), (&draft.id, "Here is the first part and the second."));
        gate.add_permits(1);
        let whole = rig.finds(place, "controls", |seen| !seen.controls.is_empty()).await;
        assert_eq!((&whole.id, whole.labels(), whole.edits), (&draft.id, vec!["Y", "N"], 2));
    }
}

pub(crate) async fn faults_lose_nothing_and_keep_the_order<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let throttle = Mishap::Throttle(Duration::from_secs(7));
    for mishap in [Mishap::ServerError, throttle, Mishap::Hangup, Mishap::ServerError, Mishap::LostReply, throttle] {
        rig.platform.inject(HOME, mishap);
    }
    rig.play(HOME, |ctx| (0..12).for_each(|n| ctx.reply(format!("n{n}")))).await;
    rig.sees(HOME, "n11").await;
    let texts: Vec<String> = rig.platform.messages(HOME).into_iter().skip(1).map(|seen| seen.text).collect();
    let repeated = (!P::DEDUPLICATES).then_some(0);
    assert_eq!(texts, repeated.into_iter().chain(0..12).map(|n| format!("n{n}")).collect::<Vec<_>>());
}

pub(crate) async fn a_long_pause_holds_only_its_own_chat<P: Surface>() {
    let rig = Rig::<P>::start().await;
    rig.platform.inject(HOME, Mishap::Throttle(Duration::from_secs(15_000)));
    let script = rig.script(async |ctx| {
        let mut stream = ctx.stream_with_markers();
        for n in 0..20 {
            stream.push(&format!("word number {n} "));
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        stream.push("\n[CHOICE:c]\ny=Y\n[/CHOICE]");
        stream.finish();
        Ok(())
    });
    rig.platform.say(OWNER, HOME, &script).await;
    rig.settle(OWNER, Place::Room(1)).await;
    let home = rig.conversation(P::ID).await;
    eventually("the reply", async || rig.rows(&home, "interactions").await.pop()).await;
    assert_eq!(rig.count(HOME, "word"), 0);

    rig.clock.skip(Duration::from_secs(15_000));
    let whole = rig.sees(HOME, "word number 19").await;
    assert_eq!((whole.labels(), whole.edits, rig.count(HOME, "word")), (vec!["Y"], 0, 1));
}

pub(crate) async fn a_blocked_chat_gets_its_replies_later<P: Surface>() {
    let rig = Rig::<P>::start().await;
    rig.platform.set_blocked(OWNER, true);
    rig.platform.say(OWNER, HOME, "first").await;
    rig.settle(OWNER, Place::Room(1)).await;
    assert_eq!(rig.count(HOME, "first"), 0);
    rig.platform.set_blocked(OWNER, false);
    rig.settle(OWNER, HOME).await;
    assert_eq!(rig.platform.messages(HOME)[1].text, "echo: first");
}

pub(crate) async fn a_restart_delivers_what_was_behind<P: Surface>() {
    let mut rig = Rig::<P>::start().await;
    rig.settle(OWNER, HOME).await;
    rig.platform.inject(HOME, Mishap::Throttle(Duration::from_secs(15_000)));
    for n in 0..5 {
        rig.platform.say(OWNER, HOME, &format!("m{n}")).await;
    }
    let home = rig.conversation(P::ID).await;
    eventually("the replies", async || (rig.rows(&home, "messages").await.len() == 6).then_some(())).await;
    rig.kill();
    rig.clock.skip(Duration::from_secs(15_000));
    rig.boot().await;
    rig.sees(HOME, "m4").await;
    let texts: Vec<String> = rig.platform.messages(HOME).into_iter().skip(2).map(|seen| seen.text).collect();
    assert_eq!(texts, (0..5).map(|n| format!("echo: m{n}")).collect::<Vec<_>>());
}

pub(crate) async fn a_repeated_event_runs_once<P: Surface>() {
    let mut rig = Rig::<P>::start().await;
    rig.platform.say(OWNER, HOME, "once").await;
    rig.sees(HOME, "echo: once").await;
    rig.restart().await;
    rig.platform.redeliver().await;
    rig.settle(OWNER, HOME).await;
    assert_eq!(rig.lab.inputs.lock().iter().filter(|input| input["source"] == "once").count(), 1);
}

pub(crate) async fn the_token_is_never_shown<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let mut config = rig.platform.config();
    let token = config["token"].as_str().unwrap().to_owned();
    rig.platform.inject(HOME, Mishap::Hangup);
    rig.platform.inject(HOME, Mishap::ServerError);
    rig.settle(OWNER, HOME).await;
    assert!(String::from_utf8_lossy(&LOG.lock()).contains("has to wait"));

    let failing = async |words: &str| {
        let failed = async || Some(rig.status().await).filter(|it| it.starts_with("Error") && it.contains(words));
        assert!(!eventually(words, failed).await.contains(&token));
    };
    rig.platform.revoke_token();
    rig.platform.say(OWNER, HOME, "anyone there?").await;
    failing("token").await;

    // It is bound and never listens, so connections to it are refused.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    config["apiUrl"] = format!("http://{}", closed.local_addr().unwrap()).into();
    rig.configure(config).await;
    failing("refused").await;
    assert!(!rig.has_stored(&token));
}

pub(crate) async fn replies_go_where_they_were_caused<P: Surface>() {
    let rig = Rig::<P>::start().await;
    rig.platform.say(OWNER, HOME, "from the phone").await;
    rig.sees(HOME, "echo: from the phone").await;
    let home = rig.conversation(P::ID).await;
    rig.type_in_app(&home, "from the app").await;
    rig.settle(OWNER, HOME).await;
    let replies = json!(rig.rows(&home, "messages").await).to_string();
    assert!(replies.contains("echo: from the phone") && replies.contains("echo: from the app"));
    assert_eq!(rig.count(HOME, "from the app"), 0);

    let taken = Address::new("lab", format!("{}0", home.id));
    assert!(rig.runtime().spawn(&*rig.owner().await, &taken, Value::Null).await.is_err());
    rig.runtime().delete(&*rig.owner().await, &home).await.unwrap();
    rig.settle(OWNER, HOME).await;
}

pub(crate) async fn reminders_reach_people_where_they_are<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let timer = |key: &'static str| {
        rig.script(move |ctx| async move {
            ctx.schedule(key, Timer::at(ctx.now().timestamp().checked_add(Duration::from_hours(100))?));
            ctx.reply(format!("set: {key}"));
            Ok(())
        })
    };
    let (room, app) = (Place::Thread(1, 5), Address::new("lab", "app"));
    for (place, key) in [(HOME, "home"), (room, "room")] {
        rig.platform.say(OWNER, place, &timer(key)).await;
        rig.sees(place, "set: ").await;
    }
    rig.platform.command(OWNER, HOME, "new", &[]).await;
    rig.sees(HOME, "new conversation").await;
    rig.runtime().spawn(&*rig.owner().await, &app, Value::Null).await.unwrap();
    rig.type_in_app(&app, &timer("app")).await;
    eventually("the timer", async || rig.rows(&app, "schedules").await.pop()).await;

    rig.clock.skip(Duration::from_hours(101));
    for (place, words) in [(HOME, "fired: home"), (HOME, "fired: app"), (room, "fired: room")] {
        rig.sees(place, words).await;
    }
    assert_eq!((rig.count(HOME, "fired"), rig.count(room, "fired"), rig.count(HOME, "set: app")), (2, 1, 0));
}

pub(crate) async fn what_starts_in_the_app_never_speaks_in_a_room<P: Surface>() {
    let (rig, room) = (Rig::<P>::start().await, Place::Room(1));
    let start = |name: &'static str| {
        let task = rig.does(move |ctx| {
            ctx.ask(Question::new(yes_or_no()).text(format!("asked: {name}")));
            ctx.send(&ctx.parent().unwrap(), "composer_input", json!({ "source": format!("result: {name}") }));
        });
        rig.does(move |ctx| {
            ctx.spawn("lab", &task);
            ctx.schedule(name, Timer::at(ctx.now().timestamp() + Duration::from_hours(100)));
        })
    };
    for (place, title) in [(room, "room 1"), (HOME, P::ID)] {
        rig.platform.say(OWNER, place, &start("chat")).await;
        rig.sees(place, "result: chat").await;
        let address = rig.conversation(title).await;
        rig.type_in_app(&address, &start("app")).await;
        let stored =
            async |words| json!(rig.rows(&address, "messages").await).to_string().contains(words).then_some(());
        eventually("the result", async || stored("result: app").await).await;
        rig.clock.skip(Duration::from_hours(101));
        for words in ["fired: chat", "fired: app"] {
            eventually(words, async || stored(words).await).await;
        }
        rig.settle(OWNER, place).await;
        for what in ["asked", "result", "fired"] {
            let count = |from| rig.count(place, &format!("{what}: {from}"));
            assert_eq!((count("chat"), count("app")), (1, usize::from(place == HOME)), "{what} in {place:?}");
        }
    }
}

pub(crate) async fn a_refused_message_comes_whole_or_is_accounted_for<P: Surface>() {
    let rig = Rig::<P>::start().await;
    // Written out, the addresses take more than the one message that holds them as links.
    let urls: Vec<String> = (0..30).map(|n| format!("https://example.com/{n}/{}", "_".repeat(150))).collect();
    let links: Vec<String> = urls.iter().map(|url| format!("[link]({url})")).collect();
    rig.platform.inject(HOME, Mishap::BadMarkup);
    rig.play(HOME, move |ctx| ctx.reply(Reply::new(links.join(" ")).with(yes_or_no()))).await;
    let last = rig.finds(HOME, "controls", |seen| !seen.controls.is_empty()).await;
    let parts = rig.platform.messages(HOME).split_off(1);
    let plain: String = parts.iter().map(|part| part.text.as_str()).collect();
    assert!(parts.len() > 1 && parts.last() == Some(&last), "{parts:?}");
    let written: Vec<&String> = urls.iter().filter(|url| plain.contains(*url)).collect();
    assert!(written.len() >= 10 && written.iter().copied().eq(&urls[..written.len()]), "{plain}");
    assert_eq!(plain.matches("link").count(), urls.len());

    for _ in 0..2 {
        rig.platform.inject(HOME, Mishap::BadMarkup);
    }
    rig.play(HOME, |ctx| ["unshowable", "the next"].into_iter().for_each(|text| ctx.reply(text))).await;
    rig.sees(HOME, "the next").await;
    assert_eq!((rig.count(HOME, "could not be shown here"), rig.count(HOME, "unshowable")), (1, 0));
}

pub(crate) async fn an_edit_is_answered_and_screened<P: Surface>() {
    let (rig, room) = (Rig::<P>::start().await, Place::Room(1));
    let id = rig.platform.say(OWNER, room, "at 9am").await;
    rig.platform.edit(OWNER, room, &id, "at 9pm").await;
    rig.settle(OWNER, room).await;
    assert_eq!((rig.count(room, "I do not act on edits"), rig.count(room, "9pm")), (1, 0));

    let key = format!("ghp_{}", "Zq7Lk2".repeat(6));
    rig.platform.edit(OWNER, room, &id, &key).await;
    rig.sees(room, "I have deleted your message").await;
    assert!(rig.platform.is_deleted(room, &id) && !rig.has_stored(&key));
}
