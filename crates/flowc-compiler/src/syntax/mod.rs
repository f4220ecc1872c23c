//! The small languages inside a flow file's strings: templates, references, `var` targets, conditions and expressions.
//!
//! Parsing takes time linear in the text. What does not parse is reported and becomes `Invalid`, so later passes still
//! run. No tree nests deeper than [`NESTING_LIMIT`], so those passes may recurse freely.

mod condition;
mod escape;
mod expression_tree;
mod json_path;
mod names;
mod number;
mod placeholder;
mod python;
mod source;
mod target;
mod template;
#[cfg(test)]
mod tests;
mod tree;

use std::cell::OnceCell;

pub(crate) use expression_tree::*;
use flowc_vm::bytecode::json_path::Query;
pub(crate) use names::{SYSTEM_VARIABLES, is_identifier, is_reserved};
pub(crate) use python::context_names;
pub(crate) use tree::*;

use crate::diagnostic::Finding;
use crate::document::Scalar;
use source::Source;

/// How many levels a tree may have below its root.
const NESTING_LIMIT: usize = 128;

/// Holds the grammars, each built when it is first needed. Make one for a whole compile.
#[derive(Default)]
pub(crate) struct Parser {
    conditions: OnceCell<condition::Grammar>,
    expressions: OnceCell<python::Grammar>,
}

impl Parser {
    pub fn new() -> Parser {
        Parser::default()
    }

    /// Text with placeholders and `{{ … }}` expressions.
    pub fn template(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Field {
        template::template(Source::new(self, scalar), findings)
    }

    /// A template, or one expression written `{ … }`.
    pub fn dynamic(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Field {
        template::dynamic(Source::new(self, scalar), findings)
    }

    pub fn condition(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Condition {
        condition::parse(Source::new(self, scalar), findings)
    }

    /// `dictionary.<path>` or `session.<key>`, bare or written as a placeholder.
    pub fn reference(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Option<Reference> {
        placeholder::reference(Source::new(self, scalar)).map_err(|finding| findings.push(*finding)).ok()
    }

    pub fn json_path(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Option<Query> {
        json_path::parse(Source::new(self, scalar), findings)
    }

    /// What a `var` node sets.
    pub fn target(&self, scalar: &Scalar, findings: &mut Vec<Finding>) -> Option<Target> {
        target::parse(Source::new(self, scalar)).map_err(|finding| findings.push(*finding)).ok()
    }
}
