//! Which chat a wake speaks to, and which chats show a question.

use antiphon_protocol::chat::Chat;
use antiphon_protocol::composer;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::rows::{InboxRow, InteractionRow, InteractionStatus, ManifestRow};
use antiphon_protocol::widgets::Segment;
use antiphon_store::{Commit, Entity, EntityId, Put, Target, Write};

use super::chat_of;
use super::outbox::Subject;
use crate::collections::{ACTIVITY, COMMANDS, DELTAS, INTERACTIONS, MANIFESTS, MESSAGES, decode};
use crate::entities::CHILD_PREFIX;
use crate::interactions::{OpenQuestion, admits};
use crate::system_messages::{ANSWER, CANCELLED, EXPIRED, REFUSED, UNSCHEDULED};
use crate::{Address, Error, Runtime, Wake};

/// How a wake bears on a chat.
#[derive(Clone)]
pub(crate) struct Route {
    chat: Chat,
    voice: Voice,
    /// The task whose card may change: the conversation that shows it, and the child's id.
    task: Option<(EntityId, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Voice {
    /// Its replies go to the chat.
    Replies,
    /// It is part of a task, so only its questions do.
    Questions,
    /// It was caused in the app, by the person whose private chat this is. Only its timers and tasks speak there.
    Later,
    /// It was caused in the app, and other people read the chat. Nothing that comes of it speaks there.
    Silent,
}

impl Route {
    /// Where the wake's questions are shown.
    pub(crate) fn asks_in(&self) -> Option<Chat> {
        matches!(self.voice, Voice::Replies | Voice::Questions).then(|| self.chat.clone())
    }

    /// Where the timers and tasks that the wake starts will speak.
    pub(crate) fn continues_in(&self) -> Option<Chat> {
        (self.voice != Voice::Silent).then(|| self.chat.clone())
    }

    /// The posts for what one of the wake's commits writes.
    pub(crate) fn posts(&self, runtime: &Runtime, entity: EntityId, writes: &[Write]) -> Result<Vec<Write>, Error> {
        let subject = |write: &Write| match (write, self.voice) {
            (Write::Put(Put { collection: MESSAGES, key, .. }), Voice::Replies) => {
                Some(Subject::Reply(entity, key.clone()))
            }
            (Write::Put(Put { collection: INTERACTIONS, key, .. }), Voice::Questions) => {
                Some(Subject::Question(entity, key.clone()))
            }
            (Write::Put(Put { collection: ACTIVITY, .. }), Voice::Replies) => Some(Subject::Working(entity)),
            _ => None,
        };
        let touches = |wanted: &dyn Fn(antiphon_store::Collection) -> bool| {
            writes.iter().any(|it| matches!(it, Write::Put(Put { collection, .. }) | Write::Delete(collection, _) if wanted(*collection)))
        };
        let menu = touches(&|it| it == COMMANDS).then_some(Subject::Commands);
        let task =
            self.task.clone().filter(|_| touches(&|it| it != DELTAS)).map(|(shown, id)| Subject::Task(shown, id));
        task.into_iter()
            .chain(writes.iter().filter_map(subject))
            .chain(menu)
            .map(|it| runtime.post(&self.chat, it))
            .collect()
    }
}

fn is_sensitive(block: &Segment) -> bool {
    match block {
        Segment::Form(form) => form.secret_request().is_some(),
        other => matches!(other, Segment::Secret(_)),
    }
}

impl OpenQuestion {
    /// The chat that hears the handler's reply to its closing.
    ///
    /// Someone who answers their own question in the app gets the reply there, unless it was one that a chat cannot take.
    pub(crate) fn reply_chat(&self, status: InteractionStatus, from: &str) -> Option<Chat> {
        let sensitive = is_sensitive(&self.row.block);
        let awaited =
            self.from_chat || sensitive || status == InteractionStatus::Expired || from != self.row.asked_by.id;
        self.row.chat.clone().filter(|_| awaited)
    }
}

impl Runtime {
    /// A message to a conversation of the app takes no read here. `arranged_for` is the chat of a queued wake.
    pub(crate) async fn route(
        &self,
        entity: &Entity,
        who: &Principal,
        wake: &Wake,
        inbox: Option<&InboxRow>,
        arranged_for: Option<Chat>,
    ) -> Result<Option<Route>, Error> {
        if entity.parent.is_some() {
            return self.task_route(entity).await;
        }
        let home = chat_of(&entity.name);
        let names_chat = |row: &&InboxRow| {
            row.via.is_none()
                && [composer::MESSAGE_TYPE, ANSWER, CANCELLED, EXPIRED, REFUSED, UNSCHEDULED]
                    .contains(&row.kind.as_str())
        };
        let is_own = entity.owner == who.id;
        let spoken_in = match (inbox.filter(names_chat), wake) {
            (Some(row), _) => row.chat.clone(),
            (None, Wake::Schedule(_)) if home.is_none() && is_own && who.role > Role::Guest => {
                self.latest_chat(&who.id).await?
            }
            _ if home.is_none() => None,
            (None, Wake::Schedule(_)) => arranged_for,
            (None, Wake::Observation(seen)) => self.chat_of_task(entity, &seen.entity).await?.unwrap_or(arranged_for),
            (None, Wake::Inbox(crate::InboxMessage { via: Some(sender), .. })) => {
                self.chat_of_task(entity, sender).await?.unwrap_or_else(|| home.clone())
            }
            (None, _) => home.clone(),
        };
        let task = if let Wake::Observation(seen) = wake { Some((entity.id, seen.entity.id.clone())) } else { None };
        let voice = match spoken_in {
            Some(_) => Voice::Replies,
            None if is_own => Voice::Later,
            None => Voice::Silent,
        };
        Ok(spoken_in.or(home).map(|chat| Route { chat, voice, task }))
    }

    async fn task_route(&self, entity: &Entity) -> Result<Option<Route>, Error> {
        let mut child = entity.clone();
        while let Some(parent) = &child.parent {
            let Some(parent) = self.locate(&parent.parse()?).await? else { break };
            if chat_of(&parent.entity.name).is_some() {
                let chat = self.chat_of_task(&parent.entity, &Address::of(&child)).await?.flatten();
                let task = Some((parent.entity.id, child.name));
                return Ok(chat.map(|chat| Route { chat, voice: Voice::Questions, task }));
            }
            child = parent.entity.clone();
        }
        Ok(None)
    }

    /// If `part` belongs to one of the conversation's tasks: the chat that the task was started for, or none.
    async fn chat_of_task(&self, conversation: &Entity, part: &Address) -> Result<Option<Option<Chat>>, Error> {
        let mut part = part.clone();
        while part.id.starts_with(CHILD_PREFIX) {
            let manifest = self.row(conversation.id, MANIFESTS, &part.id).await?;
            if let Some(ManifestRow::Child { chat, .. }) = manifest.as_ref().map(decode).transpose()? {
                return Ok(Some(chat));
            }
            // One that has been deleted may have been part of a task from the app.
            let parent = self.locate(&part).await?.and_then(|known| known.entity.parent.clone());
            let Some(parent) = parent else { return Ok(Some(None)) };
            part = parent.parse()?;
        }
        Ok(None)
    }

    /// Has a commit tell the chats that show a question of its closing, and other people that they are asked.
    pub(crate) async fn post_questions(&self, commit: &mut Commit) -> Result<(), Error> {
        let Target::Entity(entity) = commit.target else { return Ok(()) };
        let mut posts = Vec::new();
        for write in &commit.writes {
            let Write::Put(Put { collection: INTERACTIONS, key, body, .. }) = write else { continue };
            let row: InteractionRow = serde_json::from_str(body)?;
            let open = row.status == InteractionStatus::Open;
            // While it is open, its own chat gets it as part of a reply.
            let mut chats: Vec<Chat> = row.chat.iter().filter(|_| !open).cloned().collect();
            for person in self.others_asked(&row).await? {
                let theirs = match open {
                    true => self.latest_chat(&person).await?.into_iter().collect(),
                    false => self.private_chats(&person).await?,
                };
                chats.extend(theirs.into_iter().filter(|chat| row.chat.as_ref() != Some(chat)));
            }
            for chat in chats {
                posts.push(self.post(&chat, Subject::Question(entity, key.clone()))?);
            }
        }
        commit.writes.extend(posts);
        Ok(())
    }

    /// Whom a question reaches in private. A role that is asked in a room reads it there.
    async fn others_asked(&self, row: &InteractionRow) -> Result<Vec<String>, Error> {
        if row.origin.is_some() {
            return Ok(Vec::new());
        }
        let in_room = row.chat.as_ref().is_some_and(|chat| chat.room);
        let mut people = row.audience.people.clone();
        if row.audience.role.is_some() && !in_room {
            let listed = self.people(&*self.owner().await?).await?.people;
            people.extend(listed.into_iter().filter(|it| admits(&row.audience, it)).map(|it| it.id));
        }
        // The private half of a room's sensitive request is posted by the connector, and closed from here.
        let has_private_half = in_room && row.status != InteractionStatus::Open && is_sensitive(&row.block);
        people.extend(row.answer.as_ref().filter(|_| has_private_half).map(|answer| answer.by.id.clone()));
        people.retain(|id| *id != row.asked_by.id || has_private_half);
        people.sort_unstable();
        people.dedup();
        Ok(people)
    }
}
