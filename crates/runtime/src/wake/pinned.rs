//! Context that stays with a conversation, such as a loaded skill. Its text is private, and its manifest row public.

use antiphon_protocol::model::{ContextEntry, clip};
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::ManifestRow;
use antiphon_store::{Commit, Put, Query, Write};

use super::Ctx;
use super::effects::Effect;
use crate::collections::{MANIFESTS, PINNED, decode, put};
use crate::{Address, Error, Outcome, Runtime};

/// A manifest row shows this much of an entry's text.
const SHOWN_CHARS: usize = 20_000;

/// No child's id starts like this.
fn manifest_key(id: &str) -> String {
    format!("context:{id}")
}

fn removal(id: &str) -> [Write; 2] {
    [Write::Delete(PINNED, id.to_owned()), Write::Delete(MANIFESTS, manifest_key(id))]
}

impl Ctx {
    /// Keeps text in the prompt of every later model call, in place of any entry with its id.
    ///
    /// It is listed in `manifests`. Guests and groups see the entry there without its text.
    pub fn pin_context(&self, entry: &ContextEntry) {
        let text = if self.shows_details() { clip(&entry.text, SHOWN_CHARS) } else { String::new() };
        let shown = ManifestRow::Context(ContextEntry { text, ..entry.clone() });
        for row in [put(PINNED, &entry.id, entry), put(MANIFESTS, manifest_key(&entry.id), &shown)] {
            let written = row.map(|row| Effect::Transcript(Write::Put(Put { move_to_end: true, ..row })));
            self.push(written.unwrap_or_else(|error| Effect::Fault(error.to_string())));
        }
    }

    /// Undoes [`pin_context`](Self::pin_context).
    pub fn unpin_context(&self, id: &str) {
        removal(id).into_iter().for_each(|write| self.push(Effect::Transcript(write)));
    }

    /// The pinned entries that have landed, oldest first. Pin inside a step for this wake's model calls to have it.
    pub async fn pinned_context(&self) -> Outcome<Vec<ContextEntry>> {
        let rows = self.runtime().find(self.entity_id(), Query::All(PINNED)).await?;
        Ok(rows.iter().map(decode).collect::<Result<_, _>>()?)
    }
}

impl Runtime {
    /// Takes a removable entry out of a conversation's context.
    pub async fn unpin_context(&self, who: &Principal, address: &Address, id: &str) -> Result<(), Error> {
        let entity = self.reach(who, address).await?.entity.id;
        let row = self.row(entity, PINNED, id).await?.ok_or_else(|| Error::not_found("such context entry"))?;
        if !decode::<ContextEntry>(&row)?.removable {
            return Err(Error::forbidden("Only the agent can remove this from its context."));
        }
        self.commit(Commit { writes: removal(id).into(), ..self.commit_to(entity) }).await
    }
}
