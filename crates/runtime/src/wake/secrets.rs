//! Where secrets meet a wake's effects.

use std::sync::atomic::Ordering;

use serde::Serialize;

use super::Ctx;
use super::effects::{Effect, Plan};
use super::run::Run;
use crate::Error;
use crate::secrets::SecretEffect;

impl Ctx {
    pub(crate) fn note_secret_read(&self) {
        self.run.read_secret.store(true, Ordering::SeqCst);
    }

    pub(crate) fn push_secret_effect(&self, effect: SecretEffect) {
        self.push(Effect::Secret(effect));
    }
}

impl Run {
    pub(super) fn has_read_secret(&self) -> bool {
        self.read_secret.load(Ordering::SeqCst)
    }

    /// Only a wake that has read a secret can give one away, so no other pays for the search.
    pub(super) async fn refuse_secret_in(&self, what: &str, value: &(impl Serialize + Sync)) -> Result<(), Error> {
        if !self.has_read_secret() {
            return Ok(());
        }
        self.runtime().screen_stored(&self.principal, what, &serde_json::to_value(value)?).await
    }

    pub(super) async fn plan_secret_effect(&self, effect: &SecretEffect, plan: &mut Plan) -> Result<(), Error> {
        if let SecretEffect::Grant(_, child, _) = effect
            && self.child_address(&child.id, plan).await? != Some(child.to_string())
        {
            return Err(Error::forbidden(format!("A secret is granted only to a child, and {child} is not one.")));
        }
        let commit = (&mut plan.checks, &mut plan.writes);
        self.runtime().plan_secret_effect(effect, (&self.principal, self.entity()), commit).await
    }
}
