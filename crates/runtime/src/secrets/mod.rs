//! Secrets: values that are stored encrypted and never pass through a conversation.
//!
//! - A value is in plain text only inside a [`SecretString`]. Rows, events and errors hold names alone.
//! - Each change is a plan of writes, so it lands in its caller's commit, together with its audit entry.

mod audit;
mod key;
mod vault;

pub use antiphon_protocol::secrets::Holder;
pub use secrecy::{ExposeSecret, SecretString};

pub use self::key::SecretKey;
pub use self::vault::Secret;
pub(crate) use self::vault::{SECRETS_SPACE, Setup, Vault};
