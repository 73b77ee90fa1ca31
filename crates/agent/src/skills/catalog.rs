//! Tells a model which skills there are, in the same few tokens however many that is.

use std::collections::HashMap;
use std::sync::Arc;

use antiphon_protocol::layout::shorten_at_word;

use super::skill::Skill;
use crate::chat::stems;
use crate::estimate_tokens;

/// For the list that is in every prompt, and for the skills that one message seems to call for.
const LIST_TOKENS: usize = 340;
const MATCH_TOKENS: usize = 130;

/// Descriptions are cut to the first of these lengths at which all fit.
const LENGTHS: [usize; 3] = [1024, 240, 100];

#[derive(Default)]
pub(super) struct Catalog {
    pub(super) text: String,
    /// Whether `text` describes every skill.
    is_whole: bool,
    skills: Vec<Arc<Skill>>,
    /// For each word, the skills that have it, and how much it counts there.
    words: HashMap<String, Vec<(usize, u8)>>,
}

fn line(skill: &Skill, chars: usize) -> String {
    format!("- {}: {}", skill.name(), shorten_at_word(&skill.description, chars))
}

/// The first of the texts, as many as fit in `budget` tokens.
fn within(texts: impl Iterator<Item = String>, budget: usize) -> Vec<String> {
    let mut tokens = 0;
    let fits = |text: &String| {
        tokens += estimate_tokens(text) + 1;
        tokens <= budget
    };
    texts.take_while(fits).collect()
}

impl Catalog {
    pub(super) fn new(skills: Vec<Arc<Skill>>) -> Self {
        if skills.is_empty() {
            return Self::default();
        }
        let described = |chars| within(skills.iter().map(|skill| line(skill, chars)), LIST_TOKENS);
        let whole = LENGTHS.into_iter().map(described).find(|lines| lines.len() == skills.len());
        let list = whole.as_ref().map(|lines| lines.join("\n")).unwrap_or_else(|| {
            let names = within(skills.iter().map(|skill| skill.name().to_owned()), LIST_TOKENS * 2 / 3);
            let more =
                Some(skills.len() - names.len()).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
            format!("{}{}. Give use_skill keywords to search them.", names.join(", "), more.unwrap_or_default())
        });
        let mut words: HashMap<String, Vec<(usize, u8)>> = HashMap::new();
        for (place, skill) in skills.iter().enumerate() {
            for (text, weight) in [(skill.name(), 3), (&skill.description, 1)] {
                stems(text).into_iter().for_each(|stem| words.entry(stem).or_default().push((place, weight)));
            }
        }
        let text = format!("Skills hold instructions for tasks. When one fits, load it with use_skill first:\n{list}");
        Self { text, is_whole: whole.is_some(), skills, words }
    }

    /// Lines on the skills that `query` has most in common with. A word counts for more the fewer skills have it.
    pub(super) fn search(&self, query: &str, count: usize) -> impl Iterator<Item = String> {
        let mut scores: HashMap<usize, f64> = HashMap::new();
        let is_telling = |having: &&Vec<_>| having.len() <= (self.skills.len() / 4).max(4);
        for having in stems(query).iter().filter_map(|stem| self.words.get(stem)).filter(is_telling) {
            let rarity = (1.0 + self.skills.len() as f64 / having.len() as f64).ln();
            having.iter().for_each(|&(place, weight)| *scores.entry(place).or_default() += rarity * f64::from(weight));
        }
        let mut ranked: Vec<(usize, f64)> = scores.into_iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        ranked.into_iter().take(count).map(|(place, _)| line(&self.skills[place], LENGTHS[1] / 2))
    }

    /// The skills that a message seems to call for, where the list does not describe them.
    pub(super) fn suggest(&self, message: &str) -> Option<String> {
        if self.is_whole || self.skills.is_empty() {
            return None;
        }
        let lines = within(self.search(&message[..message.floor_char_boundary(4000)], 3), MATCH_TOKENS);
        (!lines.is_empty()).then(|| format!("Skills that may fit:\n{}", lines.join("\n")))
    }
}
