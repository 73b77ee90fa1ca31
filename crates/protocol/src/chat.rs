//! Places on chat platforms.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Problem;

/// A private chat, a group, a channel, a topic or a thread. Ids hold only ASCII letters, digits and `-`.
///
/// It is written `telegram:@42`, `telegram:@42_7`, `telegram:-100123` or `telegram:-100123_7`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Chat {
    /// The id of its platform's plugin.
    pub platform: String,
    /// Whether it is a room. Otherwise it is one account's private chat with the bot.
    pub room: bool,
    /// The room's id, or the account's. The chats of one id share a rate limit.
    pub id: String,
    /// A topic within it.
    pub topic: Option<String>,
}

impl Chat {
    /// An account's private chat with the bot.
    pub fn private(platform: impl Into<String>, account: impl Into<String>) -> Self {
        Self { platform: platform.into(), room: false, id: account.into(), topic: None }
    }

    /// A room.
    pub fn room(platform: impl Into<String>, id: impl Into<String>, topic: Option<String>) -> Self {
        Self { platform: platform.into(), room: true, id: id.into(), topic }
    }
}

impl fmt::Display for Chat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}{}", self.platform, if self.room { "" } else { "@" }, self.id)?;
        self.topic.iter().try_for_each(|topic| write!(f, "_{topic}"))
    }
}

impl FromStr for Chat {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let (platform, place) = text.split_once(':').ok_or_else(|| Problem::new("", "A chat is platform:place."))?;
        let (place, topic) = place.split_once('_').map_or((place, None), |(id, topic)| (id, Some(topic.to_owned())));
        Ok(match place.strip_prefix('@') {
            Some(account) => Self { topic, ..Self::private(platform, account) },
            None => Self::room(platform, place, topic),
        })
    }
}

impl TryFrom<String> for Chat {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}

impl From<Chat> for String {
    fn from(chat: Chat) -> Self {
        chat.to_string()
    }
}
