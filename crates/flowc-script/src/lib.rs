//! `script` nodes, run by QuickJS.
//!
//! Each call gets a runtime of its own on a thread of its own, so nothing that a script does outlives it.

mod bridge;
mod clock;
mod commit;
mod guard;
mod inspect;
mod locale;
mod modules;
mod sandbox;
mod session;
mod supervisor;
mod thrown;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use flowc_vm::{Request, RequestKind};

pub use self::inspect::inspect;
use flowc_runtime::provider::{Provider, Reply, Work};

/// The native stack that QuickJS may use. Its thread has as much again, for the code that it calls without checking.
const STACK_LIMIT: usize = 8 << 20;

fn engine_thread() -> thread::Builder {
    thread::Builder::new().name("flowc-script".into()).stack_size(2 * STACK_LIMIT)
}

/// The provider that runs scripts, within limits on their time and memory.
#[derive(Clone, Copy, Debug)]
pub struct Scripts {
    time: Duration,
    memory: usize,
}

impl Default for Scripts {
    fn default() -> Self {
        Scripts { time: Duration::from_secs(30), memory: 512 << 20 }
    }
}

impl Scripts {
    /// Limits the real time that one call of a script may take. The default is 30 s.
    #[must_use]
    pub fn max_time(mut self, time: Duration) -> Self {
        self.time = time;
        self
    }

    /// Limits the bytes that one call of a script may hold, and likewise write back and log. The default is 512 MiB.
    #[must_use]
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.memory = usize::try_from(bytes).unwrap_or(usize::MAX);
        self
    }
}

impl Provider for Scripts {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Script
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        supervisor::submit(supervisor::Call { request: request.clone(), limits: *self, halt: Arc::default() }, reply)
    }
}
