//! Checks AI-agent flow graphs and compiles them to flowc bytecode.
//!
//! Add a project's files to [`Sources`], and then call [`check()`] for its diagnostics or [`compile`] for a program.
//!
//! ```
//! let mut sources = flowc_compiler::Sources::new();
//! sources.add_flow("orders.flow.yaml", "nodes:\n  main: {type: start, label: Main, next: dnoe}\n  done: {type: end}");
//! let diagnostics = flowc_compiler::check(&sources);
//! assert_eq!(diagnostics[0].code(), "unknown-node");
//! assert_eq!(diagnostics[0].help(), Some("did you mean `done`?"));
//! ```
//!
//! - The compiler does no I/O and reads no clock. The caller supplies the text, and gets data back.
//! - The same sources give the same diagnostics and the same bytes, in whatever order they were added.
//! - One compilation reports every error. An error neither hides the next one nor causes a false one.
//! - No input makes the compiler panic or overflow the stack, and its time is near-linear in the size of the project.
//!
//! The items at the root of this crate are its stable API. The public modules serve flowc's own tools, and may change
//! in any release.
//!
//! # How it works
//!
//! ```text
//! Sources ─ document ─ read (with schema and syntax) ─▶ ir ─ cfg ─ analysis ─▶ typed IR ─ check ─ lower ─▶ Program
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `document` | Parses YAML and JSON into a tree with source spans |
//! | `schema` | Lists the fields of each node type, and of the other maps in a flow file |
//! | `syntax` | Parses the text of one field: a template, a condition or an expression |
//! | `read` | Validates a document against the schema, resolves names and builds the IR |
//! | `ir` | Defines the intermediate representation |
//! | `cfg` | Builds the control-flow graph from the operations of each node |
//! | `analysis` | Infers types and which variables are set, and keeps them as the typed IR |
//! | `check` | Turns the typed IR into findings |
//! | `tools` | Checks the names and arguments of the host's tools, if the caller has declared them |
//! | `lower` | Generates bytecode |
//! | `diagnostic` | Collects and renders errors and warnings |
//! | `graph` | Provides general graph algorithms |
//!
//! # Adding a node type
//!
//! 1. Add a row with its fields to `schema/nodes.rs`. That also gives it completion, hover and a JSON Schema.
//! 2. Add a variant to `NodeKind` in `ir/node.rs`, and read it in `kind` in `read/node.rs`.
//! 3. Say what it reads, writes and can do next in `ir/operation.rs`. Every analysis works from that.
//! 4. Generate its code in `lower/node.rs`, or in `lower/request.rs` if it waits for the host.
//! 5. Give it a summary in `outline.rs`, for pictures, and an action in `model/export.rs`, for migrations.
//! 6. Add cases under `tests/conformance/nodes/`, and describe it in `spec/reference/nodes.md`.
//!
//! After step 2, the Rust compiler points out each place of steps 3 to 5.
//!
//! # Adding a builtin function or method
//!
//! Start at `python/builtin.rs` in flowc-vm, which has the table of builtins and lists the steps. The compiler takes
//! names and signatures from that table, so parsing, argument checks, completion and code generation need no change.
//! Add the builtin's types to `analysis/types/builtin.rs`, and remove any hint for its name from `check/calls.rs`.
//!
//! # Adding a finding
//!
//! Add its code to `diagnostic/code.rs`, report it from `read` or `check`, add a case under
//! `tests/conformance/findings/`, and describe it in `spec/reference/findings.md`.

mod analysis;
mod cfg;
mod check;
pub mod data;
mod diagnostic;
mod document;
mod graph;
mod ir;
mod lower;
pub mod model;
pub mod outline;
mod read;
mod schema;
pub mod scripts;
pub mod secrets;
mod sources;
mod span;
mod syntax;
pub mod testing;
#[cfg(test)]
mod tests;
pub mod tooling;
mod tools;

use flowc_vm::Program;

use self::analysis::TypedIr;
use self::diagnostic::Report;
pub use self::diagnostic::{Diagnostic, RenderOptions, Severity, render_failure};
pub use self::sources::Sources;
pub use self::tools::ToolSignature;

/// Checks a project, and returns its errors and warnings, sorted by file and position. There are at most 100,000 of
/// each.
pub fn check(sources: &Sources) -> Vec<Diagnostic> {
    analyse(sources, |_| ()).0
}

/// Checks a project and, unless that finds an error, compiles it.
///
/// ```
/// use flowc_compiler::{RenderOptions, Sources, compile};
///
/// let mut sources = Sources::new();
/// sources.add_flow("Shop.flow.yaml", "nodes:\n  main: {type: start, label: Main}");
/// assert_eq!(compile(&sources)?.program.choose_entry(None)?, "Shop-Main");
///
/// sources.add_flow("Till.flow.yaml", "nodes:\n  main: {type: strat}");
/// let error = compile(&sources).unwrap_err();
/// let mut rendered = error.diagnostics().iter().map(|finding| finding.render(&sources, &RenderOptions::new()));
/// assert!(rendered.any(|text| text.contains("Till.flow.yaml:2:16")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(sources: &Sources) -> Result<Compiled, CompileError> {
    build(sources, true)
}

fn build(sources: &Sources, optimises: bool) -> Result<Compiled, CompileError> {
    match analyse(sources, |ir| lower::lower(ir, sources, optimises)) {
        (diagnostics, Some(program)) => Ok(Compiled { program, diagnostics }),
        (diagnostics, None) => Err(CompileError { diagnostics }),
    }
}

/// A project that compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The bytecode.
    pub program: Program,
    /// The warnings, sorted by file and position.
    pub diagnostics: Vec<Diagnostic>,
}

/// Reads and checks a project. If none of the diagnostics is an error, also returns what `finish` makes of the typed IR.
pub(crate) fn analyse<T>(sources: &Sources, finish: impl FnOnce(&TypedIr<'_>) -> T) -> (Vec<Diagnostic>, Option<T>) {
    let mut report = Report::default();
    let mut project = read::read(sources, &mut report);
    scripts::link(&mut project, sources);
    let ir = (!project.is_too_large).then(|| TypedIr::of(&project, sources));
    let diagnostics = diagnose(&project, ir.as_ref(), sources, report);
    let has_errors = diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error);
    (diagnostics, ir.as_ref().filter(|_| !has_errors).map(finish))
}

/// Runs the checks, and adds their findings to those that reading the project has left in `report`.
fn diagnose(project: &ir::Project, ir: Option<&TypedIr<'_>>, sources: &Sources, mut report: Report) -> Vec<Diagnostic> {
    scripts::check(project, sources, &mut report);
    if let Some(ir) = ir {
        check::check(ir, sources, &mut report);
        tools::check(ir, sources, &mut report);
    }
    report.resolve_shared(project);
    report.finish(project.texts(sources))
}

/// A project has at least one error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", summary(.diagnostics))]
pub struct CompileError {
    diagnostics: Vec<Diagnostic>,
}

impl CompileError {
    /// Returns the errors and the warnings, sorted by file and position.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

fn summary(diagnostics: &[Diagnostic]) -> String {
    let mut errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity() == Severity::Error);
    let first = errors.next().map(ToString::to_string).unwrap_or_default();
    match errors.count() {
        0 => first,
        more => format!("{first} (and {more} more)"),
    }
}
