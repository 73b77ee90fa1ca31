use antiphon::prelude::*;
use antiphon_protocol::pairing::PairingDecision;
use antiphon_testbed::platform::{Fill, Place};
use serde_json::Value;

use crate::rig::{HOME, OWNER, PUBLIC_URL, Rig, Surface};

pub(crate) async fn a_stranger_waits_for_the_owner<P: Surface>() {
    let (rig, theirs) = (Rig::<P>::start().await, Place::Private(2));
    rig.platform.say(2, theirs, "hello").await;
    rig.platform.say(2, theirs, "hello?").await;
    rig.platform.command(2, theirs, "pr-review", &[("number", "1")]).await;
    rig.platform.say(2, theirs, "0000-0000-0000").await;
    rig.sees(theirs, "That code is unknown").await;
    assert_eq!(
        (rig.count(theirs, "not paired yet"), rig.count(theirs, "Reviewing"), rig.lab.inputs.lock().len()),
        (1, 0, 0)
    );

    let card = rig.sees(HOME, "Person 2").await;
    assert_eq!(rig.platform.tap(OWNER, &card, "Let them in").await, None);
    rig.closes(&card, "Let in as a member").await;
    rig.sees(theirs, "The owner has let you in").await;
    rig.settle(2, theirs).await;

    rig.runtime().unpair(&*rig.owner().await, P::ID, &P::account(2)).await.unwrap();
    rig.platform.say(2, theirs, "again").await;
    let again = rig.finds(HOME, "a second card", |seen| !seen.controls.is_empty()).await;
    rig.runtime().decide_pairing(&rig.access().await, P::ID, &P::account(2), &PairingDecision::Deny).await.unwrap();
    rig.closes(&again, "Ignored for a week").await;
    rig.platform.say(2, theirs, "please").await;
    rig.settle(OWNER, HOME).await;
    assert_eq!((rig.count(theirs, "echo"), rig.pairings().await.requests.len()), (1, 0));

    let code = rig.runtime().pairing_code(&rig.access().await, P::ID).await.unwrap().code;
    rig.platform.say(3, Place::Private(3), &format!(" {} ", code.to_lowercase().replace('-', " "))).await;
    rig.sees(Place::Private(3), "now paired with Olive").await;
    rig.platform.say(4, Place::Private(4), &code).await;
    rig.sees(Place::Private(4), "That code is unknown, used or expired").await;
}

pub(crate) async fn an_admitted_room_is_heard_only_there<P: Surface>() {
    let (rig, room, other) = (Rig::<P>::start().await, Place::Room(1), Place::Room(2));
    rig.platform.say(2, room, "may we?").await;
    let card = rig.sees(HOME, "Person 2").await;
    let admit =
        card.labels().into_iter().find(|label| label.starts_with("Admit") && label.ends_with("Room 1")).unwrap();
    rig.platform.tap(OWNER, &card, admit).await;
    rig.sees(room, "The owner has let you in").await;
    rig.closes(&card, "Room 1 was admitted").await;
    rig.platform.chatter(3, room, "just between us").await;
    rig.settle(3, room).await;
    assert_eq!(rig.lab.inputs.lock().len(), 1);

    for place in [other, Place::Private(3)] {
        rig.platform.say(3, place, "and here?").await;
        rig.sees(place, "not paired yet").await;
    }
    let group = rig.pairings().await.groups.remove(0).id;
    rig.runtime().expel_group(&*rig.owner().await, P::ID, &group).await.unwrap();
    rig.platform.say(3, room, "still?").await;
    rig.sees(room, "Person 3, this account is not paired").await;
    assert_eq!(rig.lab.inputs.lock().len(), 1);
}

pub(crate) async fn a_room_sees_nothing_personal<P: Surface>() {
    let (rig, room) = (Rig::<P>::with("assistant", None).await, Place::Room(1));
    rig.platform.command(OWNER, HOME, "remind", &[("what", "see the doctor"), ("when", "tomorrow 9am")]).await;
    rig.sees(HOME, "I will remind you").await;
    rig.platform.command(OWNER, room, "reminders", &[]).await;
    rig.sees(room, "You have no reminders").await;
    for name in ["secrets", "permissions", "memory", "tokens"] {
        rig.platform.command(OWNER, room, name, &[]).await;
        rig.sees(room, &format!("/{name} is personal")).await;
    }

    let secret = serde_json::from_value(serde_json::json!({ "name": "mine", "value": "canary-personal" })).unwrap();
    rig.runtime().save_secret(&*rig.owner().await, secret).await.unwrap();
    let probe = rig.script(async |ctx| {
        let (secret, tools) = (ctx.secret("mine").await?.is_some(), ctx.tools().await?.len());
        ctx.reply(format!("secret {secret}, tools {tools}, {:?}", ctx.channel()));
        Ok(())
    });
    for (place, reaches) in [(HOME, "secret true, tools 1, Private"), (room, "secret false, tools 0, Group")] {
        rig.platform.say(OWNER, place, "/agent lab").await;
        rig.platform.say(OWNER, place, &probe).await;
        rig.sees(place, reaches).await;
    }
    rig.play(room, move |ctx| drop(ctx.spawn("lab", &probe))).await;
    let (owner, parent) = (rig.owner().await, rig.conversation("room 1").await);
    let said = crate::rig::eventually("the child's reply", async || {
        let page = antiphon_runtime::Page::newest(9);
        let child = rig.runtime().entities(&owner, Some(&parent), &page).await.unwrap().entities.pop()?;
        rig.rows(&Address::new(child.kind, child.id), "messages").await.pop()
    });
    assert_eq!(said.await["segments"][0]["text"], "secret false, tools 0, Group");
}

pub(crate) async fn rooms_and_threads_are_conversations_of_their_own<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let count = rig.script(async |ctx| {
        let count = ctx.state::<u32>("count").await?.unwrap_or_default() + 1;
        ctx.set_state("count", count);
        ctx.reply(format!("count {count}"));
        Ok(())
    });
    let member = rig.approve(2).await;
    let turns = [
        (1, HOME, 1),
        (1, Place::Room(1), 1),
        (2, Place::Room(1), 2),
        (2, Place::Thread(1, 7), 1),
        (2, Place::Private(2), 1),
    ];
    for (person, place, expected) in turns {
        rig.platform.say(person, place, &count).await;
        rig.sees(place, &format!("count {expected}")).await;
    }
    let (member, page) = (rig.runtime().principal(&member).await.unwrap().unwrap(), antiphon_runtime::Page::newest(9));
    for (who, conversations) in [(rig.owner().await, 3), (member.clone(), 1)] {
        assert_eq!(rig.runtime().entities(&who, None, &page).await.unwrap().entities.len(), conversations);
    }
    assert!(rig.runtime().entity(&member, &rig.conversation("room 1").await).await.is_err());
}

pub(crate) async fn a_paired_person_can_sign_in<P: Surface>() {
    let (rig, theirs) = (Rig::<P>::start().await, Place::Private(2));
    let member = rig.approve(2).await;
    rig.platform.say(2, Place::Room(1), "/signin").await;
    rig.sees(Place::Room(1), "in a private chat").await;
    rig.platform.command(2, theirs, "signin", &[]).await;
    let link = rig.sees(theirs, "signs one browser in").await.control("Sign in").data.clone();
    let token = link.strip_prefix(&format!("{PUBLIC_URL}/#token=")).unwrap();
    assert!(!rig.has_stored(token));
    assert_eq!(rig.runtime().sign_in(token).await.unwrap().0.id, member);
    assert!(rig.runtime().sign_in(token).await.is_err());

    rig.runtime().remove_person(&*rig.owner().await, &member).await.unwrap();
    rig.platform.say(2, theirs, "still me").await;
    rig.sees(theirs, "not paired yet").await;
}

pub(crate) async fn new_and_agent_start_afresh<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let mut seen = Vec::new();
    for command in ["/start", "/new", "/agent Other", "/new"] {
        rig.platform.say(OWNER, HOME, command).await;
        rig.settle(OWNER, HOME).await;
        let address = rig.conversation(P::ID).await;
        assert!(!seen.contains(&address));
        seen.push(address);
    }
    assert_eq!(seen.iter().map(|it| it.kind.as_str()).collect::<Vec<_>>(), ["lab", "lab", "other", "other"]);
    assert!(rig.sees(HOME, "Hello!").await.text.contains("Review a pull request"));
    assert_eq!(rig.rows(&seen[0], "inbox").await[0]["chat"], Value::from(format!("{}:@{}", P::ID, P::account(OWNER))));

    rig.approve(2).await;
    rig.platform.say(2, Place::Private(2), "/agent other").await;
    rig.sees(Place::Private(2), "only for the owner").await;
}

pub(crate) async fn an_admitted_room_lets_nobody_back_in<P: Surface>() {
    let (rig, room) = (Rig::<P>::start().await, Place::Room(1));
    rig.admit(2, room).await;
    rig.settle(2, room).await;
    rig.settle(3, room).await;
    let removed = rig.pairings().await.accounts.into_iter().find(|it| it.account.id == P::account(3)).unwrap().person;
    rig.runtime().unpair(&*rig.owner().await, P::ID, &P::account(2)).await.unwrap();
    rig.runtime().remove_person(&*rig.owner().await, &removed.id).await.unwrap();
    for person in [2, 3] {
        rig.platform.say(person, room, "back again").await;
    }
    rig.sees(room, "Person 3, this account is not paired").await;
    assert_eq!((rig.count(room, "not paired"), rig.lab.inputs.lock().len()), (3, 2));

    let card = rig.finds(HOME, "a card", |seen| seen.text.contains("Person 3") && !seen.controls.is_empty()).await;
    assert_eq!(card.labels(), ["Let them in", "Ignore"]);
    rig.platform.tap(OWNER, &card, "Let them in").await;
    rig.settle(3, room).await;
}

pub(crate) async fn a_time_zone_is_asked_for_once<P: Surface>() {
    let (rig, room) = (Rig::<P>::with("assistant", None).await, Place::Room(1));
    rig.admit(2, room).await;
    // It is 09:00 in UTC, so 10am is still today there, and tomorrow at the answer's 11:00.
    rig.platform.say(2, room, "/remind me to stretch 10am").await;
    for (zone, words) in [("Atlantis", "Which time zone are you in?"), ("UTC+2", "⚠")] {
        let form = rig.finds(room, words, |it| it.text.contains(words) && it.labels().contains(&"Cancel")).await;
        rig.platform.fill(2, &form, &[("Time zone", Fill::Type(zone))]).await;
    }
    rig.sees(room, "5 Mar 2030, 10:00 (UTC+2): stretch").await;
    rig.platform.say(2, room, "/remind tea 5pm").await;
    rig.sees(room, "4 Mar 2030, 17:00 (UTC+2): tea").await;
}
