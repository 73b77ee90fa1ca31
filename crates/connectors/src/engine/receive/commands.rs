//! The engine's own commands, and commands that come through a platform's interface.

use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::composer::{self, ComposerInput};
use antiphon_protocol::people::Role;
use antiphon_protocol::time::{self, zone_name};
use antiphon_protocol::widgets::{Pick, Segment};
use antiphon_runtime::{Address, CompletionQuery, Error};

use super::{Event, Sender};
use crate::engine::cards::Focus;
use crate::engine::delivery::Say;
use crate::engine::menu;
use crate::{RemoteFile, Response};

const MAX_COMPLETIONS: usize = 25;

/// A value in quotes of a kind that it does not hold, so that it is read back as it is.
fn quoted(value: &str) -> String {
    let kinds = [("\"“”„", '"', '"'), ("«»", '«', '»'), ("'‘’", '\'', '\'')];
    // A backslash at the end would hide the closing quote, and white space there is trimmed.
    let gap = if value.ends_with('\\') { " " } else { "" };
    match kinds.iter().find(|(family, ..)| !value.contains(|c| family.contains(c))) {
        Some((_, open, close)) => format!("{open}{value}{gap}{close}"),
        None => format!("\"{}{gap}\"", value.replace(['“', '”', '„'], "\"").replace('"', "\\\"")),
    }
}

impl Event<'_> {
    pub(super) async fn is_built_in(&self, name: &str) -> Result<bool, Error> {
        if name == "start" || menu::built_in().iter().all(|command| command.name != name) {
            return Ok(name == "start");
        }
        Ok(self.bot.agent_commands(&self.incoming.chat).await?.iter().all(|command| command.name != name))
    }

    pub(super) async fn command(
        self,
        from: &Sender,
        name: &str,
        options: &[(String, String)],
        text: &str,
        files: &[RemoteFile],
    ) -> Result<Response, Error> {
        let name = name.trim().trim_start_matches('/').to_ascii_lowercase();
        if self.is_built_in(&name).await? {
            return self.built_in(from, &name, options.first().map_or(text, |(_, value)| value).trim()).await;
        }
        let named = options.iter().map(|(name, value)| format!(" {name}={}", quoted(value)));
        let source = format!("/{name}{} {text}", named.collect::<String>()).trim_end().to_owned();
        // What an option holds is a value, even if it looks like a command.
        let nodes = composer::parse_commands(&source).into_iter().filter(|node| node.start == 0 || options.is_empty());
        self.send(
            from,
            ComposerInput { nodes: Some(nodes.collect()), source, ..ComposerInput::default() },
            files,
            false,
        )
        .await
    }

    pub(super) async fn complete(
        &self,
        from: &Sender,
        command: &str,
        argument: Option<&str>,
        prefix: &str,
    ) -> Result<Vec<Pick>, Error> {
        let (bot, chat) = (self.bot, &self.incoming.chat);
        let wanted = prefix.trim_start_matches('/').to_lowercase();
        let mut names: Vec<String> = match argument {
            _ if from.is_visiting => Vec::new(),
            None => bot.commands_in(chat, from.person.role).await?.into_iter().map(|it| it.name).collect(),
            Some(argument) => {
                let commands = bot.commands_in(chat, from.person.role).await?;
                let mut arguments = commands.iter().filter(|it| it.name == command).flat_map(|it| &it.arguments);
                if let Some(plain) = arguments.find(|it| it.field.name == argument && !it.completes) {
                    return Ok(super::suggest::suggestions(&plain.field, prefix, bot.runtime().now_for(&from.person)));
                }
                let address = bot.bridge.bound(chat).await?.unwrap_or_else(|| Address::new(bot.agent(), "new"));
                let query =
                    CompletionQuery { command: command.into(), argument: argument.into(), prefix: prefix.into() };
                return Ok(bot.runtime().complete_argument(&from.person, &address, query).await?.options);
            }
        };
        names.retain(|name| name.contains(&wanted));
        names.sort_by_key(|name| !name.starts_with(&wanted));
        Ok(names.into_iter().take(MAX_COMPLETIONS).map(|name| Pick::new(&name, format!("/{name}"))).collect())
    }

    pub(super) async fn built_in(mut self, from: &Sender, name: &str, text: &str) -> Result<Response, Error> {
        let (bot, chat, person) = (self.bot, &self.incoming.chat, &*from.person);
        match name {
            "cancel" => self.cancel(from).await,
            "timezone" => match time::zone(text).map(|zone| bot.runtime().now().to_zoned_datetime(zone)) {
                _ if text.is_empty() => {
                    let zone = zone_name(&bot.runtime().now_for(person));
                    self.tell(format!("Your time zone is {zone}. Change it as in /timezone Lisbon.")).await
                }
                Ok(now) => {
                    let time_zone = now.time_zone().iana_name().map(str::to_owned);
                    let patch = ProfilePatch { time_zone, ..ProfilePatch::default() };
                    bot.runtime().update_profile(person, &patch).await?;
                    self.tell(format!("Your time zone is now {}, where it is {}.", zone_name(&now), time::spell(&now)))
                        .await
                }
                Err(problem) => self.tell(problem.message).await,
            },
            "start" if from.is_visiting => {
                self.tell("When a group needs something private from you, it comes here.").await
            }
            _ if from.is_visiting => self.turn_away().await,
            "start" => {
                self.say(Say::Greeting(None))?;
                self.changes.post_commands(chat)?;
                self.done().await
            }
            "signin" if chat.room => {
                self.tell("A sign-in link is personal, so ask me for one in a private chat.").await
            }
            "signin" => {
                self.say(Say::SignIn)?;
                self.done().await
            }
            "stop" => {
                let Some(address) = bot.bridge.bound(chat).await? else { return self.done().await };
                let response = self.notice("Stopped.")?;
                bot.bridge.interrupt(&address, self.changes).await.map(|()| response)
            }
            "agent" if person.role != Role::Owner => self.tell("/agent is only for the owner.").await,
            "agent" if bot.agent_named(text).is_none() => {
                let current = bot.bridge.bound(chat).await?.map_or_else(|| bot.agent(), |address| address.kind);
                let known: Vec<String> = bot.agents().into_iter().map(|agent| agent.name).collect();
                self.tell(format!("This chat's agent is {current}. After /agent, name one of: {}.", known.join(", ")))
                    .await
            }
            _ => {
                let chosen = bot.agent_named(text).filter(|_| name == "agent");
                let chosen = chosen.as_deref();
                let with = chosen.map(|agent| format!(" with {agent}")).unwrap_or_default();
                self.say(Say::Text(format!("This is a new conversation{with}. The last one stays in the app.")))?;
                self.set_focus(from, Focus::default())?;
                let (agent, changes) = (bot.agent(), std::mem::replace(&mut self.changes, bot.bridge.changes()));
                bot.bridge.start_afresh(person, chat, (&agent, chosen), changes).await?;
                self.conversation(person).await.map(|_| Response::Done)
            }
        }
    }

    async fn cancel(self, from: &Sender) -> Result<Response, Error> {
        let asked = match self.focus(from).await?.form {
            Some(card) => self.listening(from, &card).await?,
            None => None,
        };
        match asked.filter(|asked| matches!(asked.row.block, Segment::Form(_))) {
            Some(asked) => self.abandon(from, &asked).await,
            None => self.tell("You are not filling in a form here.").await,
        }
    }
}
