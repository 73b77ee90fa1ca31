use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_PART_BYTES: usize = 128;

/// Where an entity lives, written `type/id`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Address {
    /// Its entity type.
    pub kind: String,
    /// Its id within that type.
    pub id: String,
}

impl Address {
    /// The entity `id` of the type `kind`.
    pub fn new(kind: impl Into<String>, id: impl Into<String>) -> Self {
        Self { kind: kind.into(), id: id.into() }
    }

    pub(crate) fn of(entity: &antiphon_store::Entity) -> Self {
        Self::new(&entity.kind, &entity.name)
    }
}

/// Types and ids go in URL paths as they are, so they keep to what needs no escaping there.
pub(crate) fn check_part(what: &str, part: &str) -> Result<(), Error> {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte);
    if (1..=MAX_PART_BYTES).contains(&part.len()) && part.bytes().all(legal) && !part.starts_with('.') {
        return Ok(());
    }
    let rule =
        format!("{what} must be 1 to {MAX_PART_BYTES} letters, digits or any of - _ . : @, and not start with a dot.");
    Err(Error::invalid_at("", rule))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.id)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text.trim_start_matches('/').split_once('/');
        let (kind, id) = parts.ok_or_else(|| Error::invalid_at("", "An entity's address is type/id."))?;
        Ok(Self::new(kind, id))
    }
}

impl TryFrom<String> for Address {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}
