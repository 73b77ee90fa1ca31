//! The kinds of marker that a parser knows.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::Problem;
use crate::limits::Limits;
use crate::widgets::{KIND_NAME_RULE, is_kind_name};

/// A plugin's kind of marker: `[NAME:header]`, followed by `body[/NAME]` if it has a body.
pub trait InlineKind: Send + Sync {
    /// Its name, in lower case. Markers match it in any case.
    fn name(&self) -> &str;

    /// Whether a body and a closer follow the opener.
    fn has_body(&self) -> bool;

    /// Gives the data for the renderer and a plain-text fallback, or `None` to leave the marker as text.
    ///
    /// `header` is what stands between the name (and its colon) and `]`. Both it and `body` are trimmed, and may have
    /// been written by a model.
    fn parse(&self, header: &str, body: &str) -> Option<(Value, String)>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Choice,
    Followups,
    Form,
    Task,
    Config,
    /// By its place in the registry.
    Plugin(usize),
}

/// The built-in kinds of marker, those of plugins, and the limits that their widgets must keep.
#[derive(Clone)]
pub struct Registry {
    names: Vec<(Box<str>, Kind)>,
    pub(super) plugins: Vec<Arc<dyn InlineKind>>,
    pub(super) limits: Limits,
}

impl Registry {
    /// The built-in kinds.
    pub fn new(limits: &Limits) -> Self {
        let names = [
            ("choice", Kind::Choice),
            ("followups", Kind::Followups),
            ("follow-ups", Kind::Followups),
            ("follow_ups", Kind::Followups),
            ("form", Kind::Form),
            ("task", Kind::Task),
            ("config", Kind::Config),
        ];
        Self {
            names: names.map(|(name, kind)| (name.into(), kind)).into(),
            plugins: Vec::new(),
            limits: limits.clone(),
        }
    }

    /// Adds a plugin's kind, unless its name is malformed or taken.
    pub fn register(&mut self, kind: Arc<dyn InlineKind>) -> Result<(), Problem> {
        let name = kind.name();
        if !is_kind_name(name) {
            return Err(Problem::new("", format!("the widget kind {name:?} {KIND_NAME_RULE}")));
        }
        if self.kind_named(name.as_bytes()).is_some() {
            return Err(Problem::new("", format!("the widget kind {name:?} is already registered")));
        }
        self.names.push((name.into(), Kind::Plugin(self.plugins.len())));
        self.plugins.push(kind);
        Ok(())
    }

    pub(super) fn kind_named(&self, name: &[u8]) -> Option<Kind> {
        self.names.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name)).map(|&(_, kind)| kind)
    }

    pub(super) fn any_name_starts_with(&self, prefix: &[u8]) -> bool {
        let mut starts = self.names.iter().filter_map(|(known, _)| known.as_bytes().get(..prefix.len()));
        starts.any(|start| start.eq_ignore_ascii_case(prefix))
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new(&Limits::default())
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names.iter().map(|(name, _)| name)).finish()
    }
}
