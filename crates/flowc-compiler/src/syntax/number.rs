//! Number literals, which Python and JavaScript spell almost alike.

use std::borrow::Cow;

use flowc_vm::Value;

pub(super) enum Number {
    /// `None` if it exceeds the limit on digits.
    Integer(Option<Value>),
    /// May be infinite.
    Float(f64),
}

/// Reads an unsigned literal: decimal, `0x`, `0o` or `0b`, with `_` between digits.
pub(super) fn read(written: &str) -> Option<Number> {
    let (radix, digits) = match written.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &written[2..]),
        [b'0', b'o' | b'O', ..] => (8, &written[2..]),
        [b'0', b'b' | b'B', ..] => (2, &written[2..]),
        _ => (10, written),
    };
    let is_digit = |character: char| character.is_digit(radix);
    let digits = if digits.contains('_') {
        // Python allows `0x_ff`.
        let digits = if radix == 10 { digits } else { digits.strip_prefix('_').unwrap_or(digits) };
        let between_digits = |at: usize| digits[..at].ends_with(is_digit) && digits[at + 1..].starts_with(is_digit);
        if !digits.match_indices('_').all(|(at, _)| between_digits(at)) {
            return None;
        }
        Cow::Owned(digits.replace('_', ""))
    } else {
        Cow::Borrowed(digits)
    };
    if digits.is_empty() || !digits.chars().all(is_digit) {
        return if radix == 10 { digits.parse().ok().map(Number::Float) } else { None };
    }
    Some(Number::Integer(Value::from_digits(&digits, radix)))
}

/// Whether a literal starts like `012`, which older languages read as octal.
pub(super) fn has_leading_zero(written: &str) -> bool {
    matches!(written.as_bytes(), [b'0', b'0'..=b'9' | b'_', ..])
}
