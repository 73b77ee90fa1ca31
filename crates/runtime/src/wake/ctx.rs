//! The handler's view of its wake.

use std::sync::Arc;

use antiphon_protocol::answer::Answer;
use antiphon_protocol::api::{Located, ProfilePatch};
use antiphon_protocol::composer::ComposerInput;
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::{Event, ScheduleRow};
use antiphon_protocol::widgets::Segment;
use antiphon_protocol::{marker, time};
use jiff::ZonedDateTime;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::effects::{Effect, NewReply};
use super::outbox::Outgoing;
use super::reply::Terms;
use super::run::Run;
use super::{InboxMessage, Question, Reply, Resume, Wake};
use crate::collections::{STATE, decode};
use crate::commands::{self, CommandSet};
use crate::entities::CHILD_PREFIX;
use crate::{Address, Outcome, Page, Runtime, Timer};

/// The effects of a wake, or of one of its steps, that have not landed yet.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) parent: Option<Arc<Scope>>,
    /// The names of the steps that lead here. Empty for the wake itself.
    pub(super) path: String,
    /// The key and the row of the step that this is.
    pub(super) step: Option<(String, antiphon_protocol::rows::StepRow)>,
    pub(super) pending: Mutex<Pending>,
}

#[derive(Default)]
pub(super) struct Pending {
    pub(super) effects: Vec<Effect>,
    pub(super) step_names: std::collections::HashMap<String, u32>,
    pub(super) detail: Option<antiphon_protocol::model::StepDetail>,
    keys_made: u32,
}

/// What a handler reads and does. Clones are cheap and share the wake.
///
/// Methods that do something only note an effect. All of a wake's effects land together when its handler returns
/// `Ok`, or not at all.
#[derive(Clone)]
pub struct Ctx {
    pub(super) run: Arc<Run>,
    pub(super) scope: Arc<Scope>,
}

impl Ctx {
    /// Why the handler is running.
    pub fn wake(&self) -> &Wake {
        &self.run.wake
    }

    /// The wake's inbox message, if it has one.
    pub fn message(&self) -> Option<&InboxMessage> {
        if let Wake::Inbox(message) = self.wake() { Some(message) } else { None }
    }

    /// What the person typed, if that is why the handler is running.
    pub fn input(&self) -> Option<ComposerInput> {
        self.message()?.input()
    }

    /// The answer to a question, if that is why the handler is running.
    pub fn answer(&self) -> Option<Answer> {
        self.message()?.answer()
    }

    /// How a permission card ended, if that is why the handler is running. An allowed call has already run.
    pub fn decision(&self) -> Option<&crate::Decision> {
        self.run.decision.get()
    }

    pub(crate) fn set_decision(&self, decision: crate::Decision) {
        self.run.decision.get_or_init(|| decision);
    }

    /// Who the wake acts as: its sender or answerer, or else whoever arranged it.
    pub fn principal(&self) -> &Principal {
        &self.run.principal
    }

    /// The time now, in the principal's time zone.
    pub fn now(&self) -> ZonedDateTime {
        let changed = self.last_pending(|effect| match effect {
            Effect::Profile(patch) => time::zone(patch.time_zone.as_deref()?).ok(),
            _ => None,
        });
        changed.map_or_else(
            || self.runtime().now_for(self.principal()),
            |zone| self.runtime().now().to_zoned_datetime(zone),
        )
    }

    /// The principal's timers in every conversation, soonest first, with this wake's own changes.
    /// In a room, only those that were set in its conversation.
    pub async fn schedules(&self) -> Outcome<Vec<Located<ScheduleRow>>> {
        let mut all = self.runtime().schedules(self.principal()).await?.schedules;
        let (here, now) = (self.run.entity().address(), self.now());
        all.retain(|it| it.entity == here || !self.is_shared());
        for scope in self.scopes().collect::<Vec<_>>().into_iter().rev() {
            for effect in &scope.pending.lock().effects {
                if let Effect::Schedule(key, _) | Effect::Unschedule(key) = effect {
                    all.retain(|it| it.entity != here || it.key != *key);
                }
                if let Effect::Schedule(key, timer) = effect {
                    all.push(Located {
                        entity: here.clone(),
                        key: key.clone(),
                        value: timer.to_row(&self.principal().id, &now)?,
                    });
                }
            }
        }
        all.sort_by_key(|it| it.value.due_at);
        Ok(all)
    }

    /// This entity's address.
    pub fn address(&self) -> Address {
        Address::of(self.run.entity())
    }

    /// The entity that spawned this one.
    pub fn parent(&self) -> Option<Address> {
        self.run.entity().parent.as_deref()?.parse().ok()
    }

    /// The runtime, for reading beyond this entity. Its writes are not effects: they land at once, and may repeat.
    pub fn runtime(&self) -> &Runtime {
        self.run.runtime()
    }

    /// Runs the wake's slash commands, and says whether nothing is left to do.
    /// See [`Agent::without_dispatcher`](crate::Agent::without_dispatcher).
    pub async fn dispatch(&self) -> Outcome<bool> {
        commands::dispatch(self).await
    }

    /// The end of the conversation, as a chat view would load it: up to `turns` inbox rows and as many replies.
    pub async fn history(&self, turns: usize) -> Outcome<Vec<Event>> {
        Ok(self.runtime().timeline_of(self.run.entity().id, &Page::newest(turns)).await?.events()?)
    }

    /// Replies. Each choice and form in the reply becomes a stored question for the principal.
    pub fn reply(&self, reply: impl Into<Reply>) {
        self.push_reply(self.run.message_key(), reply.into().0, Terms::default(), false);
    }

    /// Replies with text in which widget markers are read, as a model's output is.
    ///
    /// Markers are proposals, since whoever wrote the text may have been talked into anything.
    pub fn reply_with_markers(&self, text: &str) {
        let segments = marker::parse_for(self.run.principal.role, text, &self.runtime().0.markers);
        self.push_reply(self.run.message_key(), segments, Terms::default(), true);
    }

    /// Asks a question and returns its key. The answer is a later wake.
    pub fn ask(&self, question: Question) -> String {
        let Question { mut lead, widget, terms } = question;
        let answerable = widget.clone().key_slot().is_some();
        lead.push(widget);
        let key = self.push_reply(self.run.message_key(), lead, terms, false).filter(|_| answerable);
        key.unwrap_or_else(|| {
            self.push(Effect::Fault("`ask` needs a widget that can be answered, such as a choice or a form.".into()));
            String::new()
        })
    }

    /// Cancels a question, unless it is already closed.
    pub fn cancel_question(&self, key: impl Into<String>) {
        self.push(Effect::CancelQuestion(key.into()));
    }

    /// One of this entity's own values, as the handler last set it.
    pub async fn state<T: DeserializeOwned>(&self, key: &str) -> Outcome<Option<T>> {
        let unsaved = self.last_pending(|effect| match effect {
            Effect::SetState(set, value) if set == key => Some(value.clone()),
            _ => None,
        });
        Ok(match unsaved {
            Some(value) => value.map(serde_json::from_value).transpose()?,
            None => self.runtime().row(self.run.entity().id, STATE, key).await?.as_ref().map(decode).transpose()?,
        })
    }

    /// Sets one of this entity's own values. No client can read them.
    pub fn set_state(&self, key: impl Into<String>, value: impl Serialize) {
        self.push_with(value, |value| Effect::SetState(key.into(), Some(value)));
    }

    /// Removes one of this entity's own values.
    pub fn remove_state(&self, key: impl Into<String>) {
        self.push(Effect::SetState(key.into(), None));
    }

    /// Sets a timer, in place of any other with this key. Its wake acts as this wake's principal.
    pub fn schedule(&self, key: impl Into<String>, timer: Timer) {
        self.push(Effect::Schedule(key.into(), timer));
    }

    /// Removes a timer.
    pub fn unschedule(&self, key: impl Into<String>) {
        self.push(Effect::Unschedule(key.into()));
    }

    /// Sends a message to another entity. If it is refused, this one is woken with `send_refused`.
    pub fn send(&self, to: &Address, kind: &str, payload: impl Serialize) {
        let key = self.new_key();
        self.push_with(payload, |payload| {
            Effect::Out(key, Outgoing::Send { to: to.clone(), kind: kind.into(), payload })
        });
    }

    /// Creates a child entity of this type. This one observes it, and it is deleted with this one.
    pub fn spawn(&self, kind: &str, args: impl Serialize) -> Address {
        let key = self.new_key();
        let child = Address::new(kind, format!("{CHILD_PREFIX}{key}"));
        self.push_with(args, |args| Effect::Out(key, Outgoing::Spawn { child: child.clone(), args }));
        child
    }

    /// Has this entity woken whenever that one finishes a wake or changes a collection.
    pub fn observe(&self, entity: &Address) {
        self.push(Effect::Out(self.new_key(), Outgoing::Observe { target: entity.clone(), on: true }));
    }

    /// Undoes [`observe`](Self::observe).
    pub fn unobserve(&self, entity: &Address) {
        self.push(Effect::Out(self.new_key(), Outgoing::Observe { target: entity.clone(), on: false }));
    }

    /// Gives the conversation this title, unless it has one.
    pub fn suggest_title(&self, title: impl Into<String>) {
        self.push(Effect::SuggestTitle(title.into()));
    }

    /// Gives an untitled conversation this title, such as "Help", until one is suggested.
    pub fn placeholder_title(&self, title: impl Into<String>) {
        self.push(Effect::PlaceholderTitle(title.into()));
    }

    /// Changes the principal's name or time zone.
    pub fn update_profile(&self, patch: ProfilePatch) {
        let moves_timers = patch.time_zone.is_some();
        self.push(Effect::Profile(patch));
        if moves_timers {
            self.push(Effect::Out(self.new_key(), Outgoing::Rearm));
        }
    }

    /// A key that nothing else in the installation has. A rerun of the wake gets the same keys in the same order.
    pub fn new_key(&self) -> String {
        let mut pending = self.scope.pending.lock();
        pending.keys_made += 1;
        let (entity, turn, count) = (self.run.entity().id, self.run.turn, pending.keys_made);
        match self.scope.path.as_str() {
            "" => format!("{entity}-{turn}-{count}"),
            path => format!("{entity}-{turn}-{:.12}-{count}", crate::records::digest(path)),
        }
    }

    pub(crate) fn entity_owner(&self) -> &str {
        &self.run.entity().owner
    }

    pub(crate) fn entity_id(&self) -> antiphon_store::EntityId {
        self.run.entity().id
    }

    pub(crate) fn command_set(&self) -> Arc<CommandSet> {
        self.runtime()
            .agent(&self.run.entity().kind)
            .map(|agent| self.runtime().commands_of(&agent))
            .unwrap_or_default()
    }

    pub(crate) fn edit_commands(&self, edit: commands::Edit) {
        self.push(Effect::Commands(edit));
    }

    /// The changes to commands that have not landed yet, oldest first.
    pub(crate) fn command_edits(&self) -> Vec<commands::Edit> {
        let scopes: Vec<_> = std::iter::successors(Some(&self.scope), |scope| scope.parent.as_ref()).collect();
        let own = |scope: &Arc<Scope>| -> Vec<_> {
            scope.pending.lock().effects.iter().filter_map(Effect::command_edit).cloned().collect()
        };
        scopes.into_iter().rev().flat_map(own).collect()
    }

    pub(crate) fn resume(&self) -> Option<&Resume> {
        self.run.resume.as_ref()
    }

    /// This scope, and then those around it.
    pub(super) fn scopes(&self) -> impl Iterator<Item = &Arc<Scope>> {
        std::iter::successors(Some(&self.scope), |scope| scope.parent.as_ref())
    }

    /// What `pick` finds in the latest effect that has not landed, so that a handler reads its own changes.
    pub(super) fn last_pending<T>(&self, pick: impl Fn(&Effect) -> Option<T>) -> Option<T> {
        self.scopes().find_map(|scope| scope.pending.lock().effects.iter().rev().find_map(&pick))
    }

    pub(super) fn push(&self, effect: Effect) {
        self.scope.pending.lock().effects.push(effect);
    }

    fn push_with(&self, value: impl Serialize, effect: impl FnOnce(Value) -> Effect) {
        self.push(serde_json::to_value(value).map_or_else(|error| Effect::Fault(error.to_string()), effect));
    }

    /// Gives each question its key, and returns the last.
    pub(super) fn push_reply(
        &self,
        key: String,
        mut segments: Vec<Segment>,
        terms: Terms,
        proposed: bool,
    ) -> Option<String> {
        let slots = segments.iter_mut().filter_map(Segment::key_slot);
        let question = slots.fold(None, |_, slot| Some(slot.insert(self.question_key()).clone()));
        self.push(Effect::Reply(Box::new(NewReply { key, segments, terms, proposed })));
        question
    }

    /// It sorts beside the wake's other rows, and is still the same in a rerun.
    fn question_key(&self) -> String {
        let time = self.message().map(|message| crate::inbox::key_prefix(message.received_at));
        time.unwrap_or_default() + &self.new_key()
    }

    pub(super) fn take_effects(&self) -> Vec<Effect> {
        std::mem::take(&mut self.scope.pending.lock().effects)
    }
}
