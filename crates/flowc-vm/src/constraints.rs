//! The bounds and the pattern of a typed variable, such as `minimum` and `maxLength`.
//!
//! They have the names and the meaning of JSON Schema's keywords. Each one restricts values of a single type, and
//! accepts all others. `variable.rs` checks them after it has converted a value to its declared type. The compiler and
//! migration use the same check, so they cannot disagree with a run.

use crate::bytecode::Comparison;
use crate::error::Fallible;
use crate::json::preview;
use crate::limits::{Limits, Meter};
use crate::regex::{Dialect, Matcher, Pattern, PatternError, RegexFlags};
use crate::wire::wire_struct;
use crate::{Value, python};

/// The bounds and the pattern of a [`Variable`](crate::bytecode::Variable). All bounds are inclusive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    /// The least number.
    pub minimum: Option<Value>,
    /// The greatest number.
    pub maximum: Option<Value>,
    /// The fewest characters of a text.
    pub min_length: Option<u32>,
    /// The most characters of a text.
    pub max_length: Option<u32>,
    /// The fewest elements of an array.
    pub min_items: Option<u32>,
    /// The most elements of an array.
    pub max_items: Option<u32>,
    /// A regular expression that must match some part of a text.
    pub pattern: Option<String>,
}
wire_struct!(Constraints { minimum, maximum, min_length, max_length, min_items, max_items, pattern });

/// How a value breaks a constraint, as the two phrases of "must be …, but is …".
pub struct Violation {
    /// What the constraint asks for, such as "at least 18".
    pub wanted: String,
    /// What the value is instead, such as "12".
    pub found: String,
}

impl Constraints {
    /// Checks that a text can be used as a [`pattern`](Self::pattern).
    pub fn check_pattern(pattern: &str) -> Result<(), PatternError> {
        Pattern::parse(pattern, Dialect::JsonSchema, RegexFlags::default()).map(drop)
    }

    /// Returns each constraint that is set, under its name in a flow file and in JSON Schema.
    pub fn keywords(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        let count = |count: Option<u32>| count.map(|count| i64::from(count).into());
        let all = [
            ("minimum", self.minimum.clone()),
            ("maximum", self.maximum.clone()),
            ("minLength", count(self.min_length)),
            ("maxLength", count(self.max_length)),
            ("minItems", count(self.min_items)),
            ("maxItems", count(self.max_items)),
            ("pattern", self.pattern.as_deref().map(Value::from)),
        ];
        all.into_iter().filter_map(|(keyword, value)| Some((keyword, value?)))
    }

    /// Whether these constraints are certain to accept every value that `other` accepts.
    pub fn is_implied_by(&self, other: &Constraints) -> bool {
        let meter = &mut Meter::new(Limits::default(), 0);
        let mut keeps = |ours: &Option<Value>, theirs: &Option<Value>, comparison| match (ours, theirs) {
            (Some(ours), Some(theirs)) => python::compare(comparison, ours, theirs, meter).unwrap_or(false),
            _ => ours.is_none(),
        };
        let keeps_counts = |[min, max]: [Option<u32>; 2], [other_min, other_max]: [Option<u32>; 2]| {
            min.unwrap_or(0) <= other_min.unwrap_or(0) && max.unwrap_or(u32::MAX) >= other_max.unwrap_or(u32::MAX)
        };
        keeps(&self.minimum, &other.minimum, Comparison::LessOrEqual)
            && keeps(&self.maximum, &other.maximum, Comparison::GreaterOrEqual)
            && keeps_counts([self.min_length, self.max_length], [other.min_length, other.max_length])
            && keeps_counts([self.min_items, self.max_items], [other.min_items, other.max_items])
            && (self.pattern.is_none() || self.pattern == other.pattern)
    }

    /// Returns how `value` breaks a constraint, for a caller outside a run. The work is deducted from `steps`, and
    /// nothing is found if they run out.
    pub fn violation(&self, value: &Value, steps: &mut usize) -> Option<Violation> {
        let mut meter = Meter::new(Limits::default().steps(*steps as u64), 0);
        let violation = self.check(value, &mut meter).ok().flatten();
        *steps = usize::try_from(meter.steps_left()).unwrap_or(0);
        violation
    }

    /// Returns how `value` breaks a constraint, if it does.
    pub(crate) fn check(&self, value: &Value, meter: &mut Meter) -> Fallible<Option<Violation>> {
        if let Some(text) = value.as_str() {
            return self.check_text(text, value, meter);
        }
        if let Some(items) = value.as_array() {
            return Ok(self.count_violation(items.len()));
        }
        let bounds = [(&self.minimum, Comparison::Less, "at least"), (&self.maximum, Comparison::Greater, "at most")];
        for (bound, beyond, side) in bounds {
            if let Some(bound) = bound.as_ref().filter(|_| value.as_f64().is_some())
                && python::compare(beyond, value, bound, meter)?
            {
                return Ok(Some(Violation { wanted: format!("{side} {}", preview(bound)), found: preview(value) }));
            }
        }
        Ok(None)
    }

    /// Returns how an array of this length breaks a constraint, if it does.
    pub fn count_violation(&self, length: usize) -> Option<Violation> {
        let (side, bound) = broken_bound(length, self.min_items, self.max_items)?;
        let wanted = format!("an array of {side} {}", counted(bound, "item"));
        Some(Violation { wanted, found: format!("an array of {}", counted(length, "item")) })
    }

    fn check_text(&self, text: &str, value: &Value, meter: &mut Meter) -> Fallible<Option<Violation>> {
        meter.charge_bytes(text.len())?;
        let length = text.chars().count();
        if let Some((side, bound)) = broken_bound(length, self.min_length, self.max_length) {
            let wanted = format!("{side} {} long", counted(bound, "character"));
            return Ok(Some(Violation { wanted, found: format!("{} long", counted(length, "character")) }));
        }
        let Some(written) = &self.pattern else { return Ok(None) };
        let pattern = Pattern::metered(written, Dialect::JsonSchema, RegexFlags::default(), meter)?;
        let is_unmatched = Matcher::new(&pattern, text, meter)?.next_match(meter)?.is_none();
        let wanted = || format!("text that matches the pattern `{written}`");
        Ok(is_unmatched.then(|| Violation { wanted: wanted(), found: preview(value) }))
    }
}

/// Returns the bound that a count is outside of, and the words that go before it.
fn broken_bound(count: usize, min: Option<u32>, max: Option<u32>) -> Option<(&'static str, usize)> {
    let [min, max] = [min, max].map(|bound| bound.map(|bound| bound as usize));
    let (side, bound) = match (min, max) {
        (Some(min), _) if count < min => ("at least", min),
        (_, Some(max)) if count > max => ("at most", max),
        _ => return None,
    };
    Some((if min == max { "exactly" } else { side }, bound))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
