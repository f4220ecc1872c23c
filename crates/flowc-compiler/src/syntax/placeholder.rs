//! Parses the paths inside `${…}` and `$<…>`, and references.
//!
//! A path is `dictionary.` followed by keys, or `session.` followed by one key. A *reference* is a field that consists
//! of one such path and names a place to read or write, such as `assignTo`. An invalid reference is an error. An
//! invalid placeholder parses as `Placeholder::Empty`, which is null at run time and gets a warning.

use std::ops::Range;

use super::source::{Parsed, Source};
use super::tree::{EmptyReason, Placeholder, Reference, Slot};
use crate::diagnostic::{Code, Finding, suggest};

/// Returns the length of the path with which `text` starts, if `closer` follows it.
///
/// The search stops at the next opening bracket of the same kind, so a text full of unclosed placeholders still takes
/// linear time.
pub(super) fn path_length(text: &str, closer: char) -> Option<usize> {
    let length = if closer == '}' {
        text.bytes().position(|byte| matches!(byte, b'{' | b'}'))?
    } else {
        // `$<` also occurs in prose and markup, so it opens a placeholder only if a path follows.
        let path = text.trim_start_matches(' ');
        if !path.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return None;
        }
        let rest = path.trim_start_matches(|character| {
            unicode_ident::is_xid_continue(character) || matches!(character, '.' | '-' | '[' | ']')
        });
        text.len() - rest.trim_start_matches(' ').len()
    };
    text[length..].starts_with(closer).then_some(length)
}

/// Parses the text between a placeholder's brackets.
pub(super) fn placeholder(source: Source, range: Range<usize>) -> Placeholder {
    let range = source.trim(range);
    match slot(source, range.clone()) {
        Ok(slot) => Placeholder::Slot(slot),
        Err(reason) => Placeholder::Empty { written: source.text[range].into(), reason },
    }
}

fn slot(source: Source, range: Range<usize>) -> Result<Slot, EmptyReason> {
    let written = &source.text[range.clone()];
    let (root, rest) = written.split_at(written.find(['.', '[']).unwrap_or(written.len()));
    if !matches!(root, "dictionary" | "session") {
        return Err(EmptyReason::UnknownRoot);
    }
    if rest.contains('[') {
        return Err(EmptyReason::Indexing);
    }
    if rest.len() <= 1 {
        return Err(EmptyReason::BareRoot);
    }
    let mut start = range.start + root.len() + 1;
    if root == "session" {
        return Ok(Slot::Session(source.name(start..range.end)));
    }
    let keys = rest[1..].split('.').map(|key| {
        let name = source.name(start..start + key.len());
        start += key.len() + 1;
        name
    });
    Ok(Slot::Dictionary(keys.collect()))
}

pub(super) fn reference(source: Source) -> Parsed<Reference> {
    let outer = source.trim(0..source.text.len());
    let range = match source.text[outer.clone()].as_bytes() {
        [b'$', b'{', .., b'}'] | [b'$', b'<', .., b'>'] => source.trim(outer.start + 2..outer.end - 1),
        _ => outer.clone(),
    };
    let written = &source.text[range.clone()];
    let is_simple_path = !written.contains(['{', '}', '<', '>']) && !written.split('.').any(str::is_empty);
    let reason = match slot(source, range.clone()) {
        Ok(slot) if is_simple_path => return Ok(Reference { span: source.span(outer), slot }),
        other => other.err(),
    };
    let span = if outer.is_empty() { source.whole() } else { source.span(outer) };
    let finding = Finding::new(Code::InvalidReference, span, "expected dictionary.<path> or session.<key>");
    Err(Box::new(match reason {
        Some(EmptyReason::Indexing) => finding.help("a reference follows the keys of objects; it has no indexing"),
        Some(EmptyReason::BareRoot) => finding.help("name a key of the store, as in `dictionary.items`"),
        Some(EmptyReason::UnknownRoot) if is_simple_path && !written.contains(['[', ' ']) => {
            match written.split_once('.') {
                Some(("agent" | "conv" | "const" | "sys" | "result", _)) => {
                    finding.help("a reference can name only those two stores; `var` and `for` nodes work with the rest")
                }
                Some((root, rest)) if let Some(root) = suggest(root, ["dictionary", "session"]) => {
                    source.offer(finding, range, &format!("{root}.{rest}"))
                }
                _ => source.offer(finding, range, &format!("dictionary.{written}")),
            }
        }
        _ => finding.help("a reference is one fixed path, such as `dictionary.order.items`"),
    }))
}
