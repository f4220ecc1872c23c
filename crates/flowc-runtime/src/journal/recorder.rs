//! Turns what a driver does into records, and decides when the journal needs another snapshot.
//!
//! A snapshot is due when the records since the last one have outgrown it. The snapshots of a journal, apart from the
//! last, are then no larger than its other records, so the whole journal stays linear in the size of the answers. And
//! loading a run never replays much more than a snapshot's worth of records.

use std::collections::BTreeSet;

use flowc_vm::{Answer, HostState, Limits, Request, RequestId, Run, Value};

use super::{Entry, Fingerprint, Record, SnapshotReason, answer};

/// Replaying less than this takes less time than opening a store.
const MIN_BYTES_BETWEEN_SNAPSHOTS: u64 = 16 << 10;

/// Computing counts toward the growth of a journal at this rate, so that a long computation is not repeated by every load.
const STEPS_PER_BYTE: u64 = 1024;

/// The most bytes of error texts that are recorded from one wait to the next.
const MAX_ERROR_BYTES_BETWEEN_WAITS: usize = 256 << 10;

pub(crate) struct Recorder {
    /// The records that have not been saved yet.
    pub(crate) unsaved: Vec<Record>,
    /// The keys of the approved calls that may have been sent, and have no answer. They must not be sent again.
    pub(super) approved_calls: BTreeSet<String>,
    snapshot_bytes: u64,
    bytes_since_snapshot: u64,
    steps_at_snapshot: u64,
    /// The limits in the latest snapshot.
    limits: Limits,
    /// Whether the run's data may hold the text of an error that the journal lacks.
    has_unrecorded_text: bool,
    /// Whether the latest record, apart from snapshots, says that the run waits.
    is_at_wait: bool,
}

impl Recorder {
    /// The recorder of a run that is in the state of the latest snapshot, or is about to have its first.
    pub(crate) fn new(run: &Run, snapshot_bytes: u64, has_unrecorded_text: bool) -> Recorder {
        Recorder {
            unsaved: Vec::new(),
            approved_calls: BTreeSet::new(),
            snapshot_bytes,
            bytes_since_snapshot: 0,
            steps_at_snapshot: run.steps_used(),
            limits: run.limits(),
            has_unrecorded_text,
            is_at_wait: false,
        }
    }

    /// Accounts for a record that follows the latest snapshot.
    pub(super) fn count(&mut self, record: &Record) {
        self.has_unrecorded_text |= record.entry == Entry::ErrorTexts { is_complete: false };
        match record.entry {
            // The next snapshot will hold the conversation too.
            Entry::Conversation => self.snapshot_bytes += record.size(),
            _ => self.bytes_since_snapshot += record.size(),
        }
    }

    pub(crate) fn push(&mut self, record: Record) {
        self.count(&record);
        self.is_at_wait = matches!(record.entry, Entry::Wait { .. });
        self.unsaved.push(record);
    }

    pub(crate) fn push_value(&mut self, at_ms: i64, entry: Entry, value: &Value) {
        Record::with_value(at_ms, entry, value).into_iter().for_each(|record| self.push(record));
    }

    /// Call this when a host begins to drive the run, or goes on after a stop.
    pub(crate) fn resume(&mut self, at_ms: i64, run: &mut Run) {
        self.push(Record::new(at_ms, Entry::Resume));
        run.record_error_texts(MAX_ERROR_BYTES_BETWEEN_WAITS);
    }

    /// Call this whenever the VM has run, before its requests are recorded.
    pub(crate) fn error_texts(&mut self, at_ms: i64, run: &mut Run) {
        let (texts, is_complete) = run.take_error_texts();
        if !texts.is_empty() || !(is_complete || self.has_unrecorded_text) {
            self.push_value(at_ms, Entry::ErrorTexts { is_complete }, &texts.into_iter().map(Value::from).collect());
        }
    }

    pub(crate) fn request(&mut self, at_ms: i64, request: &Request) {
        let id = request.id().into();
        let entry = match request.as_timer() {
            Some(timer) => Entry::Timer { id, due_ms: at_ms.saturating_add_unsigned(timer.delay_ms) },
            None => {
                let fingerprint = Fingerprint::of(request, self.has_unrecorded_text);
                Entry::Request { id, node: request.node().to_owned(), fingerprint }
            }
        };
        self.push(Record::new(at_ms, entry));
    }

    /// Call this before the run is given the answer.
    pub(crate) fn answer(&mut self, at_ms: i64, run: &Run, id: RequestId, answer: &Answer) {
        self.push(answer::encode(at_ms, id, run.request(id), answer));
        run.request(id).into_iter().for_each(|request| self.mark_approved_call(at_ms, request, false));
    }

    /// Records whether an approved call may be under way.
    pub(crate) fn mark_approved_call(&mut self, at_ms: i64, call: &Request, is_under_way: bool) {
        let keys = &mut self.approved_calls;
        let has_changed = if is_under_way { keys.insert(call.key().to_owned()) } else { keys.remove(call.key()) };
        if has_changed {
            self.push(Record::new(at_ms, Entry::ApprovedCalls { keys: self.approved_calls.clone() }));
        }
    }

    /// Whether this is an approved call that may already have been sent.
    pub(crate) fn may_have_sent(&self, call: &Request) -> bool {
        self.approved_calls.contains(call.key())
    }

    pub(crate) fn wait(&mut self, at_ms: i64, run: &mut Run) {
        if !self.is_at_wait {
            self.push(Record::new(at_ms, Entry::Wait { requests: run.latest_request().into() }));
            run.record_error_texts(MAX_ERROR_BYTES_BETWEEN_WAITS);
        }
    }

    /// Whether a run that waits should have a snapshot now.
    pub(crate) fn is_snapshot_due(&self, run: &Run) -> bool {
        let computed = run.steps_used().saturating_sub(self.steps_at_snapshot) / STEPS_PER_BYTE;
        self.bytes_since_snapshot + computed > self.snapshot_bytes.max(MIN_BYTES_BETWEEN_SNAPSHOTS)
    }

    pub(crate) fn have_limits_changed(&self, run: &Run) -> bool {
        run.limits() != self.limits
    }

    pub(crate) fn snapshot(&mut self, at_ms: i64, reason: SnapshotReason, run: &Run, host_state: &HostState) {
        let entry = Entry::Snapshot { reason, has_unrecorded_text: self.has_unrecorded_text };
        let record = Record::snapshot(at_ms, entry, run, host_state);
        let (unsaved, is_at_wait) = (std::mem::take(&mut self.unsaved), self.is_at_wait);
        let approved_calls = std::mem::take(&mut self.approved_calls);
        *self = Recorder {
            unsaved,
            approved_calls,
            is_at_wait,
            ..Recorder::new(run, record.size(), self.has_unrecorded_text)
        };
        self.unsaved.push(record);
        // A replay that begins at the snapshot must know them too.
        if !self.approved_calls.is_empty() {
            self.unsaved.push(Record::new(at_ms, Entry::ApprovedCalls { keys: self.approved_calls.clone() }));
        }
    }
}
