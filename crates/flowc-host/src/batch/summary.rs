//! The totals of a batch, and why it stopped early if it did.

/// The totals over the rows that have finished.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EachSummary {
    /// Runs that succeeded.
    pub done: u64,
    /// Runs that failed, and rows that could not be run.
    pub failed: u64,
    /// Runs that were left waiting for a person.
    pub waiting: u64,
    /// How many of the results were in the store already.
    pub reused: u64,
    /// How many of those came from other flows or options than the batch has now.
    pub outdated: u64,
    /// The input and output tokens that models have reported, with those of the results that were in the store.
    pub tokens: u64,
    /// How much of the input the finished rows account for.
    pub input_bytes: u64,
    /// The line, from 1, of the first row that failed, and its failure as drawn without colour.
    pub first_failure: Option<(u64, String)>,
    /// Why some rows were not run or not finished, if that is so.
    pub stop: Option<Stop>,
}

/// Why a batch stopped before its last row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// Its [`Interrupt`](super::Interrupt) was raised.
    Interrupted,
    /// It has used its budget of tokens.
    Budget,
    /// Row after row has failed for a cause that would hit every other row too, such as a bad key. This is the message
    /// of one of them.
    Setup(String),
}

impl EachSummary {
    /// The number of rows that are done, have failed or wait.
    pub fn finished(&self) -> u64 {
        self.done + self.failed + self.waiting
    }

    pub(super) fn add(&mut self, other: &EachSummary) {
        self.done += other.done;
        self.failed += other.failed;
        self.waiting += other.waiting;
        self.reused += other.reused;
        self.outdated += other.outdated;
        self.input_bytes += other.input_bytes;
        if other.first_failure.is_some() && (self.first_failure.is_none() || other.first_failure < self.first_failure) {
            self.first_failure.clone_from(&other.first_failure);
        }
    }
}
