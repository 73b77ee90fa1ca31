use antiphon_protocol::people::Role;
use antiphon_protocol::rows::StepStatus;
use antiphon_protocol::task::{TaskStatus, TaskView};
use antiphon_protocol::widgets::{Choice, Task};
use antiphon_runtime::{Address, Agent, Ctx, ErrorKind, Outcome, Question, Timer, Wake};
use serde_json::json;

use crate::harness::{Chat, Gate, World, at, eventually};

async fn work(ctx: Ctx, gate: Gate) -> Outcome {
    let Wake::Spawn { args } = ctx.wake() else { return Ok(()) };
    match args.as_str().unwrap() {
        "hold" => {
            ctx.step("first", async |_| Ok(())).await?;
            let held = async |_| {
                gate.wait().await;
                Ok(())
            };
            ctx.repeatable_step("second", held).await?;
        }
        "fail" => return Err("it broke".into()),
        "ask" => drop(ctx.ask(Question::new(Choice::new("go").option("yes", "Yes")))),
        "sleep" => ctx.schedule("later", Timer::at(at("2027-02-01T00:00:00Z"))),
        "delegate" => drop(ctx.spawn("worker", "hold")),
        _ => {}
    }
    Ok(())
}

async fn world() -> (World, Gate) {
    let gate = Gate::new();
    let shared = gate.clone();
    let world = World::new(move |builder| {
        let gate = shared.clone();
        let boss = Agent::new("boss").on_wake(async |ctx| {
            if let Some(input) = ctx.input() {
                let kind = if input.source == "refuse" { "nobody" } else { "worker" };
                ctx.reply(Task::new(ctx.spawn(kind, input.source).id, "Job"));
            } else if let Wake::Observation(seen) = ctx.wake()
                && let Some(ended) = &seen.ended
            {
                ctx.reply(format!("{ended:?}"));
            }
            Ok(())
        });
        builder.agent(boss).agent(Agent::new("worker").worker().on_wake(move |ctx| work(ctx, gate.clone())))
    });
    (world.await, gate)
}

async fn start(chat: &Chat<'_>, job: &str) -> String {
    let key = chat.send(job).await;
    let card = async || chat.rows("messages").await.into_iter().find(|reply| reply["replyTo"] == key);
    eventually("the card", card).await["segments"][0]["threadId"].as_str().unwrap().to_owned()
}

async fn once(chat: &Chat<'_>, id: &str, status: TaskStatus) -> TaskView {
    let view =
        async || Some(chat.runtime.task(&chat.who, &chat.address, id).await.unwrap()).filter(|it| it.status == status);
    eventually(&format!("{status:?}"), view).await
}

fn steps(view: &TaskView) -> Vec<(&str, StepStatus)> {
    view.steps.iter().map(|step| (&*step.name, step.status)).collect()
}

#[tokio::test]
async fn a_task_runs_on_through_a_crash() {
    let (mut world, gate) = world().await;
    let id = start(&world.chat("boss/a").await, "hold").await;
    gate.reached().await;
    world.restart().await;
    gate.reached().await;
    let chat = world.chat("boss/a").await;
    let running = once(&chat, &id, TaskStatus::Running).await;
    assert_eq!(steps(&running), [("first", StepStatus::Done), ("second", StepStatus::Running)]);
    gate.open();
    once(&chat, &id, TaskStatus::Done).await;
}

#[tokio::test]
async fn every_ending_is_told_apart() {
    let (world, _) = world().await;
    let chat = world.chat("boss/a").await;
    let failed = once(&chat, &start(&chat, "fail").await, TaskStatus::Failed).await;
    assert_eq!(failed.error.unwrap(), "it broke");
    let refused = once(&chat, &start(&chat, "refuse").await, TaskStatus::Refused).await;
    assert_eq!(refused.error.unwrap(), "There is no entity type \"nobody\".");

    let id = start(&chat, "ask").await;
    let (child, asked) = (Address::new("worker", &id), once(&chat, &id, TaskStatus::Waiting).await.questions);
    let yes = serde_json::from_value(json!({ "value": "yes" })).unwrap();
    chat.runtime.answer(&chat.who, &child, &asked[0].key, yes).await.unwrap();
    once(&chat, &id, TaskStatus::Done).await;
    chat.runtime.stop_task(&chat.who, &chat.address, &id).await.unwrap();
    once(&chat, &id, TaskStatus::Done).await;
    chat.runtime.delete(&chat.who, &child).await.unwrap();
    once(&chat, &id, TaskStatus::Deleted).await;
}

#[tokio::test]
async fn stopping_ends_whatever_a_task_is_waiting_for_and_tells_its_parent() {
    let (world, gate) = world().await;
    for (job, status) in [
        ("hold", TaskStatus::Running),
        ("delegate", TaskStatus::Running),
        ("ask", TaskStatus::Waiting),
        ("sleep", TaskStatus::Scheduled),
    ] {
        let chat = world.chat(&format!("boss/{job}")).await;
        let id = start(&chat, job).await;
        if status == TaskStatus::Running {
            gate.reached().await;
        }
        once(&chat, &id, status).await;
        chat.runtime.stop_task(&chat.who, &chat.address, &id).await.unwrap();
        for address in once(&chat, &id, TaskStatus::Stopped).await.entities {
            Chat { address: address.parse().unwrap(), who: chat.who.clone(), ..chat }.idle().await;
        }
        assert_eq!(chat.texts().await.iter().filter(|text| *text == "Stopped").count(), 1, "{job}");
        assert!(chat.runtime.questions(&chat.who, None).await.unwrap().questions.is_empty());
        assert!(chat.runtime.schedules(&chat.who).await.unwrap().schedules.is_empty());
    }
}

#[tokio::test]
async fn a_task_is_reached_only_through_its_own_parent() {
    let (world, _) = world().await;
    let chat = world.chat("boss/a").await;
    let id = start(&chat, "sleep").await;
    let stranger = world.chat_as(world.person("ann", Role::Admin).await, "boss/ann").await;
    for parent in [&chat.address, &stranger.address] {
        assert_eq!(chat.runtime.task(&stranger.who, parent, &id).await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(chat.runtime.stop_task(&stranger.who, parent, &id).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[tokio::test]
async fn stopping_drops_the_messages_that_wait_for_a_task() {
    let (world, gate) = world().await;
    let chat = world.chat("boss/a").await;
    let id = start(&chat, "hold").await;
    gate.reached().await;
    let child = Chat { address: Address::new("worker", &id), who: chat.who.clone(), ..chat };
    for mode in ["immediate", "queued", "paused"] {
        child.try_send("more", json!({ "mode": mode })).await.unwrap();
    }
    chat.runtime.stop_task(&chat.who, &chat.address, &id).await.unwrap();
    child.idle().await;
    assert_eq!(child.column("inbox", "status").await, ["cancelled"; 3]);
    once(&chat, &id, TaskStatus::Stopped).await;
}
