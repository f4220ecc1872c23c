//! Records what the module does with the flow's data, apart from reading and assigning whole keys.
//!
//! The compiler knows the types of that data, and checks each operation against them. The interpreter ignores the order
//! of statements, so a test of a value anywhere in the module counts as a guard of every operation on that value.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use flowc_compiler::scripts::summary::{Action, Literal, Operation};
use oxc_ast::ast::Expression;
use oxc_span::{GetSpan, Span};

use super::Interpreter;
use super::accesses::{Path, PlaceId};
use super::scopes::Name;
use super::values::{Atom, Effects, Value};

/// A change of a value in place.
#[derive(Clone)]
pub(super) enum Change<'a> {
    Assign { name: Name<'a>, value: Value<'a>, is_update: bool },
    Insert(Value<'a>),
    Rearrange,
}

#[derive(Default)]
pub(super) struct Operations<'a> {
    /// The operations of this pass that need no shape.
    actions: Vec<(PlaceId, Action)>,
    changes: Vec<(PlaceId, Change<'a>)>,
    /// The data whose type the module tests.
    type_tested: HashSet<Path<'a>>,
    /// The data that the module compares with something.
    compared: HashSet<Path<'a>>,
    /// The kinds of the literals with which the module compares each piece of data.
    literal_kinds: HashMap<Path<'a>, HashSet<Discriminant<Literal>>>,
    /// The data that is passed to a function which the interpreter does not follow. That may test any part of it.
    validated: HashSet<Path<'a>>,
    /// Whether the module tests the type of a number that it has calculated, as `isNaN` does.
    tests_numbers: bool,
}

impl<'a> Operations<'a> {
    pub fn start_pass(&mut self) {
        self.actions.clear();
        self.changes.clear();
    }

    pub fn change(&mut self, place: PlaceId, change: Change<'a>) {
        self.changes.push((place, change));
    }
}

fn places<'v>(value: &'v [Atom<'_>]) -> impl Iterator<Item = PlaceId> + 'v {
    value.iter().filter_map(|atom| if let Atom::Data(place) = *atom { Some(place) } else { None })
}

impl<'a> Interpreter<'_, 'a> {
    /// Notes an operation that throws if the value at `span` is null.
    pub(super) fn dereference(&mut self, value: &[Atom<'a>], span: Option<Span>) {
        if let Some(place) = self.accesses.sole_place(value).filter(|_| !self.position.is_in_try) {
            let span = span.unwrap_or_else(|| self.accesses.last_name(place).span);
            self.operations.actions.push((place, Action::Dereference(span.start as usize..span.end as usize)));
        }
    }

    pub(super) fn note_calculation(&mut self, operand: &[Atom<'a>], span: Span) {
        if let Some(place) = self.accesses.sole_place(operand).filter(|_| !self.position.has_fallback) {
            self.operations.actions.push((place, Action::Calculate(span.start as usize..span.end as usize)));
        }
    }

    pub(super) fn note_call(&mut self, object: &[Atom<'a>], method: Name<'a>) {
        if let Some(place) = self.accesses.sole_place(object) {
            self.operations.actions.push((place, Action::Call(method.key())));
        }
    }

    /// Notes a test of whether a value is there, on whose outcome the module acts.
    pub(super) fn note_test(&mut self, value: &[Atom<'a>]) {
        self.accesses.test(value);
        for place in places(value) {
            self.operations.actions.push((place, Action::Test));
            // A test of `order[name]` may be a test of any property.
            let mut path = self.accesses.path(place);
            if path.2.pop() == Some(None) {
                self.operations.validated.insert(path);
            }
        }
    }

    pub(super) fn note_type_test(&mut self, value: &[Atom<'a>]) {
        self.note_test(value);
        self.operations.tests_numbers |= value.contains(&Atom::Number);
        self.operations.type_tested.extend(places(value).map(|place| self.accesses.path(place)));
    }

    pub(super) fn note_validation(&mut self, value: &[Atom<'a>]) {
        let holders = Vec::from_iter(value.iter().copied().filter(|atom| matches!(atom, Atom::Object(_))));
        let parts = self.elements(&holders);
        self.operations.validated.extend(places(value).chain(places(&parts)).map(|place| self.accesses.path(place)));
    }

    /// Notes that a value is an operand of a comparison such as `>`, which is false if the value is missing.
    pub(super) fn note_ordering(&mut self, value: &[Atom<'a>]) {
        self.operations.compared.extend(places(value).map(|place| self.accesses.path(place)));
    }

    /// Notes that a value is tested for equality with the expression `other`.
    pub(super) fn note_comparison(&mut self, value: &[Atom<'a>], other: &Expression<'a>, is_strict: bool) {
        self.operations.compared.extend(places(value).map(|place| self.accesses.path(place)));
        let (literal, span) = match (other, self.scopes.string(other)) {
            (_, Some(text)) => (Literal::Text(text.text.to_owned()), text.span.expand(1)),
            (Expression::BooleanLiteral(truth), _) => (Literal::Boolean(truth.value), other.span()),
            (Expression::NumericLiteral(number), _) if f64::from(number.value as i32) == number.value => {
                (Literal::Integer(number.value as i32), other.span())
            }
            _ => return,
        };
        if let Some(place) = self.accesses.sole_place(value) {
            self.operations.literal_kinds.entry(self.accesses.path(place)).or_default().insert(discriminant(&literal));
            let span = span.start as usize..span.end as usize;
            self.operations.actions.push((place, Action::Compare { literal, span, is_strict }));
        }
    }

    /// Lists the operations that the compiler can rely on.
    pub(super) fn finish_operations(&mut self, effects: &Effects<'a>) -> Vec<Operation> {
        let Operations { mut actions, changes, type_tested, compared, literal_kinds, validated, tests_numbers } =
            std::mem::take(&mut self.operations);
        let mut tests = HashSet::new();
        actions.retain(|(place, action)| {
            let path = self.accesses.path(*place);
            let is_validated = || {
                let mut prefixes = (0..=path.2.len()).map(|length| (path.0, path.1, path.2[..length].to_vec()));
                effects.writes_any_key.contains(&path.0) || prefixes.any(|prefix| validated.contains(&prefix))
            };
            match action {
                Action::Calculate(_) if tests_numbers => false,
                Action::Dereference(_) | Action::Calculate(_) => {
                    let is_tested = self.accesses.is_tested(*place) || compared.contains(&path);
                    !is_tested && !is_validated() && !effects.tests_any_key.contains(&path.0)
                }
                Action::Call(method) => {
                    !type_tested.contains(&path)
                        && !self.accesses.is_member_tested(*place, &method.name)
                        && !is_validated()
                }
                // `x === 1 || x === "1"` allows for either type on purpose.
                Action::Compare { .. } => {
                    let is_one_kind = literal_kinds.get(&path).is_some_and(|kinds| kinds.len() == 1);
                    is_one_kind && !type_tested.contains(&path) && !effects.writes_any_key.contains(&path.0)
                }
                _ => tests.insert(path),
            }
        });
        for (place, change) in changes {
            let action = match change {
                Change::Assign { name, value, is_update } => {
                    Action::Assign { name: name.key(), value: self.heap.shape(&value, &self.accesses), is_update }
                }
                Change::Insert(value) => Action::Insert(self.heap.shape(&value, &self.accesses)),
                Change::Rearrange => Action::Rearrange,
            };
            actions.push((place, action));
        }
        if effects.changes_values || !effects.added_properties.is_empty() {
            actions.extend(effects.escaped_data.iter().map(|&place| (place, Action::Escape)));
        }
        actions.into_iter().map(|(place, action)| self.accesses.operation(place, action)).collect()
    }
}
