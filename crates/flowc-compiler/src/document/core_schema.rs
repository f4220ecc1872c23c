//! Resolves the type of an unquoted scalar, by the core schema of YAML 1.2.
//!
//! Only null, booleans and numbers are recognised. Unlike in YAML 1.1, `NO`, `2026-03-09` and `12:30` are text.

use flowc_vm::Value;

use super::Kind;

/// Returns the value that `text` spells, or `None` if it is a string. A float may be infinite or NaN.
///
/// An integer that does not fit in 64 bits is added to `big_integers`.
pub(super) fn resolve(text: &str, big_integers: &mut Vec<Value>) -> Option<Kind> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Kind::Null),
        "true" | "True" | "TRUE" => Some(Kind::Bool(true)),
        "false" | "False" | "FALSE" => Some(Kind::Bool(false)),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            number(text, big_integers)
        }
        _ => None,
    }
}

fn number(text: &str, big_integers: &mut Vec<Value>) -> Option<Kind> {
    if let Some(digits) = text.strip_prefix("0x") {
        return unsigned_integer(digits, 16, big_integers);
    }
    if let Some(digits) = text.strip_prefix("0o") {
        return unsigned_integer(digits, 8, big_integers);
    }
    if let Some(integer) = Value::from_digits(text, 10) {
        return Some(integer_kind(integer, big_integers));
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Some(Kind::Float(f64::NAN));
    }
    // Rust's grammar for floats is the same as YAML's, except that it also accepts the words `inf` and `nan`.
    unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.').then(|| text.parse().ok().map(Kind::Float))?
}

/// Parses a hexadecimal or octal integer. One that exceeds the limit on digits becomes an infinite float, which the
/// caller reports.
fn unsigned_integer(digits: &str, radix: u32, big_integers: &mut Vec<Value>) -> Option<Kind> {
    let is_integer = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    let integer = is_integer.then(|| Value::from_digits(digits, radix))?;
    Some(integer.map_or(Kind::Float(f64::INFINITY), |integer| integer_kind(integer, big_integers)))
}

fn integer_kind(integer: Value, big_integers: &mut Vec<Value>) -> Kind {
    if let Some(small) = integer.as_i64() {
        return Kind::Integer(small);
    }
    big_integers.push(integer);
    Kind::BigInteger(big_integers.len() - 1)
}
