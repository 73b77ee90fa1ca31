//! Questions whose answers hold secrets: asking them, storing what is entered, and saying where they stand.

use antiphon_protocol::Problem;
use antiphon_protocol::answer::{Checked, field_path};
use antiphon_protocol::people::{Person, Principal, Role};
use antiphon_protocol::rows::{InteractionRow, InteractionStatus};
use antiphon_protocol::secrets::{AuditAction, Holder, SecretRef, SecretRequest};
use antiphon_protocol::widgets::Segment;
use antiphon_store::{Query, Write};
use serde::Serialize;
use serde_json::json;

use super::vault::{Kept, check_manager, holder};
use crate::collections::{INTERACTIONS, SECRET_REQUESTS, decode, put};
use crate::interactions::OpenQuestion;
use crate::records::random_hex;
use crate::{Address, Ctx, Error, OWNER, Outcome, Runtime};

/// [`Ctx::secret_requests`] looks at this many of the newest.
const REPORTED: usize = 50;

/// Where the newest request for a secret stands. It is safe to show a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RequestedSecret {
    /// The secret's name.
    pub name: String,
    /// What came of the request.
    pub state: RequestState,
}

/// What came of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestState {
    /// It is waiting for its person.
    Pending,
    /// The secret is stored.
    Fulfilled,
    /// It was stored, and has been erased since.
    Revoked,
    /// It was declined or withdrawn.
    Cancelled,
    /// Its deadline passed.
    Expired,
}

impl Ctx {
    /// The secrets that this entity has asked for lately, by name. They are sorted, so a prompt stays the same.
    pub async fn secret_requests(&self) -> Outcome<Vec<RequestedSecret>> {
        let (runtime, entity) = (self.runtime(), self.entity_id());
        let asked = runtime.find(entity, Query::Page { collection: SECRET_REQUESTS, before: None, limit: REPORTED });
        let keys: Vec<Query> = asked.await?.into_iter().map(|row| Query::Key(INTERACTIONS, row.key)).collect();
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let mut states = std::collections::BTreeMap::new();
        for stored in runtime.store().read(entity, keys).await?.found.into_iter().flat_map(|found| found.rows) {
            let row: InteractionRow = decode(&stored)?;
            let Segment::Secret(request) = &row.block else { continue };
            for wanted in request.wanted() {
                let state = match (&row.answer, row.status) {
                    (Some(answer), _) => {
                        let kept = runtime.kept(&holder(request.installation, &answer.by.id), &wanted.name).await?;
                        if kept.is_some() { RequestState::Fulfilled } else { RequestState::Revoked }
                    }
                    (None, InteractionStatus::Open) => RequestState::Pending,
                    (None, InteractionStatus::Expired) => RequestState::Expired,
                    (None, _) => RequestState::Cancelled,
                };
                states.insert(wanted.name.clone(), state);
            }
        }
        Ok(states.into_iter().map(|(name, state)| RequestedSecret { name, state }).collect())
    }
}

impl Runtime {
    /// What is written beside a new question, if it is a sensitive request.
    pub(crate) fn plan_request(&self, entity: &str, key: &str, row: &InteractionRow) -> Result<Vec<Write>, Error> {
        let Segment::Secret(request) = &row.block else { return Ok(Vec::new()) };
        let audience = &row.audience;
        let owner_alone =
            audience.people.iter().all(|id| id == OWNER) && audience.role.is_none_or(|it| it == Role::Owner);
        if request.installation && !owner_alone {
            return Err(Error::forbidden("Only the owner can be asked for a secret of the installation."));
        }
        let mut writes = self.audit_request(row, AuditAction::Requested, Some(row.asked_by.clone()), Some(entity))?;
        writes.push(Write::Put(put(SECRET_REQUESTS, key, &())?));
        Ok(writes)
    }

    /// An audit entry for each secret and each person named, if the question is a sensitive request.
    pub(crate) fn audit_request(
        &self,
        row: &InteractionRow,
        action: AuditAction,
        by: Option<Person>,
        entity: Option<&str>,
    ) -> Result<Vec<Write>, Error> {
        let Segment::Secret(request) = &row.block else { return Ok(Vec::new()) };
        let holders: Vec<Holder> = match request.installation {
            true => vec![Holder::Installation],
            false => row.audience.people.iter().cloned().map(Holder::Person).collect(),
        };
        let subjects = holders.iter().flat_map(|holder| request.wanted().map(move |it| (holder, it.name.as_str())));
        subjects.map(|subject| self.plan_audit(action, subject, by.clone(), entity.map(str::to_owned))).collect()
    }

    /// Swaps each secret of a checked answer for a reference, and gives the writes that store them.
    ///
    /// A form may be a model's, so its secrets get names that nobody could choose, and replace nothing.
    pub(crate) async fn plan_entered_secrets(
        &self,
        who: &Principal,
        question: &OpenQuestion,
        checked: &mut Checked,
    ) -> Result<Vec<Write>, Error> {
        if checked.secrets.is_empty() {
            return Ok(Vec::new());
        }
        let address = &self.asker(question).await?;
        let request = if let Segment::Secret(request) = &question.row.block { Some(request) } else { None };
        let installation = request.is_some_and(|request| request.installation);
        let (holder, mut writes, mut new) = (holder(installation, &who.id), Vec::new(), 0);
        for (field, value) in std::mem::take(&mut checked.secrets) {
            let wanted = request.and_then(|request: &SecretRequest| request.secrets.iter().find(|it| it.name == field));
            let name = wanted.map_or_else(|| unique_name(&field), |wanted| wanted.name.clone());
            let origin = wanted.and_then(|wanted| wanted.origin.as_deref());
            let kept = self.keep(&holder, &name, &value.into(), origin).map_err(|error| at_field(error, &field))?;
            new += usize::from(self.kept(&holder, &name).await?.is_none());
            writes.extend(self.plan_asked_secret(who, address, kept)?);
            checked.values.get_or_insert_default().insert(field, json!(SecretRef { name, installation }));
        }
        self.check_room(&holder, new).await?;
        Ok(writes)
    }

    /// The entity that asked. The question may have been reached through a copy in another.
    pub(super) async fn asker(&self, question: &OpenQuestion) -> Result<Address, Error> {
        Ok(Address::of(&self.store().read(question.entity, Vec::new()).await?.entity))
    }

    pub(super) fn plan_asked_secret(&self, who: &Principal, by: &Address, kept: Kept) -> Result<[Write; 2], Error> {
        check_manager(&kept.holder, who)?;
        let asked_in = Some(by.to_string());
        let audit =
            self.plan_audit(AuditAction::Stored, (&kept.holder, &kept.name), Some(who.into()), asked_in.clone())?;
        Ok([Kept { asked_in, ..kept }.put()?, audit])
    }
}

fn unique_name(field: &str) -> String {
    let stem: String = field.chars().filter(|c| c.is_alphanumeric() || matches!(c, '_' | '-')).take(40).collect();
    format!("form/{stem}-{}", random_hex::<6>())
}

fn at_field(error: Error, field: &str) -> Error {
    match error.details().first() {
        Some(problem) => Error::invalid("invalid_answer", vec![Problem::new(field_path(field), &problem.message)]),
        None => error,
    }
}
