//! How far JSON runs when it stands in prose with no fence around it.

use super::input::{Decided, Input, is_space};
use super::line::bullet_end;
use super::outline::{Outline, Verdict};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bare {
    pub(super) outline: Outline,
    /// How many bytes have been read that the scanner has not consumed.
    pub(super) read: usize,
}

impl Bare {
    /// Reads on from `start + read`, to the end of its last line or to the first sign that it is ordinary.
    pub(super) fn advance(&mut self, input: Input<'_>, start: usize) -> Decided<()> {
        while self.outline.verdict != Verdict::Ordinary {
            let at = start + self.read;
            let next = match input.byte(at)? {
                None => break,
                Some(b'\r' | b'\n') => {
                    let next = input.skip(at, |byte| is_space(byte) || byte == b'\n')?;
                    if !self.runs_on(input, next)? {
                        break;
                    }
                    next
                }
                Some(_) => at + 1,
            };
            input.bytes()[at..next].iter().for_each(|&byte| self.outline.read(byte));
            self.read = next - start;
        }
        Ok(())
    }

    /// Whether the line whose content starts at `at` is more of it. A missing brace must not swallow the prose after it.
    fn runs_on(&self, input: Input<'_>, at: usize) -> Decided<bool> {
        let Some(first) = input.byte(at)? else { return Ok(false) };
        if self.outline.depth == 0 && !self.outline.broken {
            return Ok(first == b'{' && starts_with_any(input, input.skip_spaces(at + 1)?, &["\"op\"", "\"path\""])?);
        }
        match first {
            b'{' | b'}' | b']' | b'"' | b',' | b':' => Ok(true),
            b'-' | b'0'..=b'9' => Ok(bullet_end(input, at)?.is_none()),
            // Anything else that starts with a letter is a marker or a link.
            b'[' if input.byte(at + 1)?.is_some_and(|byte| byte.is_ascii_alphabetic()) => {
                starts_with_any(input, at + 1, &["true", "false", "null"])
            }
            b'[' => Ok(true),
            _ => starts_with_any(input, at, &["true", "false", "null", "//"]),
        }
    }
}

fn starts_with_any(input: Input<'_>, at: usize, words: &[&str]) -> Decided<bool> {
    let rest = &input.bytes()[at..];
    if words.iter().any(|word| rest.starts_with(word.as_bytes())) {
        Ok(true)
    } else if words.iter().any(|word| word.as_bytes().starts_with(rest)) {
        input.end().map(|_| false)
    } else {
        Ok(false)
    }
}
