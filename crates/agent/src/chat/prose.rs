//! Picks the `text` member out of a JSON object while that is still arriving.

/// A reply that does not start as a JSON object, from a server that ignored the schema, is passed on whole.
#[derive(Default)]
pub(super) struct Prose {
    is_json: Option<bool>,
    depth: usize,
    in_string: bool,
    /// Whether the string that is open, or comes next, is a member's value.
    after_colon: bool,
    key: String,
    /// An escape that is not complete. A surrogate pair is two in a row.
    escape: String,
}

impl Prose {
    /// Reads a chunk, and gives the words in it.
    pub(super) fn push(&mut self, chunk: &str) -> String {
        let Some(first) = self.is_json.or_else(|| chunk.trim_start().chars().next().map(|c| c == '{')) else {
            return String::new();
        };
        if !*self.is_json.insert(first) {
            return chunk.to_owned();
        }
        let mut words = String::new();
        for c in chunk.chars() {
            if !self.in_string {
                self.read_structure(c);
            } else if let Some(c) = self.read_string(c).filter(|_| self.depth == 1) {
                match self.after_colon {
                    false => self.key.push(c),
                    true if self.key == "text" => words.push(c),
                    true => {}
                }
            }
        }
        words
    }

    fn read_structure(&mut self, c: char) {
        match c {
            '"' => self.in_string = true,
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth = self.depth.saturating_sub(1),
            ':' if self.depth == 1 => self.after_colon = true,
            ',' if self.depth == 1 => (self.after_colon, self.key) = (false, String::new()),
            _ => {}
        }
    }

    fn read_string(&mut self, c: char) -> Option<char> {
        if self.escape.is_empty() && c != '\\' {
            self.in_string = c != '"';
            return self.in_string.then_some(c);
        }
        self.escape.push(c);
        if let Ok(decoded) = serde_json::from_str::<char>(&format!("\"{}\"", self.escape)) {
            self.escape.clear();
            return Some(decoded);
        }
        // A broken escape ends at the first character that could not be part of one.
        if self.escape.len() >= r"\ud83d\ude00".len() || !(c.is_ascii_hexdigit() || matches!(c, '\\' | 'u')) {
            self.escape.clear();
            return self.read_string(c).filter(|_| c != '\\');
        }
        None
    }
}
