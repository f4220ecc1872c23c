//! Which entries nothing outside their own cycle calls.

use super::graph::{Graph, Search, Vertex};
use crate::ir::{Entry, Project};

/// For each entry, whether it is a root.
pub(crate) fn root_entries(project: &Project) -> Vec<bool> {
    if project.entries.len() == 1 {
        return vec![true];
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
    project.entries.iter().map(|entry| !is_called[components[start(entry) as usize] as usize]).collect()
}
