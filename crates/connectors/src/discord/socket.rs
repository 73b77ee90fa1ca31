//! One connection to the gateway, which keeps itself alive for as long as it is read.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE, USER_AGENT,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use url::Url;

use super::rest::AGENT;
use super::wire::Frame;
use crate::{Fault, http};

const HEARTBEAT: u8 = 1;
const HELLO: u8 = 10;
const HEARTBEAT_ACK: u8 = 11;

/// For the handshake, and for each write.
const PATIENCE: Duration = Duration::from_secs(20);

/// Why a connection is over.
pub(super) enum Ended {
    /// Discord closed it with this code.
    Closed(u16),
    Lost(String),
}

impl From<Fault> for Ended {
    fn from(fault: Fault) -> Self {
        Self::Lost(fault.to_string())
    }
}

fn lost(why: impl ToString) -> Ended {
    Ended::Lost(why.to_string())
}

/// Dropping it sends no close frame, which leaves its session open for a resume.
pub(super) struct Socket {
    stream: WebSocketStream<reqwest::Upgraded>,
    interval: Duration,
    next_beat: Instant,
    acknowledged: bool,
    sequence: Option<u64>,
}

impl Socket {
    /// Connects, and reads Discord's greeting.
    pub(super) async fn open(url: &Url) -> Result<Self, Ended> {
        let opening = async {
            let mut stream = upgrade(url).await?;
            let hello = read(&mut stream).await?;
            let millis = hello.d["heartbeat_interval"].as_u64().filter(|_| hello.op == HELLO);
            let millis =
                millis.and_then(|it| u32::try_from(it).ok()).ok_or_else(|| lost("it is not Discord's gateway"))?;
            let interval = Duration::from_millis(millis.into());
            // Discord asks for a random first wait, so that bots which reconnect together do not beat together.
            let jitter = f64::from(jiff::Timestamp::now().subsec_microsecond().unsigned_abs() % 1000) / 1000.0;
            let next_beat = Instant::now() + interval.mul_f64(jitter);
            Ok(Self { stream, interval, next_beat, acknowledged: true, sequence: None })
        };
        timeout(PATIENCE, opening).await.map_err(|_| lost("the gateway did not answer"))?
    }

    pub(super) async fn send(&mut self, op: u8, data: Value) -> Result<(), Ended> {
        let sending = self.stream.send(Message::text(json!({ "op": op, "d": data }).to_string()));
        timeout(PATIENCE, sending).await.map_err(lost)?.map_err(lost)
    }

    /// The next frame that is not about heartbeats.
    pub(super) async fn next(&mut self) -> Result<Frame, Ended> {
        loop {
            tokio::select! {
                // An acknowledgement that is already here counts, however late this task runs.
                biased;
                frame = read(&mut self.stream), if !self.acknowledged || Instant::now() < self.next_beat => {
                    let frame = frame?;
                    self.sequence = frame.s.or(self.sequence);
                    match frame.op {
                        HEARTBEAT => self.send(HEARTBEAT, self.sequence.into()).await?,
                        HEARTBEAT_ACK => self.acknowledged = true,
                        _ => return Ok(frame),
                    }
                }
                () = sleep_until(self.next_beat) => {
                    if !std::mem::take(&mut self.acknowledged) {
                        return Err(lost("the gateway stopped answering heartbeats"));
                    }
                    self.next_beat = Instant::now() + self.interval;
                    self.send(HEARTBEAT, self.sequence.into()).await?;
                }
            }
        }
    }
}

/// The handshake goes through the HTTP client, and so through the same proxy and certificates as every other call.
async fn upgrade(url: &Url) -> Result<WebSocketStream<reqwest::Upgraded>, Ended> {
    let (mut url, key) = (url.clone(), generate_key());
    url.set_scheme(if matches!(url.scheme(), "ws" | "http") { "http" } else { "https" })
        .map_err(|()| lost("bad URL"))?;
    url.set_query(Some("v=10&encoding=json"));
    let request = http::client(&url)?.get(url).header(USER_AGENT, AGENT);
    let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
    let request = request.header(SEC_WEBSOCKET_VERSION, 13).header(SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(http::unavailable)?;
    if response.headers().get(SEC_WEBSOCKET_ACCEPT).is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
        return Err(lost(format_args!("the gateway answered {}", response.status())));
    }
    Ok(WebSocketStream::from_raw_socket(response.upgrade().await.map_err(http::unavailable)?, Role::Client, None).await)
}

async fn read(stream: &mut WebSocketStream<reqwest::Upgraded>) -> Result<Frame, Ended> {
    loop {
        match stream.next().await.transpose().map_err(lost)? {
            Some(Message::Text(text)) => match serde_json::from_str(&text) {
                Ok(frame) => return Ok(frame),
                // Reconnecting would only bring it again.
                Err(error) => tracing::warn!("Discord's gateway sent an unreadable frame: {:?}", error.classify()),
            },
            Some(Message::Close(Some(frame))) => return Err(Ended::Closed(frame.code.into())),
            Some(Message::Close(None)) | None => return Err(lost("the gateway closed the connection")),
            Some(_) => {}
        }
    }
}
