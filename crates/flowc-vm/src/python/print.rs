//! The builtins that print a whole value: `str`, `repr` and `json.dumps`.
//!
//! All three use one recursive [`Printer`], with a [`Style`] that selects Python's or JSON's notation, the separators
//! and the indentation. The output matches CPython's, and so differs from the compact JSON that templates print.
//!
//! Sharing lets a small value expand to an enormous text. Once the output reaches 64 KiB, the printer therefore
//! computes a lower bound on its final size, and fails at once if that exceeds the limit.

use std::borrow::Cow;

use foldhash::HashMap;

use super::arithmetic::inexact_error;
use super::builtin::Arguments;
use super::subscript::elements;
use super::{Number, float_format, is_truthy, unicode};
use crate::error::{Fallible, fault};
use crate::limits::Meter;
use crate::value::{Value, View};

pub(super) fn str(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    arguments.given(0).map_or(Ok("".into()), |value| to_text(value, meter))
}

/// Converts a value to text as Python's `str` does.
pub(super) fn to_text(value: &Value, meter: &mut Meter) -> Fallible<Value> {
    match value.as_i64() {
        Some(number) => Ok(itoa::Buffer::new().format(number).into()),
        None if value.is_text() => Ok(value.clone()),
        None => print(value, &PYTHON, meter),
    }
}

pub(super) fn repr(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    print(arguments.value(0), &PYTHON, meter)
}

pub(super) fn dumps(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let indent = match arguments.optional(1).map(|indent| (indent, indent.as_str(), Number::of(indent))) {
        None => None,
        Some((_, Some(text), _)) => Some((text, 1)),
        Some((_, _, Some(Number::Integer(width)))) => Some((" ", usize::try_from(width.max(0)).unwrap_or(usize::MAX))),
        Some((other, ..)) if other.as_big_integer().is_some() => return Err(inexact_error(other)),
        Some((other, ..)) => return Err(arguments.wrong_type("an integer or text as its indent", other)),
    };
    let separators = arguments.optional(4).map(|pair| elements(pair, meter)).transpose()?;
    let text = |value| Value::as_str(value).ok_or_else(|| arguments.wrong_type("texts as its separators", value));
    let (comma, colon) = match separators.as_deref() {
        None => (if indent.is_some() { "," } else { ", " }, ": "),
        Some([comma, colon]) => (text(comma)?, text(colon)?),
        Some(other) => return Err(fault!(Value, "json.dumps() needs two separators, not {}", other.len())),
    };
    let notation = if arguments.given(3).is_none_or(is_truthy) { Notation::AsciiJson } else { Notation::Json };
    print(
        arguments.value(0),
        &Style { notation, comma, colon, indent, sorts_keys: is_truthy(arguments.value(2)) },
        meter,
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Notation {
    Python,
    Json,
    AsciiJson,
}

struct Style<'a> {
    notation: Notation,
    comma: &'a str,
    colon: &'a str,
    /// The unit of indentation, and how many times each level repeats it.
    indent: Option<(&'a str, usize)>,
    sorts_keys: bool,
}

const PYTHON: Style<'static> =
    Style { notation: Notation::Python, comma: ", ", colon: ": ", indent: None, sorts_keys: false };

/// The length of output at which the printer estimates the final size.
const ESTIMATE_THRESHOLD: usize = 64 << 10;

fn print(value: &Value, style: &Style<'_>, meter: &mut Meter) -> Fallible<Value> {
    let max_length = usize::try_from(meter.limits.output.min(meter.limits.memory)).unwrap_or(usize::MAX);
    let mut printer = Printer { text: String::new(), style, meter, max_length, unmeasured: Some(value) };
    printer.value(value, 0)?;
    printer.meter.reserve(printer.text.len())?;
    Ok(printer.text.into())
}

struct Printer<'a> {
    text: String,
    style: &'a Style<'a>,
    meter: &'a mut Meter,
    max_length: usize,
    /// The top-level value, until its size has been estimated.
    unmeasured: Option<&'a Value>,
}

impl Printer<'_> {
    /// Checks that `bytes` more bytes may be written, and charges for them.
    #[inline]
    fn check_room(&mut self, bytes: usize) -> Fallible<()> {
        let mut length = self.text.len().saturating_add(bytes);
        if length > ESTIMATE_THRESHOLD
            && let Some(whole) = self.unmeasured.take()
        {
            length = length.max(minimum_size(whole, &mut HashMap::default(), self.meter)?);
        }
        if length > self.max_length { Err(self.meter.text_too_large(length)) } else { self.meter.charge_bytes(bytes) }
    }

    fn push(&mut self, text: &str) -> Fallible<()> {
        self.check_room(text.len()).map(|()| self.text.push_str(text))
    }

    fn value(&mut self, value: &Value, level: usize) -> Fallible<()> {
        self.meter.charge(2)?;
        let is_python = self.style.notation == Notation::Python;
        match value.view() {
            View::Null => self.push(if is_python { "None" } else { "null" }),
            View::Bool(true) => self.push(if is_python { "True" } else { "true" }),
            View::Bool(false) => self.push(if is_python { "False" } else { "false" }),
            View::Integer(number) => self.push(itoa::Buffer::new().format(number)),
            View::Float(_) if let Some(digits) = value.as_big_integer() => self.push(digits),
            View::Float(number) => self.meter.charge(8).and_then(|()| self.push(&float_format::shortest(number))),
            View::Text(text) => self.quoted(text),
            View::Array(items) => self.sequence(["[", "]"], items, level, |this, item| this.value(item, level + 1)),
            View::Object(object) => {
                self.meter.charge(object.len())?;
                let mut entries: Vec<_> = object.iter().collect();
                if self.style.sorts_keys {
                    let bytes: usize = entries.iter().map(|(key, _)| 32 + key.len()).sum();
                    self.meter.charge_bytes(bytes.saturating_mul(entries.len().max(1).ilog2() as usize))?;
                    entries.sort_unstable_by_key(|(key, _)| *key);
                }
                self.sequence(["{", "}"], &entries, level, |this, (key, value)| {
                    this.quoted(key)?;
                    this.push(this.style.colon)?;
                    this.value(value, level + 1)
                })
            }
        }
    }

    fn sequence<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: &[T],
        level: usize,
        write: impl Fn(&mut Self, &T) -> Fallible<()>,
    ) -> Fallible<()> {
        self.push(open)?;
        for (at, item) in items.iter().enumerate() {
            self.push(if at == 0 { "" } else { self.style.comma })?;
            self.break_line(level + 1)?;
            write(self, item)?;
        }
        if !items.is_empty() {
            self.break_line(level)?;
        }
        self.push(close)
    }

    fn break_line(&mut self, level: usize) -> Fallible<()> {
        let Some((unit, times)) = self.style.indent else { return Ok(()) };
        let times = times.saturating_mul(level);
        self.push("\n")?;
        self.check_room(unit.len().saturating_mul(times)).map(|()| self.text.push_str(&unit.repeat(times)))
    }

    fn quoted(&mut self, text: &str) -> Fallible<()> {
        self.meter.charge(text.len() / if text.is_ascii() { 8 } else { 2 })?;
        let notation = self.style.notation;
        let is_double = notation != Notation::Python || text.contains('\'') && !text.contains('"');
        let (quote, mark) = if is_double { ('"', "\"") } else { ('\'', "'") };
        let is_plain = |character: char| match notation {
            _ if character == quote || character == '\\' => false,
            Notation::Python => unicode::is_printable(character),
            Notation::Json => character >= ' ',
            Notation::AsciiJson => (' '..='~').contains(&character),
        };
        self.push(mark)?;
        let mut written = 0;
        for (at, character) in text.char_indices().filter(|&(_, character)| !is_plain(character)) {
            self.meter.charge(4)?;
            self.push(&text[written..at])?;
            self.push(&escape(character, notation))?;
            written = at + character.len_utf8();
        }
        self.push(&text[written..])?;
        self.push(mark)
    }
}

fn escape(character: char, notation: Notation) -> Cow<'static, str> {
    match (character, notation) {
        ('\\', _) => "\\\\".into(),
        ('"', _) => "\\\"".into(),
        ('\'', _) => "\\'".into(),
        ('\n', _) => "\\n".into(),
        ('\r', _) => "\\r".into(),
        ('\t', _) => "\\t".into(),
        (..='\u{ff}', Notation::Python) => format!("\\x{:02x}", u32::from(character)).into(),
        (..='\u{ffff}', Notation::Python) => format!("\\u{:04x}", u32::from(character)).into(),
        (_, Notation::Python) => format!("\\U{:08x}", u32::from(character)).into(),
        ('\x08', _) => "\\b".into(),
        ('\x0c', _) => "\\f".into(),
        _ => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    }
}

/// Returns a lower bound on the bytes that printing a value takes. `known` caches the size of each shared container, so
/// this is fast even for a value that sharing makes enormous.
fn minimum_size(value: &Value, known: &mut HashMap<usize, usize>, meter: &mut Meter) -> Fallible<usize> {
    meter.charge(1)?;
    if !value.is_container() {
        return Ok(value.text_bytes().map_or(1, |text| text.len() + 2));
    }
    let address = value.shared_address();
    if let Some(&size) = address.and_then(|address| known.get(&address)) {
        return Ok(size);
    }
    let items = value.as_array().into_iter().flatten().map(|item| (0, item));
    let entries = value.as_object().into_iter().flat_map(|object| object.iter()).map(|(key, item)| (key.len(), item));
    let mut size = 2_usize;
    for (key, item) in items.chain(entries) {
        size = size.saturating_add(key).saturating_add(minimum_size(item, known, meter)?);
    }
    known.extend(address.map(|address| (address, size)));
    Ok(size)
}
