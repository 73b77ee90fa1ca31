//! Reads a provider's server-sent events as they arrive. Nothing here does I/O.
//!
//! The framing is read here because `eventsource-stream` panics on a byte order mark and takes quadratic time on a long
//! line, and `sse-stream` refuses lines that the standard says to skip.

use std::mem;

use antiphon_protocol::limits::ValueCount;
use memchr::memchr2;
use serde_json::Value;

use super::{Completion, Delta, Model, ModelError, ModelErrorKind, Provider, anthropic, openai};

/// The most that is read of one response, so that a server that never stops cannot fill the memory.
const MAX_BYTES: usize = 64 << 20;

/// The most of that in one event, in the reply's text and reasoning together, and in its calls and signatures: about a
/// million tokens.
const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_CALLS: usize = 128;
/// What a reader keeps is measured after this many bytes of events, and at the end.
const MEASURED_EVERY: usize = 256 << 10;

/// Folds the events of one provider's stream into a completion.
pub(super) trait Reader: Send {
    /// Reads one event's data, and says whether it closed the stream.
    fn read(&mut self, data: &str, emit: &mut dyn FnMut(Delta<'_>)) -> Result<bool, ModelError>;

    /// Each piece of JSON that it holds for the end of the stream, whole or not.
    fn kept(&self) -> Vec<String>;

    fn finish(self: Box<Self>, emit: &mut dyn FnMut(Delta<'_>)) -> Completion;
}

/// How far a chunk took a [`Decoder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// It ended no event. A server's keep-alive comments do not.
    Waiting,
    /// It ended at least one.
    Heard,
    /// The closing event has come, and whatever follows is ignored.
    Closed,
}

/// Turns the body of a model's response into a completion. The result does not depend on where its chunks are cut.
pub struct Decoder {
    reader: Box<dyn Reader>,
    received: usize,
    said: usize,
    unmeasured: usize,
    line: Vec<u8>,
    /// Whether a line feed now would be the second half of a CRLF.
    after_return: bool,
    /// The current event's data, with a line feed after each line.
    data: String,
    closed: bool,
}

impl Decoder {
    /// A decoder at the start of this model's response.
    pub fn new(model: &Model) -> Self {
        let reader: Box<dyn Reader> = match model.provider {
            Provider::OpenAi => Box::new(openai::Stream::new(model)),
            Provider::Anthropic => Box::new(anthropic::Stream::new(model)),
        };
        Self {
            reader,
            received: 0,
            said: 0,
            unmeasured: 0,
            line: Vec::new(),
            after_return: false,
            data: String::new(),
            closed: false,
        }
    }

    /// Reads the next chunk, and passes on its text and reasoning.
    pub fn push(&mut self, mut chunk: &[u8], emit: &mut dyn FnMut(Delta<'_>)) -> Result<Progress, ModelError> {
        self.received += chunk.len();
        at_most(self.received, MAX_BYTES, "a response")?;
        let mut progress = Progress::Waiting;
        while !self.closed && !chunk.is_empty() {
            if mem::take(&mut self.after_return) {
                chunk = chunk.strip_prefix(b"\n").unwrap_or(chunk);
            }
            let end = memchr2(b'\r', b'\n', chunk);
            self.line.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            at_most(self.data.len() + self.line.len(), MAX_TEXT_BYTES, "one event")?;
            let Some(end) = end else { break };
            (self.after_return, chunk) = (chunk[end] == b'\r', &chunk[end + 1..]);
            progress = progress.max(self.end_line(emit)?);
        }
        Ok(if self.closed { Progress::Closed } else { progress })
    }

    /// Ends the response. One that lacks its closing event has failed.
    pub fn finish(mut self, emit: &mut dyn FnMut(Delta<'_>)) -> Result<Completion, ModelError> {
        // Some servers leave out the blank line after their last event.
        match self.push(b"\n\n", emit)? {
            Progress::Closed => self.measure_kept()?,
            _ => return Err(ModelErrorKind::CutOff.into()),
        }
        let completion = self.reader.finish(emit);
        if completion.turn.calls.len() > MAX_CALLS {
            return Err(ModelError::new(ModelErrorKind::Endless, format!("{MAX_CALLS} tool calls at once")));
        }
        Ok(completion)
    }

    fn measure_kept(&mut self) -> Result<(), ModelError> {
        let kept = self.reader.kept();
        self.unmeasured = 0;
        at_most(kept.iter().map(String::len).sum(), MAX_TEXT_BYTES, "calls and signatures")?;
        check_values(kept.iter().map(|json| 1 + ValueCount::of(json.as_bytes())).sum())
    }

    fn end_line(&mut self, emit: &mut dyn FnMut(Delta<'_>)) -> Result<Progress, ModelError> {
        if self.line.is_empty() && !self.data.is_empty() {
            check_values(ValueCount::of(self.data.as_bytes()))?;
            let mut counted = |delta: Delta<'_>| {
                let (Delta::Text(text) | Delta::Reasoning(text)) = delta;
                self.said += text.len();
                emit(delta);
            };
            self.closed = !self.data.trim().is_empty() && self.reader.read(self.data.trim(), &mut counted)?;
            at_most(self.said, MAX_TEXT_BYTES, "text")?;
            self.unmeasured += self.data.len();
            if self.unmeasured > MEASURED_EVERY {
                self.measure_kept()?;
            }
            self.data.clear();
            return Ok(Progress::Heard);
        }
        if let Some(data) = String::from_utf8_lossy(&self.line).trim_start_matches('\u{feff}').strip_prefix("data:") {
            self.data.extend([data, "\n"]);
        }
        self.line.clear();
        Ok(Progress::Waiting)
    }
}

fn at_most(bytes: usize, limit: usize, what: &str) -> Result<(), ModelError> {
    if bytes > limit {
        return Err(ModelError::new(ModelErrorKind::Endless, format!("{} MiB for {what}", limit >> 20)));
    }
    Ok(())
}

fn check_values(count: usize) -> Result<(), ModelError> {
    if count > ValueCount::FROM_A_SERVER {
        return Err(ModelError::new(ModelErrorKind::Endless, format!("{} JSON values", ValueCount::FROM_A_SERVER)));
    }
    Ok(())
}

/// An event that is not JSON is the half of one that a dying stream left.
pub(super) fn parse_event(data: &str) -> Result<Value, ModelError> {
    serde_json::from_str(data).map_err(|_| ModelErrorKind::CutOff.into())
}

/// Arguments that are not JSON are kept as a string, so that the model can be told.
pub(super) fn parse_arguments(text: &str) -> Value {
    match text.trim() {
        "" | "null" => serde_json::json!({}),
        text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}
