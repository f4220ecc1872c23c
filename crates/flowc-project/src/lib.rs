//! Finds and reads the files of a project: flows, the scripts and prompt files that they use, data files and compiled programs.
//!
//! The compiler reads no files, so this crate turns paths into its [`Sources`](flowc_compiler::Sources). The command, the
//! language server, the test runner and the bindings all load projects through it, and so agree on which files belong to
//! one and what they are called.

mod data;
pub mod discovery;
pub mod editing;
mod input;
mod named_files;
mod project;

pub use data::{parse_data, read_data_file, read_program, write_program};
pub use input::{InputError, parse_input, read_input, read_input_file};
pub use project::Project;
