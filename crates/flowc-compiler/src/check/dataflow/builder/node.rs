//! Records what each node type reads and writes, and where it can fail.
//!
//! The order here must match the bytecode that `lower` generates for the node. If the model put a write before a
//! failure that really comes first, the checker would wrongly assume that the variable is set in the error handler. A
//! new node type needs an arm in `node` below.

use super::ModelBuilder;
use crate::check::dataflow::presence::Presence;
use crate::check::dataflow::project_graph::{Effect, Exit, StepKind, StepLabel};
use crate::check::dataflow::reads::Use;
use crate::check::dataflow::usage::{Namespace, Store, WriteKind};
use crate::ir::{Edge, Node, NodeKind, Output, Part, ScriptSource, StaticVariable, Variable};
use crate::span::Name;
use crate::syntax::{Condition, ExpressionKind, Field, FieldKind, Reference, Scope, Slot, Target};

impl<'a> ModelBuilder<'a> {
    pub(super) fn node(&mut self) {
        let node = self.current();
        if node.has_invalid_fields {
            self.cursor.effects.extend(Store::ALL.map(Effect::SetsAnything));
        }
        match &node.kind {
            NodeKind::Start { input, params, .. } => self.start(input, params),
            NodeKind::End { value, terminate } => {
                value.iter().for_each(|value| self.field(value, Use::Kept));
                if !terminate {
                    self.step(Exit::Returns.point(), StepKind::Normal, StepLabel::Output(Output::Next));
                }
                return;
            }
            NodeKind::Assignment { pairs } => {
                for (key, value) in pairs {
                    self.field(value, Use::Kept);
                    self.set(Namespace::Dictionary, &key.text, key.span);
                }
            }
            NodeKind::Var { set } => set.iter().for_each(|(target, value)| self.assign(target, value)),
            NodeKind::Condition { condition, on_true, on_false } => {
                self.branch(condition, Output::OnTrue, on_true.as_ref());
                return self.leave(StepLabel::Output(Output::OnFalse), on_false.as_ref());
            }
            NodeKind::Switch { cases } => {
                for (index, case) in cases.iter().enumerate() {
                    self.branch(&case.when, Output::Case(index), case.next.as_ref());
                }
                return self.leave(StepLabel::NoCase, node.next.as_ref());
            }
            NodeKind::Loop { read_from, set_to, body } => {
                read_from.iter().for_each(|source| self.reference(source));
                self.fail();
                return self.iterate(true, body.as_ref(), |builder| set_to.iter().for_each(|slot| builder.store(slot)));
            }
            NodeKind::For { each, source, body } => {
                self.field(source, Use::Kept);
                let length = literal_length(source);
                if length.is_none() {
                    self.fail();
                }
                let may_be_empty = length.is_none_or(|length| length == 0);
                return self.iterate(may_be_empty, body.as_ref(), |builder| builder.set_local(&each.text, each.span));
            }
            NodeKind::RunFlow(call) => self.run(call),
            NodeKind::JumpFlow(call) => return self.jump(call),
            NodeKind::Parallel { branches, assign_to, concurrency } => {
                self.parallel(branches, *concurrency);
                assign_to.iter().for_each(|slot| self.store(slot));
                self.extract();
            }
            NodeKind::ParallelContext { call, collection, .. } => self.clones(call, collection.as_ref()),
            NodeKind::Say { text } => self.field(text, Use::Printed),
            NodeKind::Fail { message } => {
                self.field(message, Use::Printed);
                return self.fail();
            }
            NodeKind::Agent(_)
            | NodeKind::Script(_)
            | NodeKind::Tool { .. }
            | NodeKind::Http(_)
            | NodeKind::Ask { .. } => {
                self.request();
            }
            NodeKind::Invalid => return,
        }
        self.leave(StepLabel::Output(Output::Next), node.next.as_ref());
    }

    pub(super) fn field(&mut self, field: &'a Field, used: Use) {
        self.evaluate(|reader| reader.field(field, used));
    }

    pub(super) fn reference(&mut self, reference: &'a Reference) {
        self.evaluate(|reader| reader.slot(&reference.slot, reference.span, Use::Kept));
    }

    fn store(&mut self, reference: &'a Reference) {
        let (namespace, name, can_fail) = match &reference.slot {
            Slot::Dictionary(keys) => (Namespace::Dictionary, &keys[0], keys.len() > 1),
            Slot::Session(key) => (Namespace::Session, key, true),
        };
        if can_fail {
            self.fail();
        }
        self.set(namespace, &name.text, reference.span);
    }

    fn start(&mut self, input: &'a [Variable], params: &'a [Variable]) {
        input.iter().for_each(|key| self.set(Namespace::Dictionary, &key.name.text, key.name.span));
        if input.iter().chain(params).any(Variable::can_reject) {
            self.fail();
        }
    }

    fn assign(&mut self, target: &'a Target, value: &'a Field) {
        let (namespace, Name { text, span }) = (self.namespace(target.scope), &target.name);
        self.field(value, Use::Kept);
        if !target.path.is_empty() {
            self.evaluate(|reader| {
                target.path.iter().for_each(|step| drop(reader.expression(step)));
                reader.variable(target.scope, &target.name, *span);
            });
            self.fail();
            let write = self.record_write(namespace, text, target.span, WriteKind::Part);
            return self.cursor.effects.push(Effect::Changes(write));
        }
        if target.scope == Scope::Session && !matches!(value.kind, FieldKind::Constant(_) | FieldKind::Text(_)) {
            self.fail();
        }
        self.set(namespace, text, target.span);
    }

    /// Adds the step that leaves by `output` if the condition holds. The cursor continues on the path where it does
    /// not.
    fn branch(&mut self, condition: &'a Condition, output: Output, edge: Option<&'a Edge>) {
        let Presence { if_true, if_false, .. } = self.evaluate(|reader| reader.condition(condition, Use::Tested));
        self.alternative(|builder| {
            builder.cursor.effects.extend(if_true.into_iter().map(Effect::Present));
            builder.leave(StepLabel::Output(output), edge);
        });
        self.cursor.effects.extend(if_false.into_iter().map(Effect::Present));
    }

    fn iterate(&mut self, may_be_empty: bool, body: Option<&'a Edge>, set_element: impl FnOnce(&mut Self)) {
        let next = self.current().next.as_ref();
        if may_be_empty {
            self.alternative(|builder| builder.leave(StepLabel::NoIterations, next));
        }
        let (start, continue_point) = (self.flush_effects(), self.continue_point(self.site));
        self.cursor.point = continue_point;
        // A `.continue` edge fails if the loop is not running.
        self.fail();
        self.alternative(|builder| builder.leave(StepLabel::Output(Output::Next), next));
        let element = self.advance(&[StepKind::Normal]);
        self.cursor.point = start;
        self.step(element, StepKind::Normal, StepLabel::Within);
        self.cursor.point = element;
        set_element(self);
        self.leave(StepLabel::Output(Output::Body), body);
    }

    fn request(&mut self) {
        let node = self.current();
        let prints = matches!(node.kind, NodeKind::Agent(_) | NodeKind::Ask { .. });
        self.evaluate(|reader| {
            reader.repeats_with_result =
                always_gets_reply(node) && node.retry.as_ref().is_some_and(|retry| retry.on.is_none());
            node.kind.each_part(&mut |part| {
                if let Part::Field(field) = part {
                    reader.field(field, if prints { Use::Printed } else { Use::Kept });
                }
            });
        });
        if let NodeKind::Agent(agent) = &node.kind {
            self.tools(agent);
        }
        if !always_gets_reply(node) {
            self.fail();
        }
        if let NodeKind::Script(script) = &node.kind {
            match &script.writes {
                Some(keys) => keys.iter().for_each(|key| self.set(Namespace::Dictionary, &key.text, key.span)),
                None => self.cursor.effects.push(Effect::SetsAnything(Store::Dictionary)),
            }
            // `writes` lists only dictionary keys. A script can also write the session, but only through an imported
            // module.
            let imports_nothing = matches!(&script.source, ScriptSource::Code(code) if !code.text.contains("import"));
            if script.writes.is_none() || !imports_nothing {
                self.cursor.effects.push(Effect::SetsAnything(Store::Session));
            }
        }
        self.set_result();
        if always_gets_reply(node) {
            self.fail();
        }
        if node.retry.is_some() && !node.extract.is_empty() {
            self.step(self.model.node_point(self.site), StepKind::Normal, StepLabel::Error);
        }
        if node.kind.asks_user() {
            self.interrupt();
        }
        self.extract();
        if let NodeKind::Agent(agent) = &node.kind {
            agent.assign_to.iter().for_each(|slot| self.store(slot));
            self.reserve_tool_result();
        }
    }

    pub(super) fn set_result(&mut self) {
        self.set_local("result", self.current().id.span);
    }

    pub(super) fn extract(&mut self) {
        let variables = &self.current().extract;
        if variables.iter().any(Variable::can_reject) {
            self.fail();
        }
        variables.iter().for_each(|variable| self.set_local(&variable.name.text, variable.name.span));
    }

    fn leave(&mut self, label: StepLabel, edge: Option<&'a Edge>) {
        let node = self.current();
        self.static_variables(&node.static_variables);
        let target = match edge {
            Some(edge) => self.target(edge),
            None if node.has_invalid_edges => None,
            None if node.global.as_ref().is_some_and(|global| global.resume) => Some(Exit::Resumes.point()),
            None => Some(Exit::Returns.point()),
        };
        target.into_iter().for_each(|target| self.step(target, StepKind::Normal, label));
    }

    fn static_variables(&mut self, static_variables: &'a [StaticVariable]) {
        // Static variables are sorted so that each follows those that it reads. A cycle has already been reported, so
        // their reads of one another are assumed to succeed.
        let locals = Namespace::Local(self.site.file);
        let own: Vec<_> =
            static_variables.iter().map(|each| self.model.usage.intern(locals, &each.variable.name.text)).collect();
        own.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() += 1);
        for StaticVariable { variable, value } in static_variables {
            self.field(value, if variable.default.is_some() { Use::Tested } else { Use::Kept });
            if variable.can_reject() && !matches!(value.kind, FieldKind::Constant(_)) {
                self.fail();
            }
            self.set_local(&variable.name.text, variable.name.span);
        }
        own.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() -= 1);
    }
}

/// Whether the node is an `ask` with no timeout. Such a node waits until it is answered, so `result` is set before it
/// can fail.
fn always_gets_reply(node: &Node) -> bool {
    matches!(node.kind, NodeKind::Ask { .. }) && node.timeout_ms.is_none()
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
