//! A bounded pool of threads for calls that block, such as scripts and an embedder's tools.
//!
//! A job waits in a queue until a thread is free, and its timeout does not run meanwhile. A job whose answer is no longer
//! wanted is *abandoned*. If it has not started, it never does. If it has, it keeps its thread until it ends, since a
//! thread cannot be interrupted. Should abandoned jobs hold every thread, the timeouts of the waiting jobs start, so that
//! no run waits for ever.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use flowc_runtime::provider::{Reply, Work};
use flowc_vm::Answer;

type Job = (Box<dyn FnOnce(Reply) + Send>, Reply);

/// A pool that has threads only while it has jobs.
pub struct ThreadPool {
    name: &'static str,
    max_threads: usize,
    /// Whether a job may run on for ever after its answer is no longer wanted.
    jobs_may_hang: bool,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: BTreeMap<u64, Job>,
    /// The ids of the jobs that run and are still wanted.
    running: BTreeSet<u64>,
    /// How many abandoned jobs are still running.
    abandoned: usize,
    last_job_id: u64,
    threads: usize,
}

impl ThreadPool {
    /// A pool of at most `max_threads` threads, which are given this name.
    pub fn new(name: &'static str, max_threads: usize, jobs_may_hang: bool) -> Arc<ThreadPool> {
        Arc::new(ThreadPool { name, max_threads, jobs_may_hang, queue: Mutex::default() })
    }

    /// Queues a job, which must not panic. Jobs start in order. Dropping the returned work abandons the job.
    pub fn submit(self: &Arc<Self>, reply: Reply, job: impl FnOnce(Reply) + Send + 'static) -> Work {
        let mut queue = self.queue();
        if queue.threads < self.max_threads {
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
        if !self.is_exhausted(&queue) {
            reply.reporter().queued();
        }
        queue.last_job_id += 1;
        let (job_id, pool) = (queue.last_job_id, Arc::clone(self));
        queue.waiting.insert(job_id, (Box::new(job), reply));
        Work::stopped_by(move || pool.abandon(job_id))
    }

    /// Whether every thread is held by a job that may never end. The timeouts of waiting jobs must run then.
    fn is_exhausted(&self, queue: &Queue) -> bool {
        self.jobs_may_hang && queue.abandoned >= self.max_threads
    }

    fn abandon(&self, job_id: u64) {
        let mut queue = self.queue();
        queue.waiting.remove(&job_id);
        if queue.running.remove(&job_id) {
            queue.abandoned += 1;
            if self.is_exhausted(&queue) {
                queue.waiting.values().for_each(|(_, reply)| reply.reporter().started());
            }
        }
    }

    fn work(&self) {
        let mut finished = None;
        while let Some((job_id, (job, reply))) = self.next(finished) {
            reply.reporter().started();
            job(reply);
            finished = Some(job_id);
        }
    }

    fn next(&self, finished: Option<u64>) -> Option<(u64, Job)> {
        let mut queue = self.queue();
        if finished.is_some_and(|job_id| !queue.running.remove(&job_id)) {
            queue.abandoned -= 1;
        }
        let next = queue.waiting.pop_first();
        queue.threads -= usize::from(next.is_none());
        queue.running.extend(next.as_ref().map(|(job_id, _)| job_id));
        next
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The answer to a call for which the system refused a thread.
pub fn no_thread(error: &std::io::Error) -> Answer {
    Answer::error(&format!("there is no thread to run it on: {error}"))
}
