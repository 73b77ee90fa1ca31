//! The inbox: sending, changing what waits, and interrupting what runs.

use antiphon_protocol::api::{Accepted, InboxPatch, SendRequest};
use antiphon_protocol::composer;
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::{InboxRow, InboxStatus, Mode};
use antiphon_store::{self as store, Check, Commit, Entity, EntityId, Put, Query, Queue, Slot, Write};
use serde_json::Value;

use crate::collections::{INBOX, decode, put};
use crate::error::retry_races;
use crate::nesting::check_nesting;
use crate::records::random_hex;
use crate::uploads::Attaching;
use crate::{Address, Error, ErrorKind, Runtime};

const MAX_KEY_BYTES: usize = 256;
const POSITION_DIGITS: usize = 16;

/// The rank of immediate messages, and of wakes that are not messages. Steering sorts before it and the queue after.
pub(crate) const IMMEDIATE_RANK: &str = "1";

/// The row as a write. While it waits, it also holds a place in the entity's queue.
pub(crate) fn inbox_put(key: &str, row: &InboxRow) -> Result<Put, Error> {
    let slot = (row.status == InboxStatus::Pending && !row.started).then(|| Slot {
        held: row.mode == Mode::Paused,
        rank: match row.mode {
            Mode::Steer => "0".to_owned(),
            Mode::Immediate => IMMEDIATE_RANK.to_owned(),
            Mode::Queued | Mode::Paused => format!("2{}", row.position.as_deref().unwrap_or_default()),
        },
    });
    Ok(Put { slot, ..put(INBOX, key, row)? })
}

impl Runtime {
    /// Puts a message in an entity's inbox, and returns once it is on disk.
    pub async fn send(&self, who: &Principal, address: &Address, request: SendRequest) -> Result<Accepted, Error> {
        let known = self.reach(who, address).await?;
        // Only attachments can race, and a plain message is not worth a copy.
        if request.payload.get(composer::ATTACHMENTS).is_none() {
            return self.enqueue(who, &known.entity, request, None).await;
        }
        retry_races!(self.enqueue(who, &known.entity, request.clone(), None).await)
    }

    pub(crate) async fn enqueue(
        &self,
        who: &Principal,
        entity: &Entity,
        request: SendRequest,
        via: Option<String>,
    ) -> Result<Accepted, Error> {
        self.enqueue_from(who, entity, request, via, None).await
    }

    pub(crate) async fn enqueue_from(
        &self,
        who: &Principal,
        entity: &Entity,
        request: SendRequest,
        via: Option<String>,
        arrival: Option<crate::surfaces::Arrival>,
    ) -> Result<Accepted, Error> {
        let SendRequest { kind, payload, from, mode, position, key, allow_key } = request;
        if from.is_some_and(|from| from != who.id) {
            return Err(Error::forbidden(format!("`from` may only be the caller, which is {:?}.", who.id)));
        }
        if via.is_none() {
            self.count_message(who)?;
        }
        check_length("/key", key.as_deref())?;
        let mut payload = self.usable_agent(who, &entity.kind)?.accept(&kind, payload, self.limits())?;
        check_nesting(&payload)?;
        // No person is there to overrule the refusal of a handler's message.
        self.screen_message(who, entity, (&kind, &payload), allow_key == Some(true) || via.is_some()).await?;
        let attaching = self.plan_attachments(who, entity, &kind, &mut payload).await?;
        let mut row = InboxRow { via, mode: mode.unwrap_or_default(), ..self.inbox_row(&kind, payload, &who.id) };
        row.from_name = (who.id != entity.owner).then(|| who.name.clone());
        row.chat = arrival.as_ref().map(|arrival| arrival.chat.clone());
        self.place(entity.id, &mut row, position).await?;

        let limit = self.limits().pending_inbox;
        let unused = key.clone().map(|key| Check::Row(INBOX, key, None));
        let repeatable = unused.is_some();
        let key = key.unwrap_or_else(|| self.new_key());
        let commit = Commit {
            checks: unused.into_iter().chain([Check::QueueBelow(limit)]).collect(),
            writes: vec![Write::Put(inbox_put(&key, &row)?)],
            queue: Queue::Claim,
            ..self.commit_to(entity.id)
        };
        let commit = arrival.into_iter().fold(commit, |commit, arrival| arrival.changes.joined_to(commit));
        match self.store().commit(attaching.joined_to(commit)).await {
            Ok(()) => Ok(Accepted { key }),
            Err(store::Error::Conflict(0)) if repeatable => Ok(Accepted { key }),
            Err(store::Error::Conflict(check)) if check == usize::from(repeatable) => {
                let message = format!("{limit} messages are already waiting (limits.pending_inbox).");
                Err(Error::new(ErrorKind::Full, "inbox_full", message))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Changes the payload, mode or position of a message that has not started.
    pub async fn edit(
        &self,
        who: &Principal,
        address: &Address,
        key: &str,
        patch: InboxPatch,
    ) -> Result<Accepted, Error> {
        let entity = &self.reach(who, address).await?.entity;
        let agent = self.usable_agent(who, &entity.kind)?;
        retry_races!({
            let (mut row, version) = self.waiting_row(who, entity, key).await?;
            // Checking even an unchanged payload keeps answers and other system messages out of reach.
            row.payload = agent.accept(&row.kind, patch.payload.clone().unwrap_or(row.payload), self.limits())?;
            check_nesting(&row.payload)?;
            if patch.payload.is_some() {
                self.screen_message(who, entity, (&row.kind, &row.payload), patch.allow_key == Some(true)).await?;
            }
            let attaching = self.plan_attachments(who, entity, &row.kind, &mut row.payload).await?;
            row.mode = patch.mode.unwrap_or(row.mode);
            self.place(entity.id, &mut row, patch.position.clone()).await?;
            self.replace_waiting(entity.id, key, &row, version, attaching).await
        })
    }

    /// Withdraws a message that has not started. Its row stays, as `cancelled`, so that its key stays used.
    pub async fn withdraw(&self, who: &Principal, address: &Address, key: &str) -> Result<Accepted, Error> {
        let entity = &self.reach(who, address).await?.entity;
        retry_races!({
            let (row, version) = self.waiting_row(who, entity, key).await?;
            if crate::agent::is_system(&row.kind) {
                return Err(Error::new(ErrorKind::Conflict, "not_withdrawable", "An answer cannot be taken back."));
            }
            self.replace_waiting(
                entity.id,
                key,
                &InboxRow { status: InboxStatus::Cancelled, ..row },
                version,
                Attaching::default(),
            )
            .await
        })
    }

    /// Stops the running wake, if there is one. Its finished steps stay, and the queue goes on.
    pub async fn interrupt(&self, who: &Principal, address: &Address) -> Result<(), Error> {
        let known = self.reach(who, address).await?;
        self.commit(Commit { writes: vec![Write::Interrupt], ..self.commit_to(known.entity.id) }).await
    }

    /// An immediate message, not yet stored.
    pub(crate) fn inbox_row(&self, kind: &str, payload: Value, from: &str) -> InboxRow {
        InboxRow {
            kind: kind.to_owned(),
            payload,
            from: from.to_owned(),
            from_name: None,
            via: None,
            chat: None,
            mode: Mode::Immediate,
            position: None,
            status: InboxStatus::Pending,
            started: false,
            created_at: self.millis(),
        }
    }

    pub(crate) fn new_key(&self) -> String {
        key_prefix(self.millis()) + &random_hex::<5>()
    }

    async fn waiting_row(&self, who: &Principal, entity: &Entity, key: &str) -> Result<(InboxRow, u64), Error> {
        let stored = self.row(entity.id, INBOX, key).await?.ok_or_else(|| Error::not_found("such inbox message"))?;
        let row: InboxRow = decode(&stored)?;
        if row.status != InboxStatus::Pending || row.started {
            return Err(already_started());
        }
        if row.from != who.id {
            return Err(Error::forbidden("Only its sender can change a message."));
        }
        Ok((row, stored.version))
    }

    async fn replace_waiting(
        &self,
        entity: EntityId,
        key: &str,
        row: &InboxRow,
        version: u64,
        attaching: Attaching,
    ) -> Result<Accepted, Error> {
        let commit = Commit {
            checks: vec![Check::Waiting(INBOX, key.into()), Check::Row(INBOX, key.into(), Some(version))],
            writes: vec![Write::Put(inbox_put(key, row)?)],
            queue: Queue::Claim,
            ..self.commit_to(entity)
        };
        match self.store().commit(attaching.joined_to(commit)).await {
            Ok(()) => Ok(Accepted { key: key.into() }),
            Err(store::Error::Conflict(0)) => Err(already_started()),
            Err(error) => Err(error.into()),
        }
    }

    /// Gives the row the position asked for. A queued or paused row that has none goes last.
    async fn place(&self, entity: EntityId, row: &mut InboxRow, asked: Option<String>) -> Result<(), Error> {
        check_length("/position", asked.as_deref())?;
        row.position = asked.or(row.position.take());
        if row.position.is_none() && matches!(row.mode, Mode::Queued | Mode::Paused) {
            let last = self.find(entity, Query::QueueBack).await?.pop().filter(|last| last.collection == INBOX);
            let last = last.as_ref().map(decode::<InboxRow>).transpose()?.and_then(|last| last.position);
            row.position = Some(position_after(&last.unwrap_or_default(), self.now().as_microsecond()));
        }
        Ok(())
    }
}

/// Keys begin with the time, so that new rows land side by side on disk.
pub(crate) fn key_prefix(time: antiphon_protocol::Millis) -> String {
    format!("{time:011x}")
}

/// A position that sorts after `last`, and stays short however many follow.
fn position_after(last: &str, micros: i64) -> String {
    let now = format!("{micros:0POSITION_DIGITS$}");
    if now.as_str() > last {
        return now;
    }
    let counted = last.len().checked_sub(POSITION_DIGITS).and_then(|at| last.split_at_checked(at));
    let next =
        counted.and_then(|(stem, count)| Some(format!("{stem}{:0POSITION_DIGITS$}", count.parse::<u64>().ok()? + 1)));
    next.filter(|next| next.as_str() > last).unwrap_or_else(|| format!("{last}{now}"))
}

fn already_started() -> Error {
    Error::new(ErrorKind::Conflict, "already_started", "That message has already started, or is no longer waiting.")
}

fn check_length(path: &str, text: Option<&str>) -> Result<(), Error> {
    if text.is_some_and(|text| !(1..=MAX_KEY_BYTES).contains(&text.len())) {
        return Err(Error::invalid_at(path, format!("This must have 1 to {MAX_KEY_BYTES} bytes.")));
    }
    Ok(())
}
