//! Runs the cases in `*.test.yaml` files, as `flowc test` does. The manual describes their format.
//!
//! A case names some flows, mocks their requests, and lists what it expects. It runs in virtual time, so it never sleeps
//! and always gives the same result. The steps are these:
//!
//! 1. `case` reads a case, and refuses any key that it does not know.
//! 2. `runner` compiles the flows and runs each turn. It gathers the *actual* results into an object whose keys are the
//!    names of the expectations.
//! 3. `compare` matches each expectation with the actual value, and `verdict` collects the differences.
//! 4. For `flowc test --update`, `rewrite` changes the expectations that differ and leaves the rest of the file alone.
//!
//! `test_run` does this for many files and keeps the results, which `junit` writes as XML. `coverage` records the nodes
//! and edges that the cases reach.

mod activity;
mod case;
mod compare;
mod coverage;
mod junit;
mod outline;
mod rewrite;
mod runner;
mod test_file;
mod test_run;
mod verdict;

pub use self::coverage::Coverage;
pub use self::test_file::{TestCase, TestFile, find_test_files};
pub use self::test_run::{CaseReport, CaseStatus, FileReport, TestOptions, TestRun, Totals};
pub use self::verdict::Verdict;
