//! Locks the data folder, opens connections and migrates the schema.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::Error;

/// Applying the first `n` gives format `n`, which is kept in SQLite's `user_version`.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/sqlite/001_initial.sql")];

/// How long the writer waits for readers to leave the journal before it gives up emptying it.
const READER_PATIENCE: Duration = Duration::from_millis(250);

/// Takes the folder for this process. The system lets go of it when the process dies, however it dies.
pub(super) fn lock(folder: &Path) -> Result<File, Error> {
    let unusable = |cause: io::Error| Error::backend(format!("cannot use the folder {}: {cause}", folder.display()));
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder).map_err(unusable)?;
    let lock = open_private(&folder.join("lock")).map_err(unusable)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(Error::Locked(folder.to_owned())),
        Err(TryLockError::Error(cause)) => Err(unusable(cause)),
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

pub(super) fn for_writing(file: &Path) -> Result<Connection, Error> {
    // SQLite gives its journal the mode of the main file, so that file is made first.
    open_private(file).map_err(|cause| Error::backend(format!("cannot open {}: {cause}", file.display())))?;
    let db = Connection::open(file)?;
    let pending = pending_migrations(&db, file)?;
    // A commit writes each page that it touches whole, so small pages are quicker.
    // `fullfsync` is what makes a sync reach the disk on macOS. `secure_delete` zeroes what is erased.
    db.execute_batch(
        "pragma page_size = 2048;
         pragma journal_mode = wal; pragma synchronous = full; pragma fullfsync = on; pragma secure_delete = on;
         pragma journal_size_limit = 16777216; pragma cache_size = -8000; pragma temp_store = memory;",
    )?;
    db.busy_timeout(READER_PATIENCE)?;
    migrated(db, pending)
}

/// A new database in memory, and the name under which readers open it for as long as this connection lasts.
pub(super) fn in_memory() -> Result<(Connection, PathBuf), Error> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let name = PathBuf::from(format!("file:/antiphon-{}?vfs=memdb", COUNT.fetch_add(1, Ordering::Relaxed)));
    let db = Connection::open(&name)?;
    db.execute_batch("pragma temp_store = memory")?;
    Ok((migrated(db, MIGRATIONS)?, name))
}

fn migrated(mut db: Connection, pending: &[&str]) -> Result<Connection, Error> {
    db.set_prepared_statement_cache_capacity(64);
    if !pending.is_empty() {
        let migration = db.transaction()?;
        pending.iter().try_for_each(|sql| migration.execute_batch(sql))?;
        migration.pragma_update(None, "user_version", MIGRATIONS.len())?;
        migration.commit()?;
    }
    Ok(db)
}

fn pending_migrations(db: &Connection, file: &Path) -> Result<&'static [&'static str], Error> {
    let format: usize = db
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .map_err(|cause| Error::backend(format!("cannot read {}: {cause}", file.display())))?;
    MIGRATIONS.get(format..).ok_or(Error::TooNew { found: format, supported: MIGRATIONS.len() })
}

/// With no writer to migrate it, the data must be in this version's format already.
pub(super) fn for_reading_alone(file: &Path) -> Result<Connection, Error> {
    let db = for_reading(file)?;
    if !pending_migrations(&db, file)?.is_empty() {
        return Err(Error::Setup(format!(
            "{} is in an older format. Serve it once with this version first",
            file.display()
        )));
    }
    Ok(db)
}

pub(super) fn for_reading(file: &Path) -> Result<Connection, Error> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
    let db = Connection::open_with_flags(file, flags)?;
    db.execute_batch("pragma cache_size = -500")?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}
