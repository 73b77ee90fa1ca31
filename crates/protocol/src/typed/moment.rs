//! What a date phrase means on the calendar. A time, a weekday or a day without its year is the next such one.

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Span, ToSpan, ZonedDateTime};

use super::Setting;
use super::phrase::{self, Clock, ClockStyle, Day, Period, Phrase, has_date_units};
use crate::answer::moment::parse_datetime;
use crate::widgets::FieldType;
use crate::{quote, time};

/// No date phrase is longer, in bytes.
const MAX_LENGTH: usize = 120;

/// The time of a day that is named without one.
const DEFAULT_TIME: Time = Time::constant(9, 0, 0, 0);

const TOO_FAR: &str = "That date is too far away.";

/// The value in its wire format. `None` if the text is not this kind of phrase, and an error if it has no one meaning.
pub(super) fn read(
    kind: FieldType,
    text: &str,
    now: &ZonedDateTime,
    setting: Setting,
) -> Option<Result<String, String>> {
    if text.len() > MAX_LENGTH {
        return None;
    }
    let wire = |moment: ZonedDateTime| time::DateTime::from(&moment).to_string();
    let words = phrase::words(text);
    let Some(phrase) = phrase::parse(&words, setting, kind != FieldType::Date) else {
        let text =
            text.split_once(' ').filter(|(word, _)| word.eq_ignore_ascii_case("at")).map_or(text, |(_, rest)| rest);
        let is_iso = text.contains(':') && Pieces::parse(text).is_ok();
        return (kind == FieldType::Datetime && is_iso).then(|| parse_datetime(text, now).map(wire));
    };
    if let [word] = words.as_slice() {
        if let Some(hour @ 7..=23) = word.strip_suffix('h').and_then(|hour| hour.parse::<i8>().ok())
            && kind != FieldType::Date
        {
            return Some(Err(format!("{} could be “at {hour:02}:00” or “in {hour} hours”.", quote(text))));
        }
        // A year alone is not eight in the evening.
        if kind == FieldType::Datetime && matches!(word.parse(), Ok(1900..=2099)) {
            return None;
        }
    }
    let reader = Reader { phrase: &phrase, text, now };
    let has_day = phrase.day.is_some() || phrase.weekday.is_some();
    match kind {
        FieldType::Date if phrase.period.is_some() && !has_day => None,
        FieldType::Date if phrase.shift.is_some_and(|shift| has_time_units(&shift)) => None,
        FieldType::Date => Some(reader.date(None).map(|date| date.to_string())),
        FieldType::Time if has_day || phrase.shift.is_some_and(|shift| has_date_units(&shift)) => None,
        FieldType::Time if phrase.shift.is_none() && phrase.zone.is_none() => {
            Some(reader.time_of_day().map(|time| time::Time(time.unwrap_or_default().0).to_string()))
        }
        FieldType::Time => Some(reader.moment().map(|moment| time::Time(moment.time()).to_string())),
        _ => Some(reader.moment().map(wire)),
    }
}

fn has_time_units(span: &Span) -> bool {
    !span.years(0).months(0).weeks(0).days(0).is_zero()
}

/// A time of day, and whether it falls in the night after the day that was named, as `Friday midnight` does.
type TimeOfDay = (Time, bool);

struct Reader<'a> {
    phrase: &'a Phrase,
    text: &'a str,
    now: &'a ZonedDateTime,
}

impl Reader<'_> {
    fn refuse<T>(&self, why: impl AsRef<str>) -> Result<T, String> {
        Err(format!("{} {}", quote(self.text), why.as_ref()))
    }

    fn moment(&self) -> Result<ZonedDateTime, String> {
        match self.phrase.zone {
            None => self.local_moment(),
            Some("utc" | "gmt") => {
                let moment = Reader { now: &self.now.with_time_zone(TimeZone::UTC), ..*self }.local_moment()?;
                Ok(moment.with_time_zone(self.now.time_zone().clone()))
            }
            Some(_) => {
                let own = self.now.time_zone().iana_name().unwrap_or("your time zone");
                self.refuse(format!("names a time zone. Give the time in {own}, or in UTC."))
            }
        }
    }

    fn local_moment(&self) -> Result<ZonedDateTime, String> {
        let phrase = self.phrase;
        let given = self.time_of_day()?;
        if let Some(shift) = phrase.shift {
            if given.is_none() && phrase.day.is_none() && phrase.weekday.is_none() {
                let moment = self.now.checked_add(shift).and_then(|moment| moment.with().subsec_nanosecond(0).build());
                return moment.ok().filter(|moment| moment.year() >= 0).ok_or_else(|| TOO_FAR.to_owned());
            }
            if !has_date_units(&shift) || has_time_units(&shift) {
                return self.refuse("gives two times. Keep one of them.");
            }
        }
        let (time, overnight) = given.unwrap_or((DEFAULT_TIME, false));
        let date = self.date(given)?;
        if given.is_none() && date == self.now.date() && time < self.now.time() {
            return self.refuse("needs a time, such as “today 17:30”.");
        }
        let date = if overnight { date.tomorrow().map_err(|_| TOO_FAR)? } else { date };
        time::place(date.to_datetime(time), self.now)
    }

    fn time_of_day(&self) -> Result<Option<TimeOfDay>, String> {
        let Some(Clock { hour, minute, style }) = self.phrase.clock else {
            let hour = self.phrase.period.map(|period| match period {
                Period::Morning => 9,
                Period::Afternoon => 15,
                Period::Evening => 18,
                Period::Night => 20,
            });
            return Ok(hour.map(|hour| (Time::constant(hour, 0, 0, 0), false)));
        };
        if hour > 24 || minute > 59 || (hour == 24 && minute > 0) {
            return self.refuse("is not a time on the clock.");
        }
        let is_open = style != ClockStyle::Certain;
        let hour = match (self.phrase.period, hour) {
            (Some(Period::Night), 0..=4) => hour + 24,
            (Some(Period::Night), 12) if is_open => 24,
            (Some(Period::Morning), 12) if is_open => 0,
            (Some(Period::Afternoon | Period::Evening | Period::Night), 1..=11) if is_open => hour + 12,
            // `9:30` is taken as written, but few people who type `5:30` mean the morning.
            (None, 1..=11) if style == ClockStyle::HourOnly || (is_open && hour < 7) => {
                return self.refuse(format!(
                    "could be {hour:02}:{minute:02} or {}:{minute:02}. Which do you mean, am or pm?",
                    hour + 12
                ));
            }
            _ => hour,
        };
        Ok(Some((Time::constant(hour % 24, minute, 0, 0), hour >= 24)))
    }

    fn date(&self, time: Option<TimeOfDay>) -> Result<Date, String> {
        let Phrase { shift, day, weekday, next, .. } = *self.phrase;
        let today = self.now.date();
        let has_passed = time.is_some_and(|(time, overnight)| {
            !overnight && (time.hour(), time.minute()) < (self.now.hour(), self.now.minute())
        });
        let add = |date: Date, span: Span| date.checked_add(span).ok().filter(|date| date.year() >= 0).ok_or(TOO_FAR);
        let earliest = add(today, i32::from(has_passed).days())?;
        let date = match (shift, day, weekday) {
            (None, None, None) => earliest,
            (Some(shift), None, None) => add(today, shift)?,
            // `Friday next week`
            (Some(shift), None, Some(weekday)) if shift.weeks(0).is_zero() => {
                let from_monday = |weekday: Weekday| weekday.to_monday_zero_offset();
                add(add(today, shift)?, (from_monday(weekday) - from_monday(today.weekday())).days())?
            }
            // `the 5th next month`, `5 March next year`
            (Some(shift), Some(Day::Calendar { year: None, month, day }), _)
                if if month.is_some() { shift.years(0).is_zero() } else { shift.months(0).is_zero() } =>
            {
                let base = add(today, shift)?;
                self.calendar(Some(base.year()), month.or(Some(base.month())), day, earliest)?
            }
            (Some(_), ..) => return self.refuse("gives two days. Keep one of them."),
            (None, None, Some(weekday)) if weekday == today.weekday() && time.is_some() && !has_passed && !next => {
                today
            }
            (None, None, Some(weekday)) => today.nth_weekday(1, weekday).map_err(|_| TOO_FAR)?,
            (None, Some(Day::Relative(days)), _) => add(today, days.days())?,
            (None, Some(Day::Calendar { year, month, day }), _) => self.calendar(year, month, day, earliest)?,
            (None, Some(Day::Unordered { year, first, second }), _) => {
                let spell = |month: i8, day: i8| {
                    self.calendar(year, Some(month), day, earliest).map(|date| date.strftime("%-d %B").to_string())
                };
                let (one, other) = (spell(second, first)?, spell(first, second)?);
                return self.refuse(format!("could be {one} or {other}. Type the month's name."));
            }
        };
        if weekday.is_some_and(|weekday| weekday != date.weekday()) {
            return self.refuse(format!("does not add up: {}.", date.strftime("%-d %B %Y is a %A")));
        }
        Ok(date)
    }

    /// The first date from `earliest` on that has this day and month, unless the year is given.
    fn calendar(&self, year: Option<i16>, month: Option<i8>, day: i8, earliest: Date) -> Result<Date, String> {
        // Eight years can pass without a 29 February.
        let years = year.map_or(earliest.year()..=earliest.year() + 8, |year| year..=year);
        let months = month.map_or(1..=12, |month| month..=month);
        let mut dates = years.flat_map(|year| months.clone().filter_map(move |month| Date::new(year, month, day).ok()));
        dates
            .find(|date| year.is_some() || *date >= earliest)
            .map_or_else(|| self.refuse("is not a day on the calendar."), Ok)
    }
}
