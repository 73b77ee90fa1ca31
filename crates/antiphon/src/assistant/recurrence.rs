//! Reads how a reminder repeats, and makes its timer.

use antiphon_protocol::time;
use jiff::ZonedDateTime;

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Repeat {
    Never,
    Daily,
    Weekdays,
    Weekly,
    Monthly,
}

/// One of a reminder's moments, in words.
pub(super) enum Moment {
    /// As the person put it, so it is also the first.
    Said(String),
    /// Made up, only to carry the time and the day of the month.
    Sample(String),
}

/// Splits "every Monday at 9" into how it repeats and one of its moments.
///
/// It is not an argument of its own, because a small model fills in every argument, wanted or not.
pub(super) fn read(when: &str) -> Outcome<(Repeat, Moment)> {
    const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let lower = when.to_lowercase();
    let words: Vec<&str> = lower.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let every = words.iter().any(|word| matches!(*word, "every" | "each"));
    let (mut repeats, mut rest) = (Vec::new(), Vec::new());
    for word in words {
        let singular = word.strip_suffix('s').unwrap_or(word);
        match word {
            "every" | "each" | "on" | "from" | "starting" => {}
            "daily" | "everyday" => repeats.push(Repeat::Daily),
            "day" if every => repeats.push(Repeat::Daily),
            "weekday" | "weekdays" => repeats.push(Repeat::Weekdays),
            "weekly" => repeats.push(Repeat::Weekly),
            "week" if every => repeats.push(Repeat::Weekly),
            "monthly" => repeats.push(Repeat::Monthly),
            "month" if every => repeats.push(Repeat::Monthly),
            _ if DAYS.contains(&singular) => {
                repeats.extend((every || singular != word).then_some(Repeat::Weekly));
                rest.push(singular);
            }
            _ => rest.push(word),
        }
    }
    if repeats.contains(&Repeat::Monthly)
        && let Some(moment) = on_day_of_month(&rest)
        && repeats.iter().all(|repeat| matches!(repeat, Repeat::Monthly | Repeat::Daily))
    {
        return Ok((Repeat::Monthly, Moment::Sample(moment)));
    }
    let has = |words: &[&str]| rest.iter().filter(|word| words.contains(word)).count();
    let irregular =
        has(&DAYS) > 1 || has(&["other", "second", "first", "last", "days", "weeks", "months", "except"]) > 0;
    repeats.dedup();
    match repeats.as_slice() {
        [] if !every => Ok((Repeat::Never, Moment::Said(when.to_owned()))),
        [] if !irregular && has(&["morning", "afternoon", "evening", "night"]) > 0 => {
            Ok((Repeat::Daily, Moment::Sample(format!("tomorrow {}", rest.join(" ")))))
        }
        [repeat] if !irregular => Ok((*repeat, Moment::Said(rest.join(" ")))),
        _ => {
            Err("It can repeat every day, on weekdays, on one day of the week, or monthly. Set one for each day."
                .into())
        }
    }
}

/// Turns "the 1st of, at 9am" into a moment in January, which has every day that a month can have.
fn on_day_of_month(words: &[&str]) -> Option<String> {
    let day = |word: &str| match word {
        "first" => Some(1),
        "last" => Some(31),
        _ => ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)?.parse::<u8>().ok()),
    };
    let [only] = words.iter().filter_map(|word| day(word)).collect::<Vec<_>>()[..] else { return None };
    let is_time = |word: &&str| day(word).is_none() && !matches!(*word, "the" | "of" | "day" | "month");
    let time: Vec<&str> = words.iter().copied().filter(is_time).collect();
    // Any other word, as in "the last working day", means something else.
    let is_plain = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            || matches!(*word, "at" | "am" | "pm" | "noon" | "in" | "morning" | "afternoon" | "evening")
    };
    time.iter().all(is_plain).then(|| format!("{only} january {}", time.join(" ")))
}

/// The timer, and its time in words. With `is_first`, it does not fire before `moment`.
pub(super) fn timer(
    moment: &ZonedDateTime,
    repeat: Repeat,
    is_first: bool,
    now: &ZonedDateTime,
) -> Outcome<(Timer, String)> {
    let on = |days: &str| format!("{} {} {days}", moment.minute(), moment.hour());
    let (pattern, words) = match (repeat, moment.day()) {
        (Repeat::Never, _) => return Ok((Timer::at(moment.timestamp()), format!("on {}", time::spell(moment)))),
        (Repeat::Daily, _) => (on("* * *"), "every day".to_owned()),
        (Repeat::Weekdays, _) => (on("* * 1-5"), "on weekdays".to_owned()),
        (Repeat::Weekly, _) => (on(&moment.strftime("* * %w").to_string()), moment.strftime("every %A").to_string()),
        (Repeat::Monthly, 31) => (on("L * *"), "on the last day of each month".to_owned()),
        (Repeat::Monthly, day @ 29..) => (
            format!("{}; {}", on(&format!("{day} * *")), on("L 2 *")),
            format!("on day {day} of each month, and the last of February,"),
        ),
        (Repeat::Monthly, day) => (on(&format!("{day} * *")), format!("on day {day} of each month")),
    };
    let (timer, words) = (Timer::cron(pattern), format!("{words} at {}", moment.strftime("%H:%M")));
    if is_first && timer.first_due(now)? < moment.timestamp().as_millisecond() {
        return Ok((timer.starting(moment.timestamp()), format!("{words}, from {}", moment.strftime("%-d %B %Y"))));
    }
    Ok((timer, words))
}
