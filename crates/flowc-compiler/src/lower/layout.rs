//! Splits a file into units, and orders the nodes of each.
//!
//! A unit is a group of nodes that edges connect, and its nodes share one table of locals. Keeping unconnected entries
//! in separate units keeps the frame of each call small. Within a unit, the nodes are in depth-first order, so most
//! nodes are followed by one of their successors and can fall through to it without a jump.

use crate::graph::{Graph, Vertex, connected_components};
use crate::ir::{File, NodeId, NodeKind};

/// Returns the nodes of each unit, in the order in which their code is emitted.
pub(crate) fn units(file: &File) -> Vec<Vec<NodeId>> {
    let count = file.nodes.len() as Vertex;
    let nodes = || (0..count).zip(&file.nodes);
    let mut edges = Vec::new();
    for (vertex, node) in nodes() {
        let first = edges.len();
        edges.extend(node.edges().filter_map(|edge| Some((vertex, edge.target?.0))));
        // A `switch` falls through to its last output, and every other node to its first.
        if matches!(node.kind, NodeKind::Switch { .. }) {
            edges[first..].reverse();
        }
    }

    // Any question can jump to any global node, so they all belong to one unit.
    let first_global = nodes().find(|(_, node)| node.global.is_some()).map(|(vertex, _)| vertex);
    let interruptions = nodes().filter(|(_, node)| node.global.is_some() || node.kind.asks_user());
    let interruptions = interruptions.filter_map(|(vertex, _)| Some((vertex, first_global?)));
    let components = connected_components(count, edges.iter().copied().chain(interruptions));

    // An extra root vertex leads to the entries first, and then to every other node.
    let starts = nodes().filter(|(_, node)| matches!(node.kind, NodeKind::Start { .. })).map(|(vertex, _)| vertex);
    edges.extend(starts.chain(0..count).map(|vertex| (count, vertex)));

    let mut units: Vec<Vec<NodeId>> = Vec::new();
    let mut unit_of_component = vec![None; file.nodes.len()];
    for vertex in Graph::from_edges(count + 1, edges).preorder(count).into_iter().skip(1) {
        let unit = *unit_of_component[components[vertex as usize] as usize].get_or_insert_with(|| {
            units.push(Vec::new());
            units.len() - 1
        });
        units[unit].push(NodeId(vertex));
    }
    units
}
