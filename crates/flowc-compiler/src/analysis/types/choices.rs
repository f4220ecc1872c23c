//! The values that a text or a number must be among: those of an enum, or the words that a flow assigns to a variable.

use std::rc::Rc;

use flowc_vm::Value;

/// How many words a type lists if no enum declares them.
const MAX_INFERRED: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Choices {
    pub values: Rc<[Value]>,
    /// One bit for each of the first values, which is set if a test has ruled that value out.
    excluded: u128,
    pub is_declared: bool,
}

/// Whether two values are equal in an expression, in which `1` equals `1.0`.
pub(super) fn are_equal(one: &Value, other: &Value) -> bool {
    one == other || one.as_f64().is_some() && one.as_f64() == other.as_f64()
}

fn bit(position: usize) -> u128 {
    u32::try_from(position).ok().and_then(|position| 1_u128.checked_shl(position)).unwrap_or(0)
}

impl Choices {
    pub fn new(values: impl IntoIterator<Item = Value>, is_declared: bool) -> Choices {
        Choices { values: values.into_iter().collect(), excluded: 0, is_declared }
    }

    /// Returns the values that no test has ruled out.
    pub fn possible(&self) -> impl Iterator<Item = &Value> {
        self.values.iter().enumerate().filter(|&(at, _)| self.excluded & bit(at) == 0).map(|(_, value)| value)
    }

    pub fn retain(mut self, is_kept: impl Fn(&Value) -> bool) -> Choices {
        let excluded = self.values.iter().enumerate().take(u128::BITS as usize).filter(|(_, value)| !is_kept(value));
        self.excluded = excluded.fold(self.excluded, |all, (at, _)| all | bit(at));
        self
    }

    fn has_same_values(&self, other: &Choices) -> bool {
        Rc::ptr_eq(&self.values, &other.values) || self.values == other.values
    }

    pub fn covers(&self, other: &Choices) -> bool {
        if self.has_same_values(other) {
            return self.excluded & !other.excluded == 0;
        }
        other.values.len() <= MAX_INFERRED && other.possible().all(|value| self.possible().any(|own| own == value))
    }

    /// Returns choices that cover both, or `None` if there would be too many.
    pub fn join(&self, other: &Choices) -> Option<Choices> {
        if self.has_same_values(other) {
            return Some(Choices { excluded: self.excluded & other.excluded, ..self.clone() });
        }
        let (long, short) = if self.values.len() >= other.values.len() { (self, other) } else { (other, self) };
        if short.values.len() > MAX_INFERRED {
            return None;
        }
        let added = Vec::from_iter(short.values.iter().filter(|value| !long.values.contains(value)).cloned());
        let all = match added.len() {
            0 => Choices { excluded: 0, ..long.clone() },
            count if long.values.len() + count > MAX_INFERRED => return None,
            _ => Choices::new(long.values.iter().cloned().chain(added), false),
        };
        Some(all.retain(|value| long.possible().chain(short.possible()).any(|possible| possible == value)))
    }
}
