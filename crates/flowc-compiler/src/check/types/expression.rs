//! The typing rules of Python expressions.
//!
//! Each method returns the type of one form of expression, and reports `type-mismatch` if the operation fails for every
//! value that its operands can have. A failed operation has the type `NEVER`, about which nothing more is reported, so
//! one error does not cause others. The last method finds reads of keys that an object does not have.

use super::comparison::Equality;
use super::lattice::{Cause, Keys, Kinds, Type};
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding, excerpt, listing};
use crate::span::{Name, Span};
use crate::syntax::{
    ArithmeticOperator, CompareOperator, Comprehension, Expression, ExpressionKind, Pattern, Produces, Scope,
    is_identifier,
};

const NULL_HELP: &str = "give it a value first";

/// Returns the scope that the expression names, if it is `dictionary` or `session`.
pub(super) fn store_of(expression: &Expression) -> Option<Scope> {
    match expression.kind {
        ExpressionKind::Dictionary => Some(Scope::Dictionary),
        ExpressionKind::Session => Some(Scope::Session),
        _ => None,
    }
}

impl<'p> Visit<'_, 'p> {
    pub fn operand(&mut self, expression: &'p Expression) -> Operand {
        Operand { span: expression.span, value: self.expression(expression) }
    }

    pub fn expression(&mut self, expression: &'p Expression) -> Type {
        use ExpressionKind::*;
        self.cost += 1;
        match &expression.kind {
            Constant(value) => Type::of(value),
            Variable(name) => self.variable(name),
            Agent(name) => self.read(Scope::Agent, &name.text),
            Conversation(name) => self.read(Scope::Conversation, &name.text),
            Const(name) => self.file_info().constants.get(name.text.as_str()).cloned().unwrap_or(Type::ANY),
            Dictionary | Session => Kinds::OBJECT.into(),
            Context(name) => Type::of_context(*name),
            Exists(..) | Not(_) => self.with_any_operands(Kinds::BOOLEAN, expression),
            Joined(_) | Format { .. } => self.with_any_operands(Kinds::TEXT, expression),
            Attribute(subject, name) => self.attribute(subject, name),
            Index(subject, index) => self.index(subject, index),
            Slice(subject, bounds) => self.slice(subject, bounds),
            Negate(inner) | Positive(inner) => self.sign(inner),
            Arithmetic(operator, left, right) => self.arithmetic(*operator, left, right),
            Compare(first, rest) => self.compare(first, rest),
            And(left, right) => self.either(left, Kinds::NONE, right),
            Or(left, right) => {
                self.check_expression_alternative(left, right);
                self.either(left, Kinds::NULL, right)
            }
            Conditional(parts) => {
                self.expression(&parts[0]);
                self.conditionally(|visit| visit.either(&parts[1], Kinds::NONE, &parts[2]))
            }
            List(items) => Type::list(
                items.iter().fold(Type::NEVER, |all, item| all.join(&self.expression(item))),
                !items.is_empty(),
            ),
            Dict(entries) => self.dict(entries),
            Comprehension(comprehension) => self.comprehension(comprehension),
            Call(name, arguments) => self.function(name, arguments),
            Method(subject, name, arguments) => self.method(subject, name, arguments),
            Lambda(..) | KeyItem | Invalid => Type::ANY,
        }
    }

    /// Checks the operands of an expression that accepts any operands, and returns `kinds` as its type.
    fn with_any_operands(&mut self, kinds: Kinds, expression: &'p Expression) -> Type {
        expression.each_child(&mut |child| drop(self.expression(child)));
        kinds.into()
    }

    fn either(&mut self, left: &'p Expression, skipped: Kinds, right: &'p Expression) -> Type {
        self.expression(left).without(skipped).join(&self.conditionally(|visit| visit.expression(right)))
    }

    fn variable(&mut self, Name { text: name, span }: &Name) -> Type {
        let name = name.as_str();
        let bound = self.bound.iter().rfind(|(other, _)| *other == name).map(|(_, value)| value);
        if let Some(value) = bound.or_else(|| self.file_info().read_only.get(name)) {
            return value.clone();
        }
        if let Some(value) = self.solver.provided(name) {
            return value;
        }
        let value = self.read(Scope::Local, name);
        if name == "result" && self.check_returned(&value, *span) { Kinds::NULL.into() } else { value }
    }

    fn attribute(&mut self, subject: &'p Expression, name: &Name) -> Type {
        if let Some(scope) = store_of(subject) {
            return self.read(scope, &name.text);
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
        self.check_key(&subject.value, &name.text, name.span, false);
        subject.value.property(&name.text)
    }

    fn index(&mut self, subject: &'p Expression, index: &'p Expression) -> Type {
        if let (Some(scope), Some(key)) = (store_of(subject), index.as_text()) {
            return self.read(scope, key);
        }
        let operands = (self.operand(subject), self.operand(index));
        if let Some(key) = index.as_text() {
            self.check_key(&operands.0.value, key, index.span, false);
        }
        self.subscript(&operands.0, &operands.1, index.as_text())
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
            self.mismatch(index.span, &[subject, index], message, help);
        }
        let element = subject.value.clone().only(Kinds::SEQUENCE.when(by_position)).iteration_item();
        element.join(&key.map_or(Kinds::ANY.when(by_key).into(), |key| subject.value.property(key)))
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

    fn sign(&mut self, inner: &'p Expression) -> Type {
        let inner = self.operand(inner);
        let message = |found| format!("unary `+` or `-` needs a number, but this is {found}");
        Kinds::NUMBER.when(self.require(&inner, Kinds::NUMERIC, message, number_help(&[&inner]))).into()
    }

    fn arithmetic(&mut self, operator: ArithmeticOperator, left: &'p Expression, right: &'p Expression) -> Type {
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
            self.mismatch(left.span.to(right.span), &[left, right], message, help);
        }
        result
    }

    fn compare(&mut self, first: &'p Expression, rest: &'p [(CompareOperator, Expression)]) -> Type {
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
                if self.in_condition {
                    self.check_text_with_number(span, [left, right], "text never equals a number");
                }
            }
            In | NotIn => {
                if let ExpressionKind::List(items) = &written_right.kind {
                    items.iter().for_each(|item| against(left, item));
                }
                if !(are(Kinds::ANY, Kinds::ARRAY)
                    || are(Kinds::SCALAR, Kinds::OBJECT)
                    || are(Kinds::TEXT, Kinds::TEXT))
                {
                    let message = format!("cannot look for {} in {}", left.displayed_kinds(), right.displayed_kinds());
                    let help = "`in` finds text in text, an element in an array, or a key in an object";
                    self.mismatch(span, &[left, right], message, help);
                }
            }
            Less | LessOrEqual | Greater | GreaterOrEqual => {
                if ![Kinds::NUMERIC, Kinds::TEXT, Kinds::ARRAY].into_iter().any(|kinds| are(kinds, kinds)) {
                    let message = format!(
                        "cannot tell whether {} is less than {}",
                        left.displayed_kinds(),
                        right.displayed_kinds()
                    );
                    self.mismatch(span, &[left, right], message, number_help(&[left, right]));
                } else {
                    self.check_text_with_number(span, [left, right], "text and numbers have no order");
                }
            }
        }
    }

    fn dict(&mut self, entries: &'p [(Expression, Expression)]) -> Type {
        let (mut properties, mut keys) = (Vec::new(), Keys::Expected);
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

    fn key(&mut self, key: &'p Expression) {
        let key = self.operand(key);
        self.require(
            &key,
            Kinds::TEXT,
            |found| format!("a key must be text, but this is {found}"),
            "`str(…)` converts a value to text",
        );
    }

    fn comprehension(&mut self, comprehension: &'p Comprehension) -> Type {
        let (outer, is_unconditional) = (self.bound.len(), self.state.is_unconditional);
        for clause in &comprehension.clauses {
            let source = self.operand(&clause.source);
            let element = self.iterate(&source);
            self.state.is_unconditional = false;
            self.bind(&clause.pattern, element, source.span);
            clause.filters.iter().for_each(|filter| drop(self.expression(filter)));
        }
        let result = match &comprehension.produces {
            Produces::List(element) | Produces::Generator(element) => Type::array(self.expression(element)),
            Produces::Dict(key, value) => {
                self.key(key);
                self.expression(value);
                Kinds::OBJECT.into()
            }
        };
        self.bound.truncate(outer);
        self.state.is_unconditional = is_unconditional;
        result
    }

    /// Checks the body of a lambda, which is called with values of the type `argument`, and may not be called at all.
    pub fn lambda(&mut self, parameter: &'p Name, body: &'p Expression, argument: Type) {
        self.bound.push((&parameter.text, argument));
        self.conditionally(|visit| visit.expression(body));
        self.bound.pop();
    }

    fn iterate(&mut self, source: &Operand) -> Type {
        let help = if source.value.is(Kinds::NUMBER) { "to count, use `range(…)`" } else { "give it an array" };
        self.require(source, Kinds::ITERABLE, |found| format!("cannot loop over {found}"), help);
        source.value.iteration_item()
    }

    fn bind(&mut self, pattern: &'p Pattern, value: Type, source: Span) {
        match pattern {
            Pattern::Name(name) => self.bound.push((&name.text, value.or_origin(self.origin_at(source)))),
            Pattern::Unpack(span, patterns) => {
                let whole = Operand { span: *span, value };
                self.require(&whole, Kinds::ITERABLE, |found| format!("cannot unpack {found}"), "use one name");
                patterns.iter().for_each(|pattern| self.bind(pattern, whole.value.iteration_item(), source));
            }
        }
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

impl Visit<'_, '_> {
    /// Reports a read of a `key` that the object does not have. `span` is the key's.
    ///
    /// If run-time data may add keys to the object, or the read tolerates a missing key, the key is reported only if it
    /// looks like a misspelling of a known one.
    pub fn check_key(&mut self, object: &Type, key: &str, span: Span, is_optional: bool) {
        if !object.may_be(Kinds::OBJECT) || object.keys() == Keys::Partial || object.has_property(key) {
            return;
        }
        let names = || object.properties().iter().map(|(name, _)| name.as_str());
        // Names that differ only in a final number, such as `line1` and `line2`, are not misspellings.
        let stem = |name| str::trim_end_matches(name, |last: char| last.is_ascii_digit());
        let meant = self.solver.suggester.suggest(key, names()).filter(|&meant| stem(meant) != stem(key));
        if meant.is_none() && (object.keys() != Keys::All || is_optional) {
            return;
        }
        let is_declared = object.origin.is_some_and(|origin| origin.cause == Cause::Declared);
        let (message, label) = match object.keys() {
            Keys::Expected if is_declared => ("declares no property", "its properties are declared here"),
            Keys::Expected => ("is given no key", "it gets its keys here"),
            _ => ("has no key", "it gets its keys here"),
        };
        let mut finding = Finding::new(Code::NeverSet, span, format!("this object {message} `{}`", excerpt(key)));
        if let Some(origin) = object.origin {
            finding = finding.label_in(origin.file, origin.span, label);
        }
        self.findings.push(match meant {
            // There is no quick fix for a key that is in quotes or contains escapes.
            Some(meant) if span.range().len() == key.len() && is_identifier(meant) => finding.did_you_mean(meant),
            Some(meant) => finding.help(format!("did you mean `{}`?", excerpt(meant))),
            None if object.properties().is_empty() => finding.help("it is empty"),
            None => finding.help(format!("it has {}", listing(names(), "and"))),
        });
    }
}
