//! Runs the JavaScript of `script` nodes in a sandbox, with the QuickJS engine.
//!
//! Each call gets a new QuickJS runtime on a thread of its own, so nothing that a script does outlives it. A script has
//! no access to files, the network or the machine's clock. It sees a copy of the run's data, and its changes go back to
//! the VM in the answer. A call passes through these modules:
//!
//! - This file queues the call, starts its thread and enforces the time limit.
//! - `sandbox` sets up the runtime and calls the script's `exec`. `modules`, `clock`, `locale` and `session` each provide
//!   a part of the script's environment.
//! - `to_js` converts the run's values to JavaScript lazily, and `from_js` converts the result and the changes back.
//! - `limits` ends a script that exceeds a limit, and `exception` describes an error that a script threw.
//!
//! [`inspect()`] is separate. It parses scripts without running them, so that the compiler can report their errors.
//! It uses `summary` to tell the compiler what each script reads and writes.

mod clock;
mod exception;
mod from_js;
mod inspect;
mod limits;
mod locale;
mod modules;
mod sandbox;
mod session;
mod summary;
mod to_js;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use flowc_runtime::provider::{Provider, Reply, Work};
use flowc_system::thread_pool::{ThreadPool, no_thread};
use flowc_vm::{Request, RequestKind};

pub use self::inspect::inspect;
use self::limits::{Limits, StopFlag, StopReason, engine_thread};
use self::sandbox::Call;

/// Limits how many scripts run at once. There is one pool for the process, since the limit protects the process's cores
/// and memory. It has at least four threads, so that on a small machine one slow script does not hold up the rest.
static POOL: LazyLock<Arc<ThreadPool>> = LazyLock::new(|| {
    ThreadPool::new("flowc-script-timer", thread::available_parallelism().map_or(1, usize::from).max(4), false)
});

/// The provider that runs scripts, within limits on their time and memory.
#[derive(Clone, Copy, Debug)]
pub struct Scripts {
    limits: Limits,
}

impl Default for Scripts {
    fn default() -> Self {
        Scripts { limits: Limits { time: Duration::from_secs(30), memory: 512 << 20 } }
    }
}

impl Scripts {
    /// Limits the real time that one call of a script may take. The default is 30 s.
    #[must_use]
    pub fn max_time(mut self, time: Duration) -> Self {
        self.limits.time = time;
        self
    }

    /// Limits the bytes that one call of a script may allocate, and also those that it may write back and log. The
    /// default is 512 MiB.
    #[must_use]
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.limits.memory = usize::try_from(bytes).unwrap_or(usize::MAX);
        self
    }
}

impl Provider for Scripts {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Script
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let stop_flag = Arc::new(StopFlag::default());
        let call = Call { request: request.clone(), limits: self.limits, stop_flag: Arc::clone(&stop_flag) };
        let queued = POOL.submit(reply, |reply| supervise(call, reply));
        Work::stopped_by(move || {
            drop(queued);
            stop_flag.set(StopReason::Cancelled);
        })
    }
}

/// Runs a script on a new thread, and enforces its time limit from this one.
///
/// QuickJS checks for an interrupt only every so many operations, and each of them can be slow. Timing the script from
/// outside makes the answer prompt even when the script is slow to stop.
fn supervise(call: Call, reply: Reply) {
    let (limits, stop_flag, reporter) = (call.limits, Arc::clone(&call.stop_flag), reply.reporter());
    let (sender, receiver) = mpsc::channel();
    let engine = match engine_thread().spawn(move || drop(sender.send(sandbox::run(&call, reporter)))) {
        Ok(engine) => engine,
        Err(error) => return reply.send(no_thread(&error)),
    };
    match receiver.recv_timeout(limits.time) {
        Ok(answer) => reply.send(answer),
        Err(RecvTimeoutError::Timeout) => {
            stop_flag.set(StopReason::Time);
            reply.send(stop_flag.get().unwrap_or(StopReason::Time).answer(limits));
        }
        Err(RecvTimeoutError::Disconnected) => drop(reply),
    }
    // The script keeps its place in the pool until its thread has ended. A panic has already failed the request.
    let _ = engine.join();
}
