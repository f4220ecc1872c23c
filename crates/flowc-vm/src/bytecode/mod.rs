//! The bytecode model, which `flowc-compiler` builds. It is not API: the two crates are released together.
//!
//! The machine has a stack, but an instruction names where each input comes from and where its result goes, and the
//! stack is only one such place. So "load a path, compare it with a constant, jump" is one instruction, and reads its
//! inputs by reference, with no reference count touched.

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
pub use crate::python::{Builtin, Form};
pub use crate::value::Key;
pub use crate::wire::Malformed;

/// Verifies an image and makes it a program.
pub fn link(image: Image, source_map: SourceMap) -> Result<crate::Program, Malformed> {
    crate::Program::link(image, source_map)
}

/// The same for all clones of a value that has any, so that a program can hold it once.
pub fn shared_address(value: &crate::Value) -> Option<usize> {
    value.shared_address()
}
