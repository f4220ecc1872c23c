//! What passes between the compiler and whoever reads and parses scripts for it.

use std::ops::Range;

/// A JavaScript module, with whatever a parser found in it. Places are ranges of bytes in its text.
///
/// The text alone is enough to compile. A mistake that is not declared here shows when the script runs.
#[derive(Clone, Debug)]
#[must_use]
pub struct ScriptModule {
    pub(crate) text: String,
    pub(super) unreadable: Option<String>,
    pub(super) imports: Vec<(Range<usize>, String)>,
    pub(super) errors: Vec<(Range<usize>, String)>,
    pub(super) lacks_exec: bool,
}

impl ScriptModule {
    /// A module with no known imports or mistakes.
    pub fn new(text: impl Into<String>) -> ScriptModule {
        ScriptModule { text: text.into(), unreadable: None, imports: Vec::new(), errors: Vec::new(), lacks_exec: false }
    }

    /// A file that is there but cannot be used. `cause` is reported wherever it is named.
    pub fn unreadable(cause: impl Into<String>) -> ScriptModule {
        ScriptModule { unreadable: Some(cause.into()), ..ScriptModule::new("") }
    }

    /// Declares an import, which the compiler checks.
    pub fn import(mut self, place: Range<usize>, specifier: impl Into<String>) -> ScriptModule {
        self.imports.push((self.within(place), specifier.into()));
        self
    }

    /// Declares a syntax error.
    pub fn syntax_error(mut self, place: Range<usize>, message: impl Into<String>) -> ScriptModule {
        self.errors.push((self.within(place), message.into()));
        self
    }

    /// Declares that it does not export `exec`, which is an error if a node runs it.
    pub fn without_exec(mut self) -> ScriptModule {
        self.lacks_exec = true;
        self
    }

    fn within(&self, place: Range<usize>) -> Range<usize> {
        self.text.floor_char_boundary(place.start)..self.text.ceil_char_boundary(place.end.max(place.start))
    }
}

/// The module that a `script` node runs.
#[derive(Clone, Debug)]
pub struct ScriptUse {
    pub(super) name: String,
    pub(super) code: Option<String>,
    pub(super) lines: Vec<u32>,
}

impl ScriptUse {
    /// Its path below the project's root, or for inline code `<flow file>#<node>`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text, if that is inline.
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// The line of the flow file on which a line of the inline code starts. Both count from 1.
    pub fn line_in_flow(&self, line: u32) -> Option<u32> {
        self.lines.get(line.checked_sub(1)? as usize).copied()
    }
}
