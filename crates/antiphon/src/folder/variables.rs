//! The paths through a manifest, and which answers have been given on the way to each of its parts.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use antiphon_protocol::widgets::FieldType;

use super::format::{FieldSpec, Manifest, QuestionSpec, Reaction};
use super::source::child;
use super::template::{Piece, Spot, pieces};

/// What every template has.
pub(super) const ALWAYS: [&str; 3] = ["person", "customer_id", "reference"];
pub(super) const MESSAGE: &str = "message";
pub(super) const ANSWERED_BY: &str = "answered_by";
pub(super) const CLAIMS: &str = "claims.";

/// Names of answers, each with whether it is a date and time.
pub(super) type Known<'a> = BTreeSet<(&'a str, bool)>;

/// A command, a question, a schedule, the greeting or the fallback.
pub(super) struct Part<'a> {
    pub(super) pointer: String,
    /// The answers that it adds.
    pub(super) gives: Known<'a>,
    pub(super) reactions: Vec<Step<'a>>,
    /// A question's text and title, or a schedule's label, each with its key.
    lead: Vec<(&'static str, &'a str)>,
}

pub(super) struct Step<'a> {
    pub(super) pointer: String,
    pub(super) reaction: &'a Reaction,
    /// Whether the part's own answers have been given.
    is_answered: bool,
}

/// A template, with the answers that it can use.
pub(super) struct Use<'a> {
    pub(super) pointer: String,
    pub(super) template: &'a str,
    pub(super) variables: Vec<(&'a str, Spot)>,
    pub(super) known: Known<'a>,
}

pub(super) struct Graph<'a> {
    pub(super) parts: Vec<Part<'a>>,
    pub(super) questions: HashMap<&'a str, usize>,
    pub(super) schedules: HashMap<&'a str, usize>,
}

impl<'a> Graph<'a> {
    pub(super) fn of(manifest: &'a Manifest, questions: &'a BTreeMap<String, QuestionSpec>) -> Self {
        let mut graph = Self { parts: Vec::new(), questions: HashMap::new(), schedules: HashMap::new() };
        let named = |fields: &'a [FieldSpec]| fields.iter().map(|it| (&*it.name, it.kind == FieldType::Datetime));
        let own = |then| vec![(String::new(), then)];
        for (key, reaction) in [("/greeting", &manifest.greeting), ("/fallback", &manifest.fallback)] {
            if let Some(reaction) = reaction {
                graph.add(key.to_owned(), [(MESSAGE, false)].into(), own(reaction), Vec::new());
            }
        }
        for (name, command) in &manifest.commands {
            graph.add(child("/commands", name), named(&command.arguments).collect(), own(&command.then), Vec::new());
        }
        for (name, question) in questions {
            let (table, picked) = match question {
                QuestionSpec::Form(_) => ("/forms", None),
                QuestionSpec::Choice(_) => ("/choices", Some((name.as_str(), false))),
            };
            let gives = named(question.fields()).chain(picked).chain([(ANSWERED_BY, false)]).collect();
            let title = if let QuestionSpec::Form(form) = question { form.title.as_deref() } else { None };
            let lead = [("text", question.terms().text.as_deref()), ("title", title)];
            let lead = lead.into_iter().filter_map(|(key, text)| Some((key, text?))).collect();
            graph.questions.insert(name, graph.parts.len());
            graph.add(child(table, name), gives, question.reactions(), lead);
        }
        for (name, schedule) in &manifest.schedules {
            let lead = schedule.timing.label.as_deref().map(|label| ("label", label)).into_iter().collect();
            graph.schedules.insert(name, graph.parts.len());
            graph.add(child("/schedules", name), Known::new(), own(&schedule.then), lead);
        }
        graph
    }

    fn add(
        &mut self,
        pointer: String,
        gives: Known<'a>,
        reactions: Vec<(String, &'a Reaction)>,
        lead: Vec<(&'static str, &'a str)>,
    ) {
        let step = |(path, reaction): (String, _)| Step {
            is_answered: path != "/unanswered",
            pointer: format!("{pointer}{path}"),
            reaction,
        };
        let reactions = reactions.into_iter().map(step).collect();
        self.parts.push(Part { pointer, gives, reactions, lead });
    }

    /// The parts that a reaction leads to.
    pub(super) fn next(&self, reaction: &Reaction) -> impl Iterator<Item = usize> + use<> {
        let asked = reaction.ask.as_deref().and_then(|name| self.questions.get(name)).copied();
        asked.into_iter().chain(reaction.start.as_deref().and_then(|name| self.schedules.get(name)).copied())
    }

    /// For each part, the answers that some path to it has.
    pub(super) fn known(&self) -> Vec<Known<'a>> {
        let mut before = vec![Known::new(); self.parts.len()];
        // Where paths begin is taken first, so that a chain is walked once.
        let mut waiting: Vec<usize> = (0..self.parts.len()).collect();
        waiting.sort_by_cached_key(|index| !self.is_led_to(*index));
        while let Some(index) = waiting.pop() {
            let part = &self.parts[index];
            for step in &part.reactions {
                for next in self.next(step.reaction) {
                    let known = part.known_at(step, &before[index]);
                    if !before[next].is_superset(&known) {
                        before[next].extend(known);
                        waiting.push(next);
                    }
                }
            }
        }
        before
    }

    /// The parts that can be reached from `starts`, through only those that `passes` lets by.
    fn reach(&self, mut starts: Vec<usize>, passes: impl Fn(&Part<'a>) -> bool) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(index) = starts.pop() {
            if passes(&self.parts[index]) && reached.insert(index) {
                starts.extend(self.parts[index].reactions.iter().flat_map(|step| self.next(step.reaction)));
            }
        }
        reached
    }

    /// Whether anything leads to this part.
    pub(super) fn is_led_to(&self, index: usize) -> bool {
        let steps = self.parts.iter().flat_map(|part| &part.reactions);
        steps.flat_map(|step| self.next(step.reaction)).any(|next| next == index)
    }
}

impl<'a> Part<'a> {
    fn known_at(&self, step: &Step<'a>, before: &Known<'a>) -> Known<'a> {
        if step.is_answered { before | &self.gives } else { before.clone() }
    }

    /// Its templates, when `before` has been answered on the way to it.
    pub(super) fn uses(&self, before: &Known<'a>) -> Vec<Use<'a>> {
        let of = |pointer: String, template: &'a str, known: Known<'a>| {
            let variable = |piece| if let Piece::Variable(name, spot) = piece { Some((name, spot)) } else { None };
            Use { pointer, template, variables: pieces(template).into_iter().filter_map(variable).collect(), known }
        };
        let mut uses =
            Vec::from_iter(self.lead.iter().map(|(key, text)| of(child(&self.pointer, key), text, before.clone())));
        for step in &self.reactions {
            let Reaction { reply, tell, prompt, subject, .. } = step.reaction;
            for (key, text) in [("reply", reply), ("tell", tell), ("prompt", prompt), ("subject", subject)] {
                uses.extend(text.as_deref().map(|it| of(child(&step.pointer, key), it, self.known_at(step, before))));
            }
        }
        uses
    }
}

impl Use<'_> {
    pub(super) fn has(&self, name: &str) -> bool {
        let is_told_claim = name.starts_with(CLAIMS) && self.pointer.ends_with("/tell");
        ALWAYS.contains(&name) || is_told_claim || [true, false].iter().any(|it| self.known.contains(&(name, *it)))
    }
}

/// The questions that a model may open: those that anyone could get to alone, and that need no earlier answer.
///
/// So a model cannot skip an approval, or a command's role.
pub(super) fn open_questions(manifest: &Manifest, questions: &BTreeMap<String, QuestionSpec>) -> Vec<String> {
    let graph = Graph::of(manifest, questions);
    let is_guarded = |part: &Part<'_>| {
        let (table, name) = part.pointer[1..].split_once('/').unwrap_or_default();
        match table {
            "commands" => manifest.commands.get(name).is_none_or(|it| it.role > manifest.role || it.private),
            "forms" | "choices" => questions.get(name).is_none_or(|it| it.terms().audience.is_some()),
            _ => table == "schedules",
        }
    };
    let entries = (0..graph.parts.len()).filter(|index| !graph.is_led_to(*index)).collect();
    let open = graph.reach(entries, |part| !is_guarded(part));
    // For each part, the answers that it must get from others.
    let mut needs: Vec<Vec<&str>> = Vec::new();
    for part in &graph.parts {
        let uses = part.uses(&Known::new());
        needs
            .push(uses.iter().flat_map(|it| it.variables.iter().map(|it| it.0).filter(|name| !it.has(name))).collect());
    }
    let stands_alone = |index: usize| {
        let reached = graph.reach(vec![index], |_| true);
        let given: HashSet<&str> = reached.iter().flat_map(|part| &graph.parts[*part].gives).map(|it| it.0).collect();
        needs[index].is_empty() && reached.iter().flat_map(|part| &needs[*part]).all(|name| given.contains(name))
    };
    let is_open = |name: &&String| open.contains(&graph.questions[name.as_str()]);
    questions.keys().filter(is_open).filter(|name| stands_alone(graph.questions[name.as_str()])).cloned().collect()
}
