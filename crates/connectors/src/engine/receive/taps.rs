//! Taps. Each is looked up and checked against what is stored, so a stale, repeated or forged one changes nothing.

use antiphon_protocol::answer::Submission;
use antiphon_protocol::composer::ComposerInput;
use antiphon_protocol::pairing::PairingDecision;
use antiphon_protocol::people::Role;
use antiphon_protocol::rows::InteractionRow;
use antiphon_protocol::widgets::{Choice, Segment};
use antiphon_runtime::{Address, Anchor, Error, ErrorKind};

use super::{Event, Sender};
use crate::engine::cards::{About, Card, Draft, Focus, Stage, Tap, Verb, card_key, choice_of, draft_key};
use crate::engine::delivery::{Courier, Say};
use crate::layout::{Input, Modal, ModalField};
use crate::{Entered, Response};

/// A card's question, which the sender may answer now.
pub(super) struct Asked {
    pub(super) card: String,
    pub(super) anchor: Option<Anchor>,
    pub(super) address: Address,
    pub(super) key: String,
    pub(super) row: InteractionRow,
}

pub(super) fn stale() -> Error {
    Error::new(ErrorKind::Conflict, "not_open", "That button no longer does anything.")
}

impl Event<'_> {
    pub(super) async fn card(&self, id: &str) -> Result<Option<Card>, Error> {
        let card: Option<Card> = self.bot.bridge.note(&card_key(id)).await?.value;
        // What was meant for a private chat's topic can end up outside it.
        let here = &self.incoming.chat;
        Ok(card.filter(|Card { chat, .. }| chat == here || !chat.room && !here.room && chat.id == here.id))
    }

    pub(super) async fn asked(&self, from: &Sender, id: &str, card: Card) -> Result<Asked, Error> {
        let About::Question { address, key } = card.about else { return Err(stale()) };
        let row = self.bot.bridge.open_question(&from.person, &address, &key).await?;
        Ok(Asked { card: id.to_owned(), anchor: card.anchor, address, key, row })
    }

    /// Reads a draft. The changes lose their race if anyone else writes it first.
    pub(super) async fn draft(&mut self, card: &str, person: Option<&str>) -> Result<Draft, Error> {
        let note = self.bot.bridge.note(&draft_key(card, person)).await?;
        self.changes.rely_on(&note);
        Ok(note.value.unwrap_or_default())
    }

    /// Stores a card's own draft, and has the card shown again.
    pub(super) fn redraw(&mut self, card: &str, anchor: Option<Anchor>, draft: &Draft) -> Result<(), Error> {
        let life = anchor.is_none().then_some(std::time::Duration::from_hours(7 * 24));
        self.changes.keep(&draft_key(card, None), draft, anchor, life)?;
        self.say(Say::Refresh(card.to_owned()))
    }

    /// Answers or dismisses a question. Every chat that shows it hears of that from the runtime.
    pub(super) async fn close(mut self, from: &Sender, asked: &Asked, answer: Option<Submission>) -> Result<(), Error> {
        if matches!(asked.row.block, Segment::Form(_)) {
            self.changes.forget(&draft_key(&asked.card, self.bot.capacity.modal.map(|_| from.person.id.as_str())));
        }
        self.bot.bridge.close_question(&from.person, (&asked.address, &asked.key), answer, self.changes).await
    }

    /// `values` are those of a submitted modal.
    pub(super) async fn tap(
        mut self,
        from: &Sender,
        data: &str,
        values: Option<&[(String, Entered)]>,
    ) -> Result<Response, Error> {
        let tap = Tap::read(data).ok_or_else(stale)?;
        let card = self.card(tap.card).await?.ok_or_else(stale)?;
        match (&card.about, tap.verb) {
            (_, Verb::Idle) => Ok(Response::Done),
            (About::Question { .. }, _) => {
                let asked = self.asked(from, tap.card, card).await?;
                match (&asked.row.block, choice_of(&asked.row.block)) {
                    (_, Some(choice)) => self.choose(from, &asked, &choice, tap, values).await,
                    (_, None) if tap.verb == Verb::Cancel => self.abandon(from, &asked).await,
                    (_, None) if tap.verb == Verb::Renew => self.renew(from, &asked).await,
                    (Segment::Form(form), _) if self.bot.capacity.modal.is_some() => {
                        self.tap_page(from, &asked, form, tap, values).await
                    }
                    (Segment::Form(form), _) => self.tap_step(from, &asked, form, tap).await,
                    _ => Err(stale()),
                }
            }
            (About::Followups { address, options }, Verb::Pick) if !from.is_visiting => {
                let option = options.get(tap.index()).ok_or_else(stale)?;
                if self.draft(tap.card, None).await?.stage == Stage::Used {
                    return self.tell("One of these has already been used.").await;
                }
                self.redraw(
                    tap.card,
                    card.anchor,
                    &Draft { stage: Stage::Used, page: tap.number, ..Draft::default() },
                )?;
                let input = ComposerInput::from_source(&option.payload);
                // A suggestion under a reminder from the app goes to this chat's own conversation.
                match self.bot.bridge.bound(&self.incoming.chat).await?.filter(|bound| bound == address) {
                    Some(bound) => self.send_to(from, &bound, &input, true).await,
                    None => self.send(from, input, &[], true).await,
                }
            }
            (About::Task { address, id, .. }, Verb::Cancel) if !from.is_visiting => {
                self.bot.bridge.stop_task(&from.person, address, id).await?;
                self.say(Say::Refresh(tap.card.to_owned()))?;
                self.done().await
            }
            (About::Request(account), _) if from.person.role == Role::Owner => {
                let request = self.bot.bridge.request(&account.id).await?;
                let request = request.filter(|it| Courier::groups_print(&it.groups) == tap.step).ok_or_else(stale)?;
                let decision = match tap.verb {
                    Verb::Submit => PairingDecision::Approve,
                    Verb::Cancel => PairingDecision::Deny,
                    Verb::Pick => {
                        PairingDecision::Admit { group: request.groups.get(tap.index()).ok_or_else(stale)?.id.clone() }
                    }
                    _ => return self.turn_page(tap, None).await,
                };
                self.bot
                    .bridge
                    .decide(&from.person, &account.id, &decision, self.changes)
                    .await
                    .map(|()| Response::Done)
            }
            _ => Err(stale()),
        }
    }

    async fn turn_page(mut self, tap: Tap<'_>, anchor: Option<Anchor>) -> Result<Response, Error> {
        let draft = Draft { page: tap.number, ..self.draft(tap.card, None).await? };
        self.redraw(tap.card, anchor, &draft)?;
        self.done().await
    }

    async fn choose(
        mut self,
        from: &Sender,
        asked: &Asked,
        choice: &Choice,
        tap: Tap<'_>,
        values: Option<&[(String, Entered)]>,
    ) -> Result<Response, Error> {
        let value = match (tap.verb, values) {
            (Verb::Pick, _) => &choice.options.get(tap.index()).ok_or_else(stale)?.value,
            (Verb::Page, _) => return self.turn_page(tap, asked.anchor).await,
            (Verb::Open, Some([(_, Entered::Text(text))])) => text,
            (Verb::Open, None) if choice.allow_custom => {
                let input = Input::Text { value: String::new(), placeholder: None, multiline: true };
                let field =
                    ModalField { id: "0".into(), label: "Your answer".into(), hint: None, required: true, input };
                return Ok(Response::Modal(Modal {
                    data: tap.to_string(),
                    title: "Something else".into(),
                    fields: vec![field],
                }));
            }
            (Verb::Type, _) if choice.allow_custom => {
                self.set_focus(from, Focus::begun(tap.card, self.bot.runtime().now()))?;
                let how = if self.incoming.chat.room { "in a reply to this message" } else { "as a message" };
                return self.tell(format!("Send your answer {how}.")).await;
            }
            _ => return Err(stale()),
        };
        let submission = Submission { value: Some(value.as_str().into()), ..Submission::default() };
        self.close(from, asked, Some(submission)).await.map(|()| Response::Done)
    }

    async fn renew(mut self, from: &Sender, asked: &Asked) -> Result<Response, Error> {
        let draft = self.draft(&asked.card, None).await?;
        self.redraw(
            &asked.card,
            asked.anchor,
            &Draft { turn: draft.turn + 1, by: Some((&*from.person).into()), ..draft },
        )?;
        self.done().await
    }
}
