//! Antiphon's entities, inbox, wakes, schedules and questions.
//!
//! ```text
//! surface → inbox (synced, then acknowledged) → wake → handler → effects (one commit) → event log → every surface
//! ```
//!
//! An author describes an entity type with [`Agent`], and its handlers act through [`Ctx`]. A surface calls
//! [`Runtime`], always on behalf of a principal. Nothing that matters lives only in memory, and an idle entity costs
//! no task.

mod access_watch;
mod address;
mod agent;
mod agents;
mod api_tokens;
mod cache;
mod clock;
mod closing;
mod collections;
mod commands;
mod copies;
mod credentials;
mod customers;
mod entities;
mod error;
mod inbox;
mod interactions;
mod invites;
mod live;
mod load;
mod memories;
pub mod metrics;
mod nesting;
mod offset;
mod pause;
mod people;
mod plugins;
mod readiness;
mod records;
mod references;
mod remote;
mod removal;
mod retention;
mod revision;
mod runtime;
mod schedules;
mod secrets;
mod spend;
mod surfaces;
mod tasks;
mod timers;
mod tools;
mod uploads;
mod views;
mod wake;

pub use crate::access_watch::AccessWatch;
pub use crate::address::Address;
pub use crate::agent::{Agent, Failure, Outcome};
pub use crate::clock::{Clock, ManualClock, SystemClock};
pub use crate::commands::{Command, CommandCall, CommandList, Completing, CompletionQuery, SlashCommands};
pub use crate::credentials::{Access, Issued};
pub use crate::error::{Error, ErrorKind};
pub use crate::live::{Batch, Feed, Follower};
pub use crate::load::Seat;
pub use crate::offset::{Offset, Start};
pub use crate::pause::Pause;
pub use crate::people::OWNER;
pub use crate::plugins::{
    Channel, ContextGate, ContextSource, Fallback, InlineWidget, Parameter, Plugin, SecretChanges, Service,
    ServiceHost, Settings, SlotWidget,
};
pub use crate::references::Resolver;
pub use crate::retention::Retention;
pub use crate::revision::Revision;
pub use crate::runtime::{Builder, Runtime};
pub use crate::schedules::Timer;
pub use crate::secrets::{
    Delivery, Dispatch, ENTRY_PATH, ExposeSecret, Holder, KeySource, RequestState, RequestedSecret, Rotated,
    SIGN_IN_RETURN_PATH, Secret, SecretKey, SecretString, TokenCall, TokenClient, holds_key, rotate_key,
};
pub use crate::surfaces::{Anchor, Bookmark, Bridge, Changes, Decided, Doorbell, Note, Post, Posted, Standing};
pub use crate::tools::{Called, Decision, Tool, ToolSpec, TypedTool, Verdict};
pub use crate::uploads::File;
pub use crate::views::{Page, Timeline};
pub use crate::wake::{
    Ctx, Ended, Exchange, Fired, InboxMessage, Observation, OutcomeUnknown, Question, Rehearsal, Reply, ReplyStream,
    Transcript, Wake,
};

/// The types of the inbox messages that the runtime itself sends. No caller may send one.
pub mod system_messages {
    /// A question got its answer. The payload is an [`Answer`](antiphon_protocol::answer::Answer).
    pub const ANSWER: &str = antiphon_protocol::answer::MESSAGE_TYPE;
    /// A question's deadline passed. The payload is `{interaction}`.
    pub const EXPIRED: &str = "interaction_expired";
    /// The person dismissed a question. The payload is `{interaction}`.
    pub const CANCELLED: &str = "interaction_cancelled";
    /// A send, spawn or observe could not be delivered. The payload is `{to, code, message}`.
    pub const REFUSED: &str = "send_refused";
    /// The person removed a timer. The payload is `{schedule}`, its key.
    pub const UNSCHEDULED: &str = "schedule_cancelled";
}
