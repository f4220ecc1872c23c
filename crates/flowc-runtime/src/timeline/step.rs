//! The data of one step, and the list that holds the steps of a timeline.
//!
//! A loop that exceeded its step limit has made tens of millions of visits. What matters is how it began and how it
//! ended, so a [`StepList`] keeps the first steps in a vector, and the latest ones in a queue from which older ones drop.

use std::collections::VecDeque;

use flowc_vm::protocol::Usage;
use flowc_vm::{CallKind, Captured, Completion, Failure, Place, Request, RequestId, RequestKind, Value};

use crate::mock_keys::Purpose;

const MAX_FIRST_STEPS: usize = 1_000_000;
const MAX_FIRST_BYTES: usize = 256 << 20;
const MAX_LAST_STEPS: usize = 10_000;
const MAX_LAST_BYTES: usize = 64 << 20;

/// The most that is copied of one payload or one answer.
const MAX_EXCERPT_BYTES: usize = 1 << 20;

/// One visit to a node.
#[derive(Debug)]
pub struct TimelineStep {
    pub(super) number: u64,
    pub(super) place: Place,
    pub(super) branch: u64,
    /// How many calls and branches enclose the visit.
    pub(super) depth: usize,
    /// The step that started the call which the visit is in.
    pub(super) parent: Option<u64>,
    /// Like every time in a timeline, this counts from the first record.
    pub(super) began_ms: i64,
    /// How and when the visit ended.
    pub(super) end: Option<(Completion, i64)>,
    pub(super) details: Vec<Detail>,
    /// The estimated memory of the details and the result.
    pub(super) bytes: usize,
}

impl TimelineStep {
    /// The step's number, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The node that was visited.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// The number of the branch. The root flow's is 0.
    pub fn branch(&self) -> u64 {
        self.branch
    }

    /// How the visit ended, or `None` if it is still open.
    pub fn completion(&self) -> Option<&Completion> {
        self.end.as_ref().map(|(completion, _)| completion)
    }

    pub(super) fn status(&self) -> &'static str {
        self.completion().map_or("open", Completion::status)
    }

    /// The details that precede the one with this [sequence number](Detail::sequence), the latest first.
    pub(super) fn details_before(&self, sequence: u64) -> impl Iterator<Item = &DetailKind> {
        let count = self.details.partition_point(|detail| detail.sequence < sequence);
        self.details[..count].iter().rev().map(|detail| &detail.kind)
    }

    pub(super) fn duration_ms(&self) -> Option<i64> {
        self.end.as_ref().map(|(_, ended_ms)| ended_ms.saturating_sub(self.began_ms).max(0))
    }
}

/// Something that happened during a visit. A [`Note`] is the exception: it is kept with the step that preceded it.
#[derive(Debug)]
pub(super) struct Detail {
    /// Orders all the details of a timeline.
    pub sequence: u64,
    /// How many steps had begun. It exceeds the visit's own number if the visit has called a tool or waited meanwhile.
    pub after_step: u64,
    pub at_ms: i64,
    pub kind: DetailKind,
}

#[derive(Debug)]
pub(super) enum DetailKind {
    /// The visit is the first of a call.
    Call {
        kind: CallKind,
        arguments: Captured,
    },
    Exchange(Box<Exchange>),
    /// The end of the latest exchange with this id, if that [ends later](Exchange::ends_later).
    EndOfExchange(RequestId),
    /// The node's own `retry` makes another attempt.
    Retry {
        attempt: u32,
        delay_ms: u64,
        error: Failure,
    },
    ToolError {
        tool: String,
        error: Value,
    },
    Output(Value),
    Note(Note),
}

/// One sending of a request, and its answer.
#[derive(Debug)]
pub(super) struct Exchange {
    pub id: RequestId,
    pub kind: RequestKind,
    pub role: Option<AgentRole>,
    pub attempt: u32,
    /// It is 1, unless the request is sent again because the run had stopped before its answer was saved.
    pub send: u32,
    pub key: String,
    pub payload: Value,
    pub status: RequestStatus,
    pub answer: Option<Value>,
    /// The tokens that the answer reported, with the model that used them if it is known.
    pub usage: Option<(Option<String>, Usage)>,
    pub duration_ms: Option<i64>,
    /// Whether the payload or the answer was too large to copy whole.
    pub is_shortened: bool,
    /// Whether the run was changed, as by a migration, while the request was open. Its end is then a detail of its own.
    pub ends_later: bool,
}

/// What a request of an agent is for, unless it is an ordinary call of its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AgentRole {
    ToolCall,
    Approval,
    Summary,
    Fallback,
}

impl AgentRole {
    pub fn of(request: &Request) -> Option<AgentRole> {
        match Purpose::of(request) {
            Purpose::ToolCall(_) => Some(AgentRole::ToolCall),
            Purpose::Approval(_) => Some(AgentRole::Approval),
            Purpose::Summary => Some(AgentRole::Summary),
            Purpose::Own => request.as_model().filter(|model| model.is_fallback()).map(|_| AgentRole::Fallback),
        }
    }

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            AgentRole::ToolCall => "toolCall",
            AgentRole::Approval => "approval",
            AgentRole::Summary => "summary",
            AgentRole::Fallback => "fallback",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RequestStatus {
    Open,
    Answered,
    TimedOut,
    Cancelled,
    /// The run was interrupted before an answer was saved.
    Interrupted,
}

/// Something that happened to the run, and is no part of a step.
#[derive(Debug)]
pub(super) enum Note {
    /// The run finished under a release that kept no journal.
    NoJournal,
    /// The journal does not go back to the start of the run.
    EarlierStepsLost,
    /// A request was answered whose visit began before the journal.
    EarlierRequest {
        flow: String,
        node: String,
        exchange: Box<Exchange>,
    },
    /// A node failed without a step: before its visit began, or in a visit that began before the journal.
    Error(Value),
    /// The run stopped although it had neither finished nor come to wait for a person, and it went on later.
    Interruption,
    /// The run failed with this error, and was retried later.
    UndoneFailure(Value),
    Retry {
        has_new_program: bool,
    },
    Migration,
    Fork {
        run: String,
    },
    Limits,
}

/// The first and the last steps of a run.
#[derive(Debug, Default)]
pub(super) struct StepList {
    /// The notes that precede the first step.
    pub opening_notes: Vec<Detail>,
    first: Vec<TimelineStep>,
    first_bytes: usize,
    last: VecDeque<TimelineStep>,
    last_bytes: usize,
    count: u64,
}

impl StepList {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn omitted(&self) -> u64 {
        self.count - (self.first.len() + self.last.len()) as u64
    }

    pub fn iter(&self) -> impl Iterator<Item = &TimelineStep> {
        self.first.iter().chain(&self.last)
    }

    pub fn push(&mut self, step: TimelineStep) {
        self.count += 1;
        if self.last.is_empty() && self.first.len() < MAX_FIRST_STEPS && self.first_bytes < MAX_FIRST_BYTES {
            return self.first.push(step);
        }
        self.last.push_back(step);
        self.drop_oldest();
    }

    /// Changes a step, unless it has been dropped. `change` returns how many bytes it has added.
    pub fn update(&mut self, number: u64, change: impl FnOnce(&mut TimelineStep) -> usize) {
        let (step, total) = if number <= self.first.len() as u64 {
            (self.first.get_mut(number as usize - 1), &mut self.first_bytes)
        } else {
            let index = (self.last.len() as u64).checked_sub(self.count - number + 1);
            (index.and_then(|index| self.last.get_mut(index as usize)), &mut self.last_bytes)
        };
        if let Some(step) = step {
            let added = change(step);
            step.bytes += added;
            *total += added;
            self.drop_oldest();
        }
    }

    /// How many bytes may be copied of a payload or an answer for this step.
    ///
    /// The first steps are never dropped, and thousands of them may still be open when their memory is used up. Their
    /// later requests and answers are then cut short.
    pub fn excerpt_bytes(&self, number: u64) -> usize {
        let is_full = number <= self.first.len() as u64 && self.first_bytes > MAX_FIRST_BYTES + MAX_LAST_BYTES;
        if is_full { 256 } else { MAX_EXCERPT_BYTES }
    }

    fn drop_oldest(&mut self) {
        while self.last.len() > MAX_LAST_STEPS || self.last_bytes > MAX_LAST_BYTES && self.last.len() > 1 {
            self.last_bytes -= self.last.pop_front().map_or(0, |step| step.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use flowc_vm::Start;

    use super::*;

    /// A list of `count` steps, each of which holds `bytes`.
    fn list(count: u64, bytes: usize) -> StepList {
        let mut sources = flowc_compiler::Sources::new();
        sources.add_flow("A.flow.yaml", "nodes: {main: {type: start, label: Main}}");
        let run = flowc_compiler::compile(&sources).unwrap().program.start("A-Main", Start::new()).unwrap();
        let place = run.inspect().branches().next().unwrap().frames().next().unwrap().place();
        let mut list = StepList::default();
        for number in 1..=count {
            let (place, details) = (place.clone(), Vec::new());
            let (branch, depth, parent, began_ms, end) = (0, 0, None, 0, None);
            list.push(TimelineStep { number, place, branch, depth, parent, began_ms, end, details, bytes: 0 });
            list.update(number, |step| if step.number == number { bytes } else { panic!("another step was found") });
        }
        list
    }

    #[test]
    fn the_first_million_steps_and_the_last_ones_are_kept() {
        let mut list = list(1_010_005, 0);
        assert_eq!(list.omitted(), 5);
        assert!(list.iter().map(TimelineStep::number).eq((1..=1_000_000).chain(1_000_006..=1_010_005)));
        list.update(1_000_005, |_| panic!("this step has been dropped"));
    }

    #[test]
    fn fewer_steps_are_kept_if_they_are_large() {
        let mut list = list(1000, 1 << 20);
        assert!(list.iter().map(TimelineStep::number).eq((1..=256).chain(937..=1000)));
        list.update(1, |_| 100 << 20);
        assert_eq!((list.excerpt_bytes(2), list.excerpt_bytes(1000)), (256, MAX_EXCERPT_BYTES));
    }
}
