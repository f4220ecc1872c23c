//! Works out what the outcome of a test says about the values that it reads. This is the basis of type narrowing.
//!
//! After `'name' in dictionary` is true, that key is set. After `order.note is None` is false, that property is not
//! null. The module needs no list of such idioms. It evaluates the test for the cases in which the value is missing,
//! null and empty. If the test is then false, a true outcome rules that case out, and the other way round. `not`,
//! `and`, `or` and conditional expressions combine those conclusions.
//!
//! The conclusions depend only on the syntax. Definite assignment uses those about whole variables, and type inference
//! uses all of them.

use std::cmp::Ordering;

use flowc_vm::{Object, Value, View};

use crate::syntax::{
    CompareOperator, Condition, ConditionKind, ConditionOperator, ContextName, Expression, ExpressionKind, Field,
    FieldKind, Placeholder, Scope, Slot,
};

/// How many facts one outcome of a test may have. Further ones are dropped.
const MAX_FACTS: usize = 256;

/// A variable, and the constant keys that lead to a part of its value.
#[derive(Clone, PartialEq)]
pub(crate) struct Path<'a> {
    pub scope: Scope,
    pub name: &'a str,
    pub keys: Vec<&'a str>,
    /// Whether the test tolerates that the variable is missing.
    pub is_lenient: bool,
}

impl Path<'_> {
    pub fn is_same(&self, other: &Path<'_>) -> bool {
        (self.scope, self.name, &self.keys[..]) == (other.scope, other.name, &other.keys[..])
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Fact<'a> {
    pub path: Path<'a>,
    pub claim: Claim,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Claim {
    IsSet,
    NotNull,
    /// The value is not an empty array.
    NotEmpty,
    /// The value is true, or is false, when it is tested by itself.
    Truth(bool),
    /// The value equals one that the flow computes, which is unlikely to be null.
    LikelyNotNull,
    /// The other outcome rules out null, so a null value has come this way. The test is explicit if it names null.
    MayBeNull {
        is_explicit: bool,
    },
    OneOf(Vec<Value>),
    Not(Value),
}

pub(crate) type Facts<'a> = Vec<Fact<'a>>;

/// What is known after a test.
#[derive(Clone, Default)]
pub(crate) struct Guard<'a> {
    pub if_true: Facts<'a>,
    pub if_false: Facts<'a>,
}

/// An expression that depends on one path, with the values that it has in three special cases. A value is `None` if
/// it is unknown, or if the expression then fails.
struct Subject<'a> {
    path: Path<'a>,
    if_missing: Option<Value>,
    if_null: Option<Value>,
    /// The case that the value is an empty array.
    if_empty: Option<Value>,
    /// Whether the expression has the path's own value in every other case.
    is_identity: bool,
}

#[derive(Clone, Copy)]
enum Relation {
    Equal,
    NotEqual,
    /// An ordering comparison, with a function that says for which orderings it holds.
    Ordered(fn(Ordering) -> bool),
}

/// Finds the guards of the tests in one node.
#[derive(Clone, Copy, Default)]
pub(crate) struct Guards {
    /// Whether the node retries in such a way that every attempt after the first sees the previous `result`.
    pub repeats_with_result: bool,
}

impl Guards {
    pub fn of_condition(self, condition: &Condition) -> Guard<'_> {
        use ConditionOperator::{And, Or};
        match &condition.kind {
            ConditionKind::Python(expression) => self.of_expression(expression),
            ConditionKind::Operand(Field { kind: FieldKind::Expression(expression), .. }) => {
                self.of_expression(expression).by_javascript_truth()
            }
            ConditionKind::Not(inner) => self.of_condition(inner).not(),
            ConditionKind::Binary(And, left, right) => self.of_condition(left).and(self.of_condition(right)),
            ConditionKind::Binary(Or, left, right) if right.as_constant().is_none() => {
                self.of_condition(left).or(self.of_condition(right))
            }
            ConditionKind::Choice(parts) => Guard::choice(parts.each_ref().map(|part| self.of_condition(part))),
            _ => match compared_condition(condition) {
                Some((subject, relation, literal, literal_is_first)) => {
                    Guard::of_comparison(self.condition_subject(subject), relation, literal, literal_is_first)
                }
                None => self
                    .condition_subject(condition)
                    .map(|it| it.guard(false).by_javascript_truth())
                    .unwrap_or_default(),
            },
        }
    }

    pub fn of_expression(self, expression: &Expression) -> Guard<'_> {
        use CompareOperator::{Equal, In, NotEqual, NotIn};
        use ExpressionKind::*;
        match &expression.kind {
            Not(inner) => return self.of_expression(inner).not(),
            And(left, right) => return self.of_expression(left).and(self.of_expression(right)),
            Or(left, right) if literal(right).is_none() => {
                return self.of_expression(left).or(self.of_expression(right));
            }
            Conditional(parts) => return Guard::choice(parts.each_ref().map(|part| self.of_expression(part))),
            Compare(left, rest) if let [(operator, right)] = &rest[..] => {
                let guard = match (operator, literal(right)) {
                    (In | NotIn, Some(list)) => list.as_array().map(|items| Guard::one_of(self.subject(left), items)),
                    (In | NotIn, None) if left.as_text().is_none() => Some(self.likely_not_null([&**left])),
                    (Equal | NotEqual, None) if literal(left).is_none() => Some(self.likely_not_null([left, right])),
                    _ => None,
                };
                if let Some(guard) = guard {
                    return if matches!(operator, In | Equal) { guard } else { guard.not() };
                }
            }
            _ => {}
        }
        match compared_expression(expression) {
            Some((subject, relation, literal, literal_is_first)) => {
                Guard::of_comparison(self.subject(subject), relation, &literal, literal_is_first)
            }
            None => self.subject(expression).map(|subject| subject.guard(false)).unwrap_or_default(),
        }
    }

    fn likely_not_null<'a, const N: usize>(self, sides: [&'a Expression; N]) -> Guard<'a> {
        let subjects = sides.into_iter().filter_map(|side| self.subject(side)).filter(|subject| subject.is_identity);
        let facts = subjects.map(|subject| Fact { path: subject.path, claim: Claim::LikelyNotNull });
        Guard { if_true: facts.collect(), if_false: Vec::new() }
    }

    fn condition_subject(self, condition: &Condition) -> Option<Subject<'_>> {
        match &condition.kind {
            ConditionKind::Operand(field) => self.field_subject(field),
            ConditionKind::Python(expression) => self.subject(expression),
            ConditionKind::Not(inner) => Some(self.condition_subject(inner)?.map(|it| Some((!is_truthy(it)).into()))),
            ConditionKind::Binary(ConditionOperator::Or, left, right) => {
                Some(self.condition_subject(left)?.or(right.as_constant()?))
            }
            ConditionKind::Binary(ConditionOperator::Coalesce, left, right) => {
                let (subject, default) = (self.condition_subject(left)?, right.as_constant()?);
                Some(subject.map(|value| Some(if value.is_null() { default } else { value }.clone())))
            }
            _ => {
                let (subject, relation, literal, literal_is_first) = compared_condition(condition)?;
                Some(self.condition_subject(subject)?.compared(relation, literal, literal_is_first))
            }
        }
    }

    fn field_subject(self, field: &Field) -> Option<Subject<'_>> {
        match &field.kind {
            FieldKind::Placeholder(Placeholder::Slot(slot)) if slot.computed_key().is_none() => {
                let (scope, name, keys) = match slot {
                    Slot::Dictionary(keys) => (Scope::Dictionary, &keys[0], &keys[1..]),
                    Slot::Session(key) => (Scope::Session, key, &[][..]),
                };
                let mut subject = Subject::variable(scope, &name.text).or_if_missing(Some(Value::NULL));
                subject.path.keys.extend(keys.iter().map(|key| key.text.as_str()));
                Some(Subject { if_empty: None, ..subject })
            }
            FieldKind::Expression(expression) => self.subject(expression),
            FieldKind::Text(parts) if let [only] = &parts[..] => {
                let subject = self.field_subject(only)?;
                Some(Subject { is_identity: subject.is_identity, ..subject.map(|it| it.is_null().then(|| "".into())) })
            }
            _ => None,
        }
    }

    fn subject(self, expression: &Expression) -> Option<Subject<'_>> {
        use ExpressionKind::*;
        if let Some((holder, key)) = expression.key_access() {
            return self.member(holder, key.0);
        }
        Some(match &expression.kind {
            Variable(name) => Subject::variable(Scope::Local, &name.text),
            Agent(name) => Subject::variable(Scope::Agent, &name.text),
            Conversation(name) => Subject::variable(Scope::Conversation, &name.text),
            Exists(scope, name) => Subject::variable(*scope, name.as_text()?).presence_test(),
            Context(ContextName::CommandAttempt) if self.repeats_with_result => {
                Subject::variable(Scope::Local, "result").map(|_| None).or_if_missing(Some(1.into()))
            }
            Not(inner) => self.subject(inner)?.map(|value| Some((!is_truthy(value)).into())),
            Or(left, right) => self.subject(left)?.or(&literal(right)?),
            Method(holder, name, arguments) if name.text == "get" => {
                let default = arguments.positional.get(1).map_or(Some(Value::NULL), literal);
                self.member(holder, arguments.positional.first()?.as_text()?)?.or_if_missing(default)
            }
            Method(text, name, _) => self.subject(text)?.map(|value| match (name.text.as_str(), value.as_str()?) {
                ("strip" | "lstrip" | "rstrip" | "lower" | "upper" | "title", "") => Some("".into()),
                ("startswith" | "endswith" | "isdigit", "") => Some(false.into()),
                _ => None,
            }),
            Call(name, arguments) if let ([argument], []) = (&arguments.positional[..], &arguments.keywords[..]) => {
                self.subject(argument)?.map(|value| match name.text.as_str() {
                    "len" => length(value).map(|length| (length as i64).into()),
                    "bool" => Some(is_truthy(value).into()),
                    _ => None,
                })
            }
            Compare(key, rest)
                if let [(operator @ (CompareOperator::In | CompareOperator::NotIn), holder)] = &rest[..] =>
            {
                let holder = match &holder.kind {
                    Method(object, name, _) if name.text == "keys" => object,
                    _ => holder,
                };
                let found = self.member(holder, key.as_text()?)?.presence_test();
                found.map(|found| Some((is_truthy(found) == (*operator == CompareOperator::In)).into()))
            }
            _ => {
                let (subject, relation, literal, literal_is_first) = compared_expression(expression)?;
                self.subject(subject)?.compared(relation, &literal, literal_is_first)
            }
        })
    }

    /// Describes the value under a key of an object or a store.
    fn member<'a>(self, holder: &'a Expression, key: &'a str) -> Option<Subject<'a>> {
        if let Some(scope) = holder.store() {
            return Some(Subject::variable(scope, key));
        }
        // A default such as the `{}` in `dictionary.get('user', {}).get('name')` must not have the key itself.
        let is_empty = |case: &Option<Value>| case.as_ref().is_none_or(|value| !is_truthy(value));
        let holder = self.subject(holder).filter(|it| it.is_identity && is_empty(&it.if_missing))?;
        let mut path = Path { is_lenient: holder.path.is_lenient && holder.if_missing.is_some(), ..holder.path };
        // A strict read of a key of `inheritDictionary` is one read of that key.
        path.is_lenient |= path.keys.is_empty() && path.name == super::INHERITED;
        path.keys.push(key);
        Some(Subject::of(path))
    }
}

impl<'a> Subject<'a> {
    fn variable(scope: Scope, name: &'a str) -> Subject<'a> {
        Subject::of(Path { scope, name, keys: Vec::new(), is_lenient: false })
    }

    fn of(path: Path<'a>) -> Subject<'a> {
        let (if_null, if_empty) = (Some(Value::NULL), Some(Vec::new().into()));
        Subject { path, if_missing: None, if_null, if_empty, is_identity: true }
    }

    fn or_if_missing(mut self, if_missing: Option<Value>) -> Subject<'a> {
        self.path.is_lenient |= self.path.keys.is_empty();
        Subject { if_missing, ..self }
    }

    fn presence_test(self) -> Subject<'a> {
        self.map(|_| None).or_if_missing(Some(false.into()))
    }

    /// Applies an operation. `change` computes its result for a special case, or gives `None` if that is unknown.
    fn map(self, change: impl Fn(&Value) -> Option<Value>) -> Subject<'a> {
        let [if_missing, if_null, if_empty] = [self.if_missing, self.if_null, self.if_empty].map(|case| change(&case?));
        Subject { path: self.path, if_missing, if_null, if_empty, is_identity: false }
    }

    fn or(self, fallback: &Value) -> Subject<'a> {
        let is_identity = self.is_identity && !is_truthy(fallback);
        Subject { is_identity, ..self.map(|value| Some(if is_truthy(value) { value } else { fallback }.clone())) }
    }

    /// Applies a comparison with a literal.
    ///
    /// It draws only conclusions on which Python and JavaScript agree. The exception is null, which is ordered as 0:
    /// JavaScript does that, and in Python the comparison fails.
    fn compared(self, relation: Relation, literal: &Value, literal_is_first: bool) -> Subject<'a> {
        self.map(|value| {
            let are_equal = || {
                let is_alike = std::mem::discriminant(&value.view()) == std::mem::discriminant(&literal.view());
                (is_alike || value.is_null() || literal.is_null()).then(|| value == literal)
            };
            let holds = match relation {
                Relation::Equal => are_equal()?,
                Relation::NotEqual => !are_equal()?,
                Relation::Ordered(holds) => {
                    let number = if value.is_null() { 0.0 } else { value.as_f64()? };
                    let ordering = number.partial_cmp(&literal.as_f64()?)?;
                    holds(if literal_is_first { ordering.reverse() } else { ordering })
                }
            };
            Some(holds.into())
        })
    }

    /// Returns what the truth of this expression says. `is_explicit` says that it is a comparison with null.
    fn guard(self, is_explicit: bool) -> Guard<'a> {
        let mut guard = Guard::default();
        let mut add = |outcome: bool, claim| guard.facts_mut(outcome).push(Fact { path: self.path.clone(), claim });
        if let Some(value) = &self.if_missing {
            add(!is_truthy(value), Claim::IsSet);
        }
        if let Some(value) = &self.if_null {
            add(!is_truthy(value), Claim::NotNull);
            add(is_truthy(value), Claim::MayBeNull { is_explicit });
        }
        if let Some(value) = &self.if_empty {
            add(!is_truthy(value), Claim::NotEmpty);
        }
        if self.is_identity && self.if_missing.as_ref().is_none_or(|default| !is_truthy(default)) {
            [true, false].into_iter().for_each(|outcome| add(outcome, Claim::Truth(outcome)));
        }
        guard
    }
}

impl<'a> Guard<'a> {
    pub fn facts(self, outcome: bool) -> Facts<'a> {
        if outcome { self.if_true } else { self.if_false }
    }

    fn facts_mut(&mut self, outcome: bool) -> &mut Facts<'a> {
        if outcome { &mut self.if_true } else { &mut self.if_false }
    }

    fn of_comparison(subject: Option<Subject<'a>>, relation: Relation, literal: &Value, is_first: bool) -> Guard<'a> {
        match relation {
            Relation::Equal => Guard::one_of(subject, std::slice::from_ref(literal)),
            Relation::NotEqual => Guard::one_of(subject, std::slice::from_ref(literal)).not(),
            Relation::Ordered(_) => {
                subject.map(|subject| subject.compared(relation, literal, is_first).guard(false)).unwrap_or_default()
            }
        }
    }

    /// Describes the test whether the subject equals one of the literals.
    fn one_of(subject: Option<Subject<'a>>, literals: &[Value]) -> Guard<'a> {
        let Some(subject) = subject else { return Guard::default() };
        let path = subject.is_identity.then(|| subject.path.clone());
        let mut guard = match literals {
            [literal] => subject.compared(Relation::Equal, literal, false).guard(literal.is_null()),
            _ => subject.map(|value| value.is_null().then(|| literals.contains(value).into())).guard(false),
        };
        if let Some(path) = path.filter(|_| literals.iter().any(|literal| !literal.is_null())) {
            let fact = |claim| Fact { path: path.clone(), claim };
            guard.if_true.push(fact(Claim::OneOf(literals.to_vec())));
            guard.if_false.extend(literals.iter().take(MAX_FACTS).map(|literal| fact(Claim::Not(literal.clone()))));
        }
        guard
    }

    /// Drops the conclusions that need an empty array to be false, because in a condition it is true.
    fn by_javascript_truth(mut self) -> Guard<'a> {
        let tested_alone = Vec::from_iter(self.if_true.iter().filter(|it| it.claim == Claim::Truth(true)).cloned());
        self.if_true.retain(|it| it.claim != Claim::NotEmpty || tested_alone.iter().all(|alone| alone.path != it.path));
        self
    }

    fn not(self) -> Guard<'a> {
        Guard { if_true: self.if_false, if_false: self.if_true }
    }

    fn and(self, right: Guard<'a>) -> Guard<'a> {
        let if_false = either(self.if_false, [&self.if_true, &right.if_false]);
        Guard { if_true: both(self.if_true, right.if_true), if_false }
    }

    fn or(self, right: Guard<'a>) -> Guard<'a> {
        self.not().and(right.not()).not()
    }

    /// Describes `then if test else otherwise`.
    fn choice([test, then, otherwise]: [Guard<'a>; 3]) -> Guard<'a> {
        let of = |then, otherwise| either(both(test.if_true.clone(), then), [&test.if_false, otherwise]);
        Guard { if_true: of(then.if_true, &otherwise.if_true), if_false: of(then.if_false, &otherwise.if_false) }
    }
}

fn both<'a>(mut one: Facts<'a>, other: Facts<'a>) -> Facts<'a> {
    one.extend(other);
    one.truncate(MAX_FACTS);
    one
}

/// Returns what holds if either all of `one` or all of `other` holds.
fn either<'a>(mut one: Facts<'a>, other: [&Facts<'a>; 2]) -> Facts<'a> {
    one.retain_mut(|Fact { path, claim }| {
        let is_same_path = |fact: &&Fact| fact.path.is_same(path);
        other.into_iter().flatten().filter(is_same_path).any(|fact| match (&mut *claim, &fact.claim) {
            (Claim::OneOf(values), Claim::OneOf(more)) => {
                values.extend(more.iter().cloned());
                true
            }
            (claim, other) => claim == other,
        })
    });
    one
}

/// If the condition compares something with a literal, returns that, the relation, the literal and whether the literal
/// comes first.
fn compared_condition(condition: &Condition) -> Option<(&Condition, Relation, &Value, bool)> {
    use ConditionOperator::*;
    let ConditionKind::Binary(operator, left, right) = &condition.kind else { return None };
    let relation = match operator {
        StrictEqual | LooseEqual => Relation::Equal,
        StrictNotEqual | LooseNotEqual => Relation::NotEqual,
        Less => Relation::Ordered(Ordering::is_lt),
        LessOrEqual => Relation::Ordered(Ordering::is_le),
        Greater => Relation::Ordered(Ordering::is_gt),
        GreaterOrEqual => Relation::Ordered(Ordering::is_ge),
        Add | Subtract | Multiply | Divide | Remainder | And | Or | Coalesce => return None,
    };
    let literal_is_last = right.as_constant().map(|literal| (&**left, relation, literal, false));
    literal_is_last.or_else(|| Some((right, relation, left.as_constant()?, true)))
}

/// Works like [`compared_condition`] for an expression.
fn compared_expression(expression: &Expression) -> Option<(&Expression, Relation, Value, bool)> {
    use CompareOperator::*;
    let ExpressionKind::Compare(left, rest) = &expression.kind else { return None };
    let [(operator, right)] = &rest[..] else { return None };
    let relation = match operator {
        Equal | Is => Relation::Equal,
        NotEqual | IsNot => Relation::NotEqual,
        Less => Relation::Ordered(Ordering::is_lt),
        LessOrEqual => Relation::Ordered(Ordering::is_le),
        Greater => Relation::Ordered(Ordering::is_gt),
        GreaterOrEqual => Relation::Ordered(Ordering::is_ge),
        In | NotIn => return None,
    };
    let literal_is_last = literal(right).map(|literal| (&**left, relation, literal, false));
    literal_is_last.or_else(|| Some((right, relation, literal(left)?, true)))
}

/// Returns the value of a constant, of a list of constants, or of `{}`.
pub(crate) fn literal(expression: &Expression) -> Option<Value> {
    match &expression.kind {
        ExpressionKind::Constant(value) => Some(value.clone()),
        ExpressionKind::List(items) => items.iter().map(literal).collect(),
        ExpressionKind::Dict(entries) if entries.is_empty() => Some(Object::new().into()),
        _ => None,
    }
}

/// Whether the value is true by Python's rules.
pub(crate) fn is_truthy(value: &Value) -> bool {
    match value.view() {
        View::Null => false,
        View::Bool(value) => value,
        _ => length(value).map_or_else(|| value.as_f64() != Some(0.0), |length| length > 0),
    }
}

fn length(value: &Value) -> Option<usize> {
    let of_text = value.as_str().map(|text| text.chars().count());
    of_text.or(value.as_array().map(<[Value]>::len)).or(value.as_object().map(|object| object.len()))
}
