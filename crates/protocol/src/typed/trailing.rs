//! Finds the date phrase at the end of a sentence such as `call mum tomorrow 9am`.
//!
//! A wrong guess sets a wrong time and cuts the sentence, whereas no guess only opens a form. So where the words
//! before a phrase put it in doubt, it is left alone.

use jiff::ZonedDateTime;
use serde_json::Value;

use super::phrase::{self, Phrase};
use super::{Misread, Setting, moment, number};
use crate::quote;
use crate::widgets::FieldType;

/// No date phrase has more words.
const MAX_WORDS: usize = 12;

/// After these, a date is part of the sentence: `book a table for Friday`.
const BINDING: [&str; 13] =
    ["for", "before", "after", "until", "till", "since", "from", "of", "about", "last", "than", "between", "past"];

/// These join two moments: `9am or 10am`.
const JOINING: [&str; 5] = ["or", "and", "to", "-", "–"];

/// After these, a day's name is a noun: `enjoy the sun`.
const DETERMINERS: [&str; 7] = ["the", "a", "an", "my", "our", "some", "good"];

/// How many of the last `words` are a phrase of this kind, and what they mean.
pub(crate) fn trailing_moment(
    kind: FieldType,
    words: &[&str],
    now: &ZonedDateTime,
) -> Option<(usize, Result<Value, Misread>)> {
    let refuse = |count: usize, why: String| Some((count, Err(Misread::Refused(why))));
    for count in (1..=words.len().min(MAX_WORDS)).rev() {
        let (before, tail) = words.split_at(words.len() - count);
        let text = tail.join(" ");
        let Some(reading) = moment::read(kind, &text, now, Setting::AmongWords) else { continue };
        let tail = phrase::words(&text);
        let previous = before.last().map(|word| word.to_lowercase()).unwrap_or_default();
        let parts = phrase::parse(&tail, Setting::AmongWords, kind != FieldType::Date).unwrap_or_default();
        let first = tail[0].as_str();

        if matches!(previous.as_str(), "every" | "each") {
            return refuse(
                0,
                format!("{} repeats, and this takes a single date.", quote(&format!("{previous} {text}"))),
            );
        }
        if is_ordinary_word(&tail, &previous) {
            continue;
        }
        if BINDING.contains(&previous.as_str()) && !matches!(first, "at" | "on" | "in" | "by") {
            // `for Friday tomorrow` is no one phrase, but its end may be.
            if reading.is_err() {
                continue;
            }
            return None;
        }
        if let [.., other, _] = before
            && JOINING.contains(&previous.as_str())
            && moment::read(kind, other, now, Setting::Alone).is_some()
        {
            let both = quote(&format!("{other} {previous} {text}"));
            return refuse(0, format!("{both} is more than one moment. Pick one."));
        }
        if parts.clock.is_some() && may_be_amount(&tail) {
            if count > 1 {
                let why = format!("“{first}” could be a time or a number. Write “at {first}” for a time.");
                return refuse(count - 1, why);
            } else if reading.is_err() {
                return None;
            }
        }
        if kind == FieldType::Datetime
            && is_time_alone(&parts)
            && let Some(day) = before.iter().find(|word| names_day(word))
        {
            return refuse(0, format!("{} and {} stand apart, so the day is not clear.", quote(day), quote(&text)));
        }
        return Some((count, reading.map(Value::from).map_err(Misread::Refused)));
    }
    None
}

/// Whether the phrase starts with a word that more likely has its everyday meaning here.
fn is_ordinary_word(tail: &[String], previous: &str) -> bool {
    let first = tail[0].as_str();
    let is_period = matches!(first, "morning" | "afternoon" | "evening" | "night");
    let is_ordinal = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && ["st", "nd", "rd", "th"].iter().any(|suffix| word.ends_with(suffix))
    };
    match tail {
        _ if DETERMINERS.contains(&previous) && (is_period || phrase::weekday(first).is_some()) => true,
        // `movie night tomorrow`, `movie night 8pm`
        _ if is_period => !previous.is_empty(),
        [only] => matches!(first, "sun" | "sat" | "wed") || is_ordinal(only),
        _ => false,
    }
}

/// Whether the time that starts the phrase could be an amount: `pay 12.50 tomorrow`, `read chapter 2 tonight`.
fn may_be_amount(tail: &[String]) -> bool {
    let is_number = tail[0].parse::<f64>().is_ok() || number::spelled(&tail[0]).is_some();
    match tail.get(1).map(String::as_str) {
        Some("tonight" | "this" | "in") => is_number,
        Some("am" | "pm") => false,
        _ => is_number && tail[0].contains('.'),
    }
}

fn is_time_alone(phrase: &Phrase) -> bool {
    phrase.clock.is_some() && phrase.day.is_none() && phrase.weekday.is_none() && phrase.shift.is_none()
}

fn names_day(word: &str) -> bool {
    let word = word.trim_end_matches([',', ':', '.']).to_ascii_lowercase();
    matches!(word.as_str(), "today" | "tomorrow" | "tonight" | "weekend" | "weekday" | "weekdays" | "daily" | "every")
        || (matches!(word.len(), 4..=9) && (phrase::weekday(&word).is_some() || phrase::month(&word).is_some()))
}
