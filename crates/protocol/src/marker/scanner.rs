//! The state machine behind both whole and streamed parsing.
//!
//! - A step either moves on, having decided something that no later text can change, or returns [`Undecided`] and is
//!   tried again with more text. That is why chunking cannot change the result.
//! - Output only grows, so what has been handed out is always a prefix of the result. Only the drawing of
//!   an unfinished generated UI is ever replaced.
//! - A marker that proves invalid is scanned again as prose from the end of its opener.

use memchr::{memchr, memchr3};

use super::bare::Bare;
use super::block::read_widget;
use super::body::Body;
use super::input::{Decided, Input, Undecided};
use super::line::{Content, Line, List, OpenFence};
use super::outline::Verdict;
use super::output::Output;
use super::registry::Registry;
use super::spans::Spans;
use super::tag::Tag;
use crate::people::Role;
use crate::rows::Piece;
use crate::ui;
use crate::widgets::Segment;

#[derive(Clone, Copy, Debug, Default)]
enum Mode {
    #[default]
    LineStart,
    Prose,
    /// In a top-level block, which is a segment of its own.
    Code {
        fence: OpenFence,
        on_fence_line: bool,
    },
    /// In a block within a list or a quote, which stays part of the prose.
    NestedCode(OpenFence),
    /// At an opener, looking for its closer.
    Marker(Body),
    /// In JSON that starts a line, and may be generated UI.
    Json,
}

#[derive(Debug, Default)]
pub(super) struct Scanner {
    mode: Mode,
    list: List,
    spans: Spans,
    /// Whether the last scan stopped at a complete opener, to see what follows it.
    at_opener: bool,
    /// The JSON that [`Mode::Json`] is in.
    json: Bare,
    /// How far past the consumed text JSON has proved ordinary. Its inner lines are not tried again.
    ordinary_until: usize,
    ui_as_code: bool,
    output: Output,
}

impl Scanner {
    pub(super) fn for_role(role: Role) -> Self {
        Self { ui_as_code: role < ui::LEAST_ROLE, ..Self::default() }
    }

    /// Consumes as much as is certain, and says how much. The next call's input must start with the rest.
    pub(super) fn scan(&mut self, input: Input<'_>, registry: &Registry) -> usize {
        self.at_opener = false;
        let mut pass = Pass { scanner: self, input, registry, copied: 0, at: 0 };
        while pass.at < input.text.len() && pass.step().is_ok() {}
        // A backslash stays with what it may escape.
        if !input.complete && matches!(pass.scanner.mode, Mode::Prose) && input.is_escaped(pass.at) {
            pass.at -= 1;
        }
        pass.flush();
        pass.scanner.ordinary_until = pass.scanner.ordinary_until.saturating_sub(pass.at);
        pass.at
    }

    /// How many of the unconsumed bytes the next scan will not read again.
    pub(super) fn already_read(&self) -> usize {
        match self.mode {
            Mode::Marker(body) => body.searched,
            Mode::Json => self.json.read,
            _ => 0,
        }
    }

    pub(super) fn holding(&self) -> bool {
        match self.mode {
            Mode::Marker(_) => true,
            Mode::Json if self.json.outline.verdict == Verdict::Unsure => self.json.outline.promising,
            _ => self.at_opener || self.output.expects_ui(),
        }
    }

    pub(super) fn take_pieces(&mut self) -> Vec<Piece> {
        self.output.take_pieces()
    }

    pub(super) fn finish(mut self, rest: &str, registry: &Registry) -> Vec<Segment> {
        self.scan(Input { text: rest, complete: true }, registry);
        self.output.into_segments()
    }
}

/// One scan of the text at hand.
struct Pass<'a> {
    scanner: &'a mut Scanner,
    input: Input<'a>,
    registry: &'a Registry,
    /// The text from here to `at` belongs to the current segment. It is copied late, so as to be copied in one go.
    copied: usize,
    at: usize,
}

impl Pass<'_> {
    fn step(&mut self) -> Decided<()> {
        match self.scanner.mode {
            Mode::LineStart => Line::read(self.input, self.at).map(|line| self.start_line(&line)),
            Mode::Prose => self.prose(),
            Mode::Code { fence, on_fence_line } => self.code(fence, on_fence_line),
            Mode::NestedCode(fence) => self.nested_code(fence),
            Mode::Marker(body) => self.marker(body),
            Mode::Json => self.json(),
        }
    }

    fn flush(&mut self) {
        if self.copied < self.at {
            self.scanner.output.append(&self.input.text[self.copied..self.at]);
        }
        self.copied = self.at;
    }

    /// Moves on, leaving the text in between out of the output.
    fn drop_until(&mut self, end: usize) {
        self.flush();
        (self.copied, self.at) = (end, end);
    }

    fn rest(&self) -> &[u8] {
        &self.input.bytes()[self.at..]
    }

    fn start_line(&mut self, line: &Line) {
        self.scanner.list.follow(line);
        if line.ends_paragraph() {
            self.scanner.spans.clear();
        }
        let Content::Fence(opening) = &line.content else {
            (self.at, self.scanner.mode) = (line.start, Mode::Prose);
            if self.rest().first() == Some(&b'{')
                && line.is_at_margin()
                && self.at >= self.scanner.ordinary_until
                && !self.scanner.spans.any_open()
            {
                (self.scanner.mode, self.scanner.json) = (Mode::Json, Bare::default());
            }
            return;
        };
        let fence = OpenFence::new(line, opening, self.scanner.list);
        if fence.is_top_level() {
            self.drop_until(opening.info.end);
            self.start_code(&self.input.text[opening.info.clone()], opening.has_backticks());
            self.scanner.mode = Mode::Code { fence, on_fence_line: true };
        } else {
            (self.at, self.scanner.mode) = (opening.info.end, Mode::NestedCode(fence));
        }
    }

    fn start_code(&mut self, language: &str, may_be_ui: bool) {
        self.scanner.output.push(Segment::code("", Some(language)));
        if may_be_ui && !self.scanner.ui_as_code {
            self.scanner.output.try_as_ui(&self.registry.limits);
        }
    }

    /// Bare JSON is held back until it has a verdict. If it is meant as UI, it is read as though it had a fence.
    fn json(&mut self) -> Decided<()> {
        let earlier = self.scanner.json.outline.verdict;
        let ended = self.scanner.json.advance(self.input, self.at);
        let end = self.at + self.scanner.json.read;
        if self.scanner.json.outline.verdict != Verdict::Ui {
            ended?;
            (self.scanner.mode, self.scanner.ordinary_until) = (Mode::Prose, end);
            return Ok(());
        }
        if earlier != Verdict::Ui {
            self.flush();
            self.start_code("json", true);
        }
        (self.at, self.scanner.json.read) = (end, 0);
        ended?;
        let line_ending = [&b"\r\n"[..], b"\n"].into_iter().find(|ending| self.rest().starts_with(ending));
        self.drop_until(end + line_ending.map_or(0, <[u8]>::len));
        self.scanner.output.end_code();
        (self.scanner.mode, self.scanner.list) = (Mode::LineStart, List::default());
        Ok(())
    }

    fn prose(&mut self) -> Decided<()> {
        while let Some(found) = memchr3(b'\n', b'[', b'`', self.rest()) {
            self.at += found;
            match self.rest()[0] {
                b'\n' => {
                    (self.at, self.scanner.mode) = (self.at + 1, Mode::LineStart);
                    return Ok(());
                }
                b'`' => self.at = self.scanner.spans.read_run(self.input, self.at)?,
                _ => match Tag::read(self.input, self.at, self.registry)? {
                    Some(tag) => return self.tag(&tag),
                    None => self.at += 1,
                },
            }
        }
        self.at = self.input.text.len();
        Ok(())
    }

    fn tag(&mut self, tag: &Tag<'_>) -> Decided<()> {
        let maybe_code = self.scanner.spans.any_open();
        let body = Body::open(self.input, self.at, tag, self.registry);
        let Some(body) = body.inspect_err(|_| self.scanner.at_opener = !maybe_code)? else {
            self.at += 1;
            return Ok(());
        };
        if maybe_code {
            let closer = self.scanner.spans.closer(self.input, self.at);
            // Inline code seldom spans lines, so by the second one this looks like a widget after a lone backtick.
            if let Some(run) = closer.inspect_err(|_| self.scanner.at_opener = self.rest().contains(&b'\n'))? {
                self.at = run;
                return Ok(());
            }
            self.scanner.spans.clear();
        }
        self.marker(body)
    }

    fn marker(&mut self, mut body: Body) -> Decided<()> {
        let from_opener = Input { text: &self.input.text[self.at..], ..self.input };
        let marker = body.close(from_opener, self.registry).inspect_err(|_| self.scanner.mode = Mode::Marker(body))?;
        match marker.and_then(|marker| Some((read_widget(&marker, self.registry)?, marker.length))) {
            Some((widget, length)) => {
                self.drop_until(self.at + length);
                self.scanner.output.push(widget);
                // What follows is a segment of its own, and so is rendered as a document of its own.
                (self.scanner.mode, self.scanner.list) = (Mode::LineStart, List::default());
            }
            None => (self.at, self.scanner.mode) = (self.at + body.opener_end, Mode::Prose),
        }
        Ok(())
    }

    /// Reads to the start of the next line. The line ending before the closing fence is not part of the code.
    fn code(&mut self, fence: OpenFence, on_fence_line: bool) -> Decided<()> {
        let rest = self.rest();
        let line_feed = memchr(b'\n', rest);
        if line_feed.is_none() && self.input.complete {
            self.at += rest.len();
            return Ok(());
        }
        let line = &rest[..line_feed.unwrap_or(rest.len())];
        let next = self.at + line.len() + 1;
        self.at += line.strip_suffix(b"\r").unwrap_or(line).len();
        line_feed.ok_or(Undecided)?;

        let line = Line::read(self.input, next)?;
        let length = self.input.text.len();
        if let Some(end) = fence.closing_end(&line, self.input).or((next == length).then_some(length)) {
            self.drop_until(length.min(end + 1));
            self.scanner.output.end_code();
            self.scanner.mode = Mode::LineStart;
            return Ok(());
        }
        if on_fence_line {
            self.drop_until(next);
            self.scanner.mode = Mode::Code { fence, on_fence_line: false };
        }
        self.at = next;
        let indent = self.rest().iter().take(fence.column).take_while(|&&byte| byte == b' ').count();
        if indent > 0 {
            self.drop_until(next + indent);
        }
        Ok(())
    }

    fn nested_code(&mut self, fence: OpenFence) -> Decided<()> {
        let Some(found) = memchr(b'\n', self.rest()) else {
            self.at = self.input.text.len();
            return Ok(());
        };
        self.at += found;
        let line = Line::read(self.input, self.at + 1)?;
        self.at += 1;
        // A closing fence that has lost its indentation still closes: read as an opening one, it would swallow the rest.
        if let Some(end) = fence.closing_end(&line, self.input) {
            (self.at, self.scanner.mode) = (end, Mode::Prose);
        } else if fence.is_left_by(&line) {
            self.start_line(&line);
        }
        Ok(())
    }
}
