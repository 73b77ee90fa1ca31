//! The catalogue in words for a model, and in types for the renderer.

use std::fmt::Write;
use std::sync::LazyLock;

use super::catalogue::{KINDS, Prop, Shape, TONES};

/// What a model needs in its prompt to write a spec. It is the same text on every call.
pub fn guide() -> &'static str {
    static GUIDE: LazyLock<String> = LazyLock::new(|| {
        let list = |has_children: bool| {
            let lines = KINDS.iter().filter(|kind| kind.has_children == has_children).map(|kind| {
                format!("{}({})", kind.name, kind.props.iter().map(signature).collect::<Vec<_>>().join(", "))
            });
            lines.collect::<Vec<_>>().join("\n")
        };
        format!(
            "To show a dashboard, chart or small tool, write one spec in a json fence, parents first:\n\
             ```json\n{EXAMPLE}\n```\n\
             Every element but the root is listed in the children of exactly one other. \
             Use only these types and props (? is optional; text is plain, not Markdown).\n\
             With children:\n{}\nWithout:\n{}\n\
             tone: {}. tabs has one label per child. An input edits the state value that bind names; \
             an optional top-level \"state\" object gives starting values. \
             A button sends message as the user, with {{{{name}}}} filled from the state.",
            list(true),
            list(false),
            TONES.join("|"),
        )
    });
    &GUIDE
}

const EXAMPLE: &str = r#"{"root":"a","elements":{"a":{"type":"card","props":{"title":"Rain"},"children":["b"]},"b":{"type":"bar_chart","props":{"labels":["May","June"],"series":[{"name":"Oslo","values":[53,65]}]}}}}"#;

fn signature(prop: &Prop) -> String {
    let shape = match prop.shape {
        Shape::Text | Shape::Tone | Shape::Name | Shape::Message => "",
        Shape::Number => ":number",
        Shape::Flag => ":bool",
        Shape::UpTo(most) => &format!(":1-{most}"),
        Shape::Labels(_) | Shape::Options => ":[text]",
        Shape::Rows => ":[[cell]]",
        Shape::Series => ":[{name,values}]",
    };
    format!("{}{}{shape}", prop.name, if prop.required { "" } else { "?" })
}

/// The declaration of `UiProps`.
pub(crate) fn typescript() -> String {
    let mut out = String::from("/** The props of each type of element in a valid spec. */\nexport type UiProps = {\n");
    for kind in KINDS {
        let props = kind.props.iter().map(|prop| {
            let shape = match prop.shape {
                Shape::Text => "string | number",
                Shape::Name | Shape::Message => "string",
                Shape::Number | Shape::UpTo(_) => "number",
                Shape::Flag => "boolean",
                Shape::Tone => &TONES.map(|tone| format!("{tone:?}")).join(" | "),
                Shape::Labels(_) | Shape::Options => "Array<string | number>",
                Shape::Rows => "Array<Array<string | number | boolean | null>>",
                Shape::Series => "Array<{ name?: string | number | null, values: Array<number | null> }>",
            };
            if prop.required {
                format!(" {}: {shape},", prop.name)
            } else {
                format!(" {}?: {shape} | null,", prop.name)
            }
        });
        let _ = writeln!(out, "  {}: {{{} }},", kind.name, props.collect::<String>());
    }
    out + "};"
}
