//! Fuzzy search over many short names, laid out so that a query reads memory in order.

use std::collections::BinaryHeap;

use memchr::memmem::Finder;

/// How a name matches a query, best first. A path's stem is its last part.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Whole,
    Stem,
    Start,
    InStem,
    Inside,
    ScatteredInStem,
    Scattered,
}

struct Entry {
    start: usize,
    stem: usize,
    end: usize,
    letters: u64,
}

#[derive(Default)]
pub(super) struct Names {
    /// All of them in lower case, end to end.
    folded: String,
    entries: Vec<Entry>,
}

/// A bit for each sort of byte in `text`. Most names lack one of a query's, and are never read.
fn letters(text: &str) -> u64 {
    text.bytes().fold(0, |bits, byte| bits | 1 << if byte.is_ascii_lowercase() { byte - b'a' } else { 26 + byte % 38 })
}

impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut all = Self::default();
        for name in names.into_iter().map(str::to_lowercase) {
            let (start, stem) = (all.folded.len(), name.rfind('/').map_or(0, |slash| slash + 1));
            all.entries.push(Entry { start, stem: start + stem, end: start + name.len(), letters: letters(&name) });
            all.folded.push_str(&name);
        }
        all
    }
}

impl Names {
    /// The best `count` matches that are no worse than `worst`, each with its length and its place in the list.
    pub(super) fn search(&self, query: &str, count: usize, worst: Fit) -> Vec<(Fit, usize, usize)> {
        let query = query.to_lowercase();
        let (wanted, finder, query) = (letters(&query), Finder::new(&query), query.as_bytes());
        let mut best: BinaryHeap<(Fit, usize, usize)> = BinaryHeap::with_capacity(count + 1);
        for (place, entry) in self.entries.iter().enumerate().filter(|(_, entry)| entry.letters & wanted == wanted) {
            let [name, stem] = [entry.start, entry.stem].map(|from| &self.folded.as_bytes()[from..entry.end]);
            let to_beat = best.peek().filter(|_| best.len() == count).map(|&(fit, length, _)| (fit, length));
            let counts = |fit: Fit| fit <= worst && to_beat.is_none_or(|to_beat| (fit, name.len()) < to_beat);
            let fit = match stem.strip_prefix(query) {
                _ if name == query => Fit::Whole,
                Some([] | [b'.', ..]) if !query.is_empty() => Fit::Stem,
                Some(_) => Fit::Start,
                None if name.starts_with(query) => Fit::Start,
                None if counts(Fit::InStem) && finder.find(stem).is_some() => Fit::InStem,
                None if counts(Fit::Inside) && finder.find(name).is_some() => Fit::Inside,
                None if counts(Fit::ScatteredInStem) && is_scattered(query, stem) => Fit::ScatteredInStem,
                None if counts(Fit::Scattered) && is_scattered(query, name) => Fit::Scattered,
                None => continue,
            };
            if counts(fit) {
                best.push((fit, name.len(), place));
                if best.len() > count {
                    best.pop();
                }
            }
        }
        best.into_sorted_vec()
    }
}

fn is_scattered(query: &[u8], name: &[u8]) -> bool {
    let mut rest = name.iter();
    query.iter().all(|wanted| rest.any(|byte| byte == wanted))
}
