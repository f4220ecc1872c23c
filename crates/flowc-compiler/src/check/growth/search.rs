//! Follows the copies that one node makes through the project, until a copy comes back to that node.
//!
//! The search is a worklist algorithm over pairs of a node and the location of a copy. It analyses a call once for each
//! location that a copy has on entry, and keeps the outcomes as a summary for other callers. So a copy returns only to
//! the caller that passed it in, as in the IFDS algorithm of Reps, Horwitz and Sagiv. The call in which the search
//! begins has no known caller, so it returns to all possible callers.

use std::cell::Cell;

use foldhash::{HashMap, HashSet};

use super::copies::{CopyTracker, Location, Path, RESULT, Root, Step, select, write};
use super::{Supergraph, inherited};
use crate::graph::Vertex;
use crate::ir::{Edge, EntryName, NodeKind, Output};
use crate::syntax::Field;

/// How many steps all searches of one project may take together. Once this budget is spent, the searches report
/// nothing.
const BUDGET: usize = 500_000;

/// The call in which a copy is being followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Frame {
    /// The call that contains this node, from which the copy came. Its caller is unknown.
    After(Vertex),
    /// A call that the search has entered, as an index into `Search::calls`.
    Entered(usize),
}

/// What happens to a copy in a call.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Outcome<'a> {
    /// The copy is in the dictionary or in the return value when the call ends.
    Returned(Location<'a>),
    /// The copy reaches the node that made it, under this dictionary key, and is copied again.
    CopiedAgain(Step<'a>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Task<'a> {
    Visit(Frame, Vertex, Location<'a>),
    Conclude(Frame, Outcome<'a>),
}

#[derive(Clone, Copy)]
struct Caller {
    frame: Frame,
    vertex: Vertex,
    /// The index of the callee's dictionary in the result of a `parallel` node.
    position: Option<usize>,
}

#[derive(Default)]
struct Call<'a> {
    callers: Vec<Caller>,
    outcomes: Vec<Outcome<'a>>,
}

pub(super) struct Search<'s, 'a> {
    supergraph: &'s Supergraph<'a>,
    /// The node that makes the copies. `value` is what it copies.
    source: Vertex,
    value: Location<'a>,
    tasks: Vec<Task<'a>>,
    seen: HashSet<Task<'a>>,
    calls: Vec<Call<'a>>,
    call_numbers: HashMap<(Vertex, Location<'a>), usize>,
    found: Option<Step<'a>>,
    work: &'s Cell<usize>,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(supergraph: &'s Supergraph<'a>, source: Vertex, value: Location<'a>, work: &'s Cell<usize>) -> Self {
        let (tasks, seen, calls, call_numbers) = Default::default();
        Search { supergraph, source, value, tasks, seen, calls, call_numbers, found: None, work }
    }

    /// Runs the search. If a copy comes back, returns the dictionary key that holds it.
    pub fn run(mut self) -> Option<Step<'a>> {
        if self.work.get() >= BUDGET {
            return None;
        }
        let (frame, value) = (Frame::After(self.source), self.value.clone());
        for (entry, position, copy) in self.passed_on(self.source, &value) {
            self.enter(Caller { frame, vertex: self.source, position }, entry, copy);
        }
        let copies = self.newly_assigned(self.source, &value);
        self.leave(frame, self.source, copies);

        while let Some(task) = self.tasks.pop().filter(|_| self.found.is_none() && self.work.get() < BUDGET) {
            match task {
                Task::Visit(frame, vertex, copy) => self.visit(frame, vertex, copy),
                Task::Conclude(frame, outcome) => self.conclude(frame, outcome),
            }
        }
        self.found
    }

    fn spend(&self, steps: usize) {
        self.work.set(self.work.get() + steps);
    }

    fn schedule(&mut self, task: Task<'a>) {
        self.spend(1);
        if self.seen.insert(task.clone()) {
            self.tasks.push(task);
        }
    }

    fn kind(&self, vertex: Vertex) -> &'a NodeKind {
        &self.supergraph.sites[vertex as usize].node.kind
    }

    fn find(&self, field: &'a Field, copies: &[Location<'a>]) -> Vec<Path<'a>> {
        CopyTracker::new(copies, self.work).field(field)
    }

    /// Follows a copy through one node.
    fn visit(&mut self, frame: Frame, vertex: Vertex, copy: Location<'a>) {
        let (node, passed_on) = (self.supergraph.sites[vertex as usize].node, self.passed_on(vertex, &copy));
        if vertex == self.source
            && copy.within(&self.value).is_some_and(|path| !path.is_empty())
            && !(passed_on.is_empty() && self.newly_assigned(vertex, &copy).is_empty())
        {
            return self.copied_again(frame, vertex, copy.path[0]);
        }
        for (entry, position, copy) in passed_on {
            self.enter(Caller { frame, vertex, position }, entry, copy);
        }
        // Only a request or a call is likely to fail. Following other errors would skip a node that resets the key, and
        // give a false warning.
        if node.on_error.is_some() && (node.kind.waits() || !node.kind.entry_names().is_empty()) {
            self.follow(frame, vertex, node.on_error.as_ref(), copy.clone());
        }
        match &node.kind {
            NodeKind::End { value, terminate: false } => {
                for path in
                    value.iter().flat_map(|value| self.find(value, std::slice::from_ref(&copy))).collect::<Vec<_>>()
                {
                    self.schedule(Task::Conclude(frame, Outcome::Returned(Location::new(RESULT, path))));
                }
                self.follow(frame, vertex, None, copy);
            }
            // The callee has the dictionary now, and the copy continues only if the callee returns it.
            NodeKind::RunFlow(_) if copy.root == Root::Dictionary => {}
            _ => {
                let copies = self.assigned(vertex, vec![copy]);
                self.leave(frame, vertex, copies);
            }
        }
    }

    /// Returns the entries to which a node passes a copy, each with its index in the result and the copy's location in
    /// the callee.
    fn passed_on(&self, vertex: Vertex, copy: &Location<'a>) -> Vec<(&'a EntryName, Option<usize>, Location<'a>)> {
        let kind = self.kind(vertex);
        let mut passed = Vec::new();
        if let NodeKind::Parallel { branches, .. } = kind {
            self.spend(branches.len());
            let inheritance = Location::new(Root::Dictionary, [Step::Key("inheritDictionary")]);
            for (position, branch) in branches.iter().enumerate() {
                let path = inherited(&branch.inherit).and_then(|value| copy.within(&value));
                passed.extend(path.map(|path| (&branch.flow, Some(position), inheritance.join(&path))));
            }
        } else if copy.root == Root::Dictionary && !matches!(kind, NodeKind::ParallelContext { .. }) {
            passed.extend(kind.entry_names().into_iter().map(|entry| (entry, None, copy.clone())));
        }
        if let Some(call) = kind.call() {
            for (name, argument) in &call.args {
                let paths = self.find(argument, std::slice::from_ref(copy));
                passed.extend(paths.iter().map(|path| (&call.flow, None, Location::of_local(name).join(path))));
            }
        }
        passed
    }

    /// Returns the copies that exist after the node's writes.
    fn assigned(&self, vertex: Vertex, mut copies: Vec<Location<'a>>) -> Vec<Location<'a>> {
        let kind = self.kind(vertex);
        let mut assign = |target: Option<Location<'a>>, value: Option<&'a Field>| {
            let paths = value.map(|value| self.find(value, &copies)).unwrap_or_default();
            target.inspect(|target| write(&mut copies, target, &paths));
        };
        match kind {
            NodeKind::Assignment { pairs } => {
                pairs.iter().for_each(|(key, value)| assign(Some(Location::of_key(key)), Some(value)));
            }
            NodeKind::Var { set } => {
                set.iter().for_each(|(target, value)| assign(Location::of_target(target), Some(value)));
            }
            NodeKind::Parallel { assign_to, .. } => assign(Location::of_reference(assign_to.as_ref()), None),
            NodeKind::Agent(agent) => assign(Location::of_reference(agent.assign_to.as_ref()), None),
            NodeKind::Script(script) => {
                script.writes.iter().flatten().for_each(|key| assign(Some(Location::of_key(key)), None));
            }
            _ => {}
        }
        if kind.waits() || !kind.entry_names().is_empty() {
            assign(Some(Location::new(RESULT, [])), None);
        }
        copies
    }

    /// Returns the additional copies that a node's assignments make of `copy`.
    fn newly_assigned(&self, vertex: Vertex, copy: &Location<'a>) -> Vec<Location<'a>> {
        let mut copies = self.assigned(vertex, vec![copy.clone()]);
        copies.retain(|each| each != copy);
        copies
    }

    /// Follows copies through a node's `extract` and `static`, and along its outputs.
    fn leave(&mut self, frame: Frame, vertex: Vertex, mut copies: Vec<Location<'a>>) {
        let node = self.supergraph.sites[vertex as usize].node;
        node.extract.iter().for_each(|variable| write(&mut copies, &Location::of_local(&variable.name), &[]));
        for each in &node.static_variables {
            let paths = self.find(&each.value, &copies);
            write(&mut copies, &Location::of_local(&each.variable.name), &paths);
        }
        for &next in self.supergraph.interruptions.get(vertex) {
            copies.iter().for_each(|copy| self.schedule(Task::Visit(frame, next, copy.clone())));
        }
        for (output, edge) in node.outputs() {
            let mut copies = copies.clone();
            let (element, array) = match (output, &node.kind) {
                (Output::Body, NodeKind::For { each, source, .. }) => {
                    (Some(Location::of_local(each)), self.find(source, &copies))
                }
                (Output::Body, NodeKind::Loop { read_from, set_to, .. }) => {
                    let array = CopyTracker::new(&copies, self.work).at(Location::of_reference(read_from.as_ref()));
                    (Location::of_reference(set_to.as_ref()), array)
                }
                _ => (None, Vec::new()),
            };
            element.inspect(|element| write(&mut copies, element, &select(array, Step::Any)));
            copies.into_iter().for_each(|copy| self.follow(frame, vertex, edge, copy));
        }
    }

    /// Follows a copy along an edge. If there is no edge, the call ends, and only a copy in the dictionary survives.
    fn follow(&mut self, frame: Frame, vertex: Vertex, edge: Option<&Edge>, copy: Location<'a>) {
        let file = self.supergraph.sites[vertex as usize].file;
        match edge.and_then(|edge| edge.target) {
            Some(target) => self.schedule(Task::Visit(frame, self.supergraph.vertex(file, target), copy)),
            None if copy.root == Root::Dictionary => self.schedule(Task::Conclude(frame, Outcome::Returned(copy))),
            None => {}
        }
    }

    fn enter(&mut self, caller: Caller, entry: &EntryName, copy: Location<'a>) {
        let Some(start) = entry.entry.map(|entry| self.supergraph.start(entry)) else { return };
        let number = *self.call_numbers.entry((start, copy.clone())).or_insert_with(|| {
            self.calls.push(Call::default());
            self.calls.len() - 1
        });
        self.schedule(Task::Visit(Frame::Entered(number), start, copy));
        self.calls[number].callers.push(caller);
        for outcome in self.calls[number].outcomes.clone() {
            self.resume(caller, outcome);
        }
    }

    /// Passes the outcome of a call to its callers.
    fn conclude(&mut self, frame: Frame, outcome: Outcome<'a>) {
        let callers = match frame {
            Frame::Entered(number) => {
                self.calls[number].outcomes.push(outcome.clone());
                self.calls[number].callers.clone()
            }
            Frame::After(vertex) => self.possible_callers(vertex),
        };
        callers.into_iter().for_each(|caller| self.resume(caller, outcome.clone()));
    }

    /// Returns the nodes that call an entry from which `vertex` can be reached.
    fn possible_callers(&self, vertex: Vertex) -> Vec<Caller> {
        let (mut stack, mut reached, mut callers) = (vec![vertex], HashSet::default(), Vec::new());
        while let Some(vertex) = stack.pop() {
            self.spend(1);
            if reached.insert(vertex) {
                stack.extend(self.supergraph.predecessors.get(vertex));
                let found = self.supergraph.callers.get(vertex).iter();
                callers.extend(found.map(|&vertex| Caller { frame: Frame::After(vertex), vertex, position: None }));
            }
        }
        callers
    }

    /// Continues in a caller with the outcome of its call.
    fn resume(&mut self, Caller { frame, vertex, position }: Caller, outcome: Outcome<'a>) {
        self.spend(1);
        let copy = match outcome {
            Outcome::Returned(copy) => copy,
            Outcome::CopiedAgain(key) => return self.copied_again(frame, vertex, key),
        };
        match self.kind(vertex) {
            NodeKind::RunFlow(_) => self.leave(frame, vertex, vec![copy]),
            NodeKind::JumpFlow(_) => self.schedule(Task::Conclude(frame, Outcome::Returned(copy))),
            // The other kinds of caller discard the return value.
            _ if copy.root != Root::Dictionary => {}
            NodeKind::Parallel { assign_to: target, .. } | NodeKind::ParallelContext { collection: target, .. } => {
                let path = [&[position.map_or(Step::Any, Step::Index)], &copy.path[..]].concat();
                let arrays = Location::of_reference(target.as_ref()).into_iter().chain([Location::new(RESULT, [])]);
                self.leave(frame, vertex, arrays.map(|array| array.join(&path)).collect());
            }
            // After one tool call, the agent may make another.
            _ => self.schedule(Task::Visit(frame, vertex, copy)),
        }
    }

    /// Handles a copy that is copied again at `vertex`, or in a call that `vertex` makes. That is a finding only in a
    /// cycle, not for two calls in a row.
    fn copied_again(&mut self, frame: Frame, vertex: Vertex, key: Step<'a>) {
        match frame {
            Frame::After(origin) if self.supergraph.share_cycle(origin, vertex) => {
                self.found = self.found.or(Some(key))
            }
            Frame::After(_) => {}
            Frame::Entered(_) => self.schedule(Task::Conclude(frame, Outcome::CopiedAgain(key))),
        }
    }
}
