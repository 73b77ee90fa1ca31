//! The parts of Discord's objects that are read. Other fields are ignored.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Deserialize)]
pub(super) struct User {
    pub(super) id: String,
    pub(super) username: String,
    pub(super) global_name: Option<String>,
    #[serde(default)]
    pub(super) bot: bool,
}

impl User {
    pub(super) fn name(&self) -> &str {
        self.global_name.as_deref().unwrap_or(&self.username)
    }
}

#[derive(Deserialize)]
pub(super) struct Application {
    pub(super) id: String,
    #[serde(default)]
    flags: u64,
}

impl Application {
    /// Whether its Message Content intent is switched on, with or without Discord's review.
    pub(super) fn reads_content(&self) -> bool {
        self.flags & (1 << 18 | 1 << 19) != 0
    }
}

#[derive(Clone, Deserialize)]
pub(super) struct Member {
    pub(super) user: Option<User>,
    #[serde(default)]
    pub(super) roles: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub(super) id: String,
    pub(super) name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Guild {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) roles: Vec<Role>,
    #[serde(default)]
    pub(super) channels: Vec<Channel>,
    #[serde(default)]
    pub(super) threads: Vec<Channel>,
}

#[derive(Deserialize)]
pub(super) struct Role {
    pub(super) id: String,
    pub(super) name: String,
    #[serde(default)]
    pub(super) position: i64,
    pub(super) tags: Option<RoleTags>,
}

#[derive(Deserialize)]
pub(super) struct RoleTags {
    pub(super) bot_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    pub(super) filename: String,
    pub(super) url: String,
    pub(super) size: Option<u64>,
    pub(super) content_type: Option<String>,
}

/// What a message holds. A forwarded one has only this.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Body {
    pub(super) content: String,
    pub(super) attachments: Vec<Attachment>,
    pub(super) mentions: Vec<User>,
    pub(super) mention_roles: Vec<String>,
    pub(super) flags: u64,
    pub(super) sticker_items: Vec<Value>,
    pub(super) poll: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: String,
    #[serde(default, rename = "type")]
    pub(super) kind: u8,
    pub(super) channel_id: String,
    pub(super) guild_id: Option<String>,
    pub(super) author: User,
    pub(super) member: Option<Member>,
    pub(super) edited_timestamp: Option<String>,
    pub(super) webhook_id: Option<String>,
    pub(super) referenced_message: Option<Referenced>,
    #[serde(default)]
    pub(super) message_snapshots: Vec<Snapshot>,
    #[serde(flatten)]
    pub(super) body: Body,
}

#[derive(Deserialize)]
pub(super) struct Referenced {
    pub(super) id: String,
    pub(super) author: Option<User>,
    #[serde(default)]
    pub(super) flags: u64,
}

#[derive(Deserialize)]
pub(super) struct Snapshot {
    pub(super) message: Body,
}

/// What a create gives back.
#[derive(Deserialize)]
pub(super) struct Created {
    pub(super) id: String,
    #[serde(default)]
    pub(super) content: String,
    #[serde(default)]
    pub(super) components: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Interaction {
    pub(super) id: String,
    #[serde(rename = "type")]
    pub(super) kind: u8,
    pub(super) token: String,
    pub(super) channel_id: String,
    pub(super) guild_id: Option<String>,
    /// Whether it comes from a server, the bot's own private chat, or other people's.
    pub(super) context: Option<u8>,
    pub(super) member: Option<Member>,
    pub(super) user: Option<User>,
    /// The message with the control, or with the button that opened the modal.
    pub(super) message: Option<Referenced>,
    pub(super) data: InteractionData,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct InteractionData {
    pub(super) name: String,
    pub(super) options: Vec<GivenOption>,
    pub(super) custom_id: String,
    pub(super) values: Vec<String>,
    pub(super) components: Vec<Labelled>,
    pub(super) resolved: Resolved,
}

#[derive(Deserialize)]
pub(super) struct GivenOption {
    pub(super) name: String,
    #[serde(default)]
    pub(super) value: Value,
    #[serde(default)]
    pub(super) focused: bool,
}

#[derive(Deserialize)]
pub(super) struct Labelled {
    pub(super) component: Option<GivenInput>,
}

#[derive(Deserialize)]
pub(super) struct GivenInput {
    #[serde(rename = "type")]
    pub(super) kind: u8,
    pub(super) custom_id: String,
    #[serde(default)]
    pub(super) value: Value,
    pub(super) values: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Resolved {
    pub(super) attachments: HashMap<String, Attachment>,
}

#[derive(Deserialize)]
pub(super) struct GatewayInfo {
    pub(super) url: url::Url,
}

#[derive(Deserialize)]
pub(super) struct Ready {
    pub(super) session_id: String,
    pub(super) resume_gateway_url: Option<String>,
}

/// One message of the gateway.
#[derive(Deserialize)]
pub(super) struct Frame {
    pub(super) op: u8,
    pub(super) s: Option<u64>,
    pub(super) t: Option<String>,
    #[serde(default)]
    pub(super) d: Value,
}
