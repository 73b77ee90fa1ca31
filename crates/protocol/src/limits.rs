//! The sizes past which input is refused.

use serde::{Deserialize, Serialize};

/// Every limit that an installation can raise, under `[limits]` in `antiphon.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Bytes in a JSON request body.
    pub body_bytes: usize,
    /// Bytes in a composer payload's `source`.
    pub source_bytes: usize,
    /// Nodes in a composer payload.
    pub nodes: usize,
    /// Bytes in one uploaded file.
    pub upload_bytes: usize,
    /// Bytes in all of one person's uploaded files.
    pub upload_quota_bytes: u64,
    /// Files attached to one message.
    pub attachments: usize,
    /// Fields in a form.
    pub form_fields: usize,
    /// Options in a choice or a select field.
    pub options: usize,
    /// Inbox rows that wait in one entity.
    pub pending_inbox: usize,
    /// Commands of one entity.
    pub commands: usize,
    /// Elements in one generated UI.
    pub ui_elements: usize,
    /// Model calls in one wake.
    pub model_steps: usize,
    /// Generations of child entities.
    pub child_depth: usize,
    /// Secrets of one person, or of the installation.
    pub secrets: usize,
}

impl Default for Limits {
    fn default() -> Self {
        const MIB: usize = 1 << 20;
        Self {
            body_bytes: 4 * MIB,
            source_bytes: MIB,
            nodes: 10_000,
            upload_bytes: 25 * MIB,
            upload_quota_bytes: 1 << 30,
            attachments: 20,
            form_fields: 50,
            options: 500,
            pending_inbox: 10_000,
            commands: 10_000,
            ui_elements: 500,
            model_steps: 50,
            child_depth: 8,
            secrets: 1000,
        }
    }
}
