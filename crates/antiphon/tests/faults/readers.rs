//! Readers of the event log: the live one, which also answers questions, and those that come later from its offsets.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::client::{Client, RETRY_PAUSE, TIMEOUT};
use crate::history::effect;
use crate::load::{Conversation, Phase};

/// How many of a conversation's offsets are read from again, besides one in the midst of a streamed reply.
const OFFSETS_READ: usize = 3;

/// Events, and the offset after them.
type Batch = (Vec<Value>, String);

impl Conversation {
    /// Follows the log until every expected effect is in it. Three answers race for each question, and for each Retry.
    pub(crate) async fn follow(mut self, client: &Client, by_sse: bool, mut phases: watch::Receiver<Phase>) -> Self {
        let (mut owed, mut answering) = (self.expected.clone(), JoinSet::new());
        let (sender, mut batches) = mpsc::channel(1);
        let reading = tokio::spawn(read_live(client.clone(), self.address.clone(), by_sse, sender));
        while !owed.is_empty() {
            let (events, offset) = tokio::select! {
                Some(batch) = batches.recv() => batch,
                _ = phases.wait_for(|phase| *phase == Phase::Over) => break,
            };
            for event in &events {
                effect(event).inspect(|(_, id)| _ = owed.remove(*id));
                answering.extend(answers(client, &self.address, event));
            }
            self.seen.extend(events);
            self.offsets.push((offset, self.seen.len()));
        }
        reading.abort();
        self.answers.extend(answering.join_all().await.into_iter().flatten());
        self
    }
}

/// If the event opens a question: the racing answers, each of which gives its question and value if it is accepted.
fn answers(
    client: &Client,
    address: &str,
    event: &Value,
) -> Vec<impl Future<Output = Option<(String, &'static str)>> + use<>> {
    let values = match (&event["type"], &event["value"]) {
        (kind, row) if kind != "interaction" || row["status"] != "open" => [].as_slice(),
        (_, row) if row["block"]["scope"] == "retry" => &["retry"; 3],
        _ => &["a", "b", "c"],
    };
    let answer = |value: &&'static str| {
        let (client, question, value) = (client.clone(), event["key"].as_str().unwrap().to_owned(), *value);
        let path = format!("entities/{address}/interactions/{question}/answer");
        async move {
            let accepted = client.call(Method::POST, &path, &json!({ "value": value }), &[409]).await.status == 200;
            client.report.count(if accepted { "inputs acknowledged: answers" } else { "answers that lost a race" }, 1);
            accepted.then_some((question, value))
        }
    };
    values.iter().map(answer).collect()
}

async fn read_live(client: Client, address: String, by_sse: bool, batches: mpsc::Sender<Batch>) {
    let mut offset = "-1".to_owned();
    loop {
        let path =
            format!("entities/{address}/events?offset={offset}&live={}", if by_sse { "sse" } else { "long-poll" });
        let read = match by_sse {
            true => read_stream(&client, &path, &mut offset, &batches).await,
            false => poll(&client, &path, &mut offset, &batches).await,
        };
        if read.is_none() {
            sleep(RETRY_PAUSE).await;
        }
    }
}

async fn poll(client: &Client, path: &str, offset: &mut String, batches: &mpsc::Sender<Batch>) -> Option<()> {
    let reply = client.attempt(Method::GET, path, &Value::Null).await?;
    *offset = reply.next_offset()?;
    batches.send((serde_json::from_value(reply.json).ok()?, offset.clone())).await.ok()
}

async fn read_stream(client: &Client, path: &str, offset: &mut String, batches: &mpsc::Sender<Batch>) -> Option<()> {
    let mut response = timeout(TIMEOUT, client.request(Method::GET, path).send()).await.ok()?.ok()?;
    let (mut text, mut events) = (String::new(), Vec::new());
    loop {
        // Everything in these conversations is ASCII.
        text += &String::from_utf8_lossy(&timeout(TIMEOUT, response.chunk()).await.ok()?.ok()??);
        while let Some(end) = text.find("\n\n") {
            let frame: String = text.drain(..end + 2).collect();
            if let Some(data) = frame.strip_prefix("event: data\ndata: ") {
                events = serde_json::from_str(data).unwrap();
            } else if let Some(control) = frame.strip_prefix("event: control\ndata: ") {
                *offset = serde_json::from_str::<Value>(control).unwrap()["streamNextOffset"].as_str()?.to_owned();
                batches.send((std::mem::take(&mut events), offset.clone())).await.ok()?;
            }
        }
    }
}

async fn read_from(client: &Client, address: &str, offset: &str) -> Vec<Value> {
    let (mut events, mut offset) = (Vec::new(), offset.to_owned());
    loop {
        let mut reply = client.get(&format!("entities/{address}/events?offset={offset}")).await;
        events.append(reply.json.as_array_mut().unwrap_or(&mut Vec::new()));
        match reply.next_offset().filter(|_| !reply.headers.contains_key("stream-up-to-date")) {
            Some(next) => offset = next,
            None => return events,
        }
    }
}

fn is_delta(event: &Value) -> bool {
    event["type"] == "message_delta"
}

/// Waits for the entity to come to rest, checks that all its readers agree, and gives its log.
pub(crate) async fn check(client: &Client, conversation: &Conversation, rng: &mut Rng) -> Vec<Value> {
    let (Conversation { address, seen, offsets, .. }, report) = (conversation, &client.report);
    let at_rest = async {
        while client.get(&format!("entities/{address}")).await.json["busy"] != false {
            sleep(4 * RETRY_PAUSE).await;
        }
    };
    if timeout(crate::PATIENCE / 4, at_rest).await.is_err() {
        report.violation("stuck", format!("{address} is still busy"));
    }
    let log = read_from(client, address, "-1").await;
    if log.iter().any(is_delta) {
        report.violation("not compacted", address);
    }

    let mid_stream = offsets.iter().find(|(_, count)| seen[..*count].last().is_some_and(is_delta));
    report.count("offsets read again: from a compacted delta", mid_stream.iter().count());
    let chosen: HashSet<_> =
        rng.choose_multiple(offsets, OFFSETS_READ).into_iter().chain(mid_stream).chain(offsets.last()).collect();
    for (offset, count) in chosen {
        let rest = read_from(client, address, offset).await;
        report.count("offsets read again", 1);
        if !seen[..*count].iter().filter(|event| !is_delta(event)).chain(&rest).eq(&log) {
            report.violation("readers differ", format!("{address} from {offset}"));
        }
    }

    for (kind, collection) in [("inbox", "inbox"), ("message", "messages"), ("interaction", "interactions")] {
        let mut stored = client.get(&format!("entities/{address}/collections/{collection}?limit=10000")).await.json;
        if stored["rows"].take() != json!(fold(&log, kind)) {
            report.violation("readers differ", format!("the log of {address} does not give its {collection}"));
        }
    }
    log
}

/// The rows of one type that the log leaves, as a collection's page has them.
fn fold(log: &[Value], kind: &str) -> Vec<Value> {
    let last: BTreeMap<_, _> = log.iter().filter(|it| it["type"] == kind).map(|it| (it["key"].as_str(), it)).collect();
    let mut events: Vec<_> = last.into_values().filter(|event| event["headers"]["operation"] != "delete").collect();
    events.sort_by_key(|event| event["headers"]["order"].as_u64());
    let with_key = |event: &Value| {
        let mut row = event["value"].clone();
        row["key"] = event["key"].clone();
        row
    };
    events.into_iter().map(with_key).collect()
}
