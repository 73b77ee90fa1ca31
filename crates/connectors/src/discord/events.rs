//! Gives each of the gateway's events a task of its own, so that none holds up the socket or another chat.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::task::JoinSet;

use super::backlog::Backlog;
use super::bot::Bot;
use super::interactions;
use super::progress::Receipt;
use super::wire::{Interaction, Message};
use crate::{Engine, Incoming, Response};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Events {
    bot: Arc<Bot>,
    engine: Engine,
    tasks: JoinSet<()>,
    /// By channel. Each closes when the last message or command there is on disk.
    last: HashMap<String, oneshot::Receiver<()>>,
    /// Since the last time that events may have been missed.
    backlog: Option<Arc<Backlog>>,
}

/// A place in a channel's order. An event may wait for names or for the store, and later ones must not pass it then.
pub(super) struct Turn {
    earlier: Option<oneshot::Receiver<()>>,
    backlog: Option<(Arc<Backlog>, String)>,
    _over: oneshot::Sender<()>,
}

impl Turn {
    pub(super) async fn come(mut self) -> Self {
        if let Some(earlier) = self.earlier.take() {
            // It only ever closes.
            let _ = earlier.await;
        }
        if let Some((backlog, channel)) = self.backlog.take() {
            backlog.clear(&channel).await;
        }
        self
    }
}

/// Hands an event to the engine until the store takes it. Discord would not send it again.
pub(super) async fn deliver(engine: &Engine, incoming: Incoming) -> Response {
    loop {
        match engine.receive(incoming.clone()).await {
            Ok(response) => return response,
            Err(error) => tracing::warn!(%error, "an event from {} has to wait", incoming.chat),
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

/// The error is not quoted, because it could quote what someone wrote.
pub(super) fn read<T: DeserializeOwned>(name: &str, data: Value) -> Option<T> {
    serde_json::from_value(data).inspect_err(|_| tracing::warn!("Discord sent a {name} that cannot be read")).ok()
}

impl Events {
    pub(super) fn new(bot: Arc<Bot>, engine: Engine) -> Self {
        Self { bot, engine, tasks: JoinSet::new(), last: HashMap::new(), backlog: None }
    }

    /// Fetches what was written while there was no session. Each channel's later events wait for its own.
    pub(super) fn catch_up(&mut self) {
        let backlog = self.backlog.insert(Arc::new(Backlog::new(self.bot.clone(), self.engine.clone()))).clone();
        self.tasks.spawn(async move { backlog.clear_all().await });
    }

    pub(super) fn take(&mut self, name: &str, data: Value, receipt: Receipt) {
        // The process before this one may have stopped while it was catching up.
        if self.backlog.is_none() {
            self.catch_up();
        }
        let (bot, engine) = (self.bot.clone(), self.engine.clone());
        match name {
            "MESSAGE_UPDATE" if data["edited_timestamp"].is_null() => receipt.done(),
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" => {
                let is_edit = name == "MESSAGE_UPDATE";
                let Some(message) = read::<Message>(name, data).filter(|it| bot.may_concern(it)) else {
                    return receipt.done();
                };
                let turn = self.turn(&message.channel_id);
                self.tasks.spawn(async move {
                    let _turn = turn.come().await;
                    let read = if is_edit { bot.read_edit(&message).await } else { bot.read_message(&message).await };
                    if let Some(incoming) = read {
                        deliver(&engine, incoming).await;
                    }
                    receipt.done();
                });
            }
            "INTERACTION_CREATE" => {
                let Some(interaction) = read::<Interaction>(name, data) else { return receipt.done() };
                let turn = (interaction.kind == interactions::COMMAND).then(|| self.turn(&interaction.channel_id));
                self.tasks.spawn(async move {
                    interactions::answer(&bot, &engine, &interaction, turn).await;
                    receipt.done();
                });
            }
            _ => {
                bot.directory.hear(name, data);
                receipt.done();
            }
        }
        while self.tasks.try_join_next().is_some() {}
    }

    fn turn(&mut self, channel: &str) -> Turn {
        if self.last.len() > 2 * self.tasks.len() {
            self.last.retain(|_, last| last.try_recv() == Err(TryRecvError::Empty));
        }
        let (over, last) = oneshot::channel();
        let backlog = self.backlog.clone().map(|backlog| (backlog, channel.to_owned()));
        Turn { earlier: self.last.insert(channel.to_owned(), last), backlog, _over: over }
    }
}
