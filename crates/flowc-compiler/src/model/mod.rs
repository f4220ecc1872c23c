//! A project's control flow and its uses of variables as simple data, for deciding whether a run fits edited flows.
//!
//! The checker asks what holds on every path from the start of a run. A migration asks about the paths that lead to
//! and from the place where one run has stopped. This module gives it the checker's own graph to search, together with
//! the types that the checker infers, so the two cannot disagree about what a node reads and writes. It serves
//! `flowc-migrate` and `flowc-eval`, and may change in any release.
//!
//! A stored program has no summaries of its scripts. So that both sides of a migration are treated alike, the model uses
//! none, and knows only the `writes` of a script.
//!
//! The vertices of the graph are *points*, which are positions within nodes, and its edges are [`Step`]s. Reads happen
//! at points, and writes along steps. No step leads into a callee. A call is one step in the caller, which names the
//! paths through the callee that it stands for.

mod export;
mod key_paths;

use flowc_vm::migrate::{flow_files, prompt_files, system_variables};
use flowc_vm::{Program, Value, bytecode};

use crate::Sources;
use crate::diagnostic::Report;
use crate::ir::NodeKind;
use crate::lower::lowered;

/// A position within a node, or one of the exits below.
pub type Point = u32;

/// The point at which every call returns.
pub const RETURNS: Point = 0;
/// The point at which a call fails with an error that the handler of its `start` node can still catch.
pub const FAILS: Point = 1;
/// The point at which a call fails after a `jumpFlow`, where that handler no longer applies.
pub const ESCAPES: Point = 2;
/// The point at which a global node returns to the question that it interrupted.
pub const RESUMES: Point = 3;

/// The model of a project. Its parts refer to one another by index.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The nodes of all files.
    pub nodes: Vec<Node>,
    /// The entries of all files.
    pub entries: Vec<Entry>,
    /// Every variable that a node reads or writes.
    pub variables: Vec<Variable>,
    /// The node that each point belongs to. The exits have none.
    pub points: Vec<Option<usize>>,
    /// The edges of the graph.
    pub steps: Vec<Step>,
    /// The reads of variables.
    pub reads: Vec<Read>,
    /// The writes of variables.
    pub writes: Vec<Write>,
}

/// Returns the model of a project, or `None` if a part of the project cannot be read.
pub fn model(sources: &Sources) -> Option<Model> {
    let project = crate::read::read(sources, &mut Report::default());
    export::export(&project, sources)
}

/// Returns the model of the sources that a program was compiled from.
pub fn model_of_program(program: &Program) -> Option<Model> {
    model(&sources_of(program))
}

fn sources_of(program: &Program) -> Sources {
    let mut sources = Sources::new();
    flow_files(program).for_each(|(name, text)| _ = sources.add_flow(name, text));
    prompt_files(program).for_each(|(name, text)| _ = sources.add_prompt(name, text));
    system_variables(program).for_each(|name| _ = sources.declare_system_variable(name));
    sources
}

/// Returns the declarations under an entry's `input`. The bytecode has only those that can reject or change a value.
pub fn declared_input(program: &Program, entry: &str) -> Vec<bytecode::Variable> {
    let project = crate::read::read(&sources_of(program), &mut Report::default());
    match project.entries.iter().find(|found| found.name == entry).map(|entry| &project.start(entry).kind) {
        Some(NodeKind::Start { input, .. }) => input.iter().map(lowered).collect(),
        _ => Vec::new(),
    }
}

/// An entry, at which a run or a call starts.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The name, in the form `<Controller>-<label>`.
    pub name: String,
    /// The `start` node.
    pub start: usize,
    /// The point at which a call begins, before it has its parameters.
    pub point: Point,
    /// The declarations of the parameters.
    pub parameters: Vec<bytecode::Variable>,
    /// Whether nothing calls the entry, except from within its own cycle of calls.
    pub is_root: bool,
}

/// One node.
#[derive(Clone, Debug)]
pub struct Node {
    /// The position of the node's file among the sources.
    pub file: usize,
    /// The name of that file's controller.
    pub controller: String,
    /// The node's id.
    pub id: String,
    /// What the node does.
    pub action: Action,
    /// The point at which control enters the node.
    pub point: Point,
    /// The point at which the node waits for its answer, its call or its branches.
    pub wait_point: Point,
    /// The nodes that can come next in the same call, including handlers and global nodes.
    pub successors: Vec<usize>,
    /// The edges that the node's text gives, including `onError`.
    pub edges: Vec<Edge>,
    /// The entries that the node may run, in the order of its branches or tools.
    pub calls: Vec<usize>,
    /// Those of its `calls` that are handoffs, which replace the running call as a jump does.
    pub handoffs: Vec<usize>,
    /// The names and values under `args`, if the node calls an entry.
    pub arguments: Vec<(String, Definition)>,
    /// The value under `return`, if this is an `end` node.
    pub returns: Option<Definition>,
    /// A hash of the prompts or the code of an `agent`, `ask` or `script` node, including their literal text.
    pub content: Option<u64>,
    /// The declarations under `extract`.
    pub extract: Vec<bytecode::Variable>,
    /// Whether the node has `retry`, and so may evaluate its fields again.
    pub retries: bool,
    /// The keys that the node reads inside values, such as `total` in `order.total`.
    pub keys_read: Vec<String>,
    /// The keys whose presence the node tests, with `in` or `get`.
    pub keys_tested: Vec<String>,
}

/// A connection from one node to another.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The name of the output, which is unique in its node.
    pub output: String,
    /// The node that the edge leads to.
    pub target: usize,
    /// Whether the edge begins the next iteration of a loop.
    pub continues: bool,
}

/// How a node computes a value.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    /// A hash of the expressions, paths and names that are involved. It leaves out literal text.
    pub fingerprint: u64,
    /// The reads that the value is computed from. The fields of a request are not among them.
    pub inputs: Vec<usize>,
}

/// The kinds of node that differ for a migration.
#[derive(Clone, Debug)]
pub enum Action {
    /// A `tool` node, with the tool's name.
    Tool(String),
    /// An `http` node, with the source text of its method and URL, and whether it has `fullResponse`.
    Http(String),
    /// An `ask` node, with its `to`.
    Ask(Option<String>),
    /// An `agent` node.
    Agent,
    /// A `script` node.
    Script,
    /// A `runFlow` node.
    Call,
    /// A `jumpFlow` node.
    Jump,
    /// A `parallel` node.
    Parallel {
        /// What each branch inherits, and whether it has a session of its own.
        branches: Vec<(bytecode::Inherit, bool)>,
        /// The keys below `dictionary` at which the node stores its result. There are none if it has no `assignTo`.
        target: Vec<String>,
    },
    /// A `parallelContext` node.
    Clones {
        /// The keys below `dictionary` at which the node finds its elements and stores its result.
        target: Vec<String>,
    },
    /// A `loop` or `for` node.
    Loop {
        /// The point at which it takes its next element.
        next_iteration: Point,
        /// The type of its elements.
        element: Shape,
    },
    /// Any other node.
    Other,
}

/// Where a variable lives. The variants go from the most widely shared to the least, so a callee that shares one scope
/// with its caller shares the earlier ones too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// The `agent.` variables of the controller with this name.
    Agent(String),
    /// The `conv.` variables.
    Conversation,
    /// The session.
    Session,
    /// The keys of `dictionary.inheritDictionary`.
    Inherited,
    /// The dictionary.
    Dictionary,
    /// The positions of a call's loops. Each has the id of its loop as its name.
    Loop,
    /// The locals of a call.
    Local,
}

/// A name in a scope. It means the same in every version of a project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable {
    /// Where the variable lives.
    pub scope: Scope,
    /// The name, without the prefix of the scope.
    pub name: String,
}

/// An edge of the graph.
#[derive(Clone, Debug)]
pub struct Step {
    /// Where the step starts.
    pub from: Point,
    /// Where the step ends.
    pub to: Point,
    /// The paths that the step stands for, if it is a call.
    pub summary: Option<Summary>,
    /// Whether the step is taken because its node failed.
    pub is_error: bool,
    /// What the step does, apart from those paths.
    pub effects: Vec<Effect>,
}

/// All paths from one point to an exit.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The point at which the paths start.
    pub from: Point,
    /// The exit at which they end.
    pub exit: Point,
    /// The last scope that those paths share with the caller.
    pub shared: Scope,
}

/// What a step does to the variables.
#[derive(Clone, Debug)]
pub enum Effect {
    /// The step makes the write with this index.
    Writes(usize),
    /// The step is taken only if the variable with this index is set.
    RequiresSet(usize),
    /// The script of this node may set any variable of the scope.
    MayWriteAnything(usize, Scope),
}

/// One read of a variable.
#[derive(Clone, Debug)]
pub struct Read {
    /// The variable.
    pub variable: usize,
    /// The node whose text has the read.
    pub node: usize,
    /// The point at which the value is taken.
    pub point: Point,
    /// The keys that lead to the part of the value that is used. There are none if all of it may be used.
    pub path: Vec<String>,
    /// Whether the read tolerates that the last key of `path` is missing.
    pub is_last_key_optional: bool,
    /// What happens if the variable is not set.
    pub if_unset: IfUnset,
    /// A hash of the whole expression around the read. It leaves out literal text.
    pub expression: u64,
}

/// What a read does if its variable is not set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IfUnset {
    /// It raises an error.
    Fails,
    /// It is a placeholder, and gives null.
    GivesNull,
    /// It is a placeholder whose null is only tested, or replaced by a default.
    TestsNull,
    /// The flow provides for that case explicitly, as it does with `get` or behind `sys.exists`.
    Handled,
    /// The read is a test such as `sys.exists`, which does not use the value at all.
    Reports,
}

/// One write of a variable.
#[derive(Clone, Debug)]
pub struct Write {
    /// The variable.
    pub variable: usize,
    /// The node that writes.
    pub node: usize,
    /// Whether the variable is certain to be set afterwards, to a value that `shape` describes completely.
    pub defines: bool,
    /// Whether the flow has no further need of an earlier value.
    pub replaces: bool,
    /// Whether the write is an `input` without a default, which checks a value and never sets one.
    pub only_declares: bool,
    /// The type of the variable afterwards.
    pub shape: Shape,
    /// How the node computes what it writes.
    pub definition: Definition,
}

/// A type that the checker has inferred. It may include values that no run produces, but it never omits one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// The kinds of value that are ruled out, as [`Value::description`] names them.
    pub excluded: Vec<&'static str>,
    /// The kinds of value that remain, as a phrase such as "text or null".
    pub description: String,
    /// The values that a text or a number must be among. There are none if it is not restricted.
    pub choices: Vec<Value>,
    /// Whether a number must be an integer.
    pub is_integer: bool,
    /// The bounds and the pattern that the value meets, if a declaration has checked any.
    pub constraints: Option<Box<flowc_vm::bytecode::Constraints>>,
    /// The type of the elements, if the value is an array.
    pub item: Option<Box<Shape>>,
    /// The keys that the flow gives the value, if it is an object. It may have others.
    pub members: Vec<(String, Shape)>,
}

impl Shape {
    /// Returns the type of a key that the flow gives the value.
    pub fn member(&self, key: &str) -> Option<&Shape> {
        self.members.iter().find(|(name, _)| name == key).map(|(_, member)| member)
    }
}
