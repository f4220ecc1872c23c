//! Limits by their names in JSON, as the bindings, test cases and Temporal receive them.
//!
//! The VM enforces some limits itself, and holds them in [`Limits`]. The host enforces the others. [`LimitOverrides`]
//! reads both kinds from one object, and each side then takes its own.

use flowc_vm::{Limits, Object, Value};

/// One limit of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The steps of the VM.
    Steps,
    /// The depth of calls and branches.
    Depth,
    /// The bytes that the run's data may hold.
    Memory,
    /// The branches that are alive at once.
    Branches,
    /// The bytes of a value that is rendered or written out.
    Output,
    /// The calls of models.
    ModelCalls,
    /// The input and output tokens of models.
    Tokens,
    /// The real time for which the host drives the run without a stop.
    TimeMs,
    /// The calls that are in flight at once.
    OpenRequests,
    /// The real time of one call of a script.
    ScriptTimeMs,
    /// The bytes that one call of a script may hold.
    ScriptMemory,
}

impl Limit {
    /// The limits that the VM enforces, which a snapshot keeps.
    pub const OF_VM: [Limit; 7] =
        [Limit::Steps, Limit::Depth, Limit::Memory, Limit::Branches, Limit::Output, Limit::ModelCalls, Limit::Tokens];

    /// The limits that the host enforces.
    pub const OF_HOST: [Limit; 4] = [Limit::TimeMs, Limit::OpenRequests, Limit::ScriptTimeMs, Limit::ScriptMemory];

    /// Its name in JSON, such as `modelCalls`.
    pub fn name(self) -> &'static str {
        match self {
            Limit::Steps => "steps",
            Limit::Depth => "depth",
            Limit::Memory => "memory",
            Limit::Branches => "branches",
            Limit::Output => "output",
            Limit::ModelCalls => "modelCalls",
            Limit::Tokens => "tokens",
            Limit::TimeMs => "timeMs",
            Limit::OpenRequests => "openRequests",
            Limit::ScriptTimeMs => "scriptTimeMs",
            Limit::ScriptMemory => "scriptMemory",
        }
    }

    fn minimum(self) -> u64 {
        u64::from(self == Limit::OpenRequests)
    }
}

/// Why an object of limits cannot be used. The message follows the name of the option, as in "`limits` has no `speed`".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidLimits {
    /// The value has this type, and is not an object.
    #[error("must be an object, not {0}")]
    NotAnObject(&'static str),
    /// A key names none of the limits that the caller accepts.
    #[error("has no `{name}`; the limits are {}", Vec::from_iter(accepted.iter().map(|limit| limit.name())).join(", "))]
    Unknown {
        /// The key.
        name: String,
        /// The limits that the caller accepts.
        accepted: Vec<Limit>,
    },
    /// The amount for this limit is not a whole number in its range.
    #[error("needs a whole number from {} up for `{}`", .0.minimum(), .0.name())]
    BadAmount(Limit),
}

/// The limits that a user has set. All others keep their values.
#[derive(Clone, Debug, Default)]
pub struct LimitOverrides(Vec<(Limit, u64)>);

impl LimitOverrides {
    /// Reads an object such as `{"steps": 1000}`, whose keys must be among `accepted`.
    pub fn from_value(value: &Value, accepted: &[Limit]) -> Result<LimitOverrides, InvalidLimits> {
        let fields = value.as_object().ok_or(InvalidLimits::NotAnObject(value.description()))?;
        let read = |(name, amount): (&str, &Value)| {
            let unknown = || InvalidLimits::Unknown { name: name.to_owned(), accepted: accepted.to_vec() };
            let limit = accepted.iter().copied().find(|limit| limit.name() == name).ok_or_else(unknown)?;
            let amount = amount.to_serde::<u64>().ok().filter(|&amount| amount >= limit.minimum());
            Ok((limit, amount.ok_or(InvalidLimits::BadAmount(limit))?))
        };
        fields.iter().map(read).collect()
    }

    /// The overrides that turn `base` into `limits`.
    pub(crate) fn between(base: Limits, limits: Limits) -> LimitOverrides {
        let changed = limits.amounts().into_iter().zip(base.amounts()).map(|(new, old)| (new != old).then_some(new));
        Limit::OF_VM.into_iter().zip(changed).filter_map(|(limit, amount)| Some((limit, amount?))).collect()
    }

    /// The object that [`from_value`](Self::from_value) reads.
    pub fn to_object(&self) -> Object {
        self.0.iter().map(|&(limit, amount)| (limit.name(), amount.into())).collect()
    }

    /// The amount that was set for a limit.
    pub fn get(&self, limit: Limit) -> Option<u64> {
        self.0.iter().rev().find(|(each, _)| *each == limit).map(|&(_, amount)| amount)
    }

    /// Changes the VM's limits that were set, and keeps the others.
    pub fn apply(&self, limits: Limits) -> Limits {
        self.0.iter().fold(limits, |limits, &(limit, amount)| {
            let small_amount = u32::try_from(amount).unwrap_or(u32::MAX);
            match limit {
                Limit::Steps => limits.steps(amount),
                Limit::Depth => limits.depth(small_amount),
                Limit::Memory => limits.memory(amount),
                Limit::Branches => limits.branches(small_amount),
                Limit::Output => limits.output(amount),
                Limit::ModelCalls => limits.model_calls(small_amount),
                Limit::Tokens => limits.tokens(amount),
                Limit::TimeMs | Limit::OpenRequests | Limit::ScriptTimeMs | Limit::ScriptMemory => limits,
            }
        })
    }
}

impl FromIterator<(Limit, u64)> for LimitOverrides {
    fn from_iter<I: IntoIterator<Item = (Limit, u64)>>(amounts: I) -> Self {
        LimitOverrides(amounts.into_iter().collect())
    }
}
