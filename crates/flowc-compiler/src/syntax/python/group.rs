//! Parses the contents of a pair of brackets when it closes.
//!
//! The kind of bracket, and whether it follows a value, decide what it is: parentheses, a list, a dict, a call or a
//! subscript. This module runs the matching rule of the grammar and builds the node, which may also be a tuple, a slice
//! or a comprehension. The result is an *atom* if it is a value by itself, and a *suffix* if it applies to the value
//! before it.

use foldhash::HashSet;

use super::builder::{Builder, Children, Lexeme, Node, Payload};
use super::errors;
use super::grammar::{self, Argument, Entry, ForClause, Grammar, Rest, Rule, Subscript};
use super::primary::{Head, Suffix, SuffixKind};
use super::token::Token;
use crate::diagnostic::{Code, Finding};
use crate::span::{Name, Span};
use crate::syntax::expression_tree::{Arguments, Clause, Comprehension, Expression, ExpressionKind, Pattern, Produces};
use crate::syntax::names::is_root;
use crate::syntax::source::{Parsed, Source, syntax_error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bracket {
    Parentheses,
    List,
    Dict,
    Call,
    Subscript,
}

impl Bracket {
    pub fn opened_by(token: Token, follows_value: bool) -> Bracket {
        match (token, follows_value) {
            (Token::OpenRound, false) => Bracket::Parentheses,
            (Token::OpenRound, true) => Bracket::Call,
            (Token::OpenSquare, false) => Bracket::List,
            (Token::OpenSquare, true) => Bracket::Subscript,
            _ => Bracket::Dict,
        }
    }

    pub fn marks(self) -> (&'static str, &'static str) {
        match self {
            Bracket::Parentheses | Bracket::Call => ("(", ")"),
            Bracket::List | Bracket::Subscript => ("[", "]"),
            Bracket::Dict => ("{", "}"),
        }
    }
}

/// An open bracket.
pub(super) struct Group {
    pub bracket: Bracket,
    /// The bracket's offset in the text. `span` is its position in the file.
    pub start: usize,
    pub span: Span,
    /// The index of the first lexeme after the bracket.
    pub first: usize,
}

impl Group {
    /// Parses the group's lexemes and removes them. `span` includes both brackets.
    pub fn close(&self, source: Source, builder: &mut Builder, span: Span) -> Parsed<Payload> {
        let grammar = source.parser.expressions.get_or_init(Grammar::new);
        builder.first = self.first;
        let mut contents = Contents { source, builder, bracket: Some(self.bracket), span };
        let payload = match self.bracket {
            Bracket::Parentheses | Bracket::List => {
                let items = contents.parse(&grammar.sequence)?;
                Payload::Atom(sequence(builder, items, self.bracket, span)?)
            }
            Bracket::Dict => {
                let entries = contents.parse(&grammar.entries)?;
                Payload::Atom(dict(builder, entries, span)?)
            }
            Bracket::Call => {
                let arguments = contents.parse(&grammar.arguments)?;
                let has_trailing_comma = builder.lexemes.last().is_some_and(|last| last.token == Token::Comma);
                Payload::Suffix(call(builder, arguments, has_trailing_comma, span)?)
            }
            Bracket::Subscript => {
                let inside = contents.parse(&grammar.subscript)?;
                Payload::Suffix(subscript(builder, inside, span))
            }
        };
        builder.lexemes.truncate(self.first);
        builder.error.take().map_or(Ok(payload), |error| Err(error.into()))
    }
}

/// Parses the lexemes that are outside all brackets.
pub(super) fn whole(source: Source, builder: &mut Builder, around: Span) -> Parsed<Node> {
    builder.first = 0;
    let node = if let Some((name, members)) = dotted_path(&builder.lexemes) {
        builder.primary(Head::Name(name), members)
    } else {
        let grammar = source.parser.expressions.get_or_init(Grammar::new);
        match (Contents { source, builder, bracket: None, span: around }).parse(&grammar.sequence)? {
            None => {
                let finding = syntax_error(around, "expected an expression between the braces");
                return Err(finding.help("an empty object is `{{ {} }}`, and braces as text are `{{ '{}' }}`").into());
            }
            Some((node, Rest::Nothing)) => node,
            Some((first, Rest::Items(others))) => tuple(builder, first, others),
            Some((_, Rest::Clauses(_))) => {
                let finding = syntax_error(around, "a comprehension needs brackets around it");
                return Err(finding.help("write it as in `[x * 2 for x in items]`").into());
            }
        }
    };
    builder.error.take().map_or(Ok(node), |error| Err(error.into()))
}

/// A fast path for a name or a path such as `user.name`, which most expressions are.
fn dotted_path(lexemes: &[Lexeme]) -> Option<(Name, Vec<Suffix>)> {
    let [Lexeme { payload: Payload::Name(name), .. }, rest @ ..] = lexemes else { return None };
    let members = rest.chunks(2).map(|pair| match pair {
        [Lexeme { token: Token::Dot, .. }, Lexeme { payload: Payload::Name(name), .. }] => {
            Some(Suffix::member(name.clone()))
        }
        _ => None,
    });
    Some((name.clone(), members.collect::<Option<_>>()?))
}

struct Contents<'a, 'b> {
    source: Source<'a>,
    builder: &'b mut Builder,
    bracket: Option<Bracket>,
    span: Span,
}

impl Contents<'_, '_> {
    fn parse<T>(&mut self, rule: &Rule<T>) -> Parsed<T> {
        let parsed = grammar::run(rule, self.builder);
        let lexemes = &self.builder.lexemes[self.builder.first..];
        let parsed = parsed.map_err(|at| errors::unexpected(self.source, lexemes, at, self.bracket, self.span))?;
        self.builder.error.take().map_or(Ok(parsed), |error| Err(error.into()))
    }
}

fn sequence(builder: &mut Builder, items: Option<(Node, Rest<Node>)>, bracket: Bracket, span: Span) -> Parsed<Node> {
    let mut node = match items {
        None => builder.node(span, |_| ExpressionKind::List(Vec::new())),
        Some((node, Rest::Nothing)) if bracket == Bracket::Parentheses => node,
        Some((first, Rest::Nothing)) => tuple(builder, first, Vec::new()),
        Some((first, Rest::Items(others))) => tuple(builder, first, others),
        Some((element, Rest::Clauses(clauses))) => comprehension(builder, span, clauses, |children| match bracket {
            Bracket::List => Produces::List(children.add(element)),
            _ => Produces::Generator(children.add(element)),
        })?,
    };
    node.expression.span = span;
    Ok(node)
}

fn tuple(builder: &mut Builder, first: Node, mut others: Vec<Node>) -> Node {
    let span = first.span().to(others.last().unwrap_or(&first).span());
    others.insert(0, first);
    builder.node(span, |children| ExpressionKind::List(children.all(others)))
}

fn dict(builder: &mut Builder, entries: Option<(Entry, Rest<Entry>)>, span: Span) -> Parsed<Node> {
    let entries = match entries {
        None => Vec::new(),
        Some((first, Rest::Nothing)) => vec![first],
        Some((first, Rest::Items(others))) => [first].into_iter().chain(others).collect(),
        Some(((key, value), Rest::Clauses(clauses))) => {
            return comprehension(builder, span, clauses, |children| {
                Produces::Dict(children.add(key), children.add(value))
            });
        }
    };
    Ok(builder.node(span, |children| {
        ExpressionKind::Dict(entries.into_iter().map(|(key, value)| (children.add(key), children.add(value))).collect())
    }))
}

fn call(builder: &mut Builder, written: Vec<Argument>, has_trailing_comma: bool, span: Span) -> Parsed<Suffix> {
    let is_alone = written.len() == 1 && !has_trailing_comma;
    let mut children = Children::default();
    let mut arguments = Arguments::default();
    let mut keywords = HashSet::default();
    for ((keyword, mut value), clauses) in written {
        if let Some(last) = clauses.last() {
            let span = value.span().to(last.filters.last().unwrap_or(&last.source).span());
            if !is_alone || keyword.is_some() {
                return Err(syntax_error(span, "a generator needs parentheses unless it is the only argument").into());
            }
            value = comprehension(builder, span, clauses, |children| Produces::Generator(children.add(value)))?;
        }
        match keyword {
            Some(keyword) if !keywords.insert(keyword.text.clone()) => {
                return Err(
                    syntax_error(keyword.span, format!("the argument `{}` is given twice", keyword.text)).into()
                );
            }
            Some(keyword) => arguments.keywords.push((keyword, children.add(value))),
            None if keywords.is_empty() => arguments.positional.push(children.add(value)),
            None => {
                return Err(syntax_error(value.span(), "an argument without a name cannot follow a named one").into());
            }
        }
    }
    Ok(Suffix { span, height: children.height, kind: SuffixKind::Call(arguments) })
}

fn subscript(builder: &mut Builder, inside: Subscript, span: Span) -> Suffix {
    let mut children = Children::default();
    let kind = match inside {
        Subscript::Index(index, None) => SuffixKind::Index(children.boxed(index)),
        Subscript::Index(first, Some(others)) => SuffixKind::Index(children.boxed(tuple(builder, first, others))),
        Subscript::Slice(start, rest) => {
            let mut rest = rest.into_iter();
            let bounds = [start, rest.next().flatten(), rest.next().flatten()];
            SuffixKind::Slice(Box::new(bounds.map(|bound| bound.map(|bound| children.add(bound)))))
        }
    };
    Suffix { span, height: children.height, kind }
}

fn comprehension(
    builder: &mut Builder,
    span: Span,
    written: Vec<ForClause>,
    produces: impl FnOnce(&mut Children) -> Produces,
) -> Parsed<Node> {
    let mut inner = Children::default();
    let produces = produces(&mut inner);
    let mut clauses = Vec::with_capacity(written.len());
    for ForClause { targets: (first, others), source, filters } in written {
        let first = target(first, &mut inner)?;
        let pattern = match others {
            None => first,
            Some(others) => {
                let others = others.into_iter().map(|other| target(other, &mut inner));
                let patterns = [Ok(first)].into_iter().chain(others).collect::<Parsed<Vec<_>>>()?;
                Pattern::Unpack(span_of(&patterns[0]).to(span_of(&patterns[patterns.len() - 1])), patterns)
            }
        };
        clauses.push(Clause { pattern, source: inner.add(source), filters: inner.all(filters) });
    }
    Ok(builder.node(span, |children| {
        // Each clause is a loop nested in the previous one, and each name is looked up among all enclosing ones. So
        // every bound name counts as a level.
        children.height = inner.height + clauses.iter().map(|clause| levels(&clause.pattern)).sum::<usize>() - 1;
        ExpressionKind::Comprehension(Box::new(Comprehension { produces, clauses }))
    }))
}

fn levels(pattern: &Pattern) -> usize {
    match pattern {
        Pattern::Name(_) => 1,
        Pattern::Unpack(_, patterns) => patterns.iter().map(levels).sum::<usize>().max(1),
    }
}

fn span_of(pattern: &Pattern) -> Span {
    match pattern {
        Pattern::Name(name) => name.span,
        Pattern::Unpack(span, _) => *span,
    }
}

fn target(head: Head, children: &mut Children) -> Parsed<Pattern> {
    match head {
        Head::Name(name) => variable(name),
        Head::Atom(node) => pattern(children.add(node)),
    }
}

/// Converts an expression to a pattern. Brackets after `for` are parsed as a value before it is known that they contain
/// names.
fn pattern(Expression { span, kind }: Expression) -> Parsed<Pattern> {
    match kind {
        ExpressionKind::Variable(name) => variable(name),
        ExpressionKind::Dictionary => variable(Name { text: "dictionary".into(), span }),
        ExpressionKind::Session => variable(Name { text: "session".into(), span }),
        ExpressionKind::List(items) => {
            Ok(Pattern::Unpack(span, items.into_iter().map(pattern).collect::<Parsed<_>>()?))
        }
        _ => Err(syntax_error(span, "expected a name after `for`").into()),
    }
}

fn variable(name: Name) -> Parsed<Pattern> {
    if is_root(&name.text) {
        let message = format!("`{}` is reserved and cannot name a loop's variable", name.text);
        return Err(Finding::new(Code::ReservedName, name.span, message).help("choose another name").into());
    }
    Ok(Pattern::Name(name))
}
