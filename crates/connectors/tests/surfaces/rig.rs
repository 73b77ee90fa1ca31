use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use antiphon::prelude::*;
use antiphon_connectors::{Chat, Site};
use antiphon_protocol::api::SendRequest;
use antiphon_protocol::pairing::{PairingDecision, Pairings};
use antiphon_protocol::people::Principal;
use antiphon_protocol::plugins::PluginPatch;
use antiphon_runtime::{Access, Builder, Clock, Page, Runtime};
use antiphon_store::Sqlite;
use antiphon_testbed::FastClock;
use antiphon_testbed::platform::{Place, Platform, Seen};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

const OWNER_TOKEN: &str = "test-owner-token-0123456789abcdef";
pub(crate) const PUBLIC_URL: &str = "http://antiphon.example";

/// The owner's account, and their private chat.
pub(crate) const OWNER: u32 = 1;
pub(crate) const HOME: Place = Place::Private(OWNER);

/// A platform whose connector the suite can start.
pub(crate) trait Surface: Platform {
    fn install(builder: Builder, site: Site) -> Builder;
}

/// Polls until `probe` gives a value.
pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(value) = probe().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("timed out waiting for {what}");
}

/// What this process has logged, at every level.
pub(crate) static LOG: LazyLock<Arc<Mutex<Vec<u8>>>> = LazyLock::new(|| {
    struct Writer(Arc<Mutex<Vec<u8>>>);
    impl std::io::Write for Writer {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let log = Arc::new(Mutex::new(Vec::new()));
    let shared = log.clone();
    tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(move || Writer(shared.clone())).init();
    log
});

/// A Monday morning, from which the fast clock runs.
struct WallClock(FastClock);

const START: Timestamp = Timestamp::constant(1_898_845_200, 0);

#[async_trait::async_trait]
impl Clock for WallClock {
    fn now(&self) -> Timestamp {
        START.checked_add(self.0.elapsed()).unwrap()
    }

    async fn sleep_until(&self, moment: Timestamp) {
        self.0.sleep_until(moment.duration_since(START).try_into().unwrap_or_default()).await;
    }
}

type Script = Arc<dyn Fn(Ctx) -> BoxFuture<'static, Outcome> + Send + Sync>;

/// What the agent `lab` does, and what it has heard.
#[derive(Default)]
pub(crate) struct Lab {
    scripts: Mutex<HashMap<String, Script>>,
    pub(crate) inputs: Mutex<Vec<Value>>,
    pub(crate) answers: Mutex<Vec<antiphon_protocol::answer::Answer>>,
}

/// Review a pull request
#[derive(Deserialize, JsonSchema)]
struct Review {
    number: u32,
    note: Option<String>,
}

/// It runs the script that a message or a child's arguments name, and echoes everything else.
fn lab_agent(name: &str, lab: Arc<Lab>) -> Agent {
    let review = async |ctx: Ctx, Review { number, note }| {
        ctx.reply(Segment::plain(format!("Reviewing {number}: {}", note.unwrap_or_default())));
        Ok(())
    };
    let tool = TypedTool::new("launch", async |_, arguments: HashMap<String, String>| Ok(arguments.len()));
    Agent::new(name).command("pr-review", review).tool(tool).on_wake(move |ctx| {
        let lab = lab.clone();
        async move {
            let named = match ctx.wake() {
                Wake::Spawn { args } => args.as_str().map(str::to_owned),
                _ => ctx.input().map(|input| input.source),
            };
            let script = named.and_then(|name| lab.scripts.lock().get(&name).cloned());
            if let Some(script) = script {
                return script(ctx).await;
            }
            if let Some(input) = ctx.input() {
                lab.inputs.lock().push(json!(input));
                ctx.reply(Segment::plain(format!("echo: {}", input.source)));
            } else if let Some(answer) = ctx.answer() {
                ctx.reply(Segment::plain(format!("got: {:.500}", answer.model_line())));
                lab.answers.lock().push(answer);
            } else if let Wake::Schedule(fired) = ctx.wake() {
                ctx.reply(format!("fired: {}", fired.key));
            }
            Ok(())
        }
    })
}

/// A server on threads of its own, so that it can be stopped dead.
struct Process {
    threads: Option<tokio::runtime::Runtime>,
    runtime: Runtime,
    address: SocketAddr,
}

impl Drop for Process {
    fn drop(&mut self) {
        let threads = self.threads.take();
        std::thread::spawn(move || drop(threads)).join().unwrap();
    }
}

/// A server whose bot is connected to a strict platform, and paired with the owner.
pub(crate) struct Rig<P: Surface> {
    process: Option<Process>,
    pub(crate) platform: P,
    pub(crate) clock: FastClock,
    pub(crate) lab: Arc<Lab>,
    pub(crate) data: TempDir,
    site: Site,
}

impl<P: Surface> Rig<P> {
    /// With the agent `lab`, and a public URL.
    pub(crate) async fn start() -> Self {
        Self::with("lab", Some(PUBLIC_URL)).await
    }

    pub(crate) async fn with(agent: &str, public_url: Option<&str>) -> Self {
        LazyLock::force(&LOG);
        let clock = FastClock::new(25);
        let site = Site { public_url: public_url.map(|url| url.parse().unwrap()), tunnel_url: None };
        let (platform, data) = (P::start(clock.clone()).await, TempDir::new().unwrap());
        let mut rig = Self { process: None, platform, clock, lab: Arc::default(), data, site };
        rig.boot().await;
        let mut config = rig.platform.config();
        config["agent"] = agent.into();
        rig.configure(config).await;
        let profile = serde_json::from_value(json!({ "timeZone": "UTC", "name": "Olive" })).unwrap();
        rig.runtime().update_profile(&*rig.owner().await, &profile).await.unwrap();
        let code =
            eventually("a code", async || rig.runtime().pairing_code(&rig.access().await, P::ID).await.ok()).await;
        rig.connected().await;
        rig.platform.say(OWNER, HOME, &code.code).await;
        rig.sees(HOME, "now paired with Olive").await;
        rig
    }

    pub(crate) async fn configure(&self, config: Value) {
        let patch = PluginPatch { enabled: Some(true), config: config.as_object().cloned(), tools: None };
        self.runtime().update_plugin(&*self.owner().await, P::ID, patch).await.unwrap();
    }

    pub(crate) async fn status(&self) -> String {
        let info = self.runtime().plugin(&*self.owner().await, P::ID).await.unwrap();
        info.status.map(|status| format!("{:?}: {}", status.level, status.message)).unwrap_or_default()
    }

    pub(crate) async fn connected(&self) {
        eventually("the bot to connect", async || self.status().await.starts_with("Ok").then_some(())).await;
    }

    /// Stops every task where it stands.
    pub(crate) fn kill(&mut self) {
        self.process = None;
    }

    pub(crate) async fn boot(&mut self) {
        let threads = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let builder = (Runtime::builder().clock(WallClock(self.clock.clone())).owner_token(OWNER_TOKEN))
            .secret_key_file(self.data.path().join("secret.key"))
            .agent(antiphon::assistant())
            .agent(lab_agent("lab", self.lab.clone()))
            .agent(lab_agent("other", self.lab.clone()));
        let (builder, site) = (P::install(builder, self.site.clone()), self.site.clone());
        let store = eventually("the data to be free", async || Sqlite::open(self.data.path()).ok()).await;
        let started = threads.spawn(async move {
            let runtime = builder.start(store).await.unwrap();
            let options = antiphon_server::Options { public_url: site.public_url.clone(), ..Default::default() };
            let router = antiphon_server::router(runtime.clone(), options);
            let router = router.merge(antiphon_connectors::telegram::webhook(runtime.clone(), site));
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            tokio::spawn(axum::serve(listener, router).into_future());
            (runtime, address)
        });
        let (runtime, address) = started.await.unwrap();
        self.process = Some(Process { threads: Some(threads), runtime, address });
    }

    /// Kills it once the owner's private chat is up to date, so that nothing is sent twice, and starts it again.
    pub(crate) async fn restart(&mut self) {
        let (bridge, chat) = (self.runtime().bridge(P::ID), Chat::private(P::ID, P::account(OWNER)));
        eventually("an empty outbox", async || bridge.posts(&chat).await.unwrap().is_empty().then_some(())).await;
        drop(bridge);
        self.kill();
        self.boot().await;
        // A platform that keeps nothing for a bot that is away would lose what is sent before it is back.
        tokio::time::sleep(Duration::from_millis(100)).await;
        self.connected().await;
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.process.as_ref().unwrap().runtime
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.process.as_ref().unwrap().address
    }

    pub(crate) async fn owner(&self) -> Arc<Principal> {
        self.runtime().owner().await.unwrap()
    }

    pub(crate) async fn access(&self) -> Access {
        self.runtime().access(OWNER_TOKEN).await.unwrap()
    }

    pub(crate) async fn pairings(&self) -> Pairings {
        self.runtime().pairings(&*self.owner().await).await.unwrap().platforms.remove(0)
    }

    /// Has a stranger speak, and the owner decide.
    async fn decide(
        &self,
        person: u32,
        place: Place,
        decide: impl Fn(&[antiphon_connectors::Group]) -> PairingDecision,
    ) {
        self.platform.say(person, place, "knock").await;
        let theirs = async || self.pairings().await.requests.into_iter().find(|it| it.account.id == P::account(person));
        let request = eventually("a request", theirs).await;
        let decision = decide(&request.groups);
        self.runtime().decide_pairing(&self.access().await, P::ID, &request.account.id, &decision).await.unwrap();
        self.sees(place, "The owner has let you in").await;
    }

    /// Pairs a new member, and gives their id.
    pub(crate) async fn approve(&self, person: u32) -> String {
        self.decide(person, Place::Private(person), |_| PairingDecision::Approve).await;
        self.pairings().await.accounts.into_iter().find(|it| it.account.id == P::account(person)).unwrap().person.id
    }

    /// Admits a whole room, at the request of `person`.
    pub(crate) async fn admit(&self, person: u32, room: Place) {
        self.decide(person, room, |groups| PairingDecision::Admit { group: groups[0].id.clone() }).await;
    }

    /// Gives the name under which `lab` runs this.
    pub(crate) fn script<F>(&self, script: impl Fn(Ctx) -> F + Send + Sync + 'static) -> String
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let mut scripts = self.lab.scripts.lock();
        let name = format!("script {}", scripts.len());
        scripts.insert(name.clone(), Arc::new(move |ctx| script(ctx).boxed()));
        name
    }

    /// The same, for a script that only notes effects.
    pub(crate) fn does(&self, script: impl Fn(&Ctx) + Send + Sync + 'static) -> String {
        self.script(move |ctx| {
            script(&ctx);
            async { Ok(()) }
        })
    }

    /// Has `lab` do this in a wake of the owner's message.
    pub(crate) async fn play(&self, place: Place, script: impl Fn(&Ctx) + Send + Sync + 'static) {
        self.platform.say(OWNER, place, &self.does(script)).await;
    }

    /// Has the owner asked this after the words `lead`, and gives the message with its controls.
    pub(crate) async fn ask(&self, place: Place, lead: &str, question: Question) -> Seen {
        let question = question.text(Segment::plain(lead));
        self.play(place, move |ctx| drop(ctx.ask(question.clone()))).await;
        self.finds(place, lead, |seen| seen.text.contains(lead) && !seen.controls.is_empty()).await
    }

    /// Waits for the newest message of which this holds.
    pub(crate) async fn finds(&self, place: Place, what: &str, holds: impl Fn(&Seen) -> bool) -> Seen {
        for _ in 0..3000 {
            if let Some(seen) = self.platform.messages(place).into_iter().rfind(&holds) {
                return seen;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let (seen, violations) = (self.platform.messages(place), self.platform.violations());
        panic!("no message in {place:?} has {what:?}: {seen:#?}\nViolations: {violations:?}");
    }

    pub(crate) async fn sees(&self, place: Place, words: &str) -> Seen {
        self.finds(place, words, |seen| seen.text.contains(words)).await
    }

    /// Waits until this message has lost its controls and says these words.
    pub(crate) async fn closes(&self, message: &Seen, words: &str) -> Seen {
        self.finds(message.place, words, |it| it.id == message.id && it.controls.is_empty() && it.text.contains(words))
            .await
    }

    /// Has a message go there and back, after which all that came before it has been dealt with.
    pub(crate) async fn settle(&self, person: u32, place: Place) {
        let words = format!("ping {}", self.platform.messages(place).len());
        self.platform.say(person, place, &words).await;
        self.sees(place, &format!("echo: {words}")).await;
    }

    pub(crate) fn count(&self, place: Place, words: &str) -> usize {
        self.platform.messages(place).iter().filter(|seen| seen.text.contains(words)).count()
    }

    /// The newest conversation in the owner's app whose title has these words.
    pub(crate) async fn conversation(&self, title: &str) -> Address {
        let listed = self.runtime().entities(&*self.owner().await, None, &Page::newest(100)).await.unwrap().entities;
        let found =
            listed.into_iter().find(|it| it.title.as_ref().is_some_and(|it| it.to_lowercase().starts_with(title)));
        found.map(|it| Address::new(it.kind, it.id)).unwrap()
    }

    pub(crate) async fn rows(&self, address: &Address, collection: &str) -> Vec<Value> {
        let page = self.runtime().collection(&*self.owner().await, address, collection, &Page::newest(1000)).await;
        page.unwrap().rows
    }

    /// Sends a message as the owner does in the app.
    pub(crate) async fn type_in_app(&self, address: &Address, source: &str) {
        let request =
            SendRequest { kind: "composer_input".into(), payload: json!({ "source": source }), ..Default::default() };
        self.runtime().send(&*self.owner().await, address, request).await.unwrap();
    }

    /// Whether this text is in the data folder or the log.
    pub(crate) fn has_stored(&self, text: &str) -> bool {
        let files =
            std::fs::read_dir(self.data.path()).unwrap().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
        files.chain([LOG.lock().clone()]).any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

impl<P: Surface> Drop for Rig<P> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.platform.violations(), [""; 0]);
        }
    }
}
