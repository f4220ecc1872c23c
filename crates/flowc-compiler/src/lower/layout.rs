//! Splits a file into units, and orders their nodes so that most edges need no jump.

use crate::ir::{File, NodeId, NodeKind};

/// The nodes of each group that edges connect. Keeping unconnected entries apart keeps the locals of a call few.
pub(crate) fn units(file: &File) -> Vec<Vec<NodeId>> {
    let ids = || (0..file.nodes.len() as u32).map(NodeId);
    let mut groups = Groups(ids().collect());
    let first_global = ids().find(|&id| file.node(id).global.is_some());
    for (id, node) in ids().zip(&file.nodes) {
        let interruption = first_global.filter(|_| node.global.is_some() || node.kind.asks_user());
        node.edges().filter_map(|edge| edge.target).chain(interruption).for_each(|other| groups.join(id, other));
    }

    let mut units: Vec<Vec<NodeId>> = Vec::new();
    let mut unit_of_leader = vec![None; file.nodes.len()];
    let mut is_placed = vec![false; file.nodes.len()];
    let mut waiting = Vec::new();
    for first in ids().filter(|&id| matches!(file.node(id).kind, NodeKind::Start { .. })).chain(ids()) {
        waiting.push(first);
        while let Some(id) = waiting.pop() {
            if std::mem::replace(&mut is_placed[id.0 as usize], true) {
                continue;
            }
            let unit = *unit_of_leader[groups.leader(id).0 as usize].get_or_insert_with(|| {
                units.push(Vec::new());
                units.len() - 1
            });
            units[unit].push(id);
            let earlier = waiting.len();
            waiting.extend(file.node(id).edges().filter_map(|edge| edge.target));
            // A switch falls through to its last output, and every other node to its first.
            if !matches!(file.node(id).kind, NodeKind::Switch { .. }) {
                waiting[earlier..].reverse();
            }
        }
    }
    units
}

/// Disjoint sets of nodes.
struct Groups(Vec<NodeId>);

impl Groups {
    fn leader(&mut self, mut id: NodeId) -> NodeId {
        while self.0[id.0 as usize] != id {
            self.0[id.0 as usize] = self.0[self.0[id.0 as usize].0 as usize];
            id = self.0[id.0 as usize];
        }
        id
    }

    fn join(&mut self, one: NodeId, other: NodeId) {
        let (one, other) = (self.leader(one), self.leader(other));
        self.0[one.max(other).0 as usize] = one.min(other);
    }
}
