//! The conversation that a chat is bound to, and what comes into it from there.

use std::sync::Arc;

use antiphon_protocol::answer::{FileRef, Submission};
use antiphon_protocol::api::SendRequest;
use antiphon_protocol::chat::Chat;
use antiphon_protocol::command::SlashCommand;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::rows::InteractionRow;
use antiphon_store::{Commit, PutRecord, Query, RecordFilter, Write};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::outbox::Subject;
use super::{Arrival, Bridge, Changes};
use crate::collections::{COMMANDS, INTERACTIONS, decode};
use crate::entities::{Known, title_row};
use crate::interactions::OpenQuestion;
use crate::records::{Space, random_hex};
use crate::{Address, Ctx, Error, ErrorKind};

/// Starts the id of every conversation that is bound to a chat. Callers cannot use it.
pub(crate) const CHAT_PREFIX: &str = "chat:";

/// Stands where a person would, as the owner of every room's conversation.
pub(crate) const ROOMS: &str = "rooms";

/// By chat. A private chat's is tagged with its person.
pub(crate) const BINDINGS: Space<Binding> = Space::new("surface_bindings");

#[derive(Serialize, Deserialize)]
pub(crate) struct Binding {
    address: Address,
    owner: String,
    /// Whether the agent was chosen for this chat, and so does not follow the bot's.
    pinned: bool,
}

/// The chat of the conversation with this id.
pub(crate) fn chat_of(id: &str) -> Option<Chat> {
    id.strip_prefix(CHAT_PREFIX)?.rsplit_once(':')?.0.parse().ok()
}

/// Whose a new conversation is.
pub(crate) fn owner_of<'a>(address: &Address, creator: &'a Principal) -> &'a str {
    if chat_of(&address.id).is_some_and(|chat| chat.room) { ROOMS } else { &creator.id }
}

impl Ctx {
    /// Whether this is a room's conversation, or one of its children. Anyone in the room reads what it says.
    pub fn in_room(&self) -> bool {
        self.entity_owner() == ROOMS
    }

    /// Whether anyone but the principal can read what it says: it is a room's conversation, or someone else's.
    pub fn is_shared(&self) -> bool {
        self.channel() != crate::Channel::Private
    }

    /// The role that decides which tools and context the wake gets. In a [shared](Self::is_shared) conversation it is
    /// at most a member's, because other people's words steer the model there, and they read the result.
    pub fn role(&self) -> Role {
        if self.is_shared() { self.principal().role.min(Role::Member) } else { self.principal().role }
    }
}

impl Bridge {
    /// The conversation that the chat is bound to, if it has had one.
    pub async fn bound(&self, chat: &Chat) -> Result<Option<Address>, Error> {
        Ok(self.binding(chat).await?.map(|binding| binding.address.clone()))
    }

    /// The chat's conversation, which is created with this title if need be. `agent` is the bot's.
    pub async fn conversation(&self, who: &Principal, chat: &Chat, agent: &str, title: &str) -> Result<Address, Error> {
        let current = self.binding(chat).await?.filter(|it| it.owner == owner_of(&it.address, who));
        let address = match current.filter(|it| it.address.kind == agent || self.is_pinned(it)) {
            Some(binding) => binding.address.clone(),
            None => self.bind(who, chat, agent, false, self.changes()).await?,
        };
        if self.runtime.locate(&address).await?.is_none() {
            match self.runtime.create(who, &address, None, Value::Null).await {
                Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
                _ => {}
            }
            let writes = vec![Write::Put(title_row(title)?), self.runtime.post(chat, Subject::Commands)?];
            self.runtime
                .commit(Commit { writes, ..self.runtime.commit_to(self.reach(&address).await?.entity.id) })
                .await?;
        }
        Ok(address)
    }

    /// Binds the chat to a new conversation: with `chosen` from now on, or else with the agent that it would have had.
    pub async fn start_afresh(
        &self,
        who: &Principal,
        chat: &Chat,
        (agent, chosen): (&str, Option<&str>),
        changes: Changes,
    ) -> Result<(), Error> {
        let earlier = self.binding(chat).await?.filter(|it| self.is_pinned(it));
        let kind = chosen.or(earlier.as_ref().map(|it| it.address.kind.as_str())).unwrap_or(agent);
        self.bind(who, chat, kind, kind != agent, changes).await.map(drop)
    }

    fn is_pinned(&self, binding: &Binding) -> bool {
        binding.pinned && self.runtime.agent(&binding.address.kind).is_ok()
    }

    async fn binding(&self, chat: &Chat) -> Result<Option<Arc<Binding>>, Error> {
        let key = chat.to_string();
        let read = async { Ok(BINDINGS.get(self.runtime.store(), &key).await?.map(|stored| stored.value)) };
        self.runtime.0.surfaces.bindings.get(&key, read).await
    }

    async fn bind(
        &self,
        who: &Principal,
        chat: &Chat,
        agent: &str,
        pinned: bool,
        mut changes: Changes,
    ) -> Result<Address, Error> {
        self.runtime.catch_up(agent).await?;
        if self.runtime.usable_agent(who, agent)?.worker {
            return Err(Error::forbidden(format!("Only a handler can spawn a {agent}.")));
        }
        let address = Address::new(agent, format!("{CHAT_PREFIX}{chat}:{}", random_hex::<8>()));
        let binding = Binding { owner: owner_of(&address, who).to_owned(), address: address.clone(), pinned };
        let record = PutRecord { tag: Some(binding.owner.clone()), ..BINDINGS.put(chat.to_string(), &binding)? };
        changes.writes.push(Write::PutRecord(record));
        changes.commit().await.map(|()| address)
    }

    async fn reach(&self, address: &Address) -> Result<Arc<Known>, Error> {
        self.runtime.reach(&*self.runtime.owner().await?, address).await
    }

    /// Puts a message from a chat in one of that chat's conversations. Its replies come back there.
    pub async fn send(
        &self,
        who: &Principal,
        address: &Address,
        request: SendRequest,
        changes: Changes,
    ) -> Result<(), Error> {
        let known = self.reach(address).await?;
        let chat = chat_of(&address.id).filter(|_| known.entity.owner == owner_of(address, who));
        let arrival = Arrival { chat: chat.ok_or_else(|| Error::forbidden("This is someone else's."))?, changes };
        self.runtime.enqueue_from(who, &known.entity, request, None, Some(arrival)).await.map(drop)
    }

    /// Stops the running wake of one of the chats' conversations.
    pub async fn interrupt(&self, address: &Address, changes: Changes) -> Result<(), Error> {
        let base = self.runtime.commit_to(self.reach(address).await?.entity.id);
        self.runtime.commit(changes.joined_to(Commit { writes: vec![Write::Interrupt], ..base })).await
    }

    /// Stops a task of this person's conversation, or of a room's.
    pub async fn stop_task(&self, who: &Principal, address: &Address, id: &str) -> Result<(), Error> {
        let known = self.reach(address).await?;
        if known.entity.owner != owner_of(address, who) {
            return Err(Error::forbidden("This is someone else's."));
        }
        self.runtime.stop_child(who, &known.entity, id).await
    }

    /// A conversation's commands, unless it has been deleted.
    pub async fn commands(&self, address: &Address) -> Result<Option<Vec<SlashCommand>>, Error> {
        if self.runtime.locate(address).await?.is_none() {
            return Ok(None);
        }
        let rows = self.runtime.find(self.reach(address).await?.entity.id, Query::All(COMMANDS)).await?;
        rows.iter().map(decode).collect::<Result<_, _>>().map(Some)
    }

    /// Whether there is an agent of this name.
    pub fn has_agent(&self, name: &str) -> bool {
        self.runtime.agent(name).is_ok()
    }

    /// Every chat that has had a conversation.
    pub async fn bound_chats(&self) -> Result<Vec<Chat>, Error> {
        let all = self.runtime.store().records(BINDINGS.name, RecordFilter::default()).await?.into_iter();
        Ok(all.filter_map(|it| it.key.parse::<Chat>().ok()).filter(|chat| chat.platform == *self.platform).collect())
    }

    /// A question as it stands, unless its conversation has been deleted.
    pub async fn question(&self, address: &Address, key: &str) -> Result<Option<InteractionRow>, Error> {
        let Some(known) = self.runtime.locate(address).await? else { return Ok(None) };
        self.runtime.row(known.entity.id, INTERACTIONS, key).await?.as_ref().map(decode).transpose()
    }

    /// One of the files of a question, unless it has been erased.
    pub async fn file(&self, file: &FileRef) -> Result<Option<crate::File>, Error> {
        self.runtime.with_content(file.clone()).await
    }

    /// Whether this person is among those who may answer it.
    pub fn may_answer(who: &Principal, question: &InteractionRow) -> bool {
        crate::interactions::admits(&question.audience, who)
    }

    /// A question that this person may answer now, or else the reason why not.
    pub async fn open_question(&self, who: &Principal, address: &Address, key: &str) -> Result<InteractionRow, Error> {
        Ok(self.runtime.open_question(who, address, key).await?.row)
    }

    /// Refuses text that holds a key or one of this person's secrets, before any of it is stored.
    pub async fn screen(&self, who: &Principal, text: &str) -> Result<(), Error> {
        self.runtime.screen_text(who, "", text, false).await
    }

    /// Answers a question from a chat, or with `None` dismisses it.
    pub async fn close_question(
        &self,
        who: &Principal,
        (address, key): (&Address, &str),
        submission: Option<Submission>,
        changes: Changes,
    ) -> Result<(), Error> {
        let runtime = &self.runtime;
        let question = OpenQuestion { from_chat: true, ..runtime.open_question(who, address, key).await? };
        let copied = question.copied();
        let commit = match submission {
            Some(submission) => runtime.plan_answer(who, question, submission).await?.1,
            None => runtime.plan_dismissal(who, address, question)?.1,
        };
        runtime.commit_closing(changes.joined_to(commit), copied).await
    }
}
