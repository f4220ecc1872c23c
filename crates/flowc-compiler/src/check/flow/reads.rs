//! Finds the reads in fields, conditions and expressions, and which of them are guarded.

use std::cmp::Ordering;

use flowc_vm::{Object, Value};
use foldhash::{HashMap, HashSet};

use super::doubts::Doubts;
use super::paths::Point;
use super::presence::{Presence, Relation, is_truthy, length};
use super::usage::{Form, INHERITED, Namespace, Read, Site, Store, UnknownConstant, Usage, VariableId};
use crate::check::calls::is_foreign_call;
use crate::check::placeholder::computed_key;
use crate::ir::FileId;
use crate::span::{Name, Span};
use crate::syntax::{
    Arguments, CompareOperator, Comprehension, Condition, ConditionKind, ConditionOperator, ContextName, Expression,
    ExpressionKind, Field, FieldKind, Pattern, Placeholder, Produces, SYSTEM_VARIABLES, Scope, Slot,
};

/// The names of one file that need no store.
#[derive(Default)]
pub(super) struct Declared<'a> {
    /// Custom variables, and the embedder's system variables.
    pub variables: HashSet<&'a str>,
    pub constants: HashSet<&'a str>,
}

impl Declared<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.variables.contains(name) || SYSTEM_VARIABLES.contains(&name)
    }
}

/// Records what is evaluated at one point.
pub(super) struct Reader<'a, 'r> {
    pub usage: &'r mut Usage<'a>,
    pub declared: &'r Declared<'a>,
    /// The variables that are known to have values here, each with the number of reasons.
    pub assumed: &'r mut HashMap<VariableId, u32>,
    /// The innermost of those that is kept between turns.
    pub under: Option<VariableId>,
    pub site: Site,
    pub controller: FileId,
    pub point: Point,
    /// The variables of the comprehensions around the current expression.
    pub bound: Vec<&'a str>,
    pub doubts: &'r Doubts<'a>,
    /// Every attempt but the first finds the `result` of the one before.
    pub repeats_with_result: bool,
    /// Whether it can raise an error even when all that it reads is set.
    pub can_fail: bool,
    /// Whether some of it could not be parsed.
    pub is_invalid: bool,
}

/// What is done with a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Kept,
    Printed,
    /// Only its truth or its being equal to a literal matters, or it has a fallback.
    Tested,
}

impl<'a> Reader<'a, '_> {
    pub fn field(&mut self, field: &'a Field, used: Use) -> Presence {
        match &field.kind {
            // It has been reported, and may have been meant as a test.
            FieldKind::Placeholder(Placeholder::Slot(slot)) if computed_key(slot).is_some() => self.is_invalid = true,
            FieldKind::Placeholder(Placeholder::Slot(slot)) => {
                return Presence::giving(self.slot(slot, field.span, used), Value::NULL);
            }
            FieldKind::Expression(expression) => return self.expression(expression),
            FieldKind::Text(parts) => {
                if let [only] = &parts[..] {
                    let presence = self.field(only, if used == Use::Tested { used } else { Use::Printed });
                    return presence.map(|missing| missing.is_null().then(|| "".into()));
                }
                parts.iter().for_each(|part| drop(self.field(part, Use::Printed)));
            }
            FieldKind::Array(items) => items.iter().for_each(|item| drop(self.field(item, Use::Kept))),
            FieldKind::Object(entries) => entries.iter().for_each(|(_, value)| drop(self.field(value, Use::Kept))),
            FieldKind::Invalid => self.is_invalid = true,
            FieldKind::Constant(_) | FieldKind::Placeholder(Placeholder::Empty { .. }) => {}
        }
        Presence::default()
    }

    pub fn slot(&mut self, slot: &'a Slot, span: Span, used: Use) -> VariableId {
        let (namespace, name) = match slot {
            Slot::Session(key) => (Namespace::Session, key),
            Slot::Dictionary(keys) => match &keys[..] {
                [first, second, ..] if first.text == INHERITED => (Namespace::Inherited, second),
                _ => (Namespace::Dictionary, &keys[0]),
            },
        };
        let form = if used == Use::Printed { Form::Printed } else { Form::Lenient };
        self.read(namespace, (&name.text, name.span), span, form, used == Use::Tested)
    }

    pub fn variable(&mut self, scope: Scope, name: &'a Name, span: Span) {
        self.read(self.namespace(scope), (&name.text, name.span), span, Form::Strict, false);
    }

    pub fn read(
        &mut self,
        namespace: Namespace,
        name: (&'a str, Span),
        span: Span,
        form: Form,
        guarded: bool,
    ) -> VariableId {
        let variable = self.usage.intern(namespace, name.0);
        let guarded = guarded || self.assumed.get(&variable).is_some_and(|&reasons| reasons > 0);
        self.can_fail |= form == Form::Strict && !guarded && self.doubts.cover(namespace, name.0);
        let (site, point, under) = (self.site, self.point, self.under);
        self.usage.add_read(Read { variable, site, point, span, name: name.1, form, guarded, under });
        variable
    }

    fn namespace(&self, scope: Scope) -> Namespace {
        Namespace::of(scope, self.site.file, self.controller)
    }

    fn assuming<T>(&mut self, present: &[VariableId], evaluate: impl FnOnce(&mut Self) -> T) -> T {
        present.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() += 1);
        let is_remembered = |&&each: &&VariableId| self.usage.variable(each).namespace.store() == Store::Conversation;
        let outer = self.under;
        self.under = present.iter().find(is_remembered).copied().or(outer);
        let result = evaluate(self);
        self.under = outer;
        present.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() -= 1);
        result
    }

    pub fn condition(&mut self, condition: &'a Condition, used: Use) -> Presence {
        match &condition.kind {
            ConditionKind::Operand(field) => self.field(field, used),
            ConditionKind::Python(expression) => self.expression(expression),
            ConditionKind::Not(inner) => self.condition(inner, Use::Tested).not(),
            ConditionKind::Negate(inner) | ConditionKind::ToNumber(inner) => {
                self.can_fail = true;
                self.condition(inner, Use::Kept);
                Presence::default()
            }
            ConditionKind::Choice(parts) => {
                let test = self.condition(&parts[0], Use::Tested);
                let then = self.assuming(&test.if_true, |reader| reader.condition(&parts[1], used));
                let otherwise = self.assuming(&test.if_false, |reader| reader.condition(&parts[2], used));
                test.choose(then, otherwise)
            }
            ConditionKind::Binary(operator, left, right) => self.binary(*operator, left, right, used),
        }
    }

    fn binary(
        &mut self,
        operator: ConditionOperator,
        left: &'a Condition,
        right: &'a Condition,
        used: Use,
    ) -> Presence {
        use ConditionOperator::*;
        let relation = match operator {
            And => {
                let first = self.condition(left, Use::Tested);
                let second = self.assuming(&first.if_true, |reader| reader.condition(right, used));
                return first.and(second);
            }
            Or => {
                let first = self.condition(left, Use::Tested);
                let second = self.assuming(&first.if_false, |reader| reader.condition(right, used));
                return first.or(second, right.as_constant().cloned());
            }
            Coalesce => {
                let first = self.condition(left, Use::Tested);
                self.condition(right, used);
                return first.map(|missing| right.as_constant().filter(|_| missing.is_null()).cloned());
            }
            StrictEqual | LooseEqual => Some(Relation::Equal),
            StrictNotEqual | LooseNotEqual => Some(Relation::NotEqual),
            Less => Some(Relation::Ordered(Ordering::is_lt)),
            LessOrEqual => Some(Relation::Ordered(Ordering::is_le)),
            Greater => Some(Relation::Ordered(Ordering::is_gt)),
            GreaterOrEqual => Some(Relation::Ordered(Ordering::is_ge)),
            Add | Subtract | Multiply | Divide | Remainder => None,
        };
        let sides = right.as_constant().map(|literal| (left, literal, false));
        let sides = sides.or_else(|| left.as_constant().map(|literal| (right, literal, true)));
        let (Some(relation), Some((subject, literal, literal_is_first))) = (relation, sides) else {
            self.can_fail = true;
            self.condition(left, Use::Kept);
            self.condition(right, Use::Kept);
            return Presence::default();
        };
        let is_equality = !matches!(relation, Relation::Ordered(_));
        let is_quoted = matches!(&subject.kind, ConditionKind::Operand(Field { kind: FieldKind::Text(_), .. }));
        self.can_fail |= !(is_equality && (literal.is_null() || is_quoted));
        let used = if is_equality { Use::Tested } else { Use::Kept };
        self.condition(subject, used).compared(relation, literal, literal_is_first)
    }

    pub fn expression(&mut self, expression: &'a Expression) -> Presence {
        use ExpressionKind::*;
        let span = expression.span;
        match &expression.kind {
            Context(ContextName::CommandAttempt) if self.repeats_with_result => {
                return Presence::giving(self.usage.intern(self.namespace(Scope::Local), "result"), 1.into());
            }
            Constant(_) | Dictionary | Session | Context(_) | KeyItem => {}
            Invalid => self.is_invalid = true,
            Variable(name) if self.bound.contains(&name.text.as_str()) || self.declared.has(&name.text) => {}
            Variable(name) => self.variable(Scope::Local, name, span),
            Agent(name) => self.variable(Scope::Agent, name, span),
            Conversation(name) => self.variable(Scope::Conversation, name, span),
            Const(name) if self.declared.constants.contains(name.text.as_str()) => {}
            Const(name) => self.usage.unknown_constants.push(UnknownConstant { file: self.site.file, name }),
            Exists(scope, name) => return self.probe(self.namespace(*scope), name, span),
            Not(inner) => return self.expression(inner).not(),
            And(left, right) => {
                let first = self.expression(left);
                let second = self.assuming(&first.if_true, |reader| reader.expression(right));
                return first.and(second);
            }
            Or(left, right) => {
                let first = self.expression(left);
                let second = self.assuming(&first.if_false, |reader| reader.expression(right));
                return first.or(second, literal(right));
            }
            Conditional(parts) => {
                let test = self.expression(&parts[0]);
                let then = self.assuming(&test.if_true, |reader| reader.expression(&parts[1]));
                let otherwise = self.assuming(&test.if_false, |reader| reader.expression(&parts[2]));
                return test.choose(then, otherwise);
            }
            Compare(left, rest) if rest.len() == 1 => return self.comparison(left, rest[0].0, &rest[0].1, span),
            // The call is reported, and its subject is likelier a module than a variable.
            Method(subject, name, arguments) if is_foreign_call(subject, name) => {
                self.can_fail = true;
                arguments.positional.iter().for_each(|argument| drop(self.expression(argument)));
            }
            Method(subject, name, arguments) if name.text == "get" => return self.get(subject, arguments, span),
            Call(name, Arguments { positional, keywords }) if positional.len() == 1 && keywords.is_empty() => {
                self.can_fail = true;
                let argument = self.expression(&positional[0]);
                return argument.map(|missing| match name.text.as_str() {
                    "len" => length(missing).map(|length| (length as i64).into()),
                    "bool" => Some(is_truthy(missing).into()),
                    _ => None,
                });
            }
            Comprehension(comprehension) => self.comprehension(comprehension),
            List(_) => self.children(expression),
            Dict(entries) if entries.iter().all(|(key, _)| key.as_text().is_some()) => self.children(expression),
            Negate(inner) if literal(inner).is_some_and(|value| value.as_f64().is_some()) => {}
            _ => match step(expression).and_then(|(subject, key)| Some((self.store(subject)?, key))) {
                Some((namespace, key)) => drop(self.read(namespace, key, span, Form::Strict, false)),
                None => {
                    self.can_fail = true;
                    self.children(expression);
                }
            },
        }
        Presence::default()
    }

    fn children(&mut self, expression: &'a Expression) {
        expression.each_child(&mut |child| drop(self.expression(child)));
    }

    /// The namespace that the expression is, if it is one.
    fn store(&self, expression: &Expression) -> Option<Namespace> {
        match &expression.kind {
            ExpressionKind::Dictionary => Some(Namespace::Dictionary),
            ExpressionKind::Session => Some(Namespace::Session),
            _ => step(expression)
                .filter(|(subject, (key, _))| matches!(subject.kind, ExpressionKind::Dictionary) && *key == INHERITED)
                .map(|_| Namespace::Inherited),
        }
    }

    fn probe(&mut self, namespace: Namespace, name: &'a Expression, span: Span) -> Presence {
        let Some(key) = name.as_text() else {
            self.can_fail = true;
            self.expression(name);
            return Presence::default();
        };
        Presence::giving(self.read(namespace, (key, name.span), span, Form::Probe, true), false.into())
    }

    fn get(&mut self, subject: &'a Expression, arguments: &'a Arguments, span: Span) -> Presence {
        let key = arguments.positional.first().and_then(|key| Some((key.as_text()?, key.span)));
        let presence = match self.store(subject).zip(key) {
            Some((namespace, key)) => {
                Presence::giving(self.read(namespace, key, span, Form::Lenient, true), Value::NULL)
            }
            None => {
                self.can_fail = true;
                // As in `dictionary.get('user', {}).get('name')`.
                self.expression(subject).map(|missing| (length(missing) == Some(0)).then_some(Value::NULL))
            }
        };
        let values = arguments.positional.iter().chain(arguments.keywords.iter().map(|(_, value)| value));
        values.for_each(|value| drop(self.expression(value)));
        presence.map(|_| arguments.positional.get(1).map_or(Some(Value::NULL), literal))
    }

    fn comparison(
        &mut self,
        left: &'a Expression,
        operator: CompareOperator,
        right: &'a Expression,
        span: Span,
    ) -> Presence {
        use CompareOperator::*;
        let relation = match operator {
            In | NotIn => {
                let found = self.membership(left, right, span);
                return if operator == In { found } else { found.not() };
            }
            Equal | Is => Relation::Equal,
            NotEqual | IsNot => Relation::NotEqual,
            Less => Relation::Ordered(Ordering::is_lt),
            LessOrEqual => Relation::Ordered(Ordering::is_le),
            Greater => Relation::Ordered(Ordering::is_gt),
            GreaterOrEqual => Relation::Ordered(Ordering::is_ge),
        };
        self.can_fail |= matches!(relation, Relation::Ordered(_));
        let (first, second) = (self.expression(left), self.expression(right));
        match (literal(left), literal(right)) {
            (_, Some(literal)) => first.compared(relation, &literal, false),
            (Some(literal), _) => second.compared(relation, &literal, true),
            _ => Presence::default(),
        }
    }

    fn membership(&mut self, item: &'a Expression, container: &'a Expression, span: Span) -> Presence {
        let keys_of = match &container.kind {
            ExpressionKind::Method(subject, name, _) if name.text == "keys" => subject,
            _ => container,
        };
        if let Some(namespace) = self.store(keys_of).filter(|_| item.as_text().is_some()) {
            return self.probe(namespace, item, span);
        }
        self.can_fail = true;
        let (wanted, within) = (self.expression(item), self.expression(container));
        match literal(container).as_ref().and_then(Value::as_array) {
            Some(items) => wanted.map(|missing| missing.is_null().then(|| items.contains(missing).into())),
            None => {
                within.map(|missing| (length(missing) == Some(0) && missing.as_str().is_none()).then(|| false.into()))
            }
        }
    }

    fn comprehension(&mut self, comprehension: &'a Comprehension) {
        self.can_fail = true;
        let (outer, mut present) = (self.bound.len(), Vec::new());
        for clause in &comprehension.clauses {
            self.assuming(&present, |reader| reader.expression(&clause.source));
            self.bind(&clause.pattern);
            for filter in &clause.filters {
                let passed = self.assuming(&present, |reader| reader.expression(filter));
                present.extend(passed.if_true);
            }
        }
        self.assuming(&present, |reader| match &comprehension.produces {
            Produces::List(element) | Produces::Generator(element) => drop(reader.expression(element)),
            Produces::Dict(key, value) => [key, value].into_iter().for_each(|part| drop(reader.expression(part))),
        });
        self.bound.truncate(outer);
    }

    fn bind(&mut self, pattern: &'a Pattern) {
        match pattern {
            Pattern::Name(name) => self.bound.push(&name.text),
            Pattern::Unpack(_, patterns) => patterns.iter().for_each(|pattern| self.bind(pattern)),
        }
    }
}

/// The subject and key of `x.key` or `x['key']`.
fn step(expression: &Expression) -> Option<(&Expression, (&str, Span))> {
    match &expression.kind {
        ExpressionKind::Attribute(subject, name) => Some((subject, (&name.text, name.span))),
        ExpressionKind::Index(subject, index) => Some((subject, (index.as_text()?, index.span))),
        _ => None,
    }
}

fn literal(expression: &Expression) -> Option<Value> {
    match &expression.kind {
        ExpressionKind::Constant(value) => Some(value.clone()),
        ExpressionKind::List(items) => items.iter().map(literal).collect(),
        ExpressionKind::Dict(entries) if entries.is_empty() => Some(Object::new().into()),
        _ => None,
    }
}
