//! Looking ahead in a text whose end may not have arrived.

/// The answer depends on text that has not arrived.
#[derive(Clone, Copy, Debug)]
pub(super) struct Undecided;

/// An answer that no later text can change, if there is one yet.
pub(super) type Decided<T> = Result<T, Undecided>;

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub(super) text: &'a str,
    /// Whether `text` runs to the real end.
    pub(super) complete: bool,
}

impl<'a> Input<'a> {
    pub(super) fn bytes(self) -> &'a [u8] {
        self.text.as_bytes()
    }

    /// The offset of the real end.
    pub(super) fn end(self) -> Decided<usize> {
        if self.complete { Ok(self.text.len()) } else { Err(Undecided) }
    }

    /// The byte at an offset, or `None` past the real end.
    pub(super) fn byte(self, at: usize) -> Decided<Option<u8>> {
        match self.bytes().get(at) {
            Some(&byte) => Ok(Some(byte)),
            None => self.end().map(|_| None),
        }
    }

    /// Where the run of bytes that pass `test` ends.
    pub(super) fn skip(self, at: usize, test: impl Fn(u8) -> bool) -> Decided<usize> {
        match self.bytes()[at..].iter().position(|&byte| !test(byte)) {
            Some(run) => Ok(at + run),
            None => self.end(),
        }
    }

    /// Skips white space within a line.
    pub(super) fn skip_spaces(self, at: usize) -> Decided<usize> {
        self.skip(at, is_space)
    }

    /// Whether an odd number of backslashes comes before an offset.
    pub(super) fn is_escaped(self, at: usize) -> bool {
        self.bytes()[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
    }
}

/// White space within a line. The first half of a CRLF counts.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}
