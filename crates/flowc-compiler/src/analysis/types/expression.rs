//! The typing rules of Python expressions.
//!
//! Each method returns the type of one form of expression, and reports `type-mismatch` if the operation fails for every
//! value that its operands can have. A failed operation has the type `NEVER`, about which nothing more is reported, so
//! one error does not cause others.

use super::evidence::Cause;
use super::keys::Access;
use super::kinds::Kinds;
use super::lattice::{Keys, Type};
use super::provided;
use super::visit::{Operand, Visit};
use crate::diagnostic::excerpt;
use crate::span::{Name, Span};
use crate::syntax::{ArithmeticOperator, Expression, ExpressionKind, SYSTEM_VARIABLES, Scope};

pub(super) const NULL_HELP: &str = "give it a value first";

impl<'p> Visit<'_, '_, 'p> {
    pub fn operand(&mut self, expression: &'p Expression) -> Operand {
        Operand { span: expression.span, value: self.expression(expression) }
    }

    pub fn expression(&mut self, expression: &'p Expression) -> Type {
        if let Some(value) = expression.as_constant() {
            return self.constant(value, expression.span);
        }
        let outer = std::mem::take(&mut self.has_assumed_operand);
        let value = self.infer(expression);
        let is_assumed = self.has_assumed_operand && depends_on_operand_types(expression, &value);
        let value = value.assumed_if(is_assumed);
        self.has_assumed_operand = outer || value.is_assumed();
        self.record(expression.span, &value);
        value
    }

    pub fn constant(&self, value: &flowc_vm::Value, span: Span) -> Type {
        Type::of(value).with_gap(self.weak_gap(span, Cause::Set).filter(|_| value.is_null()))
    }

    fn infer(&mut self, expression: &'p Expression) -> Type {
        use ExpressionKind::*;
        let span = expression.span;
        match &expression.kind {
            Constant(value) => self.constant(value, span),
            Variable(name) => self.variable(expression, name),
            Agent(name) => self.read(Scope::Agent, &name.text, name.span).present(),
            Conversation(name) => self.read(Scope::Conversation, &name.text, name.span).present(),
            Const(name) => self.file_info().constants.get(name.text.as_str()).cloned().unwrap_or(Type::ANY),
            Dictionary | Session => Kinds::OBJECT.into(),
            Context(name) => Type::of_context(*name),
            Exists(..) | Not(_) => self.with_any_operands(Kinds::BOOLEAN, expression),
            Format { value, spec: Some(spec), conversion: None } => {
                let value = self.operand(value);
                self.reject_null(&value, || "null cannot be formatted".into());
                self.expression(spec);
                Kinds::TEXT.into()
            }
            Joined(_) | Format { .. } => self.with_any_operands(Kinds::TEXT, expression),
            Attribute(subject, name) => {
                let value = self.attribute(subject, name);
                self.require_present(value, span)
            }
            Index(subject, index) => {
                let value = self.index(subject, index);
                self.require_present(value, span)
            }
            Slice(subject, bounds) => self.slice(subject, bounds),
            Negate(inner) | Positive(inner) => self.sign(inner),
            Arithmetic(operator, left, right) => self.arithmetic(*operator, left, right),
            Compare(first, rest) => self.compare(first, rest),
            And(..) => self.short_circuit(&expression.chain(true), true),
            Or(..) => self.short_circuit(&expression.chain(false), false),
            Conditional(parts) => {
                self.expression(&parts[0]);
                let [then, otherwise] = [(true, &parts[1]), (false, &parts[2])].map(|(outcome, part)| {
                    self.conditionally(|visit| {
                        visit.assume_expression(&parts[0], outcome);
                        visit.expression(part)
                    })
                });
                then.join(&otherwise)
            }
            List(items) => Type::list(
                items.iter().fold(Type::NEVER, |all, item| all.join(&self.expression(item))),
                !items.is_empty(),
            ),
            Dict(entries) => self.dict(entries),
            Comprehension(comprehension) => self.comprehension(comprehension),
            Call(name, arguments) => self.function(expression, name, arguments),
            Method(subject, name, arguments) => self.method(expression, subject, name, arguments),
            Lambda(..) | KeyItem | Invalid => Type::ANY,
        }
    }

    /// Checks the operands of an expression that accepts any operands, and returns `kinds` as its type.
    fn with_any_operands(&mut self, kinds: Kinds, expression: &'p Expression) -> Type {
        expression.each_child(&mut |child| drop(self.expression(child)));
        kinds.into()
    }

    /// Returns the type of a chain of `and` or of `or`.
    fn short_circuit(&mut self, operands: &[&'p Expression], is_and: bool) -> Type {
        // After a test such as `email or phone`, one of the two has a value.
        let has_one = !is_and && operands.iter().all(|operand| self.is_tested(operand));
        let value = self.conditionally(|visit| {
            let mut all = Type::NEVER;
            for (at, operand) in operands.iter().enumerate() {
                let value = visit.expression(operand);
                let Some(next) = operands.get(at + 1) else { return all.join(&value) };
                if !is_and {
                    visit.check_expression_alternative(operand, next);
                }
                all = all.join(&value.without(Kinds::NULL.when(!is_and)));
                visit.assume_expression(operand, is_and);
            }
            all
        });
        if has_one { value.with_gap(None) } else { value }
    }

    fn variable(&mut self, expression: &'p Expression, Name { text: name, span }: &'p Name) -> Type {
        let name = name.as_str();
        if let Some((_, value)) = self.bound.iter().rfind(|(other, _)| *other == name) {
            return value.clone();
        }
        // The state does not hold custom variables, so any test of one counts as its guard.
        if let Some(value) = self.file_info().read_only.get(name).cloned() {
            return if value.has_gaps() && self.is_tested(expression) { value.without_gaps() } else { value };
        }
        if let Some(value) = self.provided(name) {
            return value;
        }
        let value = self.read(Scope::Local, name, *span).present();
        if name == "result" && self.check_returned(&value, *span) { Kinds::NULL.into() } else { value }
    }

    /// Returns the type of `exc` or of a system variable, or `None` for any other name.
    pub fn provided(&mut self, name: &'p str) -> Option<Type> {
        let make = || if name == "exc" { provided::error() } else { provided::system_variable(name) };
        let is_provided = name == "exc" || SYSTEM_VARIABLES.contains(&name);
        is_provided.then(|| self.inference.provided.entry(name).or_insert_with(make).clone())
    }

    fn attribute(&mut self, subject: &'p Expression, name: &Name) -> Type {
        if let Some(scope) = subject.store() {
            return self.read(scope, &name.text, name.span);
        }
        let subject = self.operand(subject);
        let help = match subject.displayed_kinds() {
            Kinds::ARRAY | Kinds::TEXT if name.text == "length" => "use `len(…)`",
            Kinds::ARRAY => "pick an element first, as in `[0]`, or loop over it",
            Kinds::TEXT => "if the text is JSON, parse it with `json.loads(…)`; to call a method, add `()`",
            Kinds::NULL => NULL_HELP,
            _ => "only an object has keys",
        };
        self.require(
            &subject,
            Kinds::OBJECT,
            |found| format!("cannot read `.{}` of {found}", excerpt(&name.text)),
            help,
        );
        self.check_key(&subject.value, &name.text, name.span, Access::Required);
        subject.value.property(&name.text)
    }

    fn index(&mut self, subject: &'p Expression, index: &'p Expression) -> Type {
        if let (Some(scope), Some(key)) = (subject.store(), index.as_text()) {
            return self.read(scope, key, index.span);
        }
        let operands = (self.operand(subject), self.operand(index));
        if let Some(key) = index.as_text() {
            self.check_key(&operands.0.value, key, index.span, Access::Required);
        }
        let value = self.subscript(&operands.0, &operands.1, index.as_text());
        // Narrowing does not follow a position or a computed key, so any test of the subject counts as a guard.
        if index.as_text().is_none() && value.has_gaps() && self.is_tested(subject) {
            value.without_gaps()
        } else {
            value
        }
    }

    pub fn subscript(&mut self, subject: &Operand, index: &Operand, key: Option<&str>) -> Type {
        let help = "only text, an array or an object has elements";
        if !self.require(subject, Kinds::ITERABLE, |found| format!("cannot index {found}"), help) {
            return Type::NEVER;
        }
        let by_position = subject.value.may_be(Kinds::SEQUENCE) && index.value.may_be(Kinds::NUMERIC);
        let by_key = subject.value.may_be(Kinds::OBJECT) && index.value.may_be(Kinds::TEXT);
        if !by_position && !by_key {
            let help = match subject.value.may_be(Kinds::OBJECT) {
                true => "the keys of an object are text; `str(…)` converts a value to text",
                false => "a position is a whole number; only an object has named keys",
            };
            let message = format!("cannot index {} with {}", subject.displayed_kinds(), index.displayed_kinds());
            self.mismatch(index.span, &[subject, index], &message, help);
        } else {
            self.reject_null(index, || "null is neither a position nor a key".into());
        }
        let element = subject.value.clone().only(Kinds::SEQUENCE.when(by_position)).iteration_item();
        let by_any_key = || if by_key { subject.value.any_property() } else { Type::NEVER };
        element.join(&key.map_or_else(by_any_key, |key| subject.value.property(key)))
    }

    fn slice(&mut self, subject: &'p Expression, bounds: &'p [Option<Expression>; 3]) -> Type {
        let subject = self.operand(subject);
        self.require(
            &subject,
            Kinds::SEQUENCE,
            |found| format!("cannot slice {found}"),
            "only text or an array has slices",
        );
        for bound in bounds.iter().flatten() {
            let bound = self.operand(bound);
            let message = |found| format!("a slice's bound must be a number, but this is {found}");
            self.require(&bound, Kinds::NUMERIC | Kinds::NULL, message, "`int(…)` converts text to a number");
        }
        let array =
            if subject.value.may_be(Kinds::ARRAY) { Type::array(subject.value.array_item()) } else { Type::NEVER };
        array.with(Kinds::TEXT.when(subject.value.may_be(Kinds::TEXT)))
    }

    fn dict(&mut self, entries: &'p [(Expression, Expression)]) -> Type {
        let (mut properties, mut keys) = (Vec::new(), Keys::All);
        for (key, value) in entries {
            self.key(key);
            let value = self.expression(value);
            match key.as_text() {
                Some(key) => properties.push((key.into(), value)),
                // A computed key may overwrite any of the earlier keys.
                None => (properties, keys) = (Vec::new(), Keys::Partial),
            }
        }
        Type::object(properties, keys)
    }

    pub fn key(&mut self, key: &'p Expression) {
        let key = self.operand(key);
        self.require(
            &key,
            Kinds::TEXT,
            |found| format!("a key must be text, but this is {found}"),
            "`str(…)` converts a value to text",
        );
    }
}

/// Whether an expression might have another type if its operands had other types.
fn depends_on_operand_types(expression: &Expression, value: &Type) -> bool {
    use ExpressionKind::*;
    let is_scalar = value.kinds != Kinds::NONE && !value.may_be(Kinds::CONTAINER);
    match &expression.kind {
        Attribute(..)
        | Index(..)
        | Slice(..)
        | Arithmetic(ArithmeticOperator::Add | ArithmeticOperator::Multiply, ..) => true,
        Call(name, _) | Method(_, name, _) => !is_scalar || matches!(name.text.as_str(), "get" | "min" | "max"),
        Arithmetic(..) | Negate(_) | Positive(_) => !is_scalar,
        _ => false,
    }
}

/// If an expression is a word, or chooses between words, returns its type with those words as its choices.
pub(super) fn with_words(value: Type, expression: &Expression) -> Type {
    fn add_words<'a>(expression: &'a Expression, words: &mut Vec<&'a str>) -> bool {
        match &expression.kind {
            ExpressionKind::Conditional(parts) => add_words(&parts[1], words) && add_words(&parts[2], words),
            _ => expression.as_text().filter(|text| is_word(text)).map(|word| words.push(word)).is_some(),
        }
    }
    let mut words = Vec::new();
    if value.kinds == Kinds::TEXT && add_words(expression, &mut words) { Type::one_of(words, false) } else { value }
}

/// Whether a text looks like the name of a state or a category, with which the flow may compare it.
pub(super) fn is_word(text: &str) -> bool {
    text.len() <= 32 && !text.contains(char::is_whitespace)
}
