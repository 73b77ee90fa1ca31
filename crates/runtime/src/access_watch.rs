//! Tells a long-lived connection when to check its token again, and leaves alone those that a change is not about.

use std::collections::HashMap;
use std::sync::Arc;

use antiphon_protocol::people::Role;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::closing::Phase;
use crate::{Access, Error, Runtime};

/// By the key of a credential or a person, and then by the watcher's address in memory.
#[derive(Default)]
pub(crate) struct AccessWatchers(Mutex<HashMap<String, HashMap<usize, Arc<Notify>>>>);

impl AccessWatchers {
    pub(crate) fn tell(&self, key: &str) {
        self.0.lock().get(key).into_iter().flat_map(HashMap::values).for_each(|watcher| watcher.notify_one());
    }

    pub(crate) fn tell_all(&self) {
        self.0.lock().values().flat_map(HashMap::values).for_each(|watcher| watcher.notify_one());
    }
}

/// Watches the records that a token depends on.
pub struct AccessWatch {
    runtime: Runtime,
    token: String,
    role: Role,
    keys: Vec<String>,
    doubted: Arc<Notify>,
}

impl AccessWatch {
    /// Returns when [`stands`](Self::stands) may have changed. Dropping the future loses nothing.
    pub async fn doubted(&self) {
        self.doubted.notified().await;
    }

    /// Whether the token still gives the same role, and this process is still the one to ask.
    pub async fn stands(&self) -> bool {
        let current = self.runtime.authenticate(&self.token).await;
        current.is_ok_and(|who| who.role == self.role) && self.runtime.phase() != Phase::Drained
    }

    fn id(&self) -> usize {
        Arc::as_ptr(&self.doubted).addr()
    }
}

impl Drop for AccessWatch {
    fn drop(&mut self) {
        let mut watchers = self.runtime.0.access_watchers.0.lock();
        for key in &self.keys {
            if let Some(of_key) = watchers.get_mut(key)
                && of_key.remove(&self.id()).is_some()
                && of_key.is_empty()
            {
                watchers.remove(key);
            }
        }
    }
}

impl Runtime {
    /// Starts watching the token that gave `access`.
    pub async fn watch_access(&self, access: &Access, token: String) -> Result<AccessWatch, Error> {
        let (keys, role) = (self.grounds_of(access).await?, access.principal().role);
        let watch = AccessWatch { runtime: self.clone(), token, role, keys, doubted: Arc::default() };
        let mut watchers = self.0.access_watchers.0.lock();
        for key in &watch.keys {
            watchers.entry(key.clone()).or_default().insert(watch.id(), watch.doubted.clone());
        }
        // Access may have been lost between the request's own check and now.
        watch.doubted.notify_one();
        Ok(watch)
    }
}
