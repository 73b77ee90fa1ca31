//! A form where there are no modals: one field at a time, and then a review.

use antiphon_protocol::time::{spell_date, zone_name};
use antiphon_protocol::widgets::{Bound, Field, FieldType};
use jiff::civil::{Date, Time};
use serde_json::Value;

use super::{Controls, Entry, Filling, Stage, Verb};
use crate::layout::{RichText, shorten};

/// What the asking depends on, besides the form.
pub(super) struct Setting {
    pub(super) in_room: bool,
    /// Whether the person has a time zone of their own.
    pub(super) has_zone: bool,
}

impl Filling<'_> {
    /// The value of a date or datetime field for this day and time.
    pub(in crate::engine) fn moment(&self, field: &Field, day: Option<Date>, time: Time) -> Result<Entry, String> {
        let time = time.strftime("%H:%M");
        let text = match (field.kind, day) {
            (FieldType::Date, Some(day)) => day.to_string(),
            (_, Some(day)) => format!("{day}T{time}"),
            (_, None) => time.to_string(),
        };
        self.check(field, text.into(), None)
    }

    pub(super) fn step_face(&self, controls: &mut Controls<'_>, setting: &Setting) -> RichText {
        let (step, count) = (self.step(), self.fields.len());
        let cancel = controls.button("Cancel", Verb::Cancel, 0);
        let Some(field) = self.field() else {
            let text = self.heading().paragraph(self.summary(&self.fields, controls.capacity.text / 2));
            if step > count {
                let labels: Vec<_> = self.fields.iter().map(|it| (it.display_label().into_owned(), Verb::Go)).collect();
                controls.options(&labels, self.draft.page);
                controls.row([controls.button("Back", Verb::Go, count), cancel]);
                return text.paragraph(RichText::plain("Which do you want to change?"));
            }
            let submit = if self.has_secrets() { "Continue" } else { &self.form.submit_label };
            controls.row([controls.button(submit, Verb::Submit, 0)]);
            let change =
                (count > 0).then(|| controls.button("Change", Verb::Go, if count > 1 { count + 1 } else { 0 }));
            controls.row(change.into_iter().chain([cancel]));
            return text;
        };

        let is_opening = self.draft.entries.is_empty() && self.draft.errors.is_empty();
        let mut text = if is_opening { self.heading() } else { RichText::default() };
        if step > 0 {
            text = text.paragraph(self.summary(&self.fields[step - 1..step], 300));
        }
        let place = if count > 1 { format!(" ({} of {count})", step + 1) } else { String::new() };
        let label = RichText::bold(shorten(&field.display_label(), 300)).then(RichText::plain(place));
        text = text.paragraph(label.line(RichText::plain(shorten(field.help.as_deref().unwrap_or_default(), 500))));
        if let Some(error) = self.error(field) {
            text = text.line(RichText::plain(format!("⚠️ {}", shorten(error, 500))));
        }
        let how = match self.draft.stage {
            Stage::Zone => RichText::italic("Type your city or time zone, such as Lisbon or America/New_York."),
            _ => self.offer(field, controls, setting),
        };
        let is_typed = !field.kind.has_options() && field.kind != FieldType::Checkbox;
        let in_reply = if setting.in_room && is_typed { "Answer in a reply to this message." } else { "" };

        let kept = self.entry(field).filter(|entry| !entry.value.is_null() && self.error(field).is_none());
        match kept {
            _ if field.kind == FieldType::Multiselect => controls.row([controls.button("Done", Verb::Next, 0)]),
            Some(entry) => controls.row([controls.button(&format!("Keep: {}", entry.shown), Verb::Next, 0)]),
            None => {}
        }
        let is_within = self.draft.day.is_some() || self.draft.stage == Stage::Zone;
        let back =
            if is_within { Some(step) } else { step.checked_sub(1) }.map(|to| controls.button("Back", Verb::Go, to));
        let skip = (!field.required).then(|| controls.button("Skip", Verb::Skip, 0));
        let asks_zone = field.kind == FieldType::Datetime && !setting.has_zone && self.draft.stage != Stage::Zone;
        let zone = asks_zone.then(|| controls.button("Time zone", Verb::Zone, 0));
        controls.row(back.into_iter().chain(skip).chain(zone).chain([cancel]));
        text.line(how).line(RichText::italic(in_reply))
    }

    /// Adds the field's own controls, and says how to answer it.
    fn offer(&self, field: &Field, controls: &mut Controls<'_>, setting: &Setting) -> RichText {
        let zone =
            if setting.has_zone { String::new() } else { format!(" Times are read as {}.", zone_name(&self.now)) };
        let example =
            field.placeholder.as_ref().map(|it| format!(", such as “{}”", shorten(it, 200))).unwrap_or_default();
        RichText::italic(match (field.kind, self.draft.day) {
            (FieldType::Select | FieldType::Multiselect, _) => return self.list(field, controls),
            (FieldType::Checkbox, _) => {
                let no = (!field.required).then(|| controls.button("No", Verb::Flag, 0));
                controls.row([controls.button("Yes", Verb::Flag, 1)].into_iter().chain(no));
                String::new()
            }
            (FieldType::Time, _) => {
                controls.hours(|time| self.moment(field, None, time).is_ok());
                "Pick a time, or type one such as “17:30”.".to_owned()
            }
            (FieldType::Datetime, Some(day)) => {
                controls.hours(|time| self.moment(field, Some(day), time).is_ok());
                format!("At what time on {}? Pick one, or type one such as “17:30”.{zone}", spell_date(day))
            }
            (FieldType::Date | FieldType::Datetime, _) => {
                let allowed =
                    |day: Date| [Time::MIN, Time::MAX].iter().any(|time| self.moment(field, Some(day), *time).is_ok());
                controls.days(&self.now, self.first_day(field), self.draft.page, allowed);
                match field.kind {
                    FieldType::Date => "Pick a day, or type one such as “5 March”.".to_owned(),
                    _ => format!("Pick a day, or type a moment such as “tomorrow 9am”.{zone}"),
                }
            }
            (FieldType::Image, _) => "Send a picture.".to_owned(),
            (FieldType::File, _) => "Send a file.".to_owned(),
            (FieldType::Number, _) => format!("Type a number{example}."),
            _ => format!("Type your answer{example}."),
        })
    }

    /// Adds a page of a select's options.
    pub(super) fn list(&self, field: &Field, controls: &mut Controls<'_>) -> RichText {
        let picks = if field.kind == FieldType::Multiselect { self.picks(field) } else { Vec::new() };
        let option = |pick: &antiphon_protocol::widgets::Pick| match picks.contains(&Value::from(pick.value.as_str())) {
            true => (format!("✓ {}", pick.label), Verb::Unpick),
            false => (pick.label.clone(), Verb::Pick),
        };
        controls.options(&field.options.iter().map(option).collect::<Vec<_>>(), self.draft.page)
    }

    /// The calendar opens on the allowed day that is nearest to today.
    fn first_day(&self, field: &Field) -> Date {
        let day = |bound: &Option<Bound>| match bound {
            Some(Bound::Moment(text)) => text.get(..10)?.parse::<Date>().ok(),
            _ => None,
        };
        self.now.date().min(day(&field.max).unwrap_or(Date::MAX)).max(day(&field.min).unwrap_or(Date::MIN))
    }
}
