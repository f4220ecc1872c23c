//! Offers the inferred types to the editor and to `flowc vars`.
//!
//! The checker itself keeps only findings. For these tools, [`Types::of`] runs the same solver with a [`Log`], which
//! records the type of every read and write, and the whole state at one chosen node. This module also formats a type
//! for display.

use std::collections::BTreeMap;
use std::fmt;

use ecow::EcoString;
use flowc_vm::{Object, Value};

use super::lattice::{Keys, Kinds, Type};
use super::solver::{Budget, Solver};
use super::state::State;
use super::{declaration, owner, provided};
use crate::diagnostic::{Report, excerpt};
use crate::ir::{FileId, NodeId, Project, Variable};
use crate::model::Shape;
use crate::syntax::{ContextName, Scope};

/// The typed reads and writes of each node, by variable name.
pub(crate) type ByNode = BTreeMap<(FileId, NodeId), BTreeMap<EcoString, Vec<TypedAccess>>>;

/// A record of what the latest visit to each node read and wrote.
#[derive(Default)]
pub(super) struct Log {
    pub accesses: ByNode,
    /// The node whose state is wanted, and the name of a local. If that local is read, the state at the read is kept.
    pub watched: Option<(FileId, NodeId, EcoString)>,
    pub state: State,
}

impl Log {
    /// Records the start of a visit to a node, and discards the record of the previous visit.
    pub fn begin(&mut self, file: FileId, node: NodeId, state: &State) {
        self.accesses.remove(&(file, node));
        if self.watched.as_ref().is_some_and(|watched| (watched.0, watched.1) == (file, node)) {
            self.state = state.clone();
        }
    }

    pub fn add(&mut self, file: FileId, node: NodeId, name: &str, access: TypedAccess, state: &State) {
        if self.watched.as_ref().is_some_and(|(.., watched)| watched == name) {
            self.state = state.clone();
        }
        self.accesses.entry((file, node)).or_default().entry(name.into()).or_default().push(access);
    }
}

/// The type of a value that a node read or wrote.
pub(crate) struct TypedAccess {
    pub scope: Scope,
    pub is_write: bool,
    pub value: Type,
}

/// The types of a project's variables.
pub(crate) struct Types {
    pub by_node: ByNode,
    /// The types that are known at the watched node.
    pub watched: foldhash::HashMap<(Scope, EcoString), Type>,
}

impl Types {
    pub fn of(project: &Project, watched: Option<(FileId, NodeId, EcoString)>) -> Types {
        let file = watched.as_ref().map(|(file, ..)| *file);
        let mut solver = Solver::new(project);
        solver.log = Some(Log { watched, ..Log::default() });
        solver.solve(Budget::DEFAULT, &mut Report::default());
        let Log { accesses, mut state, .. } = solver.log.take().unwrap_or_default();
        let known = (0..).zip(&solver.variables.names).filter_map(|(id, (scope, owned_by, name))| {
            let is_visible = *owned_by == owner(*scope, file?, &solver.controllers);
            Some(((*scope, name.clone()), state.store(*scope).get(id).filter(|_| is_visible)?.clone()))
        });
        Types { watched: known.collect(), by_node: accesses }
    }
}

impl Type {
    pub fn of_declared(variable: &Variable, file: FileId) -> Type {
        declaration::declared_type(variable, file, Type::ANY)
    }

    pub fn of_constant(value: &flowc_vm::Value) -> Type {
        Type::with_keys_of(value, Keys::All)
    }

    /// Returns the type of `exc` or of a system variable.
    pub fn of_provided(name: &str) -> Type {
        if name == "exc" { provided::error() } else { provided::system_variable(name) }
    }

    /// Returns the type of a name below `sys` or `command`.
    pub fn of_context(name: ContextName) -> Type {
        provided::context(name)
    }

    /// Returns the join of the types, or the unknown type if there are none.
    pub fn of_all<'t>(types: impl IntoIterator<Item = &'t Type>) -> Type {
        Some(types.into_iter().fold(Type::NEVER, |all, each| all.join(each)))
            .filter(Type::is_known)
            .unwrap_or(Type::ANY)
    }

    pub fn is_known(&self) -> bool {
        self.kinds != Kinds::ANY && self.kinds != Kinds::NONE
    }

    /// Returns the properties that the value is known to have, if it is an object.
    pub fn members(&self) -> &[(EcoString, Type)] {
        self.properties()
    }

    /// Returns the type as plain data.
    pub fn shape(&self) -> Shape {
        if self.kinds == Kinds::NONE {
            return Shape::default();
        }
        let samples: [Value; 6] =
            [Value::NULL, true.into(), 0.into(), "".into(), Vec::new().into(), Object::new().into()];
        let excluded = samples.iter().filter(|sample| !self.may_be(Type::of(sample).kinds));
        Shape {
            excluded: excluded.map(Value::description).collect(),
            description: self.kinds.to_string(),
            choices: self.choices().map(|choices| choices.to_vec()).unwrap_or_default(),
            is_integer: self.may_be(Kinds::NUMBER) && self.is_integer(),
            constraints: self.constraints().map(|constraints| Box::new(constraints.1.clone())),
            item: Some(self.array_item()).filter(Type::is_known).map(|item| Box::new(item.shape())),
            members: self.properties().iter().map(|(name, part)| (name.to_string(), part.shape())).collect(),
        }
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, levels: usize) -> fmt::Result {
        /// How many values of an enum, or keys of an object, are shown.
        const MAX_SHOWN: usize = 8;
        let inner = |part: Type| fmt::from_fn(move |out| part.write(out, levels - 1));
        let listed = |items: &mut dyn Iterator<Item = String>, separator| {
            let mut items: Vec<_> = items.take(MAX_SHOWN + 1).collect();
            items.iter_mut().skip(MAX_SHOWN).for_each(|extra| *extra = "…".into());
            items.join(separator)
        };
        if !self.is_known() {
            return out.write_str("any");
        }
        let mut names = Vec::new();
        match self.choices() {
            Some(choices) => names.push(listed(
                &mut choices.iter().map(|choice| excerpt(&choice.to_json().unwrap_or_default()).into()),
                " | ",
            )),
            None => names.extend(
                [(Kinds::TEXT, "string"), (Kinds::NUMBER, if self.is_integer() { "integer" } else { "number" })]
                    .into_iter()
                    .filter(|(kind, _)| self.may_be(*kind))
                    .map(|(_, name)| name.to_owned()),
            ),
        }
        names.extend(self.may_be(Kinds::BOOLEAN).then(|| "boolean".into()));
        names.extend(self.may_be(Kinds::ARRAY).then(|| match self.array_item() {
            item if levels > 0 && item.is_known() => format!("array<{}>", inner(item)),
            _ => "array".into(),
        }));
        names.extend(self.may_be(Kinds::OBJECT).then(|| match self.properties() {
            keys if levels > 0 && !keys.is_empty() => {
                format!(
                    "{{{}}}",
                    listed(
                        &mut keys.iter().map(|(key, part)| format!("{}: {}", excerpt(key), inner(part.clone()))),
                        ", "
                    )
                )
            }
            _ => "object".into(),
        }));
        names.extend(self.may_be(Kinds::NULL).then(|| "null".into()));
        out.write_str(&names.join(" | "))
    }
}

/// Formats the type with the names that `dataType` uses, as in `array<{name: string, age: number | null}>`.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, 2)
    }
}
