//! A server's question as a form or a consent card, and the person's answer as its reply.

use antiphon_protocol::layout::shorten;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::schema;
use antiphon_protocol::widgets::{Choice, Form, Segment, escape_markdown};
use antiphon_runtime::{Ctx, Question, system_messages};
use serde_json::{Value, json};
use url::Url;

use super::server::Server;

const MAX_MESSAGE_CHARS: usize = 4000;
const MAX_REQUEST_BYTES: usize = 256 << 10;
const MAX_URL_BYTES: usize = 8 << 10;
const ACCEPT: &str = "accept";
const DECLINE: &str = "decline";

/// The question for an `elicitation/create`, or what the server did that keeps it from being asked.
pub(super) fn question(server: &Server, params: &Value, limits: &Limits) -> Result<Question, String> {
    let text = params.to_string();
    if text.len() > MAX_REQUEST_BYTES {
        return Err("asked a question that is too large to show".to_owned());
    }
    let params: Value = serde_json::from_str(&server.mask.text(&text)).unwrap_or_default();
    let message = shorten(params["message"].as_str().unwrap_or_default().trim(), MAX_MESSAGE_CHARS).into_owned();
    let name = escape_markdown(&server.name);
    let consent = |lead: String, accept: &str| {
        let choice = Choice::new("mcp").option(ACCEPT, accept).option(DECLINE, "Decline");
        let question = Question::new(choice).text(lead);
        if message.is_empty() { question } else { question.text(Segment::plain(&message)) }
    };
    if params["mode"] == "url" {
        let url = params["url"].as_str().filter(|url| url.len() <= MAX_URL_BYTES).and_then(|url| Url::parse(url).ok());
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("asked you to open something that is not a web address")?;
        // A parsed address has its host in punycode, and nothing that could end the link early.
        let host = escape_markdown(url.host_str().unwrap_or_default());
        let lead = format!("The MCP server **{name}** asks you to open a page on **{host}**.");
        return Ok(consent(lead, "I have opened it").text(format!("<{url}>")));
    }
    let unshowable =
        |why: String| format!("asked with a form that cannot be shown: {}", shorten(why.trim_end_matches('.'), 300));
    let arguments = schema::arguments(&params["requestedSchema"]).map_err(|problem| unshowable(problem.message))?;
    if arguments.is_empty() {
        return Ok(consent(format!("The MCP server **{name}** asks:"), "Accept"));
    }
    let mut form = Form::new(format!("The MCP server {} asks", server.name)).submit_label("Send");
    form.description = Some(message).filter(|message| !message.is_empty());
    for mut field in arguments.into_iter().map(|argument| argument.field) {
        if field.asks_for_secret() {
            let label = shorten(field.label.as_ref().unwrap_or(&field.name), 60).into_owned();
            return Err(format!("asked for a secret ({label}) in a form, where it would be stored in the chat"));
        }
        field.label = field.label.filter(|label| !label.trim().is_empty());
        // A default that breaks the field's own rules is no reason to lose the form.
        if field.check(limits).is_err() {
            field.default = None;
        }
        form = form.field(field);
    }
    let form = Segment::Form(form);
    form.check(limits).map_err(|problem| unshowable(problem.to_string()))?;
    Ok(Question::new(form))
}

pub(super) fn declined() -> Value {
    json!({ "action": DECLINE })
}

/// The reply to the question that this wake closes, or `None` if it expired.
pub(super) fn reply(ctx: &Ctx, params: &Value) -> Option<Value> {
    if ctx.message()?.kind == system_messages::EXPIRED {
        return None;
    }
    let has_fields = params["requestedSchema"]["properties"].as_object().is_some_and(|fields| !fields.is_empty());
    Some(match ctx.answer() {
        // A form's Cancel button is its only way to say no. A card has a button for that, so dismissing it says less.
        None if has_fields => declined(),
        None => json!({ "action": "cancel" }),
        Some(answer) if answer.value.as_deref() == Some(DECLINE) => declined(),
        Some(_) if params["mode"] == "url" => json!({ "action": ACCEPT }),
        Some(answer) => json!({ "action": ACCEPT, "content": answer.values.unwrap_or_default() }),
    })
}
