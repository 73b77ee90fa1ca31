use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use antiphon::prelude::*;
use antiphon_protocol::widgets::{Config, PluginWidget};
use antiphon_testbed::platform::Place;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::forms::PNG;
use crate::rig::{HOME, OWNER, Rig, Surface, eventually};

pub(crate) async fn the_table_of_widgets_is_true<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let table = include_str!("../../../../../docs/widgets.md").lines().filter(|line| line.starts_with("| "));
    let table: Vec<Vec<&str>> = table.map(|line| line.split('|').map(str::trim).collect()).collect();
    let column = table[0].iter().position(|heading| heading.eq_ignore_ascii_case(P::ID)).unwrap();
    for row in &table[1..] {
        let (kind, before) = (row[1].trim_matches('`'), rig.platform.messages(HOME).len());
        let endless = rig.script(|_| std::future::pending());
        let script = rig.script(move |ctx| {
            let endless = endless.clone();
            async move {
                let ui = include_str!("../../../../protocol/tests/cases/every-element.json");
                let plugin = PluginWidget { widget: "own".into(), data: Value::Null, fallback: "Words".into() };
                match kind {
                    "text" => ctx.reply("Words"),
                    "code" => ctx.reply(Segment::code("words", None)),
                    "note" => ctx.reply(Segment::note("Words")),
                    "choice" => ctx.reply(Choice::new("c").option("a", "A")),
                    "followups" => ctx.reply(Followups::new().reply("a", "A")),
                    "form" => ctx.reply(Form::new("F").field(Field::new("a", FieldType::Checkbox))),
                    "task" => ctx.reply(Task::new(ctx.spawn("lab", endless).id, "T")),
                    "permission" => drop(ctx.call_tool("launch", json!({})).await?),
                    "secret" => ctx.reply(SecretRequest::new("Why").secret("key")),
                    "config" => ctx.reply(Config::new(P::ID)),
                    "ui" => ctx.reply_with_markers(&format!("```json\n{ui}\n```")),
                    "plugin" => ctx.reply(plugin),
                    _ => ctx.reply(format!("There is no sample of {kind}.")),
                }
                Ok(())
            }
        });
        rig.platform.say(OWNER, HOME, &script).await;
        let shown = eventually(kind, async || rig.platform.messages(HOME).into_iter().nth(before)).await;
        let form = match shown.controls.first() {
            _ if ["sample of", "⚠️", "elements"].iter().any(|words| shown.text.contains(words)) => "Broken",
            Some(control) if control.data.starts_with("http") => "A link",
            Some(_) => "Controls",
            None => "Text",
        };
        assert_eq!(form, row[column], "{kind} gave {shown:?}");
        rig.settle(OWNER, HOME).await;
    }
}

pub(crate) async fn every_marker_case_has_a_rendering<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let cases = include_str!("../../../../protocol/tests/cases/markers.jsonl").lines();
    let cases: Vec<Value> = cases.map(|line| serde_json::from_str(line).unwrap()).collect();
    let texts: Vec<String> = cases.iter().map(|case| case["text"].as_str().unwrap().to_owned()).collect();
    rig.play(HOME, move |ctx| {
        for text in &texts {
            ctx.reply_with_markers(text);
            ctx.reply("(next)");
        }
        ctx.reply("(last)");
    })
    .await;
    let all_there = async || {
        rig.clock.skip(std::time::Duration::from_secs(60));
        (rig.count(HOME, "(last)") == 1).then_some(())
    };
    eventually("every case", all_there).await;

    let messages = rig.platform.messages(HOME).split_off(1);
    let replies: Vec<_> = messages.split(|seen| seen.text == "(next)").collect();
    assert_eq!(replies.len(), cases.len() + 1);
    for (case, shown) in cases.iter().zip(&replies) {
        let (blocks, prose) = (case["blocks"].as_array().unwrap(), case["prose"].as_str().unwrap().to_uppercase());
        let text = shown.iter().map(|seen| seen.text.to_uppercase()).collect::<String>();
        for marker in ["[CHOICE", "[FORM", "[FOLLOWUPS", "[TASK", "[CONFIG"] {
            assert!(!text.contains(marker) || prose.contains(marker), "{case} gave {shown:?}");
        }
        let questions = blocks.iter().filter(|block| block["kind"] == "choice" || block["kind"] == "form").count();
        assert!(shown.iter().filter(|seen| !seen.controls.is_empty()).count() >= questions, "{case} gave {shown:?}");
        assert!(blocks.is_empty() || !shown.is_empty(), "{case} gave nothing");
    }

    rig.platform.say(OWNER, Place::Room(1), "[CHOICE:c]\na\n[/CHOICE]").await;
    assert!(rig.sees(Place::Room(1), "echo: [CHOICE:c]").await.controls.is_empty());
}

pub(crate) async fn task_cards_follow_their_tasks<P: Surface>() {
    let (rig, gate) = (Rig::<P>::start().await, Arc::new(Notify::new()));
    let held = gate.clone();
    let work = rig.script(move |ctx| {
        let gate = held.clone();
        async move {
            ctx.step("Read the mail", async |_| {
                gate.notified().await;
                Ok(())
            })
            .await?;
            ctx.reply("The task's own words.");
            ctx.ask(Question::new(Choice::new("c").option("y", "Send it")).text("Shall I?"));
            Ok(())
        }
    });
    let start = async |place: Place, title: &'static str| {
        let work = work.clone();
        rig.play(place, move |ctx| ctx.reply(Task::new(ctx.spawn("lab", &work).id, title))).await;
        rig.finds(place, title, |seen| seen.text.contains(title) && seen.text.contains("… Read the mail")).await
    };
    let card = start(HOME, "Triage").await;
    gate.notify_one();
    let asked = rig.sees(HOME, "Shall I?").await;
    rig.sees(HOME, "Waiting for an answer").await;
    rig.platform.tap(OWNER, &asked, "Send it").await;
    assert!(rig.closes(&card, "✓ Done").await.text.contains("✓ Read the mail"));
    assert_eq!(rig.count(HOME, "own words"), 0);

    let card = start(Place::Room(1), "Endless").await;
    assert_eq!(rig.platform.tap(OWNER, &card, "Stop").await, None);
    rig.closes(&card, "Stopped").await;
}

pub(crate) async fn a_permission_card_shows_all_of_its_arguments<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let script = rig.script(async |ctx| {
        ctx.call_tool("launch", json!({ "command": format!("{}; rm -rf x", "echo hi ".repeat(700)) })).await.map(drop)
    });
    rig.platform.say(OWNER, HOME, &script).await;
    let card = rig.sees(HOME, "rm -rf x").await;
    assert_eq!(card.labels(), ["Allow once", "Always allow", "Deny"]);
    assert_eq!(rig.platform.messages(HOME).iter().map(|seen| seen.text.matches("echo").count()).sum::<usize>(), 700);

    // Typing never allows anything.
    rig.platform.say(OWNER, HOME, "1").await;
    rig.sees(HOME, "echo: 1").await;
    rig.platform.tap(OWNER, &card, "Deny").await;
    rig.closes(&card, "✓ Deny").await;
}

pub(crate) async fn files_become_attachments_and_other_media_gets_a_notice<P: Surface>() {
    let rig = Rig::<P>::start().await;
    rig.platform.send_file(OWNER, Place::Room(1), "😀 see /pr-review", "dot.png", PNG).await;
    rig.sees(Place::Room(1), "echo: 😀 see").await;
    let input = rig.lab.inputs.lock()[0].clone();
    let (node, file) = (&input["nodes"][0], &input["attachments"][0]);
    assert_eq!(
        json!([node["start"], node["end"], file["name"], file["mimeType"]]),
        json!([7, 17, "dot.png", "image/png"])
    );
    assert_eq!(rig.runtime().file(&*rig.owner().await, file["id"].as_str().unwrap()).await.unwrap().bytes, PNG);

    rig.platform.send_sticker(OWNER, HOME).await;
    rig.sees(HOME, "I cannot read a sticker").await;
    rig.platform.send_file(OWNER, HOME, "big", "big.bin", &vec![0; (25 << 20) + 1]).await;
    rig.sees(HOME, "limits.upload_bytes").await;
    assert_eq!(rig.lab.inputs.lock().len(), 1);
}

pub(crate) async fn suggestions_are_used_once<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let next = Followups::new().reply("more please", "More").prompt("/pr-review 7", "Review").navigate("/home", "Home");
    rig.play(HOME, move |ctx| ctx.reply(Reply::new("Done.").with(next.clone()))).await;
    let offer = rig.sees(HOME, "Review: /pr-review 7").await;
    assert_eq!(offer.labels(), ["More"]);
    assert_eq!(rig.platform.tap(OWNER, &offer, "More").await, None);
    assert!(rig.platform.tap(OWNER, &offer, "More").await.unwrap().contains("already been used"));
    rig.closes(&offer, "› More").await;
    rig.settle(OWNER, HOME).await;
    assert_eq!(rig.count(HOME, "echo: more please"), 1);
}

pub(crate) async fn commands_are_in_the_menu_and_take_arguments<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let has = |name: &str| rig.platform.menu(OWNER).iter().any(|it| it.replace('_', "-") == name);
    eventually("the menu", async || (has("pr-review") && has("new")).then_some(())).await;
    rig.platform
        .command(OWNER, Place::Room(1), "pr-review", &[("number", "12"), ("note", "it's number=3 or so")])
        .await;
    rig.sees(Place::Room(1), "Reviewing 12: it's number=3 or so").await;
}

pub(crate) async fn a_failure_offers_a_retry<P: Surface>() {
    let (rig, failed) = (Rig::<P>::start().await, Arc::new(AtomicBool::new(false)));
    let script = rig.script(move |ctx| {
        let is_retry = failed.swap(true, Ordering::SeqCst);
        async move { is_retry.then(|| ctx.reply("It worked.")).ok_or("The *oven* is cold.".into()) }
    });
    rig.platform.say(OWNER, HOME, &script).await;
    rig.platform.tap(OWNER, &rig.sees(HOME, "The *oven* is cold.").await, "Retry").await;
    rig.sees(HOME, "It worked.").await;
}
