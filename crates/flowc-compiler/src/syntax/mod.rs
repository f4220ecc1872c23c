//! Templates, references, conditions and expressions.

mod expression_tree;
mod tree;

pub(crate) use self::expression_tree::*;
pub(crate) use self::tree::*;
