//! The Bot API's methods.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State as Given};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{BOT_ID, Sent, Shared, State, TOKEN, USERNAME, checks};
use crate::parameters::{self, Upload};
use crate::platform::{Mishap, Seen};

/// For all chats, for any one, and for a group: how many writes, in how many seconds.
const OVERALL: (usize, u64) = (30, 1);
const IN_A_CHAT: (usize, u64) = (3, 3);
const IN_A_GROUP: (usize, u64) = (20, 60);

enum Refusal {
    /// The bot has broken a rule.
    Violation(String),
    /// It could not have known.
    Because(u16, &'static str, Value),
    Hangup,
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::Violation(why)
    }
}

fn because<T>(status: u16, description: &'static str) -> Result<T, Refusal> {
    Err(Refusal::Because(status, description, json!({})))
}

pub(super) async fn call(
    Given(shared): Given<Arc<Shared>>,
    Path((bot, method)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (body, upload) = parameters::read(&headers, body).await;
    shared.state.lock().traffic.push(json!({ "method": method, "body": body }));
    let result = match method.as_str() {
        _ if bot != format!("bot{TOKEN}") || shared.state.lock().revoked => because(401, "Unauthorized"),
        "getUpdates" => get_updates(&shared, &body).await,
        _ => shared.state.lock().call(&method, &body, upload, shared.clock.elapsed()),
    };
    let (status, description, parameters) = match result {
        Ok(result) => {
            shared.changed.send_replace(());
            return Json(json!({ "ok": true, "result": result })).into_response();
        }
        Err(Refusal::Hangup) => {
            shared.changed.send_replace(());
            let broken = futures_util::stream::iter([Err::<Vec<u8>, _>(std::io::Error::other("hung up"))]);
            return Body::from_stream(broken).into_response();
        }
        Err(Refusal::Because(502, ..)) => return (StatusCode::BAD_GATEWAY, "<html>Bad Gateway</html>").into_response(),
        Err(Refusal::Because(status, description, parameters)) => (status, description.to_owned(), parameters),
        Err(Refusal::Violation(why)) => {
            shared.state.lock().violations.push(format!("{method}: {why}"));
            (400, format!("Bad Request: {why}"), json!({}))
        }
    };
    shared.changed.send_replace(());
    let refusal = json!({ "ok": false, "error_code": status, "description": description, "parameters": parameters });
    (StatusCode::from_u16(status).expect("a status"), Json(refusal)).into_response()
}

pub(super) async fn file(Given(shared): Given<Arc<Shared>>, Path((bot, index)): Path<(String, usize)>) -> Response {
    let _ = shared.changed.subscribe().wait_for(|()| !shared.state.lock().downloads_stall).await;
    let content = shared.state.lock().files.get(index).cloned().filter(|_| bot == format!("bot{TOKEN}"));
    content.ok_or(StatusCode::NOT_FOUND).into_response()
}

async fn get_updates(shared: &Shared, body: &Value) -> Result<Value, Refusal> {
    let mut changes = shared.changed.subscribe();
    let poll = {
        let mut state = shared.state.lock();
        state.updates.retain(|update| update["update_id"].as_i64() >= body["offset"].as_i64());
        state.polls += 1;
        state.polls
    };
    shared.changed.send_replace(());
    let deadline = shared.clock.elapsed() + Duration::from_secs(body["timeout"].as_u64().unwrap_or_default());
    loop {
        {
            let mut state = shared.state.lock();
            if state.revoked {
                return because(401, "Unauthorized");
            } else if state.webhook.is_some() {
                return because(409, "Conflict: can't use getUpdates method while webhook is active");
            } else if state.polls != poll {
                state.clashes.push(Instant::now());
                return because(409, "Conflict: terminated by other getUpdates request");
            } else if !state.updates.is_empty() || shared.clock.elapsed() >= deadline {
                return Ok(state.updates.iter().take(100).cloned().collect());
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = shared.clock.sleep_until(deadline) => {}
        }
    }
}

impl State {
    fn call(&mut self, method: &str, body: &Value, upload: Option<Upload>, now: Duration) -> Result<Value, Refusal> {
        match method {
            "getMe" => return Ok(json!({ "id": BOT_ID, "is_bot": true, "first_name": "Bot", "username": USERNAME })),
            "sendMessage" | "editMessageText" => return self.write(method, body, None, now),
            "sendDocument" => {
                let file = upload.filter(|it| it.field == "document").ok_or("there is no document".to_owned())?;
                if file.content.is_empty() {
                    return because(400, "Bad Request: file must be non-empty");
                }
                return self.write(method, body, Some((file.name, file.content)), now);
            }
            "getFile" => {
                let index = body["file_id"].as_str().and_then(|id| id.parse::<usize>().ok());
                let (index, file) =
                    index.and_then(|it| Some((it, self.files.get(it)?))).ok_or("wrong file_id".to_owned())?;
                if file.len() > 20 << 20 {
                    return because(400, "Bad Request: file is too big");
                }
                return Ok(
                    json!({ "file_id": body["file_id"], "file_unique_id": "u", "file_path": format!("files/{index}") }),
                );
            }
            "setWebhook" => self.webhook = Some(checks::webhook(body).map(|()| body.clone())?),
            "deleteWebhook" => self.webhook = None,
            "sendChatAction" => drop(self.reach(&body["chat_id"], now)?),
            "deleteMessage" => {
                let (chat, id) = (self.reach(&body["chat_id"], now)?, body["message_id"].as_i64().unwrap_or_default());
                self.sent.entry(chat).or_default().retain(|sent| sent.seen.id != id.to_string());
                self.deleted.insert((chat, id));
            }
            "setMyCommands" => {
                let chat = body["scope"]["chat_id"].as_i64().unwrap_or_default();
                match checks::menu(body) {
                    // Its limit is not published.
                    Err(why) if why == "BOT_COMMANDS_TOO_MUCH" => {
                        return because(400, "Bad Request: BOT_COMMANDS_TOO_MUCH");
                    }
                    names => drop(self.menus.insert(chat, names?)),
                }
            }
            "answerCallbackQuery" => {
                let answer = body["callback_query_id"].as_str().and_then(|id| self.taps.get_mut(id));
                let answer =
                    answer.filter(|it| it.is_none()).ok_or("the query is unknown, or has its answer".to_owned())?;
                if body["text"].as_str().is_some_and(|text| text.chars().count() > 200) {
                    return Err("MESSAGE_TOO_LONG".to_owned().into());
                }
                *answer = Some(body["text"].clone());
            }
            _ => return because(404, "Not Found"),
        }
        Ok(true.into())
    }

    /// The chat's id, if the bot may call about it now.
    fn reach(&self, chat: &Value, now: Duration) -> Result<i64, Refusal> {
        let chat = chat.as_i64().ok_or("chat_id is empty".to_owned())?;
        if let Some(new) = self.moved.get(&chat) {
            let description = "Bad Request: group chat was upgraded to a supergroup chat";
            return Err(Refusal::Because(400, description, json!({ "migrate_to_chat_id": new })));
        }
        match () {
            () if self.held_until.get(&chat).is_some_and(|until| now < *until) => {
                Err("retry_after was ignored".to_owned().into())
            }
            () if self.blocked.contains(&chat) => because(403, "Forbidden: bot was blocked by the user"),
            () if self.muted.contains_key(&chat) => because(400, self.muted[&chat]),
            () if !self.opened.contains(&chat) => {
                because(403, "Forbidden: bot can't initiate conversation with a user")
            }
            () => Ok(chat),
        }
    }

    fn count(&mut self, chat: i64, now: Duration) -> Result<(), Refusal> {
        let group = (chat < 0).then_some((chat, IN_A_GROUP));
        for (key, (most, seconds)) in [(0, OVERALL), (chat, IN_A_CHAT)].into_iter().chain(group) {
            let recent = self
                .writes
                .entry(key)
                .or_default()
                .iter()
                .rev()
                .take_while(|at| now - **at < Duration::from_secs(seconds));
            if recent.count() >= most {
                self.violations.push(format!("more than {most} writes in {seconds} s to {key}"));
                return Err(Refusal::Because(429, "Too Many Requests", json!({ "retry_after": seconds })));
            }
        }
        [0, chat].into_iter().for_each(|key| self.writes.entry(key).or_default().push_back(now));
        Ok(())
    }

    fn write(
        &mut self,
        method: &str,
        body: &Value,
        file: Option<(String, Vec<u8>)>,
        now: Duration,
    ) -> Result<Value, Refusal> {
        let chat = self.reach(&body["chat_id"], now)?;
        if body["message_thread_id"].as_i64().is_some_and(|topic| self.deleted_topics.contains(&topic)) {
            return because(400, "Bad Request: message thread not found");
        }
        self.count(chat, now)?;
        let mishap = self.mishaps.entry(chat).or_default().pop_front();
        match mishap {
            Some(Mishap::Throttle(wait)) => {
                self.held_until.insert(chat, now + wait);
                return Err(Refusal::Because(429, "Too Many Requests", json!({ "retry_after": wait.as_secs() })));
            }
            Some(Mishap::ServerError) => return because(502, "Bad Gateway"),
            Some(Mishap::Hangup) => return Err(Refusal::Hangup),
            Some(Mishap::BadMarkup) => return because(400, "Bad Request: can't parse entities"),
            Some(Mishap::LostReply) | None => {}
        }
        let (text, code) = if file.is_some() { Default::default() } else { checks::text(body)? };
        let controls = checks::keyboard(body)?;
        let (place, id) = (self.place(chat, body["message_thread_id"].as_i64()), body["message_id"].as_i64());
        let id = id.unwrap_or(self.last_message_id + 1);
        let (seen, messages) = (
            Seen { id: id.to_string(), place, text, code, controls, file, edits: 0 },
            self.sent.entry(chat).or_default(),
        );
        if method != "editMessageText" {
            messages.push(Sent { seen, body: body.clone() });
            self.last_message_id = id;
            self.last_sent_at.insert(chat, Instant::now());
        } else {
            let Some(sent) = messages.iter_mut().find(|sent| sent.seen.id == seen.id) else {
                return because(400, "Bad Request: message to edit not found");
            };
            if ["text", "entities", "reply_markup"].iter().all(|part| sent.body[part] == body[part]) {
                return because(400, "Bad Request: message is not modified");
            }
            *sent =
                Sent { seen: Seen { place: sent.seen.place, edits: sent.seen.edits + 1, ..seen }, body: body.clone() };
        }
        let message = json!({ "message_id": id, "date": 0, "chat": self.chat_json(place), "text": body["text"] });
        if mishap.is_some() { Err(Refusal::Hangup) } else { Ok(message) }
    }
}
