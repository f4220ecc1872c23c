//! The compiler.

#![allow(dead_code, unused_imports)]

mod diagnostic;
mod document;
mod ir;
mod span;
mod syntax;
