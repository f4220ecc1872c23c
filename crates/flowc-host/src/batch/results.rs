//! What the workers of a batch produce: lines of output, and the totals over them.

/// The results of some consecutive lines.
#[derive(Default)]
pub(super) struct Results {
    pub(super) lines: Vec<u8>,
    pub(super) summary: EachSummary,
}

/// The totals over the lines whose results have been written.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct EachSummary {
    /// Runs that succeeded.
    pub done: u64,
    /// Runs that failed, and lines that could not be run.
    pub failed: u64,
    /// Runs that were left waiting for a person.
    pub waiting: u64,
    /// How much of the input these account for.
    pub input_bytes: u64,
    /// The number, from 1, of the first line that failed, and its failure as drawn without colour.
    pub first_failure: Option<(u64, String)>,
}

impl EachSummary {
    pub(super) fn add(&mut self, later: EachSummary) {
        self.done += later.done;
        self.failed += later.failed;
        self.waiting += later.waiting;
        self.input_bytes += later.input_bytes;
        self.first_failure = self.first_failure.take().or(later.first_failure);
    }
}
