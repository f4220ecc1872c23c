//! The score `match`: whether a result equals the expected value in its row.
//!
//! A spreadsheet's cell is always text, so the result's type decides how the cell is read. Two texts are compared as
//! texts, which keeps `007` apart from `7`. The other way round, a model's answer is often text while a JSON data file
//! has a number, so a text result is then read as JSON.

use flowc_table::DecimalMark;
use flowc_vm::{Value, View};

use crate::statistics::is_below;

/// Whether `result` matches `expected`, which is the row's value in `column`, or null if its cell is empty.
///
/// `mark` says how that column writes numbers.
pub fn matches(result: &Value, column: &str, expected: &Value, mark: DecimalMark) -> bool {
    let in_any_case = || result.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(column));
    let field = result.get(column).or_else(|| in_any_case().map(|(_, field)| field));
    is_equal(result, expected, mark) || field.is_some_and(|field| is_equal(field, expected, mark))
}

fn is_equal(result: &Value, expected: &Value, mark: DecimalMark) -> bool {
    match (result.as_str().map(str::trim), expected.as_str().map(str::trim)) {
        _ if is_blank(result) && is_blank(expected) => true,
        (Some(result), Some(expected)) => result == expected,
        (Some(text), None) => read_json(text).is_some_and(|result| is_same_value(&result, expected)),
        (None, Some(cell)) => read_cell(cell, mark).is_some_and(|cell| is_same_value(result, &cell)),
        (None, None) => is_same_value(result, expected),
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Spreadsheets write booleans in capitals, and models often capitalise them.
fn read_json(text: &str) -> Option<Value> {
    let boolean = [true, false].into_iter().find(|boolean| text.eq_ignore_ascii_case(&boolean.to_string()));
    boolean.map(Value::from).or_else(|| Value::from_json(text).ok())
}

/// Reads JSON, and also the numbers that a spreadsheet writes and JSON does not allow, such as `007`, `1,200.5` and `0,5`.
fn read_cell(cell: &str, mark: DecimalMark) -> Option<Value> {
    let Some(number) = mark.read(cell).ok()? else { return read_json(cell) };
    let whole = || number.parse::<i128>().map(Value::from).ok();
    read_json(&number).or_else(whole).or_else(|| Value::from_f64(number.parse().ok()?))
}

/// Equality, except that a fraction may be off by a rounding error. Whole numbers, which may be ids, must be exact.
fn is_same_value(one: &Value, other: &Value) -> bool {
    match (one.view(), other.view()) {
        (View::Array(one), View::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same_value(one, other))
        }
        (View::Object(one), View::Object(other)) => {
            let is_in_other = |(key, value)| other.get(key).is_some_and(|other| is_same_value(value, other));
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        _ => match one.as_f64().zip(other.as_f64()) {
            Some((one, other)) if one.fract() != 0.0 || other.fract() != 0.0 => {
                (one - other).abs() < 1e-6 && !is_below(one, other) && !is_below(other, one)
            }
            _ => one == other,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(result: &str, expected: &str) -> bool {
        matches(
            &Value::from_json(result).unwrap(),
            "queue",
            &Value::from_json(expected).unwrap(),
            DecimalMark::default(),
        )
    }

    #[test]
    fn a_cell_is_read_as_the_type_of_the_result() {
        for (result, expected) in [
            (r#""billing\n""#, r#"" billing""#),
            ("7", r#""7""#),
            ("7", r#""007""#),
            ("7", r#""7.0""#),
            ("0.5", r#"".5""#),
            ("0.30000000000000004", r#""0.3""#),
            ("1200.5", r#""1.200,5""#),
            (r#"{"Queue": 7}"#, r#""7""#),
            ("true", r#""TRUE""#),
            (r#"{"a": [1, 2.0], "b": null}"#, r#""{\"b\": null, \"a\": [1, 2]}""#),
            ("null", "null"),
            (r#""""#, "null"),
            (r#""7""#, "7"),
            (r#""True""#, "true"),
            (r#"{"queue": "bug", "reply": "Sorry"}"#, r#""bug""#),
        ] {
            assert!(compare(result, expected), "{result} and {expected}");
        }
    }

    #[test]
    fn values_that_only_look_alike_do_not_match() {
        for (result, expected) in [
            (r#""7""#, r#""007""#),
            (r#""007""#, r#""7""#),
            (r#""007""#, "7"),
            (r#""7.0""#, r#""7""#),
            (r#""Billing""#, r#""billing""#),
            ("true", r#""1""#),
            ("1", "true"),
            ("1200", r#""1.200""#),
            ("1.2", r#""1,200""#),
            ("0", "null"),
            ("false", r#""""#),
            ("null", r#""none""#),
            ("9007199254740993", r#""9007199254740992""#),
            ("1000000000.25", r#""1000000000.5""#),
            ("[1, 2]", r#""[2, 1]""#),
            (r#"["7"]"#, r#""[7]""#),
            (r#"{"a": 1, "b": 2}"#, r#""{\"a\": 1}""#),
            (r#"{"topic": "bug"}"#, r#""bug""#),
            (r#"{"topic": "bug"}"#, "null"),
        ] {
            assert!(!compare(result, expected), "{result} and {expected}");
        }
    }
}
