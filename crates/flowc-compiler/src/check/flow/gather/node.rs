//! What each type of node reads and writes, in the order in which its code does.

use super::Gatherer;
use crate::check::flow::paths::{Exit, Link, Mark, Way};
use crate::check::flow::presence::Presence;
use crate::check::flow::reads::Use;
use crate::check::flow::usage::{Extent, Namespace, Store};
use crate::ir::{Edge, Node, NodeKind, Output, Part, ScriptSource, Static, Variable};
use crate::span::Name;
use crate::syntax::{Condition, ExpressionKind, Field, FieldKind, Reference, Scope, Slot, Target};

impl<'a> Gatherer<'a> {
    pub(super) fn node(&mut self) {
        let node = self.current();
        if node.lost_fields {
            self.cursor.marks.extend(Store::ALL.map(Mark::SetsAnything));
        }
        match &node.kind {
            NodeKind::Start { input, params, .. } => self.start(input, params),
            NodeKind::End { value, terminate } => {
                value.iter().for_each(|value| self.field(value, Use::Kept));
                if !terminate {
                    self.step(Exit::Returns.point(), Link::Plain, Way::Output(Output::Next));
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
                return self.leave(Way::Output(Output::OnFalse), on_false.as_ref());
            }
            NodeKind::Switch { cases } => {
                for (index, case) in cases.iter().enumerate() {
                    self.branch(&case.when, Output::Case(index), case.next.as_ref());
                }
                return self.leave(Way::NoCase, node.next.as_ref());
            }
            NodeKind::Loop { read_from, set_to, body } => {
                read_from.iter().for_each(|source| self.reference(source));
                self.fail();
                return self.walk(true, body.as_ref(), |gatherer| set_to.iter().for_each(|slot| gatherer.store(slot)));
            }
            NodeKind::For { each, source, body } => {
                self.field(source, Use::Kept);
                let length = literal_length(source);
                if length.is_none() {
                    self.fail();
                }
                let may_be_empty = length.is_none_or(|length| length == 0);
                return self.walk(may_be_empty, body.as_ref(), |gatherer| gatherer.set_local(&each.text, each.span));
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
                self.effect();
            }
            NodeKind::Invalid => return,
        }
        self.leave(Way::Output(Output::Next), node.next.as_ref());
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
        if input.iter().chain(params).any(Variable::can_refuse) {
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
            let write = self.record_write(namespace, text, target.span, Extent::Part);
            return self.cursor.marks.push(Mark::Changes(write));
        }
        if target.scope == Scope::Session && !matches!(value.kind, FieldKind::Constant(_) | FieldKind::Text(_)) {
            self.fail();
        }
        self.set(namespace, text, target.span);
    }

    /// Leaves by `output` if the condition holds. The cursor goes on where it does not.
    fn branch(&mut self, condition: &'a Condition, output: Output, edge: Option<&'a Edge>) {
        let Presence { if_true, if_false, .. } = self.evaluate(|reader| reader.condition(condition, Use::Tested));
        self.aside(|gatherer| {
            gatherer.cursor.marks.extend(if_true.into_iter().map(Mark::Present));
            gatherer.leave(Way::Output(output), edge);
        });
        self.cursor.marks.extend(if_false.into_iter().map(Mark::Present));
    }

    fn walk(&mut self, may_be_empty: bool, body: Option<&'a Edge>, set_element: impl FnOnce(&mut Self)) {
        let next = self.current().next.as_ref();
        if may_be_empty {
            self.aside(|gatherer| gatherer.leave(Way::NoPasses, next));
        }
        let (start, pass) = (self.settle(), self.pass_point(self.site));
        self.cursor.point = pass;
        // The loop may not be running.
        self.fail();
        self.aside(|gatherer| gatherer.leave(Way::Output(Output::Next), next));
        let element = self.advance(&[Link::Plain]);
        self.cursor.point = start;
        self.step(element, Link::Plain, Way::Within);
        self.cursor.point = element;
        set_element(self);
        self.leave(Way::Output(Output::Body), body);
    }

    fn effect(&mut self) {
        let node = self.current();
        let prints = matches!(node.kind, NodeKind::Agent(_) | NodeKind::Ask { .. });
        self.evaluate(|reader| {
            reader.repeats_with_result =
                gets_its_reply(node) && node.retry.as_ref().is_some_and(|retry| retry.on.is_none());
            node.kind.each_part(&mut |part| {
                if let Part::Field(field) = part {
                    reader.field(field, if prints { Use::Printed } else { Use::Kept });
                }
            });
        });
        if let NodeKind::Agent(agent) = &node.kind {
            self.tools(&agent.tools);
        }
        if !gets_its_reply(node) {
            self.fail();
        }
        if let NodeKind::Script(script) = &node.kind {
            match &script.writes {
                Some(keys) => keys.iter().for_each(|key| self.set(Namespace::Dictionary, &key.text, key.span)),
                None => self.cursor.marks.push(Mark::SetsAnything(Store::Dictionary)),
            }
            // `writes` lists only keys of the dictionary. The session is reached through a module.
            let imports_nothing = matches!(&script.source, ScriptSource::Code(code) if !code.text.contains("import"));
            if script.writes.is_none() || !imports_nothing {
                self.cursor.marks.push(Mark::SetsAnything(Store::Session));
            }
        }
        self.set_result();
        if gets_its_reply(node) {
            self.fail();
        }
        if node.retry.is_some() && !node.extract.is_empty() {
            self.step(self.model.node_point(self.site), Link::Plain, Way::Error);
        }
        if node.kind.asks_user() {
            self.interrupt();
        }
        self.extract();
        if let NodeKind::Agent(agent) = &node.kind {
            agent.assign_to.iter().for_each(|slot| self.store(slot));
            self.deliver();
        }
    }

    pub(super) fn set_result(&mut self) {
        self.set_local("result", self.current().id.span);
    }

    pub(super) fn extract(&mut self) {
        let variables = &self.current().extract;
        if variables.iter().any(Variable::can_refuse) {
            self.fail();
        }
        variables.iter().for_each(|variable| self.set_local(&variable.name.text, variable.name.span));
    }

    fn leave(&mut self, way: Way, edge: Option<&'a Edge>) {
        let node = self.current();
        self.statics(&node.statics);
        let target = match edge {
            Some(edge) => self.target(edge),
            None if node.lost_edges => None,
            None if node.global.as_ref().is_some_and(|global| global.resume) => Some(Exit::Resumes.point()),
            None => Some(Exit::Returns.point()),
        };
        target.into_iter().for_each(|target| self.step(target, Link::Plain, way));
    }

    fn statics(&mut self, statics: &'a [Static]) {
        // Each stands after those that it reads, unless they make a cycle, which has been reported.
        let locals = Namespace::Local(self.site.file);
        let own: Vec<_> =
            statics.iter().map(|each| self.model.usage.intern(locals, &each.variable.name.text)).collect();
        own.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() += 1);
        for Static { variable, value } in statics {
            self.field(value, if variable.default.is_some() { Use::Tested } else { Use::Kept });
            if variable.can_refuse() && !matches!(value.kind, FieldKind::Constant(_)) {
                self.fail();
            }
            self.set_local(&variable.name.text, variable.name.span);
        }
        own.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() -= 1);
    }
}

/// A question with no timeout waits until it is answered, so it has a `result` by the time that it fails.
fn gets_its_reply(node: &Node) -> bool {
    matches!(node.kind, NodeKind::Ask { .. }) && node.timeout_ms.is_none()
}

/// The length of a list that is written out, or is a `range` of a literal.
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
