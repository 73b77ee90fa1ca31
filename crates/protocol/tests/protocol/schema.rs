use antiphon_protocol::answer::FileRef;
use antiphon_protocol::command::{Reading, SlashCommand, read_arguments};
use antiphon_protocol::limits::Limits;
use antiphon_protocol::schema;
use antiphon_protocol::time::{Date, DateTime, Time};
use schemars::{JsonSchema, schema_for};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::input::{from_json, now};

/// Where to sit.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Seat {
    Inside,
    /// # By the window
    Window,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Extra {
    Cake,
    Wine,
}

/// Book a table
#[derive(Serialize, Deserialize, JsonSchema)]
struct Book {
    /// # Party size
    /// Children count too.
    #[schemars(range(min = 1))]
    guests: u8,
    #[schemars(extend("x-min" = "now"))]
    day: Date,
    at: Option<Time>,
    seat: Option<Seat>,
    #[serde(default)]
    extras: Vec<Extra>,
    quiet: bool,
    #[schemars(length(max = 80), extend("x-rest" = true, "x-field" = "textarea", "x-placeholder" = "Allergies"))]
    note: Option<String>,
    confirm_by: Option<DateTime>,
    #[schemars(extend("x-field" = "image"))]
    photo: Option<FileRef>,
    menu: Option<FileRef>,
    #[schemars(extend("x-field" = "secret"))]
    card: Option<String>,
}

fn arguments(schema: &Value) -> Value {
    json!(schema::arguments(schema).unwrap())
}

#[test]
fn a_struct_gives_its_fields_in_order() {
    let pick = |value: &str, label: &str| json!({"value": value, "label": label});
    assert_eq!(
        arguments(schema_for!(Book).as_value()),
        json!([
            {"name": "guests", "type": "number", "label": "Party size", "help": "Children count too.",
             "required": true, "integer": true, "min": 1, "max": 255},
            {"name": "day", "type": "date", "required": true, "min": "now"},
            {"name": "at", "type": "time", "required": false},
            {"name": "seat", "type": "select", "required": false,
             "options": [pick("inside", "inside"), pick("window", "By the window")]},
            {"name": "extras", "type": "multiselect", "required": false, "default": [],
             "options": [pick("Cake", "Cake"), pick("Wine", "Wine")]},
            {"name": "quiet", "type": "checkbox", "required": false, "default": false},
            {"name": "note", "type": "textarea", "required": false, "max": 80, "placeholder": "Allergies", "rest": true},
            {"name": "confirm_by", "type": "datetime", "required": false},
            {"name": "photo", "type": "image", "required": false},
            {"name": "menu", "type": "file", "required": false},
            {"name": "card", "type": "secret", "required": false},
        ])
    );
}

#[test]
fn typed_arguments_fill_the_struct() {
    let arguments = schema::arguments(schema_for!(Book).as_value()).unwrap();
    let command = SlashCommand { arguments, ..SlashCommand::new("book", "") }.checked(&Limits::default()).unwrap();
    let text = "4 friday 7pm by the window wine, cake confirm_by=1 July 9am";
    let Reading::Complete { values, .. } = read_arguments(&command, text, &now()) else { panic!() };
    let book: Book = from_json(values.into());
    assert_eq!(book.confirm_by.unwrap().timestamp().to_string(), "2027-07-01T08:00:00Z");
    assert_eq!(
        json!(book),
        json!({
            "guests": 4, "day": "2027-01-08", "at": "19:00", "seat": "window", "extras": ["Cake", "Wine"],
            "quiet": false, "note": null, "confirm_by": "2027-07-01T09:00:00+01:00",
            "photo": null, "menu": null, "card": null,
        })
    );
}

#[test]
fn a_unit_struct_has_no_arguments() {
    #[derive(JsonSchema)]
    struct Help;
    #[derive(JsonSchema)]
    struct Status {}
    for schema in [schema_for!(Help), schema_for!(Status), schema_for!(())] {
        assert_eq!(arguments(schema.as_value()), json!([]));
    }
}

#[test]
fn elicitation_schemas_are_read() {
    let found = arguments(&json!({"type": "object", "properties": {
        "mail": {"type": "string", "format": "email", "minLength": 3},
        "age": {"type": "integer", "exclusiveMinimum": 0, "default": 30},
        "one": {"type": "string", "oneOf": [{"const": "r", "title": "Red"}]},
        "old": {"type": "string", "enum": ["r"], "enumNames": ["Red"]},
        "many": {"type": "array", "maxItems": 1, "items": {"anyOf": [{"const": "r", "title": "Red"}]}},
    }}));
    assert_eq!((&found[0]["type"], &found[0]["min"]), (&json!("text"), &json!(3)));
    assert_eq!((&found[1]["min"], &found[1]["default"]), (&json!(1), &json!(30)));
    for index in 2..5 {
        assert_eq!(found[index]["options"], json!([{"value": "r", "label": "Red"}]));
    }
}

#[test]
fn what_cannot_be_asked_for_is_named() {
    for (property, why) in [
        (json!({"type": "object", "properties": {}}), "cannot be asked for"),
        (json!(true), "cannot be asked for"),
        (json!({"type": "array", "items": {"type": "string"}}), "a list of an enum's values"),
        (json!({"oneOf": [{"const": "a"}, {"type": "object"}]}), "hold no data"),
        (json!({"type": "string", "x-field": "file"}), "must be a `FileRef`"),
        (json!({"type": "string", "x-field": "secert"}), "`x-field`"),
        (json!({"$ref": "#/properties/x"}), "refers to itself"),
        (json!({"$ref": "#/$defs/Gone"}), "not in the schema"),
    ] {
        let problem = schema::arguments(&json!({"type": "object", "properties": {"x": property}})).unwrap_err();
        assert!(problem.path == "/properties/x" && problem.message.contains(why), "{problem}");
    }
    assert!(schema::arguments(schema_for!(Seat).as_value()).is_err());
}
