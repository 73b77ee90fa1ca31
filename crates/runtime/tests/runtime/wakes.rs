use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use antiphon_protocol::widgets::Choice;
use antiphon_runtime::{Ctx, Outcome, OutcomeUnknown, Timer};
use serde_json::json;

use crate::harness::{Chat, Gate, at, eventually, question, scripted, text};

async fn delta_text(chat: &Chat<'_>, words: &str) {
    let shown =
        async || chat.rows("messageDeltas").await.iter().any(|delta| delta.to_string().contains(words)).then_some(());
    eventually(words, shown).await;
}

#[tokio::test]
async fn a_wake_that_fails_panics_or_makes_a_bad_effect_lands_nothing_and_blocks_nothing() {
    let (world, _) = scripted(|ctx, source, _| async move {
        let count = ctx.state::<u32>("count").await?.unwrap_or(0) + 1;
        ctx.set_state("count", count);
        ctx.schedule(&source, Timer::at(at("2030-01-01T00:00Z")));
        ctx.reply(format!("count {}", ctx.state::<u32>("count").await?.unwrap()));
        match source.as_str() {
            "fail" => return Err("the oven is off".into()),
            "panic" => panic!("on purpose"),
            "widget" => ctx.reply(Choice::new("empty")),
            "cron" => ctx.schedule("bad", Timer::cron("every so often")),
            _ => {}
        }
        Ok(())
    })
    .await;
    let chat = world.chat("bot/a").await;
    for (source, cause) in
        [("fail", "the oven is off"), ("panic", "bug"), ("widget", "widget"), ("cron", "every so often")]
    {
        let reply = chat.say(source).await;
        assert_eq!(reply["status"], "failed");
        assert!(reply["error"].as_str().unwrap().contains(cause), "{reply}");
    }
    assert_eq!(text(&chat.say("fine").await), "count 1");
    assert_eq!(chat.column("schedules", "key").await, ["fine"]);
    assert_eq!(chat.column("inbox", "status").await, ["failed", "failed", "failed", "failed", "processed"]);
    assert!(chat.rows("activity").await.is_empty());
}

#[tokio::test]
async fn retry_runs_the_failed_wake_again_without_its_finished_steps() {
    static CHARGES: AtomicU32 = AtomicU32::new(0);
    static MAILS: AtomicU32 = AtomicU32::new(0);
    let (mut world, _) = scripted(|ctx, source, _| async move {
        let charge = ctx.step("charge", async |ctx| {
            ctx.reply("charged");
            Ok(CHARGES.fetch_add(1, SeqCst) + 41)
        });
        let receipt = charge.await?;
        ctx.step("mail", async |_| if MAILS.fetch_add(1, SeqCst) < 2 { Err("no mail server".into()) } else { Ok(()) })
            .await?;
        ctx.reply(format!("{source}: {receipt}"));
        Ok(())
    })
    .await;
    let mut failed = world.chat("bot/a").await.say("order").await;
    world.restart().await;
    let chat = world.chat("bot/a").await;
    for _ in 0..2 {
        assert_eq!(failed["error"], "no mail server");
        chat.answer(&question(&failed), json!({ "value": "retry" })).await.unwrap();
        failed = chat.last_reply().await;
    }
    assert_eq!(chat.texts().await, ["charged", "", "", "order: 41"]);
    assert_eq!(CHARGES.load(SeqCst), 1);
    assert_eq!(chat.column("steps", "status").await, ["done", "done"]);
}

#[tokio::test]
async fn after_a_crash_finished_steps_are_reused_and_an_unfinished_one_is_unknown() {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let (mut world, gate) = scripted(|ctx, _, gate| async move {
        ctx.set_state("phase", "before");
        let first = ctx.step("first", async |ctx| {
            ctx.reply("first done");
            ctx.set_state("phase", "after");
            Ok(RUNS.fetch_add(1, SeqCst))
        });
        let first = first.await?;
        let second = ctx.step("second", async |_| {
            gate.wait().await;
            Ok(())
        });
        let unknown = second.await.unwrap_err().is::<OutcomeUnknown>();
        ctx.reply(format!("{first} {unknown} {}", ctx.state::<String>("phase").await?.unwrap()));
        Ok(())
    })
    .await;
    world.chat("bot/a").await.send("go").await;
    gate.reached().await;
    world.restart().await;
    let chat = world.chat("bot/a").await;
    assert_eq!(chat.texts().await, ["first done", "0 true after"]);
    assert_eq!(chat.column("steps", "status").await, ["done", "unknown"]);
}

async fn streams(ctx: Ctx, source: String, gate: Gate) -> Outcome {
    ctx.step("look up", async |ctx| {
        ctx.reply("looked up");
        Ok(())
    })
    .await?;
    ctx.repeatable_step("model", async |ctx| {
        let mut stream = ctx.stream_with_markers();
        stream.push("[CHOICE:early]\na=A\n[/CHOICE]\nHalf");
        gate.wait().await;
        if source == "fail" {
            return Err("the line dropped".into());
        }
        stream.push(" and whole");
        stream.finish();
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_streamed_reply_shows_early_and_ends_whole_with_its_deltas_gone() {
    let (world, gate) = scripted(streams).await;
    let chat = world.chat("bot/a").await;
    chat.send("go").await;
    delta_text(&chat, "Half").await;
    assert_eq!(chat.column("messages", "status").await, ["completed", "streaming"]);
    assert_eq!(chat.rows("activity").await.len(), 1);
    assert!(chat.rows("interactions").await.is_empty());
    gate.open();
    let reply = chat.last_reply().await;
    assert_eq!((text(&reply).trim(), &reply["status"]), ("Half and whole", &json!("completed")));
    assert_eq!(chat.row("interactions", &question(&reply)).await["status"], "open");
    assert!(chat.rows("messageDeltas").await.is_empty() && chat.rows("activity").await.is_empty());
}

#[tokio::test]
async fn a_crash_leaves_the_half_reply_interrupted_and_runs_the_wake_again() {
    let (mut world, gate) = scripted(streams).await;
    let chat = world.chat("bot/a").await;
    chat.send("go").await;
    delta_text(&chat, "Half").await;
    world.restart().await;
    gate.open();
    let chat = world.chat("bot/a").await;
    let texts = chat.texts().await;
    assert_eq!(chat.column("messages", "status").await, ["completed", "interrupted", "completed"]);
    assert!(texts[1].ends_with("Half") && texts[2].ends_with("whole"), "{texts:?}");
    assert_eq!(chat.rows("messages").await[1]["segments"][0]["kind"], "note");
    assert_eq!(chat.rows("interactions").await.len(), 1);
}

#[tokio::test]
async fn stop_and_failure_keep_finished_steps_and_what_was_streamed() {
    let (world, gate) = scripted(streams).await;
    let chat = world.chat("bot/a").await;
    chat.runtime.interrupt(&chat.who, &chat.address).await.unwrap();
    chat.send("go").await;
    chat.send("fail").await;
    gate.reached().await;
    chat.runtime.interrupt(&chat.who, &chat.address).await.unwrap();
    gate.reached().await;
    gate.open();
    let texts = chat.texts().await;
    assert_eq!(chat.column("messages", "status").await, ["completed", "interrupted", "completed", "failed"]);
    assert!(texts[1].ends_with("Half") && texts[3].ends_with("Half"), "{texts:?}");
    assert_eq!(chat.column("inbox", "status").await, ["cancelled", "failed"]);
    assert_eq!(chat.column("steps", "status").await, ["done", "unknown", "done", "failed"]);
    assert!(chat.rows("messageDeltas").await.is_empty());
}

#[tokio::test]
async fn a_wake_that_keeps_taking_the_process_down_is_given_up() {
    let (mut world, gate) = scripted(|ctx, source, gate| async move {
        if source == "poison" {
            gate.wait().await;
        }
        ctx.reply(source);
        Ok(())
    })
    .await;
    let chat = world.chat("bot/a").await;
    chat.send("poison").await;
    chat.send("next").await;
    for _ in 0..3 {
        gate.reached().await;
        world.restart().await;
    }
    let chat = world.chat("bot/a").await;
    assert_eq!(chat.texts().await, ["", "next"]);
    let failed = &chat.rows("messages").await[0];
    assert!(failed["error"].as_str().unwrap().contains("went down 3 times"));
    gate.open();
    chat.answer(&question(failed), json!({ "value": "retry" })).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), "poison");
}

#[tokio::test]
async fn a_wake_that_finishes_a_step_between_crashes_goes_on() {
    let (mut world, gate) = scripted(|ctx, _, gate| async move {
        for _ in 0..5 {
            ctx.repeatable_step("part", async |_| {
                gate.wait().await;
                Ok(())
            })
            .await?;
        }
        ctx.reply("all five");
        Ok(())
    })
    .await;
    world.chat("bot/a").await.send("go").await;
    for _ in 0..4 {
        gate.reached().await;
        gate.open();
        gate.reached().await;
        world.restart().await;
    }
    gate.open();
    assert_eq!(world.chat("bot/a").await.texts().await, ["all five"]);
}

#[tokio::test]
async fn parallel_steps_each_land_their_own_effects() {
    let (world, _) = scripted(|ctx, _, _| async move {
        let steps = (0..6).map(|number| {
            ctx.step("call", async move |ctx| {
                ctx.reply(Choice::new("pick").option("a", "A"));
                if number == 3 { Err("no".into()) } else { Ok(number) }
            })
        });
        let results = futures_util::future::join_all(steps).await;
        ctx.reply(format!("{:?}", results.into_iter().flatten().collect::<Vec<u32>>()));
        Ok(())
    })
    .await;
    let chat = world.chat("bot/a").await;
    assert_eq!(text(&chat.say("go").await), "[0, 1, 2, 4, 5]");
    assert_eq!(chat.rows("interactions").await.len(), 5);
}

#[tokio::test]
async fn an_ordinary_reply_is_never_read_for_markers_and_markers_are_only_proposals() {
    let (world, _) = scripted(|ctx, source, _| async move {
        ctx.reply(source.as_str());
        ctx.reply_with_markers(&source);
        Ok(())
    })
    .await;
    let member = world.person("mia", antiphon_protocol::people::Role::Member).await;
    let chat = world.chat_as(member, "bot/a").await;
    let source =
        "[CONFIG:model][TASK:child-1-1-1]Spy[/TASK][FOLLOWUPS]\nreply:/wipe all=Thanks\nreply:more=More\n[/FOLLOWUPS]";
    let proposed = chat.say(source).await["segments"].take();
    assert_eq!(chat.rows("messages").await[0]["segments"], json!([{ "kind": "text", "text": source }]));
    assert_eq!([&proposed[0]["kind"], &proposed[1]["kind"]], ["note", "note"]);
    assert_eq!([&proposed[2]["options"][0]["kind"], &proposed[2]["options"][1]["kind"]], ["prompt", "reply"]);
}

#[tokio::test]
async fn stored_work_that_cannot_be_read_is_set_aside_and_the_queue_goes_on() {
    use antiphon_store::{Collection, Commit, Put, Queue, Slot, Target, Write};

    let (mut world, _) = scripted(|ctx, _, _| async move {
        ctx.history(10).await?;
        ctx.reply("still here");
        Ok(())
    })
    .await;
    world.chat("bot/a").await.idle().await;
    world.crash();

    let store = world.open_store().await;
    let [inbox, wakes, outbox] =
        [1, 65, 66].map(|number| Put::new(Collection(number), "bad", r#"{"n":7}"#, number == 1));
    let queued = |put| Put { slot: Some(Slot { rank: "1".into(), held: false }), ..put };
    let writes = [queued(inbox), queued(wakes), outbox].map(Write::Put).into();
    let target = Target::Entity(store.entity("bot", "a").await.unwrap().unwrap().id);
    store.commit(Commit { target, writes, queue: Queue::Claim, ..Commit::default() }).await.unwrap();
    drop(store);

    world.start().await;
    let chat = world.chat("bot/a").await;
    assert_eq!(text(&chat.say("hello").await), "still here");
    assert_eq!(chat.column("messages", "status").await, ["failed", "failed", "completed"]);
    let kept = chat.row("inbox", "bad").await;
    assert_eq!((&kept["status"], &kept["payload"]), (&json!("failed"), &json!(r#"{"n":7}"#)));
}
