//! Declarations of typed variables.

use ecow::EcoString;
use flowc_vm::Value;
pub(crate) use flowc_vm::bytecode::DataType;
use flowc_vm::bytecode::json_path::Query;
use flowc_vm::bytecode::{self, Key};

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

impl Variable {
    pub fn has_default(&self) -> bool {
        self.default.as_ref().is_some_and(|(value, _)| !value.is_null())
    }

    /// Whether some value does not fit it.
    pub fn can_refuse(&self) -> bool {
        self.data_type.is_some()
            || self.required
            || self.item.is_some()
            || !(self.choices.is_empty() && self.properties.is_empty())
    }

    /// As the VM checks it, without its `properties` and `item`.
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
}

#[derive(Clone, Debug)]
pub(crate) struct Static {
    pub variable: Variable,
    pub value: Field,
}
