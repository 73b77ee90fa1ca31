//! Cuts long text into messages.

use super::{Capacity, RichText};

/// No character takes more bytes for each UTF-16 unit.
const BYTES_PER_UNIT: usize = 3;

/// `text` in parts that each measure at most `limit`. None is blank, and only white space at the cuts is lost.
///
/// A cut falls after a paragraph, a line or a word if there is one in the second half of the part. It depends only on
/// the text near it, so the earlier parts of a growing text stay the same.
pub fn split(text: &RichText, limit: usize, capacity: &Capacity) -> Vec<RichText> {
    let plain = text.to_plain();
    let lengths = text.runs().iter().map(|run| run.text.len());
    let starts: Vec<usize> = lengths.scan(0, |at, length| Some(std::mem::replace(at, *at + length))).collect();
    let (mut parts, mut at, end) = (Vec::new(), 0, plain.trim_end().len());
    while at < end {
        // Blank lines are skipped, and the indentation of the first other line is kept.
        let gap = &plain[at..end - plain[at..end].trim_start().len()];
        at += gap.rfind('\n').map_or(0, |newline| newline + 1);
        let fits = |to: usize| (capacity.measure)(&text.slice(&starts, at..plain.floor_char_boundary(to))) <= limit;
        let (mut low, mut high) = (plain.ceil_char_boundary(at + 1), end.min(at + limit * BYTES_PER_UNIT));
        if fits(high) {
            low = high;
        }
        while low < high {
            let middle = (low + high).div_ceil(2);
            (low, high) = if fits(middle) { (middle, high) } else { (low, middle - 1) };
        }
        let mut cut = plain.floor_char_boundary(low);
        if cut < end {
            let half = plain.floor_char_boundary(at + (cut - at) / 2);
            let gap = ["\n\n", "\n", " "].iter().find_map(|gap| Some(half + plain[half..cut].rfind(gap)? + 1));
            cut = gap.unwrap_or(cut);
        }
        let part = text.slice(&starts, at..at + plain[at..cut].trim_end().len());
        parts.extend((!part.is_blank()).then_some(part));
        at = cut;
    }
    parts
}
