//! The context of one visit to a node.
//!
//! A [`Visit`] holds the state while the typing rules execute a node. Those rules are methods of `Visit` in the
//! neighbouring modules. This module has the operations that they share: reading and writing variables, and reporting a
//! mismatch with labels that show where the types come from.
//!
//! The checker does not narrow types by conditions. So it reports an operation on null only if no condition lies before
//! it, since a condition is probably there to rule the null out.

use super::lattice::{Cause, Keys, Kinds, MAX_PROPERTIES, Origin, Type};
use super::owner;
use super::queries::TypedAccess;
use super::solver::{FileInfo, Solver};
use super::state::{State, VariableId};
use crate::diagnostic::{Code, Finding};
use crate::graph::Vertex;
use crate::ir::{FileId, Node};
use crate::span::{Name, Span};
use crate::syntax::Scope;

pub(super) struct Visit<'s, 'p> {
    pub solver: &'s mut Solver<'p>,
    pub vertex: Vertex,
    pub file: FileId,
    pub node: &'p Node,
    pub state: State,
    /// The state in which the node's handler starts, if it has one.
    pub on_error: Option<State>,
    /// A loop's variable, and its type after the loop has ended.
    pub after_loop: Option<(Scope, VariableId, Type)>,
    /// The variables of the comprehensions that enclose the current expression, innermost last.
    pub bound: Vec<(&'p str, Type)>,
    pub in_condition: bool,
    pub findings: Vec<Finding>,
    pub cost: usize,
}

/// The type of a value, and the span where the value is used.
#[derive(Clone)]
pub(super) struct Operand {
    pub span: Span,
    pub value: Type,
}

impl Operand {
    /// Returns the kinds to name in a message. They leave out the null of an optional value, which would only distract.
    pub fn displayed_kinds(&self) -> Kinds {
        match self.value.kinds {
            Kinds::NULL => Kinds::NULL,
            _ if self.value.is_likely_text() => Kinds::TEXT,
            kinds => kinds.without(Kinds::NULL),
        }
    }
}

impl<'s, 'p> Visit<'s, 'p> {
    pub fn new(solver: &'s mut Solver<'p>, vertex: Vertex, state: State) -> Visit<'s, 'p> {
        let (file, id, node) = solver.schedule.node(vertex);
        let state = if solver.files[file.0 as usize].has_invalid_parts { State::default() } else { state };
        solver.log.iter_mut().for_each(|log| log.begin(file, id, &state));
        let on_error = node.on_error.as_ref().map(|_| State { is_unconditional: false, ..state.clone() });
        let (after_loop, bound, findings) = Default::default();
        Visit { solver, vertex, file, node, state, on_error, after_loop, bound, in_condition: false, findings, cost: 1 }
    }

    pub fn file_info(&self) -> &FileInfo<'p> {
        &self.solver.files[self.file.0 as usize]
    }

    pub fn origin_at(&self, span: Span) -> Option<Origin> {
        Some(Origin { file: self.file, span, cause: Cause::Set })
    }

    pub fn id(&mut self, scope: Scope, name: &str) -> VariableId {
        self.solver.variables.id((scope, owner(scope, self.file, &self.solver.controllers), name.into()))
    }

    pub fn read(&mut self, scope: Scope, name: &str) -> Type {
        let id = self.id(scope, name);
        let value = match (self.state.store(scope).get(id), scope) {
            (Some(known), _) => known.clone(),
            (None, Scope::Local | Scope::Dictionary) => Type::ANY,
            (None, _) if self.solver.incomplete => Type::ANY,
            (None, Scope::Session) if self.solver.has_scripts => Type::ANY,
            (None, Scope::Session) => {
                let written = self.solver.ever_written(id);
                let unset = Kinds::NULL.when(written.kinds != Kinds::NONE);
                written.with(unset)
            }
            (None, Scope::Agent | Scope::Conversation) => self.solver.ever_written(id),
        };
        self.log(scope, name, false, &value);
        value
    }

    fn log(&mut self, scope: Scope, name: &str, is_write: bool, value: &Type) {
        if let Some(log) = &mut self.solver.log {
            let access = TypedAccess { scope, is_write, value: value.clone() };
            log.add(self.file, self.solver.schedule.node(self.vertex).1, name, access, &self.state);
        }
    }

    pub fn write(&mut self, scope: Scope, name: &str, value: Type) {
        self.cost += 1;
        let id = self.id(scope, name);
        self.log(scope, name, true, &value);
        self.solver.note_write(id, &value);
        if let Some(failed) = &mut self.on_error {
            // The node may fail either before or after this write.
            let either = failed.store(scope).get(id).map(|before| before.join(&value));
            failed.set(scope, id, either);
        }
        self.state.set(scope, id, Some(value));
    }

    /// Writes a value that the node computed, and checks that a value for the session is a scalar.
    pub fn assign(&mut self, scope: Scope, name: &'p Name, Operand { span, mut value }: Operand) {
        if scope == Scope::Session {
            let operand = Operand { span, value };
            let help = "it holds only text, numbers, booleans and null; use the dictionary, or store `json.dumps(…)`";
            self.require(&operand, Kinds::SCALAR, |found| format!("the session cannot hold {found}"), help);
            value = operand.value.only(Kinds::SCALAR);
        }
        self.write(scope, &name.text, value.or_origin(self.origin_at(span)));
    }

    /// Forgets the types in a scope to which anything may have been written, both for the node's outputs and for its
    /// handler.
    pub fn forget(&mut self, scope: Scope) {
        self.state.forget(scope);
        self.on_error.iter_mut().for_each(|failed| failed.forget(scope));
    }

    /// Returns the type of the whole dictionary as an object.
    pub fn whole_dictionary(&mut self) -> Type {
        let known = self.state.dictionary.sample(MAX_PROPERTIES);
        self.cost += known.len();
        let names = &self.solver.variables.names;
        Type::object(
            known.into_iter().map(|(id, value)| (names[id as usize].2.clone(), value.clone())).collect(),
            Keys::Partial,
        )
    }

    /// Runs `part` for code that a condition may skip.
    pub fn conditionally<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        let is_unconditional = std::mem::replace(&mut self.state.is_unconditional, false);
        let outcome = part(self);
        self.state.is_unconditional = is_unconditional;
        outcome
    }

    /// Whether an operand of this type can really reach the operation. If the value is always null and a condition
    /// comes first, the checker assumes that the condition skips the operation.
    pub fn can_reach_operation(&self, value: &Type) -> bool {
        value.kinds != Kinds::NONE && (value.kinds != Kinds::NULL || self.state.is_unconditional)
    }

    /// Reports an operand that never has one of the `accepted` kinds. Returns whether it may have one.
    pub fn require(
        &mut self,
        operand: &Operand,
        accepted: Kinds,
        message: impl FnOnce(Kinds) -> String,
        help: &str,
    ) -> bool {
        let is_accepted = operand.value.may_be(accepted);
        if !is_accepted {
            self.mismatch(operand.span, &[operand], message(operand.displayed_kinds()), help);
        }
        is_accepted
    }

    pub fn mismatch(&mut self, span: Span, operands: &[&Operand], message: String, help: &str) {
        if operands.iter().all(|operand| self.can_reach_operation(&operand.value)) {
            let mut finding = Finding::new(Code::TypeMismatch, span, message).help(help);
            // An earlier warning that an operand has no value describes the same error and knows its cause, so the two
            // are merged.
            let is_cause = |earlier: &mut Finding| {
                let is_operand =
                    |operand: &&Operand| operand.span == earlier.span && operand.value.kinds == Kinds::NULL;
                earlier.code == Code::NeverSet && operands.iter().any(is_operand)
            };
            if let Some(Finding { help, labels, .. }) = self.findings.pop_if(is_cause) {
                finding = Finding { help, labels, ..finding };
            }
            self.report(finding, operands);
        }
    }

    /// Reports a use of the result of a flow that has no `return`. Returns whether it reported one.
    pub fn check_returned(&mut self, result: &Type, span: Span) -> bool {
        let origin = result.origin.filter(|origin| origin.cause == Cause::NoReturn && result.kinds == Kinds::NULL);
        let Some(origin) = origin else { return false };
        let finding =
            Finding::new(Code::NeverSet, span, "`result` is always null: the flow that was run returns nothing")
                .label_in(origin.file, origin.span, "that flow ends here, with no `return`")
                .help("end that flow with `{type: end, return: …}`, or read what it wrote to the dictionary");
        self.findings.push(finding);
        true
    }

    /// Adds a finding, with labels that show where the types of its operands come from.
    pub fn report(&mut self, mut finding: Finding, operands: &[&Operand]) {
        for operand in operands {
            let Some(Origin { file, span, cause }) = operand.value.origin else { continue };
            let verb = if cause == Cause::Declared { "declared as" } else { "set to" };
            if (file, span) != (self.file, finding.span) && finding.labels.iter().all(|label| label.span != span) {
                finding = finding.label_in(file, span, format!("{verb} {} here", operand.displayed_kinds()));
            }
        }
        self.findings.push(finding);
    }
}
