//! The trail of what was done with each holder's secrets.

use std::sync::atomic::{AtomicU32, Ordering};

use antiphon_protocol::Millis;
use antiphon_protocol::people::Person;
use antiphon_protocol::secrets::{AuditAction, AuditEntry, Holder};
use antiphon_store::{PutRecord, Write};

use super::vault::holder_tag;
use crate::records::{Space, random_hex};
use crate::{Error, Runtime};

const KEPT_FOR: Millis = 366 * 24 * 60 * 60 * 1000;

pub(super) const AUDIT: Space<AuditEntry> = Space::new("secret_audit");

/// Orders the entries of one millisecond.
static SEQUENCE: AtomicU32 = AtomicU32::new(0);

impl Runtime {
    pub(super) fn plan_audit(
        &self,
        action: AuditAction,
        (holder, name): (&Holder, &str),
        by: Option<Person>,
        entity: Option<String>,
    ) -> Result<Write, Error> {
        let at = self.millis();
        let key = format!("{at:011x}{:08x}{}", SEQUENCE.fetch_add(1, Ordering::Relaxed), random_hex::<4>());
        let entry = AuditEntry { at, action, holder: holder.clone(), name: name.to_owned(), by, entity };
        let (tag, expires) = (Some(holder_tag(holder)), Some(at + KEPT_FOR));
        Ok(Write::PutRecord(PutRecord { tag, expires, ..AUDIT.put(key, &entry)? }))
    }
}
