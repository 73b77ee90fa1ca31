//! Takes a lease from its handler's start to the commit that marks the wake done.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use antiphon_protocol::rows::{InboxRow, InboxStatus, MessageRow, MessageStatus};
use antiphon_protocol::widgets::{Choice, Segment};
use antiphon_store::{Entity, EntityId, Lease, Queue, Row, Write, waiting_out_outages};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::effects::{Effect, NewReply, Plan};
use super::leftovers::Leftovers;
use super::reply::Terms;
use super::run::{Holder, Run, persist};
use super::stream::FLUSH_INTERVAL;
use super::{Continuation, Ctx, Ended, InboxMessage, QueuedWake, Resume, Wake};
use crate::collections::{ACTIVITY, CONTINUATIONS, INBOX, MESSAGES, ONLY, decode, put};
use crate::inbox::inbox_put;
use crate::{Agent, Error, Runtime, system_messages};

/// A wake that has been running when the process died this many times, with no step finished, is given up.
const MAX_CRASHES: u32 = 3;

/// A wake that takes longer than this is shown as running. Quicker ones save that commit.
const ANNOUNCE_AFTER: Duration = Duration::from_millis(100);

const MAX_ERROR_CHARS: usize = 2000;

/// The wakes that this process is running.
#[derive(Default)]
pub(crate) struct Running(Mutex<HashMap<EntityId, Turn>>);

struct Turn {
    entity: Arc<Entity>,
    number: u64,
    stop: Arc<Notify>,
}

impl Running {
    pub(crate) fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub(crate) fn children_of(&self, owner: &str) -> usize {
        self.0.lock().values().filter(|turn| turn.entity.parent.is_some() && turn.entity.owner == owner).count()
    }

    /// Returns once no wake is running. Only a shutdown asks, so it looks rather than make every wake tell.
    pub(crate) async fn until_none(&self) {
        while !self.0.lock().is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// Stops this turn of the entity, or with `None` whichever is running.
    pub(crate) fn stop(&self, entity: EntityId, turn: Option<u64>) {
        if let Some(running) = self.0.lock().get(&entity)
            && turn.is_none_or(|turn| turn == running.number)
        {
            running.stop.notify_one();
        }
    }
}

/// Runs the lease's work in a task of its own.
pub(crate) fn start(runtime: &Runtime, lease: Lease) {
    let (entity, stop) = (lease.entity.id, Arc::new(Notify::new()));
    let turn = Turn { entity: lease.entity.clone(), number: lease.turn, stop: stop.clone() };
    // Registered before the task starts, so that a stop in the same batch finds it.
    runtime.0.running.0.lock().insert(entity, turn);
    let (runtime, tasks) = (runtime.clone(), &runtime.0.tasks);
    tasks.spawn(async move {
        let holder = Holder { runtime: runtime.clone(), lease, route: None };
        if let Err(error) = drive(holder.clone(), &stop).await
            && !error.ends_lease()
            && let Err(error) = holder.set_aside(&error).await
        {
            tracing::warn!(entity = holder.lease.entity.address(), %error, "a wake could not be set aside");
        }
        let mut running = runtime.0.running.0.lock();
        if running.get(&entity).is_some_and(|current| Arc::ptr_eq(&current.stop, &stop)) {
            running.remove(&entity);
        }
    });
}

async fn drive(mut holder: Holder, stop: &Notify) -> Result<(), Error> {
    let Some(work) = holder.lease.work.take() else { return holder.drain_outbox(Queue::Next).await };
    let Some(run) = persist(|| prepare(&holder, &work)).await? else { return drop_work(&holder, &work).await };
    let ctx = Ctx { run: Arc::new(run), scope: Arc::default() };
    let began = std::time::Instant::now();
    let mut ended = match &holder.lease {
        Lease { interrupted: true, .. } => Ended::Stopped,
        Lease { crashes: MAX_CRASHES.., .. } => {
            Ended::Failed(format!("Antiphon went down {MAX_CRASHES} times while it was working on this."))
        }
        _ => handle(&ctx, stop).await,
    };
    let effects = ctx.take_effects();
    let has_outbox = match persist(|| finish(&ctx.run, &work, &ended, &effects)).await {
        Err(refusal) if ended == Ended::Done && !refusal.ends_lease() => {
            ended = Ended::Failed(holder.runtime.mask_failure(&ctx.run.principal, &refusal.to_string()).await);
            persist(|| finish(&ctx.run, &work, &ended, &[])).await?
        }
        result => result?,
    };
    crate::metrics::wake(&holder.lease.entity, &ended, began.elapsed());
    if has_outbox { holder.drain_outbox(Queue::Next).await } else { Ok(()) }
}

/// Works out what the queued row means, and settles what a crash left of it. `None` if its principal was removed.
async fn prepare(holder: &Holder, work: &Row) -> Result<Option<Run>, Error> {
    let (runtime, lease) = (&holder.runtime, &holder.lease);
    runtime.catch_up(&lease.entity.kind).await?;
    let inbox = (work.collection == INBOX).then(|| decode::<InboxRow>(work)).transpose()?;
    let QueuedWake { principal, mut wake, chat } = match &inbox {
        Some(row) => {
            QueuedWake { principal: row.from.clone(), wake: Wake::Inbox(InboxMessage::new(&work.key, row)), chat: None }
        }
        None => decode(work)?,
    };
    let Some(principal) = runtime.principal(&principal).await? else { return Ok(None) };

    let (mut turn, mut resume, mut retried) = (lease.turn, None, false);
    if let Wake::Inbox(message) = &mut wake
        && let Some(question) = message.question()
        && let Some(stored) = runtime.row(lease.entity.id, CONTINUATIONS, question).await?
    {
        let continuation: Continuation = decode(&stored)?;
        if continuation.copied {
            runtime.update_copies(lease.entity.id, question).await?;
        }
        message.context = continuation.context;
        match continuation.resume {
            Some(Resume::Retry { wake: failed, turn: first, resume: next })
                if message.kind == system_messages::ANSWER =>
            {
                (wake, turn, resume, retried) = (*failed, first, next.map(|next| *next), true);
            }
            other => resume = other,
        }
    }

    let route = runtime.route(&lease.entity, &principal, &wake, inbox.as_ref(), chat).await?;
    let holder = Holder { route, ..holder.clone() };
    let rerun = retried || lease.crashes > 0;
    let leftovers = if rerun { Leftovers::read(&holder, turn).await? } else { Leftovers::default() };
    if lease.crashes > 0 {
        let mut plan = Plan::default();
        leftovers.settle(&mut plan)?;
        holder.commit(plan, Queue::Leave).await?;
        holder.drain_outbox(Queue::Leave).await?;
    }
    Ok(Some(Run {
        turn,
        resume,
        inbox: inbox.map(|row| (work.key.clone(), row)),
        steps: Mutex::new(leftovers.steps),
        wrote_early: rerun.into(),
        ..Run::new(holder, wake, principal)
    }))
}

/// Ends work that nobody is left to act as.
async fn drop_work(holder: &Holder, work: &Row) -> Result<(), Error> {
    persist(|| async {
        let mut plan = Plan::of(vec![Write::Delete(ACTIVITY, ONLY.into())]);
        let leftovers = Leftovers::read(holder, holder.lease.turn).await?;
        leftovers.settle(&mut plan)?;
        leftovers.forget_steps(false, &mut plan);
        plan.writes.push(match work.collection {
            INBOX => Write::Put(inbox_put(&work.key, &InboxRow { status: InboxStatus::Cancelled, ..decode(work)? })?),
            other => Write::Delete(other, work.key.clone()),
        });
        holder.commit(plan, Queue::Finish).await
    })
    .await?;
    holder.drain_outbox(Queue::Next).await
}

/// Runs the handler until it returns or is stopped, and flushes its streams meanwhile.
async fn handle(ctx: &Ctx, stop: &Notify) -> Ended {
    let run = &ctx.run;
    // Whoever was asked a question may answer it, whatever their role.
    let agent = match ctx.message().and_then(InboxMessage::question) {
        Some(_) => run.runtime().agent(&run.entity().kind),
        None => run.runtime().usable_agent(&run.principal, &run.entity().kind),
    };
    let agent = match agent {
        Ok(agent) => agent,
        Err(refusal) => return Ended::Failed(refusal.to_string()),
    };
    let returned = Notify::new();
    let handler = async {
        let ended = tokio::select! {
            biased;
            () = stop.notified() => Ended::Stopped,
            ended = call_handler(&agent, ctx) => ended,
        };
        returned.notify_one();
        ended
    };
    let (ended, flushed) = tokio::join!(biased; handler, flush_until(run, &returned));
    // Keeps the last streamed words, and waits out any commit that a dropped step left in flight.
    let flushed = match flushed {
        Ok(()) if ended != Ended::Done || run.streams.any_unfinished() => run.flush(true).await,
        other => other,
    };
    flushed.map_or_else(|error| Ended::Failed(error.to_string()), |()| ended)
}

async fn call_handler(agent: &Agent, ctx: &Ctx) -> Ended {
    let run = &ctx.run;
    // A handler in another process reads secrets through a call of its own.
    if agent.is_remote() {
        ctx.note_secret_read();
    }
    let _turn = run.runtime().turn_to_wake(&run.principal).await;
    let result = tokio::select! {
        biased;
        result = AssertUnwindSafe(waiting_out_outages(agent.handle(ctx.clone()))).catch_unwind() => result,
        reason = until_hung(run) => return Ended::Failed(reason),
    };
    match result {
        Ok(Ok(())) => Ended::Done,
        Ok(Err(failure)) => Ended::Failed(run.runtime().mask_failure(&run.principal, &failure.to_string()).await),
        Err(_) => Ended::Failed("The agent hit a bug. The server's log has the details.".to_owned()),
    }
}

async fn until_hung(run: &Run) -> String {
    let seconds = run.runtime().limits().wake_seconds;
    let mut since = Instant::now();
    loop {
        tokio::time::sleep_until(since + Duration::from_secs(seconds.into())).await;
        match *run.last_progress.lock() {
            latest if latest > since => since = latest,
            _ => {
                return format!("The agent made no progress for {seconds} s, so it was stopped (limits.wake_seconds).");
            }
        }
    }
}

/// Never drops a flush midway, so that no delta is lost.
async fn flush_until(run: &Run, returned: &Notify) -> Result<(), Error> {
    loop {
        let unannounced = !run.announced.load(Ordering::SeqCst);
        let announce = tokio::select! {
            biased;
            () = returned.notified() => return Ok(()),
            () = run.streams.written_to.notified() => false,
            () = tokio::time::sleep(ANNOUNCE_AFTER), if unannounced => !run.announced.load(Ordering::SeqCst),
        };
        let next_flush = tokio::time::sleep(FLUSH_INTERVAL);
        run.flush(announce).await?;
        tokio::select! {
            biased;
            () = returned.notified() => return Ok(()),
            () = next_flush => {}
        }
    }
}

/// Commits the end of the wake, and says whether the lease was kept to deliver the outbox.
async fn finish(run: &Run, work: &Row, ended: &Ended, effects: &[Effect]) -> Result<bool, Error> {
    let _gate = run.gate.lock().await;
    let wrote_early = run.wrote_early.load(Ordering::SeqCst);
    let mut leftovers = if wrote_early { Leftovers::read(&run.holder, run.turn).await? } else { Leftovers::default() };
    let mut plan = Plan::default();
    let status = match ended {
        Ended::Done => InboxStatus::Processed,
        Ended::Stopped => InboxStatus::Cancelled,
        Ended::Failed(_) => InboxStatus::Failed,
    };
    plan.writes.push(run.inbox_update(status)?.unwrap_or_else(|| Write::Delete(work.collection, work.key.clone())));
    match ended {
        Ended::Done => run.plan_effects(effects, &mut plan).await?,
        Ended::Stopped => {}
        Ended::Failed(reason) => plan_failure(run, reason, leftovers.replies.pop(), &mut plan).await?,
    }
    leftovers.settle(&mut plan)?;
    leftovers.forget_steps(matches!(ended, Ended::Failed(_)), &mut plan);
    run.plan_observations(Some(ended), &mut plan).await?;
    // News from a task's own children does not undo its stop or its failure.
    if run.entity().parent.is_some() && !matches!((&run.wake, ended), (Wake::Observation(_), Ended::Done)) {
        plan.put(run.runtime().outcome_put(ended)?);
    }
    if wrote_early {
        plan.writes.push(Write::Delete(ACTIVITY, ONLY.into()));
    }
    if let Some(question) = run.inbox.as_ref().and_then(|(_, row)| super::closed_question(&row.kind, &row.payload)) {
        plan.writes.push(Write::Delete(CONTINUATIONS, question.to_owned()));
    }
    let has_outbox = plan.has_outbox() || leftovers.undelivered;
    run.holder.commit(plan, if has_outbox { Queue::Finish } else { Queue::Next }).await.map(|()| has_outbox)
}

/// Shows the error, under the half-written reply if there is one, with a choice that runs the wake again.
async fn plan_failure(
    run: &Run,
    reason: &str,
    partial: Option<(String, MessageRow)>,
    plan: &mut Plan,
) -> Result<(), Error> {
    tracing::warn!(entity = run.entity().address(), error = reason, "a wake failed");
    let (key, mut row) = partial.unwrap_or_else(|| (run.message_key(), run.empty_reply(MessageStatus::Failed)));
    let question = format!("{}-{}-retry", run.entity().id, run.holder.lease.turn);
    let retry = Choice { key: Some(question), ..Choice::new("retry").option("retry", "Retry") };
    let resume =
        Resume::Retry { wake: Box::new(run.wake.clone()), turn: run.turn, resume: run.resume.clone().map(Box::new) };
    let terms =
        Terms { continuation: Continuation { resume: Some(resume), ..Continuation::default() }, ..Terms::default() };
    let error: String = reason.chars().take(MAX_ERROR_CHARS).collect();
    // The words become the question's prompt, for where it is shown without its reply.
    let typed = if let Wake::Inbox(message) = &run.wake { message.input() } else { None };
    let what =
        typed.map_or("A reply".into(), |input| format!("The reply to {}", antiphon_protocol::quote(&input.source)));
    let segments = vec![Segment::plain(format!("{what} failed. {error}")), Segment::Choice(retry)];
    let offer = NewReply { key: String::new(), segments, terms, proposed: false };
    row.segments.extend(run.plan_reply(&offer, plan).await?.segments.pop());
    plan.put(put(MESSAGES, key, &MessageRow { status: MessageStatus::Failed, error: Some(error), ..row })?);
    Ok(())
}
