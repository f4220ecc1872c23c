//! Declarations of typed variables.

use ecow::EcoString;
use flowc_vm::Value;
use flowc_vm::bytecode::json_path::Query;

use crate::span::{Name, Span};
use crate::syntax::Field;

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// Empty for an `item` with no name.
    pub name: Name,
    pub data_type: Option<DataType>,
    pub description: Option<EcoString>,
    /// Empty when there is no enum or it is switched off.
    pub choices: Vec<Choice>,
    pub required: bool,
    pub default: Option<(Value, Span)>,
    pub extraction_prompt: Option<EcoString>,
    /// Absent, the default for the node applies.
    pub json_path: Option<JsonPath>,
    pub properties: Vec<Variable>,
    pub item: Option<Box<Variable>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DataType {
    String,
    Number,
    Boolean,
    Array,
    Object,
}

#[derive(Clone, Debug)]
pub(crate) struct JsonPath {
    pub written: Name,
    pub query: Query,
}

/// One of `enumValues`.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub value: Value,
    pub label: Option<EcoString>,
}

#[derive(Clone, Debug)]
pub(crate) struct Static {
    pub variable: Variable,
    pub value: Field,
}
