//! Typed records: the stored values that belong to no entity.

use std::marker::PhantomData;
use std::sync::Arc;

use antiphon_store::{Check, PutRecord, Record, RecordFilter, Store, Write};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

const CACHED_RECORDS: usize = 4096;

/// The records of one sort, as JSON. The name is stored, so it never changes.
pub(crate) struct Space<T> {
    pub(crate) name: &'static str,
    values: PhantomData<fn() -> T>,
}

/// A record as it was read.
pub(crate) struct Stored<T> {
    pub(crate) key: String,
    pub(crate) version: i64,
    pub(crate) value: T,
}

impl<T: Serialize + DeserializeOwned> Space<T> {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self { name, values: PhantomData }
    }

    pub(crate) async fn get(&self, store: &dyn Store, key: &str) -> Result<Option<Stored<T>>, Error> {
        store.record(self.name, key).await?.map(Self::decode).transpose()
    }

    pub(crate) async fn list(&self, store: &dyn Store, filter: RecordFilter) -> Result<Vec<Stored<T>>, Error> {
        store.records(self.name, filter).await?.into_iter().map(Self::decode).collect()
    }

    pub(crate) async fn tagged(&self, store: &dyn Store, tag: &str) -> Result<Vec<Stored<T>>, Error> {
        self.list(store, RecordFilter { tag: Some(tag.to_owned()), last: None }).await
    }

    fn decode(record: Record) -> Result<Stored<T>, Error> {
        Ok(Stored { value: serde_json::from_slice(&record.body)?, key: record.key, version: record.version })
    }

    pub(crate) fn put(&self, key: impl Into<String>, value: &T) -> Result<PutRecord, Error> {
        Ok(PutRecord { space: self.name, key: key.into(), body: serde_json::to_vec(value)?, ..PutRecord::default() })
    }

    pub(crate) fn delete(&self, key: impl Into<String>) -> Write {
        Write::DeleteRecord(self.name, key.into())
    }

    /// Holds while the record has this version, or with `None` while it does not exist.
    pub(crate) fn check(&self, key: impl Into<String>, version: Option<i64>) -> Check {
        Check::Record(self.name, key.into(), version)
    }
}

/// Values that every request needs, kept in memory until the store says that they changed.
pub(crate) struct ReadCache<K, T> {
    values: Cache<K, Arc<T>>,
    /// Counts changes, so that a read which began before one is not kept after it.
    changes: Mutex<u64>,
}

impl<K: Clone + Eq + std::hash::Hash, T> ReadCache<K, T> {
    pub(crate) fn new() -> Self {
        Self { values: Cache::new(CACHED_RECORDS), changes: Mutex::new(0) }
    }

    pub(crate) async fn get(
        &self,
        key: &K,
        read: impl Future<Output = Result<Option<T>, Error>>,
    ) -> Result<Option<Arc<T>>, Error> {
        if let Some(value) = self.values.get(key) {
            return Ok(Some(value));
        }
        let before = *self.changes.lock();
        let value = read.await?.map(Arc::new);
        let changes = self.changes.lock();
        if let Some(value) = value.as_ref().filter(|_| *changes == before) {
            self.values.insert(key.clone(), value.clone());
        }
        Ok(value)
    }

    pub(crate) fn values(&self) -> Vec<Arc<T>> {
        self.values.iter().map(|(_, value)| value).collect()
    }

    pub(crate) fn clear(&self) {
        let mut changes = self.changes.lock();
        *changes += 1;
        self.values.clear();
    }

    pub(crate) fn forget(&self, key: &K) {
        let mut changes = self.changes.lock();
        *changes += 1;
        self.values.remove(key);
    }
}

/// `N` random bytes from the system, as hex.
pub(crate) fn random_hex<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

/// The SHA-256 of `text`, as hex.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(text))
}
