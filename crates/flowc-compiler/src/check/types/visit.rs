//! One visit to a node: how it reads and writes variables, and how it reports.

use super::lattice::{Cause, Keys, Kinds, MAX_PROPERTIES, Origin, Type};
use super::owner;
use super::solver::{FileFacts, Solver};
use super::state::{State, VariableId};
use super::survey::Typed;
use crate::check::graph::Vertex;
use crate::diagnostic::{Code, Finding};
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
    /// A loop's variable, and its type once the loop is over.
    pub after_loop: Option<(Scope, VariableId, Type)>,
    /// The variables of the comprehensions around the current expression, innermost last.
    pub bound: Vec<(&'p str, Type)>,
    pub in_condition: bool,
    pub findings: Vec<Finding>,
    pub cost: usize,
}

/// A value, with the place where it is used.
#[derive(Clone)]
pub(super) struct Operand {
    pub span: Span,
    pub value: Type,
}

impl Operand {
    /// As messages put it: the null that an optional value may be is beside the point.
    pub fn described(&self) -> Kinds {
        match self.value.kinds {
            Kinds::NULL => Kinds::NULL,
            _ if self.value.is_likely_text() => Kinds::TEXT,
            kinds => kinds.without(Kinds::NULL),
        }
    }
}

impl<'s, 'p> Visit<'s, 'p> {
    pub fn new(solver: &'s mut Solver<'p>, vertex: Vertex, state: State) -> Visit<'s, 'p> {
        let (file, id, node) = solver.layout.node(vertex);
        let state = if solver.files[file.0 as usize].broken { State::default() } else { state };
        solver.log.iter_mut().for_each(|log| log.begin(file, id, &state));
        let on_error = node.on_error.as_ref().map(|_| State { untested: false, ..state.clone() });
        let (after_loop, bound, findings) = Default::default();
        Visit { solver, vertex, file, node, state, on_error, after_loop, bound, in_condition: false, findings, cost: 1 }
    }

    pub fn facts(&self) -> &FileFacts<'p> {
        &self.solver.files[self.file.0 as usize]
    }

    pub fn here(&self, span: Span) -> Option<Origin> {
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
            let access = Typed { scope, is_write, value: value.clone() };
            log.add(self.file, self.solver.layout.node(self.vertex).1, name, access, &self.state);
        }
    }

    pub fn write(&mut self, scope: Scope, name: &str, value: Type) {
        self.cost += 1;
        let id = self.id(scope, name);
        self.log(scope, name, true, &value);
        self.solver.note_write(id, &value);
        if let Some(failed) = &mut self.on_error {
            // The node may fail before this write or after it.
            let either = failed.store(scope).get(id).map(|before| before.join(&value));
            failed.set(scope, id, either);
        }
        self.state.set(scope, id, Some(value));
    }

    /// Writes what a node computed at `span`.
    pub fn assign(&mut self, scope: Scope, name: &'p Name, Operand { span, mut value }: Operand) {
        if scope == Scope::Session {
            let operand = Operand { span, value };
            let help = "it holds only text, numbers, booleans and null; use the dictionary, or store `json.dumps(…)`";
            self.require(&operand, Kinds::SCALAR, |found| format!("the session cannot hold {found}"), help);
            value = operand.value.only(Kinds::SCALAR);
        }
        self.write(scope, &name.text, value.or_from(self.here(span)));
    }

    /// Anything may have been written to the scope, even if the node then fails.
    pub fn forget(&mut self, scope: Scope) {
        self.state.forget(scope);
        self.on_error.iter_mut().for_each(|failed| failed.forget(scope));
    }

    /// The dictionary as one value.
    pub fn whole_dictionary(&mut self) -> Type {
        let known = self.state.dictionary.sample(MAX_PROPERTIES);
        self.cost += known.len();
        let names = &self.solver.variables.names;
        Type::object(
            known.into_iter().map(|(id, value)| (names[id as usize].2.clone(), value.clone())).collect(),
            Keys::Some,
        )
    }

    /// Runs `part`, which a test may skip.
    pub fn conditionally<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        let untested = std::mem::replace(&mut self.state.untested, false);
        let outcome = part(self);
        self.state.untested = untested;
        outcome
    }

    /// Whether an operation on this value can really be reached. Tests are not followed, and one that lies on the way
    /// is likely to be there to keep a null out.
    pub fn arrives(&self, value: &Type) -> bool {
        value.kinds != Kinds::NONE && (value.kinds != Kinds::NULL || self.state.untested)
    }

    /// Reports an operand that is never of the `accepted` kinds, and says whether it may be.
    pub fn require(
        &mut self,
        operand: &Operand,
        accepted: Kinds,
        message: impl FnOnce(Kinds) -> String,
        help: &str,
    ) -> bool {
        let fits = operand.value.may_be(accepted);
        if !fits {
            self.mismatch(operand.span, &[operand], message(operand.described()), help);
        }
        fits
    }

    pub fn mismatch(&mut self, span: Span, operands: &[&Operand], message: String, help: &str) {
        if operands.iter().all(|operand| self.arrives(&operand.value)) {
            let mut finding = Finding::new(Code::TypeMismatch, span, message).help(help);
            // A warning that an operand has no value is the same mistake, and knows its cause.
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

    /// Reports a use, at `span`, of the result of a flow that has no `return`, and says whether it is one.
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
                finding = finding.label_in(file, span, format!("{verb} {} here", operand.described()));
            }
        }
        self.findings.push(finding);
    }
}
