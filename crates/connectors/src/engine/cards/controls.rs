//! Lays out a card's controls within a platform's limits.

use super::{Tap, Verb};
use crate::engine::Bot;
use crate::layout::{Button, Capacity, Press, RichText, Row, Tone, shorten, utf16_len};

/// Options on one page, where each has a row of its own.
const PAGE_OPTIONS: usize = 8;
/// Up to three options share a row if their labels together are this short.
const SHARED_ROW: usize = 30;
/// The most that is listed of a label that does not fit its control.
const LISTED_LABELS: usize = 1200;

/// The controls of one card at one step.
pub(in crate::engine) struct Controls<'a> {
    pub(super) capacity: &'a Capacity,
    card: &'a str,
    step: usize,
    pub(in crate::engine) rows: Vec<Row>,
}

impl Bot {
    pub(in crate::engine) fn controls<'a>(&'a self, card: &'a str, step: usize) -> Controls<'a> {
        Controls { capacity: &self.capacity, card, step, rows: Vec::new() }
    }

    pub(in crate::engine) fn link_button(&self, label: &str, url: String) -> Option<Button> {
        let fits = url.len() <= self.capacity.url;
        fits.then(|| Button { label: label.to_owned(), press: Press::Open(url), tone: Tone::Plain })
    }
}

impl Controls<'_> {
    pub(super) fn data(&self, verb: Verb, number: impl TryInto<i64>) -> String {
        Tap { card: self.card, step: self.step, verb, number: number.try_into().unwrap_or_default() }.to_string()
    }

    pub(super) fn button(&self, label: &str, verb: Verb, number: impl TryInto<i64>) -> Button {
        let tone = match verb {
            Verb::Submit | Verb::Open | Verb::List | Verb::Next => Tone::Primary,
            Verb::Cancel => Tone::Danger,
            _ => Tone::Plain,
        };
        Button { label: self.label(label), press: Press::Tap(self.data(verb, number)), tone }
    }

    fn label(&self, label: &str) -> String {
        let line = label.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.is_empty() { "—".to_owned() } else { shorten(&line, self.capacity.label).into_owned() }
    }

    pub(super) fn row(&mut self, buttons: impl IntoIterator<Item = Button>) {
        let buttons: Vec<Button> = buttons.into_iter().collect();
        self.rows.extend(buttons.chunks(self.capacity.row_buttons).map(|row| Row::Buttons(row.to_vec())));
    }

    /// Adds one page of options, each with its verb, and the way to the other pages. It leaves two rows free.
    ///
    /// Gives the full labels to show as text, if any had to be shortened.
    pub(super) fn options(&mut self, options: &[(String, Verb)], page: i64) -> RichText {
        let capacity = *self.capacity;
        let select = capacity.select_options.filter(|_| options.len() > capacity.row_buttons);
        let own_rows = capacity.rows >= PAGE_OPTIONS + 3;
        let size = select.unwrap_or(if own_rows { PAGE_OPTIONS } else { capacity.row_buttons });
        let pages = options.len().div_ceil(size).max(1);
        let page = usize::try_from(page).unwrap_or_default().min(pages - 1);
        let shown: Vec<(usize, &(String, Verb))> = options.iter().enumerate().skip(page * size).take(size).collect();

        let is_cut = shown.iter().any(|(_, (label, _))| utf16_len(label) > capacity.label);
        let numbered =
            |index: usize, label: &str| if is_cut { format!("{}. {label}", index + 1) } else { label.to_owned() };
        let buttons = shown.iter().map(|(index, (label, verb))| self.button(&numbered(*index, label), *verb, *index));
        let buttons: Vec<Button> = buttons.collect();
        let is_short = buttons.len() <= 3 && buttons.iter().map(|it| utf16_len(&it.label)).sum::<usize>() <= SHARED_ROW;
        if select.is_some() {
            let option = |Button { label, press: Press::Tap(data) | Press::Open(data), .. }| (label, data);
            let (id, options) = (self.data(Verb::Idle, -1), buttons.into_iter().map(option).collect());
            self.rows.push(Row::Select { id, placeholder: "Choose…".to_owned(), options });
        } else if own_rows && !is_short {
            buttons.into_iter().for_each(|button| self.row([button]));
        } else {
            self.row(buttons);
        }
        if pages > 1 {
            let earlier = page.checked_sub(1).map(|page| self.button("‹ Previous", Verb::Page, page));
            let place = self.button(&format!("{} / {pages}", page + 1), Verb::Idle, 0);
            let later = (page + 1 < pages).then(|| self.button("More ›", Verb::Page, page + 1));
            self.row(earlier.into_iter().chain([place]).chain(later));
        }
        let each = LISTED_LABELS.min(capacity.text / 3) / shown.len().max(1);
        let listed = shown.iter().filter(|_| is_cut).map(|(index, (label, _))| numbered(*index, &shorten(label, each)));
        RichText::plain(listed.collect::<Vec<_>>().join("\n"))
    }
}
