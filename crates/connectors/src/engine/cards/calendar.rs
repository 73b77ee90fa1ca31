//! Buttons for dates and times.

use jiff::civil::{Date, Time};
use jiff::{Span, ZonedDateTime};

use super::{Controls, Verb};
use crate::layout::Button;

const WEEKDAYS: [&str; 7] = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];
/// The month, the weekdays, six weeks, and the form's own three rows.
const CALENDAR_ROWS: usize = 11;
const OFFERED_HOURS: std::ops::RangeInclusive<i8> = 7..=22;
const HOURS_IN_A_ROW: usize = 4;

fn number_of(day: Date) -> i64 {
    i64::from(day.year()) * 10_000 + i64::from(day.month()) * 100 + i64::from(day.day())
}

/// The day of a [`Verb::Day`].
pub(in crate::engine) fn date_of(number: i64) -> Option<Date> {
    Date::new((number / 10_000).try_into().ok()?, (number / 100 % 100) as i8, (number % 100) as i8).ok()
}

/// The time of a [`Verb::Time`].
pub(in crate::engine) fn time_of(number: i64) -> Option<Time> {
    Time::new((number / 100).try_into().ok()?, (number % 100) as i8, 0, 0).ok()
}

impl Controls<'_> {
    /// Adds the month that is `page` after that of `first`, in which only `allowed` days can be picked.
    pub(super) fn days(&mut self, now: &ZonedDateTime, first: Date, page: i64, allowed: impl Fn(Date) -> bool) {
        let today = now.date();
        let near = [("Today", Ok(today), 0), ("Tomorrow", today.tomorrow(), 1)];
        let near = near.into_iter().filter_map(|(label, day, number)| Some((label, day.ok()?, number)));
        // They have numbers of their own, because no two controls may have the same data.
        let near =
            near.filter(|(_, day, _)| allowed(*day)).map(|(label, _, number)| self.button(label, Verb::Day, number));
        self.row(near.collect::<Vec<_>>());
        if self.capacity.rows < CALENDAR_ROWS || self.capacity.row_buttons < WEEKDAYS.len() {
            return;
        }
        let start = first.first_of_month();
        let month = Span::new().try_months(page).and_then(|months| start.checked_add(months)).unwrap_or(start);
        let name = self.button(&month.strftime("%B %Y").to_string(), Verb::Idle, 0);
        self.row([self.button("‹", Verb::Page, page - 1), name, self.button("›", Verb::Page, page + 1)]);
        self.row((1..).zip(WEEKDAYS).map(|(number, name)| self.button(name, Verb::Idle, number)).collect::<Vec<_>>());
        let before = i64::from(month.weekday().to_monday_zero_offset());
        let cell = |cell: i64| -> Button {
            let day = Date::new(month.year(), month.month(), (cell - before + 1) as i8).ok();
            match day.filter(|day| allowed(*day)) {
                Some(day) => self.button(&day.day().to_string(), Verb::Day, number_of(day)),
                None => self.button("·", Verb::Idle, 10 + cell),
            }
        };
        let weeks = (before + i64::from(month.days_in_month()) + 6) / 7;
        let cells: Vec<Button> = (0..weeks * 7).map(cell).collect();
        cells.chunks(WEEKDAYS.len()).for_each(|week| self.row(week.to_vec()));
    }

    /// Adds the whole hours of a day that are `allowed`.
    pub(super) fn hours(&mut self, allowed: impl Fn(Time) -> bool) {
        let hours = OFFERED_HOURS.filter(|hour| Time::new(*hour, 0, 0, 0).is_ok_and(&allowed));
        let buttons: Vec<Button> =
            hours.map(|hour| self.button(&format!("{hour:02}:00"), Verb::Time, i64::from(hour) * 100)).collect();
        buttons.chunks(HOURS_IN_A_ROW).take(self.capacity.rows - 3).for_each(|row| self.row(row.to_vec()));
    }
}
