//! Builds the JSON Schemas that tell a model how to format its answer and how to call a tool.
//!
//! The schema of an answer is derived from the node's `extract`, by following each variable's JSONPath query backwards.
//! Several variables may be extracted from the same part of the answer, so they are first merged into a [`SchemaNode`].
//! Where they disagree, or where a query does not determine the structure, the schema allows more rather than less.

use flowc_vm::bytecode::json_path::{Segment, Selector};
use flowc_vm::protocol::key;
use flowc_vm::{Object, Value};
use foldhash::HashMap;

use super::variable::{list, present, type_name, with_constraints};
use crate::ir::{Constraints, DataType, JsonPath, Node, NodeKind, Variable};

/// The schema describes nothing deeper than this, so that a request stays within the nesting limit of values.
const MAX_DEPTH: usize = 48;

/// Returns the tool definition of an entry: its name, `introduction` and its description, and the schema of its parameters.
pub(super) fn tool(name: &str, introduction: &str, start: &Node) -> Value {
    let params = if let NodeKind::Start { params, .. } = &start.kind { &params[..] } else { &[] };
    let description = match start.description.as_deref() {
        Some(own) => [introduction, own].concat(),
        None => introduction.trim_end().to_owned(),
    };
    let mut arguments = SchemaNode::object();
    params.iter().for_each(|param| arguments.add_property(param));
    present([
        (key::NAME, Some(name.into())),
        (key::DESCRIPTION, Some(description.into())),
        (key::PARAMETERS, Some(arguments.schema(0))),
    ])
}

/// Returns the schema of the answer from which these variables are extracted.
pub(super) fn answer(variables: &[Variable]) -> Value {
    let mut answer = SchemaNode::object();
    for variable in variables {
        match &variable.json_path {
            Some(path) => answer.add_at(path, variable),
            None => answer.add_property(variable),
        }
    }
    answer.types = vec![DataType::Object];
    answer.items = None;
    answer.schema(0)
}

/// The merged requirements for one part of a value.
#[derive(Default)]
struct SchemaNode<'a> {
    types: Vec<DataType>,
    descriptions: Vec<String>,
    choices: Vec<&'a Value>,
    /// Whether some variable here has no enum, so that `choices` does not restrict the value.
    allows_any_value: bool,
    /// The constraints of the first variable here that has any. The value must meet those of every variable.
    constraints: Option<&'a Constraints>,
    is_required: bool,
    /// Whether the value may have keys besides `properties`.
    is_open: bool,
    properties: Vec<(&'a str, SchemaNode<'a>)>,
    positions: HashMap<&'a str, usize>,
    items: Option<Box<SchemaNode<'a>>>,
}

impl<'a> SchemaNode<'a> {
    fn object() -> Self {
        SchemaNode { types: vec![DataType::Object], ..SchemaNode::default() }
    }

    fn allow(&mut self, data_type: DataType) {
        if !self.types.contains(&data_type) {
            self.types.push(data_type);
        }
    }

    fn property(&mut self, name: &'a str) -> &mut SchemaNode<'a> {
        self.allow(DataType::Object);
        let position = *self.positions.entry(name).or_insert(self.properties.len());
        if position == self.properties.len() {
            self.properties.push((name, SchemaNode::default()));
        }
        &mut self.properties[position].1
    }

    fn item(&mut self) -> &mut SchemaNode<'a> {
        self.allow(DataType::Array);
        self.items.get_or_insert_default()
    }

    fn add_property(&mut self, variable: &'a Variable) {
        self.property(&variable.name.text).add(variable);
    }

    fn add(&mut self, variable: &'a Variable) {
        variable.data_type.into_iter().for_each(|data_type| self.allow(data_type));
        self.descriptions.extend(descriptions(variable).map(String::from));
        self.choices.extend(variable.choices.iter().map(|choice| &choice.value));
        self.allows_any_value |= variable.choices.is_empty();
        self.constraints = self.constraints.or(variable.constraints.as_deref());
        self.is_required |= must_be_given(variable);
        self.is_open |= variable.properties.is_empty();
        variable.properties.iter().for_each(|property| self.add_property(property));
        if let Some(item) = &variable.item {
            self.item().add(item);
        }
    }

    /// Adds the variable at the position that its query selects. A query that can select several values describes the
    /// items of an array variable.
    fn add_at(&mut self, path: &'a JsonPath, variable: &'a Variable) {
        let is_singular = path.query.is_singular();
        let leaf = if is_singular { Some(variable) } else { variable.item.as_deref() };
        let mut is_required = must_be_given(variable);
        let mut current = self;
        for (depth, segment) in path.query.segments.iter().enumerate() {
            current = match Segment::only_child(segment).filter(|_| depth < MAX_DEPTH) {
                Some(Selector::Name(key)) => current.property(key.as_str()),
                Some(Selector::Index(_)) if depth > 0 => current.item(),
                Some(selector) if depth > 0 => {
                    is_required = leaf.is_some_and(must_be_given);
                    let item = current.item();
                    if matches!(selector, Selector::Filter(_)) {
                        // The filter reads keys of its own, and the items that it drops need not be valid for the
                        // variable.
                        return item.leave_open(path, variable);
                    }
                    item
                }
                _ => return current.leave_open(path, variable),
            };
            current.is_required |= is_required;
        }
        if !is_singular {
            current.descriptions.extend(descriptions(variable).map(String::from));
            if let Some(constraints) = &variable.constraints {
                let wanted = with_constraints(Value::NULL, Some(constraints)).to_json().unwrap_or_default();
                current.descriptions.push(format!("The list of all values at {} must fit {wanted}", path.written.text));
            }
        }
        match leaf {
            Some(leaf) => current.add(leaf),
            None => (current.is_open, current.allows_any_value) = (true, true),
        }
    }

    /// Allows any value here, and explains the requirement in the description instead.
    fn leave_open(&mut self, path: &JsonPath, variable: &'a Variable) {
        let mut wanted = SchemaNode::default();
        wanted.add(variable);
        let (name, path) = (&variable.name.text, &path.written.text);
        let wanted = wanted.schema(0).to_json().unwrap_or_default();
        self.descriptions
            .push(format!("`{name}` is read from the answer by the JSONPath {path} and must fit {wanted}"));
        (self.is_open, self.allows_any_value) = (true, true);
    }

    fn schema(&self, depth: usize) -> Value {
        if depth > MAX_DEPTH {
            return Object::new().into();
        }
        let types = match self.types[..] {
            [data_type] => Some(type_name(data_type)),
            _ => list(&self.types, |data_type| type_name(*data_type)),
        };
        let has_properties = !self.properties.is_empty() || self.types == [DataType::Object] && !self.is_open;
        let properties = self.properties.iter().map(|(name, node)| (name, node.schema(depth + 1)));
        let required = self.properties.iter().filter(|(_, node)| node.is_required);
        let schema = present([
            ("type", types),
            ("description", (!self.descriptions.is_empty()).then(|| self.descriptions.join("\n").into())),
            ("enum", list(&self.choices, |choice| (*choice).clone()).filter(|_| !self.allows_any_value)),
            ("items", self.items.as_ref().map(|items| items.schema(depth + 1))),
            ("properties", has_properties.then(|| properties.collect::<Object>().into())),
            ("required", has_properties.then(|| required.map(|(name, _)| Value::from(*name)).collect())),
            ("additionalProperties", has_properties.then(|| self.is_open.into())),
        ]);
        with_constraints(schema, self.constraints)
    }
}

fn must_be_given(variable: &Variable) -> bool {
    variable.required && variable.default.as_ref().is_none_or(|(default, _)| default.is_null())
}

fn descriptions(variable: &Variable) -> impl Iterator<Item = &str> {
    [&variable.description, &variable.extraction_prompt].into_iter().flatten().map(AsRef::as_ref)
}
