//! Compiles without optimisations, so that tests can check the optimiser.
//!
//! flowc's property tests and fuzzers compile each flow both ways and require the two programs to behave the same.
//! This module serves those tests, and may change in any release.

use crate::{CompileError, Compiled, Sources, build};

/// Works like [`compile`](crate::compile), but passes every operand on the stack, and does not fuse instructions, fold
/// constants or update values in place.
pub fn compile_unoptimised(sources: &Sources) -> Result<Compiled, CompileError> {
    build(sources, false)
}
