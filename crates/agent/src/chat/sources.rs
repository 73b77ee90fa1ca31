//! The context sources that come with the loop.

use std::sync::Arc;

use antiphon_protocol::ui;
use antiphon_runtime::{ContextGate, ContextSource, Ctx, Outcome};
use async_trait::async_trait;
use serde_json::json;

use crate::provider::Asking;

/// Worked examples, because small models copy the placeholders of a grammar.
pub(super) const MARKER_GUIDE: &str = r#"Most replies are plain text. When you need input, end your reply with one widget, as in these examples.

To have the user pick one option:
Which size would you like?
[CHOICE:size]
small=Small
large=Large
[/CHOICE]

To collect several details:
I need a few details.
[FORM]
{"id":"class","title":"Join the class","fields":[{"name":"name","label":"Your name","type":"text","required":true},{"name":"day","label":"Start day","type":"date"},{"name":"level","label":"Level","type":"select","options":["Beginner","Advanced"]}]}
[/FORM]
Field types: text, textarea, number, select, multiselect, checkbox, date, time, datetime, image, file.

Rarely, to suggest what to say next:
[FOLLOWUPS]
Show me an example
[/FOLLOWUPS]

Write your own options and fields, never those above. The answer comes as the user's next message. Never ask for a password, key or token."#;

struct UiCatalogue;

#[async_trait]
impl ContextSource for UiCatalogue {
    fn id(&self) -> &str {
        "ui-catalogue"
    }

    fn gate(&self) -> ContextGate {
        let words = "chart charts graph graphs plot dashboard dashboards visualise visualize kpi kpis ui";
        ContextGate::default().role(ui::LEAST_ROLE).keywords(words.split(' '))
    }

    async fn render(&self, _: &Ctx) -> Outcome<Option<String>> {
        Ok(Some(ui::guide().to_owned()))
    }
}

struct SecretRequests;

#[async_trait]
impl ContextSource for SecretRequests {
    fn id(&self) -> &str {
        "secret-requests"
    }

    async fn render(&self, ctx: &Ctx) -> Outcome<Option<String>> {
        let requests = ctx.secret_requests().await?;
        let states: Vec<_> = requests.iter().map(|it| format!("{} is {}", it.name, json!(it.state))).collect();
        Ok((!states.is_empty()).then(|| format!("Secure requests, whose values you never see: {}.", states.join(", "))))
    }
}

/// Small models talk about whatever they are told, so they get the time only when it has come up.
struct LocalTime {
    always: bool,
}

#[async_trait]
impl ContextSource for LocalTime {
    fn id(&self) -> &str {
        "time"
    }

    fn gate(&self) -> ContextGate {
        let words = "what time,the time,date,what day,which day,today,year,month,how long until,how many days";
        ContextGate::default().keywords(words.split(',').filter(|_| !self.always))
    }

    async fn render(&self, ctx: &Ctx) -> Outcome<Option<String>> {
        let now = ctx.now();
        let zone = now.time_zone().iana_name().unwrap_or("UTC");
        Ok(Some(format!("The user's local time is {} ({zone}).", now.strftime("%H:%M on %A %-d %B %Y"))))
    }
}

pub(super) fn built_in(asking: Asking) -> Vec<Arc<dyn ContextSource>> {
    let large = asking != Asking::Schema;
    let mut sources: Vec<Arc<dyn ContextSource>> = Vec::new();
    if large {
        sources.push(Arc::new(UiCatalogue));
    }
    sources.push(Arc::new(SecretRequests));
    sources.push(Arc::new(LocalTime { always: large }));
    sources
}
