//! Flows and files that go up to each default limit and past it, each in a process with capped memory and time.
//!
//! An unoptimised build would take minutes to reach those limits, so it skips these tests. Run them with
//! `cargo test --profile quick -p flowc-cli --test limits`; `-- --nocapture` shows what each case used.

#![cfg(target_os = "linux")]

mod capped;
mod compiling;
mod data;
mod edges;
mod growth;
mod requests;
mod sharing;
mod wide;

/// Declares tests that only an optimised build runs.
macro_rules! cases {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
        fn $name() {
            $body;
        }
    )*};
}
use cases;
