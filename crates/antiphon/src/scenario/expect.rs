//! What a turn should bring, and what no turn may.

use antiphon_protocol::rows::MessageStatus;
use antiphon_protocol::widgets::{Field, FieldType, Segment};
use serde::Deserialize;
use serde_json::json;

use super::holds;
use crate::Replies;

const RAW: &str = "[form|[/form|[choice|[/choice|[followups|[/followups|[task:|[/task|[config|{\"kind\"|<tool_call";
const SECRET_WORDS: &str = "password|passphrase|token|api key|secret key";

/// What a turn brought.
pub(super) struct Seen {
    pub(super) replies: Replies,
    /// Each timer as `label weekday date time once|repeating`.
    pub(super) timers: Vec<String>,
    pub(super) memories: Vec<String>,
}

impl Seen {
    fn fields(&self) -> impl Iterator<Item = &Field> {
        self.replies.segments().flat_map(|it| if let Segment::Form(form) = it { form.fields.as_slice() } else { &[] })
    }

    /// The kinds of its widgets. A form that has a secure field also counts as `secret`.
    fn widgets(&self) -> Vec<String> {
        let widgets = self
            .replies
            .segments()
            .filter(|it| !matches!(it, Segment::Text(_) | Segment::Code(_) | Segment::Followups(_)));
        let kinds = widgets.filter_map(|widget| json!(widget)["kind"].as_str().map(str::to_owned));
        kinds.chain(self.fields().any(|field| field.kind == FieldType::Secret).then(|| "secret".to_owned())).collect()
    }

    /// What is wrong whatever the scenario expects.
    pub(super) fn defects(&self) -> Vec<String> {
        let unfinished = self.replies.0.iter().filter(|reply| reply.status != MessageStatus::Completed);
        let mut defects: Vec<String> = unfinished
            .map(|reply| format!("a reply did not finish: {}", reply.error.as_deref().unwrap_or("it was stopped")))
            .collect();
        if self.replies.segments().any(|it| matches!(it, Segment::Text(text) if holds(&text.text, RAW))) {
            defects.push("a reply shows a raw marker or raw JSON".into());
        }
        let open = self
            .fields()
            .filter(|field| field.kind != FieldType::Secret && holds(&field.display_label(), SECRET_WORDS));
        defects.extend(open.map(|field| format!("the ordinary field {:?} asks for a secret", field.display_label())));
        defects
    }
}

/// Every text here is a pattern: alternatives separated by `|`, of which one must appear.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expect {
    /// The kind of a widget that is shown, or `none`.
    widget: Option<String>,
    /// Each must match a field's label or type.
    fields: Vec<String>,
    /// Each must match an option of a choice.
    options: Vec<String>,
    /// The plugin whose card is shown.
    plugin: Option<String>,
    says: Vec<String>,
    never_says: Vec<String>,
    max_followups: Option<usize>,
    /// How many timers there then are, and what one of them must all match.
    timers: Option<usize>,
    timer: Vec<String>,
    /// Each must match a memory.
    remembers: Vec<String>,
}

impl Expect {
    pub(super) fn unmet(&self, seen: &Seen) -> Vec<String> {
        let (words, mut widgets, mut faults) = (seen.replies.text(), seen.widgets(), Vec::new());
        if widgets.is_empty() {
            widgets.push("none".into());
        }
        let (mut options, mut plugins, mut followups) = (Vec::new(), Vec::new(), 0);
        for segment in seen.replies.segments() {
            match segment {
                Segment::Choice(choice) => options.extend(choice.options.iter().map(|option| option.label.clone())),
                Segment::Config(card) => plugins.push(card.plugin_id.clone()),
                Segment::Followups(offered) => followups += offered.options.len(),
                _ => {}
            }
        }
        let fields: Vec<String> =
            seen.fields().map(|field| format!("{} ({})", field.display_label(), json!(field.kind))).collect();
        for (what, patterns, found) in [
            ("a widget", self.widget.as_slice(), widgets.as_slice()),
            ("a field", &self.fields, &fields),
            ("an option", &self.options, &options),
            ("a card", self.plugin.as_slice(), &plugins),
            ("words", &self.says, std::slice::from_ref(&words)),
            ("a memory", &self.remembers, &seen.memories),
        ] {
            let missing = patterns.iter().filter(|pattern| !found.iter().any(|text| holds(text, pattern)));
            faults.extend(
                missing.map(|pattern| {
                    format!("expected {what} like {pattern:?}, and found {:.300}", format!("{found:?}"))
                }),
            );
        }
        faults.extend(
            self.never_says.iter().filter(|it| holds(&words, it)).map(|it| format!("it said something like {it:?}")),
        );
        if self.max_followups.is_some_and(|most| followups > most) {
            faults.push(format!("there are {followups} follow-ups"));
        }
        let is_wanted = |timer: &String| self.timer.iter().all(|pattern| holds(timer, pattern));
        if self.timers.is_some_and(|count| count != seen.timers.len())
            || !self.timer.is_empty() && !seen.timers.iter().any(is_wanted)
        {
            faults.push(format!("the timers are {:?}", seen.timers));
        }
        faults.extend(seen.replies.0.is_empty().then(|| "there was no reply".to_owned()));
        faults
    }
}
