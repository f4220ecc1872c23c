//! The typing rules of Python expressions.
//!
//! Each method returns the type of one form of expression, and reports `type-mismatch` if the operation fails for every
//! value that its operands can have. A failed operation has the type `NEVER`, about which nothing more is reported, so
//! one error does not cause others.

use super::comparison::Equality;
use super::evidence::Cause;
use super::keys::Access;
use super::kinds::Kinds;
use super::lattice::{Keys, Type};
use super::provided;
use super::visit::{Operand, Visit};
use crate::diagnostic::excerpt;
use crate::span::{Name, Span};
use crate::syntax::{
    ArithmeticOperator, Clause, CompareOperator, Comprehension, Expression, ExpressionKind, Pattern, Produces,
    SYSTEM_VARIABLES, Scope,
};

const NULL_HELP: &str = "give it a value first";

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
        self.conditionally(|visit| {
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
        })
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
            self.mismatch(left.span.to(right.span), &[left, right], &message, help);
        } else {
            [left, right].into_iter().for_each(|side| self.reject_null(side, || "the calculation then fails".into()));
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
            Less | LessOrEqual | Greater | GreaterOrEqual => {
                if ![Kinds::NUMERIC, Kinds::TEXT, Kinds::ARRAY].into_iter().any(|kinds| are(kinds, kinds)) {
                    let message = format!(
                        "cannot tell whether {} is less than {}",
                        left.displayed_kinds(),
                        right.displayed_kinds()
                    );
                    self.mismatch(span, &[left, right], &message, number_help(&[left, right]));
                } else {
                    self.check_text_with_number(span, [left, right], "text and numbers have no order");
                    [left, right].into_iter().for_each(|side| self.reject_null(side, || "null has no order".into()));
                }
            }
        }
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
        self.conditionally(|visit| {
            for clause in &comprehension.clauses {
                visit.clause(clause);
                for filter in &clause.filters {
                    visit.expression(filter);
                    visit.assume_expression(filter, true);
                }
            }
            match &comprehension.produces {
                Produces::List(element) | Produces::Generator(element) => Type::array(visit.expression(element)),
                Produces::Dict(key, value) => {
                    visit.key(key);
                    visit.expression(value);
                    Kinds::OBJECT.into()
                }
            }
        })
    }

    /// Binds the variables of one `for` of a comprehension.
    fn clause(&mut self, Clause { pattern, source: written, .. }: &'p Clause) {
        let source = self.operand(written);
        let element = self.iterate(&source);
        self.state.is_unconditional = false;
        // A type has no tuples, so the two parts of a pair are taken from the call that makes it.
        let items = |list: &Expression| self.recorded(list.span).map_or(Type::ANY, |list| list.iteration_item());
        let pair = match &written.kind {
            ExpressionKind::Call(name, arguments) => match (name.text.as_str(), &arguments.positional[..]) {
                ("enumerate", [list, ..]) => Some([Kinds::NUMBER.into(), items(list)]),
                ("zip", [first, second]) => Some([items(first), items(second)]),
                _ => None,
            },
            ExpressionKind::Method(object, name, _) if name.text == "items" => {
                self.recorded(object.span).map(|object| [Kinds::TEXT.into(), object.any_property()])
            }
            _ => None,
        };
        match (pattern, pair) {
            (Pattern::Unpack(_, patterns), Some(pair)) if patterns.len() == 2 => {
                patterns.iter().zip(pair).for_each(|(pattern, part)| self.bind(pattern, part.assumed(), source.span));
            }
            _ => self.bind(pattern, element, source.span),
        }
    }

    /// Checks the body of a `key=` function, which is called with values of the type `argument`, and may not be called
    /// at all.
    pub fn lambda(&mut self, parameter: &'p Name, body: &'p Expression, argument: Type) {
        self.conditionally(|visit| {
            visit.bound.push((&parameter.text, argument));
            visit.state.is_unconditional = false;
            let key = visit.operand(body);
            visit.reject_null(&key, || "null has no order".into());
        });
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
