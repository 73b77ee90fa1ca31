//! Commands, taps and modals. Discord gives each three seconds for one acknowledgement.
//!
//! The engine's response is the acknowledgement if it comes in time. Otherwise a deferral goes first, and the
//! response follows it. Replies are ordinary messages, so nothing depends on the 15 minutes that the token lives.

use std::pin::pin;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::bot::Bot;
use super::commands::{self, RUN, RUN_NAME, RUN_TEXT};
use super::components::{self, CHECKBOX, EPHEMERAL, SELECT, UPLOAD};
use super::events::{Turn, deliver};
use super::messages::Origin;
use super::wire::{GivenInput, GivenOption, Interaction, InteractionData};
use crate::layout::{Message, RichText};
use crate::{Content, Engine, Entered, Fault, RemoteFile, Response};

pub(super) const COMMAND: u8 = 2;
const COMPONENT: u8 = 3;
const AUTOCOMPLETE: u8 = 4;
const SUBMIT: u8 = 5;

const MESSAGE: u8 = 4;
const DEFERRED_MESSAGE: u8 = 5;
const DEFERRED_UPDATE: u8 = 6;
const UPDATE: u8 = 7;
const CHOICES: u8 = 8;
const MODAL: u8 = 9;

/// The context of a chat between other people.
const FOREIGN_CHAT: u8 = 2;

/// The rest of the three seconds is for the network.
const DEFER_AFTER: Duration = Duration::from_millis(1500);
/// A modal and suggestions cannot follow a deferral, so they get longer.
const GIVE_UP_AFTER: Duration = Duration::from_millis(2200);
const TOKEN_LIFE: Duration = Duration::from_secs(14 * 60);

pub(super) async fn answer(bot: &Bot, engine: &Engine, interaction: &Interaction, turn: Option<Turn>) {
    let Interaction { id, channel_id: channel, guild_id, member, user, .. } = interaction;
    let user = user.as_ref().or_else(|| member.as_ref()?.user.as_ref());
    let content = read(bot, interaction);
    let cannot_defer = interaction.kind == AUTOCOMPLETE
        || matches!(&content, Some(Content::Tap { data }) if Engine::opens_modal(data));
    let mut response = pin!(async {
        let _turn = futures_util::future::OptionFuture::from(turn.map(Turn::come)).await;
        let (Some(user), Some(content), false) = (user, content, interaction.context == Some(FOREIGN_CHAT)) else {
            return Response::Notice("I cannot take that here.".into());
        };
        let origin = Origin { user, channel, server: guild_id.as_deref(), member: member.as_ref() };
        deliver(engine, bot.incoming(id, origin, content).await).await
    });
    let exchange = Exchange { bot, interaction };
    let outcome = match timeout(if cannot_defer { GIVE_UP_AFTER } else { DEFER_AFTER }, &mut response).await {
        Ok(response) => exchange.respond(response).await,
        Err(_) if cannot_defer => {
            exchange.respond(Response::Notice("That took too long. Press it again.".into())).await
        }
        Err(_) => {
            let deferred_at = Instant::now();
            match tokio::join!(exchange.defer(), response) {
                (Ok(()), response) if deferred_at.elapsed() < TOKEN_LIFE => exchange.follow_up(response).await,
                (deferred, _) => deferred,
            }
        }
    };
    // One that is delivered again after a restart is past its deadline, and has been taken all the same.
    if let Err(fault) = outcome {
        tracing::info!(error = %fault, "Discord did not take the answer to an interaction");
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn read(bot: &Bot, Interaction { kind, data, .. }: &Interaction) -> Option<Content> {
    let InteractionData { name, options, custom_id, values, components, .. } = data;
    let given = |name: &str| options.iter().find(|it| it.name == name).map(|it| text_of(&it.value)).unwrap_or_default();
    let argument = |option: &GivenOption| bot.renamed.lock().argument(name, &option.name);
    Some(match *kind {
        COMMAND if name == RUN => {
            // People also type a whole command where its name goes.
            let line = format!("{} {}", given(RUN_NAME).trim().trim_start_matches('/'), given(RUN_TEXT));
            let (name, text) = line.split_once(char::is_whitespace)?;
            Content::Command {
                name: name.to_ascii_lowercase(),
                options: vec![],
                text: text.trim().into(),
                files: vec![],
            }
        }
        COMMAND => {
            let options = options.iter().map(|option| (argument(option), text_of(&option.value))).collect();
            Content::Command { name: name.clone(), options, text: String::new(), files: vec![] }
        }
        AUTOCOMPLETE if name == RUN => {
            let prefix = given(RUN_NAME).trim_start_matches('/').to_owned();
            Content::Completing { command: String::new(), argument: None, prefix }
        }
        AUTOCOMPLETE => {
            let focused = options.iter().find(|option| option.focused)?;
            Content::Completing {
                command: name.clone(),
                argument: Some(argument(focused)),
                prefix: text_of(&focused.value),
            }
        }
        COMPONENT => Content::Tap { data: values.first().unwrap_or(custom_id).clone() },
        SUBMIT => {
            let inputs = components.iter().filter_map(|label| label.component.as_ref());
            let values = inputs.map(|input| (input.custom_id.clone(), entered(data, input))).collect();
            Content::Submit { data: custom_id.clone(), values }
        }
        _ => return None,
    })
}

fn entered(data: &InteractionData, input: &GivenInput) -> Entered {
    let values = input.values.iter().flatten().map(String::as_str);
    match input.kind {
        SELECT => Entered::Picks(values.filter_map(|place| place.parse().ok()).collect()),
        UPLOAD => {
            Entered::Files(values.filter_map(|id| data.resolved.attachments.get(id)).map(RemoteFile::from).collect())
        }
        CHECKBOX => Entered::Flag(input.value == true),
        _ => Entered::Text(text_of(&input.value)),
    }
}

/// The calls that answer one interaction. All that they show is for its sender's eyes alone.
struct Exchange<'a> {
    bot: &'a Bot,
    interaction: &'a Interaction,
}

impl Exchange<'_> {
    /// Whether it came from a message that only its sender sees: a step of a form, which the next replaces.
    fn is_on_step(&self) -> bool {
        self.interaction.message.as_ref().is_some_and(|message| message.flags & EPHEMERAL != 0)
    }

    async fn respond(&self, response: Response) -> Result<(), Fault> {
        match response {
            Response::Completions(picks) => {
                self.acknowledge(CHOICES, json!({ "choices": commands::choices(&picks) })).await
            }
            _ if self.interaction.kind == AUTOCOMPLETE => self.acknowledge(CHOICES, json!({ "choices": [] })).await,
            Response::Modal(modal) => self.acknowledge(MODAL, components::modal(&modal)).await,
            Response::Message(message) if self.is_on_step() => {
                self.acknowledge(UPDATE, components::message(&message, 0)).await
            }
            Response::Message(message) => self.acknowledge(MESSAGE, components::message(&message, EPHEMERAL)).await,
            Response::Notice(text) => self.acknowledge(MESSAGE, components::message(&notice(&text), EPHEMERAL)).await,
            Response::Done => {
                self.defer().await?;
                self.follow_up(Response::Done).await
            }
        }
    }

    async fn defer(&self) -> Result<(), Fault> {
        match self.interaction.kind {
            COMMAND => self.acknowledge(DEFERRED_MESSAGE, json!({ "flags": EPHEMERAL })).await,
            _ => self.acknowledge(DEFERRED_UPDATE, Value::Null).await,
        }
    }

    async fn follow_up(&self, response: Response) -> Result<(), Fault> {
        // A deferred command shows that the bot is thinking, until that is edited or deleted.
        let is_thinking = self.interaction.kind == COMMAND;
        let original = ["webhooks", &self.bot.application, &self.interaction.token, "messages", "@original"];
        let (message, replaces) = match response {
            Response::Notice(text) => (notice(&text), is_thinking),
            Response::Message(message) => (message, is_thinking || self.is_on_step()),
            _ if is_thinking => return self.bot.rest.respond(Method::DELETE, &original, None).await,
            _ => return Ok(()),
        };
        let (method, path, flags) =
            if replaces { (Method::PATCH, &original[..], 0) } else { (Method::POST, &original[..3], EPHEMERAL) };
        self.bot.rest.respond(method, path, Some(&components::message(&message, flags))).await
    }

    async fn acknowledge(&self, kind: u8, data: Value) -> Result<(), Fault> {
        let body = if data.is_null() { json!({ "type": kind }) } else { json!({ "type": kind, "data": data }) };
        let path = ["interactions", &self.interaction.id, &self.interaction.token, "callback"];
        self.bot.rest.respond(Method::POST, &path, Some(&body)).await
    }
}

fn notice(text: &str) -> Message {
    RichText::plain(text).into()
}
