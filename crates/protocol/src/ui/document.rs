//! A spec that is being written: JSON that RFC 6902 patches change, and that need not be valid until the end.

use std::collections::{BTreeMap, HashSet};

use json_patch::PatchOperation;
use json_patch::jsonptr::Pointer;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::check::MAX_DEPTH;
use super::props::MAX_ROWS;
use super::{Element, Spec};
use crate::limits::Limits;

/// Levels of JSON in a spec, down to one value of a chart's series.
const LEVELS: usize = 7;

/// How many times their own length the patches may copy or move. Copies of copies would otherwise grow exponentially.
const COPY_FACTOR: usize = 8;

#[derive(Debug)]
pub(crate) struct Document {
    json: Value,
    copy_allowance: usize,
}

impl Default for Document {
    fn default() -> Self {
        Self { json: json!({"root": "", "elements": {}, "state": {}}), copy_allowance: 0 }
    }
}

impl Document {
    /// Applies a patch or, if this is the `first` value, takes a whole spec. `length` is that of its text.
    pub(crate) fn take(&mut self, value: Value, length: usize, first: bool, limits: &Limits) -> Option<()> {
        self.copy_allowance += length * COPY_FACTOR;
        match value {
            Value::Object(members) if first && !members.contains_key("op") => {
                self.json.as_object_mut()?.extend(members);
                Some(())
            }
            patch => self.patch(serde_json::from_value(patch).ok()?, limits),
        }
    }

    fn patch(&mut self, operation: PatchOperation, limits: &Limits) -> Option<()> {
        let path = operation.path();
        let from = match &operation {
            PatchOperation::Copy(copy) => Some(&*copy.from),
            PatchOperation::Move(shift) => Some(&*shift.from),
            _ => None,
        };
        if let Some(from) = from {
            let size = size_within(self.json.pointer(from.as_str())?, LEVELS.checked_sub(path.count())?)?;
            self.copy_allowance = self.copy_allowance.checked_sub(size)?;
        }
        // Changing a list shifts its items, which is cheap only while it is as short as a valid one.
        let longest = MAX_ROWS.max(limits.options).max(limits.ui_elements);
        for parent in from.into_iter().chain([path]).filter_map(Pointer::parent) {
            if self.json.pointer(parent.as_str()).and_then(Value::as_array).is_some_and(|list| list.len() > longest) {
                return None;
            }
        }
        // An element without `children` has none, so appending to them can mean only one thing.
        if let Some(element) = path.as_str().strip_suffix("/children/-") {
            self.json.pointer_mut(element)?.as_object_mut()?.entry("children").or_insert(json!([]));
        }
        // A patch that fails ends the document, so nothing needs to be undone.
        (path.count() <= LEVELS).then(|| json_patch::patch_unsafe(&mut self.json, &[operation]).ok())?
    }

    pub(crate) fn finish(self, limits: &Limits) -> Option<Spec> {
        Spec::from_value(self.json).ok().filter(|spec| spec.check(limits).is_ok())
    }

    /// What can be drawn so far, as a valid spec: elements that are missing or unfinished are left out.
    pub(crate) fn partial(&self, limits: &Limits) -> Option<Spec> {
        let root = self.json["root"].as_str()?;
        let state = self.json["state"].as_object().cloned().unwrap_or_default();
        let written = self.json["elements"].as_object()?;
        let mut pruner = Pruner { written, state, visited: HashSet::new(), kept: BTreeMap::new(), limits };
        pruner.keep(root, 1)?;
        let Pruner { mut state, kept: elements, .. } = pruner;
        // A button may come before the inputs that it quotes.
        for name in elements.values().flat_map(Element::quoted_names) {
            state.entry(name).or_insert(Value::Null);
        }
        Some(Spec { root: root.into(), elements, state }).filter(|spec| spec.check(limits).is_ok())
    }
}

struct Pruner<'a> {
    written: &'a Map<String, Value>,
    state: Map<String, Value>,
    visited: HashSet<String>,
    kept: BTreeMap<String, Element>,
    limits: &'a Limits,
}

impl Pruner<'_> {
    fn keep(&mut self, id: &str, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH || !self.visited.insert(id.into()) {
            return None;
        }
        let mut element = Element::deserialize(self.written.get(id)?).ok()?;
        let children = std::mem::take(&mut element.children);
        // A tab is shown once its content has come.
        let is_tabs = element.kind == "tabs";
        let labels = if is_tabs { element.props.insert("labels".into(), json!([]))? } else { Value::Null };
        element.check(&self.state, self.limits).ok()?;
        for (index, child) in children.into_iter().enumerate() {
            if self.keep(&child, depth + 1).is_some() {
                element.children.push(child);
                if is_tabs {
                    element.props["labels"].as_array_mut()?.push(labels[index].clone());
                }
            }
        }
        self.kept.insert(id.into(), element);
        Some(())
    }
}

/// About how many bytes a value takes, unless it nests more than `levels` deep.
fn size_within(value: &Value, levels: usize) -> Option<usize> {
    let inner = |value| size_within(value, levels.checked_sub(1)?);
    let content = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(inner).sum::<Option<usize>>()?,
        Value::Object(members) => {
            members.iter().map(|(name, value)| Some(name.len() + inner(value)?)).sum::<Option<usize>>()?
        }
        _ => 0,
    };
    Some(content + 2)
}
