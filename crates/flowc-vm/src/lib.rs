//! Runs compiled flows: values, verified bytecode, the interpreter and the scheduling of branches.
//!
//! The VM does no I/O, reads no clock and starts no thread. A [`Run`] goes on until it needs something from outside,
//! reports that as a [`Request`], and continues when the host gives it an [`Answer`]. The same answers in the same
//! order always give the same [`Outcome`].
//!
//! No flow, input, answer or stored bytes make it panic, overflow the stack or work beyond its [`Limits`].

#[doc(hidden)]
pub mod bytecode;
mod clock;
mod error;
mod interpret;
mod javascript;
mod json;
mod json_path;
mod limits;
mod program;
mod python;
mod run;
mod seldom;
mod text;
mod value;
mod variable;
mod wire;

pub use error::ErrorKind;
pub use json::JsonError;
pub use limits::Limits;
pub use program::Program;
pub use run::{
    Answer, AnswerError, Event, Failure, InvalidAnswer, NodeVisit, Outcome, Place, Request, RequestId, RequestKind,
    Run, Start, StartError, Status,
};
pub use value::{Object, Value, View};
pub use wire::LoadError;
