//! Declaring a command.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::words::same_name;
use super::{Argument, SlashCommand, normalize_name};
use crate::answer::moment;
use crate::limits::Limits;
use crate::people::Role;
use crate::widgets::{Bound, Field, FieldType};
use crate::{Problem, quote};

impl SlashCommand {
    /// A command with no arguments, which anyone may run.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), ..Self::default() }
    }

    /// Adds the next argument. A [`Field`] will do.
    #[must_use]
    pub fn argument(mut self, argument: impl Into<Argument>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Limits it to this role and those above it.
    #[must_use]
    pub fn role(mut self, role: Role) -> Self {
        self.role = Some(role);
        self
    }

    /// The command with its name normalized, or the first thing that is wrong with it.
    pub fn checked(mut self, limits: &Limits) -> Result<Self, Problem> {
        self.name = normalize_name(&self.name)?;
        if self.arguments.len() > limits.form_fields {
            let (name, count, limit) = (&self.name, self.arguments.len(), limits.form_fields);
            let message = format!("/{name} has {count} arguments, and the limit (`form_fields`) is {limit}.");
            return Err(Problem::new("/arguments", message));
        }
        for (index, argument) in self.arguments.iter().enumerate() {
            if let Some((key, fault)) = argument.fault(&self.arguments[..index], limits) {
                let message = format!("The argument {} of /{} {fault}.", quote(&argument.field.name), self.name);
                return Err(Problem::new(format!("/arguments/{index}/{key}"), message));
            }
        }
        Ok(self)
    }

    /// How it is typed, with optional arguments in square brackets: `/book <guests> <day> [note]`.
    ///
    /// Secrets and uploads cannot be typed, so they are not shown.
    pub fn usage(&self) -> String {
        let mut usage = format!("/{}", self.name);
        for Argument { field, .. } in &self.arguments {
            let _ = match field.kind {
                FieldType::Secret | FieldType::File | FieldType::Image => continue,
                _ if field.required => write!(usage, " <{}>", field.name),
                _ => write!(usage, " [{}]", field.name),
            };
        }
        usage
    }

    /// Gives each argument that `values` lacks its default. Use it on the answer to the command's form, which leaves
    /// out empty fields and may leave out unticked boxes.
    pub fn fill_defaults(&self, values: &mut Map<String, Value>) {
        for Argument { field, .. } in &self.arguments {
            let unticked = (field.kind == FieldType::Checkbox && field.required).then_some(&Value::Bool(false));
            if let Some(default) = field.default.as_ref().or(unticked).filter(|_| !values.contains_key(&field.name)) {
                values.insert(field.name.clone(), default.clone());
            }
        }
    }
}

impl From<Field> for Argument {
    fn from(field: Field) -> Self {
        Self { field, rest: false }
    }
}

impl Argument {
    /// An argument that takes the rest of the text.
    pub fn rest(field: Field) -> Self {
        Self { field, rest: true }
    }

    /// The key that is at fault, and how.
    fn fault(&self, earlier: &[Argument], limits: &Limits) -> Option<(&'static str, String)> {
        let field = &self.field;
        let picks = matches!(field.kind, FieldType::Select | FieldType::Multiselect);
        let (key, fault) = if field.name.is_empty() || field.name.contains(|c: char| c.is_whitespace() || c == '=') {
            ("name", "needs a name without spaces or `=`")
        } else if earlier.iter().any(|other| same_name(&other.field.name, &field.name)) {
            ("name", "has the name of an earlier one")
        } else if self.rest && !matches!(field.kind, FieldType::Text | FieldType::Textarea) {
            ("rest", "cannot take the rest, because it is not text")
        } else if self.rest && earlier.iter().any(|other| other.rest) {
            ("rest", "cannot take the rest, because an earlier one does")
        } else if picks && field.options.is_empty() {
            ("options", "needs at least one option")
        } else if field.options.len() > limits.options {
            return Some(("options", format!("has more options than the limit (`options`) of {}", limits.options)));
        } else if field.options.iter().enumerate().any(|(i, a)| field.options[..i].iter().any(|b| a.value == b.value)) {
            ("options", "has two options with the same value")
        } else if field.kind == FieldType::Secret && field.default.is_some() {
            ("default", "is a secret, so it cannot have a default")
        } else if !suits(field.kind, field.min.as_ref()) {
            ("min", "has a `min` that does not suit its type")
        } else if !suits(field.kind, field.max.as_ref()) {
            ("max", "has a `max` that does not suit its type")
        } else if matches!((&field.min, &field.max), (Some(Bound::Number(min)), Some(Bound::Number(max))) if min.as_f64() > max.as_f64())
        {
            ("max", "has a `max` below its `min`")
        } else {
            return None;
        };
        Some((key, fault.to_owned()))
    }
}

fn suits(kind: FieldType, bound: Option<&Bound>) -> bool {
    match bound {
        None => true,
        Some(Bound::Number(_)) => !moment::is_moment(kind),
        Some(Bound::Moment(text)) => moment::is_bound(kind, text),
    }
}
