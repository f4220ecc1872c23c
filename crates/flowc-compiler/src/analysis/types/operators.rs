//! The typing rules of the arithmetic and comparison operators of Python expressions.

use super::comparison::Equality;
use super::expression::NULL_HELP;
use super::keys::Access;
use super::kinds::Kinds;
use super::lattice::Type;
use super::visit::{Operand, Visit};
use crate::syntax::{ArithmeticOperator, CompareOperator, Expression, ExpressionKind};

impl<'p> Visit<'_, '_, 'p> {
    pub fn sign(&mut self, inner: &'p Expression) -> Type {
        let inner = self.operand(inner);
        let message = |found| format!("unary `+` or `-` needs a number, but this is {found}");
        Kinds::NUMBER.when(self.require(&inner, Kinds::NUMERIC, message, number_help(&[&inner]))).into()
    }

    pub fn arithmetic(&mut self, operator: ArithmeticOperator, left: &'p Expression, right: &'p Expression) -> Type {
        let (left, right) = (self.operand(left), self.operand(right));
        self.calculate(operator, &left, &right)
    }

    fn calculate(&mut self, operator: ArithmeticOperator, left: &Operand, right: &Operand) -> Type {
        use ArithmeticOperator::*;
        let are = |first, second| left.value.may_be(first) && right.value.may_be(second);
        let makes = |kind| match operator {
            Add => are(kind, kind),
            Multiply => are(kind, Kinds::NUMERIC) || are(Kinds::NUMERIC, kind),
            _ => false,
        };
        let array = if makes(Kinds::ARRAY) {
            Type::array(left.value.array_item().join(&right.value.array_item()))
        } else {
            Type::NEVER
        };
        let result =
            array.with(Kinds::TEXT.when(makes(Kinds::TEXT)) | Kinds::NUMBER.when(are(Kinds::NUMERIC, Kinds::NUMERIC)));
        if result.kinds == Kinds::NONE {
            let (first, second) = (left.displayed_kinds(), right.displayed_kinds());
            let message = match operator {
                Add => format!("cannot add {first} and {second}"),
                Subtract => format!("cannot subtract {second} from {first}"),
                Multiply => format!("cannot multiply {first} by {second}"),
                Divide | FloorDivide | Modulo => format!("cannot divide {first} by {second}"),
                Power => format!("cannot raise {first} to the power of {second}"),
            };
            let both = first | second;
            let help = match operator {
                Add if both.intersects(Kinds::ARRAY) => "to append one element, put it in a list: `items + [item]`",
                Add if both == Kinds::TEXT | Kinds::NUMBER => {
                    "to calculate, convert the text with `int(…)` or `float(…)`; to join, convert the number with `str(…)`"
                }
                Modulo if first == Kinds::TEXT => "`%` does not format text; use an f-string, or `int(…)` to calculate",
                _ => number_help(&[left, right]),
            };
            self.mismatch(left.span.to(right.span), &[left, right], &message, help);
        } else {
            [left, right].into_iter().for_each(|side| self.reject_null(side, || "the calculation then fails".into()));
        }
        result
    }

    pub fn compare(&mut self, first: &'p Expression, rest: &'p [(CompareOperator, Expression)]) -> Type {
        let is_unconditional = self.state.is_unconditional;
        let mut left = (first, self.operand(first));
        for (operator, next) in rest {
            let right = (next, self.operand(next));
            self.check_comparison(*operator, &left, &right);
            self.state.is_unconditional = false;
            left = right;
        }
        self.state.is_unconditional = is_unconditional;
        Kinds::BOOLEAN.into()
    }

    fn check_comparison(
        &mut self,
        operator: CompareOperator,
        (written_left, left): &(&Expression, Operand),
        (written_right, right): &(&Expression, Operand),
    ) {
        use CompareOperator::*;
        let span = left.span.to(right.span);
        let are = |first, second| left.value.may_be(first) && right.value.may_be(second);
        let mut against = |subject, other: &Expression| {
            if let Some(literal) = other.as_constant() {
                self.check_equal(subject, literal, other.span, Equality::Strict);
            }
        };
        match operator {
            Is | IsNot => {}
            Equal | NotEqual => {
                against(left, written_right);
                against(right, written_left);
                self.check_kinds_equal(span, [left, right]);
            }
            In | NotIn => {
                if let ExpressionKind::List(items) = &written_right.kind {
                    items.iter().for_each(|item| against(left, item));
                }
                if right.value.is(Kinds::ARRAY) {
                    self.check_kinds_equal(
                        span,
                        [left, &Operand { span: right.span, value: right.value.array_item() }],
                    );
                }
                if let Some(key) = written_left.as_text() {
                    self.check_key(&right.value, key, left.span, Access::Defaulted);
                }
                if !(are(Kinds::ANY, Kinds::ARRAY)
                    || are(Kinds::SCALAR, Kinds::OBJECT)
                    || are(Kinds::TEXT, Kinds::TEXT))
                {
                    let message = format!("cannot look for {} in {}", left.displayed_kinds(), right.displayed_kinds());
                    let help = "`in` finds text in text, an element in an array, or a key in an object";
                    return self.mismatch(span, &[left, right], &message, help);
                }
                self.reject_null(right, || "`in` cannot look in null".into());
                if right.value.is(Kinds::TEXT) {
                    self.reject_null(left, || "`in` cannot look for null in text".into());
                }
            }
            Less | LessOrEqual | Greater | GreaterOrEqual => self.check_order(left, right),
        }
    }

    /// Checks two values that are compared by size.
    pub fn check_order(&mut self, left: &Operand, right: &Operand) {
        let span = left.span.to(right.span);
        let have_both = |kinds| left.value.may_be(kinds) && right.value.may_be(kinds);
        if ![Kinds::NUMERIC, Kinds::TEXT, Kinds::ARRAY].into_iter().any(have_both) {
            let message =
                format!("cannot tell whether {} is less than {}", left.displayed_kinds(), right.displayed_kinds());
            return self.mismatch(span, &[left, right], &message, number_help(&[left, right]));
        }
        self.check_text_with_number(span, [left, right], "text and numbers have no order");
        [left, right].into_iter().for_each(|side| self.reject_null(side, || "null cannot be compared by size".into()));
    }
}

/// Returns advice on how to get a number from these operands.
fn number_help(operands: &[&Operand]) -> &'static str {
    let any_is = |kind| operands.iter().any(|operand| operand.displayed_kinds() == kind);
    if any_is(Kinds::NULL) {
        NULL_HELP
    } else if any_is(Kinds::ARRAY) {
        "for its length, use `len(…)`"
    } else if any_is(Kinds::OBJECT) {
        "read one of the object's keys, as in `.total`"
    } else {
        "convert the text with `int(…)` or `float(…)`"
    }
}
