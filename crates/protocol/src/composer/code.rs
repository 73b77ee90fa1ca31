//! Finds the code in a message, where nothing is a command. `patterns::CODE` is the same rule for editors.

use std::collections::HashMap;
use std::ops::Range;

use memchr::{memchr_iter, memchr2};

/// A row of backticks or of tildes.
struct Run {
    mark: u8,
    span: Range<usize>,
    after_blank_line: bool,
    /// For backticks, the next run of the same length in the paragraph.
    partner: Option<usize>,
}

/// The byte ranges of fenced blocks and inline code, in order, found in linear time.
pub(super) fn ranges(source: &str) -> Vec<Range<usize>> {
    let bytes = source.as_bytes();
    let runs = runs(bytes);
    let mut ranges = Vec::new();
    let mut index = 0;
    while let Some(run) = runs.get(index) {
        let last = if run.opens_fence(bytes) {
            (index + 1..runs.len()).find(|&later| runs[later].closes_fence(run, bytes)).unwrap_or(runs.len())
        } else {
            run.partner.unwrap_or(index)
        };
        if last > index {
            ranges.push(run.span.start..runs.get(last).map_or(bytes.len(), |closer| closer.span.end));
        }
        index = last + 1;
    }
    ranges
}

fn runs(bytes: &[u8]) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut from = 0;
    while let Some(gap) = memchr2(b'`', b'~', &bytes[from..]) {
        let start = from + gap;
        let mark = bytes[start];
        let end = start + bytes[start..].iter().take_while(|&&byte| byte == mark).count();
        runs.push(Run { mark, span: start..end, after_blank_line: has_blank_line(bytes, from..start), partner: None });
        from = end;
    }
    let mut next_by_length = HashMap::new();
    for (index, run) in runs.iter_mut().enumerate().rev() {
        if run.mark == b'`' {
            run.partner = next_by_length.insert(run.span.len(), index);
        }
        if run.after_blank_line {
            next_by_length.clear();
        }
    }
    runs
}

fn has_blank_line(bytes: &[u8], within: Range<usize>) -> bool {
    memchr_iter(b'\n', &bytes[within.clone()]).any(|at| ends_line(&bytes[within.start + at + 1..]))
}

fn ends_line(rest: &[u8]) -> bool {
    rest.iter().find(|byte| !b" \t\r".contains(byte)).is_none_or(|&byte| byte == b'\n')
}

impl Run {
    fn starts_line(&self, bytes: &[u8]) -> bool {
        bytes[..self.span.start].iter().rfind(|byte| !b" \t".contains(byte)).is_none_or(|&byte| byte == b'\n')
    }

    fn opens_fence(&self, bytes: &[u8]) -> bool {
        let rest = &bytes[self.span.end..];
        self.span.len() >= 3
            && self.starts_line(bytes)
            && memchr2(self.mark, b'\n', rest).is_none_or(|at| rest[at] == b'\n')
    }

    fn closes_fence(&self, opener: &Run, bytes: &[u8]) -> bool {
        self.mark == opener.mark
            && self.span.len() >= opener.span.len()
            && self.starts_line(bytes)
            && ends_line(&bytes[self.span.end..])
    }
}
