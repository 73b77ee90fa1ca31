//! `antiphon send` and `antiphon tail`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use antiphon::protocol::api::{Accepted, CollectionPage};
use antiphon::protocol::command::{self, Plan};
use antiphon::protocol::composer::{self, ComposerInput};
use antiphon::protocol::rows::{Event, InboxStatus, MessageStatus, Row};
use antiphon::protocol::widgets::Segment;
use antiphon::runtime::Address;
use reqwest::{Method, StatusCode};
use serde_json::json;

use super::Outcome;
use super::client::{Client, Target, Unreachable};
use super::progress::ProgressLine;
use super::transcript::{entry_of, printable};

/// An exit code. A command whose arguments are wrong has only opened a form, which a script must not take for success.
const ASKS_A_QUESTION: u8 = 3;
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Send {
    /// The conversation, such as assistant/notes. It is created if it is new
    #[arg(value_name = "TYPE/ID")]
    address: Address,
    /// The message, or - to read it from standard input
    #[arg(required = true)]
    words: Vec<String>,
    /// Makes it safe to repeat: a second message with this key runs nothing again
    #[arg(long)]
    key: Option<String>,
    /// Print the message's key as soon as it is stored, instead of the replies
    #[arg(long)]
    no_wait: bool,
    /// Print one JSON object for each reply
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub(super) async fn send(Send { address, words, key, no_wait, json, target }: Send) -> Outcome<ExitCode> {
    let source = if words == ["-"] { io::read_to_string(io::stdin())?.trim_end().to_owned() } else { words.join(" ") };
    if source.trim().is_empty() {
        return Err("the message is empty".into());
    }
    let client = target.connect()?;
    client.send(client.to_entity(Method::PUT, &address, &[]), Some(StatusCode::CONFLICT)).await?;
    // A repeated key may have been handled long ago.
    let mut offset = if key.is_some() { "-1" } else { "now" }.to_owned();
    if key.is_none() {
        client.events(&address, &mut offset, false).await?;
    }
    let is_mistyped = starts_with_unknown_command(&client, &address, &source).await?;
    let body = json!({ "type": composer::MESSAGE_TYPE, "payload": { "source": source }, "key": key });
    let Accepted { key } = client.json(client.to_entity(Method::POST, &address, &["send"]).json(&body)).await?;
    if no_wait {
        writeln!(io::stdout(), "{}", if json { json!({ "key": key }).to_string() } else { key })?;
        return Ok(ExitCode::SUCCESS);
    }
    let code = print_replies(client, &target, &address, (Accepted { key }, offset), json).await?;
    Ok(if is_mistyped { ExitCode::FAILURE } else { code })
}

/// The reply to such a message is a "did you mean", which a script must not take for success.
async fn starts_with_unknown_command(client: &Client, address: &Address, source: &str) -> Outcome<bool> {
    let input =
        ComposerInput { nodes: Some(composer::parse_commands(source)), source: source.into(), ..Default::default() };
    let Plan::Unknown(name) = command::plan(&input, |_| false) else { return Ok(false) };
    let mut before = None;
    loop {
        let request = client.read(address, &["collections", "slashCommands"], &[("before", before.as_deref())])?;
        let CollectionPage { rows, next, .. } = client.json(request).await?;
        let is_known = rows.iter().any(|row| row["name"] == *name);
        if is_known || next.is_none() {
            return Ok(!is_known);
        }
        before = next;
    }
}

/// Prints the replies to an inbox message, which come after this offset, until its wake is over.
pub(super) async fn print_replies(
    mut client: Client,
    target: &Target,
    address: &Address,
    (Accepted { key }, mut offset): (Accepted, String),
    json: bool,
) -> Outcome<ExitCode> {
    let (mut status, mut asks) = (InboxStatus::Pending, false);
    loop {
        let line = ProgressLine::new();
        if io::stderr().is_terminal() {
            line.show(format_args!("Waiting for {}", address.kind));
        }
        let (events, at_end) =
            next_events(&mut client, target, address, &mut offset, status == InboxStatus::Pending).await?;
        drop(line);
        for event in events {
            match &event.row {
                Row::Inbox(row) if event.key == key => status = row.status,
                Row::Message(reply)
                    if reply.reply_to.as_ref() == Some(&key) && reply.status != MessageStatus::Streaming =>
                {
                    asks |= reply.segments.iter().any(|it| it.key().is_some() && !matches!(it, Segment::Followups(_)));
                    let text = entry_of(&event).map(|entry| printable(&entry.plain)).unwrap_or_default();
                    writeln!(io::stdout(), "{}", if json { json!(reply).to_string() } else { text })?;
                }
                _ => {}
            }
        }
        if at_end && status != InboxStatus::Pending {
            return Ok(match status {
                InboxStatus::Processed if asks => ExitCode::from(ASKS_A_QUESTION),
                InboxStatus::Processed => ExitCode::SUCCESS,
                _ => ExitCode::FAILURE,
            });
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Tail {
    /// The conversation, such as assistant/notes
    #[arg(value_name = "TYPE/ID")]
    address: Address,
    /// Start at its beginning, instead of now
    #[arg(long)]
    all: bool,
    /// Print every event, one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub(super) async fn tail(Tail { address, all, json, target }: Tail) -> Outcome {
    let (mut client, mut offset) = (target.connect()?, if all { "-1" } else { "now" }.to_owned());
    let mut events = client.events(&address, &mut offset, false).await?.0;
    loop {
        for event in &events {
            if json {
                writeln!(io::stdout(), "{}", json!(event))?;
            } else if let Some(entry) = entry_of(event) {
                writeln!(
                    io::stdout(),
                    "{}: {}",
                    entry.speaker.as_deref().unwrap_or(&address.kind),
                    printable(&entry.plain)
                )?;
            }
        }
        events = next_events(&mut client, &target, &address, &mut offset, true).await?.0;
    }
}

/// Rides out a restart, after which a server on this machine has a new token and perhaps a new port.
async fn next_events(
    client: &mut Client,
    target: &Target,
    address: &Address,
    offset: &mut String,
    wait: bool,
) -> Outcome<(Vec<Event>, bool)> {
    loop {
        match client.events(address, offset, wait).await {
            Err(failure) if failure.is::<Unreachable>() => {
                eprintln!("antiphon: {failure} Trying again");
                tokio::time::sleep(RECONNECT_PAUSE).await;
                *client = target.connect()?;
            }
            result => return result,
        }
    }
}
