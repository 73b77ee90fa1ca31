//! Lets one process at a time renew a sign-in, since a provider withdraws one whose refresh token it sees twice.

use std::sync::Arc;
use std::time::Duration;

use antiphon_runtime::{Error, ErrorKind, Runtime};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::change_stored;

/// Longer than a call to the provider may take. It matters only if a live process fails to let go.
const CLAIM_LIFE: Duration = Duration::from_secs(60);
const CLAIM_POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Claim {
    process: i64,
    until: Timestamp,
}

/// The right to renew, until it is dropped.
pub(super) struct RenewalTurn(Option<(Runtime, String, Claim, OwnedMutexGuard<()>)>);

impl RenewalTurn {
    /// `in_process` keeps out this process's other renewals, and the record `key` those of other processes.
    pub(super) async fn take(runtime: &Runtime, key: String, in_process: Arc<Mutex<()>>) -> Result<Self, Error> {
        let (in_process, owner) = (in_process.lock_owned().await, runtime.owner().await?);
        let claim = loop {
            let earlier: Option<Claim> = runtime.plugin_data(&key).await?;
            if let Some(Claim { process, until }) = earlier
                && until > Timestamp::now()
                && runtime.is_live_peer(process).await?
            {
                tokio::time::sleep(CLAIM_POLL).await;
                continue;
            }
            let claim = Claim { process: runtime.process(), until: Timestamp::now() + CLAIM_LIFE };
            let replace = |stored: &mut Option<Claim>, _: &mut _| match stored.replace(claim) == earlier {
                true => Ok(()),
                false => Err(Error::new(ErrorKind::Conflict, "claimed", "Another process is renewing the sign-in.")),
            };
            match runtime.change_plugin_data(&owner, &key, replace).await {
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                result => break result.map(|()| claim)?,
            }
        };
        Ok(Self(Some((runtime.clone(), key, claim, in_process))))
    }
}

impl Drop for RenewalTurn {
    fn drop(&mut self) {
        let (Some((runtime, key, claim, in_process)), Ok(tasks)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        tasks.spawn(async move {
            let release = |stored: &mut Option<Claim>| _ = stored.take_if(|stored| *stored == claim);
            if let Err(error) = change_stored(&runtime, &key, release).await {
                tracing::warn!(%error, "could not let go of the renewal of an MCP sign-in");
            }
            drop(in_process);
        });
    }
}
