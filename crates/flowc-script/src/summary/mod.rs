//! Finds out from a module's syntax tree what it reads and writes, and gives the compiler a [`Summary`] of that.
//!
//! The oxc parser builds the tree, and `scopes` resolves each name in it to its variable. An abstract interpreter then
//! walks the tree. In place of a real value, it computes the set of things that an expression may be, such as "a
//! number", "the dictionary" or "an element of `dictionary.lines`". That is how it follows data through aliases,
//! destructuring, callbacks and the module's own functions.
//!
//! The interpreter ignores the order of statements: a variable holds everything that is ever assigned to it. It visits
//! each node once in a pass, and repeats the pass until no set grows. The last pass gives the summary. A value that goes
//! where the interpreter cannot follow is said to *escape*, and anything may then have been done to it.
//!
//! The files that the module imports are walked with it, so an imported function is followed like one of its own.
//!
//! - `values` defines the sets, and the objects that the module creates.
//! - `statements`, `patterns` and `expressions` walk the tree.
//! - `members` reads and assigns properties, `calls` handles functions, and `methods` those of arrays and strings.
//! - `imports` connects the files.
//! - `accesses` records the reads and writes of the flow's data, and `operations` what else is done with it.
//! - `own_members` records the members that are used of the module's own values.
//! - `shapes` describes the values that are written and returned.

mod accesses;
mod calls;
mod expressions;
mod imports;
mod members;
mod methods;
mod operations;
mod own_members;
mod patterns;
mod scopes;
mod shapes;
mod statements;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeSet;

use flowc_compiler::scripts::summary::{Store, Summary, Write};
use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_ast_visit::VisitJs;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

use self::accesses::Accesses;
use self::calls::Arguments;
use self::operations::Operations;
use self::own_members::OwnMembers;
use self::scopes::{FunctionId, Scopes};
use self::values::{Atom, Heap, Slot, Value};

/// The stack that QuickJS may use to parse a module that is to be summarised.
///
/// oxc recurses without checking its stack. QuickJS does check, so a module that it parses within this small limit is
/// known to be shallow.
pub(super) const SHALLOW_STACK_LIMIT: usize = 256 << 10;

/// The stack that [`summarise`] needs for any such module, with a wide margin.
pub(super) const STACK_SIZE: usize = 64 << 20;

/// A module gets no summary if it and its imports are more files than this.
pub(super) const MAX_FILES: usize = 64;

/// A module gets no summary if it and its imports are longer than this. They most likely hold a bundled library.
const MAX_BYTES: usize = 256 << 10;

/// A module gets no summary if its sets still grow after this many passes. Most modules need three or four.
const MAX_PASSES: usize = 32;

/// Summarises a module. `files` has its name and text, and then those of all the files that it imports. QuickJS must have
/// parsed each within [`SHALLOW_STACK_LIMIT`].
///
/// Returns `None` if oxc rejects a file, or if the files are too large or too complex.
pub(super) fn summarise(files: &[(&str, &str)]) -> Option<Summary> {
    let bytes = files.iter().map(|(_, text)| text.len()).sum();
    if bytes > MAX_BYTES {
        return None;
    }
    let allocator = Allocator::default();
    let options = ParseOptions { preserve_parens: false, ..ParseOptions::default() };
    let (mut programs, mut starts, mut start) = (Vec::new(), Vec::new(), 0);
    for &(name, text) in files {
        // Offsets identify variables, functions and objects. Leading spaces make them differ between the files.
        let padded = allocator.alloc_str(&(" ".repeat(start) + text));
        let parsed = Parser::new(&allocator, padded, SourceType::mjs()).with_options(options).parse();
        if parsed.panicked || parsed.diagnostics.has_errors() {
            return None;
        }
        programs.push(parsed.program);
        starts.push((name.to_owned(), start));
        start += text.len() + 1;
    }
    let scopes = Scopes::of(&programs)?;
    let mut interpreter = Interpreter {
        files: &starts,
        file: 0,
        scopes: &scopes,
        heap: Heap::new(bytes),
        accesses: Accesses::default(),
        operations: Operations::default(),
        own_members: OwnMembers::default(),
        exec: None,
        position: Position::default(),
    };
    for _ in 0..MAX_PASSES {
        let returned = interpreter.pass(&programs);
        if interpreter.heap.is_over_budget() {
            return None;
        }
        if !std::mem::take(&mut interpreter.heap.has_grown) {
            return Some(interpreter.finish(&returned));
        }
    }
    None
}

/// The abstract interpreter. Its methods are in the other files of this folder.
struct Interpreter<'s, 'a> {
    /// The name and the first offset of each file. The first is the module that the node runs.
    files: &'s [(String, usize)],
    /// The index of the file that is being walked.
    file: usize,
    scopes: &'s Scopes<'a>,
    heap: Heap<'a>,
    accesses: Accesses<'a>,
    operations: Operations<'a>,
    own_members: OwnMembers<'a>,
    /// The function that is exported as `exec`, if there is exactly one candidate.
    exec: Option<FunctionId>,
    position: Position,
}

/// Where in the module the interpreter is.
#[derive(Clone, Copy, Default)]
struct Position {
    /// The innermost function, or `None` at the top level.
    function: Option<FunctionId>,
    /// Whether this is a branch, a loop's body, or a function other than `exec`.
    is_in_branch: bool,
    /// Whether the function has a `return` or a `throw` before this point.
    may_have_left: bool,
    /// Whether a `catch` may handle an exception from here.
    is_in_try: bool,
    /// Whether the module tests the value of an enclosing expression, as in `price * count || 0`.
    has_fallback: bool,
}

impl Position {
    fn is_conditional(self) -> bool {
        self.is_in_branch || self.may_have_left
    }
}

impl<'a> Interpreter<'_, 'a> {
    /// Walks each file once, and calls the module's `exec`. Returns what that returns.
    fn pass(&mut self, programs: &[Program<'a>]) -> Value<'a> {
        self.accesses.start_pass();
        self.operations.start_pass();
        self.own_members.start_pass();
        for (file, program) in programs.iter().enumerate().rev() {
            (self.file, self.position) = (file, Position::default());
            self.visit_program(program);
            for &(name, variable) in &self.scopes.exports[file] {
                self.heap.export(file, name, &self.heap.load(Slot::Variable(variable)));
            }
        }
        let exec = self.heap.load(Slot::Export(0, "exec"));
        let function = if let [Atom::Function(function)] = exec[..] { Some(function) } else { None };
        self.heap.has_grown |= std::mem::replace(&mut self.exec, function) != function;

        let mut returned = Value::new();
        for atom in exec {
            if let Atom::Function(function) = atom {
                let result = self.call_function(function, &Arguments::of([vec![Atom::Store(Store::Props)]]));
                returned = self.heap.union(returned, &result);
            } else {
                self.heap.effects.reads_any_key.insert(Store::Props);
                returned.push(Atom::Unknown);
            }
        }
        self.heap.inspect(&returned);
        returned
    }

    /// Runs `walk` on code that a call of `exec` may skip.
    fn in_branch<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.position.is_in_branch, true);
        let result = walk(self);
        self.position.is_in_branch = outer;
        result
    }

    fn finish(mut self, returned: &[Atom<'a>]) -> Summary {
        let effects = std::mem::take(&mut self.heap.effects);
        let imports = self.files[1..].to_vec();
        if effects.runs_unknown_code {
            return Summary {
                reads_any_key: vec![Store::Dictionary, Store::Session, Store::Props],
                writes_any_key: vec![Store::Dictionary, Store::Session],
                changes_values: true,
                imports,
                ..Summary::default()
            };
        }
        let returns = self.heap.shape(returned, &self.accesses);
        let members = self.finish_own_members(&effects);
        let operations = self.finish_operations(&effects);
        let writes = self.accesses.take_writes().into_iter();
        // This finds the alternative keys of the objects that are assigned to one key in different places.
        for (store, key) in BTreeSet::from_iter(writes.as_slice().iter().map(|(store, name, _)| (*store, name.text))) {
            self.heap.shape(&self.heap.load(Slot::Key(store, key)), &self.accesses);
        }
        let mut undefined_names = self.scopes.undefined.clone();
        undefined_names.retain(|it| !effects.defines_any_global && !effects.globals.contains(it.name.name.as_str()));
        let writes = writes.map(|(store, name, value)| Write {
            store,
            key: name.key(),
            value: self.heap.shape(&value, &self.accesses),
        });
        Summary {
            writes: writes.collect(),
            reads: self.accesses.reads(),
            reads_any_key: effects.reads_any_key.into_iter().collect(),
            writes_any_key: effects.writes_any_key.into_iter().filter(|&store| store != Store::Props).collect(),
            changes_values: effects.changes_values,
            added_properties: effects.added_properties.into_iter().map(str::to_owned).collect(),
            can_throw: effects.can_throw,
            tests_any_key: effects.tests_any_key.contains(&Store::Dictionary),
            alternative_keys: self.heap.take_alternative_keys(),
            imports,
            operations,
            undefined_names,
            members,
            returns,
        }
    }
}
