//! The names of commands.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::composer::is_name;
use crate::{Problem, quote};

pub(crate) const NAME_RULE: &str =
    "A command's name is lower-case letters and digits, starts with a letter, and has single hyphens between words.";

/// A declared name without its leading slash and in lower case, or why it is not a legal one.
pub fn normalize_name(name: &str) -> Result<String, Problem> {
    let normal = name.strip_prefix('/').unwrap_or(name).to_ascii_lowercase();
    if is_name(&normal) {
        return Ok(normal);
    }
    let advice = legal_name(name).map(|legal| format!(" Try `{legal}`.")).unwrap_or_default();
    Err(Problem::new("/name", format!("{} cannot name a command. {NAME_RULE}{advice}", quote(name))))
}

/// The nearest legal name to a skill's or an MCP prompt's, or `None` if it has no Latin letter or digit.
///
/// `summarizePR`, `git:push` and `2fa` give `summarize-pr`, `git-push` and `x-2fa`. Two names can give the same one.
pub fn legal_name(name: &str) -> Option<String> {
    let mut legal = String::with_capacity(name.len());
    let mut previous = ' ';
    for c in name.nfkd().filter(|&c| !is_combining_mark(c) && !matches!(c, '\'' | '’')) {
        if c.is_ascii_alphanumeric() {
            let starts_word =
                !previous.is_ascii_alphanumeric() || (previous.is_ascii_lowercase() && c.is_ascii_uppercase());
            if legal.is_empty() && c.is_ascii_digit() {
                legal.push_str("x-");
            } else if starts_word && !legal.is_empty() {
                legal.push('-');
            }
            legal.push(c.to_ascii_lowercase());
        }
        previous = c;
    }
    (!legal.is_empty()).then_some(legal)
}

/// Up to three of `names` that someone who typed `unknown` may have meant, the likeliest first.
pub fn suggest<'a>(unknown: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    // Comparing costs the product of the lengths, and nobody mistypes a name this long.
    if unknown.is_empty() || unknown.len() > 100 {
        return Vec::new();
    }
    let typos = (unknown.len() / 3).clamp(1, 3);
    let distance = |name: &str| {
        let edits = (name.len().abs_diff(unknown.len()) <= typos).then(|| strsim::osa_distance(unknown, name));
        let is_part = name.starts_with(unknown)
            || (unknown.len() >= 3 && name.contains(unknown))
            || (name.len() >= 3 && unknown.starts_with(name));
        edits.filter(|&edits| edits <= typos && edits < unknown.len()).or(is_part.then_some(typos + 1))
    };
    let mut near: Vec<(usize, usize, &str)> =
        names.filter_map(|name| Some((distance(name)?, name.len(), name))).collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(3).map(|(_, _, name)| name).collect()
}
