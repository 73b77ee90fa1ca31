//! Finds tools by the words of a query or a message.

use std::collections::HashSet;
use std::sync::Arc;

use antiphon_runtime::Tool;

/// Words are the same if this many of their first letters are, which covers plurals and tenses.
const STEM_CHARS: usize = 5;

/// Words that say nothing of what a tool is about.
const COMMON: &[&str] = &[
    "add", "all", "and", "are", "can", "creat", "delet", "find", "for", "from", "get", "how", "list", "make", "new",
    "not", "pleas", "read", "remov", "run", "set", "show", "start", "that", "the", "thi", "tool", "updat", "use",
    "user", "what", "with", "write", "you",
];

pub(crate) fn stems(text: &str) -> HashSet<String> {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    let stem = |word: String| word.strip_suffix('s').unwrap_or(&word).chars().take(STEM_CHARS).collect::<String>();
    words.filter(|word| word.len() > 2).map(stem).collect()
}

/// How many words of the tool's name that tell it from others are among `said`.
pub(super) fn name_hits(tool: &dyn Tool, said: &HashSet<String>) -> usize {
    stems(&tool.spec().name).iter().filter(|stem| said.contains(*stem) && !COMMON.contains(&stem.as_str())).count()
}

/// The best matches first. A word counts for more in a name, and the fewer tools have it.
pub(super) fn rank<'a>(tools: &'a [Arc<dyn Tool>], query: &str) -> Vec<&'a Arc<dyn Tool>> {
    let words: Vec<_> = tools.iter().map(|it| (stems(&it.spec().name), stems(&it.spec().description))).collect();
    let mut scores: Vec<f64> =
        tools.iter().map(|it| if query.contains(&it.spec().name) { 100.0 } else { 0.0 }).collect();
    for stem in stems(query) {
        let weights: Vec<u8> = words
            .iter()
            .map(|(name, about)| 3 * u8::from(name.contains(&stem)) + u8::from(about.contains(&stem)))
            .collect();
        let rarity =
            (1.0 + tools.len() as f64 / weights.iter().filter(|weight| **weight > 0).count().max(1) as f64).ln();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += rarity * f64::from(weight));
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(tools).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().map(|(_, tool)| tool).collect()
}
