//! A bounded number of threads for work that blocks, and the jobs that wait for one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::drive::{Message, Reply, Work};
use flowc_vm::Answer;

type Job = (Box<dyn FnOnce(Reply) + Send>, Reply);

/// It has threads only while it has jobs.
pub(crate) struct Pool {
    name: &'static str,
    most_threads: usize,
    /// Whether a job may run on for ever after its answer is no longer wanted.
    jobs_may_hang: bool,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: BTreeMap<u64, Job>,
    /// The tickets of the jobs that run and are still wanted.
    running: BTreeSet<u64>,
    /// How many others run.
    abandoned: usize,
    tickets: u64,
    threads: usize,
}

impl Pool {
    pub(crate) fn new(name: &'static str, most_threads: usize, jobs_may_hang: bool) -> Arc<Pool> {
        Arc::new(Pool { name, most_threads, jobs_may_hang, queue: Mutex::default() })
    }

    /// Jobs start in order, and a job's timeout starts with it. One whose work is dropped before its turn never starts. `job` must not panic.
    pub(crate) fn submit(self: &Arc<Self>, reply: Reply, job: impl FnOnce(Reply) + Send + 'static) -> Work {
        let mut queue = self.queue();
        if queue.threads < self.most_threads {
            let pool = Arc::clone(self);
            match thread::Builder::new().name(self.name.into()).spawn(move || pool.work()) {
                Ok(_) => queue.threads += 1,
                Err(error) if queue.threads == 0 => {
                    reply.send(no_thread(&error));
                    return Work::default();
                }
                Err(_) => {}
            }
        }
        if !self.is_stuck(&queue) {
            reply.reporter().send(Message::Queued);
        }
        queue.tickets += 1;
        let (ticket, pool) = (queue.tickets, Arc::clone(self));
        queue.waiting.insert(ticket, (Box::new(job), reply));
        Work::stopped_by(move || pool.abandon(ticket))
    }

    /// Whether every thread is held by a job that may never end. The timeouts of waiting jobs must run then.
    fn is_stuck(&self, queue: &Queue) -> bool {
        self.jobs_may_hang && queue.abandoned >= self.most_threads
    }

    fn abandon(&self, ticket: u64) {
        let mut queue = self.queue();
        queue.waiting.remove(&ticket);
        if queue.running.remove(&ticket) {
            queue.abandoned += 1;
            if self.is_stuck(&queue) {
                queue.waiting.values().for_each(|(_, reply)| reply.reporter().send(Message::Started));
            }
        }
    }

    fn work(&self) {
        let mut finished = None;
        while let Some((ticket, (job, reply))) = self.next(finished) {
            reply.reporter().send(Message::Started);
            job(reply);
            finished = Some(ticket);
        }
    }

    fn next(&self, finished: Option<u64>) -> Option<(u64, Job)> {
        let mut queue = self.queue();
        if finished.is_some_and(|ticket| !queue.running.remove(&ticket)) {
            queue.abandoned -= 1;
        }
        let next = queue.waiting.pop_first();
        queue.threads -= usize::from(next.is_none());
        queue.running.extend(next.as_ref().map(|(ticket, _)| ticket));
        next
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn no_thread(error: &std::io::Error) -> Answer {
    Answer::error(&format!("there is no thread to run it on: {error}"))
}
