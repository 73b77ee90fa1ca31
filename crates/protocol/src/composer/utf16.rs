//! Between JavaScript's string offsets and Rust's.

/// The length of `text` in UTF-16 units.
pub(super) fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

/// Why a UTF-16 offset has no byte offset.
#[derive(Clone, Copy)]
pub(super) enum BadOffset {
    PastTheEnd,
    InsideSurrogatePair,
}

/// Finds byte offsets. It walks from the last one found, so ascending offsets cost one pass in all.
pub(crate) struct Utf16Cursor<'a> {
    text: &'a str,
    byte: usize,
    unit: usize,
}

impl<'a> Utf16Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, byte: 0, unit: 0 }
    }

    pub(super) fn seek(&mut self, offset: usize) -> Result<usize, BadOffset> {
        if offset < self.unit {
            (self.byte, self.unit) = (0, 0);
        }
        let distance = offset - self.unit;
        if self.text.as_bytes()[self.byte..].get(..distance).is_some_and(<[u8]>::is_ascii) {
            (self.byte, self.unit) = (self.byte + distance, offset);
        }
        let mut chars = self.text[self.byte..].chars();
        while self.unit < offset {
            let next = chars.next().ok_or(BadOffset::PastTheEnd)?;
            if self.unit + next.len_utf16() > offset {
                return Err(BadOffset::InsideSurrogatePair);
            }
            self.byte += next.len_utf8();
            self.unit += next.len_utf16();
        }
        Ok(self.byte)
    }

    /// The last character boundary at or before `offset`.
    pub(crate) fn floor(&mut self, offset: usize) -> usize {
        self.seek(offset).unwrap_or(self.byte)
    }
}
