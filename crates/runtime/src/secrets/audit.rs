//! The trail of what was done with each holder's secrets.

use std::sync::atomic::{AtomicU32, Ordering};

use antiphon_protocol::Millis;
use antiphon_protocol::people::{Person, Principal};
use antiphon_protocol::secrets::{AuditAction, AuditEntry, AuditTrail, Holder};
use antiphon_store::{PutRecord, RecordFilter, Write};

use super::vault::{holder_tag, holders_of, record_key};
use crate::records::{Space, random_hex};
use crate::{Error, Runtime};

const KEPT_FOR: Millis = 366 * 24 * 60 * 60 * 1000;
const MOST_LISTED: usize = 1000;

pub(super) const AUDIT: Space<AuditEntry> = Space::new("secret_audit");

/// Orders the entries of one millisecond.
static SEQUENCE: AtomicU32 = AtomicU32::new(0);

impl Runtime {
    /// The newest entries about the secrets that the caller manages, at most `limit` and never over 1,000.
    pub async fn secret_audit(&self, who: &Principal, limit: usize) -> Result<AuditTrail, Error> {
        let (limit, mut found) = (limit.min(MOST_LISTED), Vec::new());
        for holder in holders_of(who) {
            let newest = RecordFilter { tag: Some(holder_tag(&holder)), last: Some(limit) };
            found.extend(AUDIT.list(self.store(), newest).await?);
        }
        found.sort_by(|a, b| b.key.rsplit('\n').next().cmp(&a.key.rsplit('\n').next()));
        Ok(AuditTrail { entries: found.into_iter().take(limit).map(|stored| stored.value).collect() })
    }

    pub(super) fn plan_audit(
        &self,
        action: AuditAction,
        (holder, name): (&Holder, &str),
        by: Option<Person>,
        entity: Option<String>,
    ) -> Result<Write, Error> {
        let at = self.millis();
        let moment = format!("{at:011x}{:08x}{}", SEQUENCE.fetch_add(1, Ordering::Relaxed), random_hex::<4>());
        let entry = AuditEntry { at, action, holder: holder.clone(), name: name.to_owned(), by, entity };
        let (tag, expires) = (Some(holder_tag(holder)), Some(at + KEPT_FOR));
        Ok(Write::PutRecord(PutRecord { tag, expires, ..AUDIT.put(record_key(holder, &moment), &entry)? }))
    }
}
