//! What a wake needs when its handler is in another process: a stable id for each request, a token to read with,
//! and a way to tell which effect is refused.

use std::collections::BTreeMap;
use std::sync::Arc;

use antiphon_store::{Commit, EntityId, Lease, Query};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::ctx::Scope;
use super::effects::{Effect, Plan};
use super::run::{Holder, Run};
use super::steps::Recorded;
use super::{Ctx, Wake};
use crate::collections::{STATE, decode};
use crate::records::digest;
use crate::{Error, ErrorKind, Outcome, Runtime};

const TOKEN_PURPOSE: &str = "wake token";

const STATE_KEYS: usize = 1000;

/// A handler that keeps asking to be called again is stopped after this many requests in one step or wake.
const MAX_EXCHANGES: u32 = 100;
const MAX_SCOPES: usize = 14;

/// One request of a wake to another process.
pub struct Exchange {
    /// Nothing else has it, and it is the same when the wake runs again.
    pub id: String,
    key: String,
}

/// What a wake's token holds. The lease is the only record of it, so any process can check it and none must clean up.
#[derive(Serialize, Deserialize)]
struct Claim(EntityId, u64, String);

/// Checks a scope's effects as they are noted, as landing them would.
pub struct Rehearsal {
    ctx: Ctx,
    plan: Plan,
    checked: usize,
}

impl Ctx {
    /// Names the wake's next request, and gives the response that an earlier run [kept](Self::keep_response).
    pub fn exchange<T: DeserializeOwned>(&self) -> Outcome<(Exchange, Option<T>)> {
        const NAME: &str = "\u{1}exchange";
        let (_, key) = self.name_step(NAME);
        if self.scope.pending.lock().step_names[NAME] > MAX_EXCHANGES {
            return Err(format!("The handler asked to be called more than {MAX_EXCHANGES} times in one wake.").into());
        }
        if self.scopes().count() > MAX_SCOPES {
            return Err("The handler's steps and tools are nested too deeply.".into());
        }
        let id = digest(&format!("{} {} {key}", self.runtime().installation(), self.entity_id()));
        let kept = match self.run.steps.lock().remove(&key) {
            Some(Recorded::Done(response, _)) => Some(serde_json::from_value(response)?),
            _ => None,
        };
        Ok((Exchange { id: format!("msg_{id:.32}"), key }, kept))
    }

    /// Stores a response until the wake ends. One that lands in parts must be the same when the wake runs again.
    pub async fn keep_response(&self, exchange: &Exchange, response: &impl Serialize) -> Outcome {
        let recorded = Recorded::Done(serde_json::to_value(response)?, Vec::new());
        Ok(self.run.record_step(&exchange.key, None, &recorded, &[]).await?)
    }

    /// The entity's newest own values as the handler last set them, and whether there are more.
    /// They stay text, which can be a hundredth of their size once parsed.
    pub async fn states(&self) -> Outcome<(BTreeMap<String, Box<RawValue>>, bool)> {
        let query = Query::Page { collection: STATE, before: None, limit: STATE_KEYS };
        let page = self.runtime().store().read(self.entity_id(), vec![query]).await?.found.pop().unwrap_or_default();
        let stored = page.rows.iter().map(|row| Ok((row.key.clone(), decode(row)?)));
        let mut values = stored.collect::<Result<BTreeMap<_, _>, Error>>()?;
        for scope in self.scopes().collect::<Vec<_>>().into_iter().rev() {
            for effect in &scope.pending.lock().effects {
                match effect {
                    Effect::SetState(key, Some(value)) => values.insert(key.clone(), to_raw_value(value)?),
                    Effect::SetState(key, None) => values.remove(key),
                    _ => None,
                };
            }
        }
        Ok((values, page.more))
    }

    /// A token with which [`Runtime::read_for_wake`] reads as this wake, in any process, until the wake ends.
    pub async fn wake_token(&self) -> Result<String, Error> {
        let claim = Claim(self.entity_id(), self.run.holder.lease.epoch, self.principal().id.clone());
        self.runtime().seal_token(TOKEN_PURPOSE, claim).await
    }

    /// Begins to check the effects that are noted here.
    pub fn rehearsal(&self) -> Rehearsal {
        Rehearsal { ctx: self.clone(), plan: Plan::default(), checked: 0 }
    }

    /// A view of this wake whose effects never land, for trying them out.
    pub fn scratch(&self) -> Self {
        let path = format!("{}/\u{1}scratch", self.scope.path);
        Self {
            run: self.run.clone(),
            scope: Arc::new(Scope { parent: Some(self.scope.clone()), path, ..Scope::default() }),
        }
    }
}

impl Rehearsal {
    /// Refuses what was noted since the last call, if it could not land.
    pub async fn check(&mut self) -> Result<(), Error> {
        let pending = &self.ctx.scope.pending;
        let new = pending.lock().effects.split_off(self.checked);
        let planned = self.ctx.run.plan_effects(&new, &mut self.plan).await;
        let mut pending = pending.lock();
        pending.effects.extend(new);
        self.checked = pending.effects.len();
        // The commit itself waits for a store that is away.
        planned.or_else(|error| if error.kind() == ErrorKind::Unavailable { Ok(()) } else { Err(error) })
    }
}

impl Runtime {
    /// The wake that a token is for, to read with. Nothing that is noted on it lands.
    pub(crate) async fn rejoin(&self, token: &str) -> Result<Ctx, Error> {
        let over = || {
            let message = "Send the `callback.token` of a wake that is still running, as a bearer token.";
            Error::new(ErrorKind::Unauthenticated, "unauthenticated", message)
        };
        let Claim(entity, epoch, principal) = self.open_token(TOKEN_PURPOSE, token).ok_or_else(over)?;
        match self.commit(Commit { lease: Some(epoch), ..self.commit_to(entity) }).await {
            Err(error) if error.ends_lease() => return Err(over()),
            fenced => fenced?,
        }
        let entity = Arc::new(self.store().read(entity, Vec::new()).await?.entity);
        self.catch_up(&entity.kind).await?;
        let lease = Lease { entity, epoch, turn: 0, work: None, crashes: 0, interrupted: false };
        let (holder, principal) =
            (Holder { runtime: self.clone(), lease, route: None }, self.principal(&principal).await?);
        let run = Run::new(holder, Wake::Spawn { args: Value::Null }, principal.ok_or_else(over)?);
        Ok(Ctx { run: Arc::new(run), scope: Arc::default() })
    }
}
