//! The grammar of a condition's operators, with JavaScript's precedence.
//!
//! It is a chumsky Pratt parser over the lexemes between one pair of parentheses. Tokens carry no data. The operands'
//! trees stay in the [`Builder`], which is the parser's state, and which also enforces the nesting limit as it creates
//! nodes.

use chumsky::error::Cheap;
use chumsky::extra::{Full, SimpleState};
use chumsky::input::{MapExtra, Stream};
use chumsky::pratt::{infix, left};
use chumsky::prelude::{Boxed, IterParser, Parser, just, recursive, select};

use super::invalid;
use super::lexer::{Lexeme, Token};
use crate::diagnostic::Finding;
use crate::span::Span;
use crate::syntax::NESTING_LIMIT;
use crate::syntax::source::{Parsed, syntax_error, too_deep};
use crate::syntax::tree::{Condition, ConditionKind, ConditionOperator as Operator, Field};

/// The parser's input. It owns its tokens, so one parser can be reused for every condition. Its spans are indexes of
/// lexemes.
type Input = Stream<std::vec::IntoIter<Token>>;
type Extra = Full<Cheap, SimpleState<Builder>, ()>;
type Step<'a, 'b> = &'a mut MapExtra<'static, 'b, Input, Extra>;

pub(in crate::syntax) struct Grammar(Boxed<'static, 'static, Input, Node, Extra>);

impl Grammar {
    pub(super) fn new() -> Grammar {
        let condition = recursive(|condition| {
            let operand = just(Token::Operand).map_with(|_, step: Step| {
                let at = step.span().start;
                step.state().operand(at)
            });
            // Unary operators are folded in a loop, so a long run of them does not recurse.
            let sign = select! {
                Token::Not => ConditionKind::Not as Wrap,
                Token::Operator(Operator::Subtract) => ConditionKind::Negate as Wrap,
                Token::Operator(Operator::Add) => ConditionKind::ToNumber as Wrap,
            };
            let unary = (sign.map_with(|wrap, step: Step| (wrap, step.span().start)).repeated())
                .foldr_with(operand, |(wrap, at), operand, step: Step| step.state().unary(wrap, at, operand))
                .boxed();
            let level = |level: u16| {
                let operator = select! { Token::Operator(operator) if precedence(operator) == level => operator };
                infix(left(level), operator, |left, operator, right, step: Step| {
                    step.state().binary(left, operator, right)
                })
            };
            let binary = unary.pratt((1..=6).map(level).collect::<Vec<_>>()).boxed();
            let arms = condition.clone().delimited_by(just(Token::Question), just(Token::Colon)).then(condition);
            binary.then(arms.or_not()).map_with(|(test, arms), step: Step| match arms {
                Some((then, otherwise)) => step.state().choice(test, then, otherwise),
                None => test,
            })
        });
        Grammar(condition.boxed())
    }

    /// Parses the lexemes between one pair of parentheses. On an error, `explain` receives the index of the first
    /// unexpected lexeme.
    pub(super) fn parse(
        &self,
        lexemes: Vec<Lexeme>,
        explain: impl FnOnce(&[Lexeme], usize) -> Finding,
    ) -> Parsed<Node> {
        // Most conditions are a single comparison, which needs no grammar.
        if let [
            Lexeme { token: Token::Operand, .. },
            Lexeme { token: Token::Operator(operator), .. },
            Lexeme { token: Token::Operand, .. },
        ] = lexemes[..]
        {
            let mut builder = Builder { lexemes, error: None };
            let (left, right) = (builder.operand(0), builder.operand(2));
            let node = builder.binary(left, operator, right);
            return builder.error.map_or(Ok(node), |error| Err(error.into()));
        }
        check_recursion(&lexemes)?;
        let tokens: Vec<Token> = lexemes.iter().map(|lexeme| lexeme.token).collect();
        let mut state = SimpleState(Builder { lexemes, error: None });
        let parsed = self.0.parse_with_state(Stream::from_iter(tokens), &mut state).into_result();
        match (parsed, state.0.error) {
            (_, Some(error)) => Err(error.into()),
            (Ok(node), None) => Ok(node),
            (Err(errors), None) => {
                Err(explain(&state.0.lexemes, errors.first().map_or(0, |error| error.span().start)).into())
            }
        }
    }
}

fn precedence(operator: Operator) -> u16 {
    use Operator::*;
    match operator {
        Or | Coalesce => 1,
        And => 2,
        StrictEqual | StrictNotEqual | LooseEqual | LooseNotEqual => 3,
        Less | LessOrEqual | Greater | GreaterOrEqual => 4,
        Add | Subtract => 5,
        Multiply | Divide | Remainder => 6,
    }
}

/// Rejects `?:` operators that nest too deeply, before the grammar recurses into their arms.
fn check_recursion(lexemes: &[Lexeme]) -> Parsed<()> {
    let mut open = Vec::new();
    for lexeme in lexemes {
        match lexeme.token {
            Token::Question => open.push(lexeme.token),
            Token::Colon => {
                // A `:` ends every "else" arm that is open, and then replaces its own `?` on the stack.
                while open.pop() == Some(Token::Colon) {}
                open.push(Token::Colon);
            }
            _ => {}
        }
        if open.len() > NESTING_LIMIT {
            return Err(too_deep(lexeme.span).into());
        }
    }
    Ok(())
}

type Wrap = fn(Box<Condition>) -> ConditionKind;

pub(super) struct Node {
    pub condition: Condition,
    height: usize,
    parenthesized: bool,
}

impl Node {
    pub fn operand(field: Field, height: usize) -> Node {
        let condition = Condition { span: field.span, kind: ConditionKind::Operand(field) };
        Node { condition, height, parenthesized: false }
    }

    pub fn in_parentheses(mut self, span: Span) -> Node {
        self.condition.span = span;
        Node { parenthesized: true, ..self }
    }

    fn bare_operator(&self) -> Option<Operator> {
        match self.condition.kind {
            ConditionKind::Binary(operator, ..) if !self.parenthesized => Some(operator),
            _ => None,
        }
    }
}

struct Builder {
    lexemes: Vec<Lexeme>,
    /// The first error that the grammar itself does not detect.
    error: Option<Finding>,
}

impl Builder {
    fn node(&mut self, span: Span, kind: ConditionKind, height: usize) -> Node {
        if height > NESTING_LIMIT {
            self.error.get_or_insert_with(|| too_deep(span));
            return Node::operand(invalid(span), 0);
        }
        Node { condition: Condition { span, kind }, height, parenthesized: false }
    }

    fn operand(&mut self, at: usize) -> Node {
        let Lexeme { operand, span, .. } = &mut self.lexemes[at];
        operand.take().unwrap_or_else(|| Node::operand(invalid(*span), 0))
    }

    fn unary(&mut self, wrap: Wrap, at: usize, operand: Node) -> Node {
        let span = self.lexemes[at].span.to(operand.condition.span);
        self.node(span, wrap(Box::new(operand.condition)), operand.height + 1)
    }

    fn binary(&mut self, left: Node, operator: Operator, right: Node) -> Node {
        use Operator::{And, Coalesce, Or};
        let span = left.condition.span.to(right.condition.span);
        let mixes = |side: &Node| {
            matches!((operator, side.bare_operator()), (Coalesce, Some(And | Or)) | (And | Or, Some(Coalesce)))
        };
        if mixes(&left) || mixes(&right) {
            self.error.get_or_insert_with(|| {
                syntax_error(span, "`??` cannot be mixed with `||` or `&&` without parentheses")
                    .help("show which comes first, as in `(a ?? b) || c`")
            });
        }
        let height = left.height.max(right.height) + 1;
        self.node(span, ConditionKind::Binary(operator, Box::new(left.condition), Box::new(right.condition)), height)
    }

    fn choice(&mut self, test: Node, then: Node, otherwise: Node) -> Node {
        let span = test.condition.span.to(otherwise.condition.span);
        let height = test.height.max(then.height).max(otherwise.height) + 1;
        self.node(span, ConditionKind::Choice(Box::new([test.condition, then.condition, otherwise.condition])), height)
    }
}
