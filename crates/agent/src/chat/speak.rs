//! Turns what a model says into a reply and into history, whichever way it asks its questions.

use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Ctx, ReplyStream};
use serde::{Deserialize, Serialize};

use super::history::{Entry, History, result_entry};
use super::prose::Prose;
use super::{ask, schema};
use crate::provider::{Asking, Completion, Message, ToolCall, Turn};

/// What the loop needs to know of a model's turn.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Said {
    pub(super) text: String,
    /// The calls that are still to be run.
    pub(super) calls: Vec<ToolCall>,
    pub(super) asked: bool,
    /// Whether it asked in a way that could not be shown, and has been told why.
    pub(super) must_retry: bool,
    pub(super) constrained: bool,
    /// Which of the wake's models spoke.
    pub(super) model: usize,
}

impl Said {
    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty() && self.calls.is_empty() && !self.asked && !self.must_retry
    }
}

pub(super) struct Speaker {
    stream: ReplyStream,
    /// Finds the words in a reply that is JSON.
    prose: Option<Prose>,
    spoken: String,
}

impl Speaker {
    pub(super) fn new(ctx: &Ctx, asking: Asking) -> Self {
        let prose = (asking == Asking::Schema).then(Prose::default);
        Self { stream: ctx.stream_with_markers(), prose, spoken: String::new() }
    }

    pub(super) fn push(&mut self, text: &str) {
        let found = self.prose.as_mut().map(|prose| prose.push(text));
        let text = found.as_deref().unwrap_or(text);
        // Blank lines before a tool call would show as an empty reply.
        let text = if self.spoken.is_empty() { text.trim_start() } else { text };
        if !text.is_empty() {
            self.spoken.push_str(text);
            self.stream.push(text);
        }
    }

    /// Completes the reply with the widgets that were asked for, and adds the turn to the history.
    pub(super) fn finish(self, ctx: &Ctx, history: &History, completion: Completion, offers_ask: bool) -> Said {
        let Self { stream, prose, spoken } = self;
        let shortfall = completion.shortfall();
        let Turn { text: raw, mut calls, native } = completion.turn;
        let mut said = Said { constrained: prose.is_some(), ..Said::default() };
        if said.constrained {
            calls.extend(schema::read_call(&raw));
        }
        let key = ctx.new_key();
        history.make_ids_distinct(&mut calls, &key);

        let (mut after, mut results) = (Vec::new(), Vec::new());
        for call in &calls {
            if call.name != ask::NAME || !offers_ask {
                said.calls.push(call.clone());
                continue;
            }
            results.push(match ask::read(&call.arguments, ctx.runtime().limits()) {
                Ok((question, widget)) => {
                    let gap = if spoken.is_empty() && after.is_empty() { "" } else { "\n\n" };
                    after.extend((!spoken.contains(&question)).then(|| Segment::text(format!("{gap}{question}"))));
                    after.extend(widget);
                    said.asked = true;
                    result_entry(&call.id, ask::ASKED.to_owned(), false)
                }
                Err(why) => {
                    // A small model has said its question in words already, and would not do better.
                    said.must_retry = !said.constrained;
                    result_entry(&call.id, why, true)
                }
            });
        }
        after.extend(shortfall.map(Segment::note));
        said.asked |= stream.finish_with(after).iter_mut().any(|segment| segment.key_slot().is_some());

        history.save(ctx);
        let turn = Turn { text: spoken.clone(), calls, native };
        ctx.transcribe(key, &Entry::new(Message::Assistant(turn)));
        for (key, entry) in results {
            ctx.transcribe(key, &entry);
        }
        Said { text: spoken, ..said }
    }
}
