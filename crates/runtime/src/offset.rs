use std::fmt;
use std::str::FromStr;

use antiphon_store::EntityId;

use crate::{Error, ErrorKind};

const DIGITS: usize = 16;

/// A place in one entity's event log. Its text sorts in log order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offset {
    pub(crate) entity: EntityId,
    pub(crate) seq: u64,
    /// In the trimmed part of a log, how far that was trimmed when it was read. Otherwise 0.
    pub(crate) floor: u64,
}

impl Offset {
    pub(crate) fn tail_of(entity: &antiphon_store::Entity) -> Self {
        Self { entity: entity.id, seq: entity.tail, floor: 0 }
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0DIGITS$}_{:0DIGITS$}", self.entity, self.seq)?;
        if self.floor == 0 { Ok(()) } else { write!(f, "_{:0DIGITS$}", self.floor) }
    }
}

/// Where to start reading a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// At its beginning, written `-1`.
    #[default]
    Beginning,
    /// At its end, written `now`.
    Now,
    /// After what an earlier read gave.
    After(Offset),
}

impl FromStr for Start {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        fn number<T: FromStr>(part: &str) -> Option<T> {
            (part.len() == DIGITS && part.bytes().all(|byte| byte.is_ascii_digit())).then(|| part.parse().ok())?
        }
        match text {
            "-1" => Ok(Self::Beginning),
            "now" => Ok(Self::Now),
            _ => text
                .split_once('_')
                .and_then(|(entity, rest)| {
                    let (seq, floor) =
                        rest.split_once('_').map_or((rest, Some(0)), |(seq, floor)| (seq, number(floor)));
                    Some(Self::After(Offset { entity: number(entity)?, seq: number(seq)?, floor: floor? }))
                })
                .ok_or_else(|| {
                    let rule = "The offset must be -1, now, or an earlier Stream-Next-Offset.";
                    Error::new(ErrorKind::Malformed, "malformed_offset", rule)
                }),
        }
    }
}
