//! Handles an error: by another attempt, by a handler, or by failing the caller.
//!
//! Nothing is set up for errors in advance. When one is raised, the address of the failed instruction identifies its
//! node, and the node's record in the program says how to recover. The choices are tried in this order:
//!
//! 1. the node's `retry`, if it covers the error and has attempts left;
//! 2. the node's `onError`;
//! 3. the `onError` of the entry's `start` node, once per call.
//!
//! If none applies, the call is popped and the search goes on in the caller. An error that leaves a model's tool call
//! goes to the model instead. An error that leaves the fiber's first call is returned to the scheduler.

use super::Interpreter;
use crate::Value;
use crate::bytecode::{Address, Op, Retry};
use crate::error::{Fallible, Fault, Recovery, Site};
use crate::run::{Event, Fiber, State};

/// The steps that raising an error costs, for building its message and its `exc`.
const STEPS_PER_ERROR: i64 = 40;

/// What happens to an error in one call.
#[derive(Clone, Copy)]
pub(crate) enum Unwind<'a> {
    Retry { policy: &'a Retry, delay_ms: u64 },
    Handler { address: Address, is_entry_handler: bool },
    LeaveCall,
}

impl<'a> Interpreter<'a> {
    /// Raises an error at the current instruction. Returns it if nothing in this fiber handles it.
    pub fn raise(&mut self, fault: Fault) -> Fallible<()> {
        self.raise_observed(fault, |_, _, _, _| {})
    }

    /// Like [`raise`](Self::raise), but calls `observe` with each action before taking it. The observer may add events.
    pub fn raise_observed(
        &mut self,
        mut fault: Fault,
        mut observe: impl FnMut(Unwind<'a>, &Fault, &Fiber, &mut Vec<Event>),
    ) -> Fallible<()> {
        self.meter.fuel -= STEPS_PER_ERROR;
        self.meter.record_allocation(fault.0.message.len());
        // The steps for operands are normally charged after all of them have been read. The failed instruction may not
        // have got that far, so they are charged here.
        let failed = self.data.image.code.get(self.data.fiber.frame.next as usize - 1);
        failed.inspect(|op| op.parts(&mut |_, _| self.meter.fuel -= 1));
        self.cancel_own_round();
        let mut nested_calls = String::new();
        loop {
            let frame = &self.data.fiber.frame;
            let site = Site { entry: frame.entry, address: frame.next - 1, path: fault.0.path.take() };
            fault.0.trace.push(site);
            let action = self.choose_action(&fault, site.address);
            observe(action, &fault, self.data.fiber, &mut self.io.events);
            match action {
                Unwind::Retry { policy, delay_ms } => {
                    self.try_again(policy, delay_ms, &fault);
                    return Ok(());
                }
                Unwind::Handler { address, is_entry_handler } => {
                    self.enter_handler(address, is_entry_handler, fault);
                    return Ok(());
                }
                Unwind::LeaveCall => {}
            }
            self.report_nested_calls(&mut nested_calls);
            if !self.data.fiber.leave_frame() {
                return Err(fault);
            }
            match self.end_tool_call() {
                Some(agent) if fault.is_catchable() => {
                    match self.fail_tool_call(agent, &fault, &std::mem::take(&mut nested_calls)) {
                        Ok(()) => return Ok(()),
                        Err(next) => fault = next,
                    }
                }
                Some(agent) => self.cancel_tool_call(agent, &std::mem::take(&mut nested_calls)),
                None => {}
            }
        }
    }

    fn choose_action(&self, fault: &Fault, address: u32) -> Unwind<'a> {
        if !fault.is_catchable() {
            return Unwind::LeaveCall;
        }
        let (image, frame) = (self.data.image, &self.data.fiber.frame);
        let node = image.node_at(address);
        if let Some(policy) = node.retry.as_deref().filter(|retry| self.may_retry(retry, fault, address)) {
            let backoff_ms = policy.backoff_ms.saturating_mul(2_u64.saturating_pow(frame.attempt.saturating_sub(1)));
            return Unwind::Retry { policy, delay_ms: fault.0.retry_after_ms.unwrap_or(backoff_ms) };
        }
        let entry_handler = image.entries[frame.entry as usize].on_error.filter(|_| !frame.has_used_entry_handler);
        match node.on_error.or(entry_handler) {
            Some(address) => Unwind::Handler { address, is_entry_handler: node.on_error.is_none() },
            None => Unwind::LeaveCall,
        }
    }

    fn enter_handler(&mut self, address: Address, is_entry_handler: bool, mut fault: Fault) {
        let (image, frame) = (self.data.image, &mut self.data.fiber.frame);
        frame.has_used_entry_handler |= is_entry_handler;
        frame.node_state = None;
        if let Some(slot) = image.unit_of(frame.entry).exc {
            self.io.pass_error_text(&mut fault.0.message);
            *self.data.local_mut(slot) = fault.to_exc(image);
        }
        self.go_to(address);
    }

    fn may_retry(&self, retry: &Retry, fault: &Fault, address: u32) -> bool {
        self.data.fiber.frame.attempt < retry.attempts
            && fault.0.recovery == Recovery::RetryOrHandler
            && address < retry.end.0
            && retry.on.as_ref().map_or(fault.0.transient, |kinds| kinds.contains(&fault.0.kind))
    }

    fn try_again(&mut self, retry: &Retry, delay_ms: u64, fault: &Fault) {
        if delay_ms > 0 {
            self.data.fiber.state = State::Sleeping(self.start_timer(delay_ms, None));
        }
        self.prepare_correction(fault);
        self.data.fiber.frame.attempt += 1;
        self.go_to(retry.restart);
    }

    /// Withdraws the request that the fiber waits for, and starts its node again from the first attempt.
    ///
    /// The fiber may not be the one that has control, so it sleeps on a timer of no length, as before any other retry.
    pub fn restart_node(&mut self) {
        let Some(attempt) = self.start_of_attempt() else { return };
        self.data.fiber.awaited().for_each(|request| self.io.cancel(request));
        self.data.fiber.state = State::Sleeping(self.start_timer(0, None));
        let frame = &mut self.data.fiber.frame;
        frame.attempt = 1;
        // An agent keeps the tool calls that it has made, so that they do not run twice.
        if frame.agent_state().is_none_or(|agent| agent.tool_messages.is_empty()) {
            frame.node_state = None;
        }
        self.go_to(attempt);
    }

    /// The address at which the waiting node, once it has its `command.key`, begins to build its request.
    pub(super) fn start_of_attempt(&self) -> Option<Address> {
        let (image, waiting_at) = (self.data.image, self.data.fiber.frame.next - 1);
        let mut before = image.node_at(waiting_at).start.0..waiting_at;
        let visit = before.find(|&address| matches!(image.code[address as usize], Op::Visit {}))?;
        Some(Address(visit + 1))
    }

    /// Continues at an address with no operands on the stack.
    pub(super) fn go_to(&mut self, address: Address) {
        let fiber = &mut *self.data.fiber;
        let height = fiber.frame.base as usize + self.data.image.unit_of(fiber.frame.entry).locals.len();
        fiber.stack.resize(height, Value::UNSET);
        fiber.frame.next = address.0;
    }
}
