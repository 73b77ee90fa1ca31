//! What may be said about secrets in the open: their names, the requests for them, and what was done with them.

mod entry;
mod listing;
mod pasted;
mod request;
mod route;

pub use self::entry::{EntryPage, EntrySubmission, EntryToken, NewSecret, SecretLink, SignInReturn, SignInStart};
pub use self::listing::{AuditAction, AuditEntry, AuditTrail, Holder, SecretGrant, SecretInfo, SecretList};
pub use self::pasted::{KEY_PATTERN, find_keys, holds_key};
pub use self::request::{LinkPolicy, OAuth, SecretRef, SecretRequest, WantedSecret, check_name, origin_of};
pub use self::route::{Place, SurfaceFacts, Target, route};
