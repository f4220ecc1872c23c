//! Translates the builder's conditions.
//!
//! The builder evaluates a condition by pasting each placeholder's value into the JavaScript source as JSON. Outside
//! quotes, that means the same as a flowc placeholder. Inside quotes it does not, because a string is pasted with
//! quotes of its own, so such a placeholder becomes an expression that calls `json.dumps`. The result is then checked
//! with the real compiler.

use flowc_compiler::{Diagnostic, Severity, Sources};
use serde_json::json;

use crate::text::{self, Piece};

/// Why a condition cannot be evaluated.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ConditionError {
    #[error("it is not JavaScript")]
    NotJavaScript,
    #[error("{}", .0.message())]
    Rejected(Diagnostic),
}

/// Translates a condition that has been split into text and placeholders.
pub(crate) fn translate(pieces: &[Piece<'_>]) -> Result<String, ConditionError> {
    let mut expression = String::new();
    let (mut quote, mut is_escaped) = (None, false);
    for piece in pieces {
        match (*piece, quote) {
            (Piece::Slot(path), None) => expression += &format!("${{{path}}}"),
            (Piece::Slot(path), Some(_)) => {
                // A literal brace just before the expression would be read as one of its opening braces.
                if expression.ends_with('{') {
                    expression.replace_range(expression.len() - 1.., r"\x7b");
                }
                expression += &format!("{{{{ json.dumps({}, ensure_ascii=False) }}}}", lookup(path));
            }
            (Piece::Text(text), _) => {
                for letter in text.chars() {
                    let opens =
                        matches!((expression.chars().last(), letter), (Some('{' | '$'), '{') | (Some('$'), '<'));
                    match quote {
                        None if opens => return Err(ConditionError::NotJavaScript),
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
    first_compile_error(&expression).map_or(Ok(expression), |error| Err(ConditionError::Rejected(error)))
}

/// Returns an expression that gives the value at `path`, or null if it is missing.
fn lookup(path: &str) -> String {
    match path.split_once('.') {
        Some(("session", key)) => format!("session.get({})", text::quoted(key)),
        _ => {
            let keys: Vec<String> = path.split('.').skip(1).map(text::quoted).collect();
            format!("dictionary.get({})", keys.join(", {}).get("))
        }
    }
}

/// Compiles the condition in a minimal flow and returns its first error, so that the grammar is defined only in the
/// compiler.
fn first_compile_error(expression: &str) -> Option<Diagnostic> {
    let flow = json!({"nodes": {"test": {"type": "condition", "expression": expression}}});
    let findings = flowc_compiler::check(Sources::new().add_flow("test.flow.json", flow.to_string()));
    findings.into_iter().find(|finding| finding.severity() == Severity::Error)
}
