//! The tables that make up a compiled program.
//!
//! An [`Image`] holds the code and everything that the code refers to by index. It alone decides what a program does,
//! so the program's hash covers only the image. The [`SourceMap`] is stored beside it, and is used only to show where
//! an error happened.
//!
//! The code is one flat list of instructions. [`Unit`]s and [`Node`]s each partition that list, and record only their
//! first address. A binary search therefore maps an address to its node, and so to the node's error handler, timeout
//! and retry policy. No instruction has to run to set those up.

use super::{Address, Key, Op, Path, Slot, Variable};
use crate::wire::wire_struct;
use crate::{ErrorKind, Value};

/// The code and tables of a program.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// The instructions of all flows.
    pub code: Vec<Op>,
    /// The values that `Source::Constant` refers to.
    pub constants: Vec<Value>,
    /// The keys that `Source::Lookup` and `Sink::Key` refer to.
    pub keys: Vec<Key>,
    /// The paths that `Source::Path` and `Sink::Path` refer to.
    pub paths: Vec<Path>,
    /// The names of the controllers, one for each source file.
    pub controllers: Vec<Key>,
    /// The units, in address order. Together they cover the code.
    pub units: Vec<Unit>,
    /// The nodes, in address order. Together they cover the code.
    pub nodes: Vec<Node>,
    /// The entry points, one for each `start` node.
    pub entries: Vec<Entry>,
    /// The variables that the host can set when it starts a run.
    pub variables: Vec<HostVariable>,
    /// The name and text of each script module, sorted by name.
    pub scripts: Vec<(String, String)>,
}
wire_struct!(Image { code, constants, keys, paths, controllers, units, nodes, entries, variables, scripts });

/// A connected group of nodes in one file. It is the bytecode's equivalent of a function, but may have several entries.
/// Its nodes share one layout of locals, because several entries may reach the same node.
#[derive(Clone, Debug)]
pub struct Unit {
    /// The unit's first instruction.
    pub start: Address,
    /// The unit's file, as an index into [`Image::controllers`].
    pub controller: u32,
    /// The name of each slot. The names of the compiler's temporaries start with `#`.
    pub locals: Vec<Key>,
    /// The slot in which an error handler receives `exc`, if any code reads it.
    pub exc: Option<Slot>,
}
wire_struct!(Unit { start, controller, locals, exc });

/// The instructions of one node of a flow graph, and how their errors are handled.
#[derive(Clone, Debug)]
pub struct Node {
    /// The node's first instruction.
    pub start: Address,
    /// The instruction whose execution a trace reports as a visit. A loop executes it on every iteration.
    pub visit: Address,
    /// The node's id in its file.
    pub id: Key,
    /// The node's type, such as `tool`.
    pub kind: Key,
    /// The start of the node's error handler.
    pub on_error: Option<Address>,
    /// How long the node waits for the answer to a request.
    pub timeout_ms: Option<u64>,
    /// The node's retry policy.
    pub retry: Option<Box<Retry>>,
}
wire_struct!(Node { start, visit, id, kind, on_error, timeout_ms, retry });

/// A node's retry policy.
#[derive(Clone, Debug)]
pub struct Retry {
    /// The address at which each attempt begins.
    pub restart: Address,
    /// The end of the code that may be retried. From this address on the node has succeeded, so a retry would repeat
    /// its effect.
    pub end: Address,
    /// The maximum number of attempts.
    pub attempts: u32,
    /// The delay before the first retry. It doubles for each later one.
    pub backoff_ms: u64,
    /// The kinds of error to retry. `None` means the errors that are marked as transient.
    pub on: Option<Vec<ErrorKind>>,
}
wire_struct!(Retry { restart, end, attempts, backoff_ms, on });

/// A point at which a run or a call can begin.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The entry's full name, such as `Orders-Main`.
    pub name: String,
    /// An index into [`Image::units`].
    pub unit: u32,
    /// The entry's first instruction.
    pub start: Address,
    /// The handler for errors that no node handles.
    pub on_error: Option<Address>,
    /// The slot that receives each argument.
    pub parameters: Vec<Slot>,
    /// Whether the entry is a root of the call graph: nothing calls it, except from within its own cycle of calls.
    pub is_root: bool,
}
wire_struct!(Entry { name, unit, start, on_error, parameters, is_root });

/// A variable that the host sets at the start of a run.
#[derive(Clone, Debug)]
pub struct HostVariable {
    /// The controller that declares the variable, or `None` for a system variable of the embedder.
    pub controller: Option<u32>,
    /// The declaration.
    pub variable: Variable,
}
wire_struct!(HostVariable { controller, variable });

/// Maps code back to the source. It is read only to show a failure, and is not part of a program's hash.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// The name and text of each controller's file.
    pub files: Vec<(String, String)>,
    /// The byte offset and length of the source of each instruction.
    pub code: Vec<(u32, u32)>,
    /// The byte offset and length of the source of each path.
    pub paths: Vec<(u32, u32)>,
    /// The prompt files, in order of their offsets.
    pub prompt_files: Vec<PromptFile>,
    /// The conditional outputs of all nodes, in address order, from which a trace names edges. They are not stored, so a
    /// program that was loaded from bytes has `None`.
    pub choices: Option<Vec<Choice>>,
}
wire_struct!(SourceMap { files, code, paths } since 2 { prompt_files } unstored { choices });

/// A template file that a prompt uses. Its text has a range of offsets of its own, above those of every flow file.
#[derive(Clone, Debug)]
pub struct PromptFile {
    /// The file's path below the project's root.
    pub name: String,
    /// The file's text.
    pub text: String,
    /// The offset that stands for the first byte of the text.
    pub start: u32,
}
wire_struct!(PromptFile { name, text, start });

impl PromptFile {
    /// Returns the index of the file to which an offset belongs, or `None` for an offset in a flow file.
    pub fn index_at(files: &[PromptFile], offset: u32) -> Option<usize> {
        files.partition_point(|file| file.start <= offset).checked_sub(1)
    }
}

/// The code of an output that a node takes if a test holds: the test, and the way out of the node.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// The address after the last instruction of that code.
    pub end: Address,
    /// Which output it is.
    pub kind: crate::EdgeKind,
}

impl Image {
    /// Returns the node that contains an address.
    pub(crate) fn node_at(&self, address: u32) -> &Node {
        &self.nodes[self.nodes.partition_point(|node| node.start.0 <= address) - 1]
    }

    /// Returns the addresses that follow this one within its node.
    pub(crate) fn rest_of_node(&self, address: u32) -> std::ops::Range<u32> {
        let next_node = self.nodes.get(self.nodes.partition_point(|node| node.start.0 <= address));
        address + 1..next_node.map_or(self.code.len() as u32, |node| node.start.0)
    }

    /// Copies the `remember` flag of each `Deliver` to the `Agent` before it. The `Agent` needs the flag because it can
    /// extend the transcript before its answer is delivered.
    pub(crate) fn link_agents(&mut self) {
        let mut remembers = false;
        for op in self.code.iter_mut().rev() {
            match op {
                Op::Deliver { remember, .. } => remembers = *remember,
                Op::Agent { agent } => agent.writes_history = remembers,
                _ => {}
            }
        }
    }

    /// Returns the operand of each `Agent` instruction.
    pub(crate) fn agents(&self) -> impl Iterator<Item = &super::Agent> {
        self.code.iter().filter_map(|op| if let Op::Agent { agent } = op { Some(&**agent) } else { None })
    }

    /// Returns the unit that contains an entry.
    pub(crate) fn unit_of(&self, entry: u32) -> &Unit {
        &self.units[self.entries[entry as usize].unit as usize]
    }

    /// Returns the names of an entry's parameters, in order.
    pub(crate) fn parameter_names(&self, entry: u32) -> impl Iterator<Item = &str> {
        let locals = &self.unit_of(entry).locals;
        self.entries[entry as usize].parameters.iter().map(|slot| locals[slot.0 as usize].as_str())
    }

    /// Returns the addresses of a unit's instructions.
    pub(crate) fn addresses(&self, unit: usize) -> std::ops::Range<u32> {
        self.units[unit].start.0..self.units.get(unit + 1).map_or(self.code.len() as u32, |next| next.start.0)
    }
}
