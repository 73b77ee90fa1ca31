//! What makes a whole spec valid. Each element is visited once, so no shape of input costs more than its size.

use std::collections::HashSet;

use super::Spec;
use super::props::{Checked, at_most, check_name, check_scalar, ensure, under};
use crate::limits::Limits;
use crate::{Problem, quote};

/// Levels of elements, counting the root.
pub(super) const MAX_DEPTH: usize = 16;

/// Bytes of JSON in a spec. Like the budget for data, it grows with the limit on elements.
pub(crate) fn max_bytes(limits: &Limits) -> usize {
    limits.ui_elements.saturating_mul(2000).max(1_000_000)
}

fn max_data(limits: &Limits) -> usize {
    limits.ui_elements.saturating_mul(40).max(20_000)
}

impl Spec {
    /// Finds the first reason why it could not be drawn. The path points into its JSON.
    pub fn check(&self, limits: &Limits) -> Result<(), Problem> {
        at_most(self.elements.len(), limits.ui_elements, "elements").map_err(under("elements"))?;
        at_most(self.state.len(), limits.ui_elements, "values").map_err(under("state"))?;
        for (name, value) in &self.state {
            check_name(name).map_err(under("state"))?;
            check_scalar(value).map_err(under(format_args!("state/{name}")))?;
        }
        let bound: HashSet<_> = self.elements.values().filter_map(|element| element.bound_name()).collect();
        for (id, element) in &self.elements {
            check_name(id).map_err(under("elements"))?;
            element.check(&self.state, limits).map_err(under(format_args!("elements/{id}")))?;
            if let Some(name) =
                element.quoted_names().find(|&name| !bound.contains(name) && !self.state.contains_key(name))
            {
                let message = format!("{} is not in the state, and no input binds it", quote(name));
                return Err(Problem::new(format!("/elements/{id}/props/message"), message));
            }
        }
        self.check_tree()?;
        let data = self.elements.values().map(|element| element.data_size()).sum();
        at_most(data, max_data(limits), "cells, points and options").map_err(under("elements"))?;
        at_most(serde_json::to_vec(self).map_or(usize::MAX, |json| json.len()), max_bytes(limits), "bytes")
    }

    fn check_tree(&self) -> Checked {
        let mut placed = HashSet::with_capacity(self.elements.len());
        let mut waiting = Vec::new();
        let mut place = |id, depth: usize| {
            let refusal = |why: &str| Problem::new("", format!("{} {why}", quote(id)));
            let (id, element) = self.elements.get_key_value(id).ok_or_else(|| refusal("is not an element"))?;
            if !placed.insert(id) {
                return Err(refusal("is already in the tree: an element has one parent, and cannot hold itself"));
            }
            ensure(depth <= MAX_DEPTH, format_args!("is nested more than {MAX_DEPTH} deep"))?;
            Ok((id, element, depth))
        };
        waiting.push(place(self.root.as_str(), 1).map_err(under("root"))?);
        while let Some((id, element, depth)) = waiting.pop() {
            for (index, child) in element.children.iter().enumerate() {
                waiting.push(place(child, depth + 1).map_err(under(format_args!("elements/{id}/children/{index}")))?);
            }
        }
        // Drawing the rest would silently lose this one.
        match self.elements.keys().find(|id| !placed.contains(id)) {
            Some(id) => Err(Problem::new(format!("/elements/{id}"), "cannot be reached from the root")),
            None => Ok(()),
        }
    }
}
