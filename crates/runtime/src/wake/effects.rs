//! Turns a handler's effects into the checks and writes of one commit.

use std::collections::HashMap;

use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::people::{Person, Role};
use antiphon_protocol::rows::{
    Audience, InteractionRow, InteractionStatus, ManifestRow, MessageRow, MessageStatus, ScheduleRow,
};
use antiphon_protocol::secrets::AuditAction;
use antiphon_protocol::widgets::{Code, Field, FollowupKind, Segment, Text, escape_markdown};
use antiphon_protocol::{composer, marker};
use antiphon_store::{Check, Put, Write};
use serde_json::Value;

use super::outbox::Outgoing;
use super::reply::Terms;
use super::run::Run;
use crate::collections::{CONTINUATIONS, INTERACTIONS, MANIFESTS, MESSAGES, SCHEDULES, STATE, decode, put};
use crate::interactions::{OpenQuestion, interaction_put};
use crate::nesting::check_nesting;
use crate::schedules::schedule_put;
use crate::{Error, Timer};

/// A question keeps this much of the text before it.
const PROMPT_CHARS: usize = 2000;

/// Something that a handler has asked for.
#[derive(Debug)]
pub(super) enum Effect {
    Reply(Box<NewReply>),
    CancelQuestion(String),
    SetState(String, Option<Value>),
    Schedule(String, Timer),
    Unschedule(String),
    /// An outbox row, with its key.
    Out(String, Outgoing),
    SuggestTitle(String),
    PlaceholderTitle(String),
    Transcript(Write),
    Commands(crate::commands::Edit),
    Profile(ProfilePatch),
    Secret(crate::secrets::SecretEffect),
    /// An effect that could not be made, which fails the wake.
    Fault(String),
}

impl Effect {
    pub(super) fn command_edit(&self) -> Option<&crate::commands::Edit> {
        if let Self::Commands(edit) = self { Some(edit) } else { None }
    }
}

#[derive(Debug)]
pub(super) struct NewReply {
    pub(super) key: String,
    pub(super) segments: Vec<Segment>,
    pub(super) terms: Terms,
    /// Whether the widgets came from markers.
    pub(super) proposed: bool,
}

/// A commit in the making.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) checks: Vec<Check>,
    pub(super) writes: Vec<Write>,
    /// The streamed replies that it completes.
    pub(super) completed_streams: Vec<String>,
    /// The questions that it asks, which a later effect may cancel before they are stored.
    asked: HashMap<String, InteractionRow>,
    /// The addresses of the children that it spawns, by id.
    spawned: HashMap<String, String>,
}

impl Plan {
    pub(super) fn of(writes: Vec<Write>) -> Self {
        Self { writes, ..Self::default() }
    }

    pub(super) fn put(&mut self, put: Put) {
        self.writes.push(Write::Put(put));
    }
}

impl Run {
    /// Adds the effects to the plan, or refuses all of them.
    pub(super) async fn plan_effects(&self, effects: &[Effect], plan: &mut Plan) -> Result<(), Error> {
        let edits: Vec<_> = effects.iter().filter_map(Effect::command_edit).collect();
        if !edits.is_empty() {
            let declared = self.runtime().commands_of(&*self.runtime().agent(&self.entity().kind)?);
            if let Some((check, writes)) = self.runtime().plan_commands(self.entity().id, &declared, &edits).await? {
                plan.checks.push(check);
                plan.writes.extend(writes);
            }
        }
        self.plan_title(effects, plan).await?;
        let chat = || self.holder.route.as_ref().and_then(crate::surfaces::Route::continues_in);
        for effect in effects {
            match effect {
                Effect::Commands(_) | Effect::SuggestTitle(_) | Effect::PlaceholderTitle(_) => {}
                Effect::Reply(reply) => {
                    let row = self.plan_reply(reply, plan).await?;
                    plan.put(put(MESSAGES, &reply.key, &row)?);
                }
                Effect::CancelQuestion(key) => self.plan_cancel(key, plan).await?,
                Effect::SetState(key, Some(value)) => {
                    check_nesting(value)?;
                    self.refuse_secret_in("The state", &(key, value)).await?;
                    plan.put(put(STATE, key, value)?);
                }
                Effect::SetState(key, None) => plan.writes.push(Write::Delete(STATE, key.clone())),
                Effect::Schedule(key, timer) => {
                    let row = ScheduleRow { chat: chat(), ..self.runtime().timer_row(timer, &self.principal).await? };
                    self.refuse_secret_in("A timer", &row).await?;
                    plan.put(schedule_put(key, &row)?);
                }
                Effect::Unschedule(key) => plan.writes.push(Write::Delete(SCHEDULES, key.clone())),
                Effect::Out(key, outgoing) => {
                    self.refuse_secret_in("What is sent to another entity", outgoing).await?;
                    if let Outgoing::Spawn { child, .. } = outgoing {
                        let row = ManifestRow::Child { entity: child.to_string(), chat: chat() };
                        plan.put(put(MANIFESTS, &child.id, &row)?);
                        plan.spawned.insert(child.id.clone(), child.to_string());
                    }
                    plan.put(outgoing.put_for(key, &self.principal.id, chat())?);
                }
                Effect::Profile(patch) => {
                    let (_, check, write) = self.runtime().plan_profile(&self.principal.id, patch).await?;
                    plan.checks.push(check);
                    plan.writes.push(write);
                }
                Effect::Secret(effect) => self.plan_secret_effect(effect, plan).await?,
                Effect::Transcript(write) => plan.writes.push(write.clone()),
                Effect::Fault(message) => return Err(Error::invalid_at("", message)),
            }
        }
        Ok(())
    }

    /// Plans the reply's questions and the removal of its deltas, and gives its row.
    pub(super) async fn plan_reply(&self, reply: &NewReply, plan: &mut Plan) -> Result<MessageRow, Error> {
        let mut segments: Vec<Segment> = Vec::with_capacity(reply.segments.len());
        for segment in &reply.segments {
            let segment = self.vet(segment.clone(), reply.proposed, plan).await?;
            if let Some(key) = segment.key() {
                self.plan_question(key, &segment, &segments, &reply.terms, plan).await?;
            }
            segments.push(segment);
        }
        let created_at = self.streams.plan_completion(&reply.key, plan).unwrap_or_else(|| self.runtime().millis());
        Ok(MessageRow { segments, created_at, ..self.empty_reply(MessageStatus::Completed) })
    }

    async fn plan_question(
        &self,
        key: &str,
        block: &Segment,
        before: &[Segment],
        terms: &Terms,
        plan: &mut Plan,
    ) -> Result<(), Error> {
        if matches!(block, Segment::Permission(_)) && !matches!(terms.continuation.resume, Some(super::Resume::Tool(_)))
        {
            return Err(Error::invalid_at("", "Only `call_tool` can show a permission card."));
        }
        let mut audience = terms.audience.clone();
        let asker = &self.principal.id;
        audience.room &= self.entity().owner == crate::surfaces::ROOMS;
        let is_open = audience.role.is_some() || audience.room;
        if audience.people.is_empty() && !is_open {
            audience.people.push(asker.clone());
        }
        audience.except = terms.exclude_asker.then(|| asker.clone());
        if !is_open && audience.people.iter().all(|person| Some(person) == audience.except.as_ref()) {
            return Err(Error::invalid_at(
                "",
                "Nobody could answer a question that is asked only of the person it excludes.",
            ));
        }
        let asked_of = self.named_people(&terms.audience).await?;
        for (index, to) in terms.shown_in.iter().enumerate() {
            let show = Outgoing::Show { to: to.clone(), question: key.to_owned() };
            plan.put(show.put(&format!("{key}-show-{index}"), asker)?);
        }
        let (prompt, prompt_is_markdown) = prompt_from(before);
        let row = InteractionRow {
            block: block.clone(),
            prompt: (!prompt.is_empty()).then_some(prompt),
            prompt_is_markdown,
            files: self.runtime().files_of(self.entity().id, &terms.files).await?,
            status: InteractionStatus::Open,
            audience,
            asked_of,
            shown_in: terms.shown_in.iter().map(ToString::to_string).collect(),
            origin: None,
            chat: self.holder.route.as_ref().and_then(crate::surfaces::Route::asks_in),
            asked_by: self.principal.as_ref().into(),
            expires_at: terms.deadline.map(|deadline| deadline.as_millisecond()),
            answer: None,
            created_at: self.runtime().millis(),
        };
        let mut write = interaction_put(key, &row)?;
        write.tags.extend_from_slice(&terms.tags);
        plan.put(write);
        plan.writes.extend(self.runtime().plan_request(&self.entity().address(), key, &row)?);
        plan.asked.insert(key.to_owned(), row);
        if !terms.continuation.context.is_null() || terms.continuation.resume.is_some() || terms.continuation.copied {
            check_nesting(&terms.continuation.context)?;
            self.refuse_secret_in("A question's context", &terms.continuation.context).await?;
            plan.put(put(CONTINUATIONS, key, &terms.continuation)?);
        }
        Ok(())
    }

    /// A mistyped id would leave a question that nobody ever sees, so some of those named must exist.
    async fn named_people(&self, audience: &Audience) -> Result<Vec<Person>, Error> {
        let mut people = Vec::new();
        for id in &audience.people {
            people.extend(self.runtime().principal(id).await?.as_deref().map(Person::from));
        }
        match audience.people.first() {
            Some(id) if people.is_empty() && audience.role.is_none() => {
                Err(Error::invalid_at("", format!("There is no person with the id {id:.80?} to ask.")))
            }
            _ => Ok(people),
        }
    }

    async fn plan_cancel(&self, key: &str, plan: &mut Plan) -> Result<(), Error> {
        if let Some(row) = plan.asked.remove(key) {
            plan.put(interaction_put(key, &InteractionRow { status: InteractionStatus::Cancelled, ..row })?);
        } else {
            let entity = self.entity().id;
            let Some(stored) = self.runtime().row(entity, INTERACTIONS, key).await? else { return Ok(()) };
            let question = OpenQuestion::read(entity, &stored)?;
            if question.row.status != InteractionStatus::Open {
                return Ok(());
            }
            if !question.row.shown_in.is_empty() {
                let update = Outgoing::UpdateCopies { question: key.to_owned() };
                plan.put(update.put(&format!("{key}-copies"), &self.principal.id)?);
            }
            let (by, entity) = (Some(self.principal.as_ref().into()), self.entity().address());
            plan.writes.extend(self.runtime().audit_request(
                &question.row,
                AuditAction::Cancelled,
                by,
                Some(&entity),
            )?);
            let (check, write) = question.close(InteractionStatus::Cancelled)?;
            plan.checks.push(check);
            plan.writes.push(write);
        }
        plan.writes.push(Write::Delete(CONTINUATIONS, key.to_owned()));
        Ok(())
    }

    /// The segment as it may be shown here: a widget that would not work becomes a note.
    pub(super) async fn vet(&self, mut segment: Segment, proposed: bool, plan: &Plan) -> Result<Segment, Error> {
        // The parser has checked what it made.
        if !proposed {
            segment.check(self.runtime().limits()).map_err(|problem| {
                Error::invalid_at("", format!("The reply has a widget that is not valid: {problem}"))
            })?;
        }
        if !matches!(segment, Segment::Text(_) | Segment::Code(_)) {
            self.refuse_secret_in("A widget", &segment).await?;
        }
        match &mut segment {
            Segment::Config(card) if self.principal.role != Role::Owner => {
                return Ok(Segment::note(format!("Only the owner can change the settings of {}.", card.plugin_id)));
            }
            Segment::Config(card) => {
                card.plugin_id.make_ascii_lowercase();
                if !self.runtime().0.plugins.has_card(&card.plugin_id) {
                    return Ok(Segment::note(format!("There is no plugin called {}.", card.plugin_id)));
                }
            }
            Segment::Ui(ui) if self.principal.role < antiphon_protocol::ui::LEAST_ROLE => return Ok(ui.spec.to_code()),
            Segment::Task(task) => {
                task.entity = self.child_address(&task.thread_id, plan).await?;
                if task.entity.is_none() {
                    return Ok(Segment::note(format!("{} (not a task of this conversation)", task.title)));
                }
            }
            Segment::Form(form) if proposed => form.fields.iter_mut().for_each(Field::protect),
            Segment::Text(Text { text, .. }) | Segment::Code(Code { text, .. }) if self.has_read_secret() => {
                *text = self.runtime().mask(&self.principal, text).await?;
            }
            Segment::Followups(followups) if proposed => {
                let sent = followups.options.iter_mut().filter(|option| option.kind == FollowupKind::Reply);
                for option in sent.filter(|option| !composer::parse_commands(&option.payload).is_empty()) {
                    option.kind = FollowupKind::Prompt;
                }
            }
            _ => {}
        }
        Ok(segment)
    }

    pub(super) async fn child_address(&self, id: &str, plan: &Plan) -> Result<Option<String>, Error> {
        if let Some(address) = plan.spawned.get(id) {
            return Ok(Some(address.clone()));
        }
        let manifest = self.runtime().row(self.entity().id, MANIFESTS, id).await?;
        let Some(ManifestRow::Child { entity, .. }) = manifest.as_ref().map(decode).transpose()? else {
            return Ok(None);
        };
        Ok(Some(entity))
    }
}

/// The prose and code at the end of `before` as one text, and whether that is Markdown.
fn prompt_from(before: &[Segment]) -> (String, bool) {
    let start = before.iter().rposition(|segment| !matches!(segment, Segment::Text(_) | Segment::Code(_)));
    let lead = &before[start.map_or(0, |widget| widget + 1)..];
    let is_markdown = !lead.iter().all(|segment| matches!(segment, Segment::Text(Text { plain: true, .. })));
    let write = |segment: &Segment| match segment {
        Segment::Text(Text { text, plain: true }) if is_markdown => escape_markdown(text),
        Segment::Code(_) => marker::serialize(segment),
        _ => segment.plain_text(),
    };
    let text = lead.iter().map(write).collect::<Vec<_>>().join(if is_markdown { "\n\n" } else { "\n" });
    (text.trim().chars().take(PROMPT_CHARS).collect(), is_markdown)
}
