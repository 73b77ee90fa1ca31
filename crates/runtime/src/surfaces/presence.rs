//! Where a person can be reached: their private chats, and the one that they last used.

use std::sync::Arc;

use antiphon_protocol::chat::Chat;
use antiphon_store::{PutRecord, Write};

use super::{Bridge, Changes, IDENTITIES};
use crate::records::Space;
use crate::{Error, Runtime};

/// By person, and tagged so: the private chat that they last used.
pub(crate) const LATEST: Space<Chat> = Space::new("surface_latest");

impl Bridge {
    /// A person's private chat on this platform.
    pub async fn private_chat(&self, person: &str) -> Result<Option<Chat>, Error> {
        let latest = self.runtime.latest_chat(person).await?;
        let all = latest.into_iter().chain(self.runtime.private_chats(person).await?);
        Ok({ all }.find(|chat| chat.platform == *self.platform))
    }

    /// Notes that this private chat is where its person now is.
    pub async fn note_presence(&self, person: &str, chat: &Chat, changes: &mut Changes) -> Result<(), Error> {
        let chat = &Chat { topic: None, ..chat.clone() };
        if self.runtime.last_used(person).await?.as_deref() != Some(chat) {
            changes.writes.push(Write::PutRecord(PutRecord { tag: Some(person.into()), ..LATEST.put(person, chat)? }));
        }
        Ok(())
    }
}

impl Runtime {
    async fn last_used(&self, person: &str) -> Result<Option<Arc<Chat>>, Error> {
        let read = async { Ok(LATEST.get(self.store(), person).await?.map(|stored| stored.value)) };
        self.0.surfaces.latest.get(&person.to_owned(), read).await
    }

    /// A person's private chats with the bots that work.
    pub(super) async fn private_chats(&self, person: &str) -> Result<Vec<Chat>, Error> {
        let theirs = IDENTITIES.tagged(self.store(), person).await?.into_iter();
        let chats =
            theirs.filter_map(|it| it.key.split_once(':').map(|(platform, account)| Chat::private(platform, account)));
        Ok(chats.filter(|chat| self.settings(&chat.platform).is_working()).collect())
    }

    /// The one of them that they last used.
    pub(super) async fn latest_chat(&self, person: &str) -> Result<Option<Chat>, Error> {
        let mut chats = self.private_chats(person).await?;
        if chats.len() > 1 {
            let last = self.last_used(person).await?;
            chats.sort_by_key(|chat| last.as_deref() == Some(chat));
        }
        Ok(chats.pop())
    }
}
