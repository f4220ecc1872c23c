//! Evaluates a part of a test for the cases in which the value that it reads is missing, null or empty.

use std::cmp::Ordering;

use flowc_vm::Value;

use super::{Claim, Fact, Guard, Guards, Path, is_truthy, length, literal};
use crate::cfg::INHERITED;
use crate::syntax::{
    CompareOperator, Condition, ConditionKind, ConditionOperator, ContextName, Expression, ExpressionKind, Field,
    FieldKind, Placeholder, Scope, Slot,
};

/// An expression that depends on one path, with the values that it has in three special cases. A value is `None` if
/// it is unknown, or if the expression then fails.
pub(super) struct Subject<'a> {
    pub path: Path<'a>,
    if_missing: Option<Value>,
    if_null: Option<Value>,
    /// The case that the value is an empty array.
    if_empty: Option<Value>,
    /// Whether the expression has the path's own value in every other case.
    pub is_identity: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Relation {
    Equal,
    NotEqual,
    /// An ordering comparison, with a function that says for which orderings it holds.
    Ordered(fn(Ordering) -> bool),
}

impl Guards {
    pub(super) fn condition_subject(self, condition: &Condition) -> Option<Subject<'_>> {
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

    pub(super) fn subject(self, expression: &Expression) -> Option<Subject<'_>> {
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
        path.is_lenient |= path.keys.is_empty() && path.name == INHERITED;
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
    pub(super) fn map(self, change: impl Fn(&Value) -> Option<Value>) -> Subject<'a> {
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
    pub(super) fn compared(self, relation: Relation, literal: &Value, literal_is_first: bool) -> Subject<'a> {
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
    pub(super) fn guard(self, is_explicit: bool) -> Guard<'a> {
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

/// If the condition compares something with a literal, returns that, the relation, the literal and whether the literal
/// comes first.
pub(super) fn compared_condition(condition: &Condition) -> Option<(&Condition, Relation, &Value, bool)> {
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
pub(super) fn compared_expression(expression: &Expression) -> Option<(&Expression, Relation, Value, bool)> {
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
