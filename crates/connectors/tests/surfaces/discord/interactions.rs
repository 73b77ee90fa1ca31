use antiphon::prelude::*;
use antiphon_testbed::platform::Fill::{Pick, Tick, Type, Upload};
use antiphon_testbed::platform::{Place, Platform};
use serde_json::json;

use super::{Rig, stall_store, yes_or_no};
use crate::rig::{HOME, OWNER};

#[tokio::test]
async fn everything_is_acknowledged_in_time_while_the_store_stalls() {
    let rig = Rig::start().await;
    let choice = rig.ask(HOME, "Now?", yes_or_no()).await;
    let form = Form::new("Count").field(Field::new("count", FieldType::Number));
    let form = rig.ask(HOME, "How many?", Question::new(form)).await;
    let (discord, modal) = (&rig.platform, rig.platform.open(OWNER, &form, "Fill in").await);

    let stall = stall_store(&rig);
    let (tap, again, submit, command, notice) = tokio::join!(
        discord.press(OWNER, &choice, "Yes"),
        discord.press(OWNER, &choice, "No"),
        discord.submit(&modal, &[("Count", Type("lots"))]),
        discord.invoke(OWNER, HOME, "pr-review", &[("number", "7")]),
        discord.invoke(2, Place::Private(2), "new", &[]),
    );
    assert_eq!([tap.kind, again.kind, submit.kind, command.kind, notice.kind], [6, 6, 6, 5, 5]);
    drop(stall);

    rig.sees(HOME, "Reviewing 7").await;
    rig.sees(HOME, "got: ").await;
    assert_eq!(discord.outcome(command).await, None);
    assert!(discord.outcome(notice).await.unwrap().text.contains("not paired"));
    assert!(discord.outcome(submit).await.unwrap().text.contains("not a number"));
    let loser = if rig.lab.answers.lock()[0].value.as_deref() == Some("y") { again } else { tap };
    assert!(discord.outcome(loser).await.unwrap().text.contains("already been answered"));
}

#[tokio::test]
async fn a_modal_that_would_come_too_late_is_asked_for_again() {
    let rig = Rig::start().await;
    let form = Form::new("Menu").field(Field::new("menu", FieldType::File));
    let asked = rig.ask(HOME, "Send it.", Question::new(form)).await;
    let modal = rig.platform.open(OWNER, &asked, "Fill in").await;
    rig.platform.stall_downloads();
    assert_eq!(rig.platform.submit(&modal, &[("Menu", Upload("menu.txt", b"soup"))]).await.kind, 6);
    assert!(rig.platform.tap(OWNER, &asked, "Fill in").await.unwrap().contains("Press it again"));
    rig.settle(OWNER, Place::Room(1)).await;
}

#[tokio::test]
async fn a_long_form_is_paged_and_reopens_with_its_values_across_a_restart() {
    let (mut rig, room) = (Rig::start().await, Place::Room(1));
    let form = (Form::new("A title that is a good deal longer than a modal's may be"))
        .field(Field::new("name", FieldType::Text).required().help("h".repeat(300)))
        .field(Field::new("guests", FieldType::Number).max(8))
        .field(Field::new("size", FieldType::Select).option("s", "Small").option("l", "Large"))
        .field(Field::new("outside", FieldType::Checkbox))
        .field(Field::new("menu", FieldType::File).required())
        .field(Field::new("notes", FieldType::Textarea).default_value("None"));
    let asked = rig.ask(room, "Book it.", Question::new(form)).await;
    let first = rig.platform.open(OWNER, &asked, "Fill in").await;
    assert_eq!(first.labels(), ["Name", "Guests", "Size", "Outside", "Menu"]);
    let fills = [
        ("Name", Type("Ada")),
        ("Guests", Type("12")),
        ("Size", Pick(&["Large"])),
        ("Outside", Tick(true)),
        ("Menu", Upload("menu.txt", b"soup")),
    ];
    let refusal = rig.platform.outcome(rig.platform.submit(&first, &fills).await).await.unwrap();
    assert!(refusal.text.contains("Guests") && refusal.text.contains("at most 8"), "{refusal:?}");

    rig.restart().await;
    let again = rig.platform.open(OWNER, &refusal, "Fix").await;
    assert_eq!(again.field("Guests")["component"]["value"], "12");
    assert!(again.field("Guests")["description"].as_str().unwrap().contains("at most 8"));
    let between = rig.platform.outcome(rig.platform.submit(&again, &[("Guests", Type("2"))]).await).await.unwrap();
    assert_eq!((&between.id, between.labels()), (&refusal.id, vec!["Continue", "Back"]));
    assert_eq!(rig.count(room, "Ada"), 0);

    let second = rig.platform.open(OWNER, &between, "Continue").await;
    assert!(rig.platform.outcome(rig.platform.submit(&second, &[]).await).await.unwrap().controls.is_empty());
    rig.sees(room, "got: ").await;
    let mut values = json!(rig.lab.answers.lock()[0].values);
    assert_eq!(values["menu"].take()["size"], 4);
    assert_eq!(
        values,
        json!({ "name": "Ada", "guests": 2, "size": "l", "outside": true, "menu": null, "notes": "None" })
    );
}

#[tokio::test]
async fn no_modal_takes_a_secret_or_keeps_a_pasted_key() {
    let rig = Rig::start().await;
    let form =
        Form::new("Account").field(Field::new("user", FieldType::Text)).field(Field::new("key", FieldType::Secret));
    let modal = rig.platform.open(OWNER, &rig.ask(HOME, "Sign in.", Question::new(form)).await, "Fill in").await;
    assert_eq!(modal.labels(), ["User"]);
    let key = format!("ghp_{}m", "canary0123".repeat(3));
    let refusal = rig.platform.outcome(rig.platform.submit(&modal, &[("User", Type(&key))]).await).await.unwrap();
    assert!(refusal.text.contains("looks like a key") && !rig.has_stored(&key), "{refusal:?}");
    assert!(rig.platform.open(OWNER, &refusal, "Fix").await.field("User")["component"]["value"].is_null());
}

#[tokio::test]
async fn a_long_list_in_a_form_survives_its_page_counter_and_takes_several() {
    let rig = Rig::start().await;
    let towns = (0..60)
        .fold(Field::new("towns", FieldType::Multiselect), |it, n| it.option(format!("t{n}"), format!("Town {n}")));
    let asked = rig.ask(HOME, "Where?", Question::new(Form::new("Trip").field(towns))).await;
    let list = rig.platform.outcome(rig.platform.press(OWNER, &asked, "Fill in").await).await.unwrap();
    assert_eq!(rig.platform.tap(OWNER, &list, "1 / 3").await, None);
    rig.platform.fill(OWNER, &list, &[("Towns", Pick(&["Town 59", "Town 3"]))]).await;
    rig.sees(HOME, "Towns: Town 3, Town 59").await;
}

#[tokio::test]
async fn a_choice_takes_an_answer_of_ones_own_in_a_modal() {
    let rig = Rig::start().await;
    let asked = rig.ask(HOME, "Drink?", Question::new(Choice::new("c").option("t", "Tea").allow_custom())).await;
    let modal = rig.platform.open(OWNER, &asked, "Something else…").await;
    rig.platform.submit(&modal, &[("Your answer", Type("@everyone's *favourite*"))]).await;
    rig.closes(&asked, "✓ @everyone's *favourite*").await;
}
