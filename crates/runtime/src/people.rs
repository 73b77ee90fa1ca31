//! Principals and their own details.

use std::sync::Arc;

use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::time;
use antiphon_store::{Check, Write};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use crate::error::retry_races;
use crate::records::Space;
use crate::{Error, Runtime};

/// The id of the installation's owner.
pub const OWNER: &str = "owner";

const MAX_NAME_CHARS: usize = 100;

pub(crate) const PEOPLE: Space<Principal> = Space::new("people");

impl Runtime {
    /// The principal with this id.
    pub async fn principal(&self, id: &str) -> Result<Option<Arc<Principal>>, Error> {
        let read = async { Ok(PEOPLE.get(self.store(), id).await?.map(|stored| stored.value)) };
        self.0.people.get(&id.to_owned(), read).await
    }

    /// The installation's owner.
    pub async fn owner(&self) -> Result<Arc<Principal>, Error> {
        self.principal(OWNER).await?.ok_or_else(|| Error::not_found("owner"))
    }

    /// Stores a new principal. This is for the program that embeds the runtime, so it checks no role.
    pub async fn add_principal(&self, principal: &Principal) -> Result<(), Error> {
        let put = Write::PutRecord(PEOPLE.put(&principal.id, principal)?);
        self.commit_records(vec![PEOPLE.check(&principal.id, None)], vec![put]).await
    }

    pub(crate) async fn ensure_owner(&self) -> Result<(), Error> {
        if self.principal(OWNER).await?.is_some() {
            return Ok(());
        }
        let owner = Principal::new(OWNER, "Owner", Role::Owner);
        self.add_principal(&owner).await.or_else(|error| if error.raced() { Ok(()) } else { Err(error) })
    }

    /// The time now where this person is. Until they have a time zone, that is the server's.
    pub fn now_for(&self, person: &Principal) -> ZonedDateTime {
        let own = person.time_zone.as_deref().and_then(|name| time::zone(name).ok());
        self.now().to_zoned_datetime(own.unwrap_or_else(TimeZone::system))
    }

    /// Changes the caller's name or time zone. Their recurring schedules move with the zone.
    pub async fn update_profile(&self, who: &Principal, patch: &ProfilePatch) -> Result<Principal, Error> {
        let updated = retry_races!({
            let (updated, check, write) = self.plan_profile(&who.id, patch).await?;
            self.commit_records(vec![check], vec![write]).await.map(|()| updated)
        })?;
        if patch.time_zone.is_some() {
            self.rearm_schedules(&who.id).await?;
        }
        Ok(updated)
    }

    pub(crate) async fn plan_profile(
        &self,
        id: &str,
        patch: &ProfilePatch,
    ) -> Result<(Principal, Check, Write), Error> {
        let stored = PEOPLE.get(self.store(), id).await?.ok_or_else(|| Error::not_found("such person"))?;
        let mut principal = stored.value;
        if let Some(name) = &patch.name {
            principal.name = checked_name(name)?;
        }
        if let Some(name) = &patch.time_zone {
            let zone = time::zone(name).map_err(|problem| Error::invalid_at("/timeZone", problem.message))?;
            principal.time_zone = zone.iana_name().map(str::to_owned);
        }
        let write = Write::PutRecord(PEOPLE.put(id, &principal)?);
        Ok((principal, PEOPLE.check(id, Some(stored.version)), write))
    }
}

pub(crate) fn checked_name(name: &str) -> Result<String, Error> {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
        return Err(Error::invalid_at("/name", format!("A name has 1 to {MAX_NAME_CHARS} characters.")));
    }
    Ok(name)
}
