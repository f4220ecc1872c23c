//! Adds the steps that are not edges in the flow file: calls, parallel branches, tools, entry handlers and global
//! nodes.
//!
//! Each call gets a step that enters the callee, and a summary step for each way in which the callee can end. The kinds
//! of call differ in which stores the callee shares with its caller: `runFlow` and tools share the dictionary, while
//! branches and clones have a new one.

use super::Builder;
use crate::cfg::reads::Use;
use crate::cfg::{
    CALL_CONTEXT, Effect, Entrance, Exit, INHERITED, Namespace, Point, Protection, ReadKind, Shared, StepKind,
    StepLabel, Store, Write, WriteKind, Written,
};
use crate::ir::{
    Agent, Branch, Call, Concurrency, EntryName, File, FileId, Inherit, NodeId, Operation, Output, Purpose, Site,
};
use crate::span::Span;
use crate::syntax::{Reference, Scope, Slot};

const SHARES_DICTIONARY: Shared = Some(Store::Dictionary);
const SHARES_LOCALS: Shared = Some(Store::Locals);
const NEXT: StepLabel = StepLabel::Output(Output::Next);

impl<'a> Builder<'a> {
    /// Adds the steps from an entry's own point to its `start` node, and to that node's handler.
    pub(super) fn entry(&mut self) {
        let (node, start) = (self.current(), self.cfg.node_point(self.site));
        self.parameter_writes.insert(self.site, self.cfg.usage.writes.len() as u32);
        node.each_operation(&mut |operation| {
            let Operation::Validate { params, .. } = operation else { return };
            for param in params {
                self.set(Scope::Local, &param.name.text, param.name.span, Written::Parameter(param));
            }
        });
        let Some(handler) = &node.on_error else { return self.step(start, StepKind::Normal, StepLabel::Within) };
        self.handle(handler, StepKind::Summary { from: start, exit: Exit::Fails, shared: SHARES_LOCALS });
        self.step(start, StepKind::EntersProtected, StepLabel::Within);
    }

    /// Returns the point of the called entry. A call of an unknown entry is assumed to set every variable.
    fn callee(&mut self, name: &EntryName) -> Option<Point> {
        if name.entry.is_none() {
            let stores = [Store::Dictionary, Store::Session, Store::Conversation];
            self.cursor.effects.extend(stores.map(Effect::SetsAnything));
        }
        name.entry.map(|entry| self.cfg.entry_point(entry))
    }

    /// Records the reads of a call's arguments, and returns the point of its entry.
    fn arguments(&mut self, call: &'a Call) -> Option<Point> {
        for (_, value) in &call.args {
            match call.flow.entry {
                Some(_) => self.field(value, Use::Kept),
                None => self.use_field(value, Purpose::Data),
            }
        }
        self.callee(&call.flow)
    }

    /// Adds the step into a callee, whose dictionary starts with these keys.
    fn enter(&mut self, callee: Point, entrance: Entrance<'a>, shared: Shared, keys: &[(&'a str, Span)]) {
        self.flush_effects();
        self.alternative(|builder| {
            builder.cursor.effects.push(Effect::Passes(entrance));
            for &(key, span) in keys {
                let variable = builder.variable(Scope::Dictionary, key);
                builder.add_write(Write { point: callee, ..builder.write(variable, span, Written::Initial) });
            }
            let inherits = matches!(entrance, Entrance::Branch(_, Branch { inherit: Inherit::Whole, .. }));
            builder.step(callee, StepKind::Enters { shared, inherits }, NEXT);
        });
    }

    pub(super) fn call(&mut self, call: &'a Call) {
        match self.arguments(call) {
            Some(from) => {
                self.enter(from, Entrance::Call(call), SHARES_DICTIONARY, &[]);
                self.fail_by(StepKind::Summary { from, exit: Exit::Fails, shared: SHARES_DICTIONARY });
                self.advance(&[StepKind::Summary { from, exit: Exit::Returns, shared: SHARES_DICTIONARY }]);
            }
            None => self.fail(),
        }
        self.set_result(Written::Returned(call.flow.entry));
    }

    pub(super) fn jump(&mut self, call: &'a Call) {
        let callee = self.arguments(call);
        self.replace_call(callee, Entrance::Call(call));
    }

    /// Enters a callee, and ends the current call in whatever way that callee ends.
    fn replace_call(&mut self, callee: Option<Point>, entrance: Entrance<'a>) {
        let Some(from) = callee else { return self.step(Exit::Returns.point(), StepKind::Normal, NEXT) };
        self.enter(from, entrance, SHARES_DICTIONARY, &[]);
        let summary = |exit| StepKind::Summary { from, exit, shared: SHARES_DICTIONARY };
        self.step(Exit::Returns.point(), summary(Exit::Returns), NEXT);
        self.step(Exit::Escapes.point(), summary(Exit::Fails), StepLabel::Error);
    }

    /// Moves the cursor to a point at which these entries may have run any number of times, in any order, and with
    /// success or failure.
    fn run_in_any_order(&mut self, entries: impl IntoIterator<Item = (Point, Shared)>) {
        let point = self.advance(&[StepKind::Normal]);
        for (from, shared) in entries {
            for exit in [Exit::Returns, Exit::Fails] {
                self.step(point, StepKind::Summary { from, exit, shared }, StepLabel::Within);
            }
        }
    }

    pub(super) fn tools(&mut self, agent: &Agent) {
        let entries: Vec<_> = agent.entry_tools().filter_map(|tool| self.callee(tool)).collect();
        if !entries.is_empty() {
            self.run_in_any_order(entries.iter().map(|&tool| (tool, SHARES_DICTIONARY)));
        }
        entries.iter().for_each(|&tool| self.enter(tool, Entrance::Model, SHARES_DICTIONARY, &[]));
        for handoff in agent.handoffs() {
            self.alternative(|builder| {
                let callee = builder.callee(handoff);
                builder.replace_call(callee, Entrance::Model);
            });
        }
    }

    pub(super) fn fork(&mut self, branches: &'a [Branch], concurrency: Concurrency) {
        let shared = |branch: &Branch| Some(if branch.fresh_session { Store::Conversation } else { Store::Session });
        for key in branches.iter().filter_map(|branch| branch.inherit.key()) {
            let name = (key.text.as_str(), key.span);
            self.read(|reader| {
                reader.read(Namespace::Dictionary, name, key.span, ReadKind::Lenient, Protection::Guard)
            });
        }
        let known = (0..).zip(branches).filter_map(|(position, it)| Some((position, it, self.callee(&it.flow)?)));
        let known: Vec<_> = known.collect();
        self.invalid_forks.extend((known.len() < branches.len()).then_some(self.cursor.point));
        self.run_in_any_order(known.iter().map(|&(_, branch, entry)| (entry, shared(branch))));
        for &(position, branch, entry) in &known {
            let keys = (!matches!(branch.inherit, Inherit::Nothing)).then_some((INHERITED, branch.flow.name.span));
            self.enter(entry, Entrance::Branch(position, branch), shared(branch), keys.as_slice());
        }
        if !concurrency.collect_errors {
            self.fail();
        }
        for &(_, branch, from) in &known {
            let ends =
                [Exit::Returns, Exit::Fails].map(|exit| StepKind::Summary { from, exit, shared: shared(branch) });
            self.advance(if concurrency.collect_errors { &ends } else { &ends[..1] });
        }
        self.set_result(Written::Branches(branches, concurrency));
    }

    /// The keys of its element are missing from the step into a clone. They are added when their types are known.
    pub(super) fn clones(&mut self, call: &'a Call, collection: Option<&'a Reference>, concurrency: Concurrency) {
        collection.iter().for_each(|collection| self.reference(collection));
        self.invalid_forks.extend(call.flow.entry.is_none().then_some(self.cursor.point));
        if let Some(entry) = self.arguments(call) {
            let (shared, span) = (Some(Store::Session), self.current().id.span);
            self.run_in_any_order([(entry, shared)]);
            self.enter(entry, Entrance::Clone(call, collection), shared, &[(CALL_CONTEXT, span), ("caller", span)]);
        }
        self.fail();
        self.set_result(Written::Clones(call.flow.entry, collection, concurrency));
        if let Some(Reference { slot: Slot::Dictionary(keys), span }) = collection {
            let variable = self.variable(Scope::Dictionary, &keys[0].text);
            let write = self.write(variable, *span, Written::Result);
            // If there are no elements, the VM does not write the collection.
            self.add_write(Write { kind: WriteKind::Part, keys: &keys[1..], ..write });
        }
    }

    /// Adds the tests of a file's global nodes, which all of its `ask` nodes share.
    pub(super) fn global_tests(&mut self, id: FileId, file: &'a File) {
        self.has_resuming_nodes = false;
        let globals = (0..).map(NodeId).zip(&file.nodes).filter_map(|(id, node)| Some((id, node.global.as_ref()?)));
        for (node, global) in globals {
            self.site = Site { file: id, node };
            // Each test starts at a point of its own node.
            let point = self.new_point();
            if *self.cfg.global_tests.entry(id).or_insert(point) != point {
                self.step(point, StepKind::Normal, StepLabel::Within);
            }
            self.begin(self.site, point);
            self.has_resuming_nodes |= global.resume;
            let (guard, _) = self.read(|reader| reader.test(&global.when));
            self.branch(&global.when, guard, |builder| {
                builder.step(builder.cfg.node_point(builder.site), StepKind::Normal, StepLabel::Within);
            });
            self.flush_effects();
        }
    }

    /// Adds the steps by which a global node takes over after the user's reply.
    pub(super) fn interrupt(&mut self) {
        let Some(&tests) = self.cfg.global_tests.get(&self.site.file) else { return };
        // An error in a `when` counts as an error of the `ask` node.
        self.fail();
        self.step(tests, StepKind::Normal, StepLabel::Interrupted);
        if self.has_resuming_nodes {
            let kind = StepKind::Summary { from: tests, exit: Exit::Resumes, shared: SHARES_LOCALS };
            self.step(self.cfg.node_point(self.site), kind, StepLabel::Interrupted);
        }
    }
}
