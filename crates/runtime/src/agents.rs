//! The entity types that are served now: those given at the start, and those that come and go.

use std::sync::Arc;

use antiphon_protocol::limits::Limits;
use parking_lot::RwLock;

use crate::{Agent, Error, ErrorKind, Runtime};

/// The source of the agents that the [`Builder`](crate::Builder) was given.
pub(crate) const BUILT_IN: &str = "";

/// Each source's agents, in the order that the sources first came.
#[derive(Default)]
pub(crate) struct Agents(RwLock<Vec<(String, Vec<Arc<Agent>>)>>);

impl Agents {
    pub(crate) fn all(&self) -> Vec<Arc<Agent>> {
        self.0.read().iter().flat_map(|(_, agents)| agents).cloned().collect()
    }

    fn get(&self, name: &str) -> Option<Arc<Agent>> {
        self.0.read().iter().flat_map(|(_, agents)| agents).find(|agent| agent.name == name).cloned()
    }

    pub(crate) fn set(&self, source: &str, agents: Vec<Agent>, limits: &Limits) -> Result<(), Error> {
        let checked = agents.into_iter().map(|agent| agent.checked(limits).map(Arc::new));
        let checked: Vec<Arc<Agent>> = checked.collect::<Result<_, _>>()?;
        let mut sources = self.0.write();
        let others = sources.iter().filter(|(known, _)| known != source).flat_map(|(_, agents)| agents);
        let mut names = std::collections::HashSet::new();
        if let Some(second) = others.chain(&checked).find(|agent| !names.insert(&agent.name)) {
            return Err(Error::invalid_at("", format!("Two agents are named {:?}.", second.name)));
        }
        match sources.iter_mut().find(|(known, _)| known == source) {
            Some((_, agents)) => *agents = checked,
            None => sources.push((source.to_owned(), checked)),
        }
        Ok(())
    }
}

impl Runtime {
    /// Replaces the agents that `source` set before, in this process. If one is refused, nothing changes.
    ///
    /// A wake that is running finishes with the agent that it began with. The conversations of an agent that is gone
    /// can still be read, and go on when it comes back.
    pub fn set_agents(&self, source: &str, agents: Vec<Agent>) -> Result<(), Error> {
        self.0.agents.set(source, agents, self.limits())?;
        self.0.hub.changed(None, "entity-types");
        self.0.alarm.agents_changed();
        self.0.tasks.spawn(self.clone().project_to_open_clients());
        Ok(())
    }

    /// Whether an agent of this name is served.
    pub fn has_agent(&self, name: &str) -> bool {
        self.0.agents.get(name).is_some()
    }

    pub(crate) fn agent(&self, kind: &str) -> Result<Arc<Agent>, Error> {
        self.0.agents.get(kind).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, "unknown_entity_type", format!("There is no entity type {kind:.128?}."))
        })
    }
}
