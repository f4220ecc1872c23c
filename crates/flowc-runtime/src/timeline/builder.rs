//! Assigns each event of a replay to the step that it belongs to.
//!
//! The events of different branches are interleaved, but within a branch, calls and visits nest like brackets. So the
//! builder keeps a stack of calls for each branch, and each call has at most one open visit. An event of a branch belongs
//! to the open visit of its innermost call.
//!
//! A replay that continues from a snapshot reports no starts for the calls that are already under way. The builder then
//! adjusts its stacks to the snapshot, and keeps the visits that it knows.
//!
//! A journal has no record of a crash, but it has one for each time that a host began to drive the run. If the run had
//! not come to a stop by itself before such a record, it was interrupted. Each call that was open is then sent again, and
//! gets another exchange in its step.

use std::collections::{BTreeMap, BTreeSet};

use flowc_vm::protocol::UsageTotals;
use flowc_vm::{
    Answer, BranchState, CallStart, Captured, Completion, Event, NodeVisit, Request, RequestId, Run, Value, VisitEnd,
};
use xxhash_rust::xxh3::xxh3_64;

use super::excerpt::{Copier, SeenMessages};
use super::step::{AgentRole, Detail, DetailKind, Exchange, Note, RequestStatus, StepList, TimelineStep};
use crate::journal::{Replayed, SnapshotReason};

#[derive(Default)]
pub(super) struct Builder {
    steps: StepList,
    usage: Option<UsageTotals>,
    start_ms: i64,
    /// The time of the event that is being added, counted from `start_ms`.
    now_ms: i64,
    detail_count: u64,
    branches: BTreeMap<u64, Branch>,
    /// The requests that have had neither an answer nor a timeout.
    open_requests: BTreeMap<RequestId, OpenRequest>,
    /// The calls that had no answer when the run stopped, by their step and [`tool_call_of`], and how often each was sent.
    unanswered_calls: BTreeMap<(u64, u64), (RequestId, u32)>,
    repeated_sends: u64,
    /// Whether a host has been driving the run, and nothing since has shown that the run stopped.
    is_driven: bool,
    /// How many notes have been added about the whole run.
    run_notes: u64,
    seen_messages: SeenMessages,
    /// Output names no branch. It waits here for the next event that does, which is of the same visit.
    unassigned_output: Vec<Value>,
    /// The call that has just begun, until its first visit does.
    new_call: Option<DetailKind>,
    /// The hash of the program in the latest snapshot.
    program: Option<u128>,
}

#[derive(Clone, Copy)]
struct OpenRequest {
    step: u64,
    tool_call: u64,
    /// Whether it goes to a model, a tool, a server or a script. A question stays open while its run is stopped.
    is_call: bool,
    send: u32,
    /// The builder's `run_notes` when the request was made.
    run_notes: u64,
}

#[derive(Default)]
struct Branch {
    /// The depth of the visits in the branch's outermost call.
    depth: usize,
    /// The step that started the branch.
    parent: Option<u64>,
    /// The open visit of each call, outermost first.
    calls: Vec<Option<u64>>,
}

impl Builder {
    pub fn new(start_ms: i64) -> Builder {
        Builder { start_ms, ..Builder::default() }
    }

    /// Returns the steps, the sum of their tokens, and the number of repeated sends.
    pub fn finish(self) -> (StepList, Option<UsageTotals>, u64) {
        (self.steps, self.usage, self.repeated_sends)
    }

    pub fn note_missing_journal(&mut self) {
        self.note(Note::NoJournal, 0);
    }

    pub fn add(&mut self, at_ms: i64, replayed: Replayed<'_>) {
        // An interruption has the time of the last record before it.
        // The history that a fork has copied may end at any point, so a fork does not count as an interruption.
        if let Replayed::Resumed(run) | Replayed::Snapshot(_, run) = replayed
            && !matches!(replayed, Replayed::Snapshot(SnapshotReason::Fork { .. }, _))
            && std::mem::take(&mut self.is_driven)
            && !waits_for_person(run)
        {
            self.abandon_calls(RequestStatus::Interrupted);
            self.note(Note::Interruption, 0);
        }
        // A run can be resumed with an earlier time, and a request is recorded just after the answer that led to it.
        self.now_ms = at_ms.saturating_sub(self.start_ms).max(self.now_ms);
        match replayed {
            Replayed::Event(event) => self.add_event(event),
            Replayed::Answer(request, answer) => self.add_answer(request, answer),
            Replayed::UndoneFailure(error) => {
                self.is_driven = false;
                self.abandon_calls(RequestStatus::Cancelled);
                self.note(Note::UndoneFailure(error.clone()), 0);
            }
            Replayed::Resumed(run) => self.resume(run),
            Replayed::Snapshot(reason, run) => self.continue_from(reason, run),
        }
    }

    /// Ends the exchange of each open call, because the run has stopped.
    fn abandon_calls(&mut self, status: RequestStatus) {
        let calls = self.open_requests.iter().filter(|(_, open)| open.is_call);
        for (id, open) in Vec::from_iter(calls.map(|(&id, &open)| (id, open))) {
            self.unanswered_calls.insert((open.step, open.tool_call), (id, open.send));
            self.close_request(id, status);
        }
    }

    /// Sends the unanswered calls again. If a retry has withdrawn one, its node will make the next send itself.
    fn resume(&mut self, run: &Run) {
        self.is_driven = true;
        let ids = BTreeSet::from_iter(self.unanswered_calls.values().map(|&(id, _)| id));
        // An approved call is never sent twice.
        self.unanswered_calls.retain(|_, &mut (id, _)| !run.is_approved_call(id));
        ids.into_iter().filter_map(|id| run.request(id)).for_each(|request| self.add_request(request));
    }

    fn add_event(&mut self, event: &Event) {
        self.is_driven |= matches!(event, Event::Request(_));
        match event {
            Event::Node(visit) => self.begin_visit(visit),
            Event::VisitEnd(end) => self.end_visit(end),
            Event::CallStart(start) => self.begin_call(start),
            Event::CallEnd(end) => self.branch(end.branch).calls.truncate(end.depth),
            Event::BranchStart(start) => self.begin_branch(start.branch, start.parent),
            Event::BranchEnd(end) => _ = self.branches.remove(&end.branch),
            Event::Request(request) if request.as_timer().is_none() => self.add_request(request),
            Event::Cancel(id) => self.close_request(*id, RequestStatus::Cancelled),
            Event::Output { text, .. } => self.unassigned_output.push(text.clone()),
            Event::Retry(retry) => {
                let (attempt, delay_ms, error) = (retry.attempt, retry.delay_ms, (*retry.error).clone());
                let bytes = error.message().len();
                self.add_to_visit(retry.branch, DetailKind::Retry { attempt, delay_ms, error }, bytes);
            }
            Event::ToolError(call) => {
                let mut copier = Copier::new(8192);
                let (tool, error) = (call.tool().to_owned(), copier.copy(&call.failure().to_value()));
                self.add_to_visit(call.branch(), DetailKind::ToolError { tool, error }, copier.bytes);
            }
            _ => {}
        }
    }

    fn branch(&mut self, number: u64) -> &mut Branch {
        self.branches.entry(number).or_default()
    }

    /// The step that a branch is in. Any output that has just been reported is added to it.
    fn open_visit(&mut self, branch: u64) -> Option<u64> {
        let step = self.branch(branch).calls.last().copied().flatten();
        for text in std::mem::take(&mut self.unassigned_output) {
            if let Some(step) = step {
                let mut copier = Copier::new(self.steps.excerpt_bytes(step));
                let text = copier.copy(&text);
                self.add_detail(step, DetailKind::Output(text), copier.bytes);
            }
        }
        step
    }

    fn begin_branch(&mut self, number: u64, parent: u64) {
        let step = self.open_visit(parent);
        let parent = self.branch(parent);
        let depth = parent.depth + parent.calls.len();
        self.branches.insert(number, Branch { depth, parent: step, calls: Vec::new() });
    }

    fn begin_call(&mut self, start: &CallStart) {
        self.open_visit(start.branch);
        let calls = &mut self.branch(start.branch).calls;
        calls.resize(start.depth, None);
        calls.push(None);
        self.new_call = Some(DetailKind::Call { kind: start.kind, arguments: start.arguments.clone() });
    }

    fn begin_visit(&mut self, visit: &NodeVisit) {
        let (number, began_ms) = (self.steps.count() + 1, self.now_ms);
        let branch = self.branch(visit.branch());
        branch.calls.pop();
        let (depth, parent) = (branch.depth + branch.calls.len(), *branch.calls.last().unwrap_or(&branch.parent));
        branch.calls.push(Some(number));
        let (place, branch, details) = (visit.place().clone(), visit.branch(), Vec::new());
        self.steps.push(TimelineStep { number, place, branch, depth, parent, began_ms, end: None, details, bytes: 0 });
        if let Some(call) = self.new_call.take() {
            let bytes = if let DetailKind::Call { arguments, .. } = &call { captured_bytes(arguments) } else { 0 };
            self.add_detail(number, call, bytes);
        }
    }

    fn end_visit(&mut self, end: &VisitEnd) {
        let (step, now_ms) = (self.open_visit(end.branch), self.now_ms);
        self.branch(end.branch).calls.last_mut().into_iter().for_each(|visit| *visit = None);
        self.new_call = None;
        let bytes = match &end.completion {
            Completion::Done(Some(result)) => captured_bytes(result),
            Completion::Failed(error) => Copier::size_of(&error.to_value()),
            _ => 0,
        };
        match (step, &end.completion) {
            (Some(step), completion) => self.steps.update(step, |step| {
                step.end = Some((completion.clone(), now_ms));
                bytes
            }),
            (None, Completion::Failed(error)) => self.note(Note::Error(error.to_value()), bytes),
            (None, _) => {}
        }
    }

    fn add_request(&mut self, request: &Request) {
        let Some(step) = self.open_visit(request.branch()) else { return };
        let mut copier = Copier::new(self.steps.excerpt_bytes(step));
        let mut exchange = self.open_exchange(request, &mut copier);
        let tool_call = tool_call_of(request);
        if let Some((_, earlier_sends)) = self.unanswered_calls.remove(&(step, tool_call)) {
            exchange.send = earlier_sends.saturating_add(1);
            self.repeated_sends += 1;
        }
        let (is_call, send) = (request.as_ask().is_none(), exchange.send);
        self.open_requests
            .insert(request.id(), OpenRequest { step, tool_call, is_call, send, run_notes: self.run_notes });
        self.add_detail(step, DetailKind::Exchange(exchange), size_of::<Exchange>() + copier.bytes);
    }

    fn open_exchange(&mut self, request: &Request, copier: &mut Copier) -> Box<Exchange> {
        Box::new(Exchange {
            id: request.id(),
            kind: request.kind(),
            role: AgentRole::of(request),
            attempt: request.attempt(),
            send: 1,
            key: request.key().to_owned(),
            payload: copier.payload(request, &mut self.seen_messages),
            status: RequestStatus::Open,
            answer: None,
            usage: None,
            duration_ms: None,
            is_shortened: copier.is_shortened,
            ends_later: false,
        })
    }

    fn add_answer(&mut self, request: &Request, answer: &Answer) {
        if request.as_timer().is_some() {
            if let Some(id) = request.guarded_request() {
                // A question's deadline that expired while the run waited is recorded just before the next resume.
                self.is_driven &= self.open_requests.values().any(|open| open.is_call);
                self.close_request(id, RequestStatus::TimedOut);
            }
            return;
        }
        let model = || answer.usage_model().map(str::to_owned).or_else(|| request.as_model()?.qualified_model());
        let usage = answer.token_usage().map(|usage| (model(), usage));
        if let Some((model, usage)) = &usage {
            self.usage.get_or_insert_default().add(model.as_deref(), *usage);
        }
        let visit = self.open_visit(request.branch());
        let mut copier = Copier::new(self.steps.excerpt_bytes(visit.unwrap_or(u64::MAX)));
        let copy = copier.answer(request, answer);
        let Some(step) = visit else {
            let mut exchange = self.open_exchange(request, &mut copier);
            (exchange.status, exchange.answer, exchange.usage) = (RequestStatus::Answered, Some(copy), usage);
            let (flow, node) = (request.flow().to_owned(), request.node().to_owned());
            return self.note(Note::EarlierRequest { flow, node, exchange }, copier.bytes);
        };
        // An answer that came just after its timeout is shown too, although the run did not use it.
        self.close_request(request.id(), RequestStatus::Answered);
        self.update_exchange(step, request.id(), |exchange, _| {
            (exchange.answer, exchange.usage) = (Some(copy), usage);
            exchange.is_shortened |= copier.is_shortened;
            copier.bytes
        });
    }

    fn close_request(&mut self, id: RequestId, status: RequestStatus) {
        let Some(OpenRequest { step, run_notes, .. }) = self.open_requests.remove(&id) else { return };
        let (now_ms, ends_later) = (self.now_ms, run_notes < self.run_notes);
        self.update_exchange(step, id, |exchange, asked_ms| {
            // Nothing tells when the process ended.
            let duration_ms = (status != RequestStatus::Interrupted).then_some(now_ms - asked_ms);
            (exchange.status, exchange.duration_ms, exchange.ends_later) = (status, duration_ms, ends_later);
            0
        });
        if ends_later {
            self.add_detail(step, DetailKind::EndOfExchange(id), 0);
        }
    }

    /// `change` also gets the time of the request, and returns how many bytes it has added.
    fn update_exchange(&mut self, step: u64, id: RequestId, change: impl FnOnce(&mut Exchange, i64) -> usize) {
        self.steps.update(step, |step| {
            let found = step.details.iter_mut().rev().find_map(|detail| match &mut detail.kind {
                DetailKind::Exchange(exchange) if exchange.id == id => Some((exchange, detail.at_ms)),
                _ => None,
            });
            found.map_or(0, |(exchange, asked_ms)| change(exchange, asked_ms))
        });
    }

    /// Notes why the replay has continued from a snapshot, and adjusts the open calls and requests to that snapshot.
    fn continue_from(&mut self, reason: &SnapshotReason, run: &Run) {
        self.is_driven = false;
        let earlier_program = self.program.replace(run.program().hash());
        let has_new_program = earlier_program.is_some() && earlier_program != self.program;
        if earlier_program.is_none() && *reason != SnapshotReason::Start {
            self.note(Note::EarlierStepsLost, 0);
        }
        match reason {
            SnapshotReason::Start | SnapshotReason::Checkpoint => {}
            SnapshotReason::Limits => self.note(Note::Limits, 0),
            SnapshotReason::Retry => self.note(Note::Retry { has_new_program }, 0),
            SnapshotReason::Migration => self.note(Note::Migration, 0),
            SnapshotReason::Fork { run, .. } => {
                self.note(Note::Fork { run: run.clone() }, 0);
                if has_new_program {
                    self.note(Note::Migration, 0);
                }
            }
        }
        // A parent has a lower number than its branches, so it comes first.
        for view in run.inspect().branches() {
            if let Some(parent) = view.parent().filter(|_| !self.branches.contains_key(&view.number())) {
                self.begin_branch(view.number(), parent);
            }
            self.branch(view.number()).calls.resize(view.frames().len(), None);
        }
        let withdrawn = Vec::from_iter(self.open_requests.keys().copied().filter(|&id| run.request(id).is_none()));
        withdrawn.into_iter().for_each(|id| self.close_request(id, RequestStatus::Cancelled));
    }

    fn add_to_visit(&mut self, branch: u64, kind: DetailKind, bytes: usize) {
        if let Some(step) = self.open_visit(branch) {
            self.add_detail(step, kind, bytes);
        }
    }

    fn note(&mut self, note: Note, bytes: usize) {
        self.run_notes += u64::from(!matches!(note, Note::Error(_) | Note::EarlierRequest { .. }));
        self.add_detail(self.steps.count(), DetailKind::Note(note), bytes);
    }

    fn add_detail(&mut self, step: u64, kind: DetailKind, bytes: usize) {
        self.detail_count += 1;
        let detail = Detail { sequence: self.detail_count, after_step: self.steps.count(), at_ms: self.now_ms, kind };
        if step == 0 {
            return self.steps.opening_notes.push(detail);
        }
        self.steps.update(step, |step| {
            // Most steps have no more than one detail.
            step.details.reserve_exact(usize::from(step.details.is_empty()));
            step.details.push(detail);
            size_of::<Detail>() + bytes
        });
    }
}

/// Tells apart the calls that one step has open at once, which are an agent's calls of tools. It is 0 for any other request.
fn tool_call_of(request: &Request) -> u64 {
    if AgentRole::of(request) == Some(AgentRole::ToolCall) { xxh3_64(request.key().as_bytes()) } else { 0 }
}

/// Whether a run has nothing left to do until a person answers, so that its host stops.
fn waits_for_person(run: &Run) -> bool {
    let is_question = |request: &Request| {
        let guarded = request.guarded_request().and_then(|id| run.request(id));
        guarded.unwrap_or(request).as_ask().is_some()
    };
    run.pending().next().is_some()
        && run.pending().all(is_question)
        && run.inspect().branches().all(|branch| branch.state() != BranchState::Ready)
}

fn captured_bytes(captured: &Captured) -> usize {
    match captured {
        Captured::Value(value) => Copier::size_of(value),
        Captured::Preview(text) => text.len(),
    }
}
