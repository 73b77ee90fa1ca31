//! A bounded cache of stored values.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use crate::Error;

const CACHED_RECORDS: usize = 4096;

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
