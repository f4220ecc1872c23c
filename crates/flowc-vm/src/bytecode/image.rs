//! A whole program as tables.

use super::{Address, Key, Op, Path, Slot, Variable};
use crate::wire::wire_struct;
use crate::{ErrorKind, Value};

/// Everything that decides what a program does.
#[derive(Clone, Debug, Default)]
pub struct Image {
    pub code: Vec<Op>,
    pub constants: Vec<Value>,
    pub keys: Vec<Key>,
    pub paths: Vec<Path>,
    /// The names of the controllers, one for each source file.
    pub controllers: Vec<Key>,
    /// In address order, and together they cover the code.
    pub units: Vec<Unit>,
    /// Likewise.
    pub nodes: Vec<Node>,
    pub entries: Vec<Entry>,
    pub variables: Vec<HostVariable>,
    /// The name and text of each script module, in order of name.
    pub scripts: Vec<(String, String)>,
}
wire_struct!(Image { code, constants, keys, paths, controllers, units, nodes, entries, variables, scripts });

/// Nodes of one file that edges connect. They share a layout of locals, since several entries may reach one node.
#[derive(Clone, Debug)]
pub struct Unit {
    pub start: Address,
    pub controller: u32,
    /// The name of each slot. Those of the compiler's own slots start with `#`.
    pub locals: Vec<Key>,
    /// Where a handler finds `exc`, if anything reads it.
    pub exc: Option<Slot>,
}
wire_struct!(Unit { start, controller, locals, exc });

#[derive(Clone, Debug)]
pub struct Node {
    pub start: Address,
    /// The instruction whose running counts as a visit in a trace. For a loop that is each pass.
    pub visit: Address,
    pub id: Key,
    pub kind: Key,
    pub on_error: Option<Address>,
    pub timeout_ms: Option<u64>,
    pub retry: Option<Box<Retry>>,
}
wire_struct!(Node { start, visit, id, kind, on_error, timeout_ms, retry });

#[derive(Clone, Debug)]
pub struct Retry {
    /// Where an attempt begins.
    pub restart: Address,
    /// An error from here on comes after the node has succeeded, so trying again would repeat its effect.
    pub end: Address,
    pub attempts: u32,
    pub backoff_ms: u64,
    pub on: Option<Vec<ErrorKind>>,
}
wire_struct!(Retry { restart, end, attempts, backoff_ms, on });

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub unit: u32,
    pub start: Address,
    pub on_error: Option<Address>,
    pub parameters: Vec<Slot>,
    /// Nothing outside its own cycle calls it.
    pub is_root: bool,
}
wire_struct!(Entry { name, unit, start, on_error, parameters, is_root });

/// A variable that the host sets at the start of a run.
#[derive(Clone, Debug)]
pub struct HostVariable {
    /// The controller that declares it; none for the embedder's own system variables.
    pub controller: Option<u32>,
    pub variable: Variable,
}
wire_struct!(HostVariable { controller, variable });

/// Where the code came from. It is read only to show a failure, and is no part of a program's identity.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// The name and text of each controller's file.
    pub files: Vec<(String, String)>,
    /// The byte offset and length of the source of each instruction.
    pub code: Vec<(u32, u32)>,
    /// Likewise of each path.
    pub paths: Vec<(u32, u32)>,
}
wire_struct!(SourceMap { files, code, paths });

impl Image {
    pub(crate) fn node_at(&self, address: u32) -> &Node {
        &self.nodes[self.nodes.partition_point(|node| node.start.0 <= address) - 1]
    }

    /// The addresses that follow this one within its node.
    pub(crate) fn rest_of_node(&self, address: u32) -> std::ops::Range<u32> {
        let next_node = self.nodes.get(self.nodes.partition_point(|node| node.start.0 <= address));
        address + 1..next_node.map_or(self.code.len() as u32, |node| node.start.0)
    }

    /// Tells each `Agent` instruction whether its node extends the transcript, which it does before it delivers.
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

    pub(crate) fn unit_of(&self, entry: u32) -> &Unit {
        &self.units[self.entries[entry as usize].unit as usize]
    }

    pub(crate) fn addresses(&self, unit: usize) -> std::ops::Range<u32> {
        self.units[unit].start.0..self.units.get(unit + 1).map_or(self.code.len() as u32, |next| next.start.0)
    }
}
