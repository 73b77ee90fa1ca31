//! What the app keeps, in a folder that only its user can enter.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::address::Origin;
use crate::api::Session;

const SETTINGS_FILE: &str = "settings.json";

#[derive(Clone)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn open() -> Outcome<Self> {
        let path = dirs::data_local_dir().ok_or("there is no home folder")?.join("antiphon-desktop");
        fs::create_dir_all(&path)
            .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o700)))
            .map_err(|cause| format!("cannot use {}: {cause}", path.display()))?;
        Ok(Self(path))
    }

    pub(crate) fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Server {
    /// The session is kept so that each start doesn't make another.
    ThisComputer {
        session: Option<Session>,
    },
    Remote {
        origin: Origin,
        session: Session,
    },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// Absent until the first run has chosen.
    pub(crate) server: Option<Server>,
    /// Empty for none.
    pub(crate) shortcut: String,
    /// Whether they have been told that closing the window leaves the app running.
    pub(crate) knows_of_tray: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { server: None, shortcut: "Ctrl+Alt+Space".to_owned(), knows_of_tray: false }
    }
}

impl Settings {
    pub(crate) fn read(folder: &Folder) -> Result<Self, String> {
        let path = folder.join(SETTINGS_FILE);
        let unreadable = |cause: String| format!("{} can’t be read: {cause}. Choosing replaces it.", path.display());
        match fs::read(&path) {
            // The parser's own message may quote the token.
            Ok(json) => serde_json::from_slice(&json).map_err(|it| unreadable(format!("line {} is wrong", it.line()))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(cause) => Err(unreadable(cause.to_string())),
        }
    }

    /// A temporary file is private to its user, and replaces the old one at a stroke.
    pub(crate) fn write(&self, folder: &Folder) -> Result<(), String> {
        let path = folder.join(SETTINGS_FILE);
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&folder.0)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(|cause| format!("{} can’t be saved: {cause}.", path.display()))
    }
}
