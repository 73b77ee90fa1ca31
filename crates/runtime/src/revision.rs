//! Changing timers from outside a wake, as an agent's new version must for the conversations that it already has.

use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::ScheduleRow;
use antiphon_store::{Check, Commit, EntityId, Put, Row, Write};
use futures_util::future::try_join_all;

use crate::collections::{SCHEDULES, decode};
use crate::schedules::schedule_put;
use crate::{Address, Error, Runtime, Timer};

/// This many are changed together, so that they share a sync.
const BATCH: usize = 256;

/// What becomes of a timer.
#[derive(Clone, Debug)]
pub enum Revision {
    /// It stays as it is.
    Keep,
    /// It is removed. Its handler is not told.
    Remove,
    /// This one takes its place, and acts as the same person.
    Replace(Timer),
}

impl Runtime {
    /// Sets a timer in a conversation that `who` can reach, unless there is one with this key. Its wake acts as them.
    pub async fn add_timer(&self, who: &Principal, address: &Address, key: &str, timer: &Timer) -> Result<(), Error> {
        let known = self.reach(who, address).await?;
        let row = ScheduleRow { chat: crate::surfaces::chat_of(&address.id), ..self.timer_row(timer, who).await? };
        let put = Put { only_if_absent: true, ..schedule_put(key, &row)? };
        self.commit(Commit { writes: vec![Write::Put(put)], ..self.commit_to(known.entity.id) }).await
    }

    /// Passes each timer of this agent's conversations to `revise`. It reads every timer that there is.
    ///
    /// A timer that fires or is set again meanwhile is left alone, so its handler may still get an old payload.
    pub async fn revise_timers(&self, agent: &str, revise: impl Fn(&ScheduleRow) -> Revision) -> Result<(), Error> {
        let mut all = self.store().due(usize::MAX).await?;
        all.retain(|(entity, row)| entity.kind == agent && row.collection == SCHEDULES);
        for batch in all.chunks(BATCH) {
            try_join_all(batch.iter().map(|(entity, stored)| self.revise_timer(entity.id, stored, &revise))).await?;
        }
        Ok(())
    }

    async fn revise_timer(
        &self,
        entity: EntityId,
        stored: &Row,
        revise: &impl Fn(&ScheduleRow) -> Revision,
    ) -> Result<(), Error> {
        let row: ScheduleRow = decode(stored)?;
        let write = match (revise(&row), self.principal(&row.principal).await?) {
            (Revision::Keep, _) => return Ok(()),
            (Revision::Replace(timer), Some(person)) => {
                let revised = ScheduleRow { chat: row.chat, ..self.timer_row(&timer, &person).await? };
                Write::Put(schedule_put(&stored.key, &revised)?)
            }
            _ => Write::Delete(SCHEDULES, stored.key.clone()),
        };
        let checks = vec![Check::Row(SCHEDULES, stored.key.clone(), Some(stored.version))];
        match self.commit(Commit { checks, writes: vec![write], ..self.commit_to(entity) }).await {
            Err(error) if !error.raced() && !error.erased() => Err(error),
            _ => Ok(()),
        }
    }
}
