use std::time::Duration;

use antiphon_protocol::Problem;
use antiphon_store as store;

/// Why the runtime refused a call. Nothing was changed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    code: &'static str,
    message: String,
    details: Vec<Problem>,
    retry_seconds: u32,
}

/// The sort of refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request could not be read.
    Malformed,
    /// Nobody is signed in.
    Unauthenticated,
    /// The caller may not do this.
    Forbidden,
    /// There is no such thing, or the caller may not know of it.
    NotFound,
    /// It is too late, or the thing exists already.
    Conflict,
    /// The thing existed once.
    Gone,
    /// The input did not arrive in time.
    TooSlow,
    /// The input is past a size limit.
    TooLarge,
    /// The input was read, and is wrong.
    Invalid,
    /// Too much is waiting. The same call may work later.
    Full,
    /// The store failed. The same call may work later.
    Unavailable,
    /// A fault in Antiphon or in its stored data.
    Internal,
}

/// The code of a commit whose precondition failed. Callers read again and retry, so it is rarely seen.
const RACED: &str = "raced";
const ERASED: &str = "entity_deleted";
const LEASE_LOST: &str = "lease_lost";

impl Error {
    /// A refusal with a stable `code` for programs and a `message` for people.
    pub fn new(kind: ErrorKind, code: &'static str, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into(), details: Vec::new(), retry_seconds: 1 }
    }

    /// An input with these problems. The message quotes the first.
    pub fn invalid(code: &'static str, details: Vec<Problem>) -> Self {
        let message = match details.as_slice() {
            [] => "The input is not valid.".to_owned(),
            [only] => only.to_string(),
            [first, rest @ ..] => format!("{first} (and {} more)", rest.len()),
        };
        Self::new(ErrorKind::Invalid, code, message).with_details(details)
    }

    /// An input with one problem, at the JSON pointer `path`.
    pub fn invalid_at(path: impl Into<String>, message: impl Into<String>) -> Self {
        Problem::new(path, message).into()
    }

    /// There is no `what`.
    pub fn not_found(what: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::NotFound, "not_found", format!("There is no {what}."))
    }

    /// The caller may not do this.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Forbidden, "forbidden", message)
    }

    /// The sort of refusal.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// A stable name for programs.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// Each thing that is wrong with the input.
    pub fn details(&self) -> &[Problem] {
        &self.details
    }

    /// The seconds to wait before repeating a call that may work later.
    pub fn retry_seconds(&self) -> u32 {
        self.retry_seconds
    }

    pub(crate) fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_seconds: wait.as_millis().div_ceil(1000).max(1).try_into().unwrap_or(u32::MAX), ..self }
    }

    pub(crate) fn with_details(self, details: Vec<Problem>) -> Self {
        Self { details, ..self }
    }

    /// Whether another write came first, so that reading again and repeating the call may work.
    pub fn raced(&self) -> bool {
        self.code == RACED
    }

    pub(crate) fn erased(&self) -> bool {
        self.code == ERASED
    }

    /// Whether the wake that met this error can no longer commit anything.
    pub(crate) fn ends_lease(&self) -> bool {
        self.erased() || self.code == LEASE_LOST
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::invalid("invalid", vec![problem])
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        let (kind, code) = match error {
            store::Error::Conflict(_) => (ErrorKind::Conflict, RACED),
            store::Error::Gone => (ErrorKind::NotFound, ERASED),
            store::Error::Exists => {
                return Self::new(ErrorKind::Conflict, "already_exists", "That id is already taken.");
            }
            store::Error::StaleLease => (ErrorKind::Conflict, LEASE_LOST),
            store::Error::Unanswered => (ErrorKind::Unavailable, "outcome_unknown"),
            store::Error::KeyTooLong => (ErrorKind::Invalid, "key_too_long"),
            _ => (ErrorKind::Unavailable, "storage_unavailable"),
        };
        Self::new(kind, code, error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ErrorKind::Internal, "internal", format!("A stored value could not be read or written: {error}"))
    }
}

/// Runs a read-then-commit until no other write comes between the two.
macro_rules! retry_races {
    ($attempt:expr) => {
        loop {
            match $attempt {
                Err(error) if $crate::Error::raced(&error) => {}
                result => break result,
            }
        }
    };
}
pub(crate) use retry_races;
