use antiphon_protocol::api::ProfilePatch;
use antiphon_runtime::{Agent, Timer, Wake};
use jiff::Timestamp;

use crate::harness::{Chat, World, at, eventually};

/// Takes `at MOMENT`, `cron PATTERN` and `stop`, and says when each timer was due.
async fn clockwork(zone: &str, now: &str) -> World {
    let world = World::with(|| {
        Agent::new("bot").on_wake(async |ctx| {
            if let Wake::Schedule(fired) = ctx.wake() {
                ctx.reply(Timestamp::from_millisecond(fired.due_at)?.to_string());
            }
            match ctx.input().as_ref().map(|input| input.source.split_once(' ')) {
                Some(Some(("at", moment))) => ctx.schedule("timer", Timer::at(at(moment))),
                Some(Some((_, pattern))) => ctx.schedule("timer", Timer::cron(pattern)),
                Some(None) => ctx.unschedule("timer"),
                None => {}
            }
            Ok(())
        })
    })
    .await;
    world.clock.set(at(now));
    move_to(&world, zone).await;
    world
}

async fn move_to(world: &World, zone: &str) {
    let patch = ProfilePatch { time_zone: Some(zone.into()), name: None };
    world.runtime().update_profile(&*world.owner().await, &patch).await.unwrap();
}

async fn next_due(chat: &Chat<'_>) -> Timestamp {
    chat.idle().await;
    Timestamp::from_millisecond(chat.row("schedules", "timer").await["dueAt"].as_i64().unwrap()).unwrap()
}

/// Moves the clock to `lateness` seconds after each due time in turn.
async fn firings(zone: &str, now: &str, pattern: &str, count: usize, lateness: i64) -> Vec<String> {
    let world = clockwork(zone, now).await;
    let chat = world.chat("bot/a").await;
    chat.send(&format!("cron {pattern}")).await;
    for fired in 1..=count {
        world.clock.set(next_due(&chat).await + jiff::SignedDuration::from_secs(lateness));
        chat.texts_once(fired).await;
    }
    chat.texts().await
}

#[tokio::test]
async fn a_daily_timer_keeps_its_local_time_when_the_clocks_change() {
    let spring = firings("America/New_York", "2027-03-13T00:00Z", "0 9 * * *", 2, 0).await;
    assert_eq!(spring, ["2027-03-13T14:00:00Z", "2027-03-14T13:00:00Z"]);
    let autumn = firings("Europe/Berlin", "2027-10-30T00:00Z", "0 9 * * *", 2, 0).await;
    assert_eq!(autumn, ["2027-10-30T07:00:00Z", "2027-10-31T08:00:00Z"]);
}

#[tokio::test]
async fn a_skipped_time_fires_when_the_clocks_have_changed() {
    let fired = firings("America/New_York", "2027-03-13T12:00Z", "30 2 * * *", 2, 0).await;
    assert_eq!(fired, ["2027-03-14T07:00:00Z", "2027-03-15T06:30:00Z"]);
}

#[tokio::test]
async fn a_repeated_time_fires_once_even_when_the_first_is_handled_late() {
    for lateness in [0, 40 * 60] {
        let fired = firings("America/New_York", "2027-11-06T12:00Z", "30 1 * * *", 2, lateness).await;
        assert_eq!(fired, ["2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"], "{lateness} s late");
    }
}

#[tokio::test]
async fn an_interval_runs_evenly_through_the_repeated_hour() {
    let fired = firings("America/New_York", "2027-11-07T04:45Z", "*/30 * * * *", 5, 0).await;
    let times: Vec<&str> = fired.iter().map(|moment| &moment[11..16]).collect();
    assert_eq!(times, ["05:00", "05:30", "06:00", "06:30", "07:00"]);
}

#[tokio::test]
async fn timers_missed_while_down_fire_once() {
    let mut world = clockwork("UTC", "2027-01-04T12:00Z").await;
    for (address, order) in [("bot/once", "at 2027-01-05T08:00Z"), ("bot/hourly", "cron 0 * * * *")] {
        let chat = world.chat(address).await;
        chat.send(order).await;
        chat.idle().await;
    }
    world.crash();
    world.clock.set(at("2027-01-09T10:20Z"));
    world.start().await;
    world.chat("bot/once").await.texts_once(1).await;
    world.chat("bot/hourly").await.texts_once(1).await;
    world.restart().await;

    let (once, hourly) = (world.chat("bot/once").await, world.chat("bot/hourly").await);
    assert_eq!(once.texts().await, ["2027-01-05T08:00:00Z"]);
    assert!(once.rows("schedules").await.is_empty());
    assert_eq!(hourly.texts().await, ["2027-01-04T13:00:00Z"]);
    assert_eq!(next_due(&hourly).await, at("2027-01-09T11:00Z"));
}

#[tokio::test]
async fn a_replaced_or_removed_timer_does_not_fire() {
    let world = clockwork("UTC", "2027-01-04T12:00Z").await;
    let (replaced, removed) = (world.chat("bot/a").await, world.chat("bot/b").await);
    for (chat, then) in [(&replaced, "at 2027-01-04T15:00Z"), (&removed, "stop")] {
        chat.send("at 2027-01-04T13:00Z").await;
        chat.send(then).await;
        chat.idle().await;
    }
    world.clock.set(at("2027-01-04T15:00Z"));
    assert_eq!(replaced.texts_once(1).await, ["2027-01-04T15:00:00Z"]);
    assert!(removed.texts().await.is_empty());
}

#[tokio::test]
async fn a_recurring_timer_follows_the_person_to_a_new_zone() {
    let world = clockwork("Europe/Lisbon", "2027-01-04T12:00Z").await;
    let chat = world.chat("bot/a").await;
    chat.send("cron 0 9 * * *").await;
    assert_eq!(next_due(&chat).await, at("2027-01-05T09:00Z"));
    move_to(&world, "Asia/Tokyo").await;
    assert_eq!(next_due(&chat).await, at("2027-01-05T00:00Z"));
}

#[tokio::test]
async fn more_timers_than_one_batch_all_fire() {
    let world = World::with(|| {
        Agent::new("bot").on_wake(async |ctx| {
            match ctx.wake() {
                Wake::Spawn { .. } => {
                    (0..600).for_each(|n| ctx.schedule(n.to_string(), Timer::at(at("2027-02-01T00:00Z"))))
                }
                _ => ctx.reply("fired"),
            }
            Ok(())
        })
    })
    .await;
    let chat = world.chat("bot/a").await;
    world.clock.set(at("2027-02-01T00:00Z"));
    eventually("every timer", async || chat.rows("schedules").await.is_empty().then_some(())).await;
    assert_eq!(chat.texts().await.len(), 600);
}

#[tokio::test]
async fn timers_that_cannot_be_read_do_not_hold_up_the_others() {
    use antiphon_store::{Collection, Commit, Put, Target, Write};

    let mut world = clockwork("UTC", "2027-01-01T00:00Z").await;
    let chat = world.chat("bot/a").await;
    chat.send("at 2027-02-01T00:00Z").await;
    chat.idle().await;
    world.crash();

    let store = world.open_store().await;
    let damaged = |n: u32| Write::Put(Put { due: Some(1), ..Put::new(Collection(7), n.to_string(), "{}", true) });
    let target = Target::Entity(store.entity("bot", "a").await.unwrap().unwrap().id);
    store.commit(Commit { target, writes: (0..300).map(damaged).collect(), ..Commit::default() }).await.unwrap();
    drop(store);

    world.start().await;
    world.clock.set(at("2027-02-01T00:00Z"));
    assert_eq!(world.chat("bot/a").await.texts_once(1).await, ["2027-02-01T00:00:00Z"]);
}
