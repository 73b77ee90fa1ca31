//! A first line that declares a command, with a letter for each argument and a capital for a required one, and then
//! the text that follows the command's name.

use antiphon_protocol::command::{Argument, Reading, SlashCommand, read_arguments, split_words};
use antiphon_protocol::limits::Limits;
use antiphon_protocol::widgets::{Field, FieldType, Segment};
use serde_json::json;

use super::assert_storable;
use super::typed::{assert_accepted, now};

/// A word that only text can take.
const CANARY: &str = "qzjx";

pub(crate) fn check(text: &str) {
    let (declaration, text) = text.split_once('\n').unwrap_or(("", text));
    let arguments = declaration.chars().take(6).filter_map(argument).collect();
    let Ok(command) = SlashCommand { arguments, ..SlashCommand::new("go", "") }.checked(&Limits::default()) else {
        return;
    };
    let now = now(declaration.len());
    match read_arguments(&command, text, now) {
        Reading::Complete { values, surplus } => {
            assert!(surplus.split_whitespace().all(|word| text.contains(word)));
            assert!(!values.contains_key("secret"), "a secret is never taken from a message");
            for Argument { field, .. } in &command.arguments {
                match values.get(&field.name) {
                    Some(value) => assert_accepted(&Field { required: false, ..field.clone() }, value, now),
                    None => assert!(!field.required, "{} is missing", field.name),
                }
            }
        }
        Reading::Incomplete(form) => {
            let is_missing = |argument: &Argument, field: &Field| argument.field.required && !field.given;
            assert!(
                command
                    .arguments
                    .iter()
                    .zip(&form.fields)
                    .any(|(it, field)| field.error.is_some() || is_missing(it, field))
            );
            let form = Segment::from(form);
            assert_eq!(form.check(&Limits::default()), Ok(()), "{form:?}");
            assert_storable(&form);
        }
    }
    for text in [format!("{CANARY} {text}"), format!("{text} {CANARY}")] {
        if let Reading::Complete { values, surplus } = read_arguments(&command, &text, now) {
            assert!(json!([values, surplus]).to_string().contains(CANARY), "a word of {text:?} was dropped");
        }
    }
    if !text.contains(['"', '“', '”', '„']) && !text.ends_with('\\') {
        assert_eq!(split_words(&format!("a \"{text}\" b")), ["a", text, "b"]);
    }
}

fn argument(letter: char) -> Option<Argument> {
    use FieldType::*;
    let offer = |field: Field| field.option("s", "Small").option("xl", "Very large").option("c", "Salt and pepper");
    let field = match letter.to_ascii_lowercase() {
        'a' => Field::new("a", Text),
        'b' => Field::new("short", Text).min(2).max(5),
        'c' => Field::new("dry_run", Checkbox),
        'd' => Field::new("day", Date),
        'f' => Field::new("file", File),
        'i' => Field::new("count", Number).integer().min(1).max(9).default_value(2),
        'm' => offer(Field::new("sizes", Multiselect)).max(2),
        'n' => Field::new("n", Number),
        'o' => offer(Field::new("size", Select)),
        'r' => Field::new("rest", Textarea),
        's' => Field::new("secret", Secret),
        't' => Field::new("time", Time),
        'w' => Field::new("when", Datetime).min("now"),
        _ => return None,
    };
    Some(Argument { rest: field.name == "rest", ..Field { required: letter.is_uppercase(), ..field }.into() })
}
