//! The Bot API's calls. The token is part of every address, so no address is ever logged or quoted.

use std::collections::HashMap;
use std::time::Duration;

use antiphon_protocol::command::SlashCommand;
use antiphon_runtime::{File, Settings};
use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::multipart::Form;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::{API_URL, TOKEN, menu, render};
use crate::layout::Message;
use crate::{Adapter, Chat, Fault, Limits, Rate, RemoteFile, http};

const TIMEOUT: Duration = Duration::from_secs(30);
/// What a bot may send.
const FILE_BYTES: u64 = 50_000_000;
/// A batch of a hundred updates stays far below this.
const RESPONSE_BYTES: usize = 16 << 20;

/// Telegram asks for about one message a second in a chat, and lets short bursts pass.
const IN_A_CHAT: Rate = Rate { count: 3, per: Duration::from_secs(3) };
const IN_A_GROUP: Rate = Rate { count: 20, per: Duration::from_secs(60) };
const OVERALL: Rate = Rate { count: 30, per: Duration::from_secs(1) };

/// What a 400 says when the fault is the chat's and not the message's, which can therefore wait.
const CLOSED_TO_THE_BOT: [&str; 7] = [
    "chat not found",
    "thread not found",
    "topic_closed",
    "not enough rights",
    "have no rights",
    "chat_write_forbidden",
    "chat_restricted",
];

const REVOKED: &str = "Telegram does not accept the bot token. Send /token to @BotFather, and enter the new one here.";

#[derive(Default, Deserialize)]
pub(super) struct Me {
    pub(super) id: i64,
    pub(super) username: String,
}

pub(super) struct Api {
    client: reqwest::Client,
    base: String,
    token: String,
    pub(super) me: Me,
    /// The ids that groups got when they became supergroups. A chat keeps its first id everywhere else.
    moved: Mutex<HashMap<String, i64>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    ok: bool,
    result: Value,
    description: String,
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
struct Parameters {
    retry_after: Option<u64>,
    migrate_to_chat_id: Option<i64>,
}

pub(super) enum Failure {
    Fault(Fault),
    /// Something else takes this bot's updates.
    Conflict(String),
    Moved(i64),
    NotModified,
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Fault(fault) => fault,
            Failure::Conflict(why) => Self::Unavailable(why),
            Failure::Moved(_) | Failure::NotModified => Self::Gone,
        }
    }
}

/// A message's id holds its chat's, since that can change.
pub(super) fn message_id(chat: i64, message: i64) -> String {
    format!("{chat}/{message}")
}

fn located(id: &str) -> Result<(i64, i64), Fault> {
    id.split_once('/').and_then(|(chat, message)| chat.parse().ok().zip(message.parse().ok())).ok_or(Fault::Gone)
}

impl Api {
    pub(super) async fn connect(settings: &Settings) -> Result<Self, Fault> {
        let url = settings.text(API_URL).and_then(|url| Url::parse(url).ok());
        let (Some(url), Some(token)) = (url, settings.secret(TOKEN)) else {
            return Err(Fault::Unauthorized("Enter the bot's token.".to_owned()));
        };
        let (client, base) = (http::client(&url)?, url.as_str().trim_end_matches('/').to_owned());
        let api = Self { client, base, token: token.to_owned(), me: Me::default(), moved: Mutex::default() };
        let me = api.call("getMe", &json!({})).await.map_err(|failure| match failure.into() {
            Fault::Unavailable(why) => Fault::Unavailable(format!("Telegram cannot be reached: {why}. Trying again.")),
            // An address with a malformed token does not exist.
            Fault::Refused(_) => Fault::Unauthorized(REVOKED.to_owned()),
            fault => fault,
        })?;
        Ok(Self { me, ..api })
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, method: &str, body: &Value) -> Result<T, Failure> {
        self.call_with(method, body, None).await
    }

    async fn call_with<T: DeserializeOwned>(
        &self,
        method: &str,
        body: &Value,
        document: Option<&File>,
    ) -> Result<T, Failure> {
        let request = self.client.post(format!("{}/bot{}/{method}", self.base, self.token));
        let request = match document {
            None => {
                request.json(body).timeout(TIMEOUT + Duration::from_secs(body["timeout"].as_u64().unwrap_or_default()))
            }
            Some(file) => {
                let fields = body.as_object().into_iter().flatten();
                let form = fields.fold(Form::new(), |form, (name, value)| form.text(name.clone(), value.to_string()));
                request
                    .multipart(form.part("document", http::file_part(file).map_err(Failure::Fault)?))
                    .timeout(http::FILE_TIMEOUT)
            }
        };
        let response = request.send().await.map_err(|error| Failure::Fault(http::unavailable(error)))?;
        let status = response.status().as_u16();
        let bytes = http::json_body(response, RESPONSE_BYTES).await.map_err(Failure::Fault)?;
        let unreadable =
            || Failure::Fault(Fault::Unavailable(format!("{method} got an unreadable answer, with status {status}")));
        let Ok(Envelope { ok, result, description, parameters }) = serde_json::from_slice(&bytes) else {
            return Err(match status {
                404 => Failure::Fault(Fault::Refused(format!("there is no {method}"))),
                413 => Failure::Fault(Fault::Refused("it is too large".to_owned())),
                _ => unreadable(),
            });
        };
        if ok {
            return T::deserialize(result).map_err(|_| unreadable());
        }
        let why = description.replace(&self.token, "[secret]");
        let says = |words: &[&str]| words.iter().any(|words| why.to_lowercase().contains(words));
        Err(Failure::Fault(match (status, parameters) {
            (_, Parameters { migrate_to_chat_id: Some(id), .. }) => return Err(Failure::Moved(id)),
            (409, _) => return Err(Failure::Conflict(why)),
            (400, _) if says(&["message is not modified"]) => return Err(Failure::NotModified),
            (429, Parameters { retry_after, .. }) => {
                Fault::Throttled { wait: Duration::from_secs(retry_after.unwrap_or(5).max(1)), overall: false }
            }
            (401, _) => Fault::Unauthorized(REVOKED.to_owned()),
            (403, _) => Fault::Blocked(why),
            (400, _) if says(&CLOSED_TO_THE_BOT) => Fault::Blocked(why),
            (400, _) if says(&["message to edit not found", "message to delete not found", "can't be edited"]) => {
                Fault::Gone
            }
            (400..500, _) if status != 408 => Fault::Refused(why),
            _ => Fault::Unavailable(format!("{method} failed with status {status}")),
        }))
    }

    fn chat_id(&self, chat: &Chat) -> Result<i64, Fault> {
        let moved = self.moved.lock().get(&chat.id).copied();
        moved.or(chat.id.parse().ok()).ok_or_else(|| Fault::Refused("that is no chat's id".to_owned()))
    }

    /// Makes a call about a chat, under whichever id it now has.
    async fn call_in(
        &self,
        chat: &Chat,
        method: &str,
        body: impl Fn(i64) -> Value,
        document: Option<&File>,
    ) -> Result<(i64, Value), Fault> {
        let id = self.chat_id(chat)?;
        match self.call_with(method, &body(id), document).await {
            Err(Failure::Moved(id)) => {
                self.moved.lock().insert(chat.id.clone(), id);
                Ok((id, self.call_with(method, &body(id), document).await?))
            }
            result => Ok((id, result?)),
        }
    }

    /// Adds a message to a chat, and gives its id.
    async fn post(&self, chat: &Chat, method: &str, body: &Value, document: Option<&File>) -> Result<String, Fault> {
        let to = async |chat: &Chat| self.call_in(chat, method, |id| addressed(body.clone(), id, chat), document).await;
        let (id, sent) = match to(chat).await {
            // The person has deleted the topic, and still wants its reminders.
            Err(Fault::Blocked(why)) if !chat.room && chat.topic.is_some() && why.contains("thread not found") => {
                to(&Chat { topic: None, ..chat.clone() }).await
            }
            sent => sent,
        }?;
        Ok(message_id(id, sent["message_id"].as_i64().unwrap_or_default()))
    }
}

fn addressed(mut body: Value, id: i64, chat: &Chat) -> Value {
    body["chat_id"] = id.into();
    if let Some(topic) = chat.topic.as_ref().and_then(|topic| topic.parse::<i64>().ok()) {
        body["message_thread_id"] = topic.into();
    }
    body
}

#[async_trait]
impl Adapter for Api {
    fn limits(&self) -> Limits {
        Limits {
            capacity: render::CAPACITY,
            file_bytes: FILE_BYTES,
            private: &[IN_A_CHAT],
            room: &[IN_A_CHAT, IN_A_GROUP],
            overall: OVERALL,
        }
    }

    async fn send(&self, chat: &Chat, message: &Message, _nonce: &str) -> Result<String, Fault> {
        self.post(chat, "sendMessage", &render::message(message), None).await
    }

    async fn send_file(&self, chat: &Chat, file: &File, _nonce: &str) -> Result<(), Fault> {
        // The question that follows it is what should ring.
        self.post(chat, "sendDocument", &json!({ "disable_notification": true }), Some(file)).await.map(drop)
    }

    async fn edit(&self, _chat: &Chat, id: &str, message: &Message) -> Result<(), Fault> {
        let ((chat, id), mut body) = (located(id)?, render::message(message));
        (body["chat_id"], body["message_id"]) = (chat.into(), id.into());
        match self.call::<Value>("editMessageText", &body).await {
            Ok(_) | Err(Failure::NotModified) => Ok(()),
            Err(failure) => Err(failure.into()),
        }
    }

    async fn delete(&self, _chat: &Chat, id: &str) -> Result<(), Fault> {
        let (chat, id) = located(id)?;
        Ok(self.call::<Value>("deleteMessage", &json!({ "chat_id": chat, "message_id": id })).await.map(drop)?)
    }

    async fn typing(&self, chat: &Chat) -> Result<(), Fault> {
        self.call_in(chat, "sendChatAction", |id| addressed(json!({ "action": "typing" }), id, chat), None)
            .await
            .map(drop)
    }

    async fn download(&self, file: &RemoteFile, max_bytes: usize) -> Result<Vec<u8>, Fault> {
        let found: Value = self.call("getFile", &json!({ "file_id": file.reference })).await.map_err(|failure| {
            match failure.into() {
                Fault::Refused(why) if why.contains("too big") => {
                    Fault::Refused("Telegram lets a bot fetch at most 20 MB".to_owned())
                }
                fault => fault,
            }
        })?;
        let path = found["file_path"].as_str().ok_or_else(|| Fault::Refused("Telegram no longer has it".to_owned()))?;
        let request =
            self.client.get(format!("{}/file/bot{}/{path}", self.base, self.token)).timeout(http::FILE_TIMEOUT);
        let response = request.send().await.map_err(http::unavailable)?;
        if !response.status().is_success() {
            return Err(Fault::Unavailable(format!("the download failed with status {}", response.status().as_u16())));
        }
        http::body(response, max_bytes).await
    }

    /// Telegram's real limit is on the total size, and is not published, so a refused menu is tried at half the length.
    async fn publish_commands(&self, chat: Option<&Chat>, commands: &[SlashCommand]) -> Result<(), Fault> {
        let mut entries = menu::entries(commands);
        loop {
            let scoped = |id: i64| json!({ "commands": entries, "scope": { "type": "chat", "chat_id": id } });
            let result = match chat {
                Some(chat) => self.call_in(chat, "setMyCommands", scoped, None).await.map(drop),
                None => self
                    .call::<Value>("setMyCommands", &json!({ "commands": entries }))
                    .await
                    .map(drop)
                    .map_err(Fault::from),
            };
            match result {
                Err(Fault::Refused(why)) if why.contains("BOT_COMMANDS_TOO_MUCH") && entries.len() > 1 => {
                    entries.truncate(entries.len() / 2);
                }
                result => return result,
            }
        }
    }

    fn private_link(&self) -> Option<String> {
        Some(format!("https://t.me/{}?start={{code}}", self.me.username))
    }
}
