//! Prints syntax trees as s-expressions, so that tests can compare them with short strings. It also collects every span
//! that it visits.

use crate::span::{Name, Span};
use crate::syntax::*;

#[derive(Default)]
pub(super) struct Printer {
    pub spans: Vec<Span>,
}

fn list(head: impl std::fmt::Display, items: impl IntoIterator<Item = String>) -> String {
    format!("({head}{})", items.into_iter().map(|item| format!(" {item}")).collect::<String>())
}

impl Printer {
    fn name(&mut self, name: &Name) -> String {
        self.spans.push(name.span);
        name.text.to_string()
    }

    pub fn slot(&mut self, slot: &Slot) -> String {
        match slot {
            Slot::Dictionary(keys) => list("dictionary", keys.iter().map(|key| self.name(key))),
            Slot::Session(key) => list("session", [self.name(key)]),
        }
    }

    pub fn target(&mut self, target: &Target) -> String {
        self.spans.push(target.span);
        let head = format!("{:?} {}", target.scope, self.name(&target.name));
        self.all(&head, &target.path)
    }

    pub fn field(&mut self, field: &Field) -> String {
        self.spans.push(field.span);
        match &field.kind {
            FieldKind::Constant(value) => constant(value),
            FieldKind::Placeholder(Placeholder::Slot(slot)) => self.slot(slot),
            FieldKind::Placeholder(Placeholder::Empty { written, reason }) => format!("({reason:?} {written})"),
            FieldKind::Expression(expression) => format!("{{{}}}", self.expression(expression)),
            FieldKind::Text(parts) => list("text", parts.iter().map(|part| self.field(part))),
            FieldKind::Array(items) => list("array", items.iter().map(|item| self.field(item))),
            FieldKind::Object(_) => unreachable!("no string gives an object"),
            FieldKind::Invalid => "invalid".into(),
        }
    }

    pub fn condition(&mut self, condition: &Condition) -> String {
        self.spans.push(condition.span);
        match &condition.kind {
            ConditionKind::Operand(field) => self.field(field),
            ConditionKind::Python(expression) => list("python", [self.expression(expression)]),
            ConditionKind::Not(operand) => list("!", [self.condition(operand)]),
            ConditionKind::Negate(operand) => list("-", [self.condition(operand)]),
            ConditionKind::ToNumber(operand) => list("+", [self.condition(operand)]),
            ConditionKind::Binary(operator, left, right) => {
                list(format!("{operator:?}"), [self.condition(left), self.condition(right)])
            }
            ConditionKind::Choice(arms) => list("?", arms.iter().map(|arm| self.condition(arm))),
        }
    }

    fn all<'a>(&mut self, head: &str, items: impl IntoIterator<Item = &'a Expression>) -> String {
        list(head, items.into_iter().map(|item| self.expression(item)))
    }

    fn call(&mut self, head: String, arguments: &Arguments) -> String {
        let mut items: Vec<_> = arguments.positional.iter().map(|item| self.expression(item)).collect();
        items.extend(arguments.keywords.iter().map(|(name, item)| self.name(name) + "=" + &self.expression(item)));
        list(head, items)
    }

    fn optional(&mut self, expression: Option<&Expression>) -> String {
        expression.map_or("_".into(), |expression| self.expression(expression))
    }

    pub fn expression(&mut self, expression: &Expression) -> String {
        use ExpressionKind::*;
        self.spans.push(expression.span);
        match &expression.kind {
            Constant(value) => constant(value),
            Variable(name) => self.name(name),
            Agent(name) => format!("agent:{}", self.name(name)),
            Conversation(name) => format!("conv:{}", self.name(name)),
            Const(name) => format!("const:{}", self.name(name)),
            Dictionary => "Dictionary".into(),
            Session => "Session".into(),
            Context(name) => format!("{name:?}"),
            Exists(scope, name) => self.all(&format!("exists {scope:?}"), [&**name]),
            Attribute(subject, name) => list(".", [self.expression(subject), self.name(name)]),
            Index(subject, index) => self.all("index", [&**subject, index]),
            Slice(subject, bounds) => {
                let head = format!("slice {}", self.expression(subject));
                list(head, bounds.iter().map(|bound| self.optional(bound.as_ref())))
            }
            Not(operand) => self.all("not", [&**operand]),
            Negate(operand) => self.all("-", [&**operand]),
            Positive(operand) => self.all("+", [&**operand]),
            Arithmetic(operator, left, right) => self.all(&format!("{operator:?}"), [&**left, right]),
            Compare(first, rest) => {
                let head = self.expression(first);
                list(head, rest.iter().map(|(operator, right)| format!("{operator:?} {}", self.expression(right))))
            }
            And(left, right) => self.all("and", [&**left, right]),
            Or(left, right) => self.all("or", [&**left, right]),
            Conditional(arms) => self.all("if", arms.iter()),
            List(items) => self.all("list", items),
            Dict(entries) => self.all("dict", entries.iter().flat_map(|(key, value)| [key, value])),
            Comprehension(comprehension) => self.comprehension(comprehension),
            Call(name, arguments) => {
                let head = format!("call {}", self.name(name));
                self.call(head, arguments)
            }
            Method(subject, name, arguments) => {
                let head = format!("method {} {}", self.expression(subject), self.name(name));
                self.call(head, arguments)
            }
            Joined(parts) => self.all("joined", parts),
            Format { value, conversion, spec } => {
                let head = conversion.map_or("format".into(), |conversion| format!("format {conversion:?}"));
                self.all(&head, [&**value].into_iter().chain(spec.as_deref()))
            }
            Lambda(parameter, body) => list("lambda", [self.name(parameter), self.expression(body)]),
            KeyItem => "item".into(),
            Invalid => "invalid".into(),
        }
    }

    fn comprehension(&mut self, comprehension: &Comprehension) -> String {
        let head = match &comprehension.produces {
            Produces::List(element) => format!("list-of {}", self.expression(element)),
            Produces::Generator(element) => format!("generator-of {}", self.expression(element)),
            Produces::Dict(key, value) => format!("dict-of {} {}", self.expression(key), self.expression(value)),
        };
        let clauses = comprehension.clauses.iter().map(|clause| {
            let head = format!("for {}", self.pattern(&clause.pattern));
            self.all(&head, [&clause.source].into_iter().chain(&clause.filters))
        });
        list(head, clauses)
    }

    fn pattern(&mut self, pattern: &Pattern) -> String {
        match pattern {
            Pattern::Name(name) => self.name(name),
            Pattern::Unpack(span, patterns) => {
                self.spans.push(*span);
                list("unpack", patterns.iter().map(|pattern| self.pattern(pattern)))
            }
        }
    }
}

/// Prints text in single quotes, and a float always with a decimal point.
fn constant(value: &flowc_vm::Value) -> String {
    match value.view() {
        flowc_vm::View::Text(text) => format!("'{text}'"),
        flowc_vm::View::Float(float) if value.as_big_integer().is_none() => format!("{float:?}"),
        _ => value.to_json().unwrap(),
    }
}
