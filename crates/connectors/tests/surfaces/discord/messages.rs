use antiphon::prelude::*;
use antiphon_testbed::discord::{BOT, Discord, role};
use antiphon_testbed::platform::{Mishap, Place, Platform};
use serde_json::json;
use tokio::net::TcpListener;

use super::{Rig, sources};
use crate::rig::{HOME, OWNER, eventually};

#[tokio::test]
async fn a_room_is_heard_only_when_it_addresses_the_bot_and_tags_become_words() {
    let (rig, room) = (Rig::start().await, Place::Room(1));
    let write = async |fields| rig.platform.write(OWNER, room, fields).await;
    let (other, own_role, other_role) = (Discord::account(2), role(1, 0), role(1, 2));
    write(json!({ "content": format!("<@{other}> and <@&{other_role}>, not you") })).await;
    write(json!({ "content": format!("<@{BOT}> beep"), "author": { "id": "7", "username": "b", "bot": true } })).await;
    write(json!({ "content": format!("<@{BOT}> pinned a message"), "type": 6 })).await;
    write(json!({ "content": format!("<@{BOT}>, ask <@{other}> of <@&{other_role}> <:wave:12> if 1 < 2 > 0") })).await;
    write(json!({ "content": format!("<@&{own_role}> 😀 what does </unknown:34> do?") })).await;
    let forwarded = json!([{ "message": { "content": "/pr-review 1\nplease" } }]);
    write(json!({ "content": format!("<@{BOT}>"), "message_snapshots": forwarded })).await;
    let echo = rig.sees(room, "please").await;
    rig.platform.reply(OWNER, &echo, "thanks").await;
    rig.sees(room, "thanks").await;
    let heard = [
        "ask @person2 of @Role 2 :wave: if 1 < 2 > 0",
        "😀 what does /unknown do?",
        "> /pr-review 1\n> please",
        "thanks",
    ];
    assert_eq!(sources(&rig), heard);
    assert_eq!(rig.lab.inputs.lock()[1]["nodes"][0]["start"], 13);

    write(json!({ "content": format!("<@{BOT}>") })).await;
    rig.sees(room, "Hello!").await;
    let voice = json!({ "flags": 1 << 13, "attachments": [rig.platform.attachment("voice.ogg", b"OggS")] });
    rig.platform.write(OWNER, HOME, voice).await;
    rig.sees(HOME, "voice message").await;
}

#[tokio::test]
async fn an_admitted_role_lets_in_only_its_members() {
    let (rig, room) = (Rig::start().await, Place::Room(1));
    for person in [2, 3] {
        rig.platform.give_role(person, 1, 2);
    }
    rig.platform.give_role(4, 1, 1);
    rig.platform.say(2, room, "may we?").await;
    let card = rig.sees(HOME, "Person 2").await;
    let admit = card.labels().into_iter().find(|label| label.ends_with("Role 2 in Room 1")).unwrap();
    rig.platform.tap(OWNER, &card, admit).await;
    rig.sees(room, "The owner has let you in").await;

    rig.settle(3, Place::Thread(1, 9)).await;
    assert_eq!(rig.platform.command(3, room, "pr-review", &[("number", "3")]).await, None);
    assert!(rig.platform.command(4, room, "pr-review", &[("number", "4")]).await.unwrap().contains("not paired"));
    rig.sees(room, "Reviewing 3").await;
    assert_eq!(rig.count(room, "Reviewing"), 1);
}

#[tokio::test]
async fn attachments_come_only_from_discord() {
    let (rig, foreign) = (Rig::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let elsewhere = foreign.local_addr().unwrap();
    for (n, url) in
        [format!("http://{elsewhere}/f"), format!("https://cdn.discordapp.com@{elsewhere}/f")].iter().enumerate()
    {
        let mut file = rig.platform.attachment(&format!("f{n}.txt"), b"x");
        file["url"] = url.as_str().into();
        rig.platform.write(OWNER, HOME, json!({ "attachments": [file] })).await;
        let refusal = format!("f{n}.txt: it is not on Discord's servers");
        tokio::select! {
            _ = foreign.accept() => panic!("the bot fetched {url}"),
            _ = rig.sees(HOME, &refusal) => {}
        }
    }
    assert_eq!(sources(&rig), [""; 0]);
}

#[tokio::test]
async fn markdown_is_written_in_discords_dialect() {
    let rig = Rig::start().await;
    let cases = [
        ("# Title\n\n**bold *both*** ~~gone~~ `a*b`", "**Title**\n\n**bold** ***both*** ~~gone~~ `a*b`"),
        ("*a*__b__", "*a*\u{200b}**b**"),
        ("> one\n>\n> two\n\nout", "> one\n> \n> two\n\nout"),
        ("1. first\n2. snake_case", "1\\. first\n2\\. snake\\_case"),
        (
            "[docs](https://e.com/a_(b)) and https://e.com/x_y_z.",
            "[docs](<https://e.com/a_%28b%29>) and <https://e.com/x_y_z>.",
        ),
        ("[https://bank.com](https://e.com/)", "<https://bank.com> (<https://e.com/>)"),
        ("<https://e.com>", "<https://e.com/>"),
        ("\\# no\n\\- no\n\\> <@1> <#2>", "\\# no\n\\- no\n\\> \\<@1> \\<#2>"),
        ("````md\n```js\n````", "```md\n``\u{200b}`\u{200b}js\n```"),
    ];
    rig.play(HOME, move |ctx| cases.iter().for_each(|(markdown, _)| ctx.reply(*markdown))).await;
    let bodies =
        eventually("the replies", async || Some(rig.platform.bodies(HOME)).filter(|it| it.len() > cases.len())).await;
    let written: Vec<&str> = bodies[1..].iter().map(|body| body["content"].as_str().unwrap()).collect();
    assert_eq!(written, cases.map(|(_, written)| written));
}

#[tokio::test]
async fn any_text_is_cut_into_parts_that_show_it_as_it_is() {
    let rig = Rig::start().await;
    let pieces = [
        "*", "**", "_", "~~", "`", "```", "||", "\\", "<@1>", "[a](b)", "\n# ", "\n> ", "\n- ", "\n1. ", "😀", " ",
        "word",
    ];
    let mut seed = 7_u64;
    let mut random = move |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % below
    };
    let texts: Vec<String> =
        (0..4).map(|_| (0..1000 + random(500)).map(|_| pieces[random(pieces.len())]).collect()).collect();
    let sent = texts.clone();
    rig.play(HOME, move |ctx| {
        for (n, text) in sent.iter().enumerate() {
            ctx.reply(if n % 2 == 0 { Segment::plain(text) } else { Segment::code(text, None) });
        }
        ctx.reply("The end.");
    })
    .await;
    rig.sees(HOME, "The end.").await;
    let shown: String = rig.platform.messages(HOME)[1..].iter().flat_map(|seen| seen.text.split_whitespace()).collect();
    assert_eq!(shown, texts.concat().split_whitespace().collect::<String>() + "Theend.");
}

#[tokio::test]
async fn a_draft_whose_answer_was_lost_is_finished_and_not_repeated() {
    let rig = Rig::start().await;
    rig.platform.inject(HOME, Mishap::LostReply);
    // Retries fail until the reply is whole, so the first to get through says something else under the same nonce.
    rig.platform.inject(HOME, Mishap::Throttle(std::time::Duration::from_secs(40)));
    let gate = std::sync::Arc::new(tokio::sync::Notify::new());
    let held = gate.clone();
    let script = rig.script(move |ctx| {
        let gate = held.clone();
        async move {
            let mut stream = ctx.stream();
            stream.push("This is the first half");
            gate.notified().await;
            stream.push(" and this the second.");
            stream.finish();
            Ok(())
        }
    });
    rig.platform.say(OWNER, HOME, &script).await;
    let draft = rig.sees(HOME, "first half").await;
    gate.notify_one();
    assert_eq!((rig.sees(HOME, "the second").await.id, rig.count(HOME, "first half")), (draft.id, 1));
}

#[tokio::test]
async fn a_key_that_cannot_be_deleted_is_still_not_stored() {
    let (rig, room, key) = (Rig::start().await, Place::Room(1), format!("ghp_{}d", "canary0123".repeat(3)));
    rig.platform.allow_deleting(false);
    rig.platform.say(OWNER, room, &key).await;
    rig.sees(room, "could not delete").await;
    assert!(!rig.has_stored(&key));
}

#[tokio::test]
async fn a_private_chat_that_is_opened_too_fast_is_tried_again() {
    let mut rig = Rig::start().await;
    let approver = rig.approve(2).await;
    rig.settle(2, Place::Private(2)).await;
    // A restart forgets the private channels.
    rig.restart().await;
    rig.platform.refuse_openings(3);
    rig.play(Place::Room(1), move |ctx| {
        ctx.ask(Question::new(Choice::new("c").option("y", "Yes")).text("Approve it?").of(&approver));
    })
    .await;
    rig.sees(Place::Private(2), "Approve it?").await;
}
