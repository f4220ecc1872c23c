//! Works out what the outcome of a test says about which variables are set.
//!
//! This is a form of type narrowing. After `'name' in dictionary` is true, or `${dictionary.name} === null` is false, a
//! read of that key is safe. The module needs no list of such idioms. It evaluates the test for the case in which the
//! variable is missing: if the test is then false, a true outcome proves that the variable is set, and the other way
//! round. `not`, `and`, `or` and conditional expressions combine those conclusions.

use std::cmp::Ordering;

use flowc_vm::{Value, View};
use smallvec::SmallVec;

use super::usage::VariableId;

/// A sorted list of variables, without duplicates.
pub(super) type Present = SmallVec<[VariableId; 2]>;

/// What is known about the variables from the value of one expression.
#[derive(Clone, Default)]
pub(super) struct Presence {
    /// The variables that are set if the expression is true.
    pub if_true: Present,
    pub if_false: Present,
    /// A variable, and the value that the expression has whenever that variable is missing.
    pub if_missing: Option<(VariableId, Value)>,
}

/// The kind of a comparison.
#[derive(Clone, Copy)]
pub(super) enum Relation {
    Equal,
    NotEqual,
    /// An ordering comparison, with a function that says for which orderings it holds.
    Ordered(fn(Ordering) -> bool),
}

impl Presence {
    /// Describes an expression that has the value `if_missing` when the variable is missing.
    pub fn when_missing(variable: VariableId, if_missing: Value) -> Presence {
        let present = Present::from_slice(&[variable]);
        let (if_true, if_false) =
            if is_truthy(&if_missing) { (Present::new(), present) } else { (present, Present::new()) };
        Presence { if_true, if_false, if_missing: Some((variable, if_missing)) }
    }

    /// Applies an operation to the expression. `change` computes its result for the missing case, or gives `None` if
    /// that is unknown.
    pub fn map(&self, change: impl FnOnce(&Value) -> Option<Value>) -> Presence {
        let changed = self.if_missing.as_ref().and_then(|(variable, value)| Some((*variable, change(value)?)));
        changed.map_or_else(Presence::default, |(variable, value)| Presence::when_missing(variable, value))
    }

    pub fn not(self) -> Presence {
        let if_missing = self.if_missing.map(|(variable, value)| (variable, (!is_truthy(&value)).into()));
        Presence { if_true: self.if_false, if_false: self.if_true, if_missing }
    }

    pub fn and(self, right: Presence) -> Presence {
        let if_false = intersection(&self.if_false, &union(&self.if_true, &right.if_false));
        Presence { if_true: union(&self.if_true, &right.if_true), if_false, if_missing: None }
    }

    /// Describes `self or right`. `fallback` is the value of the right side, if it is a literal.
    pub fn or(self, right: Presence, fallback: Option<Value>) -> Presence {
        match (&self.if_missing, fallback) {
            (Some((variable, value)), Some(fallback)) if !is_truthy(value) => {
                Presence::when_missing(*variable, fallback)
            }
            _ => self.not().and(right.not()).not(),
        }
    }

    /// Describes the conditional expression `then if self else otherwise`.
    pub fn choose(self, then: Presence, otherwise: Presence) -> Presence {
        let either = |then, otherwise| intersection(&union(&self.if_true, then), &union(&self.if_false, otherwise));
        Presence {
            if_true: either(&then.if_true, &otherwise.if_true),
            if_false: either(&then.if_false, &otherwise.if_false),
            if_missing: None,
        }
    }

    /// Describes a comparison with a literal.
    ///
    /// It draws only conclusions on which Python and JavaScript agree. The exception is null, which is ordered as 0:
    /// JavaScript does that, and in Python the comparison fails.
    pub fn compared(&self, relation: Relation, literal: &Value, literal_is_first: bool) -> Presence {
        self.map(|missing| {
            let are_equal = || {
                let is_alike = std::mem::discriminant(&missing.view()) == std::mem::discriminant(&literal.view());
                (is_alike || missing.is_null() || literal.is_null()).then(|| missing == literal)
            };
            let holds = match relation {
                Relation::Equal => are_equal()?,
                Relation::NotEqual => !are_equal()?,
                Relation::Ordered(holds) => {
                    let number = if missing.is_null() { 0.0 } else { missing.as_f64()? };
                    let ordering = number.partial_cmp(&literal.as_f64()?)?;
                    holds(if literal_is_first { ordering.reverse() } else { ordering })
                }
            };
            Some(holds.into())
        })
    }
}

/// Whether the value is true by Python's rules.
pub(super) fn is_truthy(value: &Value) -> bool {
    match value.view() {
        View::Null => false,
        View::Bool(value) => value,
        _ => length(value).map_or_else(|| value.as_f64() != Some(0.0), |length| length > 0),
    }
}

pub(super) fn length(value: &Value) -> Option<usize> {
    let of_text = value.as_str().map(|text| text.chars().count());
    of_text.or(value.as_array().map(<[Value]>::len)).or(value.as_object().map(|object| object.len()))
}

fn union(one: &Present, other: &Present) -> Present {
    let mut all: Present = one.iter().chain(other).copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}

fn intersection(one: &Present, other: &Present) -> Present {
    one.iter().copied().filter(|variable| other.binary_search(variable).is_ok()).collect()
}
