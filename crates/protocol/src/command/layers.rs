//! An entity's dynamic commands, as layers over those that its type declares.
//!
//! Each name has a stack of claims, at most one for each owner. The top of the stack is in effect. A claim keeps its
//! place for as long as its owner holds the name, so refreshing or editing it never takes the name from a later owner.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CommandSource, SlashCommand};

/// The dynamic commands of one entity. Commands must be [checked](SlashCommand::checked) first.
///
/// Each method that changes it says whether anything did change, so that a refresh need write nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layers {
    /// Never empty, lowest layer first.
    stacks: BTreeMap<String, Vec<Claim>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Claim {
    command: SlashCommand,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

impl Layers {
    /// Adds or updates one of `owner`'s commands.
    pub fn register(&mut self, owner: &str, version: Option<&str>, command: SlashCommand) -> bool {
        self.put(claim(command, owner, version))
    }

    /// Removes `owner`'s command of this name, which reveals the layer beneath.
    pub fn unregister(&mut self, owner: &str, name: &str) -> bool {
        let name = key(name);
        let Some(stack) = self.stacks.get_mut(&name) else { return false };
        let changed = withdraw(stack, owner);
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
        let claims = commands.into_iter().map(|command| claim(command, owner, version));
        let claims: BTreeMap<String, Claim> = claims.map(|claim| (claim.command.name.clone(), claim)).collect();
        let mut changed = false;
        self.stacks.retain(|name, stack| {
            changed |= !claims.contains_key(name) && withdraw(stack, owner);
            !stack.is_empty()
        });
        for claim in claims.into_values() {
            changed |= self.put(claim);
        }
        changed
    }

    /// The command in effect for `name`. A leading slash and ASCII case are ignored.
    pub fn get(&self, name: &str) -> Option<&SlashCommand> {
        Some(&self.stacks.get(&key(name))?.last()?.command)
    }

    /// The commands in effect, by name.
    pub fn effective(&self) -> impl Iterator<Item = &SlashCommand> {
        self.stacks.values().filter_map(|stack| Some(&stack.last()?.command))
    }

    /// The version with which `owner` registered `name`, even if another layer hides it.
    pub fn version(&self, owner: &str, name: &str) -> Option<&str> {
        self.stacks.get(&key(name))?.iter().find(|claim| claim.command.owner == owner)?.version.as_deref()
    }

    fn put(&mut self, claim: Claim) -> bool {
        let stack = self.stacks.entry(claim.command.name.clone()).or_default();
        match stack.iter_mut().find(|held| held.command.owner == claim.command.owner) {
            Some(held) if *held == claim => return false,
            Some(held) => *held = claim,
            None => stack.push(claim),
        }
        true
    }
}

fn claim(command: SlashCommand, owner: &str, version: Option<&str>) -> Claim {
    let command =
        SlashCommand { name: key(&command.name), source: CommandSource::Dynamic, owner: owner.to_owned(), ..command };
    Claim { command, version: version.map(str::to_owned) }
}

fn withdraw(stack: &mut Vec<Claim>, owner: &str) -> bool {
    stack.iter().position(|claim| claim.command.owner == owner).map(|index| stack.remove(index)).is_some()
}

fn key(name: &str) -> String {
    name.strip_prefix('/').unwrap_or(name).to_ascii_lowercase()
}
