//! Splits a condition into operators and operands.
//!
//! An operand is parsed completely here, with the template scanner, so the grammar sees it as one token. The lexer also
//! recognises common errors, such as `and`, `=` or a bare `dictionary.x`, and reports each with a quick fix. Where the
//! intent is clear, it continues as if the author had written the right thing, so that later errors are found too.

use std::ops::Range;

use flowc_vm::Value;
use logos::Logos;

use super::grammar::Node;
use crate::diagnostic::{Code, Finding};
use crate::span::Span;
use crate::syntax::literal::{self, Number};
use crate::syntax::names::{first_non_identifier, is_reserved};
use crate::syntax::source::{Parsed, Source, stray_character, syntax_error};
use crate::syntax::template::Scanner;
use crate::syntax::tree::{ConditionOperator as Operator, Field, FieldKind};

/// A token as the grammar sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Operand,
    Operator(Operator),
    Not,
    Question,
    Colon,
    Open,
    Close,
}

pub(super) struct Lexeme {
    pub token: Token,
    pub range: Range<usize>,
    pub span: Span,
    /// An operand's syntax tree, until the grammar takes it.
    pub operand: Option<Node>,
}

#[derive(Logos, Clone, Copy)]
#[logos(skip r"[ \t\r\n\x0B\x0C]+")]
enum Raw {
    #[token("===", |_| Token::Operator(Operator::StrictEqual))]
    #[token("!==", |_| Token::Operator(Operator::StrictNotEqual))]
    #[token("==", |_| Token::Operator(Operator::LooseEqual))]
    #[token("!=", |_| Token::Operator(Operator::LooseNotEqual))]
    #[token("<", |_| Token::Operator(Operator::Less))]
    #[token("<=", |_| Token::Operator(Operator::LessOrEqual))]
    #[token(">", |_| Token::Operator(Operator::Greater))]
    #[token(">=", |_| Token::Operator(Operator::GreaterOrEqual))]
    #[token("+", |_| Token::Operator(Operator::Add))]
    #[token("-", |_| Token::Operator(Operator::Subtract))]
    #[token("*", |_| Token::Operator(Operator::Multiply))]
    #[token("/", |_| Token::Operator(Operator::Divide))]
    #[token("%", |_| Token::Operator(Operator::Remainder))]
    #[token("&&", |_| Token::Operator(Operator::And))]
    #[token("||", |_| Token::Operator(Operator::Or))]
    #[token("??", |_| Token::Operator(Operator::Coalesce))]
    #[token("!", |_| Token::Not)]
    #[token("?", |_| Token::Question)]
    #[token(":", |_| Token::Colon)]
    #[token("(", |_| Token::Open)]
    #[token(")", |_| Token::Close)]
    Punctuation(Token),
    #[regex(r"([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)([eE][+-]?[0-9_]+)?|0[xXoObB][0-9a-zA-Z_]*")]
    Number,
    #[regex(r#"["']"#)]
    Quote,
    #[regex(r"\$\{|\$<|\{\{")]
    Piece,
    /// A word or a bare path.
    #[regex(r"[A-Za-z_[^\x00-\x7F]]([A-Za-z0-9_.[^\x00-\x7F]]|\[[A-Za-z0-9_'\x22]*\])*")]
    Word,
    #[regex(r"=|=>|=<|<>|&|\||\*\*|\+\+|--|\?\.[A-Za-z_]|[.\[{,`]")]
    Unsupported,
}

/// Splits the text into lexemes. An error from which the lexer can recover is added to `findings`, and any other is
/// returned.
pub(super) fn read(source: Source, findings: &mut Vec<Finding>) -> Parsed<Vec<Lexeme>> {
    let mut scanner = Scanner::new(source, findings);
    let mut lexer = Raw::lexer(source.text);
    let mut lexemes: Vec<Lexeme> = Vec::new();
    while let Some(raw) = lexer.next() {
        let mut range = lexer.span();
        let rest = range.start..source.text.len();
        let follows_value = lexemes.last().is_some_and(|last| matches!(last.token, Token::Operand | Token::Close));
        scanner.height = 0;
        let (token, kind) = match raw {
            Ok(Raw::Punctuation(token)) => (token, None),
            Ok(Raw::Number) => (Token::Operand, Some(FieldKind::Constant(number(source, range.clone())?))),
            Ok(Raw::Quote) => {
                let end = scanner.end_of_quoted(rest.clone())?;
                range.end = end.ok_or_else(|| source.error(rest, "this quoted text is never closed"))?;
                (Token::Operand, Some(scanner.quoted(range.clone())?.kind))
            }
            Ok(Raw::Piece) => {
                let (field, end) = scanner.piece(rest)?.ok_or_else(|| unclosed(source, range.clone()))?;
                range.end = end;
                (Token::Operand, Some(field.kind))
            }
            Ok(Raw::Word) => word(source, range.clone(), scanner.findings)?,
            Ok(Raw::Unsupported) => (unsupported_token(source, range.clone(), follows_value, scanner.findings)?, None),
            Err(()) => return Err(stray(source, range.start).into()),
        };
        lexer.bump(range.end - lexer.span().end);
        let span = source.span(range.clone());
        let operand = kind.map(|kind| Node::operand(Field { span, kind }, scanner.height));
        lexemes.push(Lexeme { token, range, span, operand });
    }
    Ok(lexemes)
}

fn stray(source: Source, at: usize) -> Finding {
    let character = source.text[at..].chars().next().unwrap_or_default();
    stray_character(source.span(at..at + character.len_utf8()), character)
}

fn unclosed(source: Source, opener: Range<usize>) -> Finding {
    let finding = source.error(opener.clone(), format!("this `{}` opens no placeholder", &source.text[opener]));
    finding.help("a placeholder is written `${dictionary.a.b}` or `$<dictionary.a.b>`, and an expression `{{ a }}`")
}

fn number(source: Source, range: Range<usize>) -> Parsed<Value> {
    let written = &source.text[range.clone()];
    if literal::has_leading_zero(written) {
        let finding = source.error(range, "a number cannot start with a zero");
        return Err(finding.help(format!("leave the zero out, or write the text `\"{written}\"`")).into());
    }
    let value = match literal::read_number(written) {
        Some(Number::Integer(integer)) => integer,
        Some(Number::Float(float)) => Value::from_f64(float),
        None => return Err(source.error(range, format!("`{written}` is not a number")).into()),
    };
    value.ok_or_else(|| source.error(range, "this number is too large").into())
}

fn word(source: Source, range: Range<usize>, findings: &mut Vec<Finding>) -> Parsed<(Token, Option<FieldKind>)> {
    let written = &source.text[range.clone()];
    let constant = |value: Value| Ok((Token::Operand, Some(FieldKind::Constant(value))));
    let span = source.span(range.clone());
    let mut respell = |code: Code, meant: &str| {
        let finding = Finding::new(code, span, format!("a condition is JavaScript, where `{written}` is `{meant}`"));
        findings.push(source.offer(finding, range.clone(), meant));
    };
    match written {
        "true" => return constant(true.into()),
        "false" => return constant(false.into()),
        "null" => return constant(Value::NULL),
        "and" | "AND" | "or" | "OR" | "not" | "NOT" => {
            let (meant, token) = match written.as_bytes()[0].to_ascii_lowercase() {
                b'a' => ("&&", Token::Operator(Operator::And)),
                b'o' => ("||", Token::Operator(Operator::Or)),
                _ => ("!", Token::Not),
            };
            respell(Code::Syntax, meant);
            return Ok((token, None));
        }
        "True" | "TRUE" => respell(Code::BareReference, "true"),
        "False" | "FALSE" => respell(Code::BareReference, "false"),
        "None" | "NULL" => respell(Code::BareReference, "null"),
        "undefined" => {
            let finding = Finding::new(Code::BareReference, span, "there is no `undefined`: a missing value is `null`");
            findings.push(source.offer(finding, range.clone(), "null"));
        }
        "in" | "is" | "typeof" | "instanceof" => {
            let finding = syntax_error(span, format!("a condition has no `{written}`"));
            return Err(finding.help("use an expression, such as `{{ 'a' in dictionary.tags }}`").into());
        }
        _ => findings.push(bare(source, range)?),
    }
    Ok((Token::Operand, Some(FieldKind::Invalid)))
}

/// Reports a name or path that is not inside a placeholder.
fn bare(source: Source, range: Range<usize>) -> Parsed<Finding> {
    let written = &source.text[range.clone()];
    let (root, rest) = written.split_at(written.find(['.', '[']).unwrap_or(written.len()));
    if let Some((offset, _)) = first_non_identifier(root) {
        return Err(stray(source, range.start + offset).into());
    }
    let span = source.span(range.clone());
    let report = |message: String| Finding::new(Code::BareReference, span, message);
    if source.text[range.end..].starts_with('(') {
        let finding = report(format!("a condition cannot call `{written}`"));
        return Err(finding.help("call functions in an expression, such as `{{ len(dictionary.items) > 0 }}`").into());
    }
    let finding = match rest {
        "" => report(format!("`{written}` is a bare name, which a condition cannot read")),
        _ => report(format!("Member access is not allowed in a condition: `{written}` must be wrapped")),
    };
    Ok(if matches!(root, "dictionary" | "session") && rest.len() > 1 && !rest.contains('[') {
        source.offer(finding, range.clone(), &format!("${{{written}}}"))
    } else if is_reserved(root) || rest.contains('[') {
        source.offer(finding, range, &format!("{{{{ {written} }}}}"))
    } else {
        finding.help(format!(
            "write `${{dictionary.{written}}}` for a dictionary key, `{{{{ {written} }}}}` for a variable, \
             or `\"{written}\"` for text"
        ))
    })
}

fn unsupported_token(
    source: Source,
    range: Range<usize>,
    follows_value: bool,
    findings: &mut Vec<Finding>,
) -> Parsed<Token> {
    let written = &source.text[range.clone()];
    let span = source.span(range.clone());
    let reject = |message: &str, help: &str| Err(Box::new(syntax_error(span, message).help(help)));
    let (meant, operator) = match written {
        "=" => ("===", Operator::StrictEqual),
        "<>" => ("!==", Operator::StrictNotEqual),
        "=>" => (">=", Operator::GreaterOrEqual),
        "=<" => ("<=", Operator::LessOrEqual),
        "&" => ("&&", Operator::And),
        "|" => ("||", Operator::Or),
        "**" => return reject("a condition has no `**`", "use an expression, such as `{{ dictionary.side ** 2 }}`"),
        "++" | "--" => return reject("a condition has no `++` or `--`", "put a space between two signs"),
        "`" => return reject("a condition has no backtick text", "use quotes; `\"${dictionary.name}\"` is filled in"),
        "{" => return reject("unexpected `{`", "in a condition, an expression is written `{{ … }}`"),
        "," => return reject("unexpected `,`", "join tests with `&&` or `||`; a number is written `1000.5`"),
        "[" if !follows_value => {
            return reject("a condition has no lists", "use an expression, such as `{{ dictionary.n in [1, 2] }}`");
        }
        _ if follows_value => {
            return reject(
                "Member access is not allowed in a condition",
                "put the whole path in the placeholder, or use an expression such as `{{ len(dictionary.items) }}`",
            );
        }
        _ => return Err(syntax_error(span, format!("expected a value, found `{written}`")).into()),
    };
    findings.push(source.offer(syntax_error(span, format!("a condition has no `{written}` operator")), range, meant));
    Ok(Token::Operator(operator))
}
