//! The typing rules of fields, placeholders and JavaScript conditions.
//!
//! A placeholder never fails. A path through a value that is not an object just gives null, so a path that can never
//! have a value is reported as `empty-placeholder`. The operators of conditions follow JavaScript, except that they
//! reject arrays and objects. Python expressions inside a field or condition are handled by
//! [`expression`](super::expression).

use super::comparison::{Equality, quoted};
use super::lattice::{Keys, Kinds, Type};
use super::visit::{Operand, Visit};
use crate::check::placeholder::computed_key;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::span::Span;
use crate::syntax::{Condition, ConditionKind, ConditionOperator, Field, FieldKind, Placeholder, Scope, Slot};

impl<'p> Visit<'_, 'p> {
    pub fn operand_of(&mut self, field: &'p Field) -> Operand {
        Operand { span: field.span, value: self.field(field) }
    }

    pub fn field(&mut self, field: &'p Field) -> Type {
        self.cost += 1;
        match &field.kind {
            FieldKind::Constant(value) => Type::of(value),
            FieldKind::Placeholder(Placeholder::Slot(slot)) => self.slot(slot, field.span),
            // Both cases have already been reported.
            FieldKind::Placeholder(Placeholder::Empty { .. }) | FieldKind::Invalid => Type::ANY,
            FieldKind::Expression(expression) => self.expression(expression),
            FieldKind::Text(parts) if parts.len() == 1 => quoted(&self.field(&parts[0])),
            FieldKind::Text(parts) => {
                for part in parts {
                    self.field(part);
                }
                Kinds::TEXT.into()
            }
            FieldKind::Array(items) => {
                Type::list(items.iter().fold(Type::NEVER, |all, item| all.join(&self.field(item))), !items.is_empty())
            }
            FieldKind::Object(entries) => {
                let properties = entries.iter().map(|(name, value)| (name.text.clone(), self.field(value)));
                Type::object(properties.collect(), Keys::Expected)
            }
        }
    }

    /// Returns the type of the value that a placeholder or a reference reads.
    pub fn slot(&mut self, slot: &Slot, span: Span) -> Type {
        let keys = match slot {
            Slot::Session(key) => return self.read(Scope::Session, &key.text),
            // This placeholder has already been reported.
            Slot::Dictionary(keys) if keys.len() > 1 && computed_key(slot).is_some() => return Type::ANY,
            Slot::Dictionary(keys) => keys,
        };
        let mut value = self.read(Scope::Dictionary, &keys[0].text);
        for (at, key) in keys.iter().enumerate().skip(1) {
            if !value.may_be(Kinds::OBJECT) && value.may_be(Kinds::ANY.without(Kinds::NULL)) {
                let path = keys[..at].iter().fold("dictionary".to_owned(), |path, key| path + "." + &key.text);
                self.report_empty(&Operand { span, value }, &excerpt(&path), &excerpt(&key.text));
                return Type::ANY;
            }
            self.check_key(&value, &key.text, key.span, false);
            value = value.property(&key.text).with(Kinds::NULL.when(value.may_be(Kinds::SCALAR | Kinds::ARRAY)));
        }
        value
    }

    fn report_empty(&mut self, subject: &Operand, path: &str, key: &str) {
        let found = subject.displayed_kinds();
        let help = match found {
            Kinds::ARRAY | Kinds::TEXT if key == "length" => {
                format!("an expression can count: `{{{{ len({path}) }}}}`")
            }
            Kinds::ARRAY if key.parse::<u32>().is_ok() => format!("an expression can index: `{{{{ {path}[{key}] }}}}`"),
            Kinds::ARRAY => format!("loop over it, or pick an element: `{{{{ {path}[0].{key} }}}}`"),
            Kinds::TEXT => format!("if the text is JSON, parse it: `{{{{ json.loads({path}).{key} }}}}`"),
            _ => format!("for the value itself, write `${{{path}}}`"),
        };
        let message = format!("this is always empty: `{path}` is {found}, which has no key `{key}`");
        self.report(Finding::new(Code::EmptyPlaceholder, subject.span, message).help(help), &[subject]);
    }

    pub fn test(&mut self, condition: &'p Condition) {
        self.in_condition = true;
        self.condition_in_context(condition, true);
        self.in_condition = false;
    }

    fn condition(&mut self, condition: &'p Condition) -> Operand {
        self.condition_in_context(condition, false)
    }

    /// Returns the type of a condition. `decides` is true if its truthiness decides the outcome, and false if it is an
    /// operand, or only guards a more precise test that follows.
    fn condition_in_context(&mut self, condition: &'p Condition, decides: bool) -> Operand {
        let value = match &condition.kind {
            ConditionKind::Operand(field) => {
                let operand = self.operand_of(field);
                if decides {
                    self.check_truth(&operand);
                }
                operand.value
            }
            ConditionKind::Python(expression) => self.expression(expression),
            ConditionKind::Not(inner) => {
                self.condition_in_context(inner, decides);
                Kinds::BOOLEAN.into()
            }
            ConditionKind::Negate(inner) | ConditionKind::ToNumber(inner) => {
                let inner = self.condition(inner);
                self.require_scalar(&inner, "calculate with");
                Kinds::NUMBER.into()
            }
            ConditionKind::Choice(parts) => {
                self.condition(&parts[0]);
                self.conditionally(|visit| visit.condition(&parts[1]).value.join(&visit.condition(&parts[2]).value))
            }
            ConditionKind::Binary(operator, left, right) => {
                self.binary(*operator, [left, right], condition.span, decides)
            }
        };
        Operand { span: condition.span, value }
    }

    fn binary(&mut self, operator: ConditionOperator, sides: [&'p Condition; 2], span: Span, decides: bool) -> Type {
        use ConditionOperator::*;
        let left = self.condition(sides[0]);
        if matches!(operator, And | Or | Coalesce) {
            if operator == Or {
                self.check_condition_alternative(sides[0], sides[1]);
            }
            let right =
                self.conditionally(|visit| visit.condition_in_context(sides[1], decides && operator != Coalesce));
            return left.value.without(Kinds::NULL.when(operator != And)).join(&right.value);
        }
        let right = self.condition(sides[1]);
        if matches!(operator, Add | Subtract | Multiply | Divide | Remainder) {
            let _ = self.require_scalar(&left, "calculate with") && self.require_scalar(&right, "calculate with");
            let joins = |holds: fn(&Type) -> bool| operator == Add && (holds(&left.value) || holds(&right.value));
            let text = Kinds::TEXT.when(joins(|side| side.may_be(Kinds::TEXT)));
            return (text | Kinds::NUMBER.when(!joins(|side| side.kinds == Kinds::TEXT))).into();
        }
        let equality = matches!(operator, StrictEqual | StrictNotEqual | LooseEqual | LooseNotEqual);
        let with_null = left.value.may_be(Kinds::NULL) || right.value.may_be(Kinds::NULL);
        if !(equality && with_null) {
            let _ = self.require_scalar(&left, "compare") && self.require_scalar(&right, "compare");
        }
        let effect = match operator {
            StrictEqual | StrictNotEqual => "text never equals a number",
            _ => "text that spells no number compares as NaN, and empty text as 0",
        };
        self.check_text_with_number(span, [&left, &right], effect);
        if !equality {
            self.check_chain(sides[0], span);
        }
        let kind = if matches!(operator, LooseEqual | LooseNotEqual) { Equality::Loose } else { Equality::Strict };
        for (subject, other) in [(&left, sides[1]), (&right, sides[0])] {
            if let Some(literal) = other.as_constant().filter(|_| equality) {
                self.check_equal(subject, literal, other.span, kind);
            }
        }
        Kinds::BOOLEAN.into()
    }

    fn require_scalar(&mut self, operand: &Operand, verb: &str) -> bool {
        let help = "it can only be tested for truth or compared with null; an expression can do more, as in `{{ len(…) > 0 }}`";
        self.require(operand, Kinds::SCALAR, |found| format!("a condition cannot {verb} {found}"), help)
    }
}
