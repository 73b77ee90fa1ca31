//! `antiphon export`, and how a conversation's rows read as text.

use std::io::{self, Write};

use antiphon::protocol::answer::{self, Answer};
use antiphon::protocol::api::{EntityInfo, TimelinePage};
use antiphon::protocol::composer;
use antiphon::protocol::rows::{Event, MessageStatus, Operation, Row};
use antiphon::protocol::widgets::{Segment, escape_markdown};
use antiphon::runtime::Address;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::Outcome;
use super::client::Target;
use super::progress::ProgressLine;

#[derive(clap::Args)]
pub(super) struct Export {
    /// The conversation, such as assistant/notes
    #[arg(value_name = "TYPE/ID")]
    address: Address,
    /// Print JSON, with every row as it is stored, instead of Markdown
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub(super) async fn export(Export { address, json, target }: Export) -> Outcome {
    let (client, line) = (target.connect()?, ProgressLine::new());
    let entity: EntityInfo = client.json(client.to_entity(Method::GET, &address, &[])).await?;
    let (mut rows, mut before) = (std::collections::BTreeMap::new(), None::<String>);
    loop {
        let query = [("limit", Some("1000")), ("before", before.as_deref())];
        let page: TimelinePage = client.json(client.read(&address, &["timeline"], &query)?).await?;
        let kept = page.events.into_iter().filter(|event| !matches!(event.row, Row::SlashCommand(_)));
        rows.extend(kept.map(|event| (event.headers.order, event)));
        let Some(next) = page.next else { break };
        line.show(format_args!("Read {} rows", rows.len()));
        before = Some(next);
    }
    drop(line);

    let mut out = io::BufWriter::new(io::stdout().lock());
    if json {
        writeln!(out, "{:#}", json!({ "entity": entity, "events": Vec::from_iter(rows.into_values()) }))?;
    } else {
        writeln!(out, "# {}", escape_markdown(&entity.title.unwrap_or_else(|| address.to_string())))?;
        for entry in rows.values().filter_map(entry_of) {
            let speaker = escape_markdown(entry.speaker.as_deref().unwrap_or(&address.kind));
            writeln!(out, "\n**{speaker}** ({})\n\n{}", entry.at.strftime("%F %R UTC"), printable(&entry.markdown))?;
        }
    }
    Ok(out.flush()?)
}

/// Something that was said.
pub(super) struct Entry {
    /// `None` for the agent.
    pub(super) speaker: Option<String>,
    pub(super) plain: String,
    markdown: String,
    at: jiff::Timestamp,
}

/// What the event adds to the conversation as a person reads it.
pub(super) fn entry_of(event: &Event) -> Option<Entry> {
    let (speaker, segments, at) = match &event.row {
        Row::Inbox(row) if event.headers.operation == Operation::Insert => {
            let text = match row.kind.as_str() {
                composer::MESSAGE_TYPE => row.payload["source"].as_str()?.to_owned(),
                answer::MESSAGE_TYPE => {
                    let lines = Answer::deserialize(&row.payload).ok()?.receipt.into_iter();
                    let lines =
                        lines.map(|line| line.label.map(|label| format!("{label}: ")).unwrap_or_default() + &line.text);
                    lines.collect::<Vec<_>>().join("\n")
                }
                _ => return None,
            };
            (Some(row.from.clone()), vec![Segment::plain(text)], row.created_at)
        }
        Row::Message(reply) if reply.status != MessageStatus::Streaming => {
            let cut_off = (reply.status == MessageStatus::Interrupted).then(|| "(interrupted)".to_owned());
            let ending = reply.error.as_ref().map(|error| format!("Failed: {error}")).or(cut_off);
            let is_retry = |it: &&Segment| matches!(it, Segment::Choice(_)) && reply.error.is_some();
            (
                None,
                reply.segments.iter().filter(|it| !is_retry(it)).cloned().chain(ending.map(Segment::plain)).collect(),
                reply.created_at,
            )
        }
        _ => return None,
    };
    let join = |write: fn(&Segment) -> String, gap: &str| {
        segments.iter().map(|it| write(it).trim().to_owned()).collect::<Vec<_>>().join(gap)
    };
    let at = jiff::Timestamp::from_millisecond(at).ok()?;
    Some(Entry { speaker, plain: join(Segment::plain_text, "\n"), markdown: join(markdown, "\n\n"), at })
}

fn markdown(segment: &Segment) -> String {
    match segment {
        Segment::Text(text) if !text.plain => text.text.clone(),
        Segment::Code(_) => antiphon::protocol::marker::serialize(segment),
        _ => segment.plain_text().lines().map(escape_markdown).collect::<Vec<_>>().join("  \n"),
    }
}

/// A terminal obeys control characters, and a reply can hold any.
pub(super) fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "\u{fffd}")
}
