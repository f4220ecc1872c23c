//! The control-flow graph (CFG) of a whole project, on which every analysis runs.
//!
//! Its vertices are *points*, which are positions within nodes. Its edges are *steps*, and each step has a list of
//! [`Effect`]s, such as "sets this variable". They are called steps because an "edge" is a connection in the flow file.
//! A variable is read at a point, and written along a step. [`Usage`] lists all those reads and writes.
//!
//! A call is not modelled as a jump to the callee and a jump back, because a path could then return to the wrong
//! caller. Instead, one step *enters* the callee and carries the caller's variables into it. A separate *summary* step
//! stays in the caller, and stands for everything that the callee does on its way to an exit.
//!
//! | Modules | Job |
//! |---|---|
//! | [`step`], [`usage`] | Define the steps and the table of variables |
//! | [`build`], [`reads`], [`guards`] | Build them from the operations of each node |
//! | [`structure`], [`roots`] | Work out the order of the points, the cycles, the loops, and where runs start |

mod build;
pub(crate) mod guards;
mod reads;
mod roots;
mod step;
mod structure;
mod usage;

use foldhash::HashMap;

use self::guards::Facts;
pub(crate) use self::reads::Declared;
pub(crate) use self::roots::Roots;
pub(crate) use self::step::*;
pub(crate) use self::structure::Structure;
pub(crate) use self::usage::*;
use crate::graph::{Adjacency, connected_components};
use crate::ir::{EntryId, FileId, Node, Project, Site};
use crate::syntax::Scope;

pub(crate) struct Cfg<'a> {
    pub project: &'a Project,
    /// The node that each point belongs to. The exits and the host have none.
    pub sites: Vec<Option<Site>>,
    pub steps: Vec<Step>,
    pub effects: Vec<Effect<'a>>,
    /// What each outcome of a condition says about the variables.
    pub facts: Vec<Facts<'a>>,
    /// The outgoing steps of each point, as indexes into `steps`.
    pub outgoing: Adjacency,
    pub incoming: Adjacency,
    pub usage: Usage<'a>,
    /// The `loop` and `for` nodes, in file order.
    pub loops: Vec<Loop>,
    pub structure: Structure,
    pub roots: Roots,
    /// The read-only names of each file.
    pub declared: Vec<Declared<'a>>,
    /// For each file, the first file that has the same controller. That id identifies the controller.
    pub controllers: Vec<FileId>,
    /// The invalid parts of each file.
    pub invalid_parts: Vec<InvalidParts>,
    /// Whether some invalid node or field may have been meant to set a variable.
    pub has_unknown_writes: bool,
    /// Whether some edge or call is invalid, so that the project may have paths that the graph lacks.
    pub has_unknown_paths: bool,
    /// For each file that has global nodes, the point at which their conditions are tested.
    pub global_tests: HashMap<FileId, Point>,
    /// The point of each file's first node. The file's other nodes have the following points.
    first_points: Vec<Point>,
}

pub(crate) struct Loop {
    pub site: Site,
    /// The target of `.continue`, from which the loop either ends or makes another pass.
    pub continue_point: Point,
    /// The point at which each pass begins, before the element is set.
    pub pass_point: Point,
}

/// Whether a file may have writes or edges that the IR lacks because they are invalid.
#[derive(Clone, Copy)]
pub(crate) struct InvalidParts {
    pub writes: bool,
    pub edges: bool,
}

impl<'a> Cfg<'a> {
    /// Returns the number of points.
    pub fn len(&self) -> u32 {
        self.sites.len() as u32
    }

    pub fn step(&self, index: u32) -> &Step {
        &self.steps[index as usize]
    }

    pub fn steps_from(&self, point: Point) -> impl Iterator<Item = &Step> {
        self.outgoing.get(point).iter().map(|&index| self.step(index))
    }

    pub fn steps_to(&self, point: Point) -> impl Iterator<Item = &Step> {
        self.incoming.get(point).iter().map(|&index| self.step(index))
    }

    pub fn effects(&self, step: &Step) -> &[Effect<'a>] {
        &self.effects[step.effects.start as usize..step.effects.end as usize]
    }

    /// Returns the writes of whole variables that a step makes itself.
    pub fn writes_of(&self, step: &Step) -> impl Iterator<Item = &Write<'a>> {
        self.effects(step).iter().filter_map(|effect| match *effect {
            Effect::Sets(write) => Some(&self.usage.writes[write as usize]),
            _ => None,
        })
    }

    /// Whether a step may set variables of the store that it does not name.
    pub fn sets_anything(&self, step: &Step, store: Store) -> bool {
        self.effects(step).iter().any(|effect| matches!(*effect, Effect::SetsAnything(other) if other == store))
    }

    pub fn node(&self, site: Site) -> &'a Node {
        self.project.node(site)
    }

    /// Returns the point at which control enters a node.
    pub fn node_point(&self, site: Site) -> Point {
        self.first_points[site.file.0 as usize] + site.node.0
    }

    /// Returns the point at which a call of an entry begins. It comes before the entry's `start` node.
    pub fn entry_point(&self, entry: EntryId) -> Point {
        HOST + 1 + entry.0
    }

    /// Returns the entry that begins at this point, if there is one.
    pub fn entry_at(&self, point: Point) -> Option<EntryId> {
        point.checked_sub(HOST + 1).filter(|&index| (index as usize) < self.project.entries.len()).map(EntryId)
    }

    /// Returns the namespace in which a file looks up the names of a scope.
    pub fn namespace(&self, scope: Scope, file: FileId) -> Namespace {
        Namespace::of(scope, file, self.controllers[file.0 as usize])
    }

    /// Returns a label for each point. Points that may work on the same dictionary have the same label.
    pub fn dictionary_groups(&self) -> Vec<Point> {
        let steps = self.steps.iter().filter(|step| step.from > HOST && step.to > HOST);
        let steps = steps.filter(|step| !step.resets(Store::Dictionary));
        connected_components(self.len(), steps.map(|step| (step.from, step.to)))
    }
}
