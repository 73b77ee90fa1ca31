//! Text files that people write by hand.

/// The text of a file in UTF-8, or in UTF-16 with its mark, with `\n` between its lines.
///
/// The error is the first line that is neither, counted from 1.
pub fn decode_text(bytes: &[u8]) -> Result<String, usize> {
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let bad_line = text.lines().position(|it| is_garbled && it.contains('\u{fffd}') || it.contains('\0'));
    bad_line.map_or(Ok(text), |place| Err(place + 1))
}
