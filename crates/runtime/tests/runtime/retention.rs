//! Erasing idle conversations, and trimming logs.

use antiphon_protocol::widgets::Choice;
use antiphon_runtime::{Agent, Builder, Ctx, ErrorKind, Offset, Page, Question, Retention, Start, Timer, Wake};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::harness::{Chat, World, at, eventually};
use crate::secrets::pass;

fn agents(builder: Builder) -> Builder {
    let script = async |ctx: Ctx| {
        let order = match ctx.wake() {
            Wake::Spawn { args } => args.as_str().map(str::to_owned),
            _ => ctx.input().map(|input| input.source),
        };
        match order.as_deref().map(|order| order.split_once(' ').unwrap_or((order, ""))) {
            Some(("ask", _)) => drop(ctx.ask(Question::new(Choice::new("go").option("yes", "Yes")))),
            Some(("schedule", label)) => ctx.schedule("later", Timer::at(at("2030-01-01T00:00:00Z")).label(label)),
            Some(("unschedule", _)) => ctx.unschedule("later"),
            Some(("spawn", order)) => drop(ctx.spawn("worker", order)),
            Some(_) => ctx.reply("ok"),
            None => {}
        }
        Ok(())
    };
    builder.agent(Agent::new("bot").on_wake(script)).agent(Agent::new("worker").worker().on_wake(script))
}

fn pass_days(world: &World, days: i64) {
    pass(world, SignedDuration::from_hours(24 * days));
}

async fn tell(chat: &Chat<'_>, source: &str) {
    chat.send(source).await;
    chat.idle().await;
}

#[tokio::test]
async fn only_conversations_that_are_idle_and_wait_for_nothing_are_erased_and_only_if_asked() {
    let mut world = World::new(agents).await;
    for (id, source) in [
        ("idle", "erasable"),
        ("parent", "spawn erasable"),
        ("asking", "ask"),
        ("timed", "schedule"),
        ("delegating", "spawn schedule"),
        ("recent", "hello"),
    ] {
        let chat = world.chat(&format!("bot/{id}")).await;
        tell(&chat, source).await;
        for child in chat.runtime.entities(&chat.who, Some(&chat.address), &Page::default()).await.unwrap().entities {
            world.chat(&format!("worker/{}", child.id)).await.idle().await;
        }
        chat.idle().await;
    }
    world.chat("bot/paused").await.try_send("wait", json!({ "mode": "paused" })).await.unwrap();
    pass_days(&world, 400);
    tell(&world.chat("bot/recent").await, "again").await;
    pass_days(&world, 29);
    let left = async |world: &World| {
        let list = world.runtime().entities(&*world.owner().await, None, &Page::default()).await.unwrap();
        let mut ids: Vec<String> = list.entities.into_iter().map(|entity| entity.id).collect();
        ids.sort();
        ids
    };
    world.runtime().apply_retention(Retention::default()).await.unwrap();
    assert_eq!(left(&world).await.len(), 7);
    assert!(world.stores("erasable"));

    let retention = Retention { erase_idle_days: 30.try_into().ok(), ..Retention::default() };
    world.restart_with(move |builder| agents(builder).retention(retention)).await;
    pass(&world, SignedDuration::from_mins(1));
    eventually("the erasing", async || (left(&world).await.len() < 7).then_some(())).await;
    world.runtime().apply_retention(retention).await.unwrap();
    assert_eq!(left(&world).await, ["asking", "delegating", "paused", "recent", "timed"]);
    assert!(!world.stores("erasable"));
}

async fn read(chat: &Chat<'_>, start: &str) -> Result<(Vec<Value>, Offset), antiphon_runtime::Error> {
    let batch = chat.runtime.follow(&chat.who, &chat.address, start.parse::<Start>()?).await?.read().await?;
    Ok((serde_json::from_str(&batch.events_json).unwrap(), batch.offset))
}

#[tokio::test]
async fn a_trim_ends_old_offsets_and_keeps_every_row_readable_from_the_start() {
    let world = World::new(agents).await;
    let chat = world.chat("bot/a").await;
    tell(&chat, "schedule superseded").await;
    let stale = read(&chat, "-1").await.unwrap().1.to_string();
    tell(&chat, "unschedule").await;
    // More than one read holds, so that a reader from the start has to stop below the floor.
    futures_util::future::join_all((0..400).map(|_| chat.send("hello"))).await;
    chat.idle().await;
    let floor = read(&chat, "now").await.unwrap().1.to_string();
    pass_days(&world, 8);
    futures_util::future::join_all((0..2).map(|_| chat.send("hello"))).await;
    chat.idle().await;
    let (recent, inbox) = (read(&chat, &floor).await.unwrap(), chat.rows("inbox").await);

    let retention = Retention { trim_events_days: 7.try_into().ok(), ..Retention::default() };
    chat.runtime.apply_retention(retention).await.unwrap();
    assert_eq!(read(&chat, &stale).await.unwrap_err().kind(), ErrorKind::Gone);
    assert_eq!((read(&chat, &floor).await.unwrap(), chat.rows("inbox").await), (recent, inbox));
    assert!(!read(&chat, "-1").await.unwrap().0.iter().any(|event| event["type"] == "schedule"));

    for _ in 0..2 {
        futures_util::future::join_all((0..60).map(|_| chat.send("hello"))).await;
        chat.idle().await;
    }
    pass_days(&world, 8);
    chat.runtime.apply_retention(retention).await.unwrap();
    let (mut events, midway) = read(&chat, "-1").await.unwrap();
    let (rest, end) = read(&chat, &midway.to_string()).await.unwrap();
    assert!(!rest.is_empty() && midway.to_string() < end.to_string() && end == read(&chat, "now").await.unwrap().1);
    events.extend(rest);
    assert!(events.iter().all(|event| event["headers"]["operation"] == "insert"));
    assert_eq!(events.iter().filter(|event| event["type"] == "message").count(), 522);

    tell(&chat, "hello").await;
    pass_days(&world, 8);
    chat.runtime.apply_retention(retention).await.unwrap();
    assert_eq!(read(&chat, &midway.to_string()).await.unwrap_err().kind(), ErrorKind::Gone);
}
