//! Antiphon's model providers, and the replies made with them.

mod chat;
pub mod mcp;
pub mod provider;
#[cfg(feature = "scripted")]
pub mod scripted;
mod settings;

pub use crate::chat::{Chat, MarkerGuide, Replied, Shown, estimate_tokens};
pub use crate::settings::{MODEL_PLUGIN, ModelPlugin, ModelVariables};
