//! Runs the VM through the records of a journal, and checks that it does again what the journal says it did.
//!
//! A driver writes records in this pattern: the requests that the run made, then a `Wait` if it could go no further,
//! then the answers that it got. So a replay only notes each request as *expected*. When it comes to a `Wait`, it
//! advances the VM until that waits too. When it comes to anything else that needs the VM's state, it advances the VM
//! just until the expected requests have been made. Each request that the VM makes is compared with the expected one.
//!
//! If the two differ, the replay has *diverged*. An answer might then reach another request than the one it was given
//! for, so the replay stops with an error.
//!
//! There are two kinds of replay. [`Replay::restore`] begins at the latest snapshot, runs at full speed, and yields a
//! run that can go on. [`Replay::from_start`] traces the whole history, so it can count steps and stop before any one.

use std::collections::{BTreeMap, VecDeque};

use flowc_vm::{
    Answer, Breakpoints, ErrorKind, Event, HostState, Limits, LoadError, Request, RequestId, RequestKind, Run,
    StartError, Status, Value,
};

use super::{Entry, KnownResults, Record, Recorder, RestoredRun, SnapshotReason, answer};
use crate::settings;

/// Why a journal could not be replayed. The message follows the name of the run, as in "the run 17 has no step 9".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The run did not do again what the journal says that it did.
    #[error("cannot be replayed, because the replay diverges from its journal: {0}")]
    Diverged(Divergence),
    /// A snapshot or a value cannot be decoded.
    #[error("cannot be read: {0}")]
    Unreadable(#[from] LoadError),
    /// The conversation's state is not one that a run can start from.
    #[error("cannot be read: {0}")]
    Conversation(#[from] StartError),
    /// The journal is empty, or does not begin with a snapshot.
    #[error("has no journal, because it finished under a release of flowc that kept none")]
    NoJournal,
    /// The run does not have the step that was asked for.
    #[error("has no step {step}; {}", if *count == 0 { "it has none yet".to_owned() } else { format!("its steps are 1 to {count}") })]
    NoSuchStep {
        /// The step that was asked for.
        step: u64,
        /// How many steps the run has.
        count: u64,
    },
}

/// How a replay differs from its journal.
#[derive(Debug, thiserror::Error)]
pub enum Divergence {
    #[error("request {id} is not the one that `{node}` made")]
    OtherRequest { id: u64, node: String },
    #[error("the run makes {made} requests where it had made {recorded}")]
    RequestCount { made: u64, recorded: u64 },
    #[error("the run does not wait for the answer to request {0}")]
    UnwantedAnswer(u64),
    #[error("the run ends in another place or in another way")]
    OtherEnd,
}

impl From<Divergence> for ReplayError {
    fn from(divergence: Divergence) -> Self {
        ReplayError::Diverged(divergence)
    }
}

/// One thing that happens in a replay of a run's history.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Replayed<'a> {
    /// The VM has reported an event. Each [`Event::Node`] begins a step.
    Event(&'a Event),
    /// A request was answered, or a timer fired.
    Answer(&'a Request, &'a Answer),
    /// The run failed with this error, `{type, message, flow, node}`, and a retry then put it back to before the failure.
    /// The steps that led from the last answer to the failure are not replayed.
    UndoneFailure(&'a Value),
    /// A host began to drive the run, or went on after a stop. It sent each call that is open.
    Resumed(&'a Run),
    /// The replay has continued from a snapshot, which was taken for this reason. The first record is such a snapshot.
    Snapshot(&'a SnapshotReason, &'a Run),
}

/// Is told of what happens in a replay, and of when it first happened, in Unix milliseconds.
type Observer<'o> = dyn FnMut(i64, Replayed<'_>) + 'o;

/// A run that is being replayed.
pub struct Replay<'a> {
    records: &'a [Record],
    /// The index of the record that is being replayed.
    position: usize,
    run: Run,
    /// The run's own limits. It has higher ones while it is replayed.
    limits: Limits,
    is_traced: bool,
    /// The recorded requests that the VM has not made yet.
    expected: VecDeque<&'a Record>,
    timers: BTreeMap<RequestId, i64>,
    settings: Value,
    /// The mocks that were used up since `settings` was recorded.
    used_mocks: Vec<(usize, usize)>,
    recorder: Recorder,
    /// The time of the latest record that let the run go on.
    now_ms: i64,
    /// How many visits to nodes have begun, if the replay is traced. Users know these as steps, and the VM has steps of its own.
    visits: u64,
}

/// How far the VM must be advanced for a record.
#[derive(Clone, Copy)]
enum Goal {
    ExpectedRequests,
    Wait,
    /// Just before the visit with this number.
    Visit(u64),
    /// The end of the run, or else this count of the VM's own steps.
    End(u64),
}

impl<'a> Replay<'a> {
    /// Replays the records after the latest snapshot. If the run has failed, this gives its state before the failure.
    pub fn restore(records: &'a [Record]) -> Result<RestoredRun, ReplayError> {
        let latest = records.iter().rposition(|record| record.program.is_some()).ok_or(ReplayError::NoJournal)?;
        let end = records.len() - usize::from(matches!(records.last(), Some(Record { entry: Entry::End { .. }, .. })));
        let mut replay = Replay::at_first_record(&records[latest..end], false)?;
        replay.position = 1;
        replay.replay_until(None, &mut |_, _| {})?;
        let mut restored = replay.into_restored();
        if let Some(&Record { entry: Entry::End { steps }, .. }) = records.last() {
            restored.steps_to_end = steps.saturating_sub(restored.run.steps_used());
        }
        Ok(restored)
    }

    /// Prepares to replay a run's whole history.
    pub fn from_start(records: &'a [Record]) -> Result<Self, ReplayError> {
        Replay::at_first_record(records, true)
    }

    /// As [`from_start`](Self::from_start), for an observer that needs no trace events, which is much faster.
    pub(crate) fn without_trace(records: &'a [Record]) -> Result<Self, ReplayError> {
        // Only a traced run can find the step at which it was forked.
        let is_fork =
            |record: &Record| matches!(record.entry, Entry::Snapshot { reason: SnapshotReason::Fork { .. }, .. });
        Replay::at_first_record(records, records.iter().any(is_fork))
    }

    /// The run's own limits at this point of the replay.
    pub(crate) fn own_limits(&self) -> Limits {
        self.limits
    }

    fn at_first_record(records: &'a [Record], is_traced: bool) -> Result<Self, ReplayError> {
        let first @ Record { entry: Entry::Snapshot { has_unrecorded_text, .. }, program: Some(program), .. } =
            records.first().ok_or(ReplayError::NoJournal)?
        else {
            return Err(ReplayError::NoJournal);
        };
        let (mut run, host_state) = Run::restore_with_files(program, &first.data, &first.files)?;
        let (recorder, limits) = (Recorder::new(&run, first.size(), *has_unrecorded_text), run.limits());
        run.set_limits(limits.for_replay());
        run.set_trace(is_traced);
        Ok(Replay {
            records,
            position: 0,
            run,
            limits,
            is_traced,
            expected: VecDeque::new(),
            timers: host_state.timers.into_iter().collect(),
            settings: host_state.settings,
            used_mocks: Vec::new(),
            recorder,
            now_ms: first.at_ms,
            visits: 0,
        })
    }

    /// The run as it is at this point of the replay.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Replays everything that is left, and tells `observer` of it.
    pub fn finish(&mut self, mut observer: impl FnMut(i64, Replayed<'_>)) -> Result<(), ReplayError> {
        self.replay_until(None, &mut observer).map(drop)
    }

    /// Replays until just before a step. Each visit to a node is one step, and they are counted from 1.
    ///
    /// The branch that is about to take the step is the one whose state is [ready](flowc_vm::BranchState::Ready).
    pub fn seek(&mut self, step: u64) -> Result<(), ReplayError> {
        match self.replay_until(Some(step), &mut |_, _| {})? {
            true => Ok(()),
            false => Err(ReplayError::NoSuchStep { step, count: self.visits }),
        }
    }

    /// Returns whether the replay has stopped before `visit`, and not at the end of the records.
    fn replay_until(&mut self, visit: Option<u64>, observer: &mut Observer<'_>) -> Result<bool, ReplayError> {
        while let Some(record) = self.records.get(self.position) {
            if let Some(goal) = self.goal(record)?
                && self.advance(goal, visit, observer)?
            {
                return Ok(true);
            }
            self.apply(record, observer)?;
            self.position += 1;
        }
        self.advance(Goal::ExpectedRequests, visit, observer)
    }

    /// Where the VM was when a record was written, if that matters for the record.
    fn goal(&mut self, record: &Record) -> Result<Option<Goal>, ReplayError> {
        Ok(match &record.entry {
            Entry::Wait { .. } => Some(Goal::Wait),
            Entry::Snapshot { .. } if self.position == 0 => None,
            Entry::Snapshot { reason: SnapshotReason::Fork { step, .. }, .. } => Some(Goal::Visit(*step)),
            Entry::End { steps } if self.is_last_record() && exceeded_limit(&error_of(record)?).is_some() => {
                self.run.set_limits(self.limits);
                // A run that has used up its steps fails before its next visit, so it does not have that step.
                let [step_limit, ..] = self.limits.amounts();
                Some(Goal::End(step_limit.min(*steps)))
            }
            Entry::End { .. } if self.is_last_record() => Some(Goal::End(u64::MAX)),
            Entry::Snapshot { .. } | Entry::Resume | Entry::Answer { .. } | Entry::End { .. } => {
                Some(Goal::ExpectedRequests)
            }
            _ => None,
        })
    }

    fn is_last_record(&self) -> bool {
        self.position + 1 == self.records.len()
    }

    /// Advances the VM to `goal`. Returns true if it has stopped before `visit` instead.
    fn advance(&mut self, goal: Goal, visit: Option<u64>, observer: &mut Observer<'_>) -> Result<bool, ReplayError> {
        let goal_visit = if let Goal::Visit(visit) = goal { Some(visit) } else { None };
        let last_expected = self.expected.back().map(|record| request_id(record));
        loop {
            let is_before = |visit: Option<u64>| visit == Some(self.visits + 1) && self.run.is_before_visit();
            let (after_request, slice) = match goal {
                Goal::ExpectedRequests if self.expected.is_empty() => return Ok(false),
                Goal::ExpectedRequests if last_expected <= Some(self.run.latest_request()) => {
                    return Err(self.other_count(last_expected.map_or(0, u64::from)).into());
                }
                Goal::Visit(_) if is_before(goal_visit) => return Ok(false),
                Goal::End(steps) if steps <= self.run.steps_used() => return Ok(false),
                _ if is_before(visit) => return Ok(true),
                Goal::ExpectedRequests => (last_expected, u64::MAX),
                Goal::End(steps) => (None, steps - self.run.steps_used()),
                Goal::Wait | Goal::Visit(_) => (None, u64::MAX),
            };
            let after_visits =
                visit.into_iter().chain(goal_visit).filter_map(|visit| visit.checked_sub(self.visits + 1)).min();
            let status = self.run.advance_until(Breakpoints { after_request, after_visits }, slice);
            self.take_events(observer)?;
            match (status, goal) {
                (Status::Paused, _) => {}
                (Status::Waiting, Goal::Wait) | (_, Goal::End(_)) => return Ok(false),
                (Status::Waiting, Goal::ExpectedRequests) if self.expected.is_empty() => return Ok(false),
                (Status::Waiting, _) => return Err(self.other_count(last_expected.map_or(0, u64::from)).into()),
                _ => return Err(Divergence::OtherEnd.into()),
            }
        }
    }

    fn other_count(&self, recorded: u64) -> Divergence {
        Divergence::RequestCount { made: self.run.latest_request().into(), recorded }
    }

    fn take_events(&mut self, observer: &mut Observer<'_>) -> Result<(), Divergence> {
        for event in self.run.events() {
            let mut at_ms = self.now_ms;
            match &event {
                Event::Node(_) => self.visits += 1,
                // A request that the run made just before it finished was never sent, and has no record.
                Event::Request(request) => {
                    if let Some(record) = self.expected.pop_front_if(|record| request_id(record) == request.id()) {
                        check_request(record, request)?;
                        at_ms = record.at_ms;
                    }
                }
                _ => {}
            }
            observer(at_ms, Replayed::Event(&event));
        }
        Ok(())
    }

    /// Applies a record, once the VM is where it was when the record was written.
    fn apply(&mut self, record: &'a Record, observer: &mut Observer<'_>) -> Result<(), ReplayError> {
        self.recorder.count(record);
        match &record.entry {
            Entry::Snapshot { reason: SnapshotReason::Checkpoint, .. } if self.position > 0 => {}
            Entry::Snapshot { reason, .. } => {
                if self.position > 0 {
                    let restarted = Replay::at_first_record(&self.records[self.position..], self.is_traced)?;
                    *self = Replay { records: self.records, position: self.position, visits: self.visits, ..restarted };
                }
                observer(record.at_ms, Replayed::Snapshot(reason, &self.run));
            }
            Entry::Conversation => self.run.continue_conversation(&record.value()?)?,
            Entry::Resume => {
                // What an earlier host computed after its last request is computed again, and recorded again.
                self.run.forget_error_texts();
                self.now_ms = record.at_ms;
                observer(record.at_ms, Replayed::Resumed(&self.run));
            }
            Entry::ErrorTexts { .. } => {
                let texts = record.value()?;
                let texts = texts.as_array().unwrap_or_default().iter().filter_map(Value::as_str);
                self.run.replay_error_texts(texts.map(str::to_owned));
            }
            Entry::Settings => (self.settings, self.used_mocks) = (record.value()?, Vec::new()),
            Entry::Request { .. } => self.expected.push_back(record),
            &Entry::Timer { id, due_ms } => {
                self.timers.insert(id.into(), due_ms);
                // A store of the first release kept its timers apart, so such a record may follow the timer's snapshot.
                self.expected.extend(Some(record).filter(|_| RequestId::from(id) > self.run.latest_request()));
            }
            &Entry::Wait { requests } if self.run.latest_request() != requests.into() || !self.expected.is_empty() => {
                return Err(self.other_count(requests).into());
            }
            Entry::Wait { .. } => self.run.forget_error_texts(),
            &Entry::Answer { id, has_deltas } => {
                let request = self.run.request(id.into()).ok_or(Divergence::UnwantedAnswer(id))?;
                let answer = answer::decode(record.value()?, has_deltas.then_some(request));
                let answer = answer.ok_or(Divergence::UnwantedAnswer(id))?;
                self.now_ms = record.at_ms;
                observer(record.at_ms, Replayed::Answer(request, &answer));
                self.run.answer(id.into(), answer).map_err(|_| Divergence::UnwantedAnswer(id))?;
            }
            Entry::ApprovedCalls { keys } => self.recorder.approved_calls.clone_from(keys),
            &Entry::MockUsed { list, answer } => self.used_mocks.push((list, answer)),
            Entry::End { .. } if self.is_last_record() => self.end(record, observer)?,
            Entry::End { .. } => observer(record.at_ms, Replayed::UndoneFailure(&error_of(record)?)),
        }
        Ok(())
    }

    /// Checks that the run has ended as recorded. A limit is exceeded again here, if the replay has not met it.
    fn end(&mut self, record: &Record, observer: &mut Observer<'_>) -> Result<(), ReplayError> {
        let recorded = error_of(record)?;
        let outcome = match (self.run.advance_by(0), exceeded_limit(&recorded)) {
            (Status::Finished(outcome), _) if outcome.result().is_err() => outcome,
            (_, Some(message)) => self.run.stop(message),
            (Status::Finished(outcome), None) => outcome,
            (_, None) => return Err(Divergence::OtherEnd.into()),
        };
        self.now_ms = record.at_ms;
        self.take_events(observer)?;
        let replayed = outcome.result().err().map(|failure| failure.to_value()).unwrap_or_default();
        let is_same = ["type", "flow", "node"].iter().all(|field| replayed.get(field) == recorded.get(field));
        if is_same || exceeded_limit(&recorded).is_some() { Ok(()) } else { Err(Divergence::OtherEnd.into()) }
    }

    /// The records that have been replayed so far.
    pub(super) fn replayed_records(&self) -> &'a [Record] {
        &self.records[..self.position]
    }

    pub(super) fn into_restored(mut self) -> RestoredRun {
        self.run.set_limits(self.limits);
        self.run.forget_error_texts();
        let timers = self.timers.into_iter().filter(|&(id, _)| self.run.request(id).is_some()).collect();
        let host_state = HostState { timers, settings: settings::with_used_mocks(self.settings, &self.used_mocks) };
        RestoredRun {
            run: self.run,
            host_state,
            recorder: self.recorder,
            reason: None,
            results: KnownResults::default(),
            steps_to_end: 0,
        }
    }
}

fn request_id(record: &Record) -> RequestId {
    match record.entry {
        Entry::Request { id, .. } | Entry::Timer { id, .. } => id.into(),
        _ => unreachable!("only requests and timers are expected"),
    }
}

fn check_request(record: &Record, request: &Request) -> Result<(), Divergence> {
    let (is_same, node) = match &record.entry {
        Entry::Request { node, fingerprint, .. } => (fingerprint.matches(request), node.as_str()),
        _ => (request.kind() == RequestKind::Timer, request.node()),
    };
    if is_same { Ok(()) } else { Err(Divergence::OtherRequest { id: request.id().into(), node: node.to_owned() }) }
}

/// The error in an `End` record, or null if the run is done.
fn error_of(end: &Record) -> Result<Value, LoadError> {
    if end.data.is_empty() { Ok(Value::NULL) } else { end.value() }
}

/// The message of an error, if it is a `LimitError`.
fn exceeded_limit(error: &Value) -> Option<&str> {
    (error.get("type")?.as_str()? == ErrorKind::Limit.name()).then_some(error.get("message")?.as_str()?)
}
