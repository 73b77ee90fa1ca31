//! How commands on this machine find the running server: a private file in its data folder.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use url::Url;

const FILE_NAME: &str = "server.json";

/// Where a server listens, and an owner's token that works only until that process ends.
#[derive(Serialize, Deserialize)]
pub struct Doorbell {
    /// Its address on this machine.
    pub url: Url,
    /// The bearer token.
    pub token: String,
}

impl Doorbell {
    /// That of the server which last ran on this data folder.
    pub fn read(data: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(data.join(FILE_NAME)).ok()?).ok()
    }

    /// A temporary file is private to its user, and replaces the old one at a stroke.
    pub(crate) fn write(&self, data: &Path) -> io::Result<()> {
        std::fs::create_dir_all(data)?;
        let mut file = tempfile::NamedTempFile::new_in(data)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        Ok(file.persist(data.join(FILE_NAME)).map(drop)?)
    }
}
