//! Stays on the gateway, through lost connections and restarts.
//!
//! - The stored session never passes an event that is not on disk, so after a crash Discord delivers it again.
//! - While it is connected, it waits for nothing but the socket. A slow store costs no heartbeat and no interaction.

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::plugins::PluginStatus;
use antiphon_runtime::{Bridge, Clock, Error, Outcome, ServiceHost};
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;
use url::Url;

use super::bot::Bot;
use super::events::Events;
use super::progress::{Progress, Session, Starts};
use super::rest::BAD_TOKEN;
use super::socket::{Ended, Socket};
use super::wire::{Application, Ready};
use crate::Fault;
use crate::engine::fingerprint;

const DISPATCH: u8 = 0;
const IDENTIFY: u8 = 2;
const RESUME: u8 = 6;
const RECONNECT: u8 = 7;
const INVALID_SESSION: u8 = 9;

/// Servers, their messages, and private messages.
const INTENTS: u64 = 1 | 1 << 9 | 1 << 12;
const MESSAGE_CONTENT: u64 = 1 << 15;

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const INTENT_CHECK_INTERVAL: Duration = Duration::from_secs(60);
/// What a crash repeats of this time is dropped as duplicates.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(5);

pub(super) const INTENT_FIX: &str =
    "In the Developer Portal, open your application's Bot page and switch on Message Content Intent.";

pub(super) struct Gateway<'a> {
    bot: &'a Bot,
    token: &'a str,
    url: Url,
    clock: Arc<dyn Clock>,
    starts: Starts,
    asks_for_content: bool,
    /// Connections in a row that got no session.
    failures: u32,
    state: watch::Sender<State>,
}

#[derive(Clone)]
struct State {
    status: PluginStatus,
    progress: Option<Progress>,
}

/// A session and its limits belong to one token.
fn key(name: &str, token: &str) -> String {
    format!("{name} {}", fingerprint(token))
}

async fn keep(bridge: &Bridge, key: &str, value: &impl Serialize) -> Result<(), Error> {
    let mut changes = bridge.changes();
    changes.keep(key, value, None, None)?;
    changes.commit().await
}

/// Runs until Discord refuses the bot for good.
pub(super) async fn run(host: &ServiceHost, bot: &Bot, token: &str, url: Url, events: Events) -> Outcome {
    let (bridge, session_key) = (&bot.bridge, key("session", token));
    let session = bridge.note::<Option<Session>>(&session_key).await?.value.flatten();
    let starts = bridge.note(&key("starts", token)).await?.value.unwrap_or_default();
    // A session is resumed only where its token may still go.
    let progress = session.filter(|it| may_resume_at(&url, &it.url)).map(Progress::new);
    let (state, watched) = watch::channel(State { status: PluginStatus::info("Connecting…"), progress });
    let gateway =
        Gateway { bot, token, url, clock: bridge.clock(), starts, asks_for_content: true, failures: 0, state };
    tokio::select! {
        stopped = gateway.stay_connected(events) => stopped,
        stopped = record(host, bridge, &session_key, watched) => stopped,
    }
}

/// Keeps the stored session and the card's status up to date.
async fn record(host: &ServiceHost, bridge: &Bridge, key: &str, mut state: watch::Receiver<State>) -> Outcome {
    let (mut stored, mut reported) = (None, None);
    loop {
        let State { status, progress } = state.borrow_and_update().clone();
        let session = progress.map(|progress| progress.settled());
        if stored.as_ref() != Some(&session) {
            match keep(bridge, key, &session).await {
                Ok(()) => stored = Some(session),
                Err(error) => tracing::warn!(%error, "could not store the session with Discord"),
            }
        }
        if reported.replace(status.clone()).as_ref() != Some(&status) {
            host.report(status).await;
        }
        tokio::time::timeout(CHECKPOINT_INTERVAL, state.changed()).await.unwrap_or(Ok(()))?;
    }
}

/// The token goes only to the gateway that it was entered for, or from Discord's own to another of Discord's.
fn may_resume_at(gateway: &Url, url: &Url) -> bool {
    let is_discords = |url: &Url| url.scheme() == "wss" && url.domain().is_some_and(|it| it.ends_with(".discord.gg"));
    url.origin() == gateway.origin() || is_discords(gateway) && is_discords(url)
}

impl Gateway<'_> {
    async fn stay_connected(mut self, mut events: Events) -> Outcome {
        loop {
            if self.progress().is_none() {
                self.wait_to_identify().await;
            }
            let began = self.clock.now();
            self.failures += 1;
            let why = match self.converse(&mut events).await? {
                Ended::Closed(code) => self.heed(code)?,
                Ended::Lost(why) => why,
            };
            self.report(match self.failures {
                0..3 => PluginStatus::info("Reconnecting…"),
                _ => PluginStatus::error(format!(
                    "Discord's gateway cannot be reached, and is being tried again: {why}."
                )),
            });
            tracing::info!(error = %why, "the connection to Discord ended");
            let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(self.failures)).min(LONGEST_BACKOFF);
            self.clock.sleep_until(began.min(self.clock.now()) + backoff).await;
        }
    }

    /// Acts on a close code, and says what it means.
    fn heed(&mut self, code: u16) -> Result<String, Fault> {
        let stop = |fix: String| Err(Fault::Unauthorized(fix));
        match code {
            4004 => return stop(BAD_TOKEN.into()),
            4014 if self.asks_for_content => {
                self.asks_for_content = false;
                let missing = format!("Discord refused the bot an intent. {INTENT_FIX}");
                self.state.send_replace(State { status: PluginStatus::error(missing), progress: None });
            }
            4014 => {
                return stop(format!("Discord refused the bot's intents. {INTENT_FIX} Then switch this off and on."));
            }
            4011 => return stop("The bot is in more servers than one connection may serve, which is 2,500.".into()),
            4010 | 4012 | 4013 => {
                return stop(format!("Discord no longer takes this client ({code}). Update Antiphon."));
            }
            4003 | 4007 | 4009 => self.set_progress(None),
            _ => {}
        }
        Ok(format!("it was closed with the code {code}"))
    }

    fn progress(&self) -> Option<Progress> {
        self.state.borrow().progress.clone()
    }

    fn set_progress(&self, progress: Option<Progress>) {
        self.state.send_modify(|state| state.progress = progress);
    }

    fn report(&self, status: PluginStatus) {
        self.state.send_modify(|state| state.status = status);
    }

    async fn wait_to_identify(&self) {
        let now = self.clock.now();
        let next = self.starts.next(now);
        if next > now + Duration::from_secs(10) {
            let why = "Discord limits how often a bot may start a session, so the next try is within two minutes.";
            self.report(PluginStatus::info(why));
        }
        self.clock.sleep_until(next).await;
    }

    /// One connection, from its opening to its end.
    async fn converse(&mut self, events: &mut Events) -> Result<Ended, Error> {
        let session = self.progress().map(|progress| progress.received());
        // The host that a session names may itself be what failed.
        let url =
            session.as_ref().filter(|_| !self.failures.is_multiple_of(3)).map_or(&self.url, |session| &session.url);
        let mut socket = match Socket::open(url).await {
            Ok(socket) => socket,
            Err(ended) => return Ok(ended),
        };
        let (op, data) = match &session {
            Some(session) => {
                (RESUME, json!({ "token": self.token, "session_id": session.id, "seq": session.sequence }))
            }
            None => {
                self.starts.add(self.clock.now());
                keep(&self.bot.bridge, &key("starts", self.token), &self.starts).await?;
                let intents = INTENTS | if self.asks_for_content { MESSAGE_CONTENT } else { 0 };
                let properties = json!({ "os": std::env::consts::OS, "browser": "antiphon", "device": "antiphon" });
                (IDENTIFY, json!({ "token": self.token, "intents": intents, "properties": properties }))
            }
        };
        if let Err(ended) = socket.send(op, data).await {
            return Ok(ended);
        }
        let reads_content = session.map_or(self.asks_for_content, |session| session.reads_content);
        let (bot, clock) = (self.bot, self.clock.clone());
        tokio::select! {
            ended = self.listen(&mut socket, op == IDENTIFY, events) => Ok(ended),
            () = until_content_allowed(bot, &*clock), if !reads_content => {
                self.asks_for_content = true;
                self.set_progress(None);
                Ok(Ended::Lost("the Message Content intent was switched on".into()))
            }
        }
    }

    async fn listen(&mut self, socket: &mut Socket, mut identifying: bool, events: &mut Events) -> Ended {
        loop {
            let frame = socket.next().await;
            // Discord counts from when it got the identify, which was no later than this.
            if std::mem::take(&mut identifying) {
                self.starts.last = self.clock.now();
            }
            let frame = match frame {
                Ok(frame) => frame,
                Err(ended) => return ended,
            };
            match (frame.op, frame.t.as_deref().unwrap_or_default(), frame.s.unwrap_or_default()) {
                (DISPATCH, "READY", sequence) => {
                    let Ok(ready) = serde_json::from_value::<Ready>(frame.d) else {
                        return Ended::Lost("the gateway gave no session".into());
                    };
                    let url = ready.resume_gateway_url.and_then(|url| url.parse().ok());
                    let url = url.filter(|url| may_resume_at(&self.url, url)).unwrap_or_else(|| self.url.clone());
                    let session = Session { id: ready.session_id, url, sequence, reads_content: self.asks_for_content };
                    self.set_progress(Some(Progress::new(session)));
                    events.catch_up();
                    self.established();
                }
                (DISPATCH, name, sequence) => {
                    let Some(progress) = self.progress() else { continue };
                    events.take(name, frame.d, progress.receive(sequence));
                    if name == "RESUMED" {
                        self.established();
                    }
                }
                (RECONNECT, ..) => return Ended::Lost("Discord asked for a new connection".into()),
                (INVALID_SESSION, ..) => {
                    if frame.d != true {
                        self.set_progress(None);
                    }
                    return Ended::Lost("Discord ended the session".into());
                }
                _ => {}
            }
        }
    }

    fn established(&mut self) {
        self.failures = 0;
        let (name, invite) = (&self.bot.user.username, super::invite_link(&self.bot.application));
        let status = match self.progress().is_some_and(|progress| progress.received().reads_content) {
            true => PluginStatus::ok(format!("Connected as {name}. This link adds the bot to a server:")),
            false => PluginStatus::info(format!(
                "Connected as {name}, but without the Message Content intent, so in a server it can read only messages \
                 that ping it. {INTENT_FIX} This link adds the bot to a server:"
            )),
        };
        self.report(status.code(invite));
    }
}

async fn until_content_allowed(bot: &Bot, clock: &dyn Clock) {
    loop {
        clock.sleep_until(clock.now() + INTENT_CHECK_INTERVAL).await;
        if bot.rest.get::<Application>(&["applications", "@me"]).await.is_ok_and(|it| it.reads_content()) {
            return;
        }
    }
}
