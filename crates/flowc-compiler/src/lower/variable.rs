//! Generates the code for declared variables, and converts their declarations for the program.
//!
//! `extract` and `static` become instructions that validate and convert a value as they store it. A declaration has two
//! run-time forms: [`lowered`] is the one that the VM validates against, and [`described`] is the JSON that an `ask`
//! sends to the host so that it can show a form.

use flowc_vm::bytecode::json_path::Query;
use flowc_vm::bytecode::{self, Extraction, Key, Op, Sink, Source};
use flowc_vm::{Object, Value};

use super::Lowering;
use super::term::Term;
use crate::ir::{Constraints, DataType, NodeKind, StaticVariable, Variable};

impl Lowering<'_> {
    pub(super) fn extract(&mut self) {
        let node = self.file.node(self.node);
        let Some(first) = node.extract.first() else { return };
        let reply = matches!(node.kind, NodeKind::Ask { .. });
        let extractions = node.extract.iter().map(|variable| Extraction {
            variable: lowered(variable),
            query: match &variable.json_path {
                Some(path) => path.query.clone(),
                None if reply => Query::default(),
                None => Query::member(&variable.name.text),
            },
            slot: self.locals.named(&variable.name.text),
        });
        let extractions = extractions.collect();
        let from = Source::Local(self.locals.named("result"));
        let span = if node.extract.len() == 1 { first.name.span } else { node.id.span };
        self.emit(Op::Extract { from, reply, extractions }, span);
    }

    pub(super) fn static_variables(&mut self) {
        for StaticVariable { variable, value } in &self.file.node(self.node).static_variables {
            let into = Sink::Local(self.locals.named(&variable.name.text));
            if constrains(variable) {
                let from = self.operand(Term::Field(value));
                self.emit(Op::Conform { variable: Box::new(lowered(variable)), from, into }, value.span);
            } else {
                self.evaluate(&Term::Field(value), into);
            }
        }
    }
}

/// Whether the declaration can reject or change a value, so that it needs an instruction.
pub(super) fn constrains(variable: &Variable) -> bool {
    variable.can_reject() || variable.default.is_some()
}

pub(crate) fn lowered(variable: &Variable) -> bytecode::Variable {
    bytecode::Variable {
        properties: variable.properties.iter().map(lowered).collect(),
        item: variable.item.as_deref().map(|item| Box::new(lowered(item))),
        constraints: variable.constraints.clone(),
        ..variable.outline()
    }
}

/// Returns the declaration of a system variable that the embedder declared. It accepts any value.
pub(super) fn system_variable(name: &str) -> bytecode::Variable {
    let (choices, properties) = Default::default();
    bytecode::Variable {
        name: Key::new(name),
        data_type: None,
        choices,
        required: false,
        default: None,
        properties,
        item: None,
        constraints: None,
    }
}

pub(super) fn type_name(data_type: DataType) -> Value {
    Value::from(match data_type {
        DataType::String => "string",
        DataType::Number => "number",
        DataType::Integer => "integer",
        DataType::Boolean => "boolean",
        DataType::Array => "array",
        DataType::Object => "object",
    })
}

/// Builds an object from the parts that are not `None`.
pub(super) fn present<const N: usize>(parts: [(&str, Option<Value>); N]) -> Value {
    parts.into_iter().filter_map(|(name, part)| Some((name, part?))).collect::<Object>().into()
}

/// Adds the keywords of the constraints to a declaration or a JSON Schema, which give them the same names.
pub(super) fn with_constraints(described: Value, constraints: Option<&Constraints>) -> Value {
    let mut object = described.into_object().unwrap_or_default();
    for (keyword, value) in constraints.into_iter().flat_map(Constraints::keywords) {
        object.insert(keyword, value);
    }
    object.into()
}

pub(super) fn list<T>(items: &[T], each: impl FnMut(&T) -> Value) -> Option<Value> {
    (!items.is_empty()).then(|| items.iter().map(each).collect())
}

/// Returns the declaration in the form that a flow file uses, for the host that shows a question.
pub(super) fn described(variable: &Variable) -> Value {
    let choices = list(&variable.choices, |choice| {
        present([("value", Some(choice.value.clone())), ("label", choice.label.as_deref().map(Value::from))])
    });
    let declaration = present([
        ("name", Some(variable.name.text.as_str()).filter(|name| !name.is_empty()).map(Value::from)),
        ("dataType", variable.data_type.map(type_name)),
        ("description", variable.description.as_deref().map(Value::from)),
        ("enumValues", choices),
        ("isRequired", variable.required.then(|| true.into())),
        ("defaultValue", variable.default.as_ref().map(|(value, _)| value.clone())),
        ("jsonPath", variable.json_path.as_ref().map(|path| path.written.text.as_str().into())),
        ("properties", list(&variable.properties, described)),
        ("item", variable.item.as_deref().map(described)),
    ]);
    with_constraints(declaration, variable.constraints.as_deref())
}
