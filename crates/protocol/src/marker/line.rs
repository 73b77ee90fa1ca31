//! What the start of a line means in Markdown, as far as it tells code from prose.

use std::ops::Range;

use super::input::{Decided, Input};

/// The indentation at which CommonMark stops seeing a fence.
const CODE_INDENT: usize = 4;

pub(super) struct Line {
    /// Columns of leading white space.
    indent: usize,
    /// The column at which its list item's content starts, if it starts one.
    item: Option<usize>,
    quoted: bool,
    /// The column of what follows the indentation, bullets and quote marks.
    column: usize,
    /// The offset of the same.
    pub(super) start: usize,
    pub(super) content: Content,
}

pub(super) enum Content {
    Blank,
    Heading,
    Fence(Fence),
    Other,
}

/// A line that could open or close a block of code.
pub(super) struct Fence {
    mark: u8,
    length: usize,
    /// The rest of the line, without its line feed.
    pub(super) info: Range<usize>,
}

impl Line {
    /// Reads no further than it must, so that prose is never kept waiting for the end of its line.
    pub(super) fn read(input: Input<'_>, mut at: usize) -> Decided<Self> {
        let mut line = Self { indent: 0, item: None, quoted: false, column: 0, start: at, content: Content::Other };
        let mut after_bullet = false;
        loop {
            let text = input.skip_spaces(at)?;
            line.column = input.bytes()[at..text].iter().fold(line.column, advance);
            if at == line.start {
                line.indent = line.column;
            }
            if after_bullet {
                line.item.get_or_insert(line.column);
            }
            let first = input.byte(text)?;
            let bullet = bullet_end(input, text)?;
            after_bullet = bullet.is_some();
            line.quoted |= first == Some(b'>');
            let Some(end) = bullet.or((first == Some(b'>')).then_some(text + 1)) else {
                line.start = text;
                line.content = match first {
                    None | Some(b'\n') => Content::Blank,
                    Some(b'#') => Content::Heading,
                    Some(mark @ (b'`' | b'~')) => {
                        Fence::read(input, text, mark)?.map_or(Content::Other, Content::Fence)
                    }
                    Some(_) => Content::Other,
                };
                return Ok(line);
            };
            line.column += end - text;
            at = end;
        }
    }

    /// Whether nothing comes before its content but the one space that some models start with.
    pub(super) fn is_at_margin(&self) -> bool {
        self.column <= 1 && !self.quoted
    }

    /// Whether inline code cannot run on into it.
    pub(super) fn ends_paragraph(&self) -> bool {
        self.item.is_some() || !matches!(self.content, Content::Other)
    }
}

fn advance(column: usize, space: &u8) -> usize {
    if *space == b'\t' { column + CODE_INDENT - column % CODE_INDENT } else { column + 1 }
}

/// Where a list bullet or number ends, if one starts at `at`.
pub(super) fn bullet_end(input: Input<'_>, at: usize) -> Decided<Option<usize>> {
    const MAX_DIGITS: usize = 9;
    let mut end = at;
    while end - at < MAX_DIGITS && input.byte(end)?.is_some_and(|byte| byte.is_ascii_digit()) {
        end += 1;
    }
    let is_mark = match input.byte(end)? {
        Some(b'-' | b'*' | b'+') => end == at,
        Some(b'.' | b')') => end > at,
        _ => false,
    };
    Ok((is_mark && matches!(input.byte(end + 1)?, Some(b' ' | b'\t'))).then_some(end + 1))
}

impl Fence {
    pub(super) fn has_backticks(&self) -> bool {
        self.mark == b'`'
    }

    fn read(input: Input<'_>, at: usize, mark: u8) -> Decided<Option<Self>> {
        let run_end = input.skip(at, |byte| byte == mark)?;
        if run_end - at < 3 {
            return Ok(None);
        }
        // Backticks that come again on the same line are inline code.
        let end = input.skip(run_end, |byte| byte != b'\n' && (byte, mark) != (b'`', b'`'))?;
        Ok((input.byte(end)? != Some(b'`')).then_some(Self { mark, length: run_end - at, info: run_end..end }))
    }
}

/// The list that prose is in, if any.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct List {
    /// The column of the content of the outermost open item.
    content: Option<usize>,
}

impl List {
    pub(super) fn follow(&mut self, line: &Line) {
        if line.item.is_some() && !line.quoted && self.content.is_none_or(|content| line.indent < content) {
            self.content = line.item;
        } else if line.indent == 0 && !matches!(line.content, Content::Blank) {
            self.content = None;
        }
    }
}

/// A block of code that has not been closed yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenFence {
    mark: u8,
    length: usize,
    pub(super) column: usize,
    place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    TopLevel,
    /// It ends with its list item, at a line that is indented less than this.
    Indented(usize),
    Quoted,
}

impl OpenFence {
    pub(super) fn new(line: &Line, fence: &Fence, list: List) -> Self {
        let place = match (line.item, list.content) {
            _ if line.quoted => Place::Quoted,
            (Some(content), _) => Place::Indented(content),
            (None, Some(content)) if line.indent >= content => Place::Indented(content),
            _ if line.indent >= CODE_INDENT => Place::Indented(CODE_INDENT),
            // Too shallow for CommonMark, but plainly meant as part of the item.
            (None, Some(_)) => Place::Indented(0),
            (None, None) => Place::TopLevel,
        };
        Self { mark: fence.mark, length: fence.length, column: line.column, place }
    }

    pub(super) fn is_top_level(self) -> bool {
        self.place == Place::TopLevel
    }

    /// Whether `line` is outside the quote or list item that holds the block.
    pub(super) fn is_left_by(self, line: &Line) -> bool {
        match self.place {
            Place::TopLevel => false,
            Place::Indented(content) => line.indent < content && !matches!(line.content, Content::Blank),
            Place::Quoted => !line.quoted,
        }
    }

    /// Where `line` ends, if it is the closing fence.
    pub(super) fn closing_end(self, line: &Line, input: Input<'_>) -> Option<usize> {
        let Content::Fence(fence) = &line.content else { return None };
        let margin = if self.is_top_level() { 0 } else { self.column };
        let closes = fence.mark == self.mark
            && fence.length >= self.length
            && line.item.is_none()
            && line.quoted == (self.place == Place::Quoted)
            && line.column < margin + CODE_INDENT
            && input.text[fence.info.clone()].trim_ascii().is_empty();
        closes.then_some(fence.info.end)
    }
}
