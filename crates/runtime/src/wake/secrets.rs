//! Where secrets meet a wake's effects.

use super::Ctx;
use super::effects::{Effect, Plan};
use super::run::Run;
use crate::Error;
use crate::secrets::SecretEffect;

impl Ctx {
    pub(crate) fn note_secret_read(&self) {
        self.run.read_secret.store(true, std::sync::atomic::Ordering::SeqCst);
    }

    pub(crate) fn push_secret_effect(&self, effect: SecretEffect) {
        self.push(Effect::Secret(effect));
    }
}

impl Run {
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
