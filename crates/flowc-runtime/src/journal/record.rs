//! The records of a journal.
//!
//! A store keeps the [`Entry`] of each record as JSON, and its data as bytes. Both are a stored format, so a later
//! release may add variants and optional fields, but must not rename or remove any.

use std::collections::BTreeSet;

use flowc_vm::{Failure, HostState, LoadError, Program, Run, Value};
use serde::{Deserialize, Serialize};

use super::Fingerprint;

/// One record of a journal.
#[derive(Clone, Debug)]
pub struct Record {
    /// When it happened, in Unix milliseconds on the driver's clock. That clock is virtual if the run has mocks.
    pub at_ms: i64,
    /// What happened.
    pub entry: Entry,
    /// A snapshot or an encoded value, as the entry says. It is empty for the other entries.
    pub data: Vec<u8>,
    /// The contents of the files that `data` refers to. They are kept apart, so that a store can hold each only once.
    pub files: Vec<Value>,
    /// The program of a snapshot. No other record has one.
    pub program: Option<Program>,
}

/// What a [`Record`] says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Entry {
    /// The data is the run's whole state. A replay can begin here.
    Snapshot {
        /// Why it was taken.
        reason: SnapshotReason,
        /// Whether the run's data held, by then, the text of an error that the journal lacks.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_unrecorded_text: bool,
    },
    /// The run took over the state of its conversation, which is the data. Only the first snapshot is followed by this.
    Conversation,
    /// A host began to drive the run, or went on after a stop.
    Resume,
    /// The run's mocks, model or network setting changed. The data holds the new settings.
    Settings,
    /// The texts of errors became part of the run's data. The data lists them, so that a replay uses the same wording.
    ErrorTexts {
        /// Whether the list has all of them. It does unless there were very many.
        is_complete: bool,
    },
    /// The run made a request other than a timer.
    Request {
        /// The request's id.
        id: u64,
        /// The node that made it, for messages.
        node: String,
        /// What a replay must find again.
        fingerprint: Fingerprint,
    },
    /// The run set a timer.
    Timer {
        /// The timer's id.
        id: u64,
        /// When it is due, in Unix milliseconds.
        due_ms: i64,
    },
    /// The run could go no further without an answer.
    Wait {
        /// How many requests it had made in all.
        requests: u64,
    },
    /// A request was answered, or a timer fired. The data holds the answer.
    Answer {
        /// The request's id.
        id: u64,
        /// Whether a script's writes are stored as changes to the values that the script was given.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_deltas: bool,
    },
    /// The set of approved tool calls that may have been sent, and have no answer, has changed.
    ApprovedCalls {
        /// The idempotency key of each call that is now in the set.
        keys: BTreeSet<String>,
    },
    /// One answer of the run's mocks was used up.
    MockUsed {
        /// The index of the node's list.
        list: usize,
        /// The index of the answer in that list.
        answer: usize,
    },
    /// The run finished. The data holds its error, and is empty if the run is done.
    End {
        /// The steps that it had used. A replay uses this only as an estimate of how far away the end is.
        steps: u64,
    },
}

/// Why a snapshot was taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SnapshotReason {
    /// The run is about to begin.
    Start,
    /// The snapshot only shortens later replays, and replaying the records before it gives the same state. If it is the
    /// first record, the run's earlier history was not kept.
    Checkpoint,
    /// The run's limits were changed.
    Limits,
    /// The run had failed, and was put back to before the failure.
    Retry,
    /// The run was moved to another program.
    Migration,
    /// The records before this one were copied from another run.
    Fork {
        /// That run's id.
        run: String,
        /// The first step that the fork takes by itself.
        step: u64,
    },
}

impl Record {
    /// A record that has no data.
    pub fn new(at_ms: i64, entry: Entry) -> Record {
        Record { at_ms, entry, data: Vec::new(), files: Vec::new(), program: None }
    }

    /// A record whose data is a value. It is `None` if the value nests too deeply.
    pub fn with_value(at_ms: i64, entry: Entry, value: &Value) -> Option<Record> {
        let (data, files) = value.to_bytes_and_files()?;
        Some(Record { data, files, ..Record::new(at_ms, entry) })
    }

    /// Decodes the data of a record that was made [with a value](Self::with_value).
    pub fn value(&self) -> Result<Value, LoadError> {
        Value::from_bytes_and_files(&self.data, &self.files)
    }

    /// The last record of a run that has finished.
    pub fn end(at_ms: i64, steps: u64, failure: Option<&Failure>) -> Record {
        let error = failure.map(|failure| {
            // The details can be large, and the answer that they came from has a record of its own.
            let mut error = failure.to_value().into_object().unwrap_or_default();
            error.remove("details");
            Value::from(error).to_bytes().unwrap_or_default()
        });
        Record { data: error.unwrap_or_default(), ..Record::new(at_ms, Entry::End { steps }) }
    }

    pub(super) fn snapshot(at_ms: i64, entry: Entry, run: &Run, host_state: &HostState) -> Record {
        let (data, files) = run.snapshot_and_files(host_state);
        Record { at_ms, entry, data, files, program: Some(run.program().clone()) }
    }

    /// About how many bytes the record takes.
    pub fn size(&self) -> u64 {
        let files: usize = self.files.iter().filter_map(Value::as_str).map(str::len).sum();
        (size_of::<Record>() + self.data.len() + files) as u64
    }
}
