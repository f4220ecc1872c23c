//! Handles Ctrl-C, SIGTERM and a closed terminal, so that the run is saved, and its trace and recording are complete,
//! when the process ends.

use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use flowc_host::batch::Interrupt;

static CTRL_C_HANDLER: OnceLock<Box<dyn Fn() -> bool + Send + Sync>> = OnceLock::new();

/// The interrupt of the batch that is running, and what tells that it has ended.
static BATCH: (Mutex<Option<Interrupt>>, Condvar) = (Mutex::new(None), Condvar::new());

/// Calls `run_batch` with an interrupt that a signal raises. After a signal, the process ends as soon as `run_batch`
/// has returned, so that function must write everything that the user should get.
pub fn during_batch<T>(run_batch: impl FnOnce(&Interrupt) -> T) -> T {
    let interrupt = Interrupt::new();
    let set = |value| *BATCH.0.lock().unwrap_or_else(PoisonError::into_inner) = value;
    set(Some(interrupt.clone()));
    let result = run_batch(&interrupt);
    set(None);
    BATCH.1.notify_all();
    while interrupt.is_raised() {
        std::thread::park();
    }
    result
}

/// Interrupts the batch that is running, if there is one, and waits until it has written its results.
pub fn stop_batch() {
    let batch = BATCH.0.lock().unwrap_or_else(PoisonError::into_inner);
    batch.iter().for_each(Interrupt::raise);
    drop(BATCH.1.wait_while(batch, |batch| batch.is_some()));
}

/// Makes [`on_signal`] offer each Ctrl-C to `handler` first. If that returns true, the process goes on.
pub fn intercept_ctrl_c(handler: impl Fn() -> bool + Send + Sync + 'static) {
    CTRL_C_HANDLER.get_or_init(|| Box::new(handler));
}

/// On a signal, calls `clean_up` on a thread of its own, and then lets the signal end the process, as a shell expects.
#[cfg(unix)]
pub fn on_signal(clean_up: impl FnOnce() + Send + 'static) {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    /// Signals within this time are one request to stop. A closed terminal and `timeout` each send two.
    const SAME_REQUEST: std::time::Duration = std::time::Duration::from_secs(1);

    let hang_up = (!may_ignore_hang_up()).then_some(SIGHUP);
    // Without a handler the signal still ends the process, which loses nothing that was stored.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up)) else { return };
    std::thread::spawn(move || {
        let is_handled = |signal| signal == SIGINT && CTRL_C_HANDLER.get().is_some_and(|handler| handler());
        let Some(signal) = signals.forever().find(|&signal| !is_handled(signal)) else { return };
        // If the clean-up is stuck, as on a full pipe, a later signal ends the process at once.
        let first_at = std::time::Instant::now();
        std::thread::spawn(move || {
            signals.forever().find(|_| first_at.elapsed() > SAME_REQUEST).map(emulate_default_handler)
        });
        crate::terminal::restore_mode();
        clean_up();
        let _ = emulate_default_handler(signal);
    });
}

/// `nohup` makes a process ignore SIGHUP, and a handler would undo that.
#[cfg(unix)]
fn may_ignore_hang_up() -> bool {
    // Only Linux tells safe code which signals are ignored. Elsewhere, the sign is that `nohup` redirects stderr.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    match status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok()) {
        Some(ignored) => ignored & (1 << (signal_hook::consts::SIGHUP - 1)) != 0,
        None => !std::io::IsTerminal::is_terminal(&std::io::stderr()),
    }
}

/// Sends the signal that the terminal sends for Ctrl-C outside raw mode, and waits until it has ended the process.
/// It returns only if there is no such signal to send.
pub fn send_ctrl_c() {
    #[cfg(unix)]
    {
        use rustix::process::{Signal, getpid, kill_process, kill_process_group};
        // The whole foreground job gets the signal, so that a script which runs flowc stops too.
        let sent = match rustix::termios::tcgetpgrp(std::io::stdin()) {
            Ok(job) => kill_process_group(job, Signal::INT),
            Err(_) => kill_process(getpid(), Signal::INT),
        };
        while sent.is_ok() {
            std::thread::park();
        }
    }
}

#[cfg(not(unix))]
pub fn on_signal(_: impl FnOnce() + Send + 'static) {}
