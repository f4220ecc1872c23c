//! Which entries nothing outside their own cycle calls.

use foldhash::{HashMap, HashSet};

use super::graph::{Graph, Search, Vertex};
use crate::ir::{Entry, NodeKind, Project};

/// For each entry, whether it is a root.
pub(crate) fn root_entries(project: &Project) -> Vec<bool> {
    root_cycles(project).iter().map(Option::is_some).collect()
}

/// For each entry, whether a run is taken to begin there. Of roots that lead to one another, that is any that is
/// labelled `Main` or never called; failing that, any that declares `input`; failing that, the first of each file.
pub(super) fn opening_entries(project: &Project) -> Vec<bool> {
    let cycles = root_cycles(project);
    let mut seen = HashSet::default();
    let claim = |((entry, cycle), is_named): ((&Entry, &Option<Vertex>), bool)| {
        let is_first = seen.insert((*cycle, entry.file));
        match &project.start(entry).kind {
            NodeKind::Start { label, .. } if !is_named || label.text.eq_ignore_ascii_case("main") => 3,
            NodeKind::Start { input, .. } if !input.is_empty() => 2,
            _ => u8::from(is_first),
        }
    };
    let claims: Vec<u8> = project.entries.iter().zip(&cycles).zip(named_entries(project)).map(claim).collect();
    let mut best: HashMap<Option<Vertex>, u8> = HashMap::default();
    for (&cycle, &claim) in cycles.iter().zip(&claims) {
        best.entry(cycle).and_modify(|best| *best = claim.max(*best)).or_insert(claim);
    }
    cycles.iter().zip(claims).map(|(cycle, claim)| cycle.is_some() && best[cycle] == claim).collect()
}

/// For each entry that is a root, a label that it shares with the others of its cycle.
fn root_cycles(project: &Project) -> Vec<Option<Vertex>> {
    if project.entries.len() == 1 {
        return vec![Some(0)];
    }
    // Vertex 0 leads to every entry. Each file then has its nodes, and a hub between its asks and its global nodes.
    let mut count: Vertex = 1;
    let mut firsts = Vec::new();
    for file in &project.files {
        firsts.push(count);
        count += file.nodes.len() as Vertex + 1;
    }
    let start = |entry: &Entry| firsts[entry.file.0 as usize] + entry.start.0;

    let mut edges: Vec<(Vertex, Vertex)> = project.entries.iter().map(|entry| (0, start(entry))).collect();
    let mut calls = Vec::new();
    for (file, &first) in project.files.iter().zip(&firsts) {
        let hub = first + file.nodes.len() as Vertex;
        for (vertex, node) in (first..).zip(&file.nodes) {
            edges.extend(node.edges().filter_map(|edge| Some((vertex, first + edge.target?.0))));
            edges.extend(node.kind.asks_user().then_some((vertex, hub)));
            edges.extend(node.global.is_some().then_some((hub, vertex)));
            let called = node.kind.entry_names().into_iter().filter_map(|name| name.entry);
            calls.extend(called.map(|entry| (vertex, start(&project.entries[entry.0 as usize]))));
        }
    }
    edges.extend(&calls);

    let graph = Graph::from_edges(count, &edges);
    let components = Search::of(&graph).components(&graph);
    let mut is_called = vec![false; graph.len()];
    for (from, to) in calls {
        let (from, to) = (components[from as usize], components[to as usize]);
        is_called[to as usize] |= from != to;
    }
    let cycles = project.entries.iter().map(|entry| components[start(entry) as usize]);
    // An edge to its `start` node may have drawn an entry that nothing calls into a cycle that something does.
    let cycles = cycles.zip(named_entries(project));
    cycles.map(|(cycle, is_named)| (!is_named || !is_called[cycle as usize]).then_some(cycle)).collect()
}

/// For each entry, whether any node calls it.
fn named_entries(project: &Project) -> Vec<bool> {
    let mut is_named = vec![false; project.entries.len()];
    let names = project.files.iter().flat_map(|file| &file.nodes).flat_map(|node| node.kind.entry_names());
    names.filter_map(|name| name.entry).for_each(|entry| is_named[entry.0 as usize] = true);
    is_named
}
