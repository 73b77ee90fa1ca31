//! Keeps an entity's `slashCommands` rows equal to its registered commands over its declared ones.
//!
//! Every such write checks and replaces the entity's stamp, so a wake and a plugin's change never undo each other.

use std::collections::{BTreeMap, HashMap, HashSet};

use antiphon_protocol::command::{Layers, SlashCommand};
use antiphon_protocol::limits::Limits;
use antiphon_store::{Check, Commit, Entity, EntityId, Query, Row, Write};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{CommandSet, Edit};
use crate::collections::{COMMAND_LAYERS, COMMAND_STAMP, COMMANDS, ONLY, decode, put};
use crate::error::retry_races;
use crate::{Agent, Error, Runtime};

/// This many entities are brought up to date together, so that they share a sync.
const BATCH: usize = 64;

/// What was last projected, in a few bytes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Stamp {
    declared: String,
    /// For each owner whose last edit replaced all of its commands: that edit's fingerprint.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    owners: BTreeMap<String, String>,
}

impl CommandSet {
    /// The commands in effect when `layers` lie over these.
    pub(super) fn under<'a>(&'a self, layers: &'a Layers) -> impl Iterator<Item = &'a SlashCommand> {
        let declared = self.list.iter().map(|command| layers.get(&command.name).unwrap_or(command));
        declared.chain(layers.effective().filter(|command| self.get(&command.name).is_none()))
    }

    /// The writes that give a new entity these commands, and those that plugins offer it.
    pub(crate) fn first_projection(&self, offered: &[Edit], limits: &Limits) -> Result<Vec<Write>, Error> {
        let (mut layers, mut stamp) = (Layers::default(), Stamp { declared: self.stamp.clone(), ..Stamp::default() });
        let mut edited = false;
        for edit in offered {
            edited |= edit.apply(&mut layers, limits)?;
            stamp.owners.extend(edit.fingerprint().map(|fingerprint| (edit.owner.clone(), fingerprint)));
        }
        let mut writes = self.projection(&layers, &[], &stamp)?;
        if edited {
            writes.push(Write::Put(put(COMMAND_LAYERS, ONLY, &layers)?));
        }
        Ok(writes)
    }

    fn projection(&self, layers: &Layers, rows: &[Row], stamp: &Stamp) -> Result<Vec<Write>, Error> {
        let stored: HashMap<&str, &str> = rows.iter().map(|row| (row.key.as_str(), &*row.body)).collect();
        let gone = rows.iter().filter(|row| self.get(&row.key).is_none() && layers.get(&row.key).is_none());
        let mut writes: Vec<Write> = gone.map(|row| Write::Delete(COMMANDS, row.key.clone())).collect();
        for command in self.under(layers) {
            let row = put(COMMANDS, &command.name, command)?;
            if stored.get(command.name.as_str()) != Some(&&*row.body) {
                writes.push(Write::Put(row));
            }
        }
        writes.push(Write::Put(put(COMMAND_STAMP, ONLY, stamp)?));
        Ok(writes)
    }
}

impl Runtime {
    /// What applies the edits and brings the entity's `slashCommands` up to date, or `None` if nothing would change.
    pub(crate) async fn plan_commands(
        &self,
        entity: EntityId,
        declared: &CommandSet,
        edits: &[&Edit],
    ) -> Result<Option<(Check, Vec<Write>)>, Error> {
        let row = self.row(entity, COMMAND_STAMP, ONLY).await?;
        let before: Stamp = row.as_ref().map(decode).transpose()?.unwrap_or_default();
        let repeats = |edit: &&Edit| edit.fingerprint().is_some_and(|it| before.owners.get(&edit.owner) == Some(&it));
        if before.declared == declared.stamp && edits.iter().all(repeats) {
            return Ok(None);
        }
        let stored = self.row(entity, COMMAND_LAYERS, ONLY).await?;
        let mut layers: Layers = stored.as_ref().map(decode).transpose()?.unwrap_or_default();
        let (mut stamp, mut edited) = (Stamp { declared: declared.stamp.clone(), ..before.clone() }, false);
        for edit in edits {
            let changed = edit.apply(&mut layers, self.limits()).map_err(|problem| {
                Error::invalid_at("", format!("A command of {:?} is not valid: {}", edit.owner, problem.message))
            })?;
            match edit.fingerprint() {
                Some(fingerprint) => drop(stamp.owners.insert(edit.owner.clone(), fingerprint)),
                None if changed => drop(stamp.owners.remove(&edit.owner)),
                None => {}
            }
            edited |= changed;
        }
        if !edited && stamp == before {
            return Ok(None);
        }
        let limit = self.limits().commands;
        if edited && declared.under(&layers).count() > limit {
            return Err(Error::invalid_at("", format!("An entity has at most {limit} commands (limits.commands).")));
        }
        let mut writes = declared.projection(&layers, &self.find(entity, Query::All(COMMANDS)).await?, &stamp)?;
        if edited {
            writes.push(Write::Put(put(COMMAND_LAYERS, ONLY, &layers)?));
        }
        Ok(Some((Check::Row(COMMAND_STAMP, ONLY.into(), row.map(|row| row.version)), writes)))
    }

    /// Brings an entity's `slashCommands` up to date, and gives the stamp of the commands that it now has.
    pub(crate) async fn project_commands(&self, entity: &Entity) -> Result<String, Error> {
        loop {
            let agent = &self.agent(&entity.kind)?;
            let (declared, offered) = (self.commands_of(agent), self.offered_to(agent, &entity.owner).await?);
            let edits: Vec<&Edit> = offered.iter().collect();
            retry_races!(match self.plan_commands(entity.id, &declared, &edits).await? {
                Some((check, writes)) => {
                    self.commit(Commit { checks: vec![check], writes, ..self.commit_to(entity.id) }).await
                }
                None => Ok(()),
            })?;
            // A plugin or the agent may have changed meanwhile, and this commit may have landed after that change's own.
            let stamp = declared.stamp_with(&offered);
            if self.command_stamp(&*self.agent(&entity.kind)?, entity).await? == stamp {
                return Ok(stamp);
            }
        }
    }

    /// The stamp of the commands that an entity should have.
    pub(crate) async fn command_stamp(&self, agent: &Agent, entity: &Entity) -> Result<String, Error> {
        Ok(self.commands_of(agent).stamp_with(&self.offered_to(agent, &entity.owner).await?))
    }

    /// Projects changed commands into the entities that someone may be looking at. The rest wait until they are used.
    pub(crate) async fn project_to_open_clients(self) {
        let (followed, connected) = self.0.hub.audience();
        let recent = self.0.entities.values().into_iter().filter(|known| connected.contains(&known.entity.owner));
        let open: HashSet<EntityId> = recent.map(|known| known.entity.id).chain(followed).collect();
        let mut results = stream::iter(open).map(|id| self.project_by_id(id)).buffer_unordered(BATCH);
        while let Some(result) = results.next().await {
            if let Some(error) = result.err().filter(|error| !error.erased()) {
                tracing::warn!(%error, "could not update an open conversation's commands");
            }
        }
    }

    async fn project_by_id(&self, entity: EntityId) -> Result<(), Error> {
        let entity = self.store().read(entity, Vec::new()).await?.entity;
        if self.has_agent(&entity.kind) {
            self.project_commands(&entity).await?;
        }
        Ok(())
    }
}
