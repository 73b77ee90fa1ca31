//! Empties the outboxes. A chat that is behind has one courier, which takes its posts in order and ends with the last.
//!
//! A post leaves the outbox only after the platform has taken it. A setback ends the round, and the next one reads
//! the posts afresh, so whatever changed meanwhile is merged.

mod compose;
mod files;
mod pace;
mod replies;
mod words;
mod writing;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::rows::MessageStatus;
use antiphon_runtime::{Changes, Error, ErrorKind, Outcome, Post, Posted};
use futures_util::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use serde::Deserialize;
use tokio::sync::Notify;
use tokio::task::JoinSet;

pub(super) use self::pace::Pacer;
pub(super) use self::words::Say;
pub(super) use self::writing::Shown;
use super::{Bot, Engine};
use crate::{Chat, Fault};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// Platforms show that a bot is typing for five seconds or more.
const TYPING_INTERVAL: Duration = Duration::from_millis(4500);
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(2);

/// Why a post was not delivered.
#[derive(Debug, thiserror::Error)]
pub(super) enum Setback {
    #[error(transparent)]
    Store(#[from] Error),
    #[error(transparent)]
    Platform(#[from] Fault),
}

impl Engine {
    /// Delivers whatever chats have yet to see, until the future is dropped or the bot's token stops working.
    pub async fn run(&self) -> Outcome {
        let bot = &self.0;
        if !bot.bridge.has_agent(&bot.agent()) {
            let known: Vec<String> = bot.agents().into_iter().map(|agent| agent.name).collect();
            return Err(
                format!("There is no agent called {:.80}. Choose one of: {}.", bot.agent, known.join(", ")).into()
            );
        }
        bot.bridge.announce(&bot.name, bot.adapter.private_link()).await?;
        tokio::select! {
            stopped = dispatch(bot) => stopped,
            stopped = keep_house(bot) => stopped,
        }
    }
}

/// Starts a courier for each chat that rings, or tells the one that it has.
async fn dispatch(bot: &Arc<Bot>) -> Outcome {
    let doorbell = bot.bridge.doorbell();
    let mut rings = pin!(stream::repeat(()).then(|()| bot.bridge.rung(&doorbell)));
    let (mut couriers, mut bells) = (JoinSet::new(), HashMap::<Chat, Arc<Notify>>::new());
    loop {
        let chats = tokio::select! {
            Some(chats) = rings.next() => chats?,
            Some(ended) = couriers.join_next() => {
                let chat: Result<Chat, Fault> = ended?;
                // It may have rung after its courier's last look.
                let chat = chat?;
                let rang = bells.remove(&chat).is_some_and(|bell| bell.notified().now_or_never().is_some());
                if rang { vec![chat] } else { Vec::new() }
            }
        };
        for chat in chats {
            if let Some(bell) = bells.get(&chat) {
                bell.notify_one();
                continue;
            }
            let bell = bells.entry(chat.clone()).or_default().clone();
            let (typed_at, drafted_at) = (Timestamp::MIN, Timestamp::MIN);
            couriers.spawn(Courier { bot: bot.clone(), chat, person: None, typed_at, drafted_at }.work(bell));
        }
    }
}

async fn keep_house(bot: &Bot) -> Outcome {
    loop {
        match bot.follow_commands().await {
            Err(Setback::Platform(fault)) => return Err(fault.into()),
            Err(error) => tracing::warn!(%error, "could not publish the commands on {}", bot.name),
            Ok(()) => {}
        }
        bot.pacer.tidy();
        tokio::time::sleep(HOUSEKEEPING_INTERVAL).await;
    }
}

/// Writes to one chat.
pub(super) struct Courier {
    pub(super) bot: Arc<Bot>,
    pub(super) chat: Chat,
    /// Whose private chat it is.
    pub(super) person: Option<Arc<Principal>>,
    typed_at: Timestamp,
    drafted_at: Timestamp,
}

impl Courier {
    async fn work(mut self, bell: Arc<Notify>) -> Result<Chat, Fault> {
        let mut backoff = FIRST_BACKOFF;
        loop {
            self.bot.pacer.ready(&self.chat).await;
            bell.notified().now_or_never();
            match self.round().await {
                Ok(false) | Err(Setback::Platform(Fault::Blocked(_))) => return Ok(self.chat),
                Ok(true) => {
                    backoff = FIRST_BACKOFF;
                    tokio::select! {
                        () = bell.notified() => {}
                        () = self.bot.pacer.sleep(self.bot.pacer.draft_interval(&self.chat)) => {}
                    }
                }
                Err(Setback::Platform(fault @ Fault::Unauthorized(_))) => return Err(fault),
                Err(Setback::Platform(Fault::Throttled { .. })) => {}
                Err(setback) => {
                    tracing::warn!(chat = %self.chat, error = %setback, "a message has to wait");
                    self.bot.pacer.sleep(backoff).await;
                    backoff = (backoff * 2).min(LONGEST_BACKOFF);
                }
            }
        }
    }

    /// Takes each post once, and says whether any is still changing.
    async fn round(&mut self) -> Result<bool, Setback> {
        let mut posts = self.bot.bridge.posts(&self.chat).await?;
        if posts.is_empty() {
            return Ok(false);
        }
        self.person = self.bot.bridge.person_in(&self.chat).await?;
        // A menu is not worth a reply's wait, and a message ends the sign that the bot is typing.
        posts.sort_by_key(|post| matches!(post.content, Posted::Commands | Posted::Working));
        let mut live = false;
        for post in &posts {
            let mut changes = self.bot.bridge.changes();
            let settled = match self.deliver(post, &mut changes).await {
                Err(Setback::Platform(fault @ (Fault::Refused(_) | Fault::Gone))) => {
                    self.give_up(post, fault.into()).await?
                }
                Err(Setback::Store(error)) if error.kind() != ErrorKind::Unavailable => {
                    self.give_up(post, error.into()).await?
                }
                settled => settled?,
            };
            live |= !settled;
            let mut with_post = changes.clone();
            if settled {
                with_post.settle(post);
            }
            match with_post.commit().await {
                // The post has changed, and has rung again.
                Err(error) if error.raced() => changes.commit().await?,
                result => result?,
            }
        }
        Ok(live)
    }

    /// Settles a post that can never be shown. If it was a message, the chat is told of that.
    async fn give_up(&self, post: &Post, cause: Setback) -> Result<bool, Setback> {
        tracing::error!(chat = %self.chat, error = %cause, "a message could not be shown");
        if matches!(post.content, Posted::Reply { .. } | Posted::Question { .. } | Posted::Own(_)) {
            writing::unless_gone(self.put(None, &writing::apology(), &post.id()).await.map(drop))?;
        }
        Ok(true)
    }

    /// Says whether the post is settled.
    async fn deliver(&mut self, post: &Post, changes: &mut Changes) -> Result<bool, Setback> {
        let reader = self.person.as_ref().map(|person| &person.id);
        match &post.content {
            Posted::Own(value) => self.say(&post.id(), Say::deserialize(value).map_err(Error::from)?, changes).await?,
            Posted::Nothing => {}
            // The account has been unpaired, or paired with someone else, since this was written.
            _ if !self.chat.room && reader.is_none() => {}
            Posted::Reply { person, .. } if person.as_ref() != reader => {}
            Posted::Reply { address, anchor, key, row, .. } if row.status == MessageStatus::Streaming => {
                if self.is_due(self.drafted_at, self.bot.pacer.draft_interval(&self.chat))
                    && self.bot.pacer.has_spare(&self.chat)
                    && self.show_draft((address, *anchor), key, row, changes).await?
                {
                    self.drafted_at = self.bot.runtime().now();
                }
                return Ok(false);
            }
            Posted::Reply { address, anchor, key, row, .. } => {
                self.show_reply((address, *anchor), key, row, changes).await?
            }
            Posted::Question { address, anchor, key, row } => {
                self.show_question((address, *anchor), key, row, changes).await?
            }
            Posted::Task(anchor, id) => self.refresh(&self.card_id(Some(*anchor), id), changes).await?,
            Posted::Request(account) => self.show_request(account, changes).await?,
            Posted::Welcome => self.say(&post.id(), Say::Welcome, changes).await?,
            Posted::Working => {
                self.show_typing().await;
                return Ok(false);
            }
            Posted::Commands => {
                let role = self.person.as_ref().map_or(Role::Member, |person| person.role);
                return self.bot.sync_menu(&self.chat, role, changes).await;
            }
        }
        Ok(true)
    }

    fn is_due(&self, last: Timestamp, interval: Duration) -> bool {
        last.checked_add(interval).is_ok_and(|due| due <= self.bot.runtime().now())
    }

    async fn show_typing(&mut self) {
        let is_quiet = self.is_due(self.typed_at.max(self.drafted_at), TYPING_INTERVAL);
        if is_quiet && self.bot.pacer.has_spare(&self.chat) {
            self.typed_at = self.bot.runtime().now();
            if let Err(fault) = self.bot.adapter.typing(&self.chat).await {
                self.bot.pacer.heed(&self.chat, &fault);
            }
        }
    }
}
