//! Runs compiled flows.
//!
//! The VM does no I/O, reads no clock and starts no thread.

#![allow(unused)]

mod error;
mod json;
mod value;

pub use error::ErrorKind;
pub use json::JsonError;
pub use value::{Object, Value, View};
