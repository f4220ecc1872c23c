//! Parses expressions, which are a subset of Python 3.11.
//!
//! Brackets are parsed from the inside out. This module reads tokens and keeps a stack of the open brackets. When one
//! closes, [`group`] parses its contents with [`grammar`], and the result replaces them as a single token. So the
//! grammar is not recursive, deep nesting does not use the native stack, and no text is parsed twice.
//!
//! [`builder`] and [`primary`] create the nodes of the tree, [`string`] parses string literals, and [`errors`] words
//! the syntax errors. Last, [`modules`] finds the uses of `re` and `date` that are not variables.

mod builder;
mod delimiters;
mod errors;
mod grammar;
mod group;
mod modules;
mod primary;
mod string;
mod token;

use std::ops::Range;

use flowc_vm::Value;
use flowc_vm::bytecode::RegexFlags;
use logos::{Lexer, Logos};

pub(super) use builder::Node;
pub(super) use delimiters::end_of_braces;
pub(crate) use errors::misplaced_lambda;
pub(super) use grammar::Grammar;
pub(crate) use primary::context_names;

use super::NESTING_LIMIT;
use super::expression_tree::ExpressionKind;
use super::literal::{self, Number};
use super::source::{Parsed, Source, too_deep};
use crate::span::Span;
use builder::{Builder, Lexeme, Payload};
use group::{Bracket, Group};
use token::Token;

/// Parses the expression in `range`. If the range is empty, the error is reported at `around`.
pub(super) fn parse(source: Source, range: Range<usize>, around: Span) -> Parsed<Node> {
    let mut node = parse_unresolved(source, range, around)?;
    modules::resolve(&mut node.expression, source.parser.has_variable_re.get())?;
    Ok(node)
}

/// Like [`parse`], but reads `re` and `date` as variables, for a part of an expression that is resolved as a whole.
fn parse_unresolved(source: Source, range: Range<usize>, around: Span) -> Parsed<Node> {
    let mut reader = Reader {
        source,
        lexer: Token::lexer(&source.text[range.clone()]),
        offset: range.start,
        builder: Builder::default(),
        open: Vec::new(),
    };
    while let Some(token) = reader.lexer.next() {
        let range = reader.range();
        reader.read(token.map_err(|()| errors::stray(source, range.start))?, range)?;
    }
    if let Some(group) = reader.open.pop() {
        return Err(errors::unclosed(&group).into());
    }
    group::whole(source, &mut reader.builder, around)
}

struct Reader<'a> {
    source: Source<'a>,
    lexer: Lexer<'a, Token>,
    /// The offset in the source's text at which the lexer's text starts.
    offset: usize,
    builder: Builder,
    open: Vec<Group>,
}

impl Reader<'_> {
    fn range(&self) -> Range<usize> {
        self.offset + self.lexer.span().start..self.offset + self.lexer.span().end
    }

    fn end(&self) -> usize {
        self.offset + self.lexer.source().len()
    }

    /// Returns the lexemes after the innermost open bracket.
    fn current(&self) -> &[Lexeme] {
        &self.builder.lexemes[self.open.last().map_or(0, |group| group.first)..]
    }

    /// Whether the token at `range` is the `|` of `re.I | re.M`. There are no bit operators, but flags can be added.
    fn joins_flags(&self, range: &Range<usize>) -> bool {
        let text = |lexeme: &Lexeme| &self.source.text[lexeme.range.clone()];
        let [.., module, dot, flag] = self.current() else { return false };
        (text(module), text(dot), &self.source.text[range.clone()]) == ("re", ".", "|")
            && RegexFlags::bit_named(text(flag)).is_some()
            && self.lexer.remainder().trim_start().starts_with("re.")
    }

    fn read(&mut self, token: Token, mut range: Range<usize>) -> Parsed<()> {
        let source = self.source;
        let token = if token == Token::Foreign && self.joins_flags(&range) { Token::Plus } else { token };
        let span = source.span(range.clone());
        let previous = self.current().last();
        if let Some(dot) = previous.filter(|previous| previous.token == Token::Dot) {
            errors::check_member(source, dot.range.start, range.clone())?;
        }
        let follows_value = previous.is_some_and(|previous| previous.token.ends_value());
        let constant = |value: Value| Payload::Atom(Node::leaf(span, ExpressionKind::Constant(value)));
        let payload = match token {
            Token::Name => Payload::Name(errors::check_name(source, range.clone(), span)?),
            Token::True => constant(true.into()),
            Token::False => constant(false.into()),
            Token::None => constant(Value::NULL),
            Token::Number => Payload::Atom(self.number(&range, span)?),
            Token::Quote => Payload::Atom(self.strings(&mut range)?),
            Token::OpenRound | Token::OpenSquare | Token::OpenCurly => {
                if self.open.len() == NESTING_LIMIT {
                    return Err(too_deep(span).into());
                }
                let bracket = Bracket::opened_by(token, follows_value);
                self.open.push(Group { bracket, start: range.start, span, first: self.builder.lexemes.len() });
                return Ok(());
            }
            Token::CloseRound | Token::CloseSquare | Token::CloseCurly => {
                let closer = &source.text[range.clone()];
                let group = self.open.pop();
                let Some(group) = group.as_ref().filter(|group| group.bracket.marks().1 == closer) else {
                    return Err(errors::mismatched(group.as_ref(), closer, span).into());
                };
                range.start = group.start;
                group.close(source, &mut self.builder, group.span.to(span))?
            }
            Token::Foreign => return Err(errors::foreign(source, range, self.end()).into()),
            _ => Payload::None,
        };
        let (token, span) = match &payload {
            Payload::Atom(node) => (Token::Atom, node.expression.span),
            Payload::Suffix(suffix) => (Token::Suffix, suffix.span),
            Payload::Name(_) | Payload::None => (token, span),
        };
        self.builder.lexemes.push(Lexeme { token, range, span, payload });
        Ok(())
    }

    fn number(&self, range: &Range<usize>, span: Span) -> Parsed<Node> {
        let written = &self.source.text[range.clone()];
        let error = |message: &str, help: &str| Box::new(self.source.error(range.clone(), message).help(help));
        let value = match literal::read_number(written) {
            None => return Err(self.source.error(range.clone(), format!("`{written}` is not a number")).into()),
            Some(Number::Integer(integer)) if literal::has_leading_zero(written) && integer != Some(0.into()) => {
                return Err(error("an integer cannot start with a zero", "leave the zero out, or put text in quotes"));
            }
            Some(Number::Float(float)) => Value::from_f64(float)
                .ok_or_else(|| error("this number is too large", "the largest float is about 1.8e308"))?,
            Some(Number::Integer(integer)) => integer.ok_or_else(|| {
                let message = format!("this integer exceeds the limit of {} digits", Value::MAX_INTEGER_DIGITS);
                error(&message, "write it as text in quotes")
            })?,
        };
        Ok(Node::leaf(span, ExpressionKind::Constant(value)))
    }

    /// Reads a string literal and any adjacent ones, which Python concatenates, and extends `range` over all of them.
    fn strings(&mut self, range: &mut Range<usize>) -> Parsed<Node> {
        let mut pieces = string::Pieces::new(self.source);
        loop {
            let opener = self.range();
            range.end = pieces.literal(opener.clone(), self.end())?;
            self.lexer.bump(range.end - opener.end);
            let mut ahead = self.lexer.clone();
            if ahead.next() != Some(Ok(Token::Quote)) {
                return pieces.finish(range.clone());
            }
            self.lexer = ahead;
        }
    }
}
