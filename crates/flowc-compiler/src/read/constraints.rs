//! Reads the constraints of a declaration, such as `minimum` and `pattern`.
//!
//! This module reports a constraint that is for another type, bounds that no value can meet, and an invalid pattern.
//! The type checker later compares defaults, enum values and arguments with the constraints.

use flowc_vm::Value;

use super::Reader;
use super::record::Record;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{Constraints, DataType};
use crate::span::Span;

/// Each constraint, and the type whose values it restricts.
const KEYWORDS: [(&str, DataType); 7] = [
    ("minimum", DataType::Number),
    ("maximum", DataType::Number),
    ("minLength", DataType::String),
    ("maxLength", DataType::String),
    ("pattern", DataType::String),
    ("minItems", DataType::Array),
    ("maxItems", DataType::Array),
];

/// Returns the type that the constraints give to a declaration that has no `dataType`. If it had none, a value of any
/// other type would escape them.
pub(super) fn implied_type(record: &Record<'_>) -> Option<DataType> {
    KEYWORDS.iter().find(|(keyword, _)| record.get(keyword).is_some()).map(|(_, data_type)| *data_type)
}

impl<'d> Reader<'_, 'd> {
    /// Returns the constraints of a declaration, or `None` if it has none or they are in error.
    pub(super) fn constraints(&mut self, record: &Record<'d>, data_type: DataType) -> Option<Box<Constraints>> {
        implied_type(record)?;
        let restricted = if data_type == DataType::Integer { DataType::Number } else { data_type };
        let mut applies = true;
        for (keyword, wanted) in KEYWORDS {
            if wanted != restricted && record.get(keyword).is_some() {
                self.report(wrong_type(record, keyword, wanted, data_type));
                applies = false;
            }
        }
        let constraints = Constraints {
            minimum: self.bound(record, "minimum"),
            maximum: self.bound(record, "maximum"),
            min_length: self.count(record, "minLength", 0),
            max_length: self.count(record, "maxLength", 0),
            min_items: self.count(record, "minItems", 0),
            max_items: self.count(record, "maxItems", 0),
            pattern: self.pattern(record),
        };
        if let Some((keyword, message)) = contradiction(&constraints, data_type) {
            let finding = Finding::new(Code::InvalidValue, record.key_span(keyword), message);
            self.report(finding.help("no value can meet both bounds; change one of them"));
            return None;
        }
        applies.then(|| Box::new(constraints))
    }

    fn bound(&mut self, record: &Record<'d>, field: &str) -> Option<Value> {
        let field_value = record.get(field)?;
        // The value is taken as it is written, because a float would round a large integer.
        self.number(field_value, "a number", f64::is_finite).map(|_| field_value.item.to_value())
    }

    fn pattern(&mut self, record: &Record<'d>) -> Option<String> {
        let scalar = self.scalar(record.get("pattern")?)?;
        if let Err(error) = Constraints::check_pattern(scalar.text()) {
            self.report(Finding::new(Code::InvalidValue, scalar.span(), format!("the pattern is invalid: {error}")));
            return None;
        }
        self.findings.extend(slashed_pattern(scalar.text(), scalar.span()));
        Some(scalar.text().to_owned())
    }
}

/// Warns of a pattern that is written as in JavaScript, such as `/^a+$/i`.
///
/// A pattern for a path, such as `/docs/`, has the same form. So it must also have an anchor next to a slash, where none
/// could match, or else end in a flag after some regular expression syntax.
fn slashed_pattern(pattern: &str, span: Span) -> Option<Finding> {
    let (body, flags) = pattern.strip_prefix('/')?.rsplit_once('/')?;
    let is_anchored = body.starts_with('^') || body.ends_with('$');
    let has_syntax = body.contains(['\\', '[', '(', '|', '+', '*', '{']);
    if !flags.chars().all(|flag| "gimsuxy".contains(flag)) || !(is_anchored || has_syntax && !flags.is_empty()) {
        return None;
    }
    let case = if flags.contains('i') { "; to ignore case, write a class such as `[Aa]`" } else { "" };
    let message = "a pattern has no slashes around it and no flags after it, so these must match as text";
    Some(Finding::new(Code::ForeignNotation, span, message).help(format!("write `{}`{case}", excerpt(body))))
}

fn wrong_type(record: &Record<'_>, keyword: &str, wanted: DataType, declared: DataType) -> Finding {
    let message = format!("`{keyword}` is for {}, but this is {}", wanted.description(), declared.description());
    Finding::new(Code::TypeMismatch, record.key_span(keyword), message).help(match declared {
        DataType::Array => "an array takes `minItems` and `maxItems`; constrain its elements in `item`",
        DataType::String => "text takes `minLength`, `maxLength` and `pattern`",
        DataType::Number | DataType::Integer => "a number takes `minimum` and `maximum`",
        DataType::Object => "constrain the keys of an object in its `properties`",
        DataType::Boolean => "remove it, or change the `dataType`",
    })
}

/// Returns the lower bound that contradicts its upper bound, with a message.
fn contradiction(constraints: &Constraints, data_type: DataType) -> Option<(&'static str, String)> {
    let number = |wanted: &str| constraints.keywords().find(|(keyword, _)| *keyword == wanted)?.1.as_f64();
    [("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")].into_iter().find_map(|(min, max)| {
        let (least, most) = number(min).zip(number(max))?;
        if least > most {
            return Some((min, format!("`{min}` is {least}, which is greater than the `{max}` of {most}")));
        }
        let has_no_integer = data_type == DataType::Integer && least.ceil() > most;
        has_no_integer.then(|| (min, format!("there is no integer between {least} and {most}")))
    })
}
