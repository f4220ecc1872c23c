//! The grammar of the tokens between one pair of brackets.
//!
//! Inner brackets have already become single tokens, so no rule is recursive. There is one chumsky parser for each kind
//! of contents: a sequence, the entries of a dict, the arguments of a call and a subscript. Tokens carry no data. Each
//! rule finds the data of its tokens in the [`Builder`], which is the parser's state.

use chumsky::error::Cheap;
use chumsky::extra::{Full, SimpleState};
use chumsky::input::{MapExtra, Stream};
use chumsky::pratt::{infix, left};
use chumsky::prelude::{Boxed, IterParser, Parser, choice, just, one_of, select};

use super::builder::{Builder, Lexeme, Node, Payload};
use super::primary::{Head, Suffix};
use super::token::Token;
use crate::span::Name;
use crate::syntax::expression_tree::{CompareOperator, ExpressionKind};

/// The parser's input. It owns its tokens, so one parser can be reused for every expression. Its spans are indexes of
/// lexemes.
type Input = Stream<std::vec::IntoIter<Token>>;
type Extra = Full<Cheap, SimpleState<Builder>, ()>;
type Step<'a, 'b> = &'a mut MapExtra<'static, 'b, Input, Extra>;
pub(super) type Rule<T> = Boxed<'static, 'static, Input, T, Extra>;

pub(in crate::syntax) struct Grammar {
    pub(super) sequence: Rule<Option<(Node, Rest<Node>)>>,
    pub(super) entries: Rule<Option<(Entry, Rest<Entry>)>>,
    pub(super) arguments: Rule<Vec<Argument>>,
    pub(super) subscript: Rule<Subscript>,
}

pub(super) type Entry = (Node, Node);
/// An argument's keyword, its value, and the `for` clauses that make it a generator.
pub(super) type Argument = ((Option<Name>, Node), Vec<ForClause>);

/// What follows the first item between brackets.
pub(super) enum Rest<T> {
    Nothing,
    /// A comma, and any number of items.
    Items(Vec<T>),
    Clauses(Vec<ForClause>),
}

pub(super) struct ForClause {
    /// The first name or bracketed pattern after `for`, and the others if a comma follows it.
    pub targets: (Head, Option<Vec<Head>>),
    pub source: Node,
    pub filters: Vec<Node>,
}

pub(super) enum Subscript {
    Index(Node, Option<Vec<Node>>),
    /// The start of the slice, and the expression after each colon.
    Slice(Option<Node>, Vec<Option<Node>>),
}

impl Grammar {
    pub(super) fn new() -> Grammar {
        let disjunction = disjunction();
        let test = disjunction.clone().delimited_by(just(Token::If), just(Token::Else));
        let expression = (disjunction.clone().then(test.then(disjunction.clone()).repeated().collect()))
            .map_with(|(first, rest), step: Step| step.state().conditionals(first, rest))
            .boxed();
        let lambda = (just(Token::Lambda).map_with(|_, step: Step| lexeme(step).span))
            .then(name().then_ignore(just(Token::Colon)))
            .then(expression.clone())
            .map_with(|((keyword, parameter), body), step: Step| step.state().lambda(keyword, parameter, body));
        let expression = lambda.or(expression).boxed();

        let clause = (head().then(more(head()).or_not()).delimited_by(just(Token::For), just(Token::In)))
            .then(disjunction.clone())
            .then(just(Token::If).ignore_then(disjunction).repeated().collect())
            .map(|((targets, source), filters)| ForClause { targets, source, filters })
            .boxed();

        let entry = expression.clone().then_ignore(just(Token::Colon)).then(expression.clone()).boxed();

        let keyword = name().then_ignore(just(Token::Assign)).or_not();
        let argument = keyword.then(expression.clone()).then(clause.clone().repeated().collect()).boxed();

        let bounds = just(Token::Colon).ignore_then(expression.clone().or_not()).repeated().at_least(1).at_most(2);
        let bounds = bounds.collect::<Vec<_>>().boxed();
        let from_start = (expression
            .clone()
            .then(bounds.clone().map(Ok).or(more(expression.clone()).or_not().map(Err))))
        .map(|(first, rest)| match rest {
            Ok(bounds) => Subscript::Slice(Some(first), bounds),
            Err(others) => Subscript::Index(first, others),
        });

        Grammar {
            subscript: from_start.or(bounds.map(|bounds| Subscript::Slice(None, bounds))).boxed(),
            arguments: argument.separated_by(just(Token::Comma)).allow_trailing().collect().boxed(),
            entries: items(entry, clause.clone()),
            sequence: items(expression, clause),
        }
    }
}

/// Parses the lexemes from `builder.first` onwards. On an error, returns the index among them of the first unexpected
/// one.
pub(super) fn run<T>(rule: &Rule<T>, builder: &mut Builder) -> Result<T, usize> {
    let tokens: Vec<Token> = builder.lexemes[builder.first..].iter().map(|lexeme| lexeme.token).collect();
    let mut state = SimpleState(std::mem::take(builder));
    let parsed = rule.parse_with_state(Stream::from_iter(tokens), &mut state).into_result();
    *builder = state.0;
    parsed.map_err(|errors| errors.first().map_or(0, |error| error.span().start))
}

fn items<T: 'static>(item: Rule<T>, clause: Rule<ForClause>) -> Rule<Option<(T, Rest<T>)>> {
    let rest = more(item.clone()).map(Rest::Items).or(clause.repeated().at_least(1).collect().map(Rest::Clauses));
    item.then(rest.or_not().map(|rest| rest.unwrap_or(Rest::Nothing))).or_not().boxed()
}

/// Parses a comma and the items after it.
fn more<T: 'static>(item: Rule<T>) -> Rule<Vec<T>> {
    just(Token::Comma).ignore_then(item.separated_by(just(Token::Comma)).allow_trailing().collect()).boxed()
}

/// Parses all operators that bind more tightly than `if … else`.
fn disjunction() -> Rule<Node> {
    let operator = |level: u16, tokens: &'static [Token]| {
        infix(left(level), one_of(tokens), |left, operator, right, step: Step| {
            step.state().binary(left, operator, right)
        })
    };
    let sum = factor()
        .pratt((
            operator(2, &[Token::Star, Token::Slash, Token::DoubleSlash, Token::Percent]),
            operator(1, &[Token::Plus, Token::Minus]),
        ))
        .boxed();

    let comparator = choice((
        just([Token::Not, Token::In]).to(CompareOperator::NotIn),
        just([Token::Is, Token::Not]).to(CompareOperator::IsNot),
        select! {
            Token::Equal => CompareOperator::Equal,
            Token::NotEqual => CompareOperator::NotEqual,
            Token::Less => CompareOperator::Less,
            Token::LessOrEqual => CompareOperator::LessOrEqual,
            Token::Greater => CompareOperator::Greater,
            Token::GreaterOrEqual => CompareOperator::GreaterOrEqual,
            Token::In => CompareOperator::In,
            Token::Is => CompareOperator::Is,
        },
    ));
    let comparison = (sum.clone().then(comparator.then(sum).repeated().collect()))
        .map_with(|(first, rest), step: Step| step.state().comparison(first, rest))
        .boxed();

    let inversion = (just(Token::Not).map_with(|_, step: Step| lexeme(step).span).repeated())
        .foldr_with(comparison, |keyword, operand, step: Step| step.state().not(keyword, operand))
        .boxed();
    inversion.pratt((operator(2, &[Token::And]), operator(1, &[Token::Or]))).boxed()
}

/// Parses unary signs and powers. They group from the right, and are collected in a loop so that a long run does not
/// recurse.
fn factor() -> Rule<Node> {
    let member = just(Token::Dot).ignore_then(name()).map(Suffix::member);
    let brackets = just(Token::Suffix).try_map_with(|_, step: Step| match take(lexeme(step)) {
        Payload::Suffix(suffix) => Ok(suffix),
        _ => Err(Cheap::new(step.span())),
    });
    let primary = (head().then(member.or(brackets).repeated().collect()))
        .map_with(|(head, suffixes), step: Step| step.state().primary(head, suffixes))
        .boxed();

    let sign = one_of([Token::Minus, Token::Plus]).map_with(|sign, step: Step| (sign, lexeme(step).span));
    let signed = sign.repeated().collect::<Vec<_>>().then(primary).boxed();
    (signed.clone().then(just(Token::Power).ignore_then(signed).repeated().collect()))
        .map_with(|(first, rest), step: Step| step.state().powers(first, rest))
        .boxed()
}

fn head() -> Rule<Head> {
    let head = one_of([Token::Name, Token::Atom]).map_with(|_, step: Step| {
        let lexeme = lexeme(step);
        match take(lexeme) {
            Payload::Name(name) => Head::Name(name),
            Payload::Atom(node) => Head::Atom(node),
            _ => Head::Atom(Node::leaf(lexeme.span, ExpressionKind::Invalid)),
        }
    });
    head.boxed()
}

/// Parses a name. It copies the name, because the start of an argument is tried first as a keyword and then as a value.
fn name() -> Rule<Name> {
    let name = just(Token::Name).try_map_with(|_, step: Step| match &lexeme(step).payload {
        Payload::Name(name) => Ok(name.clone()),
        _ => Err(Cheap::new(step.span())),
    });
    name.boxed()
}

/// Returns the lexeme of the token that was just matched.
fn lexeme<'a>(step: Step<'a, '_>) -> &'a mut Lexeme {
    let at = step.span().start;
    let builder = &mut step.state().0;
    &mut builder.lexemes[builder.first + at]
}

/// Moves the payload out of a lexeme. That is safe because the parser backtracks over a payload only when it is about
/// to fail.
fn take(lexeme: &mut Lexeme) -> Payload {
    std::mem::replace(&mut lexeme.payload, Payload::None)
}
