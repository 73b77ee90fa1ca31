//! Reads a form from the JSON that models really write, which mixes our names with those of HTML and JSON Schema.
//!
//! A field or an option that cannot be read fails the whole form, which then stays visible as text. A setting that
//! makes no sense for its field (a bound, a default) is left out. Only the members named here are read, so a marker
//! cannot set what belongs to the server.

use std::borrow::Cow;

use jiff::civil::Time;
use serde_json::Value;

use super::json::Json;
use super::tag::is_yes;
use crate::limits::Limits;
use crate::widgets::{Bound, Field, FieldType, Form, Pick, is_blank, is_mime_type};

pub(super) fn read_form(text: &str, header_id: Option<Cow<'_, str>>, limits: &Limits) -> Option<Form> {
    let json = Json::read(text)?;
    let mut form = Form::new("");
    let mut fields = None;
    let mut required: &[Json<'_>] = &[];
    for (key, value) in json.members() {
        match key {
            "id" => form.id = filled(value),
            "title" => form.title = value.text(),
            "description" => form.description = value.text(),
            "submitLabel" | "submit_label" | "submitText" | "submit" => {
                if let Some(label) = value.as_str().filter(|label| !is_blank(label)) {
                    form.submit_label = label.into();
                }
            }
            "required" => required = value.items(),
            // A second list would hide the first.
            "fields" | "properties" if fields.replace(value).is_some() => return None,
            _ => {}
        }
    }
    form.id = form.id.or(header_id.map(Into::into));
    let fields: Vec<_> = match fields? {
        Json::Array(list) => list.iter().map(|field| (None, field)).collect(),
        Json::Object(named) => named.iter().map(|(name, field)| (name.as_str(), field)).collect(),
        _ => return None,
    };
    if fields.len() > limits.form_fields {
        return None;
    }
    form.fields.reserve_exact(fields.len());
    for (name, json) in fields {
        let mut field = read_field(json, name, limits)?;
        field.required |= required.iter().any(|name| name.as_str() == Some(&field.name));
        form.fields.push(field);
    }
    Some(form)
}

/// The members of a field that can be understood only once its type is known.
#[derive(Default)]
struct Settings<'a> {
    type_name: &'a str,
    format: &'a str,
    multiple: bool,
    multiline: bool,
    options: Option<&'a Json<'a>>,
    default: Option<&'a Json<'a>>,
    range: [Option<&'a Json<'a>>; 2],
    length: [Option<&'a Json<'a>>; 2],
    mime_types: Option<&'a Json<'a>>,
    max_bytes: Option<&'a Json<'a>>,
}

fn read_field(json: &Json<'_>, key: Option<&str>, limits: &Limits) -> Option<Field> {
    let mut field = Field::default();
    let mut settings = Settings::default();
    match (json, key) {
        (Json::Object(_), _) => {}
        (Json::String(name), None) => field.name = name.as_ref().into(),
        (Json::String(type_name), Some(_)) => settings.type_name = type_name,
        _ => return None,
    }
    for (member, value) in json.members() {
        match member {
            "name" => field.name = value.text()?,
            "label" => field.label = filled(value),
            "title" | "question" if field.label.is_none() => field.label = filled(value),
            "help" => field.help = value.text(),
            "description" | "helpText" | "help_text" | "hint" if field.help.is_none() => field.help = value.text(),
            "placeholder" => field.placeholder = value.text(),
            "required" => field.required = flag(value),
            "integer" => field.integer = flag(value),
            "type" => settings.type_name = value.items().first().and_then(Json::as_str).unwrap_or_default(),
            "format" => settings.format = value.as_str().unwrap_or_default(),
            "multiple" | "multi" => settings.multiple = flag(value),
            "multiline" => settings.multiline = flag(value),
            "options" | "choices" | "enum" => settings.options = Some(value),
            "items" => settings.options = value.get(&["enum"]).or(settings.options),
            "default" | "defaultValue" | "default_value" | "value" | "checked" => settings.default = Some(value),
            "min" | "minimum" | "minItems" => settings.range[0] = Some(value),
            "max" | "maximum" | "maxItems" => settings.range[1] = Some(value),
            "minLength" | "minlength" | "min_length" => settings.length[0] = Some(value),
            "maxLength" | "maxlength" | "max_length" => settings.length[1] = Some(value),
            "mimeTypes" | "mime_types" | "accept" => settings.mime_types = Some(value),
            "maxBytes" | "max_bytes" => settings.max_bytes = Some(value),
            // Fields in a group would be lost.
            "fields" | "properties" => return None,
            _ => {}
        }
    }
    if is_blank(&field.name) {
        field.name = key.map(Into::into).or_else(|| filled(json.get(&["id", "key", "label", "title", "question"])?))?;
    }
    if let Some(options) = settings.options {
        field.options = read_options(options, limits)?;
    }
    settings.set_type(&mut field);
    settings.set_upload(&mut field);
    settings.set_bounds(&mut field);
    field.default = settings.default.and_then(|default| read_default(default, field.kind));
    if field.check_default().is_err() {
        field.default = None;
    }
    Some(field)
}

impl Settings<'_> {
    fn set_type(&self, field: &mut Field) {
        use FieldType::{Checkbox, Multiselect, Number, Secret, Select, Text, Textarea};
        let (kind, integer) = match type_named(self.type_name) {
            (Text, _) if !self.format.is_empty() => type_named(self.format),
            named => named,
        };
        field.kind = match kind {
            // Whatever else is said about it, a secret must not become a field whose value enters the chat.
            Secret => Secret,
            Text if self.multiline && field.options.is_empty() => Textarea,
            Select | Multiselect if field.options.is_empty() => Text,
            _ if field.options.is_empty() => kind,
            Checkbox | Multiselect => Multiselect,
            _ if self.multiple => Multiselect,
            _ => Select,
        };
        field.integer = field.kind == Number && (field.integer || integer);
        if !field.kind.has_options() {
            field.options.clear();
        }
    }

    fn set_upload(&self, field: &mut Field) {
        if field.kind.is_upload() {
            let lists = self.mime_types.into_iter().flat_map(Json::items).filter_map(Json::as_str);
            let names = lists.flat_map(|list| list.split(',')).map(str::trim);
            // Keeping only the media types of `image/png,.pdf` would refuse files that were asked for.
            if names.clone().all(is_mime_type) {
                field.mime_types = names.map(Into::into).collect();
            }
            field.max_bytes = self.max_bytes.and_then(|bytes| bytes.number()?.as_u64()).filter(|&bytes| bytes > 0);
        }
    }

    fn set_bounds(&self, field: &mut Field) {
        let has_length = matches!(field.kind, FieldType::Text | FieldType::Textarea | FieldType::Secret);
        let [min, max] = [(0, "00:00"), (1, "23:59")].map(|(end, time_of_day)| {
            let json = self.length[end].filter(|_| has_length).or(self.range[end])?;
            let bound = match (field.kind, json.as_str()) {
                (FieldType::Date, Some("today")) | (_, Some(Bound::NOW)) => Bound::NOW.into(),
                (FieldType::Date | FieldType::Time | FieldType::Datetime, moment) => {
                    read_moment(moment?, field.kind, time_of_day).into()
                }
                _ => json.number()?.into(),
            };
            field.place(&bound).is_ok().then_some(bound)
        });
        (field.min, field.max) = (min, max);
        if field.check_bounds().is_err() {
            (field.min, field.max) = (None, None);
        }
    }
}

/// The type that a name stands for, and whether it takes only whole numbers.
fn type_named(name: &str) -> (FieldType, bool) {
    let letters = name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    let mut folded = [0; 16];
    let length = folded.iter_mut().zip(letters).map(|(slot, letter)| *slot = letter).count();
    let kind = match &folded[..length] {
        b"integer" | b"int" => return (FieldType::Number, true),
        b"textarea" | b"multiline" | b"longtext" | b"paragraph" => FieldType::Textarea,
        b"number" | b"numeric" | b"float" | b"decimal" | b"range" | b"slider" => FieldType::Number,
        b"multiselect" | b"checkboxes" | b"checkboxgroup" | b"array" => FieldType::Multiselect,
        b"checkbox" | b"boolean" | b"bool" | b"toggle" | b"switch" => FieldType::Checkbox,
        b"date" => FieldType::Date,
        b"time" => FieldType::Time,
        b"datetime" | b"datetimelocal" | b"timestamp" => FieldType::Datetime,
        b"image" | b"photo" => FieldType::Image,
        b"file" | b"upload" | b"attachment" => FieldType::File,
        b"secret" | b"password" => FieldType::Secret,
        b"select" | b"radio" | b"dropdown" => FieldType::Select,
        _ => FieldType::Text,
    };
    (kind, false)
}

fn read_options(json: &Json<'_>, limits: &Limits) -> Option<Vec<Pick>> {
    let pick =
        |value: Option<&Json<'_>>, label: Option<&Json<'_>>| match (value.and_then(filled), label.and_then(filled)) {
            (Some(value), Some(label)) => Some(Pick { value, label }),
            (value, label) => value.or(label).map(|only| Pick::new(only.clone(), only)),
        };
    // HTML's "Choose one" entry has an empty value. It stands for no answer, which a select offers anyway.
    let is_prompt = |option: &&Json<'_>| option.get(&["value"]).unwrap_or(option).as_str() == Some("");
    let enough = limits.options.saturating_add(1);
    match json {
        Json::Array(list) => (list.iter().filter(|option| !is_prompt(option)).take(enough))
            .map(|option| match option {
                Json::Object(_) => {
                    pick(option.get(&["value", "id", "key"]), option.get(&["label", "text", "title", "name"]))
                }
                _ => pick(Some(option), None),
            })
            .collect(),
        Json::Object(labels) => {
            labels.iter().take(enough).map(|(value, label)| pick(Some(value), Some(label))).collect()
        }
        Json::String(list) => {
            let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
            Some(names.take(enough).map(|name| Pick::new(name, name)).collect())
        }
        _ => None,
    }
}

fn read_default(json: &Json<'_>, kind: FieldType) -> Option<Value> {
    Some(match kind {
        FieldType::Number => json.number()?.into(),
        FieldType::Checkbox => flag(json).into(),
        FieldType::Multiselect => json.items().iter().map(Json::text).collect::<Option<Vec<_>>>()?.into(),
        FieldType::Date | FieldType::Time | FieldType::Datetime => read_moment(json.as_str()?, kind, "00:00").into(),
        _ => json.text()?.into(),
    })
}

/// Puts near misses (`9:00`, `09:00:00`, `2027-03-05 09:00`, a datetime with no time) in the type's own format.
fn read_moment(text: &str, kind: FieldType, time_of_day: &str) -> String {
    match kind {
        FieldType::Time => Time::strptime("%H:%M", text)
            .or_else(|_| Time::strptime("%H:%M:%S", text))
            .map_or_else(|_| text.into(), |time| time.strftime("%H:%M").to_string()),
        FieldType::Datetime if text.len() == "YYYY-MM-DD".len() => format!("{text}T{time_of_day}"),
        _ => text.replacen(' ', "T", 1),
    }
}

fn filled(json: &Json<'_>) -> Option<String> {
    json.text().filter(|text| !is_blank(text))
}

fn flag(json: &Json<'_>) -> bool {
    match json {
        Json::Bool(flag) => *flag,
        other => other.text().is_some_and(|word| is_yes(&word) || word == "required"),
    }
}
