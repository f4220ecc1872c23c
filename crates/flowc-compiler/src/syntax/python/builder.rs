//! Creates the syntax tree's nodes for operators, and enforces the nesting limit.
//!
//! The [`Builder`] is the state of the grammar. Every [`Node`] carries its height, so the limit is checked as each node
//! is created and an overly deep tree never exists. The grammar collects right-associative chains, such as
//! `a ** b ** c`, as lists, and the builder folds them in a loop.

use std::ops::Range;

use flowc_vm::{Value, View};

use super::primary::Suffix;
use super::token::Token;
use crate::diagnostic::{Code, Finding};
use crate::span::{Name, Span};
use crate::syntax::NESTING_LIMIT;
use crate::syntax::expression_tree::{ArithmeticOperator, CompareOperator, Expression, ExpressionKind};
use crate::syntax::names::is_root;
use crate::syntax::source::{syntax_error, too_deep};

pub(in crate::syntax) struct Node {
    pub expression: Expression,
    /// The number of levels below this node.
    pub height: usize,
}

impl Node {
    pub(super) fn leaf(span: Span, kind: ExpressionKind) -> Node {
        Node { expression: Expression { span, kind }, height: 0 }
    }

    pub(super) fn span(&self) -> Span {
        self.expression.span
    }
}

/// Unwraps the children of a node that is being created, and records the greatest of their heights.
#[derive(Default)]
pub(super) struct Children {
    pub height: usize,
}

impl Children {
    pub fn add(&mut self, child: Node) -> Expression {
        self.height = self.height.max(child.height);
        child.expression
    }

    pub fn boxed(&mut self, child: Node) -> Box<Expression> {
        Box::new(self.add(child))
    }

    pub fn all(&mut self, children: Vec<Node>) -> Vec<Expression> {
        children.into_iter().map(|child| self.add(child)).collect()
    }
}

pub(super) struct Lexeme {
    pub token: Token,
    pub range: Range<usize>,
    pub span: Span,
    pub payload: Payload,
}

pub(super) enum Payload {
    None,
    Name(Name),
    Atom(Node),
    Suffix(Suffix),
}

/// An operand, with the unary `+` and `-` operators before it and their spans.
pub(super) type Signed = (Vec<(Token, Span)>, Node);

#[derive(Default)]
pub(super) struct Builder {
    /// The lexemes inside all open brackets, outermost first.
    pub lexemes: Vec<Lexeme>,
    /// The index of the first lexeme that the grammar is parsing.
    pub first: usize,
    /// The first error that the grammar itself does not detect.
    pub error: Option<Finding>,
}

impl Builder {
    pub fn reject(&mut self, span: Span, finding: Finding) -> Node {
        self.error.get_or_insert(finding);
        Node::leaf(span, ExpressionKind::Invalid)
    }

    pub fn node(&mut self, span: Span, make: impl FnOnce(&mut Children) -> ExpressionKind) -> Node {
        let mut children = Children::default();
        let kind = make(&mut children);
        if children.height >= NESTING_LIMIT {
            return self.reject(span, too_deep(span));
        }
        Node { expression: Expression { span, kind }, height: children.height + 1 }
    }

    pub fn not(&mut self, keyword: Span, operand: Node) -> Node {
        self.node(keyword.to(operand.span()), |children| ExpressionKind::Not(children.boxed(operand)))
    }

    pub fn lambda(&mut self, keyword: Span, parameter: Name, body: Node) -> Node {
        let span = keyword.to(body.span());
        if is_root(&parameter.text) {
            let message = format!("`{}` is reserved and cannot name a lambda's parameter", parameter.text);
            return self
                .reject(span, Finding::new(Code::ReservedName, parameter.span, message).help("choose another name"));
        }
        self.node(span, |children| ExpressionKind::Lambda(parameter, children.boxed(body)))
    }

    /// Builds a chain such as `-a ** -b ** c`. It groups from the right, and each sign applies to everything after it.
    pub fn powers(&mut self, first: Signed, mut rest: Vec<Signed>) -> Node {
        let Some(last) = rest.pop() else { return self.signed(first) };
        let last = self.signed(last);
        rest.into_iter().rev().chain([first]).fold(last, |exponent, (signs, base)| {
            let power = self.binary(base, Token::Power, exponent);
            self.signed((signs, power))
        })
    }

    fn signed(&mut self, (signs, operand): Signed) -> Node {
        signs.into_iter().rev().fold(operand, |operand, (sign, span)| {
            let span = span.to(operand.span());
            match (sign, &operand.expression.kind) {
                (Token::Minus, ExpressionKind::Constant(value)) if let Some(negative) = negative(value) => {
                    Node::leaf(span, ExpressionKind::Constant(negative))
                }
                (Token::Minus, _) => self.node(span, |children| ExpressionKind::Negate(children.boxed(operand))),
                _ => self.node(span, |children| ExpressionKind::Positive(children.boxed(operand))),
            }
        })
    }

    pub fn binary(&mut self, left: Node, operator: Token, right: Node) -> Node {
        self.node(left.span().to(right.span()), |children| {
            let (left, right) = (children.boxed(left), children.boxed(right));
            let operator = match operator {
                Token::And => return ExpressionKind::And(left, right),
                Token::Or => return ExpressionKind::Or(left, right),
                Token::Plus => ArithmeticOperator::Add,
                Token::Minus => ArithmeticOperator::Subtract,
                Token::Star => ArithmeticOperator::Multiply,
                Token::Slash => ArithmeticOperator::Divide,
                Token::DoubleSlash => ArithmeticOperator::FloorDivide,
                Token::Percent => ArithmeticOperator::Modulo,
                _ => ArithmeticOperator::Power,
            };
            ExpressionKind::Arithmetic(operator, left, right)
        })
    }

    pub fn comparison(&mut self, first: Node, rest: Vec<(CompareOperator, Node)>) -> Node {
        let Some((_, last)) = rest.last() else { return first };
        let span = first.span().to(last.span());
        for (operator, right) in &rest {
            let meant = match operator {
                CompareOperator::Is => "==",
                CompareOperator::IsNot => "!=",
                _ => continue,
            };
            if !matches!(&right.expression.kind, ExpressionKind::Constant(value) if value.is_null()) {
                let finding = syntax_error(right.span(), "`is` compares only with `None`");
                return self.reject(span, finding.help(format!("compare other values with `{meant}`")));
            }
        }
        self.node(span, |children| {
            let rest = rest.into_iter().map(|(operator, right)| (operator, children.add(right))).collect();
            ExpressionKind::Compare(children.boxed(first), rest)
        })
    }

    /// Builds a chain such as `a if x else b if y else c`, which groups from the right.
    pub fn conditionals(&mut self, first: Node, rest: Vec<(Node, Node)>) -> Node {
        let mut last = first;
        let arms: Vec<_> = rest.into_iter().map(|(test, next)| (test, std::mem::replace(&mut last, next))).collect();
        arms.into_iter().rev().fold(last, |otherwise, (test, value)| {
            self.node(value.span().to(otherwise.span()), |children| {
                ExpressionKind::Conditional(Box::new([test, value, otherwise].map(|child| children.add(child))))
            })
        })
    }
}

/// Negates a numeric literal, so that `-1` is a constant.
fn negative(value: &Value) -> Option<Value> {
    match value.view() {
        View::Integer(integer) if integer >= 0 => Some((-integer).into()),
        _ if let Some(digits) = value.as_big_integer() => Value::from_digits(&format!("-{digits}"), 10),
        View::Float(float) if float.is_sign_positive() => Value::from_f64(-float),
        _ => None,
    }
}
