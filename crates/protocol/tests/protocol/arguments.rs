use antiphon_protocol::command::{Reading, SlashCommand, read_arguments};
use antiphon_protocol::limits::Limits;
use antiphon_protocol::widgets::Segment;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::input::{from_json, now, seeded};

fn command(arguments: Value) -> SlashCommand {
    from_json::<SlashCommand>(json!({"name": "go", "arguments": arguments})).checked(&Limits::default()).unwrap()
}

fn remind() -> SlashCommand {
    command(json!([
        {"name": "what", "type": "text", "required": true, "rest": true},
        {"name": "when", "type": "datetime", "required": true, "min": "now"},
    ]))
}

fn book() -> SlashCommand {
    command(json!([
        {"name": "guests", "type": "number", "required": true, "integer": true, "max": 8},
        {"name": "day", "type": "date", "required": true},
        {"name": "seat", "type": "select", "options": [
            {"value": "in", "label": "Inside"}, {"value": "window", "label": "By the window"},
        ]},
        {"name": "high_chair", "type": "checkbox", "default": false},
        {"name": "note", "type": "text"},
    ]))
}

/// The values with any surplus, or the form as `[default, error]` for each field.
fn read(command: &SlashCommand, text: &str) -> Value {
    match read_arguments(command, text, &now()) {
        Reading::Complete { mut values, surplus } => {
            values.extend((!surplus.is_empty()).then(|| ("surplus".to_owned(), surplus.into())));
            values.into()
        }
        Reading::Incomplete(form) => {
            assert_eq!(form.id.as_deref(), Some("go"));
            Segment::Form(form.clone()).check(&Limits::default()).unwrap();
            form.fields.iter().map(|field| json!([field.default, field.error])).collect()
        }
    }
}

#[test]
fn the_rest_gives_up_its_trailing_date() {
    for (text, what, when) in [
        ("call mum tomorrow 9am", "call mum", "01-06T09:00:00"),
        ("tea in 5 minutes", "tea", "01-05T10:25:30"),
        ("tea in 5 minutes please", "tea", "01-05T10:25:30"),
        ("tea 5m", "tea", "01-05T10:25:30"),
        ("tea 17.30", "tea", "01-05T17:30:00"),
        ("tea at 2027-03-05T09:00", "tea", "03-05T09:00:00"),
        ("pay rent on 5 March at 17.30", "pay rent", "03-05T17:30:00"),
        ("pay rent 5 March 17.30", "pay rent", "03-05T17:30:00"),
        ("call mum, tomorrow at 9am.", "call mum", "01-06T09:00:00"),
        ("call mum - tomorrow", "call mum", "01-06T09:00:00"),
        ("call mum at 9 in the evening", "call mum", "01-05T21:00:00"),
        ("buy 2 tomorrow", "buy 2", "01-06T09:00:00"),
        ("don't forget the kids' cake friday", "don't forget the kids' cake", "01-08T09:00:00"),
        ("say \"hi\"  twice tonight", "say \"hi\"  twice", "01-05T20:00:00"),
        ("\"watch tomorrow\" friday 8pm", "watch tomorrow", "01-08T20:00:00"),
        ("“call mum” “tomorrow 9am”", "call mum", "01-06T09:00:00"),
        ("one\r\ntwo tomorrow", "one two", "01-06T09:00:00"),
        ("set x=1 tomorrow", "set x=1", "01-06T09:00:00"),
        ("what=call mum when=tomorrow 9am", "call mum", "01-06T09:00:00"),
        ("when=tomorrow 9am plan friday", "plan friday", "01-06T09:00:00"),
        ("what=plan friday WHEN='5 March 9am'", "plan friday", "03-05T09:00:00"),
        ("enjoy the sun 3pm", "enjoy the sun", "01-05T15:00:00"),
        ("movie night 8pm", "movie night", "01-05T20:00:00"),
        ("turn heating on tomorrow 7am", "turn heating on", "01-06T07:00:00"),
        ("check in in 5 minutes", "check in", "01-05T10:25:30"),
        ("call May at 5pm", "call May", "01-05T17:00:00"),
        ("finish report by friday", "finish report", "01-08T09:00:00"),
        ("book a table for friday tomorrow 9am", "book a table for friday", "01-06T09:00:00"),
    ] {
        assert_eq!(read(&remind(), text), json!({"what": what, "when": format!("2027-{when}+00:00")}), "{text}");
    }
}

#[test]
fn prose_is_not_mistaken_for_a_date() {
    for text in [
        "buy 2",
        "take vitamin a",
        "plan z",
        "enjoy the sun",
        "book a table for friday",
        "boil the egg for 5 minutes",
        "run 5 m",
        "book 2 days",
        "wait a second",
        "upgrade to 1.20",
        "pay for last friday",
        "come 2nd",
    ] {
        assert_eq!(read(&remind(), text), json!([[text, null], [null, null]]));
    }
}

#[test]
fn a_doubtful_date_opens_the_form_and_says_why() {
    for (text, what, why) in [
        ("pay rent 03/04", "pay rent", "could be 3 April or 4 March"),
        ("pay rent 31 February 9am", "pay rent", "not a day on the calendar"),
        ("call at 9", "call", "could be 09:00 or 21:00"),
        ("call 9am EST", "call", "Give the time in Europe/Lisbon"),
        ("call yesterday 9am", "call", "Mon 4 Jan 2027, 09:00 is in the past"),
        ("pay Sam 12.50 tomorrow", "pay Sam 12.50", "a time or a number"),
        ("read chapter one tonight", "read chapter one", "a time or a number"),
        ("standup every monday 9am", "standup every monday 9am", "repeats"),
        ("tomorrow call mum at 11am", "tomorrow call mum at 11am", "the day is not clear"),
        ("dentist from 9am to 10am", "dentist from 9am to 10am", "more than one moment"),
        ("call when=friday when=monday", "call", "more than once"),
    ] {
        let form = read(&remind(), text);
        assert!(form[0][0] == what && form[1][1].as_str().is_some_and(|error| error.contains(why)), "{text}: {form}");
    }
    assert_eq!(read(&remind(), "tomorrow 9am"), json!([[null, null], ["2027-01-06T09:00:00+00:00", null]]));
    assert_eq!(read(&remind(), ""), json!([[null, null], [null, null]]));
}

#[test]
fn arguments_are_positional_or_named() {
    for (text, mut expected) in [
        ("4 5 March", json!({})),
        ("day=5 March four", json!({})),
        ("4 \"5 March\" by the window yes", json!({"seat": "window", "high_chair": true})),
        ("4 5 March --high-chair", json!({"high_chair": true})),
        ("4 5 March High-Chair=yes seat=1", json!({"seat": "in", "high_chair": true})),
        (
            "4 5 March 'it's a \"surprise\"' if  you can",
            json!({"note": "it's a \"surprise\"", "surplus": "if  you can"}),
        ),
        ("4 5 March note=\"say \\\"hi\\\" twice\"", json!({"note": "say \"hi\" twice"})),
        ("4 5 March note=\"seat=1\"", json!({"note": "seat=1"})),
        ("4 5 March 'tis", json!({"note": "'tis"})),
    ] {
        for (name, value) in [("guests", json!(4)), ("day", json!("2027-03-05")), ("high_chair", json!(false))] {
            expected.as_object_mut().unwrap().entry(name).or_insert(value);
        }
        assert_eq!(read(&book(), text), expected, "{text}");
    }
}

#[test]
fn a_refused_argument_opens_a_form_with_the_others() {
    let form = read(&book(), "12 friday inside");
    assert_eq!(form[0], json!([12, "This must be at most 8."]));
    assert_eq!((&form[1], &form[2]), (&json!(["2027-01-08", null]), &json!(["in", null])));
    assert_eq!(read(&book(), "many friday")[0], json!([null, "“many” is not a number. Type digits, such as 12."]));
}

#[test]
fn a_date_and_a_time_can_both_trail() {
    let lunch = command(json!([
        {"name": "what", "type": "text", "rest": true}, {"name": "day", "type": "date"}, {"name": "at", "type": "time"},
    ]));
    assert_eq!(
        read(&lunch, "see Ana on friday at 1pm"),
        json!({"what": "see Ana", "day": "2027-01-08", "at": "13:00"})
    );
}

#[test]
fn a_required_boolean_may_be_no() {
    let toggle = command(json!([{"name": "on", "type": "checkbox", "required": true}]));
    assert_eq!(read(&toggle, "no"), json!({"on": false}));
    let Reading::Incomplete(form) = read_arguments(&toggle, "", &now()) else { panic!() };
    assert!(!form.fields[0].required);
    let mut unticked = serde_json::Map::new();
    toggle.fill_defaults(&mut unticked);
    assert_eq!(json!(unticked), json!({"on": false}));
}

#[test]
fn a_secret_is_never_taken_or_echoed() {
    let login = command(json!([
        {"name": "port", "type": "number"}, {"name": "key", "type": "secret"}, {"name": "user", "type": "text"},
    ]));
    for text in ["80 hunter2 ana", "hunter2", "key=hunter2", "key=\"hunter2 b\" 80", "port=hunter2"] {
        let form = read(&login, text);
        assert!(form.is_array() && !form.to_string().contains("hunter2"), "{text}: {form}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_values_or_a_valid_form(pieces in prop::collection::vec(prop::sample::select(&[
        " ", " ", " ", "\"", "“", "'", "\\", "é🍵", "when=", "what=", "day=", "note=", "at ", "in ", "5", "31", "0", ":", ".",
        "/", ",", "h", "pm", " march ", " next ", " friday ", " tomorrow ", " days ", " night ", "please", "inside", "\n",
    ][..]), 0..12)) {
        let text = pieces.concat();
        for command in [remind(), book()] {
            if let Value::Object(values) = read(&command, &text) {
                let mut required = command.arguments.iter().filter(|argument| argument.field.required);
                prop_assert!(required.all(|argument| values.contains_key(&argument.field.name)));
            }
        }
    }

    #[test]
    fn quoted_text_comes_back_whole(text in "[a-z🍵][a-z0-9 =',.é]{0,20}[a-z]") {
        let read = read(&remind(), &format!("\"{text}\" tomorrow"));
        prop_assert_eq!(read["what"].as_str(), Some(text.as_str()));
    }
}

#[test]
fn a_form_is_titled_with_its_commands_description_if_that_is_short() {
    let long = "Sets a reminder. ".repeat(5).trim().to_owned();
    for (description, title, under) in
        [("Set a reminder.", "Set a reminder", None), ("", "/go", None), (&*long, "/go", Some(&*long))]
    {
        let command = SlashCommand { description: description.into(), ..remind() };
        let Reading::Incomplete(form) = read_arguments(&command, "", &now()) else { panic!("no form") };
        assert_eq!((form.title.as_deref(), form.description.as_deref()), (Some(title), under));
    }
}

#[test]
fn a_required_argument_that_is_named_but_blank_is_asked_for_with_no_prefill() {
    let Reading::Incomplete(form) = read_arguments(&book(), "2 day=", &now()) else { panic!("a day is needed") };
    assert_eq!((&form.fields[1].default, form.fields[1].error.as_deref()), (&None, Some("This is required.")));
}
