//! The record of a conversation's latest calls to a model.

use antiphon_protocol::model::{ModelCall, ModelCallList};
use antiphon_protocol::people::{Principal, Role};
use antiphon_store::{Query, Queue, Write};

use super::Ctx;
use super::effects::Plan;
use super::run::persist;
use crate::collections::{MODEL_CALLS, ONLY, decode, put};
use crate::{Address, Error, Outcome, Runtime};

const KEPT_CALLS: usize = 20;

impl Ctx {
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
