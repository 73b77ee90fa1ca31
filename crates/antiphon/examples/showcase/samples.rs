//! One widget of each kind, with the given words wherever it takes text.

use antiphon::prelude::*;
use antiphon::protocol::marker::InlineKind;
use antiphon::protocol::widgets::{Config, PluginWidget};
use serde_json::{Value, json};

pub(crate) fn add(agent: Agent) -> Agent {
    agent.command("sample", sample)
}

/// Show a widget that holds your words
#[derive(Deserialize, JsonSchema)]
struct Sample {
    kind: Kind,
    #[schemars(extend("x-rest" = true))]
    words: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Text,
    Code,
    Note,
    Choice,
    Followups,
    Form,
    Task,
    Secret,
    Config,
    Ui,
    Plugin,
}

async fn sample(ctx: Ctx, Sample { kind, words }: Sample) -> Outcome {
    let words = words.as_str();
    match kind {
        Kind::Text => ctx.reply(format!("**Bold**, and a [link](mailto:help@example.com): {words}")),
        Kind::Code => ctx.reply(Segment::code(words, Some("html"))),
        Kind::Note => ctx.reply(Segment::note(words)),
        Kind::Choice => ctx.reply(Choice::new("sample").option("words", words).option("no", "Neither").allow_custom()),
        Kind::Followups => {
            let fresh = Followups::new().navigate("new", "Start afresh");
            ctx.reply(fresh.prompt("/sample note ", words).reply("Hello", "Say hello"));
        }
        Kind::Form => ctx.reply(form(words)),
        Kind::Task => ctx.reply(Task::new(ctx.spawn("builder", json!({ "ending": "hang" })).id, words)),
        Kind::Secret => ctx.reply(SecretRequest::new(words).secret(WantedSecret::new("key").label("Key").help(words))),
        Kind::Config => ctx.reply(Reply::new(Segment::plain(words)).with(Config::new("embed"))),
        Kind::Ui => ctx.reply_with_markers(&ui(words).to_string()),
        Kind::Plugin => {
            ctx.reply(PluginWidget { widget: "quote".into(), data: words.into(), fallback: words.into() });
        }
    }
    Ok(())
}

fn form(words: &str) -> Form {
    use FieldType::{Checkbox, Date, Datetime, File, Image, Multiselect, Number, Secret, Select, Text, Textarea, Time};
    let field = |kind| {
        let name = json!(kind).as_str().unwrap_or_default().to_owned();
        match kind {
            Text => Field::new(name, kind).help(words).placeholder(words).required(),
            Select | Multiselect => Field::new(name, kind).option("words", words).option("other", "Other"),
            _ => Field::new(name, kind),
        }
    };
    let kinds = [Text, Textarea, Number, Select, Multiselect, Checkbox, Date, Time, Datetime, Image, File, Secret];
    kinds.map(field).into_iter().fold(Form::new(words).description(words).submit_label("Send it"), Form::field)
}

fn ui(words: &str) -> Value {
    let series = [json!({ "name": words, "values": [3, 5] })];
    json!({
        "root": "card",
        "elements": {
            "card": { "type": "card", "props": { "title": words }, "children": ["metric", "chart", "order"] },
            "metric": { "type": "metric", "props": { "label": words, "value": 42 } },
            "chart": { "type": "bar_chart", "props": { "title": "Sales", "labels": [words, "May"], "series": series } },
            "order": { "type": "button", "props": { "label": "Order", "message": "One more" } },
        },
    })
}

/// A plugin with a kind of its own, `[QUOTE:words]`.
pub(crate) struct Quote;

const RENDERER: &str = r#"export default (element, { data, prefill }) => {
  const add = (tag, properties) => element.append(Object.assign(document.createElement(tag), properties));
  add("blockquote", { textContent: data });
  add("button", { textContent: "Quote it", className: "button", onclick: () => prefill("> " + data) });
};"#;

impl InlineKind for Quote {
    fn name(&self) -> &str {
        "quote"
    }

    fn has_body(&self) -> bool {
        false
    }

    fn parse(&self, header: &str, _: &str) -> Option<(Value, String)> {
        Some((header.into(), header.into()))
    }
}

impl Plugin for Quote {
    fn id(&self) -> &str {
        "quote"
    }

    fn name(&self) -> &str {
        "Quote"
    }

    fn description(&self) -> &str {
        "Shows a quotation."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn inline_widgets(&self) -> Vec<InlineWidget> {
        vec![InlineWidget::new(Self, RENDERER)]
    }
}
