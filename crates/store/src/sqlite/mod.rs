//! The store on SQLite: one writer thread that groups commits, and a few readers.

mod journal;
mod line;
mod open;
mod queries;
mod tables;
mod transfer;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{Semaphore, mpsc};

use self::writer::{Job, Writer};
use crate::transfer::{Chunk, Loading};
use crate::{
    Aged, Collection, Commit, Entity, EntityFilter, EntityId, Error, Listener, LogPage, Millis, Query, Record,
    RecordFilter, Row, Snapshot, Store,
};

const FILE_NAME: &str = "antiphon.db";
const READERS: usize = 4;

/// A store in one folder, which one process at a time may open.
pub struct Sqlite {
    file: PathBuf,
    listener: Arc<OnceLock<Listener>>,
    idle_readers: Arc<Mutex<Vec<Connection>>>,
    reader_permits: Arc<Semaphore>,
    // Fields drop in order, so the writer has finished before the folder is unlocked.
    writer: Writer,
    _lock: Option<File>,
}

impl Sqlite {
    /// Opens the store in `folder`, creating or migrating it as needed.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let lock = open::lock(folder)?;
        let file = folder.join(FILE_NAME);
        Self::start(open::for_writing(&file)?, file, Some(lock))
    }

    /// An empty store that touches no disk and is gone when it is dropped, for tests. Reads and writes take turns.
    pub fn in_memory() -> Result<Self, Error> {
        let (db, name) = open::in_memory()?;
        Self::start(db, name, None)
    }

    fn start(db: Connection, file: PathBuf, lock: Option<File>) -> Result<Self, Error> {
        let listener = Arc::new(OnceLock::new());
        let writer = Writer::start(db, listener.clone())?;
        let reader_permits = Arc::new(Semaphore::new(READERS));
        Ok(Self { file, listener, idle_readers: Arc::default(), reader_permits, writer, _lock: lock })
    }

    /// Opens it for reading only, which works beside a running server.
    pub fn open_to_read(folder: &Path) -> Result<Self, Error> {
        let (file, reader_permits) = (folder.join(FILE_NAME), Arc::new(Semaphore::new(READERS)));
        let idle_readers = Arc::new(Mutex::new(vec![open::for_reading_alone(&file)?]));
        Ok(Self { file, listener: Arc::default(), idle_readers, reader_permits, writer: Writer::none(), _lock: None })
    }

    /// Whether `folder` holds a store.
    pub fn exists_in(folder: &Path) -> bool {
        folder.join(FILE_NAME).exists()
    }

    /// Runs `read` in one transaction, off the async threads.
    async fn reading<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let permit = self.reader_permits.clone().acquire_owned().await.map_err(Error::backend)?;
        let (idle, file) = (self.idle_readers.clone(), self.file.clone());
        let task = tokio::task::spawn_blocking(move || {
            let reused = idle.lock().pop();
            let mut db = reused.map_or_else(|| open::for_reading(&file), Ok)?;
            let result = read(&*db.transaction()?);
            idle.lock().push(db);
            drop(permit);
            result
        });
        task.await.map_err(Error::backend)?
    }
}

#[async_trait]
impl Store for Sqlite {
    fn listen(&self, listener: Listener) {
        self.listener.get_or_init(|| listener);
    }

    async fn commit(&self, commit: Commit) -> Result<(), Error> {
        self.writer.run(Job::Commit(commit)).await
    }

    async fn take_over(&self) -> Result<(), Error> {
        self.writer.run(Job::TakeOver).await
    }

    async fn sweep(&self, now: Millis) -> Result<(), Error> {
        self.writer.run(Job::Sweep(now)).await
    }

    async fn entity(&self, kind: &str, name: &str) -> Result<Option<Entity>, Error> {
        let (kind, name) = (kind.to_owned(), name.to_owned());
        self.reading(move |db| queries::entity_named(db, &kind, &name)).await
    }

    async fn others_have(&self, kind: &str, owner: &str) -> Result<bool, Error> {
        let given = (kind.to_owned(), owner.to_owned());
        self.reading(move |db| Ok(db.prepare("select 1 from entities where kind = ? and owner != ?")?.exists(given)?))
            .await
    }

    async fn entities(
        &self,
        filter: EntityFilter,
        (collection, key): (Collection, &str),
    ) -> Result<Vec<(Entity, Option<Row>)>, Error> {
        let key = key.to_owned();
        self.reading(move |db| {
            let with_row = |entity: Entity| Ok((entity.clone(), queries::row(db, entity.id, collection, &key)?));
            queries::entities(db, &filter)?.into_iter().map(with_row).collect()
        })
        .await
    }

    async fn aged(&self, after: EntityId, limit: usize) -> Result<Vec<Aged>, Error> {
        self.reading(move |db| queries::aged(db, after, limit)).await
    }

    async fn backlog(&self) -> Result<u64, Error> {
        self.reading(queries::backlog).await
    }

    async fn read(&self, entity: EntityId, asked: Vec<Query>) -> Result<Snapshot, Error> {
        self.reading(move |db| {
            let entity = queries::entity(db, entity)?;
            let found = asked.iter().map(|query| queries::find(db, entity.id, query)).collect::<Result<_, _>>()?;
            Ok(Snapshot { entity, found })
        })
        .await
    }

    async fn log(&self, entity: EntityId, after: u64, limit: usize) -> Result<LogPage, Error> {
        self.reading(move |db| queries::log(db, entity, after, limit)).await
    }

    async fn due(&self, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
        self.reading(move |db| queries::due(db, limit)).await
    }

    async fn tagged(&self, tag: &str, limit: usize) -> Result<Vec<(Arc<Entity>, Row)>, Error> {
        let tag = tag.to_owned();
        self.reading(move |db| queries::tagged(db, &tag, limit)).await
    }

    async fn record(&self, space: &'static str, key: &str) -> Result<Option<Record>, Error> {
        let key = key.to_owned();
        self.reading(move |db| queries::record(db, space, &key)).await
    }

    async fn records(&self, space: &'static str, filter: RecordFilter) -> Result<Vec<Record>, Error> {
        self.reading(move |db| queries::records(db, space, &filter)).await
    }

    async fn dump(&self, sink: mpsc::Sender<Chunk>) -> Result<(), Error> {
        self.reading(move |db| transfer::dump(db, &sink)).await
    }

    async fn load(&self, chunks: Loading) -> Result<(), Error> {
        self.writer.run(Job::Load(chunks)).await
    }
}
