//! Replaces the start of a long history with a summary. Pinned context and open questions are kept beside it.

use std::fmt::Write;

use antiphon_protocol::model::clip;
use antiphon_protocol::rows::InteractionStatus;
use antiphon_runtime::{Ctx, Outcome};
use serde::{Deserialize, Serialize};

use super::call::{Fault, Round, send};
use super::context::section;
use super::history::History;
use super::tokens::estimate_tokens;
use crate::provider::{Message, Model, Part, Request};

const STATE_KEY: &str = "chat.summary";
const KEPT_QUESTIONS: usize = 8;
const QUESTION_CHARS: usize = 400;
const SUMMARY_TOKENS: usize = 1500;

const INSTRUCTIONS: &str = "You summarise a conversation for the assistant who will continue it. Keep what the user \
asked for, what was done and what is left to do, and every name, number, date and decision that may matter. Write only \
the summary.";

#[derive(Default, Serialize, Deserialize)]
struct Summary {
    text: String,
    /// The keys of the questions that were open when it was written.
    questions: Vec<String>,
}

/// What stands for the part of the conversation that is no longer sent.
pub(super) async fn summary(ctx: &Ctx) -> Outcome<Option<String>> {
    let Some(Summary { text, questions }) = ctx.state(STATE_KEY).await? else { return Ok(None) };
    let mut summary = format!("Summary of the earlier conversation:\n{text}");
    for key in questions {
        if let Some(row) = ctx.question(&key).await?.filter(|row| row.status == InteractionStatus::Open) {
            let question = format!("{}\n{}", row.prompt.unwrap_or_default(), row.block.plain_text());
            write!(summary, "\n\nAsked earlier, and not answered yet:\n{}", clip(question.trim(), QUESTION_CHARS))?;
        }
    }
    Ok(Some(summary))
}

/// Summarises the first `cut` entries with one call.
pub(super) async fn summarise(ctx: &Ctx, history: &History, cut: usize, model: &Model) -> Result<Round, Fault> {
    let window = model.abilities().await.context_tokens;
    let limit = (window / 10).min(SUMMARY_TOKENS);
    let earlier: Summary = ctx.state(STATE_KEY).await?.unwrap_or_default();
    let lines: Vec<String> = history.entries[..cut].iter().map(|(_, entry)| line(&entry.message)).collect();
    // A provider that has just refused the history may take less than it was thought to.
    let budget = (window / 2).min(lines.iter().map(|line| estimate_tokens(line)).sum::<usize>().max(window / 8));
    let text = format!(
        "{}\n\n{}\n\nSummarise all of the above in at most {} words.",
        earlier.text,
        fitted(&lines, budget),
        limit / 2
    );
    let sections = vec![section("summarising", INSTRUCTIONS.to_owned()), section("conversation", text.clone())];
    // A hosted model may spend tokens on reasoning first.
    let max_tokens = (limit < SUMMARY_TOKENS).then_some(limit);
    let messages = vec![Message::user(text.trim())];
    let request = Request { system: INSTRUCTIONS.into(), messages, max_tokens, ..Request::default() };
    let text = send(ctx, model, &request, sections, |_| {}).await?.turn.text;
    if text.trim().is_empty() {
        return Err(Fault::Other("The conversation is too long for the model, and its summary was empty.".into()));
    }

    let questions = ctx.open_questions().await?.into_iter().take(KEPT_QUESTIONS.min(window / 1500 + 1)).collect();
    ctx.set_state(STATE_KEY, Summary { text: clip(text.trim(), limit * 5), questions });
    for (place, (key, entry)) in history.entries.iter().enumerate() {
        match (place < cut, place < history.stored) {
            (true, true) => ctx.untranscribe(key),
            (false, false) => ctx.transcribe(key, entry),
            _ => {}
        }
    }
    Ok(Round::Summarised)
}

fn line(message: &Message) -> String {
    match message {
        Message::User(parts) => {
            let texts = parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None });
            format!("User: {}", texts.collect::<Vec<_>>().join("\n"))
        }
        Message::Assistant(turn) => {
            let calls = turn.calls.iter().map(|call| format!(" [called {} {}]", call.name, call.arguments));
            format!("Assistant: {}{}", turn.text, calls.collect::<String>())
        }
        Message::Result { text, .. } => format!("Tool: {text}"),
    }
}

/// The lines in about `budget` tokens. The longest are cut first, and then the oldest are left out.
fn fitted(mut lines: &[String], budget: usize) -> String {
    const SHORTEST: usize = 160;
    let mut longest = lines.iter().map(String::len).max().unwrap_or_default().min(budget * 4);
    loop {
        let text = lines.iter().map(|line| clip(line, longest)).collect::<Vec<_>>().join("\n");
        if estimate_tokens(&text) <= budget || lines.is_empty() {
            return text;
        } else if longest > SHORTEST {
            longest = longest * 3 / 4;
        } else {
            lines = &lines[lines.len().div_ceil(8)..];
        }
    }
}
