//! Sizes of prompts. Every model has its own tokenizer, so these are estimates, and lean high.

use crate::provider::{Message, Part};

/// About what providers charge for a picture of a common size.
pub(super) const IMAGE_TOKENS: usize = 1200;

/// A message's role and delimiters.
const FRAME_TOKENS: usize = 5;

/// About how many tokens `text` takes.
pub fn estimate_tokens(text: &str) -> usize {
    // In twelfths of a token. Letters join into words, and digits, signs and other scripts much less.
    let weight = |byte: u8| match byte {
        b'a'..=b'z' | b' ' => 3,
        b'0'..=b'9' => 9,
        _ => 6,
    };
    text.bytes().map(weight).sum::<usize>().div_ceil(12)
}

pub(super) fn message_tokens(message: &Message) -> usize {
    let part = |part: &Part| if let Part::Text(text) = part { estimate_tokens(text) } else { IMAGE_TOKENS };
    FRAME_TOKENS
        + match message {
            Message::User(parts) => parts.iter().map(part).sum(),
            Message::Result { text, .. } => estimate_tokens(text),
            Message::Assistant(turn) => {
                let calls = turn.calls.iter().map(|call| estimate_tokens(&call.arguments.to_string()) + FRAME_TOKENS);
                estimate_tokens(&turn.text) + calls.sum::<usize>()
            }
        }
}
