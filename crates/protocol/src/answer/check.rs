//! Checks a submission against the stored widget.

use std::collections::HashMap;
use std::fmt;

use jiff::ZonedDateTime;
use serde_json::{Map, Value};

use super::value::{self, Taken};
use super::{FileRef, ReceiptLine, Submission};
use crate::widgets::{Choice, Field, FieldType, Segment};
use crate::{Problem, quote};

/// Only this many unknown names are reported, so that a refusal stays small.
const MAX_UNKNOWN_FIELDS: usize = 10;

/// What an answer is read against.
#[derive(Clone, Debug)]
pub struct AnswerContext {
    /// The moment of the answer, in the person's time zone.
    pub now: ZonedDateTime,
    /// Those of the person's uploads that [`upload_ids`] names, by id.
    pub files: HashMap<String, FileRef>,
}

/// A submission that suits its widget.
#[derive(Clone, Default, PartialEq)]
pub struct Checked {
    /// A choice's value.
    pub value: Option<String>,
    /// A form's typed values, without its secrets and its empty fields.
    pub values: Option<Map<String, Value>>,
    /// The answer as a person reads it.
    pub receipt: Vec<ReceiptLine>,
    /// Each secret field's name and plain text.
    pub secrets: Vec<(String, String)>,
}

impl fmt::Debug for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let secret_fields: Vec<&String> = self.secrets.iter().map(|(field, _)| field).collect();
        f.debug_struct("Checked")
            .field("value", &self.value)
            .field("values", &self.values)
            .field("receipt", &self.receipt)
            .field("secret_fields", &secret_fields)
            .finish()
    }
}

/// Checks an answer to a choice or a form. Problems are at `/value` or `/values/NAME`, and never quote a value.
pub fn check(block: &Segment, submission: Submission, context: &AnswerContext) -> Result<Checked, Vec<Problem>> {
    let refuse = |path: &str, message: &str| Err(vec![Problem::new(path, message)]);
    match (block, submission.value, submission.values) {
        (Segment::Choice(choice), Some(value), None) => {
            check_choice(choice, value).or_else(|why| refuse("/value", why))
        }
        (Segment::Choice(_), None, _) => refuse("/value", "A choice is answered with `value`."),
        (Segment::Choice(_), Some(_), Some(_)) => refuse("/values", "A choice is answered with `value` alone."),
        (Segment::Permission(card), value, values) => {
            check(&Segment::Choice(card.choice()), Submission { value, values, ..Submission::default() }, context)
        }
        (Segment::Secret(request), ..) if request.oauth.is_some() => refuse("", "This is answered by signing in."),
        (Segment::Secret(request), None, Some(values)) => check_fields(&request.fields(), values, context),
        (Segment::Secret(_), ..) => refuse("/values", "A request for secrets is answered with `values` alone."),
        (Segment::Form(form), None, Some(values)) => check_fields(&form.fields, values, context),
        (Segment::Form(_), _, None) => refuse("/values", "A form is answered with `values`."),
        (Segment::Form(_), Some(_), Some(_)) => refuse("/value", "A form is answered with `values` alone."),
        _ => refuse("", "Only a choice or a form can be answered."),
    }
}

fn check_choice(choice: &Choice, value: Value) -> Result<Checked, &'static str> {
    let text = value::into_text(value).ok_or("The answer must be a string.")?;
    let option = |wanted: &str| choice.options.iter().find(|option| option.value == wanted);
    let (value, shown) = match option(&text).or_else(|| option(text.trim())) {
        Some(option) => (option.value.as_str(), option.label.as_str()),
        None if !choice.allow_custom => return Err(value::NOT_AN_OPTION),
        None if text.trim().is_empty() => return Err("Pick an option, or type an answer."),
        None => (text.trim(), text.trim()),
    };
    let receipt = vec![ReceiptLine { label: None, text: shown.to_owned() }];
    Ok(Checked { value: Some(value.to_owned()), receipt, ..Checked::default() })
}

/// Checks values against fields, as for a form, and reports every field that is wrong.
pub fn check_fields(
    fields: &[Field],
    mut submitted: Map<String, Value>,
    context: &AnswerContext,
) -> Result<Checked, Vec<Problem>> {
    let (mut values, mut receipt, mut secrets, mut problems) = (Map::new(), Vec::new(), Vec::new(), Vec::new());
    for field in fields {
        let value = submitted.swap_remove(&field.name).unwrap_or_default();
        match value::check(field, value, &context.now, &context.files) {
            Ok(None) => {}
            Ok(Some(Taken { value, shown })) => {
                receipt.push(ReceiptLine { label: Some(field.display_label().to_string()), text: shown });
                match value {
                    Value::String(secret) if field.kind == FieldType::Secret => {
                        secrets.push((field.name.clone(), secret))
                    }
                    value => drop(values.insert(field.name.clone(), value)),
                }
            }
            Err(message) => problems.push(Problem::new(field_path(&field.name), message)),
        }
    }
    for name in submitted.keys().take(MAX_UNKNOWN_FIELDS) {
        problems.push(Problem::new(field_path(name), format!("There is no field called {}.", quote(name))));
    }
    if problems.is_empty() {
        Ok(Checked { value: None, values: Some(values), receipt, secrets })
    } else {
        Err(problems)
    }
}

/// The uploads that a submission names, to be looked up for [`AnswerContext::files`].
pub fn upload_ids(block: &Segment, submission: &Submission) -> Vec<String> {
    let (Segment::Form(form), Some(values)) = (block, &submission.values) else { return Vec::new() };
    let uploads = form.fields.iter().filter(|field| field.kind.is_upload());
    let mut ids: Vec<String> =
        uploads.filter_map(|field| value::upload_id(values.get(&field.name)?)).map(str::to_owned).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// The JSON pointer to a field of an answer.
pub fn field_path(name: &str) -> String {
    crate::pointer_to("/values", name)
}
