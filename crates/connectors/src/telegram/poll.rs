//! Long polling. Asking for the updates after one confirms it, so the offset never passes one that is not yet stored.

use std::collections::BTreeMap;
use std::time::Duration;

use antiphon_protocol::plugins::PluginStatus;
use antiphon_runtime::{Error, Outcome, ServiceHost};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::Connection;
use super::api::Failure;
use super::update::{KINDS, Update};
use crate::Fault;

const POLL_SECONDS: u64 = 50;
/// A batch gets this long before the next is fetched, so that one slow file delays no other chat.
const PATIENCE: Duration = Duration::from_millis(200);
/// A server that answers at once with nothing is not asked more often than this.
const LEAST_INTERVAL: Duration = Duration::from_millis(100);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// The ids of the updates that made one event, and the call that acknowledges it if it was a tap.
type Stored = (Vec<i64>, Option<Value>);

/// The updates that have been fetched and not yet confirmed.
#[derive(Default)]
struct Window {
    /// By id: whether it is stored.
    updates: BTreeMap<i64, bool>,
    storing: JoinSet<Result<Stored, Error>>,
    acknowledging: JoinSet<()>,
}

impl Window {
    /// No mark is kept once all are confirmed, because after a quiet week Telegram starts again from a random id.
    fn offset(&self) -> Option<i64> {
        let unstored = self.updates.iter().find(|(_, stored)| !**stored).map(|(id, _)| *id);
        unstored.or(self.updates.last_key_value().map(|(id, _)| id + 1))
    }

    async fn add(&mut self, connection: &Connection, batch: Vec<Value>) -> Result<(), Error> {
        let mut fresh: Vec<(Vec<i64>, Update)> = Vec::new();
        for update in batch {
            let Some(id) = update["update_id"].as_i64().filter(|id| !self.updates.contains_key(id)) else { continue };
            let update = Connection::read(update);
            self.updates.insert(id, update.is_none());
            let Some(update) = update else { continue };
            match fresh.last_mut().and_then(|(ids, last)| last.absorb(&update).then_some(ids)) {
                Some(ids) => ids.push(id),
                None => fresh.push((vec![id], update)),
            }
        }
        for (ids, update) in fresh {
            let storing = connection.take(update).await?;
            self.storing.spawn(async move { Ok((ids, storing.await?)) });
        }
        Ok(())
    }

    async fn store_all(&mut self, connection: &Connection) -> Outcome {
        while let Some(stored) = self.storing.join_next().await {
            let (ids, answer) = stored??;
            self.updates.extend(ids.into_iter().map(|id| (id, true)));
            if let Some(answer) = answer {
                let connection = connection.clone();
                self.acknowledging.spawn(async move { connection.acknowledge(&answer).await });
            }
        }
        while self.acknowledging.try_join_next().is_some() {}
        Ok(())
    }
}

pub(super) async fn run(connection: &Connection, host: &ServiceHost) -> Outcome {
    let (mut window, mut backoff, mut is_reported) = (Window::default(), FIRST_BACKOFF, false);
    loop {
        // The first call returns at once, so that the card says soon how things stand.
        let (offset, asked_at) = (window.offset(), Instant::now());
        let mut request = json!({ "timeout": if is_reported { POLL_SECONDS } else { 0 }, "allowed_updates": KINDS });
        offset.into_iter().for_each(|offset| request["offset"] = offset.into());
        let (problem, pause) = match connection.api.call::<Vec<Value>>("getUpdates", &request).await {
            Ok(batch) => {
                window.updates.retain(|id, _| Some(*id) >= offset);
                let is_empty = batch.is_empty();
                window.add(connection, batch).await?;
                if !std::mem::replace(&mut is_reported, true) {
                    host.report(connection.status()).await;
                } else if is_empty {
                    sleep_until(asked_at + LEAST_INTERVAL).await;
                }
                backoff = FIRST_BACKOFF;
                timeout(PATIENCE, window.store_all(connection)).await.unwrap_or(Ok(()))?;
                continue;
            }
            Err(Failure::Conflict(_)) => (
                "Another program is taking this bot's messages. Stop it, or make a bot of its own for each.".to_owned(),
                LONGEST_BACKOFF / 6,
            ),
            Err(failure) => match failure.into() {
                fault @ Fault::Unauthorized(_) => return Err(fault.into()),
                Fault::Throttled { wait, .. } => ("Telegram has asked for a pause.".to_owned(), wait),
                fault => (format!("Telegram cannot be reached: {fault}. Trying again."), backoff),
            },
        };
        // One lost connection is no news.
        if pause > FIRST_BACKOFF {
            host.report(PluginStatus::error(problem)).await;
            is_reported = false;
        }
        sleep(pause).await;
        backoff = (backoff * 2).min(LONGEST_BACKOFF);
    }
}
