//! One request in flight, and the questions that a server of the older revision asks while it is.
//!
//! Such a question does not say which request it is about. Over HTTP its stream tells. Over stdio it goes to the only
//! request that could have caused it, and is refused rather than shown to someone whom it may not be for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    ClientConfig, ClientRequest, ElicitRequestParams, ElicitResult, ProgressNotificationParam, ProgressToken, RequestId,
};
use rmcp::service::{
    InboundStreamOrigin, NotificationContext, PeerRequestOptions, RequestContext, RequestHandle, ServiceError,
};
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until};

/// How long a question waits for the requests that it is not about to finish.
const ATTRIBUTION_TRIES: u32 = 100;
const ATTRIBUTION_PAUSE: Duration = Duration::from_millis(50);
/// A request that reports progress may take this many timeouts in all.
pub(super) const TIMEOUTS_WITH_PROGRESS: u32 = 30;

/// Answers what a server sends of its own accord.
#[derive(Clone)]
pub(super) struct Client {
    requests: Arc<Mutex<HashMap<u64, Listener>>>,
    lists_changed: Arc<Notify>,
}

/// Whose a request is.
pub(super) struct Caller {
    pub(super) person: String,
    /// Whether it calls a tool that is not read-only. Those are the ones that ask.
    pub(super) writes: bool,
}

struct Listener {
    caller: Caller,
    sent_as: Option<(RequestId, ProgressToken)>,
    questions: mpsc::Sender<Asked>,
    progress: Arc<Notify>,
    is_asking: bool,
}

/// A question whose server waits for the reply.
pub(super) struct Asked {
    pub(super) params: Value,
    pub(super) reply: oneshot::Sender<Value>,
    /// Closes when the server no longer waits.
    pub(super) over: oneshot::Receiver<()>,
}

pub(super) enum Event {
    Finished(Result<Value, ServiceError>),
    Asked(Asked),
    TimedOut,
}

/// Dropping it before its result cancels the request.
pub(super) struct Exchange {
    client: Client,
    number: u64,
    request: Option<RequestHandle<RoleClient>>,
    questions: mpsc::Receiver<Asked>,
    progress: Arc<Notify>,
}

impl Client {
    pub(super) fn new(lists_changed: Arc<Notify>) -> Self {
        Self { requests: Arc::default(), lists_changed }
    }

    pub(super) async fn send(
        &self,
        peer: &Peer<RoleClient>,
        request: ClientRequest,
        caller: Caller,
    ) -> Result<Exchange, ServiceError> {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let (number, progress) = (NUMBERS.fetch_add(1, Ordering::Relaxed), Arc::new(Notify::new()));
        let (sender, questions) = mpsc::channel(1);
        let listener =
            Listener { caller, sent_as: None, questions: sender, progress: progress.clone(), is_asking: false };
        self.requests.lock().insert(number, listener);
        let mut exchange = Exchange { client: self.clone(), number, request: None, questions, progress };
        let request = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        exchange.note(|listener| listener.sent_as = Some((request.id.clone(), request.progress_token.clone())));
        exchange.request = Some(request);
        Ok(exchange)
    }

    /// The request that a question is about, if that is clear by now.
    fn attribute(&self, origin: Option<&InboundStreamOrigin>) -> Option<mpsc::Sender<Asked>> {
        let mut requests = self.requests.lock();
        let mut suspects: Vec<&mut Listener> = requests.values_mut().collect();
        match origin {
            Some(InboundStreamOrigin::OutboundRequest(id)) => {
                suspects.retain(|it| it.sent_as.as_ref().is_some_and(|(sent, _)| sent == id));
            }
            _ => suspects.retain(|it| !it.is_asking),
        }
        if suspects.len() > 1 && suspects.iter().all(|it| it.caller.person == suspects[0].caller.person) {
            suspects.retain(|it| it.caller.writes);
        }
        let [only] = suspects.as_mut_slice() else { return None };
        only.is_asking = true;
        Some(only.questions.clone())
    }

    async fn ask(&self, params: Value, origin: Option<&InboundStreamOrigin>) -> Option<Value> {
        for _ in 0..ATTRIBUTION_TRIES {
            if let Some(questions) = self.attribute(origin) {
                let ((reply, replied), (_waiting, over)) = (oneshot::channel(), oneshot::channel());
                questions.try_send(Asked { params, reply, over }).ok()?;
                return Some(replied.await.unwrap_or_else(|_| json!({ "action": "cancel" })));
            }
            sleep(ATTRIBUTION_PAUSE).await;
        }
        None
    }
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let info = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "elicitation": { "form": {}, "url": {} } },
            "clientInfo": { "name": "antiphon", "title": "Antiphon", "version": env!("CARGO_PKG_VERSION") },
        });
        serde_json::from_value(info).expect("these are the parameters of `initialize`")
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let reply = context.ct.run_until_cancelled(self.ask(json!(request), context.extensions.get())).await.flatten();
        let unclear =
            || ErrorData::internal_error("Antiphon could not tell which request this question is about.", None);
        reply.and_then(|reply| serde_json::from_value(reply).ok()).ok_or_else(unclear)
    }

    async fn on_progress(&self, params: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let requests = self.requests.lock();
        let about = |it: &&Listener| it.sent_as.as_ref().is_some_and(|(_, token)| *token == params.progress_token);
        requests.values().filter(about).for_each(|listener| listener.progress.notify_one());
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.notify_one();
    }
}

impl Exchange {
    /// Waits for the result or a question, for as long as the server is never silent for `patience`.
    pub(super) async fn next(&mut self, patience: Duration) -> Event {
        let last_moment = Instant::now() + patience * TIMEOUTS_WITH_PROGRESS;
        while let Some(request) = &mut self.request {
            tokio::select! {
                biased;
                result = &mut request.rx => {
                    self.request = None;
                    return Event::Finished(result.unwrap_or(Err(ServiceError::TransportClosed)).map(|it| json!(it)));
                }
                Some(asked) = self.questions.recv() => return Event::Asked(asked),
                () = sleep_until(last_moment.min(Instant::now() + patience)) => break,
                () = self.progress.notified() => {}
            }
        }
        Event::TimedOut
    }

    pub(super) fn answer(&self, reply: oneshot::Sender<Value>, result: Value) {
        self.note(|listener| listener.is_asking = false);
        // If the server has given up on the question, its result will say so.
        let _ = reply.send(result);
    }

    fn note(&self, change: impl FnOnce(&mut Listener)) {
        if let Some(listener) = self.client.requests.lock().get_mut(&self.number) {
            change(listener);
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.client.requests.lock().remove(&self.number);
        if let (Some(request), Ok(tasks)) = (self.request.take(), tokio::runtime::Handle::try_current()) {
            tasks.spawn(request.cancel(None));
        }
    }
}
