//! The server under test: Antiphon with one agent, which numbers each effect that it has.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use antiphon::Config;
use antiphon::prelude::*;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

/// The argument that makes this binary a server.
pub(crate) const SERVE: &str = "--serve-ledger";

pub(crate) const STREAMED: &str = "one two three four five";

/// Starts the effects of a recurring timer, whose number depends on timing.
pub(crate) const TICK: &str = "tick-";

pub(crate) const WAKE_SECONDS: u32 = 3;

const SIGXFSZ: i32 = 25;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Input {
    pub(crate) id: String,
    pub(crate) job: Job,
}

/// What the handler does besides having the effect `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Job {
    Note,
    /// Streams a reply, and then takes whatever steers it.
    Stream,
    /// Has its effect in a step, and goes on for a while.
    Step,
    Ask,
    Timer,
    Cron,
    /// Sends a note to this entity.
    Relay(String),
    /// Panics, unless it is a rerun.
    Panic,
    /// Never returns, unless it is a rerun.
    Hang,
    /// Says on standard output that it is running, and the first time stays so for long enough to be hit.
    Probe,
}

impl Input {
    /// The effect that follows in a later wake, in the entity that it relays to or else in its own.
    pub(crate) fn sequel(&self) -> Option<String> {
        matches!(self.job, Job::Ask | Job::Timer | Job::Cron | Job::Relay(_)).then(|| sequel(&self.id))
    }
}

pub(crate) fn sequel(id: &str) -> String {
    format!("{id}-then")
}

pub(crate) async fn serve() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).init();
    // Past the limit on file size a write then fails, as it does on a full disk, rather than ending the process.
    let _caught = signal(SignalKind::from_raw(SIGXFSZ)).unwrap();
    // Its input closes however the harness ends.
    std::thread::spawn(|| std::process::exit(std::io::stdin().lines().count() as i32));

    let mut config = Config::from_environment().unwrap();
    config.limits.wake_seconds = WAKE_SECONDS;
    let agent = Agent::new("ledger").message("input", work).on_wake(wake);
    let listening = Antiphon::new().agent(agent).config(config).listen().await.unwrap();
    println!("listening {}", listening.address());
    listening.run().await.unwrap();
    ExitCode::FAILURE
}

/// The one effect. Its number shows whether any other was lost, or ran beside it.
async fn take(ctx: &Ctx, id: &str) -> Outcome {
    let number = ctx.state::<u64>("taken").await?.unwrap_or_default() + 1;
    ctx.set_state("taken", number);
    ctx.reply(format!("took {number} {id}"));
    Ok(())
}

async fn work(ctx: Ctx, Input { id, job }: Input) -> Outcome {
    if job == Job::Step {
        ctx.repeatable_step("take", async |ctx| take(&ctx, &id).await).await?;
    } else {
        take(&ctx, &id).await?;
    }
    match job {
        Job::Note => {}
        Job::Step => sleep(Duration::from_millis(40)).await,
        Job::Stream => stream(&ctx).await?,
        Job::Ask => {
            let choice = Choice::new("pick").option("a", "A").option("b", "B").option("c", "C");
            ctx.ask(Question::new(choice).context(id));
        }
        Job::Timer => ctx.schedule(id, Timer::at(ctx.runtime().now() + Duration::from_millis(200))),
        Job::Cron => ctx.schedule(id, Timer::cron("* * * * * *")),
        Job::Relay(to) => ctx.send(&to.parse()?, "input", Input { id: sequel(&id), job: Job::Note }),
        // This way it prints nothing, so any panic in the log is Antiphon's own.
        Job::Panic if is_first_run(&ctx).await? => std::panic::resume_unwind(Box::new(())),
        Job::Hang if is_first_run(&ctx).await? => std::future::pending().await,
        Job::Panic | Job::Hang => {}
        Job::Probe => {
            let reads = if is_first_run(&ctx).await? { 10 } else { 0 };
            println!("running {id}");
            // The database may go away between any two of these reads.
            for _ in 0..reads {
                sleep(Duration::from_millis(30)).await;
                ctx.state::<u64>("unset").await?;
            }
        }
    }
    Ok(())
}

async fn stream(ctx: &Ctx) -> Outcome {
    let mut reply = ctx.stream();
    for word in STREAMED.split_inclusive(' ') {
        reply.push(word);
        sleep(Duration::from_millis(15)).await;
    }
    reply.finish();
    for message in ctx.take_steering().await? {
        take(ctx, &Input::deserialize(message.payload)?.id).await?;
    }
    Ok(())
}

async fn is_first_run(ctx: &Ctx) -> Outcome<bool> {
    let first = AtomicBool::new(false);
    ctx.remember("ran", async |_| Ok(first.swap(true, Ordering::SeqCst))).await?;
    Ok(first.into_inner())
}

async fn wake(ctx: Ctx) -> Outcome {
    match ctx.wake() {
        Wake::Schedule(fired) if fired.recurring => {
            take(&ctx, &format!("{TICK}{}-{}", fired.key, fired.due_at)).await?;
            let ticks = ctx.state::<u32>(&fired.key).await?.unwrap_or_default() + 1;
            ctx.set_state(&fired.key, ticks);
            if ticks == 2 {
                ctx.unschedule(&fired.key);
                take(&ctx, &sequel(&fired.key)).await?;
            }
            Ok(())
        }
        Wake::Schedule(fired) => take(&ctx, &sequel(&fired.key)).await,
        Wake::Inbox(message) => match (message.input(), message.context.as_str()) {
            (Some(typed), _) => take(&ctx, &typed.source).await,
            (_, Some(asker)) => take(&ctx, &sequel(asker)).await,
            _ => Err(format!("unexpected message: {message:?}").into()),
        },
        Wake::Spawn { .. } | Wake::Observation(_) => Ok(()),
    }
}
