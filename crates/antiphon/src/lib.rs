//! Antiphon hosts chat agents that take slash commands and ask structured questions.
//!
//! A struct declares a command once: its arguments, its hints, and the form that appears when arguments are missing.
//!
//! ```no_run
//! use antiphon::prelude::*;
//!
//! /// Book a table
//! #[derive(Deserialize, JsonSchema)]
//! struct Book {
//!     guests: u8,
//!     day: Date,
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), antiphon::ServeError> {
//!     let host = Agent::new("host").command("book", async |ctx, book: Book| {
//!         ctx.reply(format!("Booked for {} on {}.", book.guests, book.day));
//!         Ok(())
//!     });
//!     Antiphon::new().agent(host).serve().await
//! }
//! ```

mod assistant;
mod config;
mod conversation;
mod doorbell;
mod playground;
pub mod scenario;
mod serve;
#[cfg(feature = "testing")]
pub mod testing;
mod token_client;

pub use antiphon_agent as agent;
pub use antiphon_connectors as connectors;
pub use antiphon_protocol as protocol;
pub use antiphon_runtime as runtime;

pub use crate::assistant::assistant;
pub use crate::config::{Config, Overrides};
pub use crate::conversation::Replies;
pub use crate::doorbell::Doorbell;
pub use crate::playground::playground;
pub use crate::serve::{Antiphon, Listening, Mounted, ServeError};

/// What most agents need.
pub mod prelude {
    pub use antiphon_agent::Chat;
    pub use antiphon_protocol::people::Role;
    pub use antiphon_protocol::secrets::{OAuth, SecretRef, SecretRequest, WantedSecret};
    pub use antiphon_protocol::time::{Date, DateTime, Time};
    pub use antiphon_protocol::widgets::{Choice, Field, FieldType, Followups, Form, Segment, Task, escape_markdown};
    pub use antiphon_runtime::{Address, Agent, Command, Ctx, Outcome, Question, Reply, Timer, Wake};
    pub use antiphon_runtime::{Called, Tool, TypedTool, Verdict};
    pub use antiphon_runtime::{InlineWidget, Parameter, Plugin, Service, ServiceHost, Settings, SlotWidget};
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub use crate::Antiphon;
}
