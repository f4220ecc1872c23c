//! Finds which part of a value each read of a node uses.
//!
//! `order.customer.name` reads the variable `order`, but uses only what lies at the keys `customer` and `name`. This
//! module lists those keys for every name in a node, by the span of the name. [`export`](super::export) then looks up
//! the span of each read. The keys end at the first operation that is not a look-up of a constant key.

use foldhash::HashMap;

use crate::ir::{Collection, Node, Operation, Part, Place};
use crate::span::{Name, Span};
use crate::syntax::{CompareOperator, Expression, ExpressionKind, FieldKind, Placeholder, Slot};

/// The keys that follow a name.
#[derive(Clone, Default)]
pub(super) struct KeyPath {
    pub keys: Vec<String>,
    /// Whether the last of `keys` is read with `get`, or is about to be set.
    pub is_last_key_optional: bool,
    /// Whether the name itself is the key in a call of `get`.
    pub is_argument_of_get: bool,
}

impl KeyPath {
    fn below(&self, key: &str) -> KeyPath {
        KeyPath {
            keys: [key.to_owned()].into_iter().chain(self.keys.iter().cloned()).collect(),
            is_last_key_optional: if self.keys.is_empty() {
                self.is_argument_of_get
            } else {
                self.is_last_key_optional
            },
            is_argument_of_get: false,
        }
    }
}

#[derive(Default)]
pub(super) struct KeyPaths {
    by_name: HashMap<Span, KeyPath>,
    inner_keys: Vec<String>,
    /// The keys whose presence the node tests, with `in` or `get`.
    pub tested_keys: Vec<String>,
}

impl KeyPaths {
    pub fn of(node: &Node) -> KeyPaths {
        let mut paths = KeyPaths::default();
        node.each_part(&mut |part| paths.part(part));
        use Operation::*;
        node.each_operation(&mut |operation| match operation {
            Iterate { collection: Some(Collection::Reference(reference)), .. } | Clone(_, Some(reference), _) => {
                paths.slot(&reference.slot);
            }
            Assign(Place::Target(target), _) => {
                let keys = Vec::from_iter(target.path.iter().map_while(Expression::as_text).map(String::from));
                let is_last_key_optional = keys.len() == target.path.len();
                paths.by_name.insert(target.name.span, KeyPath { keys, is_last_key_optional, ..KeyPath::default() });
            }
            Validate { .. } | Evaluate(..) | Assign(..) | Request(_) | Call(_) | Fork(..) | Clone(..) | Extract(_) => {}
            StoreResult(_) | StoreToolAnswer | LeaveIf(..) | Leave(..) | Iterate { .. } | Jump(_) | Return(_) => {}
            Terminate | Fail => {}
        });
        paths
    }

    /// Returns the keys after the name that has this span.
    pub fn after(&self, name: Span) -> KeyPath {
        self.by_name.get(&name).cloned().unwrap_or_default()
    }

    /// Returns the keys that the node requires of anything but a store, without duplicates.
    pub fn inner_keys(&self) -> Vec<String> {
        let mut keys = self.inner_keys.clone();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    fn part(&mut self, part: Part<'_>) {
        match part {
            Part::Condition(condition) => condition.each_operand(&mut |operand| self.part(operand)),
            Part::Expression(expression) => self.expression(expression, KeyPath::default()),
            Part::Field(field) => field.each_leaf(&mut |leaf| match &leaf.kind {
                FieldKind::Placeholder(Placeholder::Slot(slot)) => self.slot(slot),
                FieldKind::Expression(expression) => self.expression(expression, KeyPath::default()),
                _ => {}
            }),
        }
    }

    fn slot(&mut self, slot: &Slot) {
        let Slot::Dictionary(names) = slot else { return };
        let texts = |names: &[Name]| Vec::from_iter(names.iter().map(|name| name.text.to_string()));
        self.inner_keys.extend(texts(&names[1..]));
        // The variable is the first key, or the second one after `inheritDictionary`.
        for (at, name) in names.iter().enumerate().take(2) {
            self.by_name.insert(name.span, KeyPath { keys: texts(&names[at + 1..]), ..KeyPath::default() });
        }
    }

    /// Visits an expression of whose value only the part at `path` is used.
    fn expression(&mut self, expression: &Expression, path: KeyPath) {
        match &expression.kind {
            ExpressionKind::Variable(name) | ExpressionKind::Agent(name) | ExpressionKind::Conversation(name) => {
                self.by_name.insert(name.span, path);
            }
            ExpressionKind::Attribute(subject, name) => self.key(subject, &name.text, name.span, path),
            ExpressionKind::Index(subject, index) if let Some(key) = index.as_text() => {
                self.key(subject, key, index.span, path);
            }
            ExpressionKind::Method(subject, name, arguments)
                if name.text == "get"
                    && let Some((first, fallback)) = arguments.positional.split_first()
                    && let Some(key) = first.as_text() =>
            {
                self.tested_keys.push(key.into());
                self.key(subject, key, first.span, KeyPath { is_argument_of_get: true, ..KeyPath::default() });
                fallback.iter().for_each(|value| self.expression(value, KeyPath::default()));
            }
            ExpressionKind::Compare(first, rest)
                if let (Some(key), [(CompareOperator::In | CompareOperator::NotIn, subject)]) =
                    (first.as_text(), &rest[..]) =>
            {
                self.tested_keys.push(key.into());
                self.expression(subject, KeyPath::default());
            }
            _ => expression.each_child(&mut |child| self.expression(child, KeyPath::default())),
        }
    }

    fn key(&mut self, subject: &Expression, key: &str, span: Span, path: KeyPath) {
        if !path.is_argument_of_get && !matches!(subject.kind, ExpressionKind::Dictionary | ExpressionKind::Session) {
            self.inner_keys.push(key.into());
        }
        self.expression(subject, path.below(key));
        self.by_name.insert(span, path);
    }
}
