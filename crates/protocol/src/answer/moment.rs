//! Checks dates and times in their wire formats, and against their bounds.

use jiff::ZonedDateTime;
use jiff::civil::{Date, Time};
use jiff::fmt::temporal::Pieces;

use super::value::Taken;
use crate::time::{self, DateTime};
use crate::widgets::{Bound, Field, FieldType};

const NOW: &str = Bound::NOW;

pub(crate) fn is_moment(kind: FieldType) -> bool {
    matches!(kind, FieldType::Date | FieldType::Time | FieldType::Datetime)
}

pub(super) fn date(field: &Field, text: &str, now: &ZonedDateTime) -> Result<Taken, String> {
    let date = parse_date(text).ok_or("Enter a date that exists, as YYYY-MM-DD.")?;
    let bound = |text: &str, _| if text == NOW { Some(now.date()) } else { parse_date(text) };
    within(field, &date, bound, |&date| time::spell_date(date))?;
    Ok(Taken::new(date.to_string(), time::spell_date(date)))
}

pub(super) fn time(field: &Field, text: &str, now: &ZonedDateTime) -> Result<Taken, String> {
    let time = parse_time(text).ok_or("Enter a time as HH:MM.")?;
    let bound =
        |text: &str, _| if text == NOW { Time::new(now.hour(), now.minute(), 0, 0).ok() } else { parse_time(text) };
    let spell = |&time: &Time| time::Time(time).to_string();
    within(field, &time, bound, spell)?;
    Ok(Taken::new(spell(&time), spell(&time)))
}

pub(super) fn datetime(field: &Field, text: &str, now: &ZonedDateTime) -> Result<Taken, String> {
    let moment = parse_datetime(text, now)?;
    let bound = |text: &str, end: End| match (text, end) {
        // A picker has no seconds, so the whole of the current minute counts as now.
        (NOW, End::Min) => now.with().second(0).subsec_nanosecond(0).build().ok(),
        (NOW, End::Max) => now.with().second(59).build().ok(),
        _ => parse_datetime(text, now).ok(),
    };
    within(field, &moment, bound, time::spell)?;
    Ok(Taken::new(DateTime::from(&moment).to_string(), time::spell(&moment)))
}

fn parse_date(text: &str) -> Option<Date> {
    text.parse().ok().filter(|_| text.len() == "YYYY-MM-DD".len() && text.as_bytes()[4] == b'-')
}

fn parse_time(text: &str) -> Option<Time> {
    Time::strptime("%H:%M", text)
        .or_else(|_| Time::strptime("%H:%M:00", text))
        .ok()
        .filter(|_| text.len() >= "HH:MM".len())
}

/// Reads a local time or one with an offset, and gives it in the zone of `now`.
pub(crate) fn parse_datetime(text: &str, now: &ZonedDateTime) -> Result<ZonedDateTime, String> {
    const FORMAT: &str = "Enter a date and time that exist, as YYYY-MM-DDTHH:MM, with or without an offset.";
    let pieces = Pieces::parse(text).map_err(|_| FORMAT)?;
    let local = pieces.date().to_datetime(pieces.time().ok_or(FORMAT)?);
    let moment = match pieces.to_numeric_offset() {
        Some(offset) => offset.to_timestamp(local).map_err(|_| FORMAT)?.to_zoned_datetime(now.time_zone().clone()),
        None if pieces.time_zone_annotation().is_some() => return Err(FORMAT.to_owned()),
        None => time::place(local, now)?,
    };
    if moment.year() < 0 { Err(FORMAT.to_owned()) } else { Ok(moment) }
}

#[derive(Clone, Copy)]
enum End {
    Min,
    Max,
}

fn within<T: Ord>(
    field: &Field,
    value: &T,
    read: impl Fn(&str, End) -> Option<T>,
    spell: impl Fn(&T) -> String,
) -> Result<(), String> {
    for (bound, end) in [(&field.min, End::Min), (&field.max, End::Max)] {
        let Some(Bound::Moment(text)) = bound else { continue };
        let Some(bound) = read(text, end) else { continue };
        return Err(match end {
            End::Min if *value < bound && text == NOW => format!("{} is in the past.", spell(value)),
            End::Max if *value > bound && text == NOW => format!("{} is in the future.", spell(value)),
            End::Min if *value < bound => format!("This must be {} or later.", spell(&bound)),
            End::Max if *value > bound => format!("This must be {} or earlier.", spell(&bound)),
            _ => continue,
        });
    }
    Ok(())
}
