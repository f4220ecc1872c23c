//! Tests each default limit from both sides, and flows and files that are built to exhaust the host.
//!
//! Each case runs `flowc` in a process with capped memory and time (`capped.rs`). An unoptimised `flowc` would take
//! minutes to reach the limits, so a debug build ignores these tests. There are two ways to run them:
//!
//! - `cargo test --profile quick -p flowc-cli --test limits` builds everything optimised.
//! - `.ci/run` sets `FLOWC_OPTIMISED` to the path of an optimised `flowc`, and runs the debug tests with `-- --ignored`.
//!
//! Add `-- --nocapture` to see the time and memory that each case used.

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
