//! Cards: the messages that have controls, or that change.
//!
//! Delivery alone writes a [`Card`], and receiving alone writes its [`Draft`]. What a card looks like follows from
//! those two and from what it is about.

mod calendar;
mod codec;
mod controls;
mod faces;
mod focus;
mod form;
mod modal;
mod secrets;
mod steps;

use std::collections::BTreeMap;

use antiphon_protocol::pairing::Account;
use antiphon_protocol::people::Person;
use antiphon_protocol::widgets::Followup;
use antiphon_runtime::{Address, Anchor};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use self::calendar::{date_of, time_of};
pub(super) use self::codec::{Tap, Verb};
pub(super) use self::controls::Controls;
pub(super) use self::faces::{Face, Life, choice_of, is_for_asker_alone};
pub(super) use self::focus::Focus;
pub(super) use self::form::Filling;
use super::delivery::Shown;
use super::{Bot, fingerprint};
use crate::Chat;
use crate::layout::{RichText, split};

/// A message with controls, in one chat.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Card {
    pub(super) chat: Chat,
    pub(super) anchor: Option<Anchor>,
    pub(super) about: About,
    /// The part of the reply that stands above it.
    pub(super) lead: RichText,
    pub(super) shown: Option<Shown>,
    /// All that its message says.
    pub(super) words: RichText,
    /// The draft's turn when it was last shown.
    pub(super) turn: i64,
}

impl Card {
    pub(super) fn new(chat: &Chat, anchor: Option<Anchor>, about: About, lead: RichText) -> Self {
        Self { chat: chat.clone(), anchor, about, lead, shown: None, words: RichText::default(), turn: 0 }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum About {
    Question { address: Address, key: String },
    Followups { address: Address, options: Vec<Followup> },
    Task { address: Address, id: String, title: String },
    Request(Account),
}

impl About {
    /// What its changes are posted under, in its conversation.
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Question { key: name, .. } | Self::Task { id: name, .. } => Some(name),
            Self::Followups { .. } | Self::Request(_) => None,
        }
    }
}

/// What has been done with a card so far.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    /// Who is filling it in.
    pub(super) by: Option<Person>,
    /// The field being asked. `None` is the first that needs asking, and one past the last is the review.
    pub(super) step: Option<usize>,
    /// The page of options, or the month counted from the first that is shown.
    pub(super) page: i64,
    /// By field. Null means that it was skipped.
    pub(super) entries: BTreeMap<String, Entry>,
    /// What was wrong, by field.
    pub(super) errors: BTreeMap<String, String>,
    /// What was typed in a modal, by field, so that it can be opened again.
    pub(super) typed: BTreeMap<String, String>,
    /// The day of a datetime whose time is still to come.
    pub(super) day: Option<Date>,
    pub(super) stage: Stage,
    /// Grows when the card should go on in a new message.
    pub(super) turn: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    #[default]
    Asking,
    /// The next text is a time zone.
    Zone,
    /// The review has been seen, so each answer leads back to it.
    Revising,
    /// All but the secrets are in, and those go through the secure page.
    Secure,
    /// The suggestion at `page` was used.
    Used,
}

/// A field's value, and how it reads.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) value: Value,
    pub(super) shown: String,
}

pub(super) fn card_key(id: &str) -> String {
    format!("card {id}")
}

/// A modal is seen by one person, so each has a draft of their own.
pub(super) fn draft_key(id: &str, person: Option<&str>) -> String {
    format!("draft {id} {}", person.unwrap_or_default())
}

pub(super) fn focus_key(chat: &Chat, person: &str) -> String {
    format!("focus {chat} {person}")
}

/// Of the note that says which card a message shows.
pub(super) fn reply_key(chat: &Chat, message: &str) -> String {
    format!("message {chat} {message}")
}

impl Bot {
    /// It is the same after a crash, so the controls of a message that was sent twice both work.
    pub(super) fn card_id(&self, chat: &Chat, anchor: Option<Anchor>, name: &str) -> String {
        fingerprint(&serde_json::json!([self.runtime().installation(), chat, anchor, name]).to_string())
    }

    /// `lead`, and then as much of `text` as one message holds.
    pub(super) fn fit(&self, lead: RichText, text: RichText) -> RichText {
        let (capacity, whole) = (&self.capacity, lead.paragraph(text));
        if whole.is_blank() {
            return RichText::plain("Choose:");
        }
        if (capacity.measure)(&whole) <= capacity.text {
            return whole;
        }
        split(&whole, capacity.text - 2, capacity).into_iter().next().unwrap_or_default().then(RichText::plain("…"))
    }
}
