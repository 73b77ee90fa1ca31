//! Dates, times and time zones, for the structs that declare a command's arguments and for showing to people.

mod zone;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime, civil};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub use self::zone::{zone, zone_field, zone_name};

/// A day, as `YYYY-MM-DD`. As an argument it gets a date picker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub civil::Date);

/// A time of day, as `HH:MM`. As an argument it gets a time picker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub civil::Time);

/// An instant and the offset that it was given with, as RFC 3339. As an argument it gets a date-time picker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DateTime {
    timestamp: Timestamp,
    offset: Offset,
}

impl DateTime {
    /// The instant.
    pub fn timestamp(&self) -> Timestamp {
        self.timestamp
    }

    /// The offset from UTC of the person who gave it.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// The instant on that person's clock, which [`spell`] takes.
    pub fn zoned(&self) -> ZonedDateTime {
        self.timestamp.to_zoned_datetime(TimeZone::fixed(self.offset))
    }
}

impl From<&ZonedDateTime> for DateTime {
    fn from(moment: &ZonedDateTime) -> Self {
        // RFC 3339 offsets have no seconds, which some zones had before 1972.
        let offset = Offset::from_seconds(moment.offset().seconds() / 60 * 60).unwrap_or(Offset::UTC);
        Self { timestamp: moment.timestamp(), offset }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%H:%M").fmt(f)
    }
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp.display_with_offset(self.offset).fmt(f)
    }
}

impl FromStr for Date {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl FromStr for DateTime {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self { timestamp: text.parse()?, offset: Pieces::parse(text)?.to_numeric_offset().unwrap_or(Offset::UTC) })
    }
}

macro_rules! string_with_format {
    ($type:ident, $format:literal) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }

        impl JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "format": $format })
            }
        }
    };
}

string_with_format!(Date, "date");
string_with_format!(Time, "time");
string_with_format!(DateTime, "date-time");

/// A moment as a person reads it: `Tue 5 Jan 2027, 09:00`.
pub fn spell(moment: &ZonedDateTime) -> String {
    spell_local(moment.datetime())
}

/// A day as a person reads it: `Tue 5 Jan 2027`.
pub fn spell_date(date: civil::Date) -> String {
    date.strftime("%a %-d %b %Y").to_string()
}

fn spell_local(local: civil::DateTime) -> String {
    format!("{}, {}", spell_date(local.date()), Time(local.time()))
}

/// Places a wall-clock time in the zone of `now`. One that happens twice is the first, unless that has passed.
pub(crate) fn place(local: civil::DateTime, now: &ZonedDateTime) -> Result<ZonedDateTime, String> {
    let candidates = now.time_zone().to_ambiguous_zoned_datetime(local);
    if let AmbiguousOffset::Gap { .. } = candidates.offset() {
        let zone = now.time_zone().iana_name().unwrap_or("your time zone");
        return Err(format!("{} does not exist in {zone}, because the clocks go forward then.", spell_local(local)));
    }
    match (candidates.clone().earlier(), candidates.later()) {
        (Ok(first), Ok(second)) => Ok(if first < *now && second >= *now { second } else { first }),
        _ => Err("That date is too far away.".to_owned()),
    }
}
