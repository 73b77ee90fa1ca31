//! What a wake wrote before it ended: half-streamed replies and records of steps.

use std::collections::HashMap;

use antiphon_protocol::rows::{MessageDelta, MessageRow, MessageStatus, StepRow, StepStatus};
use antiphon_protocol::widgets::{Segment, apply_pieces};
use antiphon_store::{Query, Row, Write};

use super::effects::Plan;
use super::run::Holder;
use super::steps::{Recorded, key_prefix};
use crate::Error;
use crate::collections::{DELTAS, MESSAGES, OUTBOX, STEP_RESULTS, STEPS, decode, put};

#[derive(Default)]
pub(super) struct Leftovers {
    /// Replies that are still streaming, oldest first, each with the content that its deltas give.
    pub(super) replies: Vec<(String, MessageRow)>,
    pub(super) steps: HashMap<String, Recorded>,
    /// Whether a step was cut off before it had delivered its outbox rows.
    pub(super) undelivered: bool,
    deltas: Vec<Row>,
}

impl Leftovers {
    /// Reads them from the store, since memory does not survive a crash and may not know what a stop let through.
    pub(super) async fn read(holder: &Holder, turn: u64) -> Result<Self, Error> {
        let (runtime, entity) = (&holder.runtime, holder.lease.entity.id);
        let snapshot = runtime.store().read(entity, [DELTAS, STEP_RESULTS, OUTBOX].map(Query::All).into()).await?;
        let mut found = snapshot.found.into_iter();
        let [deltas, steps, outbox] = std::array::from_fn(|_| found.next().unwrap_or_default().rows);
        let mut leftovers = Self { deltas, undelivered: !outbox.is_empty(), ..Self::default() };
        for stored in &leftovers.deltas {
            let delta: MessageDelta = decode(stored)?;
            if delta.position == 0
                && let Some(reply) = runtime.row(entity, MESSAGES, &delta.message).await?
            {
                leftovers.replies.push((delta.message.clone(), decode(&reply)?));
            }
            if let Some((_, reply)) = leftovers.replies.iter_mut().rfind(|(key, _)| *key == delta.message) {
                apply_pieces(&mut reply.segments, delta.pieces);
            }
        }
        // A question in an unfinished reply was never stored, so its widget would be a dead control.
        for segment in leftovers.replies.iter_mut().flat_map(|(_, reply)| &mut reply.segments) {
            if segment.key_slot().is_some() {
                *segment = Segment::note(segment.plain_text());
            }
        }
        for stored in steps {
            if stored.key.starts_with(&key_prefix(turn)) {
                leftovers.steps.insert(stored.key.clone(), decode(&stored)?);
            }
        }
        Ok(leftovers)
    }

    /// Marks the replies that the plan does not complete as interrupted, and unfinished steps as unknown.
    pub(super) fn settle(&self, plan: &mut Plan) -> Result<(), Error> {
        for (key, reply) in &self.replies {
            if !plan.completed_streams.contains(key) {
                plan.put(put(MESSAGES, key, &MessageRow { status: MessageStatus::Interrupted, ..reply.clone() })?);
            }
        }
        plan.writes.extend(self.deltas.iter().map(|delta| Write::Forget(DELTAS, delta.key.clone())));
        for (key, step) in &self.steps {
            if let Recorded::Started(row) = step {
                plan.put(put(STEPS, key, &StepRow { status: StepStatus::Unknown, ..row.clone() })?);
            }
        }
        Ok(())
    }

    /// Removes the records of steps, apart from finished ones if a retry may want them.
    pub(super) fn forget_steps(&self, keep_finished: bool, plan: &mut Plan) {
        let unwanted = self.steps.iter().filter(|(_, step)| !(keep_finished && matches!(step, Recorded::Done(..))));
        plan.writes.extend(unwanted.map(|(key, _)| Write::Delete(STEP_RESULTS, key.clone())));
    }
}
