//! Evaluates the tests of JSONPath filter selectors, such as `[?@.price < 10]`.
//!
//! Filters follow RFC 9535, and not the rules of conditions or expressions. No value is converted, so `true` does not
//! equal `1`. Only two numbers or two strings can be ordered, and any other ordering is simply false. An operand may
//! also be *nothing*, when its query selects no value, and nothing equals only nothing.

use std::borrow::Cow;

use super::{Evaluation, STEPS_PER_VISIT, follow};
use crate::bytecode::Comparison;
use crate::bytecode::json_path::{Comparable, Query, Test};
use crate::error::Fallible;
use crate::limits::Meter;
use crate::python;
use crate::value::{Value, View};

impl<'v> Evaluation<'v, '_> {
    /// Evaluates a test, with `current` as the value of `@`.
    pub(super) fn holds(&mut self, test: &Test, current: &'v Value) -> Fallible<bool> {
        self.meter.charge(STEPS_PER_VISIT)?;
        match test {
            Test::Any(tests) => self.any_equals(true, tests, current),
            Test::All(tests) => Ok(!self.any_equals(false, tests, current)?),
            Test::Not(test) => Ok(!self.holds(test, current)?),
            Test::Exists(query) => Ok(self.count(query, current)?.0 > 0),
            Test::Equal(left, right) => self.compare(left, right, current, false, true),
            Test::Less { left, right, or_equal } => self.compare(left, right, current, true, *or_equal),
            Test::Matches { text, pattern, whole } => self.matches(text, pattern, *whole, current),
        }
    }

    /// Returns whether any of the tests evaluates to `wanted`.
    fn any_equals(&mut self, wanted: bool, tests: &[Test], current: &'v Value) -> Fallible<bool> {
        for test in tests {
            if self.holds(test, current)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns true if `left` is less than `right` and `if_less` is set, or if they are equal and `if_equal` is set.
    fn compare(
        &mut self,
        left: &Comparable,
        right: &Comparable,
        current: &'v Value,
        if_less: bool,
        if_equal: bool,
    ) -> Fallible<bool> {
        Ok(match (self.value(left, current)?, self.value(right, current)?) {
            (Some(left), Some(right)) => {
                if_less && is_less(&left, &right, self.meter)? || if_equal && is_equal(&left, &right, self.meter)?
            }
            (None, None) => if_equal,
            _ => false,
        })
    }

    fn matches(&mut self, text: &Comparable, pattern: &Comparable, whole: bool, current: &'v Value) -> Fallible<bool> {
        let (text, pattern) = (self.value(text, current)?, self.value(pattern, current)?);
        match (text.as_deref().and_then(Value::as_str), pattern.as_deref().and_then(Value::as_str)) {
            (Some(text), Some(pattern)) => self.patterns.matches(pattern, whole, text, self.meter),
            _ => Ok(false),
        }
    }

    /// Evaluates an operand. `None` is the RFC's "nothing".
    fn value<'q>(&mut self, comparable: &'q Comparable, current: &'v Value) -> Fallible<Option<Cow<'q, Value>>>
    where
        'v: 'q,
    {
        self.meter.charge(1)?;
        let counted = |count: usize| Cow::Owned(Value::from(count as i64));
        Ok(match comparable {
            Comparable::Literal(value) => Some(Cow::Borrowed(value)),
            Comparable::Only(query) => {
                let (count, first) = self.count(query, current)?;
                first.filter(|_| count == 1).map(Cow::Borrowed)
            }
            Comparable::Count(query) => Some(counted(self.count(query, current)?.0)),
            Comparable::Length(inner) => match self.value(inner, current)?.as_deref().map(Value::view) {
                Some(View::Text(text)) => {
                    Some(counted(self.meter.charge_bytes(text.len()).map(|()| text.chars().count())?))
                }
                Some(View::Array(items)) => Some(counted(items.len())),
                Some(View::Object(object)) => Some(counted(object.len())),
                _ => None,
            },
        })
    }

    /// Returns the number of values that the query selects, and the first of them.
    fn count(&mut self, query: &Query, current: &'v Value) -> Fallible<(usize, Option<&'v Value>)> {
        self.meter.charge(2 * query.segments.len())?;
        if query.is_singular() {
            let found = follow(query, self.start(query, current), self.meter)?;
            return Ok((usize::from(found.is_some()), found));
        }
        let selected = self.select(query, current)?;
        Ok((selected.len(), selected.first().copied()))
    }
}

fn is_less(left: &Value, right: &Value, meter: &mut Meter) -> Fallible<bool> {
    let is_ordered = left.is_text() && right.is_text() || left.as_f64().is_some() && right.as_f64().is_some();
    Ok(is_ordered && python::compare(Comparison::Less, left, right, meter)?)
}

fn is_equal(left: &Value, right: &Value, meter: &mut Meter) -> Fallible<bool> {
    meter.charge(2)?;
    match (left.view(), right.view()) {
        (View::Array(left), View::Array(right)) if left.len() == right.len() => {
            for (left, right) in left.iter().zip(right) {
                if !is_equal(left, right, meter)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (View::Object(left), View::Object(right)) if left.len() == right.len() => {
            meter.charge(STEPS_PER_VISIT * left.len())?;
            for (key, value) in left.entries() {
                meter.charge_bytes(key.as_bytes().len())?;
                if !right.find(key.probe()).map_or(Ok(false), |other| is_equal(value, other, meter))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (View::Array(_) | View::Object(_), _) => Ok(false),
        (View::Text(text), _) => meter.charge_bytes(text.len()).map(|()| left == right),
        _ if left.as_big_integer().is_some() || right.as_big_integer().is_some() => python::equal(left, right, meter),
        _ => Ok(left == right),
    }
}
