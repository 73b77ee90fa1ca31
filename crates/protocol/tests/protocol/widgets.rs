//! Widgets made in code: their validity, and their plain-text forms.

use antiphon_protocol::limits::Limits;
use antiphon_protocol::rows::Piece;
use antiphon_protocol::widgets::{
    Choice, Config, Field, FieldType, Followups, Form, Segment, Task, apply_pieces, escape_markdown,
};
use serde_json::json;

fn problem(segment: impl Into<Segment>) -> Option<String> {
    segment.into().check(&Limits::default()).err().map(|problem| problem.path)
}

#[test]
fn an_invalid_widget_is_refused_at_its_cause() {
    let many = |count: usize| (0..count).fold(Choice::new("x"), |choice, n| choice.option(n.to_string(), "N"));
    let text = || Field::new("a", FieldType::Text);
    assert_eq!(problem(many(500)), None);
    for (segment, path) in [
        (Segment::from(many(0)), "/options"),
        (many(501).into(), "/options"),
        (many(2).option("1", "Again").into(), "/options/2/value"),
        (many(40).option("1", "Again").into(), "/options/40/value"),
        (many(1).option("b", " ").into(), "/options/1/label"),
        ((0..5).fold(Followups::new(), |set, _| set.reply("a", "A")).into(), "/options"),
        (Form::new("Empty").into(), "/fields"),
        (Form::new("").field(text()).field(text()).into(), "/fields/1/name"),
        (Form::new("").field(text()).submit_label("").into(), "/submitLabel"),
        (Task::new("", "Title").into(), "/threadId"),
        (Config::new("two words").into(), "/pluginId"),
        (Segment::code("", Some("a\nb")), "/language"),
    ] {
        assert_eq!(problem(segment).as_deref(), Some(path));
    }
}

#[test]
fn a_field_must_be_answerable() {
    use FieldType::*;
    let new = |kind| Field::new("a", kind);
    for (field, member) in [
        (new(Select), "options"),
        (new(Text).option("a", "A"), "options"),
        (new(Text).integer(), "integer"),
        (new(Text).min(-1), "min"),
        (new(Text).max(0), "max"),
        (new(Checkbox).min(1), "min"),
        (new(Number).min(2).max(1), "min"),
        (new(Number).max(f64::NAN), "max"),
        (new(Number).integer().min(0.2).max(0.8), "min"),
        (new(Number).integer().default_value(1.5), "default"),
        (new(Number).min(2).default_value(1), "default"),
        (new(Date).min("2027-02-30"), "min"),
        (new(Time).min("18:00").max("09:00"), "min"),
        (new(Datetime).default_value("2027-03-05"), "default"),
        (new(Select).option("a", "A").default_value("A"), "default"),
        (new(Multiselect).option("a", "A").min(2), "min"),
        (new(Multiselect).option("a", "A").option("b", "B").default_value(vec!["a", "a"]), "default"),
        (new(Secret).default_value("hunter2"), "default"),
        (new(File).mime_type("pdf"), "mimeTypes"),
        (new(File).max_bytes(0), "maxBytes"),
    ] {
        assert_eq!(problem(Form::new("").field(field.clone())), Some(format!("/fields/0/{member}")), "{field:?}");
    }
}

#[test]
fn navigation_stays_in_the_app() {
    let allowed = |target: &str| problem(Followups::new().navigate(target, "Go")).is_none();
    for target in ["/", "/tasks?filter=open#top", "/search?q=https://example.com", "settings", "nav-page"] {
        assert!(allowed(target), "{target}");
    }
    for target in [
        "https://example.com",
        "//example.com",
        "/\\example.com",
        "\\\\example.com",
        "/\t/example.com",
        "/.//example.com",
        " /home",
        "example.com",
        "javascript:alert(1)",
        "/#token=someone-else",
    ] {
        assert!(!allowed(target), "{target}");
    }
}

#[test]
fn names_are_made_readable() {
    for (name, label) in [
        ("what", "What"),
        ("dueDate", "Due date"),
        ("due_date", "Due date"),
        ("_time--zone_", "Time zone"),
        ("homeURL", "Home URL"),
        ("APIKey", "API key"),
        ("état", "État"),
        ("_", "_"),
    ] {
        assert_eq!(Field::new(name, FieldType::Text).display_label(), label);
    }
    assert_eq!(Field::new("a", FieldType::Text).label("my_Label").display_label(), "my_Label");
}

#[test]
fn widgets_read_as_plain_text() {
    let choice = Choice::new("lunch").option("s", "Soup").option("w", "Wrap").allow_custom();
    assert_eq!(Segment::from(choice).plain_text(), "1. Soup\n2. Wrap\nOr an answer of your own.");
    let seat = Field::new("seat", FieldType::Select).required().option("w", "Window").option("a", "Aisle");
    let form = Form::new("Trip").field(seat).field(Field::new("dueDate", FieldType::Date));
    assert_eq!(Segment::from(form).plain_text(), "Trip\n- Seat (required): Window, Aisle\n- Due date");
    let followups = Followups::new().reply("/reminders", "My reminders").navigate("/home", "Home");
    assert_eq!(Segment::from(followups).plain_text(), "- My reminders: /reminders\n- Home");
}

#[test]
fn escaping_touches_only_what_markdown_would_read() {
    for (text, escaped) in [
        ("Call mum (at 9.30), well-rested! Or: 1+1=2.", "Call mum (at 9.30), well-rested! Or: 1+1=2."),
        ("**a** _b_ `c` <d> &amp; ![e](f)", r"\*\*a\*\* \_b\_ \`c\` \<d\> \&amp; !\[e\](f)"),
        ("# a\n- b\n12. c\n===\n    d", "\\# a\n\\- b\n12\\. c\n\\===\n&#32;   d"),
        ("https://a.example www.a.example!", r"https\://a.example www\.a.example\!"),
    ] {
        assert_eq!(escape_markdown(text), escaped);
    }
}

#[test]
fn pieces_append_text_and_replace_the_rest() {
    let mut keyed = Segment::from(Choice::new("x"));
    *keyed.key_slot().unwrap() = Some("k".into());
    assert_eq!((keyed.key(), Segment::text("a").key_slot()), (Some("k"), None));

    let pieces = [(0, "a".into()), (0, "b".into()), (1, Choice::new("x").into()), (1, keyed.clone())];
    let mut segments = Vec::new();
    apply_pieces(&mut segments, pieces.map(|(index, segment)| Piece { index, segment }));
    assert_eq!(segments, ["ab".into(), keyed]);
}

#[test]
fn arguments_may_say_string_and_boolean() {
    let kinds: Vec<FieldType> = serde_json::from_value(json!(["string", "boolean"])).unwrap();
    assert_eq!(json!(kinds), json!(["text", "checkbox"]));
}

#[test]
fn a_prefill_with_an_offset_may_stand_at_a_local_bound() {
    let field =
        Field::new("when", FieldType::Datetime).min("2027-01-05T09:00").default_value("2027-01-05T09:00:00+09:00");
    assert_eq!(field.check(&Limits::default()), Ok(()));
}
