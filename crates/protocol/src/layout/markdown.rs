//! Reads Markdown once, for every platform. What they have no style for is spelled out: lists, headings and tables.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use url::Url;

use super::{RichText, Style};
use crate::host::is_local_link;

/// A longer address is shown beside its words, where it can be cut.
const LONGEST_LINK: usize = 500;
/// Lists are indented this deep at most.
const DEEPEST_INDENT: usize = 6;
/// A table's columns are padded up to this many characters.
const WIDEST_COLUMN: usize = 40;

impl RichText {
    /// Markdown as styled text. Raw HTML stays text, and only links that work from another machine stay links.
    pub fn from_markdown(markdown: &str) -> Self {
        let mut writer = Writer::default();
        let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
        // The parser drops some lines that follow a lone carriage return.
        let markdown = crate::with_line_feeds(markdown);
        Parser::new_ext(&markdown, options).for_each(|event| writer.take(event));
        writer.text
    }
}

#[derive(Default)]
struct Writer {
    text: RichText,
    /// The line breaks that go before the next text.
    gap: usize,
    /// Whether a list item has only its bullet so far.
    after_bullet: bool,
    bold: usize,
    italic: usize,
    strike: usize,
    quote: usize,
    /// The open links and images. `Err` holds an address that is written out instead.
    links: Vec<Result<Option<String>, String>>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The info string and the content of an open block of code.
    code: Option<(String, String)>,
    table: Option<Vec<Vec<String>>>,
}

impl Writer {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Code(code) => self.write(&code, &Style { code: true, quote: self.quote > 0, ..Style::default() }),
            Event::Html(html) => {
                self.say(html.trim_end_matches(['\n', '\r']));
                self.skip(1);
            }
            Event::Text(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.say(&text),
            Event::SoftBreak | Event::HardBreak => self.skip(1),
            Event::TaskListMarker(done) => self.say(if done { "☑ " } else { "☐ " }),
            Event::Rule => {
                self.skip(2);
                self.say("———");
                self.skip(2);
            }
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Heading { .. } | Tag::Strong => self.bold += 1,
            Tag::Emphasis => self.italic += 1,
            Tag::Strikethrough => self.strike += 1,
            Tag::BlockQuote(_) => {
                self.gap = self.gap.max(1);
                self.quote += 1;
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.code = Some((info.into_string(), String::new())),
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code = Some(Default::default()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let indent = "   ".repeat(self.lists.len().saturating_sub(1).min(DEEPEST_INDENT));
                let number = self.lists.last_mut().and_then(Option::as_mut).map(|it| std::mem::replace(it, *it + 1));
                self.skip(1);
                self.say(&number.map_or_else(|| format!("{indent}• "), |number| format!("{indent}{number}. ")));
                self.after_bullet = true;
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let url = Url::parse(&dest_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
                self.links.push(match url.filter(|url| !is_local_link(url)).map(String::from) {
                    Some(url) if url.len() > LONGEST_LINK => Err(url),
                    url => Ok(url),
                });
            }
            Tag::Table(_) => self.table = Some(Vec::new()),
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|rows| rows.push(Vec::new())),
            Tag::TableCell => {
                self.table.iter_mut().filter_map(|rows| rows.last_mut()).for_each(|row| row.push(String::new()));
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Heading(_) | TagEnd::Strong => self.bold -= 1,
            TagEnd::Emphasis => self.italic -= 1,
            TagEnd::Strikethrough => self.strike -= 1,
            TagEnd::BlockQuote(_) => self.quote -= 1,
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Item => self.after_bullet = false,
            TagEnd::Link | TagEnd::Image => {
                if let Some(Err(url)) = self.links.pop() {
                    self.say(&format!(" ({url})"));
                }
            }
            TagEnd::CodeBlock => {
                let (info, code) = self.code.take().unwrap_or_default();
                self.write_block(&code, &info);
            }
            TagEnd::Table => {
                let rows = self.table.take().unwrap_or_default();
                self.write_block(&aligned(&rows), "");
            }
            _ => {}
        }
        use TagEnd::{BlockQuote, CodeBlock, Heading, HtmlBlock, List, Paragraph, Table};
        if matches!(tag, Paragraph | Heading(_) | BlockQuote(_) | List(_) | HtmlBlock | CodeBlock | Table) {
            self.skip(if self.lists.is_empty() { 2 } else { 1 });
        }
    }

    fn skip(&mut self, lines: usize) {
        if !self.after_bullet {
            self.gap = self.gap.max(lines);
        }
    }

    fn say(&mut self, text: &str) {
        let (bold, italic, strike, quote) = (self.bold > 0, self.italic > 0, self.strike > 0, self.quote > 0);
        let link = self.links.iter().find_map(|link| link.clone().ok().flatten());
        self.write(text, &Style { bold, italic, strike, quote, link, ..Style::default() });
    }

    fn write_block(&mut self, code: &str, info: &str) {
        self.gap = self.gap.max(1);
        for run in RichText::block(code, info).runs() {
            self.write(&run.text, &run.style);
        }
    }

    fn write(&mut self, text: &str, style: &Style) {
        let cell = self.table.as_mut().and_then(|rows| rows.last_mut()?.last_mut());
        if let Some(held) = self.code.as_mut().map(|(_, code)| code).or(cell) {
            return held.push_str(text);
        }
        if let Some(last) = self.text.runs().last() {
            let between = Style { quote: last.style.quote && style.quote, ..Style::default() };
            self.text.push(&"\n".repeat(self.gap), &between);
        }
        (self.gap, self.after_bullet) = (0, false);
        self.text.push(text, style);
    }
}

fn aligned(rows: &[Vec<String>]) -> String {
    let mut widths: Vec<usize> = vec![0; rows.iter().map(Vec::len).max().unwrap_or_default()];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = widths[column].max(cell.chars().count().min(WIDEST_COLUMN));
    }
    let line = |row: &Vec<String>| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join(" | ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
