//! The rows of an entity's collections, and the events that carry them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::answer::Answer;
use crate::command::SlashCommand;
use crate::people::{Person, Role};
use crate::widgets::{Segment, Text};
use crate::{Millis, is_false};

/// One change to one row. An update carries the whole row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(rename = "LogEvent")]
pub struct Event {
    /// The row's key within its collection.
    pub key: String,
    /// What happened to the row.
    pub headers: EventHeaders,
    /// The row. A delete carries it as it last stood.
    #[serde(flatten)]
    pub row: Row,
}

/// What happened to a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct EventHeaders {
    /// The kind of change.
    pub operation: Operation,
    /// The row's place among all rows of its entity. Sorting by it gives the timeline.
    pub order: u64,
}

/// The kind of change to a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// The row is new.
    Insert,
    /// The row replaces the one with its key.
    Update,
    /// The row is gone.
    Delete,
}

/// A row of any collection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "rows are read one at a time and matched on")]
pub enum Row {
    /// In `inbox`.
    Inbox(InboxRow),
    /// In `messages`.
    Message(MessageRow),
    /// In `messageDeltas`.
    MessageDelta(MessageDelta),
    /// In `interactions`.
    Interaction(InteractionRow),
    /// In `slashCommands`, keyed by name.
    SlashCommand(SlashCommand),
    /// In `manifests`.
    Manifest(ManifestRow),
    /// In `schedules`.
    Schedule(ScheduleRow),
    /// In `steps`.
    Step(StepRow),
    /// The one row of `activity`.
    Activity(ActivityRow),
    /// The one row of `outcome`, which only child entities have.
    Outcome(crate::task::OutcomeRow),
    /// The one row of `title`.
    Title(TitleRow),
}

/// When an inbox message runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Next, after earlier immediate ones and ahead of queued ones.
    #[default]
    Immediate,
    /// In `position` order.
    Queued,
    /// Not until its mode changes. It keeps its place.
    Paused,
    /// In the running wake if that takes it, and otherwise first.
    Steer,
}

/// How far an inbox message has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum InboxStatus {
    /// Waiting or running.
    Pending,
    /// Its wake finished.
    Processed,
    /// Its wake failed.
    Failed,
    /// It was deleted from the queue, or its wake was stopped.
    Cancelled,
}

/// A message sent to an entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct InboxRow {
    /// What the payload is, such as `composer_input` or `interaction_answer`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The content.
    pub payload: Value,
    /// The id of the principal that its wake acts as.
    pub from: String,
    /// Their name, when the conversation is not their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_name: Option<String>,
    /// The address of the entity that sent it, when a handler did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// The chat on a platform that its replies go to, such as `telegram:@42`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    #[ts(as = "Option<String>", optional)]
    pub chat: Option<crate::chat::Chat>,
    /// When it runs.
    pub mode: Mode,
    /// Its place among queued messages. Positions sort as strings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<String>,
    /// How far it has got.
    pub status: InboxStatus,
    /// Whether its wake began. A cancelled row that never started was deleted from the queue.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub started: bool,
    /// When it was accepted.
    pub created_at: Millis,
}

/// How far a reply has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum MessageStatus {
    /// Its content is still arriving, as deltas.
    Streaming,
    /// It is whole.
    Completed,
    /// It was stopped, or cut off by a crash.
    Interrupted,
    /// Its wake failed.
    Failed,
}

/// A reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct MessageRow {
    /// The key of the inbox row that it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
    /// How far it has got.
    pub status: MessageStatus,
    /// Its content. Empty while it streams.
    pub segments: Vec<Segment>,
    /// Why its wake failed, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// When it began.
    pub created_at: Millis,
}

/// More content for a streaming reply. Deltas mean nothing once their reply has another status, and are then removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct MessageDelta {
    /// The reply's key.
    pub message: String,
    /// Its place among that reply's deltas, from 0.
    pub position: u32,
    /// The new content.
    pub pieces: Vec<Piece>,
    /// Whether a possible widget is being held back, so that a placeholder should follow the content.
    pub holding: bool,
}

/// Content for one segment of a streaming reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Piece {
    /// Which segment. It is at most the number of segments so far.
    pub index: u32,
    /// Text or code is appended to a segment of the same kind. Anything else replaces the segment.
    pub segment: Segment,
}

/// Whether a question can still be answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum InteractionStatus {
    /// It can.
    Open,
    /// It has its one answer.
    Answered,
    /// The handler withdrew it, or the person dismissed it.
    Cancelled,
    /// Its deadline passed.
    Expired,
}

/// Who may answer a question: the people named, and everyone with the role, less those excluded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct Audience {
    /// Principals' ids.
    pub people: Vec<String>,
    /// This role and those above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Whether everyone in the room where it was asked may.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub room: bool,
    /// The id of a principal who may not answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub except: Option<String>,
}

/// A stored question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct InteractionRow {
    /// The widget, against which answers are checked.
    pub block: Segment,
    /// The text that stands before the widget in its reply, for showing the question on its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Whether `prompt` is Markdown. Otherwise it is shown exactly as written.
    #[serde(default, skip_serializing_if = "is_false")]
    #[ts(as = "Option<bool>", optional)]
    pub prompt_is_markdown: bool,
    /// Uploads that come with it. Whoever may answer can fetch them while it is open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<crate::answer::FileRef>>", optional)]
    pub files: Vec<crate::answer::FileRef>,
    /// Whether it can still be answered.
    pub status: InteractionStatus,
    /// Who may answer.
    pub audience: Audience,
    /// The people that `audience` names, when they are not just the asker.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<Person>>", optional)]
    pub asked_of: Vec<Person>,
    /// The addresses of the other conversations that show it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub shown_in: Vec<String>,
    /// On such a copy: the address of the entity that asked, which gets the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The chat on a platform where it was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    #[ts(as = "Option<String>", optional)]
    pub chat: Option<crate::chat::Chat>,
    /// Whose wake asked it.
    pub asked_by: Person,
    /// When it expires. Absent means never.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Millis>,
    /// The answer, once given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    /// When it was asked.
    pub created_at: Millis,
}

impl InteractionRow {
    /// Its prompt, as a segment to show before the widget.
    pub fn lead(&self) -> Option<Segment> {
        Some(Segment::Text(Text { text: self.prompt.clone()?, plain: !self.prompt_is_markdown }))
    }
}

/// Something that an entity has taken on, such as a child.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ManifestRow {
    /// An entity that it spawned.
    Child {
        /// The child's address, `type/id`.
        entity: String,
        /// The chat that hears of it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<String>")]
        #[ts(as = "Option<String>", optional)]
        chat: Option<crate::chat::Chat>,
    },
    /// Text that its model is given in every call.
    Context(crate::model::ContextEntry),
}

/// A timer of an entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ScheduleRow {
    /// What it is for, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// When it next fires.
    pub due_at: Millis,
    /// Its cron pattern, read in the person's time zone. Absent for a timer that fires once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// The pattern's matches before this moment are skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Millis>,
    /// The id of the principal that its wake acts as.
    pub principal: String,
    /// In a chat's conversation, the chat that its wake speaks to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    #[ts(as = "Option<String>", optional)]
    pub chat: Option<crate::chat::Chat>,
    /// What the handler gets.
    pub payload: Value,
}

/// How far a step has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    /// It has started.
    Running,
    /// It finished, and its effects are stored.
    Done,
    /// It returned an error.
    Failed,
    /// It was stopped or cut off by a crash, so nobody knows what it did.
    Unknown,
}

/// One unit of a wake's long work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct StepRow {
    /// The author's name for it.
    pub name: String,
    /// How far it has got.
    pub status: StepStatus,
    /// What it did, if it is a call to a model or a tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub detail: Option<crate::model::StepDetail>,
    /// When it started.
    pub created_at: Millis,
}

/// A wake that has run for long enough to be seen. The row is deleted when the wake ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct ActivityRow {
    /// When it was first seen running.
    pub since: Millis,
}

/// What a conversation is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TitleRow {
    /// Plain text.
    pub text: String,
}
