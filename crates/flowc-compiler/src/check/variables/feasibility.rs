//! Rules out the paths that no run can take, because their conditions contradict one another.
//!
//! Definite assignment lets each condition go either way. But a flow that sets `slot` if `qualified` is true, and later
//! reads it if `qualified` is true, is correct. So is one that sets `found` to true together with `match`. Before a
//! warning is reported, this module searches backwards from the read for a path without a write. It collects what the
//! conditions on the way require, and abandons a path where an earlier condition or assignment says the opposite.
//!
//! Only locals and keys of the dictionary are compared, because other branches can change the rest. Where the search is
//! unsure or too long, the path counts as possible.

use flowc_vm::Value;
use foldhash::HashMap;

use crate::analysis::assignment::Assigned;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::cfg::guards::{Claim, Fact, is_truthy};
use crate::cfg::{Effect, Namespace, Point, Step, StepKind, Store, VariableId, Write, Written, shares};
use crate::ir::{Fingerprint, Part};
use crate::syntax::{Condition, Expression, ExpressionKind, FieldKind, Placeholder, SYSTEM_VARIABLES, Scope, Slot};

/// How many steps one search may follow.
const MAX_STEPS: usize = 1000;

/// How many requirements a path keeps. Those nearest to the read come first.
const MAX_REQUIREMENTS: usize = 24;

/// What the rest of a path requires of the variables.
#[derive(Clone, PartialEq)]
enum Requirement<'t> {
    Fact(&'t Fact<'t>),
    /// A condition with this fingerprint, which reads these variables, has this outcome.
    Outcome(u64, Vec<(Scope, &'t str)>, bool),
}

/// Whether a run can come to `point` without setting the variable. The paths start at `start` if it is given, and
/// otherwise where the variable's store is new.
pub(super) fn can_skip_writes(
    assigned: Assigned<'_>,
    variable: VariableId,
    point: Point,
    start: Option<Point>,
) -> bool {
    let (cfg, store) = (assigned.cfg, assigned.cfg.usage.variable(variable).store());
    let mut seen = HashMap::<Point, Vec<Vec<Requirement<'_>>>>::default();
    let (mut pending, mut steps) = (vec![(point, Vec::new())], 0);
    while let Some((point, requirements)) = pending.pop() {
        if start == Some(point) {
            return true;
        }
        for &index in cfg.incoming.get(point).iter().filter(|&&index| assigned.is_open(index)) {
            let step = cfg.step(index);
            steps += 1 + step.effects.len() / 8;
            if steps > MAX_STEPS {
                return true;
            }
            let is_set = match start {
                Some(_) => cfg.writes_of(step).any(|write| write.variable == variable),
                None => assigned.is_set_by(variable, step, EveryPath),
            };
            let Some(earlier) = before(assigned, step, requirements.clone()).filter(|_| !is_set) else { continue };
            if step.resets(store) {
                return true;
            }
            let known = seen.entry(step.from).or_default();
            let is_new = !known.iter().any(|fewer| fewer.iter().all(|each| earlier.contains(each)));
            if is_new && (start.is_some() || !assigned.is_set(variable, step.from, EveryPath)) {
                known.push(earlier.clone());
                pending.push((step.from, earlier));
            }
        }
    }
    false
}

/// Returns the requirements before a step, or `None` if the step contradicts those after it.
fn before<'t>(
    assigned: Assigned<'t>,
    step: &Step,
    mut requirements: Vec<Requirement<'t>>,
) -> Option<Vec<Requirement<'t>>> {
    let cfg = assigned.cfg;
    for &effect in cfg.effects(step).iter().rev() {
        match effect {
            Effect::Sets(write) | Effect::Changes(write) | Effect::Validates(write) => {
                let write = &cfg.usage.writes[write as usize];
                let variable = cfg.usage.variable(write.variable);
                let is_written = |scope, name: &str| scope == variable.namespace.scope() && name == variable.name;
                let affected = Vec::from_iter(requirements.extract_if(.., |it| it.reads(is_written)));
                if constant(write).is_some_and(|value| affected.iter().any(|it| it.rules_out(value))) {
                    return None;
                }
            }
            // Code whose writes are unknown may also set the variable that is searched for, so it is no evidence.
            Effect::SetsAnything(_) | Effect::AnythingPresent(_) | Effect::RunsScript(_) => {}
            Effect::Assumes { condition, outcome, facts } => {
                let facts = cfg.facts[facts as usize].iter().filter(|fact| is_stable(fact.path.scope, fact.path.name));
                let facts =
                    facts.filter(|fact| !matches!(fact.claim, Claim::IsSet | Claim::NotEmpty | Claim::LikelyNotNull));
                let whole = variables_of(condition)
                    .map(|names| Requirement::Outcome(Fingerprint::of_test(condition), names, outcome));
                for added in whole.into_iter().chain(facts.map(Requirement::Fact)).take(MAX_REQUIREMENTS) {
                    if requirements.iter().any(|later| later.contradicts(&added) || added.contradicts(later)) {
                        return None;
                    }
                    if requirements.len() < MAX_REQUIREMENTS && !requirements.contains(&added) {
                        requirements.push(added);
                    }
                }
            }
            Effect::Present(_) | Effect::Evaluates(..) | Effect::Tests(_) | Effect::BeginsLoop(..) => {}
            Effect::SkipsLoop(_) | Effect::Waits | Effect::Returns(_) | Effect::Passes(_) | Effect::Nothing => {}
        }
    }
    for (store, scope) in [(Store::Locals, Scope::Local), (Store::Dictionary, Scope::Dictionary)] {
        let is_call = matches!(step.kind, StepKind::Summary { shared, .. } if shares(shared, store));
        let is_set_in_call = |name: &str| {
            let key = cfg.usage.find(Namespace::Dictionary, name);
            store == Store::Locals || key.is_some_and(|key| assigned.is_set_by(key, step, SomePath))
        };
        let may_change = |name: &str| step.resets(store) || is_call && is_set_in_call(name);
        requirements.retain(|it| !it.reads(|other, name| other == scope && may_change(name)));
    }
    Some(requirements)
}

/// Whether only the writes in the graph can change this variable.
fn is_stable(scope: Scope, name: &str) -> bool {
    scope == Scope::Dictionary || scope == Scope::Local && !SYSTEM_VARIABLES.contains(&name)
}

fn constant<'t>(write: &Write<'t>) -> Option<&'t Value> {
    let Written::Field(field) = write.value else { return None };
    match &field.kind {
        FieldKind::Constant(value) => Some(value),
        FieldKind::Expression(expression) => expression.as_constant(),
        _ => None,
    }
    .filter(|value| value.as_array().is_none() && value.as_object().is_none())
}

impl Requirement<'_> {
    fn reads(&self, is_variable: impl Fn(Scope, &str) -> bool) -> bool {
        match self {
            Requirement::Fact(fact) => is_variable(fact.path.scope, fact.path.name),
            Requirement::Outcome(_, names, _) => names.iter().any(|&(scope, name)| is_variable(scope, name)),
        }
    }

    /// Whether the requirement cannot hold if its variable has this value.
    fn rules_out(&self, value: &Value) -> bool {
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
                || value.is_null())
    };
    match claim {
        Claim::Truth(truth) => is_truthy(value) != *truth,
        Claim::NotNull => value.is_null(),
        Claim::MayBeNull { is_explicit } => *is_explicit && !value.is_null(),
        Claim::OneOf(values) => values.iter().all(differs),
        Claim::Not(other) => other == value,
        Claim::IsSet | Claim::NotEmpty | Claim::LikelyNotNull => false,
    }
}

/// Returns the variables of a condition, if its outcome depends on nothing else.
fn variables_of(condition: &Condition) -> Option<Vec<(Scope, &str)>> {
    let (mut names, mut is_pure) = (Vec::new(), true);
    condition.each_operand(&mut |operand| {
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
    });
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
