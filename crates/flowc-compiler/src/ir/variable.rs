//! The IR of variable declarations.
//!
//! One form of declaration serves `input`, `params`, `extract`, `static` and a file's custom `variables`. A declaration
//! is a tree, because an object can declare its `properties` and an array its `item`. The checker derives a type from
//! it, and `lower` turns it into the VM's own `Variable`, which validates values at run time.

use ecow::EcoString;
use flowc_vm::Value;
use flowc_vm::bytecode::json_path::Query;
use flowc_vm::bytecode::{self, Key};
pub(crate) use flowc_vm::bytecode::{Constraints, DataType};

use crate::span::{Name, Span};
use crate::syntax::Field;

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// The name, which is empty for an `item` that has none.
    pub name: Name,
    pub data_type: Option<DataType>,
    pub description: Option<EcoString>,
    /// The allowed values. The list is empty if there is no enum or the enum is switched off.
    pub choices: Vec<Choice>,
    pub required: bool,
    pub default: Option<(Value, Span)>,
    pub extraction_prompt: Option<EcoString>,
    /// Where `extract` finds the value. `None` means the default for the node type.
    pub json_path: Option<JsonPath>,
    pub properties: Vec<Variable>,
    pub item: Option<Box<Variable>>,
    /// The bounds and the pattern, if there are any. A variable that has them also has a `data_type`.
    pub constraints: Option<Box<Constraints>>,
}

impl Variable {
    pub fn has_default(&self) -> bool {
        self.default.as_ref().is_some_and(|(value, _)| !value.is_null())
    }

    /// Whether the declaration rejects any value, so that setting the variable can fail.
    pub fn can_reject(&self) -> bool {
        self.data_type.is_some()
            || self.required
            || self.item.is_some()
            || !(self.choices.is_empty() && self.properties.is_empty())
    }

    /// Converts the declaration to the VM's form, without its `properties`, `item` and constraints.
    pub fn outline(&self) -> bytecode::Variable {
        let choices = self.choices.iter().map(|choice| (choice.value.clone(), choice.label.as_ref().map(String::from)));
        bytecode::Variable {
            name: Key::new(&self.name.text),
            data_type: self.data_type,
            choices: choices.collect(),
            required: self.required,
            default: self.default.as_ref().map(|(value, _)| value.clone()),
            properties: Box::default(),
            item: None,
            constraints: None,
        }
    }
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
    pub span: Span,
}

/// A variable under a node's `static`, which is computed when the node succeeds.
#[derive(Clone, Debug)]
pub(crate) struct StaticVariable {
    pub variable: Variable,
    pub value: Field,
}
