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

mod in_memory {
    use antiphon_store::{Sqlite, Store};
    use futures_util::future::join_all;

    use crate::suite::{Backend, Opened};

    struct Memory;

    impl Backend for Memory {
        async fn create() -> Self {
            Self
        }

        async fn open(&self) -> Box<dyn Store> {
            Box::new(Sqlite::in_memory().unwrap())
        }
    }

    // The rest of the suite reopens the store.
    crate::suite::run!(Memory:
        a_refused_commit_writes_nothing_and_fails_alone,
        the_queue_is_taken_by_rank_and_one_row_at_a_time,
        rows_are_found_across_entities_by_due_time_and_tag,
        erasing_takes_everything_of_the_entity_and_never_reuses_its_id,
        records_are_versioned_listed_and_swept,
        any_text_is_a_key_up_to_the_limit_and_pages_are_bounded_in_bytes
    );

    #[tokio::test]
    async fn readers_and_the_writer_wait_for_each_other_and_stores_share_nothing() {
        let (busy, other) = (&Opened::on(&Memory).await, Opened::on(&Memory).await);
        let writing_and_reading = async |task| {
            for turn in 0..25 {
                busy.create(&format!("{task}-{turn}")).await.unwrap();
            }
        };
        join_all((0..16).map(writing_and_reading)).await;
        assert!(other.store.entity("bot", "0-0").await.unwrap().is_none());
    }
}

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
