//! What may be said about secrets in the open: their names, the requests for them, and what was done with them.

mod listing;

pub use self::listing::{AuditAction, AuditEntry, Holder};
