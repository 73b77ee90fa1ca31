//! How far a handler in another process may use the rights of whoever talks to it.
//!
//! An admin can read nobody else's conversations or memories. Their handler acts as whoever answers its questions, the
//! owner included, so with those people it is kept to its own entity type.

use antiphon_protocol::people::Role;

use crate::{Channel, Ctx, Error};

impl Ctx {
    fn is_trusted_by_all(&self) -> bool {
        self.runtime().agent(&self.address().kind).is_ok_and(|agent| agent.admin().is_none())
    }

    /// Whether the handler may use the principal's rights outside its own entity type.
    pub(super) fn is_trusted(&self) -> bool {
        let is_theirs = |admin: &str| admin == self.principal().id && self.channel() == Channel::Private;
        self.runtime().agent(&self.address().kind).is_ok_and(|agent| agent.admin().is_none_or(is_theirs))
    }

    /// Refuses to do `what` for a handler that an admin registered, unless this conversation is that admin's own.
    pub fn check_trust(&self, what: &str) -> Result<(), Error> {
        if self.is_trusted() { Ok(()) } else { Err(self.distrusted(what)) }
    }

    /// Refuses a timer that would act as this person. An admin's handler has only those who are in the conversation.
    pub async fn check_acting_as(&self, person: &str) -> Result<(), Error> {
        if !self.is_trusted_by_all() && person != self.principal().id && person != self.entity_owner() {
            return Err(self.distrusted("act as someone who is not in the conversation"));
        }
        let found = self.runtime().principal(person).await?;
        found.map(drop).ok_or_else(|| Error::not_found(format_args!("person {person:.80?}")))
    }

    /// Refuses a wake in which the principal's memories may be neither read nor changed.
    pub fn check_memory_access(&self) -> Result<(), Error> {
        if self.channel() != Channel::Private || self.principal().role == Role::Guest {
            return Err(Error::forbidden("Memories are kept only in a member's own conversations."));
        }
        self.check_trust("use other people's memories")
    }

    fn distrusted(&self, what: &str) -> Error {
        let name = self.address().kind;
        Error::forbidden(format!("An admin registered {name}, so it cannot {what}. The owner can register it instead."))
    }
}
