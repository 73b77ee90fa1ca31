//! A first line of options between `|`, and then an answer, which is read as every type of field.

use std::collections::HashMap;
use std::sync::LazyLock;

use antiphon_protocol::answer::{self, AnswerContext};
use antiphon_protocol::limits::Limits;
use antiphon_protocol::typed;
use antiphon_protocol::widgets::{Field, FieldType, Pick};
use jiff::ZonedDateTime;
use serde_json::{Map, Value};

use super::assert_storable;

pub(crate) fn check(text: &str) {
    use FieldType::*;
    let (labels, answer) = text.split_once('\n').unwrap_or(("", text));
    let now = now(labels.len());
    let options: Vec<Pick> = (labels.split('|').enumerate())
        .map(|(index, label)| {
            label.split_once('=').map_or(Pick::new(format!("v{index}"), label), |(a, b)| Pick::new(a, b))
        })
        .collect();
    for kind in [Text, Textarea, Number, Checkbox, Date, Time, Datetime, Select, Multiselect] {
        let options = if kind.has_options() { options.clone() } else { Vec::new() };
        let field = Field { options, ..Field::new("x", kind) };
        if field.check(&Limits::default()).is_ok() {
            check_field(&field, answer, now);
        }
    }
}

fn check_field(field: &Field, answer: &str, now: &ZonedDateTime) {
    let read = |text: &str| typed::read(field, text, now);
    let result = read(answer);
    assert_eq!(read(&format!(" {answer}\r\n")), result, "white space around it does not matter");
    let is_verbatim = matches!(field.kind, FieldType::Text | FieldType::Textarea) || field.kind.has_options();
    if !is_verbatim {
        assert_eq!(read(&answer.to_ascii_uppercase()).ok(), result.clone().ok(), "nor does case");
    }
    match result {
        Err(message) => assert!((1..4000).contains(&message.len()), "{message}"),
        Ok(Value::Null) => assert!(!answer.contains(char::is_alphanumeric)),
        Ok(value) => {
            assert_accepted(field, &value, now);
            if !is_verbatim {
                let written = value.as_str().map_or(value.to_string(), str::to_owned);
                assert_eq!(read(&written).as_ref(), Ok(&value), "a {:?} reads as itself", field.kind);
            }
        }
    }
    let is_unique =
        |pick: &&Pick| field.options.iter().filter(|other| other.label.trim() == pick.label.trim()).count() == 1;
    for pick in
        field.options.iter().take(4).filter(is_unique).filter(|pick| pick.label.trim_matches(is_space) == pick.label)
    {
        assert_eq!(typed::read_option(&field.options, &pick.label), Ok(pick), "a label picks its option");
    }
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// A form takes the value as it is.
pub(super) fn assert_accepted(field: &Field, value: &Value, now: &ZonedDateTime) {
    let values = Map::from_iter([(field.name.clone(), value.clone())]);
    let context = AnswerContext { now: now.clone(), files: HashMap::new() };
    let checked = answer::check_fields(std::slice::from_ref(field), values.clone(), &context);
    assert_eq!(checked.map(|checked| checked.values), Ok(Some(values)));
    assert_storable(value);
}

/// One of several awkward moments to be asked at.
pub(super) fn now(choice: usize) -> &'static ZonedDateTime {
    static MOMENTS: LazyLock<[ZonedDateTime; 5]> = LazyLock::new(|| {
        [
            "2027-01-05T10:20:30.5[Europe/Lisbon]",
            "2027-03-13T23:59:59[America/New_York]",
            "2027-10-31T01:30+00:00[Europe/London]",
            "2028-02-29T00:00[Asia/Kathmandu]",
            "2027-12-31T12:00[Australia/Lord_Howe]",
        ]
        .map(|moment| moment.parse().unwrap())
    });
    &MOMENTS[choice % MOMENTS.len()]
}
