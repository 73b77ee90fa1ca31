//! Running one wake.
//!
//! - A wake runs under a lease, and every commit of it carries the lease's epoch.
//! - Its effects are buffered, and land in the commit that marks it done. Only streamed text and steps land earlier.
//! - Stopping, failing and crashing all end the same way: [`leftovers`] reads what the wake had written, and settles it.

mod ctx;
mod damage;
mod driver;
mod effects;
mod leftovers;
mod model_calls;
mod outbox;
mod pinned;
mod remote;
mod reply;
mod run;
mod secrets;
mod step_detail;
mod steps;
mod stream;
mod time_zone;
mod title;
mod transcript;

use antiphon_protocol::Millis;
use antiphon_protocol::answer::Answer;
use antiphon_protocol::composer::{self, ComposerInput};
use antiphon_protocol::rows::InboxRow;
use antiphon_store::{Put, Slot};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::ctx::Ctx;
pub(crate) use self::driver::{Running, start};
pub use self::remote::{Exchange, Rehearsal};
pub use self::reply::{Question, Reply};
pub use self::steps::OutcomeUnknown;
pub use self::stream::ReplyStream;
pub use self::transcript::Transcript;
use crate::collections::{WAKES, put};
use crate::inbox::IMMEDIATE_RANK;
use crate::{Address, Error, system_messages};

/// Why a handler is running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Wake {
    /// A message came. Each has a wake of its own.
    Inbox(InboxMessage),
    /// The entity was created.
    Spawn {
        /// What its creator passed.
        args: Value,
    },
    /// A timer fired.
    Schedule(Fired),
    /// A child, or an entity that this one observes, finished a wake or changed a collection.
    Observation(Observation),
}

/// A message from the inbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InboxMessage {
    /// Its row's key.
    pub key: String,
    /// What the payload is, such as `composer_input`.
    pub kind: String,
    /// The content.
    pub payload: Value,
    /// The id of the principal who sent it.
    pub from: String,
    /// When it arrived. A queued message may run much later.
    pub received_at: antiphon_protocol::Millis,
    /// The entity that sent it, when a handler did.
    pub via: Option<Address>,
    /// When it closes a question: what was given to [`Question::context`]. Otherwise null.
    pub context: Value,
}

impl InboxMessage {
    fn new(key: &str, row: &InboxRow) -> Self {
        Self {
            key: key.to_owned(),
            kind: row.kind.clone(),
            payload: row.payload.clone(),
            from: row.from.clone(),
            received_at: row.created_at,
            via: row.via.as_deref().and_then(|via| via.parse().ok()),
            context: Value::Null,
        }
    }

    /// Its payload, if it came from a composer.
    pub fn input(&self) -> Option<ComposerInput> {
        (self.kind == composer::MESSAGE_TYPE).then(|| ComposerInput::deserialize(&self.payload).ok())?
    }

    /// Its payload, if it answers a question.
    pub fn answer(&self) -> Option<Answer> {
        (self.kind == system_messages::ANSWER).then(|| Answer::deserialize(&self.payload).ok())?
    }

    /// The key of the question that it closes, by answer, expiry or dismissal.
    pub fn question(&self) -> Option<&str> {
        closed_question(&self.kind, &self.payload)
    }
}

pub(crate) fn closed_question<'a>(kind: &str, payload: &'a Value) -> Option<&'a str> {
    crate::agent::is_system(kind).then(|| payload["interaction"].as_str())?
}

/// A timer that has fired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fired {
    /// The key that it was set under.
    pub key: String,
    /// What it is for.
    pub label: Option<String>,
    /// When it was due, which is long ago if the server was down.
    pub due_at: Millis,
    /// Whether it will fire again.
    pub recurring: bool,
    /// What it carries.
    pub payload: Value,
}

/// What happened in another entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Which entity.
    pub entity: Address,
    /// How its wake ended. `None` means that it finished a step and is still running.
    pub ended: Option<Ended>,
    /// The names of the collections that changed.
    pub changed: Vec<String>,
}

/// How a wake ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ended {
    /// Its handler returned, and its effects landed.
    Done,
    /// Someone stopped it.
    Stopped,
    /// Its handler failed, for this reason.
    Failed(String),
}

/// A wake that is not an inbox message, while it waits.
#[derive(Serialize, Deserialize)]
pub(crate) struct QueuedWake {
    pub(crate) principal: String,
    pub(crate) wake: Wake,
    /// The chat that the timer or the observing was arranged for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) chat: Option<antiphon_protocol::chat::Chat>,
}

impl QueuedWake {
    pub(crate) fn put(&self, key: impl Into<String>) -> Result<Put, Error> {
        Ok(Put { slot: Some(Slot { rank: IMMEDIATE_RANK.into(), held: false }), ..put(WAKES, key, self)? })
    }
}

/// What is kept, out of clients' sight, for when a question closes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Continuation {
    context: Value,
    resume: Option<Resume>,
    /// Whether other conversations show the question too.
    copied: bool,
}

/// What the runtime itself does with an answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Resume {
    /// Runs this command with the form's values.
    Command(String),
    /// Goes on with this command from the state that it paused in.
    PausedCommand(String, Value),
    /// Runs this command with this text for its arguments, once the form has given a time zone to read them in.
    ZonedCommand(String, String),
    /// Runs this call, if its permission card is allowed.
    Tool(crate::tools::StoredCall),
    /// Runs a failed wake again, with the steps that it finished in this turn.
    Retry { wake: Box<Wake>, turn: u64, resume: Option<Box<Resume>> },
}
