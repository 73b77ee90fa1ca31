//! What a handler answers with.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::ProfilePatch;
use crate::command::SlashCommand;
use crate::model::{ModelCall, StepDetail};
use crate::people::Role;
use crate::secrets::{SecretRef, WantedSecret};
use crate::time::DateTime;
use crate::widgets::Segment;

/// In place of an address or a question's key, `$name` stands for the entity's value `name`. Neither can hold a `$`.
pub const SAVED_PREFIX: char = '$';

/// A response as one JSON document. As JSON lines it is one effect a line, and then `end`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Response {
    /// What to do, in order.
    #[serde(default)]
    #[schemars(with = "Vec<Effect>")]
    pub effects: Vec<Value>,
    /// The output of a tool, or the value of a step.
    #[serde(default)]
    pub result: Value,
}

// On the wire it has a `type`, which `Effect::read` takes. Its serde form is the one that is stored.
/// Something that a handler asks for.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
#[schemars(tag = "type")]
pub enum Effect {
    /// Replies with `text` and then `segments`. Each choice, form or secret request in it becomes a stored question.
    Reply {
        /// Markdown.
        text: Option<String>,
        /// Whether widget markers in `text` are read, as in a model's output.
        #[serde(default)]
        markers: bool,
        /// Text, code and widgets.
        #[serde(default)]
        segments: Vec<Segment>,
    },
    /// More of a reply that is shown while it is written.
    Delta(Delta),
    /// Asks a question. The answer is a later wake.
    Ask(Box<Ask>),
    /// Ends a `tool` or a `command` request with a question. When that closes, the request comes again with `resumed`.
    Pause(Box<Ask>),
    /// Cancels a question, unless it is already closed.
    CancelQuestion {
        /// Its key, or `$name`.
        key: String,
    },
    /// Sets one of the entity's own values. No client can read them.
    SetState {
        /// Its key.
        key: String,
        /// Any JSON.
        value: Value,
    },
    /// Removes one of the entity's own values.
    RemoveState {
        /// Its key.
        key: String,
    },
    /// Sets a timer, in place of any other with this key. Give one of `at`, `inSeconds` and `cron`.
    Schedule {
        /// Its key.
        key: String,
        /// Fires once, at this moment.
        at: Option<DateTime>,
        /// Fires once, after this long.
        in_seconds: Option<u32>,
        /// Fires whenever this pattern matches the person's local time.
        cron: Option<String>,
        /// What it is for. Timers with a label are shown to the person.
        label: Option<String>,
        /// What the wake carries.
        #[serde(default)]
        payload: Value,
        /// Makes it the timer of the person with this id, so that its wake acts as them.
        acting_as: Option<String>,
    },
    /// Removes a timer.
    Unschedule {
        /// Its key.
        key: String,
    },
    /// Sends a message to another entity. A refusal comes back as a `send_refused` message.
    Send {
        /// Its address, or `$name`.
        to: String,
        /// The message's type.
        message: String,
        /// Its content.
        #[serde(default)]
        payload: Value,
    },
    /// Creates a child entity, which this one observes.
    Spawn {
        /// Its entity type.
        entity_type: String,
        /// What its `spawn` wake gets.
        #[serde(default)]
        args: Value,
        /// Shows a task card with this title.
        title: Option<String>,
        /// Keeps its address as the entity's value of this name.
        save_as: Option<String>,
    },
    /// Has this entity woken whenever that one finishes a wake or changes a collection.
    Observe {
        /// Its address, or `$name`.
        entity: String,
    },
    /// Undoes `observe`.
    Unobserve {
        /// Its address, or `$name`.
        entity: String,
    },
    /// Gives the conversation this title, unless it has one.
    Title {
        /// The title.
        text: String,
        /// Whether it gives way to the next one.
        #[serde(default)]
        placeholder: bool,
    },
    /// Changes the principal's name or time zone.
    UpdateProfile(ProfilePatch),
    /// Adds or updates a command of this entity alone.
    RegisterCommand {
        /// The command.
        command: SlashCommand,
        /// The handler's own name for this state of it.
        version: Option<String>,
    },
    /// Removes a command that an effect registered.
    UnregisterCommand {
        /// Its name.
        name: String,
    },
    /// Replaces all the commands that effects have registered.
    ReplaceCommands {
        /// The commands.
        commands: Vec<SlashCommand>,
        /// The handler's own name for this state of them.
        version: Option<String>,
    },
    /// Gives a secret from a form a name, and an origin.
    NameSecret {
        /// The reference from the answer.
        secret: SecretRef,
        /// What it becomes.
        to: WantedSecret,
    },
    /// Lets a child of this entity read one secret for up to 30 days.
    GrantSecret {
        /// Which.
        secret: SecretRef,
        /// The child's address, or `$name`.
        child: String,
        /// For how long.
        seconds: u32,
    },
    /// Keeps text in the prompt of every later model call, in place of any with its id.
    PinContext {
        /// Its name within the conversation.
        id: String,
        /// Its name for people.
        title: String,
        /// A line on where it came from.
        #[serde(default)]
        summary: String,
        /// What the model is given.
        text: String,
        /// Whether the person may take it out.
        #[serde(default)]
        removable: bool,
    },
    /// Undoes `pin_context`.
    UnpinContext {
        /// Its id.
        id: String,
    },
    /// Adds or replaces an entry of the transcript. It is for a handler with a model of its own: `model` keeps its own.
    Transcribe {
        /// Its key.
        key: String,
        /// Any JSON.
        entry: Value,
    },
    /// Removes an entry from the transcript.
    Untranscribe {
        /// Its key.
        key: String,
    },
    /// Says what the running step did.
    DescribeStep {
        /// What the timeline shows.
        detail: StepDetail,
    },
    /// Shows what the running step is doing, at once.
    ShowProgress {
        /// What the timeline shows.
        detail: StepDetail,
    },
    /// Fails the wake, tool or step. No effect of this response lands.
    Fail {
        /// What the person is shown.
        message: String,
    },
    /// The last of the JSON lines, which shows that they were not cut off.
    End {
        /// The output of a tool, or the value of a step.
        #[serde(default)]
        result: Value,
    },

    /// Hands the turn to the model. It gives `{outcome, text}`.
    Model(Box<ModelTurn>),
    /// Has the handler called with `step`, at most once however often the wake runs. It gives the step's `result`.
    Step {
        /// What people see.
        name: String,
        /// What that request carries.
        #[serde(default)]
        input: Value,
        /// Whether it is safe to do twice, so that it is retried like any other request.
        #[serde(default)]
        repeatable: bool,
        /// Has the handler called with `result` afterwards, and with this.
        then: Option<Value>,
    },
    /// Runs a tool, or shows its permission card. It gives `{done: output}` or `{asked: key}`.
    CallTool {
        /// Its name.
        name: String,
        /// Its arguments.
        #[serde(default)]
        arguments: serde_json::Map<String, Value>,
        /// Has the handler called with `result` afterwards, and with this.
        then: Option<Value>,
    },
    /// Takes the `steer` messages that the principal has sent meanwhile, and gives them.
    TakeSteering {
        /// Has the handler called with `result` afterwards, and with this.
        then: Value,
    },
    /// Runs the wake's commands, for a type registered `withoutDispatcher`. It gives whether nothing is left to do.
    Dispatch {
        /// Has the handler called with `result` afterwards, and with this.
        then: Option<Value>,
    },
    /// Adds to what agents remember about the principal, or with `id` rewrites a memory. It gives the memory.
    SaveMemory {
        /// One line.
        text: String,
        /// Which to rewrite.
        id: Option<u32>,
        /// Has the handler called with `result` afterwards, and with this.
        then: Option<Value>,
    },
    /// Removes a memory.
    ForgetMemory {
        /// Which.
        id: u32,
    },
    /// Stops a child entity and its descendants.
    StopTask {
        /// Its address, or `$name`.
        child: String,
    },
    /// Expires the open questions that this entity type asked with this `expiresWith`, in every conversation.
    ExpireQuestions {
        /// That name.
        name: String,
    },
    /// Keeps a call to a model of the handler's own, for admins to inspect.
    RecordModelCall {
        /// The call.
        call: Box<ModelCall>,
    },
}

/// More of a reply that is shown while it is written. Any other reply, a question or an action ends that reply.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delta {
    /// More Markdown.
    #[serde(default)]
    pub text: String,
    /// On a reply's first delta: whether widget markers in it are read.
    #[serde(default)]
    pub markers: bool,
    /// Ends the reply, with these segments after its text.
    pub ending: Option<Vec<Segment>>,
}

/// A question. By default it never expires, and only the wake's principal may answer it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    /// Markdown before the widget. Whoever is asked sees it, even if they cannot read the conversation.
    pub text: Option<String>,
    /// More before the widget.
    #[serde(default)]
    pub segments: Vec<Segment>,
    /// A choice, a form or a secret request.
    pub widget: Segment,
    /// The ids of uploads of this conversation to show with it. Whoever is asked can fetch them while it is open.
    #[serde(default)]
    pub files: Vec<String>,
    /// Asks the people with these ids instead. The first answer wins.
    #[serde(default)]
    pub of: Vec<String>,
    /// Asks everyone with this role or a higher one instead.
    pub of_role: Option<Role>,
    /// Asks everyone in the room instead.
    #[serde(default)]
    pub of_room: bool,
    /// Keeps the wake's own principal from answering, as an approval needs.
    #[serde(default)]
    pub excluding_requester: bool,
    /// Also posts it in the conversations with these addresses.
    #[serde(default)]
    pub shown_in: Vec<String>,
    /// Expires it at this moment.
    pub deadline: Option<DateTime>,
    /// Expires it after this long.
    pub expires_in_seconds: Option<u32>,
    /// Lets `expire_questions` with this name expire it.
    pub expires_with: Option<String>,
    /// Comes back when it closes. No client sees it.
    #[serde(default)]
    pub context: Value,
    /// Keeps its key as the entity's value of this name.
    pub save_as: Option<String>,
}

/// What the model is told. It has the conversation and the entity type's tools.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelTurn {
    /// What it is for.
    pub instructions: String,
    /// What it must never do.
    pub prohibitions: String,
    /// Texts that follow the instructions, by id.
    pub context: BTreeMap<String, String>,
    /// Something to reply to, for a wake that nobody typed.
    pub prompt: Option<String>,
    /// The name of a model in the settings to prefer.
    pub prefer: Option<String>,
    /// Tools to leave out of the prompt until they seem needed, each with the words that call for it.
    pub on_demand: BTreeMap<String, Vec<String>>,
    /// Has the handler called with `result` afterwards, and with this.
    pub then: Option<Value>,
}

impl Effect {
    /// Whether it is done at once and on its own, and not only noted. What is listed before it lands first.
    pub fn is_action(&self) -> bool {
        matches!(
            self,
            Self::Model(_)
                | Self::Step { .. }
                | Self::CallTool { .. }
                | Self::TakeSteering { .. }
                | Self::Dispatch { .. }
                | Self::SaveMemory { .. }
                | Self::ForgetMemory { .. }
                | Self::StopTask { .. }
                | Self::ExpireQuestions { .. }
                | Self::RecordModelCall { .. }
        )
    }

    /// What the handler wants back with the action's result, if it wants that.
    pub fn then(&self) -> Option<&Value> {
        match self {
            Self::Model(turn) => turn.then.as_ref(),
            Self::TakeSteering { then } => Some(then),
            Self::Step { then, .. }
            | Self::CallTool { then, .. }
            | Self::Dispatch { then }
            | Self::SaveMemory { then, .. } => then.as_ref(),
            _ => None,
        }
    }
}
