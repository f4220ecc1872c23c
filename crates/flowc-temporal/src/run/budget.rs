//! How much of Temporal's limits an execution has used.
//!
//! The server terminates a workflow whose history exceeds a limit. So nothing is begun unless the history has room for
//! all that it can add, and for the run's ending after that.

use std::ops::RangeInclusive;

use flowc_vm::Value;
use serde::{Deserialize, Serialize};

/// The work of one workflow task, in steps. The costliest take about a second, of the ten that a task has.
const STEPS_PER_TASK: u64 = 10_000_000;

/// The work of one execution, all of which a worker that takes it over must replay within one task.
const STEPS_PER_EXECUTION: u64 = 5 * STEPS_PER_TASK;

/// More than an event takes on average without its payload, and than a payload takes without its data.
const EVENT_BYTES: usize = 512;
const WRAPPING_BYTES: usize = 2048;

/// The most that one activity adds: its own, those of its cancelling, and a workflow task that sets the timer.
const EVENTS_PER_REQUEST: usize = 10;

/// This many answers of full size fit in the part of the history that is set aside for answers.
const FULL_ANSWERS: usize = 16;

/// The server's limits, and the run's own on activities.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capacity {
    payload: usize,
    history_events: usize,
    history_size: usize,
    open_requests: usize,
}

/// Why an object of limits cannot be used. The message follows the name of the option.
#[derive(Debug, thiserror::Error)]
pub enum CapacityError {
    #[error("must be an object")]
    NotAnObject,
    #[error("needs `{name}` to be from {} to {}", range.start(), range.end())]
    OutOfRange { name: &'static str, range: RangeInclusive<usize> },
    #[error("needs `historySize` to be at least ten times `payload`")]
    HistoryTooSmall,
}

impl Capacity {
    pub const DEFAULT: Capacity =
        Capacity { payload: 2 << 20, history_events: 51_200, history_size: 50 << 20, open_requests: 256 };

    /// Takes Temporal's limits out of an object of limits, and returns the others.
    pub fn take_from(&mut self, limits: &Value) -> Result<Value, CapacityError> {
        let mut rest = limits.as_object().cloned().ok_or(CapacityError::NotAnObject)?;
        let own = [
            // One message to the server may have 4 MiB, and a workflow 2,000 activities.
            ("payload", &mut self.payload, 16 << 10..=2 << 20),
            ("historyEvents", &mut self.history_events, 200..=1 << 30),
            ("historySize", &mut self.history_size, 1 << 20..=1 << 30),
            ("openRequests", &mut self.open_requests, 1..=1000),
        ];
        for (name, limit, range) in own {
            if let Some(amount) = rest.remove(name) {
                let amount = amount.to_serde().ok().filter(|amount| range.contains(amount));
                *limit = amount.ok_or(CapacityError::OutOfRange { name, range })?;
            }
        }
        match self.history_size >= 10 * self.payload {
            true => Ok(rest.into()),
            false => Err(CapacityError::HistoryTooSmall),
        }
    }

    /// The most bytes of the files of a run's message. They must fit, with the text, in the half of a payload that a
    /// conversation may take.
    pub fn attachments(self) -> usize {
        self.payload / 8 * 3
    }

    /// The most data in one payload.
    pub fn payload(self) -> usize {
        self.payload - WRAPPING_BYTES
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    events: usize,
    /// The bytes of payloads.
    bytes: usize,
    steps: u64,
}

pub struct Budget {
    pub capacity: Capacity,
    used: Usage,
    /// What this workflow task has sent and computed.
    task: Usage,
    /// The usage at the last try to continue as new, if the state was too large then.
    postponed: Option<Usage>,
    /// How many activities are in flight, and the bytes that are reserved for their answers.
    open: usize,
    reserved_bytes: usize,
}

impl Budget {
    pub fn new(capacity: Capacity) -> Budget {
        Budget { capacity, used: Usage::default(), task: Usage::default(), postponed: None, open: 0, reserved_bytes: 0 }
    }

    pub fn payload(&self) -> usize {
        self.capacity.payload()
    }

    /// Resets the task's usage if a new task has begun. The length of the history changes only from one task to the next.
    pub fn begin_task(&mut self, history_length: u32) {
        if std::mem::replace(&mut self.used.events, history_length as usize) != history_length as usize {
            self.task = Usage::default();
        }
    }

    pub fn received(&mut self, bytes: usize) {
        self.used.bytes += bytes;
    }

    pub fn computed(&mut self, steps: u64) {
        self.used.steps += steps;
        self.task.steps += steps;
    }

    pub fn steps_left_in_task(&self) -> u64 {
        STEPS_PER_TASK.saturating_sub(self.task.steps)
    }

    /// All that a task sends goes in one message, and is saved in one transaction with what arrived meanwhile.
    pub fn fits_in_task(&self, bytes: usize) -> bool {
        self.task.bytes + bytes <= self.payload()
    }

    pub fn may_open_another(&self) -> bool {
        self.open < self.capacity.open_requests
    }

    /// How large the next answer may be, while `waiting` requests are to be sent. It is `None` if the history lacks room for it.
    pub fn room_for_answer(&self, waiting: usize, request_bytes: usize) -> Option<usize> {
        let at_once = (self.open + waiting).min(self.capacity.open_requests).max(FULL_ANSWERS);
        let room = (self.capacity.history_size / 25 * FULL_ANSWERS / at_once).min(self.payload());
        self.has_room(1, request_bytes + room).then_some(room)
    }

    pub fn opened(&mut self, request_bytes: usize, room: usize) {
        self.used.bytes += request_bytes;
        self.task.bytes += request_bytes + EVENT_BYTES;
        self.open += 1;
        self.reserved_bytes += room;
    }

    pub fn closed(&mut self, room: usize, answer_bytes: usize) {
        self.used.bytes += answer_bytes;
        self.open -= 1;
        self.reserved_bytes -= room;
    }

    /// Whether that many more activities and bytes leave room for the conversation and the outcome.
    pub fn has_room(&self, requests: usize, bytes: usize) -> bool {
        let Capacity { payload, history_events, history_size, .. } = self.capacity;
        let events = self.used.events + (self.open + requests) * EVENTS_PER_REQUEST + history_events / 20 + 50;
        let size = self.used.bytes + self.reserved_bytes + bytes + 2 * payload + events * EVENT_BYTES;
        events <= history_events && size <= history_size
    }

    /// Whether it is time to continue as new. `is_suggested` is the server's view.
    pub fn should_continue_as_new(&self, is_suggested: bool) -> bool {
        let since = self.postponed.unwrap_or_default();
        is_suggested && self.postponed.is_none()
            || self.used.events - since.events >= self.capacity.history_events / 10
            || self.used.bytes - since.bytes >= self.capacity.history_size / 10
            || self.used.steps - since.steps >= STEPS_PER_EXECUTION
    }

    pub fn postpone(&mut self) {
        self.postponed = Some(self.used);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_answers_can_take_the_history_past_its_size() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let (mut budget, mut rooms, mut size) = (Budget::new(Capacity::DEFAULT), Vec::new(), 0);
            let (waiting, largest_request) = (random.usize(1..3000), 1 << random.usize(0..21));
            loop {
                let request = random.usize(0..largest_request);
                match budget.room_for_answer(waiting, request).filter(|_| budget.may_open_another()) {
                    Some(room) => {
                        assert!(room >= 128 << 10);
                        budget.opened(request, room);
                        rooms.push(room);
                        size += request;
                    }
                    None => {
                        let Some(room) = rooms.pop() else { break };
                        budget.closed(room, room);
                        size += room;
                    }
                }
            }
            assert!((40 << 20..=46 << 20).contains(&size), "{size}");
        }
    }

    #[test]
    fn a_new_execution_has_room_for_the_largest_request_at_the_least_limits() {
        for (payload, size) in [(16 << 10, 1 << 20), (104_857, 1 << 20), (2 << 20, 20 << 20)] {
            let (mut capacity, limits) = (Capacity::DEFAULT, r#""historyEvents": 200, "steps": 5"#);
            let limits = Value::from_json(&format!(r#"{{"payload": {payload}, "historySize": {size}, {limits}}}"#));
            assert_eq!(capacity.take_from(&limits.unwrap()).unwrap().to_json().unwrap(), r#"{"steps":5}"#);
            let mut budget = Budget::new(capacity);
            budget.received(2 * payload);
            assert!(budget.room_for_answer(1, payload).is_some());
        }
    }
}
