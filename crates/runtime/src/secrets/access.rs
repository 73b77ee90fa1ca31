//! What a handler may do with secrets.
//!
//! A wake reaches its principal's secrets and, for the owner, the installation's. Of those, a child entity, a
//! room or someone else's conversation reaches only the ones that it asked for itself or has been granted. A handler
//! in another process reaches only the ones that its entity type asked for. If an admin registered it, it is like a
//! room to everyone else.

use std::time::Duration;

use antiphon_protocol::Millis;
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{AuditAction, SecretRef, WantedSecret};
use antiphon_store::{Check, Entity, Write};

use super::Secret;
use super::vault::{Kept, SECRETS, check_manager, holder, record_key};
use crate::{Address, Ctx, Error, Outcome, Runtime};

const LONGEST_GRANT: Duration = Duration::from_hours(30 * 24);

/// A change to the vault that lands with a wake's other effects.
#[derive(Debug)]
pub(crate) enum SecretEffect {
    Name(SecretRef, WantedSecret),
    Grant(SecretRef, Address, Duration),
}

impl Ctx {
    /// Reads a secret, or gives `None` if there is none to be had without asking. The read is audited.
    ///
    /// A name alone means the principal's own. An OAuth token is renewed when needed. It is masked in this wake's
    /// replies. State, a widget or a step's result that holds it is refused.
    pub async fn secret(&self, secret: impl Into<SecretRef>) -> Outcome<Option<Secret>> {
        let (secret, runtime, who, address) = (secret.into(), self.runtime(), self.principal(), self.address());
        let holder = holder(secret.installation, &who.id);
        if !holder.managed_by(who) {
            return Err(Error::forbidden("The installation's secrets serve only its owner.").into());
        }
        let Some(kept) = runtime.current(&holder, &secret.name).await? else { return Ok(None) };
        if !runtime.is_own(&kept, &address, self.parent().is_some() || self.is_shared())
            && !runtime.is_secret_granted(&kept, &address).await?
        {
            return Ok(None);
        }
        let read =
            runtime.plan_audit(AuditAction::Read, (&holder, &kept.name), Some(who.into()), Some(address.into()))?;
        runtime.commit_records(Vec::new(), vec![read]).await?;
        self.note_secret_read();
        Ok(Some(runtime.0.vault.reveal(&kept)?))
    }

    /// Gives a secret from a form a name of the author's choice, and an origin. It replaces any of that name.
    pub fn name_secret(&self, secret: impl Into<SecretRef>, to: impl Into<WantedSecret>) {
        self.push_secret_effect(SecretEffect::Name(secret.into(), to.into()));
    }

    /// Lets a child of this entity read one secret for up to 30 days. The child cannot pass it on.
    pub fn grant_secret(&self, secret: impl Into<SecretRef>, child: &Address, time: Duration) {
        self.push_secret_effect(SecretEffect::Grant(secret.into(), child.clone(), time));
    }
}

impl Runtime {
    fn is_own(&self, kept: &Kept, entity: &Address, is_confined: bool) -> bool {
        let asker = kept.asked_in.as_deref().and_then(|asker| asker.parse::<Address>().ok());
        let is_strangers = |admin: &str| kept.holder != holder(false, admin);
        match self.agent(&entity.kind) {
            Ok(agent) if !is_confined && !agent.admin().is_some_and(is_strangers) => {
                !agent.is_remote() || asker.is_some_and(|it| it.kind == entity.kind)
            }
            _ => asker.as_ref() == Some(entity),
        }
    }

    /// Adds an effect of `entity` to a commit in the making. The caller has checked that a grant is to its child.
    pub(crate) async fn plan_secret_effect(
        &self,
        effect: &SecretEffect,
        (who, entity): (&Principal, &Entity),
        (checks, writes): (&mut Vec<Check>, &mut Vec<Write>),
    ) -> Result<(), Error> {
        let (SecretEffect::Name(secret, _) | SecretEffect::Grant(secret, ..)) = effect;
        let (holder, address) = (holder(secret.installation, &who.id), Address::of(entity));
        check_manager(&holder, who)?;
        let key = record_key(&holder, &secret.name);
        let kept = match planned(writes, &key)? {
            Some(planned) => Some(planned),
            None => {
                let stored = self.kept(&holder, &secret.name).await?;
                checks.push(SECRETS.check(&key, stored.as_ref().map(|stored| stored.version)));
                stored.map(|stored| stored.value)
            }
        };
        let kept = kept.filter(|kept| self.is_own(kept, &address, entity.parent.is_some() || entity.owner != who.id));
        let kept = kept.ok_or_else(|| Error::not_found(format_args!("secret {:.200} to use here", secret.name)))?;
        match effect {
            SecretEffect::Grant(_, _, time) if *time > LONGEST_GRANT => {
                return Err(Error::invalid_at("", "A secret is granted for at most 30 days."));
            }
            SecretEffect::Grant(_, child, time) => {
                let until = self.millis() + Millis::try_from(time.as_millis()).unwrap_or_default();
                writes.extend(self.plan_secret_grant(who, &kept, (entity.id, child), until)?);
            }
            SecretEffect::Name(..) if kept.origin.is_some() || kept.renewal.is_some() => {
                return Err(Error::forbidden("A secret that is bound to an origin or a sign-in keeps its name."));
            }
            SecretEffect::Name(_, to) => {
                let named = self.keep(&holder, &to.name, &self.0.vault.reveal(&kept)?.value, to.origin.as_deref())?;
                let audit =
                    self.plan_audit(AuditAction::Named, (&holder, &to.name), Some(who.into()), Some(address.into()))?;
                writes.extend([SECRETS.delete(key), Kept { asked_in: kept.asked_in, ..named }.put()?, audit]);
            }
        }
        Ok(())
    }
}

/// The secret that an earlier effect of the same commit stores under this key.
fn planned(writes: &[Write], key: &str) -> Result<Option<Kept>, Error> {
    let body = writes.iter().rev().find_map(|write| match write {
        Write::PutRecord(record) if record.space == SECRETS.name && record.key == key => Some(&record.body),
        _ => None,
    });
    Ok(body.map(|body| serde_json::from_slice(body)).transpose()?)
}
