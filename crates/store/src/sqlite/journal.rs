//! When the write-ahead log is copied back into the database.
//!
//! A longer one is copied back less often, but every sync is slower until the file has grown to that length. So it
//! grows long only while many commits share each sync.

use rusqlite::Connection;

const QUIET_PAGES: u32 = 2000;
/// This stays under the `journal_size_limit`, past which the file would be cut and grown again each time.
const BUSY_PAGES: u32 = 7500;
/// The mean number of commits in a batch from which the writer counts as busy.
const BUSY_FROM: f64 = 4.0;

#[derive(Default)]
pub(super) struct Journal {
    mean_batch: f64,
    pages: u32,
}

impl Journal {
    /// Notes that a batch had this many jobs.
    pub(super) fn suit(&mut self, db: &Connection, jobs: usize) {
        self.mean_batch += (jobs as f64 - self.mean_batch) / 32.0;
        let pages = if self.mean_batch < BUSY_FROM { QUIET_PAGES } else { BUSY_PAGES };
        if std::mem::replace(&mut self.pages, pages) != pages
            && let Err(error) = db.pragma_update(None, "wal_autocheckpoint", pages)
        {
            tracing::warn!(%error, "could not set the length of the journal");
        }
    }
}

/// The journal still holds copies of erased pages until it is emptied.
pub(super) fn empty(db: &Connection) {
    if let Err(error) = db.execute_batch("pragma wal_checkpoint(truncate)") {
        tracing::warn!(%error, "could not empty the journal after an erase");
    }
}
