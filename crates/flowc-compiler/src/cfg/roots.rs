//! Finds the entries at which a run is likely to start.
//!
//! The host can start any entry, but the checks give better results if they assume that a helper is only reached
//! through its callers. A *root* is an entry that is not called from outside its own cycle of calls.

use foldhash::{HashMap, HashSet};

use super::Cfg;
use crate::graph::Vertex;
use crate::ir::{Entry, EntryId, NodeKind};

#[derive(Default)]
pub(crate) struct Roots(Vec<Role>);

#[derive(Clone, Copy, Default)]
struct Role {
    is_root: bool,
    /// Among roots that call one another, the preferred ones are those that are labelled `Main` or never called. If
    /// there are none, they are those that declare `input`, and otherwise the first of each file.
    is_preferred: bool,
    /// Whether an agent can hand a conversation to the entry.
    is_handoff_target: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Other,
    FirstOfFile,
    DeclaresInput,
    /// The entry is labelled `Main`, or is never called.
    Main,
}

impl Roots {
    pub(super) fn of(cfg: &Cfg<'_>) -> Roots {
        let project = cfg.project;
        let is_called = |entry: u32| !cfg.incoming.get(cfg.entry_point(EntryId(entry))).is_empty();
        let has_caller = Vec::from_iter((0..project.entries.len() as u32).map(is_called));
        let cycles = root_cycles(cfg, &has_caller);
        let mut seen = HashSet::default();
        let priority = |((entry, cycle), &has_caller): ((&Entry, &Option<Vertex>), &bool)| {
            let is_first = seen.insert((*cycle, entry.file));
            match &project.start(entry).kind {
                NodeKind::Start { label, .. } if !has_caller || label.text.eq_ignore_ascii_case("main") => {
                    Priority::Main
                }
                NodeKind::Start { input, .. } if !input.is_empty() => Priority::DeclaresInput,
                _ if is_first => Priority::FirstOfFile,
                _ => Priority::Other,
            }
        };
        let priorities: Vec<_> = project.entries.iter().zip(&cycles).zip(&has_caller).map(priority).collect();
        let mut best: HashMap<Option<Vertex>, Priority> = HashMap::default();
        for (&cycle, &priority) in cycles.iter().zip(&priorities) {
            best.entry(cycle).and_modify(|best| *best = priority.max(*best)).or_insert(priority);
        }
        let role = |(cycle, priority): (&Option<Vertex>, Priority)| Role {
            is_root: cycle.is_some(),
            is_preferred: cycle.is_some() && best[cycle] == priority,
            is_handoff_target: false,
        };
        let mut roles = Vec::from_iter(cycles.iter().zip(priorities).map(role));
        for entry in project.nodes().flat_map(|(_, node)| node.handoffs()).filter_map(|name| name.entry) {
            roles[entry.0 as usize].is_handoff_target = true;
        }
        Roots(roles)
    }

    pub fn is_root(&self, entry: EntryId) -> bool {
        self.0[entry.0 as usize].is_root
    }

    pub fn is_handoff_target(&self, entry: EntryId) -> bool {
        self.0[entry.0 as usize].is_handoff_target
    }

    /// Whether a run that names no entry may start here.
    ///
    /// These are the roots. But where agents hand off to each other, all their entries are roots, so only the preferred
    /// ones count.
    pub fn is_default(&self, entry: EntryId) -> bool {
        let role = self.0[entry.0 as usize];
        if role.is_handoff_target { role.is_preferred } else { role.is_root }
    }

    /// Whether the checks assume that a run starts here.
    pub(super) fn starts_runs(&self, entry: EntryId) -> bool {
        self.0[entry.0 as usize].is_preferred || self.is_handoff_target(entry)
    }
}

/// Returns the cycle of each entry that is a root, and `None` for the other entries.
fn root_cycles(cfg: &Cfg<'_>, has_caller: &[bool]) -> Vec<Option<Vertex>> {
    // A single entry is a root, and so is every entry of a project that has no calls.
    if has_caller.len() == 1 || !has_caller.contains(&true) {
        return (0..has_caller.len() as Vertex).map(Some).collect();
    }
    let cycles = cfg.project.entries.iter().map(|entry| cfg.structure.cycle(cfg.node_point(entry.site())));
    let is_called_from_outside = |&(entry, cycle): &(u32, Vertex)| {
        cfg.steps_to(cfg.entry_point(EntryId(entry))).any(|step| cfg.structure.cycle(step.from) != cycle)
    };
    let called: HashSet<_> = (0..).zip(cycles.clone()).filter(is_called_from_outside).map(|(_, cycle)| cycle).collect();
    // An entry that nothing calls is always a root, even if an edge to its `start` node puts it in a called cycle.
    let root_cycle = |(cycle, &has_caller): (Vertex, &bool)| (!has_caller || !called.contains(&cycle)).then_some(cycle);
    cycles.zip(has_caller).map(root_cycle).collect()
}
