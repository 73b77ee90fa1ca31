//! Antiphon on chat platforms.
//!
//! ```text
//! platform → adapter → Engine::receive → inbox → wake → outbox → Engine::run → adapter → platform
//! ```
//!
//! One engine holds what the platforms share: who may speak, forms, layout, ordering, rate limits and retries. An
//! [`Adapter`] only translates.

mod adapter;
pub mod discord;
mod engine;
pub mod http;
mod incoming;
pub mod telegram;
mod window;

pub use antiphon_protocol::chat::Chat;
pub use antiphon_protocol::layout;
pub use antiphon_protocol::pairing::{Account, Group};

pub use crate::adapter::{Adapter, Fault, Limits, Rate};
pub use crate::engine::{Engine, Site, agent_parameter};
pub use crate::incoming::{Content, Entered, Incoming, RemoteFile, Response};
