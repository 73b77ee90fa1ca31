//! What an adapter hands to the engine, and what it gets back.

use antiphon_protocol::widgets::Pick;
use antiphon_runtime::Bookmark;

use crate::layout::{Message, Modal};
use crate::{Account, Chat, Group};

/// Something that a person did. An adapter leaves out bots, and whatever in a room is not addressed to this one.
#[derive(Clone)]
pub struct Incoming {
    /// The same each time that the platform delivers this event, and different for every other.
    pub id: String,
    /// Where it happened.
    pub chat: Chat,
    /// What the room is called, if that is known.
    pub title: Option<String>,
    /// Who did it.
    pub sender: Account,
    /// What the sender belongs to there, the widest first: a server and its roles, or the group itself.
    pub groups: Vec<Group>,
    /// What they did.
    pub content: Content,
    /// Its place in the chat's history, for a platform that has to be asked for what the bot missed.
    pub bookmark: Option<Bookmark>,
}

/// What a person did.
#[derive(Clone)]
pub enum Content {
    /// They sent a message.
    Message {
        /// The platform's id for it, by which it is deleted if it holds a key.
        id: String,
        /// Markdown, without the mention of the bot and with commands under their real names.
        text: String,
        /// Its photos and documents.
        files: Vec<RemoteFile>,
        /// The id of the bot's message that it replies to.
        reply_to: Option<String>,
    },
    /// They changed a message that they had sent.
    Edited {
        /// The platform's id for that message.
        id: String,
        /// What it now says.
        text: String,
    },
    /// They sent something that cannot be read, such as a "sticker" or a "voice message".
    Unsupported(&'static str),
    /// They ran a command through the platform's own interface.
    Command {
        /// Its real name.
        name: String,
        /// Each option that was given, by its argument's name, as text.
        options: Vec<(String, String)>,
        /// Text that is read as if it followed the name, for a platform's catch-all command.
        text: String,
        /// The files among its options.
        files: Vec<RemoteFile>,
    },
    /// They are typing an option. With no `argument`, they are typing the name of a command.
    Completing {
        /// The command's real name.
        command: String,
        /// The argument's name.
        argument: Option<String>,
        /// What they have typed.
        prefix: String,
    },
    /// They pressed a button or picked an option.
    Tap {
        /// Its data.
        data: String,
    },
    /// They submitted a modal.
    Submit {
        /// The modal's data.
        data: String,
        /// Each field's id and value.
        values: Vec<(String, Entered)>,
    },
}

impl Content {
    /// What an edit is that leaves its message as this.
    pub fn edited(self) -> Option<Self> {
        if let Self::Message { id, text, .. } = self { Some(Self::Edited { id, text }) } else { None }
    }
}

/// The value of one field of a modal.
#[derive(Clone)]
pub enum Entered {
    /// What was typed.
    Text(String),
    /// The places of the picked options.
    Picks(Vec<usize>),
    /// Whether the box is ticked.
    Flag(bool),
    /// What was uploaded.
    Files(Vec<RemoteFile>),
}

/// A file that is still on the platform.
#[derive(Clone, Debug)]
pub struct RemoteFile {
    /// What the adapter fetches it by.
    pub reference: String,
    /// Its name.
    pub name: String,
    /// Its media type, as the platform claims it.
    pub mime_type: Option<String>,
    /// Its length in bytes, if the platform says.
    pub size: Option<u64>,
}

/// What to show the sender alone, as the answer to their command, tap or submission. By then its effects are on disk.
///
/// The engine never waits for a handler or a model before it gives one. A message of any kind, or an edit,
/// always gets `Done`, since whatever is said to it goes to its chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    /// It was taken. Whatever follows comes as messages and edits.
    Done,
    /// Plain text of at most 200 UTF-16 units.
    Notice(String),
    /// A message with controls, such as the button between two pages of a form. Only platforms with modals get one.
    ///
    /// If the tap was on such a message, this replaces it.
    Message(Message),
    /// A page of a form. Only a tap for which `Engine::opens_modal` holds gets one, so any other may be deferred.
    Modal(Modal),
    /// Values for the option being typed.
    Completions(Vec<Pick>),
}
