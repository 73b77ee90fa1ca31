//! Empties the outboxes. A chat that is behind has one courier, which takes its posts in order and ends with the last.
//!
//! A post leaves the outbox only after the platform has taken it. A setback ends the round, and the next one reads
//! the posts afresh, so whatever changed meanwhile is merged.

mod compose;
mod pace;
mod replies;
mod words;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::rows::MessageStatus;
use antiphon_runtime::{Changes, Error, ErrorKind, Outcome, Post, Posted};
use futures_util::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::task::JoinSet;

pub(super) use self::pace::Pacer;
pub(super) use self::words::Say;
use super::{Bot, Engine, fingerprint};
use crate::layout::{self, Message, Press, RichText, Row};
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

/// A message that the platform has.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shown {
    pub(super) id: String,
    /// Of its content.
    print: String,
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
            Err(error) => tracing::warn!("could not publish the commands on {}: {error}", bot.name),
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
                    tracing::warn!("a message to {} has to wait: {setback}", self.chat);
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
                Err(Setback::Platform(fault @ (Fault::Refused(_) | Fault::Gone))) => self.give_up(&fault),
                Err(Setback::Store(error)) if error.kind() != ErrorKind::Unavailable => self.give_up(&error),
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

    fn give_up(&self, cause: &dyn std::error::Error) -> bool {
        tracing::error!("a message to {} was dropped: {cause}", self.chat);
        true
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

    /// Makes `earlier` show this message, or sends it. `name` tells the message from every other of this chat.
    pub(super) async fn put(&self, earlier: Option<&Shown>, message: &Message, name: &str) -> Result<Shown, Fault> {
        let print = fingerprint(&serde_json::json!(message).to_string());
        if let Some(earlier) = earlier.filter(|earlier| earlier.print == print) {
            return Ok(earlier.clone());
        }
        let (earlier, nonce) = (earlier.map(|shown| shown.id.as_str()), self.card_id(None, name));
        let id = match self.write(earlier, message, &nonce).await {
            Err(Fault::Refused(why)) => {
                tracing::warn!("{} refused a message, which now goes as plain text: {why}", self.bot.name);
                self.write(earlier, &self.plainly(message), &nonce).await
            }
            result => result,
        }?;
        Ok(Shown { id, print })
    }

    async fn write(&self, earlier: Option<&str>, message: &Message, nonce: &str) -> Result<String, Fault> {
        let (Bot { pacer, adapter, .. }, chat) = (&*self.bot, &self.chat);
        let Some(id) = earlier else { return pacer.pace(chat, adapter.send(chat, message, nonce)).await };
        match pacer.pace(chat, adapter.edit(chat, id, message)).await {
            Err(Fault::Gone) => pacer.pace(chat, adapter.send(chat, message, &fingerprint(id))).await,
            result => result.map(|()| id.to_owned()),
        }
    }

    /// The message without styles, and with its link buttons written out, since a platform may dislike an address.
    fn plainly(&self, message: &Message) -> Message {
        let (mut links, mut rows) = (RichText::default(), message.rows.clone());
        for row in &mut rows {
            let Row::Buttons(buttons) = row else { continue };
            for button in buttons.extract_if(.., |button| matches!(button.press, Press::Open(_))) {
                let (Press::Open(url) | Press::Tap(url)) = button.press;
                links = links.line(RichText::plain(format!("{}: {url}", button.label)));
            }
        }
        rows.retain(|row| !matches!(row, Row::Buttons(buttons) if buttons.is_empty()));
        let text = RichText::plain(message.text.to_plain()).paragraph(links);
        let capacity = &self.bot.capacity;
        Message { text: layout::split(&text, capacity.text, capacity).into_iter().next().unwrap_or(text), rows }
    }
}
