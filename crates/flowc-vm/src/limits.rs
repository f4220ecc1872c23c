//! The limits of a run, and the meter that holds it to them.

use crate::error::{Fallible, Fault, fault};
use crate::json::MAX_OUTPUT;
use crate::wire::{Decoded, Decoder, Encoder, Wire, wire_struct};

/// What one run may use. Exceeding a limit is a `LimitError`, which no handler catches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(crate) steps: u64,
    pub(crate) memory: u64,
    pub(crate) output: u64,
    pub(crate) depth: u32,
    pub(crate) branches: u32,
    pub(crate) model_calls: u32,
}
wire_struct!(Limits { steps, memory, output, depth, branches, model_calls });

impl Default for Limits {
    #[inline]
    fn default() -> Self {
        Limits {
            steps: 300_000_000,
            memory: 1 << 30,
            output: MAX_OUTPUT,
            depth: 1_000,
            branches: 100_000,
            model_calls: 10_000,
        }
    }
}

impl Limits {
    /// Steps: one for each instruction, and more for one that handles much data. The default is 300 million.
    pub fn steps(self, steps: u64) -> Self {
        Limits { steps, ..self }
    }

    /// Bytes of data held at once, to within a factor of two. The default is 1 GiB.
    pub fn memory(self, memory: u64) -> Self {
        Limits { memory, ..self }
    }

    /// Bytes of one rendered text, request or written outcome. The default is 256 MiB.
    pub fn output(self, output: u64) -> Self {
        Limits { output, ..self }
    }

    /// Calls and branches inside one another. The default is 1,000.
    pub fn depth(self, depth: u32) -> Self {
        Limits { depth, ..self }
    }

    /// Branches under way at once. The default is 100,000.
    pub fn branches(self, branches: u32) -> Self {
        Limits { branches, ..self }
    }

    /// Requests to models. The default is 10,000.
    pub fn model_calls(self, model_calls: u32) -> Self {
        Limits { model_calls, ..self }
    }
}

/// Reading or allocating this many bytes costs a step.
const BYTES_PER_STEP: usize = 32;

/// Counts steps and allocations.
///
/// The interpreter tests one number, `fuel`. Everything else that must interrupt it (the end of a slice, a trace, a
/// due measurement of memory) does so by handing out no more fuel than it wants used.
///
/// Memory is not tracked value by value. Allocations are added up, and when the sum could have used a good part of the
/// headroom, the run's data is walked once to learn what it really holds.
#[derive(Clone)]
pub(crate) struct Meter {
    pub limits: Limits,
    /// Steps before the interpreter must stop and ask for more. Below zero, it is overdrawn.
    pub fuel: i64,
    /// Steps left besides the fuel.
    reserve: i64,
    /// Bytes that may be allocated before the next measurement. Below zero, one is due.
    allowance: i64,
    /// The allowance plus all that has been allocated.
    allowed: i64,
    /// It meters a branch that may yet be dropped, which must therefore leave no mark on shared values.
    pub is_speculative: bool,
}

/// What has been charged to a meter.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub steps: i64,
    pub bytes: i64,
}

fn signed(number: impl TryInto<i64>) -> i64 {
    // Small enough that no sum of a few overflows, and large enough never to be reached.
    number.try_into().unwrap_or(i64::MAX).min(1 << 60)
}

impl Meter {
    #[inline]
    pub fn new(limits: Limits, steps_used: u64) -> Self {
        let reserve = signed(limits.steps) - signed(steps_used);
        let allowance = signed(limits.memory / 2);
        Meter { limits, fuel: 0, reserve, allowance, allowed: allowance, is_speculative: false }
    }

    /// Under new limits the memory is measured at once, since what has been allocated so far is not carried over.
    pub fn set_limits(&mut self, limits: Limits) {
        if limits != self.limits {
            *self = Meter { allowance: -1, allowed: -1, ..Meter::new(limits, self.steps_used()) };
        }
    }

    #[inline]
    pub fn steps_left(&self) -> i64 {
        self.reserve + self.fuel
    }

    pub fn steps_used(&self) -> u64 {
        (signed(self.limits.steps) - self.steps_left()) as u64
    }

    pub fn usage(&self) -> Usage {
        Usage { steps: self.steps_used() as i64, bytes: self.allowed - self.allowance }
    }

    pub fn allowance(&self) -> i64 {
        self.allowance
    }

    /// Charges what was used on another meter, unless this one would have run out of steps, or measured, on the way.
    pub fn try_charge(&mut self, usage: Usage) -> bool {
        let fits = usage.steps < self.steps_left() && usage.bytes <= self.allowance;
        if fits {
            self.reserve -= usage.steps;
            self.allowance -= usage.bytes;
        }
        fits
    }

    /// Hands out up to `steps` of what is left.
    #[inline]
    pub fn refuel(&mut self, steps: i64) {
        let left = self.steps_left();
        self.fuel = steps.min(left);
        self.reserve = left - self.fuel;
    }

    /// Charges steps inside an instruction whose work has no bound of its own.
    #[inline]
    pub fn charge(&mut self, steps: usize) -> Fallible<()> {
        self.fuel -= signed(steps);
        if self.steps_left() >= 0 { Ok(()) } else { Err(self.out_of_steps()) }
    }

    /// Charges for reading that many bytes.
    #[inline]
    pub fn charge_bytes(&mut self, bytes: usize) -> Fallible<()> {
        self.charge(bytes / BYTES_PER_STEP)
    }

    /// Records bytes that have been allocated. Any limit that this exceeds is noticed before the next instruction.
    #[inline(always)]
    pub fn record_allocation(&mut self, bytes: usize) {
        if bytes != 0 {
            self.fuel -= (bytes / BYTES_PER_STEP) as i64;
            self.allowance -= bytes as i64;
            if self.allowance < 0 {
                self.refuel(0);
            }
        }
    }

    /// Records bytes that the run holds for the host's sake, which cost the flow no steps.
    pub fn record_host_allocation(&mut self, bytes: usize) {
        self.allowance -= bytes as i64;
    }

    /// Asks for bytes that are about to be allocated, when the flow decides how many.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Fallible<()> {
        self.check_size(bytes)?;
        self.record_allocation(bytes);
        self.charge(0)
    }

    /// Checks that something of this size could be held at all.
    #[inline]
    pub fn check_size(&self, bytes: usize) -> Fallible<()> {
        // What is overdrawn was allocated by this same instruction, and so is still held.
        if signed(bytes) - self.allowance.min(0) <= signed(self.limits.memory) {
            Ok(())
        } else {
            Err(self.out_of_memory())
        }
    }

    #[inline]
    pub fn needs_measurement(&self) -> bool {
        self.allowance < 0
    }

    pub fn record_measurement(&mut self, held: usize) -> Fallible<()> {
        let limit = signed(self.limits.memory);
        let headroom = limit - signed(held);
        // The walk is paid for by the steps that this much allocation costs.
        let allowance = (headroom / 2).max(limit / 8);
        self.allowed += allowance - std::mem::replace(&mut self.allowance, allowance);
        if headroom >= 0 { Ok(()) } else { Err(self.out_of_memory()) }
    }

    /// Checks that one more call or branch fits inside `depth` others.
    #[inline]
    pub fn check_depth(&self, depth: u32) -> Fallible<()> {
        let limit = self.limits.depth;
        if depth < limit {
            Ok(())
        } else {
            Err(fault!(Limit, "the run exceeded its depth limit of {limit} calls and branches"))
        }
    }

    #[cold]
    pub fn out_of_steps(&self) -> Fault {
        fault!(Limit, "the run exceeded its step limit of {}", self.limits.steps)
    }

    #[cold]
    fn out_of_memory(&self) -> Fault {
        fault!(Limit, "the run exceeded its memory limit of {} bytes", self.limits.memory)
    }

    /// The error for text of `length` bytes, which exceeds the output limit or the memory limit.
    #[cold]
    pub fn text_too_large(&self, length: usize) -> Fault {
        if length as u64 > self.limits.output { too_large("a text", self.limits.output) } else { self.out_of_memory() }
    }
}

impl Wire for Meter {
    fn encode(&self, encoder: &mut Encoder) {
        (self.limits, (self.steps_used(), self.allowance)).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        let (limits, (steps_used, allowance)): (Limits, (u64, i64)) = decoder.read()?;
        let fresh = Meter::new(limits, steps_used);
        Ok(Meter { allowance: allowance.clamp(-1, fresh.allowance), ..fresh })
    }
}

pub(crate) fn too_large(what: &str, limit: u64) -> Fault {
    fault!(Limit, "{what} exceeded the output limit of {limit} bytes")
}
