//! The bodies of HTTP requests and replies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::command::SlashCommand;
use crate::rows::{Event, InteractionRow, Mode, ScheduleRow};
use crate::{Millis, Problem};

/// The body of every refusal.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct ErrorBody {
    /// What went wrong.
    pub error: ErrorInfo,
}

/// What went wrong.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct ErrorInfo {
    /// A stable name for programs, such as `not_found`.
    pub code: String,
    /// A sentence for people.
    pub message: String,
    /// Each thing that is wrong with the input.
    pub details: Vec<Problem>,
}

/// Creates an entity.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct SpawnRequest {
    /// What its `Spawn` wake gets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
}

/// Renames an entity.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct RenameRequest {
    /// The new title.
    pub title: String,
}

/// Puts a message in an entity's inbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct SendRequest {
    /// What the payload is, such as `composer_input`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The content.
    #[serde(default)]
    pub payload: Value,
    /// The caller's own id. No other is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// When it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Its place among queued messages. Positions sort as strings; the default is last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<String>,
    /// The new row's key. Repeating one gives the same result and runs nothing again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Stores it even if it holds something shaped like a key. A stored secret is refused all the same.
    #[serde(default, rename = "allowKey", skip_serializing_if = "Option::is_none")]
    pub allow_key: Option<bool>,
}

/// Changes a message that has not started.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct InboxPatch {
    /// The new content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Value>,
    /// The new mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The new place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<String>,
    /// Stores it even if it holds something shaped like a key. A stored secret is refused all the same.
    #[serde(default, rename = "allowKey", skip_serializing_if = "Option::is_none")]
    pub allow_key: Option<bool>,
}

/// An inbox row that is now on disk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Accepted {
    /// The row's key.
    pub key: String,
}

/// A conversation or a worker.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct EntityInfo {
    /// Its entity type.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its id within that type.
    pub id: String,
    /// What it is called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The id of the principal whose it is.
    pub owner: String,
    /// The address of the entity that spawned it, `type/id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Whether a wake is running.
    pub busy: bool,
    /// When it was created.
    pub created_at: Millis,
    /// When it last changed, to within a second.
    pub updated_at: Millis,
}

/// The caller's conversations, the most recently changed first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct EntityList {
    /// One page.
    pub entities: Vec<EntityInfo>,
    /// Pass as `before` for the next page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A kind of entity that the caller can create.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct EntityTypeInfo {
    /// The `{type}` of its paths.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Its static commands.
    pub slash_commands: Vec<SlashCommand>,
    /// Whether an admin registered it, and not the owner. No client should pick such a one unasked.
    #[serde(default)]
    pub by_admin: bool,
}

/// The kinds of entity that the caller can create. The first is the default.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct EntityTypeList {
    /// All of them.
    pub entity_types: Vec<EntityTypeInfo>,
}

/// The newest rows of a collection, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct CollectionPage {
    /// Each row, with its `key`.
    pub rows: Vec<Value>,
    /// Following the log from here misses nothing.
    pub offset: String,
    /// Pass as `before` for the rows before these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// What a chat view needs, as the events that would build it.
///
/// Every page has inbox rows and replies, with the questions in those replies. The newest page also has the title,
/// the activity, the waiting inbox rows, the deltas and the commands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct TimelinePage {
    /// The latest event of each row.
    pub events: Vec<Event>,
    /// Following the log from here misses nothing. It may repeat changes that `events` already shows.
    pub offset: String,
    /// Pass as `before` for the page before this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// One frame of `GET /api/live`, which follows all of the caller's entities on one connection.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LiveFrame {
    /// Frames may have been missed, so each view should catch up from its own offset. It opens every connection.
    Sync,
    /// One commit. A view whose offset is not `after` must catch up instead of applying it.
    Events {
        /// The entity's address, `type/id`.
        entity: String,
        /// The offset before these events.
        after: String,
        /// The offset after them.
        offset: String,
        /// The events.
        events: Vec<Event>,
    },
    /// An entity was created.
    Created {
        /// Its address.
        entity: String,
    },
    /// An entity was deleted.
    Deleted {
        /// Its address.
        entity: String,
    },
    /// Something outside the caller's entities changed, and should be read again.
    Changed {
        /// What changed: the name of its route under `/api`, such as `me` or `questions`.
        topic: String,
    },
}

/// Signs a browser in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct SignInRequest {
    /// The token from a sign-in link or an invite.
    pub token: String,
    /// What the new person is called. An invite is not spent without it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub name: Option<String>,
}

/// Changes the caller's own details.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ProfilePatch {
    /// What they are called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// An IANA time zone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
}

/// A row together with where it lives.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct Located<T> {
    /// The entity's address, `type/id`.
    pub entity: String,
    /// The row's key.
    pub key: String,
    /// The row.
    pub value: T,
}

/// The open questions that the caller may answer, newest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct QuestionList {
    /// As many as `limit` asks for.
    pub questions: Vec<Located<InteractionRow>>,
    /// Whether there may be older ones.
    pub more: bool,
}

/// The caller's timers, soonest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct ScheduleList {
    /// All of them.
    pub schedules: Vec<Located<ScheduleRow>>,
}
