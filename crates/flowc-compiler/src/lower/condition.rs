//! Conditions. Where only their truth matters they become jumps, and no boolean is ever made.

use flowc_vm::bytecode::{Address, Comparison, Op, Operator, Sink, Truthiness};

use super::Lowering;
use super::term::Term;
use crate::syntax::{Condition, ConditionKind, ConditionOperator, FieldKind};

enum Meaning {
    /// With the answer for which the operator is true.
    Compare(Comparison, bool),
    LooselyEqual(bool),
    Arithmetic(Operator),
    /// Keeps its left side if that has this truth.
    Keep(Truthiness, bool),
}

fn meaning(operator: ConditionOperator) -> Meaning {
    use ConditionOperator::*;
    match operator {
        StrictEqual | StrictNotEqual => Meaning::Compare(Comparison::Equal, operator == StrictEqual),
        LooseEqual | LooseNotEqual => Meaning::LooselyEqual(operator == LooseEqual),
        Less => Meaning::Compare(Comparison::Less, true),
        LessOrEqual => Meaning::Compare(Comparison::LessOrEqual, true),
        Greater => Meaning::Compare(Comparison::Greater, true),
        GreaterOrEqual => Meaning::Compare(Comparison::GreaterOrEqual, true),
        Add => Meaning::Arithmetic(Operator::Add),
        Subtract => Meaning::Arithmetic(Operator::Subtract),
        Multiply => Meaning::Arithmetic(Operator::Multiply),
        Divide => Meaning::Arithmetic(Operator::Divide),
        Remainder => Meaning::Arithmetic(Operator::Modulo),
        And | Or => Meaning::Keep(Truthiness::JavaScript, operator == Or),
        Coalesce => Meaning::Keep(Truthiness::NotNull, true),
    }
}

impl Lowering<'_> {
    /// Code that jumps to `target` if the condition's truth is `when`, and otherwise falls through.
    pub(super) fn jump_on_condition(&mut self, condition: &Condition, when: bool, target: Address) {
        let span = condition.span;
        match &condition.kind {
            ConditionKind::Python(expression) => return self.jump_on_expression(expression, when, target),
            ConditionKind::Not(inner) => return self.jump_on_condition(inner, !when, target),
            ConditionKind::Binary(operator, left, right) => match meaning(*operator) {
                Meaning::Keep(Truthiness::JavaScript, is_or) => {
                    return self.jump_on_both(!is_or, [&**left, right], (when, target), Self::jump_on_condition);
                }
                Meaning::Compare(comparison, holds) => {
                    let (left, right) = self.pair(side(left), side(right));
                    return self.emit(Op::JsCompare { comparison, when: when == holds, left, right, target }, span);
                }
                Meaning::LooselyEqual(holds) => {
                    let (left, right) = self.pair(side(left), side(right));
                    return self.emit(Op::JsLooselyEqual { when: when == holds, left, right, target }, span);
                }
                Meaning::Keep(..) | Meaning::Arithmetic(_) => {}
            },
            _ => {}
        }
        let subject = self.operand(Term::Condition(condition));
        self.emit(Op::JumpIf { truth: Truthiness::JavaScript, when, subject, target }, span);
    }

    pub(super) fn condition_value(&mut self, condition: &Condition, into: Sink) {
        let span = condition.span;
        let (operator, left, right) = match &condition.kind {
            ConditionKind::Operand(_) | ConditionKind::Python(_) => {
                return self.evaluate(&Term::Condition(condition), into);
            }
            // Multiplying converts to a number as the signs do, and keeps the sign of zero right.
            ConditionKind::Negate(inner) => (Operator::Multiply, side(inner), Term::Constant((-1).into())),
            ConditionKind::ToNumber(inner) => (Operator::Multiply, side(inner), Term::Constant(1.into())),
            ConditionKind::Choice(parts) => {
                let jump_unless = |this: &mut Self, label| this.jump_on_condition(&parts[0], false, label);
                return self.choose(into, span, jump_unless, [side(&parts[1]), side(&parts[2])]);
            }
            ConditionKind::Binary(operator, left, right) => match meaning(*operator) {
                Meaning::Arithmetic(operator) => (operator, side(left), side(right)),
                Meaning::Keep(truth, when) => return self.either(truth, when, [side(left), side(right)], into, span),
                Meaning::Compare(..) | Meaning::LooselyEqual(_) => return self.condition_truth(condition, into),
            },
            ConditionKind::Not(_) => return self.condition_truth(condition, into),
        };
        let (left, right) = self.pair(left, right);
        self.emit(Op::JsArithmetic { operator, left, right }, span);
        self.pop_into(into, span);
    }

    fn condition_truth(&mut self, condition: &Condition, into: Sink) {
        self.test_value(into, condition.span, |this, label| this.jump_on_condition(condition, false, label));
    }
}

/// A part of a condition. A negative number is a literal, so that it too compares exactly beyond 2^53.
fn side(condition: &Condition) -> Term<'_> {
    if let ConditionKind::Negate(inner) = &condition.kind
        && let ConditionKind::Operand(field) = &inner.kind
        && let FieldKind::Constant(value) = &field.kind
        && let Some(number @ 1..) = value.as_i64()
    {
        return Term::Constant((-number).into());
    }
    Term::Condition(condition)
}
