//! Conditions. The builder pastes each value into the source as JSON, which shows when a placeholder is within quotes.

use flowc_compiler::{Severity, Sources};
use serde_json::json;

use crate::text::{self, Piece};

pub(crate) struct Condition<'a> {
    pub expression: String,
    /// The paths that stand within quotes.
    pub quoted: Vec<&'a str>,
}

/// # Errors
///
/// Why the condition cannot be evaluated.
pub(crate) fn translate<'a>(pieces: &[Piece<'a>]) -> Result<Condition<'a>, String> {
    let (mut expression, mut quoted) = (String::new(), Vec::new());
    let (mut quote, mut is_escaped) = (None, false);
    for piece in pieces {
        match (*piece, quote) {
            (Piece::Slot(path), None) => expression += &format!("${{{path}}}"),
            (Piece::Slot(path), Some(_)) => {
                // A brace before the expression would count as one of its own.
                if expression.ends_with('{') {
                    expression.replace_range(expression.len() - 1.., r"\x7b");
                }
                expression += &format!("{{{{ json.dumps({}, ensure_ascii=False) }}}}", lookup(path));
                quoted.push(path);
            }
            (Piece::Text(text), _) => {
                for letter in text.chars() {
                    let opens =
                        matches!((expression.chars().last(), letter), (Some('{' | '$'), '{') | (Some('$'), '<'));
                    match quote {
                        None if opens => return Err("it is not JavaScript".to_owned()),
                        Some(_) if opens => expression += &format!(r"\x{:x}", u32::from(letter)),
                        _ => expression.push(letter),
                    }
                    match quote {
                        None if matches!(letter, '"' | '\'') => quote = Some(letter),
                        Some(closer) if letter == closer && !is_escaped => quote = None,
                        _ => {}
                    }
                    is_escaped = letter == '\\' && !is_escaped;
                }
            }
        }
    }
    let expression = expression.trim().to_owned();
    mistake_in(&expression).map_or(Ok(Condition { expression, quoted }), Err)
}

/// An expression for the value at `path`, or null.
fn lookup(path: &str) -> String {
    match path.split_once('.') {
        Some(("session", key)) => format!("session.get({})", text::quoted(key)),
        _ => {
            let keys: Vec<String> = path.split('.').skip(1).map(text::quoted).collect();
            format!("dictionary.get({})", keys.join(", {}).get("))
        }
    }
}

/// The compiler's grammar is the only one, so it is asked.
fn mistake_in(expression: &str) -> Option<String> {
    let flow = json!({"nodes": {"test": {"type": "condition", "expression": expression}}});
    let findings = flowc_compiler::check(Sources::new().add_flow("test.flow.json", flow.to_string()));
    findings.iter().find(|finding| finding.severity() == Severity::Error).map(|finding| finding.message().to_owned())
}
