//! What the outcome of a test says about which variables have values.

use std::cmp::Ordering;

use flowc_vm::{Value, View};
use smallvec::SmallVec;

use super::usage::VariableId;

/// Sorted, with no repeats.
pub(super) type Present = SmallVec<[VariableId; 2]>;

#[derive(Clone, Default)]
pub(super) struct Presence {
    /// The variables that have values if the test is true.
    pub if_true: Present,
    pub if_false: Present,
    /// What it gives whenever this variable is missing.
    pub if_missing: Option<(VariableId, Value)>,
}

/// What a comparison asks of its left side.
#[derive(Clone, Copy)]
pub(super) enum Relation {
    Equal,
    NotEqual,
    /// The orderings for which it holds.
    Ordered(fn(Ordering) -> bool),
}

impl Presence {
    pub fn giving(variable: VariableId, if_missing: Value) -> Presence {
        let present = Present::from_slice(&[variable]);
        let (if_true, if_false) =
            if is_truthy(&if_missing) { (Present::new(), present) } else { (present, Present::new()) };
        Presence { if_true, if_false, if_missing: Some((variable, if_missing)) }
    }

    /// After an operation that `change` works out for the missing value, if it can.
    pub fn map(&self, change: impl FnOnce(&Value) -> Option<Value>) -> Presence {
        let changed = self.if_missing.as_ref().and_then(|(variable, value)| Some((*variable, change(value)?)));
        changed.map_or_else(Presence::default, |(variable, value)| Presence::giving(variable, value))
    }

    pub fn not(self) -> Presence {
        let if_missing = self.if_missing.map(|(variable, value)| (variable, (!is_truthy(&value)).into()));
        Presence { if_true: self.if_false, if_false: self.if_true, if_missing }
    }

    pub fn and(self, right: Presence) -> Presence {
        let if_false = common(&self.if_false, &both(&self.if_true, &right.if_false));
        Presence { if_true: both(&self.if_true, &right.if_true), if_false, if_missing: None }
    }

    /// `fallback` is the right side's value, if it is a literal.
    pub fn or(self, right: Presence, fallback: Option<Value>) -> Presence {
        match (&self.if_missing, fallback) {
            (Some((variable, value)), Some(fallback)) if !is_truthy(value) => Presence::giving(*variable, fallback),
            _ => self.not().and(right.not()).not(),
        }
    }

    pub fn choose(self, then: Presence, otherwise: Presence) -> Presence {
        let either = |then, otherwise| common(&both(&self.if_true, then), &both(&self.if_false, otherwise));
        Presence {
            if_true: either(&then.if_true, &otherwise.if_true),
            if_false: either(&then.if_false, &otherwise.if_false),
            if_missing: None,
        }
    }

    /// Only what Python and JavaScript agree on is concluded, but for null, which JavaScript orders as 0 and Python
    /// refuses to order at all.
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

/// By Python's rule.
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

fn both(one: &Present, other: &Present) -> Present {
    let mut all: Present = one.iter().chain(other).copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}

fn common(one: &Present, other: &Present) -> Present {
    one.iter().copied().filter(|variable| other.binary_search(variable).is_ok()).collect()
}
