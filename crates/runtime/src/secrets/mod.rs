//! Secrets: values that are stored encrypted and never pass through a conversation.
//!
//! - Rows, events and errors hold names alone. A value leaves the vault only as a [`Secret`].
//! - Each change is a plan of writes, so it lands in its caller's commit, together with its audit entry.
//! - A sensitive request is an ordinary stored question, so it takes exactly one answer, by whichever path.
//! - Records are tagged with their holder. Apart from links, their keys start with that tag and a line break.

mod access;
mod audit;
mod dispatch;
mod grants;
mod key;
mod links;
mod manage;
mod oauth;
mod requests;
mod rotation;
mod scan;
mod screen;
mod sealed_tokens;
mod tokens;
mod vault;

pub use antiphon_protocol::secrets::Holder;
pub use secrecy::{ExposeSecret, SecretString};

pub(crate) use self::access::SecretEffect;
pub use self::dispatch::{Delivery, Dispatch};
pub use self::key::SecretKey;
pub use self::links::{ENTRY_PATH, SIGN_IN_RETURN_PATH};
pub use self::requests::{RequestState, RequestedSecret};
pub use self::rotation::{KeySource, Rotated, holds_key, rotate_key};
pub(crate) use self::rotation::{is_sealed, key_changed};
pub use self::tokens::{TokenCall, TokenClient};
pub use self::vault::Secret;
pub(crate) use self::vault::{SECRETS_SPACE, Setup, Vault};
