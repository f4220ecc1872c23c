//! Generates code for JavaScript conditions.
//!
//! A condition normally decides a branch, so it is compiled to conditional jumps and no boolean value is created. Only
//! a part whose value is an operand of another operator, as in `(a ?? 0) + 1`, is computed as a value. The instructions
//! are JavaScript's own variants of comparison and arithmetic, because their conversions differ from Python's.

use flowc_vm::bytecode::{Address, Comparison, Op, Operator, Sink, Truthiness};

use super::Lowering;
use super::term::Term;
use crate::syntax::{Condition, ConditionKind, ConditionOperator, FieldKind};

/// How a binary operator is compiled.
enum OperatorKind {
    /// A comparison, and the result of it for which the operator is true.
    Compare(Comparison, bool),
    LooselyEqual(bool),
    Arithmetic(Operator),
    /// A short-circuiting operator, which gives its left side if that has this truthiness.
    ShortCircuit(Truthiness, bool),
}

fn operator_kind(operator: ConditionOperator) -> OperatorKind {
    use ConditionOperator::*;
    match operator {
        StrictEqual | StrictNotEqual => OperatorKind::Compare(Comparison::Equal, operator == StrictEqual),
        LooseEqual | LooseNotEqual => OperatorKind::LooselyEqual(operator == LooseEqual),
        Less => OperatorKind::Compare(Comparison::Less, true),
        LessOrEqual => OperatorKind::Compare(Comparison::LessOrEqual, true),
        Greater => OperatorKind::Compare(Comparison::Greater, true),
        GreaterOrEqual => OperatorKind::Compare(Comparison::GreaterOrEqual, true),
        Add => OperatorKind::Arithmetic(Operator::Add),
        Subtract => OperatorKind::Arithmetic(Operator::Subtract),
        Multiply => OperatorKind::Arithmetic(Operator::Multiply),
        Divide => OperatorKind::Arithmetic(Operator::Divide),
        Remainder => OperatorKind::Arithmetic(Operator::Modulo),
        And | Or => OperatorKind::ShortCircuit(Truthiness::JavaScript, operator == Or),
        Coalesce => OperatorKind::ShortCircuit(Truthiness::NotNull, true),
    }
}

impl Lowering<'_> {
    /// Emits code that jumps to `target` if the condition's truthiness equals `when`, and otherwise falls through.
    pub(super) fn jump_on_condition(&mut self, condition: &Condition, when: bool, target: Address) {
        let span = condition.span;
        match &condition.kind {
            ConditionKind::Python(expression) => return self.jump_on_expression(expression, when, target),
            ConditionKind::Not(inner) => return self.jump_on_condition(inner, !when, target),
            ConditionKind::Binary(operator, left, right) => match operator_kind(*operator) {
                OperatorKind::ShortCircuit(Truthiness::JavaScript, is_or) => {
                    return self.jump_on_and_or(!is_or, [&**left, right], (when, target), Self::jump_on_condition);
                }
                OperatorKind::Compare(comparison, holds) => {
                    let (left, right) = self.pair(operand_term(left), operand_term(right));
                    return self.emit(Op::JsCompare { comparison, when: when == holds, left, right, target }, span);
                }
                OperatorKind::LooselyEqual(holds) => {
                    let (left, right) = self.pair(operand_term(left), operand_term(right));
                    return self.emit(Op::JsLooselyEqual { when: when == holds, left, right, target }, span);
                }
                OperatorKind::ShortCircuit(..) | OperatorKind::Arithmetic(_) => {}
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
            // Multiplication converts to a number in the same way as unary `-` and `+`, and gives zero the right sign.
            ConditionKind::Negate(inner) => (Operator::Multiply, operand_term(inner), Term::Constant((-1).into())),
            ConditionKind::ToNumber(inner) => (Operator::Multiply, operand_term(inner), Term::Constant(1.into())),
            ConditionKind::Choice(parts) => {
                let jump_unless = |this: &mut Self, label| this.jump_on_condition(&parts[0], false, label);
                return self.choose(into, span, jump_unless, [operand_term(&parts[1]), operand_term(&parts[2])]);
            }
            ConditionKind::Binary(operator, left, right) => match operator_kind(*operator) {
                OperatorKind::Arithmetic(operator) => (operator, operand_term(left), operand_term(right)),
                OperatorKind::ShortCircuit(truth, when) => {
                    return self.evaluate_and_or(truth, when, [operand_term(left), operand_term(right)], into, span);
                }
                OperatorKind::Compare(..) | OperatorKind::LooselyEqual(_) => {
                    return self.condition_truth(condition, into);
                }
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

/// Returns the term for an operand. A negative integer literal becomes a constant, so that it compares exactly even
/// beyond 2^53.
fn operand_term(condition: &Condition) -> Term<'_> {
    if let ConditionKind::Negate(inner) = &condition.kind
        && let ConditionKind::Operand(field) = &inner.kind
        && let FieldKind::Constant(value) = &field.kind
        && let Some(number @ 1..) = value.as_i64()
    {
        return Term::Constant((-number).into());
    }
    Term::Condition(condition)
}
