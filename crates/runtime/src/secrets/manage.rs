//! What a person does with their secrets outside any conversation.

use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{Holder, NewSecret, SecretInfo, SecretList, SecretRef};
use antiphon_store::Write;
use serde_json::Value;

use super::audit::AUDIT;
use super::grants::GRANTS;
use super::links::LINKS;
use super::screen::screen_beside;
use super::vault::{SECRETS, all_of, check_manager, holder, holder_of_key, holders_of, record_key};
use crate::error::retry_races;
use crate::{Error, ErrorKind, OWNER, Runtime};

/// Live frames tell of changes under this topic.
const TOPIC: &str = "secrets";

impl Runtime {
    /// The caller's own secrets and, for the owner, the installation's. No value is among them.
    pub async fn secrets(&self, who: &Principal) -> Result<SecretList, Error> {
        let mut secrets = Vec::new();
        for holder in holders_of(who) {
            let mut grants = self.grants_in_force(&holder).await?;
            secrets.extend(SECRETS.list(self.store(), all_of(&holder)).await?.into_iter().map(|stored| {
                let kept = stored.value;
                let (oauth, grants) = (kept.renewal.is_some(), grants.remove(&kept.id).unwrap_or_default());
                let (holder, name, origin) = (kept.holder, kept.name, kept.origin);
                SecretInfo { holder, name, origin, oauth, updated_at: kept.updated_at, grants }
            }));
        }
        Ok(SecretList { secrets })
    }

    /// Stores one of the caller's own secrets.
    pub async fn save_secret(&self, who: &Principal, secret: NewSecret) -> Result<(), Error> {
        let Value::String(value) = &secret.value else { return Err(Error::invalid_at("/value", "This must be text.")) };
        let (holder, name) = (holder(false, &who.id), secret.name.trim());
        let origin = secret.origin.as_deref().filter(|origin| !origin.trim().is_empty());
        let writes = self.plan_secret(&holder, name, value.as_str().into(), origin, who)?;
        // Names and origins are stored in the open.
        for (path, text) in [("/name", name), ("/origin", origin.unwrap_or_default())] {
            screen_beside(path, text, &[value.trim()])?;
            self.screen_text(who, path, text, false).await?;
        }
        retry_races!({
            let version = self.kept(&holder, name).await?.map(|stored| stored.version);
            match version {
                None => self.check_room(&holder, 1).await?,
                Some(_) if secret.replace == Some(true) => {}
                Some(_) => {
                    let message = format!("You already have a secret called {name}.");
                    return Err(Error::new(ErrorKind::Conflict, "already_exists", message));
                }
            }
            self.commit_records(vec![SECRETS.check(record_key(&holder, name), version)], writes.clone()).await
        })
    }

    /// Erases a secret, which also ends its grants.
    pub async fn revoke_secret(&self, who: &Principal, secret: &SecretRef) -> Result<(), Error> {
        let holder = holder(secret.installation, &who.id);
        check_manager(&holder, who)?;
        self.kept(&holder, &secret.name).await?.ok_or_else(|| Error::not_found("such secret"))?;
        self.commit_records(Vec::new(), self.plan_secret_removal(&holder, &secret.name, who)?).await
    }

    /// Erases a person's secrets with their grants, links and audit trail. It checks no role, and can be repeated.
    pub async fn erase_secrets_of(&self, person: &str) -> Result<(), Error> {
        let mut writes = Vec::new();
        for space in [SECRETS.name, GRANTS.name, LINKS.name, AUDIT.name] {
            let records = self.store().records(space, all_of(&holder(false, person))).await?;
            writes.extend(records.into_iter().map(|record| Write::DeleteRecord(space, record.key)));
        }
        self.commit_records(Vec::new(), writes).await
    }

    pub(super) async fn check_room(&self, holder: &Holder, new: usize) -> Result<(), Error> {
        let limit = self.limits().secrets;
        if new > 0 && self.store().records(SECRETS.name, all_of(holder)).await?.len() + new > limit {
            let message = format!("At most {limit} secrets can be stored (limits.secrets). Revoke some first.");
            return Err(Error::new(ErrorKind::TooLarge, "too_many_secrets", message));
        }
        Ok(())
    }

    /// Hears of a changed record, on the store's own thread.
    pub(crate) fn hear_of_secret(&self, space: &str, key: &str) {
        if space == SECRETS.name {
            self.0.vault.scanners.forget(&holder_of_key(key));
        } else if space == AUDIT.name {
            // Every change has an audit entry.
            match holder_of_key(key) {
                Holder::Installation => self.0.hub.changed(Some(OWNER), TOPIC),
                Holder::Person(id) => self.0.hub.changed(Some(&id), TOPIC),
            }
        }
    }

    /// Drops what is remembered of stored secrets.
    pub(crate) fn forget_secrets(&self) {
        self.0.vault.scanners.clear();
    }
}
