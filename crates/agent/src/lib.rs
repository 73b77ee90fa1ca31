//! Antiphon's model providers, and the replies made with them.

mod chat;
pub mod mcp;
pub mod provider;
#[cfg(feature = "scripted")]
pub mod scripted;
mod settings;
mod skills;
mod text;
mod workspace;

pub use crate::chat::{Chat, Replied, Shown, estimate_tokens};
pub use crate::settings::{MODEL_PLUGIN, ModelPlugin, ModelVariables};
pub use crate::skills::{SKILLS_PLUGIN, SkillFault, SkillFolder, Skills, SkillsPlugin};
pub use crate::text::decode_text;
pub use crate::workspace::{WORKSPACE_PLUGIN, WorkspacePlugin};
