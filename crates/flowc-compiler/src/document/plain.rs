//! The type of an unquoted scalar, by YAML 1.2's core schema: `NO`, `2026-03-09` and `12:30` are text.

use super::Kind;

/// What `text` stands for, or `None` if it is text. A float may be infinite or NaN.
pub(super) fn resolve(text: &str) -> Option<Kind> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Kind::Null),
        "true" | "True" | "TRUE" => Some(Kind::Bool(true)),
        "false" | "False" | "FALSE" => Some(Kind::Bool(false)),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => number(text),
        _ => None,
    }
}

fn number(text: &str) -> Option<Kind> {
    if let Some(digits) = text.strip_prefix("0x") {
        return in_radix(digits, 16);
    }
    if let Some(digits) = text.strip_prefix("0o") {
        return in_radix(digits, 8);
    }
    if let Ok(integer) = text.parse() {
        return Some(Kind::Integer(integer));
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Some(Kind::Float(f64::NAN));
    }
    // Rust's grammar for floats is YAML's, but for the words `inf` and `nan`.
    unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.').then(|| text.parse().ok().map(Kind::Float))?
}

fn in_radix(digits: &str, radix: u32) -> Option<Kind> {
    let float = digits.chars().try_fold(0.0, |sum, c| Some(sum * f64::from(radix) + f64::from(c.to_digit(radix)?)))?;
    (!digits.is_empty()).then(|| i64::from_str_radix(digits, radix).map_or(Kind::Float(float), Kind::Integer))
}
