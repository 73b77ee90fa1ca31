//! Requests that a server of the older revision keeps open while a person answers its question.
//!
//! Such a request lives in the memory of the process that sent it, and any process may take the answer. Another one
//! passes the answer on through a [`Relay`] record, and reads from the same record what the server said next.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use antiphon_runtime::{Error, Outcome, Question, Runtime};
use rmcp::model::ErrorCode;
use rmcp::service::ServiceError;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::change_stored;
use super::errand::{request_failure, timed_out};
use super::exchange::{Asked, Event, Exchange, TIMEOUTS_WITH_PROGRESS};
use super::server::Server;

/// How long a request is held open for an answer.
const HOLD: Duration = Duration::from_secs(60 * 60);
/// How long after a pause its question is sure to have been stored.
const STORING_TIME: Duration = Duration::from_secs(1);
/// How often records are read, in case a notification was lost or a process has died.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// How long one process waits for the other to pick up what it has written.
const PICKUP_TIME: Duration = Duration::from_secs(20);
const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);

/// A request whose server waits for a person's answer.
pub(super) struct Held {
    exchange: Exchange,
    reply: oneshot::Sender<Value>,
}

/// Where a [`Held`] request is.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Ticket {
    process: i64,
    key: String,
}

/// What a server said next about a request.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Heard {
    Result(Value),
    /// A refusal in its own words, with the data that names the pages to visit first.
    NeedsPages(String, Value),
    /// A question, for which the request is now held.
    Asked(Value, Ticket),
    Failed(String),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
enum Relay {
    /// Nobody is waiting, so a request that was taken up is cancelled.
    #[default]
    Absent,
    /// `None` gives the request up.
    Answered(Option<Value>),
    TakenUp,
    Heard(Heard),
}

/// Waits for the server's next word.
pub(super) async fn hear(server: &Arc<Server>, runtime: &Runtime, mut exchange: Exchange) -> Result<Heard, Error> {
    Ok(match exchange.next(server.timeout()).await {
        Event::Finished(Ok(result)) => Heard::Result(result),
        Event::Finished(Err(ServiceError::McpError(error))) if error.code == URL_ELICITATION_REQUIRED => {
            Heard::NeedsPages(error.message.into(), error.data.unwrap_or_default())
        }
        Event::Finished(Err(error)) => Heard::Failed(request_failure(server, error).to_string()),
        Event::TimedOut => Heard::Failed(timed_out(server).to_string()),
        Event::Asked(Asked { params, reply, over }) => {
            Heard::Asked(params, hold(server, runtime, Held { exchange, reply }, over).await?)
        }
    })
}

async fn hold(
    server: &Arc<Server>,
    runtime: &Runtime,
    held: Held,
    over: oneshot::Receiver<()>,
) -> Result<Ticket, Error> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let (process, count) = (runtime.process(), COUNT.fetch_add(1, Ordering::Relaxed));
    change_stored(runtime, &holders_key(server), |holders: &mut BTreeSet<i64>| _ = holders.insert(process)).await?;
    let key = format!("{}/{}-{count}", holder_name(server, process), jiff::Timestamp::now().as_microsecond());
    server.held.lock().insert(key.clone(), held);
    let ticket = Ticket { process, key };
    ticket.clone().start_keeping(server.clone(), runtime.clone(), over);
    Ok(ticket)
}

impl Ticket {
    /// Makes the question last no longer than the request.
    pub(super) fn bind(&self, server: &Server, runtime: &Runtime, question: Question) -> Question {
        question.expires_with(&holder_name(server, self.process)).expires_with(&self.key).deadline(runtime.now() + HOLD)
    }

    /// Gives the server the answer, or with `None` gives the request up. `None` comes back if the request is gone.
    pub(super) async fn answer(
        &self,
        server: &Arc<Server>,
        runtime: &Runtime,
        answer: Option<Value>,
    ) -> Outcome<Option<Heard>> {
        Ok(match self.process == runtime.process() {
            true => self.answer_here(server, runtime, answer).await?,
            false => self.answer_elsewhere(server, runtime, answer).await?,
        })
    }

    async fn answer_here(
        &self,
        server: &Arc<Server>,
        runtime: &Runtime,
        answer: Option<Value>,
    ) -> Result<Option<Heard>, Error> {
        let held = server.held.lock().remove(&self.key);
        let Some((Held { exchange, reply }, answer)) = held.zip(answer) else { return Ok(None) };
        exchange.answer(reply, answer);
        hear(server, runtime, exchange).await.map(Some)
    }

    async fn answer_elsewhere(
        &self,
        server: &Server,
        runtime: &Runtime,
        answer: Option<Value>,
    ) -> Result<Option<Heard>, Error> {
        let (_erasure, began) = (Erasure(runtime.clone(), self.key.clone()), Instant::now());
        let mut changes = runtime.plugin_data_changes();
        change_stored(runtime, &self.key, |relay| *relay = Relay::Answered(answer.clone())).await?;
        loop {
            let patience = match runtime.plugin_data(&self.key).await? {
                Relay::Heard(heard) => return Ok(Some(heard)),
                Relay::Absent => return Ok(None),
                Relay::Answered(_) => PICKUP_TIME,
                Relay::TakenUp => PICKUP_TIME + server.timeout() * TIMEOUTS_WITH_PROGRESS,
            };
            if began.elapsed() > patience || !runtime.is_live_peer(self.process).await? {
                return Ok(None);
            }
            let _ = timeout(LOOK_EVERY, changes.changed()).await;
        }
    }

    /// Looks after the request until its server no longer waits, or another process has an answer for it.
    fn start_keeping(self, server: Arc<Server>, runtime: Runtime, over: oneshot::Receiver<()>) {
        tokio::spawn(async move {
            let kept = tokio::select! {
                _ = async { tokio::join!(timeout(HOLD, over), sleep(STORING_TIME)) } => {
                    let was_held = server.held.lock().remove(&self.key).is_some();
                    if was_held { runtime.expire_questions(&self.key).await } else { Ok(()) }
                }
                relay = self.until(&runtime, |relay| *relay != Relay::Absent) => self.relay(&server, &runtime, relay).await,
            };
            if let Err(error) = kept {
                tracing::warn!(%error, "could not settle a question of the MCP server {}", server.name);
            }
        });
    }

    async fn relay(&self, server: &Arc<Server>, runtime: &Runtime, asked: Relay) -> Result<(), Error> {
        let Relay::Answered(answer) = asked else { return Ok(()) };
        // The other process erases the record too, unless it dies.
        let _erasure = Erasure(runtime.clone(), self.key.clone());
        let advance = async |next: Relay| {
            let unless_left = |relay: &mut Relay| {
                if *relay != Relay::Absent {
                    relay.clone_from(&next);
                }
            };
            change_stored(runtime, &self.key, unless_left).await
        };
        let left = || self.until(runtime, |relay| *relay == Relay::Absent);
        let work = async {
            advance(Relay::TakenUp).await?;
            let Some(heard) = self.answer_here(server, runtime, answer).await? else { return Ok(()) };
            advance(Relay::Heard(serde_json::from_str(&server.mask.text(&serde_json::to_string(&heard)?))?)).await?;
            sleep(PICKUP_TIME).await;
            Ok(())
        };
        let result = tokio::select! {
            result = work => result,
            _ = left() => Ok(()),
        };
        server.held.lock().remove(&self.key);
        result
    }

    async fn until(&self, runtime: &Runtime, has_come: impl Fn(&Relay) -> bool) -> Relay {
        let mut changes = runtime.plugin_data_changes();
        loop {
            if let Some(relay) = runtime.plugin_data(&self.key).await.ok().filter(&has_come) {
                return relay;
            }
            let _ = timeout(LOOK_EVERY, changes.changed()).await;
        }
    }
}

/// Erases a [`Relay`] when it is dropped, which a stopped wake does too.
struct Erasure(Runtime, String);

impl Drop for Erasure {
    fn drop(&mut self) {
        let (runtime, key) = (self.0.clone(), std::mem::take(&mut self.1));
        if let Ok(tasks) = tokio::runtime::Handle::try_current() {
            tasks.spawn(async move { change_stored(&runtime, &key, |relay| *relay = Relay::Absent).await });
        }
    }
}

impl Server {
    /// Expires the questions whose requests dead processes held, and with `own_too` those of this one.
    pub(super) async fn expire_lost_questions(&self, runtime: &Runtime, own_too: bool) {
        let expire = async {
            for process in runtime.plugin_data::<BTreeSet<i64>>(&holders_key(self)).await? {
                if if process == runtime.process() { own_too } else { !runtime.is_live_peer(process).await? } {
                    runtime.expire_questions(&holder_name(self, process)).await?;
                    change_stored(runtime, &holders_key(self), |all: &mut BTreeSet<i64>| _ = all.remove(&process))
                        .await?;
                }
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = expire.await {
            tracing::warn!(%error, "could not expire the questions of the MCP server {}", self.name);
        }
    }

    /// Never returns.
    pub(super) async fn watch_holders(&self, runtime: &Runtime) {
        loop {
            sleep(LOOK_EVERY).await;
            self.expire_lost_questions(runtime, false).await;
        }
    }
}

/// The record of the processes that may hold requests to this server.
fn holders_key(server: &Server) -> String {
    format!("{}/held", server.key)
}

fn holder_name(server: &Server, process: i64) -> String {
    format!("{}/held/{process}", server.key)
}
