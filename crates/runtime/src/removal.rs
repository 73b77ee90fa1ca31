//! Removing a person, and erasing what was theirs.
//!
//! One commit ends their access and leaves a note that they are being erased. Each sweep erases again for every note,
//! which finishes what a crash cut off and catches whatever a request already under way stored late.

use antiphon_protocol::Millis;
use antiphon_protocol::people::Principal;
use antiphon_store::{Commit, RecordFilter, Write};

use crate::api_tokens::API_TOKENS;
use crate::credentials::CREDENTIALS;
use crate::customers::CUSTOMERS;
use crate::error::retry_races;
use crate::live::topic_tag;
use crate::people::{PEOPLE, require_owner};
use crate::records::{Space, digest};
use crate::surfaces::{BINDINGS, IDENTITIES, LATEST};
use crate::tools::GRANTS;
use crate::{Error, ErrorKind, OWNER, Runtime};

/// By then, no request of theirs is still running.
const SETTLED_AFTER: Millis = 30 * 60 * 1000;

/// When each person who is still being erased was removed.
const REMOVALS: Space<Millis> = Space::new("removals");

/// The spaces whose records are tagged with the id of the person that they belong to.
const PERSONAL_SPACES: &[&str] = &[
    CREDENTIALS.name,
    API_TOKENS.name,
    GRANTS.name,
    crate::memories::MEMORIES.name,
    crate::spend::SPEND.name,
    BINDINGS.name,
    IDENTITIES.name,
    LATEST.name,
];

impl Runtime {
    /// Ends an admin's or a member's sessions and tokens at once, and erases everything of theirs.
    pub async fn remove_person(&self, who: &Principal, id: &str) -> Result<(), Error> {
        require_owner(who, "remove people")?;
        if id == OWNER {
            return Err(Error::forbidden("The owner cannot be removed."));
        }
        self.remove(id).await
    }

    pub(crate) async fn remove(&self, id: &str) -> Result<(), Error> {
        retry_races!({
            let stored = PEOPLE.get(self.store(), id).await?.ok_or_else(|| Error::not_found("such person"))?;
            let mut writes = vec![PEOPLE.delete(id), Write::PutRecord(REMOVALS.put(id, &self.millis())?)];
            writes.extend(stored.value.customer.map(|customer| CUSTOMERS.delete(digest(&customer.external_id))));
            writes.extend(self.bar_accounts_of(id).await?);
            self.commit_records(vec![PEOPLE.check(id, Some(stored.version))], writes).await
        })?;
        // A task of its own goes on when the caller hangs up.
        let (runtime, id) = (self.clone(), id.to_owned());
        let erasing = self.0.tasks.spawn(async move {
            runtime.erase_belongings(&id).await?;
            runtime.store().sweep(runtime.millis()).await.map_err(Error::from)
        });
        erasing.await.map_err(|cause| Error::new(ErrorKind::Internal, "internal", cause.to_string()))?
    }

    pub(crate) async fn finish_removals(&self) -> Result<(), Error> {
        for note in REMOVALS.list(self.store(), RecordFilter::default()).await? {
            self.erase_belongings(&note.key).await?;
            if note.value + SETTLED_AFTER <= self.millis() {
                self.commit_records(Vec::new(), vec![REMOVALS.delete(note.key)]).await?;
            }
        }
        Ok(())
    }

    async fn erase_belongings(&self, id: &str) -> Result<(), Error> {
        self.erase_all(id, None).await?;
        // What is left of their timers is in other people's conversations.
        for (entity, row) in self.store().tagged(&topic_tag(crate::schedules::TOPIC, Some(id)), usize::MAX).await? {
            let writes = vec![Write::Delete(row.collection, row.key)];
            let deleted = self.commit(Commit { writes, ..self.commit_to(entity.id) }).await;
            deleted.or_else(|error| if error.erased() { Ok(()) } else { Err(error) })?;
        }
        self.erase_secrets_of(id).await?;
        self.erase_uploads_of(id).await?;
        let mut writes = Vec::new();
        for space in PERSONAL_SPACES {
            let theirs = self.store().records(space, RecordFilter { tag: Some(id.into()), last: None }).await?;
            writes.extend(theirs.into_iter().map(|record| Write::DeleteRecord(space, record.key)));
        }
        self.commit_records(Vec::new(), writes).await
    }
}
