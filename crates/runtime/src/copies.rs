//! A question that is also shown in other conversations.
//!
//! Only the original can be closed, so one answer wins wherever it is given. A copy has the same key, sends its answers
//! to the original, and follows it: at once, and again from the original's own wake in case a crash came between.

use antiphon_protocol::rows::{InteractionRow, InteractionStatus, MessageRow, MessageStatus};
use antiphon_store::{Check, Commit, Entity, EntityId, Query, Write};

use crate::collections::{INTERACTIONS, MESSAGES, decode, put};
use crate::error::retry_races;
use crate::interactions::OpenQuestion;
use crate::{Address, Error, Runtime};

impl OpenQuestion {
    /// Its entity and key, if it has copies.
    pub(crate) fn copied(&self) -> Option<(EntityId, String)> {
        (!self.row.shown_in.is_empty()).then(|| (self.entity, self.key.clone()))
    }
}

impl Runtime {
    /// Commits the closing of a question, and has its copies follow without waiting for its wake.
    pub(crate) async fn commit_closing(&self, commit: Commit, copied: Option<(EntityId, String)>) -> Result<(), Error> {
        self.commit(commit).await?;
        if let Some((entity, key)) = copied
            && let Err(error) = self.update_copies(entity, &key).await
        {
            tracing::warn!(%error, "the copies of a question stay open until its wake");
        }
        Ok(())
    }

    /// Posts the question in `target`, unless it is there already.
    pub(crate) async fn show_copy(&self, source: &Entity, key: &str, target: &Entity) -> Result<(), Error> {
        let (chat, target) = (crate::surfaces::chat_of(&target.name), target.id);
        let Some(original) = self.row(source.id, INTERACTIONS, key).await? else { return Ok(()) };
        if self.row(target, INTERACTIONS, key).await?.is_some() {
            return Ok(());
        }
        let copy = InteractionRow { origin: Some(source.address()), shown_in: Vec::new(), chat, ..decode(&original)? };
        let segments = copy.lead().into_iter().chain([copy.block.clone()]).collect();
        let status = MessageStatus::Completed;
        let message = MessageRow { reply_to: None, status, segments, error: None, created_at: self.millis() };
        let shown = format!("shown-{key}");
        let mut writes = vec![Write::Put(put(INTERACTIONS, key, &copy)?), Write::Put(put(MESSAGES, &shown, &message)?)];
        writes.extend(copy.chat.as_ref().map(|chat| self.post_reply(chat, target, &shown)).transpose()?);
        let checks = vec![Check::Row(INTERACTIONS, key.into(), None)];
        self.commit(Commit { checks, writes, ..self.commit_to(target) }).await
    }

    /// Gives the question's copies its status and its answer.
    pub(crate) async fn update_copies(&self, source: EntityId, key: &str) -> Result<(), Error> {
        let Some(stored) = self.row(source, INTERACTIONS, key).await? else { return Ok(()) };
        self.close_copies(key, &decode(&stored)?).await
    }

    /// Cancels the copies of an entity's open questions, before it is erased.
    pub(crate) async fn cancel_copies(&self, source: EntityId) -> Result<(), Error> {
        for stored in self.find(source, Query::All(INTERACTIONS)).await? {
            let row: InteractionRow = decode(&stored)?;
            if row.status == InteractionStatus::Open {
                self.close_copies(&stored.key, &InteractionRow { status: InteractionStatus::Cancelled, ..row }).await?;
            }
        }
        Ok(())
    }

    async fn close_copies(&self, key: &str, original: &InteractionRow) -> Result<(), Error> {
        for address in &original.shown_in {
            match retry_races!(self.close_copy(&address.parse()?, key, original).await) {
                Err(error) if !error.erased() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn close_copy(&self, address: &Address, key: &str, original: &InteractionRow) -> Result<(), Error> {
        let Some(target) = self.locate(address).await?.map(|known| known.entity.id) else { return Ok(()) };
        let Some(stored) = self.row(target, INTERACTIONS, key).await? else { return Ok(()) };
        let copy: InteractionRow = decode(&stored)?;
        if copy.status != InteractionStatus::Open || original.status == InteractionStatus::Open {
            return Ok(());
        }
        let closed = InteractionRow { status: original.status, answer: original.answer.clone(), ..copy };
        let checks = vec![Check::Row(INTERACTIONS, key.into(), Some(stored.version))];
        let writes = vec![Write::Put(put(INTERACTIONS, key, &closed)?)];
        self.commit(Commit { checks, writes, ..self.commit_to(target) }).await
    }
}
