//! Splits a file into units, and orders the nodes of each.
//!
//! A unit is a group of nodes that edges connect, and its nodes share one table of locals. Keeping unconnected entries
//! in separate units keeps the frame of each call small. Within a unit, the nodes are in depth-first order, so most
//! nodes are followed by one of their successors and can fall through to it without a jump.

use foldhash::HashMap;

use crate::cfg::Cfg;
use crate::ir::{FileId, NodeId, NodeKind, Site};

/// Returns the nodes of each unit of a file, in the order in which their code is emitted.
pub(super) fn units(cfg: &Cfg<'_>, id: FileId) -> Vec<Vec<NodeId>> {
    let file = cfg.project.file(id);
    let all = (0..file.nodes.len() as u32).map(NodeId);
    let starts = all.clone().filter(|&node| matches!(file.node(node).kind, NodeKind::Start { .. }));
    let mut pending = Vec::from_iter(starts.chain(all).rev());
    let (mut units, mut numbers) = (Vec::<Vec<_>>::new(), HashMap::default());
    let mut is_placed = vec![false; file.nodes.len()];
    while let Some(node) = pending.pop() {
        if std::mem::replace(&mut is_placed[node.0 as usize], true) {
            continue;
        }
        let number = *numbers.entry(cfg.unit(cfg.node_point(Site { file: id, node }))).or_insert(units.len());
        units.resize_with(units.len().max(number + 1), Vec::new);
        units[number].push(node);
        // A `switch` falls through to its last output, and every other node to its first.
        let targets = file.node(node).edges().filter_map(|edge| edge.target);
        match file.node(node).kind {
            NodeKind::Switch { .. } => pending.extend(targets),
            _ => pending.extend(targets.rev()),
        }
    }
    units
}
