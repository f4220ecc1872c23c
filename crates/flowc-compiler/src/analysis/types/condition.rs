//! The typing rules of fields, placeholders and JavaScript conditions.
//!
//! A placeholder never fails. A path through a value that is not an object just gives null, so a path that can never
//! have a value is reported as `empty-placeholder`. The operators of conditions follow JavaScript, except that they
//! reject arrays and objects. Python expressions inside a field or condition are handled by
//! [`expression`](super::expression).

use flowc_vm::Value;

use super::comparison::{Equality, quoted};
use super::expression::{is_word, with_words};
use super::keys::Access;
use super::kinds::Kinds;
use super::lattice::{Keys, MAX_PROPERTIES, Type};
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::span::Span;
use crate::syntax::{Condition, ConditionKind, ConditionOperator, Field, FieldKind, Placeholder, Scope, Slot};

impl<'p> Visit<'_, '_, 'p> {
    pub fn operand_of(&mut self, field: &'p Field) -> Operand {
        Operand { span: field.span, value: self.field(field) }
    }

    pub fn field(&mut self, field: &'p Field) -> Type {
        let value = match &field.kind {
            FieldKind::Constant(value) if value.as_object().is_none() && value.as_array().is_none() => {
                return self.constant(value, field.span);
            }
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
                // A literal may have millions of elements, so the types of the later ones are not kept.
                const MAX_RECORDED: usize = 10_000;
                let mut type_of = |item: &'p Field| {
                    let (recorded, value) = (self.inference.values.len(), self.field(item));
                    self.inference.values.truncate(if recorded < MAX_RECORDED { usize::MAX } else { recorded });
                    value
                };
                Type::list(items.iter().fold(Type::NEVER, |all, item| all.join(&type_of(item))), !items.is_empty())
            }
            FieldKind::Object(entries) => {
                let properties = entries.iter().map(|(name, value)| (name.text.clone(), self.field(value)));
                Type::object(properties.collect(), Keys::All)
            }
        };
        self.record(field.span, &value);
        value
    }

    /// Returns the type of a field whose value is stored in a variable, passed or returned.
    pub fn stored(&mut self, field: &'p Field) -> Operand {
        let value = match (self.field(field), &field.kind) {
            (_, FieldKind::Constant(value)) if value.as_str().is_some_and(is_word) => {
                Type::one_of([value.clone()], false)
            }
            (value, FieldKind::Expression(expression)) => {
                if value.kinds == Kinds::BOOLEAN {
                    self.note_stored_test(expression);
                }
                with_words(value, expression)
            }
            (value, FieldKind::Constant(object)) if let Some(object) = object.as_object() => {
                with_word_properties(value, object.iter())
            }
            (value, FieldKind::Object(entries)) => {
                let constants = entries.iter().filter_map(|(key, part)| match &part.kind {
                    FieldKind::Constant(constant) => Some((key.text.as_str(), constant)),
                    _ => None,
                });
                with_word_properties(value, constants)
            }
            (value, _) => value,
        };
        Operand { span: field.span, value: value.or_origin(self.origin_at(field.span)) }
    }

    /// Returns the type of the value that a placeholder or a reference reads.
    pub fn slot(&mut self, slot: &Slot, span: Span) -> Type {
        let keys = match slot {
            Slot::Session(key) => return self.read(Scope::Session, &key.text, key.span).or_null(),
            // This placeholder has already been reported.
            Slot::Dictionary(keys) if keys.len() > 1 && slot.computed_key().is_some() => return Type::ANY,
            Slot::Dictionary(keys) => keys,
        };
        let mut value = self.read(Scope::Dictionary, &keys[0].text, keys[0].span).or_null();
        for (at, key) in keys.iter().enumerate().skip(1) {
            if !value.may_be(Kinds::OBJECT) && value.may_be(Kinds::ANY.without(Kinds::NULL)) {
                let path = keys[..at].iter().fold("dictionary".to_owned(), |path, key| path + "." + &key.text);
                self.report_empty(&Operand { span, value }, &excerpt(&path), &excerpt(&key.text));
                return Type::ANY;
            }
            self.check_key(&value, &key.text, key.span, Access::Required);
            let part =
                value.property(&key.text).or_null().with(Kinds::NULL.when(value.may_be(Kinds::SCALAR | Kinds::ARRAY)));
            let gap = part.gap().or(value.gap());
            value = part.with_gap(gap);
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
        self.condition_in_context(condition, true);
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
                let [then, otherwise] = [(true, &parts[1]), (false, &parts[2])].map(|(outcome, part)| {
                    self.conditionally(|visit| {
                        visit.assume_condition(&parts[0], outcome);
                        visit.condition(part).value
                    })
                });
                then.join(&otherwise)
            }
            &ConditionKind::Binary(operator @ (ConditionOperator::And | ConditionOperator::Or), ..) => self
                .conditionally(|visit| {
                    visit.chain(&condition.chain(operator), operator == ConditionOperator::And, decides)
                }),
            ConditionKind::Binary(ConditionOperator::Coalesce, left, right) => {
                let left = self.condition(left).value.without(Kinds::NULL);
                left.join(&self.conditionally(|visit| {
                    visit.state.is_unconditional = false;
                    visit.condition(right).value
                }))
            }
            ConditionKind::Binary(operator, left, right) => self.binary(*operator, [left, right], condition.span),
        };
        Operand { span: condition.span, value }
    }

    /// Returns the type of a chain of `&&` or of `||`.
    fn chain(&mut self, operands: &[&'p Condition], is_and: bool, decides: bool) -> Type {
        let mut all = Type::NEVER;
        for (at, operand) in operands.iter().enumerate() {
            let next = operands.get(at + 1);
            let value = self.condition_in_context(operand, decides && next.is_none()).value;
            let Some(next) = next else { return all.join(&value) };
            if !is_and {
                self.check_condition_alternative(operand, next);
            }
            all = all.join(&value.without(Kinds::NULL.when(!is_and)));
            self.assume_condition(operand, is_and);
        }
        all
    }

    /// Returns the type of a calculation or a comparison.
    fn binary(&mut self, operator: ConditionOperator, sides: [&'p Condition; 2], span: Span) -> Type {
        use ConditionOperator::*;
        let [left, right] = sides.map(|side| self.condition(side));
        if matches!(operator, Add | Subtract | Multiply | Divide | Remainder) {
            let _ = self.require_scalar(&left, "calculate with") && self.require_scalar(&right, "calculate with");
            let joins = |holds: fn(&Type) -> bool| operator == Add && (holds(&left.value) || holds(&right.value));
            let text = Kinds::TEXT.when(joins(|side| side.may_be(Kinds::TEXT)));
            let value = Type::from(text | Kinds::NUMBER.when(!joins(|side| side.kinds == Kinds::TEXT)));
            return value.assumed_if(joins(Type::is_assumed));
        }
        let equality = matches!(operator, StrictEqual | StrictNotEqual | LooseEqual | LooseNotEqual);
        let with_null = left.value.may_be(Kinds::NULL) || right.value.may_be(Kinds::NULL);
        let is_narrowed = |side: &Operand| side.value.certainty == super::evidence::Certainty::Narrowed;
        if !(equality && (with_null || is_narrowed(&left) || is_narrowed(&right))) {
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

/// Lists the word that each of these constant properties holds, as in `{verdict: accept}`.
fn with_word_properties<'a>(object: Type, constants: impl Iterator<Item = (&'a str, &'a Value)>) -> Type {
    let words = constants.take(MAX_PROPERTIES).filter(|(_, constant)| constant.as_str().is_some_and(is_word));
    let words = Vec::from_iter(words.map(|(key, word)| (key.into(), Type::one_of([word.clone()], false))));
    if words.is_empty() { object } else { object.rebuilt(|_, properties, _| properties.extend(words)) }
}
