//! Hashes parts of a node, so that a migration can tell which of them an edit has changed, and the checker which
//! conditions are the same.
//!
//! A fingerprint depends on the syntax tree, and not on positions, white space or comments. Most fingerprints also leave
//! out literal text, because rewording never changes what kind of value an expression gives. Text that names a key is
//! always included. Fingerprints are only compared within one process.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use flowc_vm::Value;
use foldhash::HashMap;

use super::{Collection, File, Node, Operation, Part, Place, Prompt, ScriptSource, Service, Variable};
use crate::span::{Name, Span};
use crate::syntax::{Condition, ConditionKind, Expression, ExpressionKind, Field, FieldKind, Placeholder, Slot};

#[derive(Default)]
pub(crate) struct Fingerprint<'a> {
    hasher: DefaultHasher,
    /// The file's constants, if literal text is included.
    constants: Option<&'a [(Name, Value)]>,
    /// The spans of the names and keys that have been hashed. The name of each variable that is read is among them.
    pub names: Vec<Span>,
}

/// Hashes what an `agent`, `ask` or `script` node asks for, including its literal text.
pub(crate) fn content(file: &File, node: &Node) -> Option<u64> {
    let mut fingerprint = Fingerprint { constants: Some(&file.constants), ..Fingerprint::default() };
    match node.service()? {
        Service::Model(agent) => agent.prompts.iter().for_each(|prompt| match *prompt {
            Prompt::Message { role, ref attach, .. } => fingerprint.add((discriminant(&role), attach.is_some())),
            Prompt::History => fingerprint.add(discriminant(prompt)),
        }),
        Service::Person { .. } | Service::Script(_) => {}
        Service::Tool(..) | Service::Http { .. } => return None,
    }
    fingerprint.answerer(node);
    node.each_operation(&mut |operation| operation.each_part(&mut |part| fingerprint.part(part)));
    Some(fingerprint.finish())
}

/// Returns the fingerprint of the whole expression or condition around each name in a node, by the span of the name.
pub(crate) fn enclosing_expressions(node: &Node) -> HashMap<Span, u64> {
    let mut by_name = HashMap::default();
    let mut add = |part: Part<'_>| {
        let mut fingerprint = Fingerprint::default();
        fingerprint.part(part);
        by_name.extend(fingerprint.names.iter().map(|&name| (name, fingerprint.finish())));
    };
    node.each_part(&mut |part| match part {
        Part::Field(field) => field.each_leaf(&mut |leaf| add(Part::Field(leaf))),
        _ => add(part),
    });
    by_name
}

impl Fingerprint<'_> {
    /// Hashes a test, including its literal text.
    pub fn of_test(test: Part<'_>) -> u64 {
        let mut fingerprint = Fingerprint { constants: Some(&[]), ..Fingerprint::default() };
        fingerprint.part(test);
        fingerprint.finish()
    }

    pub fn finish(&self) -> u64 {
        self.hasher.finish()
    }

    fn add(&mut self, item: impl Hash) {
        item.hash(&mut self.hasher);
    }

    /// Hashes all that a node does to compute the variable `name`. `span` is where the node names it.
    pub fn write(&mut self, node: &Node, name: &str, span: Span) {
        self.add(name);
        let is_written = |written: &Name| written.text == name || written.span == span;
        if let Some(computed) = node.static_variables.iter().find(|each| each.variable.name.span == span) {
            return self.field(&computed.value);
        }
        let mut is_computed = false;
        node.each_operation(&mut |operation| {
            match operation {
                Operation::Assign(place, value) if is_written(place.variable().1) => {
                    if let Place::Target(target) = place {
                        target.path.iter().for_each(|step| self.key(step));
                    }
                    self.field(value);
                }
                Operation::Iterate { collection: Some(Collection::Field(source)), .. } => self.field(source),
                Operation::Iterate { collection: Some(Collection::Reference(source)), .. } => self.slot(&source.slot),
                _ => return,
            }
            is_computed = true;
        });
        if !is_computed {
            self.answerer(node);
        }
        node.extract.iter().filter(|each| is_written(&each.name)).for_each(|each| self.extraction(each));
    }

    /// Hashes the node's type, and the tool or script that gives it its result.
    fn answerer(&mut self, node: &Node) {
        self.add(node.kind.name());
        match node.service() {
            Some(Service::Tool(name, _)) => self.add(&name.text),
            Some(Service::Script(script)) => match &script.source {
                ScriptSource::File(name) => self.add(&name.text),
                ScriptSource::Code(code) => self.add(&code.text),
                ScriptSource::Invalid => {}
            },
            Some(Service::Model(_) | Service::Http { .. } | Service::Person { .. }) | None => {}
        }
    }

    fn extraction(&mut self, variable: &Variable) {
        self.add((&variable.name.text, variable.json_path.as_ref().map(|path| &path.written.text)));
        variable.properties.iter().chain(variable.item.as_deref()).for_each(|inner| self.extraction(inner));
    }

    fn part(&mut self, part: Part<'_>) {
        match part {
            Part::Field(field) => self.field(field),
            Part::Condition(condition) => self.condition(condition),
            Part::Expression(expression) => self.key(expression),
        }
    }

    pub fn field(&mut self, field: &Field) {
        self.add(discriminant(&field.kind));
        match &field.kind {
            FieldKind::Constant(value) => self.constant(value),
            FieldKind::Placeholder(Placeholder::Slot(slot)) => self.slot(slot),
            FieldKind::Expression(expression) => self.expression(expression),
            FieldKind::Text(parts) => {
                let has_text = self.constants.is_some();
                let parts = parts.iter().filter(|part| has_text || !matches!(part.kind, FieldKind::Constant(_)));
                parts.for_each(|part| self.field(part));
            }
            FieldKind::Array(elements) => elements.iter().for_each(|element| self.field(element)),
            FieldKind::Object(entries) => entries.iter().for_each(|(key, value)| {
                self.add(&key.text);
                self.field(value);
            }),
            FieldKind::Placeholder(Placeholder::Empty { .. }) | FieldKind::Invalid => {}
        }
        self.end();
    }

    fn condition(&mut self, condition: &Condition) {
        self.add(discriminant(&condition.kind));
        match &condition.kind {
            ConditionKind::Operand(field) => self.field(field),
            ConditionKind::Python(expression) => self.expression(expression),
            ConditionKind::Not(inner) | ConditionKind::Negate(inner) | ConditionKind::ToNumber(inner) => {
                self.condition(inner);
            }
            ConditionKind::Binary(operator, left, right) => {
                self.add(discriminant(operator));
                [left, right].into_iter().for_each(|side| self.condition(side));
            }
            ConditionKind::Choice(parts) => parts.iter().for_each(|part| self.condition(part)),
        }
    }

    fn expression(&mut self, expression: &Expression) {
        use ExpressionKind::*;
        self.add(discriminant(&expression.kind));
        match &expression.kind {
            Constant(value) => self.constant(value),
            Variable(name) | Agent(name) | Conversation(name) | Attribute(_, name) | Call(name, _) => self.name(name),
            Const(name) => {
                self.add(&name.text);
                let declared = self.constants.into_iter().flatten().find(|(each, _)| each.text == name.text);
                declared.into_iter().for_each(|(_, value)| self.constant(value));
            }
            Method(_, name, arguments) => {
                self.add(&name.text);
                arguments.positional.iter().take(usize::from(name.text == "get")).for_each(|key| self.key_text(key));
            }
            Index(_, key) | Exists(_, key) => self.key_text(key),
            Dict(entries) => entries.iter().for_each(|(key, _)| self.key_text(key)),
            Context(name) => self.add(discriminant(name)),
            Arithmetic(operator, ..) => self.add(discriminant(operator)),
            Compare(_, rest) => rest.iter().for_each(|(operator, _)| self.add(discriminant(operator))),
            Slice(_, bounds) => bounds.iter().for_each(|bound| self.add(bound.is_some())),
            _ => {}
        }
        let skips_text = self.constants.is_none() && matches!(expression.kind, Joined(_));
        expression.each_child(&mut |child| {
            if !(skips_text && child.as_text().is_some()) {
                self.expression(child);
            }
        });
        self.end();
    }

    fn key(&mut self, key: &Expression) {
        self.key_text(key);
        self.expression(key);
    }

    fn key_text(&mut self, key: &Expression) {
        self.add(key.as_text());
        self.names.push(key.span);
    }

    fn slot(&mut self, slot: &Slot) {
        self.add(discriminant(slot));
        match slot {
            Slot::Dictionary(keys) => keys.iter().for_each(|key| self.name(key)),
            Slot::Session(key) => self.name(key),
        }
    }

    fn name(&mut self, name: &Name) {
        self.add(&name.text);
        self.names.push(name.span);
    }

    fn constant(&mut self, value: &Value) {
        if self.constants.is_some() || value.as_str().is_none() {
            self.add(format!("{value:?}"));
        }
    }

    /// Marks the end of a list of children, so that differently nested trees differ.
    fn end(&mut self) {
        self.add(u64::MAX);
    }
}
