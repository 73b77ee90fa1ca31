//! A handler's own record of a conversation, such as a model's history, and the record of its calls to a model.
//!
//! Entries share one order with the inbox and the replies. So whatever comes after the last entry is exactly what the
//! transcript has not taken in yet: commands, timers' replies, and turns that were stopped or cut off.

use antiphon_protocol::model::{ModelCall, ModelCallList};
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::rows::{Event, InteractionRow};
use antiphon_store::{Query, Queue, Write};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Ctx;
use super::effects::{Effect, Plan};
use super::run::persist;
use crate::collections::{self, INBOX, INTERACTIONS, MESSAGES, MODEL_CALLS, ONLY, TRANSCRIPT, decode, put};
use crate::{Address, Channel, Error, Outcome, Runtime};

/// Rows to look through for unseen ones: few at first, and more if all of those are unseen.
const UNSEEN_PAGES: [usize; 2] = [4, 200];

const KEPT_CALLS: usize = 20;

/// See [`Ctx::transcript`].
pub struct Transcript<T> {
    /// Each entry with its key, oldest first.
    pub entries: Vec<(String, T)>,
    /// The inbox rows and replies that came after the last entry, oldest first. At most the last 200 of each.
    pub unseen: Vec<Event>,
}

impl Ctx {
    /// The transcript as it is stored. Its cost depends on the entries that are kept, not on the conversation's length.
    pub async fn transcript<T: DeserializeOwned>(&self) -> Outcome<Transcript<T>> {
        let (runtime, entity) = (self.runtime(), self.run.entity().id);
        let stored = runtime.find(entity, Query::All(TRANSCRIPT)).await?;
        let seen = stored.last().map(|row| row.order);
        let mut found = Vec::new();
        for limit in UNSEEN_PAGES {
            let pages = [INBOX, MESSAGES].map(|collection| Query::Page { collection, before: None, limit });
            found = runtime.store().read(entity, pages.into()).await?.found;
            if !found.iter().any(|page| page.more && page.rows.first().map(|row| row.order) > seen) {
                break;
            }
        }
        let mut rows: Vec<_> = found.into_iter().flat_map(|it| it.rows).filter(|row| Some(row.order) > seen).collect();
        rows.sort_by_key(|row| row.order);
        let changes: Vec<_> = rows.into_iter().map(collections::as_insert).collect();
        Ok(Transcript {
            entries: stored.iter().map(|row| Ok((row.key.clone(), decode(row)?))).collect::<Result<_, Error>>()?,
            unseen: serde_json::from_str(&collections::events_json(&changes))?,
        })
    }

    /// Adds an entry to the transcript, or replaces the one with this key where it stands. No client can read it.
    pub fn transcribe(&self, key: impl Into<String>, entry: &impl Serialize) {
        let written = put(TRANSCRIPT, key, entry).map(|row| Effect::Transcript(Write::Put(row)));
        self.push(written.unwrap_or_else(|error| Effect::Fault(error.to_string())));
    }

    /// Removes an entry from the transcript. The last one must stay, since it marks what has been seen.
    pub fn untranscribe(&self, key: impl Into<String>) {
        self.push(Effect::Transcript(Write::Delete(TRANSCRIPT, key.into())));
    }

    /// One of this entity's questions, as it is stored.
    pub async fn question(&self, key: &str) -> Outcome<Option<InteractionRow>> {
        Ok(self.runtime().row(self.run.entity().id, INTERACTIONS, key).await?.as_ref().map(decode).transpose()?)
    }

    /// Whether the conversation is the principal's own. In any other, nothing personal of theirs may be used.
    pub fn channel(&self) -> Channel {
        Channel::of(self.run.entity(), self.principal())
    }

    /// Keeps a call for [`Runtime::model_calls`], under the running step. It lands at once, even if the step fails.
    pub async fn record_model_call(&self, call: ModelCall) -> Outcome {
        let call = ModelCall { step: self.scope.step.as_ref().map(|(key, _)| key.clone()).unwrap_or_default(), ..call };
        let _gate = self.run.gate.lock().await;
        let recorded = persist(|| async {
            let count = self.runtime().row(self.run.entity().id, MODEL_CALLS, ONLY).await?;
            let count: usize = count.as_ref().map(decode).transpose()?.unwrap_or_default();
            let mut plan = Plan::default();
            plan.writes.extend(count.checked_sub(KEPT_CALLS).map(|old| Write::Delete(MODEL_CALLS, old.to_string())));
            plan.put(put(MODEL_CALLS, count.to_string(), &call)?);
            plan.put(put(MODEL_CALLS, ONLY, &(count + 1))?);
            self.run.commit_early(plan, Queue::Leave).await
        });
        Ok(recorded.await?)
    }
}

impl Runtime {
    /// A conversation's last 20 calls to a model. They hold the agent's instructions, so they are for admins.
    pub async fn model_calls(&self, who: &Principal, address: &Address) -> Result<ModelCallList, Error> {
        let entity = self.reach(who, address).await?.entity.id;
        if who.role < Role::Admin {
            return Err(Error::forbidden("Only the owner and admins can see what was sent to the model."));
        }
        let rows = self.find(entity, Query::All(MODEL_CALLS)).await?;
        Ok(ModelCallList { calls: rows.iter().filter(|row| row.key != ONLY).map(decode).collect::<Result<_, _>>()? })
    }
}
