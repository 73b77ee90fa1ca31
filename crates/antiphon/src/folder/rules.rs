//! What a manifest must get right beyond its shape: names, fields, timings and templates.

use std::collections::BTreeMap;

use antiphon_agent::SkillFolder;
use antiphon_protocol::Problem;
use antiphon_protocol::command::{legal_name, normalize_name};
use antiphon_protocol::composer::parse_commands;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use antiphon_protocol::secrets::holds_key;
use antiphon_protocol::time;
use antiphon_protocol::widgets::{FieldType, MAX_FOLLOWUPS};
use antiphon_runtime::Timer;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use url::Url;

use super::format::{FieldSpec, Manifest, ModelChoice, OwnModel, QuestionSpec, Reaction, Timing};
use super::source::{Source, advice, child};
use super::template::Spot;
use super::timers::later;
use super::variables::{ALWAYS, ANSWERED_BY, CLAIMS, Graph, Known, Step, Use};

/// Each open question stores those that it leads to, and each is checked against every path.
const MAX_PARTS: usize = 200;
/// It leaves room for the ending of a tool's name.
const MAX_NAME_BYTES: usize = 48;

pub(super) fn check(manifest: &Manifest, skills: &SkillFolder, limits: &Limits, source: &mut Source) {
    let count = manifest.forms.len() + manifest.choices.len() + manifest.schedules.len();
    if count > MAX_PARTS {
        let message = format!("It has {count} forms, choices and schedules, and the limit is {MAX_PARTS}. Split it.");
        return source.fault("", message);
    }
    let questions = manifest.questions();
    let mut rules = Rules { manifest, skills, graph: &Graph::of(manifest, &questions), limits, source };
    rules.heading();
    rules.commands();
    rules.questions(&questions);
    rules.paths();
}

struct Rules<'a> {
    manifest: &'a Manifest,
    skills: &'a SkillFolder,
    graph: &'a Graph<'a>,
    limits: &'a Limits,
    source: &'a mut Source,
}

fn in_quotes(name: &str) -> String {
    format!("\"{name}\"")
}

impl Rules<'_> {
    fn heading(&mut self) {
        if let Some(name) = &self.manifest.name
            && (normalize_name(name).as_ref() != Ok(name) || name.len() > MAX_NAME_BYTES)
        {
            let example = legal_name(name).unwrap_or_else(|| "help-desk".to_owned());
            let rule = format!("up to {MAX_NAME_BYTES} lower-case letters, digits and hyphens");
            self.source.fault("/name", format!("`name` must be {rule}, such as \"{example:.48}\"."));
        }
        let Some(ModelChoice::Own(OwnModel { url, key_variable, .. })) = &self.manifest.model else { return };
        match Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
            None => self.source.fault("/model/url", "`url` must start with http:// or https://."),
            Some(url) if url.password().is_some() || holds_key(url.as_str()) => {
                self.source.fault("/model/url", "`url` holds a secret. Name its variable in `key_variable` instead.");
            }
            Some(_) => {}
        }
        let Some(name) = key_variable else { return };
        if name.is_empty() || holds_key(name) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            let message = "`key_variable` is the name of a variable, such as \"OPENAI_API_KEY\", and never the key.";
            self.source.fault("/model/key_variable", message);
        } else if name.to_ascii_uppercase().starts_with("ANTIPHON_") {
            self.source.fault("/model/key_variable", "Antiphon's own variables are never sent on. Use another name.");
        }
    }

    fn name(&mut self, pointer: &str, name: &str) {
        let is_legal = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        if !is_legal || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            let example = legal_name(name).unwrap_or_else(|| "topic".to_owned()).replace('-', "_");
            let rule = format!("Use up to {MAX_NAME_BYTES} letters, digits, _ and -, as in \"{example:.48}\".");
            self.source.reject(pointer, format!("\"{name:.60}\" cannot be a name. {rule}"));
        }
    }

    /// The name of something that a template can use.
    fn variable(&mut self, pointer: &str, name: &str) {
        if ALWAYS.contains(&name) || name == ANSWERED_BY {
            self.source.fault(pointer, format!("{{{name}}} is built in. Give this another name."));
        }
        self.name(pointer, name);
    }

    /// Reports a problem whose path is in a widget's JSON.
    fn widget_problem(&mut self, pointer: &str, Problem { path, message }: Problem) {
        let path = path.replace("mimeTypes", "mime_types").replace("maxBytes", "max_bytes").replace("Label", "");
        // An option's value is its label.
        let path = path.strip_suffix("/value").unwrap_or(&path);
        let key = path.rsplit('/').find(|part| part.parse::<usize>().is_err()).unwrap_or_default();
        self.source.fault(&format!("{pointer}{path}"), format!("`{key}`: {}.", message.trim_end_matches('.')));
    }

    /// Says whether they are all right.
    fn fields(&mut self, pointer: &str, fields: &[FieldSpec]) -> bool {
        let mut are_valid = true;
        for (index, spec) in fields.iter().enumerate().take(self.limits.form_fields) {
            let pointer = format!("{pointer}/{index}");
            self.variable(&child(&pointer, "name"), &spec.name);
            if spec.kind == FieldType::Secret {
                self.source
                    .fault(&child(&pointer, "type"), "Only code can use a secret, so a folder cannot ask for one.");
            } else if let Err(problem) = spec.field().check(self.limits) {
                self.widget_problem(&pointer, problem);
                are_valid = false;
            }
        }
        are_valid
    }

    fn commands(&mut self) {
        for (name, command) in &self.manifest.commands {
            let pointer = child("/commands", name);
            if normalize_name(name).as_ref() != Ok(name) || name.len() > MAX_NAME_BYTES {
                let example = legal_name(name).unwrap_or_else(|| "report".to_owned());
                let rule = format!("up to {MAX_NAME_BYTES} lower-case letters, digits and hyphens");
                self.source.fault(&pointer, format!("A command's name is {rule}. Try [commands.{example:.48}]."));
            }
            if self.fields(&child(&pointer, "arguments"), &command.arguments)
                && let Err(problem) = command.declaration(name).checked(self.limits)
                && problem.path != "/name"
            {
                self.source.fault(&format!("{pointer}{}", problem.path), problem.message);
            }
            if self.skills.commands().any(|skill| skill.name == *name) {
                self.source.fault(&pointer, format!("A skill is also called {name}. Rename one of them."));
            }
            if command.then.does_nothing() {
                self.source
                    .fault(&pointer, format!("/{name} does nothing. Give it a `reply`, an `ask` or a `prompt`."));
            }
        }
    }

    fn questions(&mut self, questions: &BTreeMap<String, QuestionSpec>) {
        for (name, question) in questions {
            let pointer = &self.graph.parts[self.graph.questions[name.as_str()]].pointer;
            if self.fields(&child(pointer, "fields"), question.fields())
                && let Err(problem) = question.widget(name).check(self.limits)
            {
                self.widget_problem(pointer, problem);
            }
            self.audience(&child(pointer, "for"), question.terms().audience);
            if question.terms().excluding_requester && question.terms().audience.is_none() {
                self.source
                    .fault(&child(pointer, "excluding_requester"), "Nobody could answer it. Add `for = \"admin\"`.");
            }
            self.delay(&child(pointer, "deadline"), question.terms().deadline.as_deref());
            match question {
                QuestionSpec::Form(_) => self.name(pointer, name),
                QuestionSpec::Choice(_) if self.manifest.forms.contains_key(name) => {
                    self.source.fault(pointer, format!("A form is also called \"{name}\". Rename one of them."));
                }
                QuestionSpec::Choice(_) => self.variable(pointer, name),
            }
        }
    }

    fn audience(&mut self, pointer: &str, role: Option<Role>) {
        if role == Some(Role::Guest) {
            self.source.fault(pointer, "Guests cannot be reached by role. Use \"member\", \"admin\" or \"owner\".");
        }
    }

    fn delay(&mut self, pointer: &str, delay: Option<&str>) {
        if let Some(delay) = delay.filter(|delay| later(Timestamp::now(), delay).is_none()) {
            let fix = "Write it like \"30 minutes\", \"2 hours\" or \"3 days\".";
            self.source.fault(pointer, format!("\"{delay:.60}\" is not a length of time. {fix}"));
        }
    }

    /// Checks each part against what has been answered on the way to it.
    fn paths(&mut self) {
        let (graph, manifest) = (self.graph, self.manifest);
        let known = graph.known();
        for (index, part) in graph.parts.iter().enumerate() {
            part.reactions.iter().for_each(|step| self.reaction(step));
            part.uses(&known[index]).iter().for_each(|used| self.template(used, &part.gives));
        }
        for (name, schedule) in &manifest.schedules {
            let index = graph.schedules[name.as_str()];
            let pointer = &graph.parts[index].pointer;
            self.timing(pointer, &schedule.timing, &known[index]);
            if schedule.timing.cron.is_none() && !graph.is_led_to(index) {
                self.source
                    .fault(pointer, format!("Nothing starts it. Add `start = \"{name}\"` where it should begin."));
            } else if schedule.then.does_nothing() {
                self.source.fault(pointer, "It does nothing. Give it a `reply`, an `ask`, a `tell` or a `prompt`.");
            }
            let started = schedule.then.start.as_ref().and_then(|name| manifest.schedules.get(name));
            if started.is_some_and(|it| it.timing.at.is_some()) {
                let message = "A schedule cannot start one that has `at`, whose moment may have passed. Use `after`.";
                self.source.fault(&child(pointer, "start"), message);
            }
            self.name(pointer, name);
        }
    }

    fn reaction(&mut self, Step { pointer, reaction, .. }: &Step<'_>) {
        let Reaction { ask, start, stop, suggest, tell_role, .. } = reaction;
        let (questions, schedules) = (&self.graph.questions, &self.graph.schedules);
        for (key, name, known) in [("ask", ask, questions), ("start", start, schedules), ("stop", stop, schedules)] {
            if let Some(name) = name.as_deref().filter(|name| !known.contains_key(name)) {
                let mut names: Vec<&str> = known.keys().copied().collect();
                names.sort_unstable();
                let (what, advice) =
                    (if key == "ask" { "form or choice" } else { "schedule" }, advice(name, &names, in_quotes));
                self.source.fault(&child(pointer, key), format!("There is no {what} called \"{name:.60}\". {advice}"));
            }
        }
        self.audience(&child(pointer, "tell_role"), *tell_role);
        if let Some(all) = suggest
            && (!(1..=MAX_FOLLOWUPS).contains(&all.len()) || all.iter().any(|it| it.trim().is_empty()))
        {
            let message = format!("`suggest` takes 1 to {MAX_FOLLOWUPS} messages, none of them empty.");
            self.source.fault(&child(pointer, "suggest"), message);
        }
        suggest.iter().flatten().for_each(|message| self.suggestion(&child(pointer, "suggest"), message));
    }

    fn suggestion(&mut self, pointer: &str, message: &str) {
        let skills = self.skills.commands().map(|skill| skill.name.as_str());
        let known: Vec<&str> = self.manifest.commands.keys().map(String::as_str).chain(skills).collect();
        let first = parse_commands(message.trim_start()).into_iter().find(|node| node.start == 0);
        if let Some(name) = first.as_ref().and_then(|node| node.command_name()).filter(|name| !known.contains(name)) {
            let advice = advice(name, &known, |it| format!("/{it}"));
            self.source.fault_near(pointer, message, format!("There is no command /{name:.60} to suggest. {advice}"));
        }
    }

    fn template(&mut self, used: &Use<'_>, own: &Known<'_>) {
        let Use { pointer, template, variables, known } = used;
        let names: Vec<&str> = known.iter().map(|(name, _)| *name).chain(ALWAYS).filter(|it| !it.is_empty()).collect();
        let is_markdown = ["/reply", "/tell", "/text"].iter().any(|key| pointer.ends_with(key));
        for &(name, spot) in variables {
            let why = if used.has(name) && spot == Spot::Code && is_markdown {
                "is in code, where what people type cannot be shown safely. Take away the backticks.".to_owned()
            } else if used.has(name) {
                continue;
            } else if name.starts_with(CLAIMS) {
                "works only in `tell`, because a customer must not see their claims.".to_owned()
            } else if own.iter().any(|(own, _)| *own == name) {
                "has not been answered yet at this point. Use it in `reply`.".to_owned()
            } else {
                format!("is not an answer that is known here. {}", advice(name, &names, |it| format!("{{{it}}}")))
            };
            self.source.fault_near(pointer, &format!("{{{name}}}"), format!("{{{name}}} {why}"));
        }
        for (inside, _) in template.split("{{").skip(1).filter_map(|rest| rest.split_once("}}")) {
            if used.has(inside.trim()) {
                self.source.fault_near(
                    pointer,
                    "{{",
                    format!("Write {{{}}}, with one brace on each side.", inside.trim()),
                );
            }
        }
        if template.trim().is_empty() {
            self.source.fault(pointer, "This text is empty. Write something, or remove its line.");
        }
    }

    fn timing(&mut self, pointer: &str, Timing { cron, time_zone, after, at, .. }: &Timing, known: &Known<'_>) {
        if [cron, after, at].iter().filter(|it| it.is_some()).count() != 1 {
            self.source.fault(pointer, "A schedule needs exactly one of `cron`, `after` and `at`.");
        }
        self.delay(&child(pointer, "after"), after.as_deref());
        let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
        if let Some(Err(why)) = cron.as_ref().map(|pattern| Timer::cron(pattern).first_due(&now)) {
            let fix = "It is minute, hour, day, month and weekday, as in \"0 9 * * MON-FRI\".";
            self.source.fault(&child(pointer, "cron"), format!("{}. {fix}", why.to_string().trim_end_matches('.')));
        }
        match time_zone.as_deref().map(time::zone) {
            Some(Err(problem)) => self.source.fault(&child(pointer, "time_zone"), problem.message),
            Some(Ok(_)) if cron.is_none() => {
                self.source.fault(&child(pointer, "time_zone"), "Only `cron` takes a time zone. Remove this line.");
            }
            _ => {}
        }
        if let Some(name) = at.as_deref().filter(|name| !known.contains(&(*name, true))) {
            let moments: Vec<&str> = known.iter().filter(|(_, is_moment)| *is_moment).map(|(name, _)| *name).collect();
            let advice = advice(name.trim_matches(['{', '}']), &moments, in_quotes);
            let message = format!("`at` must name a datetime field that is answered before this starts. {advice}");
            self.source.fault(&child(pointer, "at"), message);
        }
    }
}
