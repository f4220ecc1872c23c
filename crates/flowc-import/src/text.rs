//! The builder's text with placeholders, and the native template that means the same.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{ *((?:dictionary|session)\.[^{}\s][^{}\n]*?) *\}"));
static LOOKALIKE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{[^{}\n]{0,60}\}"));
/// It takes in the braces on either side, which would otherwise run into those of the escape.
static OPENER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{*\$<|\{*\$\{+|\{\{+"));

#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// A path such as `dictionary.a.b`.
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

/// Each `${…}` that reads neither store.
pub(crate) fn lookalikes(text: &str) -> impl Iterator<Item = &str> {
    LOOKALIKE.find_iter(text).map(|found| found.as_str()).filter(|found| !PLACEHOLDER.is_match(found))
}

pub(crate) fn template(pieces: &[Piece<'_>]) -> String {
    // Texts are joined first, since an opener may lie across two of them.
    let (mut template, mut text) = (String::new(), String::new());
    for piece in pieces {
        match piece {
            Piece::Text(more) => text += more,
            Piece::Slot(path) => template += &format!("{}${{{path}}}", escape(&std::mem::take(&mut text))),
        }
    }
    template + &escape(&text)
}

/// A template that gives exactly `text`.
pub(crate) fn escape(text: &str) -> String {
    OPENER.replace_all(text, |found: &Captures<'_>| format!("{{{{ '{}' }}}}", &found[0])).into_owned()
}

/// The native reference for a path that is wrapped as a placeholder, bare, or just a key of the dictionary.
pub(crate) fn reference(written: &str) -> Option<String> {
    let written = written.trim();
    let path = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).map_or(written, str::trim);
    let is_plain = !path.contains(['{', '}', '<', '>', '[']) && !path.split('.').any(str::is_empty);
    let has_root = path.starts_with("dictionary.") || path.starts_with("session.");
    is_plain.then(|| if has_root { path.to_owned() } else { format!("dictionary.{path}") })
}

/// `text` as a literal in an expression.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
