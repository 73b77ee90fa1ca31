//! The grammar of date phrases: which words name a day, a time of day or a distance from now.
//!
//! Every word must be accounted for, so prose is never half read as a date. jiff reads the names of months and
//! weekdays, and durations. What a phrase means on the calendar is `moment`'s job.

use jiff::Span;
use jiff::civil::Weekday;
use jiff::fmt::friendly::SpanParser;
use jiff::fmt::strtime;

use super::{Setting, number};

/// Zone abbreviations that people put after a time.
const ZONES: [&str; 18] = [
    "utc", "gmt", "et", "est", "edt", "cst", "cdt", "mst", "mdt", "pt", "pst", "pdt", "bst", "cet", "cest", "ist",
    "jst", "aest",
];

/// What a phrase says. Each part is given at most once.
#[derive(Default)]
pub(super) struct Phrase {
    /// `in 20 minutes`, `next month`, `now`.
    pub(super) shift: Option<Span>,
    pub(super) day: Option<Day>,
    pub(super) weekday: Option<Weekday>,
    /// Whether `next` stood before the weekday, which rules out today.
    pub(super) next: bool,
    pub(super) clock: Option<Clock>,
    pub(super) period: Option<Period>,
    pub(super) zone: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(super) enum Day {
    /// `today`, `tomorrow`: days from today.
    Relative(i8),
    /// `5 March 2027`, `5 March`, `the 5th`.
    Calendar { year: Option<i16>, month: Option<i8>, day: i8 },
    /// `03/04`, which is day and month in either order.
    Unordered { year: Option<i16>, first: i8, second: i8 },
}

#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub(super) hour: i8,
    pub(super) minute: i8,
    pub(super) style: ClockStyle,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClockStyle {
    /// `9am`, `09:00`, `17.30`, `noon`. Midnight is hour 24.
    Certain,
    /// `9:30`, which the rest of the phrase may move to the evening.
    Unpadded,
    /// `at 9`.
    HourOnly,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Period {
    Morning,
    Afternoon,
    Evening,
    Night,
}

/// The words of `text` in lower case, without the punctuation between them.
pub(super) fn words(text: &str) -> Vec<String> {
    let text =
        text.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm").replace("a.m", "am").replace("p.m", "pm");
    let words = text.split_whitespace().map(|word| word.trim_end_matches([',', '.', '!', '?']).replace('’', "'"));
    words.filter(|word| !matches!(word.as_str(), "" | "please" | "pls")).collect()
}

/// `wants_clock` tells whether `17.03` is a time or a day.
pub(super) fn parse(words: &[String], setting: Setting, wants_clock: bool) -> Option<Phrase> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut rest = words.as_slice();
    let mut phrase = Phrase::default();
    if let ["by" | "around", after @ ..] = rest {
        rest = after;
    }
    if let Some((shift, [])) = duration(rest)
        && (setting == Setting::Alone || is_timer(rest, &shift))
    {
        return Some(Phrase { shift: Some(shift), ..phrase });
    }
    loop {
        rest = (phrase.take_shift(rest))
            .or_else(|| phrase.take_weekday(rest))
            .or_else(|| phrase.take_day(rest, wants_clock))
            .or_else(|| phrase.take_period(rest))
            .or_else(|| phrase.take_clock(rest, setting).filter(|_| wants_clock))
            .or_else(|| phrase.take_zone(rest))?;
        if rest.is_empty() {
            return Some(phrase);
        }
    }
}

/// Whether a duration needs no `in`: `tea 5 minutes`, but not `run 5 m`, `book 2 days` or `wait a second`.
fn is_timer(words: Words<'_>, span: &Span) -> bool {
    words[0].starts_with(|c: char| c.is_ascii_digit()) && !matches!(words, [.., "m" | "s"]) && !has_date_units(span)
}

pub(super) fn has_date_units(span: &Span) -> bool {
    span.get_years() != 0 || span.get_months() != 0 || span.get_weeks() != 0 || span.get_days() != 0
}

type Words<'a> = &'a [&'a str];

/// Fills `slot` if it is empty, and gives back the remaining words.
fn fill<'a, T>(slot: &mut Option<T>, (value, rest): (T, Words<'a>)) -> Option<Words<'a>> {
    slot.is_none().then(|| *slot = Some(value))?;
    Some(rest)
}

fn skip<'a>(words: Words<'a>, fillers: &[&str]) -> Words<'a> {
    match words {
        [first, rest @ ..] if fillers.contains(first) => rest,
        _ => words,
    }
}

impl Phrase {
    fn take_shift<'a>(&mut self, words: Words<'a>) -> Option<Words<'a>> {
        let found = match words {
            ["now", rest @ ..] | ["right", "now", rest @ ..] => (Span::new(), rest),
            ["next", "week", rest @ ..] => (Span::new().weeks(1), rest),
            ["next", "month", rest @ ..] => (Span::new().months(1), rest),
            ["next", "year", rest @ ..] => (Span::new().years(1), rest),
            ["in" | "after", rest @ ..] => {
                let rest = skip(rest, &["about"]);
                let (span, rest) = duration(rest).or_else(|| hours_and_minutes(rest))?;
                (span, rest.strip_prefix(&["from", "now"]).unwrap_or(skip(rest, &["time"])))
            }
            _ => match duration(words)? {
                (span, ["from", "now" | "today", rest @ ..] | ["later", rest @ ..]) => (span, rest),
                (span, ["ago", rest @ ..]) => (span.negate(), rest),
                _ => return None,
            },
        };
        fill(&mut self.shift, found)
    }

    fn take_weekday<'a>(&mut self, words: Words<'a>) -> Option<Words<'a>> {
        let words = skip(words, &["on"]);
        let [name, rest @ ..] = skip(skip(words, &["this", "next"]), &["coming"]) else { return None };
        let rest = fill(&mut self.weekday, (weekday(name)?, rest))?;
        self.next = words[0] == "next";
        Some(rest)
    }

    fn take_day<'a>(&mut self, words: Words<'a>, wants_clock: bool) -> Option<Words<'a>> {
        let found = match words {
            ["today", rest @ ..] => (Day::Relative(0), rest),
            ["tomorrow" | "tomorow" | "tommorow" | "tommorrow" | "tmr" | "tmrw", rest @ ..] => (Day::Relative(1), rest),
            ["yesterday", rest @ ..] => (Day::Relative(-1), rest),
            _ => match skip(skip(words, &["on"]), &["the"]) {
                ["day", "after", "tomorrow", rest @ ..] => (Day::Relative(2), rest),
                dated => named_date(dated, wants_clock)
                    .or_else(|| Some((numeric_date(dated.first()?, wants_clock)?, &dated[1..])))?,
            },
        };
        fill(&mut self.day, found)
    }

    fn take_period<'a>(&mut self, words: Words<'a>) -> Option<Words<'a>> {
        let [name, rest @ ..] = words.strip_prefix(&["in", "the"]).unwrap_or(skip(words, &["this", "at"])) else {
            return None;
        };
        let period = match *name {
            "morning" => Period::Morning,
            "afternoon" => Period::Afternoon,
            "evening" => Period::Evening,
            "night" | "tonight" => Period::Night,
            _ => return None,
        };
        if *name == "tonight" || words[0] == "this" {
            fill(&mut self.day, (Day::Relative(0), rest))?;
        }
        fill(&mut self.period, (period, rest))
    }

    fn take_clock<'a>(&mut self, words: Words<'a>, setting: Setting) -> Option<Words<'a>> {
        let after_at = skip(words, &["at", "@"]);
        let is_marked = after_at.len() < words.len() || self.period.is_some() || setting == Setting::Alone;
        let found = match skip(after_at, &["about", "around"]) {
            ["half", "past", rest @ ..] => offset_clock(rest, 30)?,
            ["quarter", "past", rest @ ..] => offset_clock(rest, 15)?,
            ["quarter", "to", rest @ ..] => offset_clock(rest, -15)?,
            rest => clock(rest, is_marked)?,
        };
        fill(&mut self.clock, found)
    }

    fn take_zone<'a>(&mut self, words: Words<'a>) -> Option<Words<'a>> {
        let (name, rest) = words.split_first().filter(|_| self.clock.is_some())?;
        fill(&mut self.zone, (ZONES.into_iter().find(|zone| zone == name)?, rest))
    }
}

/// The longest run of words at the front that is a duration.
fn duration(words: Words<'_>) -> Option<(Span, Words<'_>)> {
    static PARSER: SpanParser = SpanParser::new();
    let starts_amount = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_digit() || c == '+')
            || matches!(*word, "a" | "an" | "half")
            || number::spelled(word).is_some()
    };
    words.first().filter(|word| starts_amount(word))?;
    (1..=words.len()).rev().find_map(|count| {
        let (phrase, rest) = words.split_at(count);
        let text = match phrase {
            ["half", "an" | "a", "hour"] | ["a", "half", "hour"] | ["half", "hour"] => "30m".to_owned(),
            ["a", "quarter", "of", "an", "hour"] => "15m".to_owned(),
            ["a", "fortnight"] => "2w".to_owned(),
            [amount, "hour" | "hours", "and", "a", "half"] | [amount, "and", "a", "half", "hours"] => {
                format!("{}h 30m", in_digits(amount))
            }
            // jiff would read `17:30:00` as a duration.
            _ if phrase.iter().any(|word| word.contains(':')) || phrase.last() == Some(&"ago") => return None,
            [.., "and"] => return None,
            _ => phrase.iter().filter(|word| **word != "and").map(|word| in_digits(word)).collect::<Vec<_>>().join(" "),
        };
        Some((PARSER.parse_span(text).ok()?, rest))
    })
}

fn in_digits(word: &str) -> String {
    match word {
        "a" | "an" => "1".to_owned(),
        _ => number::spelled(word).map_or_else(|| word.trim_end_matches('\'').to_owned(), |number| number.to_string()),
    }
}

/// The `1h30` of `in 1h30`.
fn hours_and_minutes(words: Words<'_>) -> Option<(Span, Words<'_>)> {
    let (hours, minutes) = words.first()?.split_once('h')?;
    Some((Span::new().hours(small(hours)?).minutes(small(minutes)?), &words[1..]))
}

pub(super) fn weekday(word: &str) -> Option<Weekday> {
    let name = match word {
        "tues" | "weds" | "thur" | "thurs" => &word[..3],
        _ => word,
    };
    strtime::parse(if name.len() == 3 { "%a" } else { "%A" }, name).ok()?.weekday()
}

pub(super) fn month(word: &str) -> Option<i8> {
    let name = if word == "sept" { "sep" } else { word };
    strtime::parse(if name.len() == 3 { "%b" } else { "%B" }, name).ok()?.month()
}

/// One or two digits.
fn small(text: &str) -> Option<i8> {
    text.parse().ok().filter(|_| text.len() <= 2 && text.bytes().all(|byte| byte.is_ascii_digit()))
}

fn ordinal(word: &str) -> Option<i8> {
    ["st", "nd", "rd", "th"].into_iter().find_map(|suffix| small(word.strip_suffix(suffix)?))
}

fn full_year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| word.len() == 4 && *year >= 1000)
}

fn named_date(words: Words<'_>, wants_clock: bool) -> Option<(Day, Words<'_>)> {
    let day_number = |word: &str| small(word).or_else(|| ordinal(word));
    let (first, after) = words.split_first()?;
    let (day, month, rest) = match (day_number(first), skip(after, &["of", "the"])) {
        (Some(day), [name, rest @ ..]) if month(name).is_some() => (day, month(name), rest),
        (Some(_), _) => return Some((Day::Calendar { year: None, month: None, day: ordinal(first)? }, after)),
        (None, [day, rest @ ..]) => (day_number(day)?, Some(month(first)?), rest),
        (None, []) => return None,
    };
    // With no time after it, the end of `5 March 1730` is the time.
    let is_clock = |year: &i16| wants_clock && rest.len() == 1 && *year < 2000;
    let year = rest.first().and_then(|word| full_year(word)).filter(|year| !is_clock(year));
    Some((Day::Calendar { year, month, day }, &rest[usize::from(year.is_some())..]))
}

fn numeric_date(word: &str, wants_clock: bool) -> Option<Day> {
    let separator = word.chars().find(|c| matches!(c, '/' | '.' | '-'))?;
    let calendar = |year: Option<i16>, month: i8, day: i8| Day::Calendar { year, month: Some(month), day };
    let (first, second, year) = match word.split(separator).collect::<Vec<_>>()[..] {
        [year, month, day] if year.len() == 4 => {
            return Some(calendar(Some(full_year(year)?), small(month)?, small(day)?));
        }
        [first, second, year] if year.len() == 2 => (first, second, strtime::parse("%y", year).ok()?.year()),
        [first, second, year] => (first, second, Some(full_year(year)?)),
        [first, second] if separator == '/' || (separator == '.' && !wants_clock) => (first, second, None),
        _ => return None,
    };
    let day_and_month =
        |day: &str, month: &str| Some(calendar(year, small(month).or_else(|| self::month(month))?, small(day)?));
    match (small(first)?, small(second)) {
        (first @ 1..=12, Some(second @ 1..=12)) if first != second => Some(Day::Unordered { year, first, second }),
        (1..=12, Some(13..=31)) => day_and_month(second, first),
        (1..=31, None | Some(1..=12)) => day_and_month(first, second),
        _ => None,
    }
}

/// A bare number is an hour only where `is_marked`, as after `at`, or where `o'clock` or a part of the day follows.
fn clock(words: Words<'_>, is_marked: bool) -> Option<(Clock, Words<'_>)> {
    let certain = |hour: i8, minute: i8| Clock { hour, minute, style: ClockStyle::Certain };
    let (word, mut rest) = match words {
        ["noon" | "midday", rest @ ..] | ["12", "noon", rest @ ..] => return Some((certain(12, 0), rest)),
        ["midnight", rest @ ..] | ["12", "midnight", rest @ ..] => return Some((certain(24, 0), rest)),
        [word, rest @ ..] => (word.trim_start_matches('@'), rest),
        [] => return None,
    };
    let is_marked = is_marked
        || matches!(
            rest,
            ["o'clock" | "oclock" | "tonight", ..]
                | ["in", "the", ..]
                | ["this", "morning" | "afternoon" | "evening", ..]
        )
        || words[0].starts_with('@');
    rest = skip(rest, &["o'clock", "oclock"]);
    let (digits, half) = match (word.strip_suffix("am").or(word.strip_suffix("pm")), rest) {
        (Some(digits), _) => (digits, Some(&word[digits.len()..])),
        (None, [half @ ("am" | "pm"), after @ ..]) => {
            rest = after;
            (word, Some(*half))
        }
        (None, _) => (word, None),
    };
    let digits = digits.strip_suffix(":00").filter(|short| short.contains(':')).unwrap_or(digits);
    let is_continental = digits.contains('h');
    let (hour_text, minute) = match digits.split_once([':', '.', 'h']) {
        Some((hour, "")) if is_continental => (hour, Some(0)),
        Some((hour, minute)) if minute.len() == 2 => (hour, Some(small(minute)?)),
        Some(_) => return None,
        None if !is_marked && half.is_none() => return None,
        // `930am`, `1730`
        None if matches!(digits.len(), 3 | 4) && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            let (hour, minute) = digits.split_at(digits.len() - 2);
            (hour, small(minute))
        }
        None => (digits, None),
    };
    let hour = small(hour_text).or_else(|| number::spelled(hour_text)?.try_into().ok())?;
    let style = match minute {
        _ if half.is_some() || hour > 12 || hour_text.starts_with('0') => ClockStyle::Certain,
        Some(_) => ClockStyle::Unpadded,
        None => ClockStyle::HourOnly,
    };
    let hour = match (half, hour) {
        (Some("am"), 12) => 0,
        (Some("pm"), 1..=11) => hour + 12,
        // `13am` is no time. An hour past 24 makes that known later.
        (Some("am"), 13..) | (Some("pm"), 0) => i8::MAX,
        _ => hour,
    };
    Some((Clock { hour, minute: minute.unwrap_or(0), style }, rest))
}

/// `half past 5pm`, `quarter to 6`.
fn offset_clock(words: Words<'_>, minutes: i8) -> Option<(Clock, Words<'_>)> {
    let (clock, rest) = clock(words, true).filter(|(clock, _)| clock.minute == 0 && clock.hour <= 24)?;
    let hour = if minutes < 0 { (clock.hour + 23) % 24 } else { clock.hour % 24 };
    let hour = if hour == 0 && clock.style != ClockStyle::Certain { 12 } else { hour };
    Some((Clock { hour, minute: minutes.rem_euclid(60), ..clock }, rest))
}
