//! Where a child entity stands, as its task card shows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Millis;
use crate::api::Located;
use crate::rows::{InteractionRow, StepRow};

/// Where a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    /// It, or one of its own children, is working or about to.
    Running,
    /// It has asked something, and needs the answer.
    Waiting,
    /// It is waiting for a timer.
    Scheduled,
    /// It has nothing left to do.
    Done,
    /// Its last wake failed.
    Failed,
    /// Someone stopped it.
    Stopped,
    /// It could not be created.
    Refused,
    /// It was deleted.
    Deleted,
}

/// How a child entity's last wake ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct OutcomeRow {
    /// `done`, `failed` or `stopped`.
    pub status: TaskStatus,
    /// Why it failed, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// When it ended.
    pub at: Millis,
}

/// All that a task card shows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct TaskView {
    /// Where it stands.
    pub status: TaskStatus,
    /// Why it failed or was refused, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Its newest 100 steps, oldest first.
    pub steps: Vec<StepRow>,
    /// The open questions of it and its descendants.
    pub questions: Vec<Located<InteractionRow>>,
    /// The addresses of it and its descendants. An event from any of them may change this view.
    pub entities: Vec<String>,
}
