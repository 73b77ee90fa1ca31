//! A form where there are modals: a few fields a page, with a private message between two pages.

use std::ops::Range;

use antiphon_protocol::time::zone_name;
use antiphon_protocol::widgets::{Field, FieldType};
use serde_json::Value;

use super::{Controls, Filling, Verb};
use crate::layout::{Button, Capacity, Input, Message, Modal, ModalCapacity, ModalField, RichText, shorten, utf16_len};

/// A select with more options than a modal's can hold is paged in a message instead.
fn is_list(field: &Field, capacity: &Capacity) -> bool {
    field.kind.has_options() && field.options.len() > capacity.select_options.unwrap_or_default()
}

impl Filling<'_> {
    /// The fields of each page.
    pub(in crate::engine) fn pages(&self, capacity: &Capacity) -> Vec<Range<usize>> {
        let size = capacity.modal.map_or(1, |modal| modal.fields);
        let mut pages: Vec<Range<usize>> = Vec::new();
        for (index, field) in self.fields.iter().enumerate() {
            match pages.last_mut() {
                Some(page)
                    if page.len() < size
                        && ![field, &self.fields[page.start]].iter().any(|it| is_list(it, capacity)) =>
                {
                    page.end += 1;
                }
                _ => pages.push(index..index + 1),
            }
        }
        pages
    }

    /// The field of a page that is a list.
    pub(in crate::engine) fn listed(&self, page: usize, capacity: &Capacity) -> Option<&Field> {
        Some(self.fields[self.pages(capacity).get(page)?.start]).filter(|field| is_list(field, capacity))
    }

    /// The button that leads to a page. Past the last, it submits.
    pub(super) fn page_button(&self, controls: &Controls<'_>, label: &str, page: usize) -> Button {
        let verb = match self.listed(page, controls.capacity) {
            _ if page >= self.pages(controls.capacity).len() => Verb::Submit,
            Some(_) => Verb::List,
            None => Verb::Open,
        };
        controls.button(label, verb, page)
    }

    pub(in crate::engine) fn modal(&self, controls: &Controls<'_>, page: usize) -> Option<Modal> {
        let (limits, pages) = (controls.capacity.modal?, self.pages(controls.capacity));
        let place =
            if pages.len() > 1 { format!(" ({}/{})", page.saturating_add(1), pages.len()) } else { String::new() };
        let title = shorten(self.form.title.as_deref().unwrap_or("Form"), limits.label - utf16_len(&place));
        let fields = pages.get(page).filter(|_| self.listed(page, controls.capacity).is_none())?.clone();
        let fields = fields.map(|index| self.modal_field(index, &limits, controls.capacity.label)).collect();
        Some(Modal { data: controls.data(Verb::Open, page), title: format!("{title}{place}"), fields })
    }

    fn modal_field(&self, index: usize, limits: &ModalCapacity, option_label: usize) -> ModalField {
        let (field, entry) = (self.fields[index], self.entry(self.fields[index]).unwrap_or_default());
        let label = field.display_label();
        let example = match field.kind {
            FieldType::Date => Some("tomorrow, or 5 March".to_owned()),
            FieldType::Time => Some("9am, or 17:30".to_owned()),
            FieldType::Datetime => Some(format!("tomorrow 9am ({})", zone_name(&self.now))),
            _ => None,
        };
        let input = match field.kind {
            FieldType::Select | FieldType::Multiselect => {
                let picks = self.picks(field);
                let option = |it: &antiphon_protocol::widgets::Pick| {
                    (shorten(&it.label, option_label).into_owned(), picks.iter().any(|pick| *pick == *it.value))
                };
                Input::Select {
                    options: field.options.iter().map(option).collect(),
                    multiple: field.kind == FieldType::Multiselect,
                }
            }
            FieldType::Checkbox => Input::Checkbox(entry.value == true),
            FieldType::Image | FieldType::File => Input::Upload,
            _ => Input::Text {
                value: shorten(&self.text_of(field), limits.value).into_owned(),
                placeholder: field.placeholder.clone().or(example).map(|it| shorten(&it, limits.hint).into_owned()),
                multiline: field.kind == FieldType::Textarea,
            },
        };
        let has_file = field.kind.is_upload() && !entry.value.is_null();
        let hint = (self.error(field).map(|error| format!("⚠️ {error}")))
            .or_else(|| has_file.then(|| format!("{} stays unless you add another.", entry.shown)))
            .or_else(|| field.help.clone())
            .or_else(|| (utf16_len(&label) > limits.label).then(|| label.to_string()));
        ModalField {
            id: index.to_string(),
            label: shorten(&label, limits.label).into_owned(),
            hint: hint.map(|hint| shorten(&hint, limits.hint).into_owned()),
            required: field.required && field.kind != FieldType::Checkbox && !has_file,
            input,
        }
    }

    /// What was typed for a field, or else its default as someone would type it.
    fn text_of(&self, field: &Field) -> String {
        match (self.draft.typed.get(&field.name), &field.default) {
            (Some(typed), _) => typed.clone(),
            (None, Some(Value::String(text))) if field.kind == FieldType::Datetime => {
                text.get(..16).unwrap_or(text).replace('T', " ")
            }
            (None, Some(Value::String(text))) => text.clone(),
            (None, Some(Value::Number(number))) => number.to_string(),
            _ => String::new(),
        }
    }

    /// What stands between pages: the errors of this one if it has any, or else the way into it.
    pub(in crate::engine) fn between(&self, mut controls: Controls<'_>, page: usize) -> Message {
        let (pages, room) = (self.pages(controls.capacity), controls.capacity.text / 3);
        let Some(fields) = pages.get(page) else {
            controls.row([self.page_button(&controls, &self.form.submit_label, page)]);
            return Message { text: self.heading().paragraph(self.summary(&self.fields, room)), rows: controls.rows };
        };
        let wrong = self.fields[fields.clone()].iter().filter_map(|field| {
            Some((Some(format!("⚠️ {}", field.display_label())), self.draft.errors.get(&field.name)?.clone()))
        });
        let wrong: Vec<(Option<String>, String)> = wrong.collect();
        let back = page.checked_sub(1).map(|page| self.page_button(&controls, "Back", page));
        let text = match self.listed(page, controls.capacity) {
            Some(field) => {
                let labels = self.list(field, &mut controls);
                let done = (field.kind == FieldType::Multiselect).then(|| controls.button("Done", Verb::Next, 0));
                let skip = (!field.required).then(|| controls.button("Skip", Verb::Skip, 0));
                controls.row(done.into_iter().chain(back).chain(skip));
                RichText::bold(shorten(&field.display_label(), 200)).line(self.summary(&[field], 200)).line(labels)
            }
            None => {
                let forward = self.page_button(&controls, if wrong.is_empty() { "Continue" } else { "Fix" }, page);
                controls.row([forward].into_iter().chain(back));
                let done = if wrong.is_empty() { &self.fields[..fields.start] } else { &[] };
                let place = match pages.len() {
                    1 => shorten(self.form.title.as_deref().unwrap_or("Form"), 200).into_owned(),
                    count => format!("Page {} of {count}", page + 1),
                };
                RichText::bold(place).line(self.summary(done, room))
            }
        };
        Message { text: text.paragraph(super::form::lines(wrong, room)), rows: controls.rows }
    }
}
