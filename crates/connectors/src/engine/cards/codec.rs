//! The data of a control: which card, at which step, and what to do there. It is under 64 bytes, and holds no value.

use std::fmt;

/// What a control does. The letters stand in messages that were sent long ago, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(in crate::engine) enum Verb {
    /// Picks the option with this index.
    Pick = b'p',
    /// Takes it out of a multi-select.
    Unpick = b'u',
    /// Goes to this page or month.
    Page = b'g',
    /// Ticks a checkbox, or with 0 does not.
    Flag = b'f',
    /// Picks the day `YYYYMMDD`.
    Day = b'd',
    /// Picks the time `HHMM`.
    Time = b't',
    /// Keeps the field's value.
    Next = b'n',
    Skip = b's',
    /// Goes to the field with this index.
    Go = b'e',
    Cancel = b'c',
    Submit = b'y',
    /// Has the next text taken as the answer.
    Type = b'o',
    /// Has the next text taken as a time zone.
    Zone = b'z',
    /// Opens the modal with this page.
    Open = b'm',
    /// Shows this page, which is a long list and so cannot be a modal.
    List = b'l',
    /// Makes a new secure link.
    Renew = b'r',
    /// A label that has to be a button.
    Idle = b'i',
}

const VERBS: [Verb; 17] = {
    use Verb::*;
    [Pick, Unpick, Page, Flag, Day, Time, Next, Skip, Go, Cancel, Submit, Type, Zone, Open, List, Renew, Idle]
};

#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct Tap<'a> {
    pub(in crate::engine) card: &'a str,
    pub(in crate::engine) step: usize,
    pub(in crate::engine) verb: Verb,
    pub(in crate::engine) number: i64,
}

impl<'a> Tap<'a> {
    /// Anyone can send any data, so the numbers are kept small.
    pub(in crate::engine) fn read(data: &'a str) -> Option<Self> {
        let (card, rest) = data.split_once('.')?;
        let (step, action) = rest.split_once('.')?;
        let verb = VERBS.into_iter().find(|verb| action.starts_with(char::from(*verb as u8)))?;
        Some(Self {
            card,
            step: step.parse::<u16>().ok()?.into(),
            verb,
            number: action[1..].parse::<i32>().ok()?.into(),
        })
    }

    /// Its number as an index. A negative one finds nothing.
    pub(in crate::engine) fn index(&self) -> usize {
        self.number.try_into().unwrap_or(usize::MAX)
    }
}

impl fmt::Display for Tap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}{}", self.card, self.step, char::from(self.verb as u8), self.number)
    }
}
