//! What people wrote while the bot had no session. Discord does not deliver it, so each chat's history is read.
//!
//! A chat's bookmark moves in the commit that takes its message. No newer event of a channel is taken before its
//! backlog, so the bookmark never passes a message that was missed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use antiphon_runtime::Bookmark;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::bot::Bot;
use super::events::{deliver, read};
use super::rest::Call;
use super::wire::{Member, Message};
use crate::{Engine, Fault};

const PAGE: usize = 100;
/// A busy channel's new messages wait for its backlog, so only this many of its newest pages are read.
const MAX_PAGES: usize = 10;
const CHANNELS_AT_ONCE: usize = 4;
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// By channel: how far it had been read, and whether the rest has been taken.
type Channels = HashMap<String, (Bookmark, OnceCell<()>)>;

pub(super) struct Backlog {
    bot: Arc<Bot>,
    engine: Engine,
    channels: OnceCell<Channels>,
}

fn position(message: &Value) -> u64 {
    message["id"].as_str().and_then(|id| id.parse().ok()).unwrap_or_default()
}

impl Backlog {
    pub(super) fn new(bot: Arc<Bot>, engine: Engine) -> Self {
        Self { bot, engine, channels: OnceCell::new() }
    }

    pub(super) async fn clear_all(&self) {
        let channels: Vec<String> = self.channels().await.keys().cloned().collect();
        stream::iter(channels).for_each_concurrent(CHANNELS_AT_ONCE, |it| async move { self.clear(&it).await }).await;
    }

    /// Returns once what this channel missed has been taken.
    pub(super) async fn clear(&self, channel: &str) {
        let Some((bookmark, cleared)) = self.channels().await.get(channel) else { return };
        let taking = || async {
            if let Err(fault) = self.take(bookmark).await {
                tracing::warn!(error = %fault, "could not read what Discord's channel {channel} missed");
            }
        };
        cleared.get_or_init(taking).await;
    }

    async fn channels(&self) -> &Channels {
        let loading = || async {
            loop {
                match self.bot.bridge.bookmarks().await {
                    Ok(all) => return all.into_iter().map(|it| (it.channel.clone(), (it, OnceCell::new()))).collect(),
                    Err(error) => tracing::warn!(%error, "catching up with Discord has to wait"),
                }
                tokio::time::sleep(FIRST_BACKOFF).await;
            }
        };
        self.channels.get_or_init(loading).await
    }

    async fn take(&self, bookmark: &Bookmark) -> Result<(), Fault> {
        let mut members: HashMap<String, Option<Member>> = HashMap::new();
        for data in self.missed(bookmark).await? {
            // Only the gateway says which server a message is in, and which roles its author has.
            let message = read::<Message>("message", data).map(|it| Message { guild_id: bookmark.group.clone(), ..it });
            let Some(mut message) = message.filter(|it| self.bot.may_concern(it)) else { continue };
            if let Some(server) = &bookmark.group {
                let author = &message.author.id;
                if !members.contains_key(author) {
                    let found = self.get(&["guilds", server, "members", author], "member", None).await;
                    members.insert(author.clone(), found.ok().and_then(|data| read("member", data)));
                }
                // Someone who has left the server is no longer admitted through it.
                let Some(member) = members[author].clone() else { continue };
                message.member = Some(member);
            }
            if let Some(incoming) = self.bot.read_message(&message).await {
                deliver(&self.engine, incoming).await;
            }
        }
        Ok(())
    }

    /// The messages after the bookmark, oldest first.
    async fn missed(&self, Bookmark { channel, position: last, .. }: &Bookmark) -> Result<Vec<Value>, Fault> {
        let mut found = self.page(channel, format!("&after={last}")).await?;
        if found.len() == PAGE {
            found.clear();
            for pages in 1..=MAX_PAGES {
                let before = found.iter().map(position).min().map(|oldest| format!("&before={oldest}"));
                let page = self.page(channel, before.unwrap_or_default()).await?;
                found.extend(page.into_iter().filter(|message| position(message) > *last));
                if found.len() < pages * PAGE {
                    break;
                }
            }
        }
        if found.len() == MAX_PAGES * PAGE {
            tracing::warn!("only the last {} messages of Discord's channel {channel} were read", found.len());
        }
        found.sort_by_key(position);
        Ok(found)
    }

    async fn page(&self, channel: &str, bound: String) -> Result<Vec<Value>, Fault> {
        match self.get(&["channels", channel, "messages"], "history", Some(&format!("limit={PAGE}{bound}"))).await? {
            Value::Array(messages) => Ok(messages),
            _ => Err(Fault::Refused("the answer is not a list of messages".into())),
        }
    }

    /// Waits out whatever passes.
    async fn get(&self, path: &[&str], route: &'static str, query: Option<&str>) -> Result<Value, Fault> {
        let (clock, mut backoff) = (self.bot.bridge.clock(), FIRST_BACKOFF);
        loop {
            let wait = match self.bot.rest.call_with(Call { method: Method::GET, path, route, body: None }, query).await
            {
                Err(Fault::Throttled { wait, .. }) => wait,
                Err(Fault::Unavailable(_)) => backoff,
                settled => return settled,
            };
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
            clock.sleep_until(clock.now() + wait).await;
        }
    }
}
