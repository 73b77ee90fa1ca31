//! Starts the runtime, and passes on what the store announces.

use std::sync::Arc;

use antiphon_protocol::Millis;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::Registry;
use antiphon_protocol::people::Principal;
use antiphon_store::{Check, Collection, Commit, EntityId, Notice, Query, Row, Store, Target, Write};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::agents::{Agents, BUILT_IN};
use crate::cache::ReadCache;
use crate::closing::Phase;
use crate::credentials::Credential;
use crate::entities::Known;
use crate::live::Hub;
use crate::people::ACCESS_SPACES;
use crate::records::{Space, digest, random_hex};
use crate::timers::Alarm;
use crate::wake::Running;
use crate::{Address, Agent, Clock, Error, SystemClock, timers, wake};

const INSTALLATION: Space<String> = Space::new("installation");

type StartHook = Box<dyn FnOnce(Runtime) -> BoxFuture<'static, Result<(), Error>> + Send + Sync>;

/// Sets up a [`Runtime`].
pub struct Builder {
    agents: Vec<Agent>,
    plugins: Vec<Arc<dyn crate::Plugin>>,
    start_hooks: Vec<StartHook>,
    clock: Arc<dyn Clock>,
    limits: Limits,
    owner_token: Option<String>,
    pub(crate) secrets: crate::secrets::Setup,
    pub(crate) retention: crate::Retention,
    pub(crate) remotes: crate::remote::Remotes,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            agents: Vec::new(),
            plugins: Vec::new(),
            start_hooks: Vec::new(),
            clock: Arc::new(SystemClock),
            limits: Limits::default(),
            owner_token: None,
            secrets: Default::default(),
            retention: Default::default(),
            remotes: Default::default(),
        }
    }
}

impl Builder {
    /// Adds an entity type. The first is the default for new conversations.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(agent);
        self
    }

    /// Adds a plugin.
    pub fn plugin(mut self, plugin: impl crate::Plugin) -> Self {
        self.plugins.push(Arc::new(plugin));
        self
    }

    /// Runs `hook` once the plugins are ready and before any stored wake goes on, which is when to
    /// [set agents](Runtime::set_agents) that are not known yet.
    pub fn on_start<F>(mut self, hook: impl FnOnce(Runtime) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        self.start_hooks.push(Box::new(|runtime| hook(runtime).boxed()));
        self
    }

    /// Replaces the machine's clock.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Accepts this token as the owner's. It is never stored.
    pub fn owner_token(mut self, token: impl Into<String>) -> Self {
        self.owner_token = Some(token.into());
        self
    }

    /// Starts on this store: work that a crash cut off runs again, and timers begin to fire.
    pub async fn start(self, store: impl Into<Box<dyn Store>>) -> Result<Runtime, Error> {
        let store = store.into();
        let agents = Agents::default();
        agents.set(BUILT_IN, self.agents, &self.limits)?;
        let (plugins, markers) = crate::plugins::Plugins::new(self.plugins, &self.limits)?;
        let local_token = crate::credentials::new_token();
        let vault = crate::secrets::Vault::open(self.secrets, &*store).await;
        if vault.is_err() {
            // Otherwise it would count as running for some seconds more.
            store.close().await?;
        }
        let runtime = Runtime(Arc::new(Inner {
            vault: vault?,
            installation: installation_id(&*store).await?,
            store,
            agents,
            remotes: self.remotes,
            clock: self.clock,
            markers: Arc::new(markers),
            plugins,
            limits: self.limits,
            owner_token_hash: self.owner_token.as_deref().map(digest),
            local_token: (digest(&local_token), local_token),
            tasks: Handle::current(),
            hub: Hub::default(),
            surfaces: Default::default(),
            running: Running::default(),
            alarm: Arc::default(),
            last_probe: Default::default(),
            entities: ReadCache::new(),
            people: ReadCache::new(),
            credentials: ReadCache::new(),
            access_watchers: Default::default(),
            load: Default::default(),
            phase: watch::Sender::new(Phase::Serving),
        }));
        let weak = Arc::downgrade(&runtime.0);
        runtime.store().listen(Box::new(move |notice| {
            if let Some(inner) = weak.upgrade() {
                Runtime(inner).hear(notice);
            }
        }));
        runtime.ensure_owner().await?;
        runtime.start_plugins().await?;
        for hook in self.start_hooks {
            hook(runtime.clone()).await?;
        }
        runtime.store().take_over().await?;
        timers::start(&runtime);
        crate::retention::start(&runtime, self.retention);
        Ok(runtime)
    }
}

async fn installation_id(store: &dyn Store) -> Result<String, Error> {
    const KEY: &str = "id";
    crate::error::retry_races!(match INSTALLATION.get(store, KEY).await? {
        Some(stored) => Ok(stored.value),
        None => {
            let id = random_hex::<8>();
            let (checks, writes) =
                (vec![INSTALLATION.check(KEY, None)], vec![Write::PutRecord(INSTALLATION.put(KEY, &id)?)]);
            store.commit(Commit { checks, writes, ..Commit::default() }).await.map(|()| id).map_err(Error::from)
        }
    })
}

/// Hosts entities on a store. Clones are cheap and share everything.
#[derive(Clone)]
pub struct Runtime(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    store: Box<dyn Store>,
    installation: String,
    limits: Limits,
    pub(crate) agents: Agents,
    pub(crate) remotes: crate::remote::Remotes,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) markers: Arc<Registry>,
    pub(crate) plugins: crate::plugins::Plugins,
    pub(crate) owner_token_hash: Option<String>,
    /// With its hash first.
    pub(crate) local_token: (String, String),
    pub(crate) tasks: Handle,
    pub(crate) hub: Hub,
    pub(crate) surfaces: crate::surfaces::Surfaces,
    pub(crate) vault: crate::secrets::Vault,
    pub(crate) running: Running,
    pub(crate) alarm: Arc<Alarm>,
    pub(crate) last_probe: crate::readiness::LastProbe,
    pub(crate) entities: ReadCache<Address, Known>,
    pub(crate) people: ReadCache<String, Principal>,
    pub(crate) credentials: ReadCache<String, Credential>,
    pub(crate) access_watchers: crate::access_watch::AccessWatchers,
    pub(crate) load: crate::load::Load,
    pub(crate) phase: watch::Sender<Phase>,
}

impl Runtime {
    /// Begins setting one up.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// A random id that stays with the stored data. It is not a secret.
    pub fn installation(&self) -> &str {
        &self.0.installation
    }

    /// Tells this process from the others that share its store. A later process may get the same number.
    pub fn process(&self) -> i64 {
        self.store().process()
    }

    /// Whether this is the [`process`](Self::process) of another that is alive.
    pub async fn is_live_peer(&self, process: i64) -> Result<bool, Error> {
        Ok(self.store().is_live_peer(process).await?)
    }

    /// The time now.
    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
    }

    pub(crate) fn millis(&self) -> Millis {
        self.now().as_millisecond()
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.0.store
    }

    /// An empty commit to this entity, at the time now.
    pub(crate) fn commit_to(&self, entity: EntityId) -> Commit {
        Commit { target: Target::Entity(entity), now: self.millis(), ..Commit::default() }
    }

    pub(crate) async fn commit(&self, mut commit: Commit) -> Result<(), Error> {
        self.post_questions(&mut commit).await?;
        if crate::secrets::is_sealed(&commit) {
            return Box::pin(self.commit_sealed(commit)).await;
        }
        Ok(self.store().commit(commit).await?)
    }

    pub(crate) async fn commit_records(&self, checks: Vec<Check>, writes: Vec<Write>) -> Result<(), Error> {
        self.commit(Commit { checks, writes, now: self.millis(), ..Commit::default() }).await
    }

    pub(crate) async fn find(&self, entity: EntityId, query: Query) -> Result<Vec<Row>, Error> {
        Ok(self.store().read(entity, vec![query]).await?.found.pop().unwrap_or_default().rows)
    }

    pub(crate) async fn row(&self, entity: EntityId, collection: Collection, key: &str) -> Result<Option<Row>, Error> {
        Ok(self.find(entity, Query::Key(collection, key.to_owned())).await?.pop())
    }

    /// Runs on the store's own thread, so it only hands things over.
    fn hear(&self, notice: Notice) {
        let inner = &self.0;
        if let Notice::Record(space, key) = &notice {
            self.plugins_hear(space, key);
            self.hear_of_secret(space, key);
            self.surfaces_hear(space, key);
            self.remotes_hear(Some(space));
            self.keys_hear(Some(space));
        }
        match notice {
            Notice::Appended { entity, after, changes } => inner.hub.appended(entity, after, changes),
            Notice::Leased(_) if self.phase() >= Phase::Finishing => {}
            Notice::Leased(lease) => wake::start(self, lease),
            Notice::Interrupted(entity, turn) => inner.running.stop(entity, Some(turn)),
            Notice::Due(moment) => inner.alarm.no_later_than(moment),
            Notice::Tagged(tag) => inner.hub.tagged(&tag),
            Notice::Created(entity) => inner.hub.created(&entity),
            Notice::Erased(entity) => {
                inner.entities.forget(&Address::of(&entity));
                inner.running.stop(entity.id, None);
                inner.hub.erased(&entity);
            }
            Notice::Record(space, key) if ACCESS_SPACES.contains(&space) => self.hear_of_access(space, &key),
            Notice::Record(space, key) if space == crate::tools::GRANTS.name => self.grant_changed(&key),
            Notice::Record(space, key) if space == crate::memories::MEMORIES.name => {
                inner.hub.changed(Some(&key), "memories");
            }
            Notice::Record(..) => {}
            Notice::Missed => {
                inner.entities.clear();
                inner.people.clear();
                inner.credentials.clear();
                self.forget_secrets();
                self.remotes_hear(None);
                self.keys_hear(None);
                inner.surfaces.resync();
                inner.access_watchers.tell_all();
                inner.plugins.stale.send_replace(());
                inner.alarm.no_later_than(0);
                inner.hub.resync();
            }
        }
    }
}
