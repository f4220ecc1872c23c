//! Reports what a run does, for trace files, debuggers and journals.
//!
//! The interpreter knows nothing of tracing, so an untraced run pays nothing for it. A traced run is instead given fuel
//! for one instruction at a time. The code here looks at the fiber before and after each instruction, and turns what
//! changed into events. The scheduler calls it in the same way when it applies an answer, raises an error, or starts or
//! cancels a branch.
//!
//! Three rules shape the design:
//!
//! - **Every event is derived from the run's own state.** The [`Tracer`] keeps no stack of open calls. So tracing can
//!   be switched on at any time, and a run that is restored from a snapshot continues its trace where it left off.
//! - **Tracing changes nothing in the run.** Events cost no steps, do not count toward the memory limit, and share no
//!   value with the run (see [`capture`]).
//! - **Memory is bounded.** The run pauses after each batch of events, so that the host can take them. If the host does
//!   not, old trace events are dropped.

mod capture;
mod edges;
mod events;

use std::sync::Arc;

use foldhash::HashMap;

pub use self::capture::Captured;
use self::capture::{capture_error, error_size, shortened};
pub use self::edges::EdgeKind;
use self::edges::NodeCode;
pub(super) use self::events::node_fields;
pub use self::events::{
    BranchEnd, BranchStart, CallEnd, CallKind, CallStart, Completion, Edge, NodeVisit, Retry, VisitEnd,
};
use super::{Event, Fiber, FiberId, Fibers, Outcome, RunState, State, Status};
use crate::bytecode::Op;
use crate::error::{Fallible, Fault, Site};
use crate::interpret::{Exit, Interpreter, Unwind};
use crate::protocol::ToolCall;
use crate::{Answer, Failure, Object, Place, Program, RequestId, Value};

/// The memory that one event is assumed to take, apart from the values in it.
const EVENT_BYTES: usize = 256;

/// The run pauses when one call of `advance` has produced this many bytes of trace events.
const BATCH_BYTES: usize = 1 << 20;

/// Trace events are dropped when the host has left this many bytes of them untaken.
const MAX_UNTAKEN_BYTES: usize = 64 << 20;

/// What a run keeps while it is traced. None of it is stored in a snapshot.
#[derive(Default)]
pub(super) struct Tracer {
    has_reported_start: bool,
    /// How many visits have been reported.
    pub visits: u64,
    /// The size of the trace events that the host has not taken.
    untaken_bytes: usize,
    /// The value of `untaken_bytes` at which the run pauses.
    pause_at_bytes: usize,
    /// Caches the kinds of conditional exits, since working one out may read all of a node's code.
    choice_kinds: HashMap<edges::Exit, EdgeKind>,
    /// Caches the slot of the local `result` for each entry.
    result_slots: HashMap<u32, Option<usize>>,
}

impl Tracer {
    pub fn is_batch_full(&self) -> bool {
        self.untaken_bytes >= self.pause_at_bytes
    }
}

/// The traced versions of the scheduler's operations. The scheduler calls them only while the run has a tracer.
impl RunState {
    pub(super) fn advance_traced(&mut self, slice: i64) -> Status {
        self.with_run_events(|state| state.schedule(slice))
    }

    pub(super) fn stop_traced(&mut self, fault: Fault) {
        if self.result.is_none() {
            return self.with_run_events(|state| state.stop(fault));
        }
        // The run's first end may not have been reported yet, if it failed before its first step.
        self.with_run_events(|_| ());
        self.stop(fault);
        self.report_result();
    }

    /// Runs `action`, which may finish the run, and reports the run's start before it and its end after it.
    pub(super) fn with_run_events<T>(&mut self, action: impl FnOnce(&mut RunState) -> T) -> T {
        let (mut recorder, _) = self.recorder();
        recorder.begin_batch();
        // A variable that is not valid fails the run before its first step.
        let was_finished = !self.report_start() && self.result.is_some();
        let outcome = action(self);
        if !was_finished {
            self.report_result();
        }
        outcome
    }

    /// Reports the start of a run that has not taken a step yet, and tells whether it did.
    fn report_start(&mut self) -> bool {
        let is_new = self.meter.steps_used() == self.steps_at_start;
        let early_failure = self.result.as_ref().filter(|_| is_new).cloned();
        let (mut recorder, fibers) = self.recorder();
        if std::mem::replace(&mut recorder.tracer.has_reported_start, true) || !is_new {
            return false;
        }
        // The fibers of a finished run are not validated when it is restored, so its error must supply the place.
        let site = match &early_failure {
            None => Some(Position::of(&fibers[0]).site),
            Some(result) => result.as_ref().err().and_then(|fault| fault.0.trace.first().copied()),
        };
        let Some(site) = site else { return false };
        let root = Position { site, branch: 0, depth: 0 };
        recorder.push(Event::RunStart(recorder.entry_place(site.entry)), 0);
        if let Some(Err(fault)) = &early_failure {
            recorder.call_start_with(root, CallKind::Run, None, Object::new(), None);
            let failed = Completion::Failed(recorder.capture_error(fault));
            recorder.abort_call(root, failed);
        } else {
            recorder.call_start(&fibers[0], CallKind::Run, None);
        }
        true
    }

    /// Reports the end of the run, if it has a result. An outcome that exceeds the output limit counts as a failure.
    fn report_result(&mut self) {
        let completion = match &self.result {
            Some(result @ Ok(value)) => match Outcome::new(self, result).within_limit().into_result() {
                Ok(_) => Completion::Done(Some(Captured::of(value))),
                Err(too_large) => Completion::Failed(Arc::new(too_large)),
            },
            Some(Err(fault)) => Completion::Failed(capture_error(&self.program, fault)),
            None => return,
        };
        self.recorder().0.push(Event::RunEnd(Box::new(completion)), 0);
    }

    /// Runs the next instruction of a fiber.
    pub(super) fn step_traced(&mut self, id: FiberId) -> Fallible<Exit> {
        // A return drops the locals that its events need, and can send an agent's next request, which must follow them.
        let returned = self.interpreter(id).peek_return().map(Captured::of);
        let is_return = returned.is_some();
        let (mut recorder, fibers) = self.recorder();
        let before = Position::of(&fibers[id]);
        recorder.visit_start(before);
        if let Some(value) = returned {
            recorder.return_from_call(&fibers[id], before, value);
        }

        self.meter.refuel(1);
        let exit = self.interpreter(id).execute(false)?;

        let (mut recorder, fibers) = self.recorder();
        let fiber = &fibers[id];
        match exit {
            Exit::Returned(_) if id != 0 => recorder.branch_end(before.branch, Completion::Done(None)),
            Exit::Returned(_) => {}
            Exit::Terminated(value) => {
                let cancelled = cancellations(fibers, 0, Some(id), Cause::Terminate);
                self.end(Ok(value));
                self.recorder().0.cancel(&cancelled);
                return Ok(Exit::Stopped);
            }
            Exit::Stopped if is_return => recorder.new_call(fiber, before.depth),
            Exit::Stopped => recorder.after_instruction(fiber, before),
        }
        Ok(exit)
    }

    /// Applies an answer. A model's answer can start a tool call.
    pub(super) fn resume_traced(&mut self, id: FiberId, request: RequestId, answer: &Answer) -> Fallible<()> {
        let open_calls = self.fibers[id].callers.len() + 1;
        self.interpreter(id).resume(request, answer)?;
        let (mut recorder, fibers) = self.recorder();
        recorder.new_call(&fibers[id], open_calls);
        Ok(())
    }

    /// Raises an error in a fiber, and reports each visit and call that it ends.
    pub(super) fn raise_traced(&mut self, id: FiberId, fault: Fault) -> Fallible<()> {
        let RunState { program, fibers, stores, meter, io, tracer, .. } = self;
        let (program, tracer) = (&*program, &mut **tracer.get_or_insert_default());
        let mut open_calls = fibers[id].callers.len() + 1;
        let mut captured = None;
        let mut interpreter = Interpreter::new(program, id, &mut fibers[id], stores, meter, io);
        let raised = interpreter.raise_observed(fault, |action, fault, fiber, events| {
            let mut recorder = Recorder { program, tracer, events };
            // An agent can fail while it handles the error of its tool. The new error has left no call yet.
            let known = captured.take().filter(|_| fault.0.trace.len() > 1);
            let error = captured.insert(known.unwrap_or_else(|| recorder.capture_error(fault))).clone();
            open_calls -= usize::from(matches!(action, Unwind::LeaveCall));
            recorder.unwind(fiber, action, error);
        });
        let (mut recorder, fibers) = self.recorder();
        match captured.filter(|_| raised.is_err()) {
            Some(error) if id != 0 => recorder.branch_end(fibers[id].branch.number, Completion::Failed(error)),
            Some(_) => {}
            // After a failed tool call, the agent goes on with the next one.
            None => recorder.new_call(&fibers[id], open_calls),
        }
        raised
    }

    pub(super) fn report_branch_start(&mut self, id: FiberId, parent: FiberId) {
        let (mut recorder, fibers) = self.recorder();
        let (fiber, parent) = (&fibers[id], Position::of(&fibers[parent]));
        let (place, branch, index) = (recorder.place(parent.site), fiber.branch.number, fiber.branch.index);
        recorder.push(Event::BranchStart(Box::new(BranchStart { place, branch, parent: parent.branch, index })), 0);
        recorder.call_start(fiber, CallKind::Branch, Some(parent.site));
    }

    /// Cancels the branches of a fiber. The end of the branch that `failed` has been reported already.
    pub(super) fn cancel_branches_traced(&mut self, id: FiberId, failed: Option<FiberId>) {
        let cancelled = cancellations(&self.fibers, id, failed, Cause::Failure);
        self.cancel_branches(id);
        self.recorder().0.cancel(&cancelled);
    }

    fn recorder(&mut self) -> (Recorder<'_>, &Fibers) {
        let tracer = self.tracer.get_or_insert_default();
        (Recorder { program: &self.program, tracer, events: &mut self.io.events }, &self.fibers)
    }
}

/// An instruction in one call of one branch.
#[derive(Clone, Copy)]
struct Position {
    site: Site,
    branch: u64,
    /// How many calls of the branch enclose the call.
    depth: usize,
}

impl Position {
    /// The instruction that a fiber is about to run, or waits at.
    fn of(fiber: &Fiber) -> Position {
        Position::in_call(fiber, fiber.callers.len())
    }

    fn in_call(fiber: &Fiber, depth: usize) -> Position {
        Position { site: fiber.site(depth), branch: fiber.branch.number, depth }
    }
}

/// Why branches are cancelled.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// An error reached a parallel node. The node's own fiber goes on, to handle the error.
    Failure,
    /// A node terminated the run, which also cancels the calls of the root flow.
    Terminate,
}

enum Cancellation {
    /// A call, and the visit that it is in.
    Call(Position),
    Branch(u64),
}

/// Lists what is under way in and below the fiber `top`, innermost first.
///
/// `culprit` is the fiber that caused the cancellation. If it failed, all of its ends have been reported. If it
/// terminated the run, only the end of its innermost call has.
fn cancellations(fibers: &Fibers, top: FiberId, culprit: Option<FiberId>, cause: Cause) -> Vec<Cancellation> {
    // The list is built outermost first, and then reversed.
    let (mut list, mut pending) = (Vec::new(), vec![top]);
    while let Some(id) = pending.pop() {
        let (fiber, is_culprit) = (&fibers[id], Some(id) == culprit);
        if cause == Cause::Terminate || (id != top && !is_culprit) {
            list.extend((id != 0).then_some(Cancellation::Branch(fiber.branch.number)));
            let open_calls = fiber.callers.len() + usize::from(!is_culprit);
            list.extend((0..open_calls).map(|depth| Cancellation::Call(Position::in_call(fiber, depth))));
        }
        if let State::Joining(join) = &fiber.state {
            let first = pending.len();
            pending.extend(&join.children);
            pending[first..].sort_unstable_by_key(|&child| fibers[child].branch.number);
        }
    }
    list.reverse();
    list
}

/// Builds trace events, and adds them to the run's other events.
struct Recorder<'a> {
    program: &'a Program,
    tracer: &'a mut Tracer,
    events: &'a mut Vec<Event>,
}

impl Recorder<'_> {
    /// `value_bytes` is the size of the captured value in the event.
    fn push(&mut self, event: Event, value_bytes: usize) {
        self.tracer.untaken_bytes += EVENT_BYTES + value_bytes;
        self.events.push(event);
    }

    fn begin_batch(&mut self) {
        if self.events.is_empty() {
            self.tracer.untaken_bytes = 0;
        } else if self.tracer.untaken_bytes > MAX_UNTAKEN_BYTES {
            let count = |event: &Event| if let Event::Gap { dropped } = event { *dropped } else { 1 };
            let dropped = self.events.extract_if(.., |event| event.is_trace_event()).map(|event| count(&event)).sum();
            self.events.push(Event::Gap { dropped });
            self.tracer.untaken_bytes = 0;
        }
        self.tracer.pause_at_bytes = self.tracer.untaken_bytes + BATCH_BYTES;
    }

    fn capture_error(&mut self, fault: &Fault) -> Arc<Failure> {
        let error = capture_error(self.program, fault);
        self.tracer.untaken_bytes += error_size(&error);
        error
    }

    fn place(&self, site: Site) -> Place {
        Place::new(self.program, site)
    }

    fn entry_place(&self, entry: u32) -> Place {
        self.place(Site { entry, address: self.program.0.image.entries[entry as usize].start.0, path: None })
    }

    /// Reports a visit if the instruction that is about to run begins one.
    fn visit_start(&mut self, at: Position) {
        if self.program.0.image.node_at(at.site.address).visit.0 == at.site.address {
            self.tracer.visits += 1;
            self.push(Event::Node(NodeVisit { place: self.place(at.site), branch: at.branch }), 0);
        }
    }

    fn visit_end(&mut self, at: Position, completion: Completion) {
        let size = result_size(&completion);
        self.push(
            Event::VisitEnd(Box::new(VisitEnd { place: self.place(at.site), branch: at.branch, completion })),
            size,
        );
    }

    /// Reports the effect of the instruction at `before`, which was not a return and did not fail.
    fn after_instruction(&mut self, fiber: &Fiber, before: Position) {
        let (program, address) = (&*self.program.0, before.site.address);
        let has_jumped = match program.image.code[address as usize] {
            Op::TailCall { .. } => true,
            Op::HandOff {} => fiber.frame.next != address + 1,
            _ => false,
        };
        if has_jumped {
            self.visit_end(before, Completion::Done(None));
            self.call_end(before, Completion::Jumped);
            self.call_start(fiber, CallKind::Jump, Some(before.site));
        } else if fiber.callers.len() > before.depth {
            self.new_call(fiber, before.depth + 1);
        } else if matches!(fiber.state, State::Running)
            && NodeCode::at(program, address).ends_visit(address, fiber.frame.next)
        {
            self.leave_node(fiber, before, Some(fiber.frame.next));
        }
    }

    /// Reports a return that is about to happen, at an `end` node or at an output that is not connected.
    fn return_from_call(&mut self, fiber: &Fiber, at: Position, value: Captured) {
        let done = Completion::Done(Some(value));
        if NodeCode::at(&self.program.0, at.site.address).kind() == "end" {
            self.visit_end(at, done.clone());
        } else {
            self.leave_node(fiber, at, None);
        }
        self.call_end(at, done);
    }

    /// Reports the end of a visit that succeeded, and the edge to `target`.
    fn leave_node(&mut self, fiber: &Fiber, at: Position, target: Option<u32>) {
        let code = NodeCode::at(&self.program.0, at.site.address);
        let has_result = matches!(
            code.kind(),
            "runFlow" | "parallel" | "parallelContext" | "agent" | "tool" | "http" | "script" | "ask"
        );
        let result = if has_result { self.result_of(fiber) } else { None };
        self.visit_end(at, Completion::Done(result));

        let exit = edges::Exit { address: at.site.address, target };
        let kind = code.simple_kind(exit, fiber).unwrap_or_else(|| {
            *self.tracer.choice_kinds.entry(exit).or_insert_with(|| code.choice_kind(exit, at.site.entry))
        });
        self.edge(at, target, kind);
    }

    /// The local `result` of the fiber's innermost call.
    fn result_of(&mut self, fiber: &Fiber) -> Option<Captured> {
        let names = &self.program.0.image.unit_of(fiber.frame.entry).locals;
        let find = || names.iter().position(|name| name.as_str() == "result");
        let slot = (*self.tracer.result_slots.entry(fiber.frame.entry).or_insert_with(find))?;
        fiber.stack.get(fiber.frame.base as usize + slot).filter(|value| !value.is_unset()).map(Captured::of)
    }

    fn edge(&mut self, from: Position, target: Option<u32>, kind: EdgeKind) {
        let continues = target.is_some_and(|target| {
            let code = NodeCode::at(&self.program.0, target);
            code.is_loop() && code.node.visit.0 == target
        });
        let to = target.map(|address| self.place(Site { address, ..from.site }));
        let edge = Edge { from: self.place(from.site), to, branch: from.branch, kind, continues };
        self.push(Event::Edge(Box::new(edge)), 0);
    }

    /// Reports what the interpreter is about to do with an error in the fiber's innermost call.
    fn unwind(&mut self, fiber: &Fiber, action: Unwind<'_>, error: Arc<Failure>) {
        let mut at = Position::of(fiber);
        // The instruction has been fetched, so the frame points past it.
        at.site.address = fiber.frame.next - 1;
        match action {
            Unwind::Retry { delay_ms, .. } => {
                let (place, attempt) = (self.place(at.site), fiber.frame.attempt + 1);
                self.push(Event::Retry(Box::new(Retry { place, branch: at.branch, attempt, delay_ms, error })), 0);
            }
            Unwind::Handler { address, is_entry_handler } => {
                self.visit_end(at, Completion::Failed(error));
                self.edge(at, Some(address.0), if is_entry_handler { EdgeKind::EntryError } else { EdgeKind::Error });
            }
            Unwind::LeaveCall => self.abort_call(at, Completion::Failed(error)),
        }
    }

    /// Reports the fiber's innermost call if it is new, which is when the fiber has more calls than `open_calls`.
    fn new_call(&mut self, fiber: &Fiber, open_calls: usize) {
        let Some(caller) = fiber.callers.last().filter(|_| fiber.callers.len() >= open_calls) else { return };
        let kind = if caller.agent(&self.program.0.image).is_some() { CallKind::Tool } else { CallKind::Call };
        self.call_start(fiber, kind, Some(fiber.site(fiber.callers.len() - 1)));
    }

    /// Reports the fiber's innermost call, which has not run an instruction yet.
    fn call_start(&mut self, fiber: &Fiber, kind: CallKind, caller: Option<Site>) {
        let (image, frame) = (&self.program.0.image, &fiber.frame);
        let (names, locals) = (&image.unit_of(frame.entry).locals, &fiber.stack[frame.base as usize..]);
        let slots = image.entries[frame.entry as usize].parameters.iter().map(|slot| slot.0 as usize);
        let arguments =
            slots.filter(|&slot| !locals[slot].is_unset()).map(|slot| (names[slot].as_str(), locals[slot].clone()));
        let agent = fiber.callers.last().filter(|_| kind == CallKind::Tool);
        let tool_call = agent.and_then(|agent| agent.agent_state()?.pending_calls.last());
        let tool_call_id = tool_call.and_then(|pending| ToolCall::read(&pending.call).id).map(shortened);
        self.call_start_with(Position::of(fiber), kind, caller, arguments.collect(), tool_call_id);
    }

    fn call_start_with(
        &mut self,
        at: Position,
        kind: CallKind,
        caller: Option<Site>,
        arguments: Object,
        tool_call_id: Option<String>,
    ) {
        let arguments = Captured::of(&Value::from(arguments));
        let size = arguments.size() + tool_call_id.as_ref().map_or(0, String::len);
        let (entry, caller) = (self.entry_place(at.site.entry), caller.map(|site| self.place(site)));
        let start = CallStart { entry, branch: at.branch, depth: at.depth, kind, caller, arguments, tool_call_id };
        self.push(Event::CallStart(Box::new(start)), size);
    }

    fn call_end(&mut self, at: Position, completion: Completion) {
        let size = result_size(&completion);
        let end = CallEnd { entry: self.entry_place(at.site.entry), branch: at.branch, depth: at.depth, completion };
        self.push(Event::CallEnd(Box::new(end)), size);
    }

    /// Ends a visit and its call for the same reason.
    fn abort_call(&mut self, at: Position, completion: Completion) {
        self.visit_end(at, completion.clone());
        self.call_end(at, completion);
    }

    fn branch_end(&mut self, branch: u64, completion: Completion) {
        self.push(Event::BranchEnd(Box::new(BranchEnd { branch, completion })), 0);
    }

    fn cancel(&mut self, cancelled: &[Cancellation]) {
        for cancellation in cancelled {
            match *cancellation {
                Cancellation::Call(at) => self.abort_call(at, Completion::Cancelled),
                Cancellation::Branch(number) => self.branch_end(number, Completion::Cancelled),
            }
        }
    }
}

/// The size of the captured result. An error is shared between events, and is counted when it is captured.
fn result_size(completion: &Completion) -> usize {
    if let Completion::Done(Some(result)) = completion { result.size() } else { 0 }
}
