//! Reads a response into checked effects. Only streamed text and progress are shown before it has ended.

use antiphon_protocol::Problem;
use antiphon_protocol::remote::{Ask, Delta, Effect, Response};
use antiphon_runtime::{Ctx, ReplyStream};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Handler;
use super::delivery::{Body, Miss};

/// Windows tools put one before UTF-8.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A response in which nothing is wrong on its face.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Answered {
    pub(super) entries: Vec<Entry>,
    pub(super) result: Value,
    /// The question that ends it, with its place in the response.
    pub(super) pause: Option<(usize, Box<Ask>)>,
}

/// An effect. The deltas of one reply are joined into the first.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// Its place in the response.
    pub(super) index: usize,
    pub(super) effect: Effect,
    /// The reply that already shows its text.
    #[serde(skip)]
    pub(super) stream: Option<ReplyStream>,
}

impl Entry {
    pub(super) fn path(&self) -> String {
        path_of(self.index)
    }
}

pub(super) fn path_of(index: usize) -> String {
    format!("/effects/{index}")
}

pub(super) fn open_stream(ctx: &Ctx, Delta { text, markers, .. }: &Delta) -> ReplyStream {
    let mut stream = if *markers { ctx.stream_with_markers() } else { ctx.stream() };
    stream.push(text);
    stream
}

impl Handler {
    pub(super) fn refusal(&self, problem: &Problem) -> String {
        format!("The response of {}'s handler was refused. {:.2000}", self.name, problem.to_string())
    }
}

pub(super) struct Reader<'a> {
    handler: &'a Handler,
    ctx: &'a Ctx,
    answered: Answered,
    is_live: bool,
    taken: usize,
    /// Which entry the next delta goes on with.
    writing: Option<usize>,
    has_ended: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(handler: &'a Handler, ctx: &'a Ctx) -> Self {
        Self { handler, ctx, answered: Answered::default(), is_live: false, taken: 0, writing: None, has_ended: false }
    }

    pub(super) fn has_shown_text(&self) -> bool {
        self.answered.entries.iter().any(|entry| entry.stream.is_some())
    }

    pub(super) async fn read(&mut self, body: Body<'_>) -> Result<Option<Answered>, Miss> {
        if body.is_lines() {
            self.read_lines(body).await?;
        } else {
            let bytes = body.whole().await?;
            if bytes.trim_ascii().is_empty() {
                return Ok(None);
            }
            self.read_document(&bytes).await?;
        }
        Ok(Some(std::mem::take(&mut self.answered)))
    }

    async fn read_document(&mut self, bytes: &[u8]) -> Result<(), Miss> {
        let json = parse(bytes).map_err(|why| {
            self.refuse("", format!("It is not JSON: {why}. JSON lines need the content type application/jsonl."))
        })?;
        let shape = |why| self.refuse("", format!("It must be {{\"effects\": [...]}}: {why}."));
        let read = if json.is_object() {
            Response::deserialize(json).map_err(|it| it.to_string())
        } else {
            Err("this is no object".into())
        };
        let Response { effects, result } = read.map_err(shape)?;
        self.answered.result = result;
        for effect in effects {
            self.take(effect).await?;
        }
        Ok(())
    }

    /// It reads on after `end`, because a connection that is left early cannot be used again.
    async fn read_lines(&mut self, mut body: Body<'_>) -> Result<(), Miss> {
        self.is_live = true;
        let (mut buffer, mut has_more) = (Vec::new(), true);
        while has_more {
            let searched = buffer.len();
            has_more = body.more(&mut buffer).await?;
            let last_break = buffer[searched..].iter().rposition(|byte| *byte == b'\n');
            let complete = if has_more { last_break.map_or(0, |at| searched + at + 1) } else { buffer.len() };
            for line in buffer[..complete].split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
                let json =
                    parse(line).map_err(|why| self.refuse(&path_of(self.taken), format!("It is not JSON: {why}.")))?;
                self.take(json).await?;
            }
            buffer.drain(..complete);
        }
        if !self.has_ended {
            return Err(
                self.refuse("", "It may have been cut off, since its last line is not {\"type\": \"end\"}.".into())
            );
        }
        Ok(())
    }

    async fn take(&mut self, json: Value) -> Result<(), Miss> {
        let index = self.taken;
        self.taken += 1;
        let effect = Effect::read(json).and_then(|effect| match self.has_ended {
            true => Err(Problem::new("", "Nothing may follow `end`.")),
            false if self.answered.pause.is_some() && !matches!(effect, Effect::End { .. } | Effect::Fail { .. }) => {
                Err(Problem::new("", "Only `end` may follow `pause`."))
            }
            false => effect.check(self.ctx.runtime().limits()).map(|()| effect),
        });
        match effect.map_err(|problem| Miss::lasting(self.handler.refusal(&problem.under(&path_of(index)))))? {
            Effect::Fail { message } => return Err(Miss::lasting(message)),
            Effect::End { result } => {
                self.has_ended = true;
                self.answered.result = if result.is_null() { self.answered.result.take() } else { result };
            }
            Effect::ShowProgress { detail } => self.ctx.show_progress(detail).await.map_err(Miss::lasting)?,
            Effect::Delta(delta) => self.write(index, delta),
            Effect::Pause(ask) => self.answered.pause = Some((index, ask)),
            effect => {
                if effect.is_action() || matches!(effect, Effect::Reply { .. } | Effect::Ask(_)) {
                    self.writing = None;
                }
                self.answered.entries.push(Entry { index, effect, stream: None });
            }
        }
        Ok(())
    }

    fn write(&mut self, index: usize, delta: Delta) {
        let (entries, goes_on) = (&mut self.answered.entries, delta.ending.is_none());
        if let Some(Entry { effect: Effect::Delta(written), stream, .. }) = self.writing.map(|at| &mut entries[at]) {
            stream.iter_mut().for_each(|stream| stream.push(&delta.text));
            written.text.push_str(&delta.text);
            written.ending = delta.ending;
        } else {
            self.writing = Some(entries.len());
            let stream = self.is_live.then(|| open_stream(self.ctx, &delta));
            entries.push(Entry { index, effect: Effect::Delta(delta), stream });
        }
        self.writing = self.writing.filter(|_| goes_on);
    }

    fn refuse(&self, path: &str, message: String) -> Miss {
        Miss::lasting(self.handler.refusal(&Problem::new(path, message)))
    }
}

pub(super) fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes))
}
