//! Turns the JSON Schema of a struct into a command's arguments, which are also the fields of its form.
//!
//! It reads what schemars 1 derives and what MCP elicitation sends. These keywords add to it:
//!
//! | Keyword | Meaning |
//! |---|---|
//! | `x-rest` | `true`: the argument takes the rest of the text |
//! | `x-placeholder` | An example shown while the field is empty |
//! | `x-min`, `x-max` | A bound on a date or time: `"now"`, or a value in the field's format |
//! | `x-field` | `"textarea"` or `"secret"` on a string; `"image"` or `"file"` on a `FileRef` |
//! | `x-mime-types`, `x-max-bytes` | What an upload may be |

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value};

use crate::Problem;
use crate::answer::Answer;
use crate::command::{Argument, SlashCommand};
use crate::widgets::{Bound, Field, FieldType, Form, Pick};

type Keywords = Map<String, Value>;

/// References and wrappers followed for one property. Only a cycle needs more.
const MAX_HOPS: usize = 32;

impl Form {
    /// A form with the fields of `T`, titled with its doc comment. [`Answer::read`] gives the `T` back.
    ///
    /// ```
    /// use antiphon_protocol::widgets::Form;
    ///
    /// /// Book a table
    /// #[derive(schemars::JsonSchema)]
    /// struct Book {
    ///     guests: u8,
    ///     note: Option<String>,
    /// }
    ///
    /// let form = Form::of::<Book>().unwrap();
    /// assert_eq!(form.title.as_deref(), Some("Book a table"));
    /// let fields: Vec<_> = form.fields.iter().map(|field| (field.name.as_str(), field.required)).collect();
    /// assert_eq!(fields, [("guests", true), ("note", false)]);
    /// ```
    pub fn of<T: JsonSchema>() -> Result<Self, Problem> {
        let schema = schemars::schema_for!(T).to_value();
        let fields = arguments(&schema)?.into_iter().map(|argument| argument.field);
        let title = schema["description"].as_str().or(schema["title"].as_str()).unwrap_or_default();
        Ok(fields.fold(Self::new(title).id(T::schema_name()), Self::field))
    }
}

impl Answer {
    /// A form's values as the struct that [`Form::of`] made it from.
    pub fn read<T: DeserializeOwned + JsonSchema>(&self) -> Result<T, Problem> {
        let command =
            SlashCommand { arguments: arguments(schemars::schema_for!(T).as_value())?, ..SlashCommand::default() };
        let mut values = self.values.clone().unwrap_or_default();
        command.fill_defaults(&mut values);
        T::deserialize(Value::Object(values)).map_err(|why| Problem::new("/values", why.to_string()))
    }
}

/// The arguments that `schema` describes, in the order of its properties.
pub fn arguments(schema: &Value) -> Result<Vec<Argument>, Problem> {
    let root = flatten(schema, schema).map_err(|why| Problem::new("", format!("The schema {why}.")))?;
    let is_struct = match type_of(&root) {
        Some(name) => name == "object" || name == "null",
        None => root.contains_key("properties"),
    };
    if !is_struct || ["oneOf", "anyOf", "allOf"].iter().any(|key| root.contains_key(*key)) {
        return Err(Problem::new("", "Arguments must be described by a struct with named fields."));
    }
    let required = list(&root, "required");
    let properties = root.get("properties").and_then(Value::as_object).into_iter().flatten();
    properties
        .map(|(name, property)| {
            argument(name, property, required.iter().any(|other| other == name), schema).map_err(|why| {
                let path = crate::pointer_to("/properties", name);
                Problem::new(path, format!("`{name}` {why}."))
            })
        })
        .collect()
}

fn argument(name: &str, property: &Value, required: bool, root: &Value) -> Result<Argument, String> {
    let keywords = flatten(property, root)?;
    // A type's own title and description are about the type, not about this use of it.
    let own = |key: &str| property.get(key).and_then(Value::as_str).map(str::to_owned);
    let mut field = Field {
        name: name.to_owned(),
        label: own("title"),
        help: own("description"),
        placeholder: text(&keywords, "x-placeholder").map(str::to_owned),
        default: keywords.get("default").filter(|default| !default.is_null()).cloned(),
        required,
        ..Field::default()
    };
    set_kind(&mut field, &keywords, root)?;
    for (key, bound) in [("x-min", &mut field.min), ("x-max", &mut field.max)] {
        if let Some(moment) = text(&keywords, key) {
            *bound = Some(Bound::Moment(moment.to_owned()));
        }
    }
    match field.kind {
        // A required box would have to be ticked, and a plain `bool` may be false.
        FieldType::Checkbox if required => {
            field.required = false;
            field.default.get_or_insert(Value::Bool(false));
        }
        FieldType::Secret => field.default = None,
        _ => {}
    }
    Ok(Argument { field, rest: keywords.get("x-rest") == Some(&Value::Bool(true)), completes: false })
}

fn set_kind(field: &mut Field, keywords: &Keywords, root: &Value) -> Result<(), String> {
    let bounds =
        |min: &str, max: &str| (number(keywords, min).map(Bound::Number), number(keywords, max).map(Bound::Number));
    let wanted = text(keywords, "x-field");
    if let Some(options) = options(keywords).filter(|_| wanted.is_none()) {
        (field.kind, field.options) = (FieldType::Select, options?);
        return Ok(());
    }
    field.kind = match (type_of(keywords), wanted) {
        (Some("string"), None) => match text(keywords, "format") {
            Some("date") => FieldType::Date,
            Some("time") => FieldType::Time,
            Some("date-time") => FieldType::Datetime,
            Some("password") => FieldType::Secret,
            _ => FieldType::Text,
        },
        (Some("string"), Some("textarea")) => FieldType::Textarea,
        // The handler gets a reference in its place, so the author's type need not be a string.
        (_, Some("secret")) => FieldType::Secret,
        (_, None | Some("file")) if is_file_ref(keywords) => FieldType::File,
        (_, Some("image")) if is_file_ref(keywords) => FieldType::Image,
        (_, Some(wanted @ ("file" | "image"))) => {
            return Err(format!("must be a `FileRef` to be an upload (`{wanted}`)"));
        }
        (_, Some(_)) => {
            return Err("has an `x-field` that is not `textarea` on a string, `secret`, `image` or `file`".to_owned());
        }
        (Some("integer" | "number"), None) => FieldType::Number,
        (Some("boolean"), None) => FieldType::Checkbox,
        (Some("array"), None) => FieldType::Multiselect,
        _ => {
            return Err("cannot be asked for: use a string, a number, a boolean, an enum without data, a list of \
                        such an enum, a date, a time or a `FileRef`"
                .to_owned());
        }
    };
    match field.kind {
        FieldType::Text | FieldType::Textarea | FieldType::Secret => {
            (field.min, field.max) = bounds("minLength", "maxLength")
        }
        FieldType::Number => {
            field.integer = type_of(keywords) == Some("integer");
            (field.min, field.max) = number_bounds(keywords, field.integer);
        }
        FieldType::Multiselect => {
            let items = flatten(keywords.get("items").unwrap_or(&Value::Null), root)?;
            field.options = options(&items).ok_or("must be a list of an enum's values")??;
            (field.min, field.max) = bounds("minItems", "maxItems");
        }
        FieldType::File | FieldType::Image => {
            field.mime_types =
                list(keywords, "x-mime-types").iter().filter_map(Value::as_str).map(str::to_owned).collect();
            field.max_bytes = keywords.get("x-max-bytes").and_then(Value::as_u64);
        }
        _ => {}
    }
    Ok(())
}

fn number_bounds(keywords: &Keywords, integer: bool) -> (Option<Bound>, Option<Bound>) {
    let above = |n: f64| {
        if integer { Some((n.floor() as i64).saturating_add(1).into()) } else { Number::from_f64(n.next_up()) }
    };
    let below = |n: f64| {
        if integer { Some((n.ceil() as i64).saturating_sub(1).into()) } else { Number::from_f64(n.next_down()) }
    };
    let exclusive = |key: &str| keywords.get(key).and_then(Value::as_f64);
    // schemars states the range of 8- and 16-bit integers, but only names the wider ones.
    let (least, greatest): (Option<Number>, Option<Number>) = match text(keywords, "format") {
        Some("int32") => (Some(i32::MIN.into()), Some(i32::MAX.into())),
        Some("uint32") => (Some(0.into()), Some(u32::MAX.into())),
        _ => (None, None),
    };
    (
        exclusive("exclusiveMinimum").and_then(above).or(number(keywords, "minimum")).or(least).map(Bound::Number),
        exclusive("exclusiveMaximum").and_then(below).or(number(keywords, "maximum")).or(greatest).map(Bound::Number),
    )
}

/// The options of an enum, or `None` if it is not one.
fn options(keywords: &Keywords) -> Option<Result<Vec<Pick>, String>> {
    let variants: Vec<&Keywords> = match keywords.get("oneOf").or(keywords.get("anyOf")) {
        Some(variants) => variants.as_array()?.iter().filter_map(Value::as_object).collect(),
        None if keywords.contains_key("enum") || keywords.contains_key("const") => vec![keywords],
        None => return None,
    };
    let mut options = Vec::new();
    for variant in variants.into_iter().filter(|variant| type_of(variant) != Some("null")) {
        let (values, labels) = match (variant.get("const"), variant.get("title")) {
            (Some(value), title) => (std::slice::from_ref(value), title.map(std::slice::from_ref).unwrap_or_default()),
            (None, _) => (list(variant, "enum"), list(variant, "enumNames")),
        };
        if values.is_empty() {
            return Some(Err("must be an enum whose variants hold no data".to_owned()));
        }
        for (index, value) in values.iter().enumerate().filter(|(_, value)| !value.is_null()) {
            let Some(value) = value.as_str() else { return Some(Err("must have strings as its options".to_owned())) };
            let label = labels.get(index).and_then(Value::as_str).unwrap_or(value);
            options.push(Pick { value: value.to_owned(), label: label.to_owned() });
        }
    }
    Some(Ok(options))
}

/// The keywords of `schema` and of what it refers to or makes optional. The outermost win.
fn flatten<'a>(mut schema: &'a Value, root: &'a Value) -> Result<Keywords, String> {
    let mut keywords = Keywords::new();
    for _ in 0..MAX_HOPS {
        let Some(object) = schema.as_object() else { return Ok(keywords) };
        let inner = match object.get("$ref") {
            Some(target) => {
                let found = target.as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
                Some(("$ref", found.ok_or_else(|| format!("refers to {target}, which is not in the schema"))?))
            }
            None => ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| Some((key, only_variant(object, key)?))),
        };
        for (key, value) in object.iter().filter(|(key, _)| inner.is_none_or(|(wrapper, _)| wrapper != *key)) {
            keywords.entry(key).or_insert_with(|| value.clone());
        }
        let Some((_, inner)) = inner else { return Ok(keywords) };
        schema = inner;
    }
    Err("refers to itself".to_owned())
}

/// The one variant that is not null, unless it is an enum's only option.
fn only_variant<'a>(keywords: &'a Keywords, key: &str) -> Option<&'a Value> {
    let mut variants = list(keywords, key).iter().filter(|variant| variant["type"] != "null");
    variants.next().filter(|only| variants.next().is_none() && only.get("const").is_none())
}

/// The one type of a schema, leaving aside that it may also be null.
fn type_of(keywords: &Keywords) -> Option<&str> {
    let mut names = list(keywords, "type").iter().filter(|name| *name != "null");
    text(keywords, "type").or_else(|| names.next().filter(|_| names.next().is_none())?.as_str())
}

fn is_file_ref(keywords: &Keywords) -> bool {
    let properties = keywords.get("properties");
    properties
        .is_some_and(|properties| ["id", "name", "mimeType", "size"].iter().all(|key| properties.get(key).is_some()))
}

fn text<'a>(keywords: &'a Keywords, key: &str) -> Option<&'a str> {
    keywords.get(key)?.as_str()
}

fn number(keywords: &Keywords, key: &str) -> Option<Number> {
    keywords.get(key)?.as_number().cloned()
}

fn list<'a>(keywords: &'a Keywords, key: &str) -> &'a [Value] {
    keywords.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
