//! What plugins add to the web app: inline widget kinds and slot widgets.

use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::InlineKind;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::plugins::{Extensions, SlotName, SlotWidgetInfo};
use antiphon_protocol::ui::Spec;
use serde_json::Value;

use crate::Runtime;
use crate::records::digest;

/// The source of an ES module. Its path holds its digest, so browsers can keep it for good.
#[derive(Clone)]
struct Module {
    name: String,
    source: Arc<str>,
}

impl Module {
    fn new(source: Arc<str>) -> Self {
        Self { name: format!("{:.32}.js", digest(&source)), source }
    }

    fn path(&self) -> String {
        format!("/api/plugin-modules/{}", self.name)
    }
}

/// A kind of widget for replies: a parser with a plain-text fallback, and a renderer for browsers.
#[derive(Clone)]
pub struct InlineWidget {
    pub(super) kind: Arc<dyn InlineKind>,
    module: Module,
}

impl InlineWidget {
    /// `module` is the source of an ES module whose default export is `(element, props) => cleanup?`.
    ///
    /// It is served to anyone and runs with the page's rights, so it must hold no secret and write data only as text.
    pub fn new(kind: impl InlineKind + 'static, module: impl Into<Arc<str>>) -> Self {
        Self { kind: Arc::new(kind), module: Module::new(module.into()) }
    }
}

/// A widget for one of the web app's slots.
#[derive(Clone)]
pub struct SlotWidget {
    info: SlotWidgetInfo,
    module: Option<Module>,
    role: Role,
}

impl SlotWidget {
    fn new(slot: SlotName, id: &str, title: &str) -> Self {
        let (id, title) = (id.to_owned(), title.to_owned());
        let info =
            SlotWidgetInfo { plugin: String::new(), id, slot, title, module: None, spec: None, data: Value::Null };
        Self { info, module: None, role: Role::Member }
    }

    /// One that an ES module draws, as for an [`InlineWidget`]. The module gets `data`.
    pub fn module(slot: SlotName, id: &str, title: &str, module: impl Into<Arc<str>>, data: Value) -> Self {
        let (module, empty) = (Module::new(module.into()), Self::new(slot, id, title));
        let info = SlotWidgetInfo { module: Some(module.path()), data, ..empty.info };
        Self { info, module: Some(module), ..empty }
    }

    /// One that is declared as generated UI, with no script. If the spec is not valid, the widget is left out.
    pub fn spec(slot: SlotName, id: &str, title: &str, spec: Spec) -> Self {
        let mut widget = Self::new(slot, id, title);
        widget.info.spec = Some(spec);
        widget
    }

    pub(super) fn check(&self, limits: &Limits) -> Result<(), Problem> {
        self.info.spec.as_ref().map_or(Ok(()), |spec| spec.check(limits))
    }

    /// Keeps it for this role and those above. By default that is members.
    #[must_use]
    pub fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

impl Runtime {
    /// What working plugins add to the caller's web app.
    pub fn extensions(&self, who: &Principal) -> Extensions {
        let mut found = Extensions::default();
        for state in self.0.plugins.snapshot().working() {
            let inline = state.entry.inline.iter();
            found.widgets.extend(inline.map(|widget| (widget.kind.name().to_owned(), widget.module.path())));
            let visible = state.slots.iter().filter(|widget| who.role >= widget.role);
            found.slots.extend(visible.map(|it| SlotWidgetInfo { plugin: state.id().to_owned(), ..it.info.clone() }));
        }
        found
    }

    /// The source of the working plugin's module that has this file name.
    pub fn plugin_module(&self, name: &str) -> Option<Arc<str>> {
        self.0.plugins.snapshot().working().find_map(|state| {
            let inline = state.entry.inline.iter().map(|widget| &widget.module);
            let mut modules = inline.chain(state.slots.iter().filter_map(|widget| widget.module.as_ref()));
            modules.find(|module| module.name == name).map(|module| module.source.clone())
        })
    }
}
