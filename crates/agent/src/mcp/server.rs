//! Keeps one server connected, and its lists current.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::layout::shorten;
use antiphon_runtime::Runtime;
use parking_lot::{Mutex, RwLock};
use rmcp::model::SubscriptionFilter;
use rmcp::{Peer, RoleClient};
use serde_json::json;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::catalog::Catalog;
use super::config::{Launch, Place};
use super::connection::{Session, Trouble};
use super::exchange::Client;
use super::held::Held;
use super::mask::Mask;
use super::{change_stored, fingerprint};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// Lists are read at most this often, however many changes a server announces.
const LIST_PAUSE: Duration = Duration::from_millis(500);
const MAX_REASON_CHARS: usize = 500;

pub(super) struct Server {
    pub(super) name: String,
    /// Starts the keys of its records and secrets.
    pub(super) key: String,
    /// With its variables put in.
    pub(super) launch: Launch,
    /// Whether its last connection was cut for a message of too many values.
    pub(super) sent_too_much: Arc<std::sync::atomic::AtomicBool>,
    pub(super) mask: Arc<Mask>,
    pub(super) state: watch::Sender<State>,
    pub(super) catalog: RwLock<Arc<Catalog>>,
    /// Has its lists read again, which also shows whether it still answers.
    pub(super) stale: Arc<Notify>,
    /// The challenge of a call that needed more rights than the sign-in has.
    pub(super) challenge: Mutex<Option<String>>,
    /// The calls that it holds open for an answer.
    pub(super) held: Mutex<HashMap<String, Held>>,
    /// Taken by each call that could not be told from another by its questions.
    pub(super) turn: tokio::sync::Mutex<()>,
    /// Taken while its sign-in is renewed.
    pub(super) renewing: Arc<tokio::sync::Mutex<()>>,
    changes: watch::Sender<()>,
}

#[derive(Clone)]
pub(super) enum State {
    Starting,
    Ready(Link),
    Down(Trouble),
}

/// What a request is sent on.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) peer: Peer<RoleClient>,
    pub(super) client: Client,
}

impl Link {
    /// Whether it speaks a revision before 2026-07-28.
    pub(super) fn is_older(&self) -> bool {
        self.peer.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
    }
}

impl Server {
    pub(super) async fn new(
        runtime: &Runtime,
        name: &str,
        key: String,
        launch: &Launch,
        changes: watch::Sender<()>,
    ) -> Self {
        let ((launch, variables), mask) = (launch.expanded(), Arc::new(Mask::default()));
        launch.secrets.iter().chain(&variables).for_each(|(name, value)| mask.add(name, value));
        mask.add_place(&launch.target.place);
        launch.client_secret.iter().for_each(|secret| mask.add("client_secret", secret));
        let server = Self {
            name: name.to_owned(),
            key,
            launch,
            mask,
            state: watch::Sender::new(State::Starting),
            catalog: RwLock::default(),
            stale: Arc::default(),
            challenge: Mutex::default(),
            held: Mutex::default(),
            turn: Default::default(),
            renewing: Arc::default(),
            sent_too_much: Arc::default(),
            changes,
        };
        let stored = runtime.plugin_data::<Catalog>(&catalog_key(&server.key)).await.ok();
        *server.catalog.write() = Arc::new(stored.filter(|it| it.source == server.fingerprint()).unwrap_or_default());
        server
    }

    pub(super) fn timeout(&self) -> Duration {
        self.launch.target.timeout()
    }

    /// Tells it from another server that later has its name.
    pub(super) fn fingerprint(&self) -> String {
        fingerprint(&json!(self.launch.target.place.line()))
    }

    pub(super) fn is_child(&self) -> bool {
        matches!(self.launch.target.place, Place::Stdio { .. })
    }

    /// The connection, once there is one. A server that is down gets another try at once.
    pub(super) async fn link(&self) -> Result<Link, Trouble> {
        let mut state = self.state.subscribe();
        if self.launch.fault.is_none() {
            let is_down = |state: &State| matches!(state, State::Down(Trouble::Failed(_)));
            self.state.send_if_modified(|state| is_down(state).then(|| *state = State::Starting).is_some());
        }
        let settled = state.wait_for(|state| match state {
            State::Starting => false,
            State::Ready(link) => !link.peer.is_transport_closed(),
            State::Down(_) => true,
        });
        match timeout(self.timeout(), settled).await.ok().and_then(Result::ok).as_deref() {
            Some(State::Ready(link)) => Ok(link.clone()),
            Some(State::Down(trouble)) => Err(trouble.clone()),
            _ => Err(Trouble::Failed("It is still starting.".to_owned())),
        }
    }

    pub(super) fn announce(&self) {
        self.changes.send_replace(());
    }

    fn set_state(&self, state: State) {
        self.state.send_replace(state);
        self.announce();
    }

    /// Runs until it is dropped, which ends the connection and the child.
    pub(super) async fn keep_running(self: Arc<Self>, runtime: Runtime) {
        let mut backoff = FIRST_BACKOFF;
        self.set_state(State::Starting);
        loop {
            // Whatever held these questions' calls is gone, also when that was Antiphon before a restart.
            self.expire_lost_questions(&runtime, true).await;
            if let Some(fault) = &self.launch.fault {
                return self.set_state(State::Down(Trouble::Failed(fault.clone())));
            }
            let (started, mut process) = (Instant::now(), None);
            let mut trouble = match self.connect(&runtime, &mut process).await {
                Ok(session) => self.serve(&runtime, session).await,
                Err(trouble) => trouble,
            };
            self.state.send_replace(State::Starting);
            if let Trouble::Failed(reason) = &mut trouble {
                *reason = self.presentable(reason);
                if let Some(process) = process {
                    *reason += &process.last_words(&self.mask).await;
                }
                tracing::warn!("the MCP server {} is down: {reason:?}", self.name);
            }
            // Only the owner's sign-in helps, and that makes a new server.
            let pause = if matches!(trouble, Trouble::SignIn(_)) { Duration::MAX } else { backoff };
            backoff =
                if started.elapsed() > LONGEST_BACKOFF { FIRST_BACKOFF } else { (backoff * 2).min(LONGEST_BACKOFF) };
            self.set_state(State::Down(trouble));
            let _ = timeout(pause, self.state.subscribe().wait_for(|state| matches!(state, State::Starting))).await;
        }
    }

    /// A server's own words, fit to be stored and shown.
    pub(super) fn presentable(&self, reason: &str) -> String {
        shorten(&self.mask.diagnostic(reason), MAX_REASON_CHARS).into_owned()
    }

    async fn serve(&self, runtime: &Runtime, session: Session) -> Trouble {
        let link = Link { peer: session.peer().clone(), client: session.service().clone() };
        tokio::select! {
            _ = session.waiting() => Trouble::Failed(self.why_closed()),
            trouble = self.follow_lists(runtime, &link) => trouble,
            () = self.listen(&link) => unreachable!("it listens for good"),
            () = self.watch_holders(runtime), if link.is_older() => unreachable!("it watches for good"),
        }
    }

    async fn follow_lists(&self, runtime: &Runtime, link: &Link) -> Trouble {
        let mut is_announced = false;
        loop {
            let catalog = match timeout(self.timeout(), Catalog::read(&link.peer, self.fingerprint(), &self.mask)).await
            {
                Ok(Ok(catalog)) => Arc::new(catalog),
                Ok(Err(error)) => return self.explain(error),
                Err(_) => return Trouble::Failed("It stopped answering.".to_owned()),
            };
            let is_new = *self.catalog.read() != catalog;
            if is_new {
                self.store(runtime, &catalog).await;
                *self.catalog.write() = catalog;
                self.announce();
            }
            if is_new || !is_announced {
                self.set_state(State::Ready(link.clone()));
                is_announced = true;
            }
            sleep(LIST_PAUSE).await;
            self.stale.notified().await;
        }
    }

    async fn store(&self, runtime: &Runtime, catalog: &Catalog) {
        let replace = |stored: &mut Catalog| stored.clone_from(catalog);
        if let Err(error) = change_stored(runtime, &catalog_key(&self.key), replace).await {
            tracing::warn!(%error, "could not store the lists of the MCP server {}", self.name);
        }
    }

    /// The newer revision announces changes only on a subscription. Without one, the lists are read now and then.
    async fn listen(&self, link: &Link) {
        if link.is_older() {
            return std::future::pending().await;
        }
        loop {
            let changes = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().build();
            let mut pause = LONGEST_BACKOFF;
            if let Ok(Ok(mut subscription)) = timeout(self.timeout(), link.peer.listen(changes)).await {
                // Something may have changed before the subscription began.
                self.stale.notify_one();
                let since = Instant::now();
                while let Ok(Some(_)) = subscription.next().await {
                    self.stale.notify_one();
                }
                self.stale.notify_one();
                pause = (FIRST_BACKOFF * 10).saturating_sub(since.elapsed());
            }
            sleep(pause).await;
            self.stale.notify_one();
        }
    }
}

pub(super) fn catalog_key(server_key: &str) -> String {
    format!("{server_key}/catalog")
}
