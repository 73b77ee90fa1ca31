//! Work whose stored rows cannot be read. It is set aside with an error, so that the entity's queue goes on.

use antiphon_protocol::rows::{InboxRow, InboxStatus, MessageRow, MessageStatus};
use antiphon_store::{Query, Queue, Row, Write};

use super::effects::Plan;
use super::leftovers::Leftovers;
use super::run::{Holder, persist};
use super::steps::key_prefix;
use crate::collections::{ACTIVITY, DELTAS, INBOX, MESSAGES, ONLY, STEP_RESULTS, decode, put};
use crate::inbox::inbox_put;
use crate::{Error, ErrorKind};

/// The type of the inbox row that takes the place of one that cannot be read.
const UNREADABLE: &str = "unreadable";

impl Holder {
    /// Ends the lease's work without running it. There is no Retry, which would only read the same rows.
    pub(super) async fn set_aside(&self, cause: &Error) -> Result<(), Error> {
        tracing::error!(entity = self.lease.entity.address(), error = %cause, "a wake was set aside");
        persist(|| async { self.commit(self.plan_setting_aside(cause).await?, Queue::Finish).await }).await?;
        self.drain_outbox(Queue::Next).await
    }

    async fn plan_setting_aside(&self, cause: &Error) -> Result<Plan, Error> {
        let (runtime, entity, work) = (&self.runtime, self.lease.entity.id, self.lease.work.as_ref());
        let mut plan = Plan::of(vec![Write::Delete(ACTIVITY, ONLY.into())]);
        plan.writes.extend(work.map(|work| self.unqueued(work)).transpose()?);
        match Leftovers::read(self, self.lease.turn).await {
            Ok(leftovers) => leftovers.settle(&mut plan)?,
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            // Every later wake would stumble on them too.
            Err(_) => {
                let deltas = runtime.find(entity, Query::All(DELTAS)).await?;
                plan.writes.extend(deltas.into_iter().map(|delta| Write::Forget(DELTAS, delta.key)));
            }
        }
        let (steps, prefix) = (runtime.find(entity, Query::All(STEP_RESULTS)).await?, key_prefix(self.lease.turn));
        let own_steps = steps.into_iter().filter(|step| step.key.starts_with(&prefix));
        plan.writes.extend(own_steps.map(|step| Write::Delete(STEP_RESULTS, step.key)));
        let failure = MessageRow {
            reply_to: work.filter(|work| work.collection == INBOX).map(|work| work.key.clone()),
            status: MessageStatus::Failed,
            segments: Vec::new(),
            // The cause may quote what is stored, so it goes only to the log.
            error: Some(format!("Antiphon could not run this ({}). The server's log has the details.", cause.code())),
            created_at: runtime.millis(),
        };
        plan.put(put(MESSAGES, runtime.new_key(), &failure)?);
        Ok(plan)
    }

    /// Takes the row out of the queue. A message that cannot be read is kept as text, since someone sent it.
    fn unqueued(&self, work: &Row) -> Result<Write, Error> {
        if work.collection != INBOX {
            return Ok(Write::Delete(work.collection, work.key.clone()));
        }
        let as_text = |_| self.runtime.inbox_row(UNREADABLE, (*work.body).into(), &self.lease.entity.owner);
        let row = InboxRow { status: InboxStatus::Failed, started: true, ..decode(work).unwrap_or_else(as_text) };
        Ok(Write::Put(inbox_put(&work.key, &row)?))
    }
}
