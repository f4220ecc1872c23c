//! Drives a run: its timers, questions, mocks and limits. This crate holds the rules that the `flowc` command, the
//! Python package and the Temporal worker share.
//!
//! It does no I/O, reads no clock and starts no thread, so it builds for any target, including
//! `wasm32-unknown-unknown`. Most programs use it through `flowc-host`, which supplies those things.
//!
//! The crate has two layers:
//!
//! - An [`ActiveRun`] is a VM [`Run`](flowc_vm::Run) together with its open requests: the calls that must be sent, the
//!   questions that wait for a person, and the timers. It is a plain data structure, and the caller passes in the time.
//!   A host that has an event loop of its own, such as Temporal, uses this layer.
//! - A [`Driver`] is an event loop over an `ActiveRun`. It sends each call to a mock or a [`Provider`](provider::Provider)
//!   of its [`Environment`], tells observers what happens, and saves the run's [`journal`] through a [`Checkpointer`].
//!   It never blocks: each [`Step`] tells the caller how long it may sleep.
//!
//! ```
//! use flowc_runtime::{ActiveRun, StartOptions};
//! use flowc_vm::{Answer, Event, Status, Value};
//! # let mut sources = flowc_compiler::Sources::new();
//! # sources.add_flow("Door.flow.yaml", "nodes:
//! #   main: {type: start, label: Main, next: who}
//! #   who: {type: ask, prompt: Who is there, timeoutMs: 5000}");
//! # let program = flowc_compiler::compile(&sources)?.program;
//!
//! let mut active = ActiveRun::new(program.start("Door-Main", StartOptions::default().to_start())?);
//! let (_, events) = active.advance(1000);
//! for event in events {
//!     if let Event::Request(request) = event {
//!         active.track(request, 0, None);
//!     }
//! }
//! assert_eq!(active.next_due(), Some(5000));
//!
//! // Nobody answers the question, so its timer fires.
//! for timer in active.expired_timers(5000) {
//!     active.deliver(timer.id, Answer::result(Value::NULL));
//! }
//! let (Status::Finished(outcome), _) = active.advance(1000) else { unreachable!() };
//! assert_eq!(outcome.result().unwrap_err().kind().name(), "TimeoutError");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod active_run;
mod checkpoint;
mod clock;
pub mod context_overflow;
mod driver;
mod environment;
mod file_value;
pub mod host_tools;
mod in_flight;
pub mod journal;
mod limits;
mod mock_keys;
mod mock_schedule;
mod mocks;
mod observation;
pub mod provider;
mod questions;
mod recording;
mod settings;
mod single_request;
mod spans;
mod start_options;
mod stop_signal;
pub mod test_export;
mod throttle;
pub mod timeline;
mod timer_queue;
mod token_gate;
pub mod yaml;

pub use active_run::{ActiveRun, ExpiredTimer, MessageRoute, NotWaiting, RefusedAnswer};
pub use checkpoint::{Checkpoint, Checkpointer};
pub use clock::{Clock, Zone};
pub use driver::{BlockedRun, Driver, Step};
pub use environment::{Environment, ModelOverride, Observer};
pub use file_value::{file_from_bytes, with_file_digests};
pub use flowc_vm::protocol::attachments::{self, AttachmentError, MAX_ATTACHED_BYTES, check_attachments};
pub use limits::{InvalidLimits, Limit, LimitOverrides};
pub use mock_keys::node_mock_key;
pub use mocks::{Mocks, MocksError};
pub use observation::{Activity, Observation};
pub use questions::{ChoiceError, QuestionList};
pub use recording::Recording;
pub use single_request::{Served, serve_request};
pub use start_options::{EntryChoiceError, OptionError, OptionProblem, StartOptions, VariableValue, choose_entry};
pub use stop_signal::StopSignal;
pub use throttle::{InvalidRate, Rate, SetTimer, Throttle};
pub use token_gate::ReleasedCall;
