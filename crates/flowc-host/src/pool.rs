//! A bounded number of threads for work that blocks, and the jobs that wait for one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::drive::{Reply, Work};
use flowc_vm::Answer;

type Job = (Box<dyn FnOnce(Reply) + Send>, Reply);

/// It has threads only while it has jobs.
pub(crate) struct Pool {
    name: &'static str,
    most_threads: usize,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: BTreeMap<u64, Job>,
    tickets: u64,
    threads: usize,
}

impl Pool {
    pub(crate) fn new(name: &'static str, most_threads: usize) -> Arc<Pool> {
        Arc::new(Pool { name, most_threads, queue: Mutex::default() })
    }

    /// Jobs start in order. One whose work is dropped before its turn never starts. `job` must not panic.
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
        queue.tickets += 1;
        let (ticket, pool) = (queue.tickets, Arc::clone(self));
        queue.waiting.insert(ticket, (Box::new(job), reply));
        Work::stopped_by(move || drop(pool.queue().waiting.remove(&ticket)))
    }

    fn work(&self) {
        while let Some((job, reply)) = self.next() {
            job(reply);
        }
    }

    fn next(&self) -> Option<Job> {
        let mut queue = self.queue();
        let next = queue.waiting.pop_first();
        queue.threads -= usize::from(next.is_none());
        next.map(|(_, job)| job)
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn no_thread(error: &std::io::Error) -> Answer {
    Answer::error(&format!("there is no thread to run it on: {error}"))
}
