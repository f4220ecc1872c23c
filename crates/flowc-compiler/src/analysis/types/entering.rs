//! The typing rules for entering a callee: its arguments, its `input`, and what it sees of its caller's variables.

use foldhash::HashMap;

use super::evidence::{Gap, GapKind};
use super::inference::Inference;
use super::kinds::Kinds;
use super::lattice::Type;
use super::state::{Marks, State, Variables};
use super::visit::{Operand, Visit};
use crate::cfg::{Entrance, INHERITED, Namespace, Store};
use crate::ir::{Call, EntryId, NodeKind, Variable};
use crate::span::Span;
use crate::syntax::Scope;

impl<'p> Inference<'_, 'p> {
    /// Returns an entry's `input` and `params`.
    fn signature(&self, entry: EntryId) -> (&'p [Variable], &'p [Variable]) {
        match &self.cfg.project.start(self.cfg.project.entry(entry)).kind {
            NodeKind::Start { input, params, .. } => (input, params),
            _ => (&[], &[]),
        }
    }

    fn with_arguments(&mut self, entry: EntryId, mut argument: impl FnMut(&'p Variable, Gap) -> Type) -> Variables {
        let (file, mut locals) = (self.cfg.project.entry(entry).file, Variables::empty());
        for param in self.signature(entry).1 {
            self.work += 1;
            let value = argument(param, Gap::declared(GapKind::Null, file, param.name.span));
            if let Some(id) = self.cfg.usage.find(Namespace::Local(file), &param.name.text) {
                locals.set(id, Some(value));
            }
        }
        locals
    }

    /// Returns the locals of an entry that the host or a model starts. Either may leave an argument out.
    pub fn unknown_arguments(&mut self, entry: EntryId) -> Variables {
        self.with_arguments(entry, |_, omitted| Type::ANY.with_gap(Some(omitted)))
    }
}

impl<'p> Visit<'_, '_, 'p> {
    /// Replaces the state with the one in which the callee of this step starts.
    pub fn enter(&mut self, entrance: Entrance<'p>) {
        let Some(entry) = self.cfg.entry_at(self.step.to) else { return };
        if !self.step.resets(Store::Dictionary) {
            self.include_changes(self.step.to);
        }
        let apart = State { is_concurrent: true, is_dead: self.state.is_dead, ..State::default() };
        match entrance {
            Entrance::Host => {}
            Entrance::Call(call) => {
                self.state.locals = self.pass_arguments(call, entry);
                self.check_input(entry, call.flow.name.span);
            }
            Entrance::Model => {
                self.state.mark_all(Marks::ASSUMED);
                (self.state.locals, self.state.is_unconditional) = (self.inference.unknown_arguments(entry), false);
            }
            Entrance::Branch(_, branch) => {
                let inherited = self.inherited(branch);
                let locals = self.inference.with_arguments(entry, |_, gap| Type::ANY.with_gap(Some(gap)));
                self.state = State { locals, is_unconditional: self.state.is_unconditional, ..apart };
                self.set_key(INHERITED, inherited);
                self.check_input(entry, branch.flow.name.span);
                self.state.is_unconditional = false;
            }
            Entrance::Clone(call, collection) => {
                let element = self.clone_element(collection, true);
                self.state = State { locals: self.pass_arguments(call, entry), ..apart };
                for (name, _) in element.properties().iter().filter(|(it, _)| it != "caller" && it != "__callContext") {
                    self.set_key(name, Some(element.property(name)));
                }
                self.inference.types.clone_elements.insert(self.index, element);
                self.check_input(entry, call.flow.name.span);
            }
        }
        // The callee knows only the keys that all its callers have. Otherwise each new caller would change its state.
        self.state.dictionary.is_complete = false;
    }

    fn set_key(&mut self, key: &str, value: Option<Type>) {
        self.find(Scope::Dictionary, key).into_iter().for_each(|id| self.state.dictionary.set(id, value.clone()));
    }

    /// Checks a call's arguments, and returns the locals with which the callee starts.
    fn pass_arguments(&mut self, call: &'p Call, entry: EntryId) -> Variables {
        let given: HashMap<&str, _> =
            call.args.iter().map(|(name, field)| (name.text.as_str(), (self.stored(field), field))).collect();
        let (file, params) = (self.cfg.project.entry(entry).file, self.inference.signature(entry).1);
        // An unknown argument has been reported, and may have been meant for any parameter.
        let known = params.iter().filter(|param| given.contains_key(param.name.text.as_str())).count();
        let may_pass_more = self.node.has_invalid_fields || known < given.len();
        for param in params.iter().filter(|_| !self.node.has_invalid_fields) {
            if let Some((argument, field)) = given.get(param.name.text.as_str()) {
                self.check_declaration(param, file, argument, Some(field));
            }
        }
        let last_condition = self.state.last_condition;
        self.inference.with_arguments(entry, |param, omitted| match given.get(param.name.text.as_str()) {
            Some((Operand { value, .. }, _)) => {
                let gap = value.gap().map(|gap| Gap { since: gap.since.map(|_| last_condition + 1), ..gap });
                value.clone().with_gap(gap)
            }
            // A missing required parameter has already been reported, so its type is unknown.
            None if may_pass_more || param.required => Type::ANY,
            None => Type::from(Kinds::NULL).with_gap(Some(omitted)),
        })
    }

    fn check_input(&mut self, entry: EntryId, span: Span) {
        let file = self.cfg.project.entry(entry).file;
        for variable in self.inference.signature(entry).0 {
            self.inference.work += 1;
            if let Some(value) = self.find(Scope::Dictionary, &variable.name.text).and_then(|id| self.listed(id)) {
                // Weak gaps are left to the reads of the key.
                let gap = value.gap().filter(|gap| gap.since.is_none());
                self.check_declaration(variable, file, &Operand { span, value: value.or_null().with_gap(gap) }, None);
            }
        }
    }
}
