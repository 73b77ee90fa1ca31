//! The REST API and the attachment host.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::world::{Request, World, items, text};
use super::{Shared, TOKEN, ids, rules};
use crate::parameters::{self, Upload};
use crate::platform::{Mishap, Place};

const SECOND: Duration = Duration::from_secs(1);
const PER_SECOND: usize = 50;
/// Discord publishes no size for its buckets. These are what bots commonly see for messages in one channel.
const BUCKET_SIZE: usize = 5;
const BUCKET_LIFE: Duration = Duration::from_secs(5);
const NONCE_LIFE: Duration = Duration::from_secs(3 * 60);
const FILE_BYTES: usize = 10 << 20;
const MESSAGE_CONTENT_FLAG: u64 = 1 << 19;

/// Why a request did not succeed.
pub(super) enum Refusal {
    /// A status and Discord's code, for something that the bot could not have known.
    Error(u16, u32, &'static str),
    /// The same, for a rule that the bot broke.
    Breach(u16, u32, String),
    /// A 429, and whether it is for the global limit.
    Wait(Duration, bool),
    Hangup,
}

impl From<String> for Refusal {
    fn from(rule: String) -> Self {
        Self::Breach(400, 50035, rule)
    }
}

/// A response's JSON, or null for none.
pub(super) type Answer = Result<Value, Refusal>;

pub(super) const UNKNOWN_MESSAGE: Refusal = Refusal::Error(404, 10008, "Unknown Message");

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, Router::new().fallback(handle).layer(DefaultBodyLimit::disable()).with_state(shared))
        .await
        .expect("serving never ends");
}

async fn handle(State(shared): State<Arc<Shared>>, method: Method, uri: Uri, sent: HeaderMap, body: Bytes) -> Response {
    let path = uri.path().strip_prefix("/api/v10");
    let (mut body, upload) = parameters::read(&sent, body).await;
    let body = match uri.query() {
        Some(query) => query.split('&').filter_map(|pair| pair.split_once('=')).collect(),
        None if upload.is_some() => body["payload_json"].take(),
        None => body,
    };
    let request = Request { method: method.to_string(), path: path.unwrap_or(uri.path()).to_owned(), body };
    shared.change(|world| {
        let mut headers = HeaderMap::new();
        let response = match path {
            Some(_) => {
                let answer = world.answer(&request, upload, &sent, &mut headers);
                world.respond(&request, answer)
            }
            None => world.file(&request.path, &sent),
        };
        world.requests.push(request);
        (headers, response).into_response()
    })
}

impl World {
    fn file(&mut self, path: &str, sent: &HeaderMap) -> Response {
        if sent.contains_key("authorization") {
            self.violations.push(format!("the token was sent to {path}"));
        }
        if self.downloads_stall {
            return Body::from_stream(futures_util::stream::pending::<io::Result<Bytes>>()).into_response();
        }
        let id = path.strip_prefix("/attachments/").and_then(|rest| rest.split('/').next());
        id.and_then(|id| self.files.get(id)).cloned().ok_or(StatusCode::NOT_FOUND).into_response()
    }

    fn respond(&mut self, request: &Request, answer: Answer) -> Response {
        let (status, body) = match answer {
            Ok(Value::Null) => return StatusCode::NO_CONTENT.into_response(),
            Ok(body) => (200, body),
            Err(Refusal::Error(status, code, message)) => (status, json!({ "code": code, "message": message })),
            Err(Refusal::Breach(status, code, rule)) => {
                self.violations.push(format!("{} {}: {rule}", request.method, request.path));
                (status, json!({ "code": code, "message": rule }))
            }
            Err(Refusal::Wait(wait, global)) => {
                let (message, seconds) = ("You are being rate limited.", wait.as_secs_f64());
                (429, json!({ "code": 0, "message": message, "retry_after": seconds, "global": global }))
            }
            Err(Refusal::Hangup) => {
                let broken = futures_util::stream::iter([Err::<Bytes, _>(io::Error::other("hung up"))]);
                return Body::from_stream(broken).into_response();
            }
        };
        (StatusCode::from_u16(status).expect("a real status"), Json(body)).into_response()
    }

    fn answer(
        &mut self,
        request: &Request,
        upload: Option<Upload>,
        sent: &HeaderMap,
        headers: &mut HeaderMap,
    ) -> Answer {
        let header = |name: &str| sent.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (method, body) = (request.method.as_str(), &request.body);
        let path: Vec<&str> = request.path.split('/').skip(1).collect();
        if !header("user-agent").starts_with("DiscordBot (") {
            return Err(Refusal::Breach(403, 40333, "the user agent is not a bot's".into()));
        }
        if method == "POST" && header("content-length").is_empty() {
            return Err(Refusal::Breach(411, 0, "a POST has no length".into()));
        }
        match (method, &path[..]) {
            ("POST", ["interactions", id, token, "callback"]) => return self.acknowledge(id, token, body),
            (_, ["webhooks", ids::APPLICATION, token, rest @ ..]) => return self.follow_up(method, token, rest, body),
            _ => {}
        }
        if self.revoked || header("authorization").strip_prefix("Bot ") != Some(TOKEN) {
            return Err(Refusal::Error(401, 0, "401: Unauthorized"));
        }
        self.spend_globally()?;
        match (method, &path[..]) {
            ("GET", ["users", "@me"]) => Ok(ids::bot_object()),
            ("GET", ["applications", "@me"]) => {
                let flags = if self.gateway.content_allowed { MESSAGE_CONTENT_FLAG } else { 0 };
                Ok(json!({ "id": ids::APPLICATION, "name": "Loopback", "flags": flags }))
            }
            ("GET", ["gateway", "bot"]) => Ok(self.gateway.description()),
            ("GET", ["guilds", id]) => {
                ids::room_of_server(id).map(ids::server_object).ok_or(Refusal::Error(404, 10004, "Unknown Guild"))
            }
            ("GET", ["guilds", server, "members", account]) => {
                let found = ids::person_of(account).zip(ids::room_of_server(server));
                let (person, room) = found.ok_or(Refusal::Error(404, 10007, "Unknown Member"))?;
                let roles = self.roles.get(&(person, room)).cloned().unwrap_or_default();
                Ok(json!({ "user": ids::user_object(person), "roles": roles }))
            }
            ("POST", ["users", "@me", "channels"]) if self.hasty_openings > 0 => {
                self.hasty_openings -= 1;
                Err(Refusal::Error(400, 40003, "You are opening direct messages too fast."))
            }
            ("POST", ["users", "@me", "channels"]) => {
                let person = ids::person_of(text(&body["recipient_id"])).ok_or("no such recipient".to_owned())?;
                Ok(ids::channel_object(Place::Private(person)))
            }
            ("PUT", ["applications", ids::APPLICATION, "commands"]) => {
                self.spend("commands", "", headers)?;
                rules::commands(items(body))?;
                self.commands = items(body).to_vec();
                Ok(body.clone())
            }
            (_, ["channels", id, rest @ ..]) => {
                let place = ids::place_of(id).ok_or(Refusal::Breach(404, 10003, "Unknown Channel".into()))?;
                self.in_channel(method, place, rest, (body, upload), headers)
            }
            _ => Err(Refusal::Breach(404, 0, "no such route".into())),
        }
    }

    fn in_channel(
        &mut self,
        method: &str,
        place: Place,
        path: &[&str],
        (body, upload): (&Value, Option<Upload>),
        headers: &mut HeaderMap,
    ) -> Answer {
        let (now, channel) = (self.clock.elapsed(), ids::channel(place));
        if let Some(&until) = self.throttled_until.get(&place).filter(|until| **until > now) {
            self.violations.push(format!("{method} {path:?} in {place:?} came before a 429's wait was over"));
            return Err(Refusal::Wait(until - now, false));
        }
        match (method, path) {
            ("GET", []) => Ok(ids::channel_object(place)),
            ("GET", ["messages"]) => {
                self.spend("history", &channel, headers)?;
                self.page_of_history(place, body)
            }
            ("POST", ["typing"]) => self.spend("typing", &channel, headers).map(|()| Value::Null),
            ("POST", ["messages"]) => {
                self.spend("create", &channel, headers)?;
                self.despite_mishaps(place, |world| world.create(place, body, upload))
            }
            ("PATCH", ["messages", id]) => {
                self.spend("edit", &channel, headers)?;
                self.despite_mishaps(place, |world| {
                    rules::message(body)?;
                    let message =
                        world.live_message(place, id).filter(|it| !it.is_ephemeral()).ok_or(UNKNOWN_MESSAGE)?;
                    message.edit(body);
                    Ok(message.object())
                })
            }
            ("DELETE", ["messages", id]) => {
                self.spend("delete", &channel, headers)?;
                self.delete(place, id).map(|()| Value::Null)
            }
            _ => Err(Refusal::Breach(404, 0, "no such route".into())),
        }
    }

    /// Newest first, and without the fields that only the gateway adds.
    fn page_of_history(&self, place: Place, query: &Value) -> Answer {
        let number = |value: &Value| text(value).parse::<u64>().ok();
        let (after, before, limit) = (number(&query["after"]), number(&query["before"]), number(&query["limit"]));
        let limit = limit.unwrap_or(50) as usize;
        if !(1..=100).contains(&limit) || after.is_some() && before.is_some() {
            return Err("a page has 1 to 100 messages, and one bound".to_owned().into());
        }
        let people = self.history.get(&place).into_iter().flatten();
        let kept = people.filter(|it| !self.heard[&(place, text(&it["id"]).to_owned())]).cloned();
        let mut all: Vec<Value> = kept.chain(self.shown(place).map(|message| message.object())).collect();
        all.retain(|it| number(&it["id"]) > after && before.is_none_or(|before| number(&it["id"]) < Some(before)));
        all.sort_by_key(|it| std::cmp::Reverse(number(&it["id"])));
        for message in all.iter_mut().filter_map(Value::as_object_mut) {
            message.retain(|name, _| name != "guild_id" && name != "member");
        }
        let skipped = if after.is_some() { all.len().saturating_sub(limit) } else { 0 };
        Ok(all.into_iter().skip(skipped).take(limit).collect())
    }

    fn despite_mishaps(&mut self, place: Place, act: impl FnOnce(&mut Self) -> Answer) -> Answer {
        match self.mishaps.get_mut(&place).and_then(|queue| queue.pop_front()) {
            None => act(self),
            Some(Mishap::Throttle(wait)) => {
                self.throttled_until.insert(place, self.clock.elapsed() + wait);
                Err(Refusal::Wait(wait, false))
            }
            Some(Mishap::ServerError) => Err(Refusal::Error(502, 0, "Bad Gateway")),
            Some(Mishap::Hangup) => Err(Refusal::Hangup),
            Some(Mishap::LostReply) => act(self).and(Err(Refusal::Hangup)),
            Some(Mishap::BadMarkup) => Err(Refusal::Error(400, 50035, "Invalid Form Body")),
        }
    }

    fn create(&mut self, place: Place, body: &Value, upload: Option<Upload>) -> Answer {
        match &upload {
            None => rules::message(body)?,
            Some(file) if file.content.len() > FILE_BYTES => {
                return Err(Refusal::Breach(413, 40005, "Request entity too large".into()));
            }
            Some(file) => rules::attachment(body, &file.field)?,
        }
        if matches!(place, Place::Private(person) if self.blocked.contains(&person)) {
            return Err(Refusal::Error(403, 50007, "Cannot send messages to this user"));
        }
        let (now, nonce) = (self.clock.elapsed(), body["nonce"].as_str());
        // A nonce belongs to the author, whatever the channel.
        let earlier = nonce.and_then(|nonce| self.nonces.get(nonce)).filter(|_| body["enforce_nonce"] == true);
        if let Some((_, place, id)) = earlier.filter(|(used, ..)| now < *used + NONCE_LIFE) {
            return self.message(*place, id).map(|message| message.object()).ok_or(UNKNOWN_MESSAGE);
        }
        let object = self.post(place, body);
        let posted = self.live_message(place, text(&object["id"])).ok_or(UNKNOWN_MESSAGE)?;
        posted.seen.file = upload.map(|file| (text(&body["attachments"][0]["filename"]).to_owned(), file.content));
        self.nonces.extend(nonce.map(|nonce| (nonce.to_owned(), (now, place, text(&object["id"]).to_owned()))));
        Ok(object)
    }

    fn delete(&mut self, place: Place, id: &str) -> Result<(), Refusal> {
        if let Some(own) = self.live_message(place, id) {
            own.deleted = true;
            return Ok(());
        }
        let deleted =
            self.heard.get_mut(&(place, id.to_owned())).filter(|deleted| !**deleted).ok_or(UNKNOWN_MESSAGE)?;
        match place {
            Place::Private(_) => return Err(Refusal::Error(403, 50003, "Cannot execute action on a DM channel")),
            _ if !self.may_delete => return Err(Refusal::Error(403, 50013, "Missing Permissions")),
            _ => *deleted = true,
        }
        Ok(())
    }

    fn spend_globally(&mut self) -> Result<(), Refusal> {
        let now = self.clock.elapsed();
        self.last_second.retain(|moment| *moment + SECOND > now);
        if self.last_second.len() >= PER_SECOND {
            self.violations.push(format!("over {PER_SECOND} requests came in one second"));
            return Err(Refusal::Wait(self.last_second[0] + SECOND - now, true));
        }
        self.last_second.push_back(now);
        Ok(())
    }

    fn spend(&mut self, route: &'static str, channel: &str, headers: &mut HeaderMap) -> Result<(), Refusal> {
        let now = self.clock.elapsed();
        let (resets, spent) = self.buckets.entry((route, channel.to_owned())).or_default();
        if *resets <= now {
            (*resets, *spent) = (now + BUCKET_LIFE, 0);
        }
        *spent += 1;
        let left = *resets - now;
        let seconds = format!("{:.3}", left.as_secs_f64() + 0.0005);
        headers.insert("x-ratelimit-bucket", HeaderValue::from_static(route));
        headers.insert("x-ratelimit-limit", BUCKET_SIZE.into());
        headers.insert("x-ratelimit-remaining", BUCKET_SIZE.saturating_sub(*spent).into());
        headers.insert("x-ratelimit-reset-after", seconds.parse().expect("digits suit a header"));
        if *spent > BUCKET_SIZE {
            self.violations.push(format!("the {route} bucket of {channel} was empty"));
            return Err(Refusal::Wait(left, false));
        }
        Ok(())
    }
}
