//! Group commit: whatever queued up during one sync goes into the next transaction.

use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::journal::{self, Journal};
use super::line::Line;
use super::{tables, transfer};
use crate::engine;
use crate::transfer::Loading;
use crate::{Commit, Error, Listener, Millis, Notice};

pub(super) enum Job {
    Commit(Commit),
    TakeOver,
    Load(Loading),
    Sweep(Millis),
}

type Reply = oneshot::Sender<Result<(), Error>>;
pub(super) type Request = (Job, Reply);

pub(super) struct Writer {
    running: Option<(mpsc::Sender<Request>, JoinHandle<()>)>,
}

impl Writer {
    pub(super) fn start(db: Connection, listener: Arc<OnceLock<Listener>>) -> Result<Self, Error> {
        let (jobs, queue) = mpsc::channel();
        let thread = std::thread::Builder::new()
            .name("store-writer".into())
            .spawn(move || write_batches(&db, Line::new(queue), &listener))
            .map_err(Error::backend)?;
        Ok(Self { running: Some((jobs, thread)) })
    }

    /// One that refuses every job.
    pub(super) fn none() -> Self {
        Self { running: None }
    }

    pub(super) async fn run(&self, job: Job) -> Result<(), Error> {
        let (reply, result) = oneshot::channel();
        if let Some((jobs, _)) = &self.running {
            // A dead writer drops `reply`, which is reported below.
            let _ = jobs.send((job, reply));
        }
        result.await.map_err(|_| Error::backend("the writer has stopped"))?
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let Some((jobs, thread)) = self.running.take() else { return };
        drop(jobs);
        // The listener runs on the writer's thread, and may be what lets go of the store.
        if thread.thread().id() != std::thread::current().id() {
            let _ = thread.join();
        }
    }
}

fn write_batches(db: &Connection, mut line: Line, listener: &OnceLock<Listener>) {
    let mut journal = Journal::default();
    while let Some(jobs) = line.next_batch() {
        let (mut replies, mut notices) = (Vec::new(), Vec::new());
        let (mut sweeps, began) = (false, Instant::now());
        let jobs = jobs.inspect(|(job, _)| sweeps |= matches!(job, Job::Sweep(_)));
        let written = write_batch(db, jobs, &mut replies, &mut notices);
        crate::metrics::batch(replies.len(), began, written.is_ok());
        match written {
            Ok(()) => {
                if sweeps || notices.iter().any(|notice| matches!(notice, Notice::Erased(_))) {
                    journal::empty(db);
                }
                if let Some(listener) = listener.get() {
                    notices.into_iter().for_each(listener);
                }
            }
            Err(error) => {
                tracing::error!(%error, "could not commit");
                // SQLite may have rolled back already.
                let _ = db.execute_batch("rollback");
                replies.iter_mut().for_each(|(_, result)| *result = Err(error.clone()));
            }
        }
        journal.suit(db, replies.len());
        for (reply, result) in replies {
            let _ = reply.send(result);
        }
    }
}

/// A refused job has written nothing, so it fails alone. A backend error fails the whole batch.
fn write_batch(
    db: &Connection,
    jobs: impl Iterator<Item = Request>,
    replies: &mut Vec<(Reply, Result<(), Error>)>,
    notices: &mut Vec<Notice>,
) -> Result<(), Error> {
    for (job, reply) in jobs {
        let begun = if replies.is_empty() { tables::run(db, "begin immediate", ()) } else { Ok(()) };
        let result = begun.and_then(|()| match job {
            Job::Commit(commit) => engine::apply(&mut &*db, commit, notices),
            Job::Load(chunks) => transfer::load(db, chunks),
            Job::TakeOver => tables::take_over(db, notices),
            Job::Sweep(now) => tables::run(db, "delete from records where expires < ?", [now]),
        });
        replies.push((reply, result.clone()));
        if let Err(error @ Error::Backend(_)) = result {
            return Err(error);
        }
    }
    tables::run(db, "commit", ())
}
