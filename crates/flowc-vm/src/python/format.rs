//! Python's format specifications, as in `f'{price:>10,.2f}'`.
//!
//! The syntax is `[[fill]align][sign][z][#][0][width][grouping][.precision][type]`. [`Spec::parse`] reads it, and then
//! one method for each type of value (`text`, `integer`, `float`) checks that the specification applies and produces
//! the digits. `number` adds the sign and the grouping, and `pad` fills to the width. The digits of floats come from
//! `float_format.rs`.
//!
//! A flow controls the width and the precision, so both are checked against the limits before anything is allocated.

use super::arithmetic::big_to_float;
use super::builtin::Arguments;
use super::float_format::{TrailingZeros, fixed, fixed_fast, general, scientific, shortest};
use super::{FLOAT_DIGITS_COST, Number, print, type_name};
use crate::error::{Fallible, Fault, fault};
use crate::json::preview;
use crate::limits::Meter;
use crate::value::{BigInteger, Value};

/// Formats argument 0 with the specification in argument 1.
pub(super) fn format(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let value = arguments.value(0);
    // The most common specification, such as `.2f`, has a fast path.
    if let (Some(number), Some(&[b'.', places @ b'0'..=b'9', b'f'])) = (value.as_f64(), arguments.value(1).text_bytes())
        && let Some(digits) = fixed_fast(number, usize::from(places - b'0'), &mut [0; 24])
    {
        return meter.reserve(4 * digits.len()).map(|()| Value::from_utf8(digits).unwrap_or_default());
    }
    let written = arguments.text(1)?;
    if written.is_empty() {
        return print::to_text(value, meter);
    }
    let (text, number) = (value.as_str(), Number::of(value));
    if text.is_none() && number.is_none() && value.as_big_integer().is_none() {
        return Err(fault!(Type, "a format spec needs text or a number, not '{}'; put !s before it", type_name(value)));
    }
    meter.charge(4 + written.len() / 4)?;
    let spec = Spec::parse(written)
        .ok_or_else(|| fault!(Value, "{} is not a valid format spec", preview(arguments.value(1))))?;
    let is_for_floats = spec.kind.is_some_and(|kind| "eEfFgG%".contains(kind));
    let formatted = match (number, value.big_integer()) {
        (None, None) => spec.text(text.unwrap_or_default(), meter),
        (None, Some(integer)) if is_for_floats => spec.float(big_to_float(integer, meter)?, meter),
        (None, Some(integer)) => spec.integer(Integer::Big(integer), meter),
        (Some(Number::Integer(number)), _) if !is_for_floats => spec.integer(Integer::Small(number), meter),
        (Some(number), _) => spec.float(number.to_f64(), meter),
    };
    formatted.map(Value::from).map_err(|error| match error {
        FormatError::Fault(fault) => fault,
        FormatError::WrongType => {
            fault!(Value, "the format spec {} does not apply to '{}'", preview(arguments.value(1)), type_name(value))
        }
    })
}

enum FormatError {
    /// The specification does not apply to this type of value.
    WrongType,
    Fault(Fault),
}

impl From<Fault> for FormatError {
    fn from(fault: Fault) -> Self {
        FormatError::Fault(fault)
    }
}

#[derive(Clone, Copy)]
enum Integer<'a> {
    Small(i64),
    Big(&'a BigInteger),
}

impl Integer<'_> {
    fn is_negative(self) -> bool {
        match self {
            Integer::Small(number) => number < 0,
            Integer::Big(integer) => integer.is_negative(),
        }
    }

    /// Returns the digits in radix 2, 8, 10 or 16, without the sign.
    fn digits(self, radix: u32, meter: &mut Meter) -> Fallible<String> {
        Ok(match (self, radix) {
            (Integer::Small(number), 2) => format!("{:b}", number.unsigned_abs()),
            (Integer::Small(number), 8) => format!("{:o}", number.unsigned_abs()),
            (Integer::Small(number), 16) => format!("{:x}", number.unsigned_abs()),
            (Integer::Small(number), _) => number.unsigned_abs().to_string(),
            (Integer::Big(integer), 10) => {
                meter.charge(integer.text().len() / 4).map(|()| integer.digits().to_owned())?
            }
            (Integer::Big(integer), _) => {
                meter.charge(BigInteger::conversion_cost(integer.text().len()))?;
                integer.digits_in(radix)
            }
        })
    }

    /// Returns the character that has this code point, for the type `c`.
    fn character(self) -> Fallible<char> {
        let Integer::Small(number) = self else {
            return Err(fault!(Overflow, "the integer is too large to be a character code"));
        };
        let character = u32::try_from(number).ok().and_then(char::from_u32);
        character.ok_or_else(|| fault!(Overflow, "{number} is not a valid character code"))
    }
}

/// A parsed format specification.
struct Spec {
    fill: char,
    align: Option<char>,
    sign: Option<char>,
    /// `z`: a number that rounds to zero has no minus sign.
    unsigned_zero: bool,
    /// `#`: an integer gets the prefix of its base, and a float always gets a decimal point.
    alternate: bool,
    /// `0`: a number is padded between its sign and its digits, unless an alignment is given.
    zero_padded: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

/// Consumes the next character if it is one of `wanted`.
fn take(rest: &mut &str, wanted: &[char]) -> Option<char> {
    let character = rest.chars().next().filter(|character| wanted.contains(character))?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

fn take_digits<'a>(rest: &mut &'a str) -> &'a str {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    digits
}

fn size(digits: &str) -> Option<usize> {
    digits.parse::<i64>().ok().map(|size| usize::try_from(size).unwrap_or(usize::MAX))
}

impl Spec {
    fn parse(mut rest: &str) -> Option<Spec> {
        const ALIGNS: [char; 4] = ['<', '>', '^', '='];
        let mut characters = rest.chars();
        let fill = characters.next().filter(|_| characters.as_str().starts_with(ALIGNS));
        let rest = &mut rest;
        *rest = &rest[fill.map_or(0, char::len_utf8)..];
        let (align, sign) = (take(rest, &ALIGNS), take(rest, &['+', '-', ' ']));
        let (unsigned_zero, alternate) = (take(rest, &['z']).is_some(), take(rest, &['#']).is_some());
        let zero_padded = fill.is_none() && take(rest, &['0']).is_some();
        let width = Some(take_digits(rest)).filter(|digits| !digits.is_empty()).map_or(Some(0), size)?;
        let grouping = take(rest, &[',', '_']);
        let precision = if take(rest, &['.']).is_some() { Some(size(take_digits(rest))?) } else { None };
        let mut characters = rest.chars();
        let kind = characters.next();
        let fill = fill.unwrap_or(if zero_padded { '0' } else { ' ' });
        let spec = Spec { fill, align, sign, unsigned_zero, alternate, zero_padded, width, grouping, precision, kind };
        characters.next().is_none().then_some(spec)
    }

    fn text(&self, text: &str, meter: &mut Meter) -> Result<String, FormatError> {
        let is_for_numbers = self.sign.or(self.grouping).is_some() || self.unsigned_zero || self.alternate;
        if is_for_numbers || self.align == Some('=') || !matches!(self.kind, None | Some('s')) {
            return Err(FormatError::WrongType);
        }
        meter.charge_bytes(4 * text.len())?;
        let end =
            self.precision.and_then(|characters| text.char_indices().nth(characters)).map_or(text.len(), |(at, _)| at);
        Ok(self.pad(self.align.unwrap_or('<'), "", &text[..end], meter)?)
    }

    fn integer(&self, number: Integer<'_>, meter: &mut Meter) -> Result<String, FormatError> {
        let (prefix, digits) = match (self.kind.unwrap_or('d'), self.grouping) {
            _ if self.precision.is_some() || self.unsigned_zero => return Err(FormatError::WrongType),
            ('d', _) | ('n', None) => ("", number.digits(10, meter)?),
            ('b', None | Some('_')) => ("0b", number.digits(2, meter)?),
            ('o', None | Some('_')) => ("0o", number.digits(8, meter)?),
            ('x', None | Some('_')) => ("0x", number.digits(16, meter)?),
            ('X', None | Some('_')) => ("0X", number.digits(16, meter)?.to_ascii_uppercase()),
            ('c', None) if self.sign.is_none() && !self.alternate => ("", number.character()?.to_string()),
            _ => return Err(FormatError::WrongType),
        };
        let group = if prefix.is_empty() { 3 } else { 4 };
        Ok(self.number(number.is_negative(), if self.alternate { prefix } else { "" }, (&digits, group), "", meter)?)
    }

    fn float(&self, number: f64, meter: &mut Meter) -> Result<String, FormatError> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        let zeros = TrailingZeros { kept: self.alternate, at_least_one: self.kind.is_none() };
        // Exact digits need long arithmetic for very large or small numbers, and for a high precision.
        let is_ordinary = precision <= 15 && (size == 0.0 || (1e-9..1e15).contains(&size));
        meter.charge(if is_ordinary { 8 } else { FLOAT_DIGITS_COST })?;
        if zeros.kept || self.kind.is_some_and(|kind| "eEfF%".contains(kind)) {
            reserve_output(precision, meter)?;
        }
        let mut written = match self.kind {
            None if self.precision.is_none() => shortest(size),
            Some('n') if self.grouping.is_some() => return Err(FormatError::WrongType),
            None | Some('g' | 'G' | 'n') => general(size, precision, zeros),
            Some('e' | 'E') => scientific(size, precision),
            Some('f' | 'F') => fixed(size, precision),
            Some('%') => super::finite(size * 100.0).map(|_| fixed(size * 100.0, precision) + "%")?,
            _ => return Err(FormatError::WrongType),
        };
        let whole = written.bytes().take_while(u8::is_ascii_digit).count();
        if self.alternate && !written.contains('.') {
            written.insert(whole, '.');
        }
        let is_zero = || !written.bytes().take_while(|&byte| byte != b'e').any(|byte| matches!(byte, b'1'..=b'9'));
        let is_negative = number.is_sign_negative() && !(self.unsigned_zero && is_zero());
        if matches!(self.kind, Some('E' | 'G')) {
            written.make_ascii_uppercase();
        }
        Ok(self.number(is_negative, "", (&written[..whole], 3), &written[whole..], meter)?)
    }

    /// Lays out a number. `digits` is its integer part, which is separated into groups of `group` digits, and `tail` is
    /// the rest.
    fn number(
        &self,
        is_negative: bool,
        prefix: &str,
        (digits, group): (&str, usize),
        tail: &str,
        meter: &mut Meter,
    ) -> Fallible<String> {
        let sign = if is_negative { Some('-') } else { self.sign.filter(|&sign| sign != '-') };
        let head: String = sign.into_iter().chain(prefix.chars()).collect();
        let align = self.align.unwrap_or(if self.zero_padded { '=' } else { '>' });
        let Some(separator) = self.grouping else { return self.pad(align, &head, &[digits, tail].concat(), meter) };

        // TrailingZeros that pad a number are grouped with its digits.
        let width =
            if (self.fill, align) == ('0', '=') { self.width.saturating_sub(head.len() + tail.len()) } else { 0 };
        reserve_output(width, meter)?;
        meter.charge(width / 4)?;
        let count = digits.len().max(width - width.saturating_sub(1) / (group + 1));
        let mut body = String::new();
        for (at, digit) in std::iter::repeat_n('0', count - digits.len()).chain(digits.chars()).enumerate() {
            body.extend((at > 0 && (count - at) % group == 0).then_some(separator));
            body.push(digit);
        }
        self.pad(align, &head, &(body + tail), meter)
    }

    /// Pads to the width. `head` is the sign and prefix, after which the alignment `=` puts the padding.
    fn pad(&self, align: char, head: &str, body: &str, meter: &mut Meter) -> Fallible<String> {
        let missing = self.width.saturating_sub(head.len() + body.chars().count());
        reserve_output(missing.saturating_mul(self.fill.len_utf8()).saturating_add(head.len() + body.len()), meter)?;
        let (before, between) = match align {
            '<' => (0, 0),
            '^' => (missing / 2, 0),
            '=' => (0, missing),
            _ => (missing, 0),
        };
        let fill = |times: usize| self.fill.encode_utf8(&mut [0; 4]).repeat(times);
        Ok([&fill(before), head, &fill(between), body, &fill(missing - before - between)].concat())
    }
}

/// Reserves memory for text of this many bytes. The text will be part of a template, so it must also be within the
/// output limit.
fn reserve_output(bytes: usize, meter: &mut Meter) -> Fallible<()> {
    if bytes as u64 > meter.limits.output { Err(meter.text_too_large(bytes)) } else { meter.reserve(bytes) }
}
