//! Runs pure branches on the host's threads.
//!
//! A pure branch neither waits nor writes anything shared, so what it gives and costs does not depend on when it runs.
//! Each is tried *apart* from the run, on a meter of its own, and the results are then taken in order, as far as they
//! are plain. A branch that fails the node or comes near a limit is dropped and run again in the ordinary way. So every
//! error is raised by the one-thread scheduler, at the place where one thread would have raised it.

use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::branch::Parent;
use super::{Exchange, FiberId, RunState, State, Stores};
use crate::interpret::{Exit, Interpreter};
use crate::limits::{Limits, Meter, Usage};
use crate::value::Footprint;
use crate::{Object, Program, Value};

pub(super) type Threads = Box<dyn Fn(&(dyn Fn() + Sync)) + Send + Sync>;

/// Work of fewer steps than this is over before a thread has started.
const WORTH_THREADS: i64 = 50_000;

/// How often a branch looks up to see whether it is still wanted.
const SLICE: i64 = 1 << 16;

/// How much a thread may allocate before it tells the others.
const UNREPORTED_BYTES: i64 = 64 << 10;

/// The share of the memory limit that a branch may hold while it runs apart.
const MEMORY_SHARE: u64 = 16;

impl RunState {
    /// Ends as many of a joining fiber's next branches as can be run apart, perhaps none.
    pub(super) fn run_speculatively(&mut self, id: FiberId) {
        let steps = self.meter.steps_left();
        if self.take_wave(id, WORTH_THREADS.min(steps), false) {
            self.take_wave(id, self.meter.steps_left(), true);
        }
    }

    /// Tells whether the wave ended only because it had used its steps.
    fn take_wave(&mut self, id: FiberId, steps: i64, use_threads: bool) -> bool {
        let parent = Parent::new(&self.program.0.image, &self.fibers[id]);
        let (first, count) = (parent.join.started, parent.join.results.len() as u32);
        let wave = Wave {
            program: &self.program,
            parent,
            stores: &self.stores,
            exchange: &self.exchange,
            limits: self.meter.limits,
            next: AtomicU32::new(first),
            end: AtomicU32::new(count),
            steps: AtomicI64::new(steps),
            bytes: AtomicI64::new(self.meter.allowance()),
            ended: Mutex::default(),
        };
        match &self.threads {
            Some(threads) if use_threads && count - first > 1 => threads(&|| wave.work()),
            _ => wave.work(),
        }
        let is_out_of_steps = wave.steps.into_inner() <= 0;
        let mut ended = wave.ended.into_inner().unwrap_or_else(PoisonError::into_inner);
        ended.sort_unstable_by_key(|(first, _)| *first);

        let State::Joining(join) = &mut self.fibers[id].state else { return false };
        for (index, (result, usage)) in ended.into_iter().flat_map(|(first, batch)| (first..).zip(batch)) {
            if index != join.started || !self.meter.try_charge(usage) {
                break;
            }
            join.results[index as usize] = result;
            join.started += 1;
        }
        is_out_of_steps && join.started < count
    }
}

type Ended = (Value, Usage);

/// What the threads share while they work through branches.
struct Wave<'a> {
    program: &'a Program,
    parent: Parent<'a>,
    stores: &'a Stores,
    exchange: &'a Exchange,
    limits: Limits,
    /// The first branch that no thread has taken.
    next: AtomicU32,
    /// The first branch that is not wanted.
    end: AtomicU32,
    /// What the wave may still use, and allocate before the run's memory must be measured.
    steps: AtomicI64,
    bytes: AtomicI64,
    /// Runs of results, each after the index of its first.
    ended: Mutex<Vec<(u32, Vec<Ended>)>>,
}

impl Wave<'_> {
    fn work(&self) {
        let Stores { sessions, agents, conversation, variables } = self.stores;
        let session = &sessions[self.parent.fiber.branch.store as usize];
        let mut worker = Worker {
            stores: Stores {
                sessions: [session.clone(), Object::new().into()].into_iter().collect(),
                agents: agents.clone(),
                conversation: conversation.clone(),
                variables: variables.clone(),
            },
            exchange: Exchange::new(self.exchange.context.clone()),
            unreported: 0,
        };
        let count = self.parent.join.results.len() as u32;
        // Batches keep the threads from meeting at every branch, and are small enough to share the work evenly.
        let size = (count / 64).clamp(1, 256);
        while self.bytes.load(Relaxed) >= 0 {
            let claim = |next: u32| (next < self.end.load(Relaxed)).then(|| next.saturating_add(size));
            let Ok(first) = self.next.fetch_update(Relaxed, Relaxed, claim) else { return };
            let mut batch = Vec::new();
            let mut bytes = 0;
            for index in first..count.min(first.saturating_add(size)) {
                let Some(ended) = self.attempt(index, &mut worker) else {
                    self.end.fetch_min(index, Relaxed);
                    break;
                };
                bytes += ended.1.bytes;
                batch.push(ended);
                if bytes > UNREPORTED_BYTES && self.bytes.fetch_sub(bytes, Relaxed) < std::mem::take(&mut bytes) {
                    break;
                }
            }
            self.bytes.fetch_sub(bytes, Relaxed);
            self.ended.lock().unwrap_or_else(PoisonError::into_inner).push((first, batch));
        }
    }

    /// None if the branch must be run in the ordinary way, or is no longer wanted.
    fn attempt(&self, index: u32, worker: &mut Worker) -> Option<Ended> {
        let limits =
            self.limits.memory(self.limits.memory / MEMORY_SHARE).steps(self.steps.load(Relaxed).max(0) as u64);
        let mut meter = Meter::new(limits, 0);
        meter.is_speculative = true;
        let mut fiber = self.parent.branch(index, &mut meter);
        fiber.branch.store = u32::from(self.parent.has_fresh_session(index));
        let mut counted = 0;
        let collected = loop {
            if meter.needs_measurement() {
                let mut footprint = Footprint::default();
                fiber.measure(&mut footprint);
                meter.record_measurement(footprint.bytes).ok()?;
            }
            meter.refuel(SLICE);
            let mut interpreter =
                Interpreter::new(self.program, 0, &mut fiber, &mut worker.stores, &mut meter, &mut worker.exchange);
            let exit = interpreter.execute(true).or_else(|fault| interpreter.raise(fault).map(|()| Exit::Stopped));
            let used = meter.usage().steps;
            worker.unreported += used - std::mem::replace(&mut counted, used);
            if worker.unreported >= SLICE / 16 || meter.steps_left() <= 0 {
                self.steps.fetch_sub(std::mem::take(&mut worker.unreported), Relaxed);
            }
            match exit {
                Ok(Exit::Returned(_)) => break None,
                Err(fault) if self.parent.collects(&fault) => break Some(fault),
                Ok(Exit::Stopped) if matches!(fiber.state, State::Running) && self.is_wanted(index, &meter) => {}
                _ => return None,
            }
        };
        let result = self.parent.result(index, fiber.into_dictionary(), collected.as_ref(), &mut meter);
        Some((result, meter.usage()))
    }

    fn is_wanted(&self, index: u32, meter: &Meter) -> bool {
        index < self.end.load(Relaxed)
            && self.steps.load(Relaxed) > 0
            && meter.usage().bytes <= self.bytes.load(Relaxed)
    }
}

/// What one thread keeps from branch to branch.
struct Worker {
    /// The parent's session store, and an empty one for `session: fresh`.
    stores: Stores,
    exchange: Exchange,
    /// Steps that it has yet to take from the wave's.
    unreported: i64,
}
