//! The context of one visit to a step.
//!
//! A [`Visit`] holds the state while the typing rules follow a step. Those rules are methods of `Visit` in the
//! neighbouring modules. This module has the operations that they share: reading and writing variables, and reporting a
//! mismatch with labels that show where the types come from.

use super::Problem;
use super::evidence::{Cause, Certainty, Gap, GapKind, Origin};
use super::inference::{FileInfo, Inference, Phase};
use super::kinds::Kinds;
use super::lattice::Type;
use super::narrow::name_bit;
use super::state::{State, Variables};
use crate::analysis::engine::Solver;
use crate::cfg::{Cfg, Step, Store, VariableId};
use crate::diagnostic::{Code, Finding};
use crate::ir::{FileId, Node, Site};
use crate::span::Span;
use crate::syntax::Scope;

pub(super) struct Visit<'v, 'c, 'p> {
    pub inference: &'v mut Inference<'c, 'p>,
    pub solver: &'v mut Solver<State>,
    pub cfg: &'c Cfg<'p>,
    /// The index of the step.
    pub index: u32,
    pub step: &'c Step,
    pub file: FileId,
    pub node: &'p Node,
    pub state: State,
    /// The variables of the comprehensions that enclose the current expression, innermost last.
    pub bound: Vec<(&'p str, Type)>,
    /// The value with which the call returns, if the step ends it with one.
    pub returned: Option<Type>,
    /// Whether the type of an operand of the current expression is only assumed.
    pub has_assumed_operand: bool,
    /// The span of a read that may find its key missing without a finding.
    pub tolerated: Option<Span>,
    pub problems: Vec<Problem>,
    /// The types of the keys and props that the step's script has used.
    pub script_values: super::script_changes::Values<'p>,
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

impl<'v, 'c, 'p> Visit<'v, 'c, 'p> {
    pub fn new(
        inference: &'v mut Inference<'c, 'p>,
        solver: &'v mut Solver<State>,
        site: Site,
        index: u32,
        state: State,
    ) -> Visit<'v, 'c, 'p> {
        let cfg = inference.cfg;
        let (step, file, node) = (cfg.step(index), site.file, cfg.node(site));
        let (bound, returned, has_assumed_operand, tolerated, problems) = Default::default();
        Visit {
            inference,
            solver,
            cfg,
            index,
            step,
            file,
            node,
            state,
            bound,
            returned,
            has_assumed_operand,
            tolerated,
            problems,
            script_values: Default::default(),
        }
    }

    pub fn file_info(&self) -> &FileInfo<'p> {
        &self.inference.files[self.file.0 as usize]
    }

    pub fn origin_at(&self, span: Span) -> Option<Origin> {
        Some(Origin { file: self.file, span, cause: Cause::Set })
    }

    /// Returns the order of the point at which the step begins.
    pub fn order(&self) -> u32 {
        self.cfg.order(self.step.from)
    }

    /// Returns a weak gap that arises here.
    pub fn weak_gap(&self, span: Span, cause: Cause) -> Option<Gap> {
        Some(Gap { kind: GapKind::Null, origin: Origin { file: self.file, span, cause }, since: Some(u32::MAX) })
    }

    /// Keeps the type of what has this span in the typed IR.
    pub fn record(&mut self, span: Span, value: &Type) {
        self.inference.work += 1;
        self.inference.values.push((span, value.clone()));
    }

    /// Returns the type that this visit has recorded for a span.
    pub fn recorded(&self, span: Span) -> Option<Type> {
        self.inference.values.iter().rfind(|(other, _)| *other == span).map(|(_, value)| value.clone())
    }

    pub fn find(&self, scope: Scope, name: &str) -> Option<VariableId> {
        self.cfg.usage.find(self.cfg.namespace(scope, self.file), name)
    }

    pub fn store_of(&self, id: VariableId) -> Store {
        self.cfg.usage.variable(id).store()
    }

    /// Returns the type that the state has for a variable, if it has one.
    pub fn listed(&self, id: VariableId) -> Option<Type> {
        self.state.variables(self.store_of(id)).get(id)
    }

    /// Returns the type of the variable with this name, which may still be missing.
    pub fn read(&mut self, scope: Scope, name: &str, span: Span) -> Type {
        let mut value = self.find(scope, name).map_or(Type::ANY, |id| self.value_of(id));
        value.gap.take_if(|gap| gap.since.is_some_and(|since| since <= self.state.last_condition));
        self.record(span, &value);
        value
    }

    pub fn value_of(&mut self, id: VariableId) -> Type {
        let (store, inference) = (self.store_of(id), &mut *self.inference);
        if let Some(known) = self.state.variables(store).get(id) {
            return known;
        }
        match store {
            Store::Locals if self.state.locals.is_complete => Type::NEVER.assumed(),
            Store::Locals | Store::Dictionary => Type::ANY,
            _ if inference.is_incomplete || inference.phase != Phase::FromRoots => Type::ANY,
            Store::Session if inference.has_unknown_session_writes => Type::ANY,
            Store::Session | Store::Conversation => {
                let (written, readers) = inference.ever_written.entry(id).or_insert((Type::NEVER, Default::default()));
                self.solver.depend_on(readers);
                let is_session = store == Store::Session && written.kinds != Kinds::NONE;
                written.clone().with(Kinds::NULL.when(is_session)).assumed_if(is_session && inference.has_scripts)
            }
        }
    }

    /// Gives a variable a new value.
    pub fn write(&mut self, id: VariableId, mut value: Type) {
        let variable = self.cfg.usage.variable(id);
        self.inference.work += 1;
        if self.state.is_dead {
            value = value.without_gaps();
        } else if let Some(gap) = value.gap().filter(|gap| gap.since.is_some()) {
            value = value.with_gap(Some(Gap { since: Some(self.order().max(self.state.last_condition) + 1), ..gap }));
        }
        if variable.store() < Store::Dictionary && self.inference.phase == Phase::FromRoots {
            let (written, readers) = self.inference.ever_written.entry(id).or_insert((Type::NEVER, Default::default()));
            if written.join_in_place(&value.clone().without_gaps()) {
                self.solver.update(readers);
            }
        }
        if self.state.tested != 0 {
            self.state.tested &= !name_bit(&variable.name);
        }
        self.state.variables_mut(variable.store()).set(id, Some(value));
    }

    /// Forgets the types in a store to which anything may have been written.
    pub fn forget(&mut self, store: Store) {
        *self.state.variables_mut(store) = Variables::default();
        self.note_unknown_change(store);
    }

    /// Whether an operand of this type can really reach the operation. If the value is always null and a condition
    /// comes first, the checker assumes that the condition skips the operation.
    fn can_reach_operation(&self, value: &Type) -> bool {
        value.kinds != Kinds::NONE && (value.kinds != Kinds::NULL || self.state.is_unconditional)
    }

    /// Reports an operand that never has one of the `accepted` kinds, or that may be null although the operation does
    /// not accept null. Returns whether it may have one of those kinds.
    pub fn require(
        &mut self,
        operand: &Operand,
        accepted: Kinds,
        message: impl Fn(Kinds) -> String,
        help: &str,
    ) -> bool {
        let is_accepted = operand.value.may_be(accepted);
        if !is_accepted {
            // Without the test that has narrowed it, the operand might have been an acceptable null.
            let needs_test = operand.value.certainty == Certainty::Narrowed && accepted.intersects(Kinds::NULL);
            let operand = Operand { span: operand.span, value: operand.value.clone().assumed_if(needs_test) };
            self.mismatch(operand.span, &[&operand], &message(operand.displayed_kinds()), help);
        } else if !accepted.intersects(Kinds::NULL) {
            self.reject_null(operand, || consequence_of(&message(Kinds::NULL)));
        }
        is_accepted
    }

    /// Reports an operand that has a reason to be null. `consequence` says what then goes wrong.
    pub fn reject_null(&mut self, operand: &Operand, consequence: impl FnOnce() -> String) {
        if let Some(gap) = operand.value.gap().filter(|gap| gap.kind == GapKind::Null && !self.state.is_dead) {
            self.problems.push(Problem::Gap { span: operand.span, gap, consequence: consequence() });
        }
    }

    /// Returns the type of a read that fails if its key is missing, and reports it if the key has a reason to be.
    pub fn require_present(&mut self, value: Type, span: Span) -> Type {
        let gap = value.gap().filter(|gap| gap.kind == GapKind::Missing && !self.state.is_dead);
        if let Some(gap) = gap.filter(|_| self.tolerated != Some(span)) {
            self.problems.push(Problem::Gap { span, gap, consequence: "reading it then raises `KeyError`".into() });
        }
        value.present()
    }

    pub fn mismatch(&mut self, span: Span, operands: &[&Operand], message: &str, help: &str) {
        if !operands.iter().all(|operand| self.can_reach_operation(&operand.value)) {
            let nulls = operands.iter().filter(|operand| operand.value.kinds == Kinds::NULL);
            return nulls.for_each(|operand| self.reject_null(operand, || consequence_of(message)));
        }
        let mut finding = Finding::new(Code::TypeMismatch, span, message).help(help);
        // An earlier warning that an operand has no value describes the same error and knows its cause, so the two are
        // merged.
        let is_cause = |earlier: &mut Problem| {
            let Problem::Finding(earlier) = earlier else { return false };
            let is_operand = |operand: &&Operand| operand.span == earlier.span && operand.value.kinds == Kinds::NULL;
            earlier.code == Code::NeverSet && operands.iter().any(is_operand)
        };
        if let Some(Problem::Finding(Finding { help, labels, .. })) = self.problems.pop_if(is_cause) {
            finding = Finding { help, labels, ..finding };
        }
        self.report(finding, operands);
    }

    /// Reports a use of the result of a flow that has no `return`. Returns whether it reported one.
    pub fn check_returned(&mut self, result: &Type, span: Span) -> bool {
        let origin = result.origin.filter(|origin| origin.cause == Cause::NoReturn && result.kinds == Kinds::NULL);
        let Some(origin) = origin.filter(|_| !self.is_in_doubt(result)) else { return false };
        let finding =
            Finding::new(Code::NeverSet, span, "`result` is always null: the flow that was run returns nothing")
                .label_in(origin.file, origin.span, "that flow ends here, with no `return`")
                .help("end that flow with `{type: end, return: …}`, or read what it wrote to the dictionary");
        self.add(finding);
        true
    }

    /// Whether a type may be wrong only because the file has an error, or because no path leads here.
    pub fn is_in_doubt(&self, value: &Type) -> bool {
        let lacks_paths = self.file_info().has_invalid_parts || self.inference.phase != Phase::FromRoots;
        lacks_paths && value.is_assumed() && value.origin.is_none_or(|origin| origin.cause != Cause::Declared)
    }

    pub fn add(&mut self, finding: Finding) {
        self.problems.push(Problem::Finding(finding));
    }

    /// Adds a finding, with labels that show where the types of its operands come from.
    pub fn report(&mut self, mut finding: Finding, operands: &[&Operand]) {
        if operands.iter().any(|operand| self.is_in_doubt(&operand.value)) {
            return;
        }
        if finding.code == Code::TypeMismatch && operands.iter().any(|operand| operand.value.is_assumed()) {
            finding.code = Code::LikelyTypeMismatch;
        }
        for operand in operands {
            let Some(Origin { file, span, cause }) = operand.value.origin else { continue };
            let verb = if cause == Cause::Declared { "declared as" } else { "set to" };
            let is_around = file == self.file && span.start <= finding.span.start && finding.span.end <= span.end;
            if !is_around && finding.labels.iter().all(|label| label.span != span) {
                finding = finding.label_in(file, span, format!("{verb} {} here", operand.displayed_kinds()));
            }
        }
        self.add(finding);
    }
}

/// Turns the message of a mismatch, such as "cannot loop over null", into a clause with a subject.
fn consequence_of(message: &str) -> String {
    if message.starts_with("cannot ") { format!("the flow {message}") } else { message.to_owned() }
}
