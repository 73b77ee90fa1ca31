//! An entity's commands, as layers.
//!
//! Each name has a stack of dynamic claims, at most one for each owner, above its static declaration. The top of the
//! stack is in effect. A claim keeps its place for as long as its owner holds the name, so refreshing or editing it
//! never takes the name from a later owner.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CommandSource, SlashCommand};

/// The static and dynamic commands of one entity. Commands must be [checked](SlashCommand::checked) first.
///
/// Each method that changes it says whether anything did change, so that a refresh need write nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layers {
    /// Never empty, lowest layer first. A static declaration can only be the first.
    stacks: BTreeMap<String, Vec<Claim>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Claim {
    command: SlashCommand,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

/// Who holds a layer: a dynamic owner, or `None` for the entity type.
type Holder<'a> = Option<&'a str>;

impl Claim {
    fn holder(&self) -> Holder<'_> {
        (self.command.source == CommandSource::Dynamic).then_some(&self.command.owner)
    }
}

/// A difference in the effective commands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change<'a> {
    /// The name is new.
    Added(&'a SlashCommand),
    /// The name now means this command.
    Updated(&'a SlashCommand),
    /// The name is gone. This is the command as it last stood.
    Removed(&'a SlashCommand),
}

impl Layers {
    /// Replaces the static layer with what `entity_type` now declares.
    pub fn set_static(&mut self, entity_type: &str, commands: impl IntoIterator<Item = SlashCommand>) -> bool {
        self.replace(None, commands.into_iter().map(|command| claim(command, CommandSource::Static, entity_type, None)))
    }

    /// Adds or updates one of `owner`'s commands.
    pub fn register(&mut self, owner: &str, version: Option<&str>, command: SlashCommand) -> bool {
        self.put(claim(command, CommandSource::Dynamic, owner, version))
    }

    /// Removes `owner`'s command of this name, which reveals the layer beneath.
    pub fn unregister(&mut self, owner: &str, name: &str) -> bool {
        let name = key(name);
        let Some(stack) = self.stacks.get_mut(&name) else { return false };
        let changed = withdraw(stack, Some(owner));
        if stack.is_empty() {
            self.stacks.remove(&name);
        }
        changed
    }

    /// Makes `commands` all that `owner` has. Of two with the same name, the later counts.
    pub fn replace_owned(
        &mut self,
        owner: &str,
        version: Option<&str>,
        commands: impl IntoIterator<Item = SlashCommand>,
    ) -> bool {
        let claims = commands.into_iter().map(|command| claim(command, CommandSource::Dynamic, owner, version));
        self.replace(Some(owner), claims)
    }

    /// The command in effect for `name`. A leading slash and ASCII case are ignored.
    pub fn get(&self, name: &str) -> Option<&SlashCommand> {
        Some(&self.stacks.get(&key(name))?.last()?.command)
    }

    /// The commands in effect, by name.
    pub fn effective(&self) -> impl Iterator<Item = &SlashCommand> {
        self.stacks.values().filter_map(|stack| Some(&stack.last()?.command))
    }

    /// How many commands are in effect.
    pub fn len(&self) -> usize {
        self.stacks.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.stacks.is_empty()
    }

    /// The version with which `owner` registered `name`, even if another layer hides it.
    pub fn version(&self, owner: &str, name: &str) -> Option<&str> {
        self.stacks.get(&key(name))?.iter().find(|claim| claim.holder() == Some(owner))?.version.as_deref()
    }

    /// What turns the effective commands of `before` into these. A change to a hidden layer gives nothing.
    pub fn changes_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = Change<'a>> {
        let removed = before.effective().filter(|old| !self.stacks.contains_key(&old.name)).map(Change::Removed);
        removed.chain(self.effective().filter_map(|new| match before.get(&new.name) {
            None => Some(Change::Added(new)),
            Some(old) => (old != new).then_some(Change::Updated(new)),
        }))
    }

    fn replace(&mut self, holder: Holder<'_>, claims: impl Iterator<Item = Claim>) -> bool {
        let claims: BTreeMap<String, Claim> = claims.map(|claim| (claim.command.name.clone(), claim)).collect();
        let mut changed = false;
        self.stacks.retain(|name, stack| {
            changed |= !claims.contains_key(name) && withdraw(stack, holder);
            !stack.is_empty()
        });
        for claim in claims.into_values() {
            changed |= self.put(claim);
        }
        changed
    }

    fn put(&mut self, claim: Claim) -> bool {
        let stack = self.stacks.entry(claim.command.name.clone()).or_default();
        match stack.iter_mut().find(|held| held.holder() == claim.holder()) {
            Some(held) if *held == claim => return false,
            Some(held) => *held = claim,
            None if claim.holder().is_none() => stack.insert(0, claim),
            None => stack.push(claim),
        }
        true
    }
}

fn claim(command: SlashCommand, source: CommandSource, owner: &str, version: Option<&str>) -> Claim {
    let command = SlashCommand { name: key(&command.name), source, owner: owner.to_owned(), ..command };
    Claim { command, version: version.map(str::to_owned) }
}

fn withdraw(stack: &mut Vec<Claim>, holder: Holder<'_>) -> bool {
    stack.iter().position(|claim| claim.holder() == holder).map(|index| stack.remove(index)).is_some()
}

fn key(name: &str) -> String {
    name.strip_prefix('/').unwrap_or(name).to_ascii_lowercase()
}
