//! Turns each operation of a node into steps: what it reads and writes, and where it can fail.

use super::Builder;
use crate::cfg::guards::Guard;
use crate::cfg::reads::{Reader, Use};
use crate::cfg::{Effect, Exit, Loop, StepKind, StepLabel, Store, Write, WriteKind, Written};
use crate::ir::{Collection, Edge, NodeKind, Operation, Output, Place, Purpose, Variable};
use crate::syntax::{Condition, ExpressionKind, Field, FieldKind, Reference, Scope, Slot};

impl<'a> Builder<'a> {
    pub(super) fn node(&mut self) {
        let node = self.current();
        if node.has_invalid_fields {
            self.cursor.effects.extend(Store::ALL.map(Effect::SetsAnything));
        }
        node.each_operation(&mut |operation| self.operation(operation));
        let unreached = node.on_error.as_ref().filter(|_| !self.has_reached_handler);
        if let Some(target) = unreached.and_then(|handler| self.target(handler))
            && !self.parameter_writes.contains_key(&self.site)
        {
            self.begin(self.site, self.cfg.node_point(self.site));
            self.step(target, StepKind::Impossible, StepLabel::Error);
        }
    }

    fn operation(&mut self, operation: Operation<'a>) {
        match operation {
            Operation::Validate { params, input } => self.validate(params, input),
            Operation::Evaluate(field, purpose) => self.use_field(field, purpose),
            Operation::Assign(place, value) => self.assign(place, value),
            Operation::Request(service) => self.request(service),
            Operation::Call(call) => self.call(call),
            Operation::Fork(branches, concurrency) => self.fork(branches, concurrency),
            Operation::Clone(call, collection, concurrency) => self.clones(call, collection, concurrency),
            Operation::Extract(variables) => self.extract(variables),
            Operation::StoreResult(reference) => self.store(Place::Reference(reference), Written::Result),
            Operation::StoreToolAnswer => self.reserve_delivery(),
            Operation::LeaveIf(condition, output, edge) => {
                let (guard, is_invalid) = self.evaluate(|reader| (reader.test(condition), reader.is_invalid));
                self.cursor.effects.extend(Store::ALL.into_iter().filter(|_| is_invalid).map(Effect::AnythingPresent));
                self.branch(condition, guard, |builder| builder.leave(StepLabel::Output(output), edge));
            }
            Operation::Leave(output, edge) => {
                let is_default = matches!(self.current().kind, NodeKind::Switch { .. });
                self.leave(if is_default { StepLabel::NoCase } else { StepLabel::Output(output) }, edge);
            }
            Operation::Iterate { collection, element, body, next } => self.iterate(collection, element, body, next),
            Operation::Jump(call) => self.jump(call),
            Operation::Return(value) => {
                value.iter().for_each(|value| self.field(value, Use::Kept));
                self.cursor.effects.extend(value.map(Effect::Returns));
                self.step(Exit::Returns.point(), StepKind::Normal, StepLabel::Output(Output::Next));
            }
            Operation::Terminate => _ = self.flush_effects(),
            Operation::Fail => {
                self.flush_effects();
                self.fail();
            }
        }
    }

    pub(super) fn field(&mut self, field: &'a Field, used: Use) {
        self.evaluate(|reader| reader.field(field, used));
    }

    pub(super) fn reference(&mut self, reference: &'a Reference) {
        self.evaluate(|reader| reader.slot(&reference.slot, reference.span, Use::Kept));
    }

    pub(super) fn use_field(&mut self, field: &'a Field, purpose: Purpose) {
        let used = match purpose {
            Purpose::Text | Purpose::Prompt | Purpose::Attachment => Use::Printed,
            Purpose::Data | Purpose::File => Use::Kept,
        };
        let repeats_with_result = self.repeats_with_result();
        self.evaluate(|reader| {
            reader.guards.repeats_with_result = repeats_with_result;
            reader.field(field, used);
        });
        self.cursor.effects.push(Effect::Evaluates(field, purpose));
    }

    fn validate(&mut self, params: &'a [Variable], input: &'a [Variable]) {
        if let Some(&first) = self.parameter_writes.get(&self.site) {
            self.cursor.effects.extend((first..).take(params.len()).map(Effect::Validates));
        }
        input.iter().for_each(|key| self.set(Scope::Dictionary, &key.name.text, key.name.span, Written::Input(key)));
        if input.iter().chain(params).any(Variable::can_reject) {
            self.fail();
        }
    }

    fn assign(&mut self, place: Place<'a>, value: &'a Field) {
        let (scope, name) = place.variable();
        self.field(value, Use::Kept);
        if let Place::Target(target) = place
            && !target.path.is_empty()
        {
            self.evaluate(|reader| {
                target.path.iter().for_each(|step| reader.expression(step));
                reader.variable(scope, name, name.span);
            });
            self.fail();
            let variable = self.variable(scope, &name.text);
            let write = self.write(variable, target.span, Written::Element(target, value));
            return self.add_write(Write { kind: WriteKind::Part, ..write });
        }
        if scope == Scope::Session && !matches!(value.kind, FieldKind::Constant(_) | FieldKind::Text(_)) {
            self.fail();
        }
        self.set(scope, &name.text, place.span(), Written::Field(value));
    }

    /// Stores a value that the node has not computed from a field.
    fn store(&mut self, place: Place<'a>, value: Written<'a>) {
        let (scope, name) = place.variable();
        let keys = match place {
            Place::Reference(Reference { slot: Slot::Dictionary(keys), .. }) => &keys[1..],
            _ => &[],
        };
        if scope == Scope::Session || !keys.is_empty() {
            self.fail();
        }
        let variable = self.variable(scope, &name.text);
        self.add_write(Write { keys, ..self.write(variable, place.span(), value) });
    }

    pub(super) fn set_result(&mut self, value: Written<'a>) {
        self.set(Scope::Local, "result", self.current().id.span, value);
    }

    fn extract(&mut self, variables: &'a [Variable]) {
        if variables.iter().any(Variable::can_reject) {
            self.fail();
        }
        for variable in variables {
            self.set(Scope::Local, &variable.name.text, variable.name.span, Written::Extracted(variable));
        }
    }

    /// Adds the steps that follow if a condition holds. The cursor continues on the path where it does not.
    pub(super) fn branch(&mut self, condition: &'a Condition, guard: Guard<'a>, if_true: impl FnOnce(&mut Self)) {
        let assume = |builder: &mut Self, outcome, facts: Vec<_>| {
            let (present, _) = builder.read(|reader| reader.present(&facts));
            builder.cursor.effects.extend(present.into_iter().map(Effect::Present));
            builder.cursor.effects.push(Effect::Assumes { condition, outcome, facts: builder.cfg.facts.len() as u32 });
            builder.cfg.facts.push(facts);
        };
        self.alternative(|builder| {
            assume(builder, true, guard.if_true);
            if_true(builder);
        });
        self.cursor.effects.push(Effect::Tests(condition));
        assume(self, false, guard.if_false);
    }

    fn iterate(
        &mut self,
        collection: Option<Collection<'a>>,
        element: Option<Place<'a>>,
        body: Option<&'a Edge>,
        next: Option<&'a Edge>,
    ) {
        let number = self.cfg.loops.len() as u32;
        let length = match collection {
            Some(Collection::Field(field)) => {
                self.field(field, Use::Kept);
                literal_length(field)
            }
            Some(Collection::Reference(reference)) => {
                self.reference(reference);
                None
            }
            None => None,
        };
        if length.is_none() {
            self.fail();
        }
        self.cursor.effects.extend(collection.map(|collection| Effect::BeginsLoop(number, collection)));
        let start = self.flush_effects();
        if length.is_none_or(|length| length == 0) {
            self.alternative(|builder| {
                builder.cursor.effects.push(Effect::SkipsLoop(number));
                builder.leave(StepLabel::NoIterations, next);
            });
        } else if let Some(after) = next.and_then(|next| self.target(next)) {
            // Without this step, everything after the loop would seem to be inside it.
            self.step(after, StepKind::Impossible, StepLabel::NoIterations);
        }
        let continue_point = self.continue_point(self.site);
        self.cursor.point = continue_point;
        // A `.continue` edge fails if the loop is not running. That alone does not put the handler inside the loop.
        let has_reached_handler = self.has_reached_handler;
        self.fail();
        self.has_reached_handler = has_reached_handler;
        self.alternative(|builder| builder.leave(StepLabel::Output(Output::Next), next));
        let pass_point = self.advance(&[StepKind::Normal]);
        self.cursor.point = start;
        self.step(pass_point, StepKind::Normal, StepLabel::Within);
        self.cursor.point = pass_point;
        self.cfg.loops.push(Loop { site: self.site, continue_point, pass_point });
        element.into_iter().for_each(|place| self.store(place, Written::LoopElement(number, collection)));
        self.leave(StepLabel::Output(Output::Body), body);
    }

    fn leave(&mut self, label: StepLabel, edge: Option<&'a Edge>) {
        let node = self.current();
        self.static_variables();
        let target = match edge {
            Some(edge) => self.target(edge),
            None if node.has_invalid_edges => None,
            None if node.global.as_ref().is_some_and(|global| global.resume) => Some(Exit::Resumes.point()),
            None => Some(Exit::Returns.point()),
        };
        match target {
            Some(target) => self.step(target, StepKind::Normal, label),
            None => _ = self.flush_effects(),
        }
    }

    fn static_variables(&mut self) {
        let static_variables = &self.current().static_variables;
        // Static variables are sorted so that each follows those that it reads. A cycle has already been reported, so
        // their reads of one another are assumed to succeed.
        let own: Vec<_> =
            static_variables.iter().map(|each| self.variable(Scope::Local, &each.variable.name.text)).collect();
        own.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() += 1);
        for each in static_variables {
            let variable = &each.variable;
            self.field(&each.value, if variable.default.is_some() { Use::Tested } else { Use::Kept });
            if variable.can_reject() && !matches!(each.value.kind, FieldKind::Constant(_)) {
                self.fail();
            }
            self.set(Scope::Local, &variable.name.text, variable.name.span, Written::Static(each));
        }
        own.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() -= 1);
    }
}

impl<'a> Reader<'a, '_> {
    /// Records the reads of a condition that decides where a run goes, and returns what each outcome says.
    pub(super) fn test(&mut self, condition: &'a Condition) -> Guard<'a> {
        self.condition(condition, Use::Tested);
        self.guards.of_condition(condition)
    }
}

/// Returns the length of a list literal, or of a `range` with literal bounds.
fn literal_length(field: &Field) -> Option<usize> {
    match &field.kind {
        FieldKind::Constant(value) => value.as_array().map(<[_]>::len),
        FieldKind::Array(items) => Some(items.len()),
        FieldKind::Expression(expression) => match &expression.kind {
            ExpressionKind::List(items) => Some(items.len()),
            ExpressionKind::Call(name, arguments) if name.text == "range" => {
                let bound = |at: usize| match &arguments.positional[at].kind {
                    ExpressionKind::Constant(value) => value.as_i64(),
                    _ => None,
                };
                match arguments.positional.len() {
                    1 => usize::try_from(bound(0)?).ok(),
                    2 => usize::try_from(bound(1)?.checked_sub(bound(0)?)?).ok(),
                    _ => None,
                }
            }
            _ => None,
        },
        _ => None,
    }
}
