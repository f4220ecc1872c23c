//! What the conditions on a path require of the variables, and whether two such requirements contradict each other.

use std::cmp::Ordering;

use flowc_vm::Value;

use crate::cfg::guards::{Claim, Fact, Guards, is_truthy};
use crate::cfg::{Write, WriteKind, Written};
use crate::ir::{DataType, Fingerprint, Node, Part};
use crate::span::Span;
use crate::syntax::{
    Condition, ConditionKind, ConditionOperator, Expression, ExpressionKind, Field, FieldKind, Placeholder,
    SYSTEM_VARIABLES, Scope, Slot,
};

/// How many requirements a path keeps. Those nearest to the read come first.
const MAX_REQUIREMENTS: usize = 24;

#[derive(Clone, PartialEq)]
pub(super) enum Requirement<'t> {
    Fact(Fact<'t>),
    /// A test with this fingerprint, which reads these variables, has this outcome.
    Outcome(u64, Vec<(Scope, &'t str)>, bool),
}

/// The requirements of one path. Each method that adds some returns false if they contradict the others.
#[derive(Clone, Default)]
pub(super) struct Requirements<'t>(Vec<Requirement<'t>>);

impl<'t> Requirements<'t> {
    /// Returns what must hold for a node to evaluate the part of an expression or a condition that has this span.
    pub fn at(node: &'t Node, span: Span) -> Option<Requirements<'t>> {
        let (mut requirements, mut is_possible) = (Requirements::default(), true);
        node.each_part(&mut |part| {
            if let Part::Condition(condition) = part {
                is_possible &= requirements.enter_condition(condition, span);
            }
            part.each_expression(&mut |expression| is_possible &= requirements.enter_expression(expression, span));
        });
        is_possible.then_some(requirements)
    }

    fn enter_condition(&mut self, condition: &'t Condition, span: Span) -> bool {
        let (test, outcome, part) = match &condition.kind {
            ConditionKind::Not(inner) => return self.enter_condition(inner, span),
            ConditionKind::Binary(_, left, _) if left.span.contains(span) => return self.enter_condition(left, span),
            ConditionKind::Binary(operator @ (ConditionOperator::And | ConditionOperator::Or), left, right) => {
                (&**left, matches!(operator, ConditionOperator::And), &**right)
            }
            ConditionKind::Choice(parts) if parts[1].span.contains(span) => (&parts[0], true, &parts[1]),
            ConditionKind::Choice(parts) => (&parts[0], false, &parts[2]),
            _ => return true,
        };
        !part.span.contains(span)
            || self.add_condition(test, outcome, &Guards::default().of_condition(test).facts(outcome))
                && self.enter_condition(part, span)
    }

    fn enter_expression(&mut self, expression: &'t Expression, span: Span) -> bool {
        if !expression.span.contains(span) {
            return true;
        }
        let test = match &expression.kind {
            ExpressionKind::And(left, right) if right.span.contains(span) => Some((&**left, true)),
            ExpressionKind::Or(left, right) if right.span.contains(span) => Some((&**left, false)),
            ExpressionKind::Conditional(parts) if !parts[0].span.contains(span) => {
                Some((&parts[0], parts[1].span.contains(span)))
            }
            // The names inside a comprehension may be its own.
            ExpressionKind::Comprehension(_) | ExpressionKind::Lambda(..) => return true,
            _ => None,
        };
        let mut is_possible = test.is_none_or(|(test, outcome)| {
            self.add(Part::Expression(test), outcome, &Guards::default().of_expression(test).facts(outcome))
        });
        expression.each_child(&mut |child| is_possible &= self.enter_expression(child, span));
        is_possible
    }

    pub fn add_condition(&mut self, condition: &'t Condition, outcome: bool, facts: &[Fact<'t>]) -> bool {
        self.add(Part::Condition(condition), outcome, facts)
    }

    fn add(&mut self, test: Part<'t>, outcome: bool, facts: &[Fact<'t>]) -> bool {
        let facts = facts.iter().filter(|fact| is_stable(fact.path.scope, fact.path.name));
        let facts = facts.filter(|fact| !matches!(fact.claim, Claim::IsSet | Claim::NotEmpty | Claim::LikelyNotNull));
        let (test, outcome) = simplified(test, outcome);
        let whole = variables_of(test).map(|names| Requirement::Outcome(Fingerprint::of_test(test), names, outcome));
        whole.into_iter().chain(facts.cloned().map(Requirement::Fact)).take(MAX_REQUIREMENTS).all(|added| {
            let is_possible = !self.0.iter().any(|later| later.contradicts(&added) || added.contradicts(later));
            if self.0.len() < MAX_REQUIREMENTS && !self.0.contains(&added) {
                self.0.push(added);
            }
            is_possible
        })
    }

    pub fn include(&self, others: &Requirements<'t>) -> bool {
        others.0.iter().all(|each| self.0.contains(each))
    }

    pub fn depend_on(&self, is_variable: impl Fn(Scope, &str) -> bool) -> bool {
        self.0.iter().any(|it| it.reads(&is_variable))
    }

    /// Removes and returns the requirements that depend on one of these variables.
    pub fn take(&mut self, is_variable: impl Fn(Scope, &str) -> bool) -> Vec<Requirement<'t>> {
        self.0.extract_if(.., |it| it.reads(&is_variable)).collect()
    }

    pub fn forget(&mut self, is_variable: impl Fn(Scope, &str) -> bool) {
        self.0.retain(|it| !it.reads(&is_variable));
    }
}

/// Removes the negations and the braces around a test, so that other ways to write it have the same fingerprint.
fn simplified(test: Part<'_>, outcome: bool) -> (Part<'_>, bool) {
    match test {
        Part::Condition(Condition { kind: ConditionKind::Not(inner), .. }) => {
            simplified(Part::Condition(inner), !outcome)
        }
        Part::Condition(Condition { kind: ConditionKind::Python(inner), .. }) => {
            simplified(Part::Expression(inner), outcome)
        }
        Part::Expression(Expression { kind: ExpressionKind::Not(inner), .. }) => {
            simplified(Part::Expression(inner), !outcome)
        }
        _ => (test, outcome),
    }
}

/// Whether only the writes in the graph can change this variable.
fn is_stable(scope: Scope, name: &str) -> bool {
    scope == Scope::Dictionary || scope == Scope::Local && !SYSTEM_VARIABLES.contains(&name)
}

/// Returns the values that a write can give its variable, if it is a constant or its declaration lists them.
pub(super) fn possible_values(write: &Write<'_>) -> Option<Vec<Value>> {
    let constant = |field: &Field| match &field.kind {
        FieldKind::Constant(value) => Some(value.clone()),
        FieldKind::Expression(expression) => expression.as_constant().cloned(),
        _ => None,
    };
    let values = match write.value {
        _ if write.kind == WriteKind::Part || !write.keys.is_empty() => return None,
        Written::Field(field) => vec![constant(field)?],
        // A `dataType` may convert the value.
        Written::Static(each) if each.variable.data_type.is_none() => vec![constant(&each.value)?],
        Written::Input(variable) | Written::Parameter(variable) | Written::Extracted(variable) => {
            let mut values = match variable.data_type {
                Some(DataType::Boolean) => vec![true.into(), false.into()],
                _ if variable.choices.is_empty() || variable.choices.len() > MAX_REQUIREMENTS => return None,
                _ => variable.choices.iter().map(|choice| choice.value.clone()).collect(),
            };
            values.extend((!variable.required && !variable.has_default()).then_some(Value::NULL));
            values
        }
        _ => return None,
    };
    values.iter().all(|value| value.as_array().is_none() && value.as_object().is_none()).then_some(values)
}

impl Requirement<'_> {
    fn reads(&self, is_variable: impl Fn(Scope, &str) -> bool) -> bool {
        match self {
            Requirement::Fact(fact) => is_variable(fact.path.scope, fact.path.name),
            Requirement::Outcome(_, names, _) => names.iter().any(|&(scope, name)| is_variable(scope, name)),
        }
    }

    /// Whether the requirement cannot hold if its variable has this value.
    pub fn rules_out(&self, value: &Value) -> bool {
        matches!(self, Requirement::Fact(fact) if fact.path.keys.is_empty() && rules_out(&fact.claim, value))
    }

    fn contradicts(&self, other: &Requirement<'_>) -> bool {
        match (self, other) {
            (Requirement::Outcome(one, _, outcome), Requirement::Outcome(other, _, opposite)) => {
                one == other && outcome != opposite
            }
            (Requirement::Fact(one), Requirement::Fact(other)) if one.path.is_same(&other.path) => {
                match (&one.claim, &other.claim) {
                    (Claim::Truth(one), Claim::Truth(other)) => one != other,
                    (Claim::OneOf(values), other) => values.iter().all(|value| rules_out(other, value)),
                    (Claim::MayBeNull { is_explicit: true }, Claim::Truth(true)) => true,
                    (&Claim::Ordered(low, below), &Claim::Ordered(high, above)) => {
                        // Any number behaves like one of the two bounds, or like one before, between or after them.
                        let samples = [f64::NEG_INFINITY, low, low.midpoint(high), high, f64::INFINITY];
                        !samples.into_iter().any(|it| is_in_order(it, low, below) && is_in_order(it, high, above))
                    }
                    _ => false,
                }
            }
            _ => false,
        }
    }
}

fn rules_out(claim: &Claim, value: &Value) -> bool {
    // Values of different kinds may be equal, as `1` and `true` are.
    let differs = |other: &Value| {
        other != value
            && (other.as_str().zip(value.as_str()).is_some()
                || other.as_bool().zip(value.as_bool()).is_some()
                || other.as_f64().zip(value.as_f64()).is_some_and(|(one, other)| one != other)
                || value.is_null())
    };
    match claim {
        Claim::Truth(truth) => is_truthy(value) != *truth,
        Claim::NotNull => value.is_null(),
        Claim::MayBeNull { is_explicit } => *is_explicit && !value.is_null(),
        Claim::OneOf(values) => values.iter().all(differs),
        Claim::Not(other) => other == value,
        &Claim::Ordered(bound, allowed) => value.as_f64().is_some_and(|number| !is_in_order(number, bound, allowed)),
        Claim::IsSet | Claim::NotEmpty | Claim::LikelyNotNull => false,
    }
}

fn is_in_order(number: f64, bound: f64, [less, equal, greater]: [bool; 3]) -> bool {
    match number.partial_cmp(&bound) {
        Some(Ordering::Less) => less,
        Some(Ordering::Equal) | None => equal,
        Some(Ordering::Greater) => greater,
    }
}

/// Returns the variables of a test, if its outcome depends on nothing else.
fn variables_of<'t>(test: Part<'t>) -> Option<Vec<(Scope, &'t str)>> {
    let (mut names, mut is_pure) = (Vec::new(), true);
    let mut add = |operand: Part<'t>| {
        if let Part::Field(field) = operand {
            field.each_leaf(&mut |leaf| match &leaf.kind {
                FieldKind::Placeholder(Placeholder::Slot(Slot::Dictionary(keys))) => {
                    names.push((Scope::Dictionary, keys[0].text.as_str()))
                }
                FieldKind::Placeholder(_) | FieldKind::Invalid => is_pure = false,
                _ => {}
            });
        }
        operand.each_expression(&mut |expression| is_pure &= add_variables(expression, &mut names));
    };
    match test {
        Part::Condition(condition) => condition.each_operand(&mut add),
        _ => add(test),
    }
    (is_pure && names.iter().all(|&(scope, name)| is_stable(scope, name))).then_some(names)
}

fn add_variables<'t>(expression: &'t Expression, names: &mut Vec<(Scope, &'t str)>) -> bool {
    use ExpressionKind::*;
    if let Some((scope, (key, _))) = expression.key_access().and_then(|(holder, key)| Some((holder.store()?, key))) {
        names.push((scope, key));
        return true;
    }
    match &expression.kind {
        Variable(name) => names.push((Scope::Local, &name.text)),
        Agent(_) | Conversation(_) | Dictionary | Session | Context(_) | Exists(..) | Invalid => return false,
        _ => {}
    }
    let mut is_pure = true;
    expression.each_child(&mut |child| is_pure &= add_variables(child, names));
    is_pure
}
