//! Creating, finding, renaming and deleting entities, and who may reach them.

use std::sync::Arc;

use antiphon_protocol::api::{EntityInfo, EntityList, EntityTypeInfo, EntityTypeList};
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::rows::TitleRow;
use antiphon_store::{Commit, Entity, EntityFilter, NewEntity, Put, Query, Queue, Row, Target, Write};
use parking_lot::Mutex;
use serde_json::Value;

use crate::collections::{ONLY, TITLE, TITLE_IS_PLACEHOLDER, decode, put};
use crate::customers::token_agents;
use crate::surfaces::{CHAT_PREFIX, ROOMS, owner_of};
use crate::views::{Page, malformed_cursor};
use crate::wake::QueuedWake;
use crate::{Address, Agent, Error, Runtime, Wake, address};

/// Starts the id of every child entity. Callers cannot use it, so nobody can take a child's address first.
pub(crate) const CHILD_PREFIX: &str = "child-";

const MAX_TITLE_CHARS: usize = 200;

/// What is remembered of a recently used entity. Only the fields of `entity` that never change are current.
pub(crate) struct Known {
    pub(crate) entity: Entity,
    /// The stamp of the commands that it is known to have.
    projected: Mutex<String>,
}

impl Runtime {
    /// The entity types that the caller can create.
    pub fn entity_types(&self, who: &Principal) -> EntityTypeList {
        let describe = |agent: Arc<Agent>| EntityTypeInfo {
            name: agent.name.clone(),
            description: agent.description.clone(),
            by_admin: agent.admin().is_some(),
            slash_commands: self.first_commands(&agent, who.role),
        };
        let usable = self.0.agents.all().into_iter().filter(|agent| !agent.worker && may_use(who, agent));
        EntityTypeList { entity_types: usable.map(describe).collect() }
    }

    /// Creates an entity that belongs to the caller, and queues its `Spawn` wake.
    pub async fn spawn(&self, who: &Principal, address: &Address, args: Value) -> Result<EntityInfo, Error> {
        self.catch_up(&address.kind).await?;
        let agent = self.agent(&address.kind)?;
        if agent.worker {
            return Err(Error::forbidden(format!("Only a handler can spawn a {}.", agent.name)));
        }
        address::check_part("An entity's id", &address.id)?;
        if address.id.starts_with(CHILD_PREFIX) {
            return Err(Error::invalid_at(
                "",
                format!("Ids that start with {CHILD_PREFIX} are kept for child entities."),
            ));
        }
        if address.id.starts_with(CHAT_PREFIX) {
            return Err(Error::invalid_at("", format!("Ids that start with {CHAT_PREFIX} are kept for connectors.")));
        }
        self.count_message(who)?;
        self.screen_json(who, "/args", &args, false).await?;
        self.create(who, address, None, args).await?;
        self.entity(who, address).await
    }

    pub(crate) async fn create(
        &self,
        who: &Principal,
        address: &Address,
        parent: Option<&Entity>,
        args: Value,
    ) -> Result<(), Error> {
        let agent = self.usable_agent(who, &address.kind)?;
        let new = NewEntity {
            kind: address.kind.clone(),
            name: address.id.clone(),
            owner: parent.map_or(owner_of(address, who), |parent| &parent.owner).to_owned(),
            parent: parent.map(Entity::address),
            depth: parent.map_or(0, |parent| parent.depth + 1),
        };
        if new.depth > self.limits().child_depth {
            let limit = self.limits().child_depth;
            return Err(Error::invalid_at("", format!("Child entities go at most {limit} deep (limits.child_depth).")));
        }
        let limit = self.limits().busy_children;
        if parent.is_some() && self.0.running.children_of(&new.owner) >= limit {
            let message = format!("At most {limit} child entities work for one person at once (limits.busy_children).");
            return Err(Error::invalid_at("", message));
        }
        crate::nesting::check_nesting(&args)?;
        let offered = self.offered_to(&agent, &new.owner).await?;
        let mut writes = self.commands_of(&agent).first_projection(&offered, self.limits())?;
        let wake = QueuedWake { principal: who.id.clone(), wake: Wake::Spawn { args }, chat: None };
        writes.push(Write::Put(wake.put("spawn")?));
        let target = Target::Create(new);
        self.commit(Commit { target, now: self.millis(), writes, queue: Queue::Claim, ..Commit::default() }).await
    }

    /// One entity.
    pub async fn entity(&self, who: &Principal, address: &Address) -> Result<EntityInfo, Error> {
        let known = self.reach(who, address).await?;
        let snapshot = self.store().read(known.entity.id, vec![Query::Key(TITLE, ONLY.into())]).await?;
        info(snapshot.entity, snapshot.found.into_iter().flat_map(|found| found.rows).next())
    }

    /// The caller's conversations, or the children of `parent`. The owner's include those of rooms.
    pub async fn entities(&self, who: &Principal, parent: Option<&Address>, page: &Page) -> Result<EntityList, Error> {
        let owner = match parent {
            Some(parent) => self.reach(who, parent).await?.entity.owner.clone(),
            None => who.id.clone(),
        };
        let cursor = |text: &str| text.split_once('_').and_then(|(at, id)| at.parse().ok().zip(id.parse().ok()));
        let before = page.before.as_deref().map(|text| cursor(text).ok_or_else(malformed_cursor)).transpose()?;
        let limit = page.size()?;
        let filter = EntityFilter { owner, parent: parent.map(Address::to_string), before, limit: limit + 1 };
        let mut found = self.store().entities(filter.clone(), (TITLE, ONLY)).await?;
        if parent.is_none() && who.role == Role::Owner {
            found.extend(self.store().entities(EntityFilter { owner: ROOMS.into(), ..filter }, (TITLE, ONLY)).await?);
            found.sort_by_key(|(entity, _)| std::cmp::Reverse((entity.updated_at, entity.id)));
        }
        let more = found.len() > limit;
        found.truncate(limit);
        let next = found.last().filter(|_| more).map(|(last, _)| format!("{}_{}", last.updated_at, last.id));
        found.retain(|(it, _)| parent.is_some() || token_agents(who).is_none_or(|agents| agents.contains(&it.kind)));
        let entities = found.into_iter().map(|(entity, title)| info(entity, title)).collect::<Result<_, _>>()?;
        Ok(EntityList { entities, next })
    }

    /// Gives an entity a title.
    pub async fn rename(&self, who: &Principal, address: &Address, title: &str) -> Result<EntityInfo, Error> {
        let known = self.reach(who, address).await?;
        if title.trim().is_empty() || title.trim().chars().count() > MAX_TITLE_CHARS {
            return Err(Error::invalid_at("/title", format!("A title has 1 to {MAX_TITLE_CHARS} characters.")));
        }
        self.screen_text(who, "/title", title, false).await?;
        let writes = vec![Write::Put(title_row(title)?), Write::Delete(TITLE_IS_PLACEHOLDER, ONLY.into())];
        self.commit(Commit { writes, ..self.commit_to(known.entity.id) }).await?;
        self.entity(who, address).await
    }

    /// Erases an entity, its children and their schedules, and frees its id.
    pub async fn delete(&self, who: &Principal, address: &Address) -> Result<(), Error> {
        let known = self.locate_for(who, address).await?.filter(|known| may_reach(who, &known.entity));
        self.erase(&known.ok_or_else(|| no_entity(address))?.entity).await
    }

    /// Children go first, so that a crash midway leaves nothing that cannot be reached and deleted again.
    pub(crate) async fn erase(&self, entity: &Entity) -> Result<(), Error> {
        self.erase_all(&entity.owner, Some(entity.address())).await?;
        let erasing = async {
            self.cancel_copies(entity.id).await?;
            self.commit(Commit { writes: vec![Write::Erase], ..self.commit_to(entity.id) }).await
        };
        match erasing.await {
            Err(error) if !error.erased() => Err(error),
            _ => Ok(()),
        }
    }

    /// Erases an owner's conversations, or the children of one.
    pub(crate) async fn erase_all(&self, owner: &str, parent: Option<String>) -> Result<(), Error> {
        let filter = EntityFilter { owner: owner.to_owned(), parent, before: None, limit: usize::MAX };
        for (entity, _) in self.store().entities(filter, (TITLE, ONLY)).await? {
            Box::pin(self.erase(&entity)).await?;
        }
        Ok(())
    }

    pub(crate) fn usable_agent(&self, who: &Principal, kind: &str) -> Result<Arc<Agent>, Error> {
        let agent = self.agent(kind)?;
        if !may_use(who, &agent) {
            let limit = if who.role < agent.role { "role" } else { "token" };
            return Err(Error::forbidden(format!("Your {limit} does not include {kind}.")));
        }
        Ok(agent)
    }

    /// The entity at an address, whoever asks.
    pub(crate) async fn locate(&self, address: &Address) -> Result<Option<Arc<Known>>, Error> {
        self.catch_up(&address.kind).await?;
        let read = async {
            let entity = self.store().entity(&address.kind, &address.id).await?;
            Ok(entity.map(|entity| Known { entity, projected: Mutex::default() }))
        };
        self.0.entities.get(address, read).await
    }

    /// The entity at an address, unless the caller's token leaves its agent out.
    pub(crate) async fn locate_for(&self, who: &Principal, address: &Address) -> Result<Option<Arc<Known>>, Error> {
        if self.token_covers(who, address).await? { self.locate(address).await } else { Ok(None) }
    }

    /// The entity at an address, with its commands up to date. Someone else's is reported as missing.
    pub(crate) async fn reach(&self, who: &Principal, address: &Address) -> Result<Arc<Known>, Error> {
        let Some(known) = self.locate_for(who, address).await?.filter(|known| may_reach(who, &known.entity)) else {
            self.agent(&address.kind)?;
            return Err(no_entity(address));
        };
        // A conversation can still be read after its agent is removed.
        if let Ok(agent) = self.agent(&address.kind)
            && self.command_stamp(&agent, &known.entity).await? != *known.projected.lock()
        {
            let stamp = self.project_commands(&known.entity).await?;
            *known.projected.lock() = stamp;
        }
        Ok(known)
    }
}

fn may_use(who: &Principal, agent: &Agent) -> bool {
    who.role >= agent.role && token_agents(who).is_none_or(|agents| agents.contains(&agent.name))
}

pub(crate) fn may_reach(who: &Principal, entity: &Entity) -> bool {
    entity.owner == who.id || who.role == Role::Owner
}

pub(crate) fn no_entity(address: &Address) -> Error {
    Error::not_found(format_args!("entity {:.260}", address.to_string()))
}

pub(crate) fn title_row(title: &str) -> Result<Put, Error> {
    let words = title.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    put(TITLE, ONLY, &TitleRow { text: words.skip(1).take(MAX_TITLE_CHARS).collect() })
}

fn info(entity: Entity, title: Option<Row>) -> Result<EntityInfo, Error> {
    let title = title.as_ref().map(decode::<TitleRow>).transpose()?.map(|row| row.text);
    let Entity { kind, name: id, owner, parent, busy, created_at, updated_at, .. } = entity;
    Ok(EntityInfo { kind, id, title, owner, parent, busy, created_at, updated_at })
}
