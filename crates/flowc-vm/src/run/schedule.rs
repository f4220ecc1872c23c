//! Decides what runs next.
//!
//! Scheduling is depth first, so it needs no queue. A fiber keeps control until it waits or ends, and control then
//! goes to its parent, which starts another branch if it may and otherwise passes control further up. When the root
//! passes it up, the next answer is applied and its fiber has control.

use super::{Event, Fiber, FiberId, NodeVisit, Outcome, RunState, State, Status};
use crate::Value;
use crate::error::{Fallible, Fault, Site};
use crate::interpret::{Exit, Interpreter};
use crate::value::Footprint;

/// A trace pauses the run at this many events, so that an endless flow cannot pile them up.
const TRACE_BATCH: usize = 4096;

impl RunState {
    pub(super) fn advance(&mut self, slice: i64) -> Status {
        let pause_at = self.meter.steps_left().saturating_sub(slice).max(0);
        loop {
            if let Some(result) = &self.result {
                return Status::Finished(Outcome::new(self, result));
            }
            let Some(id) = self.current else {
                if self.rerun_next_script() || self.apply_answer() {
                    continue;
                }
                return Status::Waiting;
            };
            match self.fibers[id].state {
                State::Running => {
                    if !self.run(id, pause_at) {
                        return Status::Paused;
                    }
                }
                State::Joining(_) => self.advance_join(id),
                State::Awaiting { .. } | State::Sleeping(_) | State::Queued => {
                    self.current = self.fibers[id].branch.parent
                }
            }
        }
    }

    /// Lets a fiber run for as long as it may. False if the run must pause instead.
    #[inline]
    fn run(&mut self, id: FiberId, pause_at: i64) -> bool {
        if let Err(fault) = self.check_limits() {
            // The instruction that was about to run takes the blame.
            self.fibers[id].frame.next += 1;
            self.fail(id, fault);
            return true;
        }
        let slice = self.meter.steps_left() - pause_at;
        if slice <= 0 {
            return false;
        }
        // Tracing single-steps, so that the interpreter knows nothing of it.
        let is_batch_full = self.trace && self.report_visit(id);
        self.meter.refuel(if self.trace { 1 } else { slice });
        let use_fast_path = !self.trace;
        match self.interpreter(id).execute(use_fast_path) {
            Ok(Exit::Stopped) => {}
            Ok(Exit::Returned(value)) if id != 0 => {
                drop(value);
                self.branch_ended(id, None);
            }
            Ok(Exit::Returned(value) | Exit::Terminated(value)) => self.end(Ok(value)),
            Err(fault) => self.fail(id, fault),
        }
        !is_batch_full
    }

    fn report_visit(&mut self, id: FiberId) -> bool {
        let fiber = &self.fibers[id];
        let site = Site { entry: fiber.frame.entry, address: fiber.frame.next, path: None };
        let is_visit = self.program.0.image.node_at(site.address).visit.0 == site.address;
        if is_visit {
            self.exchange.events.push(Event::Node(NodeVisit::new(&self.program, site, fiber.branch.number)));
            self.meter.record_host_allocation(size_of::<Event>());
        }
        is_visit && self.exchange.events.len().is_multiple_of(TRACE_BATCH)
    }

    #[inline]
    fn check_limits(&mut self) -> Fallible<()> {
        if self.meter.needs_measurement() {
            self.meter.record_measurement(self.footprint())?;
        }
        if self.meter.steps_left() > 0 { Ok(()) } else { Err(self.meter.out_of_steps()) }
    }

    #[cold]
    fn footprint(&self) -> usize {
        let mut footprint = Footprint::default();
        self.fibers.iter().for_each(|fiber| fiber.measure(&mut footprint));
        footprint.add_all(self.stores.sessions.iter().chain([&*self.stores.variables]));
        footprint.add_all([&*self.stores.agents, &*self.stores.conversation]);
        self.exchange.measure(&mut footprint);
        footprint.bytes
    }

    /// Sends the script of the first queued fiber again, unless it is already out. False if nothing was sent.
    fn rerun_next_script(&mut self) -> bool {
        while let Some(&id) = self.exchange.script_queue.front() {
            match self.fibers.get(id) {
                Some(Fiber { state: State::Queued, .. }) => {
                    self.interpreter(id).rerun_script();
                    return true;
                }
                Some(fiber @ Fiber { state: State::Awaiting { .. }, .. })
                    if matches!(
                        fiber.frame.node_state.as_deref(),
                        Some(super::NodeState::Script { is_rerun: true, .. })
                    ) =>
                {
                    return false;
                }
                // It has had its answer, or was cancelled.
                _ => self.exchange.script_queue.pop_front(),
            };
        }
        false
    }

    /// Takes the next answer. False if there is none.
    fn apply_answer(&mut self) -> bool {
        let Some(((id, request), answer)) = self.answers.pop_front() else { return false };
        // An earlier answer may have cancelled the fiber, or been its timeout.
        if self.fibers.get(id).is_some_and(|fiber| fiber.awaited().any(|awaited| awaited == request)) {
            self.current = Some(id);
            if let Err(fault) = self.interpreter(id).resume(request, &answer) {
                self.fail(id, fault);
            }
        }
        true
    }

    /// Fails the fiber that has control, or else the first one that waits.
    pub(super) fn stop(&mut self, fault: Fault) {
        let mut id = self.current.unwrap_or(0);
        while let State::Joining(join) = &self.fibers[id].state
            && let Some(&child) = join.children.first()
        {
            id = child;
        }
        let fiber = &mut self.fibers[id];
        fiber.awaited().for_each(|request| self.exchange.cancel(request));
        if matches!(std::mem::replace(&mut fiber.state, State::Running), State::Running | State::Sleeping(_)) {
            fiber.frame.next += 1;
        }
        self.fail(id, fault);
    }

    /// Raises an error at the instruction that a fiber is on.
    #[cold]
    pub(super) fn fail(&mut self, mut id: FiberId, mut fault: Fault) {
        loop {
            self.current = Some(id);
            fault = match self.interpreter(id).raise(fault) {
                Ok(()) => return,
                Err(unhandled) => unhandled,
            };
            let Some(parent) = self.fibers[id].branch.parent else { return self.end(Err(fault)) };
            if self.parent(parent).collects(&fault) {
                return self.branch_ended(id, Some(&fault));
            }
            self.cancel_branches(parent);
            id = parent;
        }
    }

    #[inline]
    fn end(&mut self, result: Fallible<Value>) {
        if !matches!(self.fibers[0].state, State::Running) {
            self.cancel_branches(0);
        }
        self.abandon_tool_calls(0);
        if !self.exchange.accepted_turns.is_null() {
            self.exchange.end_turns(&mut self.meter);
        }
        self.result = Some(result);
    }

    /// Gives a result to each tool call of a fiber that will not go on, so that its transcript stays complete.
    #[inline]
    pub(super) fn abandon_tool_calls(&mut self, id: FiberId) {
        if self.fibers[id].branch.open_tool_calls > 0 {
            self.interpreter(id).abandon_calls();
        }
    }

    #[inline]
    fn interpreter(&mut self, id: FiberId) -> Interpreter<'_> {
        Interpreter::new(&self.program, id, &mut self.fibers[id], &mut self.stores, &mut self.meter, &mut self.exchange)
    }
}
