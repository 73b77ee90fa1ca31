//! Takes what people do. Each event is checked the same way, and lands in one commit with the mark that it was seen.

mod commands;
mod forms;
mod messages;
mod suggest;
mod taps;

use std::collections::HashMap;
use std::sync::Arc;

use antiphon_protocol::people::Principal;
use antiphon_runtime::{Bridge, Changes, Error, ErrorKind, Standing};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::cards::{Tap, Verb};
use super::delivery::Say;
use super::{Bot, Engine};
use crate::layout::shorten;
use crate::{Content, Incoming, Response};

/// The longest notice that every platform shows.
const NOTICE_LENGTH: usize = 200;

type Finished = Shared<BoxFuture<'static, ()>>;

/// For each chat and each sender there, the last event that is still being taken.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<String, Finished>>);

/// An event's place behind the earlier ones of its queues.
struct Ticket {
    bot: Arc<Bot>,
    keys: Vec<String>,
    finished: Finished,
    _finish: oneshot::Sender<()>,
}

impl Ticket {
    fn take(bot: &Arc<Bot>, keys: Vec<String>) -> (Self, Vec<Finished>) {
        let (finish, finished) = oneshot::channel();
        let finished = finished.map(drop).boxed().shared();
        let mut queues = bot.queues.0.lock();
        let earlier = keys.iter().filter_map(|key| queues.insert(key.clone(), finished.clone())).collect();
        (Self { bot: bot.clone(), keys, finished, _finish: finish }, earlier)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut queues = self.bot.queues.0.lock();
        for key in &self.keys {
            if queues.get(key).is_some_and(|last| last.ptr_eq(&self.finished)) {
                queues.remove(key);
            }
        }
    }
}

impl Engine {
    /// Whether a tap with this data is answered with a modal, and so must not be deferred.
    pub fn opens_modal(data: &str) -> bool {
        Tap::read(data).is_some_and(|tap| tap.verb == Verb::Open)
    }

    /// Takes an event. Once this gives `Ok`, its effects are on disk and the platform may forget it.
    ///
    /// A chat's events are taken in the order of the calls, whatever the order in which their futures are polled.
    /// An error means that the store is failing and nothing was taken. Taking an event twice changes nothing.
    pub fn receive(&self, incoming: Incoming) -> impl Future<Output = Result<Response, Error>> + Send + use<> {
        let own = format!("{} {}", incoming.chat, incoming.sender.id);
        // Taps have deadlines, so they do not wait for other people's files.
        let keys = match incoming.content {
            Content::Completing { .. } => Vec::new(),
            Content::Tap { .. } | Content::Submit { .. } => vec![own],
            _ => vec![own, incoming.chat.to_string()],
        };
        let (ticket, earlier) = Ticket::take(&self.0, keys);
        async move {
            futures_util::future::join_all(earlier).await;
            loop {
                let (bot, event) = (&*ticket.bot, &incoming);
                let taken = match Event::new(bot, event)?.take().await {
                    Err(refusal) if !refusal.raced() && refusal.kind() != ErrorKind::Unavailable => {
                        Event::new(bot, event)?.refuse(&refusal).await
                    }
                    taken => taken,
                };
                match taken {
                    Err(error) if error.raced() && bot.bridge.has_seen(&event.id).await? => return Ok(Response::Done),
                    Err(error) if error.raced() => {}
                    taken => return taken,
                }
            }
        }
    }
}

/// One attempt at taking an event. Whatever ends it commits its changes.
struct Event<'a> {
    bot: &'a Bot,
    incoming: &'a Incoming,
    changes: Changes,
    /// Whether they move the chat's bookmark.
    has_moved: bool,
}

/// Who an event is from.
struct Sender {
    person: Arc<Principal>,
    /// Whether they may only answer what they are asked.
    is_visiting: bool,
}

impl<'a> Event<'a> {
    fn new(bot: &'a Bot, incoming: &'a Incoming) -> Result<Self, Error> {
        Ok(Self { bot, incoming, changes: bot.bridge.changes_for(&incoming.id)?, has_moved: false })
    }

    async fn take(mut self) -> Result<Response, Error> {
        let (bridge, Incoming { chat, sender, groups, content, .. }) = (&self.bot.bridge, self.incoming);
        let code = self.pairing_code();
        if let Some(code) = code
            && let Some(person) = bridge.pair(sender, code, &mut self.changes).await?
        {
            self.say(Say::Greeting(Some(format!("This account is now paired with {}.", person.name))))?;
            self.changes.post_commands(chat)?;
            self.advance(true).await?;
            return self.done().await;
        }
        let standing = bridge.standing(sender, chat, groups).await?;
        self.advance(!matches!(standing, Standing::Stranger)).await?;
        let (person, is_visiting) = match standing {
            Standing::Admitted(person) => (person, false),
            Standing::Visiting(person) => (person, true),
            Standing::Stranger if code.is_some() => {
                return self
                    .tell("That code is unknown, used or expired. Get a new one in the app, under Settings.")
                    .await;
            }
            Standing::Stranger => return self.turn_away().await,
        };
        if !chat.room {
            bridge.note_presence(&person.id, chat, &mut self.changes).await?;
        }
        let from = Sender { person, is_visiting };
        match content {
            Content::Message { text, files, reply_to, .. } => {
                self.message(&from, text, files, reply_to.as_deref()).await
            }
            Content::Edited { text, .. } => {
                bridge.screen(&from.person, text).await?;
                self.tell("I do not act on edits, so what I did stands. To change it, send a new message.").await
            }
            Content::Unsupported(what) => {
                self.tell(format!("I cannot read a {what}. Send text, a photo or a document.")).await
            }
            Content::Command { name, options, text, files } => self.command(&from, name, options, text, files).await,
            Content::Completing { command, argument, prefix } => {
                self.complete(&from, command, argument.as_deref(), prefix).await.map(Response::Completions)
            }
            Content::Tap { data } => self.tap(&from, data, None).await,
            Content::Submit { data, values } => self.tap(&from, data, Some(values)).await,
        }
    }

    async fn advance(&mut self, or_start: bool) -> Result<(), Error> {
        if let Incoming { chat, bookmark: Some(bookmark), .. } = self.incoming {
            self.has_moved = self.changes.advance(chat, bookmark, or_start).await?;
        }
        Ok(())
    }

    /// What may be a pairing code: alone, or after `/start`.
    fn pairing_code(&self) -> Option<&'a str> {
        let text = match &self.incoming.content {
            Content::Message { text, .. } => text.trim().trim_start_matches("/start"),
            Content::Command { name, options, text, .. } if name == "start" => {
                options.first().map_or(text, |(_, code)| code)
            }
            _ => return None,
        };
        Some(text.trim().trim_matches('`')).filter(|text| Bridge::looks_like_code(text))
    }

    /// A stranger reaches no agent, and so no model.
    async fn turn_away(mut self) -> Result<Response, Error> {
        let Incoming { chat, sender, groups, content, .. } = self.incoming;
        if matches!(content, Content::Completing { .. }) {
            return Ok(Response::Completions(Vec::new()));
        }
        let is_due = self.bot.bridge.request_pairing(sender, chat, groups, &mut self.changes).await?;
        let notice = format!(
            "{}, this account is not paired yet, so I have asked the owner to let you in. \
             If you have a pairing code, send it to me in private.",
            shorten(&sender.name, 40)
        );
        if is_due || !self.is_message() {
            return self.tell(notice).await;
        }
        // What was turned away must not be read again once they have been let in.
        if self.has_moved { self.done().await } else { Ok(Response::Done) }
    }

    /// Says why it was not taken.
    async fn refuse(mut self, refusal: &Error) -> Result<Response, Error> {
        self.advance(false).await?;
        match (&self.incoming.content, refusal.code()) {
            (Content::Completing { .. }, _) => Ok(Response::Completions(Vec::new())),
            (
                Content::Message { id, .. } | Content::Edited { id, .. },
                code @ ("pasted_key" | "pasted_secret" | "secret_argument"),
            ) => {
                let is_held = self.bot.pacer.held_until(&self.incoming.chat).is_some();
                let fate = match is_held || self.bot.adapter.delete(&self.incoming.chat, id).await.is_err() {
                    false => "I have deleted your message.",
                    true => "I could not delete your message, so please do.",
                };
                let overrule =
                    if code == "pasted_key" { " If it is no secret, send it again after /anyway." } else { "" };
                self.tell(format!("{refusal} {fate}{overrule}")).await
            }
            _ => {
                if refusal.kind() == ErrorKind::Internal {
                    tracing::error!(error = %refusal, "could not take an event from {}", self.incoming.chat);
                }
                self.tell(refusal.details().first().map_or_else(|| refusal.to_string(), |it| it.message.clone())).await
            }
        }
    }

    fn is_message(&self) -> bool {
        matches!(self.incoming.content, Content::Message { .. } | Content::Edited { .. } | Content::Unsupported(_))
    }

    fn say(&mut self, say: Say) -> Result<(), Error> {
        let name = if let Say::Refresh(card) = &say { Some(card.as_str()) } else { None };
        self.changes.post(&self.incoming.chat, name, &say)
    }

    /// Has the changes tell the sender something: alone if the platform is waiting for an answer, or else in the chat.
    fn notice(&mut self, text: impl Into<String>) -> Result<Response, Error> {
        if !self.is_message() {
            return Ok(Response::Notice(shorten(&text.into(), NOTICE_LENGTH).into_owned()));
        }
        self.say(Say::Text(text.into())).map(|()| Response::Done)
    }

    async fn tell(mut self, text: impl Into<String>) -> Result<Response, Error> {
        let response = self.notice(text)?;
        self.respond(response).await
    }

    async fn done(self) -> Result<Response, Error> {
        self.respond(Response::Done).await
    }

    async fn respond(self, response: Response) -> Result<Response, Error> {
        self.changes.commit().await.map(|()| response)
    }
}
