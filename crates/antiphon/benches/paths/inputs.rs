//! Varied text and bytes, the same in every run.

use fastrand::Rng;
use serde_json::{Value, json};

const NOUNS: [&str; 32] = [
    "ferry", "invoice", "garden", "report", "kitchen", "ticket", "parser", "holiday", "budget", "letter", "bridge",
    "recipe", "meeting", "bicycle", "window", "harbour", "session", "contract", "picture", "queue", "library",
    "market", "engine", "lesson", "parcel", "station", "export", "orchard", "concert", "cache", "ladder", "survey",
];
const OTHER_WORDS: [&str; 32] = [
    "the", "a", "of", "and", "to", "before", "with", "is", "was", "needs", "could", "every", "our", "late", "early",
    "rarely", "check", "move", "on", "Friday", "Zürich", "café", "東京", "isn’t", "14:30", "€40", "about", "three",
    "for", "that", "again,", "🙂",
];

pub(crate) struct Inputs(Rng);

impl Inputs {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
    }

    pub(crate) fn bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.0.fill(&mut bytes);
        bytes
    }

    pub(crate) fn noun(&mut self) -> &'static str {
        NOUNS[self.below(NOUNS.len())]
    }

    pub(crate) fn word(&mut self) -> &'static str {
        if self.below(3) == 0 { self.noun() } else { OTHER_WORDS[self.below(OTHER_WORDS.len())] }
    }

    fn several(
        &mut self,
        counts: std::ops::RangeInclusive<usize>,
        mut one: impl FnMut(&mut Self) -> String,
    ) -> Vec<String> {
        (0..self.0.usize(counts)).map(|_| one(self)).collect()
    }

    pub(crate) fn sentence(&mut self) -> String {
        let words = self.several(3..=16, |inputs| inputs.word().to_owned()).join(" ");
        format!("The {words} {}{}", self.noun(), [".", ".", "?", "!"][self.below(4)])
    }

    /// What a person types: about 130 bytes.
    pub(crate) fn message(&mut self) -> String {
        self.several(1..=3, Self::sentence).join(" ")
    }

    /// At least this many bytes, in parts that a blank line separates.
    pub(crate) fn text(&mut self, bytes: usize, part: impl Fn(&mut Self) -> String) -> String {
        let mut text = part(self);
        while text.len() < bytes {
            text.push_str("\n\n");
            text.push_str(&part(self));
        }
        text
    }

    /// A paragraph or a list, with emphasis, links and inline code.
    pub(crate) fn prose(&mut self) -> String {
        let (sentence, noun) = (self.sentence(), self.noun());
        match self.below(6) {
            0 => self.several(2..=5, |inputs| format!("- {}", inputs.sentence())).join("\n"),
            1 => format!("{sentence} See [the {noun}](https://example.com/{noun}). {}", self.message()),
            2 => format!("{sentence} Run `{noun} --next` for the **{}**.", self.noun()),
            _ => self.several(2..=5, Self::sentence).join(" "),
        }
    }

    pub(crate) fn code(&mut self) -> String {
        let line = |it: &mut Self| format!("    let {} = {}[{}]; // {}", it.noun(), it.noun(), it.below(99), it.noun());
        format!("```rust\nfn {}() {{\n{}\n}}\n```", self.noun(), self.several(2..=14, line).join("\n"))
    }

    fn table(&mut self) -> String {
        let rows = self.several(2..=8, |it| format!("| {} | {} |", it.noun(), it.below(9000)));
        format!("| Item | Cost |\n|---|--:|\n{}", rows.join("\n"))
    }

    /// What a model writes: mostly prose, and at times code, a table or a question.
    pub(crate) fn reply(&mut self) -> String {
        let mut parts = self.several(1..=3, Self::prose);
        match self.below(16) {
            0 | 1 => parts.push(self.code()),
            2 => parts.push(self.table()),
            3 => parts.push(self.choice()),
            4 => parts.push(self.form().0),
            _ => {}
        }
        parts.join("\n\n")
    }

    /// A choice of about 100 bytes, whose first option has the value `mine` and the label `This one`.
    pub(crate) fn choice(&mut self) -> String {
        let [topic, other, third] = [(); 3].map(|()| self.noun());
        format!("Which {topic} would you like?\n[CHOICE:{topic}]\nmine=This one\nb=The {other}\nc=A {third}\n[/CHOICE]")
    }

    /// A form of two to six fields, and a valid answer to it.
    pub(crate) fn form(&mut self) -> (String, Value) {
        let (mut fields, mut values) = (Vec::new(), json!({}));
        for place in 0..2 + self.below(5) {
            let (label, name) = (self.noun(), format!("field{place}"));
            let (kind, value) = match self.below(4) {
                0 => ("number", json!(self.below(500))),
                1 => ("date", json!(format!("2031-03-{}", 10 + self.below(20)))),
                _ => ("text", json!(self.sentence())),
            };
            fields.push(json!({ "name": name, "label": label, "type": kind, "required": place == 0 }));
            values[name] = value;
        }
        let form = json!({ "title": self.noun(), "fields": fields });
        (format!("{}\n[FORM]\n{form}\n[/FORM]", self.sentence()), json!({ "values": values }))
    }
}
