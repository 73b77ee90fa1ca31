//! Moving everything from one store to another, ids and sequences included, so that clients' offsets stay valid.

use std::hash::{DefaultHasher, Hash, Hasher};

use tokio::sync::mpsc;

use crate::{Error, Store};

/// A chunk ends once it has this many rows, or once it passes [`PAGE_BYTES`](crate::PAGE_BYTES).
const CHUNK_ROWS: usize = 5000;

/// One value of a dumped row. Text is its UTF-8, and a flag is 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    /// A number, or null.
    Int(Option<i64>),
    /// Bytes, or null.
    Bytes(Option<Vec<u8>>),
}

/// What a store holds, in a shape that is the same for all of them. A dump gives the parts in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Each entity with its counters, by id.
    Entities,
    /// The one highest entity id that was ever given out.
    LastId,
    /// Each log entry, by entity and sequence.
    Log,
    /// Each current row, by entity, key and collection. A logged row's body is in the log.
    Rows,
    /// Each tag of a row, oldest first.
    Tags,
    /// Each record, by space and key.
    Records,
}

impl Part {
    pub(crate) const ALL: [Self; 6] = [Self::Entities, Self::LastId, Self::Log, Self::Rows, Self::Tags, Self::Records];

    /// Its columns: `i` for a number and `b` for bytes.
    pub(crate) fn columns(self) -> &'static str {
        match self {
            Self::Entities => "ibbbbiiiiiiiiiibiii",
            Self::LastId => "i",
            Self::Log => "iiibiibi",
            Self::Rows => "iibiibibii",
            Self::Tags => "biib",
            Self::Records => "bbibiib",
        }
    }
}

/// Some rows of one part.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// Which part.
    pub part: Part,
    /// The rows.
    pub rows: Vec<Vec<Cell>>,
    bytes: usize,
}

impl Chunk {
    pub(crate) fn new(part: Part) -> Self {
        Self { part, rows: Vec::new(), bytes: 0 }
    }

    /// Adds a row, and gives the chunk if that filled it.
    pub(crate) fn push(&mut self, row: Vec<Cell>) -> Option<Self> {
        self.bytes +=
            row.iter().map(|cell| if let Cell::Bytes(Some(bytes)) = cell { bytes.len() } else { 8 }).sum::<usize>();
        self.rows.push(row);
        (self.rows.len() >= CHUNK_ROWS || self.bytes >= crate::PAGE_BYTES)
            .then(|| std::mem::replace(self, Self::new(self.part)))
    }
}

/// What a load is given: chunks, and then `None` to say that they are all there.
pub type Loading = mpsc::Receiver<Option<Chunk>>;

/// How much a store holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Entities.
    pub entities: u64,
    /// Log entries.
    pub events: u64,
    /// Current rows.
    pub rows: u64,
    /// Records.
    pub records: u64,
}

/// How far a [`transfer`] has got.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// This much has been copied.
    Copied(Tally),
    /// This much has been read back.
    Checked(Tally),
}

/// A [`copy`] of a store that nothing is writing to, so that nothing is left behind. Whoever comes to the old store
/// afterwards is sent to `place`.
pub async fn transfer(
    from: &dyn Store,
    to: &dyn Store,
    place: &str,
    progress: impl Fn(Progress),
) -> Result<Tally, Error> {
    if from.peers().await? > 0 {
        return Err(Error::InUse);
    }
    from.mark_moved(Some(place)).await?;
    let copied = copy(from, to, progress).await;
    if copied.is_err() {
        from.mark_moved(None).await?;
    }
    copied
}

/// Copies one moment of `from` into the empty store `to` in one transaction, then reads it back and compares the two.
pub async fn copy(from: &dyn Store, to: &dyn Store, progress: impl Fn(Progress)) -> Result<Tally, Error> {
    if to.peers().await? > 0 {
        return Err(Error::InUse);
    }
    let (forward, loading) = mpsc::channel(2);
    let copy = async {
        let summary = summarise(from, Some(&forward), |tally| progress(Progress::Copied(tally))).await;
        if summary.is_ok() {
            // A load that has failed reports why itself.
            let _ = forward.send(None).await;
        }
        drop(forward);
        summary
    };
    let (loaded, copied) = match tokio::join!(to.load(loading), copy) {
        (Err(Error::Incomplete), Err(cause)) => return Err(cause),
        results => results,
    };
    let copied = loaded.and(copied)?;
    if summarise(to, None, |tally| progress(Progress::Checked(tally))).await? != copied {
        return Err(Error::backend("the copy differs from the original, which is unchanged"));
    }
    Ok(copied.0)
}

async fn summarise(
    store: &dyn Store,
    forward: Option<&mpsc::Sender<Option<Chunk>>>,
    progress: impl Fn(Tally),
) -> Result<(Tally, u64), Error> {
    let (sink, mut chunks) = mpsc::channel(2);
    let read = async move {
        let (mut tally, mut hash) = (Tally::default(), DefaultHasher::new());
        while let Some(chunk) = chunks.recv().await {
            let Chunk { part, rows, .. } = &chunk;
            rows.iter().for_each(|row| (part, row).hash(&mut hash));
            match part {
                Part::Entities => tally.entities += rows.len() as u64,
                Part::Log => tally.events += rows.len() as u64,
                Part::Rows => tally.rows += rows.len() as u64,
                Part::Records => tally.records += rows.len() as u64,
                Part::LastId | Part::Tags => {}
            }
            if let Some(forward) = forward
                && forward.send(Some(chunk)).await.is_err()
            {
                break;
            }
            progress(tally);
        }
        (tally, hash.finish())
    };
    let (dumped, summary) = tokio::join!(store.dump(sink), read);
    dumped.map(|()| summary)
}
