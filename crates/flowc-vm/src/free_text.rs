//! Coerces what people type and what models write to the type that a variable declares.
//!
//! Data from a program must match its declaration exactly. But a person answers `Yes.` and a model writes `"True"`, so
//! their values are coerced before they are validated. Coercion recognises booleans, numbers, the values and labels of
//! an enum, and arrays and objects written as JSON.
//!
//! Coercion never guesses. Text without one clear meaning stays text, and validation (`variable.rs`) then rejects it.

use crate::bytecode::{DataType, Variable};
use crate::error::Fallible;
use crate::limits::{Limits, Meter};
use crate::variable::parse_scalar;
use crate::{Value, python};

const YES: [&str; 10] = ["yes", "y", "true", "yeah", "yep", "ok", "okay", "sure", "yes please", "yes thanks"];
const NO: [&str; 7] = ["no", "n", "false", "nope", "nah", "no thanks", "no thank you"];

/// Who wrote a value, which decides how plain text is treated.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    /// A person. Their text is trimmed, and blank text means "no value".
    Person,
    /// A model. Its text is kept exactly if the variable accepts any text, because it may be code or a file.
    Model,
}

impl Variable {
    /// Returns the value that text stands for where all values are text, as in the cell of a table. Text that has no
    /// clear meaning, or is declared as text, is returned as it is.
    pub fn read_text(&self, text: &str) -> Value {
        let given = Value::from(text);
        self.coerce_free_text(&given, Author::Model, &mut Meter::new(Limits::default(), 0)).unwrap_or(given)
    }

    /// Coerces `given` and its parts to the declared types, wherever the meaning is clear. It does not validate the
    /// result.
    pub(crate) fn coerce_free_text(&self, given: &Value, author: Author, meter: &mut Meter) -> Fallible<Value> {
        meter.charge(1)?;
        let mut value = match given.as_str() {
            Some(text) => self.coerce_text(text, author, meter)?.unwrap_or_else(|| given.clone()),
            None => given.clone(),
        };
        for property in &self.properties {
            let Some(part) = value.find(&property.name) else { continue };
            let (part, mut allocated) = (property.coerce_free_text(part, author, meter)?, 0);
            meter.check_nesting(&part, 1)?;
            value.object_mut().put(&property.name, part, &mut allocated);
            meter.reserve(allocated)?;
        }
        if let (Some(item), Some(items)) = (&self.item, value.as_array()) {
            meter.reserve(size_of_val(items))?;
            value = items.iter().map(|given| item.coerce_free_text(given, author, meter)).collect::<Fallible<_>>()?;
            meter.check_nesting(&value, 0)?;
        }
        Ok(value)
    }

    /// Returns the value that `text` means, or `None` if the text must be kept exactly.
    fn coerce_text(&self, text: &str, author: Author, meter: &mut Meter) -> Fallible<Option<Value>> {
        meter.reserve(2 * text.len())?;
        let trimmed = text.trim();
        let is_free_text = self.choices.is_empty() && matches!(self.data_type, None | Some(DataType::String));
        if is_free_text && author == Author::Model {
            return Ok(None);
        }
        // The charge is per byte of each choice, because `find_choice` normalizes each one several times.
        let name_length = |(value, label): &(Value, Option<String>)| {
            value.as_str().map_or(0, str::len) + label.as_deref().map_or(0, str::len)
        };
        meter.charge(text.len() / 4 + self.choices.iter().map(|choice| 8 + name_length(choice)).sum::<usize>())?;
        if let Some(choice) = self.find_choice(trimmed) {
            return Ok(Some(choice));
        }
        let coerced = match self.data_type {
            _ if trimmed.is_empty() => Some(Value::NULL),
            Some(DataType::Boolean) => boolean(&normalize(trimmed)),
            Some(DataType::Number | DataType::Integer) => number(&normalize(trimmed)),
            Some(container @ (DataType::Array | DataType::Object)) => {
                parse_if_json(trimmed, meter)?.filter(|value| container.matches(value))
            }
            Some(DataType::String) | None => None,
        };
        Ok(coerced.or_else(|| Some(trimmed.into())))
    }

    /// Returns the enum value that `text` names. Tests run from the strictest to the loosest, and the first that
    /// matches decides. If it matches several different values, the text is ambiguous and names none.
    fn find_choice(&self, text: &str) -> Option<Value> {
        if self.choices.is_empty() {
            return None;
        }
        let (lower, loose) = (text.to_lowercase(), normalize(text));
        let scalar = number(&loose).or_else(|| boolean(&loose));
        type Test<'a> = &'a dyn Fn(&Value, Option<&str>) -> bool;
        let tests: [Test<'_>; 6] = [
            &|value, _| value.as_str() == Some(text),
            &|value, _| value.as_str().is_some_and(|value| value.to_lowercase() == lower),
            &|_, label| label == Some(text),
            &|_, label| label.is_some_and(|label| label.to_lowercase() == lower),
            &|value, label| {
                !loose.is_empty() && [value.as_str(), label].into_iter().flatten().any(|name| normalize(name) == loose)
            },
            &|value, label| {
                // For example, `y` matches the value `true`, and also a choice that is called `yes`.
                let mut words = [value.as_str(), label].into_iter().flatten().map(normalize);
                let is_same_word = words.any(|word| matches!(&*word, "yes" | "no") && boolean(&word) == scalar);
                scalar.as_ref() == Some(value) || is_same_word
            },
        ];
        for test in tests {
            let mut named = self.choices.iter().filter(|(value, label)| test(value, label.as_deref()));
            if let Some((first, _)) = named.next() {
                return named.all(|(other, _)| other == first).then(|| first.clone());
            }
        }
        None
    }
}

/// Parses `text` as JSON, or returns `None` if it is not JSON.
pub(crate) fn parse_if_json(text: &str, meter: &mut Meter) -> Fallible<Option<Value>> {
    // Parsed JSON takes several times as much memory as its text.
    meter.reserve(text.len().saturating_mul(8))?;
    Ok(Value::from_lenient_json(text).ok())
}

/// Lowercases the text, converts full-width forms and digits to ASCII, and removes a final `.` or `!`.
fn normalize(text: &str) -> String {
    let plain = |character: char| match character {
        '！'..='～' => char::from_u32(u32::from(character) - u32::from('！') + u32::from('!')).unwrap_or(character),
        '。' => '.',
        '−' => '-',
        _ => python::ascii_digit(character).unwrap_or(character),
    };
    let text = String::from_iter(text.chars().map(plain)).to_lowercase();
    text.strip_suffix('.').unwrap_or_else(|| text.trim_end_matches('!')).trim_end().to_owned()
}

/// Reads what a person typed as yes or no.
pub(crate) fn yes_or_no(text: &str) -> Option<bool> {
    boolean(&normalize(text.trim()))?.as_bool()
}

/// Parses normalized text as a word for yes or no.
fn boolean(text: &str) -> Option<Value> {
    let words = text.replacen(", ", " ", 1);
    let is_yes = YES.contains(&words.as_str());
    (is_yes || NO.contains(&words.as_str())).then(|| is_yes.into())
}

/// Parses normalized text as a number with an optional sign and thousands separators.
///
/// `1,200` is rejected, because its comma may be a decimal comma. `1,200.5` and `1,200,000` are unambiguous.
fn number(text: &str) -> Option<Value> {
    let (sign, digits) =
        text.strip_prefix('-').map_or(("", text.strip_prefix('+').unwrap_or(text)), |rest| ("-", rest));
    let (whole, fraction) = digits.split_at(digits.find(['.', 'e']).unwrap_or(digits.len()));
    let groups = Vec::from_iter(whole.split(','));
    let is_grouped = (1..=3).contains(&groups[0].len())
        && groups[1..].iter().all(|group| group.len() == 3)
        && (groups.len() > 2 || fraction.starts_with('.'));
    let whole = groups.concat();
    let has_digits =
        whole.bytes().all(|byte| byte.is_ascii_digit()) && (!whole.is_empty() || fraction.starts_with('.'));
    if !has_digits || groups.len() > 1 && !is_grouped {
        return None;
    }
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    parse_scalar(&format!("{sign}{whole}{fraction}"))
}
