//! Typed records: the stored values that belong to no entity.

use std::marker::PhantomData;

use antiphon_store::{Check, PutRecord, Record, RecordFilter, Store, Write};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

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
