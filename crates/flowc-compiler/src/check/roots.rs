//! Finds the entries at which a run is likely to start.
//!
//! The host can start any entry, but the checks give better results if they assume that a helper is only reached
//! through its callers. A *root* is an entry that is not called from outside its own cycle of calls. The cycles are the
//! strongly connected components of a graph that holds the edges and calls of the whole project.

use foldhash::{HashMap, HashSet};

use crate::call_graph::CallGraph;
use crate::graph::Vertex;
use crate::ir::{Entry, NodeKind, Project};

/// Returns, for each entry, whether it is a root.
pub(super) fn root_entries(project: &Project) -> Vec<bool> {
    root_cycles(project).iter().map(Option::is_some).collect()
}

/// Returns, for each entry, whether a run that names no entry may start there.
///
/// These are the roots. But where agents hand off to each other, all their entries are roots, so only the preferred ones count.
pub(crate) fn default_entries(project: &Project) -> Vec<bool> {
    let (mut defaults, mut targets) = (root_entries(project), handoff_targets(project).peekable());
    if targets.peek().is_some() {
        let preferred = preferred_roots(project);
        targets.for_each(|entry| defaults[entry] = preferred[entry]);
    }
    defaults
}

/// Returns, for each entry, whether a run is assumed to start there. These are the preferred roots, and each entry to which
/// an agent can hand a conversation.
pub(super) fn starting_entries(project: &Project) -> Vec<bool> {
    let mut starts = preferred_roots(project);
    handoff_targets(project).for_each(|entry| starts[entry] = true);
    starts
}

fn handoff_targets(project: &Project) -> impl Iterator<Item = usize> {
    let handoffs = project.files.iter().flat_map(|file| &file.nodes).flat_map(|node| node.kind.handoffs());
    handoffs.filter_map(|name| Some(name.entry?.0 as usize))
}

/// Among roots that call one another, prefers the ones that are labelled `Main` or never called. If there are none, it
/// prefers the ones that declare `input`, and otherwise the first of each file.
fn preferred_roots(project: &Project) -> Vec<bool> {
    let cycles = root_cycles(project);
    let mut seen = HashSet::default();
    let priority = |((entry, cycle), has_caller): ((&Entry, &Option<Vertex>), bool)| {
        let is_first = seen.insert((*cycle, entry.file));
        match &project.start(entry).kind {
            NodeKind::Start { label, .. } if !has_caller || label.text.eq_ignore_ascii_case("main") => 3,
            NodeKind::Start { input, .. } if !input.is_empty() => 2,
            _ => u8::from(is_first),
        }
    };
    let priorities: Vec<u8> = project.entries.iter().zip(&cycles).zip(called_entries(project)).map(priority).collect();
    let mut best: HashMap<Option<Vertex>, u8> = HashMap::default();
    for (&cycle, &priority) in cycles.iter().zip(&priorities) {
        best.entry(cycle).and_modify(|best| *best = priority.max(*best)).or_insert(priority);
    }
    cycles.iter().zip(priorities).map(|(cycle, priority)| cycle.is_some() && best[cycle] == priority).collect()
}

/// Returns the component of each entry that is a root, and `None` for the other entries.
fn root_cycles(project: &Project) -> Vec<Option<Vertex>> {
    let has_caller = called_entries(project);
    // A single entry is a root, and so is every entry of a project that has no calls.
    if has_caller.len() == 1 || !has_caller.contains(&true) {
        return (0..has_caller.len() as Vertex).map(Some).collect();
    }
    let call_graph = CallGraph::of(project);
    let components = call_graph.graph.strong_components();
    let mut is_called = vec![false; components.len()];
    for &(from, to) in &call_graph.calls {
        let (from, to) = (components[from as usize], components[to as usize]);
        is_called[to as usize] |= from != to;
    }
    let cycles = project.entries.iter().map(|entry| components[call_graph.start(entry) as usize]);
    // An entry that nothing calls is always a root, even if an edge to its `start` node puts it in a called component.
    let cycles = cycles.zip(has_caller);
    cycles.map(|(cycle, has_caller)| (!has_caller || !is_called[cycle as usize]).then_some(cycle)).collect()
}

/// Returns, for each entry, whether any node calls it.
fn called_entries(project: &Project) -> Vec<bool> {
    let mut has_caller = vec![false; project.entries.len()];
    let names = project.files.iter().flat_map(|file| &file.nodes).flat_map(|node| node.kind.entry_names());
    names.filter_map(|name| name.entry).for_each(|entry| has_caller[entry.0 as usize] = true);
    has_caller
}
