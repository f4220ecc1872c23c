//! Follows the copies that one node makes through the project, until a copy comes back to that node.
//!
//! The search is an analysis for the dataflow engine whose vertices are pairs of a point and the location of a copy. It
//! analyses a call once for each location that a copy has on entry, and keeps the outcomes as a summary for other
//! callers. So a copy returns only to the caller that passed it in, as in the IFDS algorithm of Reps, Horwitz and
//! Sagiv. The call in which the search begins has no known caller, so it returns to all possible callers.

use std::borrow::Cow;
use std::cell::Cell;

use foldhash::{HashMap, HashSet};

use super::copies::{CopyTracker, Location, Path, RESULT, Root, Step as Key, select, write};
use super::inherited;
use crate::analysis::engine::{Analysis, Budget, Position, Solver};
use crate::cfg::{
    Cfg, Effect, Entrance, Exit, HOST, INHERITED, Point, Step, StepKind, Store, Write, WriteKind, Written,
};
use crate::graph::Vertex;
use crate::ir::{Collection, Site};
use crate::syntax::{Field, Scope};

/// Where the value that a callee has returned is kept until the caller stores it. No variable can have this name.
const RETURNED: Root<'static> = Root::Local("(returned)");

/// The call in which a copy is being followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Frame {
    /// The call that contains this point, from which the copy came. Its caller is unknown.
    After(Point),
    /// A call that the search has entered, as an index into `Search::calls`.
    Entered(usize),
}

/// What a location holds, from the point of view of the node that makes the copies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// The value that the node copies. It is followed only within that node.
    Original,
    Copy,
    /// A copy that has come back to the node inside that value.
    Returning,
}

/// What happens to a copy in a call.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Outcome<'a> {
    /// The copy is in the dictionary or in the return value when the call ends.
    Returned(Location<'a>),
    /// The copy reaches the node that made it, under this dictionary key, and is copied again.
    CopiedAgain(Key<'a>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Task<'a> {
    Visit(Frame, Point, Location<'a>, Role),
    Conclude(Frame, Outcome<'a>),
}

/// A frame, and the index of the step by which it enters a callee.
type Caller = (Frame, u32);

#[derive(Default)]
struct Call<'a> {
    callers: Vec<Caller>,
    outcomes: Vec<Outcome<'a>>,
}

pub(super) struct Search<'s, 'a> {
    cfg: &'s Cfg<'a>,
    /// The node that makes the copies. `value` is what it copies.
    source: Site,
    value: Location<'a>,
    /// The task of each vertex, and the vertex of each task.
    tasks: Vec<Task<'a>>,
    vertices: HashMap<Task<'a>, Vertex>,
    calls: Vec<Call<'a>>,
    call_numbers: HashMap<(Point, Location<'a>), usize>,
    found: Option<Key<'a>>,
    work: Cell<usize>,
}

impl<'s, 'a> Search<'s, 'a> {
    /// Runs a search, and deducts its work from the budget. If a copy comes back, returns the dictionary key that holds
    /// it.
    pub fn run(cfg: &'s Cfg<'a>, source: Site, value: Location<'a>, budget: &mut usize) -> Option<Key<'a>> {
        let (tasks, vertices, calls, call_numbers, found, work) = Default::default();
        let mut search =
            Search { cfg, source, value: value.clone(), tasks, vertices, calls, call_numbers, found, work };
        let (mut solver, point) = (Solver::new(0, Budget { base: *budget, factor: 0 }), cfg.node_point(source));
        search.schedule(Task::Visit(Frame::After(point), point, value, Role::Original), &mut solver);
        *budget = if solver.run(&mut search).is_ok() { solver.remaining } else { 0 };
        search.found
    }

    fn spend(&self, work: usize) {
        self.work.update(|earlier| earlier + work);
    }

    fn schedule(&mut self, task: Task<'a>, solver: &mut Solver<()>) {
        let vertex = *self.vertices.entry(task).or_insert_with_key(|task| {
            self.tasks.push(task.clone());
            self.tasks.len() as Vertex - 1
        });
        solver.send(vertex, ());
    }

    fn find(&self, field: &'a Field, copies: &[Location<'a>]) -> Vec<Path<'a>> {
        CopyTracker::new(copies, &self.work).field(field)
    }

    /// Follows a copy along the steps that leave a point.
    fn visit(&mut self, frame: Frame, point: Point, copy: &Location<'a>, mut role: Role, solver: &mut Solver<()>) {
        let (cfg, start) = (self.cfg, self.cfg.node_point(self.source));
        if point == start && role == Role::Copy && copy.within(&self.value).is_some_and(|path| !path.is_empty()) {
            role = Role::Returning;
        }
        for &index in cfg.outgoing.get(point) {
            let step = cfg.step(index);
            self.spend(1);
            if !self.is_followed(step, copy) {
                continue;
            }
            let copies = if step.enters() { self.passed_on(step, copy) } else { self.after(step, copy) };
            if role == Role::Returning && copies.iter().any(|each| step.enters() || each != copy) {
                return self.copied_again(frame, point, copy.path[0], solver);
            }
            let stays_in_source = step.to != start && cfg.sites[step.to as usize] == Some(self.source);
            for each in copies {
                match role {
                    _ if step.enters() => self.enter((frame, index), each, solver),
                    _ if each != *copy => self.arrive(frame, step, each, Role::Copy, solver),
                    Role::Original | Role::Returning if stays_in_source => self.arrive(frame, step, each, role, solver),
                    Role::Original => {}
                    Role::Copy | Role::Returning => self.arrive(frame, step, each, Role::Copy, solver),
                }
            }
        }
    }

    fn is_followed(&self, step: &Step, copy: &Location<'a>) -> bool {
        // Only a request or a call is likely to fail. Following other errors would skip a node that resets the key, and
        // give a false warning.
        if step.is_failure() {
            let site = self.cfg.sites[step.from as usize];
            return step.to > HOST && site.is_some_and(|site| self.cfg.node(site).has_result());
        }
        // The callee has the dictionary now, and the copy continues only if the callee returns it.
        let is_in_callee =
            copy.root == Root::Dictionary && step.from != step.to && step.summarises(Store::Dictionary).is_some();
        step.is_possible() && !is_in_callee
    }

    /// Returns the locations that a copy has in the callee that a step enters.
    fn passed_on(&self, step: &Step, copy: &Location<'a>) -> Vec<Location<'a>> {
        let shared = (copy.root == Root::Dictionary && !step.resets(Store::Dictionary)).then(|| copy.clone());
        let mut passed = Vec::from_iter(shared);
        match self.entrance(step) {
            Some(Entrance::Call(call) | Entrance::Clone(call, _)) => {
                for (name, argument) in &call.args {
                    let paths = self.find(argument, std::slice::from_ref(copy));
                    passed.extend(paths.iter().map(|path| Location::of_local(name).join(path)));
                }
            }
            Some(Entrance::Branch(_, branch)) => {
                let path = inherited(&branch.inherit).and_then(|value| copy.within(&value));
                passed.extend(path.map(|path| Location::new(Root::Dictionary, [Key::Key(INHERITED)]).join(&path)));
            }
            Some(Entrance::Host | Entrance::Model) | None => {}
        }
        passed
    }

    fn entrance(&self, step: &Step) -> Option<Entrance<'a>> {
        self.cfg.effects(step).iter().find_map(|effect| if let Effect::Passes(it) = *effect { Some(it) } else { None })
    }

    /// Returns the locations that a copy has after the effects of a step.
    fn after(&self, step: &Step, copy: &Location<'a>) -> Vec<Location<'a>> {
        let mut copies = vec![copy.clone()];
        for &effect in self.cfg.effects(step) {
            self.spend(1);
            match effect {
                Effect::Sets(index) | Effect::Changes(index) => {
                    self.apply(&self.cfg.usage.writes[index as usize], &mut copies)
                }
                Effect::Returns(field) => {
                    let paths = self.find(field, &copies);
                    write(&mut copies, &Location::new(RETURNED, []), &paths);
                }
                _ => {}
            }
        }
        copies
    }

    fn apply(&self, made: &Write<'a>, copies: &mut Vec<Location<'a>>) {
        let at = |location| CopyTracker::new(copies, &self.work).at(location);
        let paths = match made.value {
            Written::Parameter(_) | Written::Input(_) => return,
            Written::Field(field) | Written::Element(_, field) => self.find(field, copies),
            Written::Static(each) => self.find(&each.value, copies),
            Written::LoopElement(_, Some(Collection::Field(field))) => select(self.find(field, copies), Key::Any),
            Written::LoopElement(_, Some(Collection::Reference(it))) => {
                select(at(Location::of_reference(Some(it))), Key::Any)
            }
            Written::Returned(_) | Written::Branches(..) | Written::Clones(..) => {
                let paths = at(Some(Location::new(RETURNED, [])));
                copies.retain(|copy| copy.root != RETURNED);
                paths
            }
            Written::Result => at(Some(Location::new(RESULT, []))),
            Written::LoopElement(_, None) | Written::Extracted(_) | Written::Answer(_) | Written::Delivered => {
                Vec::new()
            }
            Written::Error | Written::Script(_) | Written::Initial => Vec::new(),
        };
        let variable = self.cfg.usage.variable(made.variable);
        let Cow::Borrowed(name) = variable.name else { return };
        let keys = made.keys.iter().map(|key| Key::Key(&key.text));
        let target = match (made.value, variable.namespace.scope()) {
            (Written::Element(target, _), _) => Location::of_target(target),
            (_, Scope::Local) => Some(Location::new(Root::Local(name), [])),
            (_, Scope::Dictionary) => Some(Location::new(Root::Dictionary, [Key::Key(name)].into_iter().chain(keys))),
            (_, Scope::Session | Scope::Agent | Scope::Conversation) => None,
        };
        // The clones' dictionaries replace the elements that they started as, so they keep the copies in those.
        if let (WriteKind::Part, Written::Result, Some(target)) = (made.kind, made.value, &target) {
            let added = Vec::from_iter(paths.iter().map(|path| target.join(path)).filter(|it| !copies.contains(it)));
            return copies.extend(added);
        }
        target.inspect(|target| write(copies, target, &paths));
    }

    /// Continues at the end of a step. If the call ends there, only the dictionary and the return value survive.
    fn arrive(&mut self, frame: Frame, step: &Step, copy: Location<'a>, role: Role, solver: &mut Solver<()>) {
        let cfg = self.cfg;
        if step.to > HOST {
            self.schedule(Task::Visit(frame, step.to, copy, role), solver);
        } else if step.to == Exit::Resumes.point() {
            let tests = cfg.sites[step.from as usize].and_then(|site| cfg.global_tests.get(&site.file));
            for question in
                tests.into_iter().flat_map(|&tests| cfg.steps_to(tests)).filter_map(|it| cfg.sites[it.from as usize])
            {
                self.schedule(Task::Visit(frame, cfg.node_point(question), copy.clone(), Role::Copy), solver);
            }
        } else if copy.root == Root::Dictionary || copy.root == RETURNED {
            self.schedule(Task::Conclude(frame, Outcome::Returned(copy)), solver);
        }
    }

    fn enter(&mut self, caller: Caller, copy: Location<'a>, solver: &mut Solver<()>) {
        let entry = self.cfg.step(caller.1).to;
        let number = *self.call_numbers.entry((entry, copy.clone())).or_insert_with(|| {
            self.calls.push(Call::default());
            self.calls.len() - 1
        });
        self.schedule(Task::Visit(Frame::Entered(number), entry, copy, Role::Copy), solver);
        self.calls[number].callers.push(caller);
        for outcome in self.calls[number].outcomes.clone() {
            self.resume(caller, outcome, solver);
        }
    }

    /// Passes the outcome of a call to its callers.
    fn conclude(&mut self, frame: Frame, outcome: &Outcome<'a>, solver: &mut Solver<()>) {
        let callers = match frame {
            Frame::Entered(number) => {
                self.calls[number].outcomes.push(outcome.clone());
                self.calls[number].callers.clone()
            }
            Frame::After(point) => self.possible_callers(point),
        };
        callers.into_iter().for_each(|caller| self.resume(caller, outcome.clone(), solver));
    }

    /// Returns the steps that enter a call in which `point` can be reached.
    fn possible_callers(&self, point: Point) -> Vec<Caller> {
        let (mut pending, mut reached, mut callers) = (vec![point], HashSet::default(), Vec::new());
        while let Some(point) = pending.pop() {
            for &index in self.cfg.incoming.get(point) {
                let step = self.cfg.step(index);
                self.spend(1);
                match step.enters() {
                    true => callers.extend((step.from != HOST).then_some((Frame::After(step.from), index))),
                    false => pending.extend(reached.insert(step.from).then_some(step.from)),
                }
            }
        }
        callers
    }

    /// Continues in a caller with the outcome of its call.
    fn resume(&mut self, (frame, index): Caller, outcome: Outcome<'a>, solver: &mut Solver<()>) {
        let (cfg, entering) = (self.cfg, self.cfg.step(index));
        self.spend(cfg.outgoing.get(entering.from).len());
        let copy = match outcome {
            Outcome::Returned(copy) => copy,
            Outcome::CopiedAgain(key) => return self.copied_again(frame, entering.from, key, solver),
        };
        let position = match self.entrance(entering) {
            Some(Entrance::Branch(position, _)) => Key::Index(position as usize),
            Some(Entrance::Clone(..)) => Key::Any,
            Some(Entrance::Call(_) | Entrance::Model | Entrance::Host) | None => {
                let is_return = |step: &&Step| matches!(step.kind, StepKind::Summary { from, exit: Exit::Returns, .. } if from == entering.to);
                // A model gets only the text of what a tool returns. After one tool call, it may make another.
                for step in cfg
                    .steps_from(entering.from)
                    .filter(is_return)
                    .filter(|it| it.from != it.to || copy.root != RETURNED)
                {
                    self.arrive(frame, step, copy.clone(), Role::Copy, solver);
                }
                return;
            }
        };
        // A branch or a clone gives its dictionary, and not its return value.
        if copy.root == Root::Dictionary {
            let location = Location::new(RETURNED, [position]).join(&copy.path);
            self.schedule(Task::Visit(frame, entering.from, location, Role::Copy), solver);
        }
    }

    /// Handles a copy that is copied again at `point`, or in a call that starts there. That is a finding only in a cycle,
    /// not for two calls in a row.
    fn copied_again(&mut self, frame: Frame, point: Point, key: Key<'a>, solver: &mut Solver<()>) {
        let (sites, structure) = (&self.cfg.sites, &self.cfg.structure);
        match frame {
            Frame::After(origin)
                if sites[origin as usize] == sites[point as usize]
                    || structure.cycle(origin) == structure.cycle(point) =>
            {
                self.found = self.found.or(Some(key));
            }
            Frame::After(_) => {}
            Frame::Entered(_) => self.schedule(Task::Conclude(frame, Outcome::CopiedAgain(key)), solver),
        }
    }
}

impl Analysis for Search<'_, '_> {
    /// A vertex is either reached or not, so there is no other fact.
    type Fact = ();

    fn is_head(&self, _: Vertex) -> bool {
        true
    }

    fn position(&self, vertex: Vertex) -> Position {
        Position { group: 0, order: vertex }
    }

    fn join(&mut self, _: Vertex, (): &mut (), (): ()) -> bool {
        false
    }

    fn transfer(&mut self, vertex: Vertex, (): (), solver: &mut Solver<()>) {
        match self.tasks[vertex as usize].clone() {
            _ if self.found.is_some() => {}
            Task::Visit(frame, point, copy, role) => self.visit(frame, point, &copy, role, solver),
            Task::Conclude(frame, outcome) => self.conclude(frame, &outcome, solver),
        }
    }

    fn take_work(&mut self) -> usize {
        self.work.take()
    }
}
