//! Generates the code by which a global node interrupts a question, and by which one with `resume` returns to it.
//!
//! Each global node with `resume` has a hidden local that records which `ask` it has interrupted. When the node ends,
//! it takes that record and jumps back. Global `ask` nodes can interrupt one another in any order, so if there are
//! several, the local is a stack.
//!
//! A node that fails, or that another global node takes over from, never takes its record. If an edge reaches the node
//! later, it must not find that stale record, or the flow would return to a question that is over. So such a node has
//! two entry points: edges enter at an instruction that clears the record, and interruptions enter just after it. The
//! exception is an edge from the node's own error handling. That edge retries the node, so the interruption is still in
//! progress.

use flowc_vm::bytecode::{Address, Op, Sink, Slot};
use flowc_vm::{EdgeKind, Value};
use foldhash::HashMap;

use super::Lowering;
use super::assembler::Assembler;
use super::term::Term;
use crate::analysis::engine::{Analysis, Budget, Position, Solver};
use crate::graph::Vertex;
use crate::ir::{File, Node, NodeId, NodeKind};

/// The global nodes of one file.
#[derive(Default)]
pub(super) struct Globals {
    nodes: Vec<NodeId>,
    /// The `ask` nodes that they may interrupt.
    asks: Vec<NodeId>,
    /// Whether there are several global `ask` nodes with `resume`, so that one can be in progress twice.
    can_nest: bool,
    /// How control can reach each node. It is empty if the file has no global nodes.
    reached: Vec<Reached>,
    /// For each node with `resume` that an edge reaches from elsewhere, the label just after the instruction that
    /// clears its record.
    after_clearing: HashMap<NodeId, Address>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reached {
    Never,
    /// Control reaches the node only along edges from this global node with `resume`, and with no question on the way.
    OnlyFrom(NodeId),
    Otherwise,
}

impl Globals {
    pub fn of(file: &File, assembler: &mut Assembler) -> Globals {
        let ids = || (0..file.nodes.len() as u32).map(NodeId);
        let nodes = Vec::from_iter(ids().filter(|&id| file.node(id).global.is_some()));
        if nodes.is_empty() {
            return Globals::default();
        }
        let asks = Vec::from_iter(ids().filter(|&id| file.node(id).asks_user()));
        let can_nest = asks.iter().filter(|&&id| resumes(file.node(id))).count() > 1;
        let (reached, mut after_clearing) = (reached(file), HashMap::default());
        for (id, node) in ids().zip(&file.nodes) {
            for target in node.edges().filter_map(|edge| edge.target).filter(|&target| resumes(file.node(target))) {
                if reached[id.0 as usize] != Reached::OnlyFrom(target) {
                    after_clearing.entry(target).or_insert_with(|| assembler.label());
                }
            }
        }
        Globals { nodes, asks, can_nest, reached, after_clearing }
    }
}

fn resumes(node: &Node) -> bool {
    node.global.as_ref().is_some_and(|global| global.resume)
}

/// An analysis that propagates `Reached` along the edges of one file. Its vertices are the nodes.
struct Propagation<'f> {
    file: &'f File,
    reached: Vec<Reached>,
}

impl Analysis for Propagation<'_> {
    type Fact = Reached;

    fn is_head(&self, _: Vertex) -> bool {
        true
    }

    fn position(&self, node: Vertex) -> Position {
        Position { group: 0, order: node }
    }

    fn join(&mut self, _: Vertex, known: &mut Reached, new: Reached) -> bool {
        *known != new && std::mem::replace(known, Reached::Otherwise) != Reached::Otherwise
    }

    fn transfer(&mut self, node: Vertex, reached: Reached, solver: &mut Solver<Reached>) {
        self.reached[node as usize] = reached;
        let targets = self.file.node(NodeId(node)).edges().filter_map(|edge| edge.target);
        targets.filter(|&target| !resumes(self.file.node(target))).for_each(|target| solver.send(target.0, reached));
    }
}

fn reached(file: &File) -> Vec<Reached> {
    // The fact of a node changes at most once, so this takes linear time without a budget.
    let mut solver = Solver::new(file.nodes.len(), Budget::UNLIMITED);
    for (id, node) in (0..).zip(&file.nodes) {
        if resumes(node) {
            solver.seed(id, Reached::OnlyFrom(NodeId(id)));
        } else if node.global.is_some() || matches!(node.kind, NodeKind::Start { .. } | NodeKind::Ask { .. }) {
            solver.seed(id, Reached::Otherwise);
        }
    }
    let mut propagation = Propagation { file, reached: vec![Reached::Never; file.nodes.len()] };
    _ = solver.run(&mut propagation);
    propagation.reached
}

impl Lowering<'_> {
    fn interrupted_slot(&mut self, global: NodeId) -> Slot {
        self.locals.hidden("(interrupted)", global.0)
    }

    /// Returns the entry point of a node that keeps its record of an interruption.
    fn interruption_label(&self, node: NodeId) -> Address {
        self.globals.after_clearing.get(&node).copied().unwrap_or_else(|| self.start_label(node))
    }

    /// Returns the label at which an edge of the current node enters `target`.
    pub(super) fn entrance(&self, target: NodeId) -> Address {
        match self.globals.reached.get(self.node.0 as usize) {
            Some(&Reached::OnlyFrom(global)) if global == target => self.interruption_label(target),
            _ => self.start_label(target),
        }
    }

    /// Starts the current node with the instruction that clears its record, if it needs one.
    pub(super) fn clear_interruption(&mut self) {
        let Some(&label) = self.globals.after_clearing.get(&self.node) else { return };
        let slot = self.interrupted_slot(self.node);
        self.evaluate(&Term::Constant(Value::NULL), Sink::Local(slot));
        self.assembler.bind(label);
        self.record().visit = self.assembler.here();
    }

    /// After the reply to the current `ask`, emits a jump to the first global node whose condition holds.
    pub(super) fn try_globals(&mut self) {
        for id in self.globals.nodes.clone() {
            let node = self.file.node(id);
            let Some(global) = node.global.as_ref().filter(|_| id != self.node) else { continue };
            if !global.resume {
                self.jump_on_condition(&global.when, true, self.start_label(id));
                self.assembler.end_choice(EdgeKind::Global);
                continue;
            }
            let skip = self.assembler.label();
            self.jump_on_condition(&global.when, false, skip);
            let ask = Value::from(self.globals.asks.binary_search(&self.node).unwrap_or_default() as u32);
            let slot = self.interrupted_slot(id);
            if self.globals.can_nest && node.asks_user() {
                let item = self.assembler.constant(ask);
                self.emit(Op::Push { slot, item }, global.when.span);
            } else {
                self.evaluate(&Term::Constant(ask), Sink::Local(slot));
            }
            self.emit(Op::Jump { target: self.interruption_label(id) }, global.when.span);
            self.assembler.bind(skip);
            self.assembler.end_choice(EdgeKind::Global);
        }
    }

    /// At the end of a global node with `resume`, emits the jump back to the question that it interrupted, if there is
    /// one.
    pub(super) fn resume_question(&mut self) {
        if resumes(self.file.node(self.node)) {
            let targets = self.globals.asks.iter().map(|&ask| self.interruption_label(ask)).collect();
            let slot = self.interrupted_slot(self.node);
            self.emit(Op::JumpBack { slot, targets }, self.node_span());
        }
    }
}
