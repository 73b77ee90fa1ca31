//! Everything that the server knows.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::gateway::Gateway;
use super::interactions::Interaction;
use super::{ids, markdown, rules};
use crate::FastClock;
use crate::platform::{Control, Mishap, Place, Seen};

pub(super) const EPHEMERAL: u64 = 1 << 6;

/// A REST request, as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its method.
    pub method: String,
    /// Its path, less `/api/v10`.
    pub path: String,
    /// Its JSON, the parameters of its query, or null.
    pub body: Value,
}

pub(super) struct World {
    pub(super) clock: FastClock,
    pub(super) origin: String,
    pub(super) gateway: Gateway,
    pub(super) revoked: bool,
    pub(super) may_delete: bool,
    pub(super) downloads_stall: bool,
    pub(super) violations: Vec<String>,
    pub(super) requests: Vec<Request>,
    pub(super) commands: Vec<Value>,
    pub(super) files: HashMap<String, Vec<u8>>,
    /// By account and room.
    pub(super) roles: HashMap<(u32, u32), Vec<String>>,
    pub(super) blocked: HashSet<u32>,
    /// How many more tries to open a private chat come too fast.
    pub(super) hasty_openings: u32,
    /// The bot's, oldest first.
    pub(super) messages: HashMap<Place, Vec<BotMessage>>,
    /// Whether each of people's messages has been deleted.
    pub(super) heard: HashMap<(Place, String), bool>,
    /// People's messages as the gateway has them, oldest first.
    pub(super) history: HashMap<Place, Vec<Value>>,
    pub(super) last_heard: Value,
    /// When each nonce was used, and what its message was called.
    pub(super) nonces: HashMap<String, (Duration, Place, String)>,
    pub(super) interactions: HashMap<String, Interaction>,
    pub(super) mishaps: HashMap<Place, VecDeque<Mishap>>,
    pub(super) throttled_until: HashMap<Place, Duration>,
    /// When each bucket resets, and how much of it is spent.
    pub(super) buckets: HashMap<(&'static str, String), (Duration, usize)>,
    pub(super) last_second: VecDeque<Duration>,
    serial: u64,
}

pub(super) struct BotMessage {
    pub(super) body: Value,
    pub(super) seen: Seen,
    pub(super) deleted: bool,
    pub(super) sent_at: Instant,
    /// Every control that it has ever had, since a client may show an old version.
    pub(super) ever: Vec<(Control, Value)>,
}

/// The array, or none for any other value.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The string, or an empty one for any other value.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn has_flag(body: &Value, flag: u64) -> bool {
    body["flags"].as_u64().is_some_and(|flags| flags & flag != 0)
}

impl BotMessage {
    pub(super) fn is_ephemeral(&self) -> bool {
        has_flag(&self.body, EPHEMERAL)
    }

    pub(super) fn object(&self) -> Value {
        json!({
            "id": self.seen.id,
            "type": 0,
            "channel_id": ids::channel(self.seen.place),
            "author": ids::bot_object(),
            "content": text(&self.body["content"]).trim(),
            "components": items(&self.body["components"]),
            "flags": self.body["flags"].as_u64().unwrap_or_default(),
        })
    }

    /// Fields that `body` leaves out stay as they were, and so does who can see it.
    pub(super) fn edit(&mut self, body: &Value) {
        let ephemeral = if self.is_ephemeral() { EPHEMERAL } else { 0 };
        for (name, value) in body.as_object().into_iter().flatten() {
            self.body[name] = value.clone();
        }
        self.body["flags"] = (self.body["flags"].as_u64().unwrap_or_default() & !EPHEMERAL | ephemeral).into();
        self.seen.edits += 1;
        self.draw();
    }

    fn draw(&mut self) {
        let read = markdown::read(text(&self.body["content"]).trim());
        (self.seen.text, self.seen.code, self.seen.controls) = (read.text, read.code, Vec::new());
        for component in items(&self.body["components"]).iter().flat_map(|row| items(&row["components"])) {
            let id = &component["custom_id"];
            let mut offer = |label: &Value, data: &Value, sends: Value| {
                let control = Control { label: text(label).into(), data: text(data).into() };
                self.seen.controls.push(control.clone());
                self.ever.push((control, sends));
            };
            match component["type"].as_u64() {
                Some(rules::BUTTON) if id.is_null() => offer(&component["label"], &component["url"], Value::Null),
                Some(rules::BUTTON) => offer(&component["label"], id, json!({ "component_type": 2, "custom_id": id })),
                _ => items(&component["options"]).iter().for_each(|option| {
                    let sends = json!({ "component_type": 3, "custom_id": id, "values": [option["value"]] });
                    offer(&option["label"], &option["value"], sends);
                }),
            }
        }
    }
}

impl World {
    pub(super) fn new(clock: FastClock, origin: String, gateway_url: String) -> Self {
        Self {
            clock,
            origin,
            gateway: Gateway::new(gateway_url),
            revoked: false,
            may_delete: true,
            downloads_stall: false,
            violations: Vec::new(),
            requests: Vec::new(),
            commands: Vec::new(),
            files: HashMap::new(),
            roles: HashMap::new(),
            blocked: HashSet::new(),
            hasty_openings: 0,
            messages: HashMap::new(),
            heard: HashMap::new(),
            history: HashMap::new(),
            last_heard: Value::Null,
            nonces: HashMap::new(),
            interactions: HashMap::new(),
            mishaps: HashMap::new(),
            throttled_until: HashMap::new(),
            buckets: HashMap::new(),
            last_second: VecDeque::new(),
            serial: 0,
        }
    }

    pub(super) fn next_id(&mut self) -> String {
        self.serial += 1;
        ids::serial(self.serial)
    }

    /// The bot's messages that everyone in a place sees.
    pub(super) fn shown(&self, place: Place) -> impl Iterator<Item = &BotMessage> {
        self.messages.get(&place).into_iter().flatten().filter(|message| !message.deleted && !message.is_ephemeral())
    }

    pub(super) fn message(&self, place: Place, id: &str) -> Option<&BotMessage> {
        self.messages.get(&place)?.iter().rfind(|message| message.seen.id == id)
    }

    pub(super) fn live_message(&mut self, place: Place, id: &str) -> Option<&mut BotMessage> {
        self.messages.get_mut(&place)?.iter_mut().rfind(|message| message.seen.id == id && !message.deleted)
    }

    /// Adds a message of the bot's, and gives its object. As on Discord, the bot hears it too.
    pub(super) fn post(&mut self, place: Place, body: &Value) -> Value {
        let seen = Seen {
            id: self.next_id(),
            place,
            text: String::new(),
            code: vec![],
            controls: vec![],
            file: None,
            edits: 0,
        };
        let mut message =
            BotMessage { body: body.clone(), seen, deleted: false, sent_at: Instant::now(), ever: Vec::new() };
        message.draw();
        let mut object = message.object();
        if let Some(room) = ids::room_of(place) {
            object["guild_id"] = ids::server(room).into();
        }
        if !message.is_ephemeral() {
            self.gateway.dispatch("MESSAGE_CREATE", Some(place), object.clone());
        }
        self.messages.entry(place).or_default().push(message);
        object
    }
}
