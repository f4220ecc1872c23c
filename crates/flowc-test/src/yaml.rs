//! Writes a value as YAML that fits into a given place in a document. Libraries write only whole documents.

use flowc_vm::{Value, View};

/// A collection stays on one line if it ends by this column.
const WIDTH: usize = 100;

/// Writes what follows the colon of a key that stands at `column`.
pub(super) fn after_key(value: &Value, column: usize) -> String {
    if let Some(block) = value.as_str().and_then(|text| literal_block(text, column + 2)) {
        return block;
    }
    match lines(value, column + 2) {
        Some(lines) => format!("\n{}{lines}", " ".repeat(column + 2)),
        None => format!(" {}", inline(value)),
    }
}

/// A collection in block style, from `column` on, if it is too long for one line.
fn lines(value: &Value, column: usize) -> Option<String> {
    if column + inline(value).chars().count() <= WIDTH {
        return None;
    }
    let entries: Vec<String> = match value.view() {
        View::Array(items) => {
            items.iter().map(|item| format!("- {}", lines(item, column + 2).unwrap_or_else(|| inline(item)))).collect()
        }
        View::Object(fields) => {
            fields.iter().map(|(key, field)| format!("{}:{}", scalar(key), after_key(field, column))).collect()
        }
        _ => Vec::new(),
    };
    (!entries.is_empty()).then(|| entries.join(&format!("\n{}", " ".repeat(column))))
}

fn literal_block(text: &str, column: usize) -> Option<String> {
    let (header, body) = text.strip_suffix('\n').map_or((" |-", text), |body| (" |", body));
    let survives = text.contains('\n')
        && !body.is_empty()
        && !body.starts_with(char::is_whitespace)
        && !body.ends_with('\n')
        && body.split('\n').all(|line| line == line.trim_end() && !line.contains(needs_escape));
    let indent = " ".repeat(column);
    let indented = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("\n{indent}{line}") };
    survives.then(|| header.to_owned() + &body.split('\n').map(indented).collect::<String>())
}

/// The value on one line, valid inside brackets too.
pub(super) fn inline(value: &Value) -> String {
    match value.view() {
        View::Text(text) => scalar(text),
        View::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        View::Object(fields) => {
            let entries: Vec<_> =
                fields.iter().map(|(key, field)| format!("{}: {}", scalar(key), inline(field))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => value.to_json().unwrap_or_default(),
    }
}

fn scalar(text: &str) -> String {
    // YAML 1.1 readers take more words for booleans than ours does, and other engines read these files too.
    const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '$'))
        && !text.ends_with(' ')
        && text.chars().all(|character| character.is_alphanumeric() || " _-./$!".contains(character))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain {
        return text.to_owned();
    }
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        '\n' => "\\n".to_owned(),
        _ if needs_escape(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn needs_escape(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
