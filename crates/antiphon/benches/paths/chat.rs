//! Conversations over HTTP, and the loads that several cases put on them.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::http::{Connection, EventStream, patiently};
use crate::inputs::Inputs;
use crate::report::timed;
use crate::server::Server;

/// How many messages wait at once while a history is written.
const BACKLOG: usize = 50;

/// A completed reply.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reply {
    reply_to: Option<String>,
    status: String,
    segments: Vec<Value>,
    error: Option<String>,
}

impl Reply {
    /// The first reply to the inbox row `key` that a JSON array of events completes.
    pub(crate) fn among(events: &str, key: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Event<'a> {
            r#type: &'a str,
            #[serde(borrow)]
            value: Option<&'a RawValue>,
        }
        let events: Vec<Event> = serde_json::from_str(events).unwrap();
        let messages = events.into_iter().filter(|event| event.r#type == "message").filter_map(|event| event.value);
        let replies = messages.map(|value| serde_json::from_str::<Self>(value.get()).unwrap());
        let mut ended = replies.filter(|reply| reply.status != "streaming").inspect(|reply| {
            assert!(reply.status == "completed" && reply.error.is_none(), "a reply went wrong: {reply:?}");
        });
        ended.find(|reply| reply.reply_to.as_deref() == Some(key))
    }

    #[track_caller]
    pub(crate) fn assert_says(&self, words: &str) {
        let said = self.segments.iter().filter_map(|segment| segment["text"].as_str()).any(|it| it.contains(words));
        assert!(said, "expected {words:.200?} in {:.1000}", format!("{self:?}"));
    }

    /// The key of the question that it asks.
    #[track_caller]
    pub(crate) fn question(&self) -> &str {
        let key = self.segments.iter().find_map(|segment| segment["key"].as_str());
        key.unwrap_or_else(|| panic!("expected a question in {self:?}"))
    }
}

pub(crate) async fn create(connection: &mut Connection, address: &str) {
    connection.call("PUT", &format!("/api/entities/{address}"), &json!({})).await;
}

/// Gives the key of the inbox row.
pub(crate) async fn send(connection: &mut Connection, address: &str, source: &str) -> String {
    let message = json!({ "type": "composer_input", "payload": { "source": source } });
    key_of(&connection.call("POST", &format!("/api/entities/{address}/send"), &message).await)
}

fn key_of(accepted: &Value) -> String {
    accepted["key"].as_str().expect("a key").to_owned()
}

pub(crate) fn live_path(address: &str) -> String {
    format!("/api/entities/{address}/events?offset=now&live=sse")
}

/// One connection that sends, and one that follows the events.
pub(crate) struct Chat {
    address: String,
    pub(crate) connection: Connection,
    events: EventStream,
}

impl Chat {
    pub(crate) async fn create(server: &Server, address: &str) -> Self {
        create(&mut server.connect().await, address).await;
        Self::join(server, server, address).await
    }

    pub(crate) async fn join(sending_to: &Server, reading_from: &Server, address: &str) -> Self {
        let events = reading_from.connect().await.follow(&live_path(address)).await;
        Self { address: address.to_owned(), connection: sending_to.connect().await, events }
    }

    async fn reply_to(&mut self, key: &str) -> Reply {
        let reply = async {
            loop {
                let event = self.events.next().await;
                if let Some(reply) = event.strip_prefix("event: data\ndata:").and_then(|it| Reply::among(it, key)) {
                    return reply;
                }
            }
        };
        patiently("a reply", reply).await
    }

    pub(crate) async fn turn(&mut self, source: &str) -> Reply {
        let key = send(&mut self.connection, &self.address, source).await;
        self.reply_to(&key).await
    }

    pub(crate) async fn answer(&mut self, question: &str, submission: &Value) -> Reply {
        let path = format!("/api/entities/{}/interactions/{question}/answer", self.address);
        let key = key_of(&self.connection.call("POST", &path, submission).await);
        self.reply_to(&key).await
    }

    /// A model's reply lands before its wake ends. The rest must not fall in the next timing, or be run again after a kill.
    pub(crate) async fn settle(&mut self) {
        let path = format!("/api/entities/{}", self.address);
        patiently("the wake to end", async { while self.connection.get(&path).await["busy"] != false {} }).await;
    }

    /// The milliseconds of a turn whose reply must repeat the text.
    pub(crate) async fn echo(&mut self, text: &str) -> f64 {
        let (reply, ms) = timed(self.turn(text)).await;
        reply.assert_says(text);
        ms
    }

    /// The milliseconds of each of these turns, after a fifth as many to warm up.
    pub(crate) async fn echoes(&mut self, turns: usize, mut text: impl FnMut() -> String) -> Vec<f64> {
        let mut times = Vec::new();
        for _ in 0..turns + turns / 5 {
            times.push(self.echo(&text()).await);
        }
        times.split_off(turns / 5)
    }

    /// Adds this many turns, each a message and its reply, as fast as they are taken.
    pub(crate) async fn fill(&mut self, turns: usize, mut text: impl FnMut() -> String) {
        for done in (0..turns).step_by(BACKLOG) {
            let mut last = String::new();
            for _ in 0..BACKLOG.min(turns - done) {
                last = send(&mut self.connection, &self.address, &text()).await;
            }
            self.reply_to(&last).await;
        }
        self.settle().await;
    }
}

/// New conversations with the playground.
pub(crate) async fn crowd(server: &Server, name: &str, size: usize) -> Vec<Chat> {
    let mut chats = Vec::new();
    for number in 0..size {
        chats.push(Chat::create(server, &format!("playground/{name}-{number}")).await);
    }
    chats
}

/// What a load got done.
pub(crate) struct Throughput {
    pub(crate) turns: f64,
    pub(crate) per_second: f64,
}

/// Has each conversation take one turn after another for this long.
pub(crate) async fn saturate<C>(
    chats: &mut [C],
    span: Duration,
    turn: impl AsyncFn(&mut C, &mut Inputs),
) -> Throughput {
    let (began, turn) = (Instant::now(), &turn);
    let counts = join_all(chats.iter_mut().zip(0..).map(async |(chat, seed)| {
        let (mut inputs, mut turns) = (Inputs::new(seed), 0.0);
        while began.elapsed() < span {
            turn(chat, &mut inputs).await;
            turns += 1.0;
        }
        turns
    }));
    let turns = counts.await.into_iter().sum();
    Throughput { turns, per_second: turns / began.elapsed().as_secs_f64() }
}

pub(crate) async fn plain_turn(chat: &mut Chat, inputs: &mut Inputs) {
    chat.echo(&inputs.message()).await;
}
