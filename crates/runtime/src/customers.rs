//! The customers of a site that embeds the chat, and how far their tokens reach.

use std::sync::Arc;

use antiphon_protocol::people::{Customer, EmbedToken, EmbedTokenRequest, Principal, Role};
use antiphon_protocol::{Millis, Problem};
use antiphon_store::Write;

use crate::credentials::{Credential, Kind, new_token};
use crate::entities::CHILD_PREFIX;
use crate::error::retry_races;
use crate::people::{PEOPLE, checked_name, checked_zone, person_put};
use crate::records::{Space, digest, random_hex};
use crate::{Access, Address, Error, Runtime};

const DEFAULT_SECONDS: u32 = 15 * 60;
const MAX_SECONDS: u32 = 60 * 60;
const MAX_EXTERNAL_ID_BYTES: usize = 256;
const MAX_CLAIMS_BYTES: usize = 16 << 10;

/// Starts every customer's principal id.
pub(crate) const CUSTOMER_PREFIX: &str = "customer-";

/// The principal's id for the hash of each external id.
pub(crate) const CUSTOMERS: Space<String> = Space::new("customers");

impl Runtime {
    /// Finds or creates a customer, and gives a token of theirs. It stops working when the caller's own does.
    pub async fn embed_token(&self, by: &Access, request: &EmbedTokenRequest) -> Result<EmbedToken, Error> {
        require_admin(by.principal())?;
        self.catch_up_with_all().await?;
        self.check_embed_request(request)?;
        retry_races!(self.try_embed_token(by, request).await)
    }

    async fn try_embed_token(&self, by: &Access, request: &EmbedTokenRequest) -> Result<EmbedToken, Error> {
        let key = digest(&request.external_id);
        let index = CUSTOMERS.get(self.store(), &key).await?;
        let known = match &index {
            Some(index) => PEOPLE.get(self.store(), &index.value).await?,
            None => None,
        };
        let (version, known) = known.map(|stored| (stored.version, stored.value)).unzip();
        let id = known.as_ref().map_or_else(|| format!("{CUSTOMER_PREFIX}{}", random_hex::<12>()), |it| it.id.clone());
        let time_zone = match &request.time_zone {
            Some(name) => checked_zone(name)?,
            None => known.as_ref().and_then(|known| known.time_zone.clone()),
        };
        let claims = request.claims.clone().unwrap_or_default();
        let customer = Some(Customer { external_id: request.external_id.clone(), claims, agents: None });
        let person =
            Principal { time_zone, customer, ..Principal::new(&id, checked_name(&request.name)?, Role::Guest) };

        let expires_in = request.expires_in.unwrap_or(DEFAULT_SECONDS);
        let (token, expires_at) = (new_token(), self.millis() + Millis::from(expires_in) * 1000);
        let credential = Credential::new(&id, Kind::Embed(request.agents.clone()), Some(expires_at));
        let mut writes = vec![Credential { parent: self.parent(by, &token), ..credential }.put(&token)?];
        if known.is_none() {
            writes.push(Write::PutRecord(CUSTOMERS.put(&key, &id)?));
        }
        if known.as_ref() != Some(&person) {
            writes.push(person_put(&person)?);
        }
        let checks = vec![CUSTOMERS.check(key, index.map(|index| index.version)), PEOPLE.check(id, version)];
        self.commit_records(checks, writes).await?;
        if known.is_some_and(|known| known.time_zone != person.time_zone) {
            self.rearm_schedules(&person.id).await?;
        }
        Ok(EmbedToken { token, expires_in, expires_at, person: (&person).into() })
    }

    fn check_embed_request(&self, request: &EmbedTokenRequest) -> Result<(), Error> {
        let mut problems = Vec::new();
        if request.external_id.trim().is_empty() || request.external_id.len() > MAX_EXTERNAL_ID_BYTES {
            problems.push(Problem::new("/externalId", format!("An id has 1 to {MAX_EXTERNAL_ID_BYTES} bytes.")));
        }
        let offered = self.entity_types(&Principal::new("", "", Role::Guest)).entity_types;
        let offered: Vec<String> = offered.into_iter().map(|agent| agent.name).collect();
        let choices = format!("Customers can talk to: {}.", offered.join(", "));
        if request.agents.is_empty() {
            problems.push(Problem::new("/agents", format!("Name at least one agent. {choices}")));
        }
        let unusable =
            |(index, name): &(usize, &String)| !offered.contains(name) || request.agents[..*index].contains(name);
        if let Some((index, name)) = request.agents.iter().enumerate().find(unusable) {
            let fault = if offered.contains(name) { "is named twice" } else { "is not an agent for customers" };
            problems.push(Problem::new(format!("/agents/{index}"), format!("{name:.80?} {fault}. {choices}")));
        }
        if serde_json::to_vec(&request.claims)?.len() > MAX_CLAIMS_BYTES {
            problems.push(Problem::new("/claims", format!("Claims take at most {MAX_CLAIMS_BYTES} bytes as JSON.")));
        } else if let Err(deep) = crate::nesting::check_nesting(&serde_json::json!(request.claims)) {
            problems.push(Problem::new("/claims", deep.to_string()));
        }
        if request.expires_in.is_some_and(|seconds| !(1..=MAX_SECONDS).contains(&seconds)) {
            problems.push(Problem::new("/expiresIn", format!("A token works for 1 to {MAX_SECONDS} seconds.")));
        }
        if problems.is_empty() { Ok(()) } else { Err(Error::invalid("invalid", problems)) }
    }

    /// The customer that the site knows by this id.
    pub async fn customer(&self, who: &Principal, external_id: &str) -> Result<Arc<Principal>, Error> {
        require_admin(who)?;
        let missing = || Error::not_found(format_args!("customer with the id {external_id:.80?}"));
        let index = CUSTOMERS.get(self.store(), &digest(external_id)).await?.ok_or_else(missing)?;
        self.principal(&index.value).await?.ok_or_else(missing)
    }

    /// Ends a customer's tokens and erases everything of theirs. The same id later makes a new customer.
    pub async fn delete_customer(&self, who: &Principal, external_id: &str) -> Result<(), Error> {
        self.remove(&self.customer(who, external_id).await?.id).await
    }

    /// Whether the caller's token includes the agent of this conversation, or of the one that this child works for.
    pub(crate) async fn token_covers(&self, who: &Principal, address: &Address) -> Result<bool, Error> {
        let Some(agents) = token_agents(who) else { return Ok(true) };
        let mut address = address.clone();
        while address.id.starts_with(CHILD_PREFIX) {
            let parent = self.locate(&address).await?.and_then(|known| known.entity.parent.clone());
            let Some(parent) = parent else { return Ok(false) };
            address = parent.parse()?;
        }
        Ok(agents.contains(&address.kind))
    }
}

/// The agents that the caller's token is limited to, if it is.
pub(crate) fn token_agents(who: &Principal) -> Option<&[String]> {
    who.customer.as_ref()?.agents.as_deref()
}

fn require_admin(who: &Principal) -> Result<(), Error> {
    (who.role >= Role::Admin).then_some(()).ok_or_else(|| Error::forbidden("Only admins can manage customers."))
}
