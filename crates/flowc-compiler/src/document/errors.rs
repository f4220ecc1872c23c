//! Turns YAML errors into messages that say what the author did wrong and how to fix it.
//!
//! The most common error is a value that needed quotes, because expressions and placeholders are full of characters
//! that mean something in YAML. The parser reports that as an obscure error, often at a later position. So this module
//! scans the line again with a few heuristics to find the value. Other errors are reworded by their kind. A heuristic
//! that guesses wrong affects only the message, never whether a file is accepted.

use std::ops::Range;

use granit_parser::ErrorKind;

use super::{MAX_BYTES, MAX_NESTING};
use super::{core_schema, quoted};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::span::Span;

/// Why a value needs quotes. Each variant shows an example.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reason {
    /// `{{ x }}`.
    Expression,
    /// `{ a + 1 }`.
    Computed,
    /// `[${dictionary.a}]`.
    BracketsInFlow,
    /// `a ? b : c`.
    Colon,
    /// `"a" === b`.
    TextAfterQuotes,
    /// `Order #${dictionary.id}`.
    Comment,
    /// `!done`.
    Indicator(char),
}

pub(super) fn needs_quotes(source: &str, span: Span, reason: Reason) -> Finding {
    let written = &source[span.range()];
    let cause = match reason {
        Reason::Expression => "YAML reads an unquoted `{{` as the start of a map".to_owned(),
        Reason::Computed => "YAML reads an unquoted `{ … }` as a map".to_owned(),
        Reason::BracketsInFlow => "inside YAML's `[…]` and `{…}`, unquoted text cannot contain brackets".to_owned(),
        Reason::Colon => "YAML reads `: ` in unquoted text as the end of a key".to_owned(),
        Reason::Comment => "YAML reads ` #` in unquoted text as the start of a comment".to_owned(),
        Reason::TextAfterQuotes => "YAML ends this value at its first closing quote".to_owned(),
        Reason::Indicator('!') => "YAML reads a leading `!` as a tag".to_owned(),
        Reason::Indicator('*') => "YAML reads a leading `*` as an alias".to_owned(),
        Reason::Indicator(character) => format!("in YAML, unquoted text cannot start with `{character}`"),
    };
    let replacement = if written.contains(['"', '\\']) && !written.contains(['\'', '\n']) {
        format!("'{written}'")
    } else {
        quoted(written)
    };
    let mut help = format!("quote the whole value: {}", excerpt(&replacement));
    if matches!(reason, Reason::BracketsInFlow) && written.contains("${") {
        help.push_str(", or write `$<…>`, which needs no quotes, for `${…}`");
    }
    if matches!(reason, Reason::Comment) {
        help.push_str(", or put a space after the `#` if it is a comment");
    }
    Finding::new(Code::Syntax, span, cause).help(help).fix("quote it", span, replacement)
}

/// Reports unquoted text that continues with `#` and then directly a placeholder or an expression. YAML would drop all
/// of that as a comment.
pub(super) fn cut_by_comment(source: &str, span: Span) -> Option<Finding> {
    let comment = source[span.end as usize..].trim_start_matches(' ').strip_prefix('#')?;
    if !["${", "$<", "{{"].iter().any(|opener| comment.starts_with(opener)) {
        return None;
    }
    let dropped = comment.split(['\n', '\r']).next()?.split(" # ").next()?.trim_end();
    let end = source.len() - comment.len() + dropped.len();
    Some(needs_quotes(source, Span::of(span.start as usize..end), Reason::Comment))
}

/// Reports the opening line of a Markdown code block that was copied along with the file's text.
pub(super) fn markdown_fence(source: &str) -> Option<Finding> {
    let text = source.trim_start_matches('\u{feff}').trim_start();
    let start = source.len() - text.len();
    text.starts_with("```").then(|| {
        Finding::new(Code::Syntax, Span::of(start..start + 3), "the file starts with a Markdown code fence")
            .help("remove this line and the one that closes it")
    })
}

/// Reports unquoted text in a JSON file, such as `None` or `1 // one`, that YAML would silently accept as a string.
pub(super) fn not_json(source: &str, span: Span, is_key: bool) -> Option<Finding> {
    let written = &source[span.range()];
    if let Some(at) = written.find("//").or_else(|| written.find("/*")) {
        return Some(json_comment(span.start as usize + at));
    }
    (!is_key && core_schema::resolve(written, &mut Vec::new()).is_none()).then(|| {
        Finding::new(Code::Syntax, span, format!("`{}` is not a JSON value", excerpt(written)))
            .help("text needs double quotes; only numbers, `true`, `false` and `null` go without")
    })
}

fn json_comment(at: usize) -> Finding {
    Finding::new(Code::Syntax, Span::of(at..at + 2), "JSON has no comments")
        .help("remove it, or write the file in YAML")
}

/// Reports a key in `{…}` that has no colon, to which YAML would silently give the value null.
pub(super) fn lone_key(text: &str, span: Span) -> Finding {
    let finding = Finding::new(Code::Syntax, span, format!("`{}` is read as a key with no value", excerpt(text)));
    if lacks_space_after_colon(text) {
        finding.help("YAML needs a space after the colon").fix("add a space", span, text.replacen(':', ": ", 1))
    } else {
        finding.help("inside `{…}` a comma ends the value before it; quote text that contains a comma")
    }
}

pub(super) fn lacks_space_after_colon(text: &str) -> bool {
    text.split_once(':').is_some_and(|(key, _)| key.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// Finds a value on the line of the error that would parse if it were quoted.
pub(super) fn unquoted_value(text: &str, kind: &ErrorKind, offset: usize) -> Option<(Span, Reason)> {
    if matches!(kind, ErrorKind::RecursionLimitExceeded | ErrorKind::UnknownQuotedScalarEscape) {
        return None;
    }
    let offset = text.floor_char_boundary(offset);
    let start = text[..offset].rfind(['\n', '\r', '\u{feff}']).map_or(0, |at| text.ceil_char_boundary(at + 1));
    let line = text[start..].split(['\n', '\r']).next()?;
    let in_flow = matches!(kind, ErrorKind::ExpectedFlowMappingSeparator | ErrorKind::ExpectedFlowSequenceSeparator);
    let value = value_of(line);
    let (range, reason) = match whole_value(&line[value.clone()]) {
        Some(reason) if !in_flow || !line[value.clone()].ends_with(',') => (value, reason),
        _ if in_flow || line[value.clone()].starts_with(['[', '{']) => flow_value(line)?,
        _ => return None,
    };
    // The parser notices a problem with a value at or after its start. An error before that has another cause.
    let noticed_later = offset >= start + range.start || matches!(reason, Reason::BracketsInFlow);
    (noticed_later && !range.is_empty()).then(|| (Span::of(start + range.start..start + range.end), reason))
}

/// Returns the range of a line after its indentation, dashes and key, without any comment.
fn value_of(line: &str) -> Range<usize> {
    let mut rest = line.trim_start();
    while let Some(item) = rest.strip_prefix("- ") {
        rest = item.trim_start();
    }
    let key_end = match rest.chars().next() {
        Some('"' | '\'') => after_quotes(rest).filter(|&end| rest[end..].starts_with(": ")),
        Some('[' | '{') => None,
        _ => rest.find(": "),
    };
    if let Some(end) = key_end {
        rest = rest[end + 1..].trim_start();
    }
    let start = line.len() - rest.len();
    // A `#` inside the value's own quotes or braces does not start a comment.
    let closed = rest.rfind(['"', '}']).unwrap_or(0);
    let end = rest[closed..].find(" #").map_or(rest.len(), |comment| closed + comment);
    start..start + rest[..end].trim_end().len()
}

fn whole_value(value: &str) -> Option<Reason> {
    match value.chars().next()? {
        '{' if value.starts_with("{{") => Some(Reason::Expression),
        '{' => (value.ends_with('}') && !starts_with_key(&value[1..])).then_some(Reason::Computed),
        '"' | '\'' => {
            let rest = value[after_quotes(value)?..].trim_start();
            (!rest.is_empty() && !rest.starts_with([',', '#', ':', ']', '}'])).then_some(Reason::TextAfterQuotes)
        }
        '*' if !value[1..].contains([' ', '*']) => None,
        first @ ('!' | '*' | '@' | '`' | '%') => Some(Reason::Indicator(first)),
        '[' | '&' | '|' | '>' | '#' => None,
        _ => (value.contains(": ") || (value.ends_with(':') && value.contains(' '))).then_some(Reason::Colon),
    }
}

fn starts_with_key(text: &str) -> bool {
    let text = text.trim_start();
    let plain_end = || text.find(|c: char| !(c.is_alphanumeric() || "_-.$<".contains(c)));
    let end = if text.starts_with(['"', '\'']) { after_quotes(text) } else { plain_end() };
    end.is_some_and(|end| text[end..].trim_start().starts_with([':', '}']))
}

/// Returns the offset just after the quoted string with which `text` starts.
fn after_quotes(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        match (bytes[0], *bytes.get(at)?) {
            (b'"', b'\\') => at += 2,
            (b'\'', b'\'') if bytes.get(at + 1) == Some(&b'\'') => at += 2,
            (quote, byte) if quote == byte => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// Finds the first unquoted scalar in a line of `[…]` or `{…}` that contains a bracket or starts with `!`.
fn flow_value(line: &str) -> Option<(Range<usize>, Reason)> {
    let bytes = line.as_bytes();
    let mut at = 0;
    loop {
        let start = at;
        let mut reason = match *bytes.get(at)? {
            b'{' if line[at..].starts_with("{{") => Some(Reason::Expression),
            b'!' if !line[at..].starts_with("!!") => Some(Reason::Indicator('!')),
            b'"' | b'\'' => {
                at += after_quotes(&line[at..])?;
                continue;
            }
            b' ' | b'\t' | b'[' | b']' | b'{' | b'}' | b',' | b':' => {
                at += 1;
                continue;
            }
            b'-' | b'&' if let Some(space) = line[at..].find(' ').filter(|&space| bytes[at] == b'&' || space == 1) => {
                at += space;
                continue;
            }
            b'#' => return None,
            _ => None,
        };
        let mut depth = 0;
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'[' | b'{' => {
                    depth += 1;
                    reason.get_or_insert(Reason::BracketsInFlow);
                }
                b']' | b'}' | b',' if depth == 0 => break,
                b']' | b'}' => depth -= 1,
                b':' if reason.is_none() && matches!(bytes.get(at + 1), None | Some(b' ' | b'[' | b'{')) => break,
                _ => {}
            }
            at += 1;
        }
        if let Some(reason) = reason {
            return Some((start..start + line[start..at].trim_end().len(), reason));
        }
    }
}

/// Creates the finding for any other parser error, and rewords it if the parser's message is obscure.
pub(super) fn explain(source: &str, kind: &ErrorKind, offset: usize, is_json: bool) -> Finding {
    let offset = source.floor_char_boundary(offset);
    let found = source[offset..].chars().next().filter(|c| !matches!(c, '\n' | '\r'));
    let span = Span::of(offset..offset + found.map_or(0, char::len_utf8));
    let alignment = "the keys of one map, and the dashes of one list, must start in the same column";
    let (message, help) = match kind {
        ErrorKind::RecursionLimitExceeded => return too_deep(span),
        _ if is_json && ["//", "/*"].iter().any(|opener| source[offset..].starts_with(opener)) => {
            return json_comment(offset);
        }
        ErrorKind::UnexpectedCharacter { character } if !character.is_ascii_graphic() => {
            let code = u32::from(*character);
            let message = format!("the unprintable character U+{code:04X} cannot appear unescaped in a file");
            let help = format!("remove it, or write `\\u{code:04x}` between double quotes");
            return Finding::new(Code::Syntax, span, message).help(help);
        }
        _ if let Some((at, marker)) =
            source.match_indices("<<<<<<< ").find(|(at, _)| *at == 0 || source[..*at].ends_with('\n')) =>
        {
            return Finding::new(Code::Syntax, Span::of(at..at + marker.len()), "the file contains a merge conflict")
                .help("keep one side, and remove the markers");
        }
        _ if let Some(finding) = no_break_space(source, offset) => return finding,
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar
        | ErrorKind::TabAtBlockScalarStart => {
            // The parser may have skipped white space before it reported the error.
            let blank = source[..offset].trim_end_matches([' ', '\t']).len();
            let tab = source[blank..].find('\t').map_or(span, |tab| Span::of(blank + tab..blank + tab + 1));
            return Finding::new(Code::Syntax, tab, "YAML does not allow a tab here").help("indent with spaces");
        }
        ErrorKind::UnclosedQuotedScalar => ("this quote is never closed".into(), None),
        ErrorKind::UnclosedFlowCollection { open } => (format!("this `{open}` is never closed"), None),
        ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => (
            "this text contains a backslash that starts no known escape".into(),
            Some("between double quotes, a backslash is written `\\\\`"),
        ),
        ErrorKind::UnknownAnchor => (
            "this alias has no anchor before it".into(),
            Some("define it with `&name`, or quote the value if it is text"),
        ),
        ErrorKind::InvalidTagTerminator => {
            ("YAML reads a leading `!` as a tag".into(), Some("tags mean nothing here; quote the whole value"))
        }
        ErrorKind::ExpectedFlowMappingSeparator => ("expected `,` or `}`".into(), None),
        ErrorKind::ExpectedFlowSequenceSeparator => ("expected `,` or `]`".into(), None),
        ErrorKind::InvalidTrailingDoubleQuotedScalar | ErrorKind::InvalidTrailingSingleQuotedScalar => (
            "unexpected text after the closing quote".into(),
            Some("a comma may be missing, or a quote inside the text may need escaping"),
        ),
        _ if is_json => (format!("this is not valid JSON: {kind}"), None),
        ErrorKind::SimpleKeyExpected => ("expected `key: value`".into(), Some("a key needs a colon and then a space")),
        ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => (
            "a key cannot start in the middle of a value".into(),
            Some("check this line's indentation and the line above, or quote the value if the colon is part of it"),
        ),
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry | ErrorKind::InvalidIndentation => {
            ("this does not line up with what comes before it".into(), Some(alignment))
        }
        _ => (format!("this is not valid YAML: {kind}"), None),
    };
    Finding { help: help.map(str::to_owned), ..Finding::new(Code::Syntax, span, message) }
}

/// Reports a no-break space, which text pasted from a web page often has instead of a space. The parser reports its
/// error on that line or the next.
fn no_break_space(source: &str, offset: usize) -> Option<Finding> {
    let start = source[..offset].rmatch_indices('\n').nth(1).map_or(0, |(at, _)| at + 1);
    let end = source[offset..].find('\n').map_or(source.len(), |at| offset + at);
    let is_syntax = |&at: &usize| source[..at].trim_end_matches(' ').ends_with([':', '-', '\n']);
    let at = source[start..end].match_indices('\u{a0}').map(|(at, _)| start + at).find(is_syntax)?;
    let span = Span::of(at..at + '\u{a0}'.len_utf8());
    let finding = Finding::new(Code::Syntax, span, "this is a no-break space, which does not count as a space");
    Some(finding.help("replace it with an ordinary one").fix("use an ordinary space", span, " "))
}

pub(super) fn too_large(span: Span) -> Finding {
    Finding::new(Code::Limit, span, format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20))
}

pub(super) fn too_deep(span: Span) -> Finding {
    Finding::new(Code::Limit, span, format!("lists and maps nest deeper than the limit of {MAX_NESTING} levels"))
}
