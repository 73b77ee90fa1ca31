//! The gateway: sessions that outlive their connections, heartbeats and intents.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};
use tokio_tungstenite::tungstenite::protocol::CloseFrame;

use super::world::{World, items, text};
use super::{BOT, Shared, TOKEN, ids};
use crate::platform::Place;

const GUILDS: u64 = 1;
const GUILD_MESSAGES: u64 = 1 << 9;
const DIRECT_MESSAGES: u64 = 1 << 12;
const MESSAGE_CONTENT: u64 = 1 << 15;

const IDENTIFY_SPACING: Duration = Duration::from_secs(5);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const IDENTIFIES_PER_DAY: usize = 1000;
const SENDS_PER_MINUTE: usize = 120;
const LARGEST_SEND: usize = 4096;
/// A busy test machine can be this late with a heartbeat.
const GRACE: Duration = Duration::from_secs(10);

/// Something that happens to the bot's connection.
#[derive(Clone, Copy, Debug)]
pub enum Disruption {
    /// The socket is dropped without a word.
    Cut,
    /// The socket stays open, and nothing more comes through it.
    Zombie,
    /// The bot is asked to reconnect.
    Reconnect,
    /// The bot is asked for a heartbeat.
    AskHeartbeat,
    /// The session is forgotten, and the bot is told if it is connected.
    InvalidSession,
    /// The socket is closed with this code.
    Close(u16),
}

enum Out {
    Frame(Value),
    Disrupt(Disruption),
}

type Line = UnboundedSender<Out>;

pub(super) struct Gateway {
    pub(super) url: String,
    pub(super) resume_url: String,
    pub(super) heartbeat: Duration,
    pub(super) content_allowed: bool,
    pub(super) identifies: Vec<Duration>,
    pub(super) resumes: usize,
    /// The ids of the events that a resume has delivered.
    pub(super) replayed: HashSet<String>,
    /// Those whose servers the bot is in.
    rooms: BTreeSet<u32>,
    session: Option<Session>,
}

struct Session {
    id: String,
    intents: u64,
    events: Vec<Value>,
    line: Option<Line>,
}

fn send(line: &Line, out: Out) {
    // What a closed connection misses, a resume delivers.
    let _ = line.send(out);
}

fn invalid_session() -> Out {
    Out::Frame(json!({ "op": 9, "d": false, "s": null, "t": null }))
}

impl Gateway {
    pub(super) fn new(url: String) -> Self {
        Self {
            resume_url: format!("{url}/resume"),
            url,
            heartbeat: Duration::from_millis(41_250),
            content_allowed: true,
            identifies: Vec::new(),
            resumes: 0,
            replayed: HashSet::new(),
            rooms: BTreeSet::new(),
            session: None,
        }
    }

    pub(super) fn description(&self) -> Value {
        let (total, remaining) = (IDENTIFIES_PER_DAY, IDENTIFIES_PER_DAY.saturating_sub(self.identifies.len()));
        let limit = json!({ "total": total, "remaining": remaining, "reset_after": 86_400_000, "max_concurrency": 1 });
        json!({ "url": self.url, "shards": 1, "session_start_limit": limit })
    }

    pub(super) fn has_session(&self) -> bool {
        self.session.is_some()
    }

    pub(super) fn is_live(&self) -> bool {
        self.session.as_ref().and_then(|session| session.line.as_ref()).is_some_and(|line| !line.is_closed())
    }

    pub(super) fn disrupt(&mut self, disruption: Disruption) {
        let Some(session) = &mut self.session else { return };
        session.line.iter().for_each(|line| send(line, Out::Disrupt(disruption)));
        match disruption {
            Disruption::AskHeartbeat => {}
            Disruption::InvalidSession | Disruption::Close(4004 | 4007 | 4009) => self.session = None,
            _ => session.line = None,
        }
    }

    /// Adds an event to the session, as far as its intents let it see it. With no session it is lost.
    pub(super) fn dispatch(&mut self, name: &str, place: Option<Place>, mut data: Value) {
        let room = place.and_then(ids::room_of);
        if let Some(room) = room.filter(|room| self.rooms.insert(*room)) {
            self.announce(room);
        }
        let Some(session) = &mut self.session else { return };
        let needs = match name {
            "GUILD_CREATE" => GUILDS,
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" if room.is_some() => GUILD_MESSAGES,
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" => DIRECT_MESSAGES,
            _ => 0,
        };
        if session.intents & needs != needs {
            return;
        }
        let concerns_bot = items(&data["mentions"]).iter().chain([&data["author"]]).any(|user| user["id"] == BOT);
        if needs == GUILD_MESSAGES && session.intents & MESSAGE_CONTENT == 0 && !concerns_bot {
            (data["content"], data["attachments"]) = ("".into(), json!([]));
        }
        let event = json!({ "op": 0, "t": name, "s": session.events.len() + 1, "d": data });
        session.line.iter().for_each(|line| send(line, Out::Frame(event.clone())));
        session.events.push(event);
    }

    fn announce(&mut self, room: u32) {
        let mut server = ids::server_object(room);
        (server["channels"], server["threads"]) = (json!([ids::channel_object(Place::Room(room))]), json!([]));
        self.dispatch("GUILD_CREATE", None, server);
    }

    fn resume(&mut self, data: &Value, line: &Line) -> Result<(), Ending> {
        let Some(session) = self.session.as_mut().filter(|session| data["session_id"] == session.id) else {
            send(line, invalid_session());
            return Ok(());
        };
        let missed = data["seq"].as_u64().and_then(|seq| session.events.get(seq as usize..));
        for event in missed.ok_or(Ending::Breach(4007, "a resume named a sequence that was never sent"))? {
            self.replayed.insert(text(&event["d"]["id"]).to_owned());
            if event["t"] != "RESUMED" {
                send(line, Out::Frame(event.clone()));
            }
        }
        session.line.replace(line.clone()).iter().for_each(|old| send(old, Out::Disrupt(Disruption::Cut)));
        self.resumes += 1;
        self.dispatch("RESUMED", None, json!({}));
        Ok(())
    }
}

/// Why the server closes a connection.
enum Ending {
    Refused(u16),
    Breach(u16, &'static str),
}

impl World {
    fn take_frame(&mut self, frame: &Value, line: &Line) -> Result<(), Ending> {
        let data = &frame["d"];
        let own = self.gateway.session.as_ref().and_then(|it| it.line.as_ref()).is_some_and(|it| it.same_channel(line));
        match frame["op"].as_u64() {
            Some(1) if data.is_null() || data.is_u64() => {
                send(line, Out::Frame(json!({ "op": 11 })));
                Ok(())
            }
            Some(2 | 6) if own => Err(Ending::Breach(4005, "a connection was authenticated twice")),
            Some(2 | 6) if self.revoked || data["token"] != TOKEN => Err(Ending::Refused(4004)),
            Some(2) => self.identify(data, line),
            Some(6) => self.gateway.resume(data, line),
            _ => Err(Ending::Breach(4001, "the gateway got an unknown frame")),
        }
    }

    fn identify(&mut self, data: &Value, line: &Line) -> Result<(), Ending> {
        let (now, id, gateway) = (self.clock.elapsed(), self.next_id(), &mut self.gateway);
        let too_soon = gateway.identifies.last().is_some_and(|last| now < *last + IDENTIFY_SPACING);
        gateway.identifies.push(now);
        if gateway.identifies.iter().filter(|moment| **moment + DAY > now).count() > IDENTIFIES_PER_DAY {
            self.revoked = true;
            return Err(Ending::Breach(4004, "over 1,000 identifies in a day reset the token"));
        }
        let intents = data["intents"].as_u64().filter(|_| data["properties"]["os"].is_string());
        let intents = intents.ok_or(Ending::Breach(4013, "an identify lacks intents or properties"))?;
        if intents & MESSAGE_CONTENT != 0 && !gateway.content_allowed {
            return Err(Ending::Refused(4014));
        }
        if too_soon {
            send(line, invalid_session());
            return Ok(());
        }
        let servers: Vec<Value> =
            gateway.rooms.iter().map(|room| json!({ "id": ids::server(*room), "unavailable": true })).collect();
        let ready = json!({
            "v": 10,
            "user": ids::bot_object(),
            "guilds": servers,
            "session_id": id,
            "resume_gateway_url": gateway.resume_url,
            "application": { "id": ids::APPLICATION, "flags": 0 },
        });
        gateway.session = Some(Session { id, intents, events: Vec::new(), line: Some(line.clone()) });
        gateway.dispatch("READY", None, ready);
        gateway.rooms.clone().into_iter().for_each(|room| gateway.announce(room));
        Ok(())
    }
}

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        connections.spawn(converse(stream, shared.clone()));
    }
}

/// Gives `None` when the socket has failed.
async fn converse(stream: TcpStream, shared: Arc<Shared>) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut query = String::new();
    let note_query = |request: &Request, response: Response| {
        query = request.uri().query().unwrap_or_default().to_owned();
        Ok(response)
    };
    let mut socket = tokio_tungstenite::accept_hdr_async(stream, note_query).await.ok()?;
    let (line, mut outgoing) = unbounded_channel();
    let interval = shared.world.lock().gateway.heartbeat;
    send(&line, Out::Frame(json!({ "op": 10, "d": { "heartbeat_interval": interval.as_millis() as u64 } })));
    let (mut last_beat, mut sends) = (Instant::now(), Vec::new());
    let ending = loop {
        if query != "v=10&encoding=json" {
            break Ending::Breach(4012, "the gateway was not asked for version 10 as JSON");
        }
        tokio::select! {
            out = outgoing.recv() => {
                let frame = match out? {
                    Out::Frame(frame) => frame,
                    Out::Disrupt(Disruption::Cut) => return None,
                    Out::Disrupt(Disruption::Zombie) => loop {
                        socket.next().await?.ok()?;
                    },
                    Out::Disrupt(Disruption::Reconnect) => json!({ "op": 7, "d": null }),
                    Out::Disrupt(Disruption::AskHeartbeat) => json!({ "op": 1, "d": null }),
                    Out::Disrupt(Disruption::InvalidSession) => json!({ "op": 9, "d": false }),
                    Out::Disrupt(Disruption::Close(code)) => break Ending::Refused(code),
                };
                socket.send(Message::text(frame.to_string())).await.ok()?;
            }
            message = socket.next() => match message?.ok()? {
                Message::Text(frame) => {
                    sends.retain(|sent: &Instant| sent.elapsed() < Duration::from_secs(60));
                    sends.push(Instant::now());
                    if sends.len() > SENDS_PER_MINUTE || frame.len() > LARGEST_SEND {
                        break Ending::Breach(4008, "too much was sent to the gateway");
                    }
                    let frame: Value = serde_json::from_str(&frame).unwrap_or_default();
                    if frame["op"] == 1 {
                        last_beat = Instant::now();
                    }
                    if let Err(ending) = shared.change(|world| world.take_frame(&frame, &line)) {
                        break ending;
                    }
                }
                Message::Close(Some(frame)) if matches!(frame.code.into(), 1000_u16 | 1001) => {
                    shared.change(|world| world.gateway.session = None);
                }
                _ => {}
            },
            () = sleep_until(last_beat + interval + GRACE) => break Ending::Breach(4009, "a heartbeat was missed"),
        }
    };
    let (Ending::Refused(code) | Ending::Breach(code, _)) = ending;
    if let Ending::Breach(_, rule) = ending {
        shared.change(|world| world.violations.push(rule.to_owned()));
    }
    socket.close(Some(CloseFrame { code: code.into(), reason: "".into() })).await.ok()?;
    // Dropping a socket with unread data would reset it, and the code could be lost.
    loop {
        socket.next().await?.ok()?;
    }
}
