use std::path::PathBuf;
use std::sync::Arc;

/// Why the store did not do what was asked. Nothing was changed, unless it is [`Unanswered`](Self::Unanswered).
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The check at this index of the commit did not hold.
    #[error("another write came first")]
    Conflict(usize),
    /// The entity has been erased.
    #[error("the entity no longer exists")]
    Gone,
    /// An entity with this type and name exists.
    #[error("the entity already exists")]
    Exists,
    /// The commit's lease has passed to another holder.
    #[error("the lease on the entity was lost")]
    StaleLease,
    /// Another process has the data folder open.
    #[error("another Antiphon process is using {}. Stop it, or choose another folder with --data", .0.display())]
    Locked(PathBuf),
    /// The data's format is newer than this build.
    #[error(
        "the data was written by a newer Antiphon (format {found}; this version reads up to {supported}). \
         Upgrade Antiphon, or choose other data with --data or --database"
    )]
    TooNew {
        /// The format on disk.
        found: usize,
        /// The newest format that this build knows.
        supported: usize,
    },
    /// A key, rank or tag is longer than [`MAX_KEY_BYTES`](crate::MAX_KEY_BYTES).
    #[error("a key is longer than {} bytes", crate::MAX_KEY_BYTES)]
    KeyTooLong,
    /// The store could not be opened as it was described.
    #[error("{0}")]
    Setup(String),
    /// A transfer found a server running.
    #[error("Antiphon is running on that database. Stop every process first")]
    InUse,
    /// A load found data.
    #[error(
        "the destination already holds Antiphon data, which even a trial start leaves. Name an empty folder or database. \
         To erase what a database holds, run `drop schema antiphon cascade` in it"
    )]
    NotEmpty,
    /// The other end of a dump or a load stopped midway.
    #[error("the transfer was cut short")]
    Incomplete,
    /// The database is not answering. The commit may yet be applied.
    #[error(
        "the database is not answering, and this may yet take effect. Check before you repeat it, or send it with a key"
    )]
    Unanswered,
    /// The disk or the database failed.
    #[error("storage failed: {0}")]
    Backend(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn backend(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Backend(cause.into().into())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::backend(cause)
    }
}
