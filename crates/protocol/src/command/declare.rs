//! Declaring a command.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::words::same_name;
use super::{Argument, SlashCommand, normalize_name};
use crate::limits::Limits;
use crate::people::Role;
use crate::widgets::{Field, FieldType};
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
            argument.check(&self.arguments[..index], limits).map_err(|Problem { path, message }| {
                let message = format!("The argument {} of /{}: {message}.", quote(&argument.field.name), self.name);
                Problem::new(format!("/arguments/{index}{path}"), message)
            })?;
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
        Self { field, ..Self::default() }
    }
}

impl Argument {
    /// An argument that takes the rest of the text.
    pub fn rest(field: Field) -> Self {
        Self { rest: true, ..field.into() }
    }

    fn check(&self, earlier: &[Argument], limits: &Limits) -> Result<(), Problem> {
        let field = &self.field;
        let (path, fault) = if field.name.contains(|c: char| c.is_whitespace() || c == '=') {
            ("/name", "must have no spaces or `=` in its name")
        } else if earlier.iter().any(|other| same_name(&other.field.name, &field.name)) {
            ("/name", "has the name of an earlier one")
        } else if self.rest && !matches!(field.kind, FieldType::Text | FieldType::Textarea) {
            ("/rest", "cannot take the rest, because it is not text")
        } else if self.rest && earlier.iter().any(|other| other.rest) {
            ("/rest", "cannot take the rest, because an earlier one does")
        } else {
            return field.check(limits);
        };
        Err(Problem::new(path, fault))
    }
}
