//! The functions of Python's `re` module: `search`, `fullmatch`, `findall`, `sub`, `split` and `escape`.
//!
//! [`regex`](crate::regex) does the matching. There are no match objects, so a match is the list of its groups, with
//! the whole match first. An invalid pattern or replacement raises `ValueError`, where Python has `re.error`.

use super::builtin::{Arguments, Builtin};
use super::reserve_list;
use crate::error::{Fallible, fault};
use crate::limits::Meter;
use crate::regex::{Dialect, Match, Matcher, Pattern, RegexFlags, control_character};
use crate::value::Value;

/// The bytes that a new text in a list is charged in addition to its contents.
const ITEM_BYTES: usize = 48;

/// Implements `search` and `fullmatch`.
pub(super) fn search(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let (pattern, text) = (pattern(arguments, 2, meter)?, arguments.text(1)?);
    let mut matcher = Matcher::new(&pattern, text, meter)?;
    let found =
        if arguments.builtin == Builtin::ReSearch { matcher.next_match(meter) } else { matcher.full_match(meter) };
    let Some(found) = found? else { return Ok(Value::NULL) };
    (0..pattern.groups.len()).map(|number| copy(found.group(number, text), meter)).collect()
}

pub(super) fn findall(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let (pattern, text) = (pattern(arguments, 2, meter)?, arguments.text(1)?);
    let mut items = Vec::new();
    for_each_match(&pattern, text, 0, meter, |found, meter| {
        // Unlike the other functions, this one gives empty text for a group that took no part in the match.
        let group = |number, meter: &mut Meter| copy(found.group(number, text).or(Some("")), meter);
        items.push(match pattern.groups.len() {
            count @ (1 | 2) => group(count - 1, meter)?,
            count => {
                reserve_list(count, meter)?;
                (1..count).map(|number| group(number, meter)).collect::<Fallible<_>>()?
            }
        });
        Ok(())
    })?;
    Ok(items.into())
}

pub(super) fn split(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let (pattern, text) = (pattern(arguments, 3, meter)?, arguments.text(1)?);
    let (mut items, mut copied) = (Vec::new(), 0);
    for_each_match(&pattern, text, arguments.integer_or(2, 0)?, meter, |found, meter| {
        items.push(copy(Some(&text[copied..found.range().start]), meter)?);
        for number in 1..pattern.groups.len() {
            items.push(copy(found.group(number, text), meter)?);
        }
        copied = found.range().end;
        Ok(())
    })?;
    items.push(copy(Some(&text[copied..]), meter)?);
    Ok(items.into())
}

pub(super) fn sub(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    let (pattern, text) = (pattern(arguments, 4, meter)?, arguments.text(2)?);
    let replacement = parse_replacement(arguments.text(1)?, &pattern, meter)?;
    let (mut output, mut copied) = (String::new(), 0);
    let mut append = |part: &str, meter: &mut Meter| {
        meter.charge(1)?;
        meter.reserve(2 * part.len()).map(|()| output.push_str(part))
    };
    for_each_match(&pattern, text, arguments.integer_or(3, 0)?, meter, |found, meter| {
        append(&text[copied..found.range().start], meter)?;
        copied = found.range().end;
        replacement.iter().try_for_each(|piece| match piece {
            Piece::Text(literal) => append(literal, meter),
            Piece::Group(number) => append(found.group(*number, text).unwrap_or_default(), meter),
        })
    })?;
    append(&text[copied..], meter)?;
    Ok(output.into())
}

pub(super) fn escape(arguments: &Arguments<'_>, meter: &mut Meter) -> Fallible<Value> {
    const SPECIAL: &str = "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c";
    let text = arguments.text(0)?;
    meter.charge(text.len())?;
    meter.reserve(2 * text.len())?;
    let escaped = |character| SPECIAL.contains(character).then_some('\\').into_iter().chain([character]);
    Ok(String::from_iter(text.chars().flat_map(escaped)).into())
}

/// Parses the first argument, with the flags that are at position `flags`.
fn pattern(arguments: &Arguments<'_>, flags: usize, meter: &mut Meter) -> Fallible<Pattern> {
    let bits = arguments.integer_or(flags, 0)?;
    let flags = RegexFlags::from_bits(bits)
        .ok_or_else(|| fault!(Value, "`flags` is {bits}, which is not made of re.I, re.M, re.S, re.X and re.A"))?;
    Pattern::metered(arguments.text(0)?, Dialect::Python, flags, meter)
}

/// Visits the first `limit` matches. As in Python, 0 means all of them, and a negative limit means none.
fn for_each_match(
    pattern: &Pattern,
    text: &str,
    limit: i64,
    meter: &mut Meter,
    mut visit: impl FnMut(Match, &mut Meter) -> Fallible<()>,
) -> Fallible<()> {
    let mut matcher = Matcher::new(pattern, text, meter)?;
    for _ in 0..if limit == 0 { i64::MAX } else { limit } {
        let Some(found) = matcher.next_match(meter)? else { break };
        visit(found, meter)?;
    }
    Ok(())
}

/// Copies a part of the text for a list. A group that has no text gives null.
fn copy(part: Option<&str>, meter: &mut Meter) -> Fallible<Value> {
    meter.reserve(ITEM_BYTES + part.map_or(0, str::len))?;
    Ok(part.map(Value::from).unwrap_or_default())
}

/// A part of the replacement of `sub`.
enum Piece {
    Text(String),
    Group(usize),
}

fn parse_replacement(mut rest: &str, pattern: &Pattern, meter: &mut Meter) -> Fallible<Vec<Piece>> {
    let mut pieces = Vec::new();
    meter.reserve(rest.len())?;
    while let Some((literal, escaped)) = rest.split_once('\\') {
        meter.reserve(4 * ITEM_BYTES + 8 * pattern.groups.len())?;
        let (piece, length) = parse_escape(escaped, pattern)?;
        pieces.extend([Piece::Text(literal.to_owned()), piece]);
        rest = &escaped[length..];
    }
    pieces.push(Piece::Text(rest.to_owned()));
    Ok(pieces)
}

/// Parses what follows a backslash in a replacement, and returns it with its length in bytes.
fn parse_escape(text: &str, pattern: &Pattern) -> Fallible<(Piece, usize)> {
    let invalid = |reason: String| fault!(Value, "the replacement is invalid: {reason}");
    let digits = |most, radix| &text[..text.chars().take(most).take_while(|digit| digit.is_digit(radix)).count()];
    let group = |name: &str| {
        let named = pattern.groups.iter().position(|group| group.as_deref() == Some(name));
        let number = named.or_else(|| name.parse().ok().filter(|&number| number < pattern.groups.len()));
        number.map(Piece::Group).ok_or_else(|| invalid(format!("the pattern has no group `{name:.40}`")))
    };
    let first = text.chars().next().ok_or_else(|| invalid("it ends with a backslash".into()))?;
    let octal = digits(3, 8);
    Ok(match first {
        'g' => {
            let name = text.strip_prefix("g<").and_then(|rest| rest.split_once('>'));
            let (name, _) = name.ok_or_else(|| invalid("`\\g` needs a group, as in `\\g<1>` or `\\g<name>`".into()))?;
            (group(name)?, name.len() + "g<>".len())
        }
        _ if first == '0' || octal.len() == 3 => {
            let code = u8::from_str_radix(octal, 8).map_err(|_| invalid(format!("`\\{octal}` exceeds `\\377`")))?;
            (Piece::Text(char::from(code).into()), octal.len())
        }
        '1'..='9' => (group(digits(2, 10))?, digits(2, 10).len()),
        '\\' => (Piece::Text(first.into()), 1),
        _ if first.is_ascii_alphabetic() => {
            let character = control_character(first).ok_or_else(|| invalid(format!("`\\{first}` is not an escape")))?;
            (Piece::Text(character.into()), 1)
        }
        // Before any other character, the backslash is kept.
        _ => (Piece::Text('\\'.into()), 0),
    })
}
