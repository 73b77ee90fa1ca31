//! Widget markers in text: reading them, whole or as they stream, and writing them. `docs/markers.md` has the syntax.
//!
//! ```
//! use antiphon_protocol::marker::{self, Registry};
//! use antiphon_protocol::widgets::{Choice, Segment};
//!
//! let segments = marker::parse("Hungry?\n[CHOICE:lunch]\nsoup=Soup\n[/CHOICE]", &Registry::default());
//! assert_eq!(segments, [Segment::text("Hungry?\n"), Choice::new("lunch").option("soup", "Soup").into()]);
//! ```

mod bare;
mod block;
mod body;
mod draft;
mod escape;
mod form;
mod input;
mod json;
mod line;
mod outline;
mod output;
mod registry;
mod scanner;
mod spans;
mod tag;
mod write;

use std::sync::Arc;

use self::input::Input;
pub use self::json::read_json5;
pub use self::registry::{InlineKind, Registry};
use self::scanner::Scanner;
pub use self::write::serialize;
use crate::people::Role;
use crate::rows::Piece;
use crate::widgets::Segment;

/// Splits a finished text into prose, code and widgets. Whatever is not a valid marker stays prose.
pub fn parse(text: &str, registry: &Registry) -> Vec<Segment> {
    Scanner::default().finish(text, registry)
}

/// [`parse`], for a reply to someone with this role. Below [`LEAST_ROLE`](crate::ui::LEAST_ROLE), generated UI is code.
pub fn parse_for(role: Role, text: &str, registry: &Registry) -> Vec<Segment> {
    Scanner::for_role(role).finish(text, registry)
}

/// [`parse`], for text that arrives in chunks. The result does not depend on where they are cut.
#[derive(Debug)]
pub struct Parser {
    registry: Arc<Registry>,
    scanner: Scanner,
    /// What the scanner has not consumed.
    pending: String,
    /// How long `pending` must be before it is scanned again.
    next_scan: usize,
}

impl Parser {
    /// A parser at the start of a text.
    pub fn new(registry: Arc<Registry>) -> Self {
        Self { registry, scanner: Scanner::default(), pending: String::new(), next_scan: 0 }
    }

    /// The same, with the result of [`parse_for`].
    pub fn for_role(role: Role, registry: Arc<Registry>) -> Self {
        Self { scanner: Scanner::for_role(role), ..Self::new(registry) }
    }

    /// Reads the next chunk.
    pub fn push(&mut self, chunk: &str) {
        /// Bytes that are cheap enough to read again after every chunk.
        const SHORT: usize = 128;

        self.pending.push_str(chunk);
        if self.pending.len() < self.next_scan {
            return;
        }
        let consumed = self.scanner.scan(Input { text: &self.pending, complete: false }, &self.registry);
        self.pending.drain(..consumed);
        // An undecided tail is read from its start each time. Letting a long one grow by a share first keeps that linear.
        let undecided = self.pending.len() - self.scanner.already_read();
        self.next_scan = if undecided > SHORT { self.pending.len() + undecided / 8 } else { 0 };
    }

    /// What has become certain since the last call, as at most one piece for each segment.
    /// Folded with [`apply_pieces`](crate::widgets::apply_pieces), the pieces so far are a prefix of the final result.
    /// Generated UI is the exception: it is handed out unfinished, and replaced as it grows or if it proves invalid.
    pub fn take_pieces(&mut self) -> Vec<Piece> {
        self.scanner.take_pieces()
    }

    /// Whether an opener has been recognised, and its text is held back until it proves to be a widget or not.
    pub fn holding(&self) -> bool {
        self.scanner.holding()
    }

    /// Ends the text, and gives all of its segments, including those already taken as pieces.
    pub fn finish(self) -> Vec<Segment> {
        self.scanner.finish(&self.pending, &self.registry)
    }
}
