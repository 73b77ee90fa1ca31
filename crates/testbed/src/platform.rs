//! What the surface suite needs from a strict server for a chat platform: people who act, and a view of what they see.
//!
//! Accounts and rooms are small numbers. The account `n` is called `Person n` and the room `n` is called `Room n`.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::FastClock;

/// Where something is said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// This account's private chat with the bot.
    Private(u32),
    /// A group, or a server's channel. Each room is a group or a server of its own.
    Room(u32),
    /// A topic or a thread of a room.
    Thread(u32, u32),
}

/// One of the bot's messages, as it stands now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    /// The platform's id for it.
    pub id: String,
    /// Where it is.
    pub place: Place,
    /// The words that a person sees, without any markup.
    pub text: String,
    /// The content of each of its blocks of code.
    pub code: Vec<String>,
    /// Its buttons, and the options of its selects.
    pub controls: Vec<Control>,
    /// The name and the content of its file.
    pub file: Option<(String, Vec<u8>)>,
    /// How often it has been edited.
    pub edits: usize,
}

/// A button or an option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Control {
    /// What it says.
    pub label: String,
    /// What a tap on it sends back, or the address that it opens.
    pub data: String,
}

impl Seen {
    /// What its controls say.
    pub fn labels(&self) -> Vec<&str> {
        self.controls.iter().map(|control| control.label.as_str()).collect()
    }

    /// The control that says this.
    #[track_caller]
    pub fn control(&self, label: &str) -> &Control {
        let found = self.controls.iter().find(|control| control.label == label);
        found.unwrap_or_else(|| panic!("there is no {label:?} on {self:?}"))
    }
}

/// What a person gives for one field of a form.
#[derive(Clone, Copy, Debug)]
pub enum Fill<'a> {
    /// Types this.
    Type(&'a str),
    /// Picks the options with these labels.
    Pick(&'a [&'a str]),
    /// Ticks the box, or does not.
    Tick(bool),
    /// Uploads a file with this name and content.
    Upload(&'a str, &'a [u8]),
    /// Leaves it empty.
    Skip,
}

/// What goes wrong with the bot's next send or edit in a place.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    /// It gets a 429. Any request for that place before the wait is over, by the [`FastClock`], is a violation.
    Throttle(Duration),
    /// It gets a 502.
    ServerError,
    /// Its connection is closed before it takes effect.
    Hangup,
    /// It takes effect, and then its connection is closed.
    LostReply,
    /// It is refused as badly formatted.
    BadMarkup,
}

/// A strict server for one platform. It enforces the real limits, and notes each breach as a violation.
#[async_trait]
pub trait Platform: Send + Sync + Sized + 'static {
    /// The id of its plugin.
    const ID: &str;
    /// Whether the platform drops a repeated send, so that a [`Mishap::LostReply`] shows nothing twice.
    const DEDUPLICATES: bool;

    /// Starts on loopback. Rate limits follow `clock`; deadlines for acknowledgements follow real time.
    async fn start(clock: FastClock) -> Self;

    /// The plugin's `config` for reaching it. Its `token` is the bot's.
    fn config(&self) -> Value;

    /// The platform's id for an account.
    fn account(person: u32) -> String;

    /// Sends a message, and gives its id. In a room it mentions the bot.
    async fn say(&self, person: u32, place: Place, text: &str) -> String;

    /// Changes the text of a message that `say` sent.
    async fn edit(&self, person: u32, place: Place, id: &str, text: &str);

    /// Sends a message in a room that is not meant for the bot.
    async fn chatter(&self, person: u32, place: Place, text: &str);

    /// Runs a command as people do on this platform, with these arguments by name.
    /// Gives what the bot told them alone, if anything.
    async fn command(&self, person: u32, place: Place, name: &str, arguments: &[(&str, &str)]) -> Option<String>;

    /// Sends a file with a caption.
    async fn send_file(&self, person: u32, place: Place, caption: &str, name: &str, content: &[u8]);

    /// Sends a sticker.
    async fn send_sticker(&self, person: u32, place: Place);

    /// Taps a control as `on` had it, even if it has gone since. Waits for the acknowledgement, and gives its notice.
    async fn tap(&self, person: u32, on: &Seen, label: &str) -> Option<String>;

    /// Fills in a form in the platform's own way, and submits it. Each field is named by its label, in order.
    ///
    /// A label that comes again is another try, after the first was refused. Gives the text of those refusals.
    async fn fill(&self, person: u32, form: &Seen, fields: &[(&str, Fill<'_>)]) -> Vec<String>;

    /// The bot's messages in a place, oldest first.
    fn messages(&self, place: Place) -> Vec<Seen>;

    /// Whether the bot has deleted this message of a person's.
    fn is_deleted(&self, place: Place, id: &str) -> bool;

    /// The names in the command menu that this account sees in its private chat, as the platform spells them.
    fn menu(&self, person: u32) -> Vec<String>;

    /// Delivers the last message from a person again, as the platform does when a confirmation is lost.
    async fn redeliver(&self);

    /// Makes the next send or edit in `place` go wrong. Several queue up.
    fn inject(&self, place: Place, mishap: Mishap);

    /// Whether this account refuses private messages from the bot.
    fn set_blocked(&self, person: u32, blocked: bool);

    /// Makes the token stop working.
    fn revoke_token(&self);

    /// Each limit, deadline or rule that the bot has broken.
    fn violations(&self) -> Vec<String>;
}
