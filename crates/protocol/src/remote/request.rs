//! What a handler is sent, and what more it can read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Millis;
use crate::answer::Answer;
use crate::composer::{ComposerInput, ComposerNode};
use crate::people::Principal;
use crate::rows::Event;
use crate::secrets::SecretRef;
use crate::time::DateTime;

/// The body of a POST to the handler.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// Why it is sent.
    #[serde(flatten)]
    pub cause: Cause,
    /// The time now, with the principal's offset.
    pub timestamp: DateTime,
    /// The entity that is awake.
    pub entity: Place,
    /// Who the wake acts as.
    pub principal: Principal,
    /// The entity's own values.
    #[schemars(with = "Map<String, Value>")]
    pub state: BTreeMap<String, Box<RawValue>>,
    /// Whether older values were left out of `state`, past 1,000 of them or 4 MiB. The `state` read gives any.
    pub more_state: bool,
    /// The end of the conversation, if the registration asks for it.
    pub history: Vec<Event>,
    /// How to read more.
    pub callback: Callback,
}

/// Why a handler is called.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Cause {
    /// The entity was created.
    Spawn {
        /// What its creator passed.
        args: Value,
    },
    /// Someone typed something that is no command.
    Input(ComposerInput),
    /// Someone ran a command.
    Command {
        /// Its name, without the slash.
        name: String,
        /// Its arguments, checked and typed.
        values: Map<String, Value>,
        /// The message that held it, unless its form was filled in.
        input: Option<ComposerInput>,
        /// After a `pause`: the `answer`, `expired` or `dismissed` that closed its question.
        #[serde(skip_serializing_if = "Option::is_none")]
        resumed: Option<Box<Cause>>,
    },
    /// A question got its answer.
    Answer {
        /// The answer.
        #[serde(flatten)]
        answer: Answer,
        /// What was given to `ask`.
        context: Value,
    },
    /// A question's deadline passed.
    Expired {
        /// The question's key.
        interaction: String,
        /// What was given to `ask`.
        context: Value,
    },
    /// The person dismissed a question.
    Dismissed {
        /// The question's key.
        interaction: String,
        /// What was given to `ask`.
        context: Value,
    },
    /// A permission card closed. An allowed call has already run.
    Decision {
        /// The card's key.
        interaction: String,
        /// The tool's name.
        tool: String,
        /// The arguments on the card.
        arguments: Value,
        /// What happened.
        verdict: Verdict,
    },
    /// A message of a registered type came, or Antiphon's own `send_refused` or `schedule_cancelled`.
    Message {
        /// Its type.
        #[serde(rename = "type")]
        kind: String,
        /// Its content, which has not been checked.
        payload: Value,
        /// The address of the entity that sent it, if a handler did.
        via: Option<String>,
    },
    /// A timer fired.
    Schedule {
        /// The key that it was set under.
        key: String,
        /// What it is for.
        label: Option<String>,
        /// When it was due.
        due_at: Millis,
        /// Whether it will fire again.
        recurring: bool,
        /// What it carries.
        payload: Value,
    },
    /// A child, or an entity that this one observes, finished a wake or changed a collection.
    Observation {
        /// Its address.
        entity: String,
        /// How its wake ended. Null means that it is still running.
        ended: Option<Ending>,
        /// Why it failed.
        error: Option<String>,
        /// The names of the collections that changed.
        changed: Vec<String>,
    },
    /// One of the registered tools is called. The response's `result` is its output.
    Tool {
        /// Its name.
        name: String,
        /// Its arguments, which have not been checked.
        arguments: Value,
        /// After a `pause`: the `answer`, `expired` or `dismissed` that closed its question.
        #[serde(skip_serializing_if = "Option::is_none")]
        resumed: Option<Box<Cause>>,
    },
    /// The model is to be given what a reference points to. The response's `result` is that text.
    Reference {
        /// A node of one of the registered kinds. Anyone can make one by hand, so check that the principal may see it.
        node: ComposerNode,
    },
    /// The work of a `step` effect is to be done. The response's `result` is its value.
    Step {
        /// The step's name.
        name: String,
        /// The step's `input`.
        input: Value,
    },
    /// An effect that has a `then` is over.
    Result {
        /// The effect's `then`.
        then: Value,
        /// What it gave.
        value: Value,
        /// Why it failed.
        error: Option<String>,
    },
}

/// What happened to a call that asked for permission.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(tag = "status", content = "value", rename_all = "snake_case")]
pub enum Verdict {
    /// It ran, and gave this.
    Done(Value),
    /// It was allowed, and failed for this reason.
    Failed(String),
    /// It did not run.
    Denied,
}

/// How a wake ended.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Its effects landed.
    Done,
    /// Someone stopped it.
    Stopped,
    /// Its handler failed.
    Failed,
}

/// Where a wake runs.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Place {
    /// `type/id`.
    pub address: String,
    /// The address of the entity that spawned it.
    pub parent: Option<String>,
    /// Whether it is a room's, so that anyone there reads what it says.
    pub room: bool,
    /// Whether it is the principal's own. In any other, nothing personal of theirs may be used.
    pub private: bool,
}

/// How a handler reads more, for as long as its wake lasts.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Callback {
    /// `GET {url}/files/{id}` gives an upload, and `POST {url}/read` takes a `Read`.
    pub url: String,
    /// The bearer token for both.
    pub token: String,
}

/// The body of a POST while someone types. It is no wake.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum CompletionRequest {
    /// Asks for the values of an argument with `completes`. The response is `Completions`.
    Complete {
        /// The command's name.
        command: String,
        /// The argument's name.
        argument: String,
        /// What has been typed of it.
        prefix: String,
        /// Who is typing.
        principal: Principal,
        /// Where, unless that conversation's first message is still to come.
        address: Option<String>,
    },
    /// Asks what an `@` could mean. The response is a `ReferenceList`.
    Search {
        /// What has been typed after the `@`.
        prefix: String,
        /// Who is typing.
        principal: Principal,
        /// Where, unless that conversation's first message is still to come.
        address: Option<String>,
    },
}

/// Something that a wake can read. It sees what has landed, and not the effects that still wait.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Read {
    /// `{value, origin}` of a secret that this entity type asked for, or that this entity was granted. Otherwise null.
    Secret(SecretRef),
    /// Where this entity's latest requests for secrets stand.
    SecretRequests,
    /// A value with the principal's and the installation's secrets replaced by their names.
    Mask {
        /// Any JSON.
        value: Value,
    },
    /// One of the entity's own values.
    State {
        /// Its key.
        key: String,
    },
    /// The end of the conversation, as events.
    History {
        /// How many messages, and as many replies.
        turns: usize,
    },
    /// One of this entity's questions.
    Question {
        /// Its key.
        key: String,
    },
    /// Where a child entity stands.
    Task {
        /// The child's address.
        child: String,
    },
    /// The principal's timers, soonest first.
    Schedules,
    /// The commands in effect.
    Commands,
    /// The tools that the principal may use here.
    Tools,
    /// The pinned context.
    Context,
    /// The transcript's `entries`, and the events that it has not seen.
    Transcript,
    /// What agents remember about the principal. Only in their own conversation.
    Memories,
}

/// What was read.
#[derive(Clone, Serialize, JsonSchema)]
pub struct ReadResult {
    /// Null if there is no such thing.
    pub value: Value,
}

/// A secret, decrypted.
#[derive(Serialize)]
pub struct RevealedSecret<'a> {
    /// The value.
    pub value: &'a str,
    /// The only origin that the handler may send it to.
    pub origin: Option<&'a str>,
}
