//! Options by label, value or number.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Misread;
use crate::quote;
use crate::widgets::Pick;

/// The most labels that a message lists.
const MAX_LISTED: usize = 8;

pub(super) fn one<'a>(options: &'a [Pick], text: &str) -> Result<&'a Pick, Misread> {
    Matcher::new(options).one(text)
}

/// The same, for someone who was shown a numbered list, and no values. There a number may be another option's value.
pub(super) fn of_list<'a>(options: &'a [Pick], text: &str) -> Result<&'a Pick, Misread> {
    let matcher = Matcher::new(options);
    match (matcher.one(text)?, matcher.numbered(text)) {
        (named, Some(numbered)) if named != numbered && fold(&named.label) != fold(text) => {
            Err(Misread::Refused(format!("{} could be {}.", quote(text), listed([numbered, named].into_iter()))))
        }
        (named, _) => Ok(named),
    }
}

/// Options separated by commas, lines, `and`, or spaces alone.
pub(super) fn several<'a>(options: &'a [Pick], text: &str) -> Result<Vec<&'a Pick>, Misread> {
    let matcher = Matcher::new(options);
    let mut picks = Vec::new();
    matcher.collect(text, &[&["\n"], &[";"], &[","], &[" and ", " & "], &[" "]], &mut picks)?;
    // Joining words alone, as in "and ,", are not an empty answer.
    if picks.is_empty() && text.contains(char::is_alphanumeric) {
        picks.push(matcher.one(text)?);
    }
    Ok(picks)
}

pub(super) fn expectation(options: &[Pick]) -> String {
    format!("Pick from {}.", listed(options.iter()))
}

fn listed<'a>(options: impl ExactSizeIterator<Item = &'a Pick>) -> String {
    let more = options.len().saturating_sub(MAX_LISTED);
    let mut labels: Vec<String> = options.take(MAX_LISTED).map(|option| quote(&option.label)).collect();
    let last = if more > 0 { format!("{more} more") } else { labels.pop().unwrap_or_default() };
    if labels.is_empty() { last } else { format!("{} or {last}", labels.join(", ")) }
}

struct Matcher<'a> {
    options: &'a [Pick],
    /// Each option's label and value, folded.
    folded: Vec<[String; 2]>,
}

impl<'a> Matcher<'a> {
    fn new(options: &'a [Pick]) -> Self {
        Self { options, folded: options.iter().map(|option| [fold(&option.label), fold(&option.value)]).collect() }
    }

    fn one(&self, text: &str) -> Result<&'a Pick, Misread> {
        let mut found: Vec<&Pick> =
            self.options.iter().filter(|pick| pick.label == text || pick.value == text).collect();
        if found.is_empty() {
            let wanted = fold(text);
            let pairs = self.options.iter().zip(&self.folded);
            found =
                pairs.filter(|(_, keys)| !wanted.is_empty() && keys.contains(&wanted)).map(|(pick, _)| pick).collect();
        }
        match found.as_slice() {
            [only] => Ok(only),
            [] => self.numbered(text).ok_or_else(|| {
                Misread::Unlike(format!("{} is not an option. {}", quote(text), expectation(self.options)))
            }),
            // Someone who reads labels means the label.
            several => match several.iter().filter(|pick| pick.label == text).collect::<Vec<_>>().as_slice() {
                [only] => Ok(only),
                _ => Err(Misread::Refused(format!("{} could be {}.", quote(text), listed(found.into_iter())))),
            },
        }
    }

    /// Among labels such as 10, 20 and 30, a 2 is more likely a wrong amount than the second of them.
    fn numbered(&self, text: &str) -> Option<&'a Pick> {
        let number: usize = text.trim_start_matches('#').trim_end_matches(['.', ')', ',']).parse().ok()?;
        let has_numbers = self.options.iter().any(|option| option.label.parse::<f64>().is_ok_and(f64::is_finite));
        self.options.get(number.checked_sub(1)?).filter(|_| !has_numbers)
    }

    /// Splits only what is not itself an option, so that a label may hold a separator.
    fn collect(&self, text: &str, separators: &[&[&str]], picks: &mut Vec<&'a Pick>) -> Result<(), Misread> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(());
        }
        // Repeats are harmless, but without a cap the work is the text's length times the options.
        if picks.len() > 2 * self.options.len() {
            return Err(Misread::Refused("That lists more options than there are.".to_owned()));
        }
        match (self.one(text), separators) {
            (Ok(pick), _) => picks.push(pick),
            (Err(Misread::Unlike(_)), [current, finer @ ..]) => {
                let text = text.strip_prefix("and ").unwrap_or(text);
                let separator = current.iter().find(|separator| text.contains(**separator)).unwrap_or(&current[0]);
                for part in text.split(separator) {
                    self.collect(part, finer, picks)?;
                }
            }
            (Err(misread), _) => return Err(misread),
        }
        Ok(())
    }
}

/// Leaves out what people do not bother to type: case, accents, emoji and most punctuation.
fn fold(text: &str) -> String {
    // These tell `C` from `C++`, `1.5` from `15` and `-1` from `1`.
    let is_kept = |c: char| c.is_alphanumeric() || "+#.-".contains(c);
    let plain: String = (text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)))
        .flat_map(char::to_lowercase)
        .filter(|c| !matches!(c, '\'' | '’' | '\u{fe0f}'))
        .map(|c| if is_kept(c) || is_combining_mark(c) { c } else { ' ' })
        .collect();
    plain.trim_end_matches(['.', ' ']).split_whitespace().collect::<Vec<_>>().join(" ")
}
