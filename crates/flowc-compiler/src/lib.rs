//! Checks AI-agent flow graphs and compiles them to flowc bytecode.
//!
//! ```text
//! Sources ─ document ─ read (with syntax) ─▶ ir ─ check ─ lower ─▶ Program
//! ```
//!
//! - The compiler does no I/O and reads no clock. The caller supplies the text, and gets data back.
//! - The same sources give the same diagnostics and the same bytes, in whatever order they were added.
//! - One pass reports everything. A mistake neither hides the next one nor causes a false one.
//! - No input makes it panic or overflow the stack, and its time is near-linear in the size of the project.
//!
//! ```
//! let mut sources = flowc_compiler::Sources::new();
//! sources.add_flow("orders.flow.yaml", "nodes:\n  main: {type: start, label: Main, next: dnoe}\n  done: {type: end}");
//! let diagnostics = flowc_compiler::check(&sources);
//! assert_eq!(diagnostics[0].code(), "unknown-node");
//! assert_eq!(diagnostics[0].help(), Some("did you mean `done`?"));
//! ```
//!
//! The API is what this documentation shows. Hidden items serve flowc's other crates, and change without notice.

mod check;
pub mod data;
mod diagnostic;
mod document;
mod graph;
mod ir;
mod lower;
#[doc(hidden)]
pub mod outline;
mod read;
pub mod scripts;
pub mod secrets;
mod shape;
mod signature;
mod sources;
mod span;
mod syntax;
pub mod testing;
#[cfg(test)]
mod tests;
#[doc(hidden)]
pub mod tooling;

use flowc_vm::Program;

use self::diagnostic::Report;
pub use self::diagnostic::{Diagnostic, RenderOptions, Severity, render_failure};
use self::ir::Project;
pub use self::sources::Sources;

/// Everything that the compiler finds in a project, by file and place: up to 100,000 errors, and as many warnings.
pub fn check(sources: &Sources) -> Vec<Diagnostic> {
    analyse(sources).1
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
/// let mut drawings = error.diagnostics().iter().map(|finding| finding.render(&sources, &RenderOptions::new()));
/// assert!(drawings.any(|drawing| drawing.contains("Till.flow.yaml:2:16")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(sources: &Sources) -> Result<Compiled, CompileError> {
    build(sources, true)
}

fn build(sources: &Sources, optimises: bool) -> Result<Compiled, CompileError> {
    let (project, diagnostics) = analyse(sources);
    if diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error) {
        return Err(CompileError { diagnostics });
    }
    Ok(Compiled { program: lower::lower(&project, sources, optimises), diagnostics })
}

/// A project that compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// Its bytecode.
    pub program: Program,
    /// Its warnings, by file and place.
    pub diagnostics: Vec<Diagnostic>,
}

/// The IR is fit to be lowered if none of the diagnostics is an error.
pub(crate) fn analyse(sources: &Sources) -> (Project, Vec<Diagnostic>) {
    let mut report = Report::default();
    let project = read::read(sources, &mut report);
    if !project.is_too_large {
        check::check(&project, &mut report);
    }
    scripts::check(&project, sources, &mut report);
    let scripts = sources.scripts().map(|(name, module)| (name, module.text.as_str()));
    (project, report.finish(sources.files().chain(scripts)))
}

/// A project has at least one error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", summary(.diagnostics))]
pub struct CompileError {
    diagnostics: Vec<Diagnostic>,
}

impl CompileError {
    /// The errors and the warnings, by file and place.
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
