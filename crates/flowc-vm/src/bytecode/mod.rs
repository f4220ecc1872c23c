//! The bytecode that `flowc-compiler` generates and the VM runs.
//!
//! **This module has no stability promise.** It is public because it is the compiler's target, and the two crates are
//! released together. Any release may change its types. To store or run a program, use [`Program`](crate::Program).
//!
//! # The machine
//!
//! The VM is a stack machine with operand addressing. Each instruction ([`Op`]) names the [`Source`] of each input and
//! the [`Sink`] of its result, and the stack is only one kind of source and sink. "Load a path, compare it with a
//! constant and jump" is therefore a single instruction. It reads its inputs by reference, so it changes no reference
//! count.
//!
//! Instructions refer by index to the tables of an [`Image`], which holds the whole program. The code is divided into
//! [`Unit`]s, each with one layout of local variables, and each unit is divided into the [`Node`]s of the flow graph.
//!
//! # From an image to a program
//!
//! The compiler builds an [`Image`] and a [`SourceMap`], and calls [`link`]. Loading a `.flowb` file decodes the same
//! two structures and links them in the same way. Linking has three steps:
//!
//! 1. The verifier (`verify.rs`) proves that indexes are in range and that the stack is used consistently. The
//!    interpreter relies on this and does not check again.
//! 2. Analyses derive what a file must not be able to claim for itself: which forks may use threads (`purity.rs`), how
//!    many steps each instruction costs (`cost.rs`), and which secrets the program sends (`secrets.rs`).
//! 3. The interpreter predecodes common instructions for its fast path.
//!
//! # Adding an instruction
//!
//! Add a row to the table in `op.rs`, which drives the encoding, the verifier and the disassembler. Rust's
//! exhaustiveness check then points to the two other places: the interpreter's loop in `interpret/mod.rs`, and
//! `has_effect` in `purity.rs`. Once the compiler emits the instruction, add a fixture that uses it, as
//! `tests/README.md` describes. A new function for expressions needs no instruction; see [`Builtin`].

mod agent;
mod compound;
mod cost;
mod disassemble;
mod image;
pub mod json_path;
mod op;
mod operand;
mod purity;
mod secrets;
mod verify;

pub use self::agent::*;
pub use self::compound::*;
pub(crate) use self::cost::costs;
pub(crate) use self::disassemble::disassemble;
pub use self::image::*;
pub use self::op::Op;
pub use self::operand::*;
pub(crate) use self::purity::mark_pure_forks;
pub(crate) use self::secrets::secret_names;
pub use self::verify::{MAX_NAME, MAX_STEPS};
pub(crate) use self::verify::{StackHeights, verify};
pub use crate::constraints::{Constraints, Violation};
pub use crate::python::{Builtin, Form};
pub use crate::regex::{PatternError, RegexFlags};
pub use crate::value::Key;
pub use crate::wire::Malformed;

/// Verifies an image and turns it into a program that can run.
pub fn link(image: Image, source_map: SourceMap) -> Result<crate::Program, Malformed> {
    crate::Program::link(image, source_map)
}

/// Returns an address that identifies the value's allocation, if the value shares it with a clone. The compiler uses
/// the address to store a shared constant only once.
pub fn shared_address(value: &crate::Value) -> Option<usize> {
    value.shared_address()
}
