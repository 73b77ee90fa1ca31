use super::Segment;
use crate::rows::Piece;

/// Folds the pieces of a streaming reply into its segments so far.
pub fn apply_pieces(segments: &mut Vec<Segment>, pieces: impl IntoIterator<Item = Piece>) {
    for Piece { index, segment } in pieces {
        match (segments.get_mut(index as usize), segment) {
            (Some(Segment::Text(text)), Segment::Text(more)) => text.text.push_str(&more.text),
            (Some(Segment::Code(code)), Segment::Code(more)) => code.text.push_str(&more.text),
            (Some(earlier), segment) => *earlier = segment,
            (None, segment) => segments.push(segment),
        }
    }
}
