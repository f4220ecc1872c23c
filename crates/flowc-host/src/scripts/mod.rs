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

pub(crate) use self::inspect::inspect;
use crate::Host;
use crate::drive::{Provider, Reply, Work};

/// The native stack that QuickJS may use. Its thread has as much again, for the code that it calls without checking.
const STACK_LIMIT: usize = 8 << 20;

fn engine_thread() -> thread::Builder {
    thread::Builder::new().name("flowc-script".into()).stack_size(2 * STACK_LIMIT)
}

/// Serves scripts within these limits.
#[derive(Clone, Copy)]
pub(crate) struct Scripts {
    time: Duration,
    memory: usize,
}

impl Default for Scripts {
    fn default() -> Self {
        Scripts { time: Duration::from_secs(30), memory: 512 << 20 }
    }
}

impl Host {
    /// Limits the real time that one call of a script may take. The default is 30 s.
    #[must_use]
    pub fn max_script_time(mut self, time: Duration) -> Self {
        self.scripts.time = time;
        self
    }

    /// Limits the bytes that one call of a script may hold, and likewise write back and log. The default is 512 MiB.
    #[must_use]
    pub fn max_script_memory(mut self, bytes: u64) -> Self {
        self.scripts.memory = usize::try_from(bytes).unwrap_or(usize::MAX);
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
