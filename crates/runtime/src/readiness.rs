//! Whether this process should be sent requests.

use std::sync::Arc;
use std::time::Duration;

use antiphon_store::{Commit, Write};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::records::{Space, random_hex};
use crate::{Error, ErrorKind, Runtime};

const PROBES: Space<()> = Space::new("probes");
const PATIENCE: Duration = Duration::from_secs(2);
/// Anyone may ask, so an answer stands this long, and asking often costs no more writes.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// When the last probe ended, and whether it worked.
#[derive(Default)]
pub(crate) struct LastProbe(Arc<Mutex<Option<(Instant, bool)>>>);

impl Runtime {
    /// Fails while the store cannot be read or written, and once the process is closing.
    pub async fn ready(&self) -> Result<(), Error> {
        let unavailable = |code, message| Err(Error::new(ErrorKind::Unavailable, code, message));
        if self.is_closing() {
            return unavailable("closing", "This process is shutting down.");
        }
        let mut last = self.0.last_probe.0.clone().lock_owned().await;
        let works = match *last {
            Some((at, works)) if at.elapsed() < FRESH_FOR => works,
            _ => {
                // A task of its own keeps its answer when the caller hangs up.
                let runtime = self.clone();
                let probing = async move {
                    let probed = timeout(PATIENCE, runtime.probe()).await;
                    let fault =
                        probed.map_or(Some("the store did not answer".into()), |it| Some(it.err()?.to_string()));
                    match (&fault, last.is_none_or(|(_, worked)| worked)) {
                        (Some(error), true) => tracing::error!(error, "not ready"),
                        (None, false) => tracing::info!("ready again"),
                        _ => {}
                    }
                    last.insert((Instant::now(), fault.is_none())).1
                };
                self.0.tasks.spawn(probing).await.unwrap_or(false)
            }
        };
        if works { Ok(()) } else { unavailable("storage_unavailable", "The store cannot be read or written.") }
    }

    /// Writes a record and removes it in one commit. Its key is new, so that no process waits on another's lock.
    async fn probe(&self) -> Result<(), Error> {
        let key = random_hex::<8>();
        PROBES.get(self.store(), &key).await?;
        let writes = vec![Write::PutRecord(PROBES.put(&key, &())?), PROBES.delete(key)];
        Ok(self.store().commit(Commit { writes, ..Commit::default() }).await?)
    }
}
