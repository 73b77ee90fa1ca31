//! Cuts a reply into messages. A widget with controls joins the end of the text before it.

use antiphon_protocol::answer::ReceiptLine;
use antiphon_protocol::rows::{MessageRow, MessageStatus};
use antiphon_protocol::widgets::{Followup, FollowupKind, Permission, Segment};
use antiphon_runtime::Address;

use crate::engine::Bot;
use crate::engine::cards::About;
use crate::layout::{RichText, Style, split};

/// What a card may need for its own words, below the text that it joins.
const CARD_ROOM: usize = 600;
/// A chat takes about a message a second, and its other replies wait meanwhile.
const MAX_TEXT_PIECES: usize = 100;

/// One message of a reply.
pub(super) struct Piece {
    pub(super) text: RichText,
    pub(super) card: Option<About>,
}

struct Composer<'a> {
    bot: &'a Bot,
    address: &'a Address,
    pieces: Vec<Piece>,
    /// What has not been cut yet.
    text: RichText,
}

impl Bot {
    /// While a reply streams, its widgets are left out, since none of them works yet.
    pub(super) fn compose(&self, address: &Address, row: &MessageRow) -> Vec<Piece> {
        let mut composer = Composer { bot: self, address, pieces: Vec::new(), text: RichText::default() };
        let is_prose = |segment: &&Segment| matches!(segment, Segment::Text(_) | Segment::Code(_));
        // A failed reply ends with the offer to try again.
        let offers = usize::from(row.error.is_some()).min(row.segments.len());
        let (body, offer) = row.segments.split_at(row.segments.len() - offers);
        match row.status {
            MessageStatus::Streaming => body.iter().take_while(is_prose).for_each(|segment| composer.add(segment)),
            _ => body.iter().for_each(|segment| composer.add(segment)),
        }
        if let Some(error) = &row.error {
            composer.say(RichText::plain(format!("⚠️ {error}")));
        } else if row.status == MessageStatus::Interrupted {
            composer.say(RichText::italic("(Interrupted)"));
        }
        offer.iter().for_each(|segment| composer.add(segment));
        composer.cut();
        let mut texts = 0;
        composer.pieces.retain_mut(|piece| {
            texts += usize::from(piece.card.is_none());
            if piece.card.is_none() && texts == MAX_TEXT_PIECES + 1 {
                piece.text = RichText::italic("The rest of this reply is in the app.");
            }
            piece.card.is_some() || texts <= MAX_TEXT_PIECES + 1
        });
        composer.pieces
    }
}

impl Composer<'_> {
    fn say(&mut self, text: RichText) {
        self.text = std::mem::take(&mut self.text).paragraph(text);
    }

    fn add(&mut self, segment: &Segment) {
        let address = self.address.clone();
        match segment {
            Segment::Text(text) if !text.plain => self.say(RichText::from_markdown(&text.text)),
            Segment::Code(code) => self.say(RichText::block(&code.text, code.language.as_deref().unwrap_or_default())),
            Segment::Note(note) => self.say(RichText::italic(&note.text)),
            Segment::Config(card) => {
                let words = format!("The settings of {} are in the app.", card.plugin_id);
                self.say(
                    RichText::italic(words).then(self.link(" Open them", self.bot.site.conversation_link(&address))),
                );
            }
            Segment::Followups(followups) => self.add_followups(&followups.options),
            Segment::Task(task) if task.entity.is_some() => {
                self.attach(About::Task { address, id: task.thread_id.clone(), title: task.title.clone() }, CARD_ROOM);
            }
            _ => match segment.key() {
                Some(key) => {
                    if let Segment::Permission(card) = segment {
                        self.say(permission_text(card));
                    }
                    let capacity = self.bot.capacity.text;
                    let room = if matches!(segment, Segment::Form(_)) { capacity - CARD_ROOM } else { CARD_ROOM };
                    self.attach(About::Question { address, key: key.to_owned() }, room);
                }
                None => self.say(RichText::plain(segment.plain_text())),
            },
        }
    }

    /// A platform cannot fill in the composer or open a view, so only replies are buttons.
    fn add_followups(&mut self, options: &[Followup]) {
        let (mut lines, mut replies) = (RichText::default(), Vec::new());
        for option @ Followup { kind, payload, label } in options {
            let line = match kind {
                FollowupKind::Reply => {
                    replies.push(option.clone());
                    continue;
                }
                FollowupKind::Prompt if label == payload => RichText::code(payload),
                FollowupKind::Prompt => RichText::plain(format!("{label}: ")).then(RichText::code(payload)),
                FollowupKind::Navigate => match self.bot.site.link(payload).filter(|_| payload.starts_with('/')) {
                    Some(url) => self.link(label, Some(url)),
                    None => RichText::plain(format!("{label} (in the app)")),
                },
            };
            lines = lines.line(line);
        }
        self.say(lines);
        if !replies.is_empty() {
            self.attach(About::Followups { address: self.address.clone(), options: replies }, CARD_ROOM / 2);
        }
    }

    fn link(&self, words: &str, url: Option<String>) -> RichText {
        let Some(url) = url else { return RichText::default() };
        let label = words.trim_start();
        let gap = RichText::plain(&words[..words.len() - label.len()]);
        gap.then(RichText::styled(label, Style { link: Some(url), ..Style::default() }))
    }

    fn cut(&mut self) {
        let capacity = &self.bot.capacity;
        let parts = split(&std::mem::take(&mut self.text), capacity.text, capacity);
        self.pieces.extend(parts.into_iter().map(|text| Piece { text, card: None }));
    }

    fn attach(&mut self, card: About, room: usize) {
        self.cut();
        let (capacity, limit) = (&self.bot.capacity, self.bot.capacity.text - room);
        let last = self.pieces.pop_if(|piece| piece.card.is_none()).map(|piece| piece.text).unwrap_or_default();
        let mut parts = match (capacity.measure)(&last) {
            length if length <= limit => vec![last],
            _ if room > limit => vec![last, RichText::default()],
            _ => split(&last, limit, capacity),
        };
        let text = parts.pop().unwrap_or_default();
        self.pieces.extend(parts.into_iter().map(|text| Piece { text, card: None }));
        self.pieces.push(Piece { text, card: Some(card) });
    }
}

/// It is part of the text, and not of the card, so that it is never shortened.
fn permission_text(card: &Permission) -> RichText {
    let heading = RichText::bold(format!("Allow {}?", card.tool)).line(RichText::plain(&card.description));
    card.shown.iter().fold(heading, |text, ReceiptLine { label, text: value }| {
        text.line(RichText::bold(label.as_deref().unwrap_or("arguments"))).line(RichText::block(value, ""))
    })
}
