//! Parsers for the small languages inside the strings of a flow file.
//!
//! | Module | Example |
//! |---|---|
//! | [`template`], [`placeholder`] | `Hello, ${dictionary.name}. You have {{ len(items) }} items.` |
//! | [`python`] | `[row.price for row in rows if row.ok]` |
//! | [`condition`] | `${dictionary.score} > 25 && ${session.tier} === "gold"` |
//! | [`target`] | `conv.rows[i].done` |
//! | [`json_path`] | `$.items[?@.price < 10].name` |
//!
//! [`Parser`] is the entry point to all of them, and [`tree`] and [`expression_tree`] define the syntax trees.
//! [`lookalike`] finds literal text that resembles one of these languages.
//!
//! Parsing takes time linear in the length of the text. A part that does not parse is reported and becomes an `Invalid`
//! node, so later passes still run. No tree is deeper than [`NESTING_LIMIT`], so those passes may recurse over it.

mod condition;
mod expression_tree;
mod json_path;
mod literal;
pub(crate) mod lookalike;
mod names;
mod placeholder;
mod python;
pub(crate) mod signature;
mod source;
mod target;
mod template;
#[cfg(test)]
mod tests;
mod tree;

use std::cell::{Cell, OnceCell};

pub(crate) use expression_tree::*;
use flowc_vm::bytecode::json_path::Query;
pub(crate) use names::{SYSTEM_VARIABLES, is_identifier, is_reserved, is_root};
pub(crate) use python::{context_names, misplaced_lambda};
pub(crate) use tree::*;

use crate::diagnostic::Finding;
use crate::document::Scalar;
use source::Source;

/// How many levels a tree may have below its root.
const NESTING_LIMIT: usize = 128;

/// The entry point to the parsers. It builds each grammar on first use, so one `Parser` should serve a whole
/// compilation.
#[derive(Default)]
pub(crate) struct Parser {
    conditions: OnceCell<condition::Grammar>,
    expressions: OnceCell<python::Grammar>,
    /// Whether the file that is being read has a variable named `re`, which decides what `re.split(a, b)` means.
    pub has_variable_re: Cell<bool>,
}

impl Parser {
    pub fn new() -> Parser {
        Parser::default()
    }

    /// Parses text with placeholders and `{{ … }}` expressions.
    pub fn template(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Field {
        template::template(Source::new(self, scalar), findings)
    }

    /// Parses a dynamic field, which is either a template or one expression written as `{ … }`.
    pub fn dynamic(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Field {
        template::dynamic(Source::new(self, scalar), findings)
    }

    pub fn condition(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Condition {
        condition::parse(Source::new(self, scalar), findings)
    }

    /// Parses `dictionary.<path>` or `session.<key>`, either bare or written as a placeholder.
    pub fn reference(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Option<Reference> {
        placeholder::reference(Source::new(self, scalar)).map_err(|finding| findings.push(*finding)).ok()
    }

    pub fn json_path(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Option<Query> {
        json_path::parse(Source::new(self, scalar), findings)
    }

    /// Parses the target of an assignment in a `var` node.
    pub fn target(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Option<Target> {
        target::parse(Source::new(self, scalar)).map_err(|finding| findings.push(*finding)).ok()
    }
}
