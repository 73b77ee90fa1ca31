//! What Discord's client shows for a message's content. Markup that is left open shows as it was typed.

#[derive(Default)]
pub(super) struct Read {
    pub(super) text: String,
    pub(super) code: Vec<String>,
    /// Whether a fence of code is never closed.
    pub(super) open_fence: bool,
}

const INVISIBLE: char = '\u{200b}';
const MARKS: [&str; 7] = ["***", "**", "__", "~~", "||", "*", "_"];
const LINE_MARKS: [&str; 8] = [">>> ", "> ", "### ", "## ", "# ", "-# ", "- ", "* "];

pub(super) fn read(content: &str) -> Read {
    let mut read = Read::default();
    read.take(content, true);
    read.text.retain(|c| c != INVISIBLE);
    read
}

/// What stands before the first `mark` that is not escaped, and what follows it.
fn until<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let mut escaped = false;
    let (at, _) = text.char_indices().find(|&(at, c)| {
        let found = !escaped && at > 0 && text[at..].starts_with(mark);
        escaped = !escaped && c == '\\';
        found
    })?;
    Some((&text[..at], &text[at + mark.len()..]))
}

fn is_address(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

impl Read {
    fn take(&mut self, mut rest: &str, mut line_start: bool) {
        while let Some(first) = rest.chars().next() {
            if line_start && let Some(after) = LINE_MARKS.iter().find_map(|mark| rest.strip_prefix(mark)) {
                rest = after;
                continue;
            }
            line_start = first == '\n';
            rest = self.markup(rest).unwrap_or_else(|| {
                self.text.push(first);
                &rest[first.len_utf8()..]
            });
        }
    }

    /// Reads the markup that `text` starts with, if any, and gives what follows it.
    fn markup<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (shown, rest) = if let Some(rest) = text.strip_prefix('\\') {
            rest.split_at(rest.chars().next().filter(char::is_ascii_punctuation)?.len_utf8())
        } else if let Some(rest) = text.strip_prefix("```") {
            self.open_fence |= !rest.contains("```");
            let (block, rest) = rest.split_once("```")?;
            let is_language = |line: &str| line.chars().all(|c| c.is_ascii_alphanumeric() || "_+-.#".contains(c));
            let code = block.split_once('\n').filter(|(line, _)| is_language(line)).map_or(block, |(_, code)| code);
            self.code.push(code.trim_matches('\n').replace(INVISIBLE, ""));
            (code.trim_matches('\n'), rest)
        } else if text.starts_with('`') {
            let (ticks, rest) = text.split_at(if text.starts_with("``") { 2 } else { 1 });
            rest.split_once(ticks)?
        } else if let Some(rest) = text.strip_prefix('<') {
            let (inner, rest) = rest.split_once('>').filter(|(inner, _)| !inner.contains(char::is_whitespace))?;
            let is_tag = inner.starts_with(['@', '#', ':']) || inner.starts_with("t:");
            (if is_tag { "(a tag)" } else { Some(inner).filter(|inner| is_address(inner))? }, rest)
        } else if is_address(text) {
            // A backslash in a bare address is part of it.
            text.split_at(text.find(|c: char| c.is_whitespace() || c == '<').unwrap_or(text.len()))
        } else if let Some(rest) = text.strip_prefix('[') {
            let (words, rest) = until(rest, "](")?;
            (words, rest.split_once(')').filter(|(url, _)| is_address(url.trim_start_matches('<')))?.1)
        } else {
            let (inner, rest) = MARKS.iter().find_map(|mark| until(text.strip_prefix(mark)?, mark))?;
            self.take(inner, false);
            return Some(rest);
        };
        self.text.push_str(shown);
        Some(rest)
    }
}
