//! Raises the process's limit on open files, which includes its connections.
//!
//! Most systems allow only 256 or 1,024 until a process asks for more.

/// Lets the process have `count` files open, or as many as the system allows, and at least 10,240 if it can.
#[cfg(unix)]
pub fn allow_open_files(count: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// macOS refuses a higher limit unless it has been configured to allow one.
    const ALLOWED_EVERYWHERE: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    for wanted in [count.max(ALLOWED_EVERYWHERE), ALLOWED_EVERYWHERE] {
        let wanted = wanted.min(limit.maximum.unwrap_or(u64::MAX));
        let is_enough = limit.current.is_none_or(|current| current >= wanted);
        if is_enough || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok() {
            return;
        }
    }
}

/// Does nothing, since only Unix has such a limit.
#[cfg(not(unix))]
pub fn allow_open_files(_count: u64) {}
