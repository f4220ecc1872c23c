//! Finds the code in a project: placeholders, expressions, references and scripts.
//!
//! The code is not parsed. Each snippet instead has a *masked* copy of the same length, in which the contents of string
//! literals and comments are replaced by `~`. A regular expression that matches the copy therefore matches only code,
//! and its positions are those of the file.

use crate::corpus::Project;
use crate::source::{Item, Span, Style};

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// The kinds of field that can hold code, as the manual names them.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldKind {
    Template,
    Dynamic,
    Condition,
    Reference,
    Script,
}

pub fn field_kind(item: Item<'_>) -> Option<FieldKind> {
    item.style()?;
    Some(match item.field_path()[..] {
        ["expression"] | ["cases", "", "when"] | ["global", "when"] => FieldKind::Condition,
        ["return" | "set" | "in" | "args" | "data" | "json", ..] | ["prompts", "", "attach"] => FieldKind::Dynamic,
        ["text" | "message" | "prompt" | "pairs" | "url" | "query" | "headers" | "form", ..]
        | ["prompts", "", "content"]
        | ["static", "", "value"] => FieldKind::Template,
        ["readFrom" | "contextCollection"] => FieldKind::Reference,
        ["code"] => FieldKind::Script,
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `${dictionary.a}` or `$<dictionary.a>`.
    Placeholder,
    /// `{{ a }}`.
    Expression,
    /// `"{ a }"`, as the whole of a dynamic field.
    WholeField,
    /// `dictionary.a`, in a field such as `readFrom`.
    Reference,
    Script,
}

pub struct Snippet<'a> {
    pub form: Form,
    pub field_kind: FieldKind,
    /// The field that holds the snippet. A script file or a prompt file has none.
    pub item: Option<Item<'a>>,
    /// The snippet with its braces.
    pub whole: Span<'a>,
    /// The code between the braces.
    pub body: Span<'a>,
    pub masked: String,
}

impl Snippet<'_> {
    pub fn is_python(&self) -> bool {
        matches!(self.form, Form::Expression | Form::WholeField)
    }

    pub fn fills_its_field(&self) -> bool {
        self.item.is_some_and(|item| item.text() == self.whole.text())
    }
}

pub fn find(project: &Project) -> Vec<Snippet<'_>> {
    let mut snippets = Vec::new();
    for file in project.files.iter().filter(|file| !file.is_flow()) {
        let kind = if file.is_script() { FieldKind::Script } else { FieldKind::Template };
        find_in(file.span(0..file.text.len()), kind, None, &mut snippets);
    }
    for item in project.items() {
        if let Some(kind) = field_kind(item) {
            find_in(item.content(), kind, Some(item), &mut snippets);
        }
    }
    snippets
}

fn find_in<'a>(field: Span<'a>, field_kind: FieldKind, item: Option<Item<'a>>, snippets: &mut Vec<Snippet<'a>>) {
    let mut add = |form, whole, body: Span<'a>| {
        // YAML's escaped quotes become a space and a quote, which keeps the length.
        let code = match item.and_then(Item::style) {
            Some(Style::DoubleQuoted) => body.text().replace("\\\"", " \""),
            Some(Style::SingleQuoted) => body.text().replace("''", " '"),
            _ => body.text().to_owned(),
        };
        snippets.push(Snippet { form, field_kind, item, whole, body, masked: mask(&code, form == Form::Script) });
    };
    let whole_field = pattern!(r"(?s)^\{\s*([^{].*?)\s*\}$").captures(field.text()).and_then(|found| found.get(1));
    match (field_kind, whole_field) {
        (FieldKind::Script, _) => add(Form::Script, field, field),
        (FieldKind::Reference, _) => add(Form::Reference, field, field),
        (FieldKind::Dynamic, Some(body)) => add(Form::WholeField, field, field.part(body.range())),
        _ => {
            for found in pattern!(r"(?s)\{\{\s*(.*?)\s*\}\}|\$[{<]\s*([\w.]+)\s*[}>]").captures_iter(field.text()) {
                let form = if found.get(1).is_some() { Form::Expression } else { Form::Placeholder };
                if let Some(body) = found.get(1).or(found.get(2)) {
                    add(form, field.part(found.get_match().range()), field.part(body.range()));
                }
            }
        }
    }
}

/// What encloses a position in the code.
#[derive(Clone, Copy)]
enum Enclosure {
    /// A string literal or a comment, up to the byte `closer`. An f-string or a template literal can hold code.
    Text {
        closer: u8,
        holds_code: bool,
    },
    Brace,
}

fn mask(code: &str, is_javascript: bool) -> String {
    let bytes = code.as_bytes();
    let mut masked = String::new();
    let mut enclosures = Vec::new();
    let mut is_escaped = false;
    for (at, &byte) in bytes.iter().enumerate() {
        let previous = at.checked_sub(1).map(|before| bytes[before]);
        let mut is_code = byte.is_ascii();
        match (enclosures.last().copied(), byte) {
            (Some(Enclosure::Text { closer, holds_code }), _) => {
                if byte == closer && !is_escaped {
                    enclosures.pop();
                } else if byte == b'{' && holds_code && (!is_javascript || previous == Some(b'$')) {
                    enclosures.push(Enclosure::Brace);
                } else {
                    is_code = false;
                }
                is_escaped = byte == b'\\' && !is_escaped;
            }
            (_, b'\'' | b'"' | b'`') => {
                let holds_code = if is_javascript { byte == b'`' } else { previous == Some(b'f') };
                enclosures.push(Enclosure::Text { closer: byte, holds_code });
            }
            (_, b'/') if is_javascript && previous == Some(b'/') => {
                enclosures.push(Enclosure::Text { closer: b'\n', holds_code: false });
            }
            (_, b'{') => enclosures.push(Enclosure::Brace),
            (_, b'}') => _ = enclosures.pop(),
            _ => {}
        }
        masked.push(if is_code { char::from(byte) } else { '~' });
    }
    masked
}
