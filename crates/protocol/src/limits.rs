//! The sizes and rates past which input is refused.

use std::time::Duration;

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
    /// Child entities of one person that have work under way in one process. A spawn past it is refused.
    pub busy_children: usize,
    /// Secrets of one person, or of the installation.
    pub secrets: usize,
    /// Requests of one person to one process. The owner has no such limit, nor the six that follow.
    pub requests_per_minute: usize,
    /// Messages, answers and new conversations of one person, to one process.
    pub messages_per_minute: usize,
    /// Requests and live reads that one person has open with one process.
    pub open_requests: usize,
    /// Bytes of those requests' bodies and downloads.
    pub open_bytes: usize,
    /// Wakes that run as one person in one process. The rest wait.
    pub running_wakes: usize,
    /// Tokens that models read and write for a member or an admin in a UTC day.
    pub model_tokens_per_day: u64,
    /// The same for a guest.
    pub guest_model_tokens_per_day: u64,
    /// Connections to one process. The rest wait to be accepted.
    pub connections: usize,
    /// How long a client may stall while it sends or reads, or stay connected with no request.
    pub client_seconds: u32,
    /// How long a handler may go without starting or finishing a step, or streaming a word.
    pub wake_seconds: u32,
}

impl Limits {
    /// [`client_seconds`](Self::client_seconds) as a duration.
    pub fn client_patience(&self) -> Duration {
        Duration::from_secs(self.client_seconds.into())
    }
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
            busy_children: 1000,
            secrets: 1000,
            requests_per_minute: 30_000,
            messages_per_minute: 3000,
            open_requests: 1000,
            open_bytes: 256 * MIB,
            running_wakes: 64,
            model_tokens_per_day: 5_000_000,
            guest_model_tokens_per_day: 1_000_000,
            connections: 50_000,
            // Longer than the 60 seconds for which common proxies keep an idle connection.
            client_seconds: 75,
            wake_seconds: 3600,
        }
    }
}

/// Counts the items and members in a body of JSON before it is parsed, since tiny ones cost far more than their text.
#[derive(Clone, Copy, Debug)]
pub struct ValueCount {
    most: usize,
    count: usize,
    in_string: bool,
    escaped: bool,
}

impl ValueCount {
    /// The most values in one answer of a model, an MCP server or a chat platform.
    pub const FROM_A_SERVER: usize = 1 << 18;
    /// A body may hold one value for this many of [`Limits::body_bytes`].
    const BYTES_PER_VALUE: usize = 16;

    /// The count at the start of a body.
    pub fn new(limits: &Limits) -> Self {
        Self { most: limits.body_bytes / Self::BYTES_PER_VALUE, ..Self::unlimited() }
    }

    /// A count with no limit of its own.
    pub fn unlimited() -> Self {
        Self { most: usize::MAX, count: 0, in_string: false, escaped: false }
    }

    /// The count of a whole text.
    pub fn of(json: &[u8]) -> usize {
        Self::unlimited().add(json).unwrap_or(usize::MAX)
    }

    /// Reads more of the body. Gives the count so far, or else words that name the limit which it has passed.
    pub fn add(&mut self, json: &[u8]) -> Result<usize, String> {
        for &byte in json {
            self.count += usize::from(!self.in_string && matches!(byte, b',' | b'[' | b'{'));
            self.in_string ^= byte == b'"' && !self.escaped;
            self.escaped = byte == b'\\' && !self.escaped;
        }
        if self.count > self.most {
            let (most, share) = (self.most, Self::BYTES_PER_VALUE);
            return Err(format!("over {most} JSON values (one for each {share} of limits.body_bytes)"));
        }
        Ok(self.count)
    }
}
