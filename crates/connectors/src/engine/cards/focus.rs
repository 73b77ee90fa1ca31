//! Which cards take what a person types. People may ignore a form and keep chatting, so its claim fades.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// For this long after a form is shown or a step is taken, a message is taken to be meant for it.
const ATTENTION: SignedDuration = SignedDuration::from_hours(1);

/// The cards that take what one person types in one chat.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::engine) struct Focus {
    /// It takes any text while it is fresh, and after that only what reads as its answer.
    pub(in crate::engine) form: Option<String>,
    /// It takes the next message, if that names one of its options.
    pub(in crate::engine) choice: Option<String>,
    fresh_until: Option<Timestamp>,
    /// Whether the person has done anything with the form.
    is_begun: bool,
}

impl Focus {
    /// After this card has been shown.
    pub(in crate::engine) fn on(self, card: &str, as_form: bool, now: Timestamp) -> Self {
        match as_form {
            true => Self { is_begun: false, ..Self::begun(card, now) },
            false => Self { choice: Some(card.to_owned()), ..self },
        }
    }

    /// After the person has taken a step in this card.
    pub(in crate::engine) fn begun(card: &str, now: Timestamp) -> Self {
        Self { form: Some(card.to_owned()), choice: None, fresh_until: now.checked_add(ATTENTION).ok(), is_begun: true }
    }

    pub(in crate::engine) fn without_choice(&self) -> Self {
        Self { choice: None, ..self.clone() }
    }

    pub(in crate::engine) fn is_fresh(&self, now: Timestamp) -> bool {
        self.fresh_until.is_some_and(|until| now < until)
    }

    /// Whether time has ended the form's claim, which the person cannot know.
    pub(in crate::engine) fn has_lapsed(&self, now: Timestamp) -> bool {
        self.fresh_until.is_some_and(|until| now >= until)
    }

    /// After the person has said something else.
    pub(in crate::engine) fn passed_over(&self, now: Timestamp) -> Self {
        match self.is_fresh(now) {
            true => Self { fresh_until: self.fresh_until.filter(|_| self.is_begun), ..self.without_choice() },
            false => Self::default(),
        }
    }
}
