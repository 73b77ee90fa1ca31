//! Principals and their own details.

use std::sync::Arc;

use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::people::{PeopleList, Principal, Role};
use antiphon_protocol::time;
use antiphon_store::{Check, PutRecord, Write};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use crate::api_tokens::API_TOKENS;
use crate::credentials::CREDENTIALS;
use crate::customers::CUSTOMER_PREFIX;
use crate::error::retry_races;
use crate::invites::INVITES;
use crate::records::{Space, Stored};
use crate::{Error, Runtime};

/// The id of the installation's owner.
pub const OWNER: &str = "owner";

const MAX_NAME_CHARS: usize = 100;

pub(crate) const PEOPLE: Space<Principal> = Space::new("people");

/// Tags everyone but guests, of whom there may be too many to list.
const LISTED: &str = "listed";

/// The spaces whose changes go to [`Runtime::hear_of_access`].
pub(crate) const ACCESS_SPACES: [&str; 4] = [PEOPLE.name, CREDENTIALS.name, INVITES.name, API_TOKENS.name];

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
        self.commit_records(vec![PEOPLE.check(&principal.id, None)], vec![person_put(principal)?]).await
    }

    /// The owner, the admins and the members.
    pub async fn people(&self, who: &Principal) -> Result<PeopleList, Error> {
        require_owner(who, "see who has access")?;
        let mut people: Vec<_> = PEOPLE.tagged(self.store(), LISTED).await?.into_iter().map(|it| it.value).collect();
        people.sort_by_cached_key(|person| (std::cmp::Reverse(person.role), person.name.to_lowercase()));
        Ok(PeopleList { people })
    }

    /// Makes someone an admin or a member. Their sessions and API tokens follow at once.
    pub async fn set_role(&self, who: &Principal, id: &str, role: Role) -> Result<Principal, Error> {
        require_owner(who, "change roles")?;
        if id == OWNER {
            return Err(Error::forbidden("The owner's role cannot be changed."));
        }
        retry_races!({
            let stored = self.member(id).await?;
            let person = Principal { role: checked_role(role)?, ..stored.value };
            let writes = vec![person_put(&person)?];
            self.commit_records(vec![PEOPLE.check(id, Some(stored.version))], writes).await.map(|()| person)
        })
    }

    /// Anyone but a guest.
    pub(crate) async fn member(&self, id: &str) -> Result<Stored<Principal>, Error> {
        let stored = PEOPLE.get(self.store(), id).await?;
        stored.filter(|stored| stored.value.role > Role::Guest).ok_or_else(|| Error::not_found("such person"))
    }

    /// Drops what is remembered of a changed record, and tells the connections that depend on it.
    pub(crate) fn hear_of_access(&self, space: &str, key: &String) {
        let inner = &self.0;
        if space == PEOPLE.name {
            inner.people.forget(key);
            inner.access_watchers.tell(key);
            inner.hub.changed(Some(key), "me");
            if !key.starts_with(CUSTOMER_PREFIX) {
                inner.hub.changed(Some(OWNER), "people");
            }
        } else if space == CREDENTIALS.name {
            inner.credentials.forget(key);
            inner.access_watchers.tell(key);
        } else if space == INVITES.name {
            inner.hub.changed(Some(OWNER), "invites");
        } else if let Some((person, _)) = key.rsplit_once(':') {
            inner.hub.changed(Some(person), "tokens");
        }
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
        self.now().to_zoned_datetime(own.unwrap_or_else(server_zone))
    }

    /// Changes the caller's name or time zone. Their recurring schedules move with the zone.
    pub async fn update_profile(&self, who: &Principal, patch: &ProfilePatch) -> Result<Principal, Error> {
        if who.customer.is_some() && patch.name.is_some() {
            return Err(Error::forbidden("A customer's name is set by the site."));
        }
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
            principal.time_zone = checked_zone(name)?;
        }
        let write = person_put(&principal)?;
        Ok((principal, PEOPLE.check(id, Some(stored.version)), write))
    }
}

pub(crate) fn person_put(person: &Principal) -> Result<Write, Error> {
    let tag = (person.role > Role::Guest).then(|| LISTED.to_owned());
    Ok(Write::PutRecord(PutRecord { tag, ..PEOPLE.put(&person.id, person)? }))
}

pub(crate) fn require_owner(who: &Principal, act: &str) -> Result<(), Error> {
    (who.role == Role::Owner).then_some(()).ok_or_else(|| Error::forbidden(format!("Only the owner can {act}.")))
}

/// The roles that the owner can give.
pub(crate) fn checked_role(role: Role) -> Result<Role, Error> {
    let givable = matches!(role, Role::Member | Role::Admin);
    givable.then_some(role).ok_or_else(|| Error::invalid_at("/role", "The role must be member or admin."))
}

pub(crate) fn checked_zone(name: &str) -> Result<Option<String>, Error> {
    let zone = time::zone(name).map_err(|problem| Error::invalid_at("/timeZone", problem.message))?;
    Ok(zone.iana_name().map(str::to_owned))
}

pub(crate) fn checked_name(name: &str) -> Result<String, Error> {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
        return Err(Error::invalid_at("/name", format!("A name has 1 to {MAX_NAME_CHARS} characters.")));
    }
    Ok(name)
}

/// Servers often call their zone `Etc/UTC`, which nobody else does.
fn server_zone() -> TimeZone {
    Some(TimeZone::system()).filter(|zone| zone.iana_name() != Some("Etc/UTC")).unwrap_or(TimeZone::UTC)
}
