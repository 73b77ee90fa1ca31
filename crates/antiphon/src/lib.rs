//! Antiphon hosts chat agents that take slash commands and ask structured questions.
//!
//! A struct declares a command once: its arguments, its hints, and the form that appears when arguments are missing.
//!
//! ```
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
//! async fn main() -> Outcome {
//!     let host = Agent::new("host").command("book", async |ctx, book: Book| {
//!         ctx.reply(format!("Booked for {} on {}.", book.guests, book.day));
//!         Ok(())
//!     });
//!     let server = Antiphon::new().agent(host);
//! #   let data = tempfile::tempdir()?;
//! #   let server = server.config(antiphon::Config { port: 0, ..antiphon::Config::new(data.path()) });
//! #   let serving = async {
//!     Ok(server.serve().await?)
//! #   };
//! #   let started = async {
//! #       while antiphon::Doorbell::read(data.path()).is_none() {
//! #           tokio::time::sleep(std::time::Duration::from_millis(10)).await;
//! #       }
//! #   };
//! #   tokio::select! { stopped = serving => stopped, () = started => Ok(()) }
//! }
//! ```
//!
//! The three macros need their own crates beside this one: `cargo add serde schemars tokio`.
//!
//! | To | See |
//! |---|---|
//! | Declare commands and handlers | [`Agent`](prelude::Agent) |
//! | Reply, ask, keep state and set timers | [`Ctx`](prelude::Ctx) |
//! | Make a form from a struct | [`Form::of`](prelude::Form::of) |
//! | Serve, alone or in your axum app | [`Antiphon`] |
//! | Test | `testing::Bench`, with the `testing` feature |

mod assistant;
mod config;
mod conversation;
mod doorbell;
pub mod folder;
mod logging;
mod playground;
mod remote;
pub mod scenario;
mod serve;
mod signals;
#[cfg(feature = "testing")]
pub mod testing;
mod token_client;

pub use antiphon_agent as agent;
pub use antiphon_connectors as connectors;
pub use antiphon_http as http;
pub use antiphon_protocol as protocol;
pub use antiphon_runtime as runtime;

pub use crate::assistant::assistant;
pub use crate::config::{Config, Opening, Overrides};
pub use crate::conversation::Replies;
pub use crate::doorbell::Doorbell;
pub use crate::logging::{LogFormat, Logging};
pub use crate::playground::playground;
pub use crate::serve::{Antiphon, Listening, Mounted, ServeError};

/// What most agents need.
pub mod prelude {
    pub use antiphon_agent::Chat;
    pub use antiphon_protocol::people::Role;
    pub use antiphon_protocol::secrets::{OAuth, SecretRef, SecretRequest, WantedSecret};
    pub use antiphon_protocol::time::{Date, DateTime, Time};
    pub use antiphon_protocol::widgets::{Choice, Field, FieldType, Followups, Form, Segment, Task, escape_markdown};
    // Their examples are here, where the test kit can run them.
    #[doc = include_str!("rustdoc/agent.md")]
    #[doc(inline)]
    pub use antiphon_runtime::Agent;
    #[doc = include_str!("rustdoc/ctx.md")]
    #[doc(inline)]
    pub use antiphon_runtime::Ctx;
    pub use antiphon_runtime::{Address, Command, Outcome, Question, Reply, Timer, Wake};
    pub use antiphon_runtime::{Called, Tool, TypedTool, Verdict};
    pub use antiphon_runtime::{InlineWidget, Parameter, Plugin, Service, ServiceHost, Settings, SlotWidget};
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub use crate::Antiphon;
}
