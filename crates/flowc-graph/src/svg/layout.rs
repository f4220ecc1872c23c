//! Computes the position of every node, cluster, label and edge, with the layered layout of the `graphlay` library.
//!
//! The graph that the library gets is not quite the diagram. Its first nodes are the diagram's nodes, and then its
//! clusters. Two kinds of node are added:
//!
//! - Each label becomes a node between two edges, because the library's own labels may overlap or stray from their
//!   lines.
//! - Edges from one cluster to the same node of another first meet at a *junction*, because the library lays out each
//!   cluster alone and would let them cross.
//!
//! An edge of the diagram is therefore a chain of [`Segments`], which are joined again into one [`Route`] afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use graphlay::{Edge, Graph, LayoutOptions, Node, NodeId, Point, PortSides, Rect, Size, Tuning};
use petgraph::graph::DiGraph;
use petgraph::visit::{DfsEvent, depth_first_search};

use super::geometry::{self, CLUSTER_HEADER, CLUSTER_PADDING, EDGE_SPACING};
use crate::clusters::Cluster;
use crate::diagram::Diagram;
use crate::graph::EdgeKind;

const MAX_NODES: usize = 400;
const MAX_EDGES: usize = 600;
/// Routing takes far more than linear time in the edges that meet at one node.
const MAX_DEGREE: usize = 100;
/// An edge needs a waypoint in each row that it passes. Their number decides how long a tangled diagram takes.
const MAX_WAYPOINTS: usize = 3000;
/// With more than this many nodes and labels, the passes that save the last few crossings and bends take too long.
const MAX_NODES_TO_REFINE: usize = 120;

/// The limit that a diagram exceeds.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SizeError {
    /// The diagram has too many nodes or edges.
    #[error("it has {nodes} nodes and {edges} edges, and the most is {MAX_NODES} nodes and {MAX_EDGES} edges")]
    Total {
        /// The number of nodes.
        nodes: usize,
        /// The number of edges.
        edges: usize,
    },
    /// Too many edges meet at one node.
    #[error("more than {MAX_DEGREE} edges meet at `{node}`")]
    Degree {
        /// The node's id.
        node: String,
    },
    /// The edges are too long in total.
    #[error("its edges pass more than {MAX_WAYPOINTS} rows of nodes in all")]
    Waypoints,
}

/// The position of everything in a diagram. Each list is in the order of the diagram's own.
pub struct Layout {
    pub nodes: Vec<Rect>,
    pub clusters: Vec<Rect>,
    pub headings: Vec<Rect>,
    pub routes: Vec<Route>,
    pub labels: Vec<Option<Rect>>,
    pub bounds: Rect,
}

pub struct Route {
    pub points: Vec<Point>,
    /// Whether the route ends in an arrowhead. If not, it ends by joining another route.
    pub has_head: bool,
}

/// Lays out a diagram, unless it is so large that this would take too long.
pub fn lay_out(diagram: &Diagram) -> Result<Layout, SizeError> {
    let (nodes, edges) = (diagram.nodes.len(), diagram.edges.len());
    if nodes > MAX_NODES || edges > MAX_EDGES {
        return Err(SizeError::Total { nodes, edges });
    }
    let degree = |node| diagram.edges.iter().filter(|edge| edge.from == node || edge.to == node).count();
    if let Some(node) = (0..nodes).find(|&node| degree(node) > MAX_DEGREE) {
        return Err(SizeError::Degree { node: diagram.nodes[node].id.clone() });
    }
    let (graph, segments) = layout_graph(diagram);
    // The graph is valid by construction, so the library can only reject its size.
    let layout = graphlay::layout(&graph, &options(graph.nodes.len())).map_err(|_| SizeError::Waypoints)?;
    let boxes: Vec<_> = layout.nodes.iter().map(|node| Rect::from_center(node.center, node.size)).collect();
    let routes: Vec<_> = segments.iter().map(|segments| route(segments, &graph, &layout)).collect();
    let clusters: Vec<_> =
        boxes[nodes..nodes + diagram.clusters.len()].iter().map(|&room| cluster_bounds(room)).collect();
    let headings =
        diagram.clusters.iter().zip(&clusters).map(|(cluster, &bounds)| heading(cluster, bounds, &routes)).collect();
    let labels = segments.iter().map(|segments| Some(boxes[segments.label?.index()])).collect();
    let corners = routes.iter().flat_map(|route| &route.points).map(|&point| Rect::from_point(point));
    let bounds = clusters.iter().copied().chain(corners).reduce(Rect::union).unwrap_or_default();
    Ok(Layout { nodes: boxes[..nodes].to_vec(), clusters, headings, routes, labels, bounds })
}

/// Joins the segments of an edge into one line.
fn route(segments: &Segments, graph: &Graph, layout: &graphlay::Layout) -> Route {
    let mut points = Vec::<Point>::new();
    for edge in segments.edges.clone() {
        let segment = &layout.edges[edge].points;
        // Two segments may meet a label at different points, and the step between them is hidden behind it.
        if let (Some(&end), Some(start)) = (points.last(), segment.first()) {
            let middle = layout.nodes[graph.edges[edge].source.index()].center.y;
            points.extend([Point::new(end.x, middle), Point::new(start.x, middle)]);
        }
        points.extend(segment);
    }
    points.dedup();
    Route { points, has_head: segments.has_head }
}

/// The library leaves the same room on every side, and only the top needs enough for a heading.
fn cluster_bounds(Rect { min, max }: Rect) -> Rect {
    Rect {
        min: Point::new(min.x + CLUSTER_HEADER, min.y),
        max: Point::new(max.x - CLUSTER_HEADER, max.y - CLUSTER_HEADER),
    }
}

/// Places a heading at the top of its cluster: on the left, unless only the right is clear of edges.
fn heading(cluster: &Cluster, bounds: Rect, routes: &[Route]) -> Rect {
    let size = geometry::heading_size(cluster);
    let (inset, y) = (CLUSTER_PADDING + size.width / 2.0, bounds.min.y + 9.0 + size.height / 2.0);
    let [left, right] = [bounds.min.x + inset, bounds.max.x - inset].map(|x| Rect::from_center(Point::new(x, y), size));
    let is_crossed = |place| {
        let mut lines = routes.iter().flat_map(|route| route.points.windows(2));
        lines.any(|line| overlap(Rect::from_point(line[0]).union(Rect::from_point(line[1])), place))
    };
    if is_crossed(left) && !is_crossed(right) { right } else { left }
}

pub fn overlap(one: Rect, other: Rect) -> bool {
    one.min.x < other.max.x && other.min.x < one.max.x && one.min.y < other.max.y && other.min.y < one.max.y
}

fn options(nodes: usize) -> LayoutOptions {
    let mut options = LayoutOptions::process_map();
    if nodes > MAX_NODES_TO_REFINE {
        let Tuning { order, coords, routing, .. } = &mut options.tuning;
        (order.seeds, order.sweeps, order.sifting_rounds, order.kick_rounds) = (2, 4, 0, 0);
        (coords.pullin_rounds, routing.step_flatten) = (0, 0.0);
    }
    options.limits.max_dummies = Some(MAX_WAYPOINTS);
    options.routing.port_sides = PortSides::FacingOnly;
    options.routing.bundle_parallel = false;
    options.routing.lane_gap = 12.0;
    let spacing = &mut options.spacing;
    (spacing.layer_gap, spacing.node_gap, spacing.dummy_gap) = (30.0, 26.0, EDGE_SPACING);
    (spacing.isolated_gap, spacing.isolated_max_columns) = (24.0, 4);
    // The library's own header is only a margin, which edges run along.
    spacing.compound_padding = CLUSTER_PADDING + CLUSTER_HEADER;
    options
}

/// The parts of the library's graph that make up one edge of the diagram.
struct Segments {
    edges: Range<usize>,
    label: Option<NodeId>,
    /// Of the edges that meet at a junction, only one goes on to the target and has an arrowhead.
    has_head: bool,
}

/// Builds the graph that the library lays out, and says for each edge of the diagram which parts it has there.
fn layout_graph(diagram: &Diagram) -> (Graph, Vec<Segments>) {
    let mut graph = Graph::new();
    graph.nodes.extend(diagram.nodes.iter().map(|node| Node { size: geometry::node_size(node), ..Node::default() }));
    for (number, cluster) in diagram.clusters.iter().enumerate() {
        let parent = NodeId((diagram.nodes.len() + number) as u32);
        cluster.members.iter().for_each(|&member| graph.nodes[member].parent = Some(parent));
    }
    let clusters: Vec<_> = graph.nodes.iter().map(|node| node.parent).collect();
    let mut bundles = BTreeMap::<_, Vec<usize>>::new();
    for (index, edge) in diagram.edges.iter().enumerate().filter(|(_, edge)| clusters[edge.from] != clusters[edge.to]) {
        bundles.entry((clusters[edge.from], edge.to)).or_default().push(index);
    }
    for cluster in &diagram.clusters {
        let id = Some(NodeId(graph.nodes.len() as u32));
        let entering = bundles.keys().filter(|(_, to)| clusters[*to] == id).count();
        // Edges come in around the middle, and the heading has to fit beside them.
        let heading = geometry::heading_size(cluster).width + CLUSTER_PADDING;
        let width =
            if entering == 0 { heading + CLUSTER_PADDING } else { 2.0 * heading + EDGE_SPACING * entering as f64 };
        add_node(&mut graph, Size::new(width + 2.0 * CLUSTER_HEADER, 1.0), None);
    }
    let mut junctions = BTreeMap::new();
    for ((cluster, _), edges) in bundles.iter().filter(|(_, edges)| edges.len() > 1) {
        let junction = add_node(&mut graph, Size::new(1.0, 1.0), *cluster);
        graph.nodes[junction.index()].port_sides = Some(PortSides::Any);
        let middle = &edges[edges.len() / 2];
        let leader = edges.iter().max_by_key(|&index| (diagram.edges[*index].mark, index == middle));
        junctions.extend(edges.iter().map(|index| (*index, (junction, Some(index) == leader))));
    }

    let mut segments = Vec::new();
    for (index, (edge, is_back_edge)) in diagram.edges.iter().zip(back_edges(diagram, &clusters)).enumerate() {
        let label = geometry::label_size(edge).map(|size| add_node(&mut graph, size, clusters[edge.from]));
        let (junction, goes_on) = junctions.get(&index).copied().unzip();
        let has_head = goes_on.unwrap_or(true);
        let stops = [Some(NodeId(edge.from as u32)), label, junction, has_head.then_some(NodeId(edge.to as u32))];
        let stops: Vec<_> = stops.into_iter().flatten().collect();
        let runs_straight = (edge.kind == EdgeKind::Output && !is_back_edge) || goes_on == Some(true);
        let (first, weight) = (graph.edges.len(), if runs_straight { 4.0 } else { 1.0 });
        graph.edges.extend(stops.windows(2).map(|pair| Edge {
            // The heavier edge keeps a label near the node whose output it names.
            weight: if Some(pair[1]) == label { weight + 1.0 } else { weight },
            reverse_for_ranking: is_back_edge || (edge.from == edge.to && Some(pair[0]) == label),
            ..Edge::new(pair[0], pair[1])
        }));
        segments.push(Segments { edges: first..graph.edges.len(), label, has_head });
    }
    (graph, segments)
}

fn add_node(graph: &mut Graph, size: Size, parent: Option<NodeId>) -> NodeId {
    graph.nodes.push(Node { size, parent, ..Node::default() });
    NodeId(graph.nodes.len() as u32 - 1)
}

/// For each edge, whether it closes a cycle within its cluster. Left to choose, the library may turn a loop upside
/// down.
fn back_edges(diagram: &Diagram, clusters: &[Option<NodeId>]) -> Vec<bool> {
    let mut graph = DiGraph::<(), ()>::new();
    let vertices: Vec<_> = diagram.nodes.iter().map(|_| graph.add_node(())).collect();
    // petgraph visits a node's edges in reverse order of addition, and the search should follow the source's order.
    for edge in
        diagram.edges.iter().rev().filter(|edge| edge.from != edge.to && clusters[edge.from] == clusters[edge.to])
    {
        graph.add_edge(vertices[edge.from], vertices[edge.to], ());
    }
    let roots = vertices.iter().filter(|vertex| diagram.nodes[vertex.index()].is_root);
    let mut back = BTreeSet::new();
    // The search is recursive, which is safe for at most `MAX_NODES` nodes.
    depth_first_search(&graph, roots.chain(&vertices).copied(), |event| {
        if let DfsEvent::BackEdge(from, to) = event {
            back.insert((from.index(), to.index()));
        }
    });
    diagram.edges.iter().map(|edge| back.contains(&(edge.from, edge.to))).collect()
}
