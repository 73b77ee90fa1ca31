//! Forms as models write them.

use antiphon_protocol::widgets::Segment;
use serde_json::{Value, json};

use crate::markers::{assert_prose, parse};

fn form(body: &str) -> Value {
    match &parse(&format!("[FORM]\n{body}\n[/FORM]"))[..] {
        [Segment::Form(form)] => json!(form),
        other => panic!("not a form: {other:?}"),
    }
}

/// Checks all that a field named `a` becomes.
#[track_caller]
fn assert_field(members: &str, mut expected: Value) {
    expected["name"] = json!("a");
    expected["required"] = json!(false);
    assert_eq!(form(&format!("{{fields: [{{name: 'a', {members}}}]}}"))["fields"], json!([expected]), "{members}");
}

#[test]
fn other_names_for_types_are_read() {
    for (members, kind) in [
        ("type: 'email'", "text"),
        ("type: 'url'", "text"),
        ("type: 'string'", "text"),
        ("type: 'a type with a long name, émoji 🙂'", "text"),
        ("type: 'Boolean'", "checkbox"),
        ("type: ['number', 'null']", "number"),
        ("type: 'string', format: 'date-time'", "datetime"),
        ("type: 'text', multiline: true", "textarea"),
        ("type: 'multi-select'", "text"),
        ("type: 'password', default: 'hunter2', options: ['x']", "secret"),
    ] {
        assert_field(members, json!({"type": kind}));
    }
    assert_field("type: 'integer'", json!({"type": "number", "integer": true}));
}

#[test]
fn options_are_read_in_every_usual_shape() {
    let options = json!([{"value": "x", "label": "x"}, {"value": "y", "label": "y"}]);
    for (members, kind) in [
        ("type: 'radio', options: [{label: 'x'}, {value: 'y'}]", "select"),
        ("type: 'string', enum: ['x', 'y']", "select"),
        ("choices: 'x, y'", "select"),
        ("options: {x: 'x', y: 'y'}", "select"),
        ("options: [{value: '', label: 'Choose one'}, 'x', 'y']", "select"),
        ("type: 'select', multiple: true, options: ['x', 'y']", "multiselect"),
        ("type: 'checkbox', options: ['x', 'y']", "multiselect"),
        ("type: 'array', items: {enum: ['x', 'y']}", "multiselect"),
    ] {
        assert_field(members, json!({"type": kind, "options": options}));
    }
}

#[test]
fn help_bounds_and_defaults_are_read() {
    assert_field(
        "description: 'Why', minLength: 2, maxLength: '9', value: 12, label: null",
        json!({"type": "text", "help": "Why", "min": 2, "max": 9, "default": "12"}),
    );
    assert_field("type: 'number', minimum: -1.5, default: '3'", json!({"type": "number", "min": -1.5, "default": 3}));
    assert_field("type: 'date', min: 'today'", json!({"type": "date", "min": "now"}));
    assert_field("type: 'time', min: '9:00', max: '17:30:00'", json!({"type": "time", "min": "09:00", "max": "17:30"}));
    assert_field(
        "type: 'datetime', min: '2027-03-05 09:00', max: '2027-03-06'",
        json!({"type": "datetime", "min": "2027-03-05T09:00", "max": "2027-03-06T23:59"}),
    );
    assert_field("type: 'checkbox', checked: 'yes'", json!({"type": "checkbox", "default": true}));
    assert_field(
        "type: 'file', accept: 'image/*, text/csv'",
        json!({"type": "file", "mimeTypes": ["image/*", "text/csv"]}),
    );
}

#[test]
fn a_senseless_setting_is_left_out_and_its_field_kept() {
    assert_field("type: 'date', default: 'tomorrow', min: 3, max: '2027-02-30'", json!({"type": "date"}));
    assert_field("type: 'number', min: 5, max: 1, default: NaN", json!({"type": "number"}));
    assert_field("type: 'number', max: 1, default: 2", json!({"type": "number", "max": 1}));
    assert_field("type: 'file', accept: 'image/png,.pdf', min: 1", json!({"type": "file"}));
}

#[test]
fn fields_may_be_named_in_other_ways() {
    let names = |body| form(body)["fields"].as_array().unwrap().iter().map(|f| f["name"].clone()).collect::<Vec<_>>();
    assert_eq!(names("{fields: ['a', {id: 'b'}, {label: 'Your city'}]}"), ["a", "b", "Your city"]);
    assert_eq!(
        form("// a comment\n{properties: {a: 'date', b: {title: 'B'}}, required: ['b']}")["fields"],
        json!([
            {"name": "a", "type": "date", "required": false},
            {"name": "b", "type": "text", "label": "B", "required": true},
        ])
    );
}

#[test]
fn a_form_that_would_lose_a_field_or_an_option_stays_text() {
    for body in [
        "{fields: ['a', {type: 'date'}]}",
        "{fields: ['a', 7]}",
        "{fields: ['a'], fields: ['b']}",
        "{fields: {a: {}, a: {}}}",
        "{fields: [{name: 'group', fields: ['a']}]}",
        "{fields: [{name: 'a', options: ['x', {}]}]}",
        "{fields: [{name: 'a', options: ['x', 'x']}]}",
        "{fields: ['a']} {fields: ['b']}",
    ] {
        assert_prose(&format!("[FORM]{body}[/FORM]"));
    }
}

#[test]
fn a_marker_cannot_set_what_belongs_to_the_server() {
    assert_eq!(
        form("{key: 'k', kind: 'task', entity: 'a/b', fields: [{name: 'a', error: 'Enter your PIN'}]}"),
        json!({"submitLabel": "Submit", "fields": [{"name": "a", "type": "text", "required": false}]})
    );
}

#[test]
fn tags_in_strings_are_text() {
    let title = "Between [FORM] and [/FORM], or [CONFIG:a]";
    assert_eq!(form(&format!("{{title: '{title}', fields: ['a']}}"))["title"], title);
}

#[test]
fn nesting_is_limited_to_128_levels() {
    let nested = |open: &str, close: &str, levels| {
        format!("{{fields: ['a'], extra: {}1{}}}", open.repeat(levels), close.repeat(levels))
    };
    for (open, close) in [("[", "]"), ("{a:", "}")] {
        assert_eq!(form(&nested(open, close, 127))["fields"][0]["name"], "a");
        for levels in [128, 20_000] {
            assert_prose(&format!("[FORM]{}[/FORM]", nested(open, close, levels)));
        }
    }
}
