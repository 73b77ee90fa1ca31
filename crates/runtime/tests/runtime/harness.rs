use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::answer::Submission;
use antiphon_protocol::api::{Accepted, SendRequest};
use antiphon_protocol::people::{Principal, Role};
use antiphon_runtime::{Address, Agent, Builder, Error, ManualClock, Page, Runtime};
use antiphon_store::{Postgres, Sqlite, Store};
use antiphon_testbed::Cluster;
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) fn at(moment: &str) -> Timestamp {
    moment.parse().unwrap()
}

/// Polls until `probe` gives a value.
pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..4000 {
        if let Some(value) = probe().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("timed out waiting for {what}");
}

async fn open(database: Option<String>, folder: PathBuf) -> Box<dyn Store> {
    let Some(url) = database else {
        return eventually("the folder to be free", async || Sqlite::open(&folder).ok()).await.into();
    };
    Cluster::shared().bury_nodes(&url);
    Postgres::open(&url).await.unwrap().into()
}

/// A runtime on threads of its own, so that a test can drop its tasks at any point, as a crash would.
pub(crate) struct World {
    running: Option<(Runtime, tokio::runtime::Runtime)>,
    setup: Box<dyn Fn(Builder) -> Builder>,
    pub(crate) clock: ManualClock,
    pub(crate) folder: TempDir,
    pub(crate) database: Option<String>,
}

impl World {
    pub(crate) async fn with(agent: impl Fn() -> Agent + 'static) -> Self {
        Self::new(move |builder| builder.agent(agent())).await
    }

    pub(crate) async fn new(setup: impl Fn(Builder) -> Builder + 'static) -> Self {
        let (clock, folder) = (ManualClock::new(at("2027-01-04T12:00:00Z")), TempDir::new().unwrap());
        let mut world = Self {
            running: None,
            setup: Box::new(setup),
            clock,
            folder,
            database: antiphon_testbed::database_under_test(),
        };
        world.start().await;
        world
    }

    pub(crate) async fn start(&mut self) {
        let threads = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let (database, folder, handle) =
            (self.database.clone(), self.folder.path().to_owned(), threads.handle().clone());
        let store = threads.spawn_blocking(move || handle.block_on(open(database, folder))).await.unwrap();
        let starting = (self.setup)(Runtime::builder().clock(self.clock.clone())).start(store);
        self.running = Some((threads.spawn(starting).await.unwrap().unwrap(), threads));
    }

    /// Drops every task where it stands. No [`Chat`] may be alive, since each holds the store open.
    pub(crate) fn crash(&mut self) {
        if let Some((_, threads)) = self.running.take() {
            threads.shutdown_background();
        }
    }

    /// The store itself, for a test that changes it after a crash.
    pub(crate) async fn open_store(&self) -> Box<dyn Store> {
        open(self.database.clone(), self.folder.path().to_owned()).await
    }

    /// Whether this text is anywhere in the stored data.
    pub(crate) fn stores(&self, text: &str) -> bool {
        let files =
            std::fs::read_dir(self.folder.path()).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
        let dump = self.database.as_ref().map(|url| Cluster::shared().dump(url).into_bytes());
        files.chain(dump).any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    pub(crate) async fn restart(&mut self) {
        self.crash();
        self.start().await;
    }

    pub(crate) async fn restart_with(&mut self, setup: impl Fn(Builder) -> Builder + 'static) {
        self.setup = Box::new(setup);
        self.restart().await;
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.running.as_ref().unwrap().0
    }

    pub(crate) async fn owner(&self) -> Arc<Principal> {
        self.runtime().owner().await.unwrap()
    }

    pub(crate) async fn person(&self, id: &str, role: Role) -> Arc<Principal> {
        let person = serde_json::from_value(json!({ "id": id, "name": id, "role": role })).unwrap();
        self.runtime().add_principal(&person).await.unwrap();
        Arc::new(person)
    }

    /// The owner's entity at `type/id`, created if it is new.
    pub(crate) async fn chat(&self, address: &str) -> Chat<'_> {
        self.chat_as(self.owner().await, address).await
    }

    pub(crate) async fn chat_as(&self, who: Arc<Principal>, address: &str) -> Chat<'_> {
        let chat = Chat { runtime: self.runtime(), who, address: address.parse().unwrap() };
        if chat.runtime.entity(&chat.who, &chat.address).await.is_err() {
            chat.runtime.spawn(&chat.who, &chat.address, Value::Null).await.unwrap();
            chat.idle().await;
        }
        chat
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.crash();
    }
}

pub(crate) struct Chat<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) who: Arc<Principal>,
    pub(crate) address: Address,
}

impl Chat<'_> {
    /// Sends `source` from a composer, with the request's other fields from `extra`.
    pub(crate) async fn try_send(&self, source: &str, extra: Value) -> Result<Accepted, Error> {
        let mut request = json!({ "type": "composer_input", "payload": { "source": source } });
        request.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        self.runtime.send(&self.who, &self.address, serde_json::from_value::<SendRequest>(request).unwrap()).await
    }

    pub(crate) async fn send(&self, source: &str) -> String {
        self.try_send(source, Value::Null).await.unwrap().key
    }

    /// Sends, waits until nothing runs, and gives the last reply.
    pub(crate) async fn say(&self, source: &str) -> Value {
        self.send(source).await;
        self.last_reply().await
    }

    pub(crate) async fn answer(&self, key: &str, submission: Value) -> Result<Accepted, Error> {
        self.answer_as(&self.who, key, submission).await
    }

    pub(crate) async fn answer_as(&self, who: &Principal, key: &str, submission: Value) -> Result<Accepted, Error> {
        self.runtime.answer(who, &self.address, key, serde_json::from_value::<Submission>(submission).unwrap()).await
    }

    pub(crate) async fn rows(&self, collection: &str) -> Vec<Value> {
        self.runtime.collection(&self.who, &self.address, collection, &Page::newest(1000)).await.unwrap().rows
    }

    pub(crate) async fn row(&self, collection: &str, key: &str) -> Value {
        self.rows(collection).await.into_iter().find(|row| row["key"] == key).unwrap()
    }

    /// One field of every row.
    pub(crate) async fn column(&self, collection: &str, field: &str) -> Vec<Value> {
        self.rows(collection).await.iter().map(|row| row[field].clone()).collect()
    }

    pub(crate) async fn idle(&self) {
        let idle = async || (!self.runtime.entity(&self.who, &self.address).await.unwrap().busy).then_some(());
        eventually("the entity to be idle", idle).await;
    }

    pub(crate) async fn last_reply(&self) -> Value {
        self.idle().await;
        self.rows("messages").await.pop().unwrap()
    }

    /// The text of each reply, once nothing runs.
    pub(crate) async fn texts(&self) -> Vec<String> {
        self.idle().await;
        self.rows("messages").await.iter().map(text).collect()
    }

    /// The same, once there are at least `count`.
    pub(crate) async fn texts_once(&self, count: usize) -> Vec<String> {
        eventually("replies", async || (self.rows("messages").await.len() >= count).then_some(())).await;
        self.texts().await
    }
}

pub(crate) fn text(reply: &Value) -> String {
    reply["segments"].as_array().unwrap().iter().filter_map(|segment| segment["text"].as_str()).collect()
}

/// The key of the first question in a reply.
pub(crate) fn question(reply: &Value) -> String {
    reply["segments"].as_array().unwrap().iter().find_map(|segment| segment["key"].as_str()).unwrap().to_owned()
}

/// Lets a test hold a handler at one point, and know that it has got there.
#[derive(Clone)]
pub(crate) struct Gate {
    arrivals: Arc<tokio::sync::Semaphore>,
    passes: Arc<tokio::sync::Semaphore>,
}

impl Gate {
    pub(crate) fn new() -> Self {
        Self { arrivals: Arc::new(tokio::sync::Semaphore::new(0)), passes: Arc::new(tokio::sync::Semaphore::new(0)) }
    }

    pub(crate) async fn wait(&self) {
        self.arrivals.add_permits(1);
        self.passes.acquire().await.unwrap().forget();
    }

    pub(crate) async fn reached(&self) {
        tokio::time::timeout(Duration::from_secs(20), self.arrivals.acquire()).await.unwrap().unwrap().forget();
    }

    pub(crate) fn open(&self) {
        self.passes.add_permits(1);
    }
}

/// An agent named `bot` whose handler gets the gate and each typed message.
pub(crate) async fn scripted<F>(script: fn(antiphon_runtime::Ctx, String, Gate) -> F) -> (World, Gate)
where
    F: Future<Output = antiphon_runtime::Outcome> + Send + 'static,
{
    let gate = Gate::new();
    let shared = gate.clone();
    let world = World::with(move || {
        let gate = shared.clone();
        Agent::new("bot").on_wake(move |ctx| {
            let run = ctx.input().map(|input| script(ctx, input.source, gate.clone()));
            async { if let Some(run) = run { run.await } else { Ok(()) } }
        })
    });
    (world.await, gate)
}
