//! Shows replies and cards, and remembers which messages hold them.

use std::time::Duration;

use antiphon_protocol::rows::{InteractionRow, InteractionStatus, MessageRow, MessageStatus};
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Address, Anchor, Bridge, Changes};
use serde::{Deserialize, Serialize};

use super::compose::Piece;
use super::writing::unless_gone;
use super::{Courier, Setback, Shown};
use crate::engine::cards::{About, Card, Draft, Face, Focus, Life, card_key, draft_key, focus_key, reply_key};
use crate::layout::{Message, RichText};

/// A draft waits for this many characters, so that the notification of it says something.
const SHORTEST_DRAFT: usize = 12;
/// How long a tap on a closed card is still told why it does nothing.
const CLOSED_LIFE: Duration = Duration::from_hours(7 * 24);
/// How long suggestions can be used.
pub(super) const SUGGESTION_LIFE: Duration = Duration::from_hours(30 * 24);

/// A conversation, and its incarnation.
pub(super) type Home<'a> = (&'a Address, Anchor);

/// A message of a reply that is not yet all there.
#[derive(Clone, Serialize, Deserialize)]
struct Part {
    shown: Shown,
    /// Whether a card has taken it over.
    carded: bool,
}

impl Courier {
    /// Shows what there is of a streaming reply, and says whether that is anything.
    pub(super) async fn show_draft(
        &self,
        home: Home<'_>,
        key: &str,
        row: &MessageRow,
        changes: &mut Changes,
    ) -> Result<bool, Setback> {
        let pieces = self.bot.compose(home.0, row);
        if pieces.first().is_none_or(|piece| piece.text.to_plain().chars().count() < SHORTEST_DRAFT) {
            return Ok(false);
        }
        self.show_pieces(home.1, key, pieces, true, changes).await.map(|()| true)
    }

    pub(super) async fn show_reply(
        &self,
        home: Home<'_>,
        key: &str,
        row: &MessageRow,
        changes: &mut Changes,
    ) -> Result<(), Setback> {
        self.show_pieces(home.1, key, self.bot.compose(home.0, row), false, changes).await
    }

    /// Brings a question's card up to date. An open one that has none is shown on its own.
    pub(super) async fn show_question(
        &self,
        home: Home<'_>,
        key: &str,
        row: &InteractionRow,
        changes: &mut Changes,
    ) -> Result<(), Setback> {
        let id = self.card_id(Some(home.1), key);
        if let Some(card) = self.card(&id).await?.filter(|card| card.shown.is_some()) {
            return self.show_card(&id, card, Some(row), None, changes).await.map(drop);
        }
        let is_theirs = self.person.as_ref().is_none_or(|person| Bridge::may_answer(person, row));
        if row.status != InteractionStatus::Open || !is_theirs {
            return Ok(());
        }
        let by_another = self.person.as_ref().is_some_and(|person| person.id != row.asked_by.id);
        let asker = by_another.then(|| Segment::note(format!("From {}, through {}:", row.asked_by.name, home.0.kind)));
        let segments = asker.into_iter().chain(row.lead()).chain([row.block.clone()]);
        let status = MessageStatus::Completed;
        let alone = MessageRow { reply_to: None, status, segments: segments.collect(), error: None, created_at: 0 };
        self.show_reply(home, key, &alone, changes).await
    }

    pub(super) async fn show_request(&self, account: &str, changes: &mut Changes) -> Result<(), Setback> {
        let id = self.card_id(None, &format!("request {account}"));
        let card = match (self.card(&id).await?, self.bot.bridge.request(account).await?) {
            (Some(card), _) => card,
            (None, Some(request)) => Card {
                turn: request.asked_at,
                ..Card::new(&self.chat, None, About::Request(request.account), RichText::default())
            },
            (None, None) => return Ok(()),
        };
        self.show_card(&id, card, None, None, changes).await.map(drop)
    }

    /// Brings a card up to date, if this chat shows it.
    pub(super) async fn refresh(&self, id: &str, changes: &mut Changes) -> Result<(), Setback> {
        match self.card(id).await? {
            Some(card) => self.show_card(id, card, None, None, changes).await.map(drop),
            None => Ok(()),
        }
    }

    pub(in crate::engine) fn card_id(&self, anchor: Option<Anchor>, name: &str) -> String {
        self.bot.card_id(&self.chat, anchor, name)
    }

    async fn card(&self, id: &str) -> Result<Option<Card>, Setback> {
        Ok(self.bot.bridge.note(&card_key(id)).await?.value)
    }

    /// Progress is stored after each message, so a crash or a setback repeats at most one.
    async fn show_pieces(
        &self,
        anchor: Anchor,
        key: &str,
        pieces: Vec<Piece>,
        is_draft: bool,
        changes: &mut Changes,
    ) -> Result<(), Setback> {
        let sheet = format!("sheet {}", self.card_id(Some(anchor), key));
        let mut parts: Vec<Part> = self.bot.bridge.note(&sheet).await?.value.unwrap_or_default();
        let count = pieces.len();
        for (index, Piece { text, card }) in pieces.into_iter().enumerate() {
            let (earlier, name) = (parts.get(index), format!("{sheet} {index}"));
            let part = match card {
                _ if earlier.is_some_and(|part| part.carded) => continue,
                None => {
                    let shown = self.put(earlier.map(|part| &part.shown), &text.into(), &name).await?;
                    if earlier.is_some_and(|part| part.shown.print == shown.print) {
                        continue;
                    }
                    Part { shown, carded: false }
                }
                Some(about) => {
                    let id = self.card_id(Some(anchor), about.name().unwrap_or(&name));
                    let card = Card::new(&self.chat, Some(anchor), about, text);
                    let card = Card { shown: earlier.map(|part| part.shown.clone()), ..card };
                    let Some(shown) = self.show_card(&id, card, None, Some(&name), changes).await? else { continue };
                    Part { shown, carded: true }
                }
            };
            parts.splice(index.min(parts.len())..parts.len().min(index + 1), [part]);
            if is_draft || index + 1 < count {
                changes.keep(&sheet, &parts, Some(anchor), Some(SUGGESTION_LIFE))?;
                std::mem::replace(changes, self.bot.bridge.changes()).commit().await?;
            }
        }
        if !is_draft {
            for Part { shown, .. } in parts.iter().skip(count) {
                self.remove(shown.ids()).await?;
            }
            changes.forget(&sheet);
        }
        Ok(())
    }

    /// Makes a card's message match what is stored. `new` names the message of a card that is not stored yet.
    async fn show_card(
        &self,
        id: &str,
        mut card: Card,
        question: Option<&InteractionRow>,
        new: Option<&str>,
        changes: &mut Changes,
    ) -> Result<Option<Shown>, Setback> {
        let bridge = &self.bot.bridge;
        let draft: Draft = bridge.note(&draft_key(id, None)).await?.value.unwrap_or_default();
        let read = match (&card.about, question) {
            (About::Question { address, key }, None) => bridge.question(address, key).await?,
            _ => None,
        };
        let question = question.or(read.as_ref());
        let moves = card.shown.is_some() && card.anchor.is_some() && new.is_none() && draft.turn != card.turn;
        let Some(Face { text, rows, life, listener }) = self.face(id, &card, &draft, question, changes).await? else {
            return Ok(card.shown);
        };
        if life != Life::Closed && (new.is_some() || card.shown.is_none()) {
            if let Some(question) = question {
                self.show_files(id, card.anchor, question).await?;
            }
            // It is stored before it is seen, so that no tap or typed answer can come first.
            let mut early = bridge.changes();
            early.keep(&card_key(id), &card, card.anchor, Some(SUGGESTION_LIFE))?;
            if let Some((person, as_form)) = &listener {
                let key = focus_key(&self.chat, person);
                let focus: Focus = bridge.note(&key).await?.value.unwrap_or_default();
                early.keep(&key, &focus.on(id, *as_form, self.bot.runtime().now()), card.anchor, None)?;
            }
            early.commit().await?;
        }
        // After a typed answer the card goes on below it, and the old message keeps only its words.
        let left = card.shown.take_if(|_| moves && life != Life::Closed);
        if left.is_some() {
            card.lead = RichText::default();
        }
        let message = Message { text: self.bot.fit(card.lead.clone(), text), rows };
        let name = new.map_or_else(|| format!("{id} {} {}", card.turn, draft.turn), str::to_owned);
        let shown = self.put(card.shown.as_ref(), &message, &name).await?;
        let is_moved = card.shown.as_ref().is_none_or(|earlier| earlier.id != shown.id);
        let words = std::mem::replace(&mut card.words, message.text);
        card.shown = Some(shown.clone());
        card.turn = if card.anchor.is_some() { draft.turn } else { card.turn };
        match life {
            Life::Open => changes.keep(&card_key(id), &card, card.anchor, None)?,
            Life::Fading => changes.keep(&card_key(id), &card, card.anchor, Some(SUGGESTION_LIFE))?,
            Life::Closed if card.anchor.is_none() => changes.forget(&card_key(id)),
            Life::Closed => changes.keep(&card_key(id), &card, card.anchor, Some(CLOSED_LIFE))?,
        }
        if matches!(card.about, About::Question { .. }) && life == Life::Open && (is_moved || new.is_some()) {
            changes.keep(&reply_key(&self.chat, &shown.id), &id, card.anchor, Some(SUGGESTION_LIFE))?;
        }
        if let Some(left) = left {
            std::mem::replace(changes, bridge.changes()).commit().await?;
            let bare = Message::from(words);
            unless_gone(self.bot.pacer.pace(&self.chat, self.bot.adapter.edit(&self.chat, &left.id, &bare)).await)?;
        }
        Ok(Some(shown))
    }
}
