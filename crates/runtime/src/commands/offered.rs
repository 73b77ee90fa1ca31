//! Commands that a plugin registers. The runtime makes the `replace_owned` for it, so it needs no wake.

use antiphon_protocol::command::{Layers, SlashCommand};
use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;

use super::{CommandSet, Edit};
use crate::{Agent, Error, Runtime};

/// A plugin's commands, as the conversations of each role get them.
pub(crate) struct Offered([(Role, Edit); 4]);

impl Offered {
    /// A command that is not valid is left out, since it would otherwise make every conversation unreadable.
    pub(crate) fn new(plugin: &str, commands: Vec<SlashCommand>, limits: &Limits) -> Self {
        let warn = |why: &_| tracing::warn!(error = %why, "a command of the plugin {plugin} is left out");
        let valid: Vec<_> = commands.into_iter().filter_map(|it| it.checked(limits).inspect_err(warn).ok()).collect();
        Self([Role::Guest, Role::Member, Role::Admin, Role::Owner].map(|role| {
            (role, Edit::replace(plugin, valid.iter().filter(|it| it.role <= Some(role)).cloned().collect()))
        }))
    }

    pub(crate) fn to(&self, role: Role) -> Option<Edit> {
        self.0.iter().find(|(known, _)| *known == role).map(|(_, edit)| edit.clone())
    }
}

impl Agent {
    /// Keeps each of its entities up to date with the commands that this plugin
    /// [registers](crate::Plugin::registered_commands), with the plugin's id as their owner.
    pub fn with_commands_of(mut self, plugin: &str) -> Self {
        self.registrars.push(plugin.to_owned());
        self
    }
}

impl CommandSet {
    /// Changes when these commands or the offered ones do.
    pub(crate) fn stamp_with(&self, offered: &[Edit]) -> String {
        offered.iter().filter_map(Edit::fingerprint).fold(self.stamp.clone(), |stamp, next| stamp + &next)
    }
}

impl Runtime {
    /// What plugins register in a conversation of this person's. It holds nothing that they may not run.
    pub(crate) async fn offered_to(&self, agent: &Agent, person: &str) -> Result<Vec<Edit>, Error> {
        if agent.registrars.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.offered(agent, self.principal(person).await?.map_or(Role::Guest, |person| person.role)))
    }

    /// The commands that a new conversation would give this role.
    pub(crate) fn first_commands(&self, agent: &Agent, role: Role) -> Vec<SlashCommand> {
        let mut layers = Layers::default();
        for edit in self.offered(agent, role) {
            // They were checked when they were offered.
            let _ = edit.apply(&mut layers, self.limits());
        }
        self.commands_of(agent).under(&layers).filter(|command| command.role <= Some(role)).cloned().collect()
    }

    /// The command of this name that an agent which takes this plugin's commands declares. The plugin's would hide it.
    pub fn hidden_command(&self, plugin: &str, name: &str) -> Option<SlashCommand> {
        let mut takers = self.0.agents.all().into_iter().filter(|agent| agent.registrars.iter().any(|id| id == plugin));
        takers.find_map(|agent| self.commands_of(&agent).get(name).map(|(command, _)| command.clone()))
    }
}
