//! The part of the driver that saves a run: it records what happens, and hands the records to the checkpointer.
//!
//! Records collect while the run computes, and are saved together before the next calls are sent. So a group of answers
//! and the requests that follow from them share one commit.

use flowc_vm::{Answer, Outcome, Request, RequestId, RequestKind, Run, StartError, Status, Value};

use super::{BlockedRun, Driver};
use crate::checkpoint::{Checkpoint, Checkpointer};
use crate::environment::Environment;
use crate::journal::{Entry, KnownResults, Record, Recorder, RestoredRun, SnapshotReason};

pub(super) struct Saving<E> {
    pub(super) recorder: Recorder,
    checkpointer: Box<dyn Checkpointer<E>>,
    /// See [`Checkpoint::has_real_answer`].
    pub(super) has_real_answer: bool,
    /// What a fork knows from the run that it was made from.
    results: KnownResults,
}

impl<E> Saving<E> {
    fn new(recorder: Recorder, checkpointer: Box<dyn Checkpointer<E>>, results: KnownResults) -> Box<Self> {
        Box::new(Saving { recorder, checkpointer, has_real_answer: false, results })
    }

    /// The answer to a request that must not be sent, because a fork knows its result or it was approved only once.
    pub(super) fn known_answer(&mut self, request: &Request) -> Option<Answer> {
        self.results.take(request).or_else(|| self.recorder.may_have_sent(request).then(Answer::interrupted))
    }

    /// Notes a provider's answer. A script costs nothing to run again, and neither does a call that reached no server.
    pub(super) fn note_answer(&mut self, request: &Request, answer: &Answer) {
        let has_reached_server = answer.as_error().is_none_or(|error| {
            let is_from_tool = request.kind() == RequestKind::Tool;
            is_from_tool || error.status().is_some() || error.took_effect() || answer.token_usage().is_some()
        });
        self.has_real_answer |= has_reached_server && request.kind() != RequestKind::Script;
    }
}

impl<E: From<BlockedRun>> Driver<E> {
    /// Returns the driver of a run that has been replayed from a store, as [`restore`](Self::restore) does.
    ///
    /// If the environment is not set up for one of its calls, the run does not fail. It stops with [`BlockedRun`].
    pub fn restore_stored(
        restored: RestoredRun,
        checkpointer: Box<dyn Checkpointer<E>>,
        environment: &Environment,
        now_ms: i64,
    ) -> Self {
        let (saved, recorder, results) = restored.into_parts(now_ms);
        Self::restore_with(saved, environment, now_ms, Some(Saving::new(recorder, checkpointer, results)))
    }

    /// Starts the journal of a run that has not begun, and saves the run through `checkpointer` from now on.
    pub fn save_from_start(&mut self, checkpointer: Box<dyn Checkpointer<E>>) {
        self.start_journal(checkpointer, SnapshotReason::Start);
    }

    /// Starts the journal of a run that has stopped to wait, without its earlier history, and saves it at once.
    pub fn save_from_now(&mut self, checkpointer: Box<dyn Checkpointer<E>>) -> Result<(), E> {
        self.start_journal(checkpointer, SnapshotReason::Checkpoint);
        self.checkpoint(true)
    }

    fn start_journal(&mut self, checkpointer: Box<dyn Checkpointer<E>>, reason: SnapshotReason) {
        let recorder = Recorder::new(self.active.run(), 0, false);
        self.saving = Some(Saving::new(recorder, checkpointer, KnownResults::default()));
        self.record_snapshot(reason);
    }

    /// Gives a run that has not begun the state of its conversation. A journal keeps that apart from the first snapshot.
    pub fn continue_conversation(&mut self, conversation: &Value) -> Result<(), StartError> {
        self.active.run_mut().continue_conversation(conversation)?;
        self.record(|recorder, now_ms, _| recorder.push_value(now_ms, Entry::Conversation, conversation));
        Ok(())
    }

    /// If the run is being saved, calls `write` with its recorder, the present and the run.
    #[inline]
    fn record(&mut self, write: impl FnOnce(&mut Recorder, i64, &mut Run)) {
        if let Some(saving) = &mut self.saving {
            write(&mut saving.recorder, self.clock.now_ms(), self.active.run_mut());
        }
    }

    fn record_snapshot(&mut self, reason: SnapshotReason) {
        let host_state = self.host_state();
        self.record(|recorder, now_ms, run| recorder.snapshot(now_ms, reason, run, &host_state));
    }

    pub(super) fn record_settings(&mut self) {
        if self.saving.is_some() {
            let settings = self.settings.to_value(self.clock.source);
            self.record(|recorder, now_ms, _| recorder.push_value(now_ms, Entry::Settings, &settings));
        }
    }

    /// Because of this record, a commit comes before the first call, and shows that the store can be written.
    #[inline]
    pub(super) fn record_resume(&mut self) {
        if self.saving.as_ref().is_some_and(|saving| saving.recorder.have_limits_changed(self.active.run())) {
            self.record_snapshot(SnapshotReason::Limits);
        }
        self.record(|recorder, now_ms, run| recorder.resume(now_ms, run));
    }

    /// Marks an answer with the run's time, and records it. Returns it as the run must get it.
    pub(super) fn record_answer(&mut self, environment: &Environment, id: RequestId, answer: Answer) -> Answer {
        let run_time_ms = self.clock.now_ms().saturating_add(self.clock_shift_ms);
        let answer = self.settings.with_time(answer, run_time_ms, environment.clock);
        if let Some(saving) = &mut self.saving {
            saving.has_real_answer |= !self.settings.has_mocks() && is_timeout_of_effect(self.active.run(), id);
        }
        self.record(|recorder, now_ms, run| recorder.answer(now_ms, run, id, &answer));
        self.use_up_mock(id);
        answer
    }

    /// Records that a call has not gone out, so that a host with the right set-up may still send it.
    pub(super) fn record_not_sent(&mut self, id: RequestId) {
        self.record(|recorder, now_ms, run| {
            run.request(id).into_iter().for_each(|call| recorder.mark_approved_call(now_ms, call, false));
        });
    }

    pub(super) fn use_up_mock(&mut self, id: RequestId) {
        if let Some((list, answer)) = self.settings.close(id) {
            self.record(|recorder, now_ms, _| recorder.push(Record::new(now_ms, Entry::MockUsed { list, answer })));
        }
    }

    /// Call this when the VM has run, before its events are handled.
    pub(super) fn record_slice(&mut self, environment: &Environment, status: &Status) {
        self.record(|recorder, now_ms, run| recorder.error_texts(now_ms, run));
        if matches!(status, Status::Finished(outcome) if outcome.result().is_err()) {
            // Answers may have come while the run computed its way to the failure. A retry must not ask for them again.
            self.receive_updates(environment);
            for (id, answer) in self.active.take_due_answers(self.clock.now_ms()) {
                drop(self.record_answer(environment, id, answer));
            }
        }
    }

    /// Saves the new records, if there are any.
    pub(super) fn checkpoint(&mut self, is_vm_waiting: bool) -> Result<(), E> {
        let Some(saving) = &mut self.saving else { return Ok(()) };
        for call in self.active.unsent_calls().filter(|call| self.active.run().is_approved_call(call.id())) {
            saving.recorder.mark_approved_call(self.clock.now_ms(), call, true);
        }
        let is_waiting_for_person = is_vm_waiting && self.active.has_only_questions();
        let must_save = !saving.recorder.unsaved.is_empty() || is_waiting_for_person;
        if is_vm_waiting {
            saving.recorder.wait(self.clock.now_ms(), self.active.run_mut());
            if saving.recorder.is_snapshot_due(self.active.run()) {
                self.record_snapshot(SnapshotReason::Checkpoint);
            }
        }
        if !must_save {
            return Ok(());
        }
        self.save(is_waiting_for_person, |checkpointer, run, checkpoint| checkpointer.save(run, checkpoint))
    }

    pub(super) fn save_outcome(&mut self, outcome: Outcome) -> Result<Outcome, E> {
        self.save(false, |checkpointer, run, checkpoint| checkpointer.finish(run, outcome, checkpoint))
    }

    fn save<T>(
        &mut self,
        is_waiting_for_person: bool,
        write: impl FnOnce(&mut dyn Checkpointer<E>, &mut Run, Checkpoint<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let Saving { recorder, checkpointer, has_real_answer, .. } =
            self.saving.as_deref_mut().expect("only a run that is being saved has a checkpoint");
        let checkpoint = Checkpoint {
            records: &recorder.unsaved,
            now_ms: self.clock.now_ms(),
            is_waiting_for_person,
            questions: self.active.describe_questions(),
            has_real_answer: *has_real_answer,
        };
        let saved = write(&mut **checkpointer, self.active.run_mut(), checkpoint)?;
        recorder.unsaved.clear();
        Ok(saved)
    }
}

/// Whether `id` is the timeout of a call that may have taken effect all the same. Its key must then not be lost.
fn is_timeout_of_effect(run: &Run, id: RequestId) -> bool {
    let guarded = run.request(id).and_then(|timer| run.request(timer.guarded_request()?));
    guarded.is_some_and(|call| call.as_tool().is_some() || call.as_http().is_some_and(|http| !http.is_idempotent()))
}
