//! Carries out reactions. A flow is one chain of them, from a command or a message to its last question or timer.

use std::collections::BTreeMap;
use std::sync::Arc;

use antiphon_protocol::answer::Answer;
use antiphon_protocol::layout::shorten;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::time::{self, Date, DateTime};
use antiphon_protocol::widgets::{Field, FieldType, Followups, Form, Segment};
use antiphon_runtime::{Ctx, Outcome, Question, Reply, Timer};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::format::{CommandSpec, FieldSpec, QuestionSpec, Reaction};
use super::read::Version;
use super::timers::{self, Alarm};
use super::variables::{ANSWERED_BY, CLAIMS};
use super::{desk, model, template};

/// The key of a [`Waiting`] in a question's context.
const WAITING: &str = "flow";
const TITLE_LENGTH: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Flow {
    /// The id of whoever began it. Its questions, timers and prompts are theirs, whoever has answered since.
    pub(super) person: String,
    /// The answers as a person reads them, and what is built in.
    pub(super) values: BTreeMap<String, String>,
    pub(super) moments: BTreeMap<String, Timestamp>,
    /// The ids of its uploads, by field.
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// The keys of the timers that it has started, by schedule.
    pub(super) timers: BTreeMap<String, String>,
}

/// What an open question keeps.
#[derive(Serialize, Deserialize)]
pub(super) struct Waiting {
    flow: Flow,
    asked: Asked,
    /// The questions that it can lead to, in case a later version has lost them.
    onward: BTreeMap<String, QuestionSpec>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Asked {
    Arguments(String, Box<CommandSpec>),
    Question(String, Box<QuestionSpec>),
}

impl Flow {
    pub(super) fn begin(ctx: &Ctx) -> Self {
        let (person, key) = (ctx.principal(), ctx.new_key());
        let customer = person.customer.as_ref().map(|it| it.external_id.as_str()).unwrap_or_default();
        // Most wakes begin one flow, so its count says nothing.
        let reference = key.strip_suffix("-1").unwrap_or(&key);
        let values = [("person", &*person.name), ("customer_id", customer), ("reference", reference)];
        let values = values.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Self {
            person: person.id.clone(),
            values,
            moments: BTreeMap::new(),
            files: BTreeMap::new(),
            timers: BTreeMap::new(),
        }
    }

    /// An answer that was left out, or is on another path, is empty.
    pub(super) fn value(&self, name: &str) -> String {
        self.values.get(name).cloned().unwrap_or_default()
    }

    fn take(&mut self, fields: &[FieldSpec], values: &Map<String, Value>) {
        for field in fields.iter().map(FieldSpec::field) {
            let value = values.get(&field.name).unwrap_or(&Value::Null);
            self.moments.remove(&field.name);
            if let (FieldType::Datetime, Ok(moment)) = (field.kind, DateTime::deserialize(value)) {
                self.moments.insert(field.name.clone(), moment.timestamp());
            }
            self.files.remove(&field.name);
            self.files.extend(value["id"].as_str().map(|id| (field.name.clone(), id.to_owned())));
            self.values.insert(field.name.clone(), in_words(&field, value));
        }
    }
}

fn in_words(field: &Field, value: &Value) -> String {
    let spelt = match field.kind {
        FieldType::Checkbox => Some(if value == true { "Yes" } else { "No" }.to_owned()),
        FieldType::Date => Date::deserialize(value).ok().map(|date| time::spell_date(date.0)),
        FieldType::Datetime => DateTime::deserialize(value).ok().map(|moment| time::spell(&moment.zoned())),
        FieldType::Multiselect => Vec::<String>::deserialize(value).ok().map(|picks| picks.join(", ")),
        FieldType::File | FieldType::Image => value["name"].as_str().map(str::to_owned),
        _ => None,
    };
    spelt.unwrap_or_else(|| as_text(value))
}

pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Waiting {
    /// What the question that this wake closes had kept, if a flow asked it.
    pub(super) fn of(ctx: &Ctx) -> Outcome<Option<Self>> {
        Ok(ctx.message().and_then(|it| it.context.get(WAITING)).map(Self::deserialize).transpose()?)
    }

    pub(super) async fn resume(self, ctx: &Ctx, version: &Arc<Version>) -> Outcome {
        let mut turn = Turn { ctx, version, flow: self.flow, onward: self.onward };
        match (self.asked, ctx.answer()) {
            (Asked::Arguments(name, command), Some(answer)) => {
                // The person's role may have changed since, and so may the command's.
                let current = version.manifest.commands.get(&name).and_then(|it| it.role);
                if command.role.max(current) > Some(ctx.principal().role) {
                    ctx.reply(Segment::plain(format!("/{name} is only for people with a higher role.")));
                    return Ok(());
                }
                let mut values = answer.values.unwrap_or_default();
                command.declaration(&name).fill_defaults(&mut values);
                turn.run(&command, &values).await
            }
            (Asked::Arguments(..), None) => Ok(()),
            (Asked::Question(name, question), Some(answer)) => turn.answered(name, &question, answer).await,
            (Asked::Question(_, question), None) => {
                turn.react(&question.terms().unanswered.clone().unwrap_or_default()).await
            }
        }
    }
}

/// One wake's part of a flow.
pub(super) struct Turn<'a> {
    pub(super) ctx: &'a Ctx,
    pub(super) version: &'a Arc<Version>,
    pub(super) flow: Flow,
    onward: BTreeMap<String, QuestionSpec>,
}

impl<'a> Turn<'a> {
    pub(super) fn new(ctx: &'a Ctx, version: &'a Arc<Version>, flow: Flow) -> Self {
        Self { ctx, version, flow, onward: BTreeMap::new() }
    }

    pub(super) fn begin(ctx: &'a Ctx, version: &'a Arc<Version>) -> Self {
        Self::new(ctx, version, Flow::begin(ctx))
    }

    pub(super) async fn run(mut self, command: &CommandSpec, values: &Map<String, Value>) -> Outcome {
        self.flow.take(&command.arguments, values);
        self.react(&command.then).await
    }

    async fn answered(&mut self, name: String, question: &QuestionSpec, answer: Answer) -> Outcome {
        self.flow.values.insert(ANSWERED_BY.to_owned(), answer.by.name);
        let reaction = match question {
            QuestionSpec::Form(form) => {
                self.flow.take(&form.fields, &answer.values.unwrap_or_default());
                form.then.clone()
            }
            QuestionSpec::Choice(choice) => {
                let picked = answer.value.unwrap_or_default();
                let branch = choice.options.iter().find(|it| it.label() == picked).and_then(|it| it.then());
                self.flow.values.insert(name, picked);
                branch.map_or_else(|| choice.then.clone(), |branch| branch.over(&choice.then))
            }
        };
        // With nothing else to do, an answer is the model's to deal with.
        if reaction.does_nothing() && self.is_own() && model::is_available(self.ctx, self.version) {
            return model::converse(self.ctx, self.version, None).await;
        }
        self.react(&reaction).await
    }

    /// Whether the wake acts as the flow's person, and not as someone who was asked.
    fn is_own(&self) -> bool {
        self.ctx.principal().id == self.flow.person
    }

    pub(super) async fn react(&mut self, reaction: &Reaction) -> Outcome {
        let ctx = self.ctx;
        let Some(person) = ctx.runtime().principal(&self.flow.person).await? else { return Ok(()) };
        if let Some(subject) = reaction.subject.as_deref().map(|it| self.plain(it)).filter(|it| !it.trim().is_empty()) {
            ctx.suggest_title(subject);
        }
        if let Some(name) = &reaction.stop {
            timers::stop(self, &person, name).await?;
        }
        if let Some(name) = &reaction.start {
            timers::start(self, name);
        }
        if let Some(text) = &reaction.tell {
            let text = template::markdown(text, |name| claim(&person, name).unwrap_or_else(|| self.flow.value(name)));
            desk::tell(ctx, text, reaction.tell_role.unwrap_or(Role::Owner)).await?;
        }
        let reply = self.reply(reaction);
        match reaction.prompt.as_deref().map(|prompt| self.plain(prompt)) {
            Some(prompt) if self.is_own() => {
                // It lands now, so that it stands before the model's words.
                let first = async |ctx: Ctx| {
                    reply.into_iter().for_each(|reply| ctx.reply(reply));
                    Ok(())
                };
                ctx.remember("reply", first).await?;
                model::converse(ctx, self.version, Some(prompt)).await?;
            }
            prompt => {
                reply.into_iter().for_each(|reply| ctx.reply(reply));
                // The person's words must never steer a model that has the tools of whoever answered.
                if let Some(prompt) = prompt {
                    let timer = Timer::at(ctx.now().timestamp()).payload(json!(Alarm::Prompt(prompt)));
                    ctx.schedule(ctx.new_key(), timer.acting_as(&person.id));
                }
            }
        }
        if let Some(name) = &reaction.ask {
            self.ask(name, &Map::new());
        }
        Ok(())
    }

    fn plain(&self, text: &str) -> String {
        template::plain(text, |name| self.flow.value(name))
    }

    fn markdown(&self, text: Option<&str>) -> Option<String> {
        Some(template::markdown(text?, |name| self.flow.value(name))).filter(|text| !text.trim().is_empty())
    }

    fn reply(&self, reaction: &Reaction) -> Option<Reply> {
        let offer = |all: &Vec<String>| all.iter().fold(Followups::new(), |set, it| set.reply(it, it)).into();
        let text = self.markdown(reaction.reply.as_deref()).map(Segment::text);
        let segments: Vec<Segment> = text.into_iter().chain(reaction.suggest.as_ref().map(offer)).collect();
        (!segments.is_empty()).then_some(Reply(segments))
    }

    fn question(&self, name: &str) -> Option<&QuestionSpec> {
        self.version.questions.get(name).or_else(|| self.onward.get(name))
    }

    /// Asks a form or a choice. `given` has words that a model proposes for its fields.
    pub(super) fn ask(&self, name: &str, given: &Map<String, Value>) {
        let Some(spec) = self.question(name) else { return };
        let (mut widget, terms) = (spec.widget(name), spec.terms());
        if let Segment::Form(form) = &mut widget {
            model::prefill(self.ctx, form, given);
            let title = form.title.as_deref().map(|title| shorten(&self.plain(title), TITLE_LENGTH).into_owned());
            form.title = title.filter(|title| !title.trim().is_empty());
        }
        let mut question = Question::new(widget);
        if let Some(text) = self.markdown(terms.text.as_deref()) {
            question = question.text(text);
        }
        if let Some(moment) = terms.deadline.as_deref().and_then(|it| timers::later(self.ctx.now().timestamp(), it)) {
            question = question.deadline(moment);
        }
        question = match terms.audience {
            Some(role) => {
                let files = self.flow.files.values().take(self.ctx.runtime().limits().attachments);
                let question = files.fold(question.of_role(role), Question::file);
                if terms.excluding_requester { question.excluding_requester() } else { question }
            }
            None if self.is_own() => question,
            None => question.of(&self.flow.person),
        };
        let next = spec.reactions().into_iter().filter_map(|(_, it)| it.ask.as_deref()).collect();
        self.wait(question, Asked::Question(name.to_owned(), Box::new(spec.clone())), next);
    }

    /// Asks for a command's arguments.
    pub(super) fn ask_arguments(&self, name: &str, command: &CommandSpec, form: Form) {
        let asked = Asked::Arguments(name.to_owned(), Box::new(command.clone()));
        self.wait(Question::new(form), asked, command.then.ask.as_deref().into_iter().collect());
    }

    fn wait<'n>(&'n self, question: Question, asked: Asked, mut next: Vec<&'n str>) {
        let mut onward = BTreeMap::new();
        while let Some(name) = next.pop() {
            if let Some(spec) = self.question(name).filter(|_| !onward.contains_key(name)) {
                onward.insert(name.to_owned(), spec.clone());
                next.extend(spec.reactions().into_iter().filter_map(|(_, it)| it.ask.as_deref()));
            }
        }
        self.ctx.ask(question.context(json!({ WAITING: Waiting { flow: self.flow.clone(), asked, onward } })));
    }
}

/// Claims are read when they are used, because a flow is stored in timers, which their person can read.
fn claim(person: &Principal, variable: &str) -> Option<String> {
    let mut path = variable.strip_prefix(CLAIMS)?.split('.');
    let top = person.customer.as_ref()?.claims.get(path.next()?)?;
    path.try_fold(top, |value, key| value.get(key)).map(as_text)
}
