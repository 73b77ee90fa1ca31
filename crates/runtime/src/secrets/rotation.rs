//! Which key is current, and moving to another.
//!
//! - One record names the current key. A commit that stores a sealed value puts it under that key and checks the record,
//!   so nothing lands under an old key once the record has changed, however stale the process that wrote it.
//! - A process labels itself with its keys and then reads the record. A rotation changes the record and then reads the
//!   labels. So a process that lacks the new key either refuses to start or is seen before anything is moved.
//!   One that was frozen meanwhile closes as soon as it hears of the change, or meets a value that it cannot open.
//! - Every value opens at every moment, so a rotation can be cut off anywhere and run again.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use antiphon_store::{Check, Commit, RecordFilter, Store, Write};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::key::{Key, SecretKey, unusable};
use super::links::{LINKS, Link};
use super::vault::{Kept, SECRETS};
use crate::error::retry_races;
use crate::records::{Space, Stored};
use crate::{Error, ErrorKind, Runtime};

const KEYS: Space<KeyIds> = Space::new("secret_keys");
const ONLY: &str = "ids";

/// This many secrets are moved together, so that they share a sync.
const BATCH: usize = 100;
const RENEWAL_POLL: Duration = Duration::from_millis(200);

#[derive(Clone, Default, Serialize, Deserialize)]
struct KeyIds {
    current: String,
    /// The keys that some value may still be under.
    retiring: Vec<String>,
    /// Remembered so that a rotation which is run twice does not go back.
    retired: Vec<String>,
}

impl KeyIds {
    fn are_in(&self, keys: &SecretKey) -> bool {
        self.retiring.iter().chain([&self.current]).all(|id| keys.find(id).is_some())
    }

    async fn save(&self, store: &dyn Store, version: Option<i64>) -> Result<(), Error> {
        write(store, KEYS.check(ONLY, version), Write::PutRecord(KEYS.put(ONLY, self)?)).await
    }

    /// What would break if a process went on with another key.
    async fn dependant(&self, store: &dyn Store) -> Result<Option<&'static str>, Error> {
        if !store.records(SECRETS.name, RecordFilter { tag: None, last: Some(1) }).await?.is_empty() {
            return Ok(Some("This data holds encrypted secrets"));
        }
        let is_used = store.peer_labels().await?.iter().any(|label| label.contains(&self.current));
        Ok(is_used.then_some("Other processes are using this data with their secret key"))
    }
}

async fn write(store: &dyn Store, check: Check, write: Write) -> Result<(), Error> {
    Ok(store.commit(Commit { checks: vec![check], writes: vec![write], ..Commit::default() }).await?)
}

/// Where an installation's secret key comes from.
#[derive(Clone)]
pub enum KeySource {
    /// The program that runs it, such as from a variable.
    Given(SecretKey),
    /// A file that Antiphon makes and changes.
    File(PathBuf),
}

impl KeySource {
    fn read(&self) -> Result<Option<SecretKey>, Error> {
        match self {
            Self::Given(keys) => Ok(Some(keys.clone())),
            Self::File(path) => SecretKey::read(path),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Given(_) => "the key given".to_owned(),
            Self::File(path) => format!("the key in {}", path.display()),
        }
    }
}

fn refusal(dependant: &str, source: Option<&KeySource>, ids: &KeyIds, found: Option<&SecretKey>) -> Error {
    let source = source.map_or_else(|| "the key".to_owned(), KeySource::name);
    let fault = match found {
        None => "is missing",
        Some(keys) if ids.retired.iter().any(|id| keys.find(id).is_some()) => "has been replaced by a rotation",
        Some(_) if !ids.retiring.is_empty() => "lacks one of the two keys of an unfinished rotation",
        Some(_) => "is not theirs",
    };
    unusable(format!(
        "{dependant}, and {source} {fault}. Nothing was changed. \
         Restore the key file that they use, or set ANTIPHON_SECRET_KEY to their key."
    ))
}

/// The keys with which this process may use the store. Other keys are taken on only while nothing depends on the old.
pub(super) async fn join(store: &dyn Store, source: Option<&KeySource>) -> Result<Option<SecretKey>, Error> {
    if let Some(KeySource::File(path)) = source.filter(|it| matches!(it.read(), Ok(None))) {
        match KEYS.get(store, ONLY).await? {
            Some(ids) if ids.value.dependant(store).await?.is_some() => {}
            _ => SecretKey::create(path)?,
        }
    }
    let found = source.map(KeySource::read).transpose()?.flatten();
    if let Some(keys) = &found {
        store.set_label(&keys.keys().iter().map(|key| key.id.as_str()).collect::<Vec<_>>().join(" ")).await?;
    }
    retry_races!({
        let stored = KEYS.get(store, ONLY).await?;
        if let Some(Stored { value: ids, .. }) = &stored {
            if found.as_ref().is_some_and(|keys| ids.are_in(keys)) {
                return Ok(found);
            }
            if let Some(dependant) = ids.dependant(store).await? {
                return Err(refusal(dependant, source, ids, found.as_ref()));
            }
        }
        let Some(keys) = &found else { return Ok(None) };
        let ids = KeyIds { current: keys.keys()[0].id.clone(), ..KeyIds::default() };
        ids.save(store, stored.map(|it| it.version)).await
    })?;
    Ok(found)
}

/// Whether the source has every key that this store's values may be under.
pub async fn holds_key(store: &dyn Store, source: &KeySource) -> Result<bool, Error> {
    let (found, ids) = (source.read()?, KEYS.get(store, ONLY).await?);
    Ok(ids.is_none_or(|ids| found.is_some_and(|keys| ids.value.are_in(&keys))))
}

pub(crate) fn key_changed() -> Error {
    let message = "The secret key has changed. Restart this process with the new one.";
    Error::new(ErrorKind::Unavailable, "secret_key_changed", message)
}

/// Whether a commit has to go through [`Runtime::commit_sealed`].
pub(crate) fn is_sealed(commit: &Commit) -> bool {
    let spaces = [SECRETS.name, LINKS.name];
    commit.writes.iter().any(|write| matches!(write, Write::PutRecord(record) if spaces.contains(&record.space)))
}

impl Runtime {
    /// Closes this process if it lacks the current key. It could no longer recognise a secret, so it must not go on.
    pub(crate) async fn check_key(&self) -> Result<(), Error> {
        let Ok(keys) = self.0.vault.key() else { return Ok(()) };
        if KEYS.get(self.store(), ONLY).await?.is_none_or(|ids| keys.find(&ids.value.current).is_some()) {
            return Ok(());
        }
        if !self.0.vault.is_outdated.swap(true, Ordering::SeqCst) {
            tracing::error!("the secret key has changed, so this process stops");
            let runtime = self.clone();
            self.0.tasks.spawn(async move { drop(runtime.close().await) });
        }
        Err(key_changed())
    }

    /// `space` is where a record changed, or `None` if any may have.
    pub(crate) fn keys_hear(&self, space: Option<&str>) {
        if space.is_none_or(|space| space == KEYS.name) {
            let runtime = self.clone();
            self.0.tasks.spawn(async move { drop(runtime.check_key().await) });
        }
    }

    /// The current key, which every live process has. For a value that is sealed and not stored.
    pub(super) async fn shared_key(&self) -> Result<&Key, Error> {
        let (keys, ids) = (self.0.vault.key()?, KEYS.get(self.store(), ONLY).await?);
        Ok(ids.and_then(|ids| keys.find(&ids.value.current)).unwrap_or(&keys.keys()[0]))
    }

    /// Commits with every sealed value under the key that is current when it lands.
    pub(crate) async fn commit_sealed(&self, planned: Commit) -> Result<(), Error> {
        let keys = self.0.vault.key()?;
        loop {
            let ids = KEYS.get(self.store(), ONLY).await?;
            let Some((key, version)) = ids.and_then(|ids| Some((keys.find(&ids.value.current)?, ids.version))) else {
                return Err(key_changed());
            };
            let mut commit = planned.clone();
            for write in &mut commit.writes {
                let Write::PutRecord(record) = write else { continue };
                if record.space == SECRETS.name {
                    let mut kept: Kept = serde_json::from_slice(&record.body)?;
                    keys.reseal(kept.sealed(), key);
                    record.body = serde_json::to_vec(&kept)?;
                } else if record.space == LINKS.name {
                    let mut link: Link = serde_json::from_slice(&record.body)?;
                    keys.reseal(link.sealed(&record.key), key);
                    record.body = serde_json::to_vec(&link)?;
                }
            }
            commit.checks.push(KEYS.check(ONLY, Some(version)));
            match self.store().commit(commit).await {
                Err(antiphon_store::Error::Conflict(index)) if index == planned.checks.len() => {}
                result => return Ok(result?),
            }
        }
    }
}

/// What [`rotate_key`] did.
#[derive(Clone, Debug)]
pub struct Rotated {
    /// How many secrets and sign-ins under way it moved to the new key.
    pub moved: usize,
    /// The new key's place among those that were given, from 0.
    pub place: usize,
}

/// Moves everything that is encrypted to a new key, or finishes doing so. Afterwards only that key is needed.
///
/// A key file gets the new key added first, and loses the old one last. Given keys must include the new one.
pub async fn rotate_key(store: &dyn Store, source: &KeySource) -> Result<Rotated, Error> {
    let never_served = || unusable("This data has no secret key yet, because it has never been served.");
    let Stored { value: mut ids, version, .. } = KEYS.get(store, ONLY).await?.ok_or_else(never_served)?;
    let mut keys = match source.read()? {
        Some(keys) if ids.are_in(&keys) => keys,
        found => return Err(refusal("A rotation needs this data's secret key", Some(source), &ids, found.as_ref())),
    };
    let is_new =
        |key: &&Key| key.id != ids.current && !ids.retiring.contains(&key.id) && !ids.retired.contains(&key.id);
    if keys.keys().iter().all(|key| key.id == ids.current) {
        let KeySource::File(path) = source else {
            return Err(unusable(
                "There is no new key to move to. Make one with `openssl rand -hex 32`, store it safely, \
                 and set ANTIPHON_SECRET_KEY to the old key, a comma and the new key.",
            ));
        };
        keys = SecretKey::save(path, [keys.keys(), &[Key::random()]].concat())?;
    }
    if let Some(new) = keys.keys().iter().rfind(is_new) {
        check_peers(store, &new.id, source).await?;
        ids.retiring.push(std::mem::replace(&mut ids.current, new.id.clone()));
        ids.save(store, Some(version)).await?;
    }
    check_peers(store, &ids.current, source).await?;

    let place = keys.keys().iter().position(|key| key.id == ids.current).unwrap_or_default();
    let key = &keys.keys()[place];
    let moved = move_links(store, &keys, key).await? + move_secrets(store, &keys, key).await?;

    let latest = KEYS.get(store, ONLY).await?.filter(|latest| latest.value.current == ids.current);
    let version = latest.ok_or_else(|| unusable("Another rotation has begun, and will finish the work."))?.version;
    ids.retired.append(&mut ids.retiring);
    ids.save(store, Some(version)).await?;
    // No record expired this early, so this only drops the store's own copies of the old values.
    store.sweep(0).await?;
    if let KeySource::File(path) = source {
        SecretKey::save(path, vec![key.clone()])?;
    }
    Ok(Rotated { moved, place })
}

async fn check_peers(store: &dyn Store, id: &str, source: &KeySource) -> Result<(), Error> {
    let lacking = store.peer_labels().await?.iter().filter(|label| !label.contains(id)).count();
    let remedy = match source {
        _ if lacking == 0 => return Ok(()),
        KeySource::Given(_) => "both keys in ANTIPHON_SECRET_KEY".to_owned(),
        KeySource::File(path) => format!("{}, which now holds both keys", path.display()),
    };
    Err(unusable(format!(
        "The new key is missing from {lacking} of the running processes. Restart each with {remedy}, and run this again."
    )))
}

async fn move_secrets(store: &dyn Store, keys: &SecretKey, key: &Key) -> Result<usize, Error> {
    let mut moved = 0;
    loop {
        let (mut stale, now) = (SECRETS.list(store, RecordFilter::default()).await?, jiff::Timestamp::now());
        stale.retain_mut(|stored| keys.reseal(stored.value.sealed(), key));
        if stale.is_empty() {
            return Ok(moved);
        }
        // A write between a renewal's claim and its end could cost it the new tokens. It moves the secret itself.
        stale.retain(|stored| !stored.value.is_being_renewed(now.as_millisecond()));
        for batch in stale.chunks(BATCH) {
            let moves = batch
                .iter()
                .map(|it| async { write(store, SECRETS.check(&it.key, Some(it.version)), it.value.put()?).await });
            for result in join_all(moves).await {
                match result {
                    Err(error) if error.raced() => {}
                    result => moved += result.map(|()| 1)?,
                }
            }
        }
        if stale.is_empty() {
            tokio::time::sleep(RENEWAL_POLL).await;
        }
    }
}

async fn move_links(store: &dyn Store, keys: &SecretKey, key: &Key) -> Result<usize, Error> {
    let mut moved = 0;
    for Stored { key: hash, version, value: mut link } in LINKS.list(store, RecordFilter::default()).await? {
        if keys.reseal(link.sealed(&hash), key)
            && let Some(entity) = store.entity(&link.address.kind, &link.address.id).await?
        {
            match write(store, LINKS.check(&hash, Some(version)), link.put(&hash, entity.id)?).await {
                // Whatever wrote it first put it under the new key.
                Err(error) if error.raced() => {}
                result => moved += result.map(|()| 1)?,
            }
        }
    }
    Ok(moved)
}
