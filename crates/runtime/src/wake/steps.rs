//! Steps: pieces of a wake that land on their own, so that a rerun need not repeat them.

use std::collections::HashMap;
use std::sync::Arc;

use antiphon_protocol::rows::{InboxRow, InboxStatus, Mode, StepRow, StepStatus};
use antiphon_store::{Check, Put, Query, Queue, Write};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ctx::Scope;
use super::effects::{Effect, Plan};
use super::run::{Run, persist};
use super::{Ctx, InboxMessage};
use crate::collections::{COMMANDS, INBOX, STEP_RESULTS, STEPS, decode, put};
use crate::inbox::inbox_put;
use crate::nesting::check_nesting;
use crate::{Error, Outcome};

/// Steering sorts first in the queue, so only its front is read.
const STEERING_AT_ONCE: usize = 64;

/// The error of a step that a crash cut off: it may or may not have done its work.
#[derive(Clone, Debug, thiserror::Error)]
#[error("Antiphon stopped during the step \"{step}\", so its outcome is unknown.")]
pub struct OutcomeUnknown {
    /// The step's name.
    pub step: String,
}

/// What a rerun needs to know about a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Recorded {
    Started(StepRow),
    Failed(String),
    /// Its value, and the state keys that it wrote.
    Done(Value, Vec<String>),
}

/// The steps of earlier attempts that this one has not reached yet, by key.
pub(super) type Steps = Mutex<HashMap<String, Recorded>>;

/// Starts the key of every step of this turn.
pub(super) fn key_prefix(turn: u64) -> String {
    format!("{turn}:")
}

impl Ctx {
    /// Runs `work` at most once, however often the wake runs. Its value and its effects land as soon as it returns.
    ///
    /// After a crash a finished step gives its stored value, and an unfinished one fails with [`OutcomeUnknown`].
    /// Effects noted outside any step still wait for the end of the wake, so they come after those of every step.
    pub async fn step<T, F>(&self, name: &str, work: impl FnOnce(Ctx) -> F) -> Outcome<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Outcome<T>>,
    {
        self.run_step(name, name, false, work).await
    }

    /// A [`step`](Self::step) that is safe to repeat, such as a model call. If a crash cuts it off, it runs again.
    pub async fn repeatable_step<T, F>(&self, name: &str, work: impl FnOnce(Ctx) -> F) -> Outcome<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Outcome<T>>,
    {
        self.run_step(name, name, true, work).await
    }

    /// Gives a rerun the value that `work` gave, and lands its effects with it. Unlike a step it shows nowhere.
    pub async fn remember<T, F>(&self, identity: &str, work: impl FnOnce(Ctx) -> F) -> Outcome<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Outcome<T>>,
    {
        let (path, key) = self.name_step(&format!("\u{1}{identity}"));
        let recorded = self.run.steps.lock().remove(&key);
        if let Some(Recorded::Done(value, _)) = recorded {
            return Ok(serde_json::from_value(value)?);
        }
        let scope = Arc::new(Scope { parent: Some(self.scope.clone()), path, ..Scope::default() });
        let inner = Ctx { run: self.run.clone(), scope };
        let value = serde_json::to_value(work(inner.clone()).await?)?;
        self.run.record_step(&key, None, &Recorded::Done(value.clone(), Vec::new()), &inner.take_effects()).await?;
        Ok(serde_json::from_value(value)?)
    }

    /// `name` is what people see, and `identity` is what a rerun knows the step by.
    pub(crate) async fn run_step<T, F>(
        &self,
        name: &str,
        identity: &str,
        repeatable: bool,
        work: impl FnOnce(Ctx) -> F,
    ) -> Outcome<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Outcome<T>>,
    {
        let (run, (path, key)) = (&self.run, self.name_step(identity));
        let recorded = run.steps.lock().remove(&key);
        match recorded {
            Some(Recorded::Done(value, written)) => {
                self.drop_overwritten(&written);
                return Ok(serde_json::from_value(value)?);
            }
            Some(Recorded::Failed(reason)) => return Err(reason.into()),
            Some(Recorded::Started(_)) if !repeatable => return Err(OutcomeUnknown { step: name.into() }.into()),
            Some(Recorded::Started(_)) | None => {}
        }

        let row = StepRow {
            name: name.into(),
            status: StepStatus::Running,
            detail: None,
            created_at: self.runtime().millis(),
        };
        run.record_step(&key, Some(&row), &Recorded::Started(row.clone()), &[]).await?;
        let step = Some((key.clone(), row.clone()));
        let scope = Arc::new(Scope { parent: Some(self.scope.clone()), path, step, ..Scope::default() });
        let inner = Ctx { run: run.clone(), scope };
        let finished: Outcome<Value> = async {
            let value = serde_json::to_value(work(inner.clone()).await?)?;
            check_nesting(&value)?;
            run.refuse_secret_in("The step's result", &value).await?;
            let effects = inner.take_effects();
            let written: Vec<String> = effects.iter().filter_map(state_key).cloned().collect();
            run.record_step(
                &key,
                Some(&inner.described(&row)),
                &Recorded::Done(value.clone(), written.clone()),
                &effects,
            )
            .await?;
            self.drop_overwritten(&written);
            Ok(value)
        }
        .await;
        if let Err(failure) = &finished {
            let reason = self.runtime().mask_failure(self.principal(), &failure.to_string()).await;
            run.record_step(&key, Some(&inner.described(&row)), &Recorded::Failed(reason), &[]).await?;
        }
        // Read back, so that a first run and a rerun see the same value.
        Ok(serde_json::from_value(finished?)?)
    }

    /// Takes the `steer` messages that the principal has sent since the wake began. They get no wake of their own.
    /// One that holds a command is left to run next.
    pub async fn take_steering(&self) -> Outcome<Vec<InboxMessage>> {
        let (_, key) = self.name_step("\u{1}steering");
        let (recorded, replaying) = {
            let mut steps = self.run.steps.lock();
            (steps.remove(&key), steps.values().any(|step| matches!(step, Recorded::Done(..))))
        };
        match recorded {
            Some(Recorded::Done(taken, _)) => Ok(serde_json::from_value(taken)?),
            // The finished steps that follow never saw what has come since.
            _ if replaying => Ok(Vec::new()),
            _ => Ok(persist(|| self.run.take_steering(&key)).await?),
        }
    }

    /// A step's path and key. A name that is used again is numbered.
    pub(super) fn name_step(&self, name: &str) -> (String, String) {
        let mut pending = self.scope.pending.lock();
        let uses = pending.step_names.entry(name.to_owned()).or_default();
        *uses += 1;
        let path = format!("{}/{name}#{uses}", self.scope.path);
        let key = format!("{}{:.16}", key_prefix(self.run.turn), crate::records::digest(&path));
        (path, key)
    }

    /// A step's state has landed, so an older value that still waits outside the step must not land over it.
    fn drop_overwritten(&self, written: &[String]) {
        for scope in self.scopes() {
            scope.pending.lock().effects.retain(|effect| state_key(effect).is_none_or(|key| !written.contains(key)));
        }
    }
}

fn state_key(effect: &Effect) -> Option<&String> {
    if let Effect::SetState(key, _) = effect { Some(key) } else { None }
}

impl Run {
    pub(super) async fn record_step(
        &self,
        key: &str,
        row: Option<&StepRow>,
        recorded: &Recorded,
        effects: &[Effect],
    ) -> Result<(), Error> {
        let (status, queue) = match recorded {
            Recorded::Started(_) => (StepStatus::Running, Queue::Leave),
            Recorded::Failed(_) => (StepStatus::Failed, Queue::Progress),
            Recorded::Done(..) => (StepStatus::Done, Queue::Progress),
        };
        let _gate = self.gate.lock().await;
        let has_outbox = persist(|| async {
            let mut plan = Plan::default();
            self.plan_effects(effects, &mut plan).await?;
            self.plan_observations(None, &mut plan).await?;
            if let Some(row) = row {
                plan.put(put(STEPS, key, &StepRow { status, ..row.clone() })?);
            }
            plan.put(put(STEP_RESULTS, key, recorded)?);
            let has_outbox = plan.has_outbox();
            self.commit_early(plan, queue).await.map(|()| has_outbox)
        })
        .await?;
        if has_outbox { self.holder.drain_outbox(Queue::Leave).await } else { Ok(()) }
    }

    /// Only a wake of its own would run its commands and load its skills.
    async fn has_command(&self, message: &InboxMessage) -> Result<bool, Error> {
        let input = message.input().unwrap_or_default();
        let names = input.nodes().iter().filter_map(|node| node.command_name());
        let queries: Vec<_> = names.map(|name| Query::Key(COMMANDS, name.to_owned())).collect();
        let found = self.runtime().store().read(self.entity().id, queries).await?.found;
        Ok(found.iter().any(|found| !found.rows.is_empty()))
    }

    async fn take_steering(&self, step_key: &str) -> Result<Vec<InboxMessage>, Error> {
        let _gate = self.gate.lock().await;
        let (mut plan, mut taken) = (Plan::default(), Vec::new());
        let own = self.inbox.as_ref().map(|(key, _)| key);
        for stored in self.runtime().find(self.entity().id, Query::QueueFront(STEERING_AT_ONCE)).await? {
            if stored.collection != INBOX || Some(&stored.key) == own {
                continue;
            }
            let row: InboxRow = decode(&stored)?;
            if row.mode == Mode::Steer && row.from == self.principal.id {
                let message = InboxMessage::new(&stored.key, &row);
                if self.has_command(&message).await? {
                    continue;
                }
                taken.push(message);
                let done = inbox_put(&stored.key, &InboxRow { status: InboxStatus::Processed, started: true, ..row })?;
                plan.writes.push(Write::Put(Put { move_to_end: true, ..done }));
                plan.checks.push(Check::Row(INBOX, stored.key, Some(stored.version)));
            }
        }
        if !taken.is_empty() {
            plan.put(put(STEP_RESULTS, step_key, &Recorded::Done(serde_json::to_value(&taken)?, Vec::new()))?);
            self.commit_early(plan, Queue::Leave).await?;
        }
        Ok(taken)
    }
}
