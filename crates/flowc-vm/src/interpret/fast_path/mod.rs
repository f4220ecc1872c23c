//! The interpreter's fast path: a second loop for the common cases of the common instructions.
//!
//! The general loop can handle any operand and any error, which makes it large. This loop executes [`FastOp`]s instead.
//! They are specialised forms of the instructions, which `predecode.rs` prepares when a program is loaded: for example,
//! "compare a local with this integer and jump".
//!
//! Every fast operation follows the same rules:
//!
//! - It cannot fail. If it meets anything unusual, such as an unexpected type, an overflow or an unset local, it
//!   returns `None`. The general loop then executes the original instruction, and raises the error if there is one.
//! - It changes nothing before it knows that it will succeed, so that the general loop can start that instruction
//!   afresh.
//! - It gives the same result and charges the same steps as the general loop.
//!
//! A new instruction does not need a fast form. Add one only if a benchmark shows a gain.

mod predecode;

use std::cmp::Ordering;

pub(crate) use self::predecode::Predecoded;
use self::predecode::{CONSTANT, DICTIONARY, FastOp, FastSink, FastSource};
use crate::bytecode::{DataType, Truthiness};
use crate::javascript::mask_accepts;
use crate::limits::Meter;
use crate::run::{Fiber, Frame};
use crate::value::{CachedKey, Repr, Value, prefetch_elements};
use crate::{javascript, python};

/// Runs a fiber until it runs out of fuel or reaches an instruction that needs the general loop.
#[inline(never)]
pub(super) fn run(predecoded: &Predecoded, constants: &[Value], fiber: &mut Fiber, meter: &mut Meter) {
    let (mut next, base) = (fiber.frame.next, fiber.frame.base as usize);
    let mut fast_loop =
        FastLoop { cached_keys: &predecoded.cached_keys, inputs: &predecoded.inputs, constants, fiber, meter, base };
    while fast_loop.meter.fuel > 0
        && let Some(fast_op) = predecoded.code.get(next as usize)
        && let Some(following) = fast_loop.step(fast_op, next + 1)
    {
        fast_loop.meter.fuel -= 1;
        next = following;
    }
    fast_loop.fiber.frame.next = next;
}

/// The state that the fast path works on.
struct FastLoop<'a> {
    cached_keys: &'a [CachedKey],
    inputs: &'a [(u32, DataType)],
    constants: &'a [Value],
    fiber: &'a mut Fiber,
    meter: &'a mut Meter,
    /// A copy of `fiber.frame.base`: the position of the current call's first local on the stack.
    base: usize,
}

/// Compares two numbers. Returns `None` for other values, and where converting an integer to a float could round it.
#[inline(always)]
fn order(left: &Value, right: &Value) -> Option<Ordering> {
    let exactly = |value: &Value| match value.0 {
        Repr::Float(bits) => Some(f64::from_bits(bits)),
        Repr::Integer(number) => (number.unsigned_abs() >> 53 == 0).then_some(number as f64),
        _ => None,
    };
    match (&left.0, &right.0) {
        (Repr::Integer(left), Repr::Integer(right)) => Some(left.cmp(right)),
        _ => exactly(left)?.partial_cmp(&exactly(right)?),
    }
}

impl FastLoop<'_> {
    /// Executes one operation, and returns the address to continue at. Returns `None`, with nothing changed, if the
    /// general loop must execute it.
    #[inline(always)]
    fn step(&mut self, fast_op: &FastOp, next: u32) -> Option<u32> {
        let jump_if = |holds: bool, target: u32| {
            if holds {
                // This hint forces a branch, which the processor can predict, instead of a conditional move.
                std::hint::cold_path();
                return Some(target);
            }
            Some(next)
        };
        match *fast_op {
            FastOp::None => return None,
            FastOp::Jump { target } => return Some(target),
            FastOp::JumpIf { truth, when, pops, target, ref subject } => {
                let subject = self.read(subject).filter(|subject| !subject.is_unset())?;
                let holds = match truth {
                    Truthiness::JavaScript => javascript::is_truthy(subject),
                    Truthiness::Python => python::is_truthy(subject),
                    Truthiness::NotNull => !subject.is_null(),
                };
                self.discard(pops);
                return jump_if(holds == when, target);
            }
            FastOp::CompareInteger { accepted, pops, target, ref subject, integer } => {
                let order = order(self.read(subject)?, &std::mem::ManuallyDrop::new(integer.into()))?;
                self.pop_numbers(pops);
                return jump_if(mask_accepts(accepted, order), target);
            }
            FastOp::EqualsInlineText { when, pops, target, ref subject, word } => {
                let holds = match self.read(subject)?.0 {
                    Repr::InlineText(subject) => subject == word,
                    Repr::Null | Repr::Text(_) | Repr::LongText(_) => false,
                    _ => return None,
                };
                self.discard(pops);
                return jump_if(holds == when, target);
            }
            FastOp::Compare { accepted, pops, target, ref left, ref right } => {
                let order = order(self.read(left)?, self.read(right)?)?;
                self.pop_numbers(pops);
                return jump_if(mask_accepts(accepted, order), target);
            }
            FastOp::Copy { ref from, into } => {
                let value =
                    self.read(from).filter(|value| !value.is_unset() && fits_nesting_limit(value, into))?.clone();
                self.write(into, value);
            }
            FastOp::CopyConstant { index, into } => {
                let value = self.constants.get(index as usize).filter(|value| fits_nesting_limit(value, into))?.clone();
                self.write(into, value);
            }
            FastOp::Pop { into } => {
                let value = self.fiber.stack.pop_if(|value| fits_nesting_limit(value, into))?;
                self.write(into, value);
            }
            FastOp::ArithmeticInteger { operator, pops, ref left, into, integer } => {
                let right = std::mem::ManuallyDrop::new(integer.into());
                let result = python::fast_arithmetic(operator, self.read(left)?, &right)?;
                self.pop_numbers(pops);
                self.write(into, result);
            }
            FastOp::Arithmetic { operator, pops, ref left, ref right, into } => {
                let result = python::fast_arithmetic(operator, self.read(left)?, self.read(right)?)?;
                self.pop_numbers(pops);
                self.write(into, result);
            }
            FastOp::Next { cursor, done, into } => {
                let cursor = self.fiber.stack.get_mut(self.base + cursor as usize..)?.first_chunk_mut()?;
                let [Value(Repr::Array(items)), Value(Repr::Integer(position))] = cursor else { return None };
                let Some(element) = items.items().get(*position as usize) else {
                    cursor.iter_mut().for_each(|slot| slot.assign(Value::UNSET));
                    return Some(done);
                };
                prefetch_elements(items.items(), *position as usize);
                let element = fits_nesting_limit(element, into).then(|| element.clone())?;
                *position += 1;
                self.write(into, element);
            }
            FastOp::Push { slot, ref from } => {
                let item = self.take(from, |item| item.is_known_to_fit(1))?;
                let mut allocated = 0;
                self.fiber.stack[self.base + slot as usize].push(item, &mut allocated);
                self.meter.record_allocation(allocated);
            }
            FastOp::Input { first, count } => {
                let fits = |&(cached_key, data_type): &(u32, DataType)| {
                    self.cached_keys[cached_key as usize]
                        .find(&self.fiber.dictionary)
                        .is_some_and(|given| data_type.matches(given))
                };
                let steps = i64::from(count / 2);
                let inputs = self.inputs.get(first as usize..)?.get(..count as usize)?;
                self.meter.fuel -= (steps < self.meter.fuel && inputs.iter().all(fits)).then_some(steps)?;
            }
            FastOp::Parameter { data_type, slot } => {
                self.fiber.stack.get(self.base + slot as usize).filter(|value| data_type.matches(value))?;
            }
            FastOp::Call { entry, start, arguments, locals } => {
                return self.call(entry, next, arguments as usize, locals as usize).then_some(start);
            }
            FastOp::Return { ref from } => return self.return_to_caller(from),
        }
        Some(next)
    }

    /// Borrows the value of a source. The result may be an unset local, which the caller must check for.
    #[inline(always)]
    fn read(&self, operand: &FastSource) -> Option<&Value> {
        let mut value = match operand.root {
            DICTIONARY => &self.fiber.dictionary,
            CONSTANT => return self.constants.get(operand.first as usize),
            slot => self.fiber.stack.get(self.base + usize::from(slot))?,
        };
        if operand.count > 0 {
            let first = operand.first as usize;
            for cached_key in self.cached_keys.get(first..first + usize::from(operand.count))? {
                let Some(inner) = cached_key.find(value) else {
                    return operand.missing_is_null.then_some(&Value::NULL);
                };
                value = inner;
            }
        }
        Some(value)
    }

    /// Clones the value of a source, or pops the stack if there is no source. Does nothing unless `is_wanted` accepts
    /// the value.
    #[inline(always)]
    fn take(&mut self, from: &Option<FastSource>, is_wanted: impl FnOnce(&Value) -> bool) -> Option<Value> {
        match from {
            Some(from) => self.read(from).filter(|value| !value.is_unset() && is_wanted(value)).cloned(),
            None => self.fiber.stack.pop_if(|value| is_wanted(value)),
        }
    }

    /// Pops up to two operands that are known to be numbers, and so need no destructor.
    #[inline(always)]
    fn pop_numbers(&mut self, pops: u8) {
        if pops > 0 {
            std::mem::forget(self.fiber.stack.pop());
            if pops > 1 {
                std::mem::forget(self.fiber.stack.pop());
            }
        }
    }

    /// Pops an instruction's single operand, if it was on the stack.
    #[inline(always)]
    fn discard(&mut self, pops: u8) {
        if pops > 0
            && let Some(value) = self.fiber.stack.pop()
        {
            value.discard();
        }
    }

    /// Stores a value. The caller has checked it with [`fits_nesting_limit`].
    #[inline(always)]
    fn write(&mut self, into: FastSink, value: Value) {
        match into {
            FastSink::Stack => self.fiber.stack.push(value),
            FastSink::Local(slot) => self.fiber.stack[self.base + slot as usize].assign(value),
            FastSink::Key(index) => {
                put(&mut self.fiber.dictionary, &self.cached_keys[index as usize], value, self.meter)
            }
        }
    }

    /// Enters a call. Returns false if the call would need to allocate, or would exceed a limit.
    #[inline(always)]
    fn call(&mut self, entry: u32, next: u32, arguments: usize, locals: usize) -> bool {
        let fiber = &mut *self.fiber;
        let base = fiber.stack.len() - arguments;
        let has_room = fiber.callers.len() < fiber.callers.capacity() && base + locals <= fiber.stack.capacity();
        if !has_room || fiber.depth() >= self.meter.limits.depth || base > Frame::HIGHEST_BASE {
            return false;
        }
        for _ in arguments..locals {
            fiber.stack.push(Value::UNSET);
        }
        self.meter.fuel -= locals as i64 / 4;
        fiber.frame.next = next;
        fiber.callers.push(std::mem::replace(&mut fiber.frame, Frame::new(entry, 0, base)));
        self.base = base;
        true
    }

    /// Returns from a call that a `runFlow` node made. The general loop handles returns from a model's tool call, and
    /// from a fiber's outermost call.
    #[inline(always)]
    fn return_to_caller(&mut self, from: &Option<FastSource>) -> Option<u32> {
        self.fiber.callers.last().filter(|caller| caller.node_state.is_none())?;
        let value = self.take(from, |_| true)?;
        self.fiber.leave_frame();
        self.fiber.stack.push(value);
        self.base = self.fiber.frame.base as usize;
        Some(self.fiber.frame.next)
    }
}

/// Returns whether the value is known to be shallow enough to store in this sink.
#[inline(always)]
fn fits_nesting_limit(value: &Value, into: FastSink) -> bool {
    !matches!(into, FastSink::Key(_)) || value.is_known_to_fit(1)
}

/// Sets a constant key of the dictionary, and overwrites it directly if its inline cache hits.
#[inline(always)]
pub(super) fn put(dictionary: &mut Value, cached_key: &CachedKey, value: Value, meter: &mut Meter) {
    match cached_key.cached_place(dictionary, &value) {
        Some(place) => place.assign(value),
        None => put_slow(dictionary, cached_key, value, meter),
    }
}

#[inline(never)]
fn put_slow(dictionary: &mut Value, cached_key: &CachedKey, value: Value, meter: &mut Meter) {
    let mut allocated = 0;
    cached_key.put(dictionary, value, &mut allocated);
    meter.record_allocation(allocated);
}
