//! Answers a widget that a model made up, whose names a scenario cannot know.

use antiphon_protocol::answer::Submission;
use antiphon_protocol::typed;
use antiphon_protocol::widgets::{Field, FieldType, Segment};
use antiphon_runtime::Error;
use jiff::ZonedDateTime;
use serde_json::{Map, Value, json};

use super::holds;

/// Picks the first option whose label matches.
pub(super) fn pick(widget: &Segment, pattern: &str) -> Result<Submission, Error> {
    let Segment::Choice(choice) = widget else { return Err(Error::not_found("choice to pick from")) };
    let option = choice.options.iter().find(|option| holds(&option.label, pattern));
    let option = option.ok_or_else(|| Error::not_found(format_args!("option like {pattern:?}")))?;
    Ok(Submission { value: Some(json!(option.value)), ..Submission::default() })
}

/// Gives each field the first value whose pattern matches its label, read as a person's typing.
/// A required field that none matches gets something of the right type.
pub(super) fn form(widget: &Segment, given: &Map<String, Value>, now: &ZonedDateTime) -> Result<Submission, Error> {
    let Segment::Form(form) = widget else { return Err(Error::not_found("form to fill in")) };
    let value = |field: &Field| {
        let matching = given.iter().filter(|(pattern, _)| holds(&field.display_label(), pattern));
        let typed = matching.map(|(_, value)| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let mut candidates = typed.chain(field.required.then(|| filler(field).to_owned()));
        Some((field.name.clone(), candidates.find_map(|text| typed::read(field, &text, now).ok())?))
    };
    Ok(Submission { values: Some(form.fields.iter().filter_map(value).collect()), ..Submission::default() })
}

fn filler(field: &Field) -> &'static str {
    match field.kind {
        FieldType::Number | FieldType::Select | FieldType::Multiselect => "1",
        FieldType::Checkbox => "yes",
        FieldType::Date => "tomorrow",
        FieldType::Time => "19:00",
        FieldType::Datetime => "tomorrow 19:00",
        FieldType::Text | FieldType::Textarea | FieldType::Secret | FieldType::Image | FieldType::File => {
            "no preference"
        }
    }
}
