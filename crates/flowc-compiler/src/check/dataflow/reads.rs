//! Finds the reads of variables in fields, conditions and expressions.
//!
//! A [`Reader`] walks one syntax tree and records each read in the [`Usage`] table. It also works out two more things.
//! The first is whether a read is *guarded*: it has a fallback, as in `dictionary.get('n', 0)`, or an enclosing test
//! has shown that the variable is set, as in `'n' in dictionary and dictionary.n > 1`. For that, each method returns
//! the [`Presence`] of its expression. The second is whether the evaluation can fail, in which case the builder adds a
//! step to the node's error handler.

use std::cmp::Ordering;

use flowc_vm::{Object, Value};
use foldhash::{HashMap, HashSet};

use super::presence::{Presence, Relation, is_truthy, length};
use super::project_graph::Point;
use super::usage::{INHERITED, Namespace, Read, ReadKind, Site, Store, UnknownConstant, Usage, VariableId};
use crate::check::calls::is_module_call;
use crate::check::placeholder::computed_key;
use crate::ir::{FileId, NodeKind, Project};
use crate::span::{Name, Span};
use crate::syntax::{
    Arguments, CompareOperator, Comprehension, Condition, ConditionKind, ConditionOperator, ContextName, Expression,
    ExpressionKind, Field, FieldKind, Pattern, Placeholder, Produces, SYSTEM_VARIABLES, Scope, Slot,
};

/// The read-only names of one file, which always have a value.
#[derive(Default)]
pub(super) struct Declared<'a> {
    /// The custom variables, and the system variables that the embedder declared.
    pub variables: HashSet<&'a str>,
    pub constants: HashSet<&'a str>,
}

impl Declared<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.variables.contains(name) || SYSTEM_VARIABLES.contains(&name)
    }
}

/// Records the reads of something that is evaluated at one point.
pub(super) struct Reader<'a, 'r> {
    pub usage: &'r mut Usage<'a>,
    pub declared: &'r Declared<'a>,
    /// The variables that are known to be set here, each with the number of enclosing tests that show it.
    pub assumed: &'r mut HashMap<VariableId, u32>,
    /// The innermost `agent.` or `conv.` variable among those.
    pub enclosing_test: Option<VariableId>,
    pub site: Site,
    pub controller: FileId,
    pub point: Point,
    /// The variables of the comprehensions that enclose the current expression.
    pub bound: Vec<&'a str>,
    pub assumed_set: &'r AssumedSet<'a>,
    /// Whether the node retries in such a way that every attempt after the first sees the previous `result`.
    pub repeats_with_result: bool,
    /// Whether the evaluation can fail for a reason other than a read that is reported.
    pub can_fail: bool,
    /// Whether some part could not be parsed.
    pub is_invalid: bool,
}

/// How a value is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Kept,
    Printed,
    /// The value has a fallback, or is only tested for truth or for equality with a literal.
    Tested,
}

impl<'a> Reader<'a, '_> {
    pub fn field(&mut self, field: &'a Field, used: Use) -> Presence {
        match &field.kind {
            // This placeholder has been reported, and it may have been meant as a test.
            FieldKind::Placeholder(Placeholder::Slot(slot)) if computed_key(slot).is_some() => self.is_invalid = true,
            FieldKind::Placeholder(Placeholder::Slot(slot)) => {
                return Presence::when_missing(self.slot(slot, field.span, used), Value::NULL);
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
        let kind = if used == Use::Printed { ReadKind::Printed } else { ReadKind::Lenient };
        self.read(namespace, (&name.text, name.span), span, kind, used == Use::Tested)
    }

    pub fn variable(&mut self, scope: Scope, name: &'a Name, span: Span) {
        self.read(self.namespace(scope), (&name.text, name.span), span, ReadKind::Strict, false);
    }

    pub fn read(
        &mut self,
        namespace: Namespace,
        name: (&'a str, Span),
        span: Span,
        kind: ReadKind,
        guarded: bool,
    ) -> VariableId {
        let variable = self.usage.intern(namespace, name.0);
        let guarded = guarded || self.assumed.get(&variable).is_some_and(|&reasons| reasons > 0);
        self.can_fail |= kind == ReadKind::Strict && !guarded && self.assumed_set.contains(namespace, name.0);
        let (site, point, enclosing_test) = (self.site, self.point, self.enclosing_test);
        self.usage.add_read(Read { variable, site, point, span, name: name.1, kind, guarded, enclosing_test });
        variable
    }

    fn namespace(&self, scope: Scope) -> Namespace {
        Namespace::of(scope, self.site.file, self.controller)
    }

    fn assuming<T>(&mut self, present: &[VariableId], evaluate: impl FnOnce(&mut Self) -> T) -> T {
        present.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() += 1);
        let is_persistent = |&&each: &&VariableId| self.usage.variable(each).namespace.store() == Store::Conversation;
        let outer = self.enclosing_test;
        self.enclosing_test = present.iter().find(is_persistent).copied().or(outer);
        let result = evaluate(self);
        self.enclosing_test = outer;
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
                return Presence::when_missing(self.usage.intern(self.namespace(Scope::Local), "result"), 1.into());
            }
            Constant(_) | Dictionary | Session | Context(_) | KeyItem => {}
            Invalid => self.is_invalid = true,
            Variable(name) if self.bound.contains(&name.text.as_str()) || self.declared.has(&name.text) => {}
            Variable(name) => self.variable(Scope::Local, name, span),
            Agent(name) => self.variable(Scope::Agent, name, span),
            Conversation(name) => self.variable(Scope::Conversation, name, span),
            Const(name) if self.declared.constants.contains(name.text.as_str()) => {}
            Const(name) => self.usage.unknown_constants.push(UnknownConstant { site: self.site, name }),
            Exists(scope, name) => return self.presence_test(self.namespace(*scope), name, span),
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
            // The call is reported elsewhere, and its subject is more likely a module than a variable.
            Method(subject, name, arguments) if is_module_call(subject, name) => {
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
            Lambda(parameter, body) => {
                self.bound.push(&parameter.text);
                self.expression(body);
                self.bound.pop();
            }
            List(_) => self.children(expression),
            Dict(entries) if entries.iter().all(|(key, _)| key.as_text().is_some()) => self.children(expression),
            Negate(inner) if literal(inner).is_some_and(|value| value.as_f64().is_some()) => {}
            _ => match key_access(expression).and_then(|(subject, key)| Some((self.store(subject)?, key))) {
                Some((namespace, key)) => drop(self.read(namespace, key, span, ReadKind::Strict, false)),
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

    /// Returns the namespace that the expression names, if it is `dictionary`, `session` or the inherited dictionary.
    fn store(&self, expression: &Expression) -> Option<Namespace> {
        match &expression.kind {
            ExpressionKind::Dictionary => Some(Namespace::Dictionary),
            ExpressionKind::Session => Some(Namespace::Session),
            _ => key_access(expression)
                .filter(|(subject, (key, _))| matches!(subject.kind, ExpressionKind::Dictionary) && *key == INHERITED)
                .map(|_| Namespace::Inherited),
        }
    }

    fn presence_test(&mut self, namespace: Namespace, name: &'a Expression, span: Span) -> Presence {
        let Some(key) = name.as_text() else {
            self.can_fail = true;
            self.expression(name);
            return Presence::default();
        };
        Presence::when_missing(self.read(namespace, (key, name.span), span, ReadKind::PresenceTest, true), false.into())
    }

    fn get(&mut self, subject: &'a Expression, arguments: &'a Arguments, span: Span) -> Presence {
        let key = arguments.positional.first().and_then(|key| Some((key.as_text()?, key.span)));
        let presence = match self.store(subject).zip(key) {
            Some((namespace, key)) => {
                Presence::when_missing(self.read(namespace, key, span, ReadKind::Lenient, true), Value::NULL)
            }
            None => {
                self.can_fail = true;
                // This handles chains such as `dictionary.get('user', {}).get('name')`.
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
            return self.presence_test(namespace, item, span);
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

/// Splits `x.key` or `x['key']` into its subject and its key.
fn key_access(expression: &Expression) -> Option<(&Expression, (&str, Span))> {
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

/// Variables that the checker assumes are set, to avoid false warnings.
///
/// Reading one is not a finding, but it can still fail at run time. The read therefore counts as a way to reach an
/// error handler, at which the node's later writes have not happened.
#[derive(Default)]
pub(super) struct AssumedSet<'a> {
    /// The optional inputs that have no default, which stay absent if the host does not pass them.
    optional_inputs: HashSet<&'a str>,
    /// Whether the project has scripts or parallel nodes. The checker cannot tell which keys a script writes, which
    /// keys an element has, or how far a sibling branch has run, so it assumes the best.
    any_key: bool,
}

impl<'a> AssumedSet<'a> {
    pub fn of(project: &'a Project) -> AssumedSet<'a> {
        let mut assumed_set = AssumedSet::default();
        for node in project.files.iter().flat_map(|file| &file.nodes) {
            match &node.kind {
                NodeKind::Start { input, .. } => {
                    let optional = input.iter().filter(|key| !key.required && !key.has_default());
                    assumed_set.optional_inputs.extend(optional.map(|key| key.name.text.as_str()));
                }
                NodeKind::Script(_) | NodeKind::Parallel { .. } | NodeKind::ParallelContext { .. } => {
                    assumed_set.any_key = true;
                }
                _ => {}
            }
        }
        assumed_set
    }

    pub fn contains(&self, namespace: Namespace, name: &str) -> bool {
        match namespace {
            Namespace::Local(_) => false,
            Namespace::Dictionary => self.any_key || self.optional_inputs.contains(name),
            Namespace::Session | Namespace::Inherited => self.any_key,
            // An earlier turn may have failed after it initialised only some of them.
            Namespace::Agent(_) | Namespace::Conversation => true,
        }
    }
}
