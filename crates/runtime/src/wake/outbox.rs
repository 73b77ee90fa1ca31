//! Whatever a wake does to other entities.
//!
//! A wake commits only to its own entity, so these are rows there first. The lease holder delivers them in order and
//! then removes them. A crash in between delivers them again, and each kind recognises its own repeat.

use std::collections::BTreeSet;

use antiphon_protocol::api::SendRequest;
use antiphon_protocol::chat::Chat;
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::InboxRow;
use antiphon_store::{Check, Commit, Entity, EntityId, Put, Query, Queue, Row, Write};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::effects::Plan;
use super::run::{Holder, Run, persist};
use super::{Ended, Observation, QueuedWake, Wake};
use crate::collections::{self, MANIFESTS, OBSERVED, OBSERVERS, ONLY, OUTBOX, decode, put};
use crate::entities::{may_reach, no_entity};
use crate::inbox::inbox_put;
use crate::nesting::check_nesting;
use crate::{Address, Error, system_messages};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outgoing {
    Send {
        to: Address,
        kind: String,
        payload: Value,
    },
    Spawn {
        child: Address,
        args: Value,
    },
    Observe {
        target: Address,
        on: bool,
    },
    /// Wakes an observer, or with `None` the parent.
    Notify {
        observer: Option<EntityId>,
        observation: Observation,
    },
    /// Posts a copy of a question.
    Show {
        to: Address,
        question: String,
    },
    /// Closes the copies of a question that the handler has cancelled.
    UpdateCopies {
        question: String,
    },
    /// Moves the principal's recurring timers to their new time zone.
    Rearm,
}

#[derive(Serialize, Deserialize)]
struct OutboxRow {
    principal: String,
    outgoing: Outgoing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chat: Option<Chat>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Observer {
    entity: EntityId,
    principal: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chat: Option<Chat>,
}

impl Outgoing {
    pub(super) fn put(&self, key: &str, principal: &str) -> Result<Put, Error> {
        self.put_for(key, principal, None)
    }

    /// `chat` hears of what comes of it: a refusal, or what is observed.
    pub(super) fn put_for(&self, key: &str, principal: &str, chat: Option<Chat>) -> Result<Put, Error> {
        if let Self::Send { payload: value, .. } | Self::Spawn { args: value, .. } = self {
            check_nesting(value)?;
        }
        put(OUTBOX, key, &OutboxRow { principal: principal.to_owned(), outgoing: self.clone(), chat })
    }
}

impl Plan {
    pub(super) fn has_outbox(&self) -> bool {
        self.writes.iter().any(|write| matches!(write, Write::Put(put) if put.collection == OUTBOX))
    }

    fn changed_collections(&self) -> Vec<String> {
        let name = |write: &Write| match write {
            Write::Put(Put { collection, .. }) | Write::Delete(collection, _) => collections::public_name(*collection),
            _ => None,
        };
        self.writes.iter().filter_map(name).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }
}

impl Run {
    /// Tells the parent and the observers what the plan changes, and how the wake ended if it has.
    pub(super) async fn plan_observations(&self, ended: Option<&Ended>, plan: &mut Plan) -> Result<(), Error> {
        // Few entities are observed, so the first try assumes that this one is not, and the commit checks that.
        let stored = match self.observers_doubted.swap(true, std::sync::atomic::Ordering::SeqCst) {
            true => self.runtime().row(self.entity().id, OBSERVERS, ONLY).await?,
            false => None,
        };
        plan.checks.push(Check::Row(OBSERVERS, ONLY.into(), stored.as_ref().map(|row| row.version)));
        let observers: Vec<Observer> = stored.as_ref().map(decode).transpose()?.unwrap_or_default();
        // A room is no principal, so its conversation is woken as whoever this wake acts as.
        let owner =
            if self.entity().owner == crate::surfaces::ROOMS { &self.principal.id } else { &self.entity().owner };
        let parent = self.entity().parent.as_ref().map(|_| (None, owner.clone(), None));
        let told: Vec<_> = parent
            .into_iter()
            .chain(observers.into_iter().map(|it| (Some(it.entity), it.principal, it.chat)))
            .collect();
        if told.is_empty() {
            return Ok(());
        }
        let changed = plan.changed_collections();
        // Otherwise two entities that observe each other would never come to rest.
        let reports_end = ended.is_some() && !matches!(self.wake, Wake::Observation(_));
        if changed.is_empty() && !reports_end {
            return Ok(());
        }
        let observation = Observation { entity: Address::of(self.entity()), ended: ended.cloned(), changed };
        for (observer, principal, chat) in told {
            let notice = Outgoing::Notify { observer, observation: observation.clone() };
            plan.put(notice.put_for(&self.message_key(), &principal, chat)?);
        }
        Ok(())
    }
}

impl Holder {
    /// Delivers every outbox row, then removes them in a commit that does `queue`.
    pub(super) async fn drain_outbox(&self, queue: Queue) -> Result<(), Error> {
        let mut writes = Vec::new();
        for stored in persist(|| self.runtime.find(self.lease.entity.id, Query::All(OUTBOX))).await? {
            match decode::<OutboxRow>(&stored) {
                Ok(row) => {
                    if let Err(refusal) = persist(|| self.deliver(&stored, &row)).await {
                        writes.extend(self.report(&stored.key, &row, &refusal)?);
                    }
                }
                Err(error) => tracing::error!(entity = self.lease.entity.address(), %error, "a send was dropped"),
            }
            writes.push(Write::Delete(OUTBOX, stored.key));
        }
        persist(|| self.commit(Plan::of(writes.clone()), queue)).await
    }

    async fn deliver(&self, stored: &Row, row: &OutboxRow) -> Result<(), Error> {
        let (runtime, source) = (&self.runtime, &*self.lease.entity);
        let who =
            runtime.principal(&row.principal).await?.ok_or_else(|| Error::forbidden("The sender was removed."))?;
        match row.outgoing.clone() {
            Outgoing::Send { to, kind, payload } => {
                let request =
                    SendRequest { kind, payload, key: Some(format!("sent-{}", stored.key)), ..Default::default() };
                runtime.enqueue(&who, &self.target(&who, &to).await?, request, Some(source.address())).await.map(drop)
            }
            Outgoing::Spawn { child, .. } if runtime.locate(&child).await?.is_some() => Ok(()),
            Outgoing::Spawn { child, args } => runtime.create(&who, &child, Some(source), args).await,
            Outgoing::Observe { target, on } => self.observe(&who, &self.target(&who, &target).await?, on, row).await,
            Outgoing::Notify { observer, observation } => {
                self.notify(row, &who, observer, observation, stored.order).await
            }
            Outgoing::Show { to, question } => {
                runtime.show_copy(source, &question, &self.target(&who, &to).await?).await
            }
            Outgoing::UpdateCopies { question } => runtime.update_copies(source.id, &question).await,
            Outgoing::Rearm => runtime.rearm_schedules(&who.id).await,
        }
    }

    /// An entity of this one's owner, or one that the principal can reach.
    async fn target(&self, who: &Principal, address: &Address) -> Result<Entity, Error> {
        let found = self.runtime.locate(address).await?.map(|known| known.entity.clone());
        found.filter(|it| it.owner == self.lease.entity.owner || may_reach(who, it)).ok_or_else(|| no_entity(address))
    }

    async fn observe(&self, who: &Principal, target: &Entity, on: bool, row: &OutboxRow) -> Result<(), Error> {
        let source = &self.lease.entity;
        if target.id == source.id {
            return Err(Error::invalid_at("", "An entity cannot observe itself."));
        }
        // A parent is told already.
        if target.parent == Some(source.address()) {
            return Ok(());
        }
        let stored = self.runtime.row(target.id, OBSERVERS, ONLY).await?;
        let mut observers: Vec<Observer> = stored.as_ref().map(decode).transpose()?.unwrap_or_default();
        observers.retain(|observer| observer.entity != source.id);
        observers.extend(on.then(|| Observer { entity: source.id, principal: who.id.clone(), chat: row.chat.clone() }));
        let checks = vec![Check::Row(OBSERVERS, ONLY.into(), stored.map(|row| row.version))];
        let writes = vec![Write::Put(put(OBSERVERS, ONLY, &observers)?)];
        self.runtime.commit(Commit { checks, writes, ..self.runtime.commit_to(target.id) }).await
    }

    async fn notify(
        &self,
        row: &OutboxRow,
        who: &Principal,
        observer: Option<EntityId>,
        observation: Observation,
        order: u64,
    ) -> Result<(), Error> {
        let source = &self.lease.entity;
        let observer = match (observer, &source.parent) {
            (Some(observer), _) => observer,
            (None, Some(parent)) => self.target(who, &parent.parse()?).await?.id,
            (None, None) => return Ok(()),
        };
        // A wake's row is gone once it has run, so repeats are told by the last row that arrived from this entity.
        let source_key = source.id.to_string();
        let last = self.runtime.row(observer, OBSERVED, &source_key).await?;
        if last.as_ref().map(decode::<u64>).transpose()? >= Some(order) {
            return Ok(());
        }
        let wake =
            QueuedWake { principal: who.id.clone(), wake: Wake::Observation(observation), chat: row.chat.clone() };
        let writes = [put(OBSERVED, &source_key, &order)?, wake.put(format!("observed:{source_key}:{order}"))?];
        let checks = vec![Check::Row(OBSERVED, source_key, last.map(|row| row.version))];
        let writes = writes.map(Write::Put).into();
        self.runtime.commit(Commit { checks, writes, queue: Queue::Claim, ..self.runtime.commit_to(observer) }).await
    }

    /// The writes that tell the handler of a refusal. It is not told that an observer has gone.
    fn report(&self, key: &str, row: &OutboxRow, refusal: &Error) -> Result<Vec<Write>, Error> {
        let (to, unborn) = match &row.outgoing {
            Outgoing::Send { to, .. } | Outgoing::Show { to, .. } | Outgoing::Observe { target: to, .. } => (to, None),
            Outgoing::Spawn { child, .. } => (child, Some(Write::Delete(MANIFESTS, child.id.clone()))),
            Outgoing::Notify { .. } | Outgoing::UpdateCopies { .. } | Outgoing::Rearm => return Ok(Vec::new()),
        };
        let payload = json!({ "to": to, "code": refusal.code(), "message": refusal.to_string() });
        let message = InboxRow {
            chat: row.chat.clone(),
            ..self.runtime.inbox_row(system_messages::REFUSED, payload, &row.principal)
        };
        Ok(unborn.into_iter().chain([Write::Put(inbox_put(&format!("refused-{key}"), &message)?)]).collect())
    }
}
