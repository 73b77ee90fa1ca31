//! Follows the nesting of JSON a byte at a time, and tells early whether it is meant as generated UI.
//!
//! It is if an object has a `root` and an object of `elements`, or is a patch to either. JSON that shows any other
//! top-level member or path before that is ordinary. Whether it is valid is for the real parser to say.

/// Levels of nesting, as many as [`Outline::lists`] has bits.
const MAX_DEPTH: u32 = u32::BITS;

/// Enough of a string to tell the names and paths that matter apart.
const WORD: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Verdict {
    #[default]
    Unsure,
    Ordinary,
    Ui,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Token {
    #[default]
    None,
    String,
    Escape,
    Slash,
    Comment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Member {
    Root,
    Elements,
    Op,
    Path,
    Other,
}

/// What the current top-level object has shown.
#[derive(Clone, Copy, Debug, Default)]
struct Signs {
    root: bool,
    elements: bool,
    operation: bool,
    path_in_tree: bool,
    path_in_state: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outline {
    pub(super) verdict: Verdict,
    /// Whether it cannot be a run of JSON objects.
    pub(super) broken: bool,
    /// Whether it has begun as generated UI would.
    pub(super) promising: bool,
    pub(super) depth: u32,
    /// One bit for each open level, innermost lowest: set for a list.
    lists: u32,
    token: Token,
    /// The top-level member whose value is being read.
    member: Option<Member>,
    signs: Signs,
    word: [u8; WORD],
    word_length: usize,
}

impl Outline {
    pub(super) fn read(&mut self, byte: u8) {
        match (self.token, byte) {
            (Token::None, _) => self.structure(byte),
            (Token::Comment, b'\n') => self.token = Token::None,
            (Token::Comment, _) => {}
            (Token::Slash, b'/') => self.token = Token::Comment,
            (Token::Slash, _) | (_, b'\n') => {
                self.token = Token::None;
                self.break_off();
            }
            (Token::Escape, _) => self.token = Token::String,
            (Token::String, b'\\') => self.token = Token::Escape,
            (Token::String, b'"') => {
                self.token = Token::None;
                if self.depth == 1 && self.verdict == Verdict::Unsure {
                    self.end_word();
                }
            }
            (Token::String, _) => {
                if let Some(slot) = self.word.get_mut(self.word_length) {
                    *slot = byte;
                    self.word_length += 1;
                }
            }
        }
    }

    /// What would close everything that is open.
    pub(super) fn closers(&self) -> impl Iterator<Item = char> {
        (0..self.depth).map(|level| if self.lists >> level & 1 == 1 { ']' } else { '}' })
    }

    fn structure(&mut self, byte: u8) {
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' => {}
            b'/' if self.promising => self.token = Token::Slash,
            b',' if self.depth <= 1 && self.promising => self.member = None,
            b'{' if self.depth == 0 => {
                (self.depth, self.lists, self.member, self.signs) = (1, 0, None, Signs::default())
            }
            _ if self.depth == 0 => self.break_off(),
            b'"' => (self.token, self.word_length) = (Token::String, 0),
            b'}' | b']' => {
                (self.depth, self.lists) = (self.depth - 1, self.lists >> 1);
                // A patch to `/state` could be to any document, so the next line decides.
                if self.depth == 0 && !(self.signs.operation && self.signs.path_in_state) {
                    self.decide(Verdict::Ordinary);
                }
            }
            b'{' | b'[' => {
                if self.depth == 1 {
                    self.open_member(byte == b'{');
                }
                (self.depth, self.lists) = (self.depth.saturating_add(1), self.lists << 1 | u32::from(byte == b'['));
                if self.depth > MAX_DEPTH {
                    self.break_off();
                }
            }
            _ if self.depth == 1 && self.member.is_none() => self.decide(Verdict::Ordinary),
            _ => {}
        }
    }

    fn open_member(&mut self, is_object: bool) {
        match self.member {
            Some(Member::Elements) if is_object => self.signs.elements = true,
            Some(Member::Other) => {}
            _ => self.decide(Verdict::Ordinary),
        }
        self.weigh();
    }

    fn end_word(&mut self) {
        let signs = &mut self.signs;
        let in_patch = signs.operation || signs.path_in_tree || signs.path_in_state;
        match (self.member, &self.word[..self.word_length]) {
            (None, b"root") => self.member = Some(Member::Root),
            (None, b"elements") => self.member = Some(Member::Elements),
            (None, b"state") => self.member = Some(Member::Other),
            (None, b"op") => self.member = Some(Member::Op),
            (None, b"path") => self.member = Some(Member::Path),
            (None, b"value" | b"from") if in_patch => self.member = Some(Member::Other),
            (Some(Member::Root), _) => signs.root = true,
            (Some(Member::Op), b"add" | b"remove" | b"replace" | b"move" | b"copy" | b"test") => signs.operation = true,
            (Some(Member::Path), path) if path == b"/root" || is_at(path, b"/elements") => signs.path_in_tree = true,
            (Some(Member::Path), path) if is_at(path, b"/state") => signs.path_in_state = true,
            (Some(Member::Other), _) => {}
            _ => return self.decide(Verdict::Ordinary),
        }
        self.promising = true;
        self.weigh();
    }

    fn weigh(&mut self) {
        let Signs { root, elements, operation, path_in_tree, .. } = self.signs;
        if (root && elements) || (operation && path_in_tree) {
            self.decide(Verdict::Ui);
        }
    }

    fn break_off(&mut self) {
        self.broken = true;
        self.decide(Verdict::Ordinary);
    }

    /// The first verdict stands.
    fn decide(&mut self, verdict: Verdict) {
        if self.verdict == Verdict::Unsure {
            self.verdict = verdict;
        }
    }
}

/// Whether `path` is `member`, or within it.
fn is_at(path: &[u8], member: &[u8]) -> bool {
    path.strip_prefix(member).is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
}
