//! Reads from a journal what a test needs: how the run started, and what it was answered.
//!
//! A retry, a migration or a fork changes the ids and keys of requests. So an answer is identified only by its node, and
//! by the position of its request among the open ones; see `open_requests.rs`.

use std::collections::{BTreeSet, HashMap};

use flowc_vm::{Answer, AnswerBody, Limits, Program, Request, RequestId, RequestKind, Run, Start, Value};

use super::ExportError;
use super::open_requests::{OpenRequests, Position};
use crate::journal::{self, Entry, Record, Replay, ReplayError, Replayed, SnapshotReason};
use crate::limits::LimitOverrides;
use crate::mock_keys::{Purpose, full_key};
use crate::start_options::StartOptions;

/// A script whose source has one of these words may give the same answer twice only by chance.
const RANDOM_FUNCTIONS: [&str; 2] = ["Math.random", "generateUUID"];

pub(super) struct RecordedRun {
    pub id: String,
    pub entry: String,
    /// The program that the run had last.
    pub program: Program,
    pub options: StartOptions,
    pub answers: Vec<RecordedAnswer>,
    /// Every script node that was reached, as `Controller.node`.
    pub scripts: BTreeSet<String>,
    /// Those of them that use random numbers, ran out of time, or were running when the run was stopped.
    pub unrepeatable_scripts: BTreeSet<String>,
    /// Whether the run may have been stopped from outside: it is unfinished, or failed with a `LimitError`.
    pub may_have_been_stopped: bool,
}

pub(super) struct RecordedAnswer {
    pub node: String,
    pub position: Position,
    /// Whether it is a round of tool calls or a summary, after which its agent goes on.
    is_intermediate: bool,
    /// The answer as a journal encodes it, so that the writes of scripts take linear space.
    record: Record,
}

impl RecordedAnswer {
    /// The answer, if it fits `request`.
    pub fn answer_to(&self, request: &Request) -> Option<Answer> {
        let has_deltas = matches!(self.record.entry, Entry::Answer { has_deltas: true, .. });
        journal::answer::decode(self.record.value().ok()?, has_deltas.then_some(request))
    }
}

impl RecordedRun {
    pub fn read(entry: &str, outcome: Option<&Value>, records: &[Record]) -> Result<RecordedRun, ExportError> {
        let mut options = start_options(records)?;
        let mut collector = Collector::default();
        let mut replay = Replay::without_trace(records)?;
        replay.finish(|_, replayed| collector.add(replayed))?;

        let (run, text) = (replay.run(), |id: Value| id.as_str().map(str::to_owned));
        let program = run.program().clone();
        options.variables.retain(|(name, _)| program.variables().any(|declared| declared == name));
        (options.entry, options.run_id) = (Some(entry.to_owned()), Some(run.id().to_owned()));
        (options.session_id, options.request_id) = (text(run.session_id()), text(run.request_id()));
        options.limits = LimitOverrides::between(Limits::default(), replay.own_limits());
        let error_type = outcome.and_then(|outcome| outcome.get("error")?.get("type")?.as_str());
        let may_have_been_stopped = outcome.is_none() || error_type == Some(flowc_vm::ErrorKind::Limit.name());
        if may_have_been_stopped {
            collector.unrepeatable_scripts.extend(collector.open_scripts.into_values());
        }
        Ok(RecordedRun {
            id: run.id().to_owned(),
            entry: entry.to_owned(),
            program,
            options,
            answers: collector.answers.into_iter().flatten().collect(),
            scripts: collector.scripts,
            unrepeatable_scripts: collector.unrepeatable_scripts,
            may_have_been_stopped,
        })
    }

    pub fn start(&self) -> Start {
        self.options.to_start()
    }

    pub fn start_ms(&self) -> i64 {
        self.options.now_ms.unwrap_or_default()
    }
}

fn start_options(records: &[Record]) -> Result<StartOptions, ExportError> {
    let first = records.first().ok_or(ReplayError::NoJournal)?;
    let (Entry::Snapshot { reason: SnapshotReason::Start, .. }, Some(program)) = (&first.entry, &first.program) else {
        return Err(ExportError::StartNotKept);
    };
    let (mut run, _) = Run::restore_with_files(program, &first.data, &first.files).map_err(ReplayError::from)?;
    if let Some(record) = records.iter().find(|record| record.entry == Entry::Conversation) {
        run.continue_conversation(&record.value().map_err(ReplayError::from)?)?;
    }
    let mut options = StartOptions::default();
    for (name, part) in run.start_state().iter() {
        options.set(name, part).map_err(|_| ExportError::StartNotKept)?;
    }
    Ok(options)
}

#[derive(Default)]
struct Collector {
    open: OpenRequests,
    /// An answer becomes `None` if a retry discards it.
    answers: Vec<Option<RecordedAnswer>>,
    /// The answers that a restart of a visit would discard, by the visit's number in its key.
    attempts: HashMap<String, Vec<usize>>,
    /// The timers with which a retry restarts nodes. A run that had not failed would never have set them.
    restart_timers: BTreeSet<RequestId>,
    /// The latest request that the run had made before any retry that is being replayed.
    latest_request: u64,
    /// The node of each script request that has not been answered.
    open_scripts: HashMap<RequestId, String>,
    scripts: BTreeSet<String>,
    unrepeatable_scripts: BTreeSet<String>,
}

impl Collector {
    fn add(&mut self, replayed: Replayed<'_>) {
        match replayed {
            Replayed::Event(flowc_vm::Event::Request(request)) => self.add_request(request),
            Replayed::Event(flowc_vm::Event::Cancel(id)) => self.open.remove(*id),
            Replayed::Answer(request, answer) => self.add_answer(request, answer),
            Replayed::Snapshot(reason, run) => {
                if *reason == SnapshotReason::Retry {
                    self.discard_restarted(run);
                }
                self.latest_request = run.latest_request().into();
                self.open = OpenRequests::default();
                run.pending().for_each(|request| self.open.add(request));
            }
            _ => {}
        }
    }

    fn add_request(&mut self, request: &Request) {
        self.latest_request = request.id().into();
        self.open.add(request);
        let Some(script) = request.as_script() else { return };
        let source = request.program().script(script.module()).unwrap_or_default();
        if self.scripts.insert(full_key(request)) && RANDOM_FUNCTIONS.iter().any(|word| source.contains(word)) {
            self.unrepeatable_scripts.insert(full_key(request));
        }
        self.open_scripts.insert(request.id(), full_key(request));
    }

    fn add_answer(&mut self, request: &Request, answer: &Answer) {
        let position = self.open.position(request);
        self.open.remove(request.id());
        if self.restart_timers.remove(&request.id()) {
            return;
        }
        self.open_scripts.remove(&request.id());
        self.unrepeatable_scripts.extend(request.guarded_request().and_then(|id| self.open_scripts.remove(&id)));
        if request.kind() == RequestKind::Script && answer.as_error().is_some_and(|error| error.is_limit()) {
            self.unrepeatable_scripts.insert(full_key(request));
        }
        // A restarted agent keeps its rounds of tool calls and its summary, unless the latest answer is the one that failed.
        let attempts = self.attempts.entry(visit_of(request).to_owned()).or_default();
        attempts.pop_if(|latest| self.answers[*latest].as_ref().is_some_and(|answer| answer.is_intermediate));
        attempts.push(self.answers.len());
        self.answers.push(Some(RecordedAnswer {
            node: request.node().to_owned(),
            position,
            is_intermediate: matches!(answer.body(), AnswerBody::ToolCalls(calls) if calls.calls().len() > 0)
                || Purpose::of(request) == Purpose::Summary && answer.as_error().is_none(),
            record: journal::answer::encode(0, request.id(), Some(request), answer),
        }));
    }

    /// Discards the failed attempts of each node that a retry has restarted. Such a node sleeps on a new timer.
    ///
    /// A model's call of a tool is not restarted, but any answer to one that is open again has been discarded too.
    fn discard_restarted(&mut self, run: &Run) {
        for call in run.pending().filter(|request| matches!(Purpose::of(request), Purpose::ToolCall(_))) {
            self.attempts.remove(visit_of(call)).into_iter().flatten().for_each(|index| self.answers[index] = None);
        }
        for timer in run.pending().filter(|request| u64::from(request.id()) > self.latest_request) {
            self.restart_timers.insert(timer.id());
            let attempts = self.attempts.remove(visit_of(timer));
            attempts.into_iter().flatten().for_each(|index| self.answers[index] = None);
        }
    }
}

/// The end of a request's key, which stays the same when a fork gives the run another id.
fn visit_of(request: &Request) -> &str {
    request.key().rsplit(':').next().unwrap_or_default()
}
