//! What makes a field valid: its settings suit its type, and some answer can meet them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use serde_json::Value;

use super::check::{Checked, absent_or_filled, check_options, filled, require};
use super::{Bound, Field, FieldType};
use crate::Problem;
use crate::limits::Limits;

const WIDEST_OFFSET_SECONDS: f64 = 14.0 * 3600.0;

impl FieldType {
    /// Whether its value is picked from the field's options.
    pub fn has_options(self) -> bool {
        matches!(self, Self::Select | Self::Multiselect)
    }

    /// Whether its value is an uploaded file.
    pub fn is_upload(self) -> bool {
        matches!(self, Self::Image | Self::File)
    }

    /// Where a date or time in this type's own format lies, in seconds. A local time counts as UTC.
    fn seconds(self, moment: &str) -> Option<f64> {
        let local = match self {
            Self::Date if moment.len() == 10 && moment.as_bytes()[4] == b'-' => moment.parse::<Date>().ok()?.into(),
            Self::Time if moment.len() == 5 => Date::ZERO.to_datetime(Time::strptime("%H:%M", moment).ok()?),
            Self::Datetime if moment.as_bytes().get(10) == Some(&b'T') => match moment.parse::<Timestamp>() {
                Ok(instant) => Offset::UTC.to_datetime(instant),
                Err(_) => moment.parse().ok()?,
            },
            _ => return None,
        };
        Some(local.duration_since(DateTime::ZERO).as_secs_f64())
    }

    fn bound_rule(self) -> &'static str {
        match self {
            Self::Number => "must be a number",
            Self::Text | Self::Textarea | Self::Secret | Self::Multiselect => "must be a whole number, 0 or more",
            Self::Date => "must be YYYY-MM-DD or now",
            Self::Time => "must be HH:MM or now",
            Self::Datetime => "must be YYYY-MM-DDTHH:MM, with or without an offset, or now",
            Self::Select | Self::Checkbox | Self::Image | Self::File => "does not apply to this type of field",
        }
    }
}

impl Field {
    /// Finds the first reason why it could not be shown or filled in. The path points into its JSON.
    pub fn check(&self, limits: &Limits) -> Result<(), Problem> {
        filled(&self.name, "/name")?;
        absent_or_filled(&self.label, "/label")?;
        if self.kind.has_options() {
            check_options(&self.options, limits)?;
        } else {
            require(self.options.is_empty(), "/options", "only a select or a multiselect has options")?;
        }
        require(!self.integer || self.kind == FieldType::Number, "/integer", "applies only to a number")?;
        self.check_upload()?;
        self.check_bounds()?;
        self.check_default()
    }

    fn check_upload(&self) -> Checked {
        const UPLOADS_ONLY: &str = "applies only to an image or a file";
        require(self.kind.is_upload() || self.mime_types.is_empty(), "/mimeTypes", UPLOADS_ONLY)?;
        require(self.kind.is_upload() || self.max_bytes.is_none(), "/maxBytes", UPLOADS_ONLY)?;
        require(self.max_bytes != Some(0), "/maxBytes", "must be at least 1")?;
        require(
            self.mime_types.iter().all(|name| is_mime_type(name)),
            "/mimeTypes",
            "must hold media types, such as image/png or image/*",
        )
    }

    /// Where a bound lies on this field's scale. `now` has no fixed place.
    pub(crate) fn place(&self, bound: &Bound) -> Result<Option<f64>, &'static str> {
        use FieldType::{Date, Datetime, Multiselect, Number, Secret, Text, Textarea, Time};
        let place = match (self.kind, bound) {
            (Number, Bound::Number(number)) => number.as_f64(),
            (Text | Textarea | Secret | Multiselect, Bound::Number(count)) => count.as_u64().map(|count| count as f64),
            (Date | Time | Datetime, Bound::Moment(moment)) if moment == Bound::NOW => return Ok(None),
            (_, Bound::Moment(moment)) => self.kind.seconds(moment),
            _ => None,
        };
        place.map(Some).ok_or(self.kind.bound_rule())
    }

    fn range(&self) -> Result<(f64, f64), Problem> {
        let end = |bound: &Option<Bound>, path: &str| match bound {
            Some(bound) => self.place(bound).map_err(|rule| Problem::new(path, rule)),
            None => Ok(None),
        };
        Ok((end(&self.min, "/min")?.unwrap_or(f64::NEG_INFINITY), end(&self.max, "/max")?.unwrap_or(f64::INFINITY)))
    }

    pub(crate) fn check_bounds(&self) -> Checked {
        use FieldType::{Multiselect, Secret, Text, Textarea};
        let (min, max) = self.range()?;
        require(min <= max, "/min", "must not be above max")?;
        require(!self.integer || min.ceil() <= max, "/min", "leaves no whole number up to max")?;
        require(
            max >= 1.0 || !matches!(self.kind, Text | Textarea | Secret | Multiselect),
            "/max",
            "must be at least 1",
        )?;
        require(
            self.kind != Multiselect || min <= self.options.len() as f64,
            "/min",
            "asks for more picks than there are options",
        )
    }

    pub(crate) fn check_default(&self) -> Checked {
        use FieldType::{Checkbox, Date, Datetime, Multiselect, Number, Secret, Select, Text, Textarea, Time};
        let Some(default) = &self.default else { return Ok(()) };
        require(
            self.kind != Secret && !self.kind.is_upload(),
            "/default",
            "a secret or an upload cannot be prefilled",
        )?;
        if self.error.is_some() {
            // What was refused is shown again, to be corrected.
            return Ok(());
        }
        let offered = |pick: &Value| self.options.iter().any(|option| *pick == option.value);
        let place = match (self.kind, default) {
            (Checkbox, Value::Bool(_)) => return Ok(()),
            (Select, pick) => return require(offered(pick), "/default", "must be the value of an option"),
            (Text | Textarea, Value::String(text)) => Some(text.chars().count() as f64),
            (Number, Value::Number(number)) => number.as_f64().filter(|number| !self.integer || number.fract() == 0.0),
            (Date | Time | Datetime, Value::String(moment)) => self.kind.seconds(moment),
            (Multiselect, Value::Array(picks)) => {
                let picked = |option: &&super::Pick| picks.iter().any(|pick| *pick == option.value);
                (picks.len() <= self.options.len() && self.options.iter().filter(picked).count() == picks.len())
                    .then_some(picks.len() as f64)
            }
            _ => None,
        };
        let place = place.ok_or_else(|| Problem::new("/default", "must have the shape of an answer to this field"))?;
        // A local time's zone is known only when someone answers, and the answer is checked exactly.
        let slack = if self.kind == Datetime { WIDEST_OFFSET_SECONDS } else { 0.0 };
        let (min, max) = self.range().map(|(min, max)| (min - slack, max + slack))?;
        // Text and picks may be prefilled in part, for the person to complete.
        let enough = place >= min || matches!(self.kind, Text | Textarea | Multiselect);
        require(enough && place <= max, "/default", "must be within min and max")
    }
}

pub(crate) fn is_mime_type(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte))
    };
    name.split_once('/').is_some_and(|(family, subtype)| is_part(family) && (subtype == "*" || is_part(subtype)))
}
