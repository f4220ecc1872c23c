//! A picture as the graph that the layout library is given.
//!
//! Its first nodes are the cards, and then the frames. A label is also a node, between two edges, since the library's
//! own labels may overlap or stray from their lines. Arrows from one frame to the same card of another first meet at a
//! *junction*, since the library lays out each frame alone and would let them cross.

use std::collections::BTreeMap;
use std::ops::Range;

use graphlay::{Edge, Graph, Node, NodeId, PortSides, Size};

use super::measure::{self, FRAME_HEAD, FRAME_PADDING, TRACK};
use crate::picture::Picture;
use crate::wiring::Kind;

/// What an arrow is made of.
pub struct Legs {
    pub edges: Range<usize>,
    pub label: Option<NodeId>,
    /// Of the arrows that meet at a junction, just one goes on.
    pub has_head: bool,
}

pub fn of(picture: &Picture) -> (Graph, Vec<Legs>) {
    let mut graph = Graph::new();
    graph.nodes.extend(picture.cards.iter().map(|card| Node { size: measure::card(card), ..Node::default() }));
    for (number, group) in picture.groups.iter().enumerate() {
        let frame = NodeId((picture.cards.len() + number) as u32);
        group.members.iter().for_each(|&member| graph.nodes[member].parent = Some(frame));
    }
    let frames: Vec<_> = graph.nodes.iter().map(|card| card.parent).collect();
    let mut bundles = BTreeMap::<_, Vec<usize>>::new();
    for (index, arrow) in picture.arrows.iter().enumerate().filter(|(_, arrow)| frames[arrow.from] != frames[arrow.to])
    {
        bundles.entry((frames[arrow.from], arrow.to)).or_default().push(index);
    }
    for group in &picture.groups {
        let frame = Some(NodeId(graph.nodes.len() as u32));
        let entering = bundles.keys().filter(|(_, to)| frames[*to] == frame).count();
        // Arrows come in around the middle, and the heading has to fit beside them.
        let heading = measure::heading(group).width + FRAME_PADDING;
        let width = if entering == 0 { heading + FRAME_PADDING } else { 2.0 * heading + TRACK * entering as f64 };
        add(&mut graph, Size::new(width + 2.0 * FRAME_HEAD, 1.0), None);
    }
    let mut junctions = BTreeMap::new();
    for ((frame, _), arrows) in bundles.iter().filter(|(_, arrows)| arrows.len() > 1) {
        let junction = add(&mut graph, Size::new(1.0, 1.0), *frame);
        graph.nodes[junction.index()].port_sides = Some(PortSides::Any);
        let middle = &arrows[arrows.len() / 2];
        let leader = arrows.iter().max_by_key(|&index| (picture.arrows[*index].mark, index == middle));
        junctions.extend(arrows.iter().map(|index| (*index, (junction, Some(index) == leader))));
    }

    let mut legs = Vec::new();
    for (index, (arrow, leads_back)) in picture.arrows.iter().zip(leading_back(picture, &frames)).enumerate() {
        let label = measure::label(arrow).map(|size| add(&mut graph, size, frames[arrow.from]));
        let (junction, goes_on) = junctions.get(&index).copied().unzip();
        let has_head = goes_on.unwrap_or(true);
        let stops = [Some(NodeId(arrow.from as u32)), label, junction, has_head.then_some(NodeId(arrow.to as u32))];
        let stops: Vec<_> = stops.into_iter().flatten().collect();
        let runs_straight = (arrow.kind == Kind::Step && !leads_back) || goes_on == Some(true);
        let (first, weight) = (graph.edges.len(), if runs_straight { 4.0 } else { 1.0 });
        graph.edges.extend(stops.windows(2).map(|pair| Edge {
            // The heavier edge keeps a label near the node whose output it names.
            weight: if Some(pair[1]) == label { weight + 1.0 } else { weight },
            reverse_for_ranking: leads_back || (arrow.from == arrow.to && Some(pair[0]) == label),
            ..Edge::new(pair[0], pair[1])
        }));
        legs.push(Legs { edges: first..graph.edges.len(), label, has_head });
    }
    (graph, legs)
}

fn add(graph: &mut Graph, size: Size, parent: Option<NodeId>) -> NodeId {
    graph.nodes.push(Node { size, parent, ..Node::default() });
    NodeId(graph.nodes.len() as u32 - 1)
}

/// For each arrow, whether it closes a cycle within its frame. Left to choose, the library may turn a loop upside down.
fn leading_back(picture: &Picture, frames: &[Option<NodeId>]) -> Vec<bool> {
    let mut leaving = vec![Vec::new(); picture.cards.len()];
    for (index, arrow) in picture.arrows.iter().enumerate() {
        if arrow.from != arrow.to && frames[arrow.from] == frames[arrow.to] {
            leaving[arrow.from].push((index, arrow.to));
        }
    }
    let mut back = vec![false; picture.arrows.len()];
    let (mut seen, mut on_path) = (vec![false; leaving.len()], vec![false; leaving.len()]);
    let beginnings = (0..leaving.len()).filter(|&card| picture.cards[card].is_beginning);
    for root in beginnings.chain(0..leaving.len()) {
        let mut path = Vec::from_iter((!seen[root]).then(|| (root, leaving[root].iter())));
        while let Some((card, arrows)) = path.last_mut() {
            (seen[*card], on_path[*card]) = (true, true);
            match arrows.next() {
                Some(&(index, to)) if seen[to] => back[index] = on_path[to],
                Some(&(_, to)) => path.push((to, leaving[to].iter())),
                None => {
                    on_path[*card] = false;
                    path.pop();
                }
            }
        }
    }
    back
}
