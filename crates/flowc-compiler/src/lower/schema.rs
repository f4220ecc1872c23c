//! The JSON Schemas that tell a model what to answer, and how to call a tool.
//!
//! Several variables may be extracted from one part of an answer, so they are first merged into a [`Shape`]. Where
//! they disagree, or a query says too little, the schema errs on the side of allowing more.

use flowc_vm::bytecode::json_path::{Segment, Selector};
use flowc_vm::{Object, Value};
use foldhash::HashMap;

use super::variable::{list, present, type_name};
use crate::ir::{DataType, JsonPath, Node, NodeKind, Variable};

/// Nothing is said of what lies deeper, so that a request stays within the nesting limit of values.
const DEEPEST: usize = 48;

/// An entry, as a model is told of it.
pub(super) fn tool(name: &str, start: &Node) -> Value {
    let params = if let NodeKind::Start { params, .. } = &start.kind { &params[..] } else { &[] };
    let mut arguments = Shape::object();
    params.iter().for_each(|param| arguments.add_property(param));
    present([
        ("name", Some(name.into())),
        ("description", Some(start.description.as_deref().unwrap_or_default().into())),
        ("parameters", Some(arguments.schema(0))),
    ])
}

/// The schema of the answer from which these are extracted.
pub(super) fn answer(variables: &[Variable]) -> Value {
    let mut answer = Shape::object();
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

/// What is wanted at one place of a value.
#[derive(Default)]
struct Shape<'a> {
    types: Vec<DataType>,
    descriptions: Vec<String>,
    choices: Vec<&'a Value>,
    /// Some variable here has no enum.
    is_free: bool,
    is_required: bool,
    /// It may have keys besides `properties`.
    is_open: bool,
    properties: Vec<(&'a str, Shape<'a>)>,
    positions: HashMap<&'a str, usize>,
    items: Option<Box<Shape<'a>>>,
}

impl<'a> Shape<'a> {
    fn object() -> Self {
        Shape { types: vec![DataType::Object], ..Shape::default() }
    }

    fn allow(&mut self, data_type: DataType) {
        if !self.types.contains(&data_type) {
            self.types.push(data_type);
        }
    }

    fn property(&mut self, name: &'a str) -> &mut Shape<'a> {
        self.allow(DataType::Object);
        let position = *self.positions.entry(name).or_insert(self.properties.len());
        if position == self.properties.len() {
            self.properties.push((name, Shape::default()));
        }
        &mut self.properties[position].1
    }

    fn item(&mut self) -> &mut Shape<'a> {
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
        self.is_free |= variable.choices.is_empty();
        self.is_required |= must_be_given(variable);
        self.is_open |= variable.properties.is_empty();
        variable.properties.iter().for_each(|property| self.add_property(property));
        if let Some(item) = &variable.item {
            self.item().add(item);
        }
    }

    /// Puts the variable where its query looks. A query that gives an array looks at that array's items.
    fn add_at(&mut self, path: &'a JsonPath, variable: &'a Variable) {
        let is_singular = path.query.is_singular();
        let leaf = if is_singular { Some(variable) } else { variable.item.as_deref() };
        let mut is_required = must_be_given(variable);
        let mut place = self;
        for (depth, segment) in path.query.segments.iter().enumerate() {
            place = match Segment::only_child(segment).filter(|_| depth < DEEPEST) {
                Some(Selector::Name(key)) => place.property(key.as_str()),
                Some(Selector::Index(_)) if depth > 0 => place.item(),
                Some(selector) if depth > 0 => {
                    is_required = leaf.is_some_and(must_be_given);
                    let item = place.item();
                    if matches!(selector, Selector::Filter(_)) {
                        // The filter reads keys of its own, and items that it drops need not fit the variable.
                        return item.leave_open(path, variable);
                    }
                    item
                }
                _ => return place.leave_open(path, variable),
            };
            place.is_required |= is_required;
        }
        if !is_singular {
            place.descriptions.extend(descriptions(variable).map(String::from));
        }
        match leaf {
            Some(leaf) => place.add(leaf),
            None => (place.is_open, place.is_free) = (true, true),
        }
    }

    /// Says in words what a schema cannot.
    fn leave_open(&mut self, path: &JsonPath, variable: &'a Variable) {
        let mut wanted = Shape::default();
        wanted.add(variable);
        let (name, path) = (&variable.name.text, &path.written.text);
        let wanted = wanted.schema(0).to_json().unwrap_or_default();
        self.descriptions
            .push(format!("`{name}` is read from the answer by the JSONPath {path} and must fit {wanted}"));
        (self.is_open, self.is_free) = (true, true);
    }

    fn schema(&self, depth: usize) -> Value {
        if depth > DEEPEST {
            return Object::new().into();
        }
        let types = match self.types[..] {
            [data_type] => Some(type_name(data_type)),
            _ => list(&self.types, |data_type| type_name(*data_type)),
        };
        let has_properties = !self.properties.is_empty() || self.types == [DataType::Object] && !self.is_open;
        let properties = self.properties.iter().map(|(name, shape)| (name, shape.schema(depth + 1)));
        let required = self.properties.iter().filter(|(_, shape)| shape.is_required);
        present([
            ("type", types),
            ("description", (!self.descriptions.is_empty()).then(|| self.descriptions.join("\n").into())),
            ("enum", list(&self.choices, |choice| (*choice).clone()).filter(|_| !self.is_free)),
            ("items", self.items.as_ref().map(|items| items.schema(depth + 1))),
            ("properties", has_properties.then(|| properties.collect::<Object>().into())),
            ("required", has_properties.then(|| required.map(|(name, _)| Value::from(*name)).collect())),
            ("additionalProperties", has_properties.then(|| self.is_open.into())),
        ])
    }
}

fn must_be_given(variable: &Variable) -> bool {
    variable.required && variable.default.as_ref().is_none_or(|(default, _)| default.is_null())
}

fn descriptions(variable: &Variable) -> impl Iterator<Item = &str> {
    [&variable.description, &variable.extraction_prompt].into_iter().flatten().map(AsRef::as_ref)
}
