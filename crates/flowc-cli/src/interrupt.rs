//! What is done on Ctrl-C, or when the process is told to end.

/// Calls `last_words` on a thread of its own, and then lets the signal end the process, as a shell expects.
#[cfg(unix)]
pub fn before_ending(last_words: impl FnOnce() + Send + 'static) {
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    // Without a handler the signal still ends the process, which loses nothing that was stored.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        // If the last words are stuck, as on a full pipe, a second signal does not wait for them.
        std::thread::spawn(move || signals.forever().next().map(emulate_default_handler));
        last_words();
        let _ = emulate_default_handler(signal);
    });
}

#[cfg(not(unix))]
pub fn before_ending(_: impl FnOnce() + Send + 'static) {}
