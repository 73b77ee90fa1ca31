//! Finds definitions in source code by the look of their first line. It parses no language, so it needs no grammar.

const EXTENSIONS: &[&str] = &[
    "bash", "c", "cc", "cjs", "cpp", "cs", "cts", "cxx", "dart", "ex", "exs", "go", "h", "hpp", "java", "js", "jsx",
    "kt", "lua", "mjs", "mts", "php", "proto", "py", "rb", "rs", "scala", "sh", "swift", "ts", "tsx", "zig",
];

/// A longer line is generated code.
const LONGEST_LINE: usize = 400;
const DEFINITION_LINES: usize = 200;

pub(super) struct Symbol {
    pub(super) name: Box<str>,
    /// Counted from 1.
    pub(super) line: usize,
}

pub(super) fn is_source(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, extension)| EXTENSIONS.contains(&extension) && !stem.ends_with(".min"))
}

pub(super) fn find(text: &str) -> Vec<Symbol> {
    let symbol = |(line, number)| Some(Symbol { name: defined(line)?.into(), line: number });
    text.lines().zip(1..).filter_map(symbol).collect()
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').unwrap_or(text.len()))
}

fn defined(line: &str) -> Option<&str> {
    let mut rest = line.trim_start();
    let is_top = rest.len() == line.len();
    let mut is_member = false;
    while line.len() <= LONGEST_LINE {
        let (word, after) = split_word(rest);
        // The parentheses of `pub(crate)`, and of a Go method's receiver.
        let qualified = after.trim_start().strip_prefix('(').filter(|_| matches!(word, "pub" | "func"));
        let after = qualified.and_then(|inside| Some(inside.split_once(')')?.1)).unwrap_or(after);
        let next = after.trim_start_matches([' ', '\t', '*', '!']);
        let (name, tail) = split_word(next.strip_prefix("self.").unwrap_or(next));
        let name = Some(name).filter(|name| name.starts_with(|c: char| !c.is_numeric()));
        match word {
            "public" | "private" | "protected" | "internal" => is_member = true,
            "pub" | "export" | "default" | "async" | "unsafe" | "extern" | "abstract" | "final" | "open"
            | "override" | "sealed" | "data" | "declare" | "inline" | "local" | "suspend" | "typedef" => {}
            "const" | "enum" if matches!(name, Some("fn" | "enum" | "class" | "unsafe")) => {}
            "static" if is_member || !tail.starts_with(':') => {}
            "fn" | "def" | "defp" | "defmodule" | "func" | "fun" | "function" | "class" | "struct" | "enum"
            | "trait" | "interface" | "union" | "protocol" | "record" | "object" | "module" | "message"
            | "macro_rules" => return name.filter(|_| !tail.starts_with(" *")),
            "const" | "static" | "let" | "var" | "val" | "type" | "mod" => return name.filter(|_| is_top),
            _ => return function_after_type(rest).filter(|_| is_top || is_member),
        }
        rest = next;
    }
    None
}

/// The name in `int main(void) {`, as C, Java and their kin write it.
fn function_after_type(text: &str) -> Option<&str> {
    let (head, _) = text.split_once('(').filter(|_| text.trim_end().ends_with(['{', ')']))?;
    let (kind, name) = head.rsplit_once([' ', '*', '&', ':'])?;
    let is_statement = matches!(split_word(kind).0, "" | "await" | "return" | "if" | "for" | "while" | "with" | "impl");
    (!is_statement && !head.contains(['=', '.', '"']) && !name.is_empty() && split_word(name).1.is_empty())
        .then_some(name)
}

/// The definition on this line with the comments above it, as far as its indentation goes.
pub(super) fn definition(text: &str, line: usize) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (at, depth) = (line - 1, indent(lines[line - 1]));
    let is_lead = |line: &&&str| line.trim_start().starts_with(['/', '*', '#', '@']);
    let first = at - lines[..at].iter().rev().take(DEFINITION_LINES / 4).take_while(is_lead).count();
    let mut end = line;
    for (next, number) in lines[line..].iter().zip(line + 1..) {
        let words = next.trim();
        let is_edge = words.starts_with([')', ']', '}', '{']) || matches!(words, "end" | "where");
        if number - first > DEFINITION_LINES {
            return format!("{}\n[Cut at line {end}.]", lines[first..end].join("\n"));
        } else if indent(next) > depth || indent(next) == depth && is_edge {
            end = number;
        } else if !words.is_empty() {
            break;
        }
    }
    lines[first..end].join("\n")
}
