//! The engine's own commands, and the command menus that platforms show.

use std::time::Duration;

use antiphon_protocol::api::EntityTypeInfo;
use antiphon_protocol::command::{CommandSource, SlashCommand};
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{Changes, Error};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::delivery::Setback;
use super::{Bot, Engine, fingerprint};
use crate::{Chat, Fault};

/// How long menus are left alone after the platform fails to take one.
const PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Menus {
    /// Menus have limits of their own, which must not hold up replies.
    paused_until: Mutex<Timestamp>,
    /// The fingerprint of the agent's commands when this process last published them.
    published: Mutex<String>,
}

/// The commands that work with every agent. An agent's own of the same name wins, except for `/start`.
pub(super) fn built_in() -> Vec<SlashCommand> {
    let text = |name: &str, help: &str| Field::new(name, FieldType::Text).help(help);
    let private = |command: SlashCommand| SlashCommand { private: true, ..command };
    vec![
        SlashCommand::new("new", "Start a new conversation"),
        SlashCommand::new("stop", "Stop the reply that is being written"),
        SlashCommand::new("cancel", "Cancel the form that you are filling in"),
        SlashCommand::new("timezone", "Change your time zone").argument(text("zone", "A city or a zone")),
        private(SlashCommand::new("signin", "Get a link to the web app")),
        SlashCommand::new("start", "Say hello, or pair with a code").argument(text("code", "A pairing code")),
        SlashCommand::new("agent", "Choose this chat's agent").argument(text("name", "Its name")).role(Role::Owner),
    ]
}

/// The agent's commands, then the engine's, then those that handlers registered, so that a full menu loses the last.
fn menu(mut commands: Vec<SlashCommand>, role: Role, in_room: bool) -> Vec<SlashCommand> {
    let own = built_in().into_iter().filter(|it| commands.iter().all(|other| other.name != it.name));
    commands.extend(own.collect::<Vec<_>>());
    commands.retain(|command| command.role <= Some(role) && !(in_room && command.private));
    commands.sort_by_key(|command| command.source == CommandSource::Dynamic);
    commands
}

fn menu_print(commands: &[SlashCommand]) -> String {
    let mut each: Vec<String> = commands.iter().map(|command| serde_json::json!(command).to_string()).collect();
    each.sort_unstable();
    fingerprint(&each.concat())
}

impl Engine {
    /// Every command that this chat has, whoever may run it.
    pub async fn commands(&self, chat: &Chat) -> Result<Vec<SlashCommand>, Error> {
        Ok(menu(self.0.agent_commands(chat).await?, Role::Owner, false))
    }
}

impl Bot {
    pub(super) fn agents(&self) -> Vec<EntityTypeInfo> {
        self.runtime().entity_types(&Principal::new("", "", Role::Owner)).entity_types
    }

    /// The app shows a name with a capital, and phones type one.
    pub(super) fn agent_named(&self, typed: &str) -> Option<String> {
        let alike = self.agents().into_iter().map(|it| it.name).filter(|name| name.eq_ignore_ascii_case(typed));
        alike.max_by_key(|name| name == typed)
    }

    fn declared_commands(&self) -> Vec<SlashCommand> {
        let agent = self.agent();
        self.agents().into_iter().find(|it| it.name == agent).map(|it| it.slash_commands).unwrap_or_default()
    }

    /// The commands of the chat's agent.
    pub(super) async fn agent_commands(&self, chat: &Chat) -> Result<Vec<SlashCommand>, Error> {
        let found = match self.bridge.bound(chat).await? {
            Some(address) => self.bridge.commands(&address).await?,
            None => None,
        };
        Ok(found.unwrap_or_else(|| self.declared_commands()))
    }

    pub(super) async fn commands_in(&self, chat: &Chat, role: Role) -> Result<Vec<SlashCommand>, Error> {
        Ok(menu(self.agent_commands(chat).await?, role, chat.room))
    }

    /// Publishes the menu of all chats if the agent's commands have changed, and then has each chat's looked at.
    pub(super) async fn follow_commands(&self) -> Result<(), Setback> {
        let declared = self.declared_commands();
        let print = format!("{} {:?}", menu_print(&declared), self.adapter.private_link());
        if *self.menus.published.lock() == print {
            return Ok(());
        }
        if !self.publish(None, &menu(declared, Role::Member, false)).await? {
            return Ok(());
        }
        if self.bridge.note::<String>("menu").await?.value.as_ref() != Some(&print) {
            let mut changes = self.bridge.changes();
            for chat in self.bridge.bound_chats().await? {
                changes.post_commands(&chat)?;
            }
            changes.keep("menu", &print, None, None)?;
            changes.commit().await?;
        }
        *self.menus.published.lock() = print;
        Ok(())
    }

    /// Gives a chat a menu of its own if it needs one, and says whether that is settled.
    pub(super) async fn sync_menu(&self, chat: &Chat, role: Role, changes: &mut Changes) -> Result<bool, Setback> {
        let (commands, key) = (self.commands_in(chat, role).await?, format!("menu {chat}"));
        let bot = self.adapter.private_link();
        let print = |commands: &[SlashCommand]| format!("{} {bot:?}", menu_print(commands));
        let shown = self.bridge.note::<String>(&key).await?.value;
        if shown.unwrap_or_else(|| print(&menu(self.declared_commands(), Role::Member, false))) == print(&commands) {
            return Ok(true);
        }
        let published = self.publish(Some(chat), &commands).await?;
        if published {
            changes.keep(&key, &print(&commands), None, None)?;
        }
        Ok(published)
    }

    /// Says whether there is nothing more to try.
    async fn publish(&self, chat: Option<&Chat>, commands: &[SlashCommand]) -> Result<bool, Setback> {
        if self.runtime().now() < *self.menus.paused_until.lock() {
            return Ok(false);
        }
        let pause = match self.adapter.publish_commands(chat, commands).await {
            Ok(()) => return Ok(true),
            Err(fault @ Fault::Unauthorized(_)) => return Err(fault.into()),
            Err(Fault::Throttled { wait, .. }) => wait,
            Err(Fault::Unavailable(_)) => PAUSE,
            Err(fault) => {
                tracing::warn!(error = %fault, "{} refused a command menu", self.name);
                return Ok(true);
            }
        };
        *self.menus.paused_until.lock() = self.pacer.after(pause);
        Ok(false)
    }
}
