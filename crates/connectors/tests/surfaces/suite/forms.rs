use antiphon::prelude::*;
use antiphon_protocol::answer::Submission;
use antiphon_testbed::platform::Fill::{Pick, Skip, Tick, Type, Upload};
use antiphon_testbed::platform::Place;
use serde_json::json;

use crate::rig::{HOME, OWNER, Rig, Surface};

pub(crate) const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0";

fn note() -> Form {
    Form::new("Note").field(Field::new("text", FieldType::Text).required())
}

pub(crate) async fn every_kind_of_field_is_asked_and_checked<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let field = |name: &str, kind| Field::new(name, kind).required();
    let towns =
        (0..60).fold(field("town", FieldType::Select), |field, n| field.option(format!("t{n}"), format!("Town {n}")));
    let form = (Form::new("Everything").field(field("name", FieldType::Text)))
        .field(field("guests", FieldType::Number).max(8))
        .field(field("day", FieldType::Date))
        .field(field("at", FieldType::Time))
        .field(field("when", FieldType::Datetime))
        .field(field("size", FieldType::Select).option("s", "Small").option("l", "Large"))
        .field(field("extras", FieldType::Multiselect).option("a", "Ice").option("b", "Lime").option("c", "Salt"))
        .field(Field::new("outside", FieldType::Checkbox))
        .field(Field::new("notes", FieldType::Textarea))
        .field(field("photo", FieldType::Image))
        .field(towns);
    let asked = rig.ask(HOME, "Tell me all.", Question::new(form)).await;
    let answers = [
        ("Name", Type("Ada <b>")),
        ("Guests", Type("12")),
        ("Guests", Type("1,5")),
        ("Day", Type("03/04")),
        ("Day", Type("5 April")),
        ("At", Type("17.30")),
        ("When", Type("tomorrow 9am")),
        ("Size", Pick(&["Large"])),
        ("Extras", Pick(&["Ice", "Salt"])),
        ("Outside", Tick(true)),
        ("Notes", Skip),
        ("Photo", Upload("dot.png", PNG)),
        ("Town", Pick(&["Town 57"])),
    ];
    let refusals = rig.platform.fill(OWNER, &asked, &answers).await.concat();
    assert!(refusals.contains("at most 8") && refusals.contains("March") && refusals.contains("April"), "{refusals}");

    let receipt = rig.sees(HOME, "✓ Everything").await;
    assert!(receipt.controls.is_empty() && receipt.text.contains("Extras: Ice, Salt"), "{receipt:?}");
    rig.sees(HOME, "got: ").await;
    let mut values = json!(rig.lab.answers.lock()[0].values);
    let photo = values["photo"].take();
    let expected = json!({
        "name": "Ada <b>", "guests": 1.5, "day": "2030-04-05", "at": "17:30", "when": "2030-03-05T09:00:00+00:00",
        "size": "l", "extras": ["a", "c"], "outside": true, "photo": null, "town": "t57",
    });
    assert_eq!(values, expected);
    assert_eq!(rig.runtime().file(&*rig.owner().await, photo["id"].as_str().unwrap()).await.unwrap().bytes, PNG);
    assert!(rig.platform.messages(HOME).iter().all(|seen| seen.controls.is_empty()));
}

pub(crate) async fn a_command_asks_only_for_what_is_missing<P: Surface>() {
    let mut rig = Rig::<P>::with("assistant", None).await;
    rig.platform.command(OWNER, HOME, "remind", &[("what", "call mum")]).await;
    let form = rig.finds(HOME, "a form", |seen| !seen.controls.is_empty()).await;
    rig.restart().await;
    let refusals = rig.platform.fill(OWNER, &form, &[("When", Type("03/04")), ("When", Type("tomorrow 9am"))]).await;
    assert!(refusals[0].contains('⚠') && !refusals[0].contains("1 of 1"), "{refusals:?}");
    let confirmation = rig.sees(HOME, "I will remind you").await.text;
    assert!(confirmation.contains("5 Mar 2030, 09:00") && confirmation.contains("call mum"), "{confirmation}");

    rig.clock.skip(std::time::Duration::from_hours(25));
    let reminder = rig.finds(HOME, "the reminder", |seen| seen.labels().contains(&"Done")).await;
    rig.platform.tap(OWNER, &reminder, "Done").await;
    rig.sees(HOME, "Marked as done: call mum").await;
}

pub(crate) async fn a_form_answered_in_the_app_closes_in_the_chat<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let asked = rig.ask(HOME, "First.", Question::new(note())).await;
    let home = rig.conversation(P::ID).await;
    let key = rig.rows(&home, "interactions").await[0]["key"].as_str().unwrap().to_owned();
    let values =
        Submission { values: json!({ "text": "typed at my desk" }).as_object().cloned(), ..Default::default() };
    rig.runtime().answer(&*rig.owner().await, &home, &key, values).await.unwrap();
    rig.closes(&asked, "Text: typed at my desk").await;
    rig.settle(OWNER, HOME).await;

    let asked = rig.ask(HOME, "Second.", Question::new(note())).await;
    assert_eq!(rig.platform.tap(OWNER, &asked, "Cancel").await, None);
    rig.closes(&asked, "Cancelled").await;
    assert_eq!(rig.rows(&home, "interactions").await[1]["status"], "cancelled");
}

pub(crate) async fn a_form_for_a_room_is_filled_in_by_anyone<P: Surface>() {
    let (rig, room) = (Rig::<P>::start().await, Place::Room(1));
    rig.admit(2, room).await;
    let asked = rig.ask(room, "Who will?", Question::new(note()).of_room().excluding_requester()).await;
    assert!(rig.platform.tap(OWNER, &asked, "Fill in").await.unwrap().contains("someone else"));
    rig.platform.fill(3, &asked, &[("Text", Type("I will"))]).await;
    rig.sees(room, "Answered by Person 3").await;
    rig.sees(room, "got: ").await;
    assert_eq!(rig.lab.answers.lock()[0].by.name, "Person 3");
}
