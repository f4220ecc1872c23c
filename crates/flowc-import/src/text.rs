//! Translates the builder's text with placeholders into a flowc template with the same meaning.
//!
//! The builder fills in only `${dictionary.…}` and `${session.…}`. flowc also gives a meaning to `$<…>`, `{{ … }}` and
//! any other `${…}`. So a text is split into [`Piece`]s, and every sequence in the literal pieces that would open one
//! of those forms is escaped.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{ *((?:dictionary|session)\.[^{}\s][^{}\n]*?) *\}"));
static LOOKALIKE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{[^{}\n]{0,60}\}"));
/// Matches a sequence that opens a placeholder or an expression. It includes adjacent braces, which would otherwise
/// merge with the braces of the escape.
static OPENER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{*\$<|\{*\$\{+|\{\{+"));

#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// A placeholder, with its path, such as `dictionary.a.b`.
    Slot(&'a str),
}

pub(crate) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut at) = (Vec::new(), 0);
    for found in PLACEHOLDER.captures_iter(text) {
        let (whole, (_, [path])) = (found.get_match(), found.extract());
        pieces.extend([Piece::Text(&text[at..whole.start()]), Piece::Slot(path)]);
        at = whole.end();
    }
    pieces.push(Piece::Text(&text[at..]));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    pieces
}

pub(crate) fn slots<'a>(pieces: &[Piece<'a>]) -> impl Iterator<Item = &'a str> {
    pieces.iter().filter_map(|piece| if let Piece::Slot(path) = piece { Some(*path) } else { None })
}

/// If the whole text is the builder's form for a list, returns the items. They are JSON, or words without quotes, as in
/// `${Array([red, green])}`.
pub(crate) fn array_items(text: &str) -> Option<Vec<Json>> {
    let items = text.strip_prefix("${Array([")?.strip_suffix("])}")?;
    let words = || items.split(',').map(|word| word.parse().unwrap_or_else(|_| word.trim().into())).collect();
    serde_json::from_str(&format!("[{items}]")).ok().or_else(|| (!items.contains(['"', '\'', '[', ']'])).then(words))
}

/// Returns each `${…}` that reads neither the dictionary nor the session.
pub(crate) fn lookalikes(text: &str) -> impl Iterator<Item = &str> {
    LOOKALIKE.find_iter(text).map(|found| found.as_str()).filter(|found| !PLACEHOLDER.is_match(found))
}

pub(crate) fn template(pieces: &[Piece<'_>]) -> String {
    // Adjacent texts are joined before they are escaped, because an opening sequence may span two of them.
    let (mut template, mut text) = (String::new(), String::new());
    for piece in pieces {
        match piece {
            Piece::Text(more) => text += more,
            Piece::Slot(path) => template += &format!("{}${{{path}}}", escape(&std::mem::take(&mut text))),
        }
    }
    template + &escape(&text)
}

/// Returns a template that produces exactly `text`.
pub(crate) fn escape(text: &str) -> String {
    OPENER.replace_all(text, |found: &Captures<'_>| format!("{{{{ '{}' }}}}", &found[0])).into_owned()
}

/// Returns the flowc reference for a path. The path may be written as a placeholder, bare, or as just a dictionary key.
pub(crate) fn reference(written: &str) -> Option<String> {
    let written = written.trim();
    let path = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).map_or(written, str::trim);
    let is_simple_path = !path.contains(['{', '}', '<', '>', '[']) && !path.split('.').any(str::is_empty);
    let has_root = path.starts_with("dictionary.") || path.starts_with("session.");
    is_simple_path.then(|| if has_root { path.to_owned() } else { format!("dictionary.{path}") })
}

/// Formats `text` as a string literal of an expression.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
