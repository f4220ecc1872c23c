//! Fields, JavaScript conditions, and the comparisons that run but mislead.

use super::lattice::{Kinds, Type};
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding, excerpt, listing};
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
            // Both have been reported.
            FieldKind::Placeholder(Placeholder::Empty { .. }) | FieldKind::Invalid => Type::ANY,
            FieldKind::Expression(expression) => self.expression(expression),
            FieldKind::Text(parts) => {
                for part in parts {
                    self.field(part);
                }
                Kinds::TEXT.into()
            }
            FieldKind::Array(items) => {
                Type::array(items.iter().fold(Type::NEVER, |all, item| all.join(&self.field(item))))
            }
            FieldKind::Object(entries) => {
                Type::object(entries.iter().map(|(name, value)| (name.text.clone(), self.field(value))).collect())
            }
        }
    }

    /// What a placeholder or a reference reads.
    pub fn slot(&mut self, slot: &Slot, span: Span) -> Type {
        let keys = match slot {
            Slot::Session(key) => return self.read(Scope::Session, &key.text),
            Slot::Dictionary(keys) => keys,
        };
        let mut value = self.read(Scope::Dictionary, &keys[0].text);
        for (at, key) in keys.iter().enumerate().skip(1) {
            if !value.may_be(Kinds::OBJECT) && value.may_be(Kinds::ANY.without(Kinds::NULL)) {
                let path = keys[..at].iter().fold("dictionary".to_owned(), |path, key| path + "." + &key.text);
                self.report_empty(&Operand { span, value }, &excerpt(&path), &excerpt(&key.text));
                return Type::ANY;
            }
            value = value.property(&key.text).with(Kinds::NULL.when(value.may_be(Kinds::SCALAR | Kinds::ARRAY)));
        }
        value
    }

    fn report_empty(&mut self, subject: &Operand, path: &str, key: &str) {
        let found = subject.described();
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
        self.condition(condition);
        self.in_condition = false;
    }

    fn condition(&mut self, condition: &'p Condition) -> Operand {
        let value = match &condition.kind {
            ConditionKind::Operand(field) => self.field(field),
            ConditionKind::Python(expression) => self.expression(expression),
            ConditionKind::Not(inner) => {
                self.condition(inner);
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
            ConditionKind::Binary(operator, left, right) => self.binary(*operator, [left, right], condition.span),
        };
        Operand { span: condition.span, value }
    }

    fn binary(&mut self, operator: ConditionOperator, sides: [&'p Condition; 2], span: Span) -> Type {
        use ConditionOperator::*;
        let left = self.condition(sides[0]);
        if matches!(operator, And | Or | Coalesce) {
            let right = self.conditionally(|visit| visit.condition(sides[1]));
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
        for (subject, other) in [(&left, sides[1]), (&right, sides[0])] {
            if let Some(text) = quoted_text(other).filter(|_| equality) {
                self.check_choice(subject, text, other.span);
            }
        }
        Kinds::BOOLEAN.into()
    }

    fn require_scalar(&mut self, operand: &Operand, verb: &str) -> bool {
        let help = "it can only be tested for truth or compared with null; an expression can do more, as in `{{ len(…) > 0 }}`";
        self.require(operand, Kinds::SCALAR, |found| format!("a condition cannot {verb} {found}"), help)
    }

    pub fn check_text_with_number(&mut self, span: Span, [left, right]: [&Operand; 2], effect: &str) {
        let (text, number) = if left.value.is(Kinds::TEXT) { (left, right) } else { (right, left) };
        if text.value.is(Kinds::TEXT) && number.value.is(Kinds::NUMBER) {
            let help = format!("{effect}; make both numbers, with `float(…)` or `dataType: number`, or both text");
            let finding = Finding::new(Code::TextComparedWithNumber, span, "this compares text with a number");
            self.report(finding.help(help), &[left, right]);
        }
    }

    /// Reports quoted `text`, at `span`, that the enum of `subject` does not have.
    pub fn check_choice(&mut self, subject: &Operand, text: &str, span: Span) {
        let Some(choices) = subject.value.choices() else { return };
        if choices.iter().any(|choice| choice == text) {
            return;
        }
        let words = || choices.iter().map(|choice| choice.as_str());
        let message = format!("the value is never `{}`: it can only be {}", excerpt(text), listing(words(), "or"));
        let mut finding = Finding::new(Code::ImpossibleComparison, span, message);
        if let Some(origin) = subject.value.origin {
            finding = finding.label_in(origin.file, origin.span, "its enum is declared here");
        }
        let Some(meant) = self.solver.suggester.suggest(text, words()) else {
            return self.findings.push(finding.help("compare with one of those, or add this to its `enumValues`"));
        };
        finding = finding.help(format!("did you mean `{meant}`?"));
        // The quotes, however the file escapes them, are kept, so the edit is safe only for words that need no escape.
        let is_plain = |word: &str| word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_- ".contains(letter));
        if let Some(quotes @ (2 | 4)) = span.range().len().checked_sub(text.len())
            && is_plain(text)
            && is_plain(meant)
        {
            let inside = Span::of(span.range().start + quotes / 2..span.range().end - quotes / 2);
            finding = finding.fix(format!("change to `{meant}`"), inside, meant);
        }
        self.findings.push(finding);
    }
}

fn quoted_text(condition: &Condition) -> Option<&str> {
    match &condition.kind {
        ConditionKind::Operand(Field { kind: FieldKind::Constant(value), .. }) => value.as_str(),
        _ => None,
    }
}
