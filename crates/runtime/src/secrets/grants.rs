//! Leave for a child entity to read one secret for a while.

use std::collections::HashMap;

use antiphon_protocol::Millis;
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{AuditAction, Holder, SecretGrant, SecretRef};
use antiphon_store::{EntityId, PutRecord, Write};
use serde::{Deserialize, Serialize};

use super::vault::{Kept, all_of, check_manager, holder, holder_tag, record_key};
use crate::records::Space;
use crate::{Address, Error, Runtime};

pub(super) const GRANTS: Space<Grant> = Space::new("secret_grants");

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Grant {
    /// The id of the value. One that is entered later under the same name is not granted.
    secret: String,
    child: String,
    expires_at: Millis,
}

/// An address has no space, so no two grants share a key.
fn grant_key(holder: &Holder, name: &str, child: &Address) -> String {
    record_key(holder, &format!("{child} {name}"))
}

impl Runtime {
    /// Takes a grant back before it ends.
    pub async fn revoke_secret_grant(&self, who: &Principal, secret: &SecretRef, child: &Address) -> Result<(), Error> {
        let holder = holder(secret.installation, &who.id);
        check_manager(&holder, who)?;
        let key = grant_key(&holder, &secret.name, child);
        GRANTS.get(self.store(), &key).await?.ok_or_else(|| Error::not_found("such grant"))?;
        let (by, child) = (Some(who.into()), Some(child.to_string()));
        let audit = self.plan_audit(AuditAction::GrantRevoked, (&holder, &secret.name), by, child)?;
        self.commit_records(Vec::new(), vec![GRANTS.delete(key), audit]).await
    }

    /// The grant is erased with the parent.
    pub(super) fn plan_secret_grant(
        &self,
        who: &Principal,
        kept: &Kept,
        (parent, child): (EntityId, &Address),
        expires_at: Millis,
    ) -> Result<[Write; 2], Error> {
        let grant = Grant { secret: kept.id.clone(), child: child.to_string(), expires_at };
        let record = GRANTS.put(grant_key(&kept.holder, &kept.name, child), &grant)?;
        let (tag, expires) = (Some(holder_tag(&kept.holder)), Some(expires_at));
        let audit =
            self.plan_audit(AuditAction::Granted, (&kept.holder, &kept.name), Some(who.into()), Some(grant.child))?;
        Ok([Write::PutRecord(PutRecord { tag, expires, entity: Some(parent), ..record }), audit])
    }

    pub(super) async fn is_secret_granted(&self, kept: &Kept, child: &Address) -> Result<bool, Error> {
        let grant = GRANTS.get(self.store(), &grant_key(&kept.holder, &kept.name, child)).await?;
        Ok(grant.is_some_and(|grant| grant.value.secret == kept.id && grant.value.expires_at > self.millis()))
    }

    /// By the id of the value.
    pub(super) async fn grants_in_force(&self, holder: &Holder) -> Result<HashMap<String, Vec<SecretGrant>>, Error> {
        let mut grants: HashMap<String, Vec<SecretGrant>> = HashMap::new();
        for stored in GRANTS.list(self.store(), all_of(holder)).await? {
            let Grant { secret, child: entity, expires_at } = stored.value;
            if expires_at > self.millis() {
                grants.entry(secret).or_default().push(SecretGrant { entity, expires_at });
            }
        }
        Ok(grants)
    }
}
