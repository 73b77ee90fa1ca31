//! A handler's own record of a conversation, such as a model's history.
//!
//! Entries share one order with the inbox and the replies. So whatever comes after the last entry is exactly what the
//! transcript has not taken in yet: commands, timers' replies, and turns that were stopped or cut off.

use antiphon_protocol::rows::{Event, InteractionRow, InteractionStatus};
use antiphon_store::{Query, Write};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Ctx;
use super::effects::Effect;
use crate::collections::{self, INBOX, INTERACTIONS, MESSAGES, TRANSCRIPT, decode, put};
use crate::{Channel, Error, Outcome};

/// Rows to look through for unseen ones: few at first, and more if all of those are unseen.
const UNSEEN_PAGES: [usize; 2] = [4, 200];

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

    /// The keys of the open ones among this entity's last 200 questions, newest first.
    pub async fn open_questions(&self) -> Outcome<Vec<String>> {
        let newest = Query::Page { collection: INTERACTIONS, before: None, limit: 200 };
        let mut keys = Vec::new();
        for row in self.runtime().find(self.run.entity().id, newest).await?.into_iter().rev() {
            keys.extend((decode::<InteractionRow>(&row)?.status == InteractionStatus::Open).then_some(row.key));
        }
        Ok(keys)
    }

    /// Whether the conversation is the principal's own. In any other, nothing personal of theirs may be used.
    pub fn channel(&self) -> Channel {
        Channel::of(self.run.entity(), self.principal())
    }
}
