//! Numbers with either decimal mark and any grouping.

use serde_json::Number;

use crate::quote;

const WORDS: [&str; 13] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const TENS: [(&str, u8); 6] =
    [("fifteen", 15), ("twenty", 20), ("thirty", 30), ("forty", 40), ("fifty", 50), ("ninety", 90)];

/// Marks that only ever group digits.
const GROUPING: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'];

/// The small numbers that people spell out.
pub(super) fn spelled(word: &str) -> Option<u8> {
    WORDS.into_iter().zip(0..).chain(TENS).find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, number)| number)
}

/// `None` if the text is not a number, and an error if it could be two.
pub(super) fn read(typed: &str) -> Option<Result<Number, String>> {
    let text = typed.strip_suffix(['.', ',']).unwrap_or(typed);
    if let Some(number) = spelled(text) {
        return Some(Ok(number.into()));
    }
    let (sign, text) = match text.strip_prefix(['-', '−', '–']) {
        Some(text) => ("-", text),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    if text.contains(['e', 'E']) {
        return format!("{sign}{text}").parse().ok().map(Ok);
    }
    // The last mark is the decimal one, unless it is used more than once.
    let (whole, mark, fraction) = match text.rfind(['.', ',']).map(|at| (&text[..at], &text[at..=at], &text[at + 1..]))
    {
        Some((whole, mark, fraction)) if !whole.contains(mark) && !fraction.is_empty() => (whole, mark, fraction),
        _ => (text, "", ""),
    };
    let digits = ungroup(whole).filter(|digits| is_digits(fraction) && digits.len() + fraction.len() > 0)?;
    let digits = match digits.trim_start_matches('0') {
        "" => "0",
        digits => digits,
    };
    // `3.142` is a decimal wherever it is typed, but a decimal seldom ends in a zero as `1.500` does.
    if fraction.len() == 3 && whole.len() <= 3 && digits != "0" && (mark == "," || fraction.ends_with('0')) {
        let decimal = format!("{digits}.{fraction}");
        let decimal = decimal.trim_end_matches('0').trim_end_matches('.');
        return Some(Err(format!(
            "{} could be {sign}{digits}{fraction} or {sign}{decimal}. Type one of those.",
            quote(typed)
        )));
    }
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}{digits}{point}{fraction}").parse().map_err(|_| "That number is too large.".to_owned()))
}

/// The digits of `1500`, `1 500` or India's `1,50,000`.
fn ungroup(whole: &str) -> Option<String> {
    let groups: Vec<&str> = whole.split(|c| c == '.' || c == ',' || GROUPING.contains(&c)).collect();
    let is_regular = match groups.as_slice() {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len()) && middle.iter().all(|group| matches!(group.len(), 2 | 3)) && last.len() == 3
        }
        _ => true,
    };
    Some(groups.concat()).filter(|digits| is_regular && is_digits(digits))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
