//! Reads JSON that a program in another language wrote by hand, and says exactly where it is wrong.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Effect;
use crate::secrets::SecretRequest;
use crate::widgets::{Choice, Followups, Form, Task};
use crate::{Problem, pointer_to, quote, read_as, ui};

/// Reads a `T`, and refuses a field that it does not have. A misspelt `required` would otherwise pass unnoticed.
pub fn read_strictly<T: Serialize + DeserializeOwned>(json: &Value) -> Result<T, Problem> {
    let read = read_as::<T>(json)?;
    refuse_unknown(json, &read).map(|()| read)
}

impl Effect {
    /// Reads `{"type": …}`.
    pub fn read(json: Value) -> Result<Self, Problem> {
        let Value::Object(mut fields) = json else { return Err(Problem::new("", "An effect must be an object.")) };
        let Some(Value::String(kind)) = fields.remove("type") else {
            return Err(Problem::new("/type", "An effect needs a type, such as \"reply\"."));
        };
        // Serde loses its place inside a value that holds its own tag, so the tag goes outside.
        let tagged = Value::Object(Map::from_iter([(kind.clone(), Value::Object(fields))]));
        let effect: Self = read_as(&tagged).map_err(|problem| match problem.path.is_empty() {
            true if problem.message.starts_with("unknown variant") => Problem { path: "/type".into(), ..problem },
            _ => in_segment(&tagged[&kind], problem),
        })?;
        let kept = serde_json::to_value(&effect).unwrap_or_default();
        unknown_field(&tagged[&kind], &kept[&kind]).map_or(Ok(effect), Err)
    }
}

/// A segment holds its own tag too, so one that is wrong is read again as its kind.
fn in_segment(json: &Value, problem: Problem) -> Problem {
    let Some(segment) = json.pointer(&problem.path) else { return problem };
    let inner = match segment["kind"].as_str() {
        Some("choice") => read_as::<Choice>(segment).err(),
        Some("followups") => read_as::<Followups>(segment).err(),
        Some("form") => read_as::<Form>(segment).err(),
        Some("task") => read_as::<Task>(segment).err(),
        Some("secret") => read_as::<SecretRequest>(segment).err(),
        Some("ui") => read_as::<ui::Ui>(segment).err(),
        _ => None,
    };
    inner.map_or(problem.clone(), |inner| inner.under(&problem.path))
}

fn refuse_unknown(given: &Value, read: &impl Serialize) -> Result<(), Problem> {
    unknown_field(given, &serde_json::to_value(read).unwrap_or_default()).map_or(Ok(()), Err)
}

/// The first field of `given` that says something, and that reading it has not kept.
fn unknown_field(given: &Value, kept: &Value) -> Option<Problem> {
    match (given, kept) {
        (Value::Array(given), Value::Array(kept)) => (given.iter().zip(kept).enumerate())
            .find_map(|(index, (given, kept))| Some(unknown_field(given, kept)?.under(&format!("/{index}")))),
        (Value::Object(given), Value::Object(kept)) => given.iter().find_map(|(name, value)| {
            let problem = match kept.get(name) {
                Some(kept) => unknown_field(value, kept)?,
                None if is_empty(value) => return None,
                None => Problem::new("", format!("There is no field {} here.", quote(name))),
            };
            Some(problem.under(&pointer_to("", name)))
        }),
        _ => None,
    }
}

/// Such values are left out when they are written, so their fields cannot be told from unknown ones.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

impl Problem {
    /// The same problem, in an input that holds this one's at the pointer `parent`.
    pub fn under(self, parent: &str) -> Self {
        Self { path: format!("{parent}{}", self.path), ..self }
    }
}
