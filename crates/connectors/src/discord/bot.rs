//! The engine's calls, as Discord's.

use std::collections::HashMap;
use std::time::Duration;

use antiphon_protocol::command::SlashCommand;
use antiphon_runtime::{Bridge, Error, File};
use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::Method;
use reqwest::multipart::Form;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::commands::{self, Renamed};
use super::directory::Directory;
use super::rest::{Call, Rest};
use super::wire::{Channel, Created, User};
use super::{components, limiter};
use crate::layout::Message;
use crate::{Adapter, Chat, Fault, Limits, Rate, RemoteFile, http};

/// Discord publishes no figure. This is the usual one, and its headers are followed where they say less.
const PER_CHANNEL: &[Rate] = &[Rate { count: 5, per: Duration::from_secs(5) }];
/// What any bot may upload. A boosted server takes more.
const FILE_BYTES: u64 = 10 << 20;
const RENAMED: &str = "renamed options";

pub(super) struct Bot {
    pub(super) rest: Rest,
    pub(super) bridge: Bridge,
    pub(super) user: User,
    pub(super) application: String,
    pub(super) directory: Directory,
    /// It is stored, because a resumed session brings commands before any are published.
    pub(super) renamed: Mutex<Renamed>,
    /// By account.
    private_channels: Mutex<HashMap<String, String>>,
}

impl Bot {
    pub(super) async fn new(rest: Rest, bridge: Bridge, user: User, application: String) -> Result<Self, Error> {
        let renamed = Mutex::new(bridge.note(RENAMED).await?.value.unwrap_or_default());
        let (directory, private_channels) = Default::default();
        Ok(Self { rest, bridge, user, application, directory, renamed, private_channels })
    }

    /// The chat in which this account did something. A thread is a channel, with limits of its own.
    pub(super) fn chat(&self, account: &str, channel: &str, in_server: bool) -> Chat {
        if in_server {
            return Chat::room(self.bridge.platform(), channel, None);
        }
        self.private_channels.lock().insert(account.to_owned(), channel.to_owned());
        Chat::private(self.bridge.platform(), account)
    }

    async fn channel(&self, chat: &Chat) -> Result<String, Fault> {
        let known = if chat.room { Some(chat.id.clone()) } else { self.private_channels.lock().get(&chat.id).cloned() };
        if let Some(channel) = known {
            return Ok(channel);
        }
        let body = json!({ "recipient_id": chat.id });
        let call = Call { method: Method::POST, path: &["users", "@me", "channels"], route: "open", body: Some(&body) };
        let Channel { id, .. } = self.rest.call(call).await?;
        self.private_channels.lock().insert(chat.id.clone(), id.clone());
        Ok(id)
    }
}

/// What each control does. Discord adds fields of its own to those that it gives back.
fn actions(rows: &[Value]) -> Vec<&Value> {
    let controls = rows.iter().filter_map(|row| row["components"].as_array()).flatten();
    controls.flat_map(|control| [&control["custom_id"], &control["url"]]).collect()
}

#[async_trait]
impl Adapter for Bot {
    fn limits(&self) -> Limits {
        Limits {
            capacity: components::CAPACITY,
            file_bytes: FILE_BYTES,
            private: PER_CHANNEL,
            room: PER_CHANNEL,
            overall: limiter::GLOBAL,
        }
    }

    async fn send(&self, chat: &Chat, message: &Message, nonce: &str) -> Result<String, Fault> {
        let (channel, mut body) = (self.channel(chat).await?, components::message(message, 0));
        (body["nonce"], body["enforce_nonce"]) = (nonce.into(), true.into());
        let path = &["channels", &channel, "messages"];
        let created: Created =
            self.rest.call(Call { method: Method::POST, path, route: "send", body: Some(&body) }).await?;
        // A repeat gives back the first try's message, which may have been an earlier draft.
        let rows = body["components"].as_array().map_or(&[][..], Vec::as_slice);
        if body["content"].as_str().map(str::trim) != Some(created.content.trim())
            || actions(rows) != actions(&created.components)
        {
            self.edit(chat, &created.id, message).await?;
        }
        Ok(created.id)
    }

    async fn send_file(&self, chat: &Chat, file: &File, nonce: &str) -> Result<(), Fault> {
        let attachments = [json!({ "id": 0, "filename": file.info.name })];
        let message = json!({ "attachments": attachments, "nonce": nonce, "enforce_nonce": true });
        let form = Form::new().text("payload_json", message.to_string()).part("files[0]", http::file_part(file)?);
        self.rest.post_form(&["channels", &self.channel(chat).await?, "messages"], "send", form).await.map(drop)
    }

    async fn edit(&self, chat: &Chat, id: &str, message: &Message) -> Result<(), Fault> {
        let (channel, body) = (self.channel(chat).await?, components::message(message, 0));
        let path = &["channels", &channel, "messages", id];
        self.rest
            .call::<IgnoredAny>(Call { method: Method::PATCH, path, route: "edit", body: Some(&body) })
            .await
            .map(drop)
    }

    async fn delete(&self, chat: &Chat, id: &str) -> Result<(), Fault> {
        let path = &["channels", &self.channel(chat).await?, "messages", id];
        match self.rest.call::<IgnoredAny>(Call { method: Method::DELETE, path, route: "delete", body: None }).await {
            // A bot that may not delete here may well still write.
            Err(Fault::Blocked(why)) => Err(Fault::Refused(why)),
            outcome => outcome.map(drop),
        }
    }

    async fn typing(&self, chat: &Chat) -> Result<(), Fault> {
        let path = &["channels", &self.channel(chat).await?, "typing"];
        self.rest.call::<IgnoredAny>(Call { method: Method::POST, path, route: "typing", body: None }).await.map(drop)
    }

    async fn download(&self, file: &RemoteFile, max_bytes: usize) -> Result<Vec<u8>, Fault> {
        self.rest.download(&file.reference, max_bytes).await
    }

    async fn publish_commands(&self, chat: Option<&Chat>, commands: &[SlashCommand]) -> Result<(), Fault> {
        if chat.is_some() {
            return Ok(());
        }
        let (body, renamed) = commands::declare(commands);
        if *self.renamed.lock() != renamed {
            let mut changes = self.bridge.changes();
            let stored = async { changes.keep(RENAMED, &renamed, None, None).map(|()| changes)?.commit().await };
            stored.await.map_err(|error| Fault::Unavailable(error.to_string()))?;
            *self.renamed.lock() = renamed;
        }
        let path = &["applications", &self.application, "commands"];
        self.rest
            .call::<IgnoredAny>(Call { method: Method::PUT, path, route: "commands", body: Some(&body) })
            .await
            .map(drop)
    }

    fn private_link(&self) -> Option<String> {
        Some(format!("https://discord.com/users/{}", self.user.id))
    }
}
