//! Prepares a run that is about to fail to try its failed requests again.
//!
//! A host first puts the run back to where it was before the failure, with its last answers queued but not applied. If
//! it simply went on from there, the same answers would lead to the same failure. This module finds the answers that
//! are to blame, and *restarts* their nodes: each builds its request anew and sends it with the same `command.key`,
//! just as a node's own `retry` does.
//!
//! The VM is deterministic and does no I/O, so blame is found by trial. A copy of the run goes on with the queued
//! answers. If the copy fails, the last answer that it applied is the suspect. Apart from errors that always end a
//! run, no other answer is ever discarded.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{EdgeKind, Event, FiberId, NodeState, Run, RunState, State, Status};
use crate::bytecode::Op;
use crate::protocol::{RequestId, RequestKind};
use crate::{Answer, ErrorKind};

/// A queued answer that could be asked for again.
#[derive(Clone, Copy, PartialEq)]
enum Suspect {
    /// An error or a timeout, unless the server has carried out a request that changes something.
    FailedRequest,
    /// The answer of a model or a person.
    Reply,
    /// The result of a script, which has no effect outside the run.
    Script,
}

/// A copy of the run has failed, after it applied a suspect answer.
struct Trial {
    error: ErrorKind,
    suspect: Suspect,
    /// The fiber that got that answer.
    fiber: FiberId,
    /// Whether the error arose at the node that got the answer.
    is_at_same_node: bool,
}

/// Each of these methods drops the events that have not been taken. [`pending`](Self::pending) lists the requests that
/// are then open. `steps` bounds each trial, and should be somewhat more than the run took to fail.
impl Run {
    /// Restarts each node whose queued error or timeout would end the run there.
    pub fn restart_failed_requests(&mut self, steps: u64) {
        self.restart_while(steps, |suspect| suspect == Suspect::FailedRequest, |_, trial| trial.is_at_same_node);
    }

    /// Restarts each node whose queued answer keeps the run from going on. An edit of the flow might make the answer
    /// usable instead, so call this after any edit. Such an answer is one of these:
    ///
    /// - an error or a timeout that ends the run, or whose handler leads to a `fail` node with no decision on the way;
    /// - a reply from a model or a person that is blank, or does not fit the node's `extract`;
    /// - the result of a script, if the run fails before it applies another answer.
    pub fn restart_unusable_answers(&mut self, steps: u64) {
        let is_to_blame = |run: &Run, trial: &Trial| match (trial.suspect, trial.error) {
            (Suspect::FailedRequest, error) => {
                trial.is_at_same_node || error == ErrorKind::Failure && run.fails_in_handler(steps)
            }
            (Suspect::Reply, error) => {
                trial.is_at_same_node && matches!(error, ErrorKind::Model | ErrorKind::Validation)
            }
            (Suspect::Script, error) => error != ErrorKind::Limit,
        };
        self.restart_while(steps, |_| true, is_to_blame);
    }

    /// Restarts each node that waits for a call which has no answer, so that it makes its request anew after an edit.
    pub fn restart_open_calls(&mut self) {
        let answered = self.0.first_answers();
        let calls = self.pending().filter(|request| !matches!(request.kind, RequestKind::Ask | RequestKind::Timer));
        // The arguments of a model's tool call come from the model, so no edit changes them.
        let is_restarted =
            |id: &FiberId| !answered.contains_key(id) && !matches!(self.0.fibers[*id].state, State::AwaitingTools);
        let fibers = BTreeSet::from_iter(calls.map(|call| call.fiber).filter(is_restarted));
        self.0.restart(fibers);
        self.0.io.events.clear();
    }

    /// Restarts nodes until a trial does not fail, or fails for another reason. Each round discards an answer.
    fn restart_while(
        &mut self,
        steps: u64,
        may_blame: impl Fn(Suspect) -> bool,
        is_to_blame: impl Fn(&Run, &Trial) -> bool,
    ) {
        self.0.resend_fatal_tool_calls();
        self.0.restart_refused_requests();
        // A trial repeats all the computing up to the failure, so it is skipped if it could find nothing.
        while self.0.suspects().any(|(_, suspect)| may_blame(suspect))
            && let Some(trial) = self.trial(steps).filter(|trial| may_blame(trial.suspect) && is_to_blame(self, trial))
        {
            // Many branches may have failed at one node, and need no trial each.
            let address = |fiber| self.0.fibers[fiber].frame.next;
            let has_failed_alike = |&(fiber, suspect): &(FiberId, Suspect)| {
                [suspect, trial.suspect] == [Suspect::FailedRequest; 2] && address(fiber) == address(trial.fiber)
            };
            let blamed = self.0.suspects().filter(|each| each.0 == trial.fiber || has_failed_alike(each));
            self.0.restart(BTreeSet::from_iter(blamed.map(|(fiber, _)| fiber)));
        }
        self.0.io.events.clear();
    }

    fn copy(&self, is_traced: bool) -> Option<Run> {
        let mut copy = Run::restore(self.program(), &self.snapshot()).ok()?;
        copy.set_trace(is_traced);
        Some(copy)
    }

    fn trial(&self, steps: u64) -> Option<Trial> {
        let mut copy = self.copy(false)?;
        copy.advance_by(steps);
        let fault = copy.0.result.take()?.err()?;
        let applied = self.0.answers.len() - copy.0.answers.len();
        let &((fiber, _), _) = self.0.answers.get(applied.checked_sub(1)?)?;
        let (_, suspect) = self.0.suspects().find(|&(each, _)| each == fiber)?;
        let node_at = |address| self.0.program.0.image.node_at(address).start;
        let origin = fault.0.trace.first().map(|site| node_at(site.address));
        let is_at_same_node = origin == Some(node_at(self.0.fibers[fiber].frame.next - 1));
        Some(Trial { error: fault.0.kind, suspect, fiber, is_at_same_node })
    }

    /// Whether the last decision that the run takes before it fails is to enter an error handler.
    fn fails_in_handler(&self, steps: u64) -> bool {
        let Some(mut copy) = self.copy(true) else { return false };
        let (mut last_decision, mut status) = (None, Status::Paused);
        while matches!(status, Status::Paused) && copy.steps_used() - self.steps_used() < steps {
            status = copy.advance_by(steps);
            let edges =
                copy.events().filter_map(|event| if let Event::Edge(edge) = event { Some(edge.kind) } else { None });
            last_decision = edges.filter(|&kind| kind != EdgeKind::Next).last().or(last_decision);
        }
        matches!(last_decision, Some(EdgeKind::Error | EdgeKind::EntryError))
    }
}

impl RunState {
    /// For each fiber that waits at a request, the queued answer that will take effect, which is its first.
    fn first_answers(&self) -> BTreeMap<FiberId, (RequestId, &Answer)> {
        let is_awaited = |fiber, id| {
            let fiber = self.fibers.get(fiber).filter(|fiber| matches!(fiber.state, State::Awaiting { .. }));
            fiber.is_some_and(|fiber| fiber.awaited().any(|awaited| awaited == id))
        };
        let awaited = self.answers.iter().rev().filter(|((fiber, id), _)| is_awaited(*fiber, *id));
        let mut first = BTreeMap::new();
        first.extend(awaited.map(|((fiber, id), answer)| (*fiber, (*id, answer))));
        first
    }

    fn suspects(&self) -> impl Iterator<Item = (FiberId, Suspect)> {
        self.first_answers().into_iter().filter_map(|(id, (request, answer))| {
            let fiber = &self.fibers[id];
            if fiber.frame.agent_state().is_some_and(|agent| agent.call_awaiting_approval().is_some()) {
                // No reply to an approval fails the node.
                return None;
            }
            let is_timeout = matches!(fiber.state, State::Awaiting { timeout, .. } if timeout == Some(request));
            let is_non_idempotent = matches!(fiber.frame.node_state.as_deref(), Some(NodeState::NonIdempotentHttp));
            let suspect = match (answer.as_error(), &self.program.0.image.code[fiber.frame.next as usize - 1]) {
                (Some(error), _) if error.took_effect() && is_non_idempotent => return None,
                (error, _) if error.is_some() || is_timeout => Suspect::FailedRequest,
                (_, Op::Agent { .. } | Op::Request { kind: RequestKind::Ask }) => Suspect::Reply,
                (_, Op::Request { kind: RequestKind::Script }) => Suspect::Script,
                _ => return None,
            };
            Some((id, suspect))
        })
    }

    /// Sends each of a model's tool calls again whose queued error would end the run. The model gets any other error.
    fn resend_fatal_tool_calls(&mut self) {
        let is_fatal = |((id, _), answer): &((FiberId, RequestId), Answer)| {
            self.fibers.get(*id).is_some_and(|fiber| matches!(fiber.state, State::AwaitingTools))
                && answer.as_error().is_some_and(|error| error.is_missing_setup() || error.is_limit())
        };
        let (discarded, kept): (VecDeque<_>, _) = std::mem::take(&mut *self.answers).into_iter().partition(is_fatal);
        *self.answers = kept;
        discarded.into_iter().for_each(|((fiber, request), _)| self.interpreter(fiber).resend_host_call(request));
    }

    /// Restarts each node whose queued error says that a limit was exceeded. A trial may fail before it gets to such an
    /// error, which would then end the run even if the limit has been raised.
    fn restart_refused_requests(&mut self) {
        let answers = self.first_answers();
        let is_refused = |fiber: &FiberId| answers[fiber].1.as_error().is_some_and(|error| error.is_limit());
        self.restart(self.suspects().map(|(fiber, _)| fiber).filter(is_refused).collect());
    }

    fn restart(&mut self, fibers: BTreeSet<FiberId>) {
        let (discarded, kept) =
            std::mem::take(&mut *self.answers).into_iter().partition(|((id, _), _)| fibers.contains(id));
        *self.answers = kept;
        // An answer that is discarded has still been paid for.
        discarded.iter().for_each(|(_, answer)| self.io.counts.count_tokens(answer));
        for fiber in fibers {
            self.io.count_unanswered(self.fibers[fiber].awaited(), self.meter.limits);
            self.interpreter(fiber).restart_node();
        }
    }
}
