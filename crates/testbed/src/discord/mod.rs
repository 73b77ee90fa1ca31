//! A strict Discord server: REST, the gateway and the attachment host, with people who act as Discord's client does.
//!
//! It refuses what Discord refuses, with Discord's error codes, and notes each refusal that the bot could have avoided
//! as a violation. Buckets and the life of an interaction's token follow the [`FastClock`]. Heartbeats and the three
//! seconds for an acknowledgement follow real time.

mod client;
mod gateway;
mod ids;
mod interactions;
mod markdown;
mod modal;
mod rest;
mod rules;
mod surface;
mod world;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use self::gateway::Disruption;
pub use self::ids::{BOT, role, server};
pub use self::interactions::Reaction;
pub use self::modal::OpenModal;
pub use self::world::Request;
use self::world::World;
use crate::FastClock;
use crate::platform::Place;

/// The only token that it takes.
pub const TOKEN: &str = "bG9vcGJhY2stYm90.canary.not-a-real-discord-token";

/// The server. It stops when dropped.
pub struct Discord {
    shared: Arc<Shared>,
    _listeners: JoinSet<()>,
}

struct Shared {
    world: Mutex<World>,
    changes: watch::Sender<()>,
}

impl Shared {
    fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.world.lock());
        self.changes.send_replace(());
        result
    }
}

impl Discord {
    async fn listen(clock: FastClock) -> Self {
        let bind = async || TcpListener::bind("127.0.0.1:0").await.expect("a free port on loopback");
        let (api, gateway) = (bind().await, bind().await);
        let address = |listener: &TcpListener| listener.local_addr().expect("a bound socket has an address");
        let world = World::new(clock, format!("http://{}", address(&api)), format!("ws://{}", address(&gateway)));
        let shared = Arc::new(Shared { world: Mutex::new(world), changes: watch::Sender::new(()) });
        let mut listeners = JoinSet::new();
        listeners.spawn(rest::serve(api, shared.clone()));
        listeners.spawn(gateway::serve(gateway, shared.clone()));
        Self { shared, _listeners: listeners }
    }

    /// What `probe` gives, once it gives something. It is tried again after each thing that the bot does.
    pub async fn until<T>(&self, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
        let mut changes = self.shared.changes.subscribe();
        loop {
            if let Some(found) = probe() {
                return found;
            }
            if tokio::time::timeout(Duration::from_secs(30), changes.changed()).await.is_err() {
                let violations = self.shared.world.lock().violations.clone();
                panic!("the bot never got to {what}; its violations: {violations:#?}");
            }
        }
    }

    async fn watch<T>(&self, what: &str, look: impl Fn(&World) -> Option<T>) -> T {
        self.until(what, || look(&self.shared.world.lock())).await
    }

    /// Returns once the bot has a live session.
    pub async fn connected(&self) {
        self.watch("connect", |world| world.gateway.is_live().then_some(())).await;
    }

    /// How often the bot has identified, and how often it has resumed.
    pub fn handshakes(&self) -> (usize, usize) {
        let gateway = &self.shared.world.lock().gateway;
        (gateway.identifies.len(), gateway.resumes)
    }

    /// Does something to the bot's connection.
    pub fn disrupt(&self, disruption: Disruption) {
        self.shared.change(|world| world.gateway.disrupt(disruption));
    }

    /// The heartbeat interval of later connections.
    pub fn set_heartbeat(&self, interval: Duration) {
        self.shared.change(|world| world.gateway.heartbeat = interval);
    }

    /// Where later sessions are told to resume.
    pub fn set_resume_url(&self, url: &str) {
        self.shared.change(|world| world.gateway.resume_url = url.to_owned());
    }

    /// Switches the Message Content intent, as the Developer Portal does. It starts on.
    pub fn allow_message_content(&self, allowed: bool) {
        self.shared.change(|world| world.gateway.content_allowed = allowed);
    }

    /// Whether the bot may delete other people's messages in servers. It starts out able to.
    pub fn allow_deleting(&self, allowed: bool) {
        self.shared.change(|world| world.may_delete = allowed);
    }

    /// Refuses this many tries to open a private chat, as too fast.
    pub fn refuse_openings(&self, count: u32) {
        self.shared.change(|world| world.hasty_openings = count);
    }

    /// Makes every later download hang.
    pub fn stall_downloads(&self) {
        self.shared.change(|world| world.downloads_stall = true);
    }

    /// Gives an account the [`role`] with this number, from 1 to 3, in a room's server. It is called `Role n`.
    pub fn give_role(&self, person: u32, room: u32, number: u32) {
        self.shared.change(|world| world.roles.entry((person, room)).or_default().push(role(room, number)));
    }

    /// The application commands, as the bot last sent them.
    pub fn commands(&self) -> Vec<Value> {
        self.shared.world.lock().commands.clone()
    }

    /// The bodies of the bot's messages in a place, oldest first.
    pub fn bodies(&self, place: Place) -> Vec<Value> {
        self.shared.world.lock().shown(place).map(|message| message.body.clone()).collect()
    }

    /// When the bot last sent a new message to a place.
    pub fn last_sent_at(&self, place: Place) -> Option<Instant> {
        self.shared.world.lock().shown(place).last().map(|message| message.sent_at)
    }

    /// Every REST request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.world.lock().requests.clone()
    }

    /// Hosts a file, and gives the attachment object for it.
    pub fn attachment(&self, name: &str, content: &[u8]) -> Value {
        let mut world = self.shared.world.lock();
        let id = world.next_id();
        world.files.insert(id.clone(), content.to_vec());
        let url = format!("{}/attachments/{id}/file?ex=1&hm=signature", world.origin);
        let kind = if name.ends_with(".png") { "image/png" } else { "text/plain; charset=utf-8" };
        json!({ "id": id, "filename": name, "size": content.len(), "url": url, "proxy_url": url, "content_type": kind })
    }
}
