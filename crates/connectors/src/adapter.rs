//! What the engine needs from a platform.

use std::time::Duration;

use antiphon_protocol::command::SlashCommand;
use antiphon_runtime::File;
use async_trait::async_trait;

use crate::layout::{Capacity, Message};
use crate::{Chat, RemoteFile};

/// One platform's calls. Each makes one attempt: the engine paces, orders and repeats them.
///
/// A plugin's service makes an adapter and an [`Engine`](crate::Engine) around it. It runs `run`, which delivers, beside its
/// own loop, which hands each event to `receive`.
#[async_trait]
pub trait Adapter: Send + Sync + 'static {
    /// What the platform allows.
    fn limits(&self) -> Limits;

    /// Sends a message and gives its id. Its text must ping nobody.
    ///
    /// `nonce` has at most 25 characters, and is the same when a send is repeated, even after a restart.
    async fn send(&self, chat: &Chat, message: &Message, nonce: &str) -> Result<String, Fault>;

    /// Sends a file as a message of its own. `nonce` is as for [`send`](Self::send).
    async fn send_file(&self, chat: &Chat, file: &File, nonce: &str) -> Result<(), Fault>;

    /// Replaces the text and the controls of one of the bot's messages. An edit that changes nothing succeeds.
    async fn edit(&self, chat: &Chat, id: &str, message: &Message) -> Result<(), Fault>;

    /// Deletes a message, whoever sent it.
    async fn delete(&self, chat: &Chat, id: &str) -> Result<(), Fault>;

    /// Shows for a few seconds that the bot is typing.
    async fn typing(&self, chat: &Chat) -> Result<(), Fault>;

    /// Fetches a file, and refuses it once it passes `max_bytes`.
    async fn download(&self, file: &RemoteFile, max_bytes: usize) -> Result<Vec<u8>, Fault>;

    /// Sets the command menu of one chat, or with `None` that of all the others. The most useful commands come first.
    ///
    /// The menu of all chats has every command that a member may run. A platform with no menus for single chats
    /// ignores those calls.
    async fn publish_commands(&self, chat: Option<&Chat>, commands: &[SlashCommand]) -> Result<(), Fault>;

    /// A link that opens the bot's private chat. Where the platform can, `{code}` in it is sent as `/start CODE`.
    fn private_link(&self) -> Option<String>;
}

/// What a platform allows.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// What one message can hold.
    pub capacity: Capacity,
    /// The largest file that a bot may send.
    pub file_bytes: u64,
    /// Sends and edits in one private chat. All of the rates apply.
    pub private: &'static [Rate],
    /// Sends and edits in one room.
    pub room: &'static [Rate],
    /// Sends and edits in all chats together.
    pub overall: Rate,
}

/// At most `count` calls in any stretch of `per`.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// How many.
    pub count: usize,
    /// In how long.
    pub per: Duration,
}

/// Why a call failed. Its text is logged and may be shown, so it never holds the bot's token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// Nothing goes to this chat, or with `overall` to any, until the time has passed.
    #[error("the platform asked for a pause of {wait:?}")]
    Throttled {
        /// How long.
        wait: Duration,
        /// Whether it holds for every chat.
        overall: bool,
    },
    /// The platform is down or out of reach. The call is repeated until it works.
    #[error("{0}")]
    Unavailable(String),
    /// The bot may not write to this chat. What is meant for it waits until someone there speaks.
    #[error("{0}")]
    Blocked(String),
    /// The message to edit or delete is no longer there.
    #[error("the message is gone")]
    Gone,
    /// The platform will never take this. A message is tried once more as plain text.
    #[error("{0}")]
    Refused(String),
    /// The token no longer works. The text says how to fix that, and is shown on the plugin's card.
    #[error("{0}")]
    Unauthorized(String),
}
