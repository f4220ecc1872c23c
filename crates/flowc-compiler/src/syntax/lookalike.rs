//! Finds *lookalikes*: literal text that looks as if it was meant to be evaluated, such as `Hello {name}`,
//! `$dictionary.name` or `{% if vip %}`.
//!
//! The scanner knows nothing about the flow. It finds each candidate by its shape, and leaves out those whose
//! surroundings explain them: code between backticks, LaTeX, addresses and file names. The checker later keeps only
//! the candidates whose names have a value at that node.
//!
//! Most text has no candidate, which [`may_have_lookalike`] finds out in one pass that allocates nothing. The full scan
//! looks only a bounded distance from each mark, so it takes linear time too.

use std::ops::Range;

use ecow::EcoString;

use super::names::{is_identifier, is_root};
use crate::document::Gap;
use crate::span::Span;

/// The longest text, in bytes, that is taken for an expression.
const MAX_LENGTH: usize = 160;

/// A candidate in a node's field, as the IR keeps it.
#[derive(Debug)]
pub(crate) struct Lookalike {
    pub notation: Notation,
    pub span: Span,
    /// The text at `span`.
    pub written: EcoString,
    /// The path or expression, without the marks around it.
    pub inner: EcoString,
    /// What `inner` would read. Each is a variable such as `total`, or a store and a key such as `dictionary.total`.
    pub reads: Vec<EcoString>,
    /// Whether it is all of its text.
    pub is_whole: bool,
    /// Where a quick fix writes the repair, if the repair is certain.
    pub gap: Option<Gap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    /// `dictionary.name` or `total + 1`, with no marks around it.
    Bare,
    /// `{name}`.
    SingleBraces,
    /// `$name`, `$(name)`, `%(name)s` or `<%= name %>`.
    Foreign,
    /// `${dictionary.name`, with no closing bracket.
    Unclosed,
    /// The `$` of `${{ name }}`, where the value is not an amount of money.
    ExtraDollar,
    /// The start of a Jinja statement or comment. Its inner text is what follows the opening mark.
    Jinja,
}

/// A candidate, as ranges of the scanned text.
pub(crate) struct Match {
    pub notation: Notation,
    pub range: Range<usize>,
    pub inner: Range<usize>,
    /// Whether replacing `range` with an expression is sure to give what the author meant.
    pub is_repairable: bool,
}

impl Match {
    fn new(notation: Notation, range: Range<usize>, inner: Range<usize>) -> Match {
        Match { notation, range, inner, is_repairable: true }
    }
}

/// Whether [`scan`] can find anything that starts in this piece of literal text.
pub(crate) fn may_have_lookalike(text: &str) -> bool {
    let bytes = text.as_bytes();
    // This has no early exit and no branch, so that the compiler vectorises it.
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    bytes.last() == Some(&b'$')
        || pairs.fold(false, |found, (&byte, &next)| {
            found | (byte == b'{') | (byte == b'$') | (byte == b'%') | ((byte == b'.') & (next >= b'A'))
        })
}

/// Calls `visit` for each candidate, in order. The caller must ignore those inside real placeholders and expressions.
pub(crate) fn scan(text: &str, visit: &mut dyn FnMut(Match)) {
    let bytes = text.as_bytes();
    let mut scanner = Scanner { text, code: 0..0, is_fenced: false, open_braces: 0, has_latex: false };
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let in_code = at < scanner.code.end;
        let found = match byte {
            b'`' if !in_code => {
                at = scanner.open_code(at);
                continue;
            }
            b'{' => scanner.braces(at),
            b'}' => {
                scanner.open_braces = scanner.open_braces.saturating_sub(1);
                None
            }
            b'$' if !in_code => scanner.dollar(at),
            b'%' if !in_code => scanner.percent(at),
            b'.' if !in_code => scanner.bare_path(at),
            _ => None,
        };
        at = found.as_ref().map_or(at + 1, |found| found.range.end.max(at + 1));
        found.into_iter().for_each(&mut *visit);
    }
}

struct Scanner<'a> {
    text: &'a str,
    /// The latest code between backticks, including the closing ones.
    code: Range<usize>,
    /// Whether that code is between three backticks.
    is_fenced: bool,
    open_braces: usize,
    /// Whether a LaTeX command with an argument has been seen.
    has_latex: bool,
}

impl Scanner<'_> {
    /// Notes the code that the backticks at `at` open, and returns where they end.
    fn open_code(&mut self, at: usize) -> usize {
        let start = self.text.len() - self.text[at..].trim_start_matches('`').len();
        let closer = &"```"[..(start - at).min(3)];
        self.is_fenced = closer.len() == 3;
        let end = self.text[start..].find(closer).map(|length| start + length + closer.len());
        self.code = start..end.unwrap_or(if self.is_fenced { self.text.len() } else { start });
        start
    }

    fn braces(&mut self, at: usize) -> Option<Match> {
        let found = self.single_braces(at);
        self.open_braces += usize::from(found.is_none());
        found
    }

    fn single_braces(&mut self, at: usize) -> Option<Match> {
        let (before, rest) = (&self.text[..at], &self.text[at + 1..]);
        if before.ends_with(['$', '{']) || self.is_formula(before) {
            return None;
        }
        let in_code = at < self.code.end;
        if rest.starts_with(['%', '#']) {
            return self.jinja(at).filter(|_| !in_code);
        }
        let length = rest.bytes().take(MAX_LENGTH).position(|byte| matches!(byte, b'{' | b'}' | b'\n' | b'$'))?;
        let (inside, after) = (&rest[..length], rest[length..].strip_prefix('}')?);
        let range = at..at + length + 2;
        // Prompts often put a fence around a placeholder, to set its text apart.
        let fills_fence = || {
            let lead = &self.text[self.code.start..at];
            self.is_fenced && lead.len() < 4 && lead.trim().is_empty() && after.trim_start().starts_with("```")
        };
        // A block or a pattern of a programming language has spaces inside its braces.
        let is_program = is_in_code(before)
            || inside.starts_with(' ')
                && (self.open_braces > 0
                    || before.ends_with(") ")
                    || before.ends_with("=> ")
                    || ["const ", "let ", "var ", "import ", "query "].iter().any(|word| before.ends_with(word)));
        if (is_program || in_code && !fills_fence()) && !inside.trim_start().starts_with("dictionary.") {
            return None;
        }
        // A Python format such as `{total:.2f}` is not part of the expression.
        let value = match inside.split_once(':') {
            Some((value, format)) if format.starts_with(['.', ',', '<', '>', '^', '0']) => value,
            Some((key, _)) if !key.contains(['[', '(', '\'']) => return None,
            _ => inside,
        };
        let start = at + 1 + value.len() - value.trim_start().len();
        let found = Match::new(Notation::SingleBraces, range, start..start + value.trim().len());
        // In `#{id}`, the `#` may be Ruby's mark or a number sign.
        Some(Match { is_repairable: value.len() == inside.len() && !before.ends_with(['#', '%', '@']), ..found })
    }

    /// Whether a brace after this text opens an argument, a subscript or a superscript of LaTeX.
    fn is_formula(&mut self, before: &str) -> bool {
        let (stem, is_subscript) = before.strip_suffix('_').map_or((before, false), |stem| (stem, true));
        let lead = stem.trim_end_matches(|character: char| character.is_alphanumeric());
        let word = &stem[lead.len()..];
        let is_command = lead.ends_with('\\');
        self.has_latex |= is_command;
        is_command
            || before.ends_with('^')
            || self.has_latex && stem.ends_with(['}', ']'])
            || is_subscript && (word.chars().count() == 1 || matches!(word, "log" | "lim" | "sum" | "max" | "min"))
    }

    fn jinja(&self, at: usize) -> Option<Match> {
        const STATEMENTS: &str = "if elif else endif for endfor set with raw include extends block macro filter \
            unless assign case capture";
        let rest = bounded(&self.text[at + 2..]);
        let is_comment = self.text[at..].starts_with("{#");
        let length = rest.find(if is_comment { "#}" } else { "%}" });
        let statement = rest.trim_start_matches(['-', '+']).trim_start();
        let word = &statement[..word_length(statement)];
        let end = match length {
            Some(length) if is_comment || is_listed(STATEMENTS, word) => at + 2 + length + 2,
            None if rest.len() < self.text.len() - at - 2 && !is_comment && is_listed(STATEMENTS, word) => at + 2,
            _ => return None,
        };
        Some(Match::new(Notation::Jinja, at..end, at + 2..at + 2 + length.unwrap_or(0)))
    }

    fn dollar(&self, at: usize) -> Option<Match> {
        let (before, rest) = (&self.text[..at], &self.text[at + 1..]);
        if before.ends_with(['\\', '$']) {
            return None;
        }
        if rest.starts_with("{{") {
            return self.extra_dollar(at);
        }
        if rest.starts_with('(') {
            return self.enclosed(at, "$(", ")");
        }
        if rest.starts_with(['{', '<']) {
            let inner = self.path_at(at + 2)?;
            let is_slot = ["dictionary.", "session."].iter().any(|store| self.text[inner.clone()].starts_with(store));
            let found = Match::new(Notation::Unclosed, at..inner.end, inner);
            let is_repairable = !self.text[found.range.end..].starts_with([')', ']', '>', '}', '[']);
            return is_slot.then_some(Match { is_repairable, ..found });
        }
        let inner = self.path_at(at + 1)?;
        let (path, after) = (&self.text[inner.clone()], &self.text[inner.end..]);
        if before.ends_with('{') && after.starts_with('}') {
            return Some(Match::new(Notation::Foreign, at - 1..inner.end + 1, inner));
        }
        let is_store = path.split_once('.').is_some_and(|(root, _)| is_root(root));
        // A formula such as `$n + 1$` ends with a dollar sign that follows no space and starts no word.
        let is_formula = || {
            let line = bounded(after).split('\n').next().unwrap_or_default();
            line.split_once('$').is_some_and(|(formula, next)| {
                !formula.ends_with(' ') && !next.starts_with(|next: char| next.is_alphanumeric() || next == '{')
            })
        };
        let is_assigned = after.trim_start_matches(' ').starts_with('=') || after.starts_with("->");
        // Before a variable's name, the dollar sign may also be meant as a currency.
        (is_store || path.len() > 1 && !is_assigned && !is_formula())
            .then(|| Match { is_repairable: is_store, ..Match::new(Notation::Foreign, at..inner.end, inner) })
    }

    /// `${{ total }}` is the usual way to write a price, so it is a candidate only if the value cannot be one.
    fn extra_dollar(&self, at: usize) -> Option<Match> {
        const NOT_AMOUNTS: &str = "name id email url city title query token key text message date status address";
        let Match { inner, .. } = self.enclosed(at, "${{", "}}")?;
        let last_word = self.text[inner.clone()].rsplit(['.', '_']).next().unwrap_or_default();
        let is_in_address = self.text.starts_with("http") && self.text[..at].ends_with(['/', '=']);
        (is_in_address || is_listed(NOT_AMOUNTS, last_word))
            .then(|| Match::new(Notation::ExtraDollar, at..at + 1, inner))
    }

    fn percent(&self, at: usize) -> Option<Match> {
        if self.text[..at].ends_with('<') {
            return self.enclosed(at - 1, "<%=", "%>");
        }
        self.enclosed(at, "%(", ")s").or_else(|| self.enclosed(at, "%(", ")d")).or_else(|| {
            self.enclosed(at, "%", "%").filter(|found| {
                // Spaces make it two percentages, and quotes make it a pattern of SQL's `LIKE`.
                found.range.len() == found.inner.len() + 2 && found.inner.len() > 2 && !self.text[..at].ends_with('\'')
            })
        })
    }

    /// Matches a path between two marks, with optional spaces around it.
    fn enclosed(&self, at: usize, opener: &str, closer: &str) -> Option<Match> {
        let inside = self.text[at..].strip_prefix(opener)?.trim_start_matches(' ');
        let inner = self.path_at(self.text.len() - inside.len())?;
        let after = self.text[inner.end..].trim_start_matches(' ').strip_prefix(closer)?;
        Some(Match::new(Notation::Foreign, at..self.text.len() - after.len(), inner))
    }

    /// Matches the path whose first dot is at `dot`, unless it is part of an address, a file's name or a call.
    fn bare_path(&self, dot: usize) -> Option<Match> {
        let before = self.text[..dot].trim_end_matches(is_word_character);
        if before.len() == dot || before.ends_with(['.', '/', '\\', '@', '-', '$']) {
            return None;
        }
        let range = self.path_at(before.len()).filter(|range| range.end > dot)?;
        let (path, after) = (&self.text[range.clone()], &self.text[range.end..]);
        let continues = after.strip_prefix(['-', ':', '.']).is_some_and(|rest| rest.starts_with(is_word_character));
        let ((root, keys), (_, last)) = (path.split_once('.')?, path.rsplit_once('.')?);
        // The checker knows the keys of a store, so `dictionary.csv` is reported only if there is such a key.
        let is_key = is_root(root) && keys == last;
        let is_other = is_listed(DOMAINS, last)
            || !is_key && (is_listed(EXTENSIONS, last) || keys.starts_with(char::is_uppercase));
        (!continues && !is_other && !after.starts_with(['/', '@', '('])).then(|| Match {
            is_repairable: !after.starts_with('['),
            ..Match::new(Notation::Bare, range.clone(), range)
        })
    }

    /// Returns the range of the names, joined by dots, that start at `start`.
    fn path_at(&self, start: usize) -> Option<Range<usize>> {
        let mut end = None;
        let mut at = start;
        loop {
            let length = word_length(&self.text[at..]);
            if !is_identifier(&self.text[at..at + length]) {
                break;
            }
            end = Some(at + length);
            if !self.text[at + length..].starts_with('.') {
                break;
            }
            at += length + 1;
        }
        end.map(|end| start..end)
    }
}

const DOMAINS: &str = "com org net io ai dev app edu gov co uk de fr eu us ca example test local internal";
const EXTENSIONS: &str = "json jsonl yaml yml toml xml csv tsv txt md html htm css pdf doc docx xls xlsx pptx png jpg \
    jpeg gif svg webp mp3 mp4 wav zip gz tar log py js ts rs go rb sh sql db ini cfg conf env exe bin dat tmp bak ics \
    eml php parquet";

/// Whether a whole text has the shape of an expression that computes something, such as `total + 1` or `len(items)`.
/// This test is much cheaper than parsing, and rejects most sentences at their second word.
pub(crate) fn may_be_expression(text: &str) -> bool {
    match text.as_bytes() {
        _ if text.len() > MAX_LENGTH => return false,
        [b'[', ..] => return text.contains(" for "),
        [b'\'' | b'"', ..] => return text.contains(".join(") || text.contains(" + ") || text.contains(" else "),
        [b'(', ..] | [b'-', b'(', ..] | [b'f', b'\'' | b'"', ..] => return true,
        [first, ..] if first.is_ascii_alphanumeric() => {}
        _ => return false,
    }
    let after_path = text.trim_start_matches(|character| is_word_character(character) || character == '.');
    match after_path.as_bytes() {
        [b'(' | b'[' | b'+' | b'*', _, ..] => true,
        [b' ', b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'=' | b'!', ..] => true,
        _ => after_path.starts_with(" if ") && after_path.contains(" else "),
    }
}

/// Whether `word` is one of the words of `list`, which spaces separate.
pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(crate) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn word_length(text: &str) -> usize {
    text.len() - text.trim_start_matches(is_word_character).len()
}

/// Returns as much of the start of `text` as one candidate may span.
fn bounded(text: &str) -> &str {
    text.char_indices().nth(MAX_LENGTH).map_or(text, |(end, _)| &text[..end])
}

/// Whether a brace after this text belongs to a Python f-string, to an attribute in JSX, or to the path of a web API.
/// The examples are `print(f"Hello `, `<h1 title=` and `GET /users/`.
fn is_in_code(before: &str) -> bool {
    let near = before.char_indices().rev().nth(MAX_LENGTH).map_or(before, |(at, _)| &before[at..]);
    let line = near.rsplit('\n').next().unwrap_or(near);
    let before_quote = line.rfind(['"', '\'']).and_then(|at| line[..at].strip_suffix('f'));
    let is_in_tag = line.rfind('<') > line.rfind('>');
    let last_word = line.rsplit_once(' ').map_or("", |(_, word)| word);
    before_quote.is_some_and(|rest| !rest.ends_with(is_word_character))
        || is_in_tag && line.ends_with('=')
        || last_word.starts_with('/') && last_word.ends_with('/') && last_word.len() > 1
}
