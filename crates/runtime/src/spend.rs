//! The model tokens that each person has used today. It is a record, so every process sees the same count.

use antiphon_protocol::Millis;
use antiphon_protocol::people::Role;
use antiphon_store::{PutRecord, Write};
use serde::{Deserialize, Serialize};

use crate::error::retry_races;
use crate::records::Space;
use crate::{Ctx, Error, ErrorKind};

/// Days are UTC's, because people choose their own time zone.
const DAY: Millis = 24 * 60 * 60 * 1000;
const HOUR: u64 = 60 * 60 * 1000;

pub(crate) const SPEND: Space<Spend> = Space::new("model_spend");

#[derive(Serialize, Deserialize)]
pub(crate) struct Spend {
    ends_at: Millis,
    tokens: u64,
}

impl Ctx {
    /// Counts tokens that a model is about to read against the principal's day, unless that is used up.
    ///
    /// They are counted beforehand, so that a call which is stopped midway is not free.
    pub async fn reserve_model_tokens(&self, tokens: u64) -> Result<(), Error> {
        let limits = self.runtime().limits();
        let (limit, setting) = match self.principal().role {
            Role::Guest => (limits.guest_model_tokens_per_day, "guest_model_tokens_per_day"),
            _ => (limits.model_tokens_per_day, "model_tokens_per_day"),
        };
        self.change_spend(|spend| {
            if spend.tokens < limit {
                return Ok(spend.tokens.saturating_add(tokens));
            }
            let wait = match spend.ends_at.abs_diff(self.runtime().millis()).div_ceil(HOUR) {
                ..=1 => "within an hour".to_owned(),
                hours => format!("within {hours} hours"),
            };
            let message = format!("You have used today's share of the model (limits.{setting}). It renews {wait}.");
            Err(Error::new(ErrorKind::Full, "model_share_used", message))
        })
        .await
    }

    /// Replaces tokens that were [reserved](Self::reserve_model_tokens) with those that the call used.
    pub async fn settle_model_tokens(&self, reserved: u64, used: u64) -> Result<(), Error> {
        self.change_spend(|spend| Ok(spend.tokens.saturating_add(used).saturating_sub(reserved))).await
    }

    async fn change_spend(&self, change: impl Fn(&Spend) -> Result<u64, Error>) -> Result<(), Error> {
        let (runtime, person) = (self.runtime(), &self.principal().id);
        if self.principal().role == Role::Owner {
            return Ok(());
        }
        retry_races!({
            let (stored, ends_at) = (SPEND.get(runtime.store(), person).await?, (runtime.millis() / DAY + 1) * DAY);
            let check = SPEND.check(person, stored.as_ref().map(|it| it.version));
            let today = stored.map(|it| it.value).filter(|it| it.ends_at == ends_at);
            let spend = Spend { ends_at, tokens: change(&today.unwrap_or(Spend { ends_at, tokens: 0 }))? };
            let record = PutRecord { tag: Some(person.clone()), expires: Some(ends_at), ..SPEND.put(person, &spend)? };
            runtime.commit_records(vec![check], vec![Write::PutRecord(record)]).await
        })
    }
}
