//! Text of up to eight bytes in one word, padded with `0xFF`, a byte that UTF-8 never uses.

/// `bytes` has at most eight. Two overlapping reads stand in for a copy of unknown length, which would be a call.
#[inline(always)]
pub(super) fn pack(bytes: &[u8]) -> u64 {
    let length = bytes.len();
    let filled = match (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        (Some(head), Some(tail)) => {
            u64::from(u32::from_le_bytes(*head)) | u64::from(u32::from_le_bytes(*tail)) << (8 * (length - 4))
        }
        _ if length == 0 => 0,
        _ => {
            let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
            byte(0) | byte(length / 2) | byte(length - 1)
        }
    };
    (filled | u64::MAX.checked_shl(8 * length as u32).unwrap_or(0)).to_le()
}

#[inline]
pub(crate) fn length(word: u64) -> usize {
    8 - u64::from_le(word).leading_ones() as usize / 8
}

/// The first `length` of these bytes, which is at most eight, if they are ASCII.
#[inline(always)]
pub(crate) fn ascii_prefix(bytes: [u8; 8], length: u8) -> Option<u64> {
    let (word, padding) = (u64::from_le_bytes(bytes), u64::MAX.unbounded_shl(8 * u32::from(length)));
    (word & !padding & 0x8080_8080_8080_8080 == 0).then_some((word | padding).to_le())
}

/// Copies the whole word and then cuts off the padding, since a copy of fixed length is no call.
#[inline(always)]
pub(crate) fn append(word: u64, output: &mut Vec<u8>) {
    let end = output.len() + length(word);
    output.extend_from_slice(&word.to_ne_bytes());
    output.truncate(end);
}

/// Whether it holds a quote, a backslash or a control character.
#[inline(always)]
pub(crate) fn needs_escape(word: u64) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    below(word, 0x20) | below(word ^ (ONES * u64::from(b'"')), 1) | below(word ^ (ONES * u64::from(b'\\')), 1) != 0
}

#[inline]
pub(super) fn as_str(bytes: &[u8], length: usize) -> &str {
    // Only whole texts are inline_string, so the default is never taken.
    std::str::from_utf8(&bytes[..length]).unwrap_or_default()
}
