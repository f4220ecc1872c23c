//! Measures how good a flow is: runs it on the rows of a data set, scores the results, and reports the means.
//!
//! An evaluation is a series of [batches](flowc_host::batch), so it has their concurrency, rate limits and stores. For
//! each variant and repeat, one batch runs the flow and a second runs the scorer on its results. What they give is
//! collected in a [`Report`], which is plain data. Everything after that is a function of the report.
//!
//! | Module | Job |
//! |---|---|
//! | `plan` | Chooses the entries and reads the data, so that mistakes are found before anything runs |
//! | `run`, `collect`, `spool` | Run the batches, take their results, and keep whole results on disk between them |
//! | `matching`, `scores` | Give a run its scores, from the expected column and from the scorer |
//! | `summary`, `statistics` | Turn scores into means and intervals |
//! | `report`, `excerpt` | The report and its JSON |
//! | `baseline` | Compares a report with an earlier one |
//! | `problems` | Decides whether the evaluation has passed |
//! | `text`, `page` | Show a report in a terminal and in a browser |

mod baseline;
mod collect;
mod excerpt;
mod matching;
mod page;
mod plan;
mod problems;
pub mod report;
mod run;
mod scores;
mod spool;
mod statistics;
mod summary;
mod text;

pub use self::baseline::{Baseline, Change, Comparison, InvalidBaseline, Regression};
pub use self::excerpt::Excerpt;
pub use self::plan::{Plan, PlanError, choose_entry};
pub use self::problems::{InvalidMinimum, Minimum, Problem, Severity};
pub use self::report::Report;
pub use self::run::{Ended, EvalError, RunOptions, ShowProgress, VariantHost};
