//! Parses conditions, which apply JavaScript's operators to literals, placeholders and `{{ … }}` expressions.
//!
//! [`lexer`] splits the text into operators and already parsed operands, and [`grammar`] applies the precedence of the
//! operators. This module handles parentheses. When one closes, its contents are parsed and replaced by a single
//! operand, so deep nesting does not use the native stack.

mod grammar;
mod lexer;

pub(super) use grammar::Grammar;

use super::NESTING_LIMIT;
use super::source::{Parsed, Source, syntax_error, too_deep};
use super::tree::{Condition, ConditionKind, Field, FieldKind};
use crate::diagnostic::Finding;
use crate::span::Span;
use grammar::Node;
use lexer::{Lexeme, Token};

pub(super) fn parse(source: Source, findings: &mut Vec<Finding>) -> Condition {
    let reported = findings.len();
    let parsed = lexer::read(source, findings).and_then(|lexemes| tree(source, lexemes));
    match parsed {
        Ok(condition) => condition,
        // Unquoted words, as in `== on hold`, have been reported already, so a grammar error at the same span is left
        // out.
        Err(finding) => {
            if findings[reported..].iter().all(|earlier| earlier.span != finding.span) {
                findings.push(*finding);
            }
            Condition { span: source.whole(), kind: ConditionKind::Operand(invalid(source.whole())) }
        }
    }
}

/// Parses the lexemes. Parentheses are parsed from the inside out, and each pair becomes one operand.
fn tree(source: Source, written: Vec<Lexeme>) -> Parsed<Condition> {
    let is_alone = written.len() == 1;
    let mut lexemes = Vec::with_capacity(written.len());
    let mut open = Vec::new();
    for lexeme in written {
        match lexeme.token {
            Token::Open if open.len() == NESTING_LIMIT => return Err(too_deep(lexeme.span).into()),
            Token::Open => open.push((lexemes.len(), lexeme)),
            Token::Close => {
                let (first, opener) = open.pop().ok_or_else(|| syntax_error(lexeme.span, "this `)` closes nothing"))?;
                let (range, span) = (opener.range.start..lexeme.range.end, opener.span.to(lexeme.span));
                let operand = Some(group(source, lexemes.split_off(first), span)?.in_parentheses(span));
                lexemes.push(Lexeme { token: Token::Operand, range, span, operand });
            }
            _ => lexemes.push(lexeme),
        }
    }
    if let Some((_, opener)) = open.last() {
        return Err(syntax_error(opener.span, "this `(` is never closed").into());
    }
    let Condition { span, kind } = group(source, lexemes, source.whole())?.condition;
    let kind = match kind {
        ConditionKind::Operand(Field { kind: FieldKind::Expression(expression), .. }) if is_alone => {
            ConditionKind::Python(expression)
        }
        kind => kind,
    };
    Ok(Condition { span, kind })
}

fn group(source: Source, mut lexemes: Vec<Lexeme>, around: Span) -> Parsed<Node> {
    if let [only] = lexemes.as_mut_slice()
        && let Some(node) = only.operand.take()
    {
        return Ok(node);
    }
    let grammar = source.parser.conditions.get_or_init(Grammar::new);
    grammar.parse(lexemes, |lexemes, at| unexpected(source, lexemes, at, around))
}

fn invalid(span: Span) -> Field {
    Field { span, kind: FieldKind::Invalid }
}

/// Explains why the grammar stopped at the lexeme with index `at`, which may be one past the last.
fn unexpected(source: Source, lexemes: &[Lexeme], at: usize, around: Span) -> Finding {
    let text = |lexeme: &Lexeme| &source.text[lexeme.range.clone()];
    let wants_value = !lexemes[..at].last().is_some_and(|last| last.token == Token::Operand);
    match (lexemes[..at].last(), lexemes.get(at)) {
        (None, None) => {
            syntax_error(around, "this condition is empty").help("write a test such as `${dictionary.score} > 25`")
        }
        (_, Some(found)) if wants_value => {
            syntax_error(found.span, format!("expected a value, found `{}`", text(found)))
        }
        (Some(last), None) if wants_value => {
            syntax_error(last.span, format!("expected a value after `{}`", text(last)))
        }
        (_, Some(found)) if found.token == Token::Colon => syntax_error(found.span, "this `:` has no `?`"),
        (_, Some(found)) => syntax_error(found.span, "expected an operator before this")
            .help("join tests with `&&` or `||`, and put text in quotes"),
        (_, None) => {
            let mut open = Vec::new();
            for lexeme in lexemes {
                match lexeme.token {
                    Token::Question => open.push(lexeme.span),
                    Token::Colon => _ = open.pop(),
                    _ => {}
                }
            }
            syntax_error(open.pop().unwrap_or(around), "this `?` has no `:`").help("a choice is written `test ? a : b`")
        }
    }
}
