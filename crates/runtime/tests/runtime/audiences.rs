//! Questions that are asked of others, have deadlines, or are shown in two places.

use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::widgets::Choice;
use antiphon_runtime::{Ctx, ErrorKind, Outcome, Question};
use serde_json::{Value, json};

use crate::harness::{Chat, Gate, World, at, eventually, question, scripted};

/// Each word of the message is one of the question's terms.
async fn script(ctx: Ctx, source: String, gate: Gate) -> Outcome {
    let mut asked = Question::new(Choice::new("ship").option("yes", "Yes")).text("Ship it?");
    for term in source.split(' ') {
        asked = match term.split_once('=').unwrap_or((term, "")) {
            ("of", person) => asked.of(person),
            ("admins", _) => asked.of_role(Role::Admin).excluding_requester(),
            ("everyone", _) => asked.of_role(Role::Guest),
            ("until", moment) => asked.deadline(at(moment)),
            ("in", address) => asked.shown_in(&address.parse()?),
            ("cancel", key) => {
                ctx.cancel_question(key);
                return Ok(());
            }
            _ => {
                gate.wait().await;
                return Ok(());
            }
        };
    }
    ctx.ask(asked);
    Ok(())
}

fn yes() -> Value {
    json!({ "value": "yes" })
}

async fn listed(world: &World, who: &Principal) -> usize {
    world.runtime().questions(who, None).await.unwrap().questions.len()
}

async fn status(chat: &Chat<'_>, key: &str) -> Value {
    chat.row("interactions", key).await["status"].clone()
}

#[tokio::test]
async fn someone_who_cannot_read_the_conversation_can_answer() {
    let (world, _) = scripted(script).await;
    let (chat, ann) = (world.chat("bot/a").await, world.person("ann", Role::Member).await);
    let key = question(&chat.say("of=ann").await);
    assert_eq!(chat.answer(&key, yes()).await.unwrap_err().kind(), ErrorKind::Forbidden);
    assert!(chat.runtime.entity(&ann, &chat.address).await.is_err());
    let hers = chat.runtime.questions(&ann, None).await.unwrap().questions.remove(0).value;
    assert_eq!((hers.prompt.unwrap(), &*hers.asked_of[0].name), ("Ship it?".to_owned(), "ann"));
    chat.answer_as(&ann, &key, yes()).await.unwrap();
    assert_eq!(chat.row("interactions", &key).await["answer"]["by"]["id"], "ann");
    assert_eq!(listed(&world, &ann).await, 0);
    assert_eq!(chat.say("of=anne").await["error"], "There is no person with the id \"anne\" to ask.");
}

#[tokio::test]
async fn a_role_leaves_out_the_requester_lower_roles_and_guests() {
    let (world, _) = scripted(script).await;
    let chat = world.chat_as(world.person("asker", Role::Admin).await, "bot/a").await;
    let (member, guest) = (world.person("member", Role::Member).await, world.person("guest", Role::Guest).await);
    let key = question(&chat.say("admins").await);
    for who in [&chat.who, &member, &guest] {
        assert_eq!(chat.answer_as(who, &key, yes()).await.unwrap_err().kind(), ErrorKind::Forbidden);
        assert_eq!(listed(&world, who).await, 0);
    }
    chat.answer_as(&*world.owner().await, &key, yes()).await.unwrap();
    chat.say("everyone").await;
    assert_eq!((listed(&world, &member).await, listed(&world, &guest).await), (1, 0));
}

#[tokio::test]
async fn a_deadline_that_passed_while_the_server_was_down_expires_both_copies() {
    let (mut world, _) = scripted(script).await;
    world.chat("bot/b").await;
    let key = question(&world.chat("bot/a").await.say("until=2027-01-04T13:00:00Z in=bot/b").await);
    world.crash();
    world.clock.set(at("2027-01-04T13:00:00Z"));
    world.start().await;
    let (chat, other) = (world.chat("bot/a").await, world.chat("bot/b").await);
    assert_eq!(other.answer(&key, yes()).await.unwrap_err().to_string(), "This question has expired.");
    eventually("the copy to expire", async || (status(&other, &key).await == "expired").then_some(())).await;
    assert_eq!(chat.column("inbox", "type").await, ["composer_input", "interaction_expired"]);
    assert!(other.rows("inbox").await.is_empty());
}

#[tokio::test]
async fn a_question_in_two_places_takes_one_answer_even_while_its_asker_is_busy() {
    let (world, gate) = scripted(script).await;
    let (chat, other) = (world.chat("bot/a").await, world.chat("bot/b").await);
    let key = question(&chat.say("in=bot/b in=bot/a").await);
    assert_eq!((chat.texts().await.len(), other.texts().await), (1, vec!["Ship it?".to_owned()]));
    assert_eq!(listed(&world, &chat.who).await, 1);
    chat.send("hold").await;
    gate.reached().await;
    let (here, there) = tokio::join!(chat.answer(&key, yes()), other.answer(&key, yes()));
    assert_ne!(here.is_ok(), there.is_ok());
    assert_eq!(other.row("interactions", &key).await["answer"]["value"], "yes");
    assert_eq!(chat.column("inbox", "type").await.iter().filter(|kind| *kind == "interaction_answer").count(), 1);
    assert!(other.rows("inbox").await.is_empty());
}

#[tokio::test]
async fn a_copy_closes_however_the_original_goes() {
    let (world, _) = scripted(script).await;
    let (chat, other) = (world.chat("bot/a").await, world.chat("bot/b").await);
    let mut keys = Vec::new();
    for _ in 0..3 {
        keys.push(question(&chat.say("in=bot/b").await));
    }
    chat.say(&format!("cancel={}", keys[0])).await;
    other.runtime.dismiss(&other.who, &other.address, &keys[1]).await.unwrap();
    assert_eq!(chat.column("interactions", "status").await, ["cancelled", "cancelled", "open"]);
    assert_eq!(other.column("interactions", "status").await, ["cancelled", "cancelled", "open"]);
    chat.runtime.delete(&chat.who, &chat.address).await.unwrap();
    assert_eq!(status(&other, &keys[2]).await, "cancelled");
}

#[tokio::test]
async fn a_question_is_not_shown_where_its_principal_cannot_reach() {
    let (world, _) = scripted(script).await;
    let private = world.chat("bot/private").await;
    let chat = world.chat_as(world.person("ann", Role::Admin).await, "bot/a").await;
    chat.say("in=bot/private").await;
    assert!(private.texts().await.is_empty());
    assert_eq!(chat.column("inbox", "type").await, ["composer_input", "send_refused"]);
}

#[tokio::test]
async fn a_copy_shows_markdown_as_markdown_and_quoted_words_as_they_are() {
    let (world, _) = scripted(|ctx, _, _| async move {
        let asked = Question::new(Choice::new("go").option("yes", "Yes")).text("Send **this**?");
        ctx.ask(asked.text(antiphon_protocol::widgets::Segment::plain("2*3*4")).shown_in(&"bot/b".parse()?));
        Ok(())
    })
    .await;
    let (first, second) = (world.chat("bot/a").await, world.chat("bot/b").await);
    first.say("go").await;
    first.idle().await;
    let lead = &second.last_reply().await["segments"][0];
    assert_eq!(*lead, json!({ "kind": "text", "text": "Send **this**?\n\n2\\*3\\*4" }));
}
