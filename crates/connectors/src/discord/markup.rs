//! Styled text in Discord's Markdown.
//!
//! Each run is closed on its own line and all other markup is escaped, so any part of a split text is valid alone.

use crate::layout::{RichText, Style, utf16_len};

/// Shows as nothing. It keeps neighbouring marks apart, and backticks in code, where nothing can be escaped.
const GAP: char = '\u{200b}';
/// These are markup wherever they stand. `<` starts mentions, channels, emoji and timestamps.
const MARKS: [char; 8] = ['\\', '*', '_', '~', '`', '|', '<', '['];

pub(super) fn measure(text: &RichText) -> usize {
    utf16_len(&write(text))
}

pub(super) fn write(text: &RichText) -> String {
    let mut out = String::new();
    for run in text.runs() {
        if let Some(language) = &run.style.block {
            keep_apart(&mut out, "`");
            let code = run.text.replace("```", &format!("``{GAP}`{GAP}"));
            out.extend(["```", language, "\n", &code, "\n```"]);
            continue;
        }
        for line in run.text.split_inclusive('\n') {
            if run.style.quote && (out.is_empty() || out.ends_with('\n')) {
                out.push_str("> ");
            }
            write_line(&mut out, line, &run.style);
        }
    }
    out
}

fn keep_apart(out: &mut String, next: &str) {
    if next.starts_with(['*', '~', '`']) && out.ends_with(&next[..1]) {
        out.push(GAP);
    }
}

fn write_line(out: &mut String, line: &str, style: &Style) {
    // Marks count only right beside their words.
    let (before, words) = line.split_at(line.len() - line.trim_start().len());
    let (words, after) = words.split_at(words.trim_end().len());
    out.push_str(before);
    if style.code && !words.is_empty() {
        keep_apart(out, "`");
        match words.contains('`') {
            true => out.push_str(&format!("``{GAP}{}``", words.replace('`', &format!("`{GAP}")))),
            false => out.extend(["`", words, "`"]),
        }
    } else if !words.is_empty() {
        let marks = [(style.strike, "~~"), (style.bold, "**"), (style.italic, "*")];
        let opening: String = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect();
        keep_apart(out, &opening);
        out.push_str(&opening);
        match &style.link {
            Some(url) => write_link(out, words, url),
            None => write_words(out, words),
        }
        out.extend(opening.chars().rev());
    }
    out.push_str(after);
}

fn write_link(out: &mut String, words: &str, url: &str) {
    let target = url.replace('(', "%28").replace(')', "%29");
    if words.trim_end_matches('/') == url.trim_end_matches('/') {
        out.extend(["<", url, ">"]);
    } else if words.contains(MARKS) || words.contains(']') || words.contains("://") {
        // Discord masks no link with an address, and escapes are not dependable inside one.
        write_words(out, words);
        out.extend([" (<", &target, ">)"]);
    } else {
        out.extend(["[", words, "](<", &target, ">)"]);
    }
}

/// Writes part of a line so that it shows as it is.
fn write_words(out: &mut String, mut words: &str) {
    while let Some(c) = words.chars().next() {
        if let Some(address) = leading_address(words) {
            // A backslash would become part of it.
            out.extend(["<", address, ">"]);
            words = &words[address.len()..];
            continue;
        }
        if MARKS.contains(&c) || opens_line(out, c) {
            out.push('\\');
        }
        out.push(c);
        words = &words[c.len_utf8()..];
    }
}

/// Whether `c` would make this line a heading, a quotation or an item of a list.
fn opens_line(out: &str, c: char) -> bool {
    let before = match c {
        '#' | '>' | '-' => out,
        '.' if out.ends_with(|c: char| c.is_ascii_digit()) => out.trim_end_matches(|c: char| c.is_ascii_digit()),
        _ => return false,
    };
    let before = before.trim_end_matches(' ');
    let before = before.strip_suffix('>').unwrap_or(before);
    before.is_empty() || before.ends_with('\n')
}

/// The web address that `text` starts with, less the punctuation of the sentence around it.
fn leading_address(text: &str) -> Option<&str> {
    let scheme = ["https://", "http://"].into_iter().find(|scheme| text.starts_with(scheme))?;
    let end = text.find(|c: char| c.is_whitespace() || "<>`".contains(c)).unwrap_or(text.len());
    let is_punctuation = |c: char| ".,;:!?'\"]".contains(c) || c == ')' && !text[..end].contains('(');
    Some(text[..end].trim_end_matches(is_punctuation)).filter(|address| address.len() > scheme.len())
}
