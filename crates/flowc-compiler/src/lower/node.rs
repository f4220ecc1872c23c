//! Generates the code of each node type, and the jumps for its edges.
//!
//! A node's code performs its action, sets its static variables and then leaves by one of its outputs. An edge to the
//! node whose code comes next needs no jump, and a `condition` inverts its test to take advantage of that. An output
//! with no edge returns null from the call.
//!
//! The code must read, write and fail in the order of the node's operations, on which the analyses rely.

use flowc_vm::bytecode::{self, Address, EntryIndex, Fork, ForkKind, Key, Op, Sink, Source, Truthiness};
use flowc_vm::{EdgeKind, Value};

use super::assign::Place;
use super::term::Term;
use super::{Lowering, variable};
use crate::ir::{Branch, Call, Concurrency, Edge, EntryName, Inherit, Node, NodeId, NodeKind, Variable};
use crate::span::Span;
use crate::syntax::{Condition, ContextName, Expression, ExpressionKind, Reference, Scope};

pub(super) fn entry_index(name: &EntryName) -> EntryIndex {
    EntryIndex(name.entry.expect("an unknown entry is an error").0)
}

impl<'a> Lowering<'a> {
    fn current(&self) -> &'a Node {
        self.file.node(self.node)
    }

    pub(super) fn node_span(&self) -> Span {
        self.current().id.span
    }

    /// Returns the VM's record of the node that is being lowered.
    pub(super) fn record(&mut self) -> &mut bytecode::Node {
        self.assembler.image.nodes.last_mut().expect("a node's record comes before its code")
    }

    pub(super) fn node(&mut self) {
        let node = self.current();
        let (start, span) = (self.assembler.here(), node.id.span);
        self.assembler.bind(self.start_label(self.node));
        // The handler of a `start` node is stored with its entry, and runs at most once per call.
        let handler = node.on_error.as_ref().filter(|_| !matches!(node.kind, NodeKind::Start { .. }));
        let record = bytecode::Node {
            start,
            visit: start,
            id: Key::new(&node.id.text),
            kind: Key::new(node.kind.name()),
            on_error: self.edge_label(handler),
            timeout_ms: node.timeout_ms,
            retry: None,
        };
        self.assembler.image.nodes.push(record);
        self.clear_interruption();
        if node.service().is_some() || reads_command_key(node) {
            self.emit(Op::Visit {}, span);
        }

        match &node.kind {
            NodeKind::Start { input, params, .. } => self.start(input, params),
            NodeKind::End { value, terminate } => {
                let value = self.operand(Term::optional(value.as_ref()));
                return self.emit(if *terminate { Op::Terminate { value } } else { Op::Return { value } }, span);
            }
            NodeKind::Assignment { pairs } => {
                pairs
                    .iter()
                    .for_each(|(name, value)| self.assign(Place { scope: Scope::Dictionary, name, path: &[] }, value));
            }
            NodeKind::Var { set } => set.iter().for_each(|(target, value)| {
                self.assign(Place { scope: target.scope, name: &target.name, path: &target.path }, value);
            }),
            NodeKind::Condition { condition, on_true, on_false } => {
                let (on_true, on_false) = (on_true.as_ref(), on_false.as_ref());
                let (when, taken, otherwise) =
                    if self.falls_into(on_true) { (false, on_false, on_true) } else { (true, on_true, on_false) };
                self.leave_if(condition, when, taken);
                self.assembler.end_choice(if when { EdgeKind::True } else { EdgeKind::False });
                return self.leave_last(otherwise);
            }
            NodeKind::Switch { cases } => {
                for (number, case) in (1..).zip(cases) {
                    self.leave_if(&case.when, true, case.next.as_ref());
                    self.assembler.end_choice(EdgeKind::Case(number));
                }
            }
            NodeKind::Loop { read_from, set_to, body } => {
                let (read_from, set_to) = (checked(read_from), checked(set_to));
                let (over, into) = (self.slot_source(&read_from.slot, read_from.span), self.reference_sink(set_to));
                return self.iterate((over, read_from.span), (into, set_to.span), body.as_ref());
            }
            NodeKind::For { each, source, body } => {
                let (over, into) = (self.operand(Term::Field(source)), self.variable_sink(Scope::Local, each));
                return self.iterate((over, source.span), (into, each.span), body.as_ref());
            }
            NodeKind::RunFlow(call) => {
                let (entry, arguments) = self.push_arguments(call);
                self.emit(Op::Call { entry, arguments }, call.flow.name.span);
                self.keep_result();
                self.extract();
            }
            NodeKind::JumpFlow(call) => {
                let (entry, arguments) = self.push_arguments(call);
                return self.emit(Op::TailCall { entry, arguments }, call.flow.name.span);
            }
            NodeKind::Parallel { branches, assign_to, concurrency } => {
                let result = self.fork(ForkKind::Branches(branches.iter().map(branch).collect()), *concurrency, span);
                assign_to.iter().for_each(|reference| self.store_at(result, reference));
                self.extract();
            }
            NodeKind::ParallelContext { call, collection, concurrency } => {
                self.clones(call, checked(collection), *concurrency)
            }
            NodeKind::Say { text } => {
                let text = self.operand(Term::Field(text));
                self.emit(Op::Say { text }, span);
            }
            NodeKind::Fail { message: field } => {
                let message = self.operand(Term::Field(field));
                return self.emit(Op::Fail { message }, field.span);
            }
            NodeKind::Agent(_)
            | NodeKind::Script(_)
            | NodeKind::Tool { .. }
            | NodeKind::Http(_)
            | NodeKind::Ask { .. } => {
                self.request_node(node);
            }
            NodeKind::Invalid => unreachable!("an invalid node is an error"),
        }
        self.leave_last(node.next.as_ref());
    }

    fn start(&mut self, input: &[Variable], params: &[Variable]) {
        for param in params.iter().filter(|param| variable::constrains(param)) {
            let slot = self.locals.named(&param.name.text);
            self.emit(Op::Parameter { variable: Box::new(variable::lowered(param)), slot }, param.name.span);
        }
        let checked: Vec<&Variable> = input.iter().filter(|key| variable::constrains(key)).collect();
        if !checked.is_empty() {
            self.emit(Op::Input { variables: checked.into_iter().map(variable::lowered).collect() }, self.node_span());
        }
    }

    fn iterate(&mut self, (over, source): (Source, Span), (into, target): (Sink, Span), body: Option<&Edge>) {
        let next = self.current().next.as_ref();
        let cursor = self.locals.cursor("(loop)", self.node.0);
        self.emit(Op::Begin { python: false, over, cursor }, source);
        self.assembler.bind(self.continue_label(self.node));
        self.record().visit = self.assembler.here();
        // Each iteration counts as a new visit and needs a new `command.key`, since the body's nodes have had their own
        // in the meantime.
        if reads_command_key(self.current()) {
            self.emit(Op::Visit {}, self.node_span());
        }
        if let Some(done) = self.shortcut(next) {
            self.emit(Op::Next { cursor, into, done }, target);
            return self.leave_last(body);
        }
        let done = self.assembler.label();
        self.emit(Op::Next { cursor, into, done }, target);
        self.leave(body);
        self.assembler.bind(done);
        self.leave(next);
    }

    /// Pushes the arguments in the order of the entry's parameters, and returns the entry and their number.
    fn push_arguments(&mut self, call: &Call) -> (EntryIndex, u32) {
        let entry = entry_index(&call.flow);
        let NodeKind::Start { params, .. } = &self.project.start(&self.project.entries[entry.0 as usize]).kind else {
            unreachable!("an entry is a start node");
        };
        let given: foldhash::HashMap<&str, _> =
            call.args.iter().map(|(name, value)| (name.text.as_str(), value)).collect();
        for param in params {
            let default = param.default.as_ref().filter(|_| self.assembler.optimises);
            let argument = match (given.get(param.name.text.as_str()), default) {
                (None, Some((default, _))) => Term::Constant(default.clone()),
                (given, _) => Term::optional(given.copied()),
            };
            self.evaluate(&argument, Sink::Stack);
        }
        (entry, params.len() as u32)
    }

    fn clones(&mut self, call: &Call, collection: &Reference, concurrency: Concurrency) {
        let from = self.slot_source(&collection.slot, collection.span);
        self.emit(Op::Move { from, into: Sink::Stack }, collection.span);
        let (entry, arguments) = self.push_arguments(call);
        let result = self.fork(ForkKind::Clones { entry, arguments }, concurrency, collection.span);
        let empty = self.assembler.label();
        self.emit(
            Op::JumpIf { truth: Truthiness::Python, when: false, subject: result, target: empty },
            collection.span,
        );
        self.store_at(result, collection);
        self.assembler.bind(empty);
        self.extract();
    }

    fn fork(&mut self, kind: ForkKind, concurrency: Concurrency, span: Span) -> Source {
        let fork =
            Fork { kind, max_concurrency: concurrency.max, collect_errors: concurrency.collect_errors, is_pure: false };
        self.emit(Op::Fork { fork: Box::new(fork) }, span);
        self.keep_result()
    }

    /// Pops the top of the stack into `result`, and returns the operand that reads it.
    pub(super) fn keep_result(&mut self) -> Source {
        let slot = self.locals.named("result");
        self.pop_into(Sink::Local(slot), self.node_span());
        Source::Local(slot)
    }

    pub(super) fn store_at(&mut self, from: Source, reference: &Reference) {
        let into = self.reference_sink(reference);
        self.emit(Op::Move { from, into }, reference.span);
    }

    pub(super) fn start_label(&self, node: NodeId) -> Address {
        Address(self.first_label.0 + 2 * node.0)
    }

    fn continue_label(&self, node: NodeId) -> Address {
        Address(self.start_label(node).0 + 1)
    }

    pub(super) fn edge_label(&self, edge: Option<&Edge>) -> Option<Address> {
        let (target, continues) = edge.and_then(|edge| Some((edge.target?, edge.continues)))?;
        Some(if continues { self.continue_label(target) } else { self.entrance(target) })
    }

    /// Returns the label that an output leads to, if a single jump is enough to leave by it.
    fn shortcut(&self, edge: Option<&Edge>) -> Option<Address> {
        self.edge_label(edge).filter(|_| self.current().static_variables.is_empty())
    }

    fn falls_into(&self, edge: Option<&Edge>) -> bool {
        self.assembler.optimises
            && self.following.is_some_and(|following| self.edge_label(edge) == Some(self.start_label(following)))
    }

    fn leave_if(&mut self, condition: &Condition, when: bool, edge: Option<&Edge>) {
        if let Some(target) = self.shortcut(edge) {
            return self.jump_on_condition(condition, when, target);
        }
        let skip = self.assembler.label();
        self.jump_on_condition(condition, !when, skip);
        self.leave(edge);
        self.assembler.bind(skip);
    }

    /// Emits the code that leaves by an output. It sets the static variables, and then follows the edge, resumes a
    /// question or ends the flow.
    fn leave(&mut self, edge: Option<&Edge>) {
        self.static_variables();
        self.follow(edge);
    }

    /// Works like [`Self::leave`] at the end of the node's code, where it can fall through to the next node.
    fn leave_last(&mut self, edge: Option<&Edge>) {
        self.static_variables();
        // Every node keeps at least one instruction, so that it appears in a trace.
        if !self.falls_into(edge) || self.assembler.here() == self.record().start {
            self.follow(edge);
        }
    }

    fn follow(&mut self, edge: Option<&Edge>) {
        let span = self.node_span();
        if let Some(target) = self.edge_label(edge) {
            return self.emit(Op::Jump { target }, span);
        }
        self.resume_question();
        let value = self.assembler.constant(Value::NULL);
        self.emit(Op::Return { value }, span);
    }
}

fn checked(reference: &Option<Reference>) -> &Reference {
    reference.as_ref().expect("a missing or invalid reference is an error")
}

fn branch(branch: &Branch) -> bytecode::Branch {
    let inherit = match &branch.inherit {
        Inherit::Nothing => bytecode::Inherit::Nothing,
        Inherit::Whole => bytecode::Inherit::Whole,
        Inherit::Key(key) => bytecode::Inherit::Key(Key::new(&key.text)),
    };
    bytecode::Branch { entry: entry_index(&branch.flow), inherit, fresh_session: branch.fresh_session }
}

fn reads_command_key(node: &Node) -> bool {
    fn search(expression: &Expression, found: &mut bool) {
        *found |= matches!(expression.kind, ExpressionKind::Context(ContextName::CommandKey));
        expression.each_child(&mut |child| search(child, found));
    }
    let mut found = false;
    node.each_part(&mut |part| part.each_expression(&mut |expression| search(expression, &mut found)));
    found
}
