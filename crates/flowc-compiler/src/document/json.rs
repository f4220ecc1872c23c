//! A fast path for well-formed JSON, which takes a quarter of the time that the YAML parser needs.
//!
//! serde_json validates the text but gives no spans, so a small lexer then feeds the tokens to the builder. Text that
//! is not valid JSON goes to the YAML parser instead, whose errors can be explained better.

// A `Finding` is a large error type, but at most one is returned per file.
#![allow(clippy::result_large_err)]

use logos::Logos;
use serde::de::IgnoredAny;

use super::Style;
use super::build::Builder;
use crate::diagnostic::{Code, Finding};
use crate::span::Span;

/// A token of text that is known to be valid JSON, so commas and colons can be skipped.
#[derive(Logos, PartialEq)]
#[logos(skip r"[ \t\r\n,:\u{feff}]+")]
enum Token {
    #[token("{")]
    OpenMap,
    #[token("[")]
    OpenList,
    #[token("}")]
    #[token("]")]
    Close,
    #[regex(r#""[^"\\]*""#, priority = 3)]
    Text,
    #[regex(r#""([^"\\]|\\[^\n])*""#, priority = 2)]
    EscapedText,
    #[regex(r"[-+.0-9a-zE]+")]
    Bare,
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text.strip_prefix('\u{feff}').unwrap_or(text)).is_ok()
}

/// Passes the values of `text` to the builder. [`is_json`] must have accepted the text.
pub(super) fn feed(text: &str, builder: &mut Builder) -> Result<(), Finding> {
    for (token, range) in Token::lexer(text).spanned() {
        let (written, span) = (&text[range.clone()], Span::of(range));
        match token {
            Ok(open @ (Token::OpenMap | Token::OpenList)) => builder.open(open == Token::OpenMap, true, span, 0)?,
            Ok(Token::Close) => builder.close(span),
            Ok(Token::Text) => builder.scalar(&written[1..written.len() - 1], Style::DoubleQuoted, span, 0, None),
            Ok(Token::EscapedText) => {
                let text: String = serde_json::from_str(written).map_err(|_| {
                    Finding::new(
                        Code::Syntax,
                        span,
                        r"this text has half of a `\u` surrogate pair, which is not a character",
                    )
                })?;
                builder.scalar(&text, Style::DoubleQuoted, span, 0, None);
            }
            Ok(Token::Bare) | Err(()) => builder.scalar(written, Style::Plain, span, 0, None),
        }
    }
    Ok(())
}
