//! How far each chat has been read, for a platform that has to be asked for what a bot missed.

use antiphon_protocol::Millis;
use antiphon_protocol::chat::Chat;
use antiphon_store::{PutRecord, Write};
use serde::{Deserialize, Serialize};

use super::{Bridge, Changes};
use crate::Error;
use crate::records::Space;

/// By chat, and tagged with the platform.
const BOOKMARKS: Space<Bookmark> = Space::new("surface_bookmarks");

/// A chat that is silent for this long is no longer asked about.
const BOOKMARK_LIFE: Millis = 365 * crate::credentials::DAY;

/// A place in a chat's history.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bookmark {
    /// The platform's id for that history.
    pub channel: String,
    /// The group or server that it is in.
    pub group: Option<String>,
    /// Later events have higher ones.
    pub position: u64,
}

impl Bridge {
    /// The last event that was taken from each chat.
    pub async fn bookmarks(&self) -> Result<Vec<Bookmark>, Error> {
        Ok(BOOKMARKS.tagged(self.runtime.store(), &self.platform).await?.into_iter().map(|it| it.value).collect())
    }
}

impl Changes {
    /// Moves a chat's bookmark forward, and says whether it does. A chat that has none gets one only with `or_start`.
    pub async fn advance(&mut self, chat: &Chat, to: &Bookmark, or_start: bool) -> Result<bool, Error> {
        let (Bridge { runtime, platform }, key) = (&self.bridge, chat.to_string());
        let moves = BOOKMARKS.get(runtime.store(), &key).await?.map_or(or_start, |it| it.value.position < to.position);
        if moves {
            let (tag, expires) = (Some(platform.to_string()), Some(runtime.millis() + BOOKMARK_LIFE));
            self.writes.push(Write::PutRecord(PutRecord { tag, expires, ..BOOKMARKS.put(key, to)? }));
        }
        Ok(moves)
    }
}
