//! Shows colours: a `[SWATCH:#rrggbb]` marker, a `/swatch` command, and a widget in each slot.

use antiphon::prelude::*;
use antiphon::protocol::Problem;
use antiphon::protocol::marker::InlineKind;
use antiphon::protocol::plugins::SlotName;
use antiphon::protocol::ui::Spec;
use antiphon::protocol::widgets::{Pick, PluginWidget};
use antiphon::runtime::Completing;
use serde_json::{Map, Value, json};

const RENDERER: &str = include_str!("swatch.js");
const NOT_A_COLOUR: &str = "A colour is # and six hex digits, such as #0e6b63.";
const NAMED: [(&str, &str); 3] = [("#0e6b63", "teal"), ("#d9881c", "amber"), ("#b3261e", "brick")];

pub(crate) struct Palette;

impl Plugin for Palette {
    fn id(&self) -> &str {
        "palette"
    }

    fn name(&self) -> &str {
        "Palette"
    }

    fn description(&self) -> &str {
        "Shows colours in the chat, and keeps your brand colour at hand."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn parameters(&self, _: &Map<String, Value>) -> Vec<Parameter> {
        vec![Field::new("brand", FieldType::Text).label("Brand colour").default_value("#0e6b63").into()]
    }

    fn check(&self, settings: &Settings) -> Vec<Problem> {
        let is_colour = settings.text("brand").and_then(swatch).is_some();
        if is_colour { Vec::new() } else { vec![Problem::new("/brand", NOT_A_COLOUR)] }
    }

    fn commands(&self, _: &Settings) -> Vec<Command> {
        vec![Command::new("swatch", show).complete("colour", suggest)]
    }

    fn inline_widgets(&self) -> Vec<InlineWidget> {
        vec![InlineWidget::new(Swatch, RENDERER)]
    }

    fn slot_widgets(&self, settings: &Settings) -> Vec<SlotWidget> {
        let brand = settings.text("brand").unwrap_or_default();
        let drawn = |slot, title| SlotWidget::module(slot, "brand", title, RENDERER, json!({ "colour": brand }));
        let summary = Spec::from_value(json!({
            "root": "all",
            "elements": {
                "all": { "type": "stack", "children": ["brand", "show"] },
                "brand": { "type": "metric", "props": { "label": "Brand colour", "value": brand } },
                "show": { "type": "button", "props": { "label": "Show it", "message": format!("/swatch {brand}") } },
            },
        }));
        let summary = summary.expect("the outline is fixed");
        vec![
            drawn(SlotName::ChatSidebar, "Brand colour"),
            drawn(SlotName::NavPage, "Palette"),
            SlotWidget::spec(SlotName::Home, "summary", "Palette", summary.clone()),
            SlotWidget::spec(SlotName::Character, "summary", "I know your colours", summary),
        ]
    }
}

struct Swatch;

impl InlineKind for Swatch {
    fn name(&self) -> &str {
        "swatch"
    }

    fn has_body(&self) -> bool {
        false
    }

    fn parse(&self, header: &str, _: &str) -> Option<(Value, String)> {
        swatch(header).map(|widget| (widget.data, widget.fallback))
    }
}

/// The text may be a model's, so only what is certainly a colour reaches the renderer.
fn swatch(text: &str) -> Option<PluginWidget> {
    let digits =
        text.strip_prefix('#').filter(|it| it.len() == 6 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    let colour = format!("#{}", digits.to_ascii_lowercase());
    Some(PluginWidget {
        widget: "swatch".into(),
        fallback: format!("Colour {colour}"),
        data: json!({ "colour": colour }),
    })
}

/// Show a colour
#[derive(Deserialize, JsonSchema)]
struct Show {
    /// Such as #0e6b63
    colour: String,
}

async fn show(ctx: Ctx, Show { colour }: Show) -> Outcome {
    ctx.reply(swatch(&colour).map_or_else(|| Segment::plain(NOT_A_COLOUR), Segment::Plugin));
    Ok(())
}

async fn suggest(Completing { prefix, .. }: Completing) -> Outcome<Vec<Pick>> {
    let fitting = NAMED.into_iter().filter(|(colour, name)| colour.starts_with(&prefix) || name.starts_with(&prefix));
    Ok(fitting.map(|(colour, name)| Pick::new(colour, name)).collect())
}
