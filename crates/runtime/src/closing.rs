//! Stopping a process without cutting off its work. Nothing is lost without this; it only spares people a rerun.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::timeout;

use crate::secrets::key_changed;
use crate::{Error, Runtime};

/// The length of each of the two stages. Together they end before a supervisor's usual 30 seconds do.
const STAGE: Duration = Duration::from_secs(10);

const HANDOVER: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Serving,
    /// It is no longer ready and fires no timers, but handles what still reaches it.
    Draining,
    /// It starts no more wakes. They are left to the next process.
    Finishing,
    Drained,
}

impl Runtime {
    /// Whether it has begun to shut down.
    pub fn is_closing(&self) -> bool {
        self.phase() > Phase::Serving
    }

    /// Gives the running wakes up to 20 seconds to finish, and starts none afterwards.
    pub async fn drain(&self) {
        for phase in [Phase::Draining, Phase::Finishing] {
            self.enter(phase);
            // Whatever is still running at the end runs again elsewhere, as after a crash.
            let _ = timeout(STAGE, self.0.running.until_none()).await;
        }
        self.enter(Phase::Drained);
    }

    /// Returns once nothing more will happen in this process, so that a live read should go elsewhere.
    pub async fn until_drained(&self) {
        // It fails only without a sender, which `self` holds.
        let _ = self.0.phase.subscribe().wait_for(|phase| *phase == Phase::Drained).await;
    }

    /// Hands this process's work to the others that share its store. It can commit nothing afterwards.
    ///
    /// It is an error if the runtime had closed itself, because a rotation left it without the secret key.
    pub async fn close(&self) -> Result<(), Error> {
        self.enter(Phase::Drained);
        let handing_over = async {
            self.stop_services().await;
            self.store().close().await
        };
        let handed_over = timeout(HANDOVER, handing_over).await.unwrap_or_else(|_| {
            tracing::warn!("could not hand over in time, so the others take over as after a crash");
            Ok(())
        });
        if self.0.vault.is_outdated.load(Ordering::SeqCst) { Err(key_changed()) } else { Ok(handed_over?) }
    }

    pub(crate) fn phase(&self) -> Phase {
        *self.0.phase.borrow()
    }

    fn enter(&self, phase: Phase) {
        self.0.phase.send_modify(|current| *current = phase.max(*current));
        if phase == Phase::Drained {
            self.0.access_watchers.tell_all();
        }
    }
}
