//! Works out what the outcome of a test says about the values that it reads. This is the basis of type narrowing.
//!
//! After `'name' in dictionary` is true, that key is set. After `order.note is None` is false, that property is not
//! null. The module needs no list of such idioms. It evaluates the test for the cases in which the value is missing,
//! null and empty. If the test is then false, a true outcome rules that case out, and the other way round. `not`,
//! `and`, `or` and conditional expressions combine those conclusions.
//!
//! The conclusions depend only on the syntax. Definite assignment uses those about whole variables, and type inference
//! uses all of them.

mod subject;

use std::cmp::Ordering;

use flowc_vm::{Object, Value, View};

use self::subject::{Relation, Subject, compared_condition, compared_expression};
use crate::syntax::{
    CompareOperator, Condition, ConditionKind, ConditionOperator, Expression, ExpressionKind, Field, FieldKind, Scope,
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
    /// The value is a number. The flags say whether it may be less than this one, equal to it, and greater.
    Ordered(f64, [bool; 3]),
}

pub(crate) type Facts<'a> = Vec<Fact<'a>>;

/// What is known after a test.
#[derive(Clone, Default)]
pub(crate) struct Guard<'a> {
    pub if_true: Facts<'a>,
    pub if_false: Facts<'a>,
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
            Call(name, arguments) if let [Expression { kind: List(items), .. }] = &arguments.positional[..] => {
                let guards = items.iter().take(MAX_FACTS).map(|item| self.of_expression(item));
                match name.text.as_str() {
                    "all" => return guards.reduce(Guard::and).unwrap_or_default(),
                    "any" if items.len() <= MAX_FACTS => return guards.reduce(Guard::or).unwrap_or_default(),
                    _ => {}
                }
            }
            Compare(left, rest) if let [(operator, right)] = &rest[..] => {
                let guard = match (operator, literal(right)) {
                    (In | NotIn, None) if let (Some(wanted), List(items)) = (literal(left), &right.kind) => {
                        let is_wanted = |item| Guard::one_of(self.subject(item), std::slice::from_ref(&wanted));
                        items.iter().map(is_wanted).reduce(Guard::or).filter(|_| items.len() <= MAX_FACTS)
                    }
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
            Relation::Ordered(holds) => {
                let Some(subject) = subject else { return Guard::default() };
                let bound = literal.as_f64().filter(|_| subject.is_identity).map(|bound| (bound, subject.path.clone()));
                let mut guard = subject.compared(relation, literal, is_first).guard(false);
                if let Some((bound, path)) = bound {
                    let orderings = [Ordering::Less, Ordering::Equal, Ordering::Greater];
                    let allowed = orderings.map(|it| holds(if is_first { it.reverse() } else { it }));
                    guard.if_true.push(Fact { path: path.clone(), claim: Claim::Ordered(bound, allowed) });
                    guard.if_false.push(Fact { path, claim: Claim::Ordered(bound, allowed.map(|it| !it)) });
                }
                guard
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
