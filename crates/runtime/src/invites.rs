//! Links that each let one new person in.

use std::sync::Arc;

use antiphon_protocol::Millis;
use antiphon_protocol::people::{Invite, InviteList, InviteRequest, Principal, Role};
use antiphon_store::{PutRecord, RecordFilter, Write};

use crate::credentials::{DAY, SESSION_LIFE, new_token, unknown_token};
use crate::error::retry_races;
use crate::people::{checked_name, checked_role, person_put, require_owner};
use crate::records::{Space, Stored, digest, random_hex};
use crate::{Access, Error, Issued, Runtime};

const LIFE: Millis = 7 * DAY;

/// Keyed by the token's hash, which is also the invite's id.
pub(crate) const INVITES: Space<Invite> = Space::new("invites");

impl Runtime {
    /// Makes an invite, which works once, within a week.
    pub async fn invite(&self, by: &Access, request: &InviteRequest) -> Result<Issued, Error> {
        require_owner(by.principal(), "invite people")?;
        by.require_in_person("invite people")?;
        let role = checked_role(request.role.unwrap_or(Role::Member))?;
        let note = request.note.as_deref().filter(|note| !note.trim().is_empty()).map(checked_name).transpose();
        let note = note.map_err(|_| Error::invalid_at("/note", "A note has at most 100 characters."))?;
        let (token, expires_at) = (new_token(), self.millis() + LIFE);
        let invite = Invite { id: digest(&token), role, note, expires_at };
        let record = PutRecord { expires: Some(expires_at), ..INVITES.put(&invite.id, &invite)? };
        self.commit_records(Vec::new(), vec![Write::PutRecord(record)]).await?;
        Ok(Issued { id: invite.id, token, expires_at })
    }

    /// The invites that can still be accepted.
    pub async fn invites(&self, who: &Principal) -> Result<InviteList, Error> {
        require_owner(who, "see the invites")?;
        let all = INVITES.list(self.store(), RecordFilter::default()).await?.into_iter().map(|stored| stored.value);
        let mut invites: Vec<Invite> = all.filter(|invite| self.is_current(Some(invite.expires_at))).collect();
        invites.sort_by_key(|invite| std::cmp::Reverse(invite.expires_at));
        Ok(InviteList { invites })
    }

    /// Takes an invite back, unless it has been accepted.
    pub async fn revoke_invite(&self, who: &Principal, id: &str) -> Result<(), Error> {
        require_owner(who, "revoke invites")?;
        retry_races!({
            let stored = self.open_invite(id).await?.ok_or_else(|| Error::not_found("such open invite"))?;
            self.commit_records(vec![INVITES.check(id, Some(stored.version))], vec![INVITES.delete(id)]).await
        })
    }

    /// The role that this token would give, if it is that of an open invite. Asking spends nothing.
    pub async fn invited_role(&self, token: &str) -> Result<Option<Role>, Error> {
        Ok(self.open_invite(&digest(token)).await?.map(|stored| stored.value.role))
    }

    /// Spends an invite on a new person, and signs them in as [`sign_in`](Self::sign_in) does.
    pub async fn accept_invite(&self, token: &str, name: &str) -> Result<(Arc<Principal>, String, Millis), Error> {
        retry_races!({
            let Stored { key, version, value } = self.open_invite(&digest(token)).await?.ok_or_else(unknown_token)?;
            let person = Principal::new(format!("person-{}", random_hex::<12>()), checked_name(name)?, value.role);
            let session = new_token();
            let writes = vec![INVITES.delete(&key), person_put(&person)?, self.new_session(&person.id).put(&session)?];
            let spent = self.commit_records(vec![INVITES.check(key, Some(version))], writes).await;
            spent.map(|()| (Arc::new(person), session, SESSION_LIFE))
        })
    }

    async fn open_invite(&self, id: &str) -> Result<Option<Stored<Invite>>, Error> {
        Ok(INVITES.get(self.store(), id).await?.filter(|stored| self.is_current(Some(stored.value.expires_at))))
    }
}
