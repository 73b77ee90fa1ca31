//! Inline code. A run of backticks opens it only if an equal run follows in the same paragraph.
//!
//! The text goes out the same either way, so nothing is looked up until an opener stands behind such a run.

use memchr::memchr2;

use super::input::{Decided, Input};
use super::line::Line;

/// How far past an opener the end of inline code may be. It bounds the wait that a lone backtick causes.
const REACH: usize = 4096;

/// Longer runs count as this long, which bounds the number that are open.
const LONGEST_RUN: usize = 32;

/// The lengths of the paragraph's unmatched runs of backticks, in order. They are distinct.
#[derive(Debug, Default)]
pub(super) struct Spans(Vec<usize>);

impl Spans {
    pub(super) fn any_open(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    fn opened_by(&self, length: usize) -> Option<usize> {
        self.0.iter().position(|&open| open == length.min(LONGEST_RUN))
    }

    /// Reads the run at `at`, and says where it ends.
    pub(super) fn read_run(&mut self, input: Input<'_>, at: usize) -> Decided<usize> {
        let end = input.skip(at, |byte| byte == b'`')?;
        if let Some(depth) = self.opened_by(end - at) {
            self.0.truncate(depth);
        } else {
            // A backslash escapes a backtick that would open code, though not one that closes it.
            let length = end - at - usize::from(input.is_escaped(at));
            if length > 0 && self.opened_by(length).is_none() {
                self.0.push(length.min(LONGEST_RUN));
            }
        }
        Ok(end)
    }

    /// Where the run starts that closes inline code around the offset `from`, if that is in any.
    pub(super) fn closer(&self, input: Input<'_>, from: usize) -> Decided<Option<usize>> {
        let near = &input.bytes()[..input.text.len().min(from + REACH)];
        let mut at = from;
        while let Some(found) = near.get(at..).and_then(|rest| memchr2(b'`', b'\n', rest)) {
            let found = at + found;
            if near[found] == b'\n' {
                at = found + 1;
                if Line::read(input, at)?.ends_paragraph() {
                    return Ok(None);
                }
            } else {
                at = input.skip(found, |byte| byte == b'`')?;
                if self.opened_by(at - found).is_some() {
                    return Ok(Some(found));
                }
            }
        }
        if near.len() == from + REACH { Ok(None) } else { input.end().map(|_| None) }
    }
}
