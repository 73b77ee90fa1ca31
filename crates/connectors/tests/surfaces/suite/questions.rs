use std::time::Duration;

use antiphon::prelude::*;
use antiphon_testbed::platform::{Mishap, Place};

use crate::rig::{HOME, OWNER, Rig, Surface};

fn yes_or_no(id: &str) -> Question {
    Question::new(Choice::new("c").id(id).option("y", "Yes").option("n", "No"))
}

pub(crate) async fn long_values_and_many_options_stay_reachable<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let value = |n: usize| format!("{}{n}", "é".repeat(100));
    let choice = (0..60).fold(Choice::new("c"), |choice, n| choice.option(value(n), format!("Option {n}")));
    let mut page = rig.ask(HOME, "Which?", Question::new(choice)).await;
    let mut offered = Vec::new();
    loop {
        offered.extend(page.labels().into_iter().filter(|label| label.starts_with("Option")).map(str::to_owned));
        if !page.labels().contains(&"More ›") {
            break;
        }
        rig.platform.tap(OWNER, &page, "More ›").await;
        page = rig.finds(HOME, "the next page", |seen| seen.id == page.id && seen.edits > page.edits).await;
    }
    assert_eq!(offered, (0..60).map(|n| format!("Option {n}")).collect::<Vec<_>>());
    rig.platform.tap(OWNER, &page, "Option 59").await;
    rig.closes(&page, "✓ Option 59").await;
    rig.sees(HOME, "got: ").await;
    assert_eq!(rig.lab.answers.lock()[0].value, Some(value(59)));

    let long = |end: &str| format!("{} {end}", "much the same start".repeat(6));
    let choice = Choice::new("c").option("a", long("apple")).option("b", long("banana"));
    let asked = rig.ask(HOME, "And which?", Question::new(choice)).await;
    assert!(asked.text.contains(&format!("2. {}", long("banana"))), "{asked:?}");
    rig.platform.say(OWNER, HOME, "2").await;
    rig.closes(&asked, "banana").await;
}

pub(crate) async fn stale_and_repeated_taps_change_nothing<P: Surface>() {
    let mut rig = Rig::<P>::start().await;
    let first = rig.ask(HOME, "First?", yes_or_no("first")).await;
    let second = rig.ask(HOME, "Second?", yes_or_no("second")).await;
    let notices = tokio::join!(rig.platform.tap(OWNER, &first, "Yes"), rig.platform.tap(OWNER, &first, "Yes"));
    assert_eq!(
        [notices.0, notices.1].into_iter().flatten().collect::<Vec<_>>(),
        ["This question has already been answered."]
    );
    rig.closes(&first, "✓ Yes").await;
    rig.sees(HOME, "got: y").await;

    rig.restart().await;
    assert!(rig.platform.tap(OWNER, &first, "No").await.unwrap().contains("already been answered"));
    for data in ["1", "0123456789abcdef01234567.0.p0", &second.controls[0].data.replace("p0", "p9")] {
        let mut forged = second.clone();
        forged.controls[0].data = data.to_owned();
        assert!(rig.platform.tap(OWNER, &forged, "Yes").await.unwrap().contains("no longer"));
    }
    assert_eq!(rig.platform.tap(OWNER, &second, "No").await, None);
    rig.sees(HOME, "got: n").await;
    let answers: Vec<_> =
        rig.lab.answers.lock().iter().map(|it| (it.id.clone().unwrap(), it.value.clone().unwrap())).collect();
    assert_eq!(answers, [("first".into(), "y".into()), ("second".into(), "n".into())]);

    let deadline = rig.runtime().now().checked_add(Duration::from_hours(9)).unwrap();
    let third = rig.ask(HOME, "Third?", yes_or_no("third").deadline(deadline)).await;
    rig.clock.skip(Duration::from_hours(10));
    rig.closes(&third, "Expired").await;
}

pub(crate) async fn only_the_person_asked_can_answer<P: Surface>() {
    let (rig, room) = (Rig::<P>::start().await, Place::Room(1));
    rig.approve(2).await;
    let asked = rig.ask(room, "Sure?", yes_or_no("q")).await;
    assert!(rig.platform.tap(2, &asked, "Yes").await.unwrap().contains("for someone else"));
    assert!(rig.platform.tap(3, &asked, "Yes").await.unwrap().contains("not paired"));
    assert_eq!(rig.platform.tap(OWNER, &asked, "No").await, None);
    rig.closes(&asked, "Answered by Olive").await;
    rig.sees(room, "got: n").await;
    assert_eq!(rig.lab.answers.lock().len(), 1);
}

pub(crate) async fn a_question_of_another_reaches_their_private_chat<P: Surface>() {
    let (rig, theirs) = (Rig::<P>::start().await, Place::Private(2));
    let approver = rig.approve(2).await;
    rig.play(HOME, move |ctx| {
        ctx.reply("Only Olive reads this.");
        ctx.ask(yes_or_no("q").text("Approve **40** euros?").of(&approver));
    })
    .await;
    let (waiting, asked) = (rig.sees(HOME, "Waiting for Person 2").await, rig.sees(theirs, "Approve 40 euros?").await);
    assert!(waiting.controls.is_empty() && asked.text.contains("From Olive"));
    rig.platform.tap(2, &asked, "Yes").await;
    rig.closes(&asked, "✓ Yes").await;
    rig.closes(&waiting, "Answered by Person 2").await;
    rig.sees(HOME, "got: y").await;
    rig.settle(2, theirs).await;
    assert_eq!((rig.count(theirs, "got: "), rig.count(theirs, "Only Olive")), (0, 0));

    let room = Place::Room(1);
    rig.settle(OWNER, room).await;
    let shown_in = rig.conversation("room 1").await;
    let asked = rig.ask(HOME, "Ship it?", yes_or_no("q").of_role(Role::Member).shown_in(&shown_in)).await;
    let (copy, private) = (rig.sees(room, "Ship it?").await, rig.sees(theirs, "Ship it?").await);
    rig.platform.tap(2, &copy, "No").await;
    for message in [&asked, &copy, &private] {
        rig.closes(message, "✓ No").await;
    }
    rig.sees(HOME, "got: n").await;
}

pub(crate) async fn a_tap_is_acknowledged_before_the_handler_ends<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let asked = rig.ask(HOME, "Now?", yes_or_no("q")).await;
    let endless = rig.script(async |ctx| {
        let mut stream = ctx.stream();
        stream.push("Thinking for a long time");
        std::future::pending().await
    });
    rig.platform.say(OWNER, HOME, &endless).await;
    rig.sees(HOME, "Thinking").await;
    assert_eq!(rig.platform.tap(OWNER, &asked, "Yes").await, None);
    rig.closes(&asked, "✓ Yes").await;
    assert!(rig.lab.answers.lock().is_empty());

    rig.platform.command(OWNER, HOME, "stop", &[]).await;
    assert!(rig.sees(HOME, "(Interrupted)").await.text.starts_with("Thinking"));
    rig.sees(HOME, "got: y").await;
}

pub(crate) async fn files_reach_only_those_who_are_asked<P: Surface>() {
    let (rig, theirs, room) = (Rig::<P>::start().await, Place::Private(2), Place::Room(1));
    let approver = rig.approve(2).await;
    let files = |place| rig.platform.messages(place).into_iter().filter_map(|it| it.file).collect::<Vec<_>>();
    let ask = async |place, name: &str, content: &[u8], question: Question| {
        let script = rig.does(move |ctx| {
            ctx.ask(question.clone().file(&ctx.input().unwrap().attachments()[0].id));
        });
        rig.platform.send_file(OWNER, place, &script, name, content).await;
    };

    rig.platform.inject(theirs, Mishap::ServerError);
    ask(HOME, "reçu 1.txt", b"42 euros", yes_or_no("q").text("Pay?").of(&approver)).await;
    let asked = rig.sees(theirs, "Pay?").await;
    assert_eq!(files(theirs), [("reçu 1.txt".to_owned(), b"42 euros".to_vec())]);
    rig.platform.tap(2, &asked, "Yes").await;
    rig.sees(HOME, "got: y").await;
    rig.closes(&asked, "✓ Yes").await;
    assert_eq!((files(theirs).len(), files(HOME).len()), (1, 0));

    rig.platform.inject(theirs, Mishap::BadMarkup);
    ask(HOME, "refused.txt", b"words", yes_or_no("q").text("And this?").of(&approver)).await;
    rig.sees(theirs, "And this?").await;
    assert_eq!((files(theirs).len(), rig.count(theirs, "refused.txt is with this question on Home")), (1, 1));

    ask(room, "salary.txt", b"words", yes_or_no("q").text("For admins").of_role(Role::Admin)).await;
    rig.sees(room, "For admins").await;
    assert_eq!((files(room).len(), rig.count(room, "A file is with this question on Home")), (0, 1));
    ask(room, "menu.txt", b"soup", yes_or_no("q").text("For all").of_room()).await;
    rig.sees(room, "For all").await;
    assert_eq!(files(room), [("menu.txt".to_owned(), b"soup".to_vec())]);
}
