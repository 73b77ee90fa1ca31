use antiphon_store::{Error, Sqlite, Store};
use tempfile::TempDir;

use crate::suite::Backend;

struct Folder(TempDir);

impl Backend for Folder {
    async fn create() -> Self {
        Self(TempDir::new().unwrap())
    }

    async fn open(&self) -> Box<dyn Store> {
        Box::new(Sqlite::open(self.0.path()).unwrap())
    }
}

crate::suite::run!(Folder);

#[test]
fn a_folder_is_open_to_one_store_at_a_time() {
    let folder = TempDir::new().unwrap();
    let first = Sqlite::open(folder.path()).unwrap();
    assert!(matches!(Sqlite::open(folder.path()), Err(Error::Locked(_))));
    drop(first);
    Sqlite::open(folder.path()).unwrap();
}

#[test]
fn data_from_a_newer_version_is_refused_and_left_alone() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("antiphon.db");
    drop(Sqlite::open(folder.path()).unwrap());
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&file).unwrap();
    assert!(Sqlite::open(folder.path()).err().unwrap().to_string().contains("newer Antiphon (format 99"));
    assert_eq!(std::fs::read(&file).unwrap(), before);
}

#[cfg(unix)]
#[test]
fn nobody_else_on_the_machine_can_read_the_data() {
    use std::os::unix::fs::PermissionsExt;
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("data");
    let _store = Sqlite::open(&folder).unwrap();
    for path in std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).chain([folder]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}
