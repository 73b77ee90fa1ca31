//! Task cards, and the worker that they follow.

use std::time::Duration;

use antiphon::prelude::*;

const STEP_TIME: Duration = Duration::from_millis(150);

pub(crate) fn add(agent: Agent) -> Agent {
    agent.command("task", async |ctx, job: Job| {
        let kind = if matches!(job.ending, Some(Ending::Refuse)) { "no-such-worker" } else { "builder" };
        ctx.reply(Task::new(ctx.spawn(kind, job).id, "Build the site"));
        Ok(())
    })
}

/// Start a task in the background
#[derive(Serialize, Deserialize, JsonSchema)]
struct Job {
    ending: Option<Ending>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Fail,
    Hang,
    Ask,
    Refuse,
}

pub(crate) fn worker() -> Agent {
    Agent::new("builder").worker().on_wake(async |ctx| match ctx.wake() {
        Wake::Spawn { args } => build(&ctx, Job::deserialize(args)?).await,
        _ => {
            ctx.reply("The site is live.");
            Ok(())
        }
    })
}

async fn build(ctx: &Ctx, job: Job) -> Outcome {
    let work = |time: Duration| {
        async move |_| {
            tokio::time::sleep(time).await;
            Ok(())
        }
    };
    ctx.repeatable_step("Fetch the pages", work(STEP_TIME)).await?;
    ctx.repeatable_step("Resize the pictures", work(STEP_TIME)).await?;
    match job.ending {
        Some(Ending::Fail) => ctx.step("Publish", async |_| Err("The disk is full.".into())).await?,
        Some(Ending::Hang) => ctx.repeatable_step("Publish", work(Duration::from_hours(1))).await?,
        Some(Ending::Ask) => {
            let choice = Choice::new("site").option("staging", "Staging").option("production", "Production");
            ctx.ask(Question::new(choice).text("Where should it go?"));
        }
        Some(Ending::Refuse) | None => ctx.reply("Built **12 pages**."),
    }
    Ok(())
}
