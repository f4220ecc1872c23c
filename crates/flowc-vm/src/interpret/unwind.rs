//! Finds what happens after an error: another attempt, a handler, or the failure of the caller.

use super::Interpreter;
use crate::Value;
use crate::bytecode::{Address, Retry};
use crate::error::{Fallible, Fault, Recovery, Site};
use crate::run::State;

/// What raising an error costs: its message and its `exc`.
const STEPS_PER_ERROR: i64 = 40;

impl Interpreter<'_> {
    /// Raises an error at the current instruction. Gives it back if nothing in this fiber handles it.
    pub fn raise(&mut self, mut fault: Fault) -> Fallible<()> {
        self.meter.fuel -= STEPS_PER_ERROR;
        self.meter.record_allocation(fault.0.message.len());
        // An instruction pays for its operands when it has read them all, which this one may not have.
        let failed = self.data.image.code.get(self.data.fiber.frame.next as usize - 1);
        failed.inspect(|op| op.parts(&mut |_, _| self.meter.fuel -= 1));
        let mut private_calls = String::new();
        loop {
            let frame = &self.data.fiber.frame;
            let site = Site { entry: frame.entry, address: frame.next - 1, path: fault.0.path.take() };
            fault.0.trace.push(site);
            if fault.is_catchable() && self.recover(&fault, site.address) {
                return Ok(());
            }
            self.report_private_calls(&mut private_calls);
            if !self.data.fiber.leave_frame() {
                return Err(fault);
            }
            match self.end_tool_call() {
                Some(agent) if fault.is_catchable() => {
                    match self.fail_tool_call(agent, &fault, &std::mem::take(&mut private_calls)) {
                        Ok(()) => return Ok(()),
                        Err(next) => fault = next,
                    }
                }
                Some(agent) => self.cancel_tool_call(agent, &std::mem::take(&mut private_calls)),
                None => {}
            }
        }
    }

    fn recover(&mut self, fault: &Fault, address: u32) -> bool {
        let image = self.data.image;
        let node = image.node_at(address);
        if let Some(retry) = node.retry.as_deref().filter(|retry| self.allows(retry, fault, address)) {
            self.try_again(retry, fault);
            return true;
        }
        let frame = &mut self.data.fiber.frame;
        let last_resort =
            || image.entries[frame.entry as usize].on_error.filter(|_| !std::mem::replace(&mut frame.recovered, true));
        let Some(handler) = node.on_error.or_else(last_resort) else { return false };
        frame.node_state = None;
        if let Some(slot) = image.unit_of(frame.entry).exc {
            *self.data.local_mut(slot) = fault.to_exc(image);
        }
        self.go_to(handler);
        true
    }

    fn allows(&self, retry: &Retry, fault: &Fault, address: u32) -> bool {
        self.data.fiber.frame.attempt < retry.attempts
            && fault.0.recovery == Recovery::RetryOrHandler
            && address < retry.end.0
            && retry.on.as_ref().map_or(fault.0.transient, |kinds| kinds.contains(&fault.0.kind))
    }

    fn try_again(&mut self, retry: &Retry, fault: &Fault) {
        let doublings = self.data.fiber.frame.attempt.saturating_sub(1);
        let delay = fault.0.retry_after_ms.unwrap_or(retry.backoff_ms.saturating_mul(2_u64.saturating_pow(doublings)));
        if delay > 0 {
            self.data.fiber.state = State::Sleeping(self.start_timer(delay, None));
        }
        self.prepare_correction(fault);
        self.data.fiber.frame.attempt += 1;
        self.go_to(retry.restart);
    }

    /// Continues at an address with no operands on the stack.
    fn go_to(&mut self, address: Address) {
        let fiber = &mut *self.data.fiber;
        let height = fiber.frame.base as usize + self.data.image.unit_of(fiber.frame.entry).locals.len();
        fiber.stack.resize(height, Value::UNSET);
        fiber.frame.next = address.0;
    }
}
