//! Replies that are shown while they are written. Their text is flushed in batches, as deltas.

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::Millis;
use antiphon_protocol::marker::Parser;
use antiphon_protocol::rows::{MessageDelta, MessageRow, MessageStatus, Piece};
use antiphon_protocol::widgets::Segment;
use antiphon_store::{Queue, Write};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Ctx;
use super::effects::Plan;
use super::reply::Terms;
use super::run::{Run, persist};
use crate::Error;
use crate::collections::{DELTAS, MESSAGES, put};

/// The least time between two flushes of one wake, which is about a frame on a screen. The first goes at once.
pub(super) const FLUSH_INTERVAL: Duration = Duration::from_millis(15);

enum Source {
    Markers(Box<Parser>),
    /// Markdown so far, and how much of it has been taken.
    Markdown(String, usize),
}

pub(super) struct Stream {
    key: String,
    created_at: Millis,
    /// `None` once the author has finished it.
    source: Option<Source>,
    proposed: bool,
    unflushed: Vec<Piece>,
    holding: bool,
    deltas: u32,
}

impl Stream {
    /// Moves what has become certain into `unflushed`, and says whether the placeholder came or went.
    fn collect(&mut self) -> bool {
        let was_holding = self.holding;
        match &mut self.source {
            Some(Source::Markers(parser)) => {
                self.unflushed.extend(parser.take_pieces());
                self.holding = parser.holding();
            }
            Some(Source::Markdown(text, taken)) if *taken < text.len() => {
                self.unflushed.push(Piece { index: 0, segment: Segment::text(&text[*taken..]) });
                *taken = text.len();
            }
            _ => {}
        }
        was_holding != self.holding
    }
}

fn delta_key(message: &str, position: u32) -> String {
    format!("{message}.{position:05}")
}

/// A wake's streams whose replies are not yet stored whole.
#[derive(Default)]
pub(super) struct Streams {
    open: Mutex<Vec<Arc<Mutex<Stream>>>>,
    pub(super) written_to: Notify,
}

impl Streams {
    /// If this reply was streamed, plans the removal of its deltas and says when it began.
    pub(super) fn plan_completion(&self, key: &str, plan: &mut Plan) -> Option<Millis> {
        let open = self.open.lock();
        let stream = open.iter().map(|stream| stream.lock()).find(|stream| stream.key == key)?;
        plan.writes.extend((0..stream.deltas).map(|position| Write::Forget(DELTAS, delta_key(key, position))));
        plan.completed_streams.push(key.to_owned());
        Some(stream.created_at)
    }

    pub(super) fn any_unfinished(&self) -> bool {
        self.open.lock().iter().any(|stream| stream.lock().source.is_some())
    }

    /// Stops flushing these, since a commit is about to store them whole.
    pub(super) fn retire(&self, keys: &[String]) -> Vec<Arc<Mutex<Stream>>> {
        self.open.lock().extract_if(.., |stream| keys.contains(&stream.lock().key)).collect()
    }

    pub(super) fn restore(&self, streams: Vec<Arc<Mutex<Stream>>>) {
        self.open.lock().extend(streams);
    }
}

/// A reply that is being written. One that is dropped unfinished ends as `interrupted`, with what it had.
#[must_use = "a stream must be finished"]
pub struct ReplyStream {
    ctx: Ctx,
    stream: Arc<Mutex<Stream>>,
}

impl ReplyStream {
    /// Adds text.
    pub fn push(&mut self, text: &str) {
        match &mut self.stream.lock().source {
            Some(Source::Markers(parser)) => parser.push(text),
            Some(Source::Markdown(written, _)) => written.push_str(text),
            None => {}
        }
        self.ctx.run.streams.written_to.notify_one();
    }

    /// Has it finish as an effect of `ctx`, such as a step that began after it did.
    pub fn moved_to(self, ctx: &Ctx) -> Self {
        Self { ctx: ctx.clone(), ..self }
    }

    /// Makes the whole reply an effect, and returns its segments. One that was never written to leaves nothing.
    pub fn finish(self) -> Vec<Segment> {
        self.finish_with(Vec::new())
    }

    /// [`finish`](Self::finish), with these segments after what was written.
    pub fn finish_with(self, ending: Vec<Segment>) -> Vec<Segment> {
        let mut stream = self.stream.lock();
        stream.collect();
        let mut segments = match stream.source.take() {
            Some(Source::Markers(parser)) => parser.finish(),
            Some(Source::Markdown(text, _)) if !text.is_empty() => vec![Segment::text(text)],
            _ => Vec::new(),
        };
        segments.extend(ending);
        if !segments.is_empty() || stream.deltas > 0 {
            self.ctx.push_reply(stream.key.clone(), segments.clone(), Terms::default(), stream.proposed);
        }
        segments
    }
}

impl Ctx {
    /// Starts a reply of Markdown that is shown as it is written.
    pub fn stream(&self) -> ReplyStream {
        self.open_stream(Source::Markdown(String::new(), 0))
    }

    /// The same, with widget markers read as in [`reply_with_markers`](Self::reply_with_markers).
    pub fn stream_with_markers(&self) -> ReplyStream {
        let parser = Parser::for_role(self.run.principal.role, self.runtime().0.markers.clone());
        self.open_stream(Source::Markers(Box::new(parser)))
    }

    fn open_stream(&self, source: Source) -> ReplyStream {
        let stream = Arc::new(Mutex::new(Stream {
            key: self.run.message_key(),
            created_at: self.runtime().millis(),
            proposed: matches!(source, Source::Markers(_)),
            source: Some(source),
            unflushed: Vec::new(),
            holding: false,
            deltas: 0,
        }));
        self.run.streams.open.lock().push(stream.clone());
        ReplyStream { ctx: self.clone(), stream }
    }
}

impl Run {
    /// Stores what has been written to the streams since the last flush. With `announce`, commits even if that is nothing.
    pub(super) async fn flush(&self, announce: bool) -> Result<(), Error> {
        let _gate = self.gate.lock().await;
        let mut plan = Plan::default();
        let open = self.streams.open.lock().clone();
        for stream in open {
            let (mut delta, created_at, proposed) = {
                let mut stream = stream.lock();
                if !stream.collect() && stream.unflushed.is_empty() {
                    continue;
                }
                let (position, pieces) = (stream.deltas, std::mem::take(&mut stream.unflushed));
                stream.deltas += 1;
                let delta = MessageDelta { message: stream.key.clone(), position, pieces, holding: stream.holding };
                (delta, stream.created_at, stream.proposed)
            };
            for piece in &mut delta.pieces {
                piece.segment = persist(|| self.vet(piece.segment.clone(), proposed, &plan)).await?;
            }
            if delta.position == 0 {
                let row = MessageRow { created_at, ..self.empty_reply(MessageStatus::Streaming) };
                plan.put(put(MESSAGES, &delta.message, &row)?);
            }
            plan.put(put(DELTAS, delta_key(&delta.message, delta.position), &delta)?);
        }
        if plan.writes.is_empty() && !announce {
            return Ok(());
        }
        persist(|| self.commit_early(Plan::of(plan.writes.clone()), Queue::Leave)).await
    }
}
