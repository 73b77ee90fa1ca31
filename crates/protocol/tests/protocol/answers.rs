use antiphon_protocol::answer::{self, Answer, AnswerContext, Checked, FileRef};
use antiphon_protocol::widgets::Segment;
use serde_json::{Value, json};

use crate::input::{from_json, now};

fn context() -> AnswerContext {
    let file = |id: &str, mime_type: &str| {
        (id.to_owned(), FileRef { id: id.into(), name: format!("{id}.bin"), mime_type: mime_type.into(), size: 100 })
    };
    AnswerContext { now: now(), files: [file("cat", "image/PNG"), file("doc", "text/plain; charset=utf-8")].into() }
}

fn form(fields: Value) -> Segment {
    from_json(json!({"kind": "form", "submitLabel": "Go", "fields": fields}))
}

fn check(block: &Segment, submission: Value) -> Result<Checked, Vec<String>> {
    answer::check(block, from_json(submission), &context()).map_err(|all| all.iter().map(ToString::to_string).collect())
}

fn check_one(mut field: Value, value: &Value) -> Result<Checked, Vec<String>> {
    field["name"] = json!("x");
    check(&form(json!([field])), json!({"values": {"x": value}}))
}

fn options() -> Value {
    json!([{"value": "1", "label": "Tea"}, {"value": "m", "label": "Milk"}])
}

#[test]
fn a_choice_takes_an_option_or_custom_words_where_allowed() {
    let closed = from_json(json!({"kind": "choice", "options": options()}));
    let open = from_json(json!({"kind": "choice", "options": options(), "allowCustom": true}));
    let taken = |block, value| check(block, json!({"value": value})).map(|ok| json!([ok.value, ok.receipt]));
    assert_eq!(taken(&closed, json!("m")), Ok(json!(["m", [{"text": "Milk"}]])));
    assert_eq!(taken(&closed, json!("Milk")).unwrap_err(), ["/value: Pick one of the options."]);
    assert_eq!(taken(&open, json!(" water ")), Ok(json!(["water", [{"text": "water"}]])));
    assert!(taken(&open, json!(" ")).is_err() && taken(&open, json!(["m"])).is_err());
    assert!(check(&closed, json!({"values": {}})).unwrap_err()[0].starts_with("/value: "));
    assert!(check(&Segment::text("hi"), json!({"value": "m"})).is_err());
}

#[test]
fn values_are_typed_and_shown_in_words() {
    let cat = json!({"id": "cat", "name": "cat.bin", "mimeType": "image/PNG", "size": 100});
    let summer = json!("2027-07-01T09:00:00+01:00");
    for (field, sent, value, shown) in [
        (json!({"type": "text", "max": 2}), json!(" 🍵🍵 "), json!("🍵🍵"), "🍵🍵"),
        (json!({"type": "textarea"}), json!("  a\r\nb"), json!("  a\nb"), "  a\nb"),
        (json!({"type": "number", "integer": true}), json!(3.0), json!(3), "3"),
        (json!({"type": "number", "required": true}), json!("0"), json!(0), "0"),
        (json!({"type": "select", "options": options()}), json!(1), json!("1"), "Tea"),
        (json!({"type": "multiselect", "options": options()}), json!(["m", "1", "m"]), json!(["1", "m"]), "Tea, Milk"),
        (json!({"type": "checkbox"}), json!(false), json!(false), "No"),
        (json!({"type": "date", "min": "now"}), json!("2027-01-05"), json!("2027-01-05"), "Tue 5 Jan 2027"),
        (json!({"type": "time"}), json!("09:05:00"), json!("09:05"), "09:05"),
        (json!({"type": "datetime"}), json!("2027-07-01T09:00"), summer.clone(), "Thu 1 Jul 2027, 09:00"),
        (json!({"type": "datetime"}), json!("2027-07-01T08:00:00.000Z"), summer.clone(), "Thu 1 Jul 2027, 09:00"),
        (json!({"type": "datetime"}), json!("2027-07-01T17:00+09:00"), summer, "Thu 1 Jul 2027, 09:00"),
        (
            json!({"type": "datetime", "min": "now"}),
            json!("2027-01-05T10:20"),
            json!("2027-01-05T10:20:00+00:00"),
            "Tue 5 Jan 2027, 10:20",
        ),
        (json!({"type": "image", "mimeTypes": ["image/png"]}), json!("cat"), cat.clone(), "cat.bin"),
        (json!({"type": "file"}), json!({"id": "cat", "name": "forged"}), cat, "cat.bin"),
    ] {
        let checked = check_one(field, &sent).unwrap();
        assert_eq!((&checked.values.unwrap()["x"], checked.receipt[0].text.as_str()), (&value, shown));
    }
}

#[test]
fn a_bad_value_is_refused_with_its_cause() {
    for (field, sent, why) in [
        (json!({"type": "text", "required": true}), json!("  "), "required"),
        (json!({"type": "text"}), json!("a\nb"), "one line"),
        (json!({"type": "text"}), json!(7), "must be text"),
        (json!({"type": "text", "min": 3}), json!("ab"), "at least 3 characters"),
        (json!({"type": "number"}), json!("NaN"), "Enter a number"),
        (json!({"type": "number", "integer": true}), json!(1.5), "whole number"),
        (json!({"type": "number", "integer": true}), json!(1e30), "too large"),
        (json!({"type": "number", "max": 9007199254740992u64}), json!(9007199254740993u64), "at most"),
        (json!({"type": "select", "options": options()}), json!("Tea"), "one of the options"),
        (json!({"type": "multiselect", "options": options()}), json!(["m", "x"]), "only from the options"),
        (json!({"type": "multiselect", "options": options(), "max": 1}), json!(["m", "1"]), "at most 1 option."),
        (json!({"type": "checkbox", "required": true}), json!(false), "must be ticked"),
        (json!({"type": "checkbox"}), json!("yes"), "true or false"),
        (json!({"type": "date"}), json!("2027-02-29"), "date that exists"),
        (json!({"type": "date"}), json!("2027-02-01T10:00"), "YYYY-MM-DD"),
        (json!({"type": "date", "max": "2027-02-01"}), json!("2027-02-02"), "Mon 1 Feb 2027 or earlier"),
        (json!({"type": "time"}), json!("24:00"), "HH:MM"),
        (json!({"type": "time", "min": "09:00"}), json!("08:59"), "09:00 or later"),
        (json!({"type": "datetime"}), json!("2027-03-05"), "date and time"),
        (json!({"type": "datetime"}), json!("2027-03-28T01:30"), "does not exist in Europe/Lisbon"),
        (json!({"type": "datetime", "min": "now"}), json!("2027-01-05T10:19"), "in the past"),
        (json!({"type": "datetime", "max": "now"}), json!("2027-01-05T10:21"), "in the future"),
        (json!({"type": "file"}), json!("not-theirs"), "not found"),
        (json!({"type": "image"}), json!("doc"), "must be a picture"),
        (json!({"type": "file", "mimeTypes": ["image/*"]}), json!("doc"), "of type image/*"),
        (json!({"type": "file", "mimeTypes": ["text/plain"], "maxBytes": 99}), json!("doc"), "most allowed is 99"),
    ] {
        let problems = check_one(field, &sent).unwrap_err();
        assert!(problems[0].starts_with("/values/x: ") && problems[0].contains(why), "{sent}: {problems:?}");
    }
}

#[test]
fn a_time_that_happens_twice_is_the_first_one_still_to_come() {
    let fields = [from_json(json!({"name": "x", "type": "datetime"}))];
    for (now, expected) in [("00:00+01:00", "01:30:00+01:00"), ("01:10+00:00", "01:30:00+00:00")] {
        let context = AnswerContext { now: format!("2027-10-31T{now}[Europe/Lisbon]").parse().unwrap(), ..context() };
        let checked = answer::check_fields(&fields, from_json(json!({"x": "2027-10-31T01:30"})), &context).unwrap();
        assert_eq!(checked.values.unwrap()["x"], format!("2027-10-31T{expected}"));
    }
}

#[test]
fn empty_optional_fields_are_left_out_and_every_wrong_one_is_reported() {
    let block = form(json!([
        {"name": "a/b~", "type": "text", "required": true},
        {"name": "note", "type": "text", "default": "cleared"},
        {"name": "agree", "type": "checkbox"},
        {"name": "count", "type": "number"},
    ]));
    let checked = check(&block, json!({"values": {"a/b~": "x", "note": "", "count": null}})).unwrap();
    assert_eq!((json!(checked.values), checked.receipt.len()), (json!({"a/b~": "x"}), 1));
    assert_eq!(
        check(&block, json!({"values": {"count": "x", "admin": true}})).unwrap_err(),
        [
            "/values/a~1b~0: This is required.",
            "/values/count: Enter a number.",
            "/values/admin: There is no field called “admin”."
        ]
    );
}

#[test]
fn a_secret_is_only_in_secrets() {
    let checked = check_one(json!({"type": "secret", "label": "Key"}), &json!("hunter2\n")).unwrap();
    assert_eq!(checked.secrets, [("x".to_owned(), "hunter2".to_owned())]);
    assert_eq!(json!([checked.values, checked.receipt]), json!([{}, [{"label": "Key", "text": "Saved securely"}]]));
    assert!(!format!("{checked:?}").contains("hunter2"));
    for sent in [json!("hunter2"), json!(["hunter2"])] {
        assert!(!check_one(json!({"type": "secret", "min": 20}), &sent).unwrap_err()[0].contains("hunter2"));
    }
}

#[test]
fn upload_ids_come_only_from_upload_fields() {
    let block =
        form(json!([{"name": "a", "type": "file"}, {"name": "b", "type": "image"}, {"name": "c", "type": "secret"}]));
    let submission = from_json(json!({"values": {"a": "doc", "b": {"id": "cat"}, "c": "hunter2"}}));
    assert_eq!(answer::upload_ids(&block, &submission), ["cat", "doc"]);
}

#[test]
fn a_model_sees_a_value_or_a_form_line() {
    let base: Answer =
        from_json(json!({"interaction": "k1", "by": {"id": "p", "name": "Ana"}, "timeZone": "UTC", "receipt": []}));
    assert_eq!(Answer { value: Some("tea".into()), ..base.clone() }.model_line(), "tea");
    let form = Answer { values: from_json(json!({"note": "a\nb", "n": 2})), ..base };
    assert_eq!(form.model_line(), r#"[form:submit k1] {"note":"a\nb","n":2}"#);
    assert!(Answer { id: Some("book".into()), ..form }.model_line().starts_with("[form:submit book] {"));
}

#[test]
fn a_fraction_keeps_its_last_digit() {
    let sent = r#"{"values":{"x":25.004559166577366}}"#;
    let submission: antiphon_protocol::answer::Submission = serde_json::from_str(sent).unwrap();
    assert_eq!(serde_json::to_string(&submission).unwrap(), sent);
}
