//! The dataflow engine: a worklist algorithm that passes facts along a graph until they reach a fixpoint.
//!
//! An [`Analysis`] says what a fact is, how two facts are joined where paths meet, and how a fact changes along the
//! edges that leave a vertex. The [`Solver`] decides what to visit next, and stops when no fact changes any more or when
//! its [`Budget`] runs out. A vertex is usually a point of the control-flow graph, but an analysis may have several
//! vertices for each point.
//!
//! The solver stores a fact only at the vertices where paths can meet, which are called *heads*. The other vertices
//! that follow a head form its *block*, and are visited right after it. A head is queued whenever its fact changes. A
//! block can also depend on something that is not its own fact, such as the summary of a call. The analysis keeps
//! such a value together with its [`Dependents`].

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::graph::Vertex;

pub(crate) trait Analysis {
    type Fact: Clone;

    /// Whether more than one edge can lead to the vertex.
    fn is_head(&self, vertex: Vertex) -> bool;

    fn position(&self, vertex: Vertex) -> Position;

    /// Joins `new` into the fact that is known at a head, and returns whether that fact has changed.
    fn join(&mut self, head: Vertex, known: &mut Self::Fact, new: Self::Fact) -> bool;

    /// Passes the fact at a vertex along each of its edges, with [`Solver::send`].
    fn transfer(&mut self, vertex: Vertex, fact: Self::Fact, solver: &mut Solver<Self::Fact>);

    /// Returns the work that the analysis has done since the last call, beyond one unit for each visit.
    fn take_work(&mut self) -> usize {
        0
    }
}

/// When a vertex is visited. It affects only how soon the fixpoint is reached.
///
/// A group reaches its fixpoint before the solver returns to a group with a higher number. Each group is swept in
/// ascending order, and a change behind the sweep waits for the next one. So the second pass of one loop does not cause
/// everything after it to be visited again and again.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub group: u32,
    pub order: u32,
}

/// How much work the solver may do.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub base: usize,
    /// The further work allowed, as a multiple of the work of visiting each vertex once.
    pub factor: usize,
}

impl Budget {
    /// The normal budget. Ordinary projects need only a small part of it.
    pub const DEFAULT: Budget = Budget { base: 400_000, factor: 60 };

    /// The budget of an analysis that is known to take linear time.
    pub const UNLIMITED: Budget = Budget { base: usize::MAX, factor: 0 };
}

/// The budget ran out before the fixpoint, so the facts so far must not be used.
#[derive(Debug)]
pub(crate) struct OutOfBudget;

pub(crate) struct Solver<Fact> {
    facts: Vec<Option<Fact>>,
    marks: Vec<Marks>,
    /// The facts that have been sent and not yet delivered.
    sent: Vec<(Vertex, Fact)>,
    /// The heads that must be queued again.
    outdated: Vec<Vertex>,
    /// The heads to visit, sorted by group, sweep and order.
    queue: BinaryHeap<Reverse<(u32, u32, u32, Vertex)>>,
    /// For each group, the sweep and the order of the head that was visited last.
    cursors: Vec<(u32, u32)>,
    /// The head of the block that is being visited.
    head: Vertex,
    factor: usize,
    /// The work that the solver may still do.
    pub remaining: usize,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    is_seed: bool,
    is_queued: bool,
    is_visited: bool,
}

/// The blocks that have used a value, and must be visited again when it changes.
#[derive(Clone, Default)]
pub(crate) struct Dependents(SmallVec<[Vertex; 2]>);

impl<Fact: Clone> Solver<Fact> {
    /// Creates a solver. It makes room for more than `vertices` when it needs to.
    pub fn new(vertices: usize, budget: Budget) -> Solver<Fact> {
        Solver {
            facts: vec![None; vertices],
            marks: vec![Marks::default(); vertices],
            sent: Vec::new(),
            outdated: Vec::new(),
            queue: BinaryHeap::new(),
            cursors: Vec::new(),
            head: 0,
            factor: budget.factor,
            remaining: budget.base,
        }
    }

    /// Gives a vertex a fact to start from. That makes it a head.
    pub fn seed(&mut self, vertex: Vertex, fact: Fact) {
        self.send(vertex, fact);
        self.marks[vertex as usize].is_seed = true;
    }

    pub fn send(&mut self, vertex: Vertex, fact: Fact) {
        if vertex as usize >= self.marks.len() {
            self.marks.resize(vertex as usize + 1, Marks::default());
            self.facts.resize(vertex as usize + 1, None);
        }
        self.sent.push((vertex, fact));
    }

    pub fn has_visited(&self, vertex: Vertex) -> bool {
        self.marks.get(vertex as usize).is_some_and(|marks| marks.is_visited)
    }

    /// Records that the current block has used a value.
    pub fn depend_on(&self, dependents: &mut Dependents) {
        if dependents.0.last() != Some(&self.head) {
            dependents.0.push(self.head);
        }
    }

    /// Records that a value has changed. Each block registers itself again when it is visited.
    pub fn update(&mut self, dependents: &mut Dependents) {
        self.outdated.extend(dependents.0.drain(..));
    }

    /// Delivers the facts that have been sent, and visits vertices until nothing changes.
    pub fn run(&mut self, analysis: &mut impl Analysis<Fact = Fact>) -> Result<(), OutOfBudget> {
        loop {
            while let Some((vertex, fact)) = self.sent.pop() {
                if !self.marks[vertex as usize].is_seed && !analysis.is_head(vertex) {
                    self.visit(analysis, vertex, fact)?;
                    continue;
                }
                let has_changed = match &mut self.facts[vertex as usize] {
                    Some(known) => analysis.join(vertex, known, fact),
                    unknown => unknown.replace(fact).is_none(),
                };
                self.outdated.extend(has_changed.then_some(vertex));
                // Very many facts can be waiting for one head, so the budget is checked after each join.
                self.spend(analysis.take_work())?;
            }
            self.spend(self.outdated.len() + analysis.take_work())?;
            while let Some(head) = self.outdated.pop() {
                self.enqueue(head, analysis.position(head));
            }
            let Some(Reverse((group, sweep, order, head))) = self.queue.pop() else { return Ok(()) };
            (self.cursors[group as usize], self.head) = ((sweep, order), head);
            self.marks[head as usize].is_queued = false;
            if let Some(fact) = self.facts[head as usize].clone() {
                self.visit(analysis, head, fact)?;
            }
        }
    }

    fn visit(
        &mut self,
        analysis: &mut impl Analysis<Fact = Fact>,
        vertex: Vertex,
        fact: Fact,
    ) -> Result<(), OutOfBudget> {
        // The work of the joins before this visit does not earn any budget.
        self.spend(analysis.take_work())?;
        let earlier = self.sent.len();
        analysis.transfer(vertex, fact, self);
        let work = 1 + self.sent.len() - earlier + analysis.take_work();
        if !std::mem::replace(&mut self.marks[vertex as usize].is_visited, true) {
            self.remaining += self.factor * work;
        }
        self.spend(work)
    }

    fn spend(&mut self, work: usize) -> Result<(), OutOfBudget> {
        self.remaining = self.remaining.checked_sub(work).ok_or(OutOfBudget)?;
        Ok(())
    }

    fn enqueue(&mut self, head: Vertex, Position { group, order }: Position) {
        if !std::mem::replace(&mut self.marks[head as usize].is_queued, true) {
            if group as usize >= self.cursors.len() {
                self.cursors.resize(group as usize + 1, (0, 0));
            }
            let (sweep, reached) = self.cursors[group as usize];
            self.queue.push(Reverse((group, sweep + u32::from(order < reached), order, head)));
        }
    }
}
