//! Runs a bounded number of scripts at once, and keeps their time.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;

use flowc_vm::Request;

use super::guard::{Halt, Stop};
use super::{Scripts, engine_thread, sandbox};
use flowc_runtime::provider::{Reply, Work};
use flowc_system::thread_pool::{ThreadPool, no_thread};

pub(super) struct Call {
    pub request: Request,
    pub limits: Scripts,
    pub halt: Arc<Halt>,
}

/// One for the process, since it is the process's cores and memory that the bound protects. It has at least four
/// threads, so that on a small machine one slow script does not hold up the rest.
static POOL: LazyLock<Arc<ThreadPool>> = LazyLock::new(|| {
    ThreadPool::new("flowc-script-timer", thread::available_parallelism().map_or(1, usize::from).max(4), false)
});

pub(super) fn submit(call: Call, reply: Reply) -> Work {
    let halt = Arc::clone(&call.halt);
    let queued = POOL.submit(reply, |reply| supervise(call, reply));
    Work::stopped_by(move || {
        drop(queued);
        halt.set(Stop::Cancelled);
    })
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
