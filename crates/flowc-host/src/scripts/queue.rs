//! Runs a bounded number of scripts at once, and keeps their time.

use std::collections::VecDeque;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use flowc_vm::{Answer, Request};

use super::guard::{Halt, Stop};
use super::{Scripts, engine_thread, sandbox};
use crate::drive::Reply;

pub(super) struct Call {
    pub request: Request,
    pub limits: Scripts,
    pub halt: Arc<Halt>,
}

struct Queue {
    waiting: VecDeque<(Call, Reply)>,
    workers: usize,
}

/// One for the process, since it is the process's cores and memory that the bound protects.
static QUEUE: Mutex<Queue> = Mutex::new(Queue { waiting: VecDeque::new(), workers: 0 });

/// At least four, so that on a small machine one slow script does not hold up the rest.
static MOST_WORKERS: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).max(4));

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn submit(call: Call, reply: Reply) {
    let mut queue = queue();
    if queue.workers < *MOST_WORKERS {
        match thread::Builder::new().name("flowc-script-timer".into()).spawn(work) {
            Ok(_) => queue.workers += 1,
            Err(error) if queue.workers == 0 => return reply.send(no_thread(&error)),
            Err(_) => {}
        }
    }
    queue.waiting.push_back((call, reply));
}

fn work() {
    while let Some((call, reply)) = next() {
        if call.halt.get().is_none() {
            supervise(call, reply);
        }
    }
}

fn next() -> Option<(Call, Reply)> {
    let mut queue = queue();
    let next = queue.waiting.pop_front();
    queue.workers -= usize::from(next.is_none());
    next
}

/// QuickJS looks up from its work only every so many operations, and each can be slow. So the time is kept here, and
/// the answer is prompt even when the script is slow to stop.
fn supervise(call: Call, reply: Reply) {
    let (limits, halt, reporter) = (call.limits, Arc::clone(&call.halt), reply.reporter());
    let (sender, receiver) = mpsc::channel();
    let engine = match engine_thread().spawn(move || drop(sender.send(sandbox::run(&call, reporter)))) {
        Ok(engine) => engine,
        Err(error) => return reply.send(no_thread(&error)),
    };
    match receiver.recv_timeout(limits.time) {
        Ok(answer) => reply.send(answer),
        Err(RecvTimeoutError::Timeout) => {
            halt.set(Stop::Time);
            reply.send(halt.get().unwrap_or(Stop::Time).answer(limits));
        }
        Err(RecvTimeoutError::Disconnected) => drop(reply),
    }
    // It counts against the bound until it has really ended. A panic has already failed the request.
    let _ = engine.join();
}

fn no_thread(error: &std::io::Error) -> Answer {
    Answer::error(&format!("there is no thread to run the script on: {error}"))
}
