//! What agents remember about a person across conversations. Only that person can list or change it.

use antiphon_protocol::model::{MAX_MEMORIES, MAX_MEMORY_CHARS, Memory, MemoryList};
use antiphon_protocol::people::Principal;
use antiphon_store::{PutRecord, Write};
use serde::{Deserialize, Serialize};

use crate::error::retry_races;
use crate::records::Space;
use crate::{Error, Runtime};

/// One record for each person, keyed and tagged with their id, so that a prompt needs one read.
pub(crate) const MEMORIES: Space<Remembered> = Space::new("memories");

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Remembered {
    last_id: u32,
    memories: Vec<Memory>,
}

impl Remembered {
    fn place(&self, id: u32) -> Result<usize, Error> {
        self.memories.iter().position(|memory| memory.id == id).ok_or_else(|| Error::not_found("such memory"))
    }
}

impl Runtime {
    /// The caller's memories.
    pub async fn memories(&self, who: &Principal) -> Result<MemoryList, Error> {
        let stored = MEMORIES.get(self.store(), &who.id).await?;
        Ok(MemoryList { memories: stored.map(|it| it.value.memories).unwrap_or_default() })
    }

    /// Adds a memory, or with `id` rewrites one. Adding one that is there already changes nothing.
    pub async fn save_memory(&self, who: &Principal, id: Option<u32>, text: &str) -> Result<Memory, Error> {
        let text = self.mask(who, text).await?.split_whitespace().collect::<Vec<_>>().join(" ");
        if !(1..=MAX_MEMORY_CHARS).contains(&text.chars().count()) {
            return Err(Error::invalid_at("/text", format!("A memory has 1 to {MAX_MEMORY_CHARS} characters.")));
        }
        let save = |all: &mut Remembered| {
            let memory = Memory { id: id.unwrap_or(all.last_id + 1), text: text.clone(), updated_at: self.millis() };
            if let Some(id) = id {
                let place = all.place(id)?;
                all.memories[place] = memory.clone();
            } else if let Some(known) = all.memories.iter().find(|known| known.text == text) {
                return Ok(known.clone());
            } else if all.memories.len() >= MAX_MEMORIES {
                return Err(Error::invalid_at("", format!("There are {MAX_MEMORIES} memories already. Remove some.")));
            } else {
                all.last_id = memory.id;
                all.memories.push(memory.clone());
            }
            Ok(memory)
        };
        retry_races!(self.change_memories(who, &save).await)
    }

    /// Removes one of the caller's memories, and gives it.
    pub async fn forget_memory(&self, who: &Principal, id: u32) -> Result<Memory, Error> {
        retry_races!(self.change_memories(who, |all| Ok(all.memories.remove(all.place(id)?))).await)
    }

    async fn change_memories(
        &self,
        who: &Principal,
        change: impl Fn(&mut Remembered) -> Result<Memory, Error>,
    ) -> Result<Memory, Error> {
        let stored = MEMORIES.get(self.store(), &who.id).await?;
        let check = MEMORIES.check(&who.id, stored.as_ref().map(|stored| stored.version));
        let mut all = stored.map(|stored| stored.value).unwrap_or_default();
        let memory = change(&mut all)?;
        let record = PutRecord { tag: Some(who.id.clone()), ..MEMORIES.put(&who.id, &all)? };
        self.commit_records(vec![check], vec![Write::PutRecord(record)]).await.map(|()| memory)
    }
}
