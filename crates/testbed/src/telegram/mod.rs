//! A strict Bot API server. What Telegram refuses, it refuses in the same words, and notes as a violation.

mod checks;
mod methods;
mod people;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::FastClock;
use crate::platform::{Mishap, Place, Seen};

/// The bot's token.
pub const TOKEN: &str = "7000000001:AAstrict-canary-0123456789abcdefghijklm";
/// The bot's user name.
pub const USERNAME: &str = "antiphon_test_bot";

const BOT_ID: i64 = 7_000_000_001;
const PATIENCE: Duration = Duration::from_secs(30);

/// The server. It stops when it is dropped.
pub struct Telegram {
    shared: Arc<Shared>,
    url: String,
    serving: JoinHandle<()>,
}

struct Shared {
    clock: FastClock,
    state: Mutex<State>,
    changed: watch::Sender<()>,
}

/// One of the bot's messages.
struct Sent {
    seen: Seen,
    /// The parameters that it was last written with.
    body: Value,
}

#[derive(Default)]
struct State {
    updates: VecDeque<Value>,
    last_update_id: i64,
    last_message_id: i64,
    last_from_person: Value,
    /// Counts the calls of `getUpdates`, since a new one ends the one before.
    polls: u64,
    /// When a call of `getUpdates` that still waited was ended by another.
    clashes: Vec<Instant>,
    webhook: Option<Value>,
    /// By chat id.
    sent: HashMap<i64, Vec<Sent>>,
    /// The chats in which someone has spoken. A bot cannot start one.
    opened: HashSet<i64>,
    blocked: HashSet<i64>,
    /// The groups in which the bot may not write, and the words in which Telegram says so.
    muted: HashMap<i64, &'static str>,
    /// Groups that have become supergroups.
    moved: HashMap<i64, i64>,
    deleted: HashSet<(i64, i64)>,
    deleted_topics: HashSet<i64>,
    files: Vec<Vec<u8>>,
    downloads_stall: bool,
    /// By chat id, with 0 for the default.
    menus: HashMap<i64, Vec<String>>,
    /// By callback id: its answer, once it has one.
    taps: HashMap<String, Option<Value>>,
    mishaps: HashMap<i64, VecDeque<Mishap>>,
    held_until: HashMap<i64, Duration>,
    /// When each chat was written to, with 0 for all of them.
    writes: HashMap<i64, VecDeque<Duration>>,
    last_sent_at: HashMap<i64, Instant>,
    revoked: bool,
    violations: Vec<String>,
    traffic: Vec<Value>,
}

fn user_id(person: u32) -> i64 {
    5_000_000_000 + i64::from(person)
}

/// The id that a place had at first. Chat ids need 52 bits.
fn first_chat_id(place: Place) -> i64 {
    match place {
        Place::Private(person) => user_id(person),
        Place::Room(room) | Place::Thread(room, _) => -4_000_000_000_000_000 - i64::from(room),
    }
}

impl State {
    fn chat_id(&self, place: Place) -> i64 {
        let first = first_chat_id(place);
        self.moved.get(&first).copied().unwrap_or(first)
    }

    fn place(&self, chat: i64, thread: Option<i64>) -> Place {
        let first = self.moved.iter().find(|(_, new)| **new == chat).map_or(chat, |(first, _)| *first);
        let number = |zero: Place| (first - first_chat_id(zero)).unsigned_abs() as u32;
        match thread {
            _ if chat > 0 => Place::Private(number(Place::Private(0))),
            Some(thread) => Place::Thread(number(Place::Room(0)), thread as u32),
            None => Place::Room(number(Place::Room(0))),
        }
    }

    fn chat_json(&self, place: Place) -> Value {
        match place {
            Place::Private(_) => json!({ "id": self.chat_id(place), "type": "private" }),
            Place::Room(room) | Place::Thread(room, _) => {
                json!({ "id": self.chat_id(place), "type": "supergroup", "title": format!("Room {room}") })
            }
        }
    }

    fn push_update(&mut self, kind: &str, content: Value) {
        self.last_update_id += 1;
        let update = json!({ "update_id": self.last_update_id, kind: content });
        self.traffic.push(json!({ "update": update }));
        self.updates.push_back(update);
    }
}

impl Telegram {
    async fn listen(clock: FastClock) -> Self {
        let shared = Arc::new(Shared { clock, state: Mutex::default(), changed: watch::Sender::new(()) });
        let router = Router::new()
            .route("/{bot}/{method}", post(methods::call))
            .route("/file/{bot}/files/{index}", get(methods::file))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let serving = tokio::spawn(async move { axum::serve(listener, router).await.expect("it serves") });
        Self { shared, url, serving }
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.shared.state.lock());
        self.shared.changed.send_replace(());
        result
    }

    /// Waits until `probe` gives a value. It is asked again after each call from the bot.
    pub async fn until<T>(&self, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
        let (mut changes, deadline) = (self.shared.changed.subscribe(), tokio::time::Instant::now() + PATIENCE);
        loop {
            if let Some(value) = probe() {
                return value;
            }
            let waited = tokio::time::timeout_at(deadline, changes.changed()).await;
            assert!(
                waited.is_ok(),
                "timed out waiting for {what}. Violations: {:?}",
                self.shared.state.lock().violations
            );
        }
    }

    /// Each call with its parameters, and each update, as `{method, body}` and `{update}`.
    pub fn traffic(&self) -> Vec<Value> {
        self.shared.state.lock().traffic.clone()
    }

    /// The parameters that one of the bot's messages was last written with.
    pub fn body_of(&self, message: &Seen) -> Value {
        let state = self.shared.state.lock();
        state
            .sent
            .values()
            .flatten()
            .find(|sent| sent.seen.id == message.id)
            .map(|sent| sent.body.clone())
            .unwrap_or_default()
    }

    /// When the bot last sent a new message to a place.
    pub fn last_sent_at(&self, place: Place) -> Option<Instant> {
        self.shared.state.lock().last_sent_at.get(&first_chat_id(place)).copied()
    }

    /// The parameters of `setWebhook`, while there is a webhook.
    pub fn webhook(&self) -> Option<Value> {
        self.shared.state.lock().webhook.clone()
    }

    /// Takes the updates that wait, as Telegram does for a webhook.
    pub fn take_updates(&self) -> Vec<Value> {
        self.change(|state| state.updates.drain(..).collect())
    }

    /// Each moment at which two callers were polling for updates.
    pub fn clashes(&self) -> Vec<Instant> {
        self.shared.state.lock().clashes.clone()
    }

    /// How many updates the bot has not confirmed.
    pub fn unconfirmed(&self) -> usize {
        self.shared.state.lock().updates.len()
    }

    /// Queues an update of any shape.
    pub fn push_update(&self, kind: &str, content: Value) {
        self.change(|state| state.push_update(kind, content));
    }

    /// Has the next update get this id, as happens at random after a quiet week.
    pub fn set_next_update_id(&self, id: i64) {
        self.change(|state| state.last_update_id = id - 1);
    }

    /// Lets the bot write to this account, as if it had spoken long ago.
    pub fn open_chat(&self, person: u32) {
        self.change(|state| state.opened.insert(user_id(person)));
    }

    /// Whether downloads hang.
    pub fn stall_downloads(&self, stall: bool) {
        self.change(|state| state.downloads_stall = stall);
    }

    /// Makes a group a supergroup, which gives it a new id.
    pub fn upgrade(&self, person: u32, room: u32) {
        let (place, first) = (Place::Room(room), first_chat_id(Place::Room(room)));
        self.change(|state| state.moved.insert(first, first - 1_000_000));
        self.post(person, place, json!({ "migrate_from_chat_id": first }));
    }
}

impl Drop for Telegram {
    fn drop(&mut self) {
        self.serving.abort();
    }
}
